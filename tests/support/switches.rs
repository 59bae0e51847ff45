//! The environment variables that change what the tests do. Each is on when it is 1.

fn is_on(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| value == "1")
}

/// Whether to try every input that can be tried, in place of a quick sample.
pub fn is_exhaustive() -> bool {
    is_on("CLCGEN_EXHAUSTIVE")
}

/// Whether the older LLVMs are installed too, as they are for scripts/test-matrix.
pub fn is_matrix() -> bool {
    is_on("CLCGEN_MATRIX")
}

/// Whether to rewrite the files that the tests otherwise compare with.
pub fn is_recording() -> bool {
    is_on("CLCGEN_RECORD")
}

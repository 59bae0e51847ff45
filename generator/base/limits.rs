//! Bounds on what a spec may ask for, so that a mistake is refused quickly. `docs/spec-language.md` states them.

pub const FILE_BYTES: u64 = 4 << 20;
pub const NESTING: usize = 100;
pub const COMBINATIONS: usize = 20_000;
pub const INSTANCES: usize = 200_000;
pub const STEPS: usize = 200_000;
pub const MEMORY_ELEMENTS: usize = 65_536;

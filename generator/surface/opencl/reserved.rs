//! The names that a function cannot have in OpenCL C.

use crate::base::types::{Scalar, WIDTHS};

const KEYWORDS: &str = "auto break case const continue default do else enum extern for goto if inline register restrict \
    return signed sizeof static struct switch typedef union unsigned void volatile while _Bool _Complex _Imaginary _Atomic \
    true false vec_step main";

/// Each is also a keyword after two underscores.
const QUALIFIERS: &str =
    "global local constant private generic kernel read_only write_only read_write uniform pipe";

const TYPES: &str = "size_t ptrdiff_t intptr_t uintptr_t event_t sampler_t queue_t ndrange_t clk_event_t reserve_id_t \
    cl_mem_fence_flags memory_order memory_scope atomic_flag atomic_int atomic_uint atomic_long atomic_ulong atomic_half \
    atomic_float atomic_double atomic_size_t atomic_intptr_t atomic_uintptr_t atomic_ptrdiff_t image1d_t image1d_array_t \
    image1d_buffer_t image2d_t image2d_array_t image2d_depth_t image2d_array_depth_t image3d_t complex imaginary quad";

pub fn is_reserved(name: &str) -> bool {
    let is_in = |words: &str, name: &str| words.split_whitespace().any(|word| word == name);
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let has_width = stem == name
        || name[stem.len()..]
            .parse()
            .is_ok_and(|lanes| WIDTHS.contains(&lanes));
    is_in(KEYWORDS, name)
        || is_in(QUALIFIERS, name.strip_prefix("__").unwrap_or(name))
        || is_in(TYPES, name)
        || has_width && Scalar::all().any(|scalar| scalar.c_name() == stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_and_types_are_reserved_and_their_lookalikes_are_not() {
        assert!(
            [
                "kernel",
                "__local",
                "half",
                "uchar16",
                "sampler_t",
                "switch"
            ]
            .into_iter()
            .all(is_reserved)
        );
        assert!(
            !["kernels", "half_sum", "uchar5", "u32"]
                .into_iter()
                .any(is_reserved)
        );
    }
}

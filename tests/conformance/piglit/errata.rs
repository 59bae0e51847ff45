//! What piglit has wrong.

use super::format::Test;
use super::values::Element;

/// The builtin, its float arguments and the right result. The edge cases are from C99's Annex F, which OpenCL C follows.
const ERRATA: [(&str, &[f32], f32); 6] = [
    ("copysign", &[-4.0, f32::NAN], 4.0),
    ("fmod", &[3.0, f32::INFINITY], 3.0),
    ("pow", &[2147483648.0, f32::NEG_INFINITY], 0.0),
    ("lgamma", &[0.0], f32::INFINITY),
    ("tgamma", &[0.0], f32::INFINITY),
    // piglit expects the result for the decimal argument, which is 6 ulp from that for the float.
    ("tanpi", &[2.234567], 0.907446),
];

/// The kernels that read one element more than their buffer holds.
const SHORT_BUFFERS: [&str; 6] = [
    // These copy eight elements out of seven.
    "vload3_local_offset",
    "vload3_private_offset",
    "vload_half3_local_offset",
    "vload_half3_private_offset",
    // `vloada_half3` reads `sizeof(half3)` bytes, which is the room of four halves.
    "vloada_half3_global",
    "vloada_half3_global_offset",
];

/// Corrects the first output of a test, which is the builtin's result. `lgamma` covers `lgamma_r`.
pub fn correct(test: &mut Test) {
    if SHORT_BUFFERS.contains(&test.kernel.as_str()) {
        test.arguments
            .iter_mut()
            .filter_map(|argument| argument.input.as_mut())
            .for_each(|input| input.push(0));
    }
    let family = test.name.split([' ', '_']).next();
    let Some(&(_, wrong_at, right)) = ERRATA.iter().find(|erratum| Some(erratum.0) == family)
    else {
        return;
    };
    let Some((result, others)) = test.arguments.split_first_mut() else {
        return;
    };
    let Some((expected, _)) = result
        .output
        .as_mut()
        .filter(|_| result.element == Element::Float(4))
    else {
        return;
    };
    let inputs: Vec<&Vec<u64>> = others
        .iter()
        .filter_map(|argument| argument.input.as_ref())
        .collect();
    for (at, value) in expected.iter_mut().enumerate() {
        if inputs
            .iter()
            .map(|input| input[at])
            .eq(wrong_at.iter().map(|x| u64::from(x.to_bits())))
        {
            *value = right.to_bits().into();
        }
    }
}

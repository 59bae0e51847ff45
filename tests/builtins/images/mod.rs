//! The image functions, called from OpenCL C on images laid out as `docs/images.md` says.

mod formats;
mod sampling;

use clcgen::device::{Argument, Module, Range};

use super::matrix::cell;
use crate::support::Compiler;
use crate::support::images::header;

/// Bytes that no pixel has, before the first row and after each one.
const GAP: usize = 48;
const UNTOUCHED: u8 = 0xA5;

/// The oldest LLVM, a kernel with fast math, and one that is not optimised.
fn compilers() -> [Compiler; 3] {
    let cells = [
        cell((14, 50), "-O2", None),
        cell((19, 80), "-O2", Some("-cl-fast-relaxed-math")),
        cell((22, 90), "-O0", None),
    ];
    cells.map(|compiler| Compiler {
        standard: "CL3.0",
        ..compiler
    })
}

/// A header and its rows, with gaps between them.
fn image(size: [u32; 3], order: &str, data_type: &str, pixels: &[u8]) -> Vec<u8> {
    let row = pixels.len() / (size[1] * size[2]) as usize;
    let mut bytes = header(size, order, data_type, row + GAP, 32 + GAP);
    bytes.extend([UNTOUCHED; GAP]);
    for pixels in pixels.chunks(row) {
        bytes.extend(pixels);
        bytes.extend([UNTOUCHED; GAP]);
    }
    bytes
}

fn bytes(words: &[[u32; 4]]) -> Vec<u8> {
    let words = words.as_flattened().iter();
    words.flat_map(|word| word.to_le_bytes()).collect()
}

/// Runs a kernel of an image, a sampler, coordinates and colors, with a work-item for each coordinate.
fn run(
    module: &Module,
    kernel: &str,
    image: &mut [u8],
    sampler: u64,
    places: &[[u32; 4]],
    colors: &[[u32; 4]],
) -> anyhow::Result<Vec<[u32; 4]>> {
    let mut colors = bytes(colors);
    colors.resize(16 * places.len(), 0);
    let range = Range::plain([places.len() as u32, 1, 1], [1; 3]);
    let (sampler, places) = (sampler.to_le_bytes(), bytes(places));
    let mut arguments = [
        Argument::Buffer(image),
        Argument::Value(&sampler),
        Argument::Input(&places),
        Argument::Buffer(&mut colors),
    ];
    module.launch(kernel, range, &mut arguments)?;
    let words = colors.as_chunks().0.iter();
    let words: Vec<u32> = words.map(|word| u32::from_le_bytes(*word)).collect();
    Ok(words.as_chunks().0.to_vec())
}

/// Such a kernel, whose statement sees its own `at` and `*color`.
fn kernel(name: &str, image: &str, statement: &str) -> String {
    format!(
        "kernel void {name}({image} image, sampler_t sampler, global uint4 *places, global uint4 *color) {{
           uint4 at = places[get_global_id(0)]; color += get_global_id(0); {statement};
         }}\n"
    )
}

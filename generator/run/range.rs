//! The work-items of a run, where the command line leaves them open.

use anyhow::{Result, ensure};

use super::value::Value;
use crate::base::types::Space;
use crate::compiler::kernels::Kernel;
use crate::device::Range;

/// The most work-items in a group whose size is not given.
const USUAL_GROUP: u32 = 256;

fn padded(sizes: &[u32]) -> [u32; 3] {
    std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1))
}

/// The largest usual group that divides the range, favouring the first dimension.
fn usual_group(global: [u32; 3]) -> [u32; 3] {
    let mut room = USUAL_GROUP;
    std::array::from_fn(|axis| {
        let most = if axis == 2 { room.min(64) } else { room };
        let size = (1..=most)
            .rfind(|&size| global[axis].is_multiple_of(size))
            .unwrap_or(1);
        room /= size;
        size
    })
}

pub fn range(
    kernel: &Kernel,
    given: &[Value<'_>],
    global: Option<&[u32]>,
    local: Option<&[u32]>,
) -> Result<Range> {
    let buffers = given
        .iter()
        .filter(|given| given.image.is_none())
        .filter(|given| matches!(given.parameter.space, Some(Space::Global | Space::Constant)));
    let longest = buffers
        .map(|buffer| buffer.elements().len())
        .max()
        .unwrap_or(1)
        .max(1)
        .try_into()?;
    let mut outputs = given.iter().filter(|given| given.is_output());
    let usual = outputs
        .find_map(|output| output.image.as_ref())
        .map_or(vec![longest], |image| image.extents.clone());
    let sizes = global.map_or(usual, Vec::from);
    let global = padded(&sizes);
    let required = kernel.required_group.as_deref().map(padded);
    let block = local
        .map(padded)
        .or(required)
        .unwrap_or_else(|| usual_group(global));
    let shown = |sizes: [u32; 3]| sizes.map(|size| size.to_string()).join(" x ");
    if let Some(required) = required {
        ensure!(
            required == block,
            "{} requires groups of {}",
            kernel.name,
            shown(required)
        );
    }
    let divides = (0..3).all(|axis| global[axis].is_multiple_of(block[axis]));
    ensure!(
        divides,
        "groups of {} do not divide {} work-items",
        shown(block),
        shown(global)
    );
    let grid = std::array::from_fn(|axis| global[axis] / block[axis]);
    Ok(Range {
        dimensions: sizes.len() as u32,
        ..Range::plain(grid, block)
    })
}

//! Conversions of wide vectors of floats.

use std::fmt::Write;

use crate::compiler::listing::{Listing, pattern};

/// Earlier LLVMs fold the extension of 8 or 16 lanes into their load, and then drop the conversions.
pub const FIRST_SOUND: u32 = 22;

pub fn widen_lane_by_lane(listing: &mut Listing) {
    let extension =
        pattern(r"^\s*(%\S+) = fpext (?:\w+ )*(<(8|16) x (\w+)> %\S+) to (<\d+ x (\w+)>)");
    let lines = listing
        .functions
        .iter_mut()
        .flat_map(|function| &mut function.body);
    for (number, line) in lines.filter(|line| line.contains("fpext")).enumerate() {
        let Some((_, [result, from, lanes, narrow, ty, wide])) =
            extension.captures(line).map(|found| found.extract())
        else {
            continue;
        };
        let lanes: usize = lanes.parse().unwrap_or(0);
        let mut text = String::new();
        let mut so_far = "undef".to_owned();
        for lane in 0..lanes {
            let name = format!("%widened.{number}.{lane}");
            let next = if lane + 1 == lanes { result } else { &name };
            let _ = writeln!(text, "  {name}.narrow = extractelement {from}, i32 {lane}");
            let _ = writeln!(
                text,
                "  {name}.wide = fpext {narrow} {name}.narrow to {wide}"
            );
            let _ = writeln!(
                text,
                "  {next} = insertelement {ty} {so_far}, {wide} {name}.wide, i32 {lane}"
            );
            so_far = name;
        }
        *line = text;
    }
}

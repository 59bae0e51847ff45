//! Images and samplers as the command line writes them. `docs/images.md` has the layout that they are given.

use anyhow::{Context, Result, bail, ensure};

use crate::base::text::joined;
use crate::base::types::Scalar;

pub const HEADER_BYTES: usize = 32;

/// Each channel order's name, number and channels.
const ORDERS: [(&str, u32, usize); 19] = [
    ("R", 0x10B0, 1),
    ("A", 0x10B1, 1),
    ("RG", 0x10B2, 2),
    ("RA", 0x10B3, 2),
    ("RGB", 0x10B4, 3),
    ("RGBA", 0x10B5, 4),
    ("BGRA", 0x10B6, 4),
    ("ARGB", 0x10B7, 4),
    ("INTENSITY", 0x10B8, 1),
    ("LUMINANCE", 0x10B9, 1),
    ("Rx", 0x10BA, 2),
    ("RGx", 0x10BB, 3),
    ("RGBx", 0x10BC, 4),
    ("DEPTH", 0x10BD, 1),
    ("sRGB", 0x10BF, 3),
    ("sRGBx", 0x10C0, 4),
    ("sRGBA", 0x10C1, 4),
    ("sBGRA", 0x10C2, 4),
    ("ABGR", 0x10C3, 4),
];

/// Each data type's name and number, and what holds a channel.
const DATA_TYPES: [(&str, u32, Scalar); 12] = [
    ("SNORM_INT8", 0x10D0, Scalar::S8),
    ("SNORM_INT16", 0x10D1, Scalar::S16),
    ("UNORM_INT8", 0x10D2, Scalar::U8),
    ("UNORM_INT16", 0x10D3, Scalar::U16),
    ("SIGNED_INT8", 0x10D7, Scalar::S8),
    ("SIGNED_INT16", 0x10D8, Scalar::S16),
    ("SIGNED_INT32", 0x10D9, Scalar::S32),
    ("UNSIGNED_INT8", 0x10DA, Scalar::U8),
    ("UNSIGNED_INT16", 0x10DB, Scalar::U16),
    ("UNSIGNED_INT32", 0x10DC, Scalar::U32),
    ("HALF_FLOAT", 0x10DD, Scalar::F16),
    ("FLOAT", 0x10DE, Scalar::F32),
];

/// The same for those in which one number holds a whole pixel.
const PACKED_TYPES: [(&str, u32, Scalar); 4] = [
    ("UNORM_SHORT_565", 0x10D4, Scalar::U16),
    ("UNORM_SHORT_555", 0x10D5, Scalar::U16),
    ("UNORM_INT_101010", 0x10D6, Scalar::U32),
    ("UNORM_INT_101010_2", 0x10E0, Scalar::U32),
];

/// Each sampler flag's name, its bits, and the bits of the choice that it makes.
const SAMPLER_FLAGS: [(&str, u64, u64); 8] = [
    ("normalized", 0x1, 0x1),
    ("none", 0x0, 0xE),
    ("clamp_to_edge", 0x2, 0xE),
    ("clamp", 0x4, 0xE),
    ("repeat", 0x6, 0xE),
    ("mirrored_repeat", 0x8, 0xE),
    ("nearest", 0x10, 0x30),
    ("linear", 0x20, 0x30),
];

fn named<A: Copy, B: Copy>(rows: &[(&str, A, B)], name: &str) -> Result<(A, B)> {
    let row = rows.iter().find(|row| row.0.eq_ignore_ascii_case(name));
    let names = || joined(rows.iter().map(|row| row.0));
    row.map(|&(_, first, second)| (first, second))
        .with_context(|| format!("`{name}` is none of {}", names()))
}

/// Reads `normalized,repeat,linear`.
pub fn sampler(text: &str) -> Result<u64> {
    let mut flags = 0;
    let mut chosen = 0;
    for word in text.split(',').map(str::trim) {
        let (bits, choice) = named(&SAMPLER_FLAGS, word)?;
        ensure!(chosen & choice == 0, "`{word}` contradicts an earlier flag");
        flags |= bits;
        chosen |= choice;
    }
    Ok(flags)
}

pub struct Image {
    pub extents: Vec<u32>,
    order: u32,
    data_type: u32,
    /// A pixel is `numbers` of these.
    pub scalar: Scalar,
    pub numbers: usize,
}

impl Image {
    /// Whether this is the name of an image type, and not of a struct that is called something like one.
    pub fn is_kind(name: &str) -> bool {
        let shape = name
            .strip_prefix("image")
            .and_then(|rest| rest.strip_suffix("_t"));
        shape.is_some_and(|shape| {
            let mut words = shape.split('_');
            matches!(words.next(), Some("1d" | "2d" | "3d"))
                && words.all(|word| ["array", "buffer", "depth", "msaa"].contains(&word))
        })
    }

    /// Reads `4x2:RGBA:FLOAT` for a parameter of the type `kind`, and gives what follows a further colon.
    pub fn parse<'a>(kind: &str, text: &'a str) -> Result<(Self, Option<&'a str>)> {
        let axes = ["1d", "2d", "3d"].iter().position(|d| kind.contains(d));
        let count = axes.unwrap_or(0) + 1 + usize::from(kind.contains("array"));
        let example = ["4", "4x2", "4x2x3"][count - 1];
        let parts: Vec<&str> = text.splitn(4, ':').collect();
        let [extents, order, data_type, ref pixels @ ..] = parts[..] else {
            bail!("write an image as {example}:RGBA:FLOAT, and then any `:` and its values");
        };
        let extents = extents
            .split('x')
            .map(|extent| extent.parse().ok().filter(|&extent| extent > 0))
            .collect::<Option<Vec<u32>>>()
            .filter(|extents| extents.len() == count)
            .with_context(|| format!("`{extents}` is not the size of an {kind}, as {example}"))?;
        let (order, channels) = named(&ORDERS, order)?;
        let is_packed = named(&PACKED_TYPES, data_type).is_ok();
        let (data_type, scalar) = named(&[&DATA_TYPES[..], &PACKED_TYPES].concat(), data_type)?;
        let image = Self {
            extents,
            order,
            data_type,
            scalar,
            numbers: if is_packed { 1 } else { channels },
        };
        Ok((image, pixels.first().copied()))
    }

    pub fn pixel_bytes(&self) -> usize {
        self.numbers * self.scalar.bytes()
    }

    /// Of all its pixels, unless that is too many to count.
    pub fn bytes(&self) -> Option<usize> {
        self.extents
            .iter()
            .try_fold(self.pixel_bytes(), |bytes, &extent| {
                bytes.checked_mul(extent as usize)
            })
    }

    /// For pixels that follow it with no gaps.
    pub fn header(&self) -> Vec<u8> {
        let extent = |axis| self.extents.get(axis).copied().unwrap_or(1);
        let size = [extent(0), extent(1), extent(2)];
        let row = extent(0) * self.pixel_bytes() as u32;
        let rest = [row, self.order, self.data_type, HEADER_BYTES as u32, 0];
        let words = size.into_iter().chain(rest);
        words.flat_map(u32::to_le_bytes).collect()
    }
}

//! Every channel order with every data type, against the specification's rules of conversion.

use clcgen::base::types::Scalar;
use clcgen::base::ulp;
use clcgen::harness::values::sampler;
use fastrand::Rng;
use half::f16;

use super::{compilers, image, kernel, run};
use crate::support::assert_has;

/// Each order, and what its channels hold.
const ORDERS: [(&str, &str); 15] = [
    ("R", "r"),
    ("A", "a"),
    ("RG", "rg"),
    ("RA", "ra"),
    ("RGB", "rgb"),
    ("RGBA", "rgba"),
    ("BGRA", "bgra"),
    ("ARGB", "argb"),
    ("ABGR", "abgr"),
    ("INTENSITY", "i"),
    ("LUMINANCE", "l"),
    ("Rx", "rx"),
    ("RGx", "rgx"),
    ("RGBx", "rgbx"),
    ("DEPTH", "r"),
];
const SRGB_ORDERS: [(&str, &str); 4] = [
    ("sRGB", "rgb"),
    ("sRGBx", "rgbx"),
    ("sRGBA", "rgba"),
    ("sBGRA", "bgra"),
];
const DATA_TYPES: [(&str, u32); 12] = [
    ("SNORM_INT8", 8),
    ("SNORM_INT16", 16),
    ("UNORM_INT8", 8),
    ("UNORM_INT16", 16),
    ("SIGNED_INT8", 8),
    ("SIGNED_INT16", 16),
    ("SIGNED_INT32", 32),
    ("UNSIGNED_INT8", 8),
    ("UNSIGNED_INT16", 16),
    ("UNSIGNED_INT32", 32),
    ("HALF_FLOAT", 16),
    ("FLOAT", 32),
];
/// The fields of a packed pixel, from its lowest bit.
const PACKED: [(&str, &str, &str, [u32; 4]); 5] = [
    ("RGB", "UNORM_SHORT_565", "bgr", [5, 6, 5, 0]),
    ("RGB", "UNORM_SHORT_555", "bgrx", [5, 5, 5, 1]),
    ("RGB", "UNORM_INT_101010", "bgrx", [10, 10, 10, 2]),
    ("RGBx", "UNORM_INT_101010", "bgrx", [10, 10, 10, 2]),
    ("RGBA", "UNORM_INT_101010_2", "abgr", [2, 10, 10, 10]),
];

struct Format {
    order: &'static str,
    data_type: &'static str,
    /// What each holds, and its bits.
    fields: Vec<(char, u32)>,
}

fn formats() -> Vec<Format> {
    let format = |order, data_type, letters: &str, bits: [u32; 4]| Format {
        order,
        data_type,
        fields: letters.chars().zip(bits).collect(),
    };
    let plain = ORDERS.iter().flat_map(|&(order, letters)| {
        DATA_TYPES.map(|(data_type, bits)| format(order, data_type, letters, [bits; 4]))
    });
    plain
        .chain(SRGB_ORDERS.map(|(order, letters)| format(order, "UNORM_INT8", letters, [8; 4])))
        .chain(PACKED.map(|(order, ty, letters, bits)| format(order, ty, letters, bits)))
        .collect()
}

/// The components that a field gives. The first is the one that it is written from.
fn components(letter: char) -> &'static [usize] {
    match letter {
        'r' => &[0],
        'g' => &[1],
        'b' => &[2],
        'a' => &[3],
        'i' => &[0, 1, 2, 3],
        'l' => &[0, 1, 2],
        _ => &[],
    }
}

impl Format {
    fn suffix(&self) -> &str {
        match self.data_type.split('_').next().unwrap() {
            "SIGNED" => "i",
            "UNSIGNED" => "ui",
            _ => "f",
        }
    }

    fn pixel_bytes(&self) -> usize {
        self.fields.iter().map(|field| field.1).sum::<u32>() as usize / 8
    }

    fn is_srgb(&self, letter: char) -> bool {
        self.order.starts_with('s') && letter != 'a'
    }

    fn range(&self, bits: u32) -> (i64, i64) {
        match self.data_type.starts_with('S') {
            true => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            false => (0, (1 << bits) - 1),
        }
    }

    /// Each field's letter and bits, and the whole number that it holds.
    fn unpack(&self, pixel: &[u8]) -> Vec<(char, u32, i64)> {
        let mut rest = pixel
            .iter()
            .rfold(0, |all, &byte| all << 8 | u128::from(byte));
        let field = |&(letter, bits): &(char, u32)| {
            let raw = (rest & ((1 << bits) - 1)) as i64;
            rest >>= bits;
            let is_negative = raw > self.range(bits).1;
            (letter, bits, raw - (i64::from(is_negative) << bits))
        };
        self.fields.iter().map(field).collect()
    }

    /// The number that a component's bits are.
    fn number(&self, component: u32) -> f64 {
        match self.suffix() {
            "i" => (component as i32).into(),
            "ui" => component.into(),
            _ => f32::from_bits(component).into(),
        }
    }

    /// A component in the units of its field, unrounded.
    fn scaled(&self, letter: char, bits: u32, value: f64) -> f64 {
        let value = match self.is_srgb(letter) {
            true if value < 0.0031308 => 12.92 * value,
            true => 1.055 * value.powf(1.0 / 2.4) - 0.055,
            false => value,
        };
        value * self.range(bits).1 as f64
    }

    fn is_read_as(&self, (letter, bits, raw): (char, u32, i64), component: u32) -> bool {
        let found = self.number(component);
        let truth = match self.data_type {
            "FLOAT" => return component == raw as u32,
            "HALF_FLOAT" => f16::from_bits(raw as u16).to_f64(),
            _ if self.suffix() != "f" => raw as f64,
            _ => (raw as f64 / self.range(bits).1 as f64).max(-1.0),
        };
        if !self.data_type.contains("NORM") || truth.fract() == 0.0 {
            found == truth || found.is_nan() && truth.is_nan()
        } else if self.is_srgb(letter) {
            (self.scaled(letter, bits, found) - raw as f64).abs() < 0.001
        } else {
            ulp::error(Scalar::F32, found, truth) <= 1.5
        }
    }

    fn is_written_as(&self, component: u32, (letter, bits, raw): (char, u32, i64)) -> bool {
        let value = self.number(component);
        let (least, most) = self.range(bits);
        let (least, most) = (least as f64, most as f64);
        match self.data_type {
            "FLOAT" => raw as u32 == component,
            "HALF_FLOAT" if value.is_nan() => f16::from_bits(raw as u16).is_nan(),
            "HALF_FLOAT" => raw as u16 == f16::from_f32(value as f32).to_bits(),
            _ if self.suffix() != "f" => raw as f64 == value.clamp(least, most),
            _ if value.is_nan() => raw == 0,
            _ => (self.scaled(letter, bits, value).clamp(least, most) - raw as f64).abs() <= 0.51,
        }
    }
}

fn source() -> String {
    let each = [("f", "float"), ("i", "int"), ("ui", "uint")].map(|(suffix, ty)| {
        let read = format!("*color = as_uint4(read_image{suffix}(image, (int2)(at.x, at.y)))");
        let write = format!("write_image{suffix}(image, (int2)(at.x, at.y), as_{ty}4(*color))");
        kernel(&format!("read_{suffix}"), "read_only image2d_t", &read)
            + &kernel(&format!("write_{suffix}"), "write_only image2d_t", &write)
    });
    each.concat()
}

fn places(width: u32, height: u32) -> Vec<[u32; 4]> {
    let place = |at| [at % width, at / width, 0, 0];
    (0..width * height).map(place).collect()
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn every_format_is_read_and_written_as_specified() {
    let mut random = Rng::with_seed(1);
    let any_float = sampler(Scalar::F32);
    for compiler in compilers() {
        let module = compiler.load(&source()).unwrap();
        let is_finite = compiler.flags.len() > 1;
        for format in formats() {
            let Format {
                order, data_type, ..
            } = format;
            // With one channel, every value of up to 16 bits.
            let (width, height) = if order == "R" { (256, 256) } else { (64, 4) };
            let size = [width, height, 1];
            let places = places(width, height);
            let pixel = |at: usize| {
                let count = (at as u128) << 112 >> 112;
                let bits = match at {
                    0 => 0,
                    1 if order != "R" => u128::MAX,
                    _ if order == "R" => random.u128(..) << 16 | count,
                    _ => random.u128(..),
                };
                bits.to_le_bytes()[..format.pixel_bytes()].to_vec()
            };
            let pixels: Vec<_> = (0..places.len()).map(pixel).collect();
            let mut stored = image(size, order, data_type, &pixels.concat());
            let name = format!("read_{}", format.suffix());
            let colors = run(&module, &name, &mut stored, 0, &places, &[]).unwrap();
            for (pixel, color) in pixels.iter().zip(&colors) {
                let fields = format.unpack(pixel);
                for (at, &component) in color.iter().enumerate() {
                    let field = fields
                        .iter()
                        .find(|field| components(field.0).contains(&at));
                    let missing = format.number(component) == f64::from(at == 3);
                    assert!(
                        field.map_or(missing, |&field| format.is_read_as(field, component)),
                        "{order} {data_type} {pixel:x?} gave {color:x?} with {compiler}"
                    );
                }
            }

            let mut component = |_| match (format.suffix(), random.bool()) {
                ("f", true) if !is_finite => any_float(&mut random) as u32,
                ("f", _) => (random.f32() * 2.5 - 1.25).to_bits(),
                _ => (random.i32(..) >> random.u32(..32)) as u32,
            };
            let places = &places[..256];
            let colors: Vec<_> = places.iter().map(|_| [0; 4].map(&mut component)).collect();
            let name = format!("write_{}", format.suffix());
            run(&module, &name, &mut stored, 0, places, &colors).unwrap();
            let pitch = width as usize * format.pixel_bytes() + super::GAP;
            let pixel_at = |&[x, y, ..]: &[u32; 4]| {
                let start =
                    32 + super::GAP + y as usize * pitch + x as usize * format.pixel_bytes();
                stored[start..][..format.pixel_bytes()].to_vec()
            };
            let mut written = pixels.clone();
            written.splice(..256, places.iter().map(pixel_at));
            assert!(stored == image(size, order, data_type, &written.concat()));
            for (pixel, color) in written.iter().zip(&colors) {
                let is_right = |field: (char, u32, i64)| {
                    let from = components(field.0).first();
                    from.is_none_or(|&at| format.is_written_as(color[at], field))
                };
                assert!(
                    format.unpack(pixel).into_iter().all(is_right),
                    "{color:x?} became {order} {data_type} {pixel:x?} with {compiler}"
                );
            }
        }
    }
}

#[test]
fn an_unknown_format_stops_the_kernel() {
    let [.., compiler] = compilers();
    let module = compiler.load(&source()).unwrap();
    for (order, data_type) in [("DEPTH_STENCIL", "FLOAT"), ("DEPTH", "UNORM_INT24")] {
        for name in ["read_f", "write_f"] {
            let mut stored = image([1; 3], order, data_type, &[0; 8]);
            let error = run(&module, name, &mut stored, 0, &places(1, 1), &[]).unwrap_err();
            assert_has(&format!("{error:#}"), &["trap"]);
        }
    }
}

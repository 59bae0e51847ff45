//! Every image overload with every sampler, against the formulas of OpenCL C 8.2.

use clcgen::base::types::Scalar;
use clcgen::expand::Overload;
use fastrand::Rng;

use super::{bytes, compilers, image, kernel, run};
use crate::support::{PROGRAM, library, tuned};

const NONE: u64 = 0;
const CLAMP_TO_EDGE: u64 = 2;
const CLAMP: u64 = 4;
const REPEAT: u64 = 6;
const MIRRORED_REPEAT: u64 = 8;
const NORMALIZED: u64 = 1;
const NEAREST: u64 = 0x10;
const LINEAR: u64 = 0x20;

/// An overload, and an image for it whose components are small whole numbers, which every type holds.
struct Case {
    overload: &'static Overload,
    scalar: Scalar,
    /// The coordinates that can be filtered, and those in all.
    axes: usize,
    used: usize,
    size: [u32; 3],
    order: &'static str,
}

impl Case {
    fn new(overload: &'static Overload, at: usize) -> Self {
        let name = overload.params[0].c_name();
        let axes = ["1d", "2d", "3d"].iter().position(|d| name.contains(d));
        let axes = axes.unwrap() + 1;
        let used = axes + usize::from(name.contains("array"));
        let color = match overload.name.starts_with("write") {
            true => &overload.params[2],
            false => &overload.result,
        };
        Self {
            overload,
            scalar: color.element().unwrap(),
            axes,
            used,
            size: std::array::from_fn(|axis| if axis < used { [5, 3, 4][axis] } else { 1 }),
            order: if name.contains("depth") {
                "DEPTH"
            } else {
                ["RGBA", "R", "RG"][at % 3]
            },
        }
    }

    fn channels(&self) -> usize {
        if self.order == "DEPTH" {
            1
        } else {
            self.order.len()
        }
    }

    fn statement(&self) -> String {
        let Overload {
            name,
            params,
            result,
            ..
        } = self.overload;
        let lanes = |count: u8| ["", ".x", ".xy", "", ""][usize::from(count)];
        let word = if self.scalar.is_float() {
            "float"
        } else {
            self.scalar.c_name()
        };
        let argument = |(at, ty): (usize, &clcgen::base::types::Type)| match (at, ty.element()) {
            (0, _) => "image".into(),
            (_, None) => "sampler".into(),
            (2, Some(scalar)) if name.starts_with("write") => {
                format!(
                    "convert_{}4(as_{word}4(*color)){}",
                    scalar.c_name(),
                    lanes(ty.lanes())
                )
            }
            (_, Some(scalar)) => format!("as_{}4(at){}", scalar.c_name(), lanes(ty.lanes())),
        };
        let arguments: Vec<String> = params.iter().enumerate().map(argument).collect();
        let call = format!("{name}({})", arguments.join(", "));
        match result.lanes() {
            _ if name.starts_with("write") => call,
            1 => format!("(*color).x = as_uint(({word}){call})").replace("(ulong)", "(uint)"),
            2 => format!("(*color).xy = as_uint2({call})"),
            _ => format!("*color = as_uint4(convert_{word}4({call}))"),
        }
    }

    fn bits(&self, value: f64) -> u32 {
        if self.scalar.is_float() {
            (value as f32).to_bits()
        } else {
            value as u32
        }
    }

    fn data_type(&self) -> &'static str {
        match self.scalar {
            Scalar::S32 => "SIGNED_INT32",
            Scalar::U32 => "UNSIGNED_INT32",
            _ => "FLOAT",
        }
    }

    /// The color of a pixel, or of the border.
    fn color(&self, place: [i64; 3]) -> [f64; 4] {
        let is_inside = (0..3).all(|axis| (0..self.size[axis].into()).contains(&place[axis]));
        let number = (place[0] + 5 * place[1] + 15 * place[2]) as usize;
        std::array::from_fn(|at| match at < self.channels() {
            true if is_inside => ((number * 37 + at * 11) % 61 + 2) as f64,
            true => 0.0,
            false => f64::from(at == 3),
        })
    }

    fn places(&self) -> impl Iterator<Item = [i64; 3]> {
        let [width, height, depth] = self.size.map(i64::from);
        (0..width * height * depth)
            .map(move |at| [at % width, at / width % height, at / width / height])
    }

    fn image(&self, color: impl Fn([i64; 3]) -> [f64; 4]) -> Vec<u8> {
        let pixel = |place| {
            bytes(&[color(place).map(|value| self.bits(value))])[..4 * self.channels()].to_vec()
        };
        let pixels: Vec<u8> = self.places().flat_map(pixel).collect();
        image(self.size, self.order, self.data_type(), &pixels)
    }

    fn sample(&self, sampler: u64, at: [f64; 3]) -> [f64; 4] {
        let taps = [0, 1, 2].map(|axis| match self.size[axis].into() {
            size if axis < self.axes => taps(sampler, at[axis], size),
            size => vec![((at[axis].round_ties_even() as i64).clamp(0, size - 1), 1.0)],
        });
        let mut sum = [0.0; 4];
        for (i, a) in &taps[0] {
            for (j, b) in &taps[1] {
                for (k, c) in &taps[2] {
                    let color = self.color([*i, *j, *k]);
                    sum = std::array::from_fn(|at| sum[at] + a * b * c * color[at]);
                }
            }
        }
        sum
    }

    fn samplers(&self, is_real: bool) -> Vec<u64> {
        let plain = [NONE, CLAMP_TO_EDGE, CLAMP];
        let normalized =
            [CLAMP_TO_EDGE, CLAMP, REPEAT, MIRRORED_REPEAT].map(|mode| mode | NORMALIZED);
        let modes = plain
            .into_iter()
            .chain(normalized.into_iter().filter(|_| is_real));
        let filters = || {
            [NEAREST]
                .into_iter()
                .chain((is_real && self.scalar.is_float()).then_some(LINEAR))
        };
        match self.overload.params.len() {
            2 => vec![CLAMP_TO_EDGE | NEAREST],
            _ => modes
                .flat_map(|mode| filters().map(move |filter| mode | filter))
                .collect(),
        }
    }
}

/// The pixels along one axis that a coordinate takes in, with their weights.
fn taps(sampler: u64, s: f64, size: i64) -> Vec<(i64, f64)> {
    let mode = sampler & 0xE;
    let u = match mode {
        REPEAT => (s - s.floor()) * size as f64,
        MIRRORED_REPEAT => (s - 2.0 * (0.5 * s).round_ties_even()).abs() * size as f64,
        _ if sampler & NORMALIZED != 0 => s * size as f64,
        _ => s,
    };
    let address = |i: f64| match mode {
        REPEAT => (i as i64).rem_euclid(size),
        CLAMP => (i as i64).clamp(-1, size),
        _ => (i as i64).clamp(0, size - 1),
    };
    if sampler & LINEAR == 0 {
        return vec![(address(u.floor()), 1.0)];
    }
    let low = (u - 0.5).floor();
    let a = u - 0.5 - low;
    vec![(address(low), 1.0 - a), (address(low + 1.0), a)]
}

/// Multiples of 1/16, so that no formula rounds, and a few far outside.
fn coordinate(sampler: u64, is_real: bool, random: &mut Rng) -> f64 {
    let reach = if sampler & NORMALIZED == 0 { 7 } else { 3 };
    match random.u8(..16) {
        0 if is_real => random.choice([-4_294_967_296.0, 4_294_967_296.0]).unwrap(),
        0 => random.choice([i32::MIN, i32::MAX]).unwrap().into(),
        _ if is_real => f64::from(random.i32(-32..16 * reach)) / 16.0,
        _ => random.i32(-2..reach).into(),
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn every_overload_follows_the_specification_with_every_sampler() {
    let overloads = library(&tuned(50), &["image"])
        .overloads()
        .collect::<Vec<_>>();
    let overloads = overloads.iter().map(|&id| &PROGRAM.catalog.overloads[id]);
    let overloads: Vec<_> = overloads.filter(|overload| overload.mangled).collect();
    assert_eq!(overloads.len(), 262);
    for (turn, compiler) in compilers().iter().enumerate() {
        let cases = overloads.iter().enumerate();
        let cases: Vec<_> = cases
            .map(|(at, overload)| Case::new(overload, at + turn))
            .collect();
        let source = cases.iter().enumerate().map(|(at, case)| {
            kernel(
                &format!("k{at}"),
                &case.overload.params[0].c_name(),
                &case.statement(),
            )
        });
        let module = compiler.load(&source.collect::<String>()).unwrap();
        for (at, case) in cases.iter().enumerate() {
            let title = format!(
                "{} on {} with {compiler}",
                case.overload.describe(),
                case.order
            );
            let mut stored = case.image(|place| case.color(place));
            let mut call = |sampler, places: &[[u32; 4]], colors: &[[u32; 4]]| {
                run(
                    &module,
                    &format!("k{at}"),
                    &mut stored,
                    sampler,
                    places,
                    colors,
                )
                .expect(&title)
            };
            match case.overload.name.split('_').next().unwrap() {
                "read" => check_reads(case, call, &title),
                "write" => {
                    let new = |place: [i64; 3]| case.color(place).map(|value| 100.0 - value);
                    let outside = (0..case.used).flat_map(|axis| {
                        [-1, case.size[axis].into()]
                            .map(|far| std::array::from_fn(|at| if at == axis { far } else { 0 }))
                    });
                    let places: Vec<[i64; 3]> = case.places().chain(outside).collect();
                    let colors: Vec<_> = places
                        .iter()
                        .map(|&place| new(place).map(|value| case.bits(value)))
                        .collect();
                    let lane = |place: &[i64; 3], at: usize| {
                        if at < case.used { place[at] as u32 } else { 77 }
                    };
                    let places: Vec<_> = places
                        .iter()
                        .map(|place| std::array::from_fn(|at| lane(place, at)))
                        .collect();
                    call(0, &places, &colors);
                    assert!(stored == case.image(new), "{title}");
                }
                _ => {
                    let found = call(0, &[[0; 4]], &[])[0];
                    let word =
                        |at: usize| u32::from_le_bytes(stored[4 * at..][..4].try_into().unwrap());
                    let [width, height, depth] = case.size;
                    let expected = match &case.overload.name["get_image_".len()..] {
                        "width" => [width, 0, 0, 0],
                        "height" => [height, 0, 0, 0],
                        "depth" => [depth, 0, 0, 0],
                        "dim" => [width, height, if case.axes == 3 { depth } else { 0 }, 0],
                        "array_size" => [case.size[case.axes], 0, 0, 0],
                        "channel_order" => [word(4), 0, 0, 0],
                        _ => [word(5), 0, 0, 0],
                    };
                    assert_eq!(found, expected, "{title}");
                }
            }
        }
    }
}

fn check_reads(
    case: &Case,
    mut call: impl FnMut(u64, &[[u32; 4]], &[[u32; 4]]) -> Vec<[u32; 4]>,
    title: &str,
) {
    let mut random = Rng::with_seed(2);
    let is_real = case.overload.params.last().unwrap().element() == Some(Scalar::F32);
    for sampler in case.samplers(is_real) {
        let points: Vec<[f64; 4]> = (0..100)
            .map(|_| [0; 4].map(|_| coordinate(sampler, is_real, &mut random)))
            .collect();
        let bits = |value: f64| {
            if is_real {
                (value as f32).to_bits()
            } else {
                value as i32 as u32
            }
        };
        let places: Vec<_> = points.iter().map(|point| point.map(bits)).collect();
        for (point, found) in points.iter().zip(call(sampler, &places, &[])) {
            let expected = case.sample(sampler, [point[0], point[1], point[2]]);
            let rounded = |value: f64| match case.scalar {
                Scalar::F16 => half::f16::from_f64(value).to_f64(),
                _ => value,
            };
            let lanes = usize::from(case.overload.result.lanes());
            let expected = expected.map(|value| case.bits(rounded(value)));
            assert_eq!(
                found[..lanes],
                expected[..lanes],
                "{title}: sampler {sampler:#x} at {point:?}"
            );
        }
    }
}

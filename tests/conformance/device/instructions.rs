//! Instructions against LLVM's software floats, and against values worked out from the PTX manual.

use clcgen::base::types::Scalar;
use clcgen::harness::values::{matches, sampler};
use fastrand::Rng;
use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, Round};

use super::{HEADER, Lone};
use crate::support::exact::{rounded, value};
use crate::support::{DEVICE, launch};

const MODES: [(&str, Round); 4] = [
    ("rn", Round::NearestTiesToEven),
    ("rz", Round::TowardZero),
    ("rm", Round::TowardNegative),
    ("rp", Round::TowardPositive),
];

fn drawn(scalar: Scalar, count: usize) -> Vec<u64> {
    let sample = sampler(scalar);
    let mut random = Rng::with_seed(7);
    (0..count).map(|_| sample(&mut random)).collect()
}

fn arithmetic<F: Float>(scalar: Scalar, modes: &[(&str, Round)], operations: &[&str]) {
    for (&(mode, round), &operation) in modes
        .iter()
        .flat_map(|mode| operations.iter().map(move |each| (mode, each)))
    {
        let arity = if operation == "fma" { 3 } else { 2 };
        let instruction = format!("{operation}.{mode}.{scalar}");
        let rows = drawn(scalar, 20_000 * arity);
        for (row, found) in rows
            .chunks(arity)
            .zip(Lone::new(&instruction, &vec![scalar.bits(); arity + 1]).run(&rows))
        {
            let [a, b, c] = [0, 1, arity - 1].map(|at| F::from_bits(row[at].into()));
            let expected = match operation {
                "add" => a.add_r(b, round),
                "sub" => a.sub_r(b, round),
                "mul" => a.mul_r(b, round),
                "div" => a.div_r(b, round),
                _ => a.mul_add_r(b, c, round),
            };
            assert!(
                matches(scalar, found, expected.value.to_bits() as u64, None),
                "{instruction} of {row:x?} gave {found:x}"
            );
        }
    }
}

#[test]
fn arithmetic_rounds_once_in_every_mode() {
    arithmetic::<Half>(Scalar::F16, &MODES[..1], &["add", "sub", "mul", "fma"]);
    arithmetic::<Single>(Scalar::F32, &MODES, &["add", "sub", "mul", "div", "fma"]);
    arithmetic::<Double>(Scalar::F64, &MODES, &["add", "sub", "mul", "div", "fma"]);
}

#[test]
fn conversions_round_once_in_every_mode() {
    use Scalar::{F16, F32, F64, S32, S64, U64};
    for (to, from) in [
        (F16, F32),
        (F16, F64),
        (F32, F64),
        (F16, S32),
        (F32, U64),
        (F64, S64),
        (S32, F32),
        (U64, F64),
    ] {
        for (mode, round) in MODES {
            let instruction = format!(
                "cvt.{mode}{}.{to}.{from}",
                if to.is_integer() { "i" } else { "" }
            );
            let rows = drawn(from, 20_000);
            for (&x, found) in rows
                .iter()
                .zip(Lone::new(&instruction, &[to.bits(), from.bits()]).run(&rows))
            {
                let is_right =
                    value(from, x).is_nan() || found == rounded(to, value(from, x), round);
                assert!(is_right, "{instruction} of {x:x} gave {found:x}");
            }
        }
    }
}

/// Those that the library does not use, or uses only in part. All their registers have 32 bits.
#[test]
fn rarer_instructions_give_what_the_manual_says() {
    let cases: &[(&str, &[u64], u64)] = &[
        ("add.sat.s32 x0, x1, x2;", &[0x7FFF_FFFF, 1], 0x7FFF_FFFF),
        ("sub.sat.s32 x0, x1, x2;", &[0x8000_0000, 1], 0x8000_0000),
        (
            "mad.hi.sat.s32 x0, x1, x1, x1;",
            &[0x7FFF_FFFF],
            0x7FFF_FFFF,
        ),
        (
            "add.cc.u32 x0, x1, x1; addc.u32 x0, 5, 0;",
            &[0x8000_0000],
            6,
        ),
        ("sub.cc.u32 x0, 0, x1; subc.u32 x0, 5, 0;", &[1], 4),
        (
            "mad.lo.cc.u32 x0, x1, x1, x1; madc.hi.u32 x0, x1, x1, 0;",
            &[0xFFFF_FFFF],
            0xFFFF_FFFF,
        ),
        ("mul24.lo.s32 x0, x1, x2;", &[0x55FF_FFFF, 3], 0xFFFF_FFFD),
        ("mul24.hi.u32 x0, x1, x1;", &[0x80_0000], 0x4000_0000),
        ("rem.s32 x0, x1, x2;", &[0xFFFF_FFF9, 4], 0xFFFF_FFFD),
        ("shl.b32 x0, x1, x2;", &[1, 32], 0),
        ("shr.s32 x0, x1, x2;", &[0x8000_0000, 100], 0xFFFF_FFFF),
        ("shf.l.wrap.b32 x0, x1, x2, 36;", &[0xA000_0000, 1], 0x1A),
        ("shf.r.clamp.b32 x0, x1, x2, 36;", &[1, 2], 2),
        ("bfe.s32 x0, x1, 28, 8;", &[0x9000_0000], 0xFFFF_FFF9),
        ("bfi.b32 x0, x1, x2, 28, 8;", &[0xAB, 1], 0xB000_0001),
        ("bfind.s32 x0, x1;", &[0xFFFF_FFF0], 3),
        ("bmsk.wrap.b32 x0, x1, x2;", &[33, 2], 6),
        ("szext.clamp.s32 x0, x1, 4;", &[0x18], 0xFFFF_FFF8),
        (
            "prmt.b32 x0, x1, x2, 0x8F40;",
            &[0x0403_0201, 0x8807_0605],
            0x00FF_0501,
        ),
        (
            "prmt.b32.f4e x0, x1, x2, 1;",
            &[0x0302_0100, 0x0706_0504],
            0x0403_0201,
        ),
        (
            "prmt.b32.b4e x0, x1, x2, 1;",
            &[0x0302_0100, 0x0706_0504],
            0x0607_0001,
        ),
        (
            "dp2a.hi.s32.u32 x0, x1, x2, 1;",
            &[0xFFFF_0002, 0x0305_0000],
            8,
        ),
        (
            "vabsdiff4.u32.u32.u32.add x0, x1, x2, 1;",
            &[0x0100_FF00, 0x0002_0000],
            259,
        ),
        ("cnot.b32 x0, x1;", &[7], 0),
        (
            "setp.lt.or.s32 p|q, x1, 0, !more; selp.b32 x0, 1, 0, p;",
            &[0xFFFF_FFFF],
            1,
        ),
        (
            "set.ltu.f32.f32 x0, x1, 0f00000000;",
            &[0x7FC0_0000],
            0x3F80_0000,
        ),
        (
            "testp.subnormal.f32 p, x1; selp.b32 x0, 1, 0, p;",
            &[0x8000_0001],
            1,
        ),
        (
            "copysign.f32 x0, x1, x2;",
            &[0x8000_0000, 0x3F80_0000],
            0xBF80_0000,
        ),
        ("min.f32 x0, x1, x2;", &[0, 0x8000_0000], 0x8000_0000),
        (
            "mul.ftz.f32 x0, x1, 0f3F000000;",
            &[0x8080_0000],
            0x8000_0000,
        ),
        ("add.sat.f32 x0, x1, x1;", &[0x7FC0_0000], 0),
        ("div.approx.f32 x0, x1, x1;", &[0x7F00_0000], 0),
        ("div.full.f32 x0, x1, x1;", &[0x7F00_0000], 0x3F80_0000),
        ("cvt.sat.u8.s32 x0, x1;", &[0xFFFF_FFFF], 0),
        ("cvt.s32.s8 x0, x1;", &[0x180], 0xFFFF_FF80),
        (
            "mov.b32 x0, 9; t: .branchtargets a, b; brx.idx x1, t; a: mov.b32 x0, 7; b:",
            &[1],
            9,
        ),
        (
            "atom.global.inc.u32 x0, [row], 5; ld.global.u32 x0, [row];",
            &[5],
            0,
        ),
        (
            "atom.global.dec.u32 x0, [row], 5; ld.global.u32 x0, [row];",
            &[0],
            5,
        ),
        (
            "red.global.add.f32 [row], x1; ld.global.u32 x0, [row];",
            &[1],
            0,
        ),
    ];
    for &(statements, row, expected) in cases {
        assert_eq!(
            Lone::of(statements, &vec![32; row.len() + 1]).run(row),
            [expected],
            "{statements}"
        );
    }
}

#[test]
fn warp_instructions_see_the_lanes_of_their_masks() {
    type Expected = fn(u32) -> u32;
    let cases: [(&str, Expected); 8] = [
        (
            "shfl.sync.up.b32 x|p, lane, 3, 0x1800, -1; @!p mov.b32 x, 99;",
            |lane| if lane % 8 < 3 { 99 } else { lane - 3 },
        ),
        ("shfl.sync.down.b32 x, lane, 5, 31, -1;", |lane| {
            if lane > 26 { lane } else { lane + 5 }
        }),
        ("shfl.sync.idx.b32 x, lane, 2, 0x1C1F, -1;", |lane| {
            lane / 4 * 4 + 2
        }),
        ("@odd activemask.b32 x;", |lane| lane % 2 * 0xAAAA_AAAA),
        ("@odd redux.sync.add.u32 x, lane, 0xAAAAAAAA;", |lane| {
            lane % 2 * 256
        }),
        ("vote.sync.ballot.b32 x, !odd, -1;", |_| 0x5555_5555),
        ("shr.u32 x, lane, 3; match.any.sync.b32 x, x, -1;", |lane| {
            0xFF << (lane / 8 * 8)
        }),
        ("bar.red.popc.u32 x, 0, odd;", |_| 16),
    ];
    for (statements, expected) in cases {
        let ptx = format!(
            "{HEADER}.entry k(.param .u64 out) {{ .reg .b32 x, lane; .reg .b64 at; .reg .pred p, odd;
               mov.b32 lane, %laneid; and.b32 x, lane, 1; setp.ne.b32 odd, x, 0; mov.b32 x, 0; {statements}
               ld.param.u64 at, [out]; mad.wide.u32 at, lane, 4, at; st.global.b32 [at], x; }}"
        );
        let mut out = [0; 128];
        launch(
            &DEVICE.load(&ptx).unwrap(),
            "k",
            [1; 3],
            [32, 1, 1],
            &mut [&mut out],
        )
        .unwrap();
        assert!(
            out.as_chunks()
                .0
                .iter()
                .map(|&word| u32::from_le_bytes(word))
                .eq((0..32).map(expected)),
            "{statements}"
        );
    }
}

//! The relational functions and the shuffles, in every overload.

use clcgen::base::types::Scalar;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Quad;

use crate::support::exact::{check_lanes, check_rows, first_scalar, limits, rows, value};
use crate::support::{Compiler, Function, Functions, tuned};

/// Gives each overload to `check`, with the packed variants and without.
fn each(names: &[&str], count: usize, check: impl Fn(&Function<'_>)) {
    for sm in [50, 90] {
        let functions = Functions::load(&Compiler::new(tuned(sm)), names, |_| true);
        assert_eq!(functions.iter().inspect(&check).count(), count);
    }
}

fn top_bit(scalar: Scalar, bits: u64) -> bool {
    bits >> (scalar.bits() - 1) == 1
}

fn holds(name: &str, x: Quad, y: Quad, least_normal: Quad) -> bool {
    match name {
        "isnan" => x.is_nan(),
        "isinf" => x.is_infinite(),
        "isfinite" => x.is_finite(),
        "isnormal" => x.is_finite() && x.abs() >= least_normal,
        "signbit" => x.is_negative(),
        "isequal" => x == y,
        "isnotequal" => x != y,
        "isgreater" => x > y,
        "isgreaterequal" => x >= y,
        "isless" => x < y,
        "islessequal" => x <= y,
        "islessgreater" => x.partial_cmp(&y).is_some_and(|order| order.is_ne()),
        "isordered" => x.partial_cmp(&y).is_some(),
        "isunordered" => x.partial_cmp(&y).is_none(),
        _ => panic!("no reference for {name}"),
    }
}

#[test]
fn a_scalar_gives_one_and_a_lane_gives_all_ones() {
    each(&["is*", "signbit"], 14 * 18, |function| {
        let overload = function.overload;
        let scalar = first_scalar(function.overload);
        let [_, least, epsilon] = limits(scalar);
        let least_normal = (least / epsilon).value;
        let truth = if overload.lanes == 1 {
            1
        } else {
            scalar.mask()
        };
        let mut rows = rows(function, 200);
        if scalar == Scalar::F16 && overload.params.len() == 1 && overload.lanes <= 2 {
            rows.extend(0..=0xFFFF);
        }
        check_lanes(function, &rows, |lane, found| {
            let [x, y] = [0, lane.len() - 1].map(|at| value(scalar, lane[at]));
            found
                == if holds(&overload.name, x, y, least_normal) {
                    truth
                } else {
                    0
                }
        });
    });
}

#[test]
fn any_and_all_read_each_top_bit() {
    each(&["any", "all"], 48, |function| {
        let scalar = first_scalar(function.overload);
        let lanes = function.overload.params[0].lanes();
        let mut rows = rows(function, 200);
        let top = 1 << (scalar.bits() - 1);
        // Each lane in turn is the only one that differs.
        for (usual, odd) in [(top, top - 1), (top - 1, top)] {
            rows.extend(
                (0..lanes).flat_map(|only| {
                    (0..lanes).map(move |at| if at == only { odd } else { usual })
                }),
            );
        }
        check_rows(function, &rows, |arguments, result| {
            let set = arguments[0]
                .iter()
                .filter(|&&bits| top_bit(scalar, bits))
                .count();
            result[0]
                == u64::from(if function.overload.name == "any" {
                    set > 0
                } else {
                    set == usize::from(lanes)
                })
        });
    });
}

#[test]
fn select_tests_a_whole_scalar_and_the_top_bit_of_a_lane() {
    each(&["select"], 132, |function| {
        let scalar = first_scalar(function.overload);
        let is_scalar = function.overload.result.lanes() == 1;
        check_lanes(function, &rows(function, 200), |lane, found| {
            found
                == lane[usize::from(if is_scalar {
                    lane[2] != 0
                } else {
                    top_bit(scalar, lane[2])
                })]
        });
    });
}

#[test]
fn bitselect_chooses_each_bit() {
    each(&["bitselect"], 66, |function| {
        check_lanes(function, &rows(function, 200), |lane, found| {
            (0..64).all(|bit| found >> bit & 1 == lane[(lane[2] >> bit & 1) as usize] >> bit & 1)
        });
    });
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn shuffles_read_only_the_low_bits_of_the_mask() {
    each(&["shuffle", "shuffle2"], 352, |function| {
        check_rows(function, &rows(function, 300), |arguments, result| {
            let (mask, sources) = arguments.split_last().unwrap();
            let lanes = sources.concat();
            mask.iter()
                .map(|index| &lanes[(index % lanes.len() as u64) as usize])
                .eq(result)
        });
    });
}

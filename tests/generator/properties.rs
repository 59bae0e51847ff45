//! Seeded property tests of the parser and the mangler.

use std::sync::Arc;

use clcgen::base::text::joined;
use clcgen::base::types::{Pointer, Qualifiers, Scalar, Space, Type};
use clcgen::emit;
use clcgen::passes::Library;
use clcgen::surface::opencl::{demangle, mangle};
use clcgen::tools::process::run_text;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::support::{LLVM, check_spec, tuned};

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

const TOKENS: &str = "x T 0 1 -1 255 1.5 0x1p-200 1e999 99999999999999999999999999999999999999999 1u8 ( ) [ ] { } , ; : . .. + - * / % \
    << >> & | ^ ! == < && || = += let var if else while for in cast bitcast load store memory horner s32 u8x4 bf16 f32 bool global \
    'a' .max .bits .0 true é //";

fn soup() -> impl Strategy<Value = String> {
    prop::collection::vec(select(TOKENS.split_whitespace().collect::<Vec<_>>()), 0..12)
        .prop_map(|tokens| tokens.join(" "))
}

const LEVELS: [&[&str]; 6] = [&["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*"]];

/// An expression with only the brackets that it needs, the same with all of them, and its precedence.
fn expression() -> impl Strategy<Value = (String, String, usize)> {
    select(vec!["x", "y", "-x", "!y"])
        .prop_map(|leaf| (leaf.to_owned(), format!("({leaf})"), LEVELS.len()))
        .prop_recursive(5, 24, 2, |inner| {
            (inner.clone(), 0..LEVELS.len(), 0..2usize, inner).prop_map(|(a, level, pick, b)| {
                let operator = LEVELS[level][pick % LEVELS[level].len()];
                let side = |text: &str, loose: bool| {
                    if loose {
                        format!("({text})")
                    } else {
                        text.into()
                    }
                };
                (
                    format!(
                        "{} {operator} {}",
                        side(&a.0, a.2 < level),
                        side(&b.0, b.2 <= level)
                    ),
                    format!("({} {operator} {})", a.1, b.1),
                    level,
                )
            })
        })
}

fn generated(spec: &str) -> Result<String, String> {
    check_spec(spec).map(|program| emit::single(&Library::new(&program, &tuned(50)).unwrap()))
}

fn assert_outcome(spec: &str) {
    match generated(spec) {
        Ok(text) => assert!(text.contains("target datalayout")),
        Err(errors) => assert!(errors.contains("--> spec.toml:"), "{errors}"),
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn any_tokens_give_a_library_or_a_placed_error(body in soup(), key in select(vec!["body", "where", "domain", "requires"])) {
        let rest = if key == "body" { "" } else { "body = 'x'" };
        assert_outcome(&format!("[[builtin]]\nsignature = 'f(x: T) -> T'\nfor = {{ T = ['s32', 'f32'] }}\n{key} = \"{body}\"\n{rest}"));
    }

    #[test]
    fn a_damaged_spec_gives_a_library_or_a_placed_error(at in 0..include_str!("language.toml").len() - 6, cut in 0..6usize, patch in soup()) {
        let text = include_str!("language.toml");
        let patch = patch.split(' ').next().unwrap();
        assert_outcome(&format!("{}{patch}{}", &text[..at], &text[at + cut..]));
    }

    #[test]
    fn precedence_is_rusts((plain, bracketed, _) in expression()) {
        let of = |body: &str| generated(&format!("[[builtin]]\nsignature = 'f(x: u32, y: u32) -> u32'\nbody = '{body}'")).unwrap();
        prop_assert_eq!(of(&plain), of(&bracketed));
    }
}

fn parameter() -> impl Strategy<Value = Type> {
    let value = || {
        (
            select(vec![Scalar::S8, Scalar::U32, Scalar::F16, Scalar::F32]),
            select(vec![1, 2, 3, 16]),
        )
            .prop_map(|(scalar, lanes)| Type::Lanes(scalar, lanes))
    };
    let spaces = select(vec![
        Space::Private,
        Space::Global,
        Space::Local,
        Space::Constant,
    ]);
    let pointer =
        (spaces, any::<(bool, bool)>(), value()).prop_map(|(space, (constant, volatile), to)| {
            Type::Pointer(Arc::new(Pointer {
                space,
                qualifiers: Qualifiers {
                    constant,
                    volatile,
                    atomic: false,
                },
                to,
            }))
        });
    prop_oneof![value(), pointer]
}

#[test]
fn the_mangler_agrees_with_clang_and_with_its_inverse() {
    let mut runner = TestRunner::new(seeded(1));
    let lists = prop::collection::vec(parameter(), 0..24);
    let lists: Vec<_> = (0..400)
        .map(|_| lists.new_tree(&mut runner).unwrap().current())
        .collect();
    let written = |at: usize| format!("f{at}({})", joined(lists[at].iter().map(Type::c_name)));
    let definitions: String = (0..lists.len())
        .map(|at| format!("__attribute__((overloadable)) void {} {{}}\n", written(at)))
        .collect();
    let source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{definitions}");
    let ir = run_text(
        LLVM.clang(&tuned(50), "CL1.2", None).unwrap().args([
            "-w",
            "-O0",
            "-S",
            "-emit-llvm",
            "-o",
            "-",
            "-",
        ]),
        source.as_bytes(),
    )
    .unwrap();
    for (at, list) in lists.iter().enumerate() {
        let symbol = mangle(&format!("f{at}"), list, false);
        assert!(
            ir.contains(&format!("@{symbol}(")),
            "clang does not call {} {symbol}",
            written(at)
        );
        assert_eq!(demangle(&symbol), written(at));
    }
    assert_eq!(
        demangle("_Z11read_imagef14ocl_image2d_ro11ocl_samplerDv2_i"),
        "read_imagef(read_only image2d_t, sampler_t, int2)"
    );
    assert_eq!(demangle("_Z99cut"), "_Z99cut");
}

//! The PTX of each memory order and scope, against the mapping in NVIDIA's ABI for atomics.

use super::{opcodes, ptx};
use crate::support::{LLVM, PTXAS, tuned};

const ORDERS: [&str; 5] = ["relaxed", "acquire", "release", "acq_rel", "seq_cst"];
const SCOPES: [(&str, &str); 5] = [
    ("work_item", "cta"),
    ("sub_group", "cta"),
    ("work_group", "cta"),
    ("device", "gpu"),
    ("all_devices", "sys"),
];
const SPACES: [(&str, &str); 3] = [("global", ".global"), ("local", ".shared"), ("generic", "")];
const TYPES: [(&str, &str, u32); 6] = [
    ("int", "s", 32),
    ("uint", "u", 32),
    ("long", "s", 64),
    ("ulong", "u", 64),
    ("float", "f", 32),
    ("double", "f", 64),
];
const OPERATIONS: [&str; 11] = [
    "ld", "st", "exch", "cas", "add", "sub", "and", "or", "xor", "min", "max",
];

/// Without this header, clang declares only the forms that take generic pointers.
const EVERY_FORM: &str = "#include <opencl-c.h>\n";

/// A function's parameters and body, and the instructions that it must come to.
type Case = (String, Vec<String>);

fn membar(scope: &str) -> String {
    format!("membar.{}", scope.replace("gpu", "gl"))
}

fn access(
    sm: u32,
    op: &str,
    order: &str,
    scope: (&str, &str),
    space: (&str, &str),
    ty: (&str, &str, u32),
) -> Option<Case> {
    let (c, sign, bits) = ty;
    let tail = format!("memory_order_{order}, memory_scope_{}", scope.0);
    let invalid = matches!(
        (op, order),
        ("ld", "release" | "acq_rel") | ("st", "acquire" | "acq_rel")
    );
    if invalid || (sign == "f" && !OPERATIONS[..4].contains(&op)) {
        return None;
    }
    let (body, suffix) = match op {
        "ld" => (
            format!("return atomic_load_explicit(p, {tail});"),
            format!("u{bits}"),
        ),
        "st" => (
            format!("atomic_store_explicit(p, x, {tail}); return x;"),
            format!("u{bits}"),
        ),
        "exch" => (
            format!("return atomic_exchange_explicit(p, x, {tail});"),
            format!("exch.b{bits}"),
        ),
        "cas" => {
            let tail = tail.replace(", ", ", memory_order_relaxed, ");
            (
                format!("atomic_compare_exchange_strong_explicit(p, &x, y, {tail}); return x;"),
                format!("cas.b{bits}"),
            )
        }
        _ => {
            let suffix = match op {
                "add" | "sub" => format!("add.u{bits}"),
                "min" | "max" => format!("{op}.{sign}{bits}"),
                _ => format!("{op}.b{bits}"),
            };
            (
                format!("return atomic_fetch_{op}_explicit(p, x, {tail});"),
                suffix,
            )
        }
    };
    let reach = if space.0 == "local" { "cta" } else { scope.1 };
    let at = space.1;
    let opcode = if matches!(op, "ld" | "st") {
        op
    } else {
        "atom"
    };
    let expected = if sm >= 70 {
        let own = if order != "seq_cst" {
            order
        } else if op == "st" {
            "relaxed"
        } else {
            "acquire"
        };
        let fence = (order == "seq_cst").then(|| format!("fence.sc.{reach}"));
        fence
            .into_iter()
            .chain([format!("{opcode}.{own}.{reach}{at}.{suffix}")])
            .collect()
    } else {
        let middle = match opcode {
            "atom" if sm >= 60 => format!("atom.{reach}{at}.{suffix}"),
            "atom" => format!("atom{at}.{suffix}"),
            _ => format!("{opcode}.volatile{at}.b{bits}"),
        };
        let before = matches!(order, "release" | "acq_rel" | "seq_cst").then(|| membar(reach));
        let after = (op != "st" && matches!(order, "acquire" | "acq_rel" | "seq_cst"))
            .then(|| membar(reach));
        before.into_iter().chain([middle]).chain(after).collect()
    };
    Some((
        format!(
            "{c} NAME({} atomic_{c} *p, {c} x, {c} y) {{ {body} }}",
            space.0
        ),
        expected,
    ))
}

fn fence(sm: u32, order: &str, scope: &str) -> String {
    if sm < 70 {
        membar(scope)
    } else {
        format!(
            "fence.{}.{scope}",
            if order == "seq_cst" { "sc" } else { "acq_rel" }
        )
    }
}

fn fences_and_barriers(sm: u32) -> Vec<Case> {
    let case = |call: &str, expected: &[&str]| {
        (
            format!("void NAME(void) {{ {call}; }}"),
            expected.iter().map(|&word| word.into()).collect(),
        )
    };
    let mut cases = vec![
        case("barrier(CLK_GLOBAL_MEM_FENCE)", &["bar.sync"]),
        case("sub_group_barrier(3)", &["bar.warp.sync"]),
    ];
    let in_group = fence(sm, "acq_rel", "cta");
    cases.extend(["", "read_", "write_"].map(|kind| {
        case(
            &format!("{kind}mem_fence(CLK_GLOBAL_MEM_FENCE)"),
            &[&in_group],
        )
    }));
    for (scope, reach) in SCOPES {
        for order in ORDERS {
            let call =
                format!("atomic_work_item_fence(3, memory_order_{order}, memory_scope_{scope})");
            let fence = fence(sm, order, reach);
            cases.push(if order == "relaxed" || scope == "work_item" {
                case(&call, &[])
            } else {
                case(&call, &[&fence])
            });
        }
        let fence = fence(sm, "acq_rel", reach);
        for (function, barrier, is_enough) in [
            ("work_group", "bar.sync", reach == "cta"),
            (
                "sub_group",
                "bar.warp.sync",
                reach == "cta" && scope != "work_group",
            ),
        ] {
            let call = format!("{function}_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_{scope})");
            cases.push(if is_enough {
                case(&call, &[barrier])
            } else {
                case(&call, &[&fence, barrier, &fence])
            });
        }
        cases.push(case(
            &format!("work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_{scope})"),
            &["bar.sync"],
        ));
    }
    cases
}

/// The forms that leave out the order or the scope, and those in which two orders meet.
fn defaults(sm: u32) -> Vec<Case> {
    let calls = [
        ("atomic_load(p)", "ld", "seq_cst"),
        (
            "atomic_load_explicit(p, memory_order_acquire)",
            "ld",
            "acquire",
        ),
        ("(atomic_store(p, x), 0)", "st", "seq_cst"),
        (
            "(atomic_store_explicit(p, x, memory_order_release), 0)",
            "st",
            "release",
        ),
        ("(atomic_flag_clear(p), 0)", "st", "seq_cst"),
        (
            "(atomic_flag_clear_explicit(p, memory_order_release), 0)",
            "st",
            "release",
        ),
        ("atomic_flag_test_and_set(p)", "exch", "seq_cst"),
        (
            "atomic_flag_test_and_set_explicit(p, memory_order_acquire)",
            "exch",
            "acquire",
        ),
        ("atomic_exchange(p, x)", "exch", "seq_cst"),
        (
            "atomic_exchange_explicit(p, x, memory_order_acq_rel)",
            "exch",
            "acq_rel",
        ),
        ("atomic_fetch_add(p, x)", "add", "seq_cst"),
        (
            "atomic_fetch_add_explicit(p, x, memory_order_relaxed)",
            "add",
            "relaxed",
        ),
        ("atomic_compare_exchange_weak(p, &x, 1)", "cas", "seq_cst"),
        (
            "atomic_compare_exchange_weak_explicit(p, &x, 1, memory_order_release, memory_order_acquire)",
            "cas",
            "acq_rel",
        ),
    ];
    let case = |(call, op, order)| {
        let (_, expected) = access(sm, op, order, SCOPES[3], SPACES[0], TYPES[0]).unwrap();
        (
            format!("int NAME(global atomic_int *p, int x) {{ return {call}; }}"),
            expected,
        )
    };
    calls.map(case).into()
}

#[test]
fn a_constant_order_and_scope_fold_to_the_shortest_sequence() {
    for sm in [50, 60, 70] {
        let mut cases = [fences_and_barriers(sm), defaults(sm)].concat();
        for op in OPERATIONS {
            for (order, scope) in ORDERS
                .into_iter()
                .flat_map(|order| SCOPES.map(|scope| (order, scope)))
            {
                cases.extend(access(sm, op, order, scope, SPACES[0], TYPES[0]));
            }
            for (space, ty) in SPACES
                .into_iter()
                .flat_map(|space| TYPES.map(|ty| (space, ty)))
            {
                cases.extend(access(sm, op, "seq_cst", SCOPES[4], space, ty));
            }
        }
        let source: String = cases
            .iter()
            .enumerate()
            .map(|(at, case)| case.0.replace("NAME", &format!("f{at}")) + "\n")
            .collect();
        let text = ptx(
            &LLVM,
            &tuned(sm),
            &["atomic", "sync", "sub_group_barrier"],
            &format!("{EVERY_FORM}{source}"),
        );
        let functions = opcodes(&text);
        for (at, (function, expected)) in cases.iter().enumerate() {
            let kinds = ["atom", "red", "ld", "st", "fence", "membar", "bar", "call"];
            let found = functions[format!("f{at}").as_str()]
                .iter()
                .filter(|word| kinds.contains(&word.split('.').next().unwrap()));
            assert_eq!(
                found.copied().collect::<Vec<_>>(),
                *expected,
                "for sm_{sm}: {function}"
            );
        }
    }
}

#[test]
fn a_generic_form_takes_the_instruction_of_the_space_that_its_pointer_came_from() {
    let function = |(space, _)| {
        format!(
            "int in_{space}({space} atomic_int *p, int i) {{ return atomic_load((generic atomic_int *)(p + i)); }}\n"
        )
    };
    let text = ptx(
        &LLVM,
        &tuned(70),
        &["atomic_load"],
        &SPACES.map(function).concat(),
    );
    let functions = opcodes(&text);
    for (name, load) in [
        ("in_global", "ld.acquire.gpu.global.u32"),
        ("in_local", "ld.acquire.cta.shared.u32"),
        ("in_generic", "ld.acquire.gpu.u32"),
    ] {
        let accesses = functions[name]
            .iter()
            .filter(|word| word.starts_with("ld") || word.starts_with("isspacep"));
        assert_eq!(accesses.collect::<Vec<_>>(), [&load]);
    }
}

#[test]
fn an_order_and_scope_known_only_at_run_time_choose_among_every_form() {
    let source = "int add(global atomic_int *p, memory_order order, memory_scope scope) {
      return atomic_fetch_add_explicit(p, 1, order, scope);
    }
    kernel void k(global int *p) { p[3] = add((global atomic_int *)p, p[1], p[2]); }";
    let text = ptx(&LLVM, &tuned(75), &["atomic_fetch_add_explicit"], source);
    let found = &opcodes(&text)["add"];
    for scope in ["cta", "gpu", "sys"] {
        let forms = ORDERS[..4]
            .iter()
            .map(|order| format!("atom.{order}.{scope}.global.add.u32"));
        for form in forms.chain([format!("fence.sc.{scope}")]) {
            assert!(found.contains(&form.as_str()), "no {form} in {found:?}");
        }
    }
    PTXAS.assemble(&text, &[]).unwrap();
}

//! Calls entry points from kernels in OpenCL C, which have the rows of the harness's probes.

use std::fmt::Write;

use clcgen::base::text::joined;
use clcgen::base::types::{Scalar, Space, Type};
use clcgen::check::probe::{Cell, Probe};
use clcgen::check::sampling::Sampling;
use clcgen::device::Module;
use clcgen::expand::{Overload, OverloadId};
use clcgen::ir::{Callee, Effects, Param};
use clcgen::passes::Library;

use crate::support::compiler::{Compiler, PROGRAM};
use crate::support::library;

const ROW: &str = "(((__nvvm_read_ptx_sreg_ctaid_x() * (size_t)__nvvm_read_ptx_sreg_ntid_z() + __nvvm_read_ptx_sreg_tid_z())
  * __nvvm_read_ptx_sreg_ntid_y() + __nvvm_read_ptx_sreg_tid_y()) * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x())";

/// Qualifiers matter only to mangling, and a probe names its callee by symbol.
fn c_type(ty: &Type) -> String {
    match ty.as_pointer() {
        Some(pointer) => format!("{} {} *", pointer.space.name(), c_type(&pointer.to)),
        None => ty.c_name(),
    }
}

/// A bool is a byte in a row.
fn held(ty: &Type) -> String {
    if ty.element().is_some_and(Scalar::is_number) {
        ty.c_name()
    } else {
        "uchar".into()
    }
}

/// The probe of an entry point, and its kernel.
pub fn probe(library: &Library<'_>, id: OverloadId, sampling: Sampling<'_>) -> (Probe, String) {
    let signature = library.entry_signature(id);
    let probe = Probe::of(Callee::Entry(id), &signature, sampling, &library.profile).probe;
    let mut inputs = probe.inputs.fields.iter();
    let mut outputs = probe.outputs.fields.iter();
    let result = (signature.result != Type::Void).then(|| outputs.next().unwrap().offset);
    let mut before = String::new();
    let mut after = String::new();
    let mut arguments = Vec::new();
    for (at, Param { ty, .. }) in signature.params.iter().enumerate() {
        let Some(pointer) = ty.as_pointer() else {
            arguments.push(format!(
                "*(global {} *)(in + {})",
                held(ty),
                inputs.next().unwrap().offset
            ));
            continue;
        };
        let cell = Cell::new(pointer, sampling);
        let element = cell.element.c_name();
        let count = cell.count;
        arguments.push(format!("({})(size_t)cell{at}", c_type(ty)));
        if cell.space == Space::Constant {
            let bits = Scalar::integer(false, cell.scalar().bits())
                .unwrap()
                .c_name();
            let values = joined(cell.constants().iter().map(|value| format!("{value}ul")));
            writeln!(
                before,
                "constant {bits} cell{at}[] __attribute__((aligned({}))) = {{{values}}};",
                cell.element.size()
            )
            .unwrap();
        } else {
            let given = inputs.next().unwrap().offset;
            let kept = outputs.next().unwrap().offset;
            match cell.space {
                Space::Global => writeln!(before, "global {element} *cell{at} = (global void *)(in + {given});"),
                space => writeln!(
                    before,
                    "{} {element} cell{at}[{count}]; __builtin_memcpy(cell{at}, in + {given}, sizeof cell{at});",
                    space.name()
                ),
            }
            .unwrap();
            if cell.space == Space::Local && library.profile.sm >= 80 {
                after += "__asm__ volatile(\"cp.async.wait_all;\" ::: \"memory\");\n";
            }
            writeln!(
                after,
                "__builtin_memcpy(out + {kept}, cell{at}, {});",
                count * cell.element.size()
            )
            .unwrap();
        }
        if cell.space == pointer.space {
            arguments[at] = format!("({})cell{at}", c_type(ty));
        }
    }
    let call = format!("callee{id}({})", joined(arguments));
    let statement = match result {
        Some(offset) if signature.result.as_pointer().is_some() => {
            format!("out[{offset}] = (size_t){call} != 0")
        }
        Some(offset) => format!(
            "*(global {} *)(out + {offset}) = {call}",
            held(&signature.result)
        ),
        None => call,
    };
    let source = format!(
        "{} callee{id}({}) __asm__(\"{}\"){};
         kernel void {}(global uchar *out, global uchar *in) {{
           out += {} * {ROW}; in += {} * {ROW};\n{before}{statement};\n{after}}}\n",
        c_type(&signature.result),
        if signature.params.is_empty() {
            "void".into()
        } else {
            joined(signature.params.iter().map(|param| c_type(&param.ty)))
        },
        signature.symbol,
        if signature.effects == Effects::None {
            " __attribute__((const))"
        } else {
            ""
        },
        probe.kernel_name(),
        probe.outputs.stride(),
        probe.inputs.stride(),
    );
    (probe, source)
}

/// Entry points, compiled and loaded.
pub struct Functions {
    module: Module,
    probes: Vec<(OverloadId, Probe)>,
}

/// One entry point. A value is its bits in a word, and a row has a word for each lane.
pub struct Function<'a> {
    pub overload: &'static Overload,
    pub probe: &'a Probe,
    module: &'a Module,
}

impl Functions {
    /// Those of the builtins in `only` that `keep` accepts. Each pointer points at one value.
    pub fn load(compiler: &Compiler, only: &[&str], keep: impl Fn(&Overload) -> bool) -> Self {
        let library = library(&compiler.profile, only);
        assert!(library.left_out.is_empty(), "{:?}", library.notes());
        let ids: Vec<_> = library
            .overloads()
            .filter(|&id| keep(&PROGRAM.catalog.overloads[id]))
            .collect();
        assert!(!ids.is_empty(), "no overload of {only:?} was kept");
        let (probes, source): (Vec<_>, String) = ids
            .iter()
            .map(|&id| probe(&library, id, Sampling::PLAIN))
            .unzip();
        Self {
            module: compiler.load(&source).unwrap(),
            probes: ids.into_iter().zip(probes).collect(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Function<'_>> {
        self.probes.iter().map(|(id, probe)| Function {
            overload: &PROGRAM.catalog.overloads[*id],
            probe,
            module: &self.module,
        })
    }

    /// The one described as, say, `add_sat(char2, char2)`.
    pub fn get(&self, description: &str) -> Function<'_> {
        self.iter()
            .find(|function| function.overload.describe() == description)
            .unwrap_or_else(|| panic!("no {description}"))
    }
}

impl Function<'_> {
    /// Rows of arguments to rows of results.
    pub fn call(&self, rows: &[u64]) -> Vec<u64> {
        self.call_in_groups([1, 1, 1], rows)
    }

    /// The same, with a row for each work-item of some groups of this shape.
    pub fn call_in_groups(&self, shape: [u32; 3], rows: &[u64]) -> Vec<u64> {
        self.probe
            .call(self.module, shape, rows)
            .unwrap_or_else(|error| panic!("{}: {error:#}", self.overload.describe()))
    }
}

//! A kernel for each name, in CUDA and in NVVM IR. Block i calls it on row i of a buffer of 64-bit slots.

use std::sync::LazyLock;

use clcgen::base::types::{Scalar, Type};
use clcgen::check::accuracy::inputs;
use clcgen::check::accuracy::subject::{Columns, Subject};
use clcgen::device::Module;
use clcgen::expand::Instance;

use super::LIBRARY;
use crate::support::{PROGRAM, launch};

/// The slots of a row: the arguments, and from `FIRST_RESULT` the results.
const ROW: usize = 8;
const FIRST_RESULT: usize = 4;

pub struct Callee {
    pub instance: &'static Instance,
    /// None for a function with no reference, such as one on integers.
    pub subject: Option<Subject>,
}

/// Every name but those that read through a pointer.
pub static CALLEES: LazyLock<Vec<Callee>> = LazyLock::new(|| {
    let callee = |id| Callee {
        instance: &PROGRAM.catalog.instances[id],
        subject: Subject::of(&PROGRAM, id),
    };
    let reads = |callee: &Callee| {
        callee.instance.params.iter().any(|param| {
            param
                .ty
                .as_pointer()
                .is_some_and(|pointer| pointer.qualifiers.constant)
        })
    };
    LIBRARY
        .roots()
        .map(callee)
        .filter(|callee| !reads(callee))
        .collect()
});

/// Where a parameter is in the row.
struct Slot {
    at: usize,
    scalar: Scalar,
    is_pointer: bool,
}

impl Callee {
    pub fn name(&self) -> &str {
        &self.instance.name
    }

    pub fn results(&self) -> Vec<Scalar> {
        self.instance
            .results()
            .filter_map(|ty| ty.scalar())
            .collect()
    }

    fn slots(&self) -> Vec<Slot> {
        let mut arguments = 0..;
        let mut results = FIRST_RESULT + usize::from(self.instance.result != Type::Void)..;
        let slot = |ty: &Type| match ty.as_pointer() {
            Some(pointer) => Slot {
                at: results.next().unwrap(),
                scalar: pointer.to.scalar().unwrap(),
                is_pointer: true,
            },
            None => Slot {
                at: arguments.next().unwrap(),
                scalar: ty.scalar().unwrap(),
                is_pointer: false,
            },
        };
        self.instance
            .params
            .iter()
            .map(|param| &param.ty)
            .map(slot)
            .collect()
    }

    /// The edge cases and then a sample, each thinned to about `most` calls.
    pub fn arguments(&self, most: usize) -> Columns {
        let Some(subject) = &self.subject else {
            let mut random = fastrand::Rng::with_seed(1);
            let mut draw = |scalar: Scalar| {
                let bit = 1u64 << random.u32(..scalar.bits());
                [
                    0,
                    bit,
                    bit - 1,
                    bit.wrapping_neg(),
                    random.u64(..),
                    random.u64(..),
                ][random.usize(..6)]
                    & scalar.mask()
            };
            return self
                .slots()
                .iter()
                .map(|slot| (0..most).map(|_| draw(slot.scalar)).collect())
                .collect();
        };
        let thinned = |column: Vec<u64>| {
            let step = (column.len() / most) | 1;
            column.into_iter().step_by(step)
        };
        let parts = inputs::edges(subject)
            .into_iter()
            .zip(inputs::sample(subject, 0));
        parts
            .map(|(edges, sample)| thinned(edges).chain(thinned(sample)).collect())
            .collect()
    }

    /// The results of each call.
    pub fn run(&self, module: &Module, arguments: &Columns) -> Vec<Vec<u64>> {
        let count = arguments[0].len();
        let slot = |at: usize| arguments.get(at % ROW).map_or(0, |column| column[at / ROW]);
        let mut bytes: Vec<_> = (0..count * ROW)
            .flat_map(|at| slot(at).to_le_bytes())
            .collect();
        launch(
            module,
            &format!("call{}", self.name()),
            [count as u32, 1, 1],
            [1; 3],
            &mut [&mut bytes],
        )
        .unwrap();
        let slots: Vec<_> = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u64::from_le_bytes(word))
            .collect();
        slots
            .chunks(ROW)
            .map(|row| row[FIRST_RESULT..][..self.results().len()].to_vec())
            .collect()
    }

    /// It relies on the declarations in clang's own headers.
    pub fn in_cuda(&self) -> String {
        let place = |scalar: Scalar, at: usize| {
            let name = scalar.c_name().replace("long", "long long");
            let name = name
                .strip_prefix('u')
                .map_or(name.clone(), |signed| format!("unsigned {signed}"));
            format!("({name} *)(row + {at})")
        };
        let argument = |slot: &Slot| {
            format!(
                "{}{}",
                if slot.is_pointer { "" } else { "*" },
                place(slot.scalar, slot.at)
            )
        };
        let arguments = Vec::from_iter(self.slots().iter().map(argument)).join(", ");
        let target = self
            .instance
            .result
            .scalar()
            .map_or(String::new(), |result| {
                format!("*{} = ", place(result, FIRST_RESULT))
            });
        let name = self.name();
        format!(
            "extern \"C\" __global__ void call{name}(long *rows) {{ long *row = rows + {ROW} * blockIdx.x; {target}{name}({arguments}); }}\n"
        )
    }

    /// With the typed pointers of LLVM 7.
    pub fn in_nvvm_ir(&self) -> String {
        let llvm = |scalar: Scalar| match scalar {
            Scalar::F32 | Scalar::F64 => scalar.c_name().to_owned(),
            _ => format!("i{}", scalar.bits()),
        };
        let point = |scalar: Scalar, at: usize| {
            format!(
                "%slot{at} = getelementptr i64, i64* %row, i32 {at}\n%at{at} = bitcast i64* %slot{at} to {}*\n",
                llvm(scalar)
            )
        };
        let mut body = String::new();
        let mut types = Vec::new();
        let mut arguments = Vec::new();
        for Slot {
            at,
            scalar,
            is_pointer,
        } in self.slots()
        {
            let ty = llvm(scalar);
            body += &point(scalar, at);
            if is_pointer {
                arguments.push(format!("{ty}* %at{at}"));
                types.push(format!("{ty}*"));
            } else {
                body += &format!("%value{at} = load {ty}, {ty}* %at{at}\n");
                arguments.push(format!("{ty} %value{at}"));
                types.push(ty);
            }
        }
        let name = self.name();
        let result = self.instance.result.scalar().map_or("void".into(), llvm);
        let call = format!("call {result} @{name}({})\n", arguments.join(", "));
        body += &match self.instance.result.scalar() {
            Some(scalar) => format!(
                "%result = {call}{}store {result} %result, {result}* %at{FIRST_RESULT}\n",
                point(scalar, FIRST_RESULT)
            ),
            None => call,
        };
        format!(
            "declare {result} @{name}({})
             define void @call{name}(i64* %rows) {{
             %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
             %first = mul i32 %block, {ROW}
             %row = getelementptr i64, i64* %rows, i32 %first
             {body}ret void
             }}\n",
            types.join(", ")
        )
    }
}

pub fn cuda_source() -> String {
    let undeclared = "extern \"C\" __device__ float __nv_fast_tanhf(float);\n".to_owned();
    CALLEES
        .iter()
        .fold(undeclared, |text, callee| text + &callee.in_cuda())
}

pub fn nvvm_source() -> String {
    let kernels: String = CALLEES.iter().map(Callee::in_nvvm_ir).collect();
    let annotation = |(at, callee): (usize, &Callee)| {
        format!(
            "!{} = !{{void (i64*)* @call{}, !\"kernel\", i32 1}}\n",
            at + 1,
            callee.name()
        )
    };
    let annotations: String = CALLEES.iter().enumerate().map(annotation).collect();
    let numbers = Vec::from_iter((1..=CALLEES.len()).map(|number| format!("!{number}"))).join(", ");
    format!(
        "target triple = \"nvptx64-nvidia-cuda\"
         target datalayout = \"e-i64:64-i128:128-v16:16-v32:32-n16:32:64\"
         declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
         {kernels}{annotations}!nvvm.annotations = !{{{numbers}}}
         !nvvmir.version = !{{!0}}
         !0 = !{{i32 2, i32 0}}\n"
    )
}

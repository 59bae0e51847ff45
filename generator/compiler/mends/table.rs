//! Every known fault. Within a stage, mends run in this order.

use super::Remedy::{Avoided, Check, Edit, EditForCuda, Option, Stops};
use super::Tool::{Clang, Llvm};
use super::{Fault, Mend, Stage};
use crate::base::profile::LLVM_VERSIONS as ALL;

macro_rules! mend {
    ($stage:ident, $file:ident) => {
        Mend {
            name: stringify!($file),
            stage: Stage::$stage,
            apply: super::$file::mend,
        }
    };
}

pub static FAULTS: &[Fault] = &[
    Fault {
        tool: Clang(ALL),
        what: "Drops a plain `inline` function that it does not inline",
        remedy: Edit(mend!(Source, inline_functions)),
        advice: "Write `static inline`",
    },
    Fault {
        tool: Clang(21..=22),
        what: "Makes each kernel a stub that calls a `noinline` copy, and so loses `ld.global.nc`. In OpenCL C 1.2 and 2.0, clang 21 then optimises every kernel to an empty one",
        remedy: Edit(mend!(Source, kernel_stubs)),
        advice: "Avoid clang 21",
    },
    Fault {
        tool: Clang(14..=20),
        what: "In C++, mangles `printf`",
        remedy: Edit(mend!(Source, mangled_printf)),
        advice: "Use clang 21 or later",
    },
    Fault {
        tool: Llvm(14..=18),
        what: "Misaligns `printf`'s arguments, or cannot compile it",
        remedy: Edit(mend!(Source, variadic)),
        advice: "See [`printf`](execution.md#printf)",
    },
    Fault {
        tool: Llvm(ALL),
        what: "Runs no constructor of a program-scope object",
        remedy: Check(mend!(Linked, constructors)),
        advice: "Make it `constexpr`",
    },
    Fault {
        tool: Clang(14..=20),
        what: "Lets a kernel call a kernel, which ptxas refuses",
        remedy: Edit(mend!(Linked, called_kernels)),
        advice: "Call a plain function",
    },
    Fault {
        tool: Llvm(ALL),
        what: "`restrict` lets accesses cross a barrier, a fence or an atomic that acquires or releases, so work-items miss each other's writes",
        remedy: Edit(mend!(Linked, restrict)),
        advice: "Use no `restrict` on memory that work-items share",
    },
    Fault {
        tool: Llvm(14..=14),
        what: "At `-Os` and `-Oz`, aborts on filling a private array",
        remedy: Edit(mend!(Linked, size_options)),
        advice: "Use `-O2`",
    },
    Fault {
        tool: Clang(ALL),
        what: "Passes a sampler as a pointer to constant memory, which CUDA refuses",
        remedy: Edit(mend!(Linked, samplers)),
        advice: "Make samplers constants of the program",
    },
    Fault {
        tool: Llvm(ALL),
        what: "Reads a `read_only` image's header again after every store",
        remedy: Edit(mend!(Linked, read_only_parameters)),
        advice: "Nothing; it costs only time",
    },
    Fault {
        tool: Llvm(ALL),
        what: "Has no way for CUDA to pass a `local` pointer. Before 20 it leaves `.ptr` off the parameter, and from 20 CUDA refuses it. At `-O0`, 14 and 15 abort",
        remedy: EditForCuda(mend!(Linked, local_parameters)),
        advice: "Declare the array in the kernel. For NVIDIA's OpenCL, use the nvcl triple",
    },
    Fault {
        tool: Llvm(ALL),
        what: "The same for a `constant` pointer",
        remedy: EditForCuda(mend!(Optimised, constant_parameters)),
        advice: "Pass a `const global` pointer",
    },
    Fault {
        tool: Llvm(ALL),
        what: "Ignores `reqd_work_group_size`, so a kernel may get too many registers to launch",
        remedy: Edit(mend!(Linked, group_sizes)),
        advice: "Give ptxas `--maxntid`",
    },
    Fault {
        tool: Llvm(ALL),
        what: "Writes wrong initial values: it drops the padding of 3-vectors, and gives a `half` the bits of a `double`",
        remedy: Edit(mend!(Optimised, initializers)),
        advice: "Use 4-vectors in tables, and `ushort` for `half`",
    },
    Fault {
        tool: Llvm(14..=21),
        what: "Drops the conversions when a loaded vector of 8 or 16 halves or floats is widened whole",
        remedy: Edit(mend!(Optimised, wide_conversions)),
        advice: "Use `convert_`, and not `__builtin_convertvector`",
    },
    Fault {
        tool: Llvm(ALL),
        what: "Writes names that PTX does not allow, or aborts on them",
        remedy: Edit(mend!(Optimised, names)),
        advice: "Use only ASCII letters, digits and `_`",
    },
    Fault {
        tool: Llvm(14..=21),
        what: "Joins scalar code into vectors that its back end gets wrong",
        remedy: Option("-fno-slp-vectorize"),
        advice: "Add `-fno-slp-vectorize`",
    },
    Fault {
        tool: Clang(ALL),
        what: "With `-g`, writes debug information that ptxas refuses, or crashes",
        remedy: Avoided,
        advice: "Add `-gdwarf-2 -gline-directives-only -fno-dwarf-directory-asm`",
    },
    Fault {
        tool: Clang(ALL),
        what: "Leaves `__OPENCL_VERSION__` undefined, and in OpenCL C 2.0 may announce pipes",
        remedy: Avoided,
        advice: "Use `-D` and `#undef`",
    },
    Fault {
        tool: Clang(15..=22),
        what: "Takes the PTX version from any CUDA toolkit that it finds",
        remedy: Avoided,
        advice: "Add `--cuda-path=/nonexistent`",
    },
    Fault {
        tool: Clang(14..=14),
        what: "Declares `atomic_fetch_add` and `atomic_fetch_sub` on halves with the wrong types",
        remedy: Avoided,
        advice: "Use clang 15 or later",
    },
    Fault {
        tool: Llvm(19..=19),
        what: "Can abort on an operator that compares two `half2`",
        remedy: Stops("v2i16 = setcc"),
        advice: "Compare them with `isless` and its kin",
    },
    Fault {
        tool: Llvm(14..=19),
        what: "Aborts on a cast from `global` to `local` or back, even by way of a generic pointer",
        remedy: Stops("Cannot cast between two non-generic"),
        advice: "Convert a generic pointer with `to_global` or `to_local`",
    },
    Fault {
        tool: Llvm(ALL),
        what: "Cannot make a private array whose size is known only at run time, on some GPUs",
        remedy: Stops("dynamic_stackalloc"),
        advice: "Give each private array a constant size",
    },
    Fault {
        tool: Llvm(14..=14),
        what: "Aborts on a bitcast from `half2` to `float`",
        remedy: Stops("= bitcast"),
        advice: "Reinterpret the vector as an integer first",
    },
];

//! Turns NVPTX IR into an object file for this machine. Address spaces can stay, since CPUs take them all as flat.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::{Captures, Regex};

use crate::toolchain::Llvm;
use crate::toolchain::process::{run, run_text};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Inline and optimise as a kernel's compiler would. Without it, compiling is several times quicker.
    pub optimise: bool,
    /// Let a multiply fuse with an add.
    pub fuse: bool,
    /// Flush subnormals, in probes that pass no double. The CPU's mode cannot spare doubles, as a GPU's does.
    pub flush: bool,
}

/// Local memory is a section of its own, so that a pointer into it can be recognised. The linker marks its ends.
const LOCAL_BOUNDS: &str = "@__start_local_memory = extern_weak global i8
@__stop_local_memory = extern_weak global i8
@host_local_bounds = weak constant [2 x i8*] [i8* @__start_local_memory, i8* @__stop_local_memory]
";

/// The first LLVM that lays out a variadic call's arguments in IR, where a CPU can use the GPU's layout.
pub const EXPANDS_VARIADICS: u32 = 19;

/// A CPU fuses halves through float, which rounds twice. Through double, the second rounding changes nothing.
const HALF_FMA: &str = "define internal HALF @host.fma.NAME(HALF %a, HALF %b, HALF %c) alwaysinline {
  %x = fpext HALF %a to DOUBLE
  %y = fpext HALF %b to DOUBLE
  %z = fpext HALF %c to DOUBLE
  %product = fmul DOUBLE %x, %y
  %sum = fadd DOUBLE %product, %z
  %kept = call DOUBLE @llvm.arithmetic.fence.WIDE(DOUBLE %sum)
  %result = fptrunc DOUBLE %kept to HALF
  ret HALF %result
}
declare DOUBLE @llvm.arithmetic.fence.WIDE(DOUBLE)
";

/// A CPU gives either of two zeros, where a GPU puts -0 below +0. A tie changes only the sign, since two
/// different subnormals also tie in a kernel that flushes.
const EXTREMUM: &str = "define internal FLOAT @host.NAME(FLOAT %a, FLOAT %b) alwaysinline {
  %either = call FLOAT @llvm.NAME(FLOAT %a, FLOAT %b)
  %x = bitcast FLOAT %a to BITS
  %y = bitcast FLOAT %b to BITS
  %merged = MERGE BITS %x, %y
  %sign = and BITS %merged, SIGN
  %chosen = bitcast FLOAT %either to BITS
  %without = or BITS %chosen, SIGN
  %size = xor BITS %without, SIGN
  %signed = or BITS %size, %sign
  %tie = bitcast BITS %signed to FLOAT
  %equal = fcmp oeq FLOAT %a, %b
  %result = select FLAG %equal, FLOAT %tie, FLOAT %either
  ret FLOAT %result
}
";

fn order_zeros(text: String) -> String {
    static CALL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"call (<\d+ x \w+>|\w+) @llvm\.((min|max)num\.(?:v(\d+))?f(\d+))\("));
    let mut models = BTreeSet::new();
    let text = CALL.replace_all(&text, |call: &Captures<'_>| {
        let (float, name, word) = (&call[1], &call[2], format!("i{}", &call[5]));
        let top = format!("u0x8{}", "0".repeat(call[5].parse().map_or(0, |bits: usize| bits / 4 - 1)));
        let [bits, flag, sign] = match call.get(4).and_then(|lanes| lanes.as_str().parse().ok()) {
            Some(lanes) => {
                let tops = vec![format!("{word} {top}"); lanes].join(", ");
                [format!("<{lanes} x {word}>"), format!("<{lanes} x i1>"), format!("<{tops}>")]
            }
            None => [word, "i1".into(), top],
        };
        let typed = EXTREMUM.replace("FLOAT", float).replace("BITS", &bits).replace("FLAG", &flag);
        let merge = if &call[3] == "min" { "or" } else { "and" };
        models.insert(typed.replace("NAME", name).replace("MERGE", merge).replace("SIGN", &sign));
        format!("call {float} @host.{name}(")
    });
    text.into_owned() + &models.into_iter().collect::<String>()
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// In a `whole` program, entry points that nothing calls can be dropped.
pub fn retarget(text: &str, options: Options, whole: bool) -> String {
    static DEVICE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?m)^target (triple|datalayout) .*|^declare .*@llvm\.fma\.(v2)?f16\(.*| ptx_kernel| "target-(cpu|features)"="[^"]*""#,
        )
    });
    static ARITHMETIC: LazyLock<Regex> = LazyLock::new(|| pattern(r"= f(mul|add|sub) "));
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^define ([^@\n]*@_Z)"));
    static LOCAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(@.* addrspace\(3\) global .*), align"));
    static IMPORTED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(@model_\w+ = external) global"));

    // Another convention than the default, so that a call which does not match is still deleted.
    let mut text = DEVICE.replace_all(text, "").replace(" ptx_device ", " fastcc ");
    if LOCAL.is_match(&text) {
        text = LOCAL.replace_all(&text, r#"$1, section "local_memory", align"#).into_owned() + LOCAL_BOUNDS;
    }
    text = IMPORTED.replace_all(&text, "$1 thread_local global").into_owned();
    if options.fuse {
        text = ARITHMETIC.replace_all(&text, "= f$1 contract ").into_owned();
    }
    if whole {
        text = ENTRY.replace_all(&text, "define internal $1").into_owned();
    }
    for (name, half, wide, double) in
        [("f16", "half", "f64", "double"), ("v2f16", "<2 x half>", "v2f64", "<2 x double>")]
    {
        let intrinsic = format!("@llvm.fma.{name}(");
        if text.contains(&intrinsic) {
            text = text.replace(&intrinsic, &format!("@host.fma.{name}("));
            text +=
                &HALF_FMA.replace("NAME", name).replace("HALF", half).replace("WIDE", wide).replace("DOUBLE", double);
        }
    }
    order_zeros(text)
}

/// Turns each variadic function into one that takes a pointer to the arguments, as NVPTX's back end does.
pub fn expand_variadics(llvm: &Llvm, text: &str) -> Result<String> {
    ensure!(llvm.version >= EXPANDS_VARIADICS, "the host needs LLVM {EXPANDS_VARIADICS} or later for a variadic call");
    let flags = ["-mtriple=nvptx64--nvidiacl", "-passes=expand-variadics", "-expand-variadics-override=lowering", "-S"];
    run_text(llvm.tool("opt")?.args(flags), text.as_bytes())
}

/// With `keep_places`, each call of a device function gets one address of its own, in the order of the source.
pub fn compile(llvm: &Llvm, module: &[u8], options: Options, keep_places: bool, object: &Path) -> Result<()> {
    let target = [format!("-mtriple={}-unknown-linux-gnu", std::env::consts::ARCH), "-mcpu=native".into()];
    let (passes, level) =
        if options.optimise { ("default<O2>", "-O2") } else { ("globaldce,function(instcombine,simplifycfg)", "-O0") };
    // From LLVM 18, a lone instcombine aborts if one round leaves work to do.
    let passes = if llvm.version >= 18 {
        passes.replace("instcombine", "instcombine<no-verify-fixpoint>")
    } else {
        passes.into()
    };
    let (passes, level) = if keep_places { (format!("always-inline,{passes}"), "-O0") } else { (passes, level) };
    let optimised = run(llvm.tool("opt")?.args(&target).arg(format!("-passes={passes}")).arg("-f"), module)?;
    let flags = [level, "-relocation-model=pic", "-trap-unreachable", "-filetype=obj", "-o"];
    run(llvm.tool("llc")?.args(&target).args(flags).arg(object), &optimised).map(drop)
}

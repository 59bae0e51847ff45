//! From clang 21, a kernel is a stub that calls its body. Clang marks the body `noinline`, as it does the kernel, which
//! loses `restrict` and costs a call. Clang 21 also makes it a kernel, and the optimiser then empties the stub.

use anyhow::Result;

use crate::llvm::{Convention, Module, Slot};

/// What the name of a kernel's body has in it.
pub const BODY: &str = "__clang_ocl_kern_imp_";

pub fn mend(module: Module<'_>) -> Result<()> {
    let bodies = module.definitions().into_iter();
    for body in bodies.filter(|function| function.name().contains(BODY)) {
        for each in body.calls().into_iter().chain([body]) {
            each.set_convention(Convention::PLAIN);
            each.remove_flag(Slot::FUNCTION, "noinline");
        }
        body.remove_flag(Slot::FUNCTION, "optnone");
        body.add_flag(Slot::FUNCTION, "alwaysinline");
    }
    Ok(())
}

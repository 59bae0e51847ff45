//! The back end drops the order of an atomic operation, or cannot compile it. Each becomes a relaxed one between fences,
//! as the library's own atomics are before sm_70.

use anyhow::Result;

use crate::llvm::{Builder, Module, Opcode, Ordering};

pub fn mend(module: Module<'_>) -> Result<()> {
    let fence = |builder: Builder<'_>| {
        builder.assembly(builder.context().void(), "membar.sys;", "~{memory}", &[]);
    };
    for access in module.instructions() {
        let orders = access.orderings();
        let has = |wanted: [Ordering; 3]| orders.iter().any(|order| wanted.contains(order));
        if access.opcode() == Opcode::FENCE {
            fence(Builder::before(access));
            access.erase();
            continue;
        }
        let releases = has([
            Ordering::RELEASE,
            Ordering::ACQUIRE_RELEASE,
            Ordering::SEQUENTIAL,
        ]);
        let acquires = has([
            Ordering::ACQUIRE,
            Ordering::ACQUIRE_RELEASE,
            Ordering::SEQUENTIAL,
        ]);
        if releases {
            fence(Builder::before(access));
        }
        if acquires {
            fence(Builder::after(access));
        }
        if releases || acquires {
            access.relax();
        }
    }
    Ok(())
}

//! Older LLVMs misalign the arguments of a variadic call, or cannot compile its callee. A variadic builtin `f` has a
//! companion `__packed_f`, which takes a pointer to the arguments, so the calls go to that.

use anyhow::{Result, ensure};

use crate::base::types::Space;
use crate::llvm::{Builder, Module, Value};

pub fn mend(module: Module<'_>) -> Result<()> {
    let is_variadic = |each: &Value<'_>| {
        each.is_declaration() && !each.is_intrinsic() && each.signature().is_variadic()
    };
    for function in module.functions().into_iter().filter(is_variadic) {
        function
            .calls()
            .into_iter()
            .for_each(|call| pack(module, function, call));
        ensure!(
            !function.is_used(),
            "LLVM {} cannot call the variadic {} through a pointer",
            module.context().version(),
            function.name()
        );
        function.erase();
    }
    Ok(())
}

fn pack<'c>(module: Module<'c>, function: Value<'c>, call: Value<'c>) {
    let (context, layout) = (module.context(), module.layout());
    let bytes = context.integer(8).pointer(Space::Private);
    let fixed = function.signature().params();
    let ty = function
        .signature()
        .result()
        .function(&[&fixed[..], &[bytes]].concat(), false);
    let name = format!("__packed_{}", function.name());
    let packed = module
        .global(&name)
        .unwrap_or_else(|| module.add_function(&name, ty));

    let mut arguments = call.arguments();
    let further = arguments.split_off(fixed.len());
    let record = context.structure(
        &further.iter().map(|each| each.ty()).collect::<Vec<_>>(),
        false,
    );
    let frame = Builder::variable(
        call.block().function(),
        record,
        layout.alignment(record).max(8),
    );
    let builder = Builder::before(call);
    for (at, value) in (0..).zip(further) {
        builder.store(
            value,
            builder.offset(frame, layout.offset(record, at)),
            layout.alignment(value.ty()),
        );
    }
    arguments.push(builder.cast_pointer(frame, bytes));
    call.replace(builder.call(ty, packed, &arguments));
}

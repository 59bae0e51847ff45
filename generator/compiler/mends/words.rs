//! Passes a value as an array of words with the same size and alignment, which PTX declares in the same way. The back
//! end then copies every byte once, whatever the value's own type would have made of it.

use crate::llvm::{Builder, Layout, Opcode, Type, TypeKind, Value};

/// Whether it has bytes that belong to no member, members that are not aligned, or narrow vectors.
pub fn is_irregular<'c>(ty: Type<'c>, layout: Layout<'c>) -> bool {
    ty.holds(&|part| match part.kind() {
        TypeKind::STRUCT => {
            let fields = (0..part.part_count()).map(|at| layout.size(part.part(at)));
            part.is_packed() || fields.sum::<u64>() != layout.size(part)
        }
        TypeKind::ARRAY => false,
        TypeKind::VECTOR if layout.size(part.element()) < 4 => true,
        _ => part.is_sized() && layout.bits(part) != 8 * layout.size(part),
    })
}

pub fn words<'c>(ty: Type<'c>, layout: Layout<'c>) -> Type<'c> {
    words_aligned_to(layout.alignment(ty), ty, layout)
}

pub fn words_aligned_to<'c>(alignment: u32, ty: Type<'c>, layout: Layout<'c>) -> Type<'c> {
    let word = match alignment {
        bytes @ ..=8 => ty.context().integer(8 * bytes),
        bytes => ty.context().integer(32).vector(bytes / 4),
    };
    word.array((layout.size(ty) / layout.size(word)) as u32)
}

/// Private memory that holds a value from just before an instruction, with its alignment.
pub fn spill<'c>(value: Value<'c>, before: Value<'c>) -> (Value<'c>, u32) {
    let function = before.block().function();
    let alignment = function.module().layout().alignment(value.ty());
    let slot = Builder::variable(function, value.ty(), alignment);
    Builder::before(before).store(value, slot, alignment);
    (slot, alignment)
}

/// The same bytes as another type.
pub fn convert<'c>(value: Value<'c>, to: Type<'c>, before: Value<'c>) -> Value<'c> {
    if value.ty() == to {
        return value;
    }
    let (slot, alignment) = spill(value, before);
    Builder::before(before).load(to, slot, alignment)
}

/// Gives a function another type, whose parameters are the same bytes or point at them, and makes its calls again.
/// `give` makes the new result for each `ret`, and `take` moves the uses of an old call to its successor.
pub fn change_signature<'c>(
    function: Value<'c>,
    ty: Type<'c>,
    give: impl Fn(Value<'c>) -> Value<'c>,
    take: impl Fn(Value<'c>, Value<'c>),
) -> Value<'c> {
    let adapt = |value: Value<'c>, to: Type<'c>, before: Value<'c>| match to.space() {
        Some(_) => Builder::before(before).cast_pointer(value, to),
        None => convert(value, to, before),
    };
    let calls = function.calls();
    let old = function.signature();
    let first = function.instructions().first().copied();
    let function = match old == ty {
        true => function,
        false => function.retype(ty, |_, value, to| {
            adapt(value, to, first.expect("it has a body"))
        }),
    };
    // A call of another type is undefined already, and stays as it is.
    for call in calls
        .into_iter()
        .filter(|call| call.signature() != ty && call.signature().to_string() == old.to_string())
    {
        let mut arguments = call.arguments();
        for (argument, to) in arguments.iter_mut().zip(ty.params()) {
            *argument = adapt(*argument, to, call);
        }
        let successor = Builder::before(call).call(ty, function, &arguments);
        call.hand_attributes_to(successor);
        take(call, successor);
        call.erase();
    }
    if old.result() != ty.result() {
        for exit in function
            .instructions()
            .into_iter()
            .filter(|each| each.opcode() == Opcode::RETURN)
        {
            exit.set_operand(0, give(exit));
        }
    }
    function
}

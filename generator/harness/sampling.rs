//! Whether a function can be called with arguments drawn at random, and how.

use crate::base::source::Origin;
use crate::expand::InstanceId;
use crate::ir::{Body, Callee, Op};
use crate::lower::{Kind, Program};
use crate::syntax::declaration::Tried;

/// Two whole warps, in all three dimensions.
const COLLECTIVE_GROUP: [u32; 3] = [4, 4, 4];

#[derive(Clone, Copy, Debug)]
pub struct Sampling<'a> {
    /// The work-items that call it together.
    pub group: [u32; 3],
    /// If there are any, each pointer points at many values, and otherwise at one.
    pub tried: &'a [Tried],
}

impl<'a> Sampling<'a> {
    /// Whatever the arguments are.
    pub const PLAIN: Self = Self {
        group: [1, 1, 1],
        tried: &[],
    };

    /// None where an arbitrary argument could reach outside the memory that a probe has, or leave a work-item waiting.
    pub fn of(program: &'a Program, id: InstanceId) -> Option<Self> {
        let declaration = program.catalog.declaration(id);
        let has_pointers = takes_pointer(program, id);
        let is_convergent = program.functions[id].effects.is_convergent();
        let params = program.catalog.instances[id].params.len();
        // The one argument of a builtin is the value that it combines. A helper's may be a mask of lanes.
        let suits_any_arguments = (!is_convergent
            || params <= usize::from(declaration.is_builtin()))
            && (!has_pointers || stays_at_its_pointers(program, id));
        // Work-items that share memory would need the same pointers.
        let group = if is_convergent && !has_pointers {
            COLLECTIVE_GROUP
        } else {
            [1, 1, 1]
        };
        // A user's PTX may need anything of a pointer, such as a whole row behind it, which only an example can say.
        let is_ptx = program.functions[id]
            .implementations
            .last()
            .is_some_and(|last| matches!(last.kind, Kind::Ptx(_)));
        let needs_example = has_pointers
            && is_ptx
            && declaration.origin == Origin::User
            && !declaration.examples.is_empty();
        let is_safe = suits_any_arguments && !needs_example
            || declaration.tried.len() > declaration.immediates.len();
        // Two right answers can be different addresses. A helper's callers show whether one serves.
        let gives_address = !declaration.is_builtin()
            && program.catalog.instances[id].result.as_pointer().is_some();
        (is_safe
            && declaration.is_repeatable
            && !gives_address
            && !declaration.is_variadic()
            && !imports(program, id))
        .then_some(Self {
            group,
            tried: &declaration.tried,
        })
    }
}

fn takes_pointer(program: &Program, id: InstanceId) -> bool {
    program.catalog.instances[id]
        .params
        .iter()
        .any(|param| param.ty.as_pointer().is_some())
}

fn portable_body(program: &Program, id: InstanceId) -> Option<&Body> {
    program.functions[id]
        .implementations
        .last()
        .map(|implementation| &implementation.body)
}

/// Whether its portable definition adds nothing to a pointer, and hands none to code that might.
fn stays_at_its_pointers(program: &Program, id: InstanceId) -> bool {
    portable_body(program, id).is_none_or(|body| {
        let mut callees = body
            .calls()
            .filter(|&callee| takes_pointer(program, callee));
        !body
            .instructions
            .iter()
            .any(|instruction| matches!(instruction.op, Op::Offset(..)))
            && callees.all(|callee| stays_at_its_pointers(program, callee))
    })
}

/// Whether it is itself an outside function, whose arguments may mean anything.
fn imports(program: &Program, id: InstanceId) -> bool {
    let is_import = |callee: &Callee| matches!(callee, Callee::External(name) if !name.starts_with("llvm.") && **name != program.catalog.instances[id].symbol);
    portable_body(program, id).is_some_and(|body| body.callees().any(is_import))
}

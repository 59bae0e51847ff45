//! The call graph: its order, its cycles, and the effects that pass up it.

use index_vec::{IndexSlice, index_vec};

use super::Lowered;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::expand::{Catalog, InstanceId};

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    New,
    Open,
    Done,
}

type Functions = IndexSlice<InstanceId, [Lowered]>;

/// These instances, each after all that any of its variants calls. A cycle is reported.
pub fn order(
    catalog: &Catalog,
    functions: &Functions,
    ids: impl Iterator<Item = InstanceId>,
    errors: &mut Diagnostics,
) -> Vec<InstanceId> {
    let calls = |id: InstanceId| {
        functions[id]
            .implementations
            .iter()
            .flat_map(|each| each.body.calls().map(|callee| (callee, each.span)))
    };
    let mut order = Vec::new();
    let mut visits = index_vec![Visit::New; functions.len()];
    for root in ids {
        // A stack of our own, since a chain of calls may be longer than the thread's stack is deep.
        let mut path = Vec::from_iter((visits[root] == Visit::New).then(|| (root, calls(root))));
        while let Some((id, rest)) = path.last_mut() {
            let id = *id;
            visits[id] = Visit::Open;
            match rest.next() {
                Some((callee, _)) if visits[callee] == Visit::New => {
                    path.push((callee, calls(callee)))
                }
                Some((callee, span)) if visits[callee] == Visit::Open => {
                    let cycle = path
                        .iter()
                        .map(|(step, _)| *step)
                        .skip_while(|&step| step != callee)
                        .chain([callee]);
                    let names: Vec<&str> = cycle
                        .map(|step| catalog.instances[step].name.as_str())
                        .collect();
                    let error = Diagnostic::at(span, format!("call cycle: {}", names.join(" -> ")));
                    errors.push(
                        error
                            .help("there is no recursion; use `while`")
                            .in_instance(catalog.describe_axes(id)),
                    );
                }
                Some(_) => {}
                None => {
                    visits[id] = Visit::Done;
                    order.push(id);
                    path.pop();
                }
            }
        }
    }
    order
}

/// A function has the strongest effect of any of its variants, so a PTX string gets that of the body which models it.
pub fn infer_effects(catalog: &Catalog, functions: &mut Functions, order: &[InstanceId]) {
    let packed_last = order
        .iter()
        .filter(|&&id| catalog.instances[id].packs.is_none());
    for &id in packed_last.chain(
        order
            .iter()
            .filter(|&&id| catalog.instances[id].packs.is_some()),
    ) {
        let bodies = || {
            functions[id]
                .implementations
                .iter()
                .map(|implementation| &implementation.body)
        };
        let callees = bodies()
            .flat_map(|body| body.calls())
            .chain(catalog.instances[id].packs.map(|packing| packing.scalar));
        let inherited = callees.map(|callee| functions[callee].effects);
        let own = catalog
            .declaration(id)
            .device_only
            .or_else(|| bodies().map(|body| body.effects()).max());
        functions[id].effects = inherited.chain(own).max().unwrap_or_default();
    }
}

//! Checks the types of every variant and example, and builds their SSA, in one walk.

mod branches;
mod calls;
mod context;
mod definition;
mod examples;
mod expression;
mod graph;
mod operators;
mod primitives;
mod statements;
mod term;

pub use definition::Kind;
pub use examples::{Example, Expected};

use std::collections::BTreeSet;

use index_vec::IndexVec;

use crate::base::diagnostic::Diagnostics;
use crate::base::source::Span;
use crate::expand::{Catalog, InstanceId, ProfileSet};
use crate::ir::{Body, Effects};

/// A checked set of specs, for every profile.
#[derive(Debug)]
pub struct Program {
    pub catalog: Catalog,
    /// An instance that was not lowered has no implementation.
    pub functions: IndexVec<InstanceId, Lowered>,
    pub examples: Vec<Example>,
    /// The instances that were lowered, each after those that it calls.
    pub order: Vec<InstanceId>,
}

#[derive(Debug, Default)]
pub struct Lowered {
    /// In order of preference. Unless this is a packed form, the last is the portable definition.
    pub implementations: Vec<Implementation>,
    /// Takes the same parameters, and tells whether the result is specified for them.
    pub domain: Option<Body>,
    pub effects: Effects,
}

#[derive(Debug)]
pub struct Implementation {
    pub when: ProfileSet,
    pub kind: Kind,
    pub body: Body,
    pub span: Span,
}

/// Lowers these instances with their examples, and whatever any of their variants calls.
pub fn lower(catalog: Catalog, wanted: &[InstanceId], errors: &mut Diagnostics) -> Program {
    let mut functions: IndexVec<_, _> = catalog
        .instances
        .iter()
        .map(|_| Lowered::default())
        .collect();
    let mut pending: BTreeSet<InstanceId> = wanted.iter().copied().collect();
    let mut reached = pending.clone();
    while let Some(id) = pending.pop_first() {
        functions[id] = definition::function(&catalog, id, errors);
        let callees = functions[id]
            .implementations
            .iter()
            .flat_map(|each| each.body.calls());
        let needed = callees.chain(catalog.instances[id].packed.iter().copied());
        pending.extend(needed.filter(|&next| reached.insert(next)));
    }
    let examples = examples::examples(&catalog, wanted, errors);
    let order = graph::order(&catalog, &functions, reached.into_iter(), errors);
    graph::infer_effects(&catalog, &mut functions, &order);
    Program {
        catalog,
        functions,
        examples,
        order,
    }
}

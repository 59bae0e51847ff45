//! Checks the types of every variant and example, and builds their SSA, in one walk.

mod calls;
mod context;
mod control;
mod definition;
mod examples;
mod expression;
mod graph;
mod operators;
mod primitives;
mod term;

pub use definition::Kind;
pub use examples::Example;

use crate::base::diagnostic::Diagnostics;
use crate::expand::{Catalog, InstanceId, ProfileSet};
use crate::ir::{Body, Effects};
use crate::base::source::Span;

/// A checked set of specs, for every profile.
#[derive(Debug)]
pub struct Program {
    pub catalog: Catalog,
    /// One for each of the catalog's instances.
    pub functions: Vec<Function>,
    pub examples: Vec<Example>,
    /// Every instance, each after those that it calls.
    pub order: Vec<InstanceId>,
}

#[derive(Debug, Default)]
pub struct Function {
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

pub fn lower(catalog: Catalog, errors: &mut Diagnostics) -> Program {
    let mut functions: Vec<Function> =
        (0..catalog.instances.len()).map(|id| definition::function(&catalog, id, errors)).collect();
    let examples = examples::examples(&catalog, errors);
    let order = graph::order(&catalog, &functions, errors);
    graph::infer_effects(&catalog, &mut functions, &order);
    Program { catalog, functions, examples, order }
}

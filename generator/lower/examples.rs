//! Lowers each example to a function that stores its results, and works out the bits that they should have.

use std::collections::HashSet;

use super::context::Lowering;
use super::term::Term;
use crate::base::diagnostic::{Checked, Diagnostic, Diagnostics};
use crate::base::source::{Origin, Span};
use crate::base::types::{Scalar, Space, Type};
use crate::expand::{Catalog, InstanceId};
use crate::ir::{Body, Callee, Value};
use crate::spec::records::Accuracy;
use crate::syntax::ast;

#[derive(Debug)]
pub struct Example {
    /// An instance of the declaration that it belongs to.
    pub instance: InstanceId,
    /// As written, with the values of the axes that it names.
    pub text: String,
    pub span: Span,
    pub grid: ast::Grid,
    /// Takes [`Example::out`], and stores the bits of each scalar of the result there, a word each.
    pub body: Body,
    pub expected: Vec<Expected>,
}

/// One scalar of an example's result.
#[derive(Debug)]
pub struct Expected {
    pub scalar: Scalar,
    pub bits: u64,
    /// The error allowed in it.
    pub limit: Option<Accuracy>,
}

impl Example {
    pub fn out() -> Type {
        Type::pointer(Space::Global, Scalar::U64.into())
    }
}

/// The examples of these instances.
pub fn examples(catalog: &Catalog, ids: &[InstanceId], errors: &mut Diagnostics) -> Vec<Example> {
    let mut examples = Vec::new();
    let mut seen = HashSet::new();
    for id in ids
        .iter()
        .copied()
        .filter(|&id| catalog.instances[id].packs.is_none())
    {
        let declaration = catalog.declaration(id);
        for example in &declaration.examples {
            let named = declaration
                .axes
                .iter()
                .zip(&catalog.instances[id].axes)
                .filter(|(axis, _)| example.names.contains(&axis.name));
            let axes = named
                .map(|(axis, value)| format!("{} = {value}", axis.name))
                .collect::<Vec<_>>()
                .join(", ");
            if seen.insert((example.span, axes.clone())) {
                let lowered = errors.keep(
                    lower(catalog, id, example, &axes).map_err(|error| error.in_instance(axes)),
                );
                examples.extend(lowered.filter(|lowered| {
                    declaration.origin == Origin::User || !calls_replacement(catalog, lowered)
                }));
            }
        }
    }
    examples
}

/// A standard example says nothing about what a user put in its builtin's place.
fn calls_replacement(catalog: &Catalog, example: &Example) -> bool {
    example.body.callees().any(
        |callee| matches!(callee, Callee::Entry(id) if catalog.declaration(catalog.overloads[*id].instance).replace),
    )
}

fn lower<'a>(
    catalog: &'a Catalog,
    instance: InstanceId,
    example: &'a ast::Example,
    axes: &str,
) -> Checked<Example> {
    let mut this = Lowering::new(catalog, catalog.environment(instance), true);
    let run = this.block(&example.run, None)?;
    let place = example.expected.span;
    let ty = this.type_of(&run, example.run.span)?;
    let run = this.ascribe(&run, &ty, example.run.span)?;
    let results = scalars(&mut this, &run, example.run.span)?;
    let wanted = this.expression(&example.expected, Some(&ty))?;
    let wanted = this.ascribe(&wanted, &ty, place)?;
    let mut expected = Vec::new();
    for value in scalars(&mut this, &wanted, place)? {
        let (Some(scalar), Some(bits)) = (value.ty.scalar(), value.constant_lanes()) else {
            return Err(Diagnostic::at(
                place,
                "the expected result must be a constant",
            ));
        };
        let accuracy = catalog
            .declaration(instance)
            .accuracy
            .get(&scalar)
            .filter(|_| example.approximate);
        if example.approximate && scalar.is_float() && accuracy.is_none() {
            let error = Diagnostic::at(
                example.span,
                format!("`~>` needs an error limit for {scalar}"),
            );
            return Err(error.help(format!(
                "add `accuracy.{scalar} = {{ ulp = 2 }}`, or use `=>` for an exact result"
            )));
        }
        expected.push(Expected {
            scalar,
            bits: bits[0],
            limit: accuracy.cloned(),
        });
    }
    for (at, result) in results.iter().enumerate() {
        let word = this.builder.word(result);
        let address = this.builder.offset(&Value::param(0, &Example::out()), at);
        this.builder.store(&address, &word);
    }
    let text = if axes.is_empty() {
        example.text.clone()
    } else {
        format!("{} with {axes}", example.text)
    };
    let body = this.builder.finish(Value::undefined(&Type::Void));
    Ok(Example {
        instance,
        text,
        span: example.span,
        grid: example.grid,
        body,
        expected,
    })
}

/// Every lane of every part of a typed term.
fn scalars(this: &mut Lowering<'_>, term: &Term, span: Span) -> Checked<Vec<Value>> {
    let parts = match term {
        Term::Tuple(parts) if !parts.is_empty() => parts.to_vec(),
        _ => vec![term.clone()],
    };
    let mut lanes = Vec::new();
    for part in &parts {
        let value = this.value(part, span)?;
        if value.ty.element().is_none() || value.ty == Type::Lanes(Scalar::Bf16, 2) {
            return Err(Diagnostic::at(
                span,
                format!(
                    "an example compares numbers, and this is {}",
                    part.describe()
                ),
            ));
        }
        lanes.extend((0..value.ty.lanes()).map(|lane| this.builder.slice(&value, lane, 1)));
    }
    Ok(lanes)
}

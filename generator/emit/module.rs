//! Lays a module out with a template.

use askama::Template;

use super::dialect::Dialect;
use super::function::{Printed, print};
use crate::base::text::{comment_lines, rendered};
use crate::ir::Module;

#[derive(Template)]
#[template(path = "module.ll", escape = "none")]
struct Plain {
    /// What it was generated from.
    origin: String,
    layout: &'static str,
    variables: Vec<String>,
    declarations: Vec<String>,
    functions: Vec<Printed>,
}

#[derive(Template)]
#[template(path = "wrapper.ll", escape = "none")]
struct Wrappers {
    origin: String,
    layout: &'static str,
    wrappers: Vec<Wrapper>,
}

struct Wrapper {
    declaration: String,
    function: Printed,
}

impl Plain {
    fn of(module: &Module<'_>, origin: &str) -> Self {
        let dialect = Dialect {
            bfloat: module.has_bfloat,
            is_for_llvm_7: module.is_for_llvm_7,
        };
        Self {
            origin: comment_lines(origin).join(" "),
            layout: module.layout,
            variables: module
                .variables
                .iter()
                .map(|variable| dialect.variable(variable))
                .collect(),
            declarations: module
                .declarations
                .iter()
                .map(|signature| dialect.declare(signature))
                .collect(),
            functions: module
                .functions
                .iter()
                .map(|function| print(module, function, dialect))
                .collect(),
        }
    }
}

/// The text of a module that no one spec gave.
pub fn module(module: &Module<'_>) -> String {
    plain(module, "its specs")
}

pub fn plain(module: &Module<'_>, origin: &str) -> String {
    rendered(&Plain::of(module, origin))
}

/// For a module of wrappers: each stands below the declaration of the one function that it calls.
pub fn wrappers(module: &Module<'_>, origin: &str) -> String {
    let Plain {
        origin,
        layout,
        declarations,
        functions,
        ..
    } = Plain::of(module, origin);
    let wrappers = declarations
        .into_iter()
        .zip(functions)
        .map(|(declaration, function)| Wrapper {
            declaration,
            function,
        });
    rendered(&Wrappers {
        origin,
        layout,
        wrappers: wrappers.collect(),
    })
}

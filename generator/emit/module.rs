//! Gathers functions into one LLVM module, with the variables and declarations that they need.

use std::collections::HashSet;

use askama::Template;
use indexmap::IndexMap;

use super::dialect::{Dialect, address_space};
use super::function::{Printed, Printer, first_element};
use super::{comment_lines, rendered};
use crate::ir::{Function, Signature};
use crate::expand::INTERNAL;
use crate::ir::Storage;
use crate::passes::Library;
use crate::base::types::Space;

pub struct Module<'a> {
    pub(super) library: &'a Library<'a>,
    pub(super) dialect: Dialect,
    functions: Vec<Printed>,
    defined: HashSet<String>,
    called: IndexMap<String, Signature>,
    /// Each variable's definition, by its symbol.
    variables: IndexMap<String, String>,
}

#[derive(Template)]
#[template(path = "module.ll", escape = "none")]
struct Plain<'a> {
    origin: &'a str,
    layout: &'a str,
    variables: Vec<String>,
    declarations: Vec<String>,
    functions: &'a [Printed],
}

#[derive(Template)]
#[template(path = "wrapper.ll", escape = "none")]
struct Wrappers<'a> {
    origin: &'a str,
    layout: &'a str,
    wrappers: Vec<(String, &'a Printed)>,
}

impl<'a> Module<'a> {
    pub fn new(library: &'a Library<'a>, dialect: Dialect) -> Self {
        Self {
            library,
            dialect,
            functions: Vec::new(),
            defined: HashSet::new(),
            called: IndexMap::new(),
            variables: IndexMap::new(),
        }
    }

    /// Adds a function, below a comment if that is not empty.
    pub fn add(&mut self, function: &Function<'_>, comment: &str) {
        let printed = Printed { comment: comment_lines(comment), ..Printer::print(self, function) };
        self.functions.push(printed);
        self.defined.insert(function.signature.symbol.clone());
    }

    pub(super) fn called(&mut self, signature: Signature) {
        self.called.entry(signature.symbol.clone()).or_insert(signature);
    }

    /// Defines a variable for the function `owner`, and gives its address.
    pub(super) fn variable(&mut self, storage: &Storage, owner: &str) -> String {
        let (name, space, element, count, values) = match storage {
            Storage::Array { name, space, element, count, values } => (name, *space, element, count, values),
            Storage::Imported { name, ty } => {
                let contents = match self.dialect.closed {
                    true => format!("global {} zeroinitializer", self.dialect.ty(ty)),
                    false => format!("external global {}", self.dialect.ty(ty)),
                };
                self.variables.insert(name.clone(), format!("{contents}, align {}", ty.size()));
                return format!("@{name}");
            }
        };
        let array = format!("[{count} x {}]", self.dialect.ty(element));
        let contents = match values.as_ref().zip(element.scalar()) {
            Some((values, scalar)) => format!("constant {array} [{}]", self.dialect.elements(scalar, values)),
            None if space == Space::Global => format!("global {array} zeroinitializer"),
            None => format!("global {array} undef"),
        };
        let definition =
            format!("internal unnamed_addr{} {contents}, align {}", address_space(space), element.size().max(8));
        let stem = name.as_ref().map_or_else(|| format!("{owner}_memory"), |name| format!("{INTERNAL}table_{name}"));
        // A table is shared, unless a user's table has the name of a standard one.
        let is_free =
            |symbol: &String| self.variables.get(symbol).is_none_or(|other| name.is_some() && *other == definition);
        let symbol =
            [stem.clone()].into_iter().chain((2..).map(|n| format!("{stem}_{n}"))).find(is_free).unwrap_or_default();
        let address = first_element(&array, space, &symbol);
        self.variables.insert(symbol, definition);
        address
    }

    fn declarations(&self) -> impl Iterator<Item = String> {
        self.called
            .values()
            .filter(|callee| !self.defined.contains(&callee.symbol))
            .map(|callee| self.dialect.declare(callee))
    }

    /// `origin` says what it was generated from.
    pub fn render(&self, origin: &str) -> String {
        let variables: Vec<_> =
            self.variables.iter().map(|(symbol, definition)| format!("@{symbol} = {definition}")).collect();
        rendered(&Plain {
            origin: &comment_lines(origin).join(" "),
            layout: self.library.profile.data_layout(),
            variables,
            declarations: self.declarations().collect(),
            functions: &self.functions,
        })
    }

    /// For a module of wrappers: each stands below the declaration of the one function that it calls.
    pub fn render_wrappers(&self, origin: &str) -> String {
        rendered(&Wrappers {
            origin: &comment_lines(origin).join(" "),
            layout: self.library.profile.data_layout(),
            wrappers: self.declarations().zip(&self.functions).collect(),
        })
    }
}

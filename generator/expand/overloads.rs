//! The forms in which a surface offers a builtin.

use super::instance::name_for;
use super::{Instance, InstanceId, Surface};
use crate::base::diagnostic::Checked;
use crate::base::text::joined;
use crate::base::types::{Type, WIDTHS};
use crate::eval::Environment;
use crate::syntax::declaration::Declaration;

#[derive(Clone, Debug)]
pub struct Overload {
    pub name: String,
    pub instance: InstanceId,
    /// The lanes that a vector rule gave it.
    pub lanes: u8,
    /// Whether its `broadcast` parameters stay scalar.
    pub broadcast: bool,
    /// As its callers declare them, up to any `...`.
    pub params: Vec<Type>,
    pub variadic: bool,
    pub result: Type,
    pub mangled: bool,
    pub surface: &'static dyn Surface,
    /// Its symbol where there is no prefix.
    pub plain_symbol: String,
}

impl Overload {
    pub fn symbol(&self, prefix: &str) -> String {
        if prefix.is_empty() {
            self.plain_symbol.clone()
        } else {
            self.spell(prefix)
        }
    }

    /// No two overloads have the same. Each surface is a library of its own, so two may share a symbol.
    pub(super) fn identity(&self) -> String {
        [self.surface.name(), &self.plain_symbol].join(" ")
    }

    fn spell(&self, prefix: &str) -> String {
        let name = format!("{prefix}{}", self.name);
        if self.mangled {
            self.surface.mangle(&name, &self.params, self.variadic)
        } else {
            name
        }
    }

    /// Its declaration in C, if C has its types.
    pub fn c_prototype(&self, prefix: &str) -> Option<String> {
        let params: Vec<_> = self
            .params
            .iter()
            .map(Type::plain_c_name)
            .collect::<Option<_>>()?;
        let params = if params.is_empty() {
            "void".into()
        } else {
            params.join(", ")
        };
        let more = if self.variadic { ", ..." } else { "" };
        Some(format!(
            "{} {prefix}{}({params}{more})",
            self.result.plain_c_name()?,
            self.name
        ))
    }

    /// `add(char, char)`, in OpenCL's terms.
    pub fn describe(&self) -> String {
        let params = self
            .params
            .iter()
            .map(Type::c_name)
            .chain(self.variadic.then(|| "...".into()));
        format!("{}({})", self.name, joined(params))
    }
}

/// The scalar form, then each vector form, then each of those with its broadcast parameters.
pub fn overloads(
    instance: &Instance,
    declaration: &Declaration,
    axes: &Environment<'_>,
    surface: &'static dyn Surface,
) -> Checked<Vec<Overload>> {
    let mut forms = vec![(1, false)];
    if declaration.vectors.is_some() {
        forms.extend(WIDTHS.map(|lanes| (lanes, false)));
        forms.extend(
            WIDTHS
                .map(|lanes| (lanes, true))
                .into_iter()
                .filter(|_| !declaration.broadcast.is_empty()),
        );
    }
    let variadic = declaration.is_variadic();
    let form = |(lanes, broadcast): (u8, bool)| {
        let wide = instance.wide_params(declaration, lanes);
        let param = |at: usize| {
            if broadcast && declaration.broadcast.contains(&at) {
                &instance.params[at]
            } else {
                &wide[at]
            }
        };
        let overload = Overload {
            name: name_for(declaration, axes, lanes)?,
            instance: InstanceId::new(0),
            lanes,
            broadcast,
            params: (0..wide.len() - usize::from(variadic))
                .map(|at| surface.passed(&param(at).declared))
                .collect(),
            variadic,
            result: surface.passed(&instance.wide_result(declaration, lanes)),
            mangled: declaration.mangle,
            surface,
            plain_symbol: String::new(),
        };
        Ok(Overload {
            plain_symbol: overload.spell(""),
            ..overload
        })
    };
    forms
        .into_iter()
        .filter(|_| declaration.is_builtin)
        .map(form)
        .collect()
}

//! The forms in which OpenCL C can call a builtin.

use super::instance::name_for;
use super::{Instance, InstanceId};
use crate::base::diagnostic::Checked;
use crate::eval::Environment;
use crate::surface::opencl::mangle;
use crate::syntax::declaration::Declaration;
use crate::base::types::{Type, WIDTHS, joined};

/// A position in [`Catalog::overloads`](super::Catalog).
pub type OverloadId = usize;

#[derive(Clone, Debug)]
pub struct Overload {
    pub name: String,
    pub instance: InstanceId,
    /// The lanes that a vector rule gave it.
    pub lanes: u8,
    /// Whether its `broadcast` parameters stay scalar.
    pub broadcast: bool,
    /// As OpenCL C declares them, up to any `...`.
    pub params: Vec<Type>,
    pub variadic: bool,
    pub result: Type,
    mangled: bool,
}

impl Overload {
    pub fn symbol(&self, prefix: &str) -> String {
        let name = format!("{prefix}{}", self.name);
        if self.mangled { mangle(&name, &self.params, self.variadic) } else { name }
    }

    /// `add(char, char)`, in OpenCL's terms.
    pub fn describe(&self) -> String {
        let params = self.params.iter().map(Type::c_name).chain(self.variadic.then(|| "...".into()));
        format!("{}({})", self.name, joined(params))
    }
}

/// The scalar form, then each vector form, then each of those with its broadcast parameters.
pub fn overloads(instance: &Instance, declaration: &Declaration, axes: &Environment<'_>) -> Checked<Vec<Overload>> {
    let mut forms = vec![(1, false)];
    if declaration.vectors.is_some() {
        forms.extend(WIDTHS.map(|lanes| (lanes, false)));
        forms.extend(WIDTHS.map(|lanes| (lanes, true)).into_iter().filter(|_| !declaration.broadcast.is_empty()));
    }
    let variadic = declaration.is_variadic();
    let form = |(lanes, broadcast): (u8, bool)| {
        let (wide, result) = instance.widened(declaration, lanes);
        let param =
            |at: usize| if broadcast && declaration.broadcast.contains(&at) { &instance.params[at] } else { &wide[at] };
        Ok(Overload {
            name: name_for(declaration, axes, lanes)?,
            instance: 0,
            lanes,
            broadcast,
            params: (0..wide.len() - usize::from(variadic)).map(|at| param(at).declared.in_opencl()).collect(),
            variadic,
            result: result.in_opencl(),
            mangled: declaration.mangle,
        })
    };
    forms.into_iter().filter(|_| declaration.is_builtin).map(form).collect()
}

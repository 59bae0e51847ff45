//! Gives each override to the builtin that has its signature.

use super::{Catalog, InstanceId};
use crate::base::diagnostic::{Checked, Diagnostic, Diagnostics};

pub fn attach(catalog: &mut Catalog, errors: &mut Diagnostics) {
    for id in catalog.instances.indices() {
        if catalog.declaration(id).is_override
            && let Some(builtin) = errors.keep(
                overridden(catalog, id)
                    .map_err(|error| error.in_instance(catalog.describe_axes(id))),
            )
        {
            catalog.instances[builtin].overrides.push(id);
        }
    }
}

fn overridden(catalog: &Catalog, id: InstanceId) -> Checked<InstanceId> {
    let instance = &catalog.instances[id];
    let name = &instance.name;
    let span = catalog.declaration(id).span();
    let Some(namesakes) = catalog.builtins_by_name.get(name) else {
        let known = catalog.builtins_by_name.keys().map(String::as_str);
        return Err(
            Diagnostic::at(span, format!("there is no builtin `{name}` to override"))
                .suggest(name, known),
        );
    };
    let is_same = |other: &InstanceId| {
        catalog.instances[*other].slots == instance.slots
            && catalog.instances[*other].result == instance.result
    };
    namesakes.iter().copied().find(is_same).ok_or_else(|| {
        Diagnostic::at(
            span,
            format!(
                "no builtin is `{} -> {}`",
                instance.describe(),
                instance.result
            ),
        )
        .help(format!("`clcgen show {name} --spec` prints its signatures"))
    })
}

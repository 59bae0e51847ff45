//! The OpenCL C header, for the builtins that clang does not declare.

use askama::Template;

use super::{comment_lines, rendered};
use crate::expand::Overload;
use crate::ir::{Effects, pointee};
use crate::passes::Library;
use crate::base::types::{Scalar, Type};

pub const HEADER: &str = "include/clcgen.h";

#[derive(Template)]
#[template(path = "clcgen.h", escape = "none")]
struct Header {
    families: Vec<Family>,
}

struct Family {
    doc: Vec<String>,
    prototypes: Vec<String>,
    /// These need `cl_khr_fp16`.
    half_prototypes: Vec<String>,
}

pub fn header(library: &Library<'_>) -> String {
    let catalog = library.catalog();
    let overloads = library.overloads().map(|id| &catalog.overloads[id]);
    let declared: Vec<_> = overloads.filter(|overload| catalog.declaration(overload.instance).header).collect();
    let declaration = |overload: &Overload| catalog.instances[overload.instance].declaration;
    let family = |members: &[&Overload]| {
        let prototypes =
            |half| members.iter().filter(|each| uses_half(each) == half).map(|each| prototype(library, each)).collect();
        let doc = comment_lines(&catalog.declaration(members[0].instance).doc);
        Family { doc, prototypes: prototypes(false), half_prototypes: prototypes(true) }
    };
    rendered(&Header { families: declared.chunk_by(|a, b| declaration(a) == declaration(b)).map(family).collect() })
}

/// A pointer to scalar halves needs no extension.
fn uses_half(overload: &Overload) -> bool {
    let is_half = |ty: &Type| ty.element() == Some(Scalar::F16);
    overload
        .params
        .iter()
        .chain([&overload.result])
        .any(|ty| is_half(ty) || (is_half(&pointee(ty)) && pointee(ty).lanes() > 1))
}

fn prototype(library: &Library<'_>, overload: &Overload) -> String {
    let effects = match library.program.functions[overload.instance].effects {
        Effects::None => Some("const"),
        Effects::Reads => Some("pure"),
        Effects::Writes => None,
        Effects::Convergent => Some("convergent"),
    };
    let overloadable = library.catalog().declaration(overload.instance).mangle.then_some("overloadable");
    let attributes: Vec<_> = overloadable
        .into_iter()
        .chain(effects.filter(|&word| word == "convergent" || overload.result != Type::Void))
        .collect();
    let call = overload.describe().replace("()", "(void)");
    format!("__attribute__(({})) {} {}{call}", attributes.join(", "), overload.result.c_name(), library.profile.prefix)
}

//! The kernels of a source and their parameters, from the metadata that clang gives them.

use anyhow::{Context, Result};

use super::Listing;
use crate::base::types::{Scalar, Space, Type};

pub struct Kernel {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// From `reqd_work_group_size`.
    pub required_group: Option<Vec<u32>>,
}

pub struct Parameter {
    pub name: String,
    /// As the source spells it.
    pub spelling: String,
    /// The same without its typedefs.
    pub base_type: String,
    /// Of the value, or of what a pointer points at. A struct has none.
    pub ty: Option<Type>,
    /// Where a pointer points.
    pub space: Option<Space>,
    pub is_const: bool,
}

/// Reads `float`, `float4`, `_Atomic(int)` and `float __attribute__((ext_vector_type(4)))`.
fn base_type(spelling: &str) -> Option<Type> {
    let name = spelling
        .replace("unsigned ", "u")
        .replace("_Atomic(", "")
        .replace(" __attribute__((ext_vector_type(", "");
    Type::from_name(name.trim_end_matches([')', '*']))
        .filter(|ty| ty.element().is_some_and(Scalar::is_number))
}

pub fn kernels(listing: &Listing) -> Result<Vec<Kernel>> {
    let mut kernels = Vec::new();
    for kernel in listing.kernels() {
        let name = &kernel.name;
        let list = |key: &str| listing.attached(kernel, key);
        let parameter = |at: usize| {
            let field = |key: &str| list(&format!("kernel_arg_{key}"))?.get(at).copied();
            let space = match field("addr_space")? {
                "1" => Some(Space::Global),
                "2" => Some(Space::Constant),
                "3" => Some(Space::Local),
                _ => None,
            };
            Some(Parameter {
                name: field("name")?.into(),
                spelling: field("type")?.into(),
                base_type: field("base_type")?.into(),
                ty: base_type(field("base_type")?),
                space,
                is_const: field("type_qual")?.contains("const")
                    || field("access_qual")? == "read_only",
            })
        };
        let parameters = (0..kernel.params.len())
            .map(parameter)
            .collect::<Option<_>>();
        kernels.push(Kernel {
            name: name.into(),
            parameters: parameters
                .with_context(|| format!("clang does not describe the parameters of {name}"))?,
            required_group: list("reqd_work_group_size")
                .map(|sizes| sizes.iter().flat_map(|size| size.parse()).collect()),
        });
    }
    Ok(kernels)
}

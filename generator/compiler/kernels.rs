//! The kernels of a source and their parameters, from the metadata that clang gives them.

use anyhow::{Context, Result};

use crate::base::types::{Scalar, Space, Type};
use crate::llvm::{Module, Value};

pub struct Kernel {
    pub name: String,
    /// Its name in the PTX.
    pub symbol: String,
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
    let name = name.trim_end_matches([')', '*']);
    // A spec's name for a type, such as `f32`, can only be that of a struct or an enum here.
    Type::from_name(name)
        .filter(|ty| ty.c_name() == name && ty.element().is_some_and(Scalar::is_number))
}

pub(super) fn describe(program: Module<'_>) -> Result<Vec<Kernel>> {
    program.kernels().into_iter().map(kernel).collect()
}

fn kernel(function: Value<'_>) -> Result<Kernel> {
    let name = function.name();
    let parameter = |at: usize| {
        let field = |key: &str| {
            function
                .described(&format!("kernel_arg_{key}"))
                .into_iter()
                .nth(at)
        };
        let space = match field("addr_space")?.as_str() {
            "1" => Some(Space::Global),
            "2" => Some(Space::Constant),
            "3" => Some(Space::Local),
            _ => None,
        };
        Some(Parameter {
            name: field("name").or_else(|| Some(at.to_string()))?,
            spelling: field("type")?,
            base_type: field("base_type")?,
            ty: base_type(&field("base_type")?),
            space,
            is_const: field("type_qual")?.contains("const") || field("access_qual")? == "read_only",
        })
    };
    let parameters = (0..function.params().len())
        .map(parameter)
        .collect::<Option<_>>();
    let sizes = function.described("reqd_work_group_size");
    Ok(Kernel {
        parameters: parameters
            .with_context(|| format!("clang does not describe the parameters of {name}"))?,
        required_group: (!sizes.is_empty())
            .then(|| sizes.iter().flat_map(|size| size.parse()).collect()),
        symbol: super::mends::spelled_for_ptx(&name),
        name,
    })
}

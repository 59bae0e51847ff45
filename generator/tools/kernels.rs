//! The kernels of a source and their parameters, from the metadata that clang gives them.

use std::collections::HashMap;
use std::process::Command;

use anyhow::{Context, Result};
use regex::Regex;

use super::process::run_text;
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

/// `clang` compiles the source, and lacks only its output.
pub fn kernels(clang: &mut Command) -> Result<Vec<Kernel>> {
    let flags = [
        "-emit-llvm",
        "-cl-kernel-arg-info",
        "-Xclang",
        "-disable-llvm-passes",
        "-o",
        "-",
    ];
    let text = run_text(clang.args(flags), &[])?;
    let node = Regex::new(r"(?m)^!(\d+) = !\{(.*)\}$")?;
    let item = Regex::new(r#"!"([^"]*)"|i32 (\d+)"#)?;
    let items = |list| {
        item.captures_iter(list)
            .map(|found| found.extract::<1>().1[0])
            .collect::<Vec<_>>()
    };
    let nodes: HashMap<_, _> = node
        .captures_iter(&text)
        .map(|found| found.extract().1)
        .map(|[number, list]| (number, items(list)))
        .collect();

    let mut kernels = Vec::new();
    for found in Regex::new(r"(?m)^define .*?@([\w$.]+)\(.*( !kernel_arg_addr_space .*)")?
        .captures_iter(&text)
    {
        let [name, attached] = found.extract().1;
        // Clang 22 gives the same metadata to a copy of each kernel's body.
        if name.starts_with("__clang_ocl_kern_imp_") {
            continue;
        }
        let list = |key: &str| {
            nodes.get(
                attached
                    .split_once(&format!(" !{key} !"))?
                    .1
                    .split(' ')
                    .next()?,
            )
        };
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
                ty: base_type(field("base_type")?),
                space,
                is_const: field("type_qual")?.contains("const"),
            })
        };
        let parameters = (0..list("kernel_arg_addr_space").map_or(0, Vec::len))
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

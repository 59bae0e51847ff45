//! A module: all that one `.ll` file holds. Passes fill it in, and the printer makes no decision of its own.

use std::borrow::Cow;
use std::collections::HashMap;

use index_vec::{IndexVec, define_index_type};

use super::{Body, Callee, Effects, Storage, Value};
use crate::base::types::Type;

define_index_type! {
    pub struct VariableId = u32;
}

#[derive(Clone, Debug)]
pub struct Module<'a> {
    pub layout: &'static str,
    /// Whether `bf16` is LLVM's `bfloat`, and not an integer.
    pub has_bfloat: bool,
    /// Whether LLVM 7 must be able to read it.
    pub is_for_llvm_7: bool,
    pub variables: IndexVec<VariableId, Variable>,
    /// The signature that each call is made by.
    pub callees: HashMap<Callee, Signature>,
    /// The functions that it calls and does not define.
    pub declarations: Vec<Signature>,
    pub functions: Vec<Function<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Exported,
    Internal,
    /// Defined by another module.
    Imported,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub symbol: String,
    pub linkage: Linkage,
    pub storage: Storage,
}

#[derive(Clone, Debug)]
pub struct Function<'a> {
    pub signature: Signature,
    pub body: Cow<'a, Body>,
    pub linkage: Linkage,
    pub comment: &'a str,
    /// Whether it is a kernel that flushes subnormal floats.
    pub flushes: bool,
    /// The module's variable for each position in the body's storage.
    pub variables: Vec<VariableId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// What a surface's users call, with narrow integers extended as in C.
    Entry,
    /// `ptx_device`. A call with any other convention is silently deleted by the optimiser.
    Wrapper,
    Implementation,
    /// Not in a library: the checks launch these.
    Kernel,
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub symbol: String,
    pub layer: Layer,
    pub params: Vec<Param>,
    pub variadic: bool,
    pub result: Type,
    pub effects: Effects,
    pub inline: bool,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub ty: Type,
}

impl<'a> Function<'a> {
    pub fn new(signature: Signature, body: Body) -> Self {
        Self::with_body(signature, Cow::Owned(body))
    }

    pub fn borrowing(signature: Signature, body: &'a Body) -> Self {
        Self::with_body(signature, Cow::Borrowed(body))
    }

    /// Whether it is an entry point made of calls of others.
    pub fn is_composed(&self) -> bool {
        self.body
            .callees()
            .any(|callee| matches!(callee, Callee::Entry(_)))
    }

    pub fn with_body(signature: Signature, body: Cow<'a, Body>) -> Self {
        Self {
            signature,
            body,
            linkage: Linkage::Exported,
            comment: "",
            flushes: false,
            variables: Vec::new(),
        }
    }
}

impl Param {
    /// Parameters whose names do not matter.
    pub fn numbered<'a>(types: impl IntoIterator<Item = &'a Type>) -> Vec<Self> {
        types
            .into_iter()
            .enumerate()
            .map(|(at, ty)| Self {
                name: format!("p{at}"),
                ty: ty.clone(),
            })
            .collect()
    }
}

impl Signature {
    /// A kernel with parameters of these types.
    pub fn kernel(symbol: String, params: &[Type]) -> Self {
        Self {
            symbol,
            layer: Layer::Kernel,
            params: Param::numbered(params),
            variadic: false,
            result: Type::Void,
            effects: Effects::Convergent,
            inline: false,
        }
    }

    /// Its parameters, as values in its own body.
    pub fn values(&self) -> Vec<Value> {
        self.params
            .iter()
            .enumerate()
            .map(|(at, param)| Value::param(at, &param.ty))
            .collect()
    }
}

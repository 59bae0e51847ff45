//! The three layers of a library: entry points call wrappers, which call implementations.

mod entry;

use std::borrow::Cow;

use crate::expand::{InstanceId, OverloadId};
use crate::ir::{Body, Builder, Callee, Effects, FLAGS_STAY_PUT, Value};
use crate::passes::Library;
use crate::base::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// What OpenCL C calls, with narrow integers extended as clang declares them.
    Entry,
    /// `ptx_device`. A call with any other convention is silently deleted by the optimiser.
    Wrapper,
    Implementation,
    /// Not in a library: the harness launches these.
    Kernel,
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub symbol: String,
    pub layer: Layer,
    pub params: Vec<(String, Type)>,
    pub variadic: bool,
    pub result: Type,
    pub effects: Effects,
    pub inline: bool,
}

/// A function that is ready to print.
#[derive(Clone, Debug)]
pub struct Function<'a> {
    pub signature: Signature,
    pub body: Cow<'a, Body>,
}

impl Signature {
    /// A kernel with parameters of these types.
    pub fn kernel(symbol: String, params: &[Type]) -> Self {
        let params = params.iter().enumerate().map(|(at, ty)| (format!("p{at}"), ty.clone())).collect();
        Self {
            symbol,
            layer: Layer::Kernel,
            params,
            variadic: false,
            result: Type::Void,
            effects: Effects::Convergent,
            inline: false,
        }
    }

    /// Its parameters, as values in its own body.
    pub fn values(&self) -> Vec<Value> {
        self.params.iter().enumerate().map(|(at, (_, ty))| Value::param(at, ty)).collect()
    }
}

impl<'a> Library<'a> {
    pub fn implementation_signature(&self, id: InstanceId) -> Signature {
        let instance = &self.catalog().instances[id];
        Signature {
            symbol: instance.symbol.clone(),
            layer: Layer::Implementation,
            params: instance.params.iter().map(|param| (param.name.clone(), param.ty.clone())).collect(),
            variadic: false,
            result: instance.result.clone(),
            effects: self.program.functions[id].effects,
            inline: self.catalog().declaration(id).inline,
        }
    }

    pub fn wrapper_signature(&self, id: InstanceId) -> Signature {
        let symbol = self.catalog().instances[id].wrapper.clone().unwrap_or_default();
        Signature { symbol, layer: Layer::Wrapper, inline: true, ..self.implementation_signature(id) }
    }

    pub fn entry_signature(&self, id: OverloadId) -> Signature {
        let overload = &self.catalog().overloads[id];
        let names = self.catalog().instances[overload.instance].params.iter().map(|param| param.name.clone());
        let effects = self.program.functions[overload.instance].effects;
        Signature {
            symbol: overload.symbol(&self.profile.prefix),
            layer: Layer::Entry,
            params: names.zip(overload.params.iter().map(Type::resolved)).collect(),
            variadic: overload.variadic,
            result: overload.result.clone(),
            effects: if overload.variadic { effects.max(Effects::Writes) } else { effects },
            inline: true,
        }
    }

    /// An external function is declared by how it is called, so it has none.
    pub fn signature(&self, callee: &Callee) -> Option<Signature> {
        match callee {
            Callee::Implementation(id) => Some(self.implementation_signature(*id)),
            Callee::Wrapper(id) => Some(self.wrapper_signature(*id)),
            Callee::Entry(id) => Some(self.entry_signature(*id)),
            Callee::External(_) => None,
        }
    }

    pub fn implementation_function(&self, id: InstanceId) -> Option<Function<'a>> {
        let (profile, body) = (&self.profile, &self.implementation(id)?.body);
        let body = if profile.llvm < FLAGS_STAY_PUT && body.has_float_arithmetic() {
            let division = if profile.ftz { "div.rn.ftz.f32 $0, $1, $2;" } else { "div.rn.f32 $0, $1, $2;" };
            Cow::Owned(body.fenced((!profile.portable).then_some(division)))
        } else {
            Cow::Borrowed(body)
        };
        Some(Function { signature: self.implementation_signature(id), body })
    }

    pub fn wrapper_function(&self, id: InstanceId) -> Function<'a> {
        let (signature, mut builder) = (self.wrapper_signature(id), Builder::default());
        let result = builder.call(Callee::Implementation(id), signature.values(), &signature.result);
        builder.name(&result, "call");
        Function { signature, body: Cow::Owned(builder.finish(result)) }
    }

    /// The instances that have wrappers: each builtin, and then its packed forms.
    pub fn wrapped(&self) -> impl Iterator<Item = InstanceId> {
        let builtins = self.roots().filter(|&id| self.catalog().instances[id].wrapper.is_some());
        builtins.flat_map(|id| [id].into_iter().chain(self.packed(id)))
    }

    /// All three layers.
    pub fn functions(&self) -> Vec<Function<'a>> {
        let implementations = self.instances().into_iter().filter_map(|id| self.implementation_function(id));
        let wrappers = self.wrapped().map(|id| self.wrapper_function(id));
        implementations.chain(wrappers).chain(self.overloads().map(|id| self.entry_function(id))).collect()
    }
}

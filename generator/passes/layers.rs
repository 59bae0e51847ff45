//! The three layers of a library: entry points call wrappers, which call implementations.

use super::Library;
use super::folding::OPAQUE;
use crate::expand::{InstanceId, OverloadId};
use crate::ir::{Builder, Callee, Effects, Function, Layer, Param, Signature};
use crate::lower::Kind;

impl<'a> Library<'a> {
    pub fn implementation_signature(&self, id: InstanceId) -> Signature {
        let instance = &self.catalog().instances[id];
        Signature {
            symbol: instance.symbol.clone(),
            layer: Layer::Implementation,
            params: instance
                .params
                .iter()
                .map(|param| Param {
                    name: param.name.clone(),
                    ty: param.ty.clone(),
                })
                .collect(),
            variadic: false,
            result: instance.result.clone(),
            effects: self.program.functions[id].effects,
            inline: self.catalog().declaration(id).inline || self.clear_form(id).is_some(),
        }
    }

    /// Of one of the forms that an implementation chooses among.
    pub(super) fn variant_signature(&self, id: InstanceId, position: usize) -> Signature {
        let own = self.implementation_signature(id);
        let is_opaque = position == OPAQUE && self.clear_form(id).is_some();
        Signature {
            symbol: format!("{}_form{position}", own.symbol),
            inline: !is_opaque || self.catalog().declaration(id).inline,
            ..own
        }
    }

    pub fn wrapper_signature(&self, id: InstanceId) -> Signature {
        let symbol = self.catalog().instances[id]
            .wrapper
            .clone()
            .unwrap_or_default();
        Signature {
            symbol,
            layer: Layer::Wrapper,
            inline: true,
            ..self.implementation_signature(id)
        }
    }

    pub fn entry_signature(&self, id: OverloadId) -> Signature {
        let overload = &self.catalog().overloads[id];
        let names = self.catalog().instances[overload.instance]
            .params
            .iter()
            .map(|param| param.name.clone());
        let effects = self.program.functions[overload.instance].effects;
        Signature {
            symbol: overload.symbol(&self.profile.prefix),
            layer: Layer::Entry,
            params: names
                .zip(&overload.params)
                .map(|(name, ty)| Param {
                    name,
                    ty: ty.resolved(),
                })
                .collect(),
            variadic: overload.variadic,
            result: overload.result.clone(),
            effects: if overload.variadic {
                effects.and(Effects::Writes)
            } else {
                effects
            },
            inline: true,
        }
    }

    /// The implementation, unless that is only declared, and then any variants that it chooses among.
    pub fn implementation_functions(&self, id: InstanceId) -> Vec<Function<'a>> {
        match self.held(id)[..] {
            [only] if only.kind != Kind::Declared => match self.clear_form(id) {
                Some(clear) => self.folding(id, &only.body, clear),
                None => vec![Function::borrowing(
                    self.implementation_signature(id),
                    &only.body,
                )],
            },
            [] | [_] => Vec::new(),
            ref variants => self.dispatched(id, variants),
        }
    }

    pub fn wrapper_function(&self, id: InstanceId) -> Function<'a> {
        let signature = self.wrapper_signature(id);
        let mut builder = Builder::default();
        let result = builder.call(
            Callee::Implementation(id),
            signature.values(),
            &signature.result,
        );
        builder.name(&result, "call");
        Function::new(signature, builder.finish(result))
    }

    /// The instances that have wrappers: each builtin, and then its packed forms.
    pub fn wrapped(&self) -> impl Iterator<Item = InstanceId> {
        let builtins = self
            .roots()
            .filter(|&id| self.catalog().instances[id].wrapper.is_some());
        builtins.flat_map(|id| [id].into_iter().chain(self.packed(id)))
    }

    /// All three layers.
    pub fn functions(&self) -> Vec<Function<'a>> {
        let implementations = self
            .instances()
            .into_iter()
            .flat_map(|id| self.implementation_functions(id));
        let wrappers = self.wrapped().map(|id| self.wrapper_function(id));
        implementations
            .chain(wrappers)
            .chain(self.overloads().map(|id| self.entry_function(id)))
            .collect()
    }
}

//! Decides which symbols a module exports.

use crate::base::profile::Profile;
use crate::ir::{Layer, Linkage, Module};

/// Leaves only entry points and kernels visible.
pub fn hide_inner_layers(module: &mut Module<'_>) {
    for function in &mut module.functions {
        if matches!(
            function.signature.layer,
            Layer::Wrapper | Layer::Implementation
        ) {
            function.linkage = Linkage::Internal;
        }
    }
}

/// Makes a module a whole program: it exports only its kernels, and defines the variables that a launcher would.
pub fn close(module: &mut Module<'_>, profile: &Profile) {
    for function in &mut module.functions {
        match function.signature.layer {
            Layer::Kernel => function.flushes = profile.ftz,
            _ => function.linkage = Linkage::Internal,
        }
    }
    for variable in module
        .variables
        .iter_mut()
        .filter(|variable| variable.linkage == Linkage::Imported)
    {
        variable.linkage = Linkage::Exported;
    }
}

//! The functions of NVIDIA's libdevice, as CUDA compilers call them: C functions with plain names.

use askama::Template;

use crate::base::profile::Profile;
use crate::base::text::rendered;
use crate::base::types::Type;
use crate::expand::{Prototype, Surface};

#[derive(Debug)]
pub struct Libdevice;

#[derive(Template)]
#[template(path = "libdevice.h", escape = "none")]
struct Header {
    prototypes: Vec<String>,
}

impl Surface for Libdevice {
    fn name(&self) -> &'static str {
        "libdevice"
    }

    fn is_universal(&self) -> bool {
        true
    }

    fn passed(&self, ty: &Type) -> Type {
        ty.without_bfloat()
    }

    fn mangle(&self, name: &str, _: &[Type], _: bool) -> String {
        name.into()
    }

    fn folder(&self) -> &'static str {
        "libdevice/lib"
    }

    fn header_path(&self) -> &'static str {
        "include/libdevice.h"
    }

    fn header(&self, families: &[Vec<Prototype<'_>>], profile: &Profile) -> String {
        let prototypes = families
            .iter()
            .flatten()
            .filter_map(|each| each.overload.c_prototype(&profile.prefix));
        rendered(&Header {
            prototypes: prototypes.collect(),
        })
    }
}

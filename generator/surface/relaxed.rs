//! The forms of OpenCL C's builtins that spend the limits of relaxed math. They have the symbols of the strict forms,
//! and take their places in a library with `--relaxed`.

use super::opencl::OpenCl;
use crate::base::profile::Profile;
use crate::base::types::Type;
use crate::expand::{Prototype, Surface};

#[derive(Debug)]
pub struct Relaxed;

impl Surface for Relaxed {
    fn name(&self) -> &'static str {
        "relaxed"
    }

    fn is_relaxed(&self) -> bool {
        true
    }

    fn passed(&self, ty: &Type) -> Type {
        OpenCl.passed(ty)
    }

    fn mangle(&self, name: &str, params: &[Type], variadic: bool) -> String {
        OpenCl.mangle(name, params, variadic)
    }

    fn folder(&self) -> &'static str {
        OpenCl.folder()
    }

    fn header_path(&self) -> &'static str {
        OpenCl.header_path()
    }

    fn header(&self, families: &[Vec<Prototype<'_>>], profile: &Profile) -> String {
        OpenCl.header(families, profile)
    }
}

//! The sets of names by which callers reach the library. Each implements [`Surface`], and specs say which offers a builtin.

pub mod opencl;

use crate::expand::Surface;

/// A builtin that names no surface belongs to the first.
pub static ALL: [&dyn Surface; 1] = [&opencl::OpenCl];

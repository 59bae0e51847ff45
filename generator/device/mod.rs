//! Runs PTX, on a GPU or on the simulated device. Both are behind the CUDA driver's interface, and know nothing of specs.

pub mod bundle;
mod driver;
mod launch;
pub mod simulated;
pub mod workers;

pub use driver::{DRIVER_VARIABLE, Device, Estimates, Identity, Module, Settings};
pub use launch::{Argument, Range, Watcher};

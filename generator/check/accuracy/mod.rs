//! Measures a builtin's error against the reference in its spec. `docs/accuracy.md` has the method and the rules.

pub mod builds;
pub mod chart;
mod computing;
mod evaluate;
pub mod format;
mod hard;
pub mod inputs;
mod interval;
pub mod judge;
mod lattice;
pub mod limit;
pub mod measure;
pub mod mpfr;
pub mod nan;
mod outline;
pub mod properties;
mod search;
mod sieve;
mod solve;
pub mod subject;
pub mod ways;

//! Checks a library with outside tools, and runs it.

pub mod accuracy;
pub mod agreement;
pub mod case;
pub mod code;
pub mod guide;
pub mod plan;
pub mod probe;
pub mod recording;
pub mod rows;
pub mod run;
pub mod sampling;
pub mod values;
pub mod verify;

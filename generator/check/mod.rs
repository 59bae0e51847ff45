//! Checks a library with outside tools, and runs it.

pub mod accuracy;
pub mod agreement;
pub mod case;
pub mod code;
pub mod guide;
pub mod plan;
pub mod recording;
pub mod run;
pub mod verify;

//! The commands, tried as a user would.

mod compile;
mod generate;
mod interface;
mod run;
mod tutorial;
mod vendor;

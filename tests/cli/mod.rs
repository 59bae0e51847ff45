//! The commands, tried as a user would.

mod bench;
mod compile;
mod corpus;
mod fit;
mod generate;
mod gpu;
mod interface;
mod run;
mod tutorial;
mod vendor;

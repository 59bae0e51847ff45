//! Turns PTX into C, one statement for each instruction. What each means is taken from the PTX ISA manual.
//!
//! Every register is a 64-bit word. An instruction reads the bits that its type names, and extends them as that type
//! says, so a write may leave anything in the rest. The C functions that it calls are in `instructions/`.

pub mod availability;
mod compare;
mod control;
mod convert;
mod float;
mod function;
mod integer;
mod matrix;
mod memory;
mod module;
mod operands;
mod order;
mod scope;
mod warp;

pub use module::translate;

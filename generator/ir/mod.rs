//! Modules and functions in SSA form, close to LLVM's but with the spec language's types.

mod body;
mod builder;
pub mod formula;
mod module;
mod opcode;

pub use body::{
    Body, Callee, Incoming, Instruction, Label, Op, Operand, Storage, TRAP, Value, is_volatile,
    pointee,
};
pub use builder::Builder;
pub use module::{Function, Layer, Linkage, Module, Param, Signature, Variable, VariableId};
pub use opcode::{Binary, Conversion, Relation, Unary, Update};

pub use crate::spec::records::Effects;

//! The strings in a spec to syntax trees.

pub mod ast;
mod contract;
pub mod declaration;
mod forms;
mod lexer;
mod parser;
pub mod reader;
mod variants;
pub mod walk;

pub use forms::{block, expression, list};

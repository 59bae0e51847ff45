//! The strings in a spec to syntax trees.

pub mod ast;
pub mod declaration;
mod forms;
mod lexer;
mod parser;
pub mod reader;
pub mod walk;

pub use forms::{block, expression, list};

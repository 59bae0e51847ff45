//! What each name stands for, inside one function.

use std::collections::HashMap;

use anyhow::{Context, Result};

use crate::ptx::{Operand, Space, Type, Variable};

#[derive(Clone, Copy)]
pub enum Symbol<'a> {
    Register(Register),
    /// A parameter or a local variable, by its number in the function.
    Frame(usize),
    /// By its number in the module.
    Variable(usize),
    /// By its number in the module.
    Function(usize),
    Label(usize),
    Targets(&'a [Operand<'a>]),
}

#[derive(Clone, Copy)]
pub struct Register {
    pub number: usize,
    pub ty: Type,
}

/// Memory that lasts for one call.
pub struct Frame<'a> {
    pub variable: &'a Variable<'a>,
    /// Its place among the result and the parameters, if the caller holds it.
    pub passed: Option<usize>,
    /// Whether it needs an address in local memory.
    pub is_addressed: bool,
}

#[derive(Default)]
struct Block<'a> {
    symbols: HashMap<&'a str, Symbol<'a>>,
    /// A register is numbered when it is first used, since most that are declared are not.
    registers: HashMap<&'a str, &'a Variable<'a>>,
}

pub struct Scope<'a> {
    module: &'a HashMap<&'a str, Symbol<'a>>,
    blocks: Vec<Block<'a>>,
    pub register_count: usize,
    pub frames: Vec<Frame<'a>>,
}

impl<'a> Block<'a> {
    fn register_type(&self, name: &str) -> Option<Type> {
        let stem = name.trim_end_matches(|last: char| last.is_ascii_digit());
        let is_in_range = |declared: &&&Variable<'_>| {
            declared
                .numbered
                .zip(name[stem.len()..].parse().ok())
                .is_some_and(|(count, at): (u64, u64)| at < count)
        };
        let alone = self
            .registers
            .get(name)
            .filter(|declared| declared.numbered.is_none());
        alone
            .or(self.registers.get(stem).filter(is_in_range))
            .map(|declared| declared.ty)
    }
}

impl<'a> Scope<'a> {
    pub fn new(module: &'a HashMap<&'a str, Symbol<'a>>) -> Self {
        Self {
            module,
            blocks: vec![Block::default()],
            register_count: 0,
            frames: Vec::new(),
        }
    }

    pub fn open(&mut self) {
        self.blocks.push(Block::default());
    }

    pub fn close(&mut self) {
        self.blocks.pop();
    }

    fn innermost(&mut self) -> &mut Block<'a> {
        self.blocks
            .last_mut()
            .expect("the parameters' block is never closed")
    }

    pub fn define(&mut self, name: &'a str, symbol: Symbol<'a>) {
        self.innermost().symbols.insert(name, symbol);
    }

    pub fn declare(&mut self, variable: &'a Variable<'a>, passed: Option<usize>) {
        if variable.space == Space::Register {
            self.innermost().registers.insert(variable.name, variable);
        } else {
            self.define(variable.name, Symbol::Frame(self.frames.len()));
            self.frames.push(Frame {
                variable,
                passed,
                is_addressed: false,
            });
        }
    }

    pub fn find(&mut self, name: &'a str) -> Result<Symbol<'a>> {
        for block in self.blocks.iter_mut().rev() {
            if let Some(&symbol) = block.symbols.get(name) {
                return Ok(symbol);
            }
            if let Some(ty) = block.register_type(name) {
                let symbol = Symbol::Register(Register {
                    number: self.register_count,
                    ty,
                });
                self.register_count += 1;
                block.symbols.insert(name, symbol);
                return Ok(symbol);
            }
        }
        self.module
            .get(name)
            .copied()
            .with_context(|| format!("unresolved name `{name}`"))
    }
}

//! PTX as it is written: its syntax tree, and the parser that makes one.

mod lexer;
mod parser;
mod types;

pub use parser::parse;
pub use types::{Format, Kind, Type};

#[derive(Default)]
pub struct Module<'a> {
    /// The global, constant and shared variables, wherever they are declared.
    pub variables: Vec<Variable<'a>>,
    /// Which of them are declared outside any function.
    pub outermost: Vec<usize>,
    pub functions: Vec<Function<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Register,
    Parameter,
    Local,
    Shared,
    Global,
    Constant,
}

pub struct Variable<'a> {
    pub name: &'a str,
    pub line: u32,
    pub space: Space,
    pub ty: Type,
    pub align: u64,
    /// In bytes. An array may leave it out.
    pub size: Option<u64>,
    /// `%r<4>` stands for four registers.
    pub numbered: Option<u64>,
    pub is_extern: bool,
    pub initial: Vec<Operand<'a>>,
}

pub struct Function<'a> {
    pub name: &'a str,
    pub line: u32,
    pub is_kernel: bool,
    pub result: Option<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
    /// From `.reqntid`.
    pub required_threads: Option<[u64; 3]>,
    /// From `.maxntid`.
    pub most_threads: Option<u64>,
    pub body: Option<Vec<Statement<'a>>>,
}

pub enum Statement<'a> {
    Declaration(Variable<'a>),
    /// The declaration of one of the module's variables.
    ModuleVariable(usize),
    Label(&'a str),
    /// A named list of labels, for `brx.idx`.
    Targets(&'a str, Vec<Operand<'a>>),
    Block(Vec<Statement<'a>>),
    Instruction(Instruction<'a>),
}

pub struct Instruction<'a> {
    pub line: u32,
    pub guard: Option<Operand<'a>>,
    pub opcode: &'a str,
    /// Without their dots.
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<Operand<'a>>,
}

#[derive(Debug, PartialEq)]
pub enum Operand<'a> {
    Name(&'a str),
    /// `%tid.x`
    Component(&'a str, &'a str),
    Integer(u64),
    /// The bits of `0f3F800000`.
    Single(u32),
    /// The bits of `0d3FF0000000000000`, or of `1.0`.
    Double(u64),
    /// `!p`
    Not(Box<Self>),
    /// `name+4`
    Offset(Box<Self>, u64),
    /// `[a]`
    Address(Box<Self>),
    /// `{a, b}`
    Vector(Vec<Self>),
    /// `(a, b)`
    List(Vec<Self>),
    /// `d|p`
    Pair(Box<Self>, Box<Self>),
    /// `0xFF00(name)`, which is one byte of an address.
    Masked(u64, Box<Self>),
}

/// What is wrong with some PTX, and where.
#[derive(Debug)]
pub struct Flaw {
    /// Such as `kernel saxpy`.
    pub within: Option<String>,
    pub line: u32,
    pub reason: String,
}

impl Function<'_> {
    pub fn title(&self) -> String {
        format!(
            "{} {}",
            if self.is_kernel { "kernel" } else { "function" },
            self.name
        )
    }
}

impl Flaw {
    /// Laid out as the driver lays out a fault.
    pub fn describe(&self, ptx: &str) -> String {
        let within = self
            .within
            .as_ref()
            .map(|title| format!("{title}, "))
            .unwrap_or_default();
        let text = ptx
            .lines()
            .nth(self.line as usize - 1)
            .unwrap_or_default()
            .trim();
        format!(
            "{within}PTX line {}: {}\n  {text:.200}",
            self.line, self.reason
        )
    }
}

//! Prints the instructions of one function.

use super::dialect::{CONVERGENT, Dialect, address_space, escaped};
use super::module::Module;
use crate::ir::{Layer, Function, Signature};
use crate::ir::{Callee, Effects, Instruction, Op, Operand, Value, is_volatile, pointee};
use crate::base::types::{Scalar, Space, Type, joined};

/// A function as a template lays it out.
pub struct Printed {
    pub comment: Vec<String>,
    pub head: String,
    pub lines: Vec<String>,
}

pub struct Printer<'a, 'm> {
    module: &'m mut Module<'a>,
    function: &'m Function<'m>,
    dialect: Dialect,
    /// The address of each of the body's variables.
    storage: Vec<String>,
    lines: Vec<String>,
}

impl<'a, 'm> Printer<'a, 'm> {
    pub fn print(module: &'m mut Module<'a>, function: &'m Function<'m>) -> Printed {
        let storage =
            function.body.storage.iter().map(|storage| module.variable(storage, &function.signature.symbol)).collect();
        let mut printer = Self { dialect: module.dialect, module, function, storage, lines: Vec::new() };
        for instruction in &function.body.instructions {
            let line = printer.line(instruction);
            printer.lines.push(line);
        }
        Printed { comment: Vec::new(), head: printer.dialect.define(&function.signature), lines: printer.lines }
    }

    fn line(&mut self, instruction: &Instruction) -> String {
        match (&instruction.op, &instruction.result) {
            (Op::Label(label), _) => format!("block.{label}:"),
            (op, Value { ty: Type::Void, .. }) => format!("  {}", self.operation(op, &Type::Void)),
            (op, result) => format!("  {} = {}", self.value(result), self.operation(op, &result.ty)),
        }
    }

    fn value(&self, value: &Value) -> String {
        let Function { signature, body } = self.function;
        match &value.operand {
            Operand::Param(at) => format!("%{}", signature.params[*at].0),
            Operand::Local(number) => match body.names.get(number) {
                Some(name)
                    if signature.layer == Layer::Wrapper && signature.params.iter().all(|param| param.0 != *name) =>
                {
                    format!("%{name}")
                }
                Some(name) if name != "block" => format!("%{name}.{number}"),
                _ => format!("%.{number}"),
            },
            Operand::Undefined => "undef".into(),
            Operand::Storage(at) => self.storage[*at].clone(),
            Operand::Bits(_) | Operand::Lanes(_) => {
                self.dialect.constant(&value.ty, &value.constant_lanes().unwrap_or_default())
            }
        }
    }

    fn typed(&self, value: &Value) -> String {
        format!("{} {}", self.dialect.ty(&value.ty), self.value(value))
    }

    fn list(&self, values: &[&Value]) -> String {
        joined(values.iter().map(|value| self.typed(value)))
    }

    fn operation(&mut self, op: &Op, result: &Type) -> String {
        let ty = self.dialect.ty(result);
        let volatile = |pointer: &Value| if is_volatile(&pointer.ty) { " volatile" } else { "" };
        let align = |pointer: &Value| format!("align {}", pointee(&pointer.ty).size());
        match op {
            Op::Unary(opcode, a) => format!("{opcode} {}", self.typed(a)),
            Op::Binary(opcode, a, b) => format!("{opcode} {}, {}", self.typed(a), self.value(b)),
            Op::Convert(opcode, a) => format!("{opcode} {} to {ty}", self.typed(a)),
            Op::Select(condition, a, b) => format!("select {}", self.list(&[condition, a, b])),
            Op::Extract(vector, at) => format!("extractelement {}", self.list(&[vector, at])),
            Op::Insert(vector, lane, at) => format!("insertelement {}", self.list(&[vector, lane, at])),
            Op::Shuffle(a, b, lanes) => {
                let mask = joined(lanes.iter().map(|lane| format!("i32 {lane}")));
                format!("shufflevector {}, <{} x i32> <{mask}>", self.list(&[a, b]), lanes.len())
            }
            Op::Field(tuple, at) => format!("extractvalue {}, {at}", self.typed(tuple)),
            Op::SetField(tuple, part, at) => format!("insertvalue {}, {at}", self.list(&[tuple, part])),
            Op::Alloca(count) => {
                let element = pointee(result);
                format!("alloca {}, i32 {count}, align {}", self.dialect.ty(&element), element.size())
            }
            Op::Offset(pointer, by) => {
                format!(
                    "getelementptr inbounds {}, {}",
                    self.dialect.stored(&pointee(&pointer.ty)),
                    self.list(&[pointer, by])
                )
            }
            Op::Load(from) | Op::Lookup(from) => {
                format!("load{} {ty}, {}, {}", volatile(from), self.typed(from), align(from))
            }
            Op::Store(to, value) => format!("store{} {}, {}", volatile(to), self.list(&[value, to]), align(to)),
            Op::Rmw(operation, at, value) => {
                format!("atomicrmw{} {operation} {} monotonic, {}", volatile(at), self.list(&[at, value]), align(at))
            }
            Op::Cas(at, expected, value) => {
                format!(
                    "cmpxchg{} {} monotonic monotonic, {}",
                    volatile(at),
                    self.list(&[at, expected, value]),
                    align(at)
                )
            }
            Op::Call(callee, arguments) => self.call(callee, arguments, result),
            Op::Asm(text, arguments) => self.assembly(text, arguments, result),
            Op::Phi(arms) => {
                format!(
                    "phi {ty} {}",
                    joined(arms.iter().map(|(value, from)| format!("[ {}, %block.{from} ]", self.value(value))))
                )
            }
            Op::Label(_) => String::new(),
            Op::Jump(to) => format!("br label %block.{to}"),
            Op::Branch(condition, yes, no) => {
                format!("br {}, label %block.{yes}, label %block.{no}", self.typed(condition))
            }
            Op::Return(Value { ty: Type::Void, .. }) => "ret void".into(),
            Op::Return(value) => format!("ret {}", self.typed(value)),
        }
    }

    fn call(&mut self, callee: &Callee, arguments: &[Value], result: &Type) -> String {
        let signature = self.module.library.signature(callee).unwrap_or_else(|| {
            let name = if let Callee::External(name) = callee { name } else { "" };
            Signature {
                symbol: name.into(),
                // An import is a C function, and an intrinsic brings its own attributes.
                layer: if name.starts_with("llvm.") { Layer::Implementation } else { Layer::Entry },
                params: arguments.iter().enumerate().map(|(at, value)| (format!("p{at}"), value.ty.clone())).collect(),
                variadic: false,
                result: result.clone(),
                effects: if name.starts_with("llvm.") { Effects::None } else { self.function.signature.effects },
                inline: false,
            }
        });
        let passed =
            |value: &Value| format!("{} {}", self.dialect.parameter(signature.layer, &value.ty), self.value(value));
        let arguments: Vec<String> = arguments.iter().map(passed).collect();
        let fixed = || joined(signature.params.iter().map(|(_, ty)| self.dialect.ty(ty)));
        let shape = if signature.variadic { format!(" ({}, ...)", fixed()) } else { String::new() };
        let call =
            format!("call {}{shape} @{}({})", self.dialect.result(&signature), signature.symbol, joined(arguments));
        self.module.called(signature);
        call
    }

    fn assembly(&self, text: &str, arguments: &[Value], result: &Type) -> String {
        let results = match result {
            Type::Void => &[][..],
            Type::Tuple(parts) => parts,
            _ => std::slice::from_ref(result),
        };
        let mut constraints: Vec<String> = results.iter().map(|ty| format!("={}", register(ty))).collect();
        constraints.extend(arguments.iter().map(|value| register(&value.ty).into()));
        let effects = self.function.signature.effects;
        constraints.extend((effects >= Effects::Writes).then(|| "~{memory}".into()));
        let (marker, attributes) = match effects {
            // An unused call is removed only with all three attributes.
            Effects::None => ("", "nounwind readnone willreturn"),
            Effects::Reads => ("", "nounwind readonly willreturn"),
            Effects::Writes => (" sideeffect", "nounwind"),
            Effects::Convergent => (" sideeffect", CONVERGENT),
        };
        let (ty, arguments) = (self.dialect.ty(result), joined(arguments.iter().map(|value| self.typed(value))));
        format!("call {ty} asm{marker} \"{}\", \"{}\"({arguments}) {attributes}", escaped(text), constraints.join(","))
    }
}

fn register(ty: &Type) -> &'static str {
    match (ty.scalar(), ty.bits()) {
        (Some(Scalar::Bool), _) => "b",
        (Some(Scalar::F32), _) => "f",
        (Some(Scalar::F64), _) => "d",
        (_, Some(16)) => "h",
        (_, Some(32)) => "r",
        _ => "l",
    }
}

/// A constant pointer to the first element of an array.
pub fn first_element(array: &str, space: Space, symbol: &str) -> String {
    format!("getelementptr inbounds ({array}, {array}{}* @{symbol}, i64 0, i64 0)", address_space(space))
}

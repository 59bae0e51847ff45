//! One random kernel, with its own types, variables and functions, in two files.

use std::rc::Rc;

use fastrand::Rng;

use super::expressions::{Place, Scope, index, swizzle, without_nan};
use super::types::{BYTE, Number, Record, Type, UINT, awkward_bits, pick};

/// The bytes that each input and each result has to itself.
pub const INPUT: usize = 1024;
pub const RESULT: usize = 128;
pub const RESULTS: usize = 16;

/// `k_SEED(results, buffer, table, salt, a, b)`. On the host, `host_SEED(results, inputs)` calls it.
pub struct Kernel {
    pub seed: u64,
    pub files: [String; 2],
    /// For its parameters after the first, in their order.
    pub inputs: Vec<u8>,
    /// Of those that are values.
    pub sizes: [usize; 3],
}

struct Function {
    name: String,
    result: Type,
    params: Vec<Type>,
}

struct Writer {
    rng: Rng,
    seed: u64,
    names: usize,
    results: usize,
    records: Vec<Type>,
    functions: Vec<Function>,
    files: [String; 2],
}

impl Kernel {
    /// `table` is the address space of its table, since one `constant` parameter changes a whole program.
    pub fn new(seed: u64, table: &str) -> Self {
        let mut writer = Writer {
            rng: Rng::with_seed(seed),
            seed,
            names: 0,
            results: 0,
            records: Vec::new(),
            functions: Vec::new(),
            files: Default::default(),
        };
        (0..writer.rng.u8(1..4)).for_each(|_| writer.record());
        let variables = Scope(
            (0..writer.rng.u8(1..3))
                .map(|_| writer.variable())
                .collect(),
        );
        (0..writer.rng.u8(..3)).for_each(|_| writer.function(&variables));
        let sizes = writer.kernel(variables, table);
        let words = (0..5 * INPUT / 8).map(|_| awkward_bits(&mut writer.rng));
        let mut inputs: Vec<_> = words.flat_map(u64::to_le_bytes).collect();
        writer.rng.fill(&mut inputs[2 * INPUT..][..4]);
        Self {
            seed,
            files: writer.files,
            inputs,
            sizes,
        }
    }
}

impl Writer {
    fn name(&mut self, kind: char) -> String {
        self.names += 1;
        format!("{kind}{}_{}", self.names, self.seed)
    }

    fn in_both(&mut self, text: &str) {
        self.files.iter_mut().for_each(|file| *file += text);
    }

    /// What a function can take and give.
    fn value_type(&mut self) -> Type {
        match self.records.is_empty() || self.rng.bool() {
            true => Type::Number(Number::random(&mut self.rng)),
            false => pick(&mut self.rng, &self.records),
        }
    }

    fn any_type(&mut self) -> Type {
        let ty = self.value_type();
        match self.rng.u8(..3) == 0 && ty.size() <= 128 {
            true => Type::Array(Rc::new(ty), self.rng.usize(2..4)),
            false => ty,
        }
    }

    fn record(&mut self) {
        let (is_union, is_packed) = (self.rng.u8(..3) == 0, self.rng.u8(..4) == 0);
        let name = self.name('T');
        let record = |fields| Record {
            name: name.clone(),
            is_union,
            is_packed,
            fields,
        };
        let size = |fields: &[Type]| Type::Record(Rc::new(record(fields.to_vec()))).size();
        let mut fields = loop {
            let fields: Vec<_> = (0..self.rng.u8(1..4)).map(|_| self.any_type()).collect();
            if size(&fields)
                <= pick(
                    &mut self.rng,
                    &[16, 32, 48, if is_union { 48 } else { 256 }],
                )
            {
                break fields;
            }
        };
        if is_union {
            fields.push(Type::Array(Rc::new(Type::Number(BYTE)), size(&fields)));
        }
        let record = record(fields);
        self.in_both(&record.definition());
        self.records.push(Type::Record(Rc::new(record)));
    }

    /// At program scope. Some are reached through a table of pointers.
    fn variable(&mut self) -> Place {
        let (name, ty) = (self.name('g'), self.any_type());
        let space = pick(&mut self.rng, &["constant", "global"]);
        let value = ty.initializer(&mut self.rng, &mut |rng, number| number.literal(rng));
        self.in_both(&format!("extern {space} {};\n", ty.declare(&name)));
        self.files[self.rng.usize(..2)] += &format!("{space} {} = {value};\n", ty.declare(&name));
        let Type::Array(element, length) = &ty else {
            return Place::new(name, ty, space == "global");
        };
        if self.rng.bool() {
            return Place::new(name, ty, space == "global");
        }
        let table = self.name('p');
        let pointer = element.declare(&format!("{space} *{space} {table}[2]"));
        self.in_both(&format!("extern {pointer};\n"));
        self.files[self.rng.usize(..2)] +=
            &format!("{pointer} = {{{name} + {}, {name}}};\n", length - 1);
        Place::new(
            format!("(*{table}[{} % 2])", index(&mut self.rng)),
            (**element).clone(),
            space == "global",
        )
    }

    fn function(&mut self, variables: &Scope) {
        let params: Vec<_> = (0..self.rng.u8(1..3)).map(|_| self.value_type()).collect();
        let result = if self.rng.bool() {
            params[0].clone()
        } else {
            self.value_type()
        };
        let name = self.name('f');
        let mut scope = variables.clone();
        scope.0.extend(
            params
                .iter()
                .enumerate()
                .map(|(at, ty)| Place::new(format!("p{at}"), ty.clone(), true)),
        );
        let list: String = params
            .iter()
            .enumerate()
            .map(|(at, ty)| format!(", {}", ty.declare(&format!("p{at}"))))
            .collect();
        let head = result.declare(&format!("{name}(uint salt{list})"));
        let body = self.statement(&mut scope, 1);
        let (before, value) = self.value(&mut scope, &result);
        let inlining = pick(
            &mut self.rng,
            &[
                "",
                "__attribute__((noinline)) ",
                "__attribute__((noinline)) ",
            ],
        );
        self.in_both(&format!("{head};\n"));
        self.files[self.rng.usize(..2)] +=
            &format!("{inlining}{head} {{\n{body}{before}  return {value};\n}}\n");
        self.functions.push(Function {
            name,
            result,
            params,
        });
    }

    fn kernel(&mut self, mut scope: Scope, table: &str) -> [usize; 3] {
        let [buffer, row, a, b] = [(); 4].map(|()| self.value_type());
        let pair = |ty: &Type| Type::Array(Rc::new(ty.clone()), 2);
        scope.0.extend([
            Place::new("buffer", pair(&buffer), true),
            Place::new("table", pair(&row), false),
            Place::new("first", a.clone(), true),
            Place::new("second", b.clone(), true),
        ]);
        let mut body = String::new();
        if self.rng.u8(..3) == 0 {
            let ty = self.value_type();
            let (before, value) = self.value(&mut scope, &ty);
            body += &format!(
                "  local {};\n{before}  near[0] = {value}; near[1] = near[0];\n",
                ty.declare("near[2]")
            );
            scope.0.push(Place::new("near", pair(&ty), true));
        }
        for _ in 0..self.rng.u8(2..5) {
            body += &self.statement(&mut scope, 2);
        }
        for place in scope
            .0
            .iter()
            .rev()
            .filter(|place| place.is_writable)
            .take(5)
            .chain(&scope.0[..1])
        {
            body += &self.report(place);
        }
        let pointers = [
            buffer.declare("global *buffer"),
            row.declare(&format!("const {table} *table")),
        ];
        let seed = self.seed;
        let [buffer, row, first, second] = [&buffer, &row, &a, &b].map(|ty| ty.declare(""));
        self.files[0] += &format!(
            "kernel void k_{seed}(global uchar *results, {}, uint salt, {first}first, {second}second) {{\n{body}}}\n\
             #ifndef __NVPTX__\n\
             void host_{seed}(global uchar *results, ulong in) {{\n  \
               k_{seed}(results, (global {buffer}*)in, ({table} {row}*)(in + {INPUT}), *(global uint *)(in + 2 * {INPUT}),\n    \
               *(global {first}*)(in + 3 * {INPUT}), *(global {second}*)(in + 4 * {INPUT}));\n\
             }}\n#endif\n",
            pointers.join(", ")
        );
        [4, a.size(), b.size()]
    }

    /// Stores one of its numbers as the next result.
    fn report(&mut self, place: &Place) -> String {
        let (leaf, ty) = place.leaf(&mut self.rng);
        let mut value = without_nan(&leaf.text, ty);
        let stored = Number {
            lanes: ty.lanes.next_power_of_two(),
            ..ty
        };
        if ty.lanes == 3 {
            value = format!("({value}).s0122");
        }
        self.results += 1;
        format!(
            "  *(global {stored} *)(results + {}) = {value};\n",
            (self.results - 1) % RESULTS * RESULT
        )
    }

    /// A place of this type that can be copied whole.
    fn find(&mut self, scope: &Scope, ty: &Type, is_written: bool) -> Option<Place> {
        let mut tries = (0..12).map(|_| {
            let mut place = pick(&mut self.rng, &scope.0);
            while place.ty != *ty {
                place = place.part(&mut self.rng)?;
            }
            Some(place).filter(|place| !is_written || place.is_writable && !place.is_in_union)
        });
        tries.find_map(|place| place)
    }

    /// An expression, and the statements that must come before it.
    fn value(&mut self, scope: &mut Scope, ty: &Type) -> (String, String) {
        if let Type::Number(number) = ty {
            return (String::new(), scope.expression(&mut self.rng, *number, 2));
        }
        match self.find(scope, ty, false) {
            Some(place) => (String::new(), place.text),
            None => (
                self.declare(scope, ty),
                scope.0.last().unwrap().text.clone(),
            ),
        }
    }

    fn declare(&mut self, scope: &mut Scope, ty: &Type) -> String {
        let is_constant = self.rng.bool();
        let value = ty.initializer(
            &mut self.rng,
            &mut |rng, number| match is_constant || rng.bool() {
                true => number.literal(rng),
                false => scope.expression(rng, number, 0),
            },
        );
        self.define(scope, ty, &value)
    }

    fn define(&mut self, scope: &mut Scope, ty: &Type, value: &str) -> String {
        let name = self.name('v');
        scope.0.push(Place::new(&name, ty.clone(), true));
        format!("  {} = {value};\n", ty.declare(&name))
    }

    fn block(&mut self, scope: &Scope, depth: u32) -> String {
        format!("{{\n{}  }}", self.statement(&mut scope.clone(), depth - 1))
    }

    fn statement(&mut self, scope: &mut Scope, depth: u32) -> String {
        let choice = self.rng.u8(..if depth == 0 { 8 } else { 11 });
        let target = pick(
            &mut self.rng,
            &scope
                .0
                .iter()
                .filter(|place| place.is_writable)
                .collect::<Vec<_>>(),
        )
        .clone();
        let condition = |writer: &mut Self, scope: &Scope| {
            format!("{} & 1", scope.expression(&mut writer.rng, UINT, 1))
        };
        match choice {
            0 => {
                let ty = self.any_type();
                self.declare(scope, &ty)
            }
            1 => {
                let number = Number::random(&mut self.rng);
                let value = scope.expression(&mut self.rng, number, 3);
                self.define(scope, &Type::Number(number), &value)
            }
            2..=4 if !self.functions.is_empty() => self.call(scope),
            5 => self.swap(scope, target),
            8 => format!(
                "  if ({}) {} else {}\n",
                condition(self, scope),
                self.block(scope, depth),
                self.block(scope, depth)
            ),
            9 => {
                let (counter, mut inner) = (self.name('i'), scope.clone());
                inner
                    .0
                    .push(Place::new(&counter, Type::Number(UINT), false));
                let exit = format!(
                    "if ({}) {};",
                    condition(self, &inner),
                    pick(&mut self.rng, &["break", "continue"])
                );
                let (limit, body) = (index(&mut self.rng), self.block(&inner, depth));
                format!(
                    "  for (uint {counter} = 0; {counter} < {limit} % 5; {counter}++) {{ {body} {exit} salt = salt * 5 + 1; }}\n"
                )
            }
            10 => {
                let [first, second] = [(); 2].map(|()| self.block(scope, depth));
                let chosen = scope.expression(&mut self.rng, UINT, 0);
                format!(
                    "  switch ({chosen} % 5) {{ case 0: case 3: {first} case 1: {second} break; case 4: salt ^= 77; }}\n"
                )
            }
            _ => self.assign(scope, &target),
        }
    }

    fn assign(&mut self, scope: &Scope, target: &Place) -> String {
        let (mut place, mut ty) = target.leaf(&mut self.rng);
        // A store to any part of a 3-vector may write its padding.
        if place.is_in_union && ty.lanes == 3 {
            return String::new();
        }
        if ty.lanes > 1 && self.rng.bool() {
            let mut lanes: Vec<_> = (0..ty.lanes).collect();
            self.rng.shuffle(&mut lanes);
            ty.lanes = self.rng.usize(1..=ty.lanes.min(4));
            place.text += &swizzle(lanes[..ty.lanes].iter().copied());
        }
        format!(
            "  {} = {};\n",
            place.text,
            scope.expression(&mut self.rng, ty, 2)
        )
    }

    fn call(&mut self, scope: &mut Scope) -> String {
        let function = &self.functions[self.rng.usize(..self.functions.len())];
        let (name, result, params) = (
            function.name.clone(),
            function.result.clone(),
            function.params.clone(),
        );
        let (before, arguments): (String, Vec<_>) =
            params.iter().map(|ty| self.value(scope, ty)).unzip();
        before
            + &self.define(
                scope,
                &result,
                &format!("{name}(salt, {})", arguments.join(", ")),
            )
    }

    fn swap(&mut self, scope: &mut Scope, mut one: Place) -> String {
        while matches!(one.ty, Type::Array(..)) {
            one = one.part(&mut self.rng).unwrap();
        }
        let Some(other) = self.find(scope, &one.ty, true) else {
            return String::new();
        };
        let kept = self.define(scope, &one.ty, &one.text);
        let name = &scope.0.last().unwrap().text;
        format!("{kept}  {} = {1};\n  {1} = {name};\n", one.text, other.text)
    }
}

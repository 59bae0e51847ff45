//! A module's kernels, the functions that they reach, and the `Program` that describes them to the driver.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::function::Translated;
use super::memory::space_name;
use super::operands::{Needs, constant, shared_address};
use super::scope::Symbol;
use crate::device::simulated::tables::Table;
use crate::ptx::{Flaw, Module, Operand, Space, Variable, parse};

/// The most that one variable may hold, which is all the device's memory.
const LARGEST_VARIABLE: u64 = 1 << 32;

pub struct Translation {
    /// It expects a macro `TABLE_FILES`, with an initialiser for the file of each table.
    pub c: String,
    pub tables: BTreeSet<Table>,
}

struct Translator<'a> {
    module: &'a Module<'a>,
    names: &'a HashMap<&'a str, Symbol<'a>>,
    functions: BTreeMap<usize, Translated<'a>>,
}

/// With `only`, the other kernels are left out. Variables are numbered the same either way.
pub fn translate(ptx: &str, only: Option<&str>) -> Result<Translation> {
    let described = |flaw: Flaw| anyhow!("{}", flaw.describe(ptx));
    let module = parse(ptx).map_err(described)?;
    let names = names(&module);
    let mut translator = Translator {
        module: &module,
        names: &names,
        functions: BTreeMap::new(),
    };
    let is_wanted = |&number: &usize| {
        let function = &module.functions[number];
        function.is_kernel
            && function.body.is_some()
            && only.is_none_or(|name| name == function.name)
    };
    let kernels: Vec<_> = (0..module.functions.len()).filter(is_wanted).collect();
    kernels
        .iter()
        .try_for_each(|&kernel| translator.add(kernel))
        .map_err(described)?;

    let mut c = String::from("#include \"approximate.h\"\n#include \"matrix.h\"\n");
    translator.write_functions(&mut c)?;
    let mut relocations = Vec::new();
    writeln!(c, "static const Variable variables[] = {{")?;
    for (number, variable) in module.variables.iter().enumerate() {
        let flaw = |error: anyhow::Error| Flaw {
            within: None,
            line: variable.line,
            reason: error.to_string(),
        };
        let entry = translator
            .variable(number, variable, &mut relocations)
            .map_err(flaw)
            .map_err(described)?;
        writeln!(c, "  {entry},")?;
    }
    writeln!(
        c,
        "  {{0}}}};\nstatic const Relocation relocations[] = {{{}{{0}}}};",
        relocations.concat()
    )?;
    let entries: String = kernels
        .iter()
        .map(|&kernel| translator.kernel(kernel))
        .collect();
    writeln!(c, "static const Kernel kernels[] = {{\n{entries}  {{0}}}};")?;
    let counts = format!(
        "{}, {}, {}",
        module.variables.len(),
        relocations.len(),
        kernels.len()
    );
    writeln!(
        c,
        "const Program ptx_program = {{{counts}, variables, relocations, kernels, {{TABLE_FILES}}}};"
    )?;
    let tables = translator
        .functions
        .values()
        .flat_map(|function| &function.needs.tables)
        .copied()
        .collect();
    Ok(Translation { c, tables })
}

/// A definition hides a declaration of the same name.
fn names<'a>(module: &Module<'a>) -> HashMap<&'a str, Symbol<'a>> {
    let variables = module.outermost.iter().map(|&number| {
        let variable = &module.variables[number];
        (!variable.is_extern, variable.name, Symbol::Variable(number))
    });
    let functions = module.functions.iter().enumerate();
    let mut all: Vec<_> = variables
        .chain(functions.map(|(at, each)| (each.body.is_some(), each.name, Symbol::Function(at))))
        .collect();
    all.sort_by_key(|&(is_defined, ..)| is_defined);
    all.into_iter()
        .map(|(_, name, symbol)| (name, symbol))
        .collect()
}

fn array(values: impl Iterator<Item = u64>) -> String {
    format!(
        "(const u32[]){{{}0}}",
        values.map(|value| format!("{value}, ")).collect::<String>()
    )
}

impl Translator<'_> {
    /// Translates a kernel, and all that it calls.
    fn add(&mut self, kernel: usize) -> Result<(), Flaw> {
        let mut pending = vec![kernel];
        while let Some(number) = pending.pop() {
            if self.functions.contains_key(&number) {
                continue;
            }
            let function = &self.module.functions[number];
            let mut within = self.module.functions[kernel].title();
            if number != kernel {
                within += &format!(", {}", function.title());
            }
            let translated =
                Translated::new(function, self.module, self.names).map_err(|flaw| Flaw {
                    within: Some(within),
                    ..flaw
                })?;
            pending.extend(&translated.needs.functions);
            self.functions.insert(number, translated);
        }
        Ok(())
    }

    /// What a function needs, with all that it calls. It is among the `functions` of the answer.
    fn reach(&self, first: usize) -> Needs {
        let mut all = Needs::default();
        let mut pending = vec![first];
        while let Some(number) = pending.pop() {
            if all.functions.insert(number) {
                let needs = &self.functions[&number].needs;
                pending.extend(&needs.functions);
                all.variables.extend(&needs.variables);
                all.cooperates |= needs.cooperates;
                all.converges |= needs.converges;
            }
        }
        all
    }

    fn write_functions(&self, c: &mut String) -> std::fmt::Result {
        for number in self.functions.keys() {
            writeln!(c, "static void function_{number}(Thread *, Parameter *);")?;
        }
        self.functions.iter().try_for_each(|(&number, function)| {
            function.write(c, number, self.reach(number).converges)
        })
    }

    /// A `Kernel` of `machine.h`.
    fn kernel(&self, number: usize) -> String {
        let kernel = &self.module.functions[number];
        let needs = self.reach(number);
        let variables = &self.module.variables;
        let (dynamic, shared): (Vec<usize>, Vec<usize>) = needs
            .variables
            .iter()
            .filter(|&&at| variables[at].space == Space::Shared)
            .partition(|&&at| variables[at].is_extern);
        let shared_size: u64 = shared.iter().filter_map(|&at| variables[at].size).sum();
        let dynamic_align = dynamic
            .iter()
            .map(|&at| variables[at].align)
            .max()
            .unwrap_or(16);
        let steps: usize = needs
            .functions
            .iter()
            .map(|function| self.functions[function].step_count())
            .sum();
        let recurses = |function: &usize| {
            let callees = &self.functions[function].needs.functions;
            callees
                .iter()
                .any(|&callee| self.reach(callee).functions.contains(function))
        };
        let frame = |function| self.functions[function].frame_bytes();
        let [x, y, z] = kernel.required_threads.unwrap_or_default();
        let fields = [
            format!(
                ".name = \"{}\", .code = function_{number}, .line = {}",
                kernel.name, kernel.line
            ),
            format!(
                ".instructions = {steps}, .cooperates = {}",
                u32::from(needs.cooperates)
            ),
            format!(
                ".required_threads = {{{x}, {y}, {z}}}, .most_threads = {}",
                kernel.most_threads.unwrap_or(0)
            ),
            format!(
                ".frame_bytes = {}, .recurses = {}",
                needs.functions.iter().map(frame).sum::<u64>(),
                u32::from(needs.functions.iter().any(recurses))
            ),
            format!(".parameter_count = {}", kernel.parameters.len()),
            format!(
                ".parameter_sizes = {}",
                array(kernel.parameters.iter().map(|each| each.size.unwrap_or(0)))
            ),
            format!(
                ".parameter_aligns = {}",
                array(kernel.parameters.iter().map(|each| each.align))
            ),
            format!(
                ".shared_count = {}, .shared_size = {}",
                shared.len(),
                shared_size.next_multiple_of(dynamic_align)
            ),
            format!(
                ".shared_variables = {}",
                array(shared.iter().map(|&at| at as u64))
            ),
        ];
        format!("  {{{}}},\n", fields.join(", "))
    }

    /// A `Variable` of `machine.h`. Its initial addresses join the relocations.
    fn variable(
        &self,
        number: usize,
        variable: &Variable<'_>,
        relocations: &mut Vec<String>,
    ) -> Result<String> {
        let size = variable.size.unwrap_or(0);
        let step = variable.ty.bytes();
        ensure!(
            size < LARGEST_VARIABLE,
            "`{}` is larger than the device's memory",
            variable.name
        );
        ensure!(
            variable.initial.len() as u64 * step <= size,
            "`{}` has too many initial values",
            variable.name
        );
        let mut initial = Vec::new();
        for value in &variable.initial {
            let bits = constant(value, variable.ty);
            if bits.is_none() {
                relocations.push(self.relocation(number, initial.len(), step, value)?);
            }
            initial.extend(&bits.unwrap_or(0).to_le_bytes()[..step as usize]);
        }
        let text: String = initial
            .iter()
            .map(|byte: &u8| format!("\\{byte:o}"))
            .collect();
        let name = variable.name;
        let space = space_name(Some(variable.space));
        let align = variable.align;
        let address = shared_address(number, variable);
        Ok(format!(
            "{{\"{name}\", {space}, {size}, {align}, {address}, \"{text}\", {}}}",
            initial.len()
        ))
    }

    fn relocation(
        &self,
        variable: usize,
        offset: usize,
        size: u64,
        value: &Operand<'_>,
    ) -> Result<String> {
        let (shift, address) = match value {
            Operand::Masked(mask, address) => (mask.trailing_zeros() % 64, &**address),
            whole => (0, whole),
        };
        let (base, addend) = if let Operand::Offset(base, addend) = address {
            (&**base, *addend)
        } else {
            (address, 0)
        };
        let Operand::Name(name) = base else {
            bail!("an initial value must be a number or an address")
        };
        match self
            .names
            .get(name)
            .with_context(|| format!("unresolved name `{name}`"))?
        {
            Symbol::Variable(target) if !self.module.variables[*target].is_extern => Ok(format!(
                "{{{variable}, {target}, {shift}, {size}, {offset}, {addend}u}}, "
            )),
            _ => bail!("`{name}` has no address here"),
        }
    }
}

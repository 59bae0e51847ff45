//! Lowers each kind of definition, so that a body, an intrinsic and a PTX string all become a function's IR.

use super::context::Lowering;
use super::{Implementation, Lowered};
use crate::base::diagnostic::{Checked, Diagnostic, Diagnostics};
use crate::base::source::Span;
use crate::base::text::is_identifier;
use crate::base::types::{Scalar, Type};
use crate::expand::{Catalog, Instance, InstanceId, Param, ProfileSet, is_generic};
use crate::ir::{Callee, Op, Storage, Value};
use crate::syntax::ast::{Block, Expr, External, Template};
use crate::syntax::declaration::{Definition, Variant};

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// A body or a generic intrinsic: IR that any target runs.
    Generic,
    /// An `llvm.nvvm.*` intrinsic or an import, by name.
    Symbol(String),
    Ptx(String),
}

pub fn function(catalog: &Catalog, id: InstanceId, errors: &mut Diagnostics) -> Lowered {
    let instance = &catalog.instances[id];
    let placed = |error: Diagnostic| error.in_instance(catalog.describe_axes(id));
    for tried in &catalog.declaration(id).tried {
        let is_integer = |param: &Param| param.ty.element().is_some_and(Scalar::is_integer);
        if !instance
            .params
            .iter()
            .any(|param| param.name == tried.name && is_integer(param))
        {
            errors.push(placed(Diagnostic::at(
                tried.span,
                "`tried` is for integer parameters",
            )));
        }
    }
    let mut function = Lowered::default();
    for choice in &instance.choices {
        let variant = &catalog.variants(id)[choice.variant];
        let lowered = implementation(start(catalog, id), instance, variant, &choice.profiles);
        function
            .implementations
            .extend(errors.keep(lowered.map_err(placed)));
    }
    if let Some(domain) = catalog
        .declaration(id)
        .domain
        .as_ref()
        .filter(|_| instance.packs.is_none())
    {
        let mut this = start(catalog, id);
        let holds = this.returning(domain, &Type::BOOL).map_err(placed);
        function.domain = errors.keep(holds).map(|holds| this.builder.finish(holds));
    }
    function
}

/// A lowering with the instance's axes and parameters in scope.
fn start(catalog: &Catalog, id: InstanceId) -> Lowering<'_> {
    let mut this = Lowering::new(catalog, catalog.environment(id), false);
    for (at, param) in catalog.instances[id].params.iter().enumerate() {
        let term = this.term(Value::param(at, &param.ty));
        this.bind(&param.name, term, false);
    }
    this
}

fn implementation<'a>(
    mut this: Lowering<'a>,
    instance: &Instance,
    variant: &'a Variant,
    when: &ProfileSet,
) -> Checked<Implementation> {
    let params = || {
        instance
            .params
            .iter()
            .enumerate()
            .map(|(at, param)| Value::param(at, &param.ty))
            .collect::<Vec<_>>()
    };
    let (kind, result) = match &variant.definition {
        Definition::Body(block) => (Kind::Generic, this.returning(block, &instance.result)?),
        Definition::Intrinsic(External { name, arguments })
        | Definition::Import(External { name, arguments }) => {
            let name = this.external_name(
                name,
                matches!(variant.definition, Definition::Intrinsic(..)),
            )?;
            let values = arguments
                .as_ref()
                .map_or_else(|| Ok(params()), |arguments| this.arguments(arguments))?;
            let result = this.builder.call(
                Callee::External(name.as_str().into()),
                values,
                &instance.result,
            );
            (
                if is_generic(&variant.definition, &this.environment)? {
                    Kind::Generic
                } else {
                    Kind::Symbol(name)
                },
                result,
            )
        }
        Definition::ImportVariable(name) => {
            let name = this.external_name(name, false)?;
            if !instance.result.element().is_some_and(Scalar::is_number) {
                return Err(Diagnostic::at(
                    variant.span,
                    "the result must be the variable's type, which is a number",
                ));
            }
            let address = this.builder.storage(Storage::Imported {
                name: name.clone(),
                ty: instance.result.clone(),
            });
            (
                Kind::Symbol(name),
                this.builder.push(&instance.result, Op::Lookup(address)),
            )
        }
        Definition::Ptx(template) => {
            let text = this
                .environment
                .interpolate(template)?
                .lines()
                .map(str::trim)
                .collect::<Vec<_>>()
                .join("\n\t");
            let result = this.inline_ptx(&text, &params(), &instance.result, template.span)?;
            (Kind::Ptx(text), result)
        }
    };
    Ok(Implementation {
        when: when.clone(),
        kind,
        body: this.builder.finish(result),
        span: variant.span,
    })
}

impl<'a> Lowering<'a> {
    fn returning(&mut self, block: &'a Block, ty: &Type) -> Checked<Value> {
        let term = self.block(block, Some(ty))?;
        self.coerce(
            &term,
            ty,
            block
                .result
                .as_ref()
                .map_or(block.span, |result| result.span),
        )
    }

    fn arguments(&mut self, arguments: &'a [Expr]) -> Checked<Vec<Value>> {
        let lower = |argument: &'a Expr| match self.untyped(argument)? {
            Value { ty: Type::Void, .. } => {
                Err(Diagnostic::at(argument.span, "this gives no value"))
            }
            value => Ok(value),
        };
        arguments.iter().map(lower).collect()
    }

    fn external_name(&self, template: &Template, is_intrinsic: bool) -> Checked<String> {
        let name = self.environment.interpolate(template)?;
        match is_intrinsic {
            true if name.starts_with("llvm.") && is_identifier(&name.replace('.', "_")) => Ok(name),
            true => Err(Diagnostic::at(
                template.span,
                format!("{name:?} is not an intrinsic's name"),
            )
            .help("one is like `llvm.smax.i32`")),
            false if is_identifier(&name) => Ok(name),
            false => Err(Diagnostic::at(
                template.span,
                format!("{name:?} is not a name"),
            )),
        }
    }

    fn inline_ptx(
        &mut self,
        text: &str,
        params: &[Value],
        result: &Type,
        span: Span,
    ) -> Checked<Value> {
        let results: Vec<Type> = match result {
            Type::Void => Vec::new(),
            Type::Tuple(parts) => parts.to_vec(),
            _ => vec![result.clone()],
        };
        check_operands(text, results.len() + params.len(), span)?;
        let mut arguments = Vec::new();
        for param in params {
            let held = register(&param.ty, span)?;
            arguments.push(self.rehouse(param, &held));
        }
        let held = results
            .iter()
            .map(|ty| register(ty, span))
            .collect::<Checked<Vec<_>>>()?;
        let raw = match &held[..] {
            [] => Type::Void,
            [only] => only.clone(),
            _ => Type::Tuple(held[..].into()),
        };
        let raw = self.builder.push(&raw, Op::Asm(text.into(), arguments));
        if !matches!(result, Type::Tuple(_)) {
            return Ok(self.rehouse(&raw, result));
        }
        let mut parts = Vec::new();
        for (at, (held, ty)) in held.iter().zip(&results).enumerate() {
            let part = self.builder.push(held, Op::Field(raw.clone(), at));
            parts.push(self.rehouse(&part, ty));
        }
        Ok(self.builder.gather(result, parts))
    }

    /// Moves a value between its own type and its register's.
    fn rehouse(&mut self, value: &Value, to: &Type) -> Value {
        if value.ty.bits() == to.bits() {
            self.builder.bitcast(value, to)
        } else {
            self.builder.cast(value, to)
        }
    }
}

/// The type of the PTX register that holds a value.
fn register(ty: &Type, span: Span) -> Checked<Type> {
    match ty {
        Type::Pointer(_) | Type::Lanes(Scalar::Bool | Scalar::F32 | Scalar::F64, 1) => {
            Ok(ty.clone())
        }
        _ => ty
            .bits()
            .and_then(|bits| Scalar::integer(false, bits.max(16)))
            .map(Type::from)
            .ok_or_else(|| {
                Diagnostic::at(span, format!("no PTX register holds {ty}"))
                    .help("pass it in parts of 16, 32 or 64 bits")
            }),
    }
}

fn check_operands(text: &str, count: usize, span: Span) -> Checked<()> {
    for after in text.replace("$$", "").split('$').skip(1) {
        let digits = &after[..after
            .find(|c: char| !c.is_ascii_digit())
            .unwrap_or(after.len())];
        if !digits.parse().is_ok_and(|number: usize| number < count) {
            let error = Diagnostic::at(
                span,
                format!("`${digits}` is not an operand; there are {count}"),
            );
            return Err(
                error.help("the results and then the parameters are numbered from $0, and `$$` is a dollar sign")
            );
        }
    }
    Ok(())
}

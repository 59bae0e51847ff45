//! A `[[builtin]]` or `[[helper]]` with all its strings parsed and its keys checked against each other.

use indexmap::IndexMap;
use toml::Spanned;

use super::ast::{Block, Condition, Example, Expr, ExprKind, ParamKind, Signature, Template};
use super::forms;
use crate::base::diagnostic::{Checked, Diagnostic, Diagnostics};
use crate::base::source::{Origin, SourceFile, Span, Text};
use crate::spec::records::{self, Accuracy, Effects, Item, Str, Vectors};
use crate::base::types::Scalar;

#[derive(Clone, Debug)]
pub struct Declaration {
    pub is_builtin: bool,
    pub origin: Origin,
    pub signature: Signature,
    pub doc: String,
    pub axes: Vec<(String, Item, Span)>,
    pub filter: Option<Expr>,
    pub requires: Option<Condition>,
    /// The variants in order, and last the portable definition. Empty when that could not be parsed.
    pub variants: Vec<Variant>,
    pub packed: Vec<Variant>,
    pub examples: Vec<Example>,
    pub domain: Option<Block>,
    pub accuracy: IndexMap<Scalar, Accuracy>,
    /// The range in which a parameter's values usually lie, by its name.
    pub typical: IndexMap<String, [f64; 2]>,
    pub tried: Vec<Tried>,
    pub inline: bool,
    /// The declared effects of a device-only function.
    pub device_only: Option<Effects>,
    pub vectors: Option<Vectors>,
    pub broadcast: Vec<usize>,
    pub uniform: Vec<usize>,
    pub replace: bool,
    pub header: bool,
    pub mangle: bool,
}

/// The only values that a check passes for one parameter.
#[derive(Clone, Debug)]
pub struct Tried {
    pub name: String,
    pub values: Vec<i64>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub when: Option<Condition>,
    /// Of a packed variant.
    pub lanes: Option<Expr>,
    pub definition: Definition,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Definition {
    Body(Block),
    Intrinsic(Template, Option<Vec<Expr>>),
    Ptx(Template),
    Import(Template, Option<Vec<Expr>>),
    ImportVariable(Template),
}

impl Declaration {
    pub fn span(&self) -> Span {
        self.signature.span
    }

    pub fn is_variadic(&self) -> bool {
        matches!(self.signature.params.last(), Some((_, ParamKind::Variadic)))
    }
}

/// One spec file, as the place that its strings came from.
pub struct Reader<'a> {
    pub file: u32,
    pub source: &'a SourceFile,
}

impl Reader<'_> {
    pub fn span<T>(&self, value: &Spanned<T>) -> Span {
        Span::new(self.file, value.span())
    }

    pub fn text(&self, string: &Str) -> Text {
        self.text_at(string.get_ref(), self.span(string))
    }

    fn text_at(&self, value: &str, span: Span) -> Text {
        Text::new(value.into(), span, self.source.text.get(span.range()).unwrap_or_default())
    }

    /// Parses all that it can. Only a bad signature loses the declaration.
    pub fn declaration(
        &self,
        entry: &Spanned<records::Function>,
        is_builtin: bool,
        errors: &mut Diagnostics,
    ) -> Option<Declaration> {
        let function = entry.get_ref();
        let place = self.span(&function.signature);
        let signature = errors.keep(forms::signature(&self.text(&function.signature)));
        self.check_keys(function, is_builtin, errors);

        let mut variants = self.variants(&function.variant, false, errors);
        let keys = [&function.body, &function.intrinsic, &function.ptx, &function.import, &function.import_variable];
        match errors.keep(self.definition(keys, place)) {
            Some((definition, span)) => variants.push(Variant { when: None, lanes: None, definition, span }),
            None => variants.clear(),
        }
        let packed = self.variants(&function.packed, true, errors);
        let filter = function.filter.as_ref().map(|text| errors.keep(forms::expression(&self.text(text))));
        let requires = function.requires.as_ref().and_then(|text| errors.keep(forms::condition(&self.text(text))));
        let domain = function.domain.as_ref().and_then(|text| errors.keep(forms::block(&self.text(text))));
        let examples =
            function.examples.iter().filter_map(|text| errors.keep(forms::example(&self.text(text)))).collect();
        let accuracy =
            function.accuracy.iter().filter_map(|(ty, limit)| errors.keep(self.accuracy(ty, limit))).collect();

        let signature = signature?;
        let typical = function.typical.iter();
        let typical = typical.filter_map(|(name, range)| errors.keep(self.typical(&signature, name, range))).collect();
        let tried = function.tried.iter();
        let tried = tried.filter_map(|(name, values)| errors.keep(self.tried(&signature, name, values))).collect();
        let mut positions = |names: &[Str]| -> Vec<usize> {
            names.iter().filter_map(|name| errors.keep(self.position(&signature, name))).collect()
        };
        let flag = |key: &Option<Spanned<bool>>| key.as_ref().map(|key| *key.get_ref());
        let replace = flag(&function.replace).unwrap_or(false);
        let effects = function.effects.as_ref().map_or(Effects::Convergent, |effects| *effects.get_ref());
        Some(Declaration {
            is_builtin,
            origin: self.source.origin,
            doc: function.doc.lines().map(str::trim).collect::<Vec<_>>().join("\n").trim().into(),
            axes: function
                .axes
                .iter()
                .map(|(name, axis)| (name.clone(), axis.get_ref().clone(), self.span(axis)))
                .collect(),
            filter: filter.map_or(Some(None), |parsed| parsed.map(Some))?,
            requires,
            variants,
            packed,
            examples,
            domain,
            accuracy,
            typical,
            tried,
            inline: function.inline.unwrap_or(true),
            device_only: function.device_only.then_some(effects),
            vectors: function.vectors.as_ref().map(|rule| *rule.get_ref()),
            broadcast: positions(&function.broadcast),
            uniform: positions(&function.uniform),
            replace,
            header: flag(&function.header).unwrap_or(self.source.origin == Origin::User && !replace),
            mangle: flag(&function.mangle).unwrap_or(true),
            signature,
        })
    }

    fn check_keys(&self, function: &records::Function, is_builtin: bool, errors: &mut Diagnostics) {
        let mut refuse = |range: Option<std::ops::Range<usize>>, message: String| {
            if let Some(range) = range {
                errors.push(Diagnostic::at(Span::new(self.file, range), message));
            }
        };
        let of_vectors = [
            ("broadcast", function.broadcast.first().map(Spanned::span)),
            ("uniform", function.uniform.first().map(Spanned::span)),
            ("packed", function.packed.first().map(Spanned::span)),
        ];
        let of_builtins = [
            ("vectors", function.vectors.as_ref().map(Spanned::span)),
            ("typical", function.typical.keys().next().map(Spanned::span)),
            ("replace", function.replace.as_ref().map(Spanned::span)),
            ("header", function.header.as_ref().map(Spanned::span)),
            ("mangle", function.mangle.as_ref().map(Spanned::span)),
        ];
        for (key, range) in of_builtins.into_iter().filter(|_| !is_builtin) {
            refuse(range, format!("`{key}` is for builtins, and this is a helper"));
        }
        for (key, range) in of_vectors.into_iter().filter(|_| function.vectors.is_none()) {
            refuse(range, format!("`{key}` needs a builtin with `vectors = \"lanewise\"` or `\"mask\"`"));
        }
        if !function.device_only {
            let effects = function.effects.as_ref().map(Spanned::span);
            refuse(effects, "`effects` is for `device_only` functions; those of others are inferred".into());
        }
    }

    fn variants(&self, entries: &[Spanned<records::Variant>], packed: bool, errors: &mut Diagnostics) -> Vec<Variant> {
        let parse = |entry: &Spanned<records::Variant>| -> Checked<Variant> {
            let variant = entry.get_ref();
            let keys = [&variant.body, &variant.intrinsic, &variant.ptx, &variant.import, &variant.import_variable];
            let (definition, span) = self.definition(keys, self.span(entry))?;
            let when = variant.when.as_ref().map(|text| forms::condition(&self.text(text))).transpose()?;
            let lanes = match variant.lanes.as_ref().map(|lanes| (lanes.get_ref(), self.span(lanes))) {
                None if packed => return Err(Diagnostic::at(self.span(entry), "missing key `lanes`")),
                None => None,
                Some((_, span)) if !packed => {
                    return Err(Diagnostic::at(span, "`lanes` belongs in a [[builtin.packed]]"));
                }
                Some((Item::Int(lanes), span)) => Some(Expr { kind: ExprKind::Int((*lanes).into(), None), span }),
                Some((Item::Str(lanes), span)) => Some(forms::expression(&self.text_at(lanes, span))?),
                Some((_, span)) => {
                    return Err(Diagnostic::at(span, "`lanes` is a number, or an expression in a string"));
                }
            };
            Ok(Variant { when, lanes, definition, span })
        };
        entries.iter().filter_map(|entry| errors.keep(parse(entry))).collect()
    }

    /// `keys` are `body`, `intrinsic`, `ptx`, `import` and `import_variable`, of which exactly one is given.
    fn definition(&self, keys: [&Option<Str>; 5], owner: Span) -> Checked<(Definition, Span)> {
        let mut given = keys.into_iter().enumerate().filter_map(|(kind, key)| Some((kind, self.text(key.as_ref()?))));
        let Some((kind, text)) = given.next() else {
            return Err(Diagnostic::at(owner, "this has no definition").help("give it a `body` or an `intrinsic`"));
        };
        if let Some((_, second)) = given.next() {
            let error = Diagnostic::at(second.span, "a second definition").related(text.span, "the first is here");
            return Err(error.help("move it under a [[builtin.variant]] or [[helper.variant]] heading"));
        }
        let definition = match kind {
            0 => Definition::Body(forms::block(&text)?),
            1 => forms::callee(&text).map(|(name, arguments)| Definition::Intrinsic(name, arguments))?,
            2 => Definition::Ptx(forms::template(&text)?),
            3 => forms::callee(&text).map(|(name, arguments)| Definition::Import(name, arguments))?,
            _ => Definition::ImportVariable(forms::template(&text)?),
        };
        Ok((definition, text.span))
    }

    fn accuracy(&self, ty: &str, limit: &Spanned<Accuracy>) -> Checked<(Scalar, Accuracy)> {
        let fail = |message: String| Diagnostic::at(self.span(limit), message);
        let scalar = Scalar::from_name(ty).filter(|scalar| scalar.is_float());
        let scalar = scalar.ok_or_else(|| fail(format!("`accuracy` is given for f16, f32 or f64, not `{ty}`")))?;
        let limit = limit.get_ref();
        if ![limit.ulp, limit.absolute.unwrap_or(0.0)].iter().all(|bound| *bound >= 0.0) {
            return Err(fail("an error limit is zero or more".into()));
        }
        if limit.measured.is_some_and(|measured| measured > limit.ulp) {
            return Err(fail("the measured error is over the limit".into()));
        }
        Ok((scalar, limit.clone()))
    }

    fn typical(&self, signature: &Signature, name: &Str, range: &[f64]) -> Checked<(String, [f64; 2])> {
        self.position(signature, name)?;
        match *range {
            [low, high] if low.is_finite() && high.is_finite() && low <= high => {
                Ok((name.get_ref().clone(), [low, high]))
            }
            _ => Err(Diagnostic::at(self.span(name), "a typical range is two finite numbers, the lesser first")),
        }
    }

    fn tried(&self, signature: &Signature, name: &Str, values: &[i64]) -> Checked<Tried> {
        self.position(signature, name)?;
        if values.is_empty() {
            return Err(Diagnostic::at(self.span(name), "`tried` needs at least one value for a parameter"));
        }
        Ok(Tried { name: name.get_ref().clone(), values: values.into(), span: self.span(name) })
    }

    fn position(&self, signature: &Signature, name: &Str) -> Checked<usize> {
        let names = || signature.params.iter().map(|(param, _)| param.text.as_str());
        names().position(|param| param == name.get_ref()).ok_or_else(|| {
            Diagnostic::at(self.span(name), format!("there is no parameter `{name}`")).suggest(name.get_ref(), names())
        })
    }
}

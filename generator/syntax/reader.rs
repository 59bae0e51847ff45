//! Parses the strings of a `[[builtin]]` or `[[helper]]`, and checks its keys against each other.

use toml::Spanned;

use super::ast::{Expr, ExprKind, Name, Signature};
use super::declaration::{Axis, Declaration, Definition, Tried, Variant};
use super::forms;
use crate::base::diagnostic::{Checked, Diagnostic, Diagnostics};
use crate::base::source::{Origin, SourceFile, Span, Text};
use crate::base::types::Scalar;
use crate::spec::records::SpecFile;
use crate::spec::records::{self, Accuracy, Effects, Item, Str};
use crate::spec::{Reading, read};

/// One spec file, as the place that its strings came from.
pub struct Reader<'a> {
    pub file: u32,
    pub source: &'a SourceFile,
}

/// All that could be made of one file.
pub struct Parsed {
    pub spec: SpecFile,
    pub declarations: Vec<Declaration>,
    pub errors: Diagnostics,
    /// Whether no definition was lost to an error.
    pub is_whole: bool,
}

impl Reader<'_> {
    pub fn parse(&self) -> Parsed {
        let mut errors = Diagnostics::default();
        let Reading { spec, is_whole } = read(self.file, &self.source.text, &mut errors);
        let mut declarations = Vec::new();
        for (entries, is_builtin) in [(&spec.builtin, true), (&spec.helper, false)] {
            declarations.extend(
                entries
                    .iter()
                    .filter_map(|entry| self.declaration(entry, is_builtin, &mut errors)),
            );
        }
        let is_whole = is_whole && declarations.len() == spec.builtin.len() + spec.helper.len();
        Parsed {
            spec,
            declarations,
            errors,
            is_whole,
        }
    }

    pub fn span<T>(&self, value: &Spanned<T>) -> Span {
        Span::new(self.file, value.span())
    }

    pub fn text(&self, string: &Str) -> Text {
        self.text_at(string.get_ref(), self.span(string))
    }

    fn text_at(&self, value: &str, span: Span) -> Text {
        Text::new(
            value.into(),
            span,
            self.source.text.get(span.range()).unwrap_or_default(),
        )
    }

    /// Parses all that it can. Only a bad signature loses the declaration.
    fn declaration(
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
        let keys = [
            &function.body,
            &function.intrinsic,
            &function.ptx,
            &function.import,
            &function.import_variable,
        ];
        match errors.keep(self.definition(keys, place)) {
            Some(portable) => variants.push(portable),
            None => variants.clear(),
        }
        let packed = self.variants(&function.packed, true, errors);
        let filter = function
            .filter
            .as_ref()
            .map(|text| errors.keep(forms::expression(&self.text(text))));
        let requires = function
            .requires
            .as_ref()
            .and_then(|text| errors.keep(forms::condition(&self.text(text))));
        let domain = function
            .domain
            .as_ref()
            .and_then(|text| errors.keep(forms::block(&self.text(text))));
        let examples = function
            .examples
            .iter()
            .filter_map(|text| errors.keep(forms::example(&self.text(text))))
            .collect();
        let accuracy = function
            .accuracy
            .iter()
            .filter_map(|(ty, limit)| errors.keep(self.accuracy(ty, limit)))
            .collect();

        let signature = signature?;
        let typical = function.typical.iter();
        let typical = typical
            .filter_map(|(name, range)| errors.keep(self.typical(&signature, name, range)))
            .collect();
        let tried = function.tried.iter();
        let tried = tried
            .filter_map(|(name, values)| errors.keep(self.tried(&signature, name, values)))
            .collect();
        let mut positions = |names: &[Str]| -> Vec<usize> {
            names
                .iter()
                .filter_map(|name| errors.keep(self.position(&signature, name)))
                .collect()
        };
        let flag = |key: &Option<Spanned<bool>>| key.as_ref().map(|key| *key.get_ref());
        let replace = flag(&function.replace).unwrap_or(false);
        let effects = function
            .effects
            .as_ref()
            .map_or(Effects::Convergent, |effects| *effects.get_ref());
        Some(Declaration {
            is_builtin,
            origin: self.source.origin,
            doc: function
                .doc
                .lines()
                .map(str::trim)
                .collect::<Vec<_>>()
                .join("\n")
                .trim()
                .into(),
            axes: function
                .axes
                .iter()
                .map(|(name, axis)| Axis {
                    name: name.clone(),
                    values: axis.get_ref().clone(),
                    span: self.span(axis),
                })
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
            header: flag(&function.header)
                .unwrap_or(self.source.origin == Origin::User && !replace),
            mangle: flag(&function.mangle).unwrap_or(true),
            surface: function.surface.as_ref().map(|name| Name {
                text: name.get_ref().clone(),
                span: self.span(name),
            }),
            numbered: flag(&function.numbered).unwrap_or(false),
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
            ("surface", function.surface.as_ref().map(Spanned::span)),
            ("numbered", function.numbered.as_ref().map(Spanned::span)),
        ];
        for (key, range) in of_builtins.into_iter().filter(|_| !is_builtin) {
            refuse(
                range,
                format!("`{key}` is for builtins, and this is a helper"),
            );
        }
        for (key, range) in of_vectors
            .into_iter()
            .filter(|_| function.vectors.is_none())
        {
            refuse(
                range,
                format!("`{key}` needs a builtin with `vectors = \"lanewise\"` or `\"mask\"`"),
            );
        }
        if !function.device_only {
            let effects = function.effects.as_ref().map(Spanned::span);
            refuse(
                effects,
                "`effects` is for `device_only` functions; those of others are inferred".into(),
            );
        }
    }

    fn variants(
        &self,
        entries: &[Spanned<records::Variant>],
        packed: bool,
        errors: &mut Diagnostics,
    ) -> Vec<Variant> {
        let parse = |entry: &Spanned<records::Variant>| -> Checked<Variant> {
            let variant = entry.get_ref();
            let keys = [
                &variant.body,
                &variant.intrinsic,
                &variant.ptx,
                &variant.import,
                &variant.import_variable,
            ];
            let defined = self.definition(keys, self.span(entry))?;
            let when = variant
                .when
                .as_ref()
                .map(|text| forms::condition(&self.text(text)))
                .transpose()?;
            let lanes = match variant
                .lanes
                .as_ref()
                .map(|lanes| (lanes.get_ref(), self.span(lanes)))
            {
                None if packed => {
                    return Err(Diagnostic::at(self.span(entry), "missing key `lanes`"));
                }
                None => None,
                Some((_, span)) if !packed => {
                    return Err(Diagnostic::at(
                        span,
                        "`lanes` belongs in a [[builtin.packed]]",
                    ));
                }
                Some((Item::Int(lanes), span)) => Some(Expr {
                    kind: ExprKind::Int((*lanes).into(), None),
                    span,
                }),
                Some((Item::Str(lanes), span)) => {
                    Some(forms::expression(&self.text_at(lanes, span))?)
                }
                Some((_, span)) => {
                    return Err(Diagnostic::at(
                        span,
                        "`lanes` is a number, or an expression in a string",
                    ));
                }
            };
            Ok(Variant {
                when,
                lanes,
                ..defined
            })
        };
        entries
            .iter()
            .filter_map(|entry| errors.keep(parse(entry)))
            .collect()
    }

    /// `keys` are `body`, `intrinsic`, `ptx`, `import` and `import_variable`, of which exactly one is given.
    fn definition(&self, keys: [&Option<Str>; 5], owner: Span) -> Checked<Variant> {
        let mut given = keys
            .into_iter()
            .enumerate()
            .filter_map(|(kind, key)| Some((kind, self.text(key.as_ref()?))));
        let Some((kind, text)) = given.next() else {
            return Err(Diagnostic::at(owner, "this has no definition")
                .help("give it a `body` or an `intrinsic`"));
        };
        if let Some((_, second)) = given.next() {
            let error = Diagnostic::at(second.span, "a second definition")
                .related(text.span, "the first is here");
            return Err(
                error.help("move it under a [[builtin.variant]] or [[helper.variant]] heading")
            );
        }
        let definition = match kind {
            0 => Definition::Body(forms::block(&text)?),
            1 => Definition::Intrinsic(forms::external(&text)?),
            2 => Definition::Ptx(forms::template(&text)?),
            3 => Definition::Import(forms::external(&text)?),
            _ => Definition::ImportVariable(forms::template(&text)?),
        };
        Ok(Variant {
            when: None,
            lanes: None,
            definition,
            span: text.span,
        })
    }

    fn accuracy(&self, ty: &str, limit: &Spanned<Accuracy>) -> Checked<(Scalar, Accuracy)> {
        let fail = |message: String| Diagnostic::at(self.span(limit), message);
        let scalar = Scalar::from_name(ty).filter(|scalar| scalar.is_float());
        let scalar = scalar.ok_or_else(|| {
            fail(format!(
                "`accuracy` is given for f16, f32 or f64, not `{ty}`"
            ))
        })?;
        let limit = limit.get_ref();
        if ![limit.ulp, limit.absolute.unwrap_or(0.0)]
            .iter()
            .all(|bound| *bound >= 0.0)
        {
            return Err(fail("an error limit is zero or more".into()));
        }
        if limit.measured.is_some_and(|measured| measured > limit.ulp) {
            return Err(fail("the measured error is over the limit".into()));
        }
        Ok((scalar, limit.clone()))
    }

    fn typical(
        &self,
        signature: &Signature,
        name: &Str,
        range: &[f64],
    ) -> Checked<(String, [f64; 2])> {
        self.position(signature, name)?;
        match *range {
            [low, high] if low.is_finite() && high.is_finite() && low <= high => {
                Ok((name.get_ref().clone(), [low, high]))
            }
            _ => Err(Diagnostic::at(
                self.span(name),
                "a typical range is two finite numbers, the lesser first",
            )),
        }
    }

    fn tried(&self, signature: &Signature, name: &Str, values: &[i64]) -> Checked<Tried> {
        self.position(signature, name)?;
        if values.is_empty() {
            return Err(Diagnostic::at(
                self.span(name),
                "`tried` needs at least one value for a parameter",
            ));
        }
        Ok(Tried {
            name: name.get_ref().clone(),
            values: values.into(),
            span: self.span(name),
        })
    }

    fn position(&self, signature: &Signature, name: &Str) -> Checked<usize> {
        let names = || {
            signature
                .params
                .iter()
                .map(|param| param.name.text.as_str())
        };
        names()
            .position(|param| param == name.get_ref())
            .ok_or_else(|| {
                Diagnostic::at(self.span(name), format!("there is no parameter `{name}`"))
                    .suggest(name.get_ref(), names())
            })
    }
}

//! Reads one file's TOML into records, going on after an error so that one run shows them all.

use std::ops::Range;

use serde::Deserialize;
use serde::de::IntoDeserializer;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::records::{FORMAT, SpecFile};
use crate::base::diagnostic::{Diagnostic, Diagnostics, lookalike, nearest};
use crate::base::source::Span;

/// After this many errors in one file, more would be noise.
const MOST_ERRORS: usize = 50;

/// What could be read of the file, and whether that is all of it.
pub fn read(file: u32, text: &str, errors: &mut Diagnostics) -> (SpecFile, bool) {
    let (table, problems) = DeTable::parse_recoverable(text);
    if !problems.is_empty() {
        let mut lines = Vec::new();
        for problem in problems.iter().take(MOST_ERRORS) {
            let range = problem.span().unwrap_or_default();
            let line = line_around(text, range.start);
            if !lines.contains(&line) {
                errors.push(syntax_error(file, text, &line, range, problem.message()));
                lines.push(line);
            }
        }
        return (SpecFile::default(), false);
    }
    let mut root = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
    if let Some(format) = root.get_ref().get("format").filter(|format| !is_known_format(format.get_ref())) {
        let error = Diagnostic::at(Span::new(file, format.span()), format!("this clcgen reads only format {FORMAT}"));
        errors.push(error.help("a spec in a later format needs a later clcgen"));
        return (SpecFile::default(), false);
    }
    // Serde stops at the first error, so mend or drop what it objects to and ask again.
    let mut whole = true;
    for _ in 0..MOST_ERRORS {
        let problem = match SpecFile::deserialize(root.clone().into_deserializer()) {
            Ok(spec) => return (spec, whole),
            Err(problem) => problem,
        };
        let range = problem.span().unwrap_or_default();
        let span = Span::new(file, range.clone());
        let message = problem.message();
        // The message quotes the unknown name first, and then the known ones.
        let names: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
        if let (true, [unknown, known @ ..]) = (message.starts_with("unknown field"), &names[..]) {
            let meant = nearest(unknown, known.iter().copied());
            let help = meant
                .map_or_else(|| format!("the keys here are {}", known.join(", ")), |m| format!("did you mean `{m}`?"));
            errors.push(Diagnostic::at(span, format!("unknown key `{unknown}`")).help(help));
            if mend_key(root.get_mut(), &range, meant) {
                whole &= meant.is_some();
                continue;
            }
        } else {
            errors.push(shape_error(span, message, &names));
        }
        whole = false;
        if !drop_definition(root.get_mut(), &range) {
            break;
        }
    }
    (SpecFile::default(), false)
}

fn is_known_format(value: &DeValue<'_>) -> bool {
    value.as_integer().and_then(|number| number.as_str().parse().ok()).is_some_and(|n: u32| (1..=FORMAT).contains(&n))
}

fn line_around(text: &str, at: usize) -> Range<usize> {
    let bytes = text.as_bytes();
    let at = at.min(bytes.len());
    let start = bytes[..at].iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
    start..bytes[at..].iter().position(|&byte| byte == b'\n').map_or(bytes.len(), |length| at + length)
}

fn syntax_error(file: u32, text: &str, line: &Range<usize>, range: Range<usize>, message: &str) -> Diagnostic {
    match text[line.clone()].char_indices().find_map(|(at, c)| Some((line.start + at, c, lookalike(c)?))) {
        Some((at, character, cause)) => Diagnostic::at(Span::new(file, at..at + character.len_utf8()), cause),
        None => Diagnostic::at(Span::new(file, range), format!("not valid TOML: {message}")),
    }
}

fn shape_error(span: Span, message: &str, names: &[&str]) -> Diagnostic {
    let error = Diagnostic::at(span, message.replace("missing field", "missing key").replace("a sequence", "a list"));
    match names {
        [unknown, known @ ..] if message.starts_with("unknown variant") => {
            Diagnostic::at(span, format!("expected one of {}, found `{unknown}`", known.join(", ")))
                .suggest(unknown, known.iter().copied())
        }
        _ if message.contains("map, expected a sequence") => {
            error.help("write the heading with double brackets: [[...]]")
        }
        _ if message.ends_with("expected a string") => error.help("put it in quotes"),
        _ => error,
    }
}

/// Removes the key at `range`, and gives its value to the key that was meant if its table lacks that one.
fn mend_key(value: &mut DeValue<'_>, range: &Range<usize>, meant: Option<&str>) -> bool {
    match value {
        DeValue::Table(table) => {
            let Some(key) = table.keys().find(|key| key.span() == *range).cloned() else {
                return table.iter_mut().any(|(_, inner)| mend_key(inner.get_mut(), range, meant));
            };
            if let Some((inner, meant)) = table.remove(&key).zip(meant.filter(|meant| !table.contains_key(*meant))) {
                table.insert(Spanned::new(range.clone(), meant.to_owned().into()), inner);
            }
            true
        }
        DeValue::Array(items) => items.iter_mut().any(|inner| mend_key(inner.get_mut(), range, meant)),
        _ => false,
    }
}

/// Removes the function, set, constant, table or type that holds `range`, or else the top-level key that does.
fn drop_definition(root: &mut DeValue<'_>, range: &Range<usize>) -> bool {
    let DeValue::Table(root) = root else { return false };
    let Some(key) =
        root.iter().find(|(key, value)| key.span() == *range || holds(value, range)).map(|(key, _)| key.clone())
    else {
        return false;
    };
    let dropped =
        root.get_mut(&key).filter(|value| key.span() != *range && value.span() != *range).is_some_and(|value| {
            match value.get_mut() {
                DeValue::Array(items) => {
                    let before = items.len();
                    *items = items.iter().filter(|item| !holds(item, range)).cloned().collect();
                    items.len() < before
                }
                DeValue::Table(table) => {
                    let before = table.len();
                    *table = std::mem::take(table).into_iter().filter(|(_, item)| !holds(item, range)).collect();
                    table.len() < before
                }
                _ => false,
            }
        });
    dropped || root.remove(&key).is_some()
}

fn holds(value: &Spanned<DeValue<'_>>, range: &Range<usize>) -> bool {
    value.span() == *range
        || match value.get_ref() {
            DeValue::Table(table) => table.iter().any(|(key, inner)| key.span() == *range || holds(inner, range)),
            DeValue::Array(items) => items.iter().any(|inner| holds(inner, range)),
            _ => false,
        }
}

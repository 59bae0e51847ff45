//! Changes specs on disk.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::base::source::SourceFile;
use crate::base::types::Scalar;
use crate::expand::{Catalog, DeclarationId};
use crate::output::write_file;
use toml_edit::{DocumentMut, InlineTable, value};

/// Gives a file a new text, and keeps its line ends and any byte-order mark.
pub fn rewrite(file: &SourceFile, text: &str) -> Result<()> {
    let path =
        fs::canonicalize(&file.shown).with_context(|| format!("cannot find {}", file.shown))?;
    let present =
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", file.shown))?;
    let mark = if present.starts_with('\u{feff}') {
        "\u{feff}"
    } else {
        ""
    };
    let unchanged = present[mark.len()..].replace("\r\n", "\n") == file.text;
    ensure!(
        unchanged,
        "{} changed meanwhile, so it was left alone; run the command again",
        file.shown
    );
    let text = if present.contains("\r\n") {
        text.replace('\n', "\r\n")
    } else {
        text.into()
    };
    write_file(&path, format!("{mark}{text}").as_bytes())
}

/// Its place among its file's builtins, or among its helpers.
pub fn position_in_file(catalog: &Catalog, id: DeclarationId) -> usize {
    let own = &catalog.declarations[id];
    catalog.declarations[..id]
        .iter()
        .filter(|other| {
            other.span().file == own.span().file && other.is_builtin() == own.is_builtin()
        })
        .count()
}

/// What a sweep found for one `accuracy` of a spec.
pub struct Record {
    pub declaration: DeclarationId,
    pub scalar: Scalar,
    pub measured: f64,
    pub worst: Option<String>,
}

/// Writes `measured` and `worst`.
pub fn record(catalog: &Catalog, records: &[Record]) -> Result<()> {
    let span = |record: &Record| catalog.declarations[record.declaration].span();
    for in_one_file in records.chunk_by(|a, b| span(a).file == span(b).file) {
        let file = catalog.sources.file(span(&in_one_file[0]));
        let mut document: DocumentMut = file.text.parse()?;
        for Record {
            declaration,
            scalar,
            measured,
            worst,
        } in in_one_file
        {
            let limits = document["builtin"][position_in_file(catalog, *declaration)]["accuracy"]
                .as_table_like_mut();
            let limit = limits
                .into_iter()
                .flat_map(|limits| limits.iter_mut())
                .find(|(ty, _)| Scalar::from_name(ty) == Some(*scalar));
            let (_, limit) =
                limit.with_context(|| format!("{} has no `accuracy.{scalar}`", file.shown))?;
            limit["measured"] = value(*measured);
            match (worst, limit.as_table_like_mut()) {
                (Some(worst), Some(fields)) => fields.insert("worst", value(worst)),
                (None, Some(fields)) => fields.remove("worst"),
                _ => None,
            };
            limit
                .as_inline_table_mut()
                .into_iter()
                .for_each(InlineTable::fmt);
        }
        rewrite(file, &document.to_string())?;
    }
    Ok(())
}

//! Writes measured errors into the specs.

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, InlineTable, value};

use super::{position_in_file, rewrite};
use crate::base::types::Scalar;
use crate::expand::{Catalog, DeclarationId};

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

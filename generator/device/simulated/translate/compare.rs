//! Comparisons and selection.

use anyhow::Result;

use super::integer::less;
use super::operands::{Reader, lane, packed};
use crate::ptx::{Kind, Type};

/// Which of the outcomes in `float.h` make each comparison of floats true.
fn outcomes(comparison: &str) -> Option<String> {
    let ordered = |comparison| match comparison {
        "eq" => Some("EQUAL"),
        "ne" => Some("LESS | GREATER"),
        "lt" => Some("LESS"),
        "le" => Some("LESS | EQUAL"),
        "gt" => Some("GREATER"),
        "ge" => Some("GREATER | EQUAL"),
        _ => None,
    };
    match (comparison, comparison.strip_suffix('u')) {
        ("num", _) => Some("LESS | EQUAL | GREATER".into()),
        ("nan", _) => Some("UNORDERED".into()),
        (_, Some(or_unordered)) => Some(format!("{} | UNORDERED", ordered(or_unordered)?)),
        (_, None) => ordered(comparison).map(String::from),
    }
}

impl Reader<'_, '_> {
    /// Reads two sources, and gives whether the comparison holds in each lane.
    fn comparison(&mut self, ty: Type) -> Result<Vec<String>> {
        let [a, b] = self.sources(ty)?;
        if let Some(format) = ty.format() {
            let outcomes = self.take_with(outcomes).ok_or_else(|| self.unknown())?;
            let flags = self.flags(None, &["ftz"]);
            let holds = |at| {
                format!(
                    "ptx_compare({outcomes}, {}, {}, {format:?}, {flags})",
                    lane(&a, at, ty),
                    lane(&b, at, ty)
                )
            };
            return Ok((0..ty.lanes).map(holds).collect());
        }
        let comparisons: &[&str] = match ty.kind {
            Kind::Unsigned => &["eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"],
            Kind::Signed => &["eq", "ne", "lt", "le", "gt", "ge"],
            _ => &["eq", "ne"],
        };
        self.require(ty.lanes == 1)?;
        Ok(vec![match self.one_of(comparisons)? {
            "eq" => format!("({a} == {b})"),
            "ne" => format!("({a} != {b})"),
            "lt" | "lo" => less(&a, &b, ty),
            "gt" | "hi" => less(&b, &a, ty),
            "le" | "ls" => format!("!{}", less(&b, &a, ty)),
            _ => format!("!{}", less(&a, &b, ty)),
        }])
    }

    /// The end of an expression that combines a comparison with a last predicate, if there is one.
    fn combination(&mut self) -> Result<String> {
        let operator = match self.take_any(&["and", "or", "xor"]) {
            None => return Ok(String::new()),
            Some("and") => '&',
            Some("or") => '|',
            Some(_) => '^',
        };
        Ok(format!(" {operator} {}", self.source(Type::PREDICATE)?))
    }

    /// A second destination gets the second lane, or else the opposite result.
    pub fn set_predicate(&mut self) -> Result<String> {
        let ty = self.ty()?;
        let (p, q) = self.destinations()?;
        let holds = self.comparison(ty)?;
        let combined = self.combination()?;
        if q == "sink" {
            return Ok(format!("{p} = {}{combined};", holds[0]));
        }
        let second = holds
            .get(1)
            .cloned()
            .unwrap_or_else(|| format!("!{}", holds[0]));
        Ok(format!(
            "{{ const u64 second = {second}{combined}; {p} = {}{combined}; {q} = second; }}",
            holds[0]
        ))
    }

    /// True is 1 in a float, and all ones in an integer.
    pub fn set(&mut self) -> Result<String> {
        let to = self.ty()?;
        let from = self.ty()?;
        let d = self.destination()?;
        let holds = self.comparison(from)?;
        let combined = self.combination()?;
        let truth = to
            .format()
            .map_or("~0ull".into(), |format| format!("ptx_one({format:?})"));
        let lanes = holds
            .iter()
            .map(|holds| format!("({holds}{combined}) ? {truth} : 0"));
        Ok(format!("{d} = {};", packed(lanes, to.width() / from.lanes)))
    }

    pub fn select(&mut self) -> Result<String> {
        let ty = self.scalar()?;
        let d = self.destination()?;
        let [a, b] = self.sources(ty)?;
        Ok(format!(
            "{d} = {} ? {a} : {b};",
            self.source(Type::PREDICATE)?
        ))
    }
}

//! Reads mangled symbols back, for messages.

use super::mangle::code;
use crate::base::types::{Scalar, Space};

/// A symbol in OpenCL's terms, for a message. One that this cannot read is given as it is.
pub fn demangle(symbol: &str) -> String {
    let read = || {
        let mut reader = Demangler {
            rest: symbol.strip_prefix("_Z")?,
            earlier: Vec::new(),
        };
        let name = reader.name()?;
        let mut params = Vec::new();
        while !reader.rest.is_empty() {
            params.push(reader.ty()?);
        }
        Some(format!("{name}({})", params.join(", ")).replace("(void)", "()"))
    };
    read().unwrap_or_else(|| symbol.into())
}

struct Demangler<'a> {
    rest: &'a str,
    earlier: Vec<String>,
}

impl<'a> Demangler<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn until_underscore(&mut self) -> Option<&'a str> {
        let (word, rest) = self.rest.split_once('_')?;
        self.rest = rest;
        Some(word)
    }

    fn name(&mut self) -> Option<&'a str> {
        let (length, rest) = self
            .rest
            .split_at(self.rest.find(|c: char| !c.is_ascii_digit())?);
        let (name, rest) = rest.split_at_checked(length.parse().ok()?)?;
        self.rest = rest;
        Some(name)
    }

    fn ty(&mut self) -> Option<String> {
        let plain = Scalar::names()
            .filter_map(Scalar::from_name)
            .map(|scalar| (code(scalar), scalar.c_name()));
        if let Some((_, name)) = plain
            .chain([("v", "void"), ("z", "...")])
            .find(|(code, _)| self.eat(code))
        {
            return Some(name.into());
        }
        let compound = if self.eat("S") {
            let position = self.until_underscore()?;
            let position = if position.is_empty() {
                0
            } else {
                usize::from_str_radix(position, 36).ok()?.checked_add(1)?
            };
            return self.earlier.get(position).cloned();
        } else if self.eat("Dv") {
            let lanes = self.until_underscore()?;
            self.ty()? + lanes
        } else if self.eat("U7_Atomic") {
            format!("atomic_{}", self.ty()?)
        } else if self.eat("P") {
            let space = [Space::Global, Space::Local, Space::Constant]
                .into_iter()
                .find(|&space| self.eat(&format!("U3AS{}", space as u8)));
            let volatile = self.eat("V").then_some("volatile");
            let constant = self.eat("K").then_some("const");
            let qualifiers: String = [constant, volatile, space.map(Space::name)]
                .into_iter()
                .flatten()
                .flat_map(|word| [word, " "])
                .collect();
            let qualified = qualifiers + &self.ty()?;
            self.earlier.push(qualified.clone());
            qualified + " *"
        } else {
            let name = self.name()?;
            let opaque = name.strip_prefix("ocl_").map(|name| {
                [
                    ("_ro", "read_only "),
                    ("_wo", "write_only "),
                    ("_rw", "read_write "),
                    ("", ""),
                ]
                .into_iter()
                .filter_map(|(suffix, access)| {
                    Some(format!("{access}{}_t", name.strip_suffix(suffix)?))
                })
                .take(1)
                .collect()
            });
            opaque.unwrap_or_else(|| name.into())
        };
        self.earlier.push(compound.clone());
        Some(compound)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_reads_as_opencl_c() {
        assert_eq!(
            demangle("_Z5fractDv2_fPU3AS1S_"),
            "fract(float2, global float2 *)"
        );
        assert_eq!(demangle("_Z1f14ocl_image2d_ro"), "f(read_only image2d_t)");
        assert_eq!(demangle("_Z9short"), "_Z9short");
    }
}

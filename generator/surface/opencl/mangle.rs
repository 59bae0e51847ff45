//! Itanium C++ name mangling and its inverse, as clang applies it to OpenCL C on this target.

use crate::base::types::{Scalar, Space, Type};

/// The symbol of an overload. Its parameters are types that OpenCL C has.
pub fn mangle(name: &str, params: &[Type], variadic: bool) -> String {
    let mut mangler = Mangler::default();
    let mut symbol = format!("_Z{}{name}", name.len());
    for param in params {
        symbol += &mangler.spell(param).short;
    }
    if variadic {
        symbol.push('z');
    } else if params.is_empty() {
        symbol.push('v');
    }
    symbol
}

/// A symbol in OpenCL's terms, for a message. One that this cannot read is given as it is.
pub fn demangle(symbol: &str) -> String {
    let read = || {
        let mut reader = Demangler { rest: symbol.strip_prefix("_Z")?, earlier: Vec::new() };
        let (name, mut params) = (reader.name()?, Vec::new());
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
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until_underscore(&mut self) -> Option<&'a str> {
        let (word, rest) = self.rest.split_once('_')?;
        self.rest = rest;
        Some(word)
    }

    fn name(&mut self) -> Option<&'a str> {
        let (length, rest) = self.rest.split_at(self.rest.find(|c: char| !c.is_ascii_digit())?);
        let (name, rest) = rest.split_at_checked(length.parse().ok()?)?;
        self.rest = rest;
        Some(name)
    }

    fn ty(&mut self) -> Option<String> {
        let plain = Scalar::names().filter_map(Scalar::from_name).map(|scalar| (code(scalar), scalar.c_name()));
        if let Some((_, name)) = plain.chain([("v", "void"), ("z", "...")]).find(|(code, _)| self.eat(code)) {
            return Some(name.into());
        }
        let compound = if self.eat("S") {
            let position = self.until_underscore()?;
            let position =
                if position.is_empty() { 0 } else { usize::from_str_radix(position, 36).ok()?.checked_add(1)? };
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
            let (volatile, constant) = (self.eat("V").then_some("volatile"), self.eat("K").then_some("const"));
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
                [("_ro", "read_only "), ("_wo", "write_only "), ("_rw", "read_write "), ("", "")]
                    .into_iter()
                    .filter_map(|(suffix, access)| Some(format!("{access}{}_t", name.strip_suffix(suffix)?)))
                    .take(1)
                    .collect()
            });
            opaque.unwrap_or_else(|| name.into())
        };
        self.earlier.push(compound.clone());
        Some(compound)
    }
}

/// A type spelled in full, and with back-references to what came before.
struct Spelling {
    full: String,
    short: String,
}

/// The full spellings of the compound types so far. A repeat is written as its position in this list.
#[derive(Default)]
struct Mangler(Vec<String>);

impl Mangler {
    fn spell(&mut self, ty: &Type) -> Spelling {
        let plain = |text: &str| Spelling { full: text.into(), short: text.into() };
        match ty {
            Type::Void | Type::Tuple(_) => plain("v"),
            Type::Lanes(scalar, 1) => plain(code(*scalar)),
            Type::Lanes(scalar, lanes) => self.wrap(&format!("Dv{lanes}_"), plain(code(*scalar))),
            Type::Alias(alias) => self.wrap("", plain(&alias.mangled)),
            Type::Pointer(pointer) => {
                let mut inner = self.spell(&pointer.to);
                if pointer.qualifiers.atomic {
                    inner = self.wrap("U7_Atomic", inner);
                }
                // The private space is not written, but it makes a new type all the same.
                let space = if pointer.space == Space::Private {
                    String::new()
                } else {
                    format!("U3AS{}", pointer.space as u8)
                };
                let volatile = if pointer.qualifiers.volatile { "V" } else { "" };
                let constant = if pointer.qualifiers.constant { "K" } else { "" };
                inner.full.insert(0, ' ');
                let qualified = self.wrap(&format!("{space}{volatile}{constant}"), inner);
                self.wrap("P", qualified)
            }
        }
    }

    fn wrap(&mut self, prefix: &str, inner: Spelling) -> Spelling {
        let full = format!("{prefix}{}", inner.full);
        let short = match self.0.iter().position(|earlier| *earlier == full) {
            Some(0) => "S_".into(),
            Some(position) => format!("S{}_", base_36(position - 1)),
            None => {
                self.0.push(full.clone());
                format!("{prefix}{}", inner.short)
            }
        };
        Spelling { full, short }
    }
}

fn base_36(number: usize) -> String {
    let last = char::from(b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[number % 36]);
    if number < 36 { last.into() } else { format!("{}{last}", base_36(number / 36)) }
}

fn code(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Bool => "b",
        Scalar::S8 => "c",
        Scalar::U8 => "h",
        Scalar::S16 => "s",
        Scalar::U16 | Scalar::Bf16 => "t",
        Scalar::S32 => "i",
        Scalar::U32 => "j",
        Scalar::S64 => "l",
        Scalar::U64 => "m",
        Scalar::F16 => "Dh",
        Scalar::F32 => "f",
        Scalar::F64 => "d",
    }
}

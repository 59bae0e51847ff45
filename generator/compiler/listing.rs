//! A module of LLVM IR as LLVM prints it, cut into the parts that mends change.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};

#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// All but the definitions of functions.
    pub lines: Vec<String>,
    pub functions: Vec<Definition>,
}

#[derive(Clone, Debug)]
pub struct Definition {
    /// The words between `define` and the name: its linkage, its convention and its result.
    pub prefix: Vec<String>,
    /// With no `@`, and with any quotes.
    pub name: String,
    pub params: Vec<Typed>,
    /// What follows the parameters, with the attributes written out.
    pub attributes: Vec<String>,
    /// Its metadata, as `!name !7`.
    pub attachments: String,
    pub body: Vec<String>,
}

/// A parameter or an argument.
#[derive(Clone, Debug, PartialEq)]
pub struct Typed {
    pub ty: String,
    /// Its attributes, and last its name or value.
    pub words: Vec<String>,
}

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// A string, or the name of a value with its sigil.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"[@%]?"[^"]*"|[@%][-\w$.]+|addrspace\(\d+\)"#));

/// The names of globals in a line, with no `@`.
pub fn globals(line: &str) -> impl Iterator<Item = &str> {
    line.contains('@')
        .then(|| TOKEN.find_iter(line))
        .into_iter()
        .flatten()
        .filter_map(|token| token.as_str().strip_prefix('@'))
}

/// Replaces names and address spaces, wherever they are not part of a string.
pub fn substitute(line: &mut String, replacement: impl Fn(&str) -> Option<String>) {
    let replace = |found: &Captures<'_>| replacement(&found[0]).unwrap_or_else(|| found[0].into());
    *line = TOKEN.replace_all(line, replace).into_owned();
}

/// Each character that is outside all brackets and quotes, with its offset. A closing bracket with no partner counts.
fn outermost(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0;
    let mut is_quoted = false;
    text.char_indices().filter(move |&(_, character)| {
        let is_outside = depth == 0 && !is_quoted;
        match character {
            '"' => is_quoted = !is_quoted,
            '(' | '[' | '{' | '<' if !is_quoted => depth += 1,
            ')' | ']' | '}' | '>' if !is_quoted && depth > 0 => depth -= 1,
            _ => {}
        }
        is_outside
    })
}

/// The parts between the separators that are outside all brackets and quotes.
pub fn split(text: &str, separator: char) -> Vec<&str> {
    let ends = outermost(text)
        .filter(|&(_, character)| character == separator)
        .map(|(at, _)| at)
        .chain([text.len()]);
    let parts = ends.scan(0, |start, end| {
        Some(text[std::mem::replace(start, end + 1)..end].trim())
    });
    parts.filter(|part| !part.is_empty()).collect()
}

/// The list that a text starts with, after its `(`, and what follows the `)`.
pub fn list(text: &str) -> Option<(Vec<Typed>, &str)> {
    let (end, _) = outermost(text).find(|&(_, character)| character == ')')?;
    Some((
        split(&text[..end], ',')
            .into_iter()
            .map(Typed::parse)
            .collect(),
        &text[end + 1..],
    ))
}

impl Typed {
    fn parse(text: &str) -> Self {
        let words = split(text, ' ');
        let length = 1 + words[1..]
            .iter()
            .take_while(|word| word.starts_with("addrspace(") || word.ends_with('*'))
            .count();
        Self {
            ty: words[..length].join(" "),
            words: words[length..].iter().map(|&word| word.into()).collect(),
        }
    }

    /// The address space that it points into, if that is not the generic one.
    pub fn space(&self) -> Option<u32> {
        let (_, number) = self
            .ty
            .strip_suffix('*')
            .unwrap_or(&self.ty)
            .strip_suffix(')')?
            .rsplit_once("addrspace(")?;
        number.parse().ok()
    }
}

impl Definition {
    fn parse(head: &str, groups: &HashMap<&str, &str>) -> Option<Self> {
        let name = globals(head).next()?;
        let (prefix, rest) = head.split_once(&format!("@{name}("))?;
        let (params, rest) = list(rest)?;
        let words = split(rest.strip_suffix('{')?, ' ');
        let (attributes, attachments) = words.split_at(
            words
                .iter()
                .take_while(|word| !word.starts_with('!'))
                .count(),
        );
        let attributes = attributes
            .iter()
            .flat_map(|word| split(groups.get(word).unwrap_or(word), ' '));
        Some(Self {
            prefix: split(prefix, ' ').into_iter().map(String::from).collect(),
            name: name.into(),
            params,
            attributes: attributes.map(String::from).collect(),
            attachments: attachments.join(" "),
            body: Vec::new(),
        })
    }

    pub fn is_kernel(&self) -> bool {
        self.prefix.iter().any(|word| is_kernel_convention(word))
    }

    pub fn set_linkage(&mut self, linkage: &str) {
        const LINKAGES: &str = "private internal available_externally linkonce linkonce_odr weak weak_odr hidden protected";
        self.prefix
            .retain(|word| !LINKAGES.split(' ').any(|known| known == word));
        self.prefix.insert(0, linkage.into());
    }

    /// The functions and variables that it uses.
    pub fn uses(&self) -> impl Iterator<Item = &str> {
        self.body.iter().flat_map(|line| globals(line))
    }

    /// Puts instructions at its very start.
    pub fn prepend(&mut self, instructions: impl IntoIterator<Item = String>) {
        let has_label = self.body.first().is_some_and(|line| !line.starts_with(' '));
        self.body
            .splice(usize::from(has_label)..usize::from(has_label), instructions);
    }

    /// Its type as a value, in the typed syntax that every LLVM reads. Only for a function with no result.
    pub fn pointer_type(&self) -> String {
        format!(
            "void ({})*",
            self.params
                .iter()
                .map(|param| param.ty.as_str())
                .collect::<Vec<_>>()
                .join(", ")
        )
    }
}

pub fn is_kernel_convention(word: &str) -> bool {
    ["spir_kernel", "ptx_kernel"].contains(&word)
}

impl Listing {
    pub fn parse(text: &str) -> Self {
        let group = |line| {
            str::strip_prefix(line, "attributes ")?
                .strip_suffix(" }")?
                .split_once(" = { ")
        };
        let groups: HashMap<_, _> = text.lines().filter_map(group).collect();
        let mut listing = Self::default();
        let mut lines = text
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with(';'));
        while let Some(line) = lines.next() {
            match line
                .strip_prefix("define ")
                .and_then(|head| Definition::parse(head, &groups))
            {
                Some(function) => {
                    let body = lines
                        .by_ref()
                        .take_while(|line| *line != "}")
                        .map(String::from)
                        .collect();
                    listing.functions.push(Definition { body, ..function });
                }
                None => listing.lines.push(line.into()),
            }
        }
        listing
    }

    /// The functions that it declares, apart from intrinsics.
    pub fn declared(&self) -> BTreeSet<String> {
        let declarations = self
            .lines
            .iter()
            .filter(|line| line.starts_with("declare "));
        let names = declarations.filter_map(|line| globals(line).next());
        names
            .filter(|name| !name.starts_with("llvm."))
            .map(String::from)
            .collect()
    }

    pub fn kernels(&self) -> impl Iterator<Item = &Definition> {
        self.functions
            .iter()
            .filter(|function| function.is_kernel())
    }

    /// The strings and numbers of one of a function's attachments.
    pub fn attached(&self, function: &Definition, key: &str) -> Option<Vec<&str>> {
        let node = function
            .attachments
            .split(' ')
            .skip_while(|word| word.strip_prefix('!') != Some(key))
            .nth(1)?;
        let items = self.lines.iter().find_map(|line| {
            line.strip_prefix(node)?
                .strip_prefix(" = !{")?
                .strip_suffix('}')
        })?;
        let plain = |item| {
            str::strip_prefix(item, "i32 ")
                .unwrap_or_else(|| item.trim_start_matches('!').trim_matches('"'))
        };
        Some(split(items, ',').into_iter().map(plain).collect())
    }

    /// Adds a node to a named list of metadata.
    pub fn annotate(&mut self, list: &str, items: &str) {
        let numbers = self.lines.iter().filter_map(|line| {
            line.strip_prefix('!')?
                .split_once(' ')?
                .0
                .parse::<u32>()
                .ok()
        });
        let number = numbers.max().map_or(0, |last| last + 1);
        self.lines.extend([
            format!("!{list} = !{{!{number}}}"),
            format!("!{number} = !{{{items}}}"),
        ]);
    }

    /// Replaces names and address spaces throughout.
    pub fn substitute(&mut self, replacement: impl Fn(&str) -> Option<String>) {
        let parts = self.functions.iter_mut().flat_map(
            |Definition {
                 prefix,
                 params,
                 body,
                 ..
             }| {
                let params = params
                    .iter_mut()
                    .flat_map(|param| param.words.iter_mut().chain([&mut param.ty]));
                prefix.iter_mut().chain(params).chain(body)
            },
        );
        parts
            .chain(&mut self.lines)
            .for_each(|part| substitute(part, &replacement));
    }
}

impl fmt::Display for Typed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.ty, self.words.join(" "))
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines
            .iter()
            .try_for_each(|line| writeln!(out, "{line}"))?;
        for Definition {
            prefix,
            name,
            params,
            attributes,
            attachments,
            body,
        } in &self.functions
        {
            let params = crate::base::text::joined(params);
            writeln!(
                out,
                "define {} @{name}({params}) {} {attachments} {{",
                prefix.join(" "),
                attributes.join(" ")
            )?;
            body.iter().try_for_each(|line| writeln!(out, "{line}"))?;
            writeln!(out, "}}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = r#"@s = constant [2 x i8] c"@f"
define spir_kernel void @k(<2 x i8> addrspace(3)* noalias %p, { i8, i8 }* byval({ i8, i8 }) %q) #0 !sizes !1 {
entry:
  call void @f(i8* @s)
}
declare void @f(i8*)
attributes #0 = { noinline "a"="b c" }
!1 = !{i32 8, !"x, y"}
"#;

    #[test]
    fn a_definition_comes_apart_at_the_outermost_commas_and_spaces() {
        let listing = Listing::parse(TEXT);
        let kernel = listing.kernels().next().unwrap();
        assert_eq!(
            kernel.pointer_type(),
            "void (<2 x i8> addrspace(3)*, { i8, i8 }*)*"
        );
        assert_eq!(
            [kernel.params[0].space(), kernel.params[1].space()],
            [Some(3), None]
        );
        assert_eq!(kernel.attributes, ["noinline", r#""a"="b c""#]);
        assert_eq!(listing.attached(kernel, "sizes").unwrap(), ["8", "x, y"]);
        assert_eq!(kernel.uses().collect::<Vec<_>>(), ["f", "s"]);
    }

    #[test]
    fn a_string_is_never_substituted() {
        let mut listing = Listing::parse(TEXT);
        listing.substitute(|token| (token == "@f").then(|| "@g".into()));
        assert!(listing.to_string().contains(r#"c"@f""#) && listing.declared().contains("g"));
    }
}

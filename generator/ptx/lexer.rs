//! Cuts PTX into tokens. Each modifier is one, so `ld.param.u32` is three.

use std::sync::LazyLock;

use regex::Regex;

use super::Operand;

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    pub line: u32,
}

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
          //[^\n]* | /\*(?s:.*?)\*/
        | "(?:[^"\\\n]|\\.)*"
        | [0-9]+\.[0-9]*(?:[eE][-+]?[0-9]+)?
        | \.[[:word:]]+(?:::[[:word:]]+)*
        | [[:word:]$%][[:word:]$]*
        | [^[:space:]]"#;
    Regex::new(pattern).expect("the pattern is valid")
});

pub fn tokens(ptx: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut line = 1;
    let mut counted = 0;
    for found in TOKEN.find_iter(ptx) {
        line += ptx[counted..found.start()]
            .bytes()
            .filter(|&byte| byte == b'\n')
            .count() as u32;
        counted = found.start();
        if !found.as_str().starts_with("//") && !found.as_str().starts_with("/*") {
            tokens.push(Token {
                text: found.as_str(),
                line,
            });
        }
    }
    tokens
}

/// The value of a token that starts with a digit.
pub fn number(text: &str) -> Option<Operand<'static>> {
    let digits = text.strip_suffix('U').unwrap_or(text);
    let after_prefix = |radix| u64::from_str_radix(&digits[2..], radix).ok();
    Some(match digits.get(..2) {
        _ if text.contains('.') => Operand::Double(text.parse::<f64>().ok()?.to_bits()),
        Some("0f" | "0F") if digits.len() == 10 => Operand::Single(after_prefix(16)? as u32),
        Some("0d" | "0D") if digits.len() == 18 => Operand::Double(after_prefix(16)?),
        Some("0x" | "0X") => Operand::Integer(after_prefix(16)?),
        Some("0b" | "0B") => Operand::Integer(after_prefix(2)?),
        _ => Operand::Integer(
            u64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }).ok()?,
        ),
    })
}

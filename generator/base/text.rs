//! Small jobs on text.

use std::fmt;

use askama::Template;

/// The items with commas between them.
pub fn joined<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}

/// Whether C would accept this as a name.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// A template's text, ending in one line feed.
pub fn rendered(template: &impl Template) -> String {
    let mut text = template.render().expect("the templates only print strings");
    text.truncate(text.trim_end().len());
    text + "\n"
}

/// Text as the lines of a comment, with nothing in them that could end it.
pub fn comment_lines(text: &str) -> Vec<String> {
    let safe = |line: &str| {
        line.replace(char::is_control, " ")
            .replace("*/", "* /")
            .replace("/*", "/ *")
            .replace("??", "? ?")
    };
    text.trim()
        .lines()
        .map(|line| safe(line).trim_end_matches([' ', '\\']).to_owned())
        .collect()
}

/// A C literal for any bytes.
pub fn c_string(bytes: &[u8]) -> String {
    format!(
        "\"{}\"",
        bytes
            .iter()
            .map(|byte| format!("\\{byte:o}"))
            .collect::<String>()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_what_c_accepts() {
        assert!(["x", "_x1", "add_sat"].into_iter().all(is_identifier));
        assert!(!["", "1x", "a-b", "é"].into_iter().any(is_identifier));
    }

    #[test]
    fn nothing_in_a_comment_can_end_or_continue_it() {
        assert_eq!(
            comment_lines(" a */ b\rc \\\n??/ /*"),
            ["a * / b c", "? ?/ / *"]
        );
    }
}

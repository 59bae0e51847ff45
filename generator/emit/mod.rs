//! Turns a library into text. Nothing here touches the disk.

mod dialect;
mod function;
mod header;
mod module;
mod tree;
mod vendored;

use std::collections::BTreeMap;

use askama::Template;

pub use dialect::{DEFERRED_INLINE, Dialect};
pub use header::{HEADER, header};
pub use module::Module;
pub use tree::{single_file, tree};
pub use vendored::with_build_files;

use crate::ir::Function;
use crate::passes::Library;

/// Text by relative path, with `/` between the parts.
pub type Files = BTreeMap<String, String>;

/// One module of these functions. `library` gives the signatures of those that they call.
pub fn module(library: &Library<'_>, dialect: Dialect, functions: &[Function<'_>]) -> String {
    let mut module = Module::new(library, dialect);
    functions.iter().for_each(|function| module.add(function, ""));
    module.render("its specs")
}

/// All three layers in one module.
pub fn single(library: &Library<'_>) -> String {
    module(library, Dialect::of(&library.profile), &library.functions())
}

/// A template's text, ending in one line feed.
fn rendered(template: &impl Template) -> String {
    let mut text = template.render().expect("the templates only print strings");
    text.truncate(text.trim_end().len());
    text + "\n"
}

/// Text as the lines of a comment, with nothing in them that could end it.
fn comment_lines(text: &str) -> Vec<String> {
    let safe =
        |line: &str| line.replace(char::is_control, " ").replace("*/", "* /").replace("/*", "/ *").replace("??", "? ?");
    text.trim().lines().map(|line| safe(line).trim_end_matches([' ', '\\']).to_owned()).collect()
}

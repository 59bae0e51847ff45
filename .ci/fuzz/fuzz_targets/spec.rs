//! Any text is either a library or a list of errors, and never a panic.

#![no_main]

use clcgen::Profile;
use clcgen::base::diagnostic::Diagnostics;
use clcgen::base::source::{Origin, SourceFile, Sources};
use clcgen::passes::Library;
use clcgen::{emit, pipeline};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let file = |name: &str, origin: Origin, text: &str| {
        SourceFile::new(name.into(), name.into(), origin, text)
    };
    let sets = file(
        "prelude/sets.toml",
        Origin::Prelude,
        include_str!("../../../specs/prelude/sets.toml"),
    );
    match pipeline::check(
        Sources(vec![sets, file("fuzz.toml", Origin::User, text)]),
        Diagnostics::default(),
    ) {
        Ok(program) => {
            let library =
                Library::new(&program, &Profile::default()).expect("the default profile is valid");
            assert!(emit::single(&library).contains("target datalayout"));
        }
        Err(errors) => assert!(errors.to_string().ends_with("in the specs")),
    }
});

//! Specs as people save them give the same library as clean ones.

use crate::support::{Folder, assert_has};

const CLEAN: &str = r#"[[builtin]]
signature = "own(x: T, y: u8) -> T"
doc = "Adds."
for = { T = ["s32", "u8"] }
body = '''
let z = cast(T, y);
x + z
'''

[[builtin.variant]]
when = "T == s32"
ptx = '''
{{ .reg .s32 z; cvt.s32.u16 z, $2;
add.s32 $0, $1, z; }}'''
"#;

#[test]
fn saved_forms_give_the_same_library() {
    let generate = |name: &str, text: &str| {
        let folder = Folder::small();
        folder.write(&format!("{name}/own.toml"), text);
        for litter in [
            "own.toml~",
            ".own.toml.swp",
            "#own.toml#",
            "._own.toml",
            "own.toml.bak",
            "own.toml.orig",
            ".git/x.toml",
        ] {
            folder.write(&format!("{name}/{litter}"), "not a spec");
        }
        folder.run(&format!("generate --specs '{name}'"));
        folder.contents("out")
    };
    let clean = generate("mine", CLEAN);
    assert_eq!(generate("my spécs ü", CLEAN), clean);
    let inline = CLEAN
        .replace(
            "[[builtin.variant]]\nwhen = \"T == s32\"\n",
            "variant = [{ when = \"T == s32\", ",
        )
        .trim_end()
        .to_owned()
        + " }]";
    for form in [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace(" = ", "\t=\t").replace("\nlet", "\n\tlet"),
        CLEAN.replace('\n', "  \n"),
        CLEAN.replace("'''", "\"\"\""),
        CLEAN.replace('"', "'"),
        CLEAN.replace(
            "for = { T = [\"s32\", \"u8\"] }",
            "for.T = [\"s32\", \"u8\"]",
        ),
        CLEAN
            .replace("u8", "uchar")
            .replace("\"s32", "\"int")
            .replace("== s32", "== int"),
        CLEAN.trim_end().into(),
        inline,
    ] {
        assert!(generate("mine", &form) == clean, "{form}");
    }
}

#[test]
fn other_encodings_are_named_as_the_cause() {
    let folder = Folder::small();
    folder.write(
        "mine/own.toml",
        format!("\u{feff}{CLEAN}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    assert_has(
        &folder.fail("list --specs mine"),
        &["mine/own.toml", "UTF-16"],
    );
    folder.write("mine/own.toml", b"\n# caf\xe9\n");
    assert_has(
        &folder.fail("list --specs mine"),
        &["mine/own.toml: line 2 is not UTF-8"],
    );
}

#[test]
fn any_file_name_lands_inside_the_output_folder() {
    let folder = Folder::small();
    folder.write("mine/a b/x\\..\\é;x.y.toml", CLEAN);
    folder.run("generate --specs mine");
    assert_has(
        &folder.read("out/ptx/lib/SOURCES"),
        &["a_b/x______x_y.ll\n"],
    );
}

//! What the tests share: the standard specs, the tools, and ways to run builtins on the host.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clcgen::internals::expand::Overload;
use clcgen::internals::harness::host::{Host, Module, Options};
use clcgen::internals::harness::probe::{Probe, Runner};
use clcgen::internals::library::Library;
use clcgen::internals::lower::Program;
use clcgen::internals::pipeline;
use clcgen::internals::profile::Profile;
use clcgen::internals::toolchain::{Llvm, Ptxas};

use crate::switches::is_recording;

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub static PROGRAM: LazyLock<Program> = LazyLock::new(|| pipeline::load(Some(&repository("specs")), &[]).unwrap());
pub static LLVM: LazyLock<Llvm> = LazyLock::new(|| Llvm::find(Some(22), None).unwrap());
pub static PTXAS: LazyLock<Ptxas> = LazyLock::new(|| Ptxas::find(None).unwrap());
pub static HOST: LazyLock<Host> =
    LazyLock::new(|| Host::new(LLVM.clone(), Some(repository("tests/recorded"))).unwrap());

/// The tuned profile for a GPU.
pub fn tuned(sm: u32) -> Profile {
    let mut profile = Profile::default();
    profile.sm = sm;
    profile
}

pub fn portable() -> Profile {
    let mut profile = Profile::default();
    profile.portable = true;
    profile
}

/// The library that users get. `only` is as for `--only`.
pub fn library(profile: &Profile, only: &[&str]) -> Library<'static> {
    Library::new(&PROGRAM, profile).unwrap().only(only).unwrap()
}

/// Entry points, compiled for the host.
pub struct Functions {
    module: Module,
    probes: Vec<(usize, Probe)>,
}

/// One entry point. A value is its bits in a word, and a row has a word for each lane.
pub struct Function<'a> {
    pub overload: &'static Overload,
    pub probe: &'a Probe,
    module: &'a Module,
}

impl Functions {
    /// Those of the builtins in `only` that `keep` accepts.
    pub fn load(profile: &Profile, only: &[&str], options: Options, keep: impl Fn(&Overload) -> bool) -> Self {
        let library = HOST.library(&PROGRAM, profile).unwrap().only(only).unwrap();
        assert!(library.left_out.is_empty(), "{:?}", library.notes());
        let ids: Vec<_> = library.overloads().filter(|&id| keep(&PROGRAM.catalog.overloads[id])).collect();
        assert!(!ids.is_empty(), "no overload of {only:?} was kept");
        let (text, probes) = HOST.probed(&library, &ids).unwrap();
        Self { module: HOST.load(&text, options).unwrap(), probes: ids.into_iter().zip(probes).collect() }
    }

    pub fn iter(&self) -> impl Iterator<Item = Function<'_>> {
        self.probes.iter().map(|(id, probe)| Function {
            overload: &PROGRAM.catalog.overloads[*id],
            probe,
            module: &self.module,
        })
    }

    /// The one described as, say, `add_sat(char2, char2)`.
    pub fn get(&self, description: &str) -> Function<'_> {
        self.iter()
            .find(|function| function.overload.describe() == description)
            .unwrap_or_else(|| panic!("no {description}"))
    }
}

impl Function<'_> {
    /// Rows of arguments to rows of results.
    pub fn call(&self, rows: &[u64]) -> Vec<u64> {
        self.call_in_groups([1, 1, 1], rows)
    }

    /// The same, with a row for each work-item of some groups of this shape.
    pub fn call_in_groups(&self, shape: [u32; 3], rows: &[u64]) -> Vec<u64> {
        self.module
            .call_in_groups(self.probe, shape, rows)
            .unwrap_or_else(|error| panic!("{}: {error:#}", self.overload.describe()))
    }
}

/// OpenCL C of the version `standard`, compiled by clang and linked with the library, for the host.
pub fn opencl(profile: &Profile, standard: &str, source: &str, options: Options) -> anyhow::Result<Module> {
    HOST.load_opencl(&HOST.library(&PROGRAM, profile)?, &mut LLVM.clang(profile, standard, None)?, source, options)
}

/// The binary, with none of the caller's settings.
pub fn clcgen() -> assert_cmd::Command {
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_clcgen"));
    command.env_remove("CLCGEN_STANDARD_SPECS").env_remove("CLCGEN_RECORDED").env("NO_COLOR", "1");
    command
}

/// An empty folder to work in, as a user would.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Every file below a folder, with its contents.
    pub fn contents(&self, name: &str) -> std::collections::BTreeMap<PathBuf, Vec<u8>> {
        let files = walkdir::WalkDir::new(self.path(name))
            .into_iter()
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file());
        files
            .map(|file| {
                (file.path().strip_prefix(self.path(name)).unwrap().into(), std::fs::read(file.path()).unwrap())
            })
            .collect()
    }

    /// The binary, to run here. If the folder has `standard`, those are its standard specs.
    pub fn command(&self, arguments: &str) -> assert_cmd::Command {
        let mut command = clcgen();
        command.current_dir(&self.0).env("XDG_CACHE_HOME", self.path("cache")).args(shlex::split(arguments).unwrap());
        if self.path("standard").exists() {
            command.env("CLCGEN_STANDARD_SPECS", "standard");
        }
        command
    }

    /// Standard output, of a run that must succeed.
    pub fn run(&self, arguments: &str) -> String {
        String::from_utf8(self.command(arguments).assert().success().get_output().stdout.clone()).unwrap()
    }

    /// All that a run says, which must fail without a panic.
    pub fn fail(&self, arguments: &str) -> String {
        let output = self.command(arguments).assert().code(1).get_output().clone();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    /// With two small builtins for standard specs, which load at once.
    pub fn small() -> Self {
        let folder = Self::new();
        folder.write("standard/prelude/sets.toml", SETS);
        folder.write("standard/basic/twice.toml", TWICE);
        folder.write(
            "standard/basic/fourfold.toml",
            TWICE.replace("twice", "fourfold").replace("x + x", "twice(twice(x))").replace("=> 6", "=> 12"),
        );
        folder
    }
}

pub const SETS: &str = include_str!("../specs/prelude/sets.toml");
pub const TWICE: &str = r#"[[builtin]]
signature = "twice(x: T) -> T"
doc = "Two times x."
for = { T = ["s32", "u8"] }
vectors = "lanewise"
body = "x + x"
examples = ["twice(cast(T, 3)) => 6"]
"#;

/// Checks a user's spec, with only the prelude's sets beside it.
pub fn check_spec(text: &str) -> Result<Program, String> {
    use clcgen::internals::source::{Origin, SourceFile, Sources};
    let file = |name: &str, origin, text| SourceFile::new(name.into(), name.into(), origin, text);
    let sources =
        Sources(vec![file("prelude/sets.toml", Origin::Prelude, SETS), file("spec.toml", Origin::User, text)]);
    pipeline::check(sources, Default::default()).map_err(|errors| errors.to_string())
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// Compares a generated file with the repository's. With CLCGEN_RECORD=1, it rewrites the file.
#[track_caller]
pub fn assert_recorded(path: &str, text: &str) {
    if is_recording() {
        std::fs::write(repository(path), text).unwrap();
    }
    let recorded = std::fs::read_to_string(repository(path)).unwrap_or_default();
    assert!(
        recorded == text,
        "{path} is stale; run the test with CLCGEN_RECORD=1\n{}",
        similar::TextDiff::from_lines(&recorded, text).unified_diff()
    );
}

//! Compiles OpenCL C as a user does, with clang and the library's bitcode, and loads it on the simulated device.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::{fmt, fs};

use anyhow::Result;
use clcgen::base::profile::Profile;
pub use clcgen::check::accuracy::builds::FLUSH;
use clcgen::check::accuracy::builds::with_nan_mistaken;
use clcgen::device::simulated::Simulator;
use clcgen::device::{Device, Module, Settings};
use clcgen::lower::Program;
use clcgen::output::hash;
use clcgen::passes::Library;
use clcgen::pipeline;
use clcgen::tools::Llvm;
use clcgen::tools::process::run_text;

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub static PROGRAM: LazyLock<Program> =
    LazyLock::new(|| pipeline::load(Some(&repository("specs")), &[]).unwrap());
pub static LLVM: LazyLock<Llvm> = LazyLock::new(|| Llvm::find(Some(22), None).unwrap());
pub static SIMULATOR: LazyLock<Simulator> = LazyLock::new(|| {
    Simulator::new(env!("CARGO_BIN_EXE_clcgen").as_ref(), Some(&LLVM), None).unwrap()
});
pub static DEVICE: LazyLock<Device> =
    LazyLock::new(|| SIMULATOR.open(Settings::default()).unwrap());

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

/// The whole library as `clcgen build` writes it. A run builds it once, unless an earlier one left the very same.
fn bitcode(profile: &Profile, llvm: &Llvm) -> PathBuf {
    type Built = HashMap<String, Arc<OnceLock<PathBuf>>>;
    static BUILT: LazyLock<Mutex<Built>> = LazyLock::new(Mutex::default);
    let entry = BUILT
        .lock()
        .unwrap()
        .entry(format!("{profile:?}"))
        .or_default()
        .clone();
    let build = || {
        let binary = fs::metadata(env!("CARGO_BIN_EXE_clcgen"))
            .unwrap()
            .modified()
            .unwrap();
        let specs: Vec<_> = PROGRAM
            .catalog
            .sources
            .0
            .iter()
            .map(|file| &file.text)
            .collect();
        let name = hash(format!("{:?}", (binary, specs, llvm, profile)).as_bytes());
        let path = Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join(name)
            .with_extension("bc");
        if !path.exists() {
            let bytes = llvm
                .bitcode(&Library::new(&PROGRAM, profile).unwrap())
                .unwrap();
            clcgen::output::write_file(&path, &bytes).unwrap();
        }
        path
    };
    entry.get_or_init(build).clone()
}

#[derive(Clone)]
pub struct Compiler {
    pub profile: Profile,
    pub standard: &'static str,
    /// They follow `-O2`.
    pub flags: Vec<&'static str>,
    /// Whether to do the worst that a promise of finite values allows: see [`with_nan_mistaken`].
    pub mistakes_nan: bool,
}

impl Compiler {
    pub fn new(profile: Profile) -> Self {
        Self {
            profile,
            standard: "CL1.2",
            flags: Vec::new(),
            mistakes_nan: false,
        }
    }

    pub fn on_llvm(mut self, version: u32) -> Self {
        self.profile.llvm = version;
        self
    }

    pub fn with(mut self, flag: &'static str) -> Self {
        self.flags.push(flag);
        self
    }

    pub fn clang(&self) -> Result<Command> {
        let llvm = Llvm::find(Some(self.profile.llvm), None)?;
        let mut clang = llvm.clang(
            &self.profile,
            self.standard,
            Some(bitcode(&self.profile, &llvm).as_path()),
        )?;
        clang
            .args(["-O2", "-fno-crash-diagnostics"])
            .args(self.flags.iter().flat_map(|flag| flag.split(' ')));
        Ok(clang)
    }

    pub fn ptx(&self, source: &str) -> Result<String> {
        let source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}");
        let ptx = run_text(
            self.clang()?.args(["-S", "-fverbose-asm", "-o", "-", "-"]),
            source.as_bytes(),
        )?;
        Ok(if self.mistakes_nan {
            with_nan_mistaken(&ptx)
        } else {
            ptx
        })
    }

    pub fn load(&self, source: &str) -> Result<Module> {
        DEVICE.load(&self.ptx(source)?)
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Profile {
            llvm,
            sm,
            portable,
            ftz,
            ..
        } = self.profile;
        write!(out, "LLVM {llvm}, sm_{sm}")?;
        let options = [
            portable.then_some("--portable"),
            ftz.then_some("--ftz"),
            self.mistakes_nan.then_some("with NaN mistaken"),
        ];
        options
            .iter()
            .flatten()
            .chain(&self.flags)
            .try_for_each(|flag| write!(out, " {flag}"))
    }
}

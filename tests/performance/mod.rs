//! The SASS interpreter, and the recorded instruction counts.

mod chart;
mod libclc;
mod machine_code;
mod recorded;
mod tables;
mod warps;

use std::path::PathBuf;
use std::sync::LazyLock;

use clcgen::bench::Tools;
use clcgen::tools::ptxas::cuda_tool;

use crate::support::{LLVM, PTXAS};

const SM: u32 = 90;
const LIBCLC: &str = "/usr/lib/clc/nvptx64--nvidiacl.bc";

static TOOLS: LazyLock<Tools> = LazyLock::new(|| {
    let nvdisasm = cuda_tool("nvdisasm", None, "nvidia-cuda-nvdisasm").unwrap();
    Tools {
        llvm: LLVM.clone(),
        ptxas: PTXAS.clone(),
        nvdisasm,
    }
});

pub fn libdevice() -> PathBuf {
    TOOLS
        .libdevice()
        .expect("libdevice should be installed with ptxas")
}

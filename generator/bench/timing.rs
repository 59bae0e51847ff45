//! Calls a second on a GPU.

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::case::{Case, Input, Spread};
use super::kernel::{self, CALLS};
use crate::device::bundle::Task;
use crate::device::{Argument, Device, Module, Range};

const BLOCK: u32 = 256;
/// Four times what a multiprocessor holds at once.
const BLOCKS_A_MULTIPROCESSOR: u32 = 32;
const ROUNDS: u32 = 256;
/// Launches that are thrown away while the clocks settle, and launches whose median counts.
const WARM_UP: usize = 2;
const TIMED: usize = 7;
/// The values of each input that are drawn. Further ones repeat these.
const DRAWN: usize = 1 << 15;

/// One case in one library.
#[derive(Serialize, Deserialize)]
pub struct Timing {
    pub row: usize,
    pub library: usize,
    title: String,
    inputs: Vec<Input>,
    /// The most bytes that one thread writes.
    output_size: usize,
}

impl Timing {
    pub(super) fn new(row: usize, case: &Case, library: usize, library_name: &str) -> Self {
        let title = format!("{} in {library_name}", case.signature);
        Self {
            row,
            library,
            title,
            inputs: case.inputs().map(Input::of).collect(),
            output_size: kernel::output_size(case),
        }
    }
}

impl Task for Timing {
    /// Calls a second.
    type Outcome = f64;
    const KIND: &'static str = "timings";

    fn title(&self) -> String {
        self.title.clone()
    }

    fn run(&self, gpu: &Device, modules: &[Module]) -> Result<f64> {
        // Wide vectors get fewer threads, so that their arguments fit any GPU's memory.
        let words = self
            .inputs
            .iter()
            .map(|input| input.size.div_ceil(8))
            .max()
            .unwrap_or(1) as u32;
        let blocks = gpu.identity.multiprocessors * BLOCKS_A_MULTIPROCESSOR / words;
        let threads = (blocks * BLOCK) as usize;
        let mut bytes = Vec::new();
        let mut random = Rng::with_seed(1);
        for input in &self.inputs {
            let repeated = input
                .sample(DRAWN, Spread::Typical, &mut random)
                .repeat((CALLS * threads).div_ceil(DRAWN));
            bytes.extend_from_slice(&repeated[..CALLS * threads * input.size]);
        }
        let output = vec![0; threads * self.output_size];
        let values = [threads as u64, ROUNDS.into(), 0].map(u64::to_le_bytes);
        let [count, rounds, step] = values.each_ref().map(|value| Argument::Value(value));
        let arguments = [
            Argument::Input(&bytes),
            Argument::Input(&output),
            count,
            rounds,
            step,
        ];
        let range = Range::plain([blocks, 1, 1], [BLOCK, 1, 1]);
        let mut seconds = modules[0]
            .time(&kernel::name(self.row), range, &arguments, WARM_UP + TIMED)?
            .split_off(WARM_UP);
        seconds.sort_by(f64::total_cmp);
        ensure!(
            seconds[TIMED / 2] > 0.0,
            "the GPU reports that the kernel took no time"
        );
        Ok((threads * CALLS) as f64 * f64::from(ROUNDS) / seconds[TIMED / 2])
    }
}

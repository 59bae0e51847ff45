use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::device::{DeviceOptions, suit_profile};
use super::options::Toolchain;
use super::print;
use super::run_arguments::Given;
use super::source::SourceOptions;
use crate::base::profile::Launch;
use crate::base::text::joined;
use crate::base::types::Space;
use crate::compiler::kernels::{Kernel, Parameter};
use crate::compiler::{Builtins, Form, Recipe, Source, is_for_cuda};
use crate::device::Range;

/// The most work-items in a group whose size is not given.
const USUAL_GROUP: u32 = 256;

/// Compile a kernel, run it on the simulated device or a GPU, and print the buffers that it may write
#[derive(Args)]
#[command(after_help = "Values:
  a=2.5        a number; a vector takes one for each lane
  x=1,2,3      a buffer that holds these; 0..8 stands for 0 to 7
  y=[64]       a buffer of 64 zeros, or that much local memory
  z=@data.bin  the bytes of a file
  i=4x2:RGBA:FLOAT        an image of zeros; values follow another colon
  s=clamp_to_edge,linear  a sampler

Example:
  clcgen run saxpy.cl a=2 x=0..8 y=[8]")]
pub struct Run {
    /// The OpenCL source, or - for standard input
    source: PathBuf,
    /// A value for each of the kernel's parameters
    #[arg(value_name = "NAME=VALUE", help_heading = None)]
    arguments: Vec<String>,
    #[command(flatten)]
    options: SourceOptions,
    /// The kernel to run, if the source has several
    #[arg(long = "kernel", value_name = "NAME", help_heading = "Launch")]
    name: Option<String>,
    /// The work-items in each dimension, as 64 or 16,16 [default: one for each pixel of an image that it writes, or each element of the longest buffer]
    #[arg(long, value_name = "SIZES", value_parser = parse_sizes, help_heading = "Launch")]
    global: Option<Sizes>,
    /// The work-items of one group [default: those that the kernel requires, or up to 256]
    #[arg(long, value_name = "SIZES", value_parser = parse_sizes, help_heading = "Launch")]
    local: Option<Sizes>,
    /// Run on the first GPU; --sm defaults to that GPU
    #[arg(long, help_heading = "Launch")]
    gpu: bool,
    #[command(flatten)]
    device: DeviceOptions,
}

#[derive(Clone)]
struct Sizes(Vec<u32>);

fn parse_sizes(text: &str) -> Result<Sizes, &'static str> {
    let sizes: Option<Vec<u32>> = text
        .split(',')
        .map(|size| size.trim().parse().ok().filter(|&size| size > 0))
        .collect();
    sizes
        .filter(|sizes| sizes.len() <= 3)
        .map(Sizes)
        .ok_or("write one to three sizes, as 64 or 16,16")
}

fn padded(sizes: &[u32]) -> [u32; 3] {
    std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1))
}

/// The largest usual group that divides the range, favouring the first dimension.
fn usual_group(global: [u32; 3]) -> [u32; 3] {
    let mut room = USUAL_GROUP;
    std::array::from_fn(|axis| {
        let most = if axis == 2 { room.min(64) } else { room };
        let size = (1..=most)
            .rfind(|&size| global[axis].is_multiple_of(size))
            .unwrap_or(1);
        room /= size;
        size
    })
}

impl Run {
    pub fn run(self) -> Result<()> {
        let gpu = self.gpu.then(|| self.device.gpu()).transpose()?;
        let flags = self.options.flags()?;
        let Toolchain { llvm, mut profile } = self.options.toolchain(&flags)?;
        gpu.iter().for_each(|gpu| {
            suit_profile(&mut profile, &self.options.library.profile, &gpu.identity)
        });
        let can_launch = is_for_cuda(&profile) || profile.launch != Launch::Pocl && !self.gpu;
        ensure!(
            can_launch,
            "a kernel for that --launch or --triple needs its own runtime; leave the option out"
        );

        let libraries = self.options.libraries(&profile)?;
        let sources = vec![Source::File(self.source.clone())];
        let recipe = Recipe::new(&llvm, &profile, sources, Builtins::Specs(&libraries));
        let product = Recipe { flags, ..recipe }.make(Form::Ptx)?;
        let (ptx, kernels) = (product.bytes, product.kernels?);
        let kernel = self.choose(&kernels)?;
        let mut given = self.values(kernel)?;
        let range = self.range(kernel, &given)?;
        let device = gpu.map_or_else(|| self.device.simulated(&llvm), Ok)?;
        device.identity.check_target(profile.sm)?;

        let mut arguments: Vec<_> = given
            .iter_mut()
            .map(|given| given.argument(is_for_cuda(&profile)))
            .collect();
        let printed = device.load(&String::from_utf8_lossy(&ptx))?.launch(
            &kernel.symbol,
            range,
            &mut arguments,
        )?;
        printed.lines().try_for_each(print)?;
        let mut outputs = given.iter().filter(|given| given.is_output());
        outputs.try_for_each(|output| {
            print(format_args!(
                "{} = {}",
                output.parameter.name,
                output.contents()
            ))
        })
    }

    fn choose<'a>(&self, kernels: &'a [Kernel]) -> Result<&'a Kernel> {
        let file = self.source.display();
        let names = joined(kernels.iter().map(|kernel| &kernel.name));
        match (&self.name, kernels) {
            (_, []) => bail!("{file} has no kernel"),
            (None, [only]) => Ok(only),
            (None, _) => bail!("{file} has the kernels {names}; choose one with --kernel"),
            (Some(name), _) => {
                let found = kernels.iter().find(|kernel| kernel.name == *name);
                found.with_context(|| format!("{file} has no kernel {name}, only {names}"))
            }
        }
    }

    fn values<'a>(&self, kernel: &'a Kernel) -> Result<Vec<Given<'a>>> {
        let declared = |parameter: &Parameter| format!("{} {}", parameter.spelling, parameter.name);
        let signature = format!(
            "{}({})",
            kernel.name,
            joined(kernel.parameters.iter().map(declared))
        );
        let mut pairs = Vec::new();
        for argument in &self.arguments {
            let (name, text) = argument
                .split_once('=')
                .with_context(|| format!("write `{argument}` as NAME=VALUE, for {signature}"))?;
            ensure!(
                kernel.parameters.iter().any(|each| each.name == name),
                "{signature} has no parameter `{name}`"
            );
            ensure!(
                pairs.iter().all(|&(earlier, _)| earlier != name),
                "`{name}` is given twice"
            );
            pairs.push((name, text));
        }
        let value = |parameter: &'a Parameter| {
            let name = &parameter.name;
            let (_, text) = pairs
                .iter()
                .find(|(given, _)| given == name)
                .with_context(|| format!("{signature} needs {name}=VALUE"))?;
            Given::parse(parameter, text).with_context(|| format!("`{}`", declared(parameter)))
        };
        kernel.parameters.iter().map(value).collect()
    }

    fn range(&self, kernel: &Kernel, given: &[Given<'_>]) -> Result<Range> {
        let buffers = given
            .iter()
            .filter(|given| given.image.is_none())
            .filter(|given| matches!(given.parameter.space, Some(Space::Global | Space::Constant)));
        let longest = buffers
            .map(Given::elements)
            .max()
            .unwrap_or(1)
            .max(1)
            .try_into()?;
        let mut outputs = given.iter().filter(|given| given.is_output());
        let usual = outputs
            .find_map(|output| output.image.as_ref())
            .map_or(vec![longest], |image| image.extents.clone());
        let sizes = self.global.clone().map_or(usual, |sizes| sizes.0);
        let global = padded(&sizes);
        let required = kernel.required_group.as_deref().map(padded);
        let block = self
            .local
            .as_ref()
            .map(|sizes| padded(&sizes.0))
            .or(required)
            .unwrap_or_else(|| usual_group(global));
        let shown = |sizes: [u32; 3]| sizes.map(|size| size.to_string()).join(" x ");
        if let Some(required) = required {
            ensure!(
                required == block,
                "{} requires groups of {}",
                kernel.name,
                shown(required)
            );
        }
        let divides = (0..3).all(|axis| global[axis].is_multiple_of(block[axis]));
        ensure!(
            divides,
            "groups of {} do not divide {} work-items",
            shown(block),
            shown(global)
        );
        let grid = std::array::from_fn(|axis| global[axis] / block[axis]);
        Ok(Range {
            dimensions: sizes.len() as u32,
            ..Range::plain(grid, block)
        })
    }
}

//! Reads the comment that opens a piglit program test: which kernels to run, on what, and what they must give.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::values::{Element, Tolerance};
use crate::support::images::header;

/// One launch of one kernel.
#[derive(Debug)]
pub struct Test {
    pub name: String,
    pub kernel: String,
    /// The work-items in all, and in each group.
    pub items: [u32; 3],
    pub group: [u32; 3],
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug)]
pub enum Passing {
    Value,
    Buffer,
    Local,
    /// A buffer that starts with this header.
    Image(Vec<u8>),
}

#[derive(Debug)]
pub struct Argument {
    pub element: Element,
    pub lanes: usize,
    pub passing: Passing,
    /// The bits of each value before the launch and after it, without the padding of 3-vectors.
    pub input: Option<Vec<u64>>,
    pub output: Option<(Vec<u64>, Tolerance)>,
}

/// Keys that ask something of the device, which the library always provides.
const REQUIREMENTS: [&str; 3] = [
    "clc_version_min",
    "require_device_extensions",
    "need_image_support",
];

/// Fails on anything that it does not understand, so that no test is run as something that it is not.
pub fn parse(source: &str) -> Result<Vec<Test>> {
    let header = source
        .split_once("/*!")
        .and_then(|(_, rest)| rest.split_once("!*/"))
        .context("no header")?
        .0;
    let mut text = String::new();
    for line in header
        .lines()
        .map(|line| line.split('#').next().unwrap_or_default().trim())
    {
        text += &line
            .strip_suffix('\\')
            .map_or_else(|| format!("{line}\n"), |start| format!("{start} "));
    }
    let mut sections = text
        .trim_start()
        .strip_prefix("[config]")
        .context("no [config]")?
        .split("[test]");
    let config = sections.next().unwrap_or_default();
    let tests = sections
        .map(|own| test(config.lines().chain(own.lines())))
        .collect::<Result<Vec<_>>>()?;
    ensure!(!tests.is_empty(), "no [test]");
    Ok(tests)
}

/// A later line overrides an earlier one, so a test's own lines come after the file's.
fn test<'a>(lines: impl Iterator<Item = &'a str>) -> Result<Test> {
    let mut name = "";
    let mut kernel = None;
    let mut dimensions = 1;
    let mut items = "1";
    let mut group = "1";
    let mut arguments = BTreeMap::new();
    for line in lines.filter(|line| !line.is_empty()) {
        let (key, value) = line
            .split_once(':')
            .with_context(|| format!("no key in `{line}`"))?;
        match (key.trim(), value.trim()) {
            ("name", value) => name = value,
            ("kernel_name", value) => kernel = Some(value),
            ("dimensions", count) => dimensions = count.parse()?,
            ("global_size", sizes) => items = sizes,
            ("local_size", sizes) => group = sizes,
            (key @ ("arg_in" | "arg_out"), value) => {
                argument(value, key == "arg_out", &mut arguments)
                    .with_context(|| format!("{name}: `{line}`"))?;
            }
            (key, _) if REQUIREMENTS.contains(&key) => {}
            _ => bail!("{name}: `{line}` is not supported"),
        }
    }
    let (items, group) = (sizes(items, dimensions)?, sizes(group, dimensions)?);
    ensure!(
        (0..3).all(|axis| items[axis] > 0 && items[axis].is_multiple_of(group[axis])),
        "{name}: {items:?} work-items do not make groups of {group:?}"
    );
    ensure!(
        arguments.keys().copied().eq(0..arguments.len()),
        "{name}: an argument is missing"
    );
    ensure!(
        arguments.values().any(|argument| argument.output.is_some()),
        "{name}: nothing is checked"
    );
    let kernel = kernel.with_context(|| format!("{name}: no kernel_name"))?;
    Ok(Test {
        name: name.into(),
        kernel: kernel.into(),
        items,
        group,
        arguments: arguments.into_values().collect(),
    })
}

fn sizes(text: &str, dimensions: usize) -> Result<[u32; 3]> {
    let mut sizes = [1; 3];
    for (size, word) in sizes
        .iter_mut()
        .zip(text.split_whitespace())
        .take(dimensions)
    {
        *size = word.parse()?;
    }
    Ok(sizes)
}

/// The word after a key.
fn setting<'a>(words: &[&'a str], key: &str) -> Result<&'a str> {
    let found = words.iter().skip_while(|word| **word != key).nth(1);
    found.copied().with_context(|| format!("no {key}"))
}

fn sampler_flags(words: &[&str]) -> Result<usize> {
    let position = |key, names: &[&str]| -> Result<usize> {
        let value = setting(words, key)?;
        names.iter().position(|name| *name == value).context(key)
    };
    let modes = [
        "NONE",
        "CLAMP_TO_EDGE",
        "CLAMP",
        "REPEAT",
        "MIRRORED_REPEAT",
    ];
    Ok(position("normalized_coords", &["0", "1"])?
        | position("addressing_mode", &modes)? << 1
        | 0x10 << position("filter_mode", &["NEAREST", "LINEAR"])?)
}

/// `0 image float4 1 2 3 4 image_type 2d image_width 1 ...`, as the buffer of its pixels with a header.
fn image(words: &[&str], is_output: bool, arguments: &mut BTreeMap<usize, Argument>) -> Result<()> {
    ensure!(setting(words, "image_type")? == "2d", "not a 2D image");
    let width: u32 = setting(words, "image_width")?.parse()?;
    let height: u32 = setting(words, "image_height")?.parse()?;
    let values = words[3..]
        .split(|word| *word == "image_type")
        .next()
        .unwrap_or_default();
    let buffer = format!(
        "{} buffer {}[{}] {}",
        words[0],
        words[2],
        width * height,
        values.join(" ")
    );
    argument(&buffer, is_output, arguments)?;
    let pixels = arguments.get_mut(&words[0].parse()?).context("no pixels")?;
    pixels.passing = Passing::Image(header(
        [width, height, 1],
        setting(words, "image_channel_order")?,
        setting(words, "image_channel_data_type")?,
        width as usize * pixels.lanes * pixels.element.size(),
        32,
    ));
    Ok(())
}

/// `0 buffer float4[2] 1 2 3 4 5 6 7 8 tolerance 3 ulp`
fn argument(text: &str, is_output: bool, arguments: &mut BTreeMap<usize, Argument>) -> Result<()> {
    static TYPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^([a-z]+)(\d+)?(?:\[(\d+)\])?$").unwrap());
    let words: Vec<&str> = text.split_whitespace().collect();
    let passing = match words[..] {
        [_, "image", _, ..] => return image(&words, is_output, arguments),
        [index, "sampler", ..] => {
            let flags = format!("{index} ulong {}", sampler_flags(&words)?);
            return argument(&flags, is_output, arguments);
        }
        [_, "buffer", _, "NULL"] => Passing::Local,
        [_, "buffer", ..] => Passing::Buffer,
        _ => Passing::Value,
    };
    let (index, ty, rest) = match &words[..] {
        [index, "buffer", ty, rest @ ..] => (index, ty, rest),
        [index, ty, rest @ ..] if !is_output => (index, ty, rest),
        _ => bail!("expected an index and a type"),
    };
    let ty = TYPE.captures(ty).context("not a type")?;
    let number = |at| {
        ty.get(at)
            .map_or(Ok(1), |digits| digits.as_str().parse::<usize>())
    };
    let element = Element::named(&ty[1])?;
    let lanes = number(2)?;
    let count = lanes * number(3)?;
    let (words, tolerance) = match rest {
        [words @ .., "tolerance", amount, "ulp"] => (words, Tolerance::Ulp(amount.parse()?)),
        [words @ .., "tolerance", amount] => (words, Tolerance::Absolute(amount.parse()?)),
        words => (words, Tolerance::Ulp(0)),
    };
    let values = match words {
        ["NULL"] if !is_output => vec![0; count],
        _ => words
            .iter()
            .map(|word| element.parse(word))
            .collect::<Result<_>>()?,
    };
    ensure!(
        values.len() == count,
        "{} values for {count} elements",
        values.len()
    );
    let blank = Argument {
        element,
        lanes,
        passing,
        input: None,
        output: None,
    };
    let argument = arguments.entry(index.parse()?).or_insert(blank);
    if is_output {
        argument.output = Some((values, tolerance));
    } else {
        argument.input = Some(values);
    }
    let sizes = argument
        .input
        .as_ref()
        .zip(argument.output.as_ref())
        .map(|(input, output)| (input.len(), output.0.len()));
    ensure!(
        (argument.element, argument.lanes) == (element, lanes)
            && sizes.is_none_or(|(input, output)| input == output),
        "the input and the output differ in type"
    );
    Ok(())
}

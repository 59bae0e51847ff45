//! Reads the comment that opens a piglit program test: which kernels to run, on what, and what they must give.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::values::{Element, Tolerance};

/// One launch of one kernel.
#[derive(Debug)]
pub struct Test {
    pub name: String,
    pub kernel: String,
    /// The work-items in all, and in each group. Every test has one dimension.
    pub items: u32,
    pub group: u32,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Copy, Debug)]
pub enum Passing {
    Value,
    Buffer,
    Local,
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
const REQUIREMENTS: [&str; 2] = ["clc_version_min", "require_device_extensions"];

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
    let mut items = 1;
    let mut group = 1;
    let mut arguments = BTreeMap::new();
    let first = |sizes: &str| {
        sizes
            .split_whitespace()
            .next()
            .unwrap_or_default()
            .parse::<u32>()
    };
    for line in lines.filter(|line| !line.is_empty()) {
        let (key, value) = line
            .split_once(':')
            .with_context(|| format!("no key in `{line}`"))?;
        match (key.trim(), value.trim()) {
            ("name", value) => name = value,
            ("kernel_name", value) => kernel = Some(value),
            ("dimensions", "1") => {}
            ("global_size", sizes) => items = first(sizes)?,
            ("local_size", sizes) => group = first(sizes)?,
            (key @ ("arg_in" | "arg_out"), value) => {
                argument(value, key == "arg_out", &mut arguments)
                    .with_context(|| format!("{name}: `{line}`"))?;
            }
            (key, _) if REQUIREMENTS.contains(&key) => {}
            _ => bail!("{name}: `{line}` is not supported"),
        }
    }
    ensure!(
        items > 0 && items.is_multiple_of(group),
        "{name}: {items} work-items do not make groups of {group}"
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

/// `0 buffer float4[2] 1 2 3 4 5 6 7 8 tolerance 3 ulp`
fn argument(text: &str, is_output: bool, arguments: &mut BTreeMap<usize, Argument>) -> Result<()> {
    static TYPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^([a-z]+)(\d+)?(?:\[(\d+)\])?$").unwrap());
    let words: Vec<&str> = text.split_whitespace().collect();
    let passing = match words[..] {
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

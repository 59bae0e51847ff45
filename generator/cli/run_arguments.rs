//! A kernel's arguments as the command line writes them, and its buffers as they are printed.

use std::fs;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustc_apfloat::ieee::Quad;

use super::run_image::{HEADER_BYTES, Image, sampler};
use crate::base::float::{narrow, to_f64};
use crate::base::text::joined;
use crate::base::types::{Scalar, Space, Type};
use crate::compiler::kernels::Parameter;
use crate::device::Argument;

/// The most bytes in one buffer.
const LARGEST: usize = 1 << 30;

pub struct Given<'a> {
    pub parameter: &'a Parameter,
    /// Of the value, or of a buffer's elements. A buffer of structs is one of bytes.
    ty: Type,
    bytes: Vec<u8>,
    /// If it is one, its bytes start with its header.
    pub image: Option<Image>,
}

/// The bits of a number, which must fit the type.
fn number(text: &str, scalar: Scalar) -> Result<u64> {
    let wrong = || anyhow!("`{text}` is not a value of the type {}", scalar.c_name());
    if scalar.is_float() {
        return Ok(narrow(text.parse::<Quad>().map_err(|_| wrong())?, scalar).bits);
    }
    let value = text
        .strip_prefix("0x")
        .map_or_else(|| text.parse(), |digits| i128::from_str_radix(digits, 16));
    value
        .ok()
        .filter(|value| (scalar.least()..=scalar.greatest()).contains(value))
        .map(|value| value as u64)
        .ok_or_else(wrong)
}

/// Numbers and ranges, with commas between them.
fn numbers(text: &str, scalar: Scalar) -> Result<Vec<u64>> {
    let mut all = Vec::new();
    for item in text.split(',').map(str::trim) {
        let Some((from, to)) = item.split_once("..") else {
            all.push(number(item, scalar)?);
            continue;
        };
        let ends = from.parse::<i32>().ok().zip(to.parse::<i32>().ok());
        let range = ends
            .map(|(from, to)| from..to)
            .filter(|range| (1..LARGEST / 8).contains(&range.len()));
        for value in range
            .with_context(|| format!("`{item}` is not a range of whole numbers, such as 0..16"))?
        {
            all.push(number(&value.to_string(), scalar)?);
        }
    }
    Ok(all)
}

/// The bytes of numbers, or of the file after an `@`. Each element of `ty` takes the room that it has in memory.
fn values(text: &str, ty: &Type) -> Result<Vec<u8>> {
    if let Some(path) = text.strip_prefix('@') {
        return fs::read(path).with_context(|| format!("cannot read {path}"));
    }
    let scalar = ty.element().unwrap_or(Scalar::U8);
    let values = numbers(text, scalar)?;
    let lanes = usize::from(ty.lanes());
    ensure!(
        values.len().is_multiple_of(lanes),
        "each {} takes {lanes} numbers",
        ty.c_name()
    );
    let element = |lanes: &[u64]| {
        let bytes = lanes
            .iter()
            .flat_map(|lane| lane.to_le_bytes().into_iter().take(scalar.bytes()));
        bytes
            .chain(std::iter::repeat(0))
            .take(ty.size())
            .collect::<Vec<_>>()
    };
    Ok(values.chunks(lanes).flat_map(element).collect())
}

impl<'a> Given<'a> {
    pub fn parse(parameter: &'a Parameter, text: &str) -> Result<Self> {
        match parameter.base_type.as_str() {
            "sampler_t" => Ok(Self {
                parameter,
                ty: Scalar::U64.into(),
                bytes: sampler(text)?.to_le_bytes().into(),
                image: None,
            }),
            kind if kind.starts_with("image") && kind.ends_with("_t") => {
                Self::image(parameter, text)
            }
            _ => Self::numbers(parameter, text),
        }
    }

    fn image(parameter: &'a Parameter, text: &str) -> Result<Self> {
        let (image, pixels) = Image::parse(&parameter.base_type, text)?;
        let ty = image.scalar.into();
        let size = image.bytes().filter(|&size| size <= LARGEST);
        let size = size.context("the image is over 1 GiB")?;
        let pixels = pixels.map_or_else(|| Ok(vec![0; size]), |text| values(text, &ty))?;
        ensure!(
            pixels.len() == size,
            "the image takes {} numbers, which are {size} bytes, and not {} bytes",
            size / image.scalar.bytes(),
            pixels.len()
        );
        Ok(Self {
            parameter,
            ty,
            bytes: [image.header(), pixels].concat(),
            image: Some(image),
        })
    }

    fn numbers(parameter: &'a Parameter, text: &str) -> Result<Self> {
        let ty = match (&parameter.ty, parameter.space) {
            (Some(ty), _) => ty.clone(),
            (None, Some(_)) => Scalar::U8.into(),
            (None, None) => {
                bail!("only numbers, vectors, pointers, images and samplers can be passed")
            }
        };
        let count = text
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'));
        let bytes = match (count, parameter.space) {
            (Some(count), Some(_)) => {
                let count = count
                    .parse::<usize>()
                    .ok()
                    .filter(|count| (1..=LARGEST / ty.size()).contains(count));
                vec![
                    0;
                    ty.size()
                        * count.with_context(|| format!(
                            "`{text}` is not a length that fits, such as [64]"
                        ))?
                ]
            }
            (_, Some(Space::Local)) => bail!("local memory takes only a length, such as [64]"),
            _ => values(text, &ty)?,
        };
        ensure!(
            bytes.len().is_multiple_of(ty.size()),
            "{} bytes do not fill whole elements",
            bytes.len()
        );
        ensure!(
            parameter.space.is_some() || bytes.len() == ty.size(),
            "it takes one {}",
            ty.c_name()
        );
        Ok(Self {
            parameter,
            ty,
            bytes,
            image: None,
        })
    }

    pub fn elements(&self) -> usize {
        self.bytes.len() / self.ty.size()
    }

    pub fn is_output(&self) -> bool {
        self.parameter.space == Some(Space::Global) && !self.parameter.is_const
    }

    pub fn argument(&mut self, is_for_cuda: bool) -> Argument<'_> {
        match self.parameter.space {
            None => Argument::Value(&self.bytes),
            Some(Space::Local) if is_for_cuda => Argument::Dynamic(self.bytes.len() as u32),
            Some(Space::Local) => Argument::Local(self.bytes.len() as u32),
            Some(_) => Argument::Buffer(&mut self.bytes),
        }
    }

    /// Each float has the fewest digits that tell it from its neighbours.
    pub fn contents(&self) -> String {
        let scalar = self.ty.element().unwrap_or(Scalar::U8);
        let lane = |bytes: &[u8]| {
            let bits = bytes
                .iter()
                .rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            match scalar {
                Scalar::F64 => format!("{:?}", to_f64(bits, scalar)),
                _ if scalar.is_float() => format!("{:?}", to_f64(bits, scalar) as f32),
                _ => scalar.integer_value(bits).to_string(),
            }
        };
        let (start, size, lanes) = match &self.image {
            Some(image) => (HEADER_BYTES, image.pixel_bytes(), image.numbers),
            None => (0, self.ty.size(), self.ty.lanes().into()),
        };
        let element = |bytes: &[u8]| {
            let text = joined(bytes.chunks(scalar.bytes()).take(lanes).map(lane));
            if lanes == 1 {
                text
            } else {
                format!("({text})")
            }
        };
        joined(self.bytes[start..].chunks(size).map(element))
    }
}

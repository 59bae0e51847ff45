//! NumPy's `.npy` files.

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

use super::array::{Array, Contents};
use super::number;
use crate::base::types::Scalar;

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// Its values as `scalar`, in C's order. For a buffer of structs, which has none, it gives the bytes of each item.
pub fn read(file: &[u8], scalar: Option<Scalar>) -> Result<Contents> {
    ensure!(file.starts_with(MAGIC), "it is not a .npy file");
    let mut data = file;
    let header = NpyHeader::from_reader(&mut data).context("its header is damaged")?;
    ensure!(
        !header.uses_pickled_array(),
        "it holds Python objects, and not numbers"
    );
    let dtype = header.dtype();
    let mut shape: Vec<usize> = header
        .shape()
        .iter()
        .map(|&extent| extent as usize)
        .collect();
    let item = dtype.num_bytes().unwrap_or(0);
    let size = shape
        .iter()
        .try_fold(item, |size, &extent| size.checked_mul(extent));
    ensure!(
        size == Some(data.len()),
        "its {} bytes of data are not one array of the shape {shape:?}",
        data.len()
    );
    ensure!(!data.is_empty(), "its array is empty");
    let mut bytes = match header.order() {
        Order::C => data.to_vec(),
        Order::Fortran => in_c_order(data, &shape, item),
    };
    let Some(scalar) = scalar else {
        ensure!(
            !dtype.descr().contains("'>"),
            "its items are big-endian, and the device is not"
        );
        return Ok(Contents::Bytes(bytes));
    };

    let unsuited = || {
        format!(
            "its items are {}, and not numbers that OpenCL has",
            dtype.descr()
        )
    };
    let DType::Plain(plain) = &dtype else {
        bail!(unsuited())
    };
    let bits = 8 * item as u32;
    let stored = match plain.type_char() {
        TypeChar::Bool | TypeChar::Uint => Scalar::integer(false, bits),
        TypeChar::Int => Scalar::integer(true, bits),
        TypeChar::Float => Scalar::float(bits),
        TypeChar::Complex => {
            shape.push(2);
            Scalar::float(bits / 2)
        }
        _ => None,
    };
    let stored = stored.with_context(unsuited)?;
    if plain.endianness() == Endianness::Big {
        bytes.chunks_mut(stored.bytes()).for_each(<[u8]>::reverse);
    }
    let mut array = Array {
        shape: Some(shape),
        ..Array::empty(scalar)
    };
    if stored == scalar {
        array.bytes = bytes;
    } else {
        for (at, value) in bytes.chunks(stored.bytes()).enumerate() {
            let converted = number::convert(number::load(value), stored, scalar);
            array.push(converted.with_context(|| format!("element {at}"))?)?;
        }
    }
    Ok(Contents::Numbers(array))
}

/// In Fortran's order, the first index changes fastest.
fn in_c_order(data: &[u8], shape: &[usize], item: usize) -> Vec<u8> {
    let place = |mut index: usize| {
        shape.iter().rev().fold(0, |place, &extent| {
            let coordinate = index % extent;
            index /= extent;
            place * extent + coordinate
        })
    };
    let items = (0..data.len() / item).map(|index| &data[place(index) * item..][..item]);
    items.flatten().copied().collect()
}

pub fn write(array: &Array) -> Result<Vec<u8>> {
    let Array {
        scalar,
        bytes,
        shape,
    } = array;
    let kind = match scalar {
        _ if scalar.is_float() => 'f',
        _ if scalar.is_signed() => 'i',
        _ => 'u',
    };
    let shape = shape.clone().unwrap_or(vec![bytes.len() / scalar.bytes()]);
    let mut file = WriteOptions::<u8>::new()
        .dtype(DType::Plain(format!("<{kind}{}", scalar.bytes()).parse()?))
        .shape(&Vec::from_iter(shape.iter().map(|&extent| extent as u64)))
        .writer(Vec::new())
        .write_header_only()?;
    file.extend(bytes);
    Ok(file)
}

//! How one call's values lie in memory. Outside memory, a row is one word of bits for each scalar.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::base::types::Scalar;

/// A scalar, a vector, or all that a pointer points at.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    pub scalar: Scalar,
    pub count: usize,
    pub offset: usize,
    /// The only values that are drawn for it, unless this is empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tried: Vec<u64>,
}

/// Each field is aligned to its size.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Row {
    pub fields: Vec<Field>,
}

impl Field {
    /// Three lanes take the room of four.
    pub fn size(&self) -> usize {
        self.scalar.bytes() * self.count.next_power_of_two()
    }
}

impl Row {
    /// Gives the new field's offset.
    pub fn add(&mut self, scalar: Scalar, count: usize) -> usize {
        let field = Field {
            scalar,
            count,
            offset: 0,
            tried: Vec::new(),
        };
        let offset = self.end().next_multiple_of(field.size());
        self.fields.push(Field { offset, ..field });
        offset
    }

    /// The field that each word belongs to.
    pub fn owners(&self) -> impl Iterator<Item = &Field> {
        self.fields
            .iter()
            .flat_map(|field| std::iter::repeat_n(field, field.count))
    }

    /// The type of each word.
    pub fn scalars(&self) -> impl Iterator<Item = Scalar> {
        self.owners().map(|field| field.scalar)
    }

    pub fn words(&self) -> usize {
        self.fields.iter().map(|field| field.count).sum()
    }

    fn end(&self) -> usize {
        self.fields
            .last()
            .map_or(0, |field| field.offset + field.size())
    }

    /// The bytes from one row to the next.
    pub fn stride(&self) -> usize {
        self.end()
            .max(1)
            .next_multiple_of(self.fields.iter().map(Field::size).max().unwrap_or(1))
    }

    /// The bytes of each word.
    fn places(&self) -> Vec<Range<usize>> {
        let words = |field: &Field| {
            let offset = field.offset;
            let size = field.scalar.bytes();
            (0..field.count).map(move |at| offset + at * size..offset + (at + 1) * size)
        };
        self.fields.iter().flat_map(words).collect()
    }

    /// From a row of words for each call.
    pub fn pack(&self, words: &[u64], rows: usize) -> Vec<u8> {
        let width = self.words();
        let columns = (0..width).map(|at| words.iter().skip(at).step_by(width));
        self.pack_columns(columns, rows)
    }

    /// From a column for each word.
    pub fn pack_columns<'a>(
        &self,
        columns: impl IntoIterator<Item = impl IntoIterator<Item = &'a u64>>,
        rows: usize,
    ) -> Vec<u8> {
        let stride = self.stride();
        let mut bytes = vec![0; rows * stride];
        for (place, column) in self.places().into_iter().zip(columns) {
            let each = bytes.chunks_exact_mut(stride).zip(column);
            match place.len() {
                // A sweep of all floats spends time here, so they have a loop that calls nothing.
                4 => each.for_each(|(row, &word)| {
                    row[place.start..][..4].copy_from_slice(&(word as u32).to_le_bytes())
                }),
                size => each.for_each(|(row, word)| {
                    row[place.clone()].copy_from_slice(&word.to_le_bytes()[..size])
                }),
            }
        }
        bytes
    }

    pub fn unpack(&self, bytes: &[u8]) -> Vec<u64> {
        let columns = self.unpack_columns(bytes);
        let rows = 0..bytes.len() / self.stride();
        rows.flat_map(|at| columns.iter().map(move |column| column[at]))
            .collect()
    }

    pub fn unpack_columns(&self, bytes: &[u8]) -> Vec<Vec<u64>> {
        let word = |bytes: &[u8]| match bytes.try_into() {
            Ok(four) => u32::from_le_bytes(four).into(),
            Err(_) => bytes
                .iter()
                .rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let column = |place: Range<usize>| {
            let rows = bytes.chunks_exact(self.stride());
            rows.map(|row| word(&row[place.clone()])).collect()
        };
        self.places().into_iter().map(column).collect()
    }
}

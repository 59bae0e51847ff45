//! How one call's values lie in memory. Outside memory, a row is one word of bits for each scalar.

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
    fn places(&self) -> Vec<std::ops::Range<usize>> {
        let words = |field: &Field| {
            let offset = field.offset;
            let size = field.scalar.bytes();
            (0..field.count).map(move |at| offset + at * size..offset + (at + 1) * size)
        };
        self.fields.iter().flat_map(words).collect()
    }

    pub fn pack(&self, words: &[u64], rows: usize) -> Vec<u8> {
        let places = self.places();
        let mut bytes = vec![0; rows * self.stride()];
        for (row, words) in bytes
            .chunks_exact_mut(self.stride())
            .zip(words.chunks_exact(places.len().max(1)))
        {
            for (place, word) in places.iter().zip(words) {
                row[place.clone()].copy_from_slice(&word.to_le_bytes()[..place.len()]);
            }
        }
        bytes
    }

    pub fn unpack(&self, bytes: &[u8]) -> Vec<u64> {
        let places = self.places();
        let word = |bytes: &[u8]| {
            bytes
                .iter()
                .rfold(0, |word, &byte| word << 8 | u64::from(byte))
        };
        bytes
            .chunks_exact(self.stride())
            .flat_map(|row| places.iter().map(move |place| word(&row[place.clone()])))
            .collect()
    }
}

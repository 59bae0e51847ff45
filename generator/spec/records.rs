//! The shape of a spec file. `docs/spec-language.md` says what each key means.

use std::fmt;

use indexmap::IndexMap;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor, value};
use serde::{Deserialize, Serialize};
use toml::Spanned;

/// The newest format that this version reads.
pub const FORMAT: u32 = 1;

pub type Str = Spanned<String>;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct SpecFile {
    pub format: Option<Spanned<u32>>,
    pub builtin: Vec<Spanned<Function>>,
    pub helper: Vec<Spanned<Function>>,
    pub sets: IndexMap<String, Spanned<Vec<Item>>>,
    pub constants: IndexMap<String, Str>,
    pub tables: IndexMap<String, Table>,
    pub types: IndexMap<String, Alias>,
}

#[derive(Debug, Deserialize)]
pub struct Function {
    pub signature: Str,
    #[serde(default)]
    pub doc: String,
    #[serde(default, rename = "for")]
    pub axes: IndexMap<String, Spanned<Item>>,
    #[serde(rename = "where")]
    pub filter: Option<Str>,
    pub requires: Option<Str>,
    pub body: Option<Str>,
    pub intrinsic: Option<Str>,
    pub ptx: Option<Str>,
    pub import: Option<Str>,
    pub import_variable: Option<Str>,
    #[serde(default)]
    pub variant: Vec<Spanned<Variant>>,
    #[serde(default)]
    pub examples: Vec<Str>,
    pub domain: Option<Str>,
    #[serde(default)]
    pub accuracy: IndexMap<String, Spanned<Accuracy>>,
    #[serde(default)]
    pub typical: IndexMap<Str, Vec<f64>>,
    #[serde(default)]
    pub tried: IndexMap<Str, Vec<i64>>,
    pub inline: Option<bool>,
    #[serde(default)]
    pub device_only: bool,
    pub effects: Option<Spanned<Effects>>,
    pub vectors: Option<Spanned<Vectors>>,
    #[serde(default)]
    pub broadcast: Vec<Str>,
    #[serde(default)]
    pub uniform: Vec<Str>,
    #[serde(default)]
    pub packed: Vec<Spanned<Variant>>,
    pub replace: Option<Spanned<bool>>,
    pub header: Option<Spanned<bool>>,
    pub mangle: Option<Spanned<bool>>,
    pub surface: Option<Str>,
    pub numbered: Option<Spanned<bool>>,
}

#[derive(Debug, Deserialize)]
pub struct Variant {
    pub when: Option<Str>,
    #[serde(default)]
    pub doc: String,
    pub lanes: Option<Spanned<Item>>,
    pub body: Option<Str>,
    pub intrinsic: Option<Str>,
    pub ptx: Option<Str>,
    pub import: Option<Str>,
    pub import_variable: Option<Str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Vectors {
    Lanewise,
    Mask,
}

/// What a function does besides giving a result. Each level allows the ones before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effects {
    #[default]
    None,
    Reads,
    Writes,
    /// It synchronises with other work-items.
    Convergent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Accuracy {
    /// The error allowed. `inf` where there is no limit.
    pub ulp: f64,
    pub absolute: Option<f64>,
    pub measured: Option<f64>,
    /// The arguments that give the measured error.
    pub worst: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Table {
    #[serde(rename = "type")]
    pub element: Str,
    pub values: Str,
    pub fit: Option<Fit>,
}

/// Where a table's values came from.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Fit {
    pub like: Option<String>,
    pub define: Option<String>,
    pub function: Option<String>,
    pub interval: Option<[String; 2]>,
    pub degree: Option<u8>,
    pub powers: Option<Vec<u8>>,
    pub plus: Option<String>,
    #[serde(default)]
    pub fixed: Vec<String>,
    pub error: Option<FitError>,
    pub weight: Option<String>,
    pub precision: Option<Vec<u8>>,
    pub digits: Option<String>,
    pub parts: Option<String>,
    pub sampled: Option<bool>,
}

impl Fit {
    /// Takes from `base` what is approximated and how. The powers and their precisions stay this fit's own.
    pub fn inherit(&mut self, base: &Self) {
        let base = base.clone();
        self.define = self.define.take().or(base.define);
        self.function = self.function.take().or(base.function);
        self.interval = self.interval.take().or(base.interval);
        self.plus = self.plus.take().or(base.plus);
        self.sampled = self.sampled.or(base.sampled);
        if self.error.is_none() && self.weight.is_none() {
            (self.error, self.weight) = (base.error, base.weight);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FitError {
    Relative,
    Absolute,
}

#[derive(Debug, Deserialize)]
pub struct Alias {
    pub is: Str,
    pub mangled: Str,
}

/// An axis, or one of its values. Serde's `untagged` would lose the places of errors.
#[derive(Clone, Debug)]
pub enum Item {
    Bool(bool),
    Int(i64),
    Str(String),
    List(Vec<Item>),
    Record(IndexMap<String, Item>),
}

impl<'de> Deserialize<'de> for Item {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ItemVisitor)
    }
}

struct ItemVisitor;

impl<'de> Visitor<'de> for ItemVisitor {
    type Value = Item;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a string, an integer, a boolean, a list or a table")
    }

    fn visit_bool<E>(self, value: bool) -> Result<Item, E> {
        Ok(Item::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Item, E> {
        Ok(Item::Int(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Item, E> {
        Ok(Item::Str(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Item, A::Error> {
        Vec::deserialize(value::SeqAccessDeserializer::new(items)).map(Item::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Item, A::Error> {
        IndexMap::deserialize(value::MapAccessDeserializer::new(fields)).map(Item::Record)
    }
}

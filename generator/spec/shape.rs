//! Fits TOML values to records. It is a deserializer of our own, so that each mismatch is worded in a spec's terms.

use std::cell::RefCell;
use std::fmt;
use std::ops::Range;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{
    self, DeserializeOwned, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor,
};
use serde_spanned::de::{SpannedDeserializer, is_spanned};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::base::diagnostic::nearest;
use crate::base::types::Scalar;

/// Why a value does not fit.
#[derive(Debug)]
pub struct Mismatch {
    pub message: String,
    pub help: Option<String>,
    /// Of the innermost value or key at fault.
    pub place: Option<Range<usize>>,
    /// Whether reading went on with the key that was surely meant.
    pub is_mended: bool,
}

/// Gives the record, or the first value that does not fit. Unknown keys do not stop it, and go to `unknown_keys`.
pub fn fit<T: DeserializeOwned>(
    root: &Spanned<DeValue<'_>>,
    unknown_keys: &mut Vec<Mismatch>,
) -> Result<T, Mismatch> {
    let found = RefCell::default();
    let record = T::deserialize(Node {
        value: root,
        unknown_keys: &found,
    });
    unknown_keys.extend(found.take());
    record
}

impl Mismatch {
    fn new(message: String, help: Option<String>) -> Self {
        Self {
            message,
            help,
            place: None,
            is_mended: false,
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Mismatch {}

impl de::Error for Mismatch {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message.to_string(), None)
    }

    fn missing_field(key: &'static str) -> Self {
        Self::custom(format!("missing key `{key}`"))
    }

    fn unknown_variant(found: &str, known: &'static [&'static str]) -> Self {
        let help =
            nearest(found, known.iter().copied()).map(|meant| format!("did you mean `{meant}`?"));
        Self::new(
            format!("expected one of {}, found `{found}`", known.join(", ")),
            help,
        )
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::custom(format!("expected {expected}, found {found}"))
    }

    fn invalid_value(found: Unexpected<'_>, _: &dyn Expected) -> Self {
        Self::custom(format!("{found} is out of range here"))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    String,
    Integer,
    Float,
    Boolean,
    Date,
    List,
    Table,
}

impl Shape {
    fn of(value: &DeValue<'_>) -> Self {
        match value {
            DeValue::String(_) => Self::String,
            DeValue::Integer(_) => Self::Integer,
            DeValue::Float(_) => Self::Float,
            DeValue::Boolean(_) => Self::Boolean,
            DeValue::Datetime(_) => Self::Date,
            DeValue::Array(_) => Self::List,
            DeValue::Table(_) => Self::Table,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Integer => "an integer",
            Self::Float => "a number",
            Self::Boolean => "true or false",
            Self::Date => "a date",
            Self::List => "a list",
            Self::Table => "a table",
        }
    }
}

#[derive(Clone, Copy)]
struct Node<'a> {
    value: &'a Spanned<DeValue<'a>>,
    unknown_keys: &'a RefCell<Vec<Mismatch>>,
}

impl<'a> Node<'a> {
    fn placed<T>(self, result: Result<T, Mismatch>) -> Result<T, Mismatch> {
        result.map_err(|error| Mismatch {
            place: error.place.clone().or(Some(self.value.span())),
            ..error
        })
    }

    fn expect(self, wanted: Shape) -> Result<(), Mismatch> {
        let found = Shape::of(self.value.get_ref());
        let help = match (wanted, found) {
            (Shape::Float, Shape::Integer) => return Ok(()),
            _ if wanted == found => return Ok(()),
            (Shape::List, Shape::Table) => Some("write the heading with double brackets: [[...]]"),
            (Shape::String, _) => Some("put it in quotes"),
            _ => None,
        };
        let message = format!("expected {}, found {}", wanted.name(), found.name());
        self.placed(Err(Mismatch::new(message, help.map(String::from))))
    }

    /// The known key that a key of this table stands for. Any other is reported.
    fn known_key(
        self,
        key: &str,
        place: Range<usize>,
        table: &DeTable<'_>,
        known: &[&str],
    ) -> Option<String> {
        if known.contains(&key) {
            return Some(key.into());
        }
        let meant = nearest(key, known.iter().copied());
        let help = match meant {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("the keys here are {}", known.join(", ")),
        };
        let error = Mismatch::new(format!("unknown key `{key}`"), Some(help));
        self.unknown_keys.borrow_mut().push(Mismatch {
            place: Some(place),
            is_mended: meant.is_some(),
            ..error
        });
        meant
            .filter(|meant| !table.contains_key(*meant))
            .map(String::from)
    }

    /// With no `known` keys, any will do.
    fn visit_table<'de, V: Visitor<'de>>(
        self,
        table: &'a DeTable<'a>,
        known: Option<&[&str]>,
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        let mut entries = indexmap::IndexMap::new();
        for (key, value) in table {
            let name = match known {
                Some(known) => self.known_key(key.get_ref(), key.span(), table, known),
                None => Some(key.get_ref().to_string()),
            };
            entries.extend(name.map(|name| {
                (
                    name.clone(),
                    (
                        Spanned::new(key.span(), DeValue::String(name.into())),
                        value,
                    ),
                )
            }));
        }
        let node = |value| Node {
            value,
            unknown_keys: self.unknown_keys,
        };
        visitor.visit_map(MapDeserializer::new(
            entries
                .values()
                .map(|(key, value)| (node(key), node(value))),
        ))
    }
}

impl IntoDeserializer<'_, Mismatch> for Node<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! shaped {
    ($($shape:ident: $($method:ident)+;)+) => {$($(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
            self.expect(Shape::$shape)?;
            self.deserialize_any(visitor)
        }
    )+)+};
}

impl<'de> Deserializer<'de> for Node<'_> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        let too_large = || de::Error::custom("this number is too large");
        self.placed(match self.value.get_ref() {
            DeValue::String(text) => visitor.visit_str(text),
            DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
                .map_or_else(|_| Err(too_large()), |number| visitor.visit_i64(number)),
            DeValue::Float(number) => match number.as_str().parse::<f64>() {
                Ok(value) if !value.is_infinite() || number.as_str().contains("inf") => {
                    visitor.visit_f64(value)
                }
                _ => Err(too_large()),
            },
            DeValue::Boolean(flag) => visitor.visit_bool(*flag),
            DeValue::Datetime(_) => Err(Mismatch::new(
                "no key takes a date".into(),
                Some("put it in quotes".into()),
            )),
            DeValue::Array(items) => visitor.visit_seq(SeqDeserializer::new(
                items.iter().map(|value| Node { value, ..self }),
            )),
            DeValue::Table(table) => self.visit_table(table, None, visitor),
        })
    }

    shaped! {
        String: deserialize_str deserialize_string deserialize_char deserialize_identifier;
        Integer: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64;
        Integer: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64;
        Float: deserialize_f32 deserialize_f64;
        Boolean: deserialize_bool;
        List: deserialize_seq;
        Table: deserialize_map;
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_some(self)
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        if self
            .value
            .get_ref()
            .as_array()
            .is_some_and(|items| items.len() != length)
        {
            return self.placed(Err(de::Error::custom(format!(
                "expected a list of {length}"
            ))));
        }
        self.deserialize_seq(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        match self.value.get_ref() {
            _ if is_spanned(name) => {
                visitor.visit_map(SpannedDeserializer::new(self, self.value.span()))
            }
            DeValue::Table(table) => self.placed(self.visit_table(table, Some(keys), visitor)),
            _ => self.deserialize_map(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        if name == "ByType" {
            let is_typed = |table: &DeTable<'_>| {
                !table.is_empty()
                    && table
                        .keys()
                        .all(|key| Scalar::from_name(key.get_ref()).is_some())
            };
            let variant = if self.value.get_ref().as_table().is_some_and(is_typed) {
                "Each"
            } else {
                "One"
            };
            return visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(
                [(variant, self)].into_iter(),
            )));
        }
        self.expect(Shape::String)?;
        self.placed(
            visitor.visit_enum(
                self.value
                    .get_ref()
                    .as_str()
                    .unwrap_or_default()
                    .into_deserializer(),
            ),
        )
    }

    serde::forward_to_deserialize_any! {
        bytes byte_buf unit unit_struct newtype_struct tuple_struct ignored_any
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::records::SpecFile;

    fn messages(text: &str) -> Vec<String> {
        let table = DeTable::parse(text).unwrap();
        let mut errors = Vec::new();
        let fitted = fit::<SpecFile>(
            &Spanned::new(table.span(), DeValue::Table(table.into_inner())),
            &mut errors,
        );
        errors.extend(fitted.err());
        errors
            .iter()
            .map(|error| format!("{}: {error}", &text[error.place.clone().unwrap()]))
            .collect()
    }

    #[test]
    fn a_mismatch_has_its_place_and_no_name_from_rust() {
        for (line, message) in [
            ("accuracy.f32 = 2", "2: expected a table, found an integer"),
            ("accuracy.f32 = {}", "{}: missing key `ulp`"),
            (
                "inline = 'no'",
                "'no': expected true or false, found a string",
            ),
            (
                "vectors = 'all'",
                "'all': expected one of lanewise, mask, found `all`",
            ),
            (
                "tried.x = [1.5]",
                "1.5: expected an integer, found a number",
            ),
            ("bdoy = 'x'", "bdoy: unknown key `bdoy`"),
        ] {
            assert_eq!(
                messages(&format!("[[builtin]]\nsignature = 'f()'\n{line}")),
                [message]
            );
        }
        let table = |fit: &str| {
            messages(&format!(
                "tables.A = {{ type = '', values = '', fit = {{ {fit} }} }}"
            ))
        };
        assert_eq!(
            table("degree = 300"),
            ["300: integer `300` is out of range here"]
        );
        assert_eq!(table("interval = ['0']"), ["['0']: expected a list of 2"]);
    }
}

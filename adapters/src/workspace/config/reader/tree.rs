//! Settings before they have types: keys in their order, and scalars with their spelling.

use crate::Result;
use crate::workspace::config::bad;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

pub(super) enum Tree {
    /// What YAML takes it for, and how it is written, as the model `4.10` is not the number 4.1.
    Scalar(Value, String),
    List(Vec<Tree>),
    Map(Vec<(Tree, Tree)>),
}

fn options() -> serde_saphyr::Options {
    serde_saphyr::options! { strict_booleans: true, with_snippet: false }
}

fn unreadable(error: serde_saphyr::Error) -> crate::Error {
    bad(error.render_with_formatter(&serde_saphyr::UserMessageFormatter))
}

/// A YAML text exactly as it is.
pub(crate) fn parse(text: &str) -> Result<Value> {
    serde_saphyr::from_str_with_options(text, options()).map_err(unreadable)
}

impl Tree {
    /// The parser gives a scalar's spelling only to a reader that asks for text, so a first pass finds the scalars.
    pub fn of_text(text: &str) -> Result<Tree> {
        match parse(text)? {
            Value::Null => Ok(Value::Null.into()),
            shape => serde_saphyr::with_deserializer_from_str_with_options(text, options(), |parser| {
                Shape(&shape).deserialize(parser)
            })
            .map_err(unreadable),
        }
    }
}

impl From<Value> for Tree {
    fn from(value: Value) -> Tree {
        match value {
            Value::Array(items) => Tree::List(items.into_iter().map(Tree::from).collect()),
            Value::Object(entries) => {
                Tree::Map(entries.into_iter().map(|(key, value)| (Value::from(key).into(), value.into())).collect())
            }
            Value::String(text) => Tree::Scalar(text.as_str().into(), text),
            scalar => Tree::Scalar(scalar.clone(), scalar.to_string()),
        }
    }
}

struct Shape<'a>(&'a Value);

impl<'de> DeserializeSeed<'de> for Shape<'_> {
    type Value = Tree;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> std::result::Result<Tree, D::Error> {
        match self.0 {
            Value::Array(_) => parser.deserialize_seq(self),
            Value::Object(_) => parser.deserialize_map(self),
            Value::Null | Value::String(_) => IgnoredAny::deserialize(parser).map(|_| self.0.clone().into()),
            scalar => Ok(Tree::Scalar(scalar.clone(), String::deserialize(parser)?)),
        }
    }
}

impl<'de> Visitor<'de> for Shape<'_> {
    type Value = Tree;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list or a mapping")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> std::result::Result<Tree, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(Shape(&self.0[items.len()]))? {
            items.push(item);
        }
        Ok(Tree::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> std::result::Result<Tree, A::Error> {
        let mut entries = Vec::new();
        while let Some(key) = access.next_key::<String>()? {
            let value = access.next_value_seed(Shape(&self.0[&key]))?;
            entries.push((Value::from(key).into(), value));
        }
        Ok(Tree::Map(entries))
    }
}

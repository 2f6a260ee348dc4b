//! Gives each setting the type that its key calls for, whether or not it is quoted, and in whatever case.

use super::fixed_word;
use super::tree::Tree;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde_json::Value;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct Mistake {
    message: String,
    names_key: bool,
}

impl de::Error for Mistake {
    fn custom<T: std::fmt::Display>(message: T) -> Mistake {
        Mistake { message: message.to_string(), names_key: false }
    }
}

pub(super) fn read<T: DeserializeOwned>(tree: &Tree, path: &str) -> Result<T, Mistake> {
    T::deserialize(Setting { tree, path: path.into() })
}

struct Setting<'a> {
    tree: &'a Tree,
    /// Such as `notifier.poll_ms`; empty for the whole file.
    path: String,
}

impl<'a> Setting<'a> {
    fn is_null(&self) -> bool {
        matches!(self.tree, Tree::Scalar(Value::Null, _))
    }

    fn text(&self) -> Option<&'a str> {
        match self.tree {
            Tree::Scalar(value, text) if !value.is_null() => Some(text),
            _ => None,
        }
    }

    fn must_be(&self, wanted: &str) -> Mistake {
        let found = match self.tree {
            Tree::Scalar(Value::Null, _) => "empty".into(),
            Tree::Scalar(_, text) => format!("{:?}", text.chars().take(60).collect::<String>()),
            Tree::List(_) => "a list".into(),
            Tree::Map(_) => "a mapping".into(),
        };
        let key = if self.path.is_empty() { "the file".into() } else { format!("`{}`", self.path) };
        Mistake { message: format!("{key} must be {wanted}, but is {found}"), names_key: true }
    }

    fn locate(&self, mistake: Mistake) -> Mistake {
        if mistake.names_key || self.path.is_empty() {
            return mistake;
        }
        Mistake { message: format!("`{}`: {mistake}", self.path), names_key: true }
    }

    fn whole_number(&self, most: u64) -> Result<u64, Mistake> {
        let unquoted = if let Tree::Scalar(value, _) = self.tree { value.as_u64() } else { None };
        match unquoted.or_else(|| self.text()?.trim().parse().ok()) {
            Some(number) if number <= most => Ok(number),
            Some(_) => Err(self.must_be(&format!("at most {most}"))),
            None => Err(self.must_be("a whole number in plain digits")),
        }
    }

    fn child(&self, tree: &'a Tree) -> Setting<'a> {
        Setting { tree, path: self.path.clone() }
    }

    fn entry(&self, (key, tree): &'a (Tree, Tree)) -> (Setting<'a>, Setting<'a>) {
        let key = self.child(key);
        let dot = if self.path.is_empty() { "" } else { "." };
        let path = [&self.path, dot, key.text().unwrap_or_default()].concat();
        (key, Setting { tree, path })
    }
}

impl<'de> IntoDeserializer<'de, Mistake> for Setting<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Setting<'_> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match self.tree {
            Tree::Scalar(value, _) => value.clone().deserialize_any(visitor).map_err(de::Error::custom),
            Tree::List(_) => self.deserialize_seq(visitor),
            Tree::Map(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match self.text().unwrap_or_default().trim().to_lowercase().as_str() {
            "true" | "yes" | "on" => visitor.visit_bool(true),
            "false" | "no" | "off" => visitor.visit_bool(false),
            _ => Err(self.must_be("true or false")),
        }
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_u64(self.whole_number(u32::MAX.into())?)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_u64(self.whole_number(u64::MAX)?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_str(self.text().ok_or_else(|| self.must_be("a text"))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self.child(self.tree)) }
            .map_err(|mistake| self.locate(mistake))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let items = match self.tree {
            Tree::List(items) => items.as_slice(),
            _ if self.is_null() => &[],
            _ => return Err(self.must_be("a list, as in `[a, b]`")),
        };
        let items = SeqDeserializer::new(items.iter().map(|item| self.child(item)));
        visitor.visit_seq(items).map_err(|mistake| self.locate(mistake))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let entries = match self.tree {
            Tree::Map(entries) => entries.as_slice(),
            _ if self.is_null() => &[],
            _ => return Err(self.must_be("a mapping, as in `key: value`")),
        };
        let entries = MapDeserializer::new(entries.iter().map(|entry| self.entry(entry)));
        visitor.visit_map(entries).map_err(|mistake| self.locate(mistake))
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Mistake> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, words: &[&str], visitor: V) -> Result<V::Value, Mistake> {
        let word = self.text().map(|word| fixed_word(word, words)).filter(|word| words.contains(&word.as_str()));
        let word = word.ok_or_else(|| self.must_be(&format!("one of {}", words.join(", "))))?;
        visitor.visit_enum(word.into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any
    }
}

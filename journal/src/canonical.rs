//! RFC 8785 JSON and BLAKE3: the two things a hash in the journal is made of.

use crate::members;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

const LARGEST_INTEGER: u64 = (1 << 53) - 1;

pub(crate) fn encode(value: &Value) -> String {
    // The ordinary encoder is several times quicker, and nearly always gives the same bytes.
    if let Ok(text) = serde_json::to_string(value)
        && members::each(&text, |_| Some(())).is_some()
    {
        return text;
    }
    // The encoder fails only on NaN and on keys that are not strings, and a `Value` holds neither.
    serde_json_canonicalizer::to_string(value).unwrap_or_default()
}

pub(crate) fn hash(bytes: &str) -> String {
    blake3::hash(bytes.as_bytes()).to_hex().to_string()
}

/// A short fingerprint, for noticing that the same thing was given twice.
pub fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..12].to_owned()
}

/// Names a value that would not be read back from an export as it is, with the keys that lead to it.
pub(crate) fn unstorable(value: &Value, depth: usize) -> Option<String> {
    const DEEPEST: usize = 100;
    match value {
        _ if depth > DEEPEST => Some(format!(" is nested more than {DEEPEST} deep")),
        Value::Number(number) if number.as_i64().is_none_or(|whole| whole.unsigned_abs() > LARGEST_INTEGER) => {
            Some(format!(" is {number}, and a number must be whole and below 2^53"))
        }
        Value::Array(items) => items.iter().find_map(|item| unstorable(item, depth + 1)),
        Value::Object(entries) => {
            entries.iter().find_map(|(key, item)| Some(format!(".{key}{}", unstorable(item, depth + 1)?)))
        }
        _ => None,
    }
}

/// Reads JSON in any spelling, but refuses what two readers could understand differently:
/// duplicate keys, and numbers that are not integers below 2^53. A stored journal may hold a larger one, which is read
/// in its canonical spelling only.
pub(crate) fn decode(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str::<Strict>(text).map(|strict| strict.0)
}

struct Strict(Value);

impl<'de> Deserialize<'de> for Strict {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Strict, D::Error> {
        deserializer.deserialize_any(StrictVisitor).map(Strict)
    }
}

struct StrictVisitor;

impl<'de> Visitor<'de> for StrictVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Value, E> {
        let is_canonical = value > LARGEST_INTEGER && encode(&value.into()) == value.to_string();
        if is_canonical { Ok(value.into()) } else { self.visit_f64(value as f64) }
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Value, E> {
        self.visit_f64(value as f64)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        if value.fract() == 0.0 && value.abs() <= LARGEST_INTEGER as f64 {
            Ok((value as i64).into())
        } else {
            Err(E::custom(format!("{value} is not an integer below 2^53")))
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        while let Some(Strict(item)) = items.next_element()? {
            list.push(item);
        }
        Ok(list.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some((key, Strict(value))) = entries.next_entry::<String, Strict>()? {
            if map.contains_key(&key) {
                return Err(de::Error::custom(format!("the key {key:?} occurs twice")));
            }
            map.insert(key, value);
        }
        Ok(map.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_spelling_has_one_canonical_form() {
        let value = decode(r#" { "b": 4.2e1, "a": "\u65e5\/\u001b" } "#).unwrap();
        assert_eq!(encode(&value), r#"{"a":"日/\u001b","b":42}"#);
    }

    #[test]
    fn a_large_number_is_read_as_it_was_stored_but_is_stored_no_more() {
        let large = serde_json::json!({"a": [{"b": (1_u64 << 60) + 1}]});
        assert_eq!(encode(&decode(&encode(&large)).unwrap()), encode(&large));
        assert!(unstorable(&large, 0).unwrap().starts_with(".a.b is 1152921504606846977"));
        assert_eq!(unstorable(&serde_json::json!([LARGEST_INTEGER, -1]), 0), None);
    }

    #[test]
    fn ambiguous_json_is_refused() {
        for text in [r#"{"a":{"b":1,"b":1}}"#, "0.5", "9007199254740993"] {
            assert!(decode(text).is_err(), "{text}");
        }
    }
}

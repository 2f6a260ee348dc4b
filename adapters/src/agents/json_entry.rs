//! An entry that a profile adds to a CLI's JSON settings.

use super::settings::Json;
use serde::Deserialize;
use serde_json::{Value, json};

/// Written as a list: the keys that lead to it, and then its value.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<Value>")]
pub(super) struct JsonEntry {
    keys: Vec<String>,
    value: Value,
}

impl TryFrom<Vec<Value>> for JsonEntry {
    type Error = &'static str;

    fn try_from(mut items: Vec<Value>) -> Result<JsonEntry, Self::Error> {
        let value = items.pop();
        let keys: Option<Vec<String>> = items.iter().map(|key| key.as_str().map(String::from)).collect();
        let (keys, value) = (keys.filter(|keys| !keys.is_empty()).zip(value))
            .ok_or("an entry is a list of one or more keys and then a value, such as [bash, \"git *\", allow]")?;
        Ok(JsonEntry { keys, value })
    }
}

fn fill(value: &Value, placeholder: &str, text: &str) -> Value {
    match value {
        Value::String(own) => own.replace(placeholder, text).into(),
        Value::Array(items) => items.iter().map(|item| fill(item, placeholder, text)).collect(),
        Value::Object(entries) => entries.iter().map(|(key, it)| (key.clone(), fill(it, placeholder, text))).collect(),
        other => other.clone(),
    }
}

impl JsonEntry {
    pub fn new(keys: &[&str], value: Value) -> JsonEntry {
        JsonEntry { keys: keys.iter().map(|key| (*key).into()).collect(), value }
    }

    /// One copy for each of `texts` if it holds `placeholder`, and else itself.
    pub fn for_each(&self, placeholder: &str, texts: &[String]) -> Vec<JsonEntry> {
        if !json!([self.keys, self.value]).to_string().contains(placeholder) {
            return vec![self.clone()];
        }
        let filled = |text: &String| JsonEntry {
            keys: self.keys.iter().map(|key| key.replace(placeholder, text)).collect(),
            value: fill(&self.value, placeholder, text),
        };
        texts.iter().map(filled).collect()
    }

    /// Adds it after what is there, unless its key is taken. `None` if something on the way is no object.
    pub fn add_to(&self, settings: &mut Json) -> Option<()> {
        let (last, above) = self.keys.split_last()?;
        let parent = above.iter().try_fold(settings, |parent, key| parent.entry(key, json!({})))?;
        parent.entry(last, self.value.clone()).map(drop)
    }
}

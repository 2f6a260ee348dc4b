//! Redaction, the only update there is: an event's content is masked and salted anew.

use crate::{Error, Record, Redaction, Result, canonical, random_id};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Deserialize;
use serde_json::Value;

/// Gives bytes back without the secret, or nothing if they do not hold it.
pub type Mask<'a> = &'a dyn Fn(&[u8]) -> Option<Vec<u8>>;

#[derive(Deserialize)]
pub(crate) struct Redactions {
    pub events: Vec<Redaction>,
}

/// Whether any text in `value` was changed.
fn mask_texts(value: &mut Value, mask: Mask<'_>) -> bool {
    match value {
        Value::String(text) => {
            mask(text.as_bytes()).map(|masked| *text = String::from_utf8_lossy(&masked).into()).is_some()
        }
        Value::Array(items) => items.iter_mut().map(|item| mask_texts(item, mask)).filter(|it| *it).count() > 0,
        Value::Object(entries) => entries.values_mut().map(|item| mask_texts(item, mask)).filter(|it| *it).count() > 0,
        _ => false,
    }
}

fn mask_base64(value: &mut Value, mask: Mask<'_>) -> bool {
    let masked = value.as_str().and_then(|encoded| mask(&STANDARD.decode(encoded).ok()?));
    masked.map(|bytes| *value = STANDARD.encode(bytes).into()).is_some()
}

impl Record {
    fn object(&self, text: &str) -> Result<serde_json::Map<String, Value>> {
        serde_json::from_str(text).map_err(|cause| Error::Malformed { seq: self.seq, cause: cause.to_string() })
    }

    /// The record with its content masked, if the secret is in it. Keys that this release does not know are kept.
    pub fn masked(&self, mask: Mask<'_>) -> Result<Option<Record>> {
        let Some(mut content) = self.content.as_deref().map(|text| self.object(text)).transpose()? else {
            return Ok(None);
        };
        let mut changed = false;
        for (key, value) in &mut content {
            changed |= match key.as_str() {
                "salt" => false,
                "base64" => mask_base64(value, mask),
                _ => mask_texts(value, mask),
            };
        }
        if !changed {
            return Ok(None);
        }
        // With the old salt, the sealed hash would confirm a guess of the secret.
        content.insert("salt".into(), random_id()?.into());
        Ok(Some(Record { content: Some(canonical::encode(&content.into())), ..self.clone() }))
    }

    /// Whether the secret is among the ids, paths and keys that the chain itself hashes.
    pub fn seals(&self, mask: Mask<'_>) -> Result<bool> {
        if mask(self.body.as_bytes()).is_none() {
            return Ok(false);
        }
        let mut body = self.object(&self.body)?;
        Ok(["actor", "host", "key", "data"].iter().any(|key| body.get_mut(*key).is_some_and(|it| mask_texts(it, mask))))
    }

    /// The hash of the content as it is stored.
    pub fn content_hash(&self) -> Option<String> {
        self.content.as_deref().map(canonical::hash)
    }
}

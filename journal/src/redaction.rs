//! Redaction, the only update there is: an event's content is masked and salted anew.

use crate::{Content, Digested, Error, Record, Redaction, Result, canonical, digest, random_id, withheld};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::BTreeSet;

/// Gives bytes back without the secret, or nothing if they do not hold it.
pub type Mask<'a> = &'a dyn Fn(&[u8]) -> Option<Vec<u8>>;

/// Makes digests useless for testing a guess. Those that were equal stay equal, and the key is never stored.
pub struct Blinding<'a> {
    key: String,
    kept: &'a BTreeSet<String>,
}

impl<'a> Blinding<'a> {
    /// `kept` are digests that are known not to depend on the secret.
    pub fn new(kept: &'a BTreeSet<String>) -> Result<Blinding<'a>> {
        Ok(Blinding { key: random_id()?, kept })
    }

    fn blind(&self, of: Digested, old: &str) -> String {
        match of {
            // With no digest, any arguments count as a repeat of the command.
            Digested::Arguments => String::new(),
            _ if self.kept.contains(old) => old.into(),
            _ => canonical::hash(&format!("{}{old}", self.key)),
        }
    }
}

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

/// Whether `holds` is true of any text in `value`, or with `keys`, of any key.
fn any_text(value: &Value, keys: bool, holds: &dyn Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => text != withheld::PLACEHOLDER && holds(text),
        Value::Array(items) => items.iter().any(|item| any_text(item, keys, holds)),
        // People name the keys of settings, such as their checks.
        Value::Object(entries) => {
            entries.iter().any(|(key, item)| (keys && holds(key)) || any_text(item, keys || key == "settings", holds))
        }
        _ => false,
    }
}

fn withheld_in(content: &mut Map<String, Value>) -> impl Iterator<Item = (&String, &mut Value)> {
    content.get_mut(withheld::KEY).and_then(Value::as_object_mut).into_iter().flatten()
}

impl Record {
    fn object(&self, text: &str) -> Result<Map<String, Value>> {
        serde_json::from_str(text).map_err(|cause| Error::Malformed { seq: self.seq, cause: cause.to_string() })
    }

    /// The record with its content as `change` leaves it, if that says that it has changed anything.
    fn changed(&self, change: impl FnOnce(&mut Map<String, Value>) -> bool) -> Result<Option<Record>> {
        let Some(mut content) = self.content.as_deref().map(|text| self.object(text)).transpose()? else {
            return Ok(None);
        };
        if !change(&mut content) {
            return Ok(None);
        }
        // With the old salt, the sealed hash would confirm a guess of the secret.
        content.insert("salt".into(), random_id()?.into());
        Ok(Some(Record { content: Some(canonical::encode(&content.into())), ..self.clone() }))
    }

    /// The record with its content masked, if the secret is in it. Keys that this release does not know are kept.
    pub fn masked(&self, mask: Mask<'_>) -> Result<Option<Record>> {
        self.changed(|content| {
            let mut changed = false;
            for (key, value) in &mut *content {
                changed |= match key.as_str() {
                    "salt" | withheld::KEY => false,
                    "base64" => mask_base64(value, mask),
                    _ => mask_texts(value, mask),
                };
            }
            for (_, setting) in withheld_in(content).filter(|(pointer, _)| withheld::digested(pointer).is_none()) {
                changed |= mask_texts(setting, mask);
            }
            changed
        })
    }

    /// Its content, whatever its kind.
    pub fn parsed_content(&self) -> Result<Content> {
        let content = self.content.as_deref().map_or(Ok(Content::NONE), serde_json::from_str);
        content.map_err(|cause| Error::Malformed { seq: self.seq, cause: cause.to_string() })
    }

    /// The record of a saved file, with `saved` in the place of its bytes and pieces.
    pub fn with_saved(&self, saved: Content) -> Result<Option<Record>> {
        self.changed(|content| {
            content.retain(|key, _| !matches!(key.as_str(), "text" | "base64" | "pieces"));
            content.extend(serde_json::json!(saved).as_object_mut().map(std::mem::take).unwrap_or_default());
            true
        })
    }

    /// The values of the body that its content holds, by their JSON pointers.
    pub fn withheld(&self) -> Result<Map<String, Value>> {
        let content = self.content.as_deref().filter(|_| self.body.contains(withheld::PLACEHOLDER));
        let found = content.map_or(Ok(Map::new()), withheld::of);
        found.map_err(|cause| Error::Malformed { seq: self.seq, cause: cause.to_string() })
    }

    /// What the digests in its content were made from.
    pub fn digests(&self) -> Result<Vec<Digested>> {
        Ok(self.withheld()?.keys().filter_map(|pointer| withheld::digested(pointer)).collect())
    }

    /// The record with its digests of those `sorts` blinded, if that changes any.
    pub fn blinded(&self, sorts: &[Digested], blinding: &Blinding<'_>) -> Result<Option<Record>> {
        // The digest of a field that stands beside it, as a round's token does, tells nothing more.
        let fields = self.content.as_deref().and_then(|text| serde_json::from_str::<Content>(text).ok());
        let plain: Vec<String> =
            fields.iter().flat_map(|it| &it.fields).map(|(_, text)| digest(text.as_bytes())).collect();
        self.changed(|content| {
            let mut changed = false;
            for (pointer, value) in withheld_in(content) {
                if let (Some(of), Value::String(old)) = (withheld::digested(pointer), value)
                    && sorts.contains(&of)
                    && !plain.contains(old)
                {
                    let new = blinding.blind(of, old);
                    changed |= new != *old;
                    *old = new;
                }
            }
            changed
        })
    }

    /// Whether `holds` is true of any of the ids, paths, keys and settings that the chain itself hashes.
    pub fn seals(&self, holds: &dyn Fn(&str) -> bool) -> Result<bool> {
        // A redaction's data are hashes, which a short secret can match only by chance.
        if !holds(&self.body) || self.header()?.kind == "content.redacted" {
            return Ok(false);
        }
        let body = self.object(&self.body)?;
        Ok(["actor", "host", "key", "data"]
            .iter()
            .filter_map(|key| body.get(*key))
            .any(|it| any_text(it, false, holds)))
    }

    /// The hash of the content as it is stored.
    pub fn content_hash(&self) -> Option<String> {
        self.content.as_deref().map(canonical::hash)
    }
}

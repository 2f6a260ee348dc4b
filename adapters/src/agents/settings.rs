//! Editing a CLI's own settings file without disturbing what else it holds.

use super::jsonc;
use crate::error::At;
use crate::{Error, Result};
use daicho_projections::ErrorCode;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, value::RawValue};
use std::io;
use std::path::{Path, PathBuf};
use toml_edit::{DocumentMut, Item, TableLike, Value as Toml};

/// JSON that keeps the order of its keys and the spelling of its numbers.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub(super) enum Json {
    Object(IndexMap<String, Json>),
    Array(Vec<Json>),
    Plain(Box<RawValue>),
}

impl PartialEq for Json {
    fn eq(&self, other: &Json) -> bool {
        serde_json::to_string(self).ok() == serde_json::to_string(other).ok()
    }
}

impl Json {
    pub fn parse(text: &str) -> serde_json::Result<Json> {
        Ok(match text.trim_start().chars().next() {
            Some('{') => {
                let entries = serde_json::from_str::<IndexMap<String, &RawValue>>(text)?.into_iter();
                Json::Object(
                    entries.map(|(key, raw)| Ok((key, Json::parse(raw.get())?))).collect::<serde_json::Result<_>>()?,
                )
            }
            Some('[') => {
                let items = serde_json::from_str::<Vec<&RawValue>>(text)?.into_iter();
                Json::Array(items.map(|raw| Json::parse(raw.get())).collect::<serde_json::Result<_>>()?)
            }
            _ => Json::Plain(serde_json::from_str(text)?),
        })
    }

    pub fn of(value: Value) -> Json {
        Json::parse(&value.to_string()).unwrap_or(Json::Array(Vec::new()))
    }

    /// The value of `key`, set to `default` if it is missing. `None` if this is no object.
    pub fn entry(&mut self, key: &str, default: Value) -> Option<&mut Json> {
        let Json::Object(entries) = self else { return None };
        Some(entries.entry(key.into()).or_insert_with(|| Json::of(default)))
    }

    pub fn items(&mut self) -> Option<&mut Vec<Json>> {
        if let Json::Array(items) = self { Some(items) } else { None }
    }

    /// Whether any text within it passes `test`.
    pub fn has_text(&self, test: &dyn Fn(&str) -> bool) -> bool {
        match self {
            Json::Object(entries) => entries.values().any(|value| value.has_text(test)),
            Json::Array(items) => items.iter().any(|item| item.has_text(test)),
            Json::Plain(value) => serde_json::from_str::<String>(value.get()).is_ok_and(|text| test(&text)),
        }
    }
}

impl Json {
    /// Takes out what `written` has added to `original`. Says whether that was all that it held.
    fn subtract(&mut self, original: Option<&Json>, written: &Json) -> bool {
        let is_spent = match (self, written) {
            (Json::Object(entries), Json::Object(written)) => {
                let before = |key: &str| if let Some(Json::Object(before)) = original { before.get(key) } else { None };
                entries
                    .retain(|key, value| !written.get(key).is_some_and(|written| value.subtract(before(key), written)));
                entries.is_empty()
            }
            (Json::Array(items), Json::Array(written)) => {
                let was_there = |item: &Json| matches!(original, Some(Json::Array(before)) if before.iter().any(|it| it.is_like(item)));
                items.retain(|item| was_there(item) || !written.iter().any(|it| it.is_like(item)));
                items.is_empty()
            }
            (now, written) => now.is_like(written),
        };
        is_spent && original.is_none()
    }

    /// Equal but for the order of keys, which a tool that rewrites the file may change.
    fn is_like(&self, other: &Json) -> bool {
        serde_json::to_value(self).ok() == serde_json::to_value(other).ok()
    }
}

/// `now` without what `written` has added to `original`. `None` if one of them cannot be parsed.
pub(super) fn subtract_json(now: &str, original: &str, written: &str) -> Option<String> {
    let before = Json::parse(if original.trim().is_empty() { "{}" } else { original }).ok()?;
    let (edited, written) = (Json::parse(now).ok()?, Json::parse(written).ok()?);
    let mut own = edited.clone();
    own.subtract(Some(&before), &written);
    match own {
        own if own == edited && !original.is_empty() => Some(now.into()),
        own if own == before => Some(original.into()),
        own => Some(serde_json::to_string_pretty(&own).ok()? + "\n"),
    }
}

/// The same for JSON with comments.
pub(super) fn subtract_jsonc(now: &str, original: &str, written: &str) -> Option<String> {
    let (mut own, before) = (jsonc::parse(now).ok()?, jsonc::parse(original).ok()?);
    own.subtract(Some(&before), &jsonc::parse(written).ok()?);
    if original.is_empty() && own == before { Some(original.into()) } else { jsonc::update(now, &own) }
}

fn subtract_table(now: &mut dyn TableLike, original: Option<&dyn TableLike>, written: &dyn TableLike) {
    let is_same = |one: &dyn ToString, other: &dyn ToString| one.to_string().trim() == other.to_string().trim();
    for (key, written) in written.iter() {
        let (Some(item), before) = (now.get_mut(key), original.and_then(|table| table.get(key))) else { continue };
        let is_spent = if let (Some(table), Some(written)) = (item.as_table_like_mut(), written.as_table_like()) {
            subtract_table(table, before.and_then(Item::as_table_like), written);
            table.is_empty()
        } else if let (Some(tables), Some(written)) = (item.as_array_of_tables_mut(), written.as_array_of_tables()) {
            let known = before.and_then(Item::as_array_of_tables).map_or(0, |before| before.len());
            tables.retain(|table| !written.iter().skip(known).any(|added| is_same(added, table)));
            tables.is_empty()
        } else {
            is_same(item, written)
        };
        if is_spent && before.is_none() {
            now.remove(key);
        }
    }
}

/// The same for TOML.
pub(super) fn subtract_toml(now: &str, original: &str, written: &str) -> Option<String> {
    let [mut own, original, written] = [now, original, written].map(|text| text.parse::<DocumentMut>().ok());
    subtract_table(own.as_mut()?.as_table_mut(), Some(original?.as_table()), written?.as_table());
    Some(own?.to_string())
}

/// A settings file as it is, and as it should be.
pub(super) struct CliSettingsFile {
    pub path: PathBuf,
    before: String,
    text: String,
}

impl CliSettingsFile {
    pub fn read(path: PathBuf) -> Result<CliSettingsFile> {
        let text = match crate::sys::limits::read_text(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => String::new(),
            read => read.at(&path)?,
        };
        Ok(CliSettingsFile { path, before: text.clone(), text })
    }

    /// For bytes that have been read already.
    pub fn of(path: &Path, bytes: Vec<u8>) -> Result<CliSettingsFile> {
        let text = String::from_utf8(bytes).map_err(io::Error::other).at(path)?;
        Ok(CliSettingsFile { path: path.into(), before: text.clone(), text })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_changed(&self) -> bool {
        self.text != self.before
    }

    fn unusable(&self, cause: impl std::fmt::Display) -> Error {
        let message = format!("{} was left as it is: {}", self.path.display(), cause.to_string().trim());
        Error::invalid(ErrorCode::BadSettings, message, "fix the file, then run the command again")
    }

    fn misshapen(&self) -> Error {
        self.unusable("it does not have the shape that its CLI reads")
    }

    /// `edit` gives `None` if the file has another shape than its CLI documents.
    pub fn edit_json(&mut self, edit: impl FnOnce(&mut Json) -> Option<()>) -> Result<()> {
        let text = Some(self.text.as_str()).filter(|text| !text.trim().is_empty());
        let old = Json::parse(text.unwrap_or("{}")).map_err(|cause| self.unusable(cause))?;
        let mut new = old.clone();
        edit(&mut new).ok_or_else(|| self.misshapen())?;
        if new != old {
            self.text = serde_json::to_string_pretty(&new).map_err(|cause| self.unusable(cause))? + "\n";
        }
        Ok(())
    }

    /// The same for JSON with comments.
    pub fn edit_jsonc(&mut self, edit: impl FnOnce(&mut Json) -> Option<()>) -> Result<()> {
        let mut settings = jsonc::parse(&self.text).map_err(|cause| self.unusable(cause))?;
        let edited = edit(&mut settings).and_then(|()| jsonc::update(&self.text, &settings));
        self.text = edited.ok_or_else(|| self.misshapen())?;
        Ok(())
    }

    /// Adds `tables` at the end, unless `present` finds them there.
    pub fn append_toml(&mut self, tables: &str, present: impl FnOnce(&DocumentMut) -> bool) -> Result<()> {
        let mut document: DocumentMut = self.text.parse().map_err(|cause| self.unusable(cause))?;
        if present(&document) {
            return Ok(());
        }
        let text = format!("{}\n\n{tables}", self.text.trim_end()).trim_start().to_owned();
        if text.parse::<DocumentMut>().is_ok() {
            self.text = text;
            return Ok(());
        }
        // The key is there already as an inline table or array, which no later table can extend.
        for (key, added) in tables.parse::<DocumentMut>().map_err(|cause| self.unusable(cause))?.iter() {
            match (document.get_mut(key).and_then(Item::as_value_mut), added.clone().into_value()) {
                (Some(Toml::Array(old)), Ok(Toml::Array(new))) => old.extend(new),
                (Some(Toml::InlineTable(old)), Ok(Toml::InlineTable(new))) => old.extend(new),
                _ => return Err(self.unusable(format!("`{key}` does not have the shape that its CLI reads"))),
            }
        }
        self.text = document.to_string();
        Ok(())
    }

    /// Replaces the file in one step, through a symlink and with its mode.
    pub fn save(&self) -> Result<()> {
        let path = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        if self.is_changed() { crate::sys::atomic_write::write(&path, self.text.as_bytes(), None) } else { Ok(()) }
    }
}

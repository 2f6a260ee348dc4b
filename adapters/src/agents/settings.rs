//! Editing a CLI's own settings file without disturbing what else it holds.

use crate::error::At;
use crate::{Error, Result};
use daicho_projections::ErrorCode;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, value::RawValue};
use std::io;
use std::path::{Path, PathBuf};
use toml_edit::{DocumentMut, Item, Value as Toml};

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
    fn parse(text: &str) -> serde_json::Result<Json> {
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

/// A settings file as it is, and as it should be.
pub(super) struct CliSettingsFile {
    pub path: PathBuf,
    before: String,
    text: String,
}

impl CliSettingsFile {
    /// `file` is from `root`, or from the home folder if it starts with `~/`.
    pub fn read(root: &Path, file: &str) -> Result<CliSettingsFile> {
        let path = match (file.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            (Some(_), None) => {
                return Err(Error::invalid(ErrorCode::NoHome, format!("{file} has no home folder"), "set HOME"));
            }
            (None, _) => root.join(file),
        };
        let text = match crate::sys::limits::read_text(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => String::new(),
            read => read.at(&path)?,
        };
        Ok(CliSettingsFile { path, before: text.clone(), text })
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

    /// `edit` gives `None` if the file has another shape than its CLI documents.
    pub fn edit_json(&mut self, edit: impl FnOnce(&mut Json) -> Option<()>) -> Result<()> {
        let text = Some(self.text.as_str()).filter(|text| !text.trim().is_empty());
        let old = Json::parse(text.unwrap_or("{}")).map_err(|cause| self.unusable(cause))?;
        let mut new = old.clone();
        edit(&mut new).ok_or_else(|| self.unusable("it does not have the shape that its CLI reads"))?;
        if new != old {
            self.text = serde_json::to_string_pretty(&new).map_err(|cause| self.unusable(cause))? + "\n";
        }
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

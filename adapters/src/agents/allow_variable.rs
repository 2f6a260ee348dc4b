//! Permission rules for a CLI that takes them as JSON in an environment variable.

use super::json_entry::JsonEntry;
use super::settings::Json;
use super::{Place, allowed};
use serde::Deserialize;
use std::env;

/// The `allow_variable` key of a profile.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AllowVariable {
    name: String,
    /// One that holds `{command}` is repeated for each command that needs no asking, and one that holds `{folder}` for
    /// each of the project's folders whose files an agent in a worktree is told to read.
    entries: Vec<JsonEntry>,
}

impl AllowVariable {
    /// `env` would take anything else for an option, or for the program.
    pub fn has_valid_name(&self) -> bool {
        !self.name.is_empty() && self.name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    }

    /// `NAME=JSON`, with the user's own rules first. If those are no JSON object, they are passed on as they are.
    pub fn assignment(&self, place: &Place) -> String {
        let own = env::var(&self.name).ok().filter(|own| !own.trim().is_empty()).unwrap_or("{}".into());
        let folders = Vec::from_iter(place.read.iter().map(|folder| folder.to_string_lossy().into_owned()));
        let commands = allowed::prefixes();
        let merged = || {
            let mut rules = Json::parse(&own).ok()?;
            let entries = self.entries.iter().flat_map(|entry| entry.for_each("{command}", &commands));
            entries.flat_map(|entry| entry.for_each("{folder}", &folders)).try_for_each(|it| it.add_to(&mut rules))?;
            serde_json::to_string(&rules).ok()
        };
        format!("{}={}", self.name, merged().as_ref().unwrap_or(&own))
    }
}

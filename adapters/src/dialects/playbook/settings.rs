//! The `playbooks` section of `daicho.yaml`.

use daicho_journal::Team;
use glob::{MatchOptions, Pattern};
use serde::{Deserialize, Deserializer, de::Error};
use std::path::Path;

/// The playbook system's hooks stamp the time into this file at every session.
const STATE_FILE: &str = "state.md";

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PlaybookSettings {
    /// Paths whose changes leave evidence and a PASS standing.
    ignore: Vec<Glob>,
}

struct Glob(Pattern);

impl<'de> Deserialize<'de> for Glob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Glob, D::Error> {
        let text = String::deserialize(deserializer)?;
        let relative = text.trim_start_matches("./").trim_matches('/');
        if matches!(relative, "" | ".") {
            return Err(D::Error::custom(format!("{text:?} in `ignore` names no path inside the project")));
        }
        let bad = |cause: glob::PatternError| format!("{text:?} in `ignore` is not a glob: {}", cause.msg);
        Pattern::new(relative).map(Glob).map_err(|cause| D::Error::custom(bad(cause)))
    }
}

impl Default for PlaybookSettings {
    fn default() -> PlaybookSettings {
        PlaybookSettings { ignore: Pattern::new(STATE_FILE).into_iter().map(Glob).collect() }
    }
}

impl PlaybookSettings {
    pub const SECTION: &str = "playbooks";

    pub(super) fn of(team: &Team) -> PlaybookSettings {
        let section = team.settings.get(PlaybookSettings::SECTION);
        section.and_then(|section| PlaybookSettings::deserialize(section).ok()).unwrap_or_default()
    }

    /// Whether a glob matches the path, or a folder that it is in.
    pub(super) fn ignores(&self, path: &Path) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let mut paths = path.ancestors().filter(|path| *path != Path::new(""));
        paths.any(|path| self.ignore.iter().any(|glob| glob.0.matches_path_with(path, options)))
    }
}

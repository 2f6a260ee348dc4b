//! What a new configuration must meet, beyond being readable. A recorded one is not held to this.

use super::{Catalog, DEFAULT_PRESET, FILE, names, parse, reader};
use crate::{Error, Result};
use daicho_journal::Team;
use daicho_projections::ErrorCode;
use serde_json::{Map, Value};

/// Refuses two names that differ only in case, unless the `recorded` team has both.
pub(crate) fn require_distinct_names(team: &Team, recorded: Option<&Team>) -> Result<()> {
    let is_new = |name: &str| recorded.is_none_or(|recorded| names(recorded).all(|known| known != name));
    for name in names(team).filter(|name| is_new(name)) {
        if let Some(other) = names(team).find(|other| *other != name && other.eq_ignore_ascii_case(name)) {
            return Err(Error::invalid(
                ErrorCode::BadConfig,
                format!("the names `{name}` and `{other}` differ only in case, and would share their files on macOS"),
                "rename one of them",
            ));
        }
    }
    Ok(())
}

impl Catalog {
    /// The team that is to replace the `recorded` one. What a failed save has left is not taken for a new team.
    pub fn resolve_change(self, text: &str, recorded: &Team) -> Result<Team> {
        let lost = |what: String, otherwise: &str| {
            let hint = format!("write it anew with `daicho config show > {FILE}`; {otherwise}");
            Err(Error::invalid(ErrorCode::BadConfig, format!("{FILE} {what}"), hint))
        };
        let is_empty = reader::read::<Map<String, Value>>(text)?.is_empty();
        if is_empty && self.resolve(text, &recorded.timezone)? != *recorded {
            return lost("has no settings".into(), "for the default team, write `preset: team`");
        }
        if parse(text)?.preset.is_none() && recorded.preset != DEFAULT_PRESET {
            let what = format!("names no preset, and this team's is {}", recorded.preset);
            return lost(what, &format!("or add `preset: {}`, or `preset: team` to change it", recorded.preset));
        }
        let team = self.resolve(text, &recorded.timezone)?;
        require_distinct_names(&team, Some(recorded))?;
        Ok(team)
    }
}

//! `daicho.yaml` on disk, compared with the configuration that the journal has.

use super::data;
use super::error::{CommandError, Result};
use daicho_adapters::Workspace;
use daicho_adapters::workspace::{config, setup};
use daicho_journal::Team;
use daicho_projections::team::roster;

/// The team that the file describes, and the file's text.
pub fn on_disk(workspace: &Workspace, recorded: &Team) -> Result<(Team, String)> {
    let missing = || {
        CommandError::input(
            "no_config",
            format!("{} is missing", config::FILE),
            "write it anew: daicho config show > daicho.yaml",
        )
    };
    setup::follow_recorded_configuration(workspace)?;
    let text = setup::configuration_file(&workspace.root)?.ok_or_else(missing)?;
    Ok((data::CATALOG.resolve_change(&text, recorded)?, text))
}

/// What to tell the user if `daicho.yaml` no longer says what is in effect.
pub fn drift(workspace: &Workspace, recorded: &Team) -> Option<String> {
    let same_text = |text: &str| {
        let recorded = workspace.engine.read(|state, _| roster::configuration_text(state)).ok().flatten();
        recorded.is_some_and(|recorded| setup::configuration_digest(&recorded) == setup::configuration_digest(text))
    };
    match on_disk(workspace, recorded) {
        Ok((team, text)) if team == *recorded || same_text(&text) => None,
        Ok(_) => Some("daicho.yaml differs from the recorded configuration; run `daicho config apply`".into()),
        Err(failure) => Some(format!("daicho.yaml differs from the recorded configuration: {}", failure.message)),
    }
}

/// The error for a command that needs `code` in a team without it.
pub fn no_code() -> CommandError {
    let hint = "add `code: {checks: {test: COMMAND}}` to daicho.yaml, then run `daicho config apply`";
    CommandError::input("no_code", "this team has no `code` in its configuration, so its results are unchecked", hint)
}

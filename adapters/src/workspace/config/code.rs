//! The `code` section of `daicho.yaml`.

use super::{bad, reader};
use crate::Result;
use daicho_journal::{Mode, Team};
use daicho_projections::Rule;
use daicho_projections::code::settings::{CodeSettings, SETUP};
use serde_json::{Map, Value};

/// By git's rules for the name of a ref.
fn is_branch_name(name: &str) -> bool {
    let is_part = |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    let has_bad_sign = name.contains(|c: char| c.is_control() || " ~^:?*[\\{}".contains(c)) || name.contains("..");
    name.split('/').all(is_part)
        && !has_bad_sign
        && !name.starts_with('-')
        && !name.ends_with('.')
        && !["HEAD", "@"].contains(&name)
}

/// Checks the section and gives it to the team. `sets_review` says whether the file itself sets `result-review`.
pub(super) fn add(team: &mut Team, mut section: Map<String, Value>, sets_review: bool) -> Result<()> {
    // To YAML, the commands `true` and `false` are no text.
    let checks = section.get_mut("checks").and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut);
    checks.filter(|command| command.is_boolean()).for_each(|command| *command = command.to_string().into());
    section
        .get_mut("setup")
        .filter(|command| command.is_boolean())
        .into_iter()
        .for_each(|command| *command = command.to_string().into());
    let settings: CodeSettings = reader::section(CodeSettings::SECTION, section)?;
    let is_name = |name: &String| name != SETUP && name.parse::<daicho_journal::RunId>().is_ok();
    let bad_pattern =
        settings.protected.iter().flatten().find_map(|text| Some((text, glob::Pattern::new(text).err()?)));
    if settings.checks.is_empty() {
        return Err(bad("`code.checks` names no check; write one as in `checks: {test: make test}`"));
    } else if let Some((name, _)) =
        settings.checks.iter().find(|(name, command)| !is_name(name) || command.trim().is_empty())
    {
        return Err(bad(format!(
            "the check {name:?} needs a command, and a name that is one word other than `{SETUP}`"
        )));
    } else if settings.timeout_secs == 0 {
        return Err(bad("`code.timeout_secs` must be at least 1"));
    } else if !is_branch_name(&settings.branch.replace("{run}", "run")) {
        return Err(bad(format!(
            "`code.branch` is {:?}, which git does not allow as a branch's name",
            settings.branch
        )));
    } else if let Some((text, cause)) = bad_pattern {
        return Err(bad(format!("{text:?} in `code.protected` is no pattern: {}", cause.msg)));
    }
    if !Rule::ResultReview.is_on(team) {
        if sets_review {
            return Err(bad("with `code`, nothing lands without a review, so `result-review` cannot be off"));
        }
        team.rules.insert(Rule::ResultReview.to_string(), Mode::Refuse);
    }
    team.settings.insert(CodeSettings::SECTION.into(), serde_json::json!(settings));
    Ok(())
}

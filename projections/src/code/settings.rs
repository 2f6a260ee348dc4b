//! The `code` section of the configuration.

use crate::kernel::state::{State, Stored};
use crate::work::tasks::Task;
use daicho_journal::{Event, Fact, RunId, Seq, Team};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The name under which a failure of `setup` is among the checks.
pub const SETUP: &str = "setup";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CodeSettings {
    /// Each name's command.
    pub checks: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
    pub timeout_secs: u32,
    pub branch: String,
    /// `None` stands for the scripts that the commands run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protected: Option<Vec<String>>,
}

impl Default for CodeSettings {
    fn default() -> CodeSettings {
        CodeSettings {
            checks: BTreeMap::new(),
            setup: None,
            timeout_secs: 600,
            branch: "daicho/{run}".into(),
            protected: None,
        }
    }
}

impl CodeSettings {
    pub const SECTION: &str = "code";

    /// `None` for a team whose results are unchecked. The section was checked when it was recorded.
    pub fn of(team: &Team) -> Option<CodeSettings> {
        CodeSettings::deserialize(team.settings.get(CodeSettings::SECTION)?).ok()
    }

    pub fn branch_of(&self, run: &RunId) -> String {
        self.branch.replace("{run}", run.as_str())
    }

    pub fn shares_branch(&self) -> bool {
        !self.branch.contains("{run}")
    }
}

/// When the settings changed. There is no such record while they are off.
#[derive(Clone, Serialize, Deserialize)]
pub struct Versions {
    /// The event that turned them on.
    pub since: Seq,
    /// The latest event that changed what is run. A check counts for a landing only if it ran under that.
    pub commands: Seq,
}

impl Stored for Versions {
    const TABLE: &str = "code";
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    let Fact::TeamConfigured { team } = &event.fact else { return };
    let Some(new) = CodeSettings::of(team) else { return state.remove::<Versions>("") };
    let is_same = state
        .get::<Commands>("")
        .is_some_and(|Commands(checks, setup)| (checks, setup) == (new.checks.clone(), new.setup.clone()));
    let known = versions(state);
    let commands = known.as_ref().filter(|_| is_same).map_or(event.seq, |known| known.commands);
    state.put("", &Versions { since: known.map_or(event.seq, |known| known.since), commands });
    state.put("", &Commands(new.checks, new.setup));
}

#[derive(Clone, Serialize, Deserialize)]
struct Commands(BTreeMap<String, String>, Option<String>);

impl Stored for Commands {
    const TABLE: &str = "code-commands";
}

pub fn versions(state: &State<'_>) -> Option<Versions> {
    state.get("")
}

/// Whether a task is done only once its change has landed. One that was reported before checks were turned on is not.
pub fn is_verified(state: &State<'_>, team: &Team, task: &Task) -> bool {
    let is_earlier = |since: Seq| task.result.is_some_and(|result| result < since) && task.feedback.is_none();
    team.settings.contains_key(CodeSettings::SECTION)
        && versions(state).is_some_and(|versions| !is_earlier(versions.since))
}

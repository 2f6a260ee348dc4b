//! How the checks ended on each tree.

use super::settings::versions;
use crate::kernel::state::{State, Stored};
use daicho_journal::{CheckResult, Event, Fact, GitId, Seq};
use serde::{Deserialize, Serialize};

/// One run of the checks. The event's fields hold the end of each one's output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checked {
    pub seq: Seq,
    pub tree: GitId,
    settings: Seq,
    pub checks: Vec<CheckResult>,
}

impl Stored for Checked {
    const TABLE: &str = "checked";
}

impl Checked {
    pub fn of(event: &Event) -> Option<Checked> {
        let Fact::ChecksRan { tree, settings, checks, .. } = &event.fact else { return None };
        Some(Checked { seq: event.seq, tree: tree.clone(), settings: *settings, checks: checks.clone() })
    }

    pub fn at(state: &State<'_>, seq: Seq) -> Option<Checked> {
        Checked::of(&state.event(seq)?)
    }

    pub fn passed(&self) -> bool {
        !self.checks.is_empty() && self.failed().next().is_none()
    }

    pub fn failed(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|check| !check.passed())
    }

    /// Each failed check with how it ended and the end of its output.
    pub fn failures(&self, state: &State<'_>) -> String {
        let content = state.content(self.seq);
        let describe = |check: &CheckResult| {
            let ending = match check.exit {
                Some(exit) => format!("exit {exit}"),
                None if check.timed_out => "time limit".into(),
                None => "killed".into(),
            };
            format!("{} ({ending}):\n{}", check.name, content.field(&check.name).unwrap_or_default().trim_end())
        };
        self.failed().map(describe).collect::<Vec<_>>().join("\n")
    }
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    if let Some(checked) = Checked::of(event) {
        state.put(&checked.tree, &checked);
    }
}

/// Whether the latest checks on a tree passed, and were those that are configured now.
pub fn has_passed(state: &State<'_>, tree: &GitId) -> bool {
    let commands = versions(state).map(|versions| versions.commands);
    state.get::<Checked>(tree).is_some_and(|checked| checked.passed() && Some(checked.settings) == commands)
}

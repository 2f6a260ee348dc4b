//! A workspace with whoever is acting in it, and the file sync that surrounds each command.

use super::data;
use super::error::{Result, remedy};
use crate::output::{sentences, terminal};
use daicho_adapters::Workspace;
use daicho_adapters::agents::Profiles;
use daicho_adapters::agents::usage::{Collector, Pace};
use daicho_adapters::sync::{Files, Pass, Scope};
use daicho_journal::{Actor, Fact, Team, Trouble};
use daicho_projections::State;

pub struct Caller {
    pub workspace: Workspace,
    pub team: Team,
    pub actor: Actor,
}

impl Caller {
    /// Imports the edited files of `scope`, runs `work`, and then renders what has changed.
    pub fn with_synced_files<T>(&self, scope: Scope<'_>, work: impl FnOnce() -> T) -> T {
        let mut files = Files::new(&self.workspace, self.team.clone());
        let depends_on_work = !matches!(scope, Scope::WrittenBy(_));
        files.import_edits(scope);
        if depends_on_work {
            meet_deadlines(&self.workspace);
        }
        let outcome = work();
        warn_about(&files.publish());
        outcome
    }

    /// Imports edited files, for a command that only reads.
    pub fn sync_files(&self) {
        self.with_synced_files(Scope::Work, || ());
    }

    /// The same, and books the tokens that are outstanding.
    pub fn sync_files_and_tokens(&self) {
        self.with_synced_files(Scope::Work, || book_tokens(&self.workspace));
    }

    pub fn read<T>(&self, query: impl FnOnce(&State<'_>) -> T) -> Result<T> {
        Ok(self.workspace.engine.read(|state, _| query(state))?)
    }
}

/// Does what has fallen due, in case no notifier runs. The command goes on regardless.
pub fn meet_deadlines(workspace: &Workspace) {
    if let Err(failure) = workspace.meet_deadlines() {
        terminal::warn(format!(
            "timed events, such as assuming a question's default, could not be recorded yet: {failure}"
        ));
    }
}

/// The command goes on regardless, with what is booked already.
pub fn book_tokens(workspace: &Workspace) {
    let profiles = workspace.team().and_then(|team| Profiles::of(data::CATALOG, &team));
    if let Err(failure) = profiles.and_then(|profiles| Collector::default().collect(workspace, &profiles, Pace::Now)) {
        terminal::warn(format!("the latest token usage could not be recorded yet: {failure}"));
    }
}

/// Prints what went wrong with files on standard error. The command itself is stored regardless.
pub fn warn_about(pass: &Pass) {
    if pass.queue_was_gone {
        terminal::remark("warning: queue/ was deleted; its files are written again from the journal");
    }
    for failure in &pass.failures {
        let rest = match failure.trouble() {
            Trouble::Damaged => remedy(Trouble::Damaged),
            _ => "nothing is lost, and the next command or `daicho sync` tries again",
        };
        terminal::warn(format!("{failure}; {rest}"));
    }
    for event in &pass.events {
        let is_repeat = matches!(&event.fact, Fact::MessageSent { r#type, .. } if r#type == "edit_repeated");
        if is_repeat {
            terminal::warn(event.content.headline());
        } else if matches!(event.fact, Fact::WarningRaised { .. } | Fact::RuleRefused { .. }) {
            terminal::warn(format!("{} {}", event.actor.name, sentences::of(event)));
        }
    }
}

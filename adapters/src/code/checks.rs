//! The checks on one tree, in a clean checkout of it.

use super::Code;
use crate::Result;
use daicho_journal::{Content, Fact, GitId, RunId, Seq, TaskId};
use daicho_projections::code::settings::{self, CodeSettings, SETUP};
use daicho_projections::team::roster;

impl Code<'_> {
    /// Runs them on `tree`, which is checked out over the commit `base`, and records how they ended.
    pub(super) fn check(&self, run: &RunId, subject: Option<(&TaskId, Seq)>, base: &GitId, tree: &GitId) -> Result<()> {
        // The commands are read together with the event that set them.
        let current = self.read(|state| CodeSettings::of(&roster::team(state)).zip(settings::versions(state)))?;
        let Some((commands, versions)) = current else { return Ok(()) };
        let top = Code::top_of(&self.home()?, None);
        self.check_out_clean(&top, base, tree)?;
        let (folder, mut ran) = (self.folder_in(&top), Vec::new());
        if let Some(setup) = &commands.setup {
            ran.extend(Some(self.run_command(SETUP, setup, &folder)?).filter(|(result, _)| !result.passed()));
        }
        if ran.is_empty() {
            ran = commands
                .checks
                .iter()
                .map(|(name, line)| self.run_command(name, line, &folder))
                .collect::<Result<_>>()?;
        }
        let fields = ran.iter().map(|(result, output)| (result.name.clone(), output.clone())).collect();
        let (task, result) = subject.map(|(task, result)| (task.clone(), result)).unzip();
        let checks = ran.into_iter().map(|(result, _)| result).collect();
        let fact =
            Fact::ChecksRan { run: run.clone(), task, result, tree: tree.clone(), settings: versions.commands, checks };
        self.record(|ctx| {
            ctx.emit(fact, Content { fields, ..Content::NONE });
            Ok(())
        })
    }
}

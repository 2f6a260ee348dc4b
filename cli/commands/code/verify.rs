//! `code verify`.

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, Result};
use crate::app::view::View;
use crate::output::terminal::{brief, count, indent, lines};
use daicho_adapters::code::provenance::{self, Finding, Repository};
use daicho_journal::{GitId, TaskId};
use serde::Serialize;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The commits, as in main..daicho/cmd_001
    range: String,
    /// Take the journal from an export, which needs no workspace
    #[arg(long, value_name = "EXPORT")]
    file: Option<PathBuf>,
}

#[derive(Serialize)]
struct VerifiedView {
    ok: bool,
    range: String,
    commits: Vec<CommitView>,
}

#[derive(Serialize)]
struct CommitView {
    commit: GitId,
    subject: String,
    passed: bool,
    tasks: Vec<TaskId>,
    cause: String,
}

impl CommitView {
    fn of(Finding { commit, passed, tasks, cause }: Finding) -> CommitView {
        CommitView { commit: commit.id, subject: commit.subject, passed, tasks, cause }
    }

    fn line(&self) -> String {
        format!("{} \"{}\": {}", self.commit.short(), brief(&self.subject, 50), self.cause)
    }
}

impl View for VerifiedView {
    fn text(&self) -> String {
        if self.commits.is_empty() {
            return format!("there are no commits in {}, so nothing was verified; a range is BASE..TIP", self.range);
        }
        let each = indent(&lines(self.commits.iter().map(CommitView::line)));
        format!("verified {} in {}\n{each}", count(self.commits.len(), "commit"), self.range)
    }
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let repository = Repository::at(context.folder()?)?;
    let commits = repository.range(&args.range)?;
    let landings = match &args.file {
        Some(file) => provenance::landings_in_export(&mut context.reader(file)?, data::PHRASES)?,
        None => context.workspace()?.engine.judged_landings()?,
    };
    let commits: Vec<CommitView> = repository.verify(commits, &landings)?.into_iter().map(CommitView::of).collect();
    let failed: Vec<String> = commits.iter().filter(|commit| !commit.passed).map(CommitView::line).collect();
    if failed.is_empty() {
        return context.print(&VerifiedView { ok: true, range: args.range, commits });
    }
    let total = count(commits.len(), "commit");
    let message =
        format!("{} of {total} in {} cannot be verified:\n{}", failed.len(), args.range, indent(&lines(&failed)));
    let hint = "make each change through a task, and merge the branch without rebasing it; with `--file`, use an export made after the work landed";
    Err(CommandError::failed("unverified", message, hint).with_detail("commits", &commits))
}

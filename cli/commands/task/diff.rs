//! `task diff`.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::view::View;
use crate::app::{data, identity};
use crate::commands::code::not_configured;
use crate::output::terminal;
use daicho_adapters::code::{Code, DiffOptions};
use daicho_adapters::git::ChangedFile;
use daicho_journal::{GitId, ReviewId, TaskId};
use daicho_projections::team::roster;
use daicho_projections::work::tasks;
use serde::Serialize;

#[derive(clap::Args)]
pub struct Args {
    /// The task's id
    task: String,
    /// Only the files, and how much each changed
    #[arg(long)]
    stat: bool,
    /// Only what the task has changed since its last review
    #[arg(long)]
    since_review: bool,
}

#[derive(Serialize)]
struct DiffView {
    task: TaskId,
    tree: GitId,
    /// False for the work so far.
    reported: bool,
    since: Option<ReviewId>,
    files: Vec<FileView>,
    diff: String,
}

#[derive(Serialize)]
struct FileView {
    path: String,
    renamed_from: Option<String>,
    /// `None` for a binary file.
    added: Option<u64>,
    removed: Option<u64>,
}

impl FileView {
    fn of(ChangedFile { path, renamed_from, lines }: ChangedFile) -> FileView {
        let (added, removed) = lines.unzip();
        FileView { path, renamed_from, added, removed }
    }
}

impl View for DiffView {
    fn text(&self) -> String {
        match (self.diff.strip_suffix('\n'), &self.since) {
            (Some(diff), _) => diff.into(),
            (None, Some(review)) => format!("{} has changed nothing since {review}", self.task),
            (None, None) => format!("{} changes no file", self.task),
        }
    }
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let caller = context.read_only()?;
    caller.sync_files();
    let me = identity::known_agent(&caller.workspace, &caller.team)
        .and_then(|(name, _)| roster::find(&caller.team, &name).ok());
    let task = caller.read(|state| tasks::find(state, &args.task, me.as_ref()))??;
    let code = Code::open(&caller.workspace, data::CATALOG)?.ok_or_else(not_configured)?;
    let diff = code.diff(&task, DiffOptions { stat: args.stat, since_review: args.since_review })?;
    if args.since_review && diff.since.is_none() {
        terminal::remark(&format!("note: {} has had no earlier review, so this is its whole change", task.id));
    }
    let files = diff.files.into_iter().map(FileView::of).collect();
    context.print(&DiffView {
        task: task.id,
        tree: diff.tree,
        reported: diff.is_reported,
        since: diff.since,
        files,
        diff: diff.text,
    })
}

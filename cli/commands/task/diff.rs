//! `task diff`.

use crate::app::config::no_code;
use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::paging::{self, Budget, Excerpt, LeftOut, More};
use crate::app::view::View;
use crate::app::views::change::FileView;
use crate::app::wording::Wording;
use crate::app::{data, identity};
use crate::output::terminal;
use daicho_adapters::code::{Code, DiffOptions};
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
    /// Only this file or folder, by its path in the diff
    #[arg(long, allow_hyphen_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    path: Option<String>,
    /// Go on from this byte of a diff that was cut
    #[arg(long, value_name = "BYTE", default_value_t = 0, hide_default_value = true)]
    from: usize,
    /// Print all of it, also past 24 KB
    #[arg(long)]
    full: bool,
}

#[derive(Serialize)]
struct DiffView<'a> {
    task: &'a TaskId,
    tree: &'a GitId,
    /// False for the work so far.
    reported: bool,
    since: Option<&'a ReviewId>,
    files: &'a [FileView],
    more_files: Option<More>,
    diff: &'a str,
    left_out: Option<LeftOut>,
    #[serde(skip)]
    excerpt: Excerpt<'a>,
    #[serde(skip)]
    wording: Wording<'a>,
}

impl View for DiffView<'_> {
    fn text(&self) -> String {
        let (wording, task) = (self.wording, self.task);
        if self.files.is_empty() && self.more_files.is_none() {
            return match self.since {
                Some(review) => wording.say("diff-none-since", &[("task", task), ("review", review)]),
                None => wording.say("diff-none", &[("task", task)]),
            };
        }
        let shown = self.excerpt.marked();
        let notes =
            self.left_out.iter().flat_map(|rest| [rest.text(wording), wording.say("diff-by-file", &[("task", task)])]);
        terminal::lines([shown.strip_suffix('\n').unwrap_or(&shown).to_owned()].into_iter().chain(notes))
    }
}

impl Args {
    /// The command that shows the same change.
    fn words<'a>(&'a self, task: &'a TaskId, stat: bool) -> Vec<&'a str> {
        let mut words = vec!["task", "diff", task.as_str()];
        words.extend(stat.then_some("--stat").into_iter().chain(self.since_review.then_some("--since-review")));
        words.extend(self.path.iter().flat_map(|path| ["--path", path]));
        words
    }
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let caller = context.read_only()?;
    caller.sync_files();
    let me = identity::known_agent(&caller.workspace, &caller.team)
        .and_then(|(name, _)| roster::find(&caller.team, &name).ok());
    let task = caller.read(|state| tasks::find(state, &args.task, me.as_ref()))??;
    let code = Code::open(&caller.workspace, data::CATALOG)?.ok_or_else(no_code)?;
    let options = DiffOptions { stat: args.stat, since_review: args.since_review, path: args.path.as_deref() };
    let (diff, wording) = (code.diff(&task, options)?, Wording::of(&caller.team));
    if let Some(path) = args.path.as_ref().filter(|_| diff.files.is_empty()) {
        let hint = format!("see what it changes: daicho task diff {} --stat", task.id);
        return Err(CommandError::input("usage", format!("this change of {} has no file {path:?}", task.id), hint));
    }
    paging::require_offset(&diff.text, args.from)?;
    if args.since_review && diff.since.is_none() {
        terminal::remark(&wording.say("diff-unreviewed", &[("task", &task.id)]));
    }
    let files: Vec<FileView> = diff.files.into_iter().map(FileView::of).collect();
    let view = |listed: usize, size: usize| {
        let excerpt = Excerpt::of(&diff.text, args.from, size);
        DiffView {
            task: &task.id,
            tree: &diff.tree,
            reported: diff.is_reported,
            since: diff.since.as_ref(),
            files: &files[..listed],
            more_files: More::of(files.len() - listed, || paging::command(&caller, &args.words(&task.id, true))),
            diff: excerpt.text,
            left_out: excerpt.rest(&caller, &args.words(&task.id, args.stat)),
            excerpt,
            wording,
        }
    };
    let budget = Budget::unless_full(context, args.full);
    let leaves_room = |listed| budget.size(&view(listed, 0)) <= paging::LIMIT / 3;
    let listed = paging::largest(0..=files.len().min(budget.ceiling()), leaves_room);
    context.print(&budget.fill(0..=budget.ceiling(), |size| view(listed, size)))
}

//! The task behind a commit or a line of code.

use crate::app::caller::Caller;
use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::output::terminal::list;
use daicho_adapters::code::provenance::{Evidence, Origin, Repository};
use daicho_journal::{GitId, TaskId};
use daicho_projections::{ErrorCode, Rejection};
use daicho_replay::{Landed, Topic};
use serde::Serialize;

/// The fewest digits by which a commit that git no longer has is known.
const SHORTEST_ID: usize = 7;

#[derive(Serialize)]
pub struct OriginView {
    #[serde(skip)]
    pub task: TaskId,
    commit: GitId,
    matched_by: Evidence,
    /// Every task whose work the commit holds.
    tasks: Vec<TaskId>,
    /// The line that was asked about, and where it was found.
    line: Option<String>,
}

impl OriginView {
    fn of(commit: GitId, origin: &Origin<'_>, landed: &Landed, line: Option<String>) -> OriginView {
        let tasks = origin.landings.iter().map(|landed| landed.task.clone()).collect();
        OriginView { task: landed.task.clone(), commit, matched_by: origin.evidence, tasks, line }
    }

    pub fn text(&self) -> String {
        let (commit, tasks) = (self.commit.short(), list(&self.tasks));
        let what = match self.matched_by {
            Evidence::Commit => format!("landed {tasks}"),
            Evidence::Tree => format!("has the content that landed for {tasks}"),
            Evidence::Patch => format!("has the patch of {tasks}, on a tree that daicho has not checked"),
        };
        match &self.line {
            Some(line) => format!("{line} is from the commit {commit}, which {what}"),
            None => format!("the commit {commit} {what}"),
        }
    }
}

fn no_record(message: String, hint: impl Into<String>) -> CommandError {
    CommandError::failed("no_record", message, hint)
}

/// The story of a squash is that of its last task. `None` if `typed` names no commit.
fn of_commit(context: &Context<'_>, caller: &Caller, typed: &str) -> Result<Option<OriginView>> {
    let Ok(repository) = Repository::at(context.folder()?) else { return Ok(None) };
    let Some(commit) = repository.find(typed)? else {
        let may_be_id = typed.len() >= SHORTEST_ID && typed.bytes().all(|digit| digit.is_ascii_hexdigit());
        let landings = if may_be_id { caller.workspace.engine.landings()? } else { Vec::new() };
        return Ok(landings.iter().find(|landed| landed.commit.as_str().starts_with(typed)).map(|landed| {
            let origin = Origin { evidence: Evidence::Commit, landings: vec![landed] };
            OriginView::of(landed.commit.clone(), &origin, landed, None)
        }));
    };
    let landings = caller.workspace.engine.landings()?;
    let origin = repository.origin(&landings, &commit)?;
    let view = origin.and_then(|origin| Some(OriginView::of(commit.clone(), &origin, origin.landings.last()?, None)));
    let message = format!("there is no record of the commit {}: daicho landed no such change", commit.short());
    view.map(Some).ok_or_else(|| no_record(message, format!("see who made it: git show {}", commit.short())))
}

fn of_line(
    context: &Context<'_>,
    caller: &Caller,
    (path, number): (&str, u32),
    rev: Option<&str>,
) -> Result<OriginView> {
    let (repository, landings) = (Repository::at(context.folder()?)?, caller.workspace.engine.landings()?);
    let at = rev.map(|rev| repository.require(rev)).transpose()?;
    let found = match repository.blame(path, number, at.as_ref())? {
        Some(line) => Some((rev, line)),
        None if rev.is_some() => None,
        None => repository.blame_on_branches(&landings, path, number)?.map(|(branch, line)| (Some(branch), line)),
    };
    let Some((place, line)) = found else {
        let place =
            rev.map_or("in the checkout's tracked files or on a run's branch".into(), |rev| format!("at {rev}"));
        return Err(no_record(
            format!("there is no line {number} of {path} {place}"),
            "a path counts from the current folder",
        ));
    };
    let name = format!("{path}:{number}{}", place.map(|place| format!(" at {place}")).unwrap_or_default());
    // After a merge, the branch has the same line.
    let differs_on = |landed: &&Landed| {
        let there = repository.find(&landed.branch).and_then(|tip| repository.blame(path, number, tip.as_ref()));
        there.is_ok_and(|there| there.is_some_and(|there| there.commit != line.commit))
    };
    let hint = match landings.last().filter(|landed| place.is_none() && differs_on(landed)) {
        Some(last) => {
            format!("that is the file as checked out; for work that is not merged, add `--rev {}`", last.branch)
        }
        None => "`git blame` says who wrote it".into(),
    };
    let Some(commit) = &line.commit else {
        return Err(no_record(format!("there is no record of {name}: it is not committed"), hint));
    };
    if let Some(origin) = repository.origin(&landings, commit)?
        && let Some(landed) = repository.writer(&line, &origin.landings)?
    {
        return Ok(OriginView::of(commit.clone(), &origin, landed, Some(name)));
    }
    Err(no_record(
        format!("there is no record of {name}: it is from the commit {}, and no task wrote it", commit.short()),
        hint,
    ))
}

/// `None` if `typed` is an id of the journal's, which comes first, or is nothing that git knows.
pub fn find(context: &Context<'_>, caller: &Caller, typed: &str, rev: Option<&str>) -> Result<Option<OriginView>> {
    let line = typed.rsplit_once(':').and_then(|(path, number)| Some((path, number.parse().ok()?)));
    let topic = caller.read(|state| Topic::find(state, typed))?;
    let is_id = !matches!(topic, Err(Rejection::Invalid { code: ErrorCode::UnknownId, .. }));
    match (line, rev) {
        (None, Some(_)) => Err(CommandError::input("usage", "`--rev` goes with FILE:LINE only", "leave it out")),
        (_, None) if is_id => Ok(None),
        (Some(line), _) => of_line(context, caller, line, rev).map(Some),
        (None, None) => of_commit(context, caller, typed),
    }
}

//! What a worker or a reviewer has to know about a task's code.

use crate::app::views::change::{ChangeView, CheckView};
use crate::app::views::review;
use crate::output::terminal::lines;
use daicho_journal::{AgentId, Fact, ReturnCause, ReviewId, Seq, Team};
use daicho_projections::State;
use daicho_projections::code::settings::is_verified;
use daicho_projections::code::{changes, worktrees};
use daicho_projections::queries::code_steps;
use daicho_projections::queries::obligations::{Duty, Matter, Obligation};
use daicho_projections::review::rounds::{self, Subject};
use daicho_projections::work::tasks::Task;

/// A heading, and its text if there is one.
type Part = (&'static str, Option<String>);

const NOT_READY: &str = "not ready yet. Do not start on this, and wait: daicho wakes you when it is.";
const FOR_WORKER: &str = "Work in this folder only. You need not commit: `daicho task report` takes a snapshot of it.";
const FOR_REVIEWER: &str = "It shows the tree under review.";

/// Why a task came back, under a heading that says who sent it.
pub fn feedback(state: &State<'_>, seq: Seq) -> Option<Part> {
    let event = state.event(seq)?;
    let heading = match event.fact {
        Fact::ChangeReturned { cause: ReturnCause::Conflict, .. } => "conflict",
        Fact::ChangeReturned { cause: ReturnCause::Empty, .. } => "empty change",
        Fact::ChangeReturned { cause: ReturnCause::Incomplete, .. } => "incomplete change",
        Fact::ChangeReturned { .. } => "failed checks",
        Fact::TaskReopened { .. } => "reopened",
        _ => return Some(("verdict", Some(review::remarks(&event.content)))),
    };
    Some((heading, Some(lines(&event.content.comments))))
}

/// The agent's folder, if it shows this task or round. `None` for an agent that gets no worktree for a review.
fn worktree(state: &State<'_>, team: &Team, agent: &AgentId, task: &Task, review: Option<&ReviewId>) -> Option<String> {
    let is_switching = code_steps::awaits_worktree(state, team, agent);
    let own = worktrees::of_agent(state, agent).filter(|it| it.task == task.id && it.review.as_ref() == review);
    let Some(own) = own.filter(|_| !is_switching) else {
        let is_coming = code_steps::showing(state, team, agent).is_some_and(|it| it.review.as_ref() == review);
        return (review.is_none() || is_coming).then(|| NOT_READY.into());
    };
    let (prepared, advice) =
        (state.content(own.prepared.seq), if review.is_some() { FOR_REVIEWER } else { FOR_WORKER });
    Some(lines(prepared.title.into_iter().chain([advice.into()]).chain(prepared.text)))
}

/// The reported change, for whoever has to judge it.
fn change(state: &State<'_>, task: &Task, view: &ChangeView) -> Vec<Part> {
    let (change, id) = (changes::get(state, &task.id), &task.id);
    let Some(reported) = change.current(task) else { return Vec::new() };
    let rounds = rounds::all_on(state, &Subject::Task(id.clone()));
    let last = rounds
        .iter()
        .rfind(|it| it.verdict().is_some() && it.revision.tree.is_some() && it.revision.text != task.result);
    let since = last.map(|round| {
        if round.revision.tree.as_deref() == Some(reported.tree.as_str()) {
            format!("Nothing has changed since {}: this is the same tree.", round.id)
        } else {
            format!("What is new since {}: daicho task diff {id} --since-review", round.id)
        }
    });
    let content = state.content(reported.seq);
    let diff = content.text.into_iter().chain([format!("Read it: daicho task diff {id}")]).chain(since);
    vec![
        ("checks", Some(lines(view.checks.iter().map(CheckView::text)))),
        ("diff", Some(lines(diff))),
        ("protected paths", Some(lines(content.comments))),
    ]
}

pub fn about_task(state: &State<'_>, team: &Team, owed: &Obligation, task: &Task) -> Vec<Part> {
    let view = ChangeView::of(state, team, task);
    if !is_verified(state, team, task) {
        let is_shown = view.unchecked && owed.duty != Duty::Work;
        return vec![("checks", is_shown.then(|| "none ran, so this result is unchecked".into()))];
    }
    match (&owed.subject, owed.duty) {
        (Matter::Round(round, _), _) => {
            [change(state, task, &view), vec![("worktree", worktree(state, team, &owed.agent, task, Some(round)))]]
                .concat()
        }
        (_, Duty::Work | Duty::Rework | Duty::HandOn) => {
            vec![("worktree", worktree(state, team, &owed.agent, task, None))]
        }
        _ => Vec::new(),
    }
}

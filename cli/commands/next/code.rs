//! What a worker or a reviewer has to know about a task's code.

use super::brief::Briefing;
use super::part::Part;
use crate::app::views::change::ChangeView;
use crate::app::views::review;
use crate::output::terminal::lines;
use daicho_journal::{Fact, ReturnCause, ReviewId, Seq};
use daicho_projections::code::settings::is_verified;
use daicho_projections::code::{changes, worktrees};
use daicho_projections::queries::code_steps;
use daicho_projections::queries::obligations::{Duty, Matter};
use daicho_projections::review::rounds::{self, Subject};
use daicho_projections::work::tasks::Task;

/// Why a task came back, under a heading that says who sent it.
pub fn feedback(briefing: &Briefing<'_>, seq: Seq) -> Option<Part> {
    let event = briefing.state.event(seq)?;
    let name = match event.fact {
        Fact::ChangeReturned { cause: ReturnCause::Conflict, .. } => "conflict",
        Fact::ChangeReturned { cause: ReturnCause::Empty, .. } => "empty change",
        Fact::ChangeReturned { cause: ReturnCause::Incomplete, .. } => "incomplete change",
        Fact::ChangeReturned { .. } => "failed checks",
        Fact::TaskReopened { .. } => "reopened",
        _ => return Some(Part::text("verdict", review::remarks(&event.content, briefing.wording))),
    };
    Some(Part::text(name, lines(&event.content.comments)))
}

/// The agent's folder, if it shows this task or round. `None` for an agent that gets no worktree for a review.
fn worktree(briefing: &Briefing<'_>, task: &Task, review: Option<&ReviewId>) -> Option<Part> {
    let (&Briefing { state, team, wording, .. }, agent) = (briefing, &briefing.owed.agent);
    let part = |text: String, advice| Part::text("worktree", text).urgent().advise([wording.say(advice, &[])]);
    let is_switching = code_steps::awaits_worktree(state, team, agent);
    let own = worktrees::of_agent(state, agent).filter(|it| it.task == task.id && it.review.as_ref() == review);
    let Some(own) = own.filter(|_| !is_switching) else {
        let is_coming = code_steps::showing(state, team, agent).is_some_and(|it| it.review.as_ref() == review);
        return (review.is_none() || is_coming).then(|| part(String::new(), "brief-worktree-coming"));
    };
    let prepared = state.content(own.prepared.seq);
    let advice = if review.is_some() { "brief-worktree-review" } else { "brief-worktree-work" };
    Some(part(lines(prepared.title.into_iter().chain(prepared.text)), advice))
}

/// The reported change, for whoever has to judge it.
fn change(&Briefing { state, wording, .. }: &Briefing<'_>, task: &Task, view: &ChangeView) -> Vec<Part> {
    let (change, id) = (changes::get(state, &task.id), &task.id);
    let Some(reported) = change.current(task) else { return Vec::new() };
    let rounds = rounds::all_on(state, &Subject::Task(id.clone()));
    let last = rounds
        .iter()
        .rfind(|it| it.verdict().is_some() && it.revision.tree.is_some() && it.revision.text != task.result);
    let since = last.map(|round| {
        let is_same = round.revision.tree.as_deref() == Some(reported.tree.as_str());
        let phrase = if is_same { "brief-diff-same" } else { "brief-diff-since" };
        wording.say(phrase, &[("review", &round.id), ("task", id)])
    });
    let content = state.content(reported.seq);
    vec![
        Part::text("checks", lines(view.checks.iter().map(|check| check.text(wording)))),
        Part::text("diff", content.text).advise([wording.say("brief-diff", &[("task", id)])].into_iter().chain(since)),
        Part::text("protected paths", lines(content.comments)),
    ]
}

pub fn about_task(briefing: &Briefing<'_>, task: &Task) -> Vec<Part> {
    let &Briefing { state, team, owed, wording } = briefing;
    let view = ChangeView::of(state, team, task);
    if !is_verified(state, team, task) {
        let is_shown = view.unchecked && owed.duty != Duty::Work;
        return vec![Part::text("checks", is_shown.then(|| wording.say("brief-no-checks", &[])))];
    }
    match (&owed.subject, owed.duty) {
        (Matter::Round(round, _), _) => {
            change(briefing, task, &view).into_iter().chain(worktree(briefing, task, Some(round))).collect()
        }
        (_, Duty::Work | Duty::Rework | Duty::HandOn) => Vec::from_iter(worktree(briefing, task, None)),
        _ => Vec::new(),
    }
}

//! Reactions that take an answer or an assumption to those who wait for it, and end a question with its work.

use super::then;
use crate::kernel::context::{DecisionContext, FollowUp};
use crate::kernel::state::State;
use crate::kernel::text::{abbreviate, same_words};
use crate::kernel::transition::Transition;
use crate::messaging;
use crate::questions::{self, Question};
use crate::review::rounds;
use crate::team::roster;
use crate::work::events;
use crate::work::tasks::{self, Status, Task};
use daicho_journal::{AgentId, Fact, Role};
use std::collections::BTreeSet;
use std::fmt::Display;

/// How much of a question is repeated beside its answer.
const QUOTED: usize = 1000;

/// The question that the event settles, as it was before.
fn settled(t: &Transition<'_>) -> Option<Question> {
    let (Fact::QuestionAnswered { question, .. } | Fact::QuestionAssumed { question, .. }) = t.fact() else {
        return None;
    };
    questions::get(t.state, question)
}

/// The question's task, or the attempt that has taken its place.
fn present_task(state: &State<'_>, question: &Question) -> Option<Task> {
    let first = tasks::get(state, question.task.as_ref()?);
    std::iter::successors(first, |task| tasks::get(state, task.redone_as.as_ref()?)).last()
}

pub(super) fn withdraw_questions(t: &Transition<'_>) -> Option<FollowUp> {
    let mut ended = match t.fact() {
        Fact::RunClosed { run } | Fact::RunCancelled { run } => questions::of_run(t.state, run),
        Fact::TaskCreated { redo_of, .. } => {
            // The next attempt may need the answer to its worker's question. Whoever orders it has made up their mind.
            let asked = questions::of_task(t.state, redo_of.as_ref()?);
            asked.into_iter().filter(|question| question.asked.by == t.event.actor.name).collect()
        }
        fact => questions::of_task(t.state, events::task_of(fact)?),
    };
    ended.retain(Question::is_open);
    ended.first()?;
    then(move |ctx| {
        for Question { id, task, run, .. } in ended {
            if questions::get(&ctx.state, &id).is_some_and(|now| now.is_open()) {
                ctx.emit_as_system(Fact::QuestionWithdrawn { question: id, task, run });
            }
        }
    })
}

/// A task that was reported as blocked goes on once none of its questions is open. What its own holder was asked
/// removes no obstacle.
pub(super) fn unblock_task(t: &Transition<'_>) -> Option<FollowUp> {
    let question = settled(t)?;
    let id = present_task(t.state, &question).filter(|task| task.assignee.as_ref() != Some(&question.to))?.id;
    then(move |ctx| {
        let is_stuck = tasks::get(&ctx.state, &id).is_some_and(|task| task.is_stuck() && task.assignee.is_some());
        if is_stuck && !questions::of_task(&ctx.state, &id).iter().any(Question::is_open) {
            ctx.emit_if_permitted(Fact::TaskUnblocked { task: id });
        }
    })
}

/// The asker and whoever has the task. `overturns` is set for a late answer that is not what was assumed: a result
/// that was built on the assumption is then a matter for its reviewer, and once it has ended, for the lead.
fn audience(ctx: &DecisionContext<'_>, question: &Question, task: Option<&Task>, overturns: bool) -> BTreeSet<AgentId> {
    let (asker, lead) = (question.asked.by.clone(), ctx.team.first(Role::Lead));
    let names = match task {
        Some(task) if !task.status.is_live() && question.assumed.is_some() => vec![lead.clone()],
        Some(task) => {
            let round = rounds::of_task(&ctx.state, &task.id).filter(|_| overturns && task.status == Status::InReview);
            let holder = task.assignee.clone().filter(|_| task.status.is_live());
            [Some(asker), holder, round.map(|round| round.reviewer)].into_iter().flatten().collect()
        }
        None => vec![asker],
    };
    let reachable = |name: AgentId| if roster::is_present(&ctx.team, &name) { name } else { lead.clone() };
    names.into_iter().map(reachable).filter(|name| *name != ctx.me()).collect()
}

pub(super) fn tell_of_answer(t: &Transition<'_>) -> Option<FollowUp> {
    let (question, answer) = (settled(t)?, t.event.content.text.clone().unwrap_or_default());
    let is_assumed = matches!(t.fact(), Fact::QuestionAssumed { .. });
    then(move |ctx| {
        let (wording, task) = (question.wording(&ctx.state), present_task(&ctx.state, &question));
        let overturned = wording.assumption.filter(|assumed| !same_words(Some(assumed), Some(&answer)));
        let (r#type, phrase) = match &overturned {
            _ if is_assumed => ("assumption", "question-assumed"),
            Some(_) => ("answer", "question-answered-late"),
            None => ("answer", "question-answered"),
        };
        let values: &[(&str, &dyn Display)] = &[
            ("id", &question.id),
            ("agent", &ctx.me()),
            ("question", &abbreviate(&wording.text, QUOTED)),
            ("answer", &answer),
            ("assumption", &overturned.as_deref().unwrap_or_default()),
        ];
        let mut text = ctx.say(phrase, values);
        if let Some(done) = task.as_ref().filter(|task| overturned.is_some() && task.status == Status::Done) {
            text = format!("{text}\n{}", ctx.say("question-task-done", &[("task", &done.id)]));
        }
        let about = (task.as_ref().map(|task| &task.id), question.run.as_ref());
        for to in audience(ctx, &question, task.as_ref(), overturned.is_some()) {
            messaging::tell_about(ctx, &to, r#type, about, text.clone());
        }
    })
}

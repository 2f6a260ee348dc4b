//! Reactions that tell somebody what has happened.

use super::then;
use crate::kernel::action::Action;
use crate::kernel::context::{DecisionContext, FollowUp};
use crate::kernel::stamp::Origin;
use crate::kernel::transition::{Circumstance, Transition};
use crate::kernel::violation::Rule;
use crate::messaging;
use crate::queries::read_ahead;
use crate::review::account::Account;
use crate::review::{playbooks, rounds};
use crate::team::conventions::Conventions;
use crate::team::roster;
use crate::work::tasks::{self, Status};
use crate::work::{dependencies, events, metadata, runs};
use daicho_journal::{AgentId, Fact, Kind, Role, Verdict, Via};
use std::fmt::Display;

/// After this many failed attempts at one piece of work, the operator is told.
const FAILURES_TOLD: u32 = 2;

/// Whether it is for daicho to say that work has ended. A team that passes its files on by hand says so itself.
fn daicho_tells(t: &Transition<'_>) -> bool {
    t.team.edits_wake || (t.origin() == Origin::Command && t.actor().via != Via::Shim)
}

/// Whoever has a task in hand and loses it is told to stop, whatever took it.
pub(super) fn tell_holder_to_stop(t: &Transition<'_>) -> Option<FollowUp> {
    let task = tasks::before(t).filter(|task| task.released)?;
    let (holder, me) = (task.assignee?, t.me());
    let metadata = metadata::get(t.state, &task.id);
    let (phrase, other) = match (t.fact().tag(), events::new_holder(t.event)) {
        (_, Some(next)) => {
            // It knows already if it passed the task on or sent it back itself.
            let knows = *next == holder
                || metadata.was_just_handed(&holder, next)
                || (me.is_system() && task.feedback.is_some());
            let is_own_persona =
                t.team.is_persona(&holder) && roster::process_of(t.team, &holder) == t.actor().process();
            (!knows && !is_own_persona).then(|| ("task-reassigned", next.clone()))?
        }
        // One that a file has only just put into its hands has not been seen there.
        (Kind::TaskDeferred, _)
            if me.is_system() && (t.origin() == Origin::Command || task.changed.at != t.event.at) =>
        {
            ("task-deferred", me.clone())
        }
        (Kind::TaskFailed, _) if !me.is_system() && *me != holder && daicho_tells(t) => ("task-redone", me.clone()),
        (Kind::TaskCancelled, _) if daicho_tells(t) => {
            let closer = runs::get(t.state, &task.id.run()).and_then(|run| run.ended_by).filter(|_| me.is_system());
            ("task-cancelled", closer.unwrap_or(me.clone()))
        }
        _ => return None,
    };
    then(move |ctx| {
        let text = ctx.say(phrase, &[("task", &task.id), ("agent", &other)]);
        messaging::tell(ctx, &holder, "task_cancelled", Some(&task.id), text);
    })
}

/// A redo counts as a failure of the attempt that it replaces.
pub(super) fn tell_of_repeated_failure(t: &Transition<'_>) -> Option<FollowUp> {
    let id = if t.fact().tag() == Kind::TaskFailed { events::task_of(t.fact()) } else { events::redone_task(t.fact()) };
    let task =
        tasks::get(t.state, id?).filter(|task| task.attempt >= FAILURES_TOLD && task.status != Status::Failed)?;
    then(move |ctx| {
        let text = ctx.say("task-keeps-failing", &[("task", &task.id), ("count", &task.attempt)]);
        messaging::tell(ctx, &AgentId::operator(), "escalation", Some(&task.id), text);
    })
}

pub(super) fn tell_of_lost_prerequisite(t: &Transition<'_>) -> Option<FollowUp> {
    let status = if t.fact().tag() == Kind::TaskFailed { Status::Failed } else { Status::Cancelled };
    let lost = tasks::before(t)
        .filter(|task| task.status != Status::Failed && (status == Status::Failed || daicho_tells(t)))?
        .id;
    then(move |ctx| {
        for task in dependencies::dependents(&ctx.state, &lost) {
            // Whoever gave it out may since have become a mere name, and then the lead decides.
            let to =
                if roster::directs(&ctx.team, &task.assigner) { task.assigner } else { ctx.team.first(Role::Lead) };
            let redo = Action::Redo(lost.clone()).call_by(&ctx.team, &to);
            let drop =
                Action::DropDependency { task: task.id.clone(), prerequisite: lost.clone() }.call_by(&ctx.team, &to);
            let values: &[(&str, &dyn Display)] =
                &[("task", &task.id), ("prerequisite", &lost), ("status", &status), ("redo", &redo), ("drop", &drop)];
            let text = ctx.say("prerequisite-ended", values);
            messaging::tell(ctx, &to, "prerequisite_failed", Some(&task.id), text);
        }
    })
}

/// A worker that saves its report as a file sends this message itself. The command stands for both steps.
pub(super) fn tell_of_report(t: &Transition<'_>) -> Option<FollowUp> {
    let Fact::ResultReported { task, outcome, .. } = t.fact().clone() else { return None };
    let by_command = t.origin() == Origin::Command && t.actor().via != Via::Shim;
    let worker = t.team.agent(t.me()).filter(|agent| by_command && agent.role == Role::Worker)?.name.clone();
    let kind = Some(Conventions::of(t.team).report_message).filter(|kind| !kind.is_empty())?;
    let reviewer = t.team.with_role(Role::Reviewer).next()?.clone();
    then(move |ctx| {
        let text = ctx.say("task-reported", &[("agent", &worker), ("task", &task), ("outcome", &outcome)]);
        messaging::tell(ctx, &reviewer, &kind, Some(&task), text);
    })
}

/// The facts come first, as `status` and a phone show only the start. The closing words are their author's claim.
pub(super) fn tell_requester(t: &Transition<'_>) -> Option<FollowUp> {
    let (id, phrase) = match t.fact() {
        _ if t.origin() != Origin::Command || t.me().is_system() => return None,
        Fact::RunClosed { run } => (run, "run-closed"),
        Fact::RunCancelled { run } => (run, "run-cancelled"),
        _ => return None,
    };
    let run = runs::get(t.state, id).filter(|run| run.request.is_some() && run.opened.by != *t.me())?;
    let claim = t.event.content.text.clone().filter(|text| !text.trim().is_empty());
    then(move |ctx| {
        read_ahead::of_run(&ctx.state, &run.id);
        let (account, language) = (Account::of(&ctx.state, &ctx.team, &run), &ctx.team.language);
        let facts = account.summary(ctx.phrases, language);
        let mut lines = vec![ctx.say(phrase, &[("run", &run.id), ("by", &ctx.me()), ("facts", &facts)])];
        lines.extend(account.details(ctx.phrases, language));
        let pointer = if run.opened.by.is_operator() { "account-digest" } else { "account-show" };
        lines.push(ctx.say(pointer, &[("run", &run.id)]));
        lines.extend(claim.map(|text| ctx.say("account-claim", &[("by", &ctx.me()), ("text", &text.trim_end())])));
        messaging::tell(ctx, &run.opened.by, "run_closed", None, lines.join("\n"));
    })
}

pub(super) fn tell_of_round_limit(t: &Transition<'_>) -> Option<FollowUp> {
    let Fact::ReviewEscalated { review, task, rounds, .. } = t.fact().clone() else { return None };
    let round = rounds::get(t.state, &review)?;
    // What daicho itself has sent back cannot be accepted as it is.
    let (phrase, subject) = (if round.is_pending() { "round-limit-checks" } else { "round-limit" }, round.subject);
    then(move |ctx| {
        let text = ctx.say(phrase, &[("subject", &subject.id()), ("review", &review), ("rounds", &rounds)]);
        messaging::tell(ctx, &AgentId::operator(), "escalation", task.as_ref(), text);
    })
}

/// A reviewer in another pane cannot see the output of the command that opened its round.
pub(super) fn send_brief(t: &Transition<'_>) -> Option<FollowUp> {
    let Fact::PlaybookSubmitted { reviewer, .. } = t.fact() else { return None };
    let is_elsewhere = t.team.host_of(reviewer).is_none_or(|host| host.name != *t.actor().process());
    let (to, brief) = (reviewer.clone(), t.event.content.text.clone().filter(|_| is_elsewhere)?);
    then(move |ctx| messaging::tell(ctx, &to, "review_brief", None, brief))
}

pub(super) fn tell_of_playbook_verdict(t: &Transition<'_>) -> Option<FollowUp> {
    let Fact::PlaybookJudged { playbook, verdict, .. } = t.fact() else { return None };
    let (playbook, verdict, circumstances) = (playbooks::get(t.state, playbook)?, *verdict, t.circumstances.to_vec());
    then(move |ctx| {
        let (path, opener) = (&playbook.path, &playbook.opened.by);
        let tell = |ctx: &mut DecisionContext<'_>,
                    to: &AgentId,
                    kind: &str,
                    phrase: &str,
                    action: Action,
                    more: &[(&str, &dyn Display)]| {
            let command = action.call_by(&ctx.team, to);
            let text = ctx.say(phrase, &[&[("playbook", path as &dyn Display), ("command", &command)], more].concat());
            messaging::tell(ctx, to, kind, None, text);
        };
        if verdict == Verdict::Ok && ctx.team.host_of(opener).is_some_and(|host| host.name != *ctx.actor.process()) {
            tell(ctx, opener, "playbook_passed", "playbook-passed", Action::ArchivePlaybook(path.clone()), &[]);
        }
        let again = || Action::ReviewPlaybook(path.clone());
        for circumstance in &circumstances {
            let Circumstance::Reopened { subtask, executor, reason, fix } = circumstance else { continue };
            let known =
                executor.as_ref().and_then(|name| roster::find(&ctx.team, name).ok()).filter(|name| *name != ctx.me());
            let to = known.unwrap_or_else(|| ctx.team.first(Role::Lead));
            tell(
                ctx,
                &to,
                "subtask_reopened",
                "subtask-reopened",
                again(),
                &[("subtask", subtask), ("reason", reason), ("hint", fix)],
            );
        }
        if let Some((_, count)) =
            rounds::at_limit(&ctx.state, &ctx.team, &playbook.subject()).filter(|_| Rule::RoundLimit.is_on(&ctx.team))
        {
            tell(ctx, &AgentId::operator(), "escalation", "playbook-round-limit", again(), &[("rounds", &count)]);
        }
    })
}

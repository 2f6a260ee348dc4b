//! `next`: what an agent owes, with all it needs to act on it.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::identity::Anonymous;
use crate::app::view::View;
use crate::app::views::obligation::ObligationView;
use crate::app::views::review;
use crate::output::terminal::{indent, lines};
use daicho_adapters::dialects;
use daicho_journal::{AgentId, Role, TaskId, Team};
use daicho_projections::obligations::{self, Duty, Obligation};
use daicho_projections::{
    State, assignment, handoffs, playbooks, results, reviews, runs, stewardship, tasks, verdicts,
};
use serde::Serialize;

#[derive(Serialize)]
#[serde(transparent)]
struct NextView {
    items: Vec<NextItem>,
    #[serde(skip)]
    agent: AgentId,
    /// A task that the agent could take, if it owes nothing.
    #[serde(skip)]
    free_task: Option<TaskId>,
    /// A persona has no process of its own, so its commands need `--as`.
    #[serde(skip)]
    is_persona: bool,
}

#[derive(Serialize)]
struct NextItem {
    #[serde(flatten)]
    owed: ObligationView,
    file: Option<String>,
    background: Vec<Background>,
}

#[derive(Serialize)]
struct Background {
    name: &'static str,
    text: String,
}

/// The texts that an obligation is about, each with a heading.
fn background(state: &State<'_>, owed: &Obligation) -> Vec<Background> {
    let review = reviews::get(state, &owed.subject).filter(|_| matches!(owed.duty, Duty::Review | Duty::Decide));
    let task = review
        .as_ref()
        .map_or(owed.subject.parse().ok(), |review| review.subject.task())
        .and_then(|id| tasks::get(state, &id));
    let run_ids = review.as_ref().map_or(Vec::from_iter(owed.subject.parse().ok()), |review| review.runs.clone());
    let runs: Vec<_> =
        run_ids.iter().filter_map(|id| runs::get(state, id)).filter(|_| owed.duty != Duty::Read).collect();
    let text = |seq| state.content(seq).text;
    let mut parts: Vec<_> = runs.iter().map(|run| ("request", run.request.and_then(text))).collect();
    if let Some(task) = &task {
        parts.push(("task", text(task.described)));
        parts.push(("memo", handoffs::of_task(state, &task.id).pop().map(|handoff| handoff.memo)));
        parts.push(("outputs", Some(task.outputs.join("\n"))));
        let reported = task.result.and_then(|seq| results::get(state, seq)).filter(|_| owed.duty != Duty::Work);
        parts.push((
            "result",
            reported.map(|it| [Vec::from_iter(it.report.content.text), it.report.outputs].concat().join("\n")),
        ));
        parts.push(("verdict", task.feedback.map(|seq| review::remarks(&state.content(seq)))));
    } else if let Some(plan) = review.or_else(|| runs.first()?.plan_review(state)).filter(|_| owed.duty != Duty::Close)
    {
        parts.push(("plan", plan.submission.and_then(text)));
        parts.push(("verdict", verdicts::on(state, &plan).map(|given| review::remarks(&given.answer.content))));
    }
    parts.push(("brief", playbooks::latest(state, &owed.subject).and_then(|round| text(round.opened.seq))));
    parts.push((
        "proposal",
        stewardship::proposal(state).filter(|_| owed.duty == Duty::Approve).and_then(|it| text(it.made.seq)),
    ));
    parts.push(("instruction", stewardship::instruction(state, &owed.agent)));
    parts
        .into_iter()
        .filter_map(|(name, text)| Some(Background { name, text: text.filter(|text| !text.is_empty())? }))
        .collect()
}

/// Only those who do tasks are offered one: workers, personas, and the host that acts as them.
fn free_task(state: &State<'_>, team: &Team, agent: &AgentId) -> Option<TaskId> {
    let does_tasks = team.host_of(agent).is_some_and(|host| host.role == Role::Worker || !host.acts_as.is_empty());
    let is_free = |task: &tasks::Task| task.assignee.is_none() && assignment::is_ready(state, team, task);
    does_tasks.then(|| tasks::open(state))?.into_iter().find(is_free).map(|task| task.id)
}

impl NextView {
    fn of(state: &State<'_>, team: &Team, agent: &AgentId) -> NextView {
        let item = |owed: &Obligation| NextItem {
            owed: ObligationView::of(owed),
            file: owed.slot.as_ref().and_then(|slot| dialects::path(team, slot)),
            background: background(state, owed),
        };
        let items: Vec<NextItem> = obligations::owed_by(state, team, agent).iter().map(item).collect();
        let free_task = if items.is_empty() { free_task(state, team, agent) } else { None };
        NextView { items, agent: agent.clone(), free_task, is_persona: team.is_persona(agent) }
    }
}

impl View for NextView {
    fn text(&self) -> String {
        let agent = &self.agent;
        if let Some(task) = &self.free_task {
            let identity = if self.is_persona { format!(" --as {agent}") } else { String::new() };
            return format!("{agent} owes nothing; {task} is free to take: daicho task claim {task}{identity}");
        }
        if self.items.is_empty() {
            return format!("{agent} owes nothing");
        }
        lines(self.items.iter().flat_map(|NextItem { owed, file, background }| {
            let place = file.as_ref().map(|file| format!(" ({file})")).unwrap_or_default();
            let texts = background.iter().map(|it| format!("  {}:\n{}", it.name, indent(&it.text)));
            [format!("{}{place}: {}", owed.description, owed.command)].into_iter().chain(texts)
        }))
    }
}

pub fn run(context: &mut Context<'_>) -> Result<()> {
    let caller = context.caller(Anonymous::Operator)?;
    caller.sync_files();
    context.print(&caller.read(|state| NextView::of(state, &caller.team, &caller.actor.name))?)
}

//! `next`: what an agent owes, with all it needs to act on it.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::identity::Anonymous;
use crate::app::views;
use crate::output::terminal::indent;
use daicho_adapters::dialects;
use daicho_adapters::sync::Scope;
use daicho_projections::obligations::{self, Duty, Obligation};
use daicho_projections::{
    State, assignment, handoffs, playbooks, results, reviews, runs, stewardship, tasks, verdicts,
};
use serde_json::{Value, json};

/// The texts that an obligation is about, each with a heading.
fn background(state: &State<'_>, owed: &Obligation) -> Vec<(&'static str, String)> {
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
        parts.push(("verdict", task.feedback.map(|seq| views::remarks(&state.content(seq)))));
    } else if let Some(plan) = review.or_else(|| runs.first()?.plan_review(state)).filter(|_| owed.duty != Duty::Close)
    {
        parts.push(("plan", plan.submission.and_then(text)));
        parts.push(("verdict", verdicts::on(state, &plan).map(|given| views::remarks(&given.answer.content))));
    }
    parts.push(("brief", playbooks::latest(state, &owed.subject).and_then(|round| text(round.opened.seq))));
    parts.push((
        "proposal",
        stewardship::proposal(state).filter(|_| owed.duty == Duty::Approve).and_then(|it| text(it.made.seq)),
    ));
    parts.push(("instruction", stewardship::instruction(state, &owed.agent)));
    parts.into_iter().filter_map(|(heading, text)| Some((heading, text.filter(|text| !text.is_empty())?))).collect()
}

pub fn run(context: &mut Context<'_>) -> Result<()> {
    let seat = context.seat(Anonymous::Operator)?;
    let (team, me) = (&seat.team, &seat.actor.name);
    seat.with_synced_files(Scope::Work, || ());
    let (text, json) = seat.workspace.engine.read(|state, _| {
        let (mut lines, mut entries) = (Vec::new(), Vec::new());
        for owed in obligations::owed_by(state, team, me) {
            let (file, background) =
                (owed.slot.as_ref().and_then(|slot| dialects::path(team, slot)), background(state, &owed));
            let place = file.as_ref().map(|file| format!(" ({file})")).unwrap_or_default();
            lines.push(format!("{}{place}: {}", views::duty(&owed), owed.command));
            lines.extend(background.iter().map(|(heading, text)| format!("  {heading}:\n{}", indent(text))));
            let mut entry = views::obligation(&owed);
            entry["file"] = json!(file);
            entry["background"] =
                background.into_iter().map(|(name, text)| json!({"name": name, "text": text})).collect();
            entries.push(entry);
        }
        if lines.is_empty() {
            let is_free = |task: &&tasks::Task| task.assignee.is_none() && assignment::is_ready(state, team, task);
            let free = tasks::open(state)
                .iter()
                .find(is_free)
                .map(|task| format!("; {0} is free to take: daicho task claim {0}", task.id));
            lines.push(format!("{me} owes nothing{}", free.filter(|_| !me.is_operator()).unwrap_or_default()));
        }
        (lines.join("\n"), Value::from(entries))
    })?;
    context.reply(&text, json)
}

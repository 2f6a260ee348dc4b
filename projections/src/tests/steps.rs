//! A small team, and its everyday steps.

use crate::kernel::context::{DecisionContext, Pipeline};
use crate::kernel::phrases::Phrases;
use crate::kernel::rejection::Decided;
use crate::kernel::testing::Scenario;
use crate::kernel::transition::Transition;
use crate::pipeline::PIPELINE;
use crate::queries::obligations;
use crate::review::verdicts::Answer;
use crate::review::{self, Plan};
use crate::work::metadata::TaskAnnotations;
use crate::work::results::Report;
use crate::work::tasks::{self, Status, Task};
use crate::work::{self, Alarm, Draft, runs, warnings};
use crate::{rules, team};
use daicho_journal::{Content, Level, Outcome, Team, Verdict};
use serde_json::{Value, json};
use std::cell::Cell;

thread_local! {
    /// The row of the rule table that scenarios on this thread go without.
    pub(super) static MISSING_ROW: Cell<Option<usize>> = const { Cell::new(None) };
}

const PHRASES: Phrases = Phrases(&[("en", "")]);

pub(super) trait Step: FnOnce(&mut DecisionContext<'_>) -> Decided<()> {}
impl<F: FnOnce(&mut DecisionContext<'_>) -> Decided<()>> Step for F {}

/// A lead, a reviewer and two workers, with every rule on but those that `agentteams` alone has. Each key of
/// `changes` is a JSON pointer into the recorded form.
pub(super) fn configuration(changes: &Value) -> Team {
    let agent = |name: &str, role: &str| json!({"name": name, "role": role});
    let mut team = json!({
        "preset": "team", "language": "en", "timezone": "UTC", "dialect": "team", "run_ids": "cmd_{n}",
        "agents": [agent("lead", "lead"), agent("reviewer", "reviewer"), agent("worker1", "worker"), agent("worker2", "worker")],
        "rules": {"declaration-missing": "off", "config-approval": "off", "instruction-updates": "off"},
        "other_rules": "refuse", "review_rounds": 2, "edits_wake": true, "closes_runs": true,
        "gates": [{"name": "gate-legal", "flag": "legal", "on": "done", "roles": ["lawyer"]}],
        "settings": {"conventions": {"proposer": "architect", "instructor": "coach"}},
    });
    for (pointer, value) in changes.as_object().unwrap() {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        match team.pointer_mut(parent).unwrap() {
            Value::Array(items) => items.push(value.clone()),
            object => object[key] = value.clone(),
        }
    }
    serde_json::from_value(team).unwrap()
}

pub(super) fn configure(changes: Value) -> impl Step {
    move |ctx| {
        team::configure(ctx, configuration(&changes), "");
        Ok(())
    }
}

/// That team, with the run `cmd_001` open.
pub(super) fn opened(changes: Value) -> Scenario {
    let judge =
        |transition: &Transition<'_>| rules::judge_without(MISSING_ROW.get().unwrap_or(rules::ROWS), transition);
    let mut scenario = Scenario::new(Pipeline { judge, ..PIPELINE }, PHRASES);
    scenario
        .given("operator", configure(changes))
        .given("operator", |ctx| work::open_run(ctx, None, Content::text("Build it")));
    scenario
}

/// The same with its plan approved.
pub(super) fn approved(changes: Value) -> Scenario {
    let mut scenario = opened(changes);
    scenario.given("lead", plan(None)).given("reviewer", ok("plan_001"));
    scenario
}

/// The same with `T1` in the hands of `worker1`.
pub(super) fn assigned(changes: Value) -> Scenario {
    let mut scenario = approved(changes);
    scenario.given("lead", create(&[], &[])).given("lead", assign("T1", "worker1"));
    scenario
}

pub(super) fn task(ctx: &DecisionContext<'_>, name: &str) -> Task {
    tasks::find(&ctx.state, name, None).unwrap()
}

/// As `duty subject`.
pub(super) fn owed(scenario: &Scenario, agent: &str) -> Vec<String> {
    let owed = obligations::owed_by(&scenario.ctx.state, &scenario.ctx.team, &agent.parse().unwrap());
    owed.iter().map(|owed| format!("{} {}", owed.duty, owed.subject)).collect()
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| (*text).into()).collect()
}

pub(super) fn plan(reviewer: Option<&'static str>) -> impl Step {
    move |ctx| review::submit_plan(ctx, Plan { text: "Two steps".into(), ..Plan::default() }, &[], reviewer)
}

pub(super) fn create(depends_on: &[&str], outputs: &[&str]) -> impl Step + use<> {
    let draft = Draft {
        content: Content::text("Do A"),
        depends_on: strings(depends_on),
        outputs: strings(outputs),
        ..Draft::default()
    };
    move |ctx| work::create_task(ctx, draft).map(drop)
}

pub(super) fn reword(name: &'static str, text: &'static str) -> impl Step {
    move |ctx| {
        let task = task(ctx, name);
        work::edit_task(ctx, &task, task.depends_on.clone(), task.outputs.clone(), Content::text(text))
    }
}

pub(super) fn depend(name: &'static str, on: &'static [&'static str]) -> impl Step {
    move |ctx| {
        let (own, depends_on) = (task(ctx, name), on.iter().map(|other| task(ctx, other).id).collect());
        work::edit_task(ctx, &own, depends_on, own.outputs.clone(), Content::NONE)
    }
}

pub(super) fn flag(name: &'static str, flags: &'static [&'static str]) -> impl Step {
    move |ctx| {
        work::annotate(
            ctx,
            &task(ctx, name).id,
            TaskAnnotations { flags: strings(flags), ..TaskAnnotations::default() },
        );
        Ok(())
    }
}

pub(super) fn assign(name: &'static str, to: &'static str) -> impl Step {
    move |ctx| work::assign(ctx, &task(ctx, name), to)
}

pub(super) fn claim(name: &'static str) -> impl Step {
    move |ctx| work::claim(ctx, &task(ctx, name))
}

pub(super) fn hand_off(name: &'static str, to: &'static str, status: Option<Status>) -> impl Step {
    move |ctx| work::hand_off(ctx, &task(ctx, name), to, "Over to you", "continue", status)
}

pub(super) fn redo(name: &'static str, to: &'static str) -> impl Step {
    move |ctx| work::redo_task(ctx, &task(ctx, name), "Again", Some(to))
}

pub(super) fn close(name: &'static str) -> impl Step {
    move |ctx| work::close_task(ctx, &task(ctx, name), Content::NONE)
}

pub(super) fn cancel(name: &'static str) -> impl Step {
    move |ctx| work::cancel_task(ctx, &task(ctx, name), Content::NONE)
}

pub(super) fn close_run(cancel: bool) -> impl Step {
    move |ctx| work::close_run(ctx, &runs::find(&ctx.state, "cmd_001")?, cancel, Content::NONE)
}

pub(super) fn report_that(name: &'static str, text: &'static str) -> impl Step {
    let (outputs, grade) = Default::default();
    let report = Report {
        outcome: Outcome::Done,
        content: Content::text(text),
        outputs,
        digest: None,
        original_at: None,
        grade,
    };
    move |ctx| review::report(ctx, &task(ctx, name), report)
}

pub(super) fn report(name: &'static str) -> impl Step {
    report_that(name, "Did it")
}

pub(super) fn ask_review(name: &'static str, reviewer: &'static str) -> impl Step {
    move |ctx| review::request_review(ctx, &task(ctx, name), Some(reviewer))
}

pub(super) fn verdict(id: &'static str, verdict: Verdict, comments: &[&str]) -> impl Step + use<> {
    let content = Content { comments: strings(comments), ..Content::NONE };
    move |ctx| review::give_verdict(ctx, id, Answer { verdict, content, label: None, original_at: None })
}

pub(super) fn ok(id: &'static str) -> impl Step {
    verdict(id, Verdict::Ok, &[])
}

pub(super) fn revise(id: &'static str) -> impl Step {
    verdict(id, Verdict::Revise, &["Not yet"])
}

pub(super) fn raise(name: &'static str, level: Level) -> impl Step {
    move |ctx| {
        let (source, target, code, summary) = (ctx.me(), ctx.me(), "CODE".into(), "Unescaped input".into());
        let alarm = Alarm { label: None, level, code, source, target, summary, original_at: None };
        work::raise_warning(ctx, Some(&task(ctx, name).id), alarm).map(drop)
    }
}

pub(super) fn resolve(id: &'static str) -> impl Step {
    move |ctx| work::resolve_warning(ctx, &warnings::find(&ctx.state, id)?, Content::NONE)
}

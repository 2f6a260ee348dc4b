//! Whom tokens are credited to, and what a budget holds back.

use super::steps::*;
use crate::attention::needs;
use crate::delivery::pauses::Pause;
use crate::delivery::{self, DeliveryInputs, RunningCli, relaunch};
use crate::kernel::context::DecisionContext;
use crate::kernel::testing::Scenario;
use crate::usage::budgets;
use crate::usage::decisions::{self, Outstanding, Spent};
use crate::usage::summary::{Grouping, Summary};
use crate::{messaging, work};
use daicho_journal::{Content, Fact, ResetMethod, Timestamp, Tokens};
use serde_json::{Value, json};
use std::time::Duration;

super::specs![no_task_is_claimed_over_a_budget, a_budget_in_dollars_needs_a_price_for_each_model];

fn in_panes(budgets: Value) -> Value {
    json!({
        "/agents/0/cli": "claude", "/agents/1/cli": "claude", "/agents/2/cli": "claude", "/agents/3/cli": "claude",
        "/timezone": "Asia/Tokyo", "/settings/budgets": budgets,
        "/settings/prices": {"large": {"input": "1000", "output": "1000"}},
    })
}

fn launch(name: &'static str) -> impl Step {
    move |ctx| {
        let agent = name.parse().unwrap();
        delivery::launched(ctx, &agent, RunningCli { cli: "claude".into(), model: None }, None, Some("Start"));
        relaunch::identify(ctx, &agent, "claude", name, "/project", false);
        Ok(())
    }
}

/// `worker1` has `T1`, and every agent is launched.
fn team(budgets: Value) -> Scenario {
    let mut team = assigned(in_panes(budgets));
    for name in ["lead", "reviewer", "worker1", "worker2"] {
        team.given("operator", launch(name));
    }
    team
}

fn spend_on(model: &'static str, name: &'static str, replies: Vec<(Option<Timestamp>, u64)>) -> impl Step {
    move |ctx| {
        let spent = |(at, output)| Spent { at, model: model.into(), tokens: Tokens { output, ..Tokens::default() } };
        let found = Outstanding { replies: replies.into_iter().map(spent).collect(), ..Outstanding::default() };
        for fact in decisions::bookings(&ctx.state, &ctx.team, (&name.parse().unwrap(), name), &found, ctx.now) {
            ctx.emit(fact, Content::NONE);
        }
        Ok(())
    }
}

fn spend(name: &'static str, output: u64) -> impl Step {
    spend_on("large", name, vec![(None, output)])
}

/// Gives a moment in the middle of that time.
fn pass_minutes(team: &mut Scenario, minutes: u64) -> Option<Timestamp> {
    let start = team.ctx.now.utc();
    team.ctx.now = (start + Duration::from_secs(60 * minutes)).into();
    Some((start + Duration::from_secs(30 * minutes)).into())
}

fn outputs(team: &Scenario, by: Grouping) -> Vec<String> {
    let rows = Summary::whole(&team.ctx.state, &team.ctx.team, by).rows;
    rows.iter().map(|(key, usage)| format!("{key} {}", usage.spend.tokens().unwrap_or_default().output)).collect()
}

fn left_alone(team: &Scenario) -> Vec<String> {
    let all = DeliveryInputs::all(&team.ctx.state, &team.ctx.team).into_iter();
    all.filter(|inputs| inputs.pause == Some(Pause::OverBudget)).map(|inputs| inputs.agent.to_string()).collect()
}

fn reasons(team: &Scenario) -> Vec<String> {
    needs::all(&team.ctx.state, &team.ctx.team).iter().map(|need| need.reason().into()).collect()
}

const REACHED: [&str; 3] = ["usage.booked", "budget.reached", "message.sent"];

#[test]
fn tokens_that_are_read_late_go_to_what_was_in_hand_when_they_were_spent() {
    let mut team = team(json!({}));
    let at_work = pass_minutes(&mut team, 10);
    team.given("worker1", report("T1"));
    let (winding_down, in_review) = (pass_minutes(&mut team, 1), pass_minutes(&mut team, 10));
    team.given("reviewer", ok("T1")).given("lead", create(&[], &[])).given("lead", assign("T2", "worker1"));
    let later = pass_minutes(&mut team, 10);
    let own = vec![(at_work, 1), (winding_down, 2), (in_review, 4), (later, 8)];
    team.given("daicho", spend_on("large", "worker1", own));
    team.given("daicho", spend_on("large", "reviewer", vec![(in_review, 16), (later, 32)]));
    team.given("daicho", spend_on("large", "lead", vec![(at_work, 64)]));
    assert_eq!(outputs(&team, Grouping::Task), ["(none) 100", "cmd_001/T1 19", "cmd_001/T2 8"]);
    assert_eq!(outputs(&team, Grouping::Run), ["(none) 36", "cmd_001 91"]);
}

#[test]
fn a_tasks_budget_holds_that_task_and_its_redo_and_no_other() {
    let mut team = team(json!({"task": {"tokens": 100}}));
    team.when("daicho", spend("worker1", 99)).then(&["usage.booked"]);
    team.when("daicho", spend("worker1", 1)).then(&REACHED);
    team.given("lead", |ctx| messaging::send(ctx, "worker1", "note", "Go on"));
    assert_eq!((left_alone(&team), reasons(&team)), (vec!["worker1".into()], vec!["budget".into()]));
    team.given("lead", create(&[], &[])).given("lead", assign("T2", "worker2"));
    assert_eq!(owed(&team, "worker2"), ["work cmd_001/T2"]);
    team.given("worker1", report("T1"));
    assert_eq!(owed(&team, "reviewer"), [""; 0]);
    team.given("lead", redo("T1", "worker1"));
    let again = task(&team.ctx, task(&team.ctx, "T1").redone_as.unwrap().as_str());
    assert!(again.is_queued());
    team.given("operator", |ctx| work::cancel_task(ctx, &again, Content::NONE));
    assert_eq!((left_alone(&team), reasons(&team)), (Vec::new(), Vec::new()));
}

#[test]
fn a_runs_work_goes_on_when_its_budget_is_raised_and_other_runs_never_stop() {
    let mut team = team(json!({"run": {"usd": "0.3"}}));
    team.given("daicho", spend("lead", 100)).when("daicho", spend("worker1", 200)).then(&REACHED);
    team.given("worker1", report("T1")).given("lead", create(&[], &[])).given("lead", assign("T2", "worker2"));
    assert_eq!(left_alone(&team), ["lead", "reviewer", "worker1", "worker2"]);
    team.given("operator", |ctx| work::open_run(ctx, None, Content::text("Another")));
    assert!(!left_alone(&team).contains(&"lead".into()));
    let raised = team.when("operator", configure(in_panes(json!({"run": {"usd": "1"}}))));
    raised.then(&["team.configured", "budget.lifted", "task.released", "review.started"]);
    assert_eq!((left_alone(&team), reasons(&team)), (Vec::new(), Vec::new()));
}

#[test]
fn a_days_budget_holds_everyone_until_midnight_in_the_teams_zone() {
    let mut team = team(json!({"day": {"tokens": 100}}));
    team.when("daicho", spend("worker2", 100)).then(&REACHED);
    assert_eq!(left_alone(&team).len(), 4);
    let midnight = "2026-01-01T15:00:00Z".parse().unwrap();
    assert_eq!(budgets::next_deadline(&team.ctx.state), Some(midnight));
    team.ctx.now = midnight;
    let tick = |ctx: &mut DecisionContext<'_>| {
        decisions::apply_budgets(ctx);
        Ok(())
    };
    team.when("daicho", tick).then(&["budget.lifted"]);
    let worker = DeliveryInputs::of(&team.ctx.state, &team.ctx.team, &"worker1".parse().unwrap()).unwrap();
    assert!(worker.owed[0].obligation.since.seq > worker.delivery.covered, "it is woken again for its task");
}

fn no_task_is_claimed_over_a_budget() {
    let mut team = team(json!({"run": {"tokens": 100}}));
    team.given("lead", create(&[], &[])).given("daicho", spend("worker1", 100));
    team.when("worker2", claim("T2")).then_refused(&["budget"]);
    team.when("worker1", claim("T1")).then(&["task.started"]);
}

fn a_budget_in_dollars_needs_a_price_for_each_model() {
    let mut team = team(json!({"day": {"usd": "50"}}));
    let (agent, model) = ("worker1".parse().unwrap(), Some("new".into()));
    let switch =
        Fact::ResetRequested { agent, method: ResetMethod::Model, cli: None, model, stalled_on: None, expires: None };
    let refusal = team.when("operator", |ctx| {
        ctx.emit(switch, Content::NONE);
        Ok(())
    });
    assert!(refusal.then_refused(&["budget"]).contains("`prices.new`"));
    team.when("daicho", spend_on("new", "worker1", vec![(None, 1)])).then(&REACHED);
    team.when("operator", configure(in_panes(json!({"day": {"usd": "99"}})))).then_refused(&["budget"]);
    team.given("operator", configure(in_panes(json!({"day": {"tokens": 99}}))));
    assert_eq!(left_alone(&team), [""; 0]);
}

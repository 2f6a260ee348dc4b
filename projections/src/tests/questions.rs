//! Questions, queued and amended requests, and agents that leave.

use super::steps::*;
use crate::kernel::rejection::ErrorCode;
use crate::kernel::testing::Scenario;
use crate::messaging::inbox;
use crate::questions::{self, Asking, Fallback, QuestionStatus};
use crate::work::results::{Grade, Report};
use crate::work::runs::{self, RunStatus};
use crate::work::{self, Draft};
use crate::{review, team};
use daicho_journal::{Content, Outcome};
use serde_json::json;
use std::time::Duration;

super::specs![
    only_the_addressee_or_the_operator_answers_whatever_the_rules_are_set_to,
    a_question_keeps_to_the_routes,
    a_queued_run_takes_no_plan_and_no_task,
    the_lead_does_not_amend_the_operators_request,
];

const HOUR: Duration = Duration::from_secs(3600);

fn ask(to: &str, fallback: Option<Duration>) -> impl Step + use<> {
    let fallback = fallback.map(|after| Fallback { text: "SQLite".into(), after });
    let asking = Asking { text: "Which store?".into(), to: to.into(), fallback, ..Asking::default() };
    move |ctx| questions::ask(ctx, asking).map(drop)
}

fn reply(id: &'static str) -> impl Step {
    move |ctx| questions::answer(ctx, id, "PostgreSQL")
}

fn wait(span: Duration) -> impl Step {
    move |ctx| {
        ctx.now = (ctx.now.utc() + span).into();
        questions::assume_overdue(ctx);
        Ok(())
    }
}

fn end_with(outcome: Outcome) -> impl Step {
    let (content, grade) = (Content::text("So far"), Grade::default());
    let report = Report { outcome, content, outputs: Vec::new(), digest: None, original_at: None, grade };
    move |ctx| review::report(ctx, &task(ctx, "T1"), report)
}

fn queue_behind(earlier: &'static str) -> impl Step {
    move |ctx| {
        let run = work::next_run_id(ctx, &[])?;
        work::open_run(ctx, Some(run.clone()), Content::text("And then"))?;
        work::queue_run(ctx, &run, &runs::find(&ctx.state, earlier)?)
    }
}

fn end_run(run: &'static str, cancel: bool) -> impl Step {
    move |ctx| work::close_run(ctx, &runs::find(&ctx.state, run)?, cancel, Content::NONE)
}

fn without(name: &'static str) -> impl Step {
    move |ctx| {
        let mut changed = configuration(&json!({}));
        changed.agents.retain(|agent| agent.name.as_str() != name);
        team::configure(ctx, changed, "");
        Ok(())
    }
}

/// The phrases of an agent's unread messages.
fn mail(team: &Scenario, agent: &str) -> Vec<String> {
    let unread = inbox::unread(&team.ctx.state, &agent.parse().unwrap());
    unread.iter().map(|message| message.content.headline().into()).collect()
}

fn only_the_addressee_or_the_operator_answers_whatever_the_rules_are_set_to() {
    let mut team = assigned(json!({"/rules/authority": "off"}));
    team.given("worker1", ask("operator", None))
        .given("worker1", ask("lead", None))
        .given("worker1", ask("lead", None));
    for (who, id) in [("lead", "Q1"), ("worker1", "Q1"), ("worker1", "Q2"), ("reviewer", "Q2")] {
        team.when(who, reply(id)).then_refused(&["authority"]);
    }
    for (who, id) in [("operator", "Q1"), ("lead", "q2"), ("operator", "Q3")] {
        team.when(who, reply(id)).then(&["question.answered", "message.sent"]);
    }
    team.when("operator", reply("Q1")).then_invalid(ErrorCode::QuestionEnded);
}

fn a_question_keeps_to_the_routes() {
    let mut team = assigned(json!({"/agents/2/may_message": ["lead"]}));
    team.when("worker1", ask("worker2", None)).then_refused(&["routing"]);
    team.when("worker1", ask("operator", None)).then(&["question.asked"]);
}

fn a_queued_run_takes_no_plan_and_no_task() {
    let mut team = opened(json!({"/rules/dependencies": "off"}));
    team.given("operator", queue_behind("cmd_001"));
    assert_eq!(owed(&team, "lead"), ["plan cmd_001"]);
    let draft = Draft { run: Some("cmd_002".into()), content: Content::text("Do B"), ..Draft::default() };
    team.when("lead", |ctx| work::create_task(ctx, draft).map(drop)).then_refused(&["dependencies"]);
    let early = review::Plan { text: "Early".into(), ..Default::default() };
    team.when("lead", |ctx| review::submit_plan(ctx, early, &["cmd_002".into()], None)).then_refused(&["dependencies"]);
    // Neither has to name its run.
    team.given("lead", plan(None)).given("lead", create(&[], &[]));
}

fn the_lead_does_not_amend_the_operators_request() {
    let mut team = opened(json!({}));
    let amend =
        |ctx: &mut crate::DecisionContext<'_>| work::amend_run(ctx, &runs::find(&ctx.state, "cmd_001")?, "Less");
    team.when("lead", amend).then_refused(&["authority"]);
    team.when("operator", amend).then(&["run.amended", "message.sent"]);
}

#[test]
fn a_blocked_worker_owes_its_task_again_when_its_last_question_is_settled() {
    let mut team = assigned(json!({}));
    team.given("worker1", ask("operator", None)).given("worker1", end_with(Outcome::Blocked));
    team.given("worker1", ask("operator", Some(HOUR))).given("operator", reply("Q1"));
    assert_eq!((owed(&team, "lead"), owed(&team, "worker1")), (vec![], vec!["read 1".into()]));
    team.when("daicho", wait(HOUR / 2)).then(&[]);
    team.when("daicho", wait(HOUR / 2)).then(&["question.assumed", "task.unblocked", "message.sent", "task.released"]);
    assert_eq!(owed(&team, "worker1"), ["read 2", "work cmd_001/T1"]);
}

#[test]
fn a_blocked_workers_own_answer_leaves_its_task_blocked() {
    let mut team = assigned(json!({}));
    let asking = Asking { text: "Why?".into(), to: "worker1".into(), task: Some("T1".into()), ..Asking::default() };
    team.given("worker1", end_with(Outcome::Blocked)).given("lead", |ctx| questions::ask(ctx, asking).map(drop));
    team.given("worker1", reply("Q1"));
    assert_eq!(owed(&team, "lead"), ["resolve cmd_001/T1", "read 1"]);
}

#[test]
fn a_late_answer_follows_the_work() {
    let mut team = assigned(json!({}));
    (0..3).for_each(|_| drop(team.when("worker1", ask("operator", Some(HOUR))).then_accepted()));
    team.given("daicho", wait(HOUR)).given("lead", assign("T1", "worker2")).given("operator", reply("Q1"));
    assert_eq!(mail(&team, "worker2"), ["question-answered-late"]);
    team.given("worker2", end_with(Outcome::Done)).given("operator", reply("Q2"));
    assert_eq!((mail(&team, "reviewer").len(), mail(&team, "lead").len()), (1, 0));
    team.given("reviewer", ok("T1")).when("operator", reply("Q3")).then(&["question.answered", "message.sent"]);
    assert_eq!(mail(&team, "lead"), ["question-answered-late"]);
}

#[test]
fn a_question_ends_with_its_task_or_its_run_and_assumes_nothing_then() {
    let mut team = assigned(json!({}));
    team.given("worker1", ask("operator", Some(HOUR))).given("lead", ask("operator", Some(HOUR)));
    team.given("worker1", end_with(Outcome::Failed));
    // Another attempt may need the answer.
    assert_eq!(owed(&team, "operator"), ["answer Q1", "answer Q2"]);
    team.given("operator", end_run("cmd_001", true)).when("daicho", wait(HOUR)).then(&[]);
    let asked = questions::of_run(&team.ctx.state, &"cmd_001".parse().unwrap());
    assert_eq!(Vec::from_iter(asked.iter().map(|it| it.status())), [QuestionStatus::Withdrawn; 2]);
    team.when("operator", reply("Q1")).then_invalid(ErrorCode::QuestionEnded);
}

#[test]
fn a_chain_of_runs_closes_up_over_one_that_is_cancelled_while_it_waits() {
    let mut team = opened(json!({}));
    team.given("operator", queue_behind("cmd_001")).given("operator", queue_behind("cmd_002"));
    team.given("operator", queue_behind("cmd_003")).given("operator", end_run("cmd_002", true));
    assert_eq!(owed(&team, "lead"), ["plan cmd_001"]);
    team.given("operator", end_run("cmd_001", true));
    assert_eq!(owed(&team, "lead"), ["plan cmd_003", "read 1"]);
    assert_eq!(mail(&team, "operator"), ["run-released-after-cancel run-released-outcome"]);
    assert_eq!(runs::find(&team.ctx.state, "cmd_004").unwrap().status, RunStatus::Queued);
    team.when("operator", queue_behind("cmd_002")).then_accepted();
    assert_eq!(runs::find(&team.ctx.state, "cmd_005").unwrap().status, RunStatus::Pending);
}

#[test]
fn what_was_with_an_agent_that_leaves_goes_to_someone_who_is_told() {
    let mut team = assigned(json!({}));
    team.given("worker2", ask("worker1", None)).given("lead", ask("worker1", None));
    team.given("worker2", |ctx| crate::messaging::send(ctx, "worker1", "note", "Mind the schema"));
    team.given("operator", without("worker1"));
    assert_eq!(owed(&team, "lead"), ["resolve cmd_001/T1", "answer Q1", "read 1"]);
    assert_eq!(owed(&team, "operator"), ["answer Q2", "read 1"]);
    assert_eq!(mail(&team, "worker2"), ["left-messages"]);
    team.given("lead", reply("Q1"));

    let mut team = assigned(json!({}));
    team.given("worker1", end_with(Outcome::Done)).given("operator", without("reviewer"));
    assert_eq!(owed(&team, "lead"), ["review cmd_001/T1.r2"]);
}

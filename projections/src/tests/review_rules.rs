//! The rules on rounds of review and verdicts.

use super::steps::*;
use crate::kernel::rejection::ErrorCode;
use crate::kernel::stamp::Origin;
use crate::kernel::testing::Scenario;
use crate::queries::obligations;
use crate::work::tasks::Status;
use daicho_journal::{Content, Fact, Verdict};
use serde_json::json;

super::specs![
    done_needs_an_ok_on_this_result,
    a_verdict_answers_one_revision_once,
    a_revise_needs_a_reason,
    only_a_reviewer_judges,
    nobody_judges_its_own_work_under_any_name,
    nobody_who_worked_on_it_is_asked,
    a_worker_does_not_choose_its_reviewer,
    no_path_goes_past_the_round_limit,
    the_count_of_rounds_follows_the_work,
    a_reviewer_gets_one_result_at_a_time,
    the_decision_at_the_limit_stays_the_operators_if_the_task_fails,
    a_task_that_was_only_handed_on_goes_back_for_its_result,
];

fn reported(changes: serde_json::Value) -> Scenario {
    let mut team = assigned(changes);
    team.given("worker1", report("T1"));
    team
}

fn done_needs_an_ok_on_this_result() {
    let mut team = reported(json!({}));
    team.when("lead", close("T1")).then_refused(&["result-review"]);
    team.when("lead", hand_off("T1", "worker2", Some(Status::Done))).then_refused(&["result-review"]);
    team.when_by(Origin::File, "worker1", close("T1")).then_refused(&["result-review"]);
    team.when("reviewer", ok("T1")).then(&["verdict.given", "task.completed"]);
}

fn a_verdict_answers_one_revision_once() {
    let mut team = reported(json!({}));
    team.given("worker1", report("T1"));
    team.when("reviewer", ok("T1.r1")).then_refused(&["verdict-revision"]);
    team.when("reviewer", ok("T1")).then_refused(&["verdict-revision"]);
    team.when("reviewer", revise("T1.r2")).then(&["verdict.given", "task.returned"]);
    team.when("reviewer", ok("T1.r2")).then_refused(&["verdict-revision"]);
}

fn a_revise_needs_a_reason() {
    let mut team = reported(json!({}));
    team.when("reviewer", verdict("T1", Verdict::Revise, &[])).then_invalid(ErrorCode::EmptyText);
    team.when("reviewer", verdict("T1", Verdict::Revise, &["WHY"])).then_invalid(ErrorCode::EmptyText);
}

fn only_a_reviewer_judges() {
    let mut team = reported(json!({"/agents/3/acts_as": ["friend"]}));
    team.when("worker2", ok("T1")).then_refused(&["authority"]);
    team.when("worker2 as friend", ok("T1")).then_refused(&["authority"]);
    team.when("operator", ok("T1")).then_accepted();
}

fn nobody_judges_its_own_work_under_any_name() {
    let mut team = reported(json!({"/agents/0/acts_as": ["researcher"], "/agents/2/acts_as": ["critic"]}));
    team.when("worker1", ok("T1")).then_refused(&["self-review"]);
    team.when("worker1 as critic", ok("T1")).then_refused(&["self-review"]);
    team.given("lead", plan(None));
    team.when("lead as researcher", ok("plan_001.r2")).then_refused(&["self-review"]);

    // Where one host plays every role, a name is all that there is to go by.
    let host = json!([{"name": "lead", "role": "lead", "acts_as": ["researcher"]}]);
    let mut alone = opened(json!({"/agents": host, "/host": "lead"}));
    alone.given("lead", plan(None));
    alone.when("lead", ok("plan_001")).then_refused(&["self-review"]);
    alone.when("lead as researcher", ok("plan_001")).then(&["verdict.given"]);
}

fn nobody_who_worked_on_it_is_asked() {
    let mut team = approved(json!({}));
    team.given("lead", create(&[], &[])).given("reviewer", claim("T1")).given("lead", assign("T1", "worker1"));
    team.given("worker1", report("T1"));
    assert_eq!(owed(&team, "lead"), ["review cmd_001/T1.r1"]);
    team.when("reviewer", ok("T1")).then_refused(&["self-review"]);
    team.when("lead", ask_review("T1", "reviewer")).then_refused(&["self-review"]);
    team.when("lead", ask_review("T1", "worker1")).then_refused(&["self-review"]);
}

fn a_worker_does_not_choose_its_reviewer() {
    let mut team = reported(json!({"/agents/-": {"name": "second", "role": "reviewer"}}));
    team.when("worker1", ask_review("T1", "worker2")).then_refused(&["self-review"]);
    team.when("worker1", ask_review("T1", "second")).then_refused(&["self-review"]);
    team.when("lead", plan(Some("worker2"))).then_refused(&["self-review"]);
    team.when("lead", plan(Some("second"))).then_refused(&["self-review"]);
    team.when("lead", ask_review("T1", "second")).then_accepted();
    team.when("worker1", ask_review("T1", "operator")).then_accepted();
}

fn no_path_goes_past_the_round_limit() {
    let mut team = reported(json!({}));
    team.given("reviewer", revise("T1")).given("worker1", report("T1"));
    team.when("reviewer", revise("T1")).then(&["verdict.given", "task.returned", "review.escalated", "message.sent"]);
    let told = team.when("worker1", report("T1")).then_refused(&["round-limit"]);
    assert!(!told.contains("--as operator"), "{told}");
    team.when_by(Origin::File, "worker1", report("T1")).then_refused(&["round-limit"]);
    team.when("worker1", hand_off("T1", "worker2", Some(Status::InReview))).then_refused(&["round-limit"]);
    team.when("lead", redo("T1", "worker2")).then_refused(&["round-limit"]);
    team.given("worker1", hand_off("T1", "worker2", None));
    team.when("reviewer", ok("T1")).then_refused(&["round-limit"]);
    team.given("operator", revise("T1"));
    team.when("worker1", report("T1")).then_accepted();

    team.given("lead", plan(None))
        .given("reviewer", revise("plan_001"))
        .given("lead", plan(None))
        .given("reviewer", revise("plan_001"));
    team.when("lead", plan(None)).then_refused(&["round-limit"]);
}

fn the_count_of_rounds_follows_the_work() {
    let mut team = reported(json!({}));
    team.given("reviewer", revise("T1")).given("lead", redo("T1", "worker2"));
    team.given("worker2", report("T1-2")).given("reviewer", revise("T1-2"));
    team.when("worker2", report("T1-2")).then_refused(&["round-limit"]);
    assert!(owed(&team, "operator").contains(&"decide cmd_001/T1-2.r1".into()));
}

fn a_reviewer_gets_one_result_at_a_time() {
    let mut team = reported(json!({}));
    team.given("lead", create(&[], &[])).given("lead", assign("T2", "worker2"));
    team.when("worker2", report("T2")).then(&[
        "result.reported",
        "result.credited",
        "task.submitted",
        "review.requested",
    ]);
    team.when("reviewer", ok("T1")).then(&["verdict.given", "task.completed", "review.started"]);
}

fn the_decision_at_the_limit_stays_the_operators_if_the_task_fails() {
    let mut team = reported(json!({}));
    team.given("reviewer", revise("T1")).given("worker1", report("T1")).given("reviewer", revise("T1"));
    team.given("daicho", |ctx| {
        ctx.emit(Fact::TaskFailed { task: task(ctx, "T1").id }, Content::NONE);
        Ok(())
    });
    assert_eq!(owed(&team, "lead"), [""; 0]);
    assert!(owed(&team, "operator").contains(&"decide cmd_001/T1.r2".into()));
    team.given("operator", revise("T1.r2")).given("lead", redo("T1", "worker2"));
}

fn a_task_that_was_only_handed_on_goes_back_for_its_result() {
    let mut team = assigned(json!({}));
    team.given("worker1", hand_off("T1", "reviewer", Some(Status::InReview)));
    team.given("reviewer", hand_off("T1", "lead", None));
    let owed = obligations::owed_by(&team.ctx.state, &team.ctx.team, &"lead".parse().unwrap());
    assert!(owed[0].call.to_string().starts_with("daicho handoff cmd_001/T1 --to worker1"), "{owed:?}");
}

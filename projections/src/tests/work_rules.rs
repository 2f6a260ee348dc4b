//! The rules on creating, handing out and ending work.

use super::steps::*;
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::ErrorCode;
use crate::kernel::stamp::Origin;
use crate::personas::{self, Definition};
use crate::work;
use crate::work::placement::Placement;
use crate::work::tasks::Status;
use daicho_journal::{Content, Level, Risk};
use serde_json::json;

super::specs![
    only_leads_direct_work,
    only_the_assignee_reports,
    a_task_has_one_holder,
    no_path_hands_out_work_before_the_plan_is_approved,
    no_path_gives_risky_work_to_a_distrusted_persona,
    prerequisites_exist_and_make_no_cycle,
    no_path_starts_work_before_its_prerequisites,
    tasks_share_an_output_only_in_sequence,
    an_agent_gets_one_task_at_a_time,
    a_run_with_live_tasks_is_not_closed,
    warnings_hold_a_task_and_errors_its_dependents,
    a_gate_needs_its_role_and_a_worker_cannot_be_it,
    a_gate_that_nobody_can_meet_is_refused_at_once,
    an_edit_does_not_lift_a_gate,
    work_needs_a_declared_handoff,
    a_setting_decides_between_refusal_warning_and_nothing,
];

fn only_leads_direct_work() {
    let mut team = assigned(json!({}));
    team.given("lead", create(&[], &[]));
    team.when("worker2", create(&[], &[])).then_refused(&["authority"]);
    team.when("worker2", assign("T2", "worker2")).then_refused(&["authority"]);
    team.when("worker2", hand_off("T2", "worker1", None)).then_refused(&["authority"]);
    team.when("worker2", hand_off("T1", "worker2", None)).then_refused(&["authority"]);
    team.when("worker1", reword("T1", "Less")).then_refused(&["authority"]);
    team.when("worker1", cancel("T1")).then_refused(&["authority"]);
    team.when("worker1", redo("T1", "worker2")).then_refused(&["authority"]);
    team.when("worker1", close_run(true)).then_refused(&["authority"]);
    team.when("worker1", plan(None)).then_refused(&["authority"]);
    team.when("worker1", hand_off("T1", "worker2", None)).then(&["handoff.made", "task.assigned", "task.released"]);
}

fn only_the_assignee_reports() {
    let mut team = assigned(json!({}));
    team.when("worker2", report("T1")).then_refused(&["authority"]);
    team.when_by(Origin::File, "worker2", report("T1")).then_refused(&["authority"]);
    team.when("operator", report("T1")).then_refused(&["authority"]);
    team.when("worker1", report_that("T1", "SUMMARY")).then_invalid(ErrorCode::EmptyText);
    team.when("worker1", report("T1")).then(&[
        "result.reported",
        "result.credited",
        "task.submitted",
        "review.requested",
        "review.started",
    ]);
}

fn a_task_has_one_holder() {
    let mut team = assigned(json!({}));
    team.when("worker2", claim("T1")).then_refused(&["single-claim"]);
    team.when("worker1", claim("T1")).then(&["task.started"]);
}

fn no_path_hands_out_work_before_the_plan_is_approved() {
    let mut team = assigned(json!({}));
    team.given("lead", create(&[], &[])).given("lead", plan(None));
    team.when("lead", assign("T2", "worker2")).then_refused(&["plan-approval"]);
    team.when("lead", hand_off("T2", "worker2", None)).then_refused(&["plan-approval"]);
    team.when("lead", hand_off("T1", "worker2", None)).then_refused(&["plan-approval"]);
    team.when("worker2", claim("T2")).then_refused(&["plan-approval"]);
    team.when_by(Origin::File, "lead", assign("T2", "worker2")).then_refused(&["plan-approval"]);
    team.when("worker1", hand_off("T1", "worker2", None)).then_accepted();
    team.when_by(Origin::Import, "lead", assign("T2", "worker1")).then(&["task.assigned"]);
}

fn no_path_gives_risky_work_to_a_distrusted_persona() {
    let risk = |name: &'static str| {
        move |ctx: &mut DecisionContext<'_>| {
            work::place(ctx, &task(ctx, name).id, Placement { risk: Risk::High, ..Placement::default() });
            Ok(())
        }
    };
    let profile = json!({"domains": [], "risk_tolerance": "0.5", "trust": 10, "total_tasks": 0, "successes": 0});
    let persona = Definition {
        id: "low".parse().unwrap(),
        profile: serde_json::from_value(profile).unwrap(),
        content: Content::NONE,
    };
    let mut team = assigned(json!({"/agents/2/persona": "low"}));
    team.given("lead", |ctx| personas::define(ctx, persona)).given("lead", create(&[], &[])).given("lead", risk("T2"));
    team.when("lead", assign("T2", "worker1")).then_refused(&["trust"]);
    team.when("lead", hand_off("T2", "worker1", None)).then_refused(&["trust"]);
    team.when("worker1", claim("T2")).then_refused(&["trust"]);
    team.when_by(Origin::File, "lead", assign("T2", "worker1")).then_refused(&["trust"]);
    team.when("lead", risk("T1")).then_refused(&["trust"]);
    team.given("lead", assign("T2", "worker2"));
    team.when("worker2", hand_off("T2", "worker1", None)).then_refused(&["trust"]);
    let raise_own_trust =
        |ctx: &mut DecisionContext<'_>| personas::find(&ctx.state, "low").map(|it| personas::set_trust(ctx, &it, 90));
    team.when("worker1", raise_own_trust).then_refused(&["authority"]);
}

fn prerequisites_exist_and_make_no_cycle() {
    let mut team = assigned(json!({}));
    team.when("lead", create(&["T9"], &[])).then_refused(&["dependencies"]);
    team.given("lead", create(&["T1"], &[]));
    team.when("lead", depend("T1", &["T2"])).then_refused(&["dependencies"]);
}

fn no_path_starts_work_before_its_prerequisites() {
    let mut team = assigned(json!({}));
    team.given("lead", create(&["T1"], &[]));
    team.when("worker2", claim("T2")).then_refused(&["dependencies"]);
    team.when("lead", hand_off("T2", "worker2", Some(Status::InProgress))).then_refused(&["dependencies"]);
    team.when("lead", assign("T2", "worker2")).then(&["task.assigned", "task.deferred"]);
    team.when("worker2", claim("T2")).then_refused(&["dependencies"]);
    team.when("worker2", report("T2")).then_refused(&["dependencies"]);
}

fn tasks_share_an_output_only_in_sequence() {
    let mut team = approved(json!({}));
    team.given("lead", create(&[], &["src/a.rs"]));
    team.when("lead", create(&[], &["./src//a.rs"])).then_refused(&["output-conflict"]);
    team.given("lead", create(&["T1"], &[])).given("lead", create(&["T2"], &["src/a.rs"]));
    team.when("lead", depend("T3", &[])).then_refused(&["output-conflict"]);
    team.when("lead", depend("T2", &[])).then_refused(&["output-conflict"]);
    team.when("lead", redo("T1", "worker1")).then_accepted();
}

fn an_agent_gets_one_task_at_a_time() {
    let mut team = assigned(json!({}));
    team.given("lead", create(&[], &[])).given("lead", create(&[], &[]));
    team.when("lead", assign("T2", "worker1")).then(&["task.assigned"]);
    team.when("lead", hand_off("T3", "worker1", Some(Status::InProgress))).then(&["handoff.made", "task.assigned"]);
    team.when("lead", cancel("T1")).then(&["task.cancelled", "message.sent", "task.released"]);
    assert_eq!(owed(&team, "worker1"), ["read 1", "work cmd_001/T2"]);
}

fn a_run_with_live_tasks_is_not_closed() {
    let mut team = assigned(json!({}));
    team.when("lead", close_run(false)).then_refused(&["open-tasks"]);
    team.when("lead", close_run(true)).then(&["run.cancelled", "task.cancelled", "message.sent", "message.sent"]);
}

fn warnings_hold_a_task_and_errors_its_dependents() {
    let mut team = assigned(json!({"/rules/result-review": "off"}));
    team.given("reviewer", raise("T1", Level::Warning));
    team.when("lead", close("T1")).then_refused(&["gate-open-warning"]);
    team.when("worker1", resolve("W-001")).then_refused(&["authority"]);
    team.given("reviewer", raise("T1", Level::Error));
    team.when("lead", close("T1")).then_refused(&["gate-open-warning", "gate-error-warning"]);
    team.when("worker1", report("T1")).then(&["result.reported", "result.credited", "task.submitted"]);
    team.given("lead", resolve("W-001")).given("lead", resolve("W-002")).given("lead", close("T1"));
    team.given("lead", create(&["T1"], &[])).given("lead", assign("T2", "worker2")).given("worker2", claim("T2"));
    team.given("reviewer", raise("T1", Level::Error));
    team.when("worker2", report("T2")).then_refused(&["gate-error-warning"]);
}

fn a_gate_needs_its_role_and_a_worker_cannot_be_it() {
    let mut team = assigned(json!({"/agents/2/acts_as": ["lawyer"], "/rules/result-review": "off"}));
    team.given("lead", flag("T1", &["legal"])).given("worker1", report("T1"));
    team.when("lead", close("T1")).then_refused(&["gate-legal"]);
    team.given("worker1", hand_off("T1", "lawyer", None)).given("worker1 as lawyer", hand_off("T1", "lead", None));
    team.when("lead", close("T1")).then_refused(&["gate-legal"]);

    let mut team = assigned(json!({"/agents/3/acts_as": ["lawyer"], "/rules/result-review": "off"}));
    team.given("lead", flag("T1", &["legal"])).given("worker1", report("T1"));
    team.given("worker1", hand_off("T1", "lawyer", None)).given("worker2 as lawyer", hand_off("T1", "lead", None));
    team.when("lead", close("T1")).then(&["task.completed"]);
}

fn a_gate_that_nobody_can_meet_is_refused_at_once() {
    let told = assigned(json!({})).when("lead", flag("T1", &["legal"])).then_refused(&["gate-legal"]);
    assert!(told.contains("the team has no such role"), "{told}");
}

fn an_edit_does_not_lift_a_gate() {
    let mut team = assigned(json!({"/agents/3/acts_as": ["lawyer"]}));
    team.given("lead", flag("T1", &["legal"])).given("lead", hand_off("T1", "worker1", None));
    team.when_by(Origin::File, "lead", flag("T1", &[])).then_refused(&["gate-legal"]);
    team.when("worker1", flag("T1", &[])).then_refused(&["authority"]);
    team.when("lead", flag("T1", &[])).then(&["task.profiled"]);
}

fn work_needs_a_declared_handoff() {
    let mut team = assigned(json!({"/rules/declaration-missing": "refuse"}));
    team.when("worker1", claim("T1")).then_refused(&["declaration-missing"]);
    team.given("lead", hand_off("T1", "worker1", None));
    team.when("worker1", claim("T1")).then(&["task.started"]);
}

fn a_setting_decides_between_refusal_warning_and_nothing() {
    for (mode, warnings) in [("warn", ["plan-approval"].as_slice()), ("off", &[])] {
        let mut team = opened(json!({"/rules/plan-approval": mode}));
        team.given("lead", create(&[], &[]));
        team.when("lead", assign("T1", "worker1")).then_warned(warnings);
    }
    assigned(json!({})).when_by(Origin::Import, "worker2", report("T1")).then_warned(&["authority"]);
}

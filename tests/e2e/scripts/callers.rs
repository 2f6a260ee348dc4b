//! Whom a script's step is credited to, and words that a script must not guess at.

use crate::support::harness::{Ran, Scratch, words};
use serde_json::json;

const APPROVE: &str = "templates/reviewer_finalize.sh --mode plan --output out.yaml --request-id req_1 --verdict ok";

fn wrapped(preset: &str) -> Scratch {
    let team = Scratch::with_preset(preset);
    team.run("install shims").ok();
    team
}

fn script_with(team: &Scratch, variables: &[(&str, &str)], line: &str) -> Ran {
    team.program("bash").args(words(line)).envs(variables.iter().copied()).output().unwrap().into()
}

fn actors(team: &Scratch, kinds: &str) -> Vec<String> {
    team.events(&format!("--kind {kinds}")).iter().map(|event| event["actor"].as_str().unwrap().into()).collect()
}

fn bank_with_a_plan() -> Scratch {
    let team = wrapped("bank");
    team.write("plan.yaml", "plan_review_request: {request_id: req_1, objective: Value it}\n");
    script_with(&team, &[("AGENT_ROLE", "senior")], "templates/senior_submit_plan.sh --plan-file plan.yaml").ok();
    team
}

#[test]
fn the_lead_cannot_approve_its_own_plan_through_the_reviewers_script() {
    let team = bank_with_a_plan();
    team.write("daicho.yaml", "preset: bank\nrules: {self-review: refuse}\n");
    team.run("config apply").ok();
    let launched_by_up = [("DAICHO_AGENT", "senior"), ("CODEX_THREAD_ID", "1")];
    for variables in [&[("AGENT_ROLE", "senior")][..], &launched_by_up] {
        script_with(&team, variables, APPROVE).exits(3).says("its own work");
    }
    assert_eq!(actors(&team, "rule.refused"), ["senior", "senior"]);
    assert_eq!(actors(&team, "verdict"), [""; 0]);
}

#[test]
fn the_reviewer_is_credited_if_it_is_known_or_nobody_is() {
    let shared_daemon = [("AGENT_ROLE", "senior"), ("CODEX_THREAD_ID", "1")];
    for variables in [&[("AGENT_ROLE", "reviewer")][..], &[], &[("AGENT_ROLE", "stranger")], &shared_daemon] {
        let team = bank_with_a_plan();
        script_with(&team, variables, APPROVE).ok();
        assert_eq!(actors(&team, "verdict,rule"), ["reviewer"], "{variables:?}");
    }
}

#[test]
fn the_other_scripts_name_their_runner_too() {
    let bank = wrapped("bank");
    bank.write("plan.yaml", "plan_review_request: {request_id: req_1, objective: Value it}\n");
    script_with(&bank, &[("AGENT_ROLE", "manager")], "templates/senior_submit_plan.sh --plan-file plan.yaml").ok();
    assert_eq!(actors(&bank, "plan"), ["manager"]);
    let tanebi = wrapped("tanebi");
    script_with(&tanebi, &[("DAICHO_AGENT", "operator")], "scripts/new_cmd.sh Build").ok();
    assert_eq!(actors(&tanebi, "run.opened"), ["operator"]);
}

#[test]
fn a_known_agent_cannot_write_in_anothers_name() {
    let team = wrapped("shogun");
    let write = |rest: &str| {
        script_with(&team, &[("DAICHO_AGENT", "ashigaru1")], &format!("scripts/inbox_write.sh karo Passed {rest}")).ok()
    };
    write("report_received gunshi").says("the message is from ashigaru1, not gunshi");
    assert!(!write("report_received ashigaru1").err.contains("WARNING") && !write("").err.contains("WARNING"));
    assert_eq!(actors(&team, "message.sent"), ["ashigaru1"; 3]);
}

#[test]
fn an_unknown_risk_is_not_taken_for_a_low_one() {
    let team = wrapped("tanebi");
    let trust = |rest: &str| team.script(&format!("modules/trust/trust_module.sh {rest}"));
    (0..3).for_each(|_| drop(trust("on_task_complete builder_v1 failure RED").ok()));
    for risk in ["", "low", "Medium"] {
        trust(&format!("on_task_assign builder_v1 {risk}")).ok();
    }
    trust("on_task_assign builder_v1 HIGH").exits(1).says("needs 30");
    for persona in ["builder_v1", "tester_v1"] {
        trust(&format!("on_task_assign {persona} critical")).exits(1).says("not one of low, medium, high");
    }
    team.run("run new Build").ok();
    team.write("work/cmd_001/plan.md", "plan:\n  subtasks:\n    - {id: a, description: Go, risk: critical}\n");
    assert_eq!(team.json("run ready cmd_001"), json!([]));
}

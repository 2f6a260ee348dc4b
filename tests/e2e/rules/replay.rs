//! `replay --rules`.

use crate::support::harness::{Scratch, tree};
use serde_json::{Value, json};

fn findings(team: &Scratch, options: &str) -> Vec<Value> {
    let found = team.json(&format!("replay --rules {options}"));
    found.as_array().unwrap().iter().map(|it| json!([it["seq"], it["rule"], it["actor"]])).collect()
}

fn seq_of(team: &Scratch, kind: &str) -> Value {
    team.events(&format!("--kind {kind}")).pop().unwrap()["seq"].clone()
}

#[test]
fn a_stricter_rule_that_is_not_yet_applied_shows_what_it_would_have_stopped_and_writes_nothing() {
    let team = Scratch::with_preset("bank");
    team.run("run new Work").ok();
    team.by("senior", "task create Count --to junior1").ok().says("plan-approval");
    team.by("junior1", "send junior2 Hello").ok().says("routing");
    team.run("replay --rules").ok().says("would have refused nothing");

    team.write("daicho.yaml", "preset: bank\nrules: {plan-approval: refuse, routing: refuse}\n");
    let before = (team.json("verify"), tree(&team.root));
    let assigned = json!([seq_of(&team, "task.assigned"), "plan-approval", "senior"]);
    assert_eq!(findings(&team, ""), [assigned.clone(), json!([seq_of(&team, "message.sent"), "routing", "junior1"])]);
    assert_eq!(findings(&team, &format!("--at {}", seq_of(&team, "task.released"))), [assigned]);
    team.run("replay --rules")
        .ok()
        .says("no assignment before the plan's `ok`")
        .says("2 events would have been refused");
    assert_eq!((team.json("verify"), tree(&team.root)), before);

    team.write("daicho.yaml", "preset: bank\nrules: {routng: refuse}\n");
    team.run("replay --rules").exits(2).says("did you mean `routing`");
}

#[test]
fn a_lower_round_limit_is_found_once_for_each_round_past_it() {
    let team = Scratch::approved();
    team.by("lead", "task create Count --to worker1").ok();
    team.by("worker1", "task report T1 First").ok();
    team.by("reviewer", "verdict T1 revise --comment Wrong").ok();
    team.by("worker1", "task report T1 Second").ok();
    assert_eq!(findings(&team, ""), [Value::Null; 0]);
    team.write("daicho.yaml", "rules: {review-rounds: 1}\n");
    assert_eq!(findings(&team, ""), [json!([seq_of(&team, "result.reported"), "round-limit", "worker1"])]);
}

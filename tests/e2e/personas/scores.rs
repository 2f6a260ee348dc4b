//! `scores`.

use crate::support::harness::Scratch;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

/// Each row as its key and counts.
fn counts(team: &Scratch, flags: &str) -> Value {
    let keys = ["key", "tasks", "first_time", "accepted", "contradicted", "verdicts", "approved", "reopened"];
    let row = |row: &Value| Value::from_iter(keys.iter().filter_map(|key| row.get(key).cloned()));
    team.json(&format!("scores {flags}")).as_array().unwrap().iter().map(row).collect()
}

#[test]
fn agents_models_and_reviewers_are_scored_by_what_became_of_results() {
    let team = Scratch::approved();
    team.run("scores").ok().says("no results");
    let accept = |worker: &str| team.judge(&team.reported(worker, ""), "ok");
    accept("worker1");
    team.edit("daicho.yaml", "worker1: {", "worker1: {model: large, ");
    team.run("config apply").ok();
    accept("worker1");
    accept("worker1");
    team.by("lead", "task reopen T3 Wrong").ok();
    team.judge(&team.reported("worker2", ""), "revise");
    team.by("worker2", "task report T4 Again --domain ui").ok();
    team.judge("T4", "ok");
    team.reported("worker2", "--status failed");
    team.reported("worker3", "--status blocked");

    assert_eq!(counts(&team, ""), json!([["worker1", 3, 2, 2, 1], ["worker2", 2, 0, 1, 1]]));
    assert_eq!(counts(&team, "--by model"), json!([["large", 2, 1, 1, 1], ["claude (default)", 3, 1, 2, 1]]));
    assert_eq!(counts(&team, "--by reviewer"), json!([["reviewer", 5, 4, 1]]));
    assert_eq!(counts(&team, "--domain ui"), json!([["worker2", 1, 0, 1, 1]]));
    assert_eq!(counts(&team, "--domain none"), json!([]));
    // Wilson's interval for 2 of 3, as statistical tables give it.
    let best = &team.json("scores")[0];
    assert_eq!(
        ["rate", "low", "high"].map(|key| format!("{:.4}", best[key].as_f64().unwrap())),
        ["0.6667", "0.2077", "0.9385"]
    );
    team.run("scores").ok().says("21% to 94%").says("worker1 cannot be told apart yet from worker2");
    team.run("scores --by task").exits(2).says("reviewer");
}

#[test]
fn personas_under_one_host_are_told_apart_once_their_intervals_part() {
    let team = Scratch::with_personas();
    team.evolve("cmd_001", &[["ann success GREEN api short"; 5], ["bob failure RED api long"; 5]].concat());
    assert_eq!(counts(&team, ""), json!([["ann", 5, 5, 5, 0], ["bob", 5, 0, 0, 0]]));
    assert!(!team.run("scores").ok().out.contains("told apart"));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(19), failure_persistence: None, max_shrink_iters: 8, ..Config::with_cases(4) })]

    #[test]
    fn scores_at_a_moment_are_those_of_the_journal_up_to_it(
        steps in prop::collection::vec((1..3_u8, "report|report|fail|ok|ok|revise|reopen|move"), 8..20),
    ) {
        let team = Scratch::approved();
        (1..3).for_each(|number| drop(team.reported(&format!("worker{number}"), "")));
        let all = |flags: &str| ["agent", "model", "reviewer"].map(|by| team.json(&format!("scores --by {by} {flags}")));
        let mut seen = Vec::new();
        for (number, step) in steps {
            let task = team.json(&format!("task show T{number}"));
            let round = team.events(&format!("--kind review.requested --task T{number}")).pop().unwrap();
            let (holder, round) = (task["assignee"].as_str().unwrap(), round["data"]["review"].as_str().unwrap());
            // A step that does not fit is refused, which is part of a history too.
            team.run(&match step.as_str() {
                "report" => format!("task report T{number} Again --as {holder}"),
                "fail" => format!("task report T{number} No --status failed --as {holder}"),
                "reopen" => format!("task reopen T{number} Wrong --as lead"),
                "move" => format!("task assign T{number} worker3 --as lead"),
                verdict => format!("verdict {round} {verdict} --comment Because --as reviewer"),
            });
            seen.push((team.json("status")["seq"].clone(), all("")));
        }
        for (seq, then) in seen {
            prop_assert_eq!(all(&format!("--at {seq}")), then);
        }
    }
}

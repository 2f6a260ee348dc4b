//! Each rule, refusing, warning and off.

use crate::support::harness::Scratch;
use serde_json::json;

/// Steps that keep the rules, then one that breaks the named rule. They start from an approved plan.
const VIOLATIONS: &[(&str, &[&str])] = &[
    ("plan-approval", &["operator: run new more", "lead: task create a --run cmd_002 --to worker1"]),
    ("result-review", &["lead: task create a --to worker1", "worker1: task close T1"]),
    ("verdict-revision", &["reviewer: verdict plan_001.r1 revise --comment No"]),
    ("self-review", &["lead: task create a --to worker1", "worker1: task report T1 done", "worker1: verdict T1 ok"]),
    ("dependencies", &["lead: task create a --depends-on T7"]),
    (
        "dependencies",
        &["lead: task create a", "lead: task create b --depends-on T1", "lead: task edit T1 --depends-on T2"],
    ),
    ("dependencies", &["lead: task create a", "lead: task create b --depends-on T1", "worker1: task claim T2"]),
    ("single-claim", &["lead: task create a", "worker1: task claim T1", "worker2: task claim T1"]),
    ("output-conflict", &["lead: task create a --output src/a.rs", "lead: task create b --output ./src/x/../a.rs"]),
    ("open-tasks", &["lead: task create a", "lead: run close cmd_001"]),
    ("authority", &["lead: task create a", "worker1: task assign T1 worker2"]),
    ("authority", &["lead: task create a --to worker1", "worker2: task report T1 done"]),
    ("authority", &["lead: task create a --to worker1", "worker1: task report T1 done", "worker2: verdict T1 ok"]),
];

fn step(team: &Scratch, step: &str) -> crate::support::harness::Ran {
    let (agent, line) = step.split_once(": ").unwrap();
    team.by(agent, line)
}

fn play(team: &Scratch, steps: &[&str]) {
    steps.iter().for_each(|line| drop(step(team, line).ok()));
}

#[test]
fn every_rule_can_refuse_warn_or_be_off() {
    for (rule, steps) in VIOLATIONS {
        let team = Scratch::approved();
        let (last, before) = steps.split_last().unwrap();
        play(&team, before);
        let length = team.events("").len();
        let failure = step(&team, &format!("{last} --json")).exits(3).json();
        assert_eq!(failure["error"]["rules"], json!([rule]), "{last}");
        let added = &team.events("")[length..];
        assert_eq!(
            (added.len(), &added[0]["kind"], &added[0]["data"]["rules"]),
            (1, &json!("rule.refused"), &json!([rule]))
        );

        for (mode, warnings) in [("warn", 1), ("off", 0)] {
            let copy = Scratch::empty();
            copy.pipe("restore -", team.run("export").out.as_bytes()).ok();
            copy.configure(&format!("rules: {{{rule}: {mode}}}"));
            step(&copy, last).ok();
            assert_eq!(copy.events("--kind rule.warned").len(), warnings, "{rule}: {mode}");
        }
    }
}

#[test]
fn an_old_ok_never_answers_a_new_plan() {
    let team = Scratch::approved();
    team.pipe("plan submit --as lead", b"Second thoughts").ok();
    team.by("lead", "task create a --to worker1").refused("plan-approval");
    team.by("reviewer", "verdict plan_001.r1 ok").refused("verdict-revision");
    team.pipe("plan submit --as lead", b"Third thoughts").ok();
    team.by("reviewer", "verdict plan_001.r2 ok").refused("verdict-revision");
    team.by("reviewer", "verdict cmd_001 ok").refused("verdict-revision").says("daicho verdict plan_001.r3 ");
    team.by("reviewer", "verdict plan_001.r3 ok").ok();
    team.by("lead", "task create a --to worker1").ok();
}

#[test]
fn a_verdict_on_an_unknown_id_is_refused_in_every_preset() {
    for preset in ["team", "bank"] {
        Scratch::with_preset(preset).by("reviewer", "verdict req_404 ok").refused("verdict-revision");
    }
}

#[test]
fn a_reviewer_who_rejects_for_ever_is_escalated_at_the_limit() {
    let team = Scratch::team();
    team.configure("rules: {review-rounds: 3}");
    team.run("run new work").ok();
    for round in 1..=3 {
        assert!(team.owed("operator").is_empty());
        team.pipe("plan submit --as lead", b"Plan").ok();
        // The count comes from the events, so it survives the loss of the stored state.
        rusqlite::Connection::open(team.path(".daicho/journal.db")).unwrap().execute("DELETE FROM state", []).unwrap();
        team.by("reviewer", &format!("verdict plan_001.r{round} revise --comment No")).ok();
    }
    assert_eq!(team.owed("operator"), ["decide plan_001.r3", "read 1"]);
    assert!(team.owed("lead").is_empty());
    team.pipe("plan submit --as lead", b"Plan").refused("round-limit");
    team.run("verdict plan_001.r3 revise --as operator --comment 'Try once more'").ok();
    team.pipe("plan submit --as lead", b"Plan").ok();
    team.by("reviewer", "verdict plan_001.r4 revise --comment No").ok();
    assert_eq!(team.events("--kind review.escalated").len(), 1);
}

#[test]
fn a_task_is_released_by_its_last_prerequisite() {
    let team = Scratch::approved();
    play(
        &team,
        &[
            "lead: task create a --to worker1",
            "lead: task create b --to worker2",
            "lead: task create c --to worker3 --depends-on T1,T2",
        ],
    );
    play(&team, &["worker1: task report T1 done", "reviewer: verdict T1 ok", "worker2: task report T2 done"]);
    let waiting = &team.yaml("queue/tasks/worker3.yaml")["task"];
    assert_eq!((&waiting["status"], &waiting["blocked_by"]), (&json!("blocked"), &json!(["T2"])));
    assert!(team.owed("worker3").is_empty());
    team.by("reviewer", "verdict T2 ok").ok().says("worker3's turn");
    assert_eq!(team.owed("worker3"), ["work cmd_001/T3"]);
}

#[test]
fn a_failed_prerequisite_tells_the_assigner_and_its_redo_takes_over() {
    let team = Scratch::approved();
    play(&team, &["lead: task create a --to worker1", "lead: task create b --to worker2 --depends-on T1"]);
    team.by("worker1", "task report T1 broken --status failed").ok();
    team.by("lead", "inbox").ok().says("cmd_001/T2 waits for cmd_001/T1, which is failed");
    team.by("lead", "task redo T1 'Mind the edge'").ok();
    assert_eq!(team.yaml("queue/tasks/worker1.yaml")["task"]["redo_of"], "T1");
    assert!(team.owed("operator").is_empty());
    team.by("worker1", "task report T1-2 'broken again' --status failed").ok();
    team.run("inbox --as operator").ok().says("2 failed attempts");
    play(
        &team,
        &["lead: task redo T1-2 again --to worker3", "worker3: task report T1-3 done", "reviewer: verdict T1-3 ok"],
    );
    assert_eq!(team.owed("worker2"), ["work cmd_001/T2"]);
    team.assert_sound();
}

#[test]
fn work_for_a_busy_agent_waits_in_order() {
    let team = Scratch::approved();
    play(&team, &["lead: task create a --to worker1", "lead: task create b --to worker2"]);
    team.by("lead", "task create c --to worker1").ok().says("waits in line");
    play(&team, &["lead: task create d --to worker1", "worker1: task report T1 done"]);
    team.by("worker2", "task report T2 done").ok().says("waits in line");
    let slots = || {
        let request = team.yaml("queue/review/junior_to_reviewer.yaml");
        (team.yaml("queue/tasks/worker1.yaml")["task"]["task_id"].clone(), request["review_request"]["task_id"].clone())
    };
    assert_eq!(slots(), (json!("T1"), json!("T1")));
    assert_eq!(team.owed("reviewer"), ["review cmd_001/T1.r1"]);
    team.by("reviewer", "verdict T1 ok").ok();
    assert_eq!(slots(), (json!("T3"), json!("T2")));
    assert_eq!(team.yaml("queue/review/reviewer_to_junior.yaml")["review_response"]["task_id"], "T1");
}

#[test]
fn personas_are_never_busy_and_their_verdicts_say_that_they_share_a_host() {
    let team = Scratch::with_preset("playbook");
    team.configure("rules: {result-review: refuse}");
    team.run("task create a --to worker").ok();
    team.run("task create b --to worker").ok();
    assert_eq!(team.owed("worker"), ["work adhoc/T1", "work adhoc/T2"]);
    team.run("task report T1 done --as worker").ok();
    team.run("verdict T1 ok --as worker").refused("self-review");
    team.run("verdict T1 ok --as playbook_reviewer").ok().says("same host");
    let verdict = &team.events("--kind verdict.given")[0];
    assert_eq!((&verdict["host"], &verdict["data"]["shared_host"]), (&json!("orchestrator"), &json!(true)));
}

#[test]
fn messages_keep_to_their_routes() {
    let team = Scratch::team();
    team.edit("daicho.yaml", "worker1: {", "worker1: {may_message: [lead], ");
    team.run("config apply").ok();
    team.by("worker1", "send worker2 hi").refused("routing");
    play(&team, &["worker1: send lead hi", "worker1: send operator hi", "worker2: send worker1 hi"]);
    Scratch::with_preset("shogun").by("karo", "send shogun hi").ok().says("routing");
}

#[test]
fn no_task_is_left_with_nobody_owing_anything() {
    let team = Scratch::approved();
    play(
        &team,
        &["lead: task create a --to worker1", "lead: task create b --to worker2", "worker2: task report T2 done"],
    );
    team.edit("daicho.yaml", "  worker1:", "  helper:");
    team.edit("daicho.yaml", "  reviewer:", "  critic:");
    team.configure("rules: {dependencies: off}");
    play(&team, &["lead: task create c --depends-on T9", "lead: task create d --depends-on T4"]);
    assert_eq!(team.owed("lead"), ["resolve cmd_001/T1", "read 1", "resolve cmd_001/T3", "resolve cmd_001/T4"]);
    assert_eq!(team.owed("critic"), ["review cmd_001/T2.r2"]);
    team.by("lead", "run close cmd_001 --cancel").ok();
    team.by("worker2", "inbox").ok().says("Stop work");
}

#[test]
fn a_printed_verdict_command_cannot_be_run_without_choosing() {
    let team = Scratch::team();
    team.run("run new work").ok();
    team.pipe("plan submit --as lead", b"Plan").ok();
    let command = team.json("next --as reviewer")[0]["command"].as_str().unwrap().to_owned();
    team.script(&format!("-c 'DAICHO_AGENT=reviewer {command}'")).exits(2);
    assert!(team.events("--kind verdict").is_empty());
}

#[test]
fn an_absolute_path_is_the_same_output_and_a_finished_run_is_not_the_default() {
    let team = Scratch::with_preset("shogun");
    play(&team, &["shogun: run new one", "karo: task create a --to ashigaru1 --output src/a.rs"]);
    team.by("karo", &format!("task create b --output {}", team.path("src/a.rs").display()))
        .ok()
        .says("output-conflict");
    play(&team, &["ashigaru1: task report T1 done", "karo: task cancel T2", "shogun: run new two"]);
    assert_eq!(team.json("task create c --as karo")["id"], "cmd_002/T1");
}

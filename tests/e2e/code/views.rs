//! What `task show`, `next`, `status` and `why` say about code.

use super::checked_team::{BRANCH, CheckedTeam};
use crate::support::harness::{Scratch, feed};
use serde_json::{Value, json};

fn part(team: &Scratch, agent: &str, name: &str) -> Option<String> {
    let owed = team.json(&format!("next --as {agent}"));
    let mut parts = owed.as_array().unwrap().iter().flat_map(|item| item["background"].as_array().unwrap());
    parts.find(|part| part["name"] == name).map(|part| part["text"].as_str().unwrap().into())
}

fn change(team: &Scratch) -> Value {
    let task = team.json("task show T1");
    json!([task["tree"].is_string(), task["checks"], task["landed"], task["unchecked"]])
}

#[test]
fn each_step_from_the_worktree_to_the_branch_is_shown() {
    let team = CheckedTeam::new();
    assert_eq!(team.json("run show cmd_001")["branch"], BRANCH);
    team.by("lead", "task create One --to worker1").ok();
    assert_eq!(
        (change(&team), &team.json("task show T1")["worktree"]),
        (json!([false, [], null, false]), &Value::Null)
    );
    team.by("worker1", "next").ok().says("  worktree:\n  It is not ready yet");
    team.run("status").ok().says("prepare worker1's worktree for cmd_001/T1").says("no notifier runs here");
    team.sync().ok();
    assert!(!team.run("status").ok().out.contains("has yet to"));
    let folder = team.worktree("T1");
    team.by("worker1", "next").ok().says(folder.to_str().unwrap()).says("need not commit");
    assert_eq!(team.json("next --as worker1")[0]["file"], team.path("queue/tasks/worker1.yaml").to_str().unwrap());

    team.report("T1", "src/a", "BROKEN\n");
    assert_eq!(change(&team), json!([true, [{"name": "check", "passed": false, "exit": 1}], null, false]));
    assert!(part(&team, "worker1", "failed checks").unwrap().contains("src/a:BROKEN"));
    assert_eq!(part(&team, "worker1", "verdict"), None);

    team.report("T1", "src/a", "good\n");
    assert_eq!(part(&team, "reviewer", "checks").unwrap(), "check passed");
    assert_eq!(part(&team, "reviewer", "diff").unwrap(), "src/a | +1 -3\n1 file changed, +1 -3");
    team.by("reviewer", "next").ok().says("\n  Read it: daicho task diff cmd_001/T1\n");
    assert!(part(&team, "reviewer", "worktree").unwrap().ends_with("/reviewer"));
    team.judge("T1", "revise");
    assert_eq!(part(&team, "worker1", "verdict").unwrap(), "comment: Looked");
    team.report("T1", "src/a", "good\n");
    team.by("reviewer", "next").ok().says("Nothing has changed since cmd_001/T1.r1");
    team.by("reviewer", "verdict T1 ok").ok().says("daicho will now land it");
    team.sync().ok();
    assert_eq!(change(&team), json!([true, [{"name": "check", "passed": true, "exit": 0}], team.id(BRANCH), false]));
    let story = team.json("why T1");
    let on_lead = story["waits"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|wait| wait["agent"] == "lead" && wait["subject"] == "cmd_001/T1");
    assert_eq!((on_lead.count(), &story["unchecked"]), (0, &json!([])), "{}", story["waits"]);
    team.by("reviewer", "task reopen T1 'Not so good'").ok();
    assert_eq!(part(&team, "worker1", "reopened").unwrap(), "Not so good");
}

#[test]
fn the_operator_sees_protected_paths_and_the_cause_of_a_hold() {
    let team = CheckedTeam::new();
    team.assign("worker1");
    team.report("T1", "check.sh", "true\n");
    assert_eq!(team.by("reviewer", "verdict T1 ok").ok().out.matches("operator's turn").count(), 1);
    assert_eq!(part(&team, "operator", "protected paths").unwrap(), "check.sh");
    team.run("verdict T1 ok --as operator").ok();
    team.git(&format!("switch -q {BRANCH}")).ok();
    team.sync().ok().says("waiting");
    assert!(part(&team, "operator", "cause").unwrap().contains("is checked out"));
    team.run("status").ok().says("land cmd_001/T1; held: the branch daicho/cmd_001 is checked out");
}

#[test]
fn without_checks_each_result_is_called_unchecked() {
    let team = Scratch::approved();
    team.by("lead", "task create One --to worker1").ok();
    team.by("worker1", "task report T1 'All tests pass'").ok();
    for line in ["next", "why T1", "why cmd_001", "task show T1"] {
        team.by("reviewer", line).ok().says("unchecked");
    }
    assert_eq!(change(&team), json!([false, [], null, true]));
    team.run("task diff T1").exits(2).says("no `code`");
}

#[test]
fn a_conflict_has_its_own_heading_and_a_wake_up_names_no_path_from_the_project() {
    let team = CheckedTeam::new();
    team.assign("worker1");
    team.assign("worker2");
    for (task, text) in [("T1", "one\n"), ("T2", "two\n")] {
        team.report(task, "src/a", text);
        team.judge(task, "ok");
    }
    assert!(part(&team, "worker2", "conflict").unwrap().ends_with("\nsrc/a"));
    assert!(part(&team, "worker2", "worktree").unwrap().ends_with("Resolve them: src/a"));
    let woken = feed(team.command("hook start --cli claude").env("DAICHO_AGENT", "worker2"), b"{}").ok();
    assert!(!woken.says("cmd_001/T2").out.contains("queue/"));
}

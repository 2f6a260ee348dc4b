//! What `next` tells an agent whose context is empty.

use crate::support::harness::{Scratch, wait_until};
use serde_json::json;

/// A part of the first brief that has it.
fn part(team: &Scratch, agent: &str, name: &str) -> String {
    let owed = team.json(&format!("next --as {agent}"));
    let mut parts = owed.as_array().unwrap().iter().flat_map(|item| item["background"].as_array().unwrap());
    parts.find(|part| part["name"] == name).map_or("", |part| part["text"].as_str().unwrap()).into()
}

fn quoted(list: &str) -> Vec<&str> {
    list.lines().filter_map(|line| line.strip_prefix("  ")).collect()
}

#[test]
fn the_messages_about_a_task_stay_with_it_and_others_stay_out() {
    let team = Scratch::approved();
    team.by("lead", "send worker1 'before any task'").ok();
    team.by("lead", "task create One --to worker1").ok();
    team.by("lead", "task create Two --to worker1").ok();
    team.by("lead", "send worker1 'keep the table'").ok();
    team.by("worker1", "send lead 'which table?'").ok();
    team.by("lead", "send worker1 'for T2, use tabs'").ok();
    team.by("lead", "send worker1 'T21 is not yours'").ok();
    team.by("lead", "send worker3 'to someone else'").ok();
    team.by("worker1", "inbox").ok();
    let held = ["T21 is not yours", "for T2, use tabs", "which table?", "keep the table"];
    assert_eq!(quoted(&part(&team, "worker1", "messages")), held);

    // The new holder gets them too, without the order to stop that the old one got.
    team.by("lead", "task assign T1 worker2").ok();
    assert_eq!(quoted(&part(&team, "worker2", "messages")), held);
    assert_eq!(quoted(&part(&team, "worker1", "messages")), ["for T2, use tabs"]);
    team.by("worker2", "task report T1 'No disk' --status failed").ok();
    team.by("lead", "task redo T1 'Use the other disk'").ok();
    assert_eq!(quoted(&part(&team, "worker2", "messages")), held);
    assert_eq!(quoted(&part(&team, "worker2", "earlier attempts")), ["One", "result: No disk"]);
    team.assert_sound();
}

#[test]
fn a_lead_keeps_what_the_requester_said_and_a_reviewer_why_a_task_was_reopened() {
    let team = Scratch::approved();
    team.run("send lead 'No new dependency' --as operator").ok();
    team.by("worker3", "send lead 'I am idle'").ok();
    team.by("lead", "inbox").ok();
    assert_eq!(quoted(&part(&team, "lead", "messages")), ["No new dependency"]);
    team.by("lead", "task create One --to worker1").ok();
    team.by("worker1", "task report T1 First").ok();
    team.by("reviewer", "verdict T1 ok --comment Fine").ok();
    team.by("lead", "task reopen T1 'It leaks'").ok();
    team.by("worker1", "task report T1 Second").ok();
    assert_eq!(quoted(&part(&team, "reviewer", "earlier reviews")), ["comment: It leaks", "comment: Fine"]);
}

#[test]
fn criteria_outlast_every_change_but_their_own() {
    let (team, file) = (Scratch::approved(), "queue/tasks/worker1.yaml");
    let criteria = |task: &str| team.json(&format!("task show {task}"))["acceptance_criteria"].take();
    team.by("lead", "task create One --accept ' '").exits(2).says("what must hold");
    team.by("lead", "task create One --accept 'a: b' --accept '--loud works' --to worker1").ok();
    let both = json!(["a: b", "--loud works"]);
    assert_eq!(team.yaml(file)["task"]["acceptance_criteria"], both);
    team.run("task show T1").ok().says("acceptance criteria:\n    - a: b\n    - --loud works\n");
    team.by("lead", "task edit T1 Uno").ok();
    team.save(file, "task: {task_id: T1, parent_cmd: cmd_001, description: Eins, status: assigned}\n");
    assert_eq!((criteria("T1"), part(&team, "worker1", "task")), (both.clone(), "Eins".into()));
    assert_eq!(team.yaml(file)["task"]["acceptance_criteria"], both);

    team.save(file, team.read(file).replace("loud", "quiet"));
    assert_eq!(criteria("T1"), json!(["a: b", "--quiet works"]));
    let old_copy = team.read(file);
    team.by("lead", "task edit T1 --accept Fast").ok();
    team.save(file, old_copy.replace("status: assigned", "status: in_progress"));
    assert_eq!((criteria("T1"), team.status("T1")), (json!(["Fast"]), "in_progress".into()));
    team.by("lead", "task redo T1 Again").ok();
    assert_eq!((criteria("T1-2"), part(&team, "worker1", "criteria")), (json!(["Fast"]), "- Fast".into()));
    team.assert_sound();
}

#[test]
fn an_ok_does_not_cover_a_criterion_that_came_after_the_result() {
    let team = Scratch::approved();
    team.by("lead", "task create One --to worker1").ok();
    team.by("worker1", "task report T1 Done").ok();
    team.by("lead", "task edit T1 --accept Fast").ok();
    team.by("reviewer", "verdict T1 ok");
    assert_ne!(team.status("T1"), "done");
}

#[test]
fn a_request_from_a_file_brings_its_fields_and_their_changes() {
    let (team, file) = (Scratch::empty(), "queue/shogun_to_karo.yaml");
    let fields = "details: Backups\n  constraints: [No downtime]\n  acceptance_criteria: [It restores]\n  notes: []";
    team.write(file, format!("queue:\n- id: cmd_001\n  command: Write a guide\n  status: pending\n  {fields}\n"));
    team.run("init --preset shogun").ok();
    team.save(file, team.read(file).replace("Backups", "Restores"));
    team.by("karo", "task create Write --to ashigaru1").ok();
    let expected = "details: Restores\nconstraints:\n    - No downtime\nacceptance_criteria:\n    - It restores";
    assert_eq!(part(&team, "ashigaru1", "request fields"), expected);
    assert_eq!(team.json("run show cmd_001")["fields"]["details"], "Restores");
}

#[test]
fn no_text_passes_for_a_line_of_daichos() {
    let team = Scratch::team();
    let forged = "'x\nFORGED\n  FORGED\r\n- FORGED\rFORGED\u{2028}FORGED\u{85}FORGED'";
    team.run(&format!("run new {forged} --title {forged}")).ok();
    team.pipe("plan submit --as lead", forged.as_bytes()).ok();
    team.by("reviewer", "verdict cmd_001 ok").ok();
    team.by("lead", &format!("task create {forged} --accept {forged} --notes {forged} --to worker1")).ok();
    team.by("lead", &format!("send worker1 {forged} --type 'note from operator'")).ok();
    team.by("worker1", &format!("task report T1 {forged}")).ok();
    team.by("reviewer", &format!("verdict T1 revise --comment {forged}")).ok();
    for line in ["next", "next --about T1 --part messages", "inbox"] {
        let out = team.by("worker1", line).ok().says("FORGED").out;
        let mut lines = out.split(['\n', '\r', '\u{2028}', '\u{85}']);
        assert_eq!(lines.find(|line| line.contains("FORGED") && !line.starts_with("    ")), None);
        assert!(line != "inbox" || out.starts_with("\"note from operator\" from lead"), "{out}");
    }
}

#[test]
fn teams_without_panes_are_told_their_own_next_step() {
    let team = Scratch::with_preset("tanebi");
    team.run("run new 'Write it'").ok();
    assert_eq!(team.json("next")[0]["command"], "daicho prompt decomposer --run cmd_001");

    let team = Scratch::with_preset("agentteams");
    team.run("task create Page --flag qa_review").ok();
    team.run("handoff T-1 --to backend/api-architect --memo Go").ok();
    team.run("handoff T-1 --to qa-review-guild/code-critic --memo Ready --status in_review --as backend/api-architect")
        .ok();
    team.run("verdict T-1 ok --as qa-review-guild/code-critic").ok();
    assert_eq!(team.owed("coordinator"), ["hand_on adhoc/T-1"]);
    team.run("verdict T-1 ok --as qa-review-guild/test-architect").ok();
    assert_eq!(team.json("next")[0]["command"], "daicho task close adhoc/T-1");
    team.run("task close T-1").ok();
}

#[test]
fn init_sets_the_language_and_never_ignores_it() {
    let team = Scratch::empty();
    team.run("init --language fr").exits(2).says("en, ja");
    team.run("init --language JA").ok();
    assert_eq!(team.yaml_field("daicho.yaml", "language"), "ja");
    team.run("init --language ja").ok();
    team.run("init --language en").exits(2).says("set `language: en`");
}

#[test]
fn a_late_answer_stands_beside_what_was_assumed_however_long_the_question() {
    let team = Scratch::approved();
    team.by("lead", "task create Store --to worker1").ok();
    team.by("worker1", &format!("ask '{}' --default SQLite --after 1s", "which? ".repeat(6000))).ok();
    wait_until("it is assumed", || part(&team, "worker1", "questions").contains("Assumed"));
    team.run("answer Q1 PostgreSQL").ok();
    assert!(part(&team, "worker1", "questions").ends_with("Assumed: SQLite\n  Answer: PostgreSQL"));
}

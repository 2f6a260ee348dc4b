//! `why`.

use crate::support::harness::Scratch;
use crate::support::tmux::TmuxFixture;
use serde_json::{Value, json};

fn column(story: &Value, list: &str, key: &str) -> Vec<String> {
    story[list].as_array().unwrap().iter().map(|it| it[key].as_str().unwrap().into()).collect()
}

#[test]
fn a_task_has_its_request_its_plan_its_refusals_and_none_of_its_neighbours() {
    let team = Scratch::approved();
    team.by("lead", "task create First --to worker1").ok();
    team.by("lead", "task create Second --to worker2 --depends-on T1").ok();
    team.run("why T2")
        .ok()
        .says("cmd_001/T2 is blocked")
        .says("needs cmd_001/T1, which is assigned")
        .says("worker1 is to do cmd_001/T1");
    team.by("worker1", "task report T1 Done").ok();
    team.by("worker1", "verdict T1 ok").refused("self-review");
    let story = team.json("why T1");
    let kinds = column(&story, "events", "kind");
    for kind in ["run.opened", "plan.submitted", "verdict.given", "task.assigned", "result.reported", "rule.refused"] {
        assert!(kinds.contains(&kind.into()), "{kind}");
    }
    assert!(!story["events"].to_string().contains("Second"));
    assert_eq!(column(&story, "waits", "agent"), ["lead", "reviewer", "lead", "worker1", "reviewer"]);
    let lasts: Vec<bool> = story["waits"].as_array().unwrap().iter().map(|wait| wait["until"].is_null()).collect();
    assert_eq!(lasts, [false, false, false, false, true]);
    assert_eq!(column(&story, "owed", "subject"), ["cmd_001/T1.r1"]);
    assert_eq!(team.json("why cmd_001/T1.r1")["id"], "cmd_001/T1");

    team.by("lead", "task redo T1 Again").ok();
    team.run("why T1-2").ok().says("reported cmd_001/T1 done");
    team.run("why T1").ok().says("redone as cmd_001/T1-2");
    ["plan_001.r9", "cmd_001/T1.r7"].iter().for_each(|id| drop(team.run(&format!("why {id}")).exits(2)));
    team.run("why cmd_001").ok().says("First").says("Second");
    assert!(!team.run("why plan_001").ok().says("plan_001 is ok").out.contains("First"));
    team.run("why T9").exits(2).says("no run, task, plan, question or warning");
}

#[test]
fn whatever_waits_in_line_names_what_is_ahead() {
    let team = Scratch::approved();
    for line in ["A --to worker1", "B --to worker2", "C --to worker1"] {
        team.by("lead", &format!("task create {line}")).ok();
    }
    team.run("why T3").ok().says("for worker1, behind cmd_001/T1").says("worker1 is to do cmd_001/T1");
    team.by("worker1", "task report T1 Done").ok();
    team.by("worker2", "task report T2 Done").ok();
    team.run("why T2").ok().says("for reviewer, behind cmd_001/T1.r1").says("daicho verdict cmd_001/T1.r1");

    let team = Scratch::with_preset("tanebi");
    ["run new x", "task create A --wave 1", "task create B --wave 2"].iter().for_each(|line| drop(team.run(line).ok()));
    team.run("why T2").ok().says("in a later wave than cmd_001/T1");
}

#[test]
fn a_refused_creation_is_no_part_of_the_task_that_got_its_id() {
    let team = Scratch::team();
    team.run("run new x").ok();
    team.by("lead", "task create Early --to worker1").refused("plan-approval");
    team.by("lead", "task create Later").ok();
    assert!(!team.run("why T1").ok().out.contains("refused"));
    team.run("why cmd_001").ok().says("refused");
}

#[test]
fn gates_and_warnings_say_what_holds_a_task_up() {
    let team = Scratch::with_preset("agentteams");
    team.run("task create Page --flag qa_review").ok();
    team.run("warning raise --task T-1 'Two spellings'").ok();
    team.run("warning raise --task T-1 Another").ok();
    team.run("why T-1").ok().says("gate-qa: ").says("is to triage W-001");
    team.run("handoff T-1 --to qa-review-guild/code-critic --memo m --status in_review").ok();
    team.run("why T-1").ok().says("so far");
    team.run("warning resolve W-001").ok();
    let story = team.json("why W-001");
    assert_eq!(column(&story, "events", "kind"), ["warning.raised", "warning.resolved"]);
    assert_eq!((&story["status"], &story["owed"]), (&json!("resolved"), &json!([])));
}

#[test]
fn a_story_has_the_wake_ups_of_its_own_agents() {
    let stage = TmuxFixture::new(&["lead", "worker1", "worker2"], "rules: {plan-approval: off}");
    ["worker1", "worker2"].iter().for_each(|agent| drop(stage.open(agent)));
    let _notifier = stage.notifier();
    stage.by("lead", "task create First --to worker1").ok();
    stage.by("lead", "task create Second --to worker2").ok();
    ["worker1", "worker2"].iter().for_each(|agent| drop(stage.await_lines(agent, 1)));
    assert!(!stage.run("why T1").ok().says("submitted a wake-up to worker1").out.contains("worker2"));
}

#[test]
fn a_review_waits_behind_the_one_in_its_own_line() {
    let team = Scratch::approved();
    team.by("lead", "task create one --to worker1").ok();
    team.by("lead", "task create two --to worker2").ok();
    team.run("run new 'Build more'").ok();
    team.pipe("plan submit --as lead --run cmd_002", b"Do it at once").ok();
    team.by("worker1", "task report T1 done").ok();
    team.by("worker2", "task report T2 done").ok();
    team.run("why T2").ok().says("cmd_001/T2.r1 waits in line for reviewer, behind cmd_001/T1.r1");
}

//! A request from start to end, with its files and its history.

use crate::support::harness::{Scratch, tree, wait_until};
use serde_json::json;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

const PLAN_REQUEST: &str = "queue/review/senior_to_reviewer.yaml";
const PLAN_RESPONSE: &str = "queue/review/reviewer_to_senior.yaml";

fn finished() -> Scratch {
    let team = Scratch::team();
    team.run("run new 'Add a parser'").ok().says("lead's turn");
    assert_eq!(team.owed("lead"), ["plan cmd_001"]);
    team.pipe("plan submit - --as lead", b"# Plan\n- write it\n").ok().says("reviewer's turn");
    assert_eq!(team.yaml(PLAN_REQUEST)["plan_review_request"]["plan"], "# Plan\n- write it\n");
    team.by("reviewer", "verdict plan_001.r1 revise --comment 'no tests' --suggestion 'add some'").ok();
    assert_eq!(team.yaml(PLAN_RESPONSE)["plan_review_response"]["suggested_changes"], json!(["add some"]));
    assert_eq!(team.owed("lead"), ["revise_plan cmd_001"]);
    team.pipe("plan submit --as lead", b"Write it and test it").ok();
    assert_eq!(team.read(PLAN_RESPONSE), "plan_review_response: null\n");
    team.by("reviewer", "verdict plan_001.r2 pass").ok();
    team.by("lead", "task create 'Write the parser' --to worker1 --output src/parser.rs").ok().says("worker1's turn");
    let task = &team.yaml("queue/tasks/worker1.yaml")["task"];
    assert_eq!(
        (&task["task_id"], &task["status"], &task["target_path"]),
        (&json!("T1"), &json!("assigned"), &json!("src/parser.rs"))
    );
    team.by("worker1", "task report T1 'First try'").ok();
    team.by("reviewer", "verdict T1 revise --comment 'It panics'").ok();
    assert_eq!(team.owed("worker1"), ["rework cmd_001/T1"]);
    team.by("worker1", "next").ok().says("It panics");
    team.by("worker1", "task report T1 'Mended' --output src/parser.rs").ok();
    assert_eq!(team.yaml("queue/reports/worker1_report.yaml")["result"]["summary"], "Mended");
    assert_eq!(team.yaml("queue/review/junior_to_reviewer.yaml")["review_request"]["status"], "pending");
    team.by("reviewer", "verdict cmd_001/T1.r2 ok").ok();
    assert_eq!(team.owed("lead"), ["close cmd_001"]);
    team.by("lead", "run close cmd_001 'Shipped'").ok();
    team.run("inbox --as operator").ok().says("Shipped");
    team
}

#[test]
fn a_request_goes_through_plan_task_and_verdict() {
    let team = finished();
    assert_eq!(team.json("status")["obligations"], json!([]));
    let verdicts: Vec<_> = team
        .events("--kind verdict.given")
        .iter()
        .map(|event| (event["actor"].clone(), event["data"]["verdict"].clone()))
        .collect();
    assert_eq!(verdicts, ["revise", "ok", "revise", "ok"].map(|verdict| (json!("reviewer"), json!(verdict))));
    team.run("log").ok().says("worker1    reported cmd_001/T1 done: Mended");
    team.assert_sound();
}

#[test]
fn deleted_files_come_back_byte_for_byte() {
    let team = finished();
    let before = tree(&team.path("queue"));
    for command in ["rebuild", "sync"] {
        std::fs::remove_dir_all(team.path("queue")).unwrap();
        team.run("rebuild --check").exits(1).says("queue/tasks/worker1.yaml is missing");
        team.run(command).ok();
        assert_eq!(tree(&team.path("queue")), before);
    }
}

#[test]
fn the_past_is_rendered_as_of_a_whole_command() {
    let team = finished();
    let created = &team.events("--kind task.created")[0];
    let status_at = |at: &str| {
        team.run(&format!("rebuild --out past --at {at}")).ok();
        team.yaml("past/queue/tasks/worker1.yaml")["task"]["status"].clone()
    };
    assert_eq!(status_at(&created["seq"].to_string()), "idle");
    assert_eq!(status_at(&created["end"].to_string()), "assigned");
    assert_eq!(status_at(created["at"].as_str().unwrap()), "assigned");
    assert_eq!(team.json(&format!("status --at {}", created["end"]))["tasks"][0]["status"], "assigned");
    team.run("rebuild --out past --at 9999").exits(2);
}

#[test]
fn the_log_is_filtered_by_each_option() {
    let team = finished();
    team.run("run new '解析器を作る'").ok();
    let kinds = |filters: &str| {
        team.events(filters).iter().map(|event| event["kind"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(kinds("--actor worker1 --kind result"), ["result.reported"; 2]);
    assert_eq!(kinds("--task T1 --kind verdict").len(), 2);
    assert_eq!(kinds("--run cmd_001 --kind verdict").len(), 4);
    assert_eq!(kinds("--run cmd_002"), ["run.opened"]);
    assert_eq!(kinds("--grep 解析"), ["run.opened"]);
    assert_eq!(kinds("--grep PANICS"), ["verdict.given"]);
    let at = team.events("--kind run.closed")[0]["at"].as_str().unwrap().to_owned();
    let closing = ["run.closed", "persona.implied", "run.evolved", "persona.evolved", "message.sent"];
    assert_eq!(kinds(&format!("--since {at} --until {at}")), closing);
    assert_eq!(kinds("--since 2h").len(), kinds("").len());
    assert!(kinds("--until 2020-01-01").is_empty());
    for slip in ["--actor wroker1", "--kind verdict.gven", "--task T9", "--run cmd_9", "--since soon"] {
        team.run(&format!("log {slip}")).exits(2);
    }
}

#[test]
fn a_plan_of_several_runs_is_in_the_log_of_each() {
    let team = Scratch::team();
    (0..3).for_each(|_| drop(team.run("run new work").ok()));
    team.pipe("plan submit --as lead", b"Both").exits(2).says("--run");
    team.pipe("plan submit --as lead --run cmd_001 --run cmd_003", b"Both").ok();
    team.by("reviewer", "verdict cmd_003 ok").ok();
    let plans = |run: &str| team.events(&format!("--run {run} --kind plan")).len();
    assert_eq!(["cmd_001", "cmd_002", "cmd_003"].map(plans), [1, 0, 1]);
    assert_eq!(team.owed("lead"), ["plan cmd_002", "assign cmd_001", "assign cmd_003"]);
}

#[test]
fn following_the_log_and_waiting_on_the_inbox_see_a_later_message() {
    let team = Scratch::team();
    let mut follower = team.command("log --follow").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().contains("created the journal"));
    let mut waiter = team.command("inbox --wait 60 --as lead").stdout(Stdio::piped()).spawn().unwrap();
    team.by("worker1", "send lead later").ok();
    assert!(lines.any(|line| line.ends_with("to lead: later")));
    wait_until("the inbox answers", || waiter.try_wait().unwrap().is_some());
    assert!(String::from_utf8(waiter.wait_with_output().unwrap().stdout).unwrap().contains("later"));
    follower.kill().unwrap();
    follower.wait().unwrap();
}

#[test]
fn a_message_is_read_once_and_not_by_peeking() {
    let team = Scratch::team();
    let id = team.json("send lead hello --type question --as worker1")["id"].clone();
    for command in ["inbox --peek", "inbox"] {
        let message = &team.json(&format!("{command} --as lead"))[0];
        assert_eq!(
            [&message["id"], &message["from"], &message["type"], &message["text"]],
            [&id, &json!("worker1"), &json!("question"), &json!("hello")]
        );
    }
    assert_eq!(team.json("inbox --as lead"), json!([]));
    assert_eq!(team.yaml("queue/inbox/lead.yaml")["messages"][0]["read"], true);
}

#[test]
fn a_key_makes_a_command_safe_to_repeat() {
    let team = Scratch::team();
    let first = team.json("send lead hi --as worker1 --key k1");
    assert_eq!(team.json("--key k1 --as worker1 send lead hi"), first);
    team.run("send lead other --as worker1 --key k1").exits(2).says("other arguments");
    assert_ne!(team.json("send lead hi --as worker2 --key k1")["id"], first["id"]);
    team.pipe("send lead - --as worker3 --key k1", b"one").ok();
    team.pipe("send lead - --as worker3 --key k1", b"two").exits(2);
    assert_eq!(team.events("--kind message.sent").len(), 3);
    assert_eq!(team.json("inbox --as lead --key k"), team.json("inbox --as lead --key k"));

    team.run("run new work").ok();
    let create = "task create job --to worker1 --as lead --key k2";
    team.run(create).refused("plan-approval");
    team.pipe("plan submit --as lead", b"Plan").ok();
    team.by("reviewer", "verdict cmd_001 ok").ok();
    assert_eq!([team.json(create)["id"].clone(), team.json(create)["id"].clone()], ["cmd_001/T1"; 2]);
}

#[test]
fn the_configuration_takes_effect_when_applied() {
    let team = Scratch::team();
    team.edit("daicho.yaml", "  worker3:", "  helper:");
    team.run("status").ok().says("daicho config apply");
    team.by("lead", "send helper hi").exits(2);
    team.by("lead", "config apply").refused("authority");
    team.run("config apply").ok();
    team.by("lead", "send helper hi").ok();
    assert_eq!(team.json("status")["config_differs"], false);
    let shown = team.json("config show");
    team.write("daicho.yaml", team.run("config show").ok().out);
    team.run("config apply").ok();
    assert_eq!(team.json("config show"), shown);
    team.assert_sound();
}

#[test]
fn a_file_that_cannot_be_written_is_repaired_by_the_next_command() {
    let team = Scratch::team();
    std::fs::remove_dir_all(team.path("queue/inbox")).unwrap();
    team.write("queue/inbox", "in the way");
    team.by("worker1", "send lead first").ok().says("warning");
    std::fs::remove_file(team.path("queue/inbox")).unwrap();
    team.by("worker1", "send reviewer second").ok();
    assert_eq!(team.yaml("queue/inbox/lead.yaml")["messages"][0]["content"], "first");
}

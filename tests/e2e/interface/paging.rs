//! `next`, `inbox` and `task diff` stay under 24 KB, and their commands for the rest give all of it.

use super::mcp::Client;
use crate::code::checked_team::CheckedTeam;
use crate::support::harness::Scratch;
use serde_json::{Value, json};

const LIMIT: usize = 24_000;

/// About 60 KB, with one line that is longer than a page, and characters that JSON or the terminal spell out.
fn long(mark: &str) -> String {
    let lines: String = (0..500).map(|n| format!("{mark} {n} 日本語 \"\\\u{1b}\n")).collect();
    format!("{lines}{}\nend of {mark}", "長い".repeat(8000))
}

/// Runs a command line that an answer named, in text and in JSON. Both must fit.
#[track_caller]
fn bounded(team: &Scratch, agent: &str, line: &str) -> (String, Value) {
    let line = line.trim_start_matches("daicho ");
    let peek = if line.starts_with("inbox") && !line.contains("--peek") { " --peek" } else { "" };
    let text = team.by(agent, &format!("{line}{peek}")).ok().out;
    let json = team.by(agent, &format!("{line} --json")).ok();
    assert!(text.len() < LIMIT && json.out.len() < LIMIT, "{line}: {} and {}", text.len(), json.out.len());
    (text, json.json())
}

/// A text that was cut, with all that its commands give. `at` points to it in each further answer.
fn completed(team: &Scratch, agent: &str, first: &Value, at: &str, key: &str) -> String {
    let (mut piece, mut whole) = (first.clone(), String::new());
    loop {
        whole += piece[key].as_str().unwrap();
        let Some(command) = piece["left_out"]["command"].as_str() else { return whole };
        piece = bounded(team, agent, command).1.pointer(at).unwrap().clone();
    }
}

#[track_caller]
fn bounded_call(team: &Scratch, agent: &str, tool: &str, arguments: Value) -> Value {
    let reply = Client::start(team, agent).ask("tools/call", json!({"name": tool, "arguments": arguments}));
    assert!(reply.to_string().len() < LIMIT, "{tool}: {}", reply.to_string().len());
    serde_json::from_str(reply["result"]["content"][0]["text"].as_str().unwrap()).unwrap()
}

fn japanese_team() -> Scratch {
    let team = Scratch::empty();
    team.run("init --language ja").ok();
    team
}

#[test]
fn long_texts_share_a_brief_and_push_out_neither_the_command_nor_the_objection() {
    let (team, objection) = (japanese_team(), "この行を直してください。".repeat(100));
    team.pipe("run new -", long("request").as_bytes()).ok();
    team.pipe("plan submit --as lead", long("plan").as_bytes()).ok();
    team.by("reviewer", "verdict cmd_001 ok").ok();
    team.pipe("task create - --to worker1 --as lead", long("task").as_bytes()).ok();
    team.by("lead", "send worker1 'keep the table'").ok();
    team.pipe("send worker1 - --as lead", long("message").as_bytes()).ok();
    team.pipe("task report T1 - --as worker1", long("result").as_bytes()).ok();
    team.by("reviewer", &format!("verdict T1 revise --comment {objection}")).ok();

    let (text, owed) = bounded(&team, "worker1", "next");
    for shown in [text, owed.to_string(), bounded_call(&team, "worker1", "next", json!({})).to_string()] {
        for wanted in ["daicho task report cmd_001/T1", &objection, "keep the table", "request 0", "plan 0", "task 0"] {
            assert!(shown.contains(wanted), "{wanted} is not in {shown}");
        }
        assert!(shown.len() > LIMIT * 2 / 3, "{}", shown.len());
    }
    let part = |name: &str| owed[1]["background"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    assert_eq!(completed(&team, "worker1", part("plan"), "/0/background/0", "text"), long("plan"));
    let messages = completed(&team, "worker1", part("messages"), "/0/background/0", "text");
    assert!(messages.contains("end of message"));
    team.by("worker1", "inbox --peek").ok().says("keep the table");
    team.by("worker1", "next --about T1 --part nope").exits(2).says("request, plan, task");
    team.by("worker1", "next --about T1 --part plan --from 999999").exits(2).says("past the end");
    team.by("worker1", "next --about T9").exits(2).says("owes nothing on");
}

#[test]
fn every_one_of_many_obligations_is_reached() {
    let team = Scratch::empty();
    let entries: String =
        (100..250).map(|n| format!("- {{id: cmd_{n}, command: Job {n}, status: pending}}\n")).collect();
    team.write("queue/shogun_to_karo.yaml", format!("queue:\n{entries}"));
    team.run("init --preset shogun").ok();
    let (mut items, mut line) = (Vec::new(), Some("next".to_owned()));
    while let Some(command) = line {
        items.extend(bounded(&team, "karo", &command).1.as_array().unwrap().clone());
        line = items.last().unwrap()["more"]["command"].as_str().map(String::from);
    }
    let subjects: Vec<&str> = items.iter().map(|item| item["subject"].as_str().unwrap()).collect();
    assert_eq!(subjects, (100..250).map(|n| format!("cmd_{n}")).collect::<Vec<_>>());
    assert!(bounded(&team, "karo", items[10]["brief_command"].as_str().unwrap()).0.contains("Job 110"));
}

#[test]
fn an_inbox_marks_only_what_it_has_shown_to_the_end() {
    let team = japanese_team();
    let unread = || team.read("queue/inbox/lead.yaml").matches("read: false").count();
    team.pipe("send lead - --as worker1", long("huge").as_bytes()).ok();
    let notes: Vec<String> = (0..9).map(|n| format!("{n}{}", "あ\"".repeat(1200))).collect();
    notes.iter().for_each(|note| drop(team.pipe("send lead - --as worker1", note.as_bytes()).ok()));

    let first = bounded(&team, "lead", "inbox --limit 2").1;
    assert_eq!((&first[1]["text"], &first[1]["more"]["count"], unread()), (&json!(notes[0]), &json!(8), 9));
    let by_tool = bounded_call(&team, "lead", "inbox", json!({"after": first[1]["id"]}));
    let mut seen = by_tool.as_array().unwrap().clone();
    assert_eq!(unread(), 9 - seen.len());
    while let Some(command) = seen.last().unwrap()["more"]["command"].as_str().map(String::from) {
        seen.extend(bounded(&team, "lead", &command).1.as_array().unwrap().clone());
    }
    assert_eq!(seen.iter().map(|it| it["text"].as_str().unwrap()).collect::<Vec<_>>(), notes[1..]);

    bounded(&team, "lead", first[0]["left_out"]["command"].as_str().unwrap());
    assert_eq!(unread(), 1);
    assert_eq!(completed(&team, "lead", &first[0], "/0", "text"), long("huge"));
    assert_eq!(unread(), 0);
    team.by("lead", "inbox --message nope").exits(2).says("has no message");
    team.by("lead", "inbox --limit 0").exits(2);
    assert!(Client::start(&team, "lead").call("inbox", json!({"full": true})).get("error").is_some());
}

#[test]
fn a_key_repeats_its_page_and_marks_no_more() {
    let team = Scratch::team();
    ["one", "two"].iter().for_each(|text| drop(team.by("worker1", &format!("send lead {text}")).ok()));
    let read = || team.json("inbox --limit 1 --key k --as lead");
    assert_eq!(read(), read());
    assert_eq!(team.json("inbox --as lead")[0]["text"], "two");
}

#[test]
fn a_diff_comes_in_pages_and_by_file() {
    let team = CheckedTeam::new();
    team.assign("worker1");
    let folder = team.worktree("T1");
    (0..300).for_each(|n| std::fs::write(folder.join(format!("src/empty-{n}")), "").unwrap());
    std::fs::rename(folder.join("src/a"), folder.join("moved")).unwrap();
    team.report("T1", "big *", &long("line"));
    for only in ["", "--path 'big *'"] {
        let (text, first) = bounded(&team, "reviewer", &format!("task diff T1 {only}"));
        assert!(text.contains("Read them: daicho task diff cmd_001/T1"));
        let whole = team.json(&format!("task diff T1 --full {only}"));
        assert_eq!(completed(&team, "reviewer", &first, "", "diff"), whole["diff"]);
        assert_eq!(whole["files"].as_array().unwrap().len(), if only.is_empty() { 302 } else { 1 });
    }
    let by_tool = bounded_call(&team, "reviewer", "task_diff", json!({"task": "T1"}));
    assert!(bounded(&team, "reviewer", by_tool["more_files"]["command"].as_str().unwrap()).0.contains("src/empty-299"));
    team.run("task diff T1 --path moved").ok().says("rename from src/a");
    team.run("task diff T1 --path nope").exits(2).says("has no file");
}

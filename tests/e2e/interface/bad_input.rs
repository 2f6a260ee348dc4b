//! Bad input leaves no event, and any good text comes back exactly.

use crate::support::harness::{Ran, Scratch};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

#[test]
fn bad_input_gets_its_cause_and_a_fix_and_leaves_no_event() {
    let team = Scratch::approved();
    let length = team.events("").len();
    let cases: &[(&str, &[u8], &str)] = &[
        ("send wroker1 hi", b"", "did you mean `worker1`"),
        ("send ../../etc hi", b"", "no agent"),
        ("send worker1 ' '", b"", "empty"),
        ("send worker1 -", b"caf\xe9", "not valid UTF-8 at byte 3"),
        ("send worker1 hi --typ x", b"", "--type"),
        ("send worker1 --urgent", b"", "unknown option"),
        ("task assign T9 worker1", b"", "no task"),
        ("task create a --to nobody", b"", "no agent"),
        ("task create a --id ../a", b"", "not a valid task id"),
        ("task create a --run cmd_002", b"", "did you mean `cmd_001`"),
        ("run new ''", b"", "empty"),
        ("verdict cmd_001 maybe", b"", "ok or revise"),
        ("plan submit missing.yaml", b"", "missing.yaml"),
        ("plan submit", b"", "empty"),
        ("plan submit", b"null\n", "null"),
        ("plan submit", b"plan: null\n", "null"),
        ("plan submit", b"plan_review_request: null\n", "null"),
        ("plan submit", b"plan_review_request:\n  objective: a: b\n", "line 2"),
    ];
    for (line, input, cause) in cases {
        let error = &team.pipe(&format!("--json --as lead {line}"), input).exits(2).says(cause).json()["error"];
        assert!(
            ["code", "message", "hint"].iter().all(|key| error[key].as_str().is_some_and(|text| !text.is_empty())),
            "{error}"
        );
    }
    Ran::from(team.command("send lead --as worker1").arg(OsStr::from_bytes(b"\xff")).output().unwrap())
        .exits(2)
        .says("UTF-8");
    assert_eq!(team.events("").len(), length);
}

#[test]
fn a_mistyped_agent_is_suggested() {
    let team = Scratch::with_preset("shogun");
    team.by("karo", "send ashigru1 hi").exits(2).says("`ashigaru1`");
    assert!(team.events("--kind message").is_empty());
}

#[test]
fn a_bad_configuration_is_named_and_changes_nothing() {
    let team = Scratch::team();
    for (text, cause) in [
        ("rules: {plan-aproval: warn}", "plan-approval"),
        ("rules: {routing: sometimes}", "refuse, warn, off"),
        ("rules: {review-rounds: 0}", "review-rounds"),
        ("agnets: {}", "agnets"),
        ("agents: {a: {role: boss}}", "unknown role"),
        ("agents: {../a: {role: lead}}", "agent name"),
        ("agents: {operator: {role: lead}}", "operator"),
        ("timezone: Mars/Olympus", "time zone"),
        ("preset: team\nagents: [", "line 2"),
    ] {
        team.write("daicho.yaml", text);
        team.run("config apply").exits(2).says(cause);
    }
    assert_eq!(team.events("").len(), 2);
    let empty = Scratch::empty();
    empty.run("init --preset bnak").exits(2).says("`bank`");
    empty.run("status").exits(2).says("daicho init");
    assert_eq!(std::fs::read_dir(&empty.root).unwrap().count(), 0);
}

#[test]
fn any_text_round_trips_through_command_journal_and_yaml() {
    let big = "長い line with \"quotes\" and a tab\t\n".repeat(30_000);
    let texts = [
        "it's \"quoted\"",
        "'''",
        "C:\\new\\table",
        "a\r\nb\r\n",
        "日本語のメッセージ",
        "👩‍👩‍👧 ✅",
        "no",
        "12:30",
        "010",
        "2026-02-17",
        "null",
        "~",
        "- item\n- item",
        "  indented\n",
        "a\n\n\n",
        "key: value # not a comment",
        "read: false",
        "\u{1b}[2J\u{7}\0",
        "\u{85}\u{2028}\u{feff}\u{9b}",
        "---\n...\n",
        "ends with \\",
        &big,
    ];
    assert!(big.len() > 1 << 20);
    let team = Scratch::team();
    texts.iter().for_each(|text| drop(team.pipe("send lead - --as worker1", text.as_bytes()).ok()));
    let (file, events, inbox) = (
        team.yaml("queue/inbox/lead.yaml"),
        team.events("--kind message.sent"),
        team.json("inbox --peek --full --as lead"),
    );
    for (index, text) in texts.into_iter().enumerate() {
        let found = [&file["messages"][index]["content"], &events[index]["content"]["text"], &inbox[index]["text"]];
        assert!(found.iter().all(|found| *found == text), "{:?}", text.chars().take(40).collect::<String>());
    }
    assert_eq!(team.read("queue/inbox/lead.yaml").matches("read: false").count(), texts.len());
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let team = Scratch::approved();
    let text = "'x\u{1b}]0;title\u{7}\r\u{9b}2J\u{202e}'";
    team.by("lead", &format!("task create {text} --to worker1 --output {text}")).ok();
    team.by("worker1", &format!("task report T1 {text}")).ok();
    team.by("worker1", &format!("send operator {text}")).ok();
    let unknown = format!("send {text} hi --as lead");
    let option = "status --\u{1b}[2J";
    for line in [
        "log",
        "log --json",
        "status",
        "status --json",
        "task list",
        "task show T1",
        "next --as reviewer",
        "inbox --as operator",
        &unknown,
        option,
    ] {
        let ran = team.run(line);
        assert!(!(ran.out + &ran.err).contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'), "{line}");
    }
}

#[test]
fn a_report_replaces_only_a_web_page() {
    let team = Scratch::team();
    for path in [".daicho/journal.db", "daicho.yaml"] {
        team.run(&format!("report --html {path}")).exits(1).says("left alone");
    }
    (0..2).for_each(|_| drop(team.run("report --html page").ok()));
    team.assert_sound();
}

#[test]
fn a_plan_of_one_line_is_not_taken_for_empty_yaml() {
    let team = Scratch::team();
    team.run("run new x").ok();
    for plan in ["TODO: #12 first", "Fix the bug:"] {
        team.pipe("plan submit --as lead", plan.as_bytes()).ok();
    }
}

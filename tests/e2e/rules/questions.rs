//! `ask` and `answer`, with no notifier.

use crate::agents::alerts::needs;
use crate::support::harness::Scratch;
use serde_json::json;

fn working() -> Scratch {
    let team = Scratch::approved();
    team.by("lead", "task create 'Store the orders' --to worker1").ok();
    team
}

#[test]
fn a_question_needs_the_operator_until_it_is_answered_and_the_answer_is_in_the_inbox_file() {
    let team = working();
    let asked = team.json("ask 'Which store?' --option SQLite --option PostgreSQL --as worker1");
    assert_eq!((&asked["id"], &asked["task"]), (&json!("Q1"), &json!("cmd_001/T1")));
    team.by("operator", "inbox").ok();
    let item = [
        "answer Q1: daicho answer Q1 \"YOUR ANSWER\" --as operator",
        "  worker1 asks: Which store? (options: SQLite | PostgreSQL)",
    ];
    assert_eq!(needs(&team), item);
    team.run("status").ok().says("[waits for the answer to Q1]");
    team.run("why T1").ok().says("worker1 waits for the answer to Q1").says("operator is to answer Q1");
    assert_eq!(team.run("hook stop --as worker1").ok().out, "");

    team.by("lead", "answer Q1 SQLite").refused("authority");
    team.run("answer Q1 PostgreSQL").ok().says("worker1's turn");
    assert_eq!(needs(&team), [""; 0]);
    assert!(team.read("queue/inbox/worker1.yaml").contains("PostgreSQL"));
    assert_eq!(team.events("--kind message.sent --task T1").len(), 1);
    team.run("hook stop --as worker1").ok().says("cmd_001/T1");
    team.run("why q1").ok().says("Q1 is answered");
    team.run("run show cmd_001").ok().says("answer from operator: PostgreSQL");
    assert_eq!(team.json("replay --rules"), json!([]));
    team.assert_sound();
}

#[test]
fn an_asker_is_still_kept_going_for_what_its_question_does_not_hold_up() {
    let team = working();
    team.by("worker1", "ask 'Which store?'").ok();
    team.by("lead", "ask 'How far are you?' --to worker1").ok();
    let objection = team.run("hook stop --as worker1").ok().says("question Q2 needs your answer").out;
    assert!(!objection.contains("task report"), "{objection}");
    team.by("worker1", "next").ok().says("lead asks: How far are you?");
}

#[test]
fn each_command_that_would_show_an_overdue_default_records_it_first() {
    let team = working();
    for (count, command) in (1..).zip(["next", "inbox", "status", "task list", "hook start"]) {
        team.by("worker1", "ask 'Which store?' --default SQLite --after 0s").ok();
        assert_eq!(team.events("--kind question.assumed").len(), count - 1);
        team.by("worker1", command).ok();
        assert_eq!(team.events("--kind question.assumed").len(), count, "{command}");
    }
    assert_eq!(needs(&team), [""; 0]);
    team.by("worker1", "inbox").ok().says("Go on with its default: SQLite");
    team.run("answer Q1 PostgreSQL").ok();
    team.by("worker1", "inbox").ok().says("In place of the assumption \"SQLite\", the answer is: PostgreSQL");
    team.assert_sound();
}

#[test]
fn a_worker_that_only_reported_itself_blocked_gets_an_answer_and_its_task_back() {
    let team = working();
    team.by("worker1", "task report T1 'Which store?' --status blocked").ok();
    team.by("lead", "next").ok().says("daicho answer cmd_001/T1 \"YOUR ANSWER\"");
    team.by("worker2", "answer T1 Mine").refused("authority");
    team.by("lead", "answer T1 SQLite").ok();
    assert!(team.owed("worker1").contains(&"work cmd_001/T1".into()));
    team.by("worker1", "inbox").ok().says("yours again: SQLite");
}

#[test]
fn a_bad_question_or_answer_names_its_cause_and_records_nothing() {
    let team = working();
    team.by("worker1", "ask 'Which store?'").ok();
    for (who, line, cause) in [
        ("worker1", "ask ' '", "the question is empty"),
        ("worker1", "ask Why --to worker1", "to itself"),
        ("worker1", "ask Why --to laed", "did you mean `lead`"),
        ("worker1", "ask Why --task T9", "no task"),
        ("worker1", "ask Why --default Yes", "--after"),
        ("worker1", "ask Why --after 2h", "--default"),
        ("worker1", "ask Why --default Yes --after 2", "a unit"),
        ("worker1", "ask Why --default Yes --after 99999999w", "365 days"),
        ("operator", "answer Q7 Yes", "these are open: Q1"),
        ("operator", "answer Q1 'YOUR ANSWER'", "placeholder"),
    ] {
        team.by(who, line).exits(2).says(cause);
    }
    assert_eq!(team.events("--kind question").len(), 1);
}

#[test]
fn a_question_on_the_dashboard_stays_text() {
    let team = Scratch::with_preset("shogun");
    team.by("karo", "ask '<b>Drop</b> [it](x)?'").ok();
    assert!(team.read("dashboard.md").contains(r"&lt;b>Drop&lt;/b> \[it\](x)?"), "{}", team.read("dashboard.md"));
    team.run("answer Q1 No").ok();
    assert!(!team.read("dashboard.md").contains("Drop"));
}

#[test]
fn a_renamed_agents_unread_message_goes_back_to_its_sender() {
    let team = working();
    team.by("lead", "send worker1 'Do not touch the schema'").ok();
    team.edit("daicho.yaml", "worker1:", "builder:");
    team.run("config apply").ok().says("lead's turn");
    team.by("lead", "inbox").ok().says("Do not touch the schema").says("fall to you: cmd_001/T1");
    team.assert_sound();
}

//! Journals as a release stored them. The dumps in `tests/format-1` never change: a release that cannot pass these
//! tests needs a migration.

use crate::support::harness::Scratch;
use daicho_journal::Fact;
use rusqlite::Connection;
use std::fs;

/// One team that passes through all six presets.
const EVERY_KIND: &str = include_str!("../../format-1/every-kind.sql");

/// A playbook that was renamed, and passed on evidence that replaced a failure.
const REPLACED_EVIDENCE: &str = include_str!("../../format-1/replaced-evidence.sql");

/// A task that failed its checks, landed at the second try, and was reopened.
const VERIFIED_WORK: &str = include_str!("../../format-1/verified-work.sql");

const ACCEPTED_LOSS: &str = include_str!("../../format-1/accepted-loss.sql");

/// A paused agent, and an alert command that failed.
const ALERTS: &str = include_str!("../../format-1/alerts.sql");

/// A late answer, a question that ended with its run, and two runs that were queued behind that one.
const QUESTIONS: &str = include_str!("../../format-1/questions.sql");

const USAGE_LIMIT: &str = include_str!("../../format-1/usage-limit.sql");

const CONVERSATION: &str = include_str!("../../format-1/conversation.sql");

/// A worker that was scored under its own name and then got a persona, a call of the trust script, and a reopening.
const EVIDENCE: &str = include_str!("../../format-1/evidence.sql");

/// A record that could not be read at first, and then reached a budget that was raised.
const TOKENS: &str = include_str!("../../format-1/tokens.sql");

/// Three versions of a large file, of which a redaction has changed the first.
const PATCHED: &str = include_str!("../../format-1/patched-file.sql");

/// A workspace that holds nothing but the dumped journal, which must verify, export, restore and render.
fn open(dump: &str) -> Scratch {
    let team = Scratch::empty();
    fs::create_dir(team.path(".daicho")).unwrap();
    let database = Connection::open(team.path(".daicho/journal.db")).unwrap();
    database.execute_batch(&format!("PRAGMA journal_mode = WAL; {dump}")).unwrap();
    let head: String = database.query_row("SELECT hash FROM events ORDER BY seq DESC", [], |row| row.get(0)).unwrap();
    drop(database);
    team.run("verify").ok().says(&head);
    let copy = Scratch::empty();
    copy.pipe("restore -", team.run("export").ok().out.as_bytes()).ok();
    copy.run("verify").ok().says(&head);
    assert_eq!(copy.json("task list"), team.json("task list"));
    team.run("rebuild").ok();
    team.assert_sound();
    team
}

#[test]
fn a_format_1_run_keeps_its_tasks_verdicts_and_fitness() {
    let team = open(include_str!("../../format-1/team.sql"));
    assert_eq!([team.status("T1"), team.status("T2")], ["done", "done"]);
    team.run("log").ok().says("gave plan_001.r1 the verdict revise");
    team.run("replay").ok().says("tester_v1   0.7500");
    team.run("run new again").ok().says("cmd_002");
    // The new default comes by an event, and the past evolution keeps the worker's own grade.
    let configured = team.events("--kind team.configured").pop().unwrap();
    assert_eq!(configured["data"]["team"]["settings"]["evolution"]["quality"], "reviewed");
    team.run("replay").ok().says("tester_v1   0.7500    0.7500");
    let scores = team.json("scores --by model --domain testing");
    assert_eq!(
        serde_json::json!([scores[0]["key"], scores[0]["first_time"]]),
        serde_json::json!(["stand-in (default)", 1])
    );
}

#[test]
fn a_format_1_inbox_keeps_its_read_flags_and_a_used_key_stays_used() {
    let team = open(include_str!("../../format-1/shogun.sql"));
    assert!(!team.by("ashigaru1", "inbox").ok().out.contains("12:30"));
    team.by("ashigaru2", "inbox").ok().says("二通目");
    team.by("karo", "task create 'Count them' --to ashigaru1 --key first").ok().says("cmd_001/T1");
    assert_eq!(team.events("--kind task.created").len(), 1);
}

#[test]
fn a_format_1_task_keeps_its_gates_and_warnings() {
    let team = open(include_str!("../../format-1/agentteams.sql"));
    team.run("task close T-1").refused("gate-open-warning").says("gate-qa");
}

#[test]
fn a_format_1_playbook_keeps_its_evidence_and_verdict() {
    let team = open(include_str!("../../format-1/playbook.sql"));
    assert_eq!(team.events("--kind evidence.recorded")[0]["data"]["passed"], false);
    assert_eq!(team.events("--kind playbook.judged")[0]["data"]["verdict"], "revise");
}

#[test]
fn a_format_1_playbook_keeps_its_former_path_and_the_reason_for_replaced_evidence() {
    let team = open(REPLACED_EVIDENCE);
    team.run("why plan/playbook-old.md").ok().says("plan/playbook-new.md is passed").says("The file is double.sh");
    assert_eq!(team.json("replay --rules"), serde_json::json!([]));
}

#[test]
fn a_format_1_change_keeps_its_checks_its_landing_and_its_reopening() {
    let team = open(VERIFIED_WORK);
    assert_eq!(team.status("T1"), "assigned");
    team.run("why T1").ok().says("One case is missing").says("daicho/cmd_001");
    assert_eq!(team.json("replay --rules"), serde_json::json!([]));
}

#[test]
fn a_format_1_persona_keeps_the_history_of_its_worker_and_what_was_taken_back() {
    let team = open(EVIDENCE);
    assert_eq!(team.figures("smith"), serde_json::json!([0.275, 40, 1]));
    team.run("scores --by model").ok().says("large");
}

#[test]
fn a_format_1_loss_stays_accepted() {
    open(ACCEPTED_LOSS).run("log --kind loss").ok().says("Back to Monday");
}

#[test]
fn a_format_1_journal_keeps_its_withheld_settings_and_digests() {
    let team = open(include_str!("../../format-1/withheld.sql"));
    team.run("config show").ok().says("echo REDACTED").says("claude --verbose");
    team.by("lead", "task create other --key first").exits(2).says("other arguments");
    team.by("worker1", "send lead other --key second").ok();
    assert_eq!(team.events("--kind message.sent --actor worker1").len(), 1);
}

#[test]
fn a_format_1_pause_and_failed_alert_still_show() {
    open(ALERTS).run("status").ok().says("[paused]").says("exit status: 7");
}

#[test]
fn a_format_1_run_keeps_its_questions_its_amendment_and_its_place_in_the_queue() {
    let team = open(QUESTIONS);
    let first = team.run("run show cmd_001").ok().says("Amendment 1: Keep the old table").says("withdrawn");
    first.says("assumed: SQLite").says("answer from operator: PostgreSQL");
    team.run("run list").ok().says("cmd_002  pending").says("queued behind cmd_002");
}

#[test]
fn a_format_1_usage_limit_keeps_its_words_and_stays_ended() {
    let team = open(USAGE_LIMIT);
    team.run("log --kind limit").ok().says("resets in 2 hours").says("stopped holding worker1");
    assert!(team.json("status")["agents"][1]["limited"].is_null());
}

#[test]
fn format_1_tokens_keep_their_task_and_cost_and_a_lifted_budget_stays_lifted() {
    let team = open(TOKENS);
    let row = &team.json("usage --by task")[0];
    assert_eq!(
        (row["key"].as_str(), row["input"].as_u64(), row["cost"].as_f64()),
        (Some("cmd_001/T1"), Some(1000), Some(0.0102))
    );
    assert!(!team.run("status").ok().out.contains("budget"));
}

#[test]
fn a_format_1_conversation_keeps_its_id() {
    open(CONVERSATION).run("log --kind conversation").ok().says("resumed worker1's conversation ");
}

#[test]
fn a_format_1_patch_gives_the_bytes_that_were_saved() {
    let team = open(PATCHED);
    let line = |number| format!("- {number}: {}\n", "確認 ".repeat(40));
    let saved = format!("# REDACTED\n{}", (1..=62).filter(|number| *number != 30).map(line).collect::<String>());
    assert!(team.read("queue/ntfy_inbox.yaml") == saved);
}

#[test]
fn every_kind_is_in_a_frozen_journal() {
    // A new kind needs a new dump, which is then listed here.
    let dumps = [
        EVERY_KIND,
        EVIDENCE,
        REPLACED_EVIDENCE,
        VERIFIED_WORK,
        ACCEPTED_LOSS,
        ALERTS,
        QUESTIONS,
        USAGE_LIMIT,
        TOKENS,
        CONVERSATION,
        PATCHED,
    ];
    let is_frozen = |kind: &&str| dumps.iter().any(|dump| dump.contains(&format!(r#","kind":"{kind}","prev":"#)));
    let absent: Vec<&str> = Fact::KINDS.iter().copied().filter(|kind| !is_frozen(kind)).collect();
    assert_eq!(absent, [""; 0]);
}

#[test]
fn a_format_1_journal_of_every_kind_keeps_its_head_and_renders_the_same_files() {
    let team = open(EVERY_KIND);
    assert_eq!(team.json("verify")["head"], "415d81b47a56a990002d7c07be52765799eeef622f65dbf5d6c9861eaab36141");
    let mut rendered = String::new();
    // The last event under each preset, and the head.
    for seq in [112, 124, 143, 156, 187, 194] {
        let out = Scratch::empty();
        let written = team.json(&format!("rebuild --out {} --at {seq}", out.root.display()))["written"].take();
        let mut paths: Vec<String> = serde_json::from_value(written).unwrap();
        paths.sort();
        rendered.extend(paths.iter().map(|path| format!("==> {seq} {path} <==\n{}", out.read(path))));
    }
    let frozen = include_str!("../../format-1/every-kind.files");
    rendered.split("==> ").zip(frozen.split("==> ")).for_each(|(file, frozen)| assert_eq!(file, frozen));
    assert_eq!(rendered.len(), frozen.len());
}

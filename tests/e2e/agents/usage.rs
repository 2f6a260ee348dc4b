//! `usage` and `budgets`, on stand-ins whose records the tests write.

use super::alerts::needs;
use crate::support::harness::{Scratch, holders, wait_until};
use crate::support::tmux::TmuxFixture;
use daicho_journal::Timestamp;
use serde_json::{Value, json};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

const PRICES: &str =
    "prices:\n  large: {input: 3, output: 15, cache_read: 0.3, cache_write: 3.75, cache_write_1h: 6}\n";

/// `worker1` is up, with `T1` in hand.
pub fn team(more: &str) -> TmuxFixture {
    let stage = TmuxFixture::new(
        &["lead", "worker1"],
        &format!("rules: {{plan-approval: off, result-review: off}}\n{PRICES}{more}"),
    );
    stage.write("worker1.json", r#"{"records": true}"#);
    stage.run("run new Build").ok();
    stage.by("lead", "task create Parser --to worker1").ok();
    stage.run("up worker1").ok();
    stage
}

/// Of the worker's latest conversation.
pub fn record(stage: &TmuxFixture) -> PathBuf {
    let id = stage.logged("worker1", "conversation").pop().unwrap();
    stage.path(&format!(".claude/projects/work/{}.jsonl", id.as_str().unwrap()))
}

pub fn reply(id: &str, model: &str, output: u64) -> String {
    let usage = json!({
        "input_tokens": 1000, "output_tokens": output, "cache_read_input_tokens": 10_000,
        "cache_creation_input_tokens": 600, "cache_creation": {"ephemeral_1h_input_tokens": 200},
    });
    let message = json!({"id": id, "model": model, "usage": usage, "content": "a private remark"});
    format!("{}\n", json!({"type": "assistant", "timestamp": Timestamp::now(), "message": message}))
}

pub fn append(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    File::options().create(true).append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

/// Each row's key, output and cost.
fn usage(stage: &Scratch, options: &str) -> Value {
    let rows = stage.json(&format!("usage {options}"));
    rows.as_array().unwrap().iter().map(|row| json!([row["key"], row["output"], row["cost"]])).collect()
}

#[test]
fn each_reply_is_booked_once_across_pieces_subagents_a_fork_and_readers_that_race() {
    let stage = team("");
    let (first, row) = (record(&stage), reply("a", "large", 100));
    append(&first.with_file_name("somebody-elses.jsonl"), &reply("x", "large", 7));
    assert_eq!(usage(&stage, ""), json!([["worker1", null, null]]));
    append(&first, &(reply("a", "large", 1) + &row[..40]));
    assert_eq!(stage.json("usage")[0]["output"], 1);
    append(&first, &(row[40..].to_owned() + &row));
    for mut reader in [(); 4].map(|()| stage.command("usage").stdout(Stdio::null()).spawn().unwrap()) {
        assert!(reader.wait().unwrap().success());
    }
    let whole = json!([{
        "key": "cmd_001/T1", "input": 1000, "output": 100, "cache_read": 10_000, "cache_write": 600,
        "cache_write_1h": 200, "cost": 0.0102, "complete": true,
    }]);
    assert_eq!(stage.json("usage --by task"), whole);
    assert_eq!(stage.json("usage --by task --run cmd_001 --since 1h"), whole);
    for line in ["status", "why T1", "why cmd_001", "report"] {
        stage.run(line).ok().says("10,000").says("0.0102");
    }
    stage.by("worker1", "task report T1 Done").ok();
    let before_reset = stage.json("status")["seq"].as_u64().unwrap();
    stage.run("agent reset worker1").ok();
    wait_until("the new conversation is known", || stage.count("conversation.identified") == 2);
    append(&first.with_extension("").join("subagents/agent-1.jsonl"), &(row.clone() + &reply("b", "large", 20)));
    append(&record(&stage), &(row + &reply("c", "small", 3)));
    assert_eq!(usage(&stage, "--by model"), json!([["large", 120, 0.0192], ["small", 3, null]]));
    assert_eq!(usage(&stage, "--by agent"), json!([["worker1", 123, null]]));
    assert_eq!(usage(&stage, "--since now"), json!([]));
    stage.run("usage --by day").ok().says("unknown").says("add `prices.small`");
    assert_eq!(holders(&stage.path(".daicho"), b"private remark"), [""; 0]);
    let cost = |options: &str| stage.json(&format!("scores {options}"))[0]["cost_per_accepted"].as_f64();
    let costs =
        ["agent", "model"].map(|by| [cost(&format!("--by {by} --at {before_reset}")), cost(&format!("--by {by}"))]);
    assert_eq!(costs, [[Some(0.0102), None]; 2]);
    stage.assert_sound();
}

#[test]
fn a_record_that_cannot_be_read_is_unknown_until_it_can() {
    let stage = team("");
    stage.run("notify --stop").ok();
    let (path, text) = (record(&stage), reply("a", "large", 100));
    fs::write(&path, "not a record\n").unwrap();
    stage.by("worker1", "task report T1 Done").ok();
    assert_eq!(usage(&stage, "--by task"), json!([["cmd_001/T1", null, null]]));
    stage.run("usage").ok().says("it holds no tokens");
    stage.run("why T1").ok().says("unknown");
    append(&path, &text);
    assert_eq!(usage(&stage, "--by task"), json!([["cmd_001/T1", 100, 0.0102]]));
    fs::write(&path, "").unwrap();
    assert_eq!(usage(&stage, ""), json!([["worker1", 100, null]]));
    stage.run("usage").ok().says("100+").says("shorter than what was read");
    append(&path, &format!("not a record\n{text}"));
    assert_eq!(usage(&stage, ""), json!([["worker1", 100, 0.0102]]));
    append(&path, &reply("b", "large", 5).replace("1000,", "-1,"));
    assert_eq!(usage(&stage, "--by run"), json!([["cmd_001", 100, null]]));
    stage.assert_sound();
}

#[test]
fn a_record_that_is_deleted_or_written_anew_is_not_taken_for_whole() {
    for replacement in [None, Some(reply("b", "large", 200) + &reply("c", "large", 300))] {
        let stage = team("");
        stage.run("notify --stop").ok();
        append(&record(&stage), &reply("a", "large", 100));
        assert_eq!(usage(&stage, ""), json!([["worker1", 100, 0.0102]]));
        fs::remove_file(record(&stage)).unwrap();
        replacement.inspect(|text| append(&record(&stage), text));
        assert_eq!(usage(&stage, ""), json!([["worker1", 100, null]]));
    }
}

#[test]
fn at_a_budget_nothing_goes_out_until_the_operator_raises_it() {
    let stage = team("budgets: {run: {tokens: 2000}}");
    append(&record(&stage), &reply("a", "large", 100));
    stage.run("usage").ok();
    append(&record(&stage), &reply("b", "large", 100));
    wait_until("the notifier has read it", || stage.count("budget.reached") == 1);
    let (before, told) = (stage.bytes("worker1"), needs(&stage));
    assert!(
        told.len() == 1 && told[0].contains("(2,200 of 2,000 tokens)") && told[0].contains("budgets.run.tokens"),
        "{told:?}"
    );
    stage.by("worker1", "task report T1 Done").ok();
    stage.by("lead", "task create Tests --to worker1").ok().says("waits");
    stage.send("worker1");
    stage.run("why T2").ok().says("run cmd_001 has reached its budget");
    stage.run("status").ok().says("[held: budget]");
    assert_eq!(stage.pipe("hook stop --as worker1", b"{}").ok().out, "");
    stage.run("resume").exits(2).says("does not lift a budget");
    stage.edit("daicho.yaml", "tokens: 2000", "tokens: 9000");
    stage.by("lead", "config apply").refused("authority");
    assert_eq!(stage.bytes("worker1"), before);
    stage.run("config apply").ok();
    wait_until("it is woken", || stage.submitted("worker1").concat().contains("cmd_001/T2"));
    assert_eq!(needs(&stage), [""; 0]);
    stage.assert_sound();
}

#[test]
fn a_mistake_in_prices_or_budgets_is_named() {
    let team = Scratch::team();
    for (text, cause) in [
        ("prices: {large: {input: 3}}", "`prices.large`: missing field `output`"),
        ("prices: {large: {input: $3, output: 1}}", "is not a finite number"),
        ("prices: {large: {input: 3, output: -1}}", "`prices.large.output` must be from 0"),
        ("budgets: {week: {tokens: 5}}", "unknown field `week`"),
        ("budgets: {run: {}}", "`budgets.run` needs `tokens` or `usd`"),
        ("budgets: {run: 5000}", "`budgets.run` must be a mapping"),
        ("budgets: {run: {tokens: 0}}", "`budgets.run.tokens` must be from 1"),
        ("budgets: {day: {usd: 5}}", "no model has a price"),
        (
            &format!("{PRICES}budgets: {{day: {{usd: 5}}}}\nagents: {{lead: {{model: new}}}}"),
            "lead's model \"new\" has no price",
        ),
    ] {
        team.write("daicho.yaml", format!("preset: team\n{text}\n"));
        team.run("config apply").exits(2).says(cause);
    }
    team.write("daicho.yaml", format!("preset: team\n{PRICES}budgets: {{day: {{usd: 0.5, tokens: 9}}}}\n"));
    team.run("config apply").ok();
    team.write("daicho.yaml", team.run("config show").ok().out);
    assert_eq!(team.json("status")["config_differs"], false);
}

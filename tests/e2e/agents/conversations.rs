//! Conversations that outlive their panes, and CLIs that crash or are suspended.

use crate::support::harness::wait_until;
use crate::support::tmux::TmuxFixture;
use serde_json::{Value, json};

/// A team that is up, whose stand-ins keep records as Claude Code does. `profile` has further keys.
fn team(profile: &str, up: &str) -> TmuxFixture {
    let stage = TmuxFixture::new(&["lead", "worker1"], profile);
    for agent in ["lead", "worker1"] {
        stage.write(&format!("{agent}.json"), r#"{"records": true}"#);
    }
    stage.run(up).ok();
    stage
}

/// The conversations that the worker's stand-ins have been in.
fn conversations(stage: &TmuxFixture) -> Vec<String> {
    stage.logged("worker1", "conversation").iter().filter_map(Value::as_str).map(String::from).collect()
}

fn await_conversations(stage: &TmuxFixture, count: usize) -> Vec<String> {
    wait_until("it has started", || conversations(stage).len() >= count);
    conversations(stage)
}

fn worker(stage: &TmuxFixture, field: &str) -> String {
    stage.tmux(&format!("list-panes -a -f #{{==:#{{@agent_id}},worker1}} -F #{{{field}}}"))
}

fn kill_pane(stage: &TmuxFixture) {
    stage.tmux(&format!("kill-pane -t {}", worker(stage, "pane_id")));
}

fn forget(stage: &TmuxFixture, id: &str) {
    std::fs::remove_file(stage.path(&format!(".claude/projects/work/{id}.jsonl"))).unwrap();
}

#[test]
fn up_resumes_the_agents_own_conversation_unless_it_is_gone_or_a_fresh_one_is_asked_for() {
    let stage = team("", "up");
    kill_pane(&stage);
    assert_eq!(stage.json("up")["agents"][1]["resumed"], true);
    kill_pane(&stage);
    stage.run("up --fresh").ok().says("lead is running");
    let ids = conversations(&stage);
    assert!(ids[1] == ids[0] && ids[2] != ids[0], "{ids:?}");
    kill_pane(&stage);
    forget(&stage, &ids[2]);
    stage.run("up").ok().says("worker1 starts a new conversation").says(&ids[2]);
    assert!(!ids.contains(&conversations(&stage)[3]));
    stage.assert_sound();
}

#[test]
fn up_starts_afresh_when_the_cli_refuses_a_conversation_whose_record_cannot_be_looked_for() {
    let stage = team("    conversations: {record: null}", "up worker1");
    stage.run("down").ok();
    forget(&stage, &conversations(&stage)[0]);
    stage.run("up worker1").ok();
    let ids = conversations(&stage);
    assert!(ids.len() == 2 && ids[0] != ids[1], "{ids:?}");
}

#[test]
fn a_model_switch_resumes_the_conversation_that_a_reset_began() {
    // The id is found from the process, and else from the first prompt.
    for profile in ["", "    conversations: {process_file: null, new_args: null}"] {
        let stage = team(profile, "up");
        stage.run("agent reset worker1").ok();
        stage.run("agent model worker1 haiku").ok();
        let ids = await_conversations(&stage, 3);
        assert!(ids[1] != ids[0] && ids[2] == ids[1], "{ids:?}");
    }
}

#[test]
fn a_reset_by_relaunch_resumes_nothing() {
    let stage = team("    reset: relaunch", "up");
    stage.run("agent reset worker1").ok();
    let ids = await_conversations(&stage, 2);
    assert_ne!(ids[0], ids[1]);
}

#[test]
fn a_conversation_that_only_a_hook_has_named_is_resumed() {
    let stage = team("    conversations: {process_file: null}", "up");
    stage.write(".claude/projects/work/by-hand.jsonl", "");
    stage.pipe("hook start --as worker1", br#"{"session_id": "by-hand"}"#).ok();
    stage.run("agent restart worker1").ok();
    assert_eq!(await_conversations(&stage, 2)[1], "by-hand");
}

#[test]
fn a_killed_pane_with_work_in_hand_is_made_again_as_it_was() {
    let stage = team("", "up --unattended");
    kill_pane(&stage);
    stage.send("worker1");
    assert!(stage.await_lines("worker1", 2)[1].contains("unread messages: 1"));
    let ids = conversations(&stage);
    assert_eq!(ids[1], ids[0]);
    assert!(stage.logged("worker1", "started")[1].to_string().contains("--dangerously-skip-permissions"));
    assert_eq!(stage.owed("operator"), [""; 0]);
}

#[test]
fn a_pane_that_has_only_lost_its_tag_is_not_made_again() {
    let stage = team("", "up");
    stage.run("notify --stop").ok();
    stage.tmux(&format!("set-option -p -u -t {} @agent_id", worker(&stage, "pane_id")));
    stage.send("worker1");
    let _notifier = stage.notifier_behind("case $* in *@daicho_made_for*) echo >>looks;; esac");
    wait_until("it has looked twice", || std::fs::read(stage.path("looks")).is_ok_and(|looks| looks.len() > 1));
    stage.run("up").ok();
    assert!(stage.await_lines("worker1", 2)[1].contains("unread messages: 1"));
    assert_eq!(conversations(&stage).len(), 1);
}

#[test]
fn a_pane_that_was_killed_while_no_notifier_ran_is_made_again_by_the_next() {
    let stage = team("", "up");
    stage.run("notify --stop").ok();
    kill_pane(&stage);
    stage.send("worker1");
    stage.run("notify --detach").ok();
    assert!(stage.await_lines("worker1", 2)[1].contains("unread messages: 1"));
    assert_eq!(stage.count("delivery.escalated"), 0);
}

#[test]
fn a_cli_that_keeps_crashing_is_relaunched_three_times_and_then_the_operator_is_told() {
    let stage = team("", "up");
    stage.order("worker1", json!({"records": true, "run": "kill -9 $PPID"}));
    stage.send("worker1");
    stage.await_alert("keeps crashing");
    let ids = conversations(&stage);
    assert_eq!(ids, vec![ids[0].clone(); 4]);
    assert_eq!(stage.count("delivery.escalated"), 1);
}

#[test]
fn a_cli_that_was_quit_or_taken_down_is_not_relaunched() {
    let stage = TmuxFixture::new(&["lead", "worker1"], "notifier: {alert_after_secs: 3}");
    stage.open("lead");
    let _notifier = stage.notifier();
    wait_until("it runs", || stage.path(".daicho/panes").exists());
    stage.run("up").ok();
    stage.tmux(&format!("send-keys -t {} /exit Enter", worker(&stage, "pane_id")));
    wait_until("it has exited", || worker(&stage, "pane_dead") == "1");
    stage.send("worker1");
    stage.await_alert("has exited");
    stage.run("down").ok();
    stage.await_alert("no pane");
    assert_eq!(stage.count("agent.launched"), 1);
}

#[test]
fn a_suspended_cli_is_continued_by_up_and_by_the_notifier() {
    let stage = team("", "up");
    let suspend = |times| {
        stage.tmux(&format!("send-keys -t {} C-z", worker(&stage, "pane_id")));
        wait_until("it is suspended", || stage.logged("worker1", "suspended").len() == times);
    };
    suspend(1);
    assert_eq!(stage.json("up")["agents"][1]["state"], "idle");
    suspend(2);
    stage.send("worker1");
    assert!(stage.await_lines("worker1", 2)[1].contains("unread messages: 1"));
    assert_eq!(stage.logged("worker1", "started").len(), 1);
}

//! Resets, model switches and restarts, asked for by command or by shogun's control messages.

use crate::support::harness::{Scratch, wait_until};
use crate::support::tmux::{TmuxFixture, typed};
use serde_json::json;

#[test]
fn a_reset_waits_for_idle_and_its_follow_up_is_typed_literally() {
    let (stage, _) = TmuxFixture::with_worker("");
    stage.order("worker1", json!({"mode": "busy"}));
    for _ in 0..2 {
        stage.pipe("agent reset worker1 --prompt -", b"-t Enter; $(id) #{pane_id}\n\x1b[201~\x03 end;").ok();
    }
    stage.await_hold("busy");
    assert_eq!(stage.bytes("worker1"), "");
    stage.order("worker1", json!({}));
    stage.await_lines("worker1", 2);
    assert_eq!(stage.bytes("worker1"), typed("/clear") + &typed("-t Enter; $(id) #{pane_id} [201~ end;"));
}

#[test]
fn a_notifier_killed_at_any_key_loses_nothing_and_resets_once() {
    // Each wrapper kills its notifier before or after the call that pastes, or that presses Enter.
    for (call, then) in [("paste-buffer", "true"), ("paste-buffer", r#"$tmux "$@""#), ("Enter", r#"$tmux "$@""#)] {
        let (stage, _) = TmuxFixture::with_worker("preset: shogun");
        stage.order("worker1", json!({"run": "daicho inbox"}));
        let mut first = stage.notifier_behind(&format!("case $* in *{call}*) {then}; kill -9 $PPID; exit;; esac"));
        stage.by("lead", "send worker1 go --type task_assigned").ok();
        wait_until("it is killed", || first.0.try_wait().unwrap().is_some());
        assert_eq!(stage.count("delivery.submitted"), 0);
        let _second = stage.notifier();
        let lines = stage.await_lines("worker1", 2);
        assert!(
            lines[0] == "/clear" && lines[1].contains("You are worker1") && lines[1].contains("daicho inbox"),
            "{lines:?}"
        );
        assert_eq!(stage.count("reset.requested"), 1);
    }
}

#[test]
fn a_batch_with_a_clear_command_gets_one_reset_even_if_it_finds_the_worker_busy() {
    let (stage, _) = TmuxFixture::with_worker("preset: shogun");
    stage.order("worker1", json!({"mode": "busy"}));
    let _notifier = stage.notifier();
    for order in ["task_assigned", "clear_command", "task_assigned"] {
        stage.by("lead", &format!("send worker1 go --type {order}")).ok();
    }
    stage.await_hold("busy");
    wait_until("the order is taken", || stage.owed("worker1") == ["read 2"]);
    stage.order("worker1", json!({}));
    let lines = stage.await_lines("worker1", 2);
    assert!(lines[0] == "/clear" && lines[1].contains("unread messages: 2"), "{lines:?}");
    stage.assert_sound();
}

#[test]
fn control_messages_are_ordinary_ones_unless_the_team_turns_them_on() {
    let (stage, _) = TmuxFixture::with_worker("");
    let _notifier = stage.notifier();
    stage.by("lead", "send worker1 go --type clear_command").ok();
    assert!(stage.await_lines("worker1", 1)[0].contains("unread messages: 1"));
}

#[test]
fn a_model_switch_relaunches_in_the_same_shell_and_outlasts_a_restart() {
    let stage = TmuxFixture::new(&["lead", "worker1"], "preset: shogun");
    stage.open_in_shell("worker1");
    let _notifier = stage.notifier();
    stage.by("lead", "send worker1 '/model haiku' --type model_switch").ok();
    let lines = stage.await_lines("worker1", 2);
    assert!(lines[0] == "/exit" && lines[1].starts_with("You are worker1"), "{lines:?}");
    stage.by("lead", "send worker1 again --type cli_restart").ok();
    assert_eq!(stage.await_lines("worker1", 4)[2..], lines);
    let launches = stage.logged("worker1", "started");
    assert_eq!((launches.len(), &launches[1][1], &launches[2][1]), (3, &json!("haiku"), &json!("haiku")));

    stage.by("lead", "send worker1 '/model --yolo' --type model_switch").ok();
    wait_until("the sender is told", || stage.by("lead", "inbox --peek").out.contains("is not a model name"));
}

#[test]
fn a_profile_can_type_its_model_switch_and_reset_by_relaunching() {
    let stage = TmuxFixture::new(&["lead", "worker1"], "    reset: relaunch\n    switch_model: /use {model}");
    stage.run("up").ok();
    stage.run("agent model worker1 haiku").ok();
    stage.run("agent reset worker1 --prompt next").ok();
    let lines = stage.await_lines("worker1", 5);
    assert_eq!([&lines[1], &lines[3], &lines[4]], ["/use haiku", "/exit", "next"]);
    assert_eq!(stage.logged("worker1", "started")[1][1], "haiku");
}

#[test]
fn a_stalled_worker_is_reset_once_before_the_operator_is_told() {
    let (stage, _) = TmuxFixture::with_worker("notifier: {remind_after_secs: 1, reminders: 1, reset_stalled: true}");
    let _notifier = stage.notifier();
    stage.send("worker1");
    stage.await_alert("ignored its reminders");
    let lines = stage.await_lines("worker1", 4);
    assert!(lines[1].contains("reminder") && lines[2] == "/clear" && lines[3].contains("daicho inbox"), "{lines:?}");
}

#[test]
fn a_reset_that_may_not_be_is_refused_and_one_without_tmux_says_that_it_is_queued() {
    let team = Scratch::team();
    team.run("agent reset lead").exits(2).says("a person talks to");
    team.run("agent reset workr1").exits(2).says("did you mean `worker1`");
    team.run("agent restart worker1 --cli codx").exits(2).says("did you mean `codex`");
    team.run("agent model worker1 'a; b'").exits(2).says("not a model name");
    team.run("agent reset worker1 --prompt ' '").exits(2).says("is empty");
    team.by("worker2", "agent reset worker1").refused("authority");
    assert!(team.events("--kind reset").is_empty());
    team.by("lead", "agent reset worker1").ok().says("stays queued");
    Scratch::with_preset("shogun").run("agent restart shogun").exits(2).says("a person talks to");
}

#[test]
fn a_clear_command_is_dropped_once_the_busy_worker_has_read_the_task_behind_it() {
    let (stage, _) = TmuxFixture::with_worker("preset: shogun");
    stage.order("worker1", json!({"mode": "busy"}));
    let _notifier = stage.notifier();
    stage.by("lead", "send worker1 go --type clear_command").ok();
    stage.by("lead", "send worker1 go --type task_assigned").ok();
    wait_until("the reset is queued", || stage.count("reset.requested") == 1);
    stage.by("worker1", "inbox").ok();
    wait_until("it is dropped", || stage.count("reset.cancelled") == 1);
    stage.order("worker1", json!({}));
    stage.send("worker1");
    assert!(stage.await_lines("worker1", 1)[0].contains("unread messages: 1"));
}

#[test]
fn an_order_from_a_worker_breaks_the_authority_rule() {
    let stage = TmuxFixture::new(&["shogun", "karo", "ashigaru1"], "preset: shogun");
    stage.open("karo");
    let _notifier = stage.notifier();
    stage.by("ashigaru1", "send karo x --type clear_command").ok();
    wait_until("it is queued", || stage.count("reset.requested") == 1);
    let warned = &stage.events("--kind rule.warned")[0];
    assert_eq!((&warned["actor"], &warned["data"]["rule"]), (&json!("ashigaru1"), &json!("authority")));
}

#[test]
fn a_restart_never_quits_for_a_missing_cli_and_a_later_one_revives_a_dead_pane() {
    let more = "  absent: {like: codex, launch: no-such-cli}\n  quitter: {like: kimi, launch: 'false'}\npreset: shogun";
    let stage = TmuxFixture::new(&["lead", "worker1"], more);
    stage.run("up").ok();
    stage.run("agent restart worker1 --cli absent").exits(2).says("not on PATH");
    stage.by("lead", "send worker1 --type cli_restart -- '--type absent'").ok();
    stage.await_alert("called off");
    assert_eq!(stage.bytes("worker1"), "");
    stage.run("agent restart worker1 --cli quitter").ok();
    wait_until("it has been launched", || stage.count("agent.launched") == 3);
    stage.run("agent restart worker1 --cli stand-in").ok();
    assert!(stage.await_lines("worker1", 3)[2].starts_with("You are worker1"));
}

#[test]
fn a_later_reset_replaces_a_waiting_one_and_a_fresh_launch_counts_as_it() {
    let stage = TmuxFixture::new(&["lead", "worker1"], "");
    stage.run("agent reset worker1 --prompt first").ok();
    stage.run("agent reset worker1 --prompt second").ok();
    assert_eq!(stage.count("reset.cancelled"), 1);
    stage.edit("daicho.yaml", "clis:", "language: ja\nclis:");
    stage.run("up").ok().says("daicho config apply");
    stage.send("worker1");
    assert!(stage.await_lines("worker1", 2)[1].contains("unread messages: 1"));
}

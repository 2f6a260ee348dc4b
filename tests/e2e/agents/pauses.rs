//! `pause`, `resume`, and the hold on agents that only exchange messages.

use super::alerts::{RECORD, await_alerts, needs};
use crate::support::tmux::TmuxFixture;

fn is_kept_going(stage: &TmuxFixture, agent: &str) -> bool {
    stage.pipe(&format!("hook stop --as {agent}"), b"{}").ok().out.contains("block")
}

#[test]
fn a_paused_agent_gets_no_key_and_is_woken_again_for_what_it_owes() {
    let (stage, _) = TmuxFixture::with_worker("");
    stage.open("lead");
    let _notifier = stage.notifier();
    stage.send("worker1");
    stage.await_lines("worker1", 1);
    let before = stage.bytes("worker1");
    stage.by("lead", "pause worker1").refused("authority");
    stage.run("pause nobody").exits(2);
    stage.run("pause worker1").ok().says("paused worker1");
    stage.run("pause worker1").ok();
    assert_eq!(stage.count("delivery.paused"), 1);
    stage.send("worker1");
    stage.send("lead");
    stage.await_lines("lead", 1);
    assert!(!is_kept_going(&stage, "worker1"));
    assert_eq!(stage.bytes("worker1"), before);
    stage.run("status").says("[paused]");
    stage.by("worker1", "resume").refused("authority");
    stage.run("resume").ok().says("resumed worker1");
    assert!(stage.await_lines("worker1", 2)[1].contains("unread messages: 2"));
    // It has been told of both, and may have stopped because of the pause.
    stage.run("pause").ok();
    stage.run("resume worker1").ok();
    stage.await_lines("worker1", 3);
    stage.assert_sound();
}

#[test]
fn agents_that_only_exchange_messages_are_held_until_resumed_or_work_moves() {
    let (stage, _) = TmuxFixture::with_worker(&format!("notifier: {{reply_limit: 2, {RECORD}}}"));
    let exchange = || {
        stage.by("worker1", "inbox").ok();
        stage.by("worker1", "send lead Thanks").ok();
        stage.by("lead", "send worker1 Thanks").ok();
    };
    stage.by("lead", "send worker1 Thanks").ok();
    exchange();
    assert!(is_kept_going(&stage, "worker1"));
    exchange();
    assert!(!is_kept_going(&stage, "worker1"));
    let notifier = stage.notifier();
    assert!(await_alerts(&stage, 1)[0].starts_with("message_loop worker1 keeps exchanging"));
    assert_eq!(stage.bytes("worker1"), "");
    stage.run("status").says("[held: message_loop]");
    stage.run("resume").ok().says("resumed worker1");
    stage.await_lines("worker1", 1);
    drop(notifier);
    exchange();
    assert_eq!(needs(&stage), [""; 0]);
    exchange();
    assert_eq!(needs(&stage).len(), 1);
    stage.by("lead", "run new Request").ok();
    assert_eq!(needs(&stage), [""; 0]);
}

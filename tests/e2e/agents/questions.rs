//! Questions under a running notifier.

use super::alerts::{RECORD, await_alerts};
use crate::support::harness::wait_until;
use crate::support::tmux::TmuxFixture;

#[test]
fn an_asker_is_left_alone_the_operator_is_alerted_once_and_the_deadline_wakes_it() {
    let eager = "remind_after_secs: 1, reminders: 1, reset_stalled: true, busy_alert_after_secs: 1";
    let (stage, _) =
        TmuxFixture::with_worker(&format!("rules: {{plan-approval: off}}\nnotifier: {{{eager}, {RECORD}}}"));
    stage.by("lead", "task create Parse --to worker1").ok();
    stage.by("worker1", "task claim").ok();
    stage.by("worker1", "ask 'Which store?' --default SQLite --after 5s").ok();
    let _notifier = stage.notifier();
    assert!(await_alerts(&stage, 1)[0].starts_with("answer worker1 asks: Which store? (if unanswered at "));
    // `log` records no default, so the notifier does.
    wait_until("the wake-up", || !stage.submitted("worker1").is_empty());
    assert!(stage.submitted("worker1")[0].contains("unread messages: 1"));
    let assumed = stage.events("--kind question.assumed")[0]["seq"].as_u64();
    for kind in ["delivery.started", "delivery.escalated", "reset"] {
        assert!(stage.events(&format!("--kind {kind}")).iter().all(|event| event["seq"].as_u64() > assumed), "{kind}");
    }
}

#[test]
fn the_addressee_is_woken_in_the_teams_language() {
    let (stage, _) = TmuxFixture::with_worker("language: ja");
    let _notifier = stage.notifier();
    stage.by("lead", "ask 進捗は --to worker1").ok();
    assert!(stage.await_lines("worker1", 1)[0].contains("質問 Q1 への回答が必要です"));
}

//! An agent that waits is not stalled: usage limits, background jobs, questions, and replies with no busy marker.

use crate::support::harness::wait_until;
use crate::support::tmux::TmuxFixture;
use daicho_journal::Timestamp;
use serde_json::{Value, json};
use std::time::Duration;

const EAGER: &str = "rules: {plan-approval: off}\nnotifier: {remind_after_secs: 1, reminders: 1, reset_stalled: true, \
                     limit_retry_secs: 1, busy_alert_after_secs: 2, alert_after_secs: 1}";

fn with_task(more: &str, orders: Value) -> TmuxFixture {
    let (stage, _) = TmuxFixture::with_worker(more);
    stage.order("worker1", orders);
    stage.by("lead", "task create Parse --to worker1").ok();
    stage
}

fn await_limit(stage: &TmuxFixture) -> Value {
    stage.await_hold_of_worker("limited");
    stage.events("--kind limit.reached").remove(0)
}

impl TmuxFixture {
    fn await_hold_of_worker(&self, reason: &str) {
        let is_it = |held: &Value| held["data"]["agent"] == "worker1" && held["data"]["reason"] == reason;
        wait_until(reason, || self.events("--kind delivery.held").iter().any(is_it));
    }
}

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

#[test]
fn by_default_a_stalled_worker_keeps_its_context() {
    let stage = with_task("rules: {plan-approval: off}\nnotifier: {remind_after_secs: 1, reminders: 1}", json!({}));
    let _notifier = stage.notifier();
    stage.await_alert("ignored its reminders");
    assert!(stage.await_lines("worker1", 2)[1].contains("reminder"));
    assert_eq!(stage.count("reset"), 0);
}

#[test]
fn a_limited_worker_is_woken_at_the_stated_time_by_the_next_notifier() {
    let stage = with_task(EAGER, json!({"history": "  ⎿  You've hit your session limit · resets in 3s"}));
    let notifier = stage.notifier();
    let until = time(&await_limit(&stage)["data"]["until"]);
    drop(notifier);
    let _notifier = stage.notifier();
    wait_until("a retry", || !stage.submitted("worker1").is_empty());
    let history = "∷ API Error: Request rejected (429)\n❯ go on\n● Done.";
    stage.order("worker1", json!({"history": history}));
    assert!(stage.submitted("worker1")[0].contains("usage limit stopped you: task adhoc/T1"));
    assert!(time(&stage.events("--kind delivery.started")[0]["at"]) >= until);
    wait_until("the limit's end", || stage.count("limit.ended") == 1);
    assert!(!stage.run("status").ok().out.contains("limited"));
}

#[test]
fn status_shows_the_stated_time_in_the_zone_of_the_team_and_a_model_switch_is_not_held() {
    let end = Timestamp::now().utc() + Duration::from_secs(2 * 3600);
    let clock = |minutes: u64, form| (end + Duration::from_secs(minutes * 60)).format(form).to_string();
    let history =
        format!("  ⎿  You've hit your session limit ·\n     resets {} (Asia/Kolkata)", clock(330, "%-I:%M%P"));
    let stage = with_task(&format!("timezone: Asia/Tokyo\n{EAGER}"), json!({"history": history}));
    let _notifier = stage.notifier();
    let until = await_limit(&stage)["data"]["until"].take();
    stage.run("status").ok().says(&format!("[limited until {}]", clock(540, "%H:%M")));
    assert_eq!(stage.json("status")["agents"][1]["limited"], json!({"until": until, "retry": until}));
    assert_eq!(stage.bytes("worker1"), "");
    stage.run("agent model worker1 haiku").ok();
    wait_until("the CLI is quit", || stage.submitted("worker1") == ["/exit"]);
}

#[test]
fn a_limit_is_read_from_the_record_of_each_cli() {
    let (now, words) = (Timestamp::now(), "Try again in 9 hours.");
    let error = json!({"codex_error_info": "usage_limit_exceeded", "message": words});
    let message = json!({"content": [{"text": words}]});
    for mut row in [
        json!({"type": "assistant", "isApiErrorMessage": true, "error": "rate_limit", "message": message}),
        json!({"type": "event_msg", "payload": {"type": "task_complete", "error": error}}),
        json!({"type": "session.error", "data": {"errorType": "rate_limit", "message": words}}),
    ] {
        let stage = with_task(EAGER, json!({}));
        row["timestamp"] = json!(now);
        stage.write("record.jsonl", format!("not JSON\n{row}\n{{\"type\":\"system\"}}\n"));
        let input = json!({"transcript_path": stage.path("record.jsonl")}).to_string();
        stage.pipe("hook start --as worker1", input.as_bytes()).ok();
        let _notifier = stage.notifier();
        let limit = await_limit(&stage);
        assert_eq!(time(&limit["data"]["until"]).since(now).as_secs_f64().round(), 9.0 * 3600.0);
        assert_eq!(limit["content"]["text"], words);
        stage.await_alert("is woken then");
        assert_eq!(stage.bytes("worker1"), "");
    }
}

#[test]
fn the_menu_of_a_limit_gets_no_key() {
    let stage = with_task(EAGER, json!({"history": "  ⎿  You've hit your limit · resets in 1s", "mode": "dialog"}));
    let _notifier = stage.notifier();
    stage.await_alert("waits at a dialog");
    assert_eq!((stage.count("limit.reached"), stage.bytes("worker1").as_str()), (1, ""));
}

#[test]
fn a_cli_that_goes_on_by_itself_is_not_woken_as_well() {
    let stage = with_task(EAGER, json!({"history": "● Usage limit reached · continuing automatically in 1s"}));
    let _notifier = stage.notifier();
    let until = time(&await_limit(&stage)["data"]["until"]);
    wait_until("the end has passed", || Timestamp::now().since(until) > Duration::from_secs(1));
    stage.order("worker1", json!({"mode": "busy"}));
    wait_until("the limit's end", || stage.count("limit.ended") == 1);
    assert_eq!(stage.bytes("worker1"), "");
}

#[test]
fn a_worker_with_a_background_job_is_reminded_only_once_that_has_ended() {
    let stage = with_task(EAGER, json!({"footer": "⏸ manual mode on · 2 shells · ↓ to manage"}));
    let _notifier = stage.notifier();
    stage.await_alert("waiting for a background job");
    stage.await_lines("worker1", 1);
    stage.order("worker1", json!({}));
    wait_until("a reminder", || stage.submitted("worker1").get(1).is_some_and(|line| line.contains("reminder")));
}

#[test]
fn the_stop_hook_lets_a_worker_wait_for_its_job_and_tells_the_notifier() {
    let stage = with_task(EAGER, json!({}));
    assert_eq!(stage.pipe("hook stop --as worker1", br#"{"background_tasks": [{"id": "b1"}]}"#).ok().out, "");
    let _notifier = stage.notifier();
    stage.await_hold_of_worker("background_job");
    stage.pipe("hook stop --as worker1", br#"{"background_tasks": []}"#).ok().says("block");
}

#[test]
fn a_worker_that_has_asked_is_left_alone_until_it_is_answered() {
    let stage = with_task(EAGER, json!({}));
    stage.by("worker1", "send lead 'May I drop the column?'").ok();
    stage.by("lead", "inbox").ok();
    let _notifier = stage.notifier();
    stage.await_alert("waiting for an answer");
    stage.await_lines("worker1", 1);
    stage.by("lead", "send worker1 Yes").ok();
    stage.by("worker1", "inbox").ok();
    wait_until("a reminder", || stage.submitted("worker1").iter().any(|line| line.contains("reminder")));
}

#[test]
fn a_worker_whose_result_is_being_judged_is_not_reset() {
    let stage = TmuxFixture::new(&["lead", "reviewer", "worker1"], EAGER);
    stage.open("worker1");
    stage.by("lead", "task create Parse --to worker1").ok();
    stage.by("worker1", "task report T1 Done").ok();
    stage.send("worker1");
    let _notifier = stage.notifier();
    stage.await_alert("ignored its reminders");
    assert_eq!(stage.count("reset"), 0);
}

#[test]
fn a_reply_that_streams_without_a_busy_marker_gets_no_key_until_it_ends() {
    let screen = |words: usize| json!({"footer": "-- INSERT -- ⏸ manual mode on", "history": format!("● {words}")});
    let stage = with_task("rules: {plan-approval: off}", screen(0));
    let _notifier = stage.notifier();
    let (began, words) = (Timestamp::now(), std::cell::Cell::new(0));
    wait_until("the reply has ended", || {
        words.set(words.get() + 1);
        stage.order("worker1", screen(words.get()));
        Timestamp::now().since(began) > Duration::from_secs(3)
    });
    assert_eq!(stage.bytes("worker1"), "");
    stage.await_lines("worker1", 1);
}

#[test]
fn a_job_does_not_outlast_its_cli() {
    let (stage, _) = TmuxFixture::with_worker(EAGER);
    stage.tmux("set-option -g remain-on-exit on");
    stage.pipe("hook stop --as worker1", br#"{"background_tasks": [{"id": "b1"}]}"#).ok();
    let _notifier = stage.notifier();
    stage.run("agent restart worker1").ok();
    wait_until("the relaunch", || stage.count("agent.launched") == 1);
    stage.send("worker1");
    wait_until("a reminder", || stage.submitted("worker1").iter().any(|line| line.contains("reminder")));
}

//! "Needs you", and `alert_command`.

use crate::support::cluster::Cluster;
use crate::support::harness::{Scratch, wait_until};
use crate::support::tmux::TmuxFixture;
use std::fs;

pub const RECORD: &str = r#"alert_command: 'echo "$DAICHO_ALERT_REASON $DAICHO_ALERT" >>alerts'"#;

pub fn needs(team: &Scratch) -> Vec<String> {
    serde_json::from_value(team.json("status")["needs_human"].take()).unwrap()
}

/// Waits until the command has ended `count` times, and checks that it has not run more often.
#[track_caller]
pub fn await_alerts(stage: &TmuxFixture, count: usize) -> Vec<String> {
    wait_until("the alerts have ended", || stage.count("alert.ended") >= count);
    let lines: Vec<String> = stage.read("alerts").lines().map(String::from).collect();
    assert_eq!((lines.len(), stage.count("alert.started")), (count, count), "{lines:?}");
    lines
}

/// A team that needs no wake-ups, with a tmux server for its notifier.
fn team(settings: &str) -> TmuxFixture {
    let stage = TmuxFixture::new(&["lead", "reviewer", "worker1"], &format!("notifier: {{{settings}}}"));
    stage.run("pause").ok();
    stage.open("worker1");
    stage
}

#[test]
fn the_round_limit_alerts_once_across_restarts_and_stays_until_it_is_decided() {
    let stage = team(RECORD);
    let notifier = stage.notifier();
    stage.run("run new Request").ok();
    stage.write("plan.md", "A plan");
    for round in 1.. {
        stage.by("lead", "plan submit plan.md").ok();
        stage.by("reviewer", &format!("verdict plan_001.r{round} revise --comment no")).ok();
        if stage.count("review.escalated") > 0 {
            break;
        }
    }
    assert!(await_alerts(&stage, 1)[0].starts_with("decide plan_001 has been sent back"));
    drop(notifier);
    let before = needs(&stage);
    stage.by("operator", "inbox").ok().says("sent back");
    assert_eq!(needs(&stage), before);
    stage.run("report --html -").ok().says(&before[0][..30]);
    stage.by("lead", "send operator 'Which $database?'").ok();
    let _notifier = stage.notifier();
    assert_eq!(await_alerts(&stage, 2)[1], "message lead: Which $database?");
    stage.by("operator", "inbox").ok();
    let round = stage.events("--kind review.escalated")[0]["data"]["review"].as_str().unwrap().to_owned();
    stage.by("operator", &format!("verdict {round} ok")).ok();
    assert_eq!(needs(&stage), [""; 0]);
    stage.by("lead", "run close cmd_001 Finished").ok();
    let notice = "closed by lead. No tasks. In full: daicho report --run cmd_001 In lead's own words: Finished";
    assert_eq!(await_alerts(&stage, 3)[2], format!("run_ended Run cmd_001 was {notice}"));
    stage.assert_sound();
}

#[test]
fn a_hold_stays_after_its_message_is_read_and_goes_with_its_cause() {
    let stage = TmuxFixture::new(&["lead", "worker1"], &format!("notifier: {{alert_after_secs: 1, {RECORD}}}"));
    stage.open("lead");
    let _notifier = stage.notifier();
    stage.send("worker1");
    assert!(await_alerts(&stage, 1)[0].starts_with("missing worker1 has something waiting"));
    stage.by("operator", "inbox").ok();
    assert!(matches!(&needs(&stage)[..], [only] if only.contains("no pane")));
    stage.open("worker1");
    stage.await_lines("worker1", 1);
    assert_eq!(needs(&stage), [""; 0]);
}

#[test]
fn held_code_work_and_a_red_base_are_one_item_each() {
    let stage = team(RECORD);
    stage.git("init -q").ok();
    stage.git("config user.name Tester").ok();
    stage.git("config user.email tester@example.invalid").ok();
    stage.git("commit -q --allow-empty -m Start").ok();
    stage.configure("code: {checks: {test: 'false'}}");
    stage.run("run new Request").ok();
    fs::rename(stage.path(".git"), stage.path("away")).unwrap();
    let _notifier = stage.notifier();
    assert!(await_alerts(&stage, 1)[0].starts_with("resolve The work on cmd_001 waits"));
    fs::rename(stage.path("away"), stage.path(".git")).unwrap();
    stage.run("code sync").ok();
    assert!(await_alerts(&stage, 2)[1].starts_with("red_base The checks already fail"));
    stage.by("operator", "inbox").ok();
    assert!(matches!(&needs(&stage)[..], [only] if only.contains("already fail")));
    stage.by("operator", "run close cmd_001 Enough").ok();
    assert_eq!(await_alerts(&stage, 3)[2], "run_ended Run cmd_001 was ended by operator.");
    assert_eq!(needs(&stage), [""; 0]);
}

#[test]
fn a_hanging_command_holds_nothing_up_and_a_failure_shows_until_it_works_again() {
    let (stage, _) = TmuxFixture::with_worker("notifier: {alert_command: sh alert.sh}");
    stage.write(
        "alert.sh",
        "case $DAICHO_ALERT in *hang) : >hung; while [ -e hung ]; do sleep 0.1; done; exit 7;; esac",
    );
    let _notifier = stage.notifier();
    stage.by("lead", "send operator hang").ok();
    wait_until("it hangs", || stage.path("hung").exists());
    stage.by("lead", "send operator second").ok();
    stage.send("worker1");
    stage.await_lines("worker1", 1);
    wait_until("the second is sent", || stage.count("alert.ended") == 1);
    fs::remove_file(stage.path("hung")).unwrap();
    wait_until("the first has failed", || stage.count("alert.ended") == 2);
    stage.run("status").says("`alert_command` failed (exit status: 7)");
    assert!(stage.run("up worker1").err.contains("failed last time"));
    stage.by("lead", "send operator third").ok();
    wait_until("the failure is gone", || !stage.run("status").out.contains("alert_command"));
}

#[test]
fn up_says_when_no_alert_would_reach_anyone() {
    let stage = TmuxFixture::new(&["lead"], "");
    assert!(stage.run("up").ok().err.contains("no alert will reach you"));
    stage.configure("notifier: {alert_command: 'true'}");
    assert!(!stage.run("up").ok().err.contains("no alert"));
}

#[test]
fn two_hosts_run_the_command_once_for_each_item() {
    let cluster = Cluster::new("");
    let settings = format!("store: {}\nnotifier: {{{RECORD}}}", cluster.url(""));
    let hosts = [(); 2].map(|()| TmuxFixture::new(&["lead", "worker1"], &settings));
    hosts[0].open("lead");
    hosts[1].open("worker1");
    (0..10).for_each(|number| drop(hosts[0].by("lead", &format!("send operator {number}")).ok()));
    let _notifiers = hosts.each_ref().map(TmuxFixture::notifier);
    wait_until("all have ended", || hosts[0].count("alert.ended") >= 10);
    let both = hosts.each_ref().map(|host| fs::read_to_string(host.path("alerts")).unwrap_or_default()).concat();
    let mut lines: Vec<&str> = both.lines().collect();
    lines.sort();
    assert_eq!(lines, Vec::from_iter((0..10).map(|number| format!("message lead: {number}"))));
}

#[test]
fn the_dashboard_shows_a_message_loop_for_as_long_as_it_lasts() {
    let team = Scratch::with_preset("bank");
    team.configure("notifier: {reply_limit: 1}");
    team.by("senior", "send junior1 Thanks").ok();
    team.by("junior1", "inbox").ok();
    team.by("junior1", "send senior Thanks").ok();
    team.by("senior", "send junior1 Thanks").ok();
    assert!(team.read("dashboard.md").contains("junior1 keeps exchanging"));
    team.by("operator", "send senior Stop").ok();
    assert!(team.read("dashboard.md").contains("## Action Required\nNone"));
}

#[test]
fn a_tmux_server_that_dies_under_work_is_reported_until_the_team_is_up_again() {
    let stage = TmuxFixture::new(&["lead", "worker1"], &format!("notifier: {{{RECORD}}}"));
    stage.run("up").ok();
    stage.run("run new Request").ok();
    stage.tmux("kill-server");
    assert!(await_alerts(&stage, 1)[0].starts_with("missing The tmux server has ended while lead"));
    stage.run("report").ok().says("daicho up");
    stage.run("up").ok();
    wait_until("the item has gone", || needs(&stage).is_empty());
}

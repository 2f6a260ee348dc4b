//! Wake-ups on real tmux: each arrives once, and none does harm.

use crate::support::harness::{Ran, wait_until};
use crate::support::tmux::{TmuxFixture, typed};
use serde_json::json;
use std::fs;
use std::os::unix::fs::PermissionsExt;

const WAKE: &str = "daicho: unread messages: 1 (queue/inbox/worker1.yaml). Run `daicho inbox` and act now.";

#[test]
fn a_message_wakes_an_idle_pane_with_one_line_that_does_not_carry_its_text() {
    let (stage, _) = TmuxFixture::with_worker("");
    let _notifier = stage.notifier();
    stage.send("worker1");
    stage.await_lines("worker1", 1);
    assert_eq!(stage.bytes("worker1"), typed(WAKE));
    assert_eq!(stage.events("--kind delivery.started")[0]["content"]["text"], WAKE);
    assert_eq!(stage.owed("worker1"), ["read 1"], "typed is not received");

    // A message straight after a read waits out no cooldown.
    stage.by("worker1", "inbox").ok();
    stage.send("worker1");
    assert_eq!(stage.await_lines("worker1", 2), [WAKE, WAKE]);
    stage.assert_sound();
}

#[test]
fn a_japanese_wake_up_wraps_in_a_narrow_pane_and_is_still_recognised() {
    let (stage, pane) = TmuxFixture::with_worker("language: ja");
    stage.tmux(&format!("resize-window -t {pane} -x 41"));
    stage.order("worker1", json!({}));
    let _notifier = stage.notifier();
    stage.send("worker1");
    assert!(stage.await_lines("worker1", 1)[0].starts_with("daicho: 未読メッセージ 1 件"));
}

#[test]
fn a_swallowed_enter_is_pressed_again_and_nothing_is_recorded_as_submitted_before_it_is() {
    let (stage, _) = TmuxFixture::with_worker("");
    stage.order("worker1", json!({"swallow": 1000}));
    let _notifier = stage.notifier();
    stage.send("worker1");
    wait_until("Enter is pressed again", || stage.bytes("worker1").ends_with("\r\r"));
    assert_eq!(stage.count("delivery.submitted"), 0);
    stage.order("worker1", json!({}));
    assert_eq!(stage.await_lines("worker1", 1), [WAKE]);
    assert_eq!(stage.count("delivery.started"), 1);
}

#[test]
fn a_tmux_failure_is_recorded_and_the_message_stays_pending() {
    let (stage, _) = TmuxFixture::with_worker("");
    stage.write("broken", "");
    let _notifier =
        stage.notifier_behind("case $* in *paste-buffer*) [ -e broken ] && echo no memory >&2 && exit 1;; esac");
    stage.send("worker1");
    wait_until("the failure is recorded", || stage.count("delivery.failed") > 0);
    assert_eq!(stage.events("--kind delivery.failed")[0]["content"]["text"], "tmux: no memory");
    assert_eq!((stage.bytes("worker1").as_str(), stage.count("delivery.submitted")), ("", 0));
    fs::remove_file(stage.path("broken")).unwrap();
    assert_eq!(stage.await_lines("worker1", 1), [WAKE]);
}

#[test]
fn a_paste_that_is_lost_gets_no_enter_and_is_tried_again() {
    let (stage, _) = TmuxFixture::with_worker("");
    stage.order("worker1", json!({"deaf": true}));
    let _notifier = stage.notifier();
    stage.send("worker1");
    wait_until("the failure is recorded", || stage.count("delivery.failed") > 0);
    assert!(!stage.bytes("worker1").contains('\r'));
    stage.order("worker1", json!({}));
    assert_eq!(stage.await_lines("worker1", 1), [WAKE]);
}

#[test]
fn no_byte_is_sent_while_a_person_has_half_a_line_typed() {
    let (stage, pane) = TmuxFixture::with_worker("notifier: {alert_after_secs: 1}");
    stage.tmux(&format!("send-keys -l -t {pane} half"));
    wait_until("the draft is there", || stage.run("pane list").out.contains("draft"));
    let _notifier = stage.notifier();
    stage.send("worker1");
    stage.await_alert("unsent text");
    stage.run("status").says("[held: draft]");
    assert_eq!((stage.bytes("worker1").as_str(), stage.count("delivery.held")), ("half", 1));
    stage.tmux(&format!("send-keys -t {pane} Enter"));
    assert_eq!(stage.await_lines("worker1", 2), ["half", WAKE]);
}

#[test]
fn a_dim_suggestion_and_old_talk_of_working_are_idle() {
    let (stage, _) = TmuxFixture::with_worker("");
    stage.order("worker1", json!({"suggest": "run the tests", "history": "Working… (esc to interrupt)"}));
    let _notifier = stage.notifier();
    stage.send("worker1");
    assert_eq!(stage.await_lines("worker1", 1), [WAKE]);
}

#[test]
fn a_busy_pane_too_narrow_for_its_marker_holds() {
    let (stage, pane) = TmuxFixture::with_worker("");
    stage.tmux(&format!("resize-window -t {pane} -x 34"));
    stage.order("worker1", json!({"mode": "busy", "footer": "⏵⏵ bypass permissions on"}));
    assert!(stage.tmux(&format!("capture-pane -p -t {pane}")).ends_with("· esc …"));
    let _notifier = stage.notifier();
    stage.send("worker1");
    stage.await_hold("busy");
    assert_eq!(stage.bytes("worker1"), "");
}

#[test]
fn a_dialog_gets_no_key_even_if_it_opens_between_paste_and_enter() {
    let (stage, _) = TmuxFixture::with_worker("notifier: {alert_after_secs: 1}");
    stage.order("worker1", json!({"mode": "dialog"}));
    let _notifier = stage.notifier();
    stage.send("worker1");
    stage.await_hold("dialog");
    assert_eq!(stage.bytes("worker1"), "");
    stage.order("worker1", json!({}));
    stage.await_lines("worker1", 1);

    stage.by("worker1", "inbox").ok();
    stage.run("inbox --as operator").ok();
    stage.order("worker1", json!({"on_paste": "dialog"}));
    stage.send("worker1");
    stage.await_alert("waits at a dialog");
    assert_eq!(stage.bytes("worker1"), typed(WAKE) + typed(WAKE).trim_end());
    stage.order("worker1", json!({}));
    assert_eq!(stage.await_lines("worker1", 2), [WAKE, WAKE]);
    assert!(stage.logged("worker1", "answered").is_empty());
}

#[test]
fn nothing_is_typed_into_the_shell_that_an_agent_exited_to() {
    let stage = TmuxFixture::new(
        &["lead", "worker1"],
        "notifier: {alert_command: 'echo $DAICHO_ALERT_AGENT $DAICHO_ALERT_REASON >told'}",
    );
    let pane = stage.open_in_shell("worker1");
    stage.tmux(&format!("send-keys -t {pane} /exit Enter"));
    wait_until("it has exited", || stage.run("pane list").out.contains("exited"));
    let _notifier = stage.notifier();
    stage.send("worker1");
    stage.await_alert("has exited");
    wait_until("the command has run", || {
        fs::read_to_string(stage.path("told")).is_ok_and(|told| told == "worker1 exited\n")
    });
    let screen = stage.tmux(&format!("capture-pane -p -t {pane}"));
    assert!(screen.contains('❯') && !screen.contains("unread"), "{screen}");
    assert_eq!(stage.count("delivery.started"), 0);
    stage.run("status").says("has exited");
}

#[test]
fn an_unknown_screen_holds_and_the_operator_learns_how_to_mend_the_profile() {
    let (stage, pane) = TmuxFixture::with_worker("notifier: {alert_after_secs: 1}");
    stage.order("worker1", json!({"mode": "strange"}));
    let _notifier = stage.notifier();
    stage.send("worker1");
    stage.await_alert(&format!("tmux capture-pane -e -p -t {pane}"));
    assert_eq!(stage.bytes("worker1"), "");
}

#[test]
fn the_tag_is_followed_through_splits_and_swaps_and_a_doubled_one_holds() {
    let (stage, worker) = TmuxFixture::with_worker("");
    let lead = stage.open("lead");
    stage.tmux(&format!("set-option -p -u -t {lead} @agent_id ; set-option -p -t {lead} @agent_role lead"));
    let _notifier = stage.notifier();
    stage.send("lead");
    stage.await_lines("lead", 1);
    let other = stage.tmux(&format!("split-window -b -P -F #{{pane_id}} -t {worker} cat"));
    stage.tmux(&format!("swap-pane -s {lead} -t {worker} ; set-option -p -t {other} @agent_id worker1"));
    stage.send("worker1");
    stage.await_hold("ambiguous");
    stage.tmux(&format!("set-option -p -u -t {other} @agent_id"));
    assert_eq!(stage.await_lines("worker1", 1), [WAKE]);
    assert_eq!((stage.submitted("lead").len(), stage.tmux(&format!("capture-pane -p -t {other}")).as_str()), (1, ""));
}

/// Makes the wrapper write each call's arguments as a line of the file `calls`.
const LOG_CALLS: &str = r#"printf '%s\n' "$*" >>calls"#;

fn calls(stage: &TmuxFixture) -> Vec<String> {
    fs::read_to_string(stage.path("calls")).unwrap_or_default().lines().map(String::from).collect()
}

#[test]
fn a_known_pane_is_found_and_read_in_one_call() {
    let (stage, _) = TmuxFixture::with_worker("");
    let _notifier = stage.notifier_behind(LOG_CALLS);
    stage.send("worker1");
    stage.await_lines("worker1", 1);
    stage.by("worker1", "inbox").ok();
    let earlier = calls(&stage).len();
    stage.send("worker1");
    stage.await_lines("worker1", 2);
    let looks =
        Vec::from_iter(calls(&stage).split_off(earlier).into_iter().filter(|call| call.contains("capture-pane")));
    assert!(!looks.is_empty() && looks.iter().all(|call| call.contains("list-panes")), "{looks:?}");
}

#[test]
fn held_panes_are_captured_together_and_each_is_woken_when_it_is_free() {
    let workers = ["worker1", "worker2", "worker3"];
    let stage = TmuxFixture::new(&["lead", "worker1", "worker2", "worker3"], "");
    let panes = workers.map(|worker| stage.open(worker));
    for worker in workers {
        stage.order(worker, json!({"mode": "busy"}));
        stage.send(worker);
    }
    let _notifier = stage.notifier_behind(LOG_CALLS);
    wait_until("one call captures all", || calls(&stage).iter().any(|call| call.matches("capture-pane").count() == 3));

    stage.order("worker2", json!({}));
    stage.await_lines("worker2", 1);
    // A pane that is gone fails the whole call, which must hold up no other.
    stage.tmux(&format!("kill-pane -t {}", panes[0]));
    stage.await_hold("missing");
    assert_eq!(stage.bytes("worker3"), "");
    stage.order("worker3", json!({}));
    stage.await_lines("worker3", 1);
}

#[test]
fn the_notifier_ends_with_its_server_and_a_recurring_pane_id_gets_nothing() {
    let (stage, pane) = TmuxFixture::with_worker("");
    let mut notifier = stage.notifier();
    wait_until("it runs", || stage.path(".daicho/panes").exists());
    stage.tmux("kill-server");
    wait_until("it has ended", || notifier.0.try_wait().unwrap().is_some());
    stage.run("notify --detach").exits(1).says("no tmux server");
    assert_eq!(stage.open("lead"), pane);
    let _notifier = stage.notifier();
    stage.send("worker1");
    stage.await_hold("missing");
    stage.open("worker1");
    stage.await_lines("worker1", 1);
    assert_eq!(stage.bytes("lead"), "");
}

#[test]
fn the_notifier_ends_with_its_workspace() {
    let (stage, _) = TmuxFixture::with_worker("");
    let mut notifier = stage.notifier();
    wait_until("it runs", || stage.path(".daicho/panes").exists());
    fs::rename(stage.path(".daicho"), stage.path("gone")).unwrap();
    // While the folder is only put aside, the notifier waits for a repair.
    fs::remove_dir_all(stage.path("gone")).unwrap();
    wait_until("it has ended", || notifier.0.try_wait().unwrap().is_some());
}

#[test]
fn two_workspaces_on_one_server_wake_only_their_own_panes() {
    let (theirs, _) = TmuxFixture::with_worker("");
    let ours = TmuxFixture::new(&["lead", "worker1"], "");
    let server = format!("{},0,0", theirs.tmux("display-message -p #{socket_path}"));
    Ran::from(ours.command("notify --detach").env("TMUX", &server).output().unwrap()).ok();
    ours.send("worker1");
    ours.await_hold("missing");
    let pane =
        theirs.tmux(&format!("new-window -P -F #{{pane_id}} -c {} {}", ours.root.display(), ours.stand_in("worker1")));
    theirs.tmux(&format!("set-option -p -t {pane} @agent_id worker1"));
    ours.await_lines("worker1", 1);
    assert_eq!(theirs.bytes("worker1"), "");
}

#[test]
fn copy_mode_holds_and_one_whole_line_follows() {
    let (stage, pane) = TmuxFixture::with_worker("");
    stage.tmux(&format!("copy-mode -t {pane}"));
    let _notifier = stage.notifier();
    stage.send("worker1");
    stage.await_hold("copy_mode");
    assert_eq!(stage.bytes("worker1"), "");
    stage.tmux(&format!("send-keys -X -t {pane} cancel"));
    stage.await_lines("worker1", 1);
    assert_eq!(stage.bytes("worker1"), typed(WAKE));
}

#[test]
fn copy_mode_entered_just_before_enter_loses_nothing() {
    let (stage, pane) = TmuxFixture::with_worker("");
    let script = format!("case $* in *Enter*) mkdir once 2>/dev/null && $tmux copy-mode -t {pane};; esac");
    let _notifier = stage.notifier_behind(&script);
    stage.send("worker1");
    stage.await_hold("copy_mode");
    stage.tmux(&format!("send-keys -X -t {pane} cancel"));
    stage.await_lines("worker1", 1);
    assert_eq!(stage.bytes("worker1"), typed(WAKE));
}

#[test]
fn a_silent_tool_call_raises_an_alert_and_gets_no_key_while_others_are_still_woken() {
    let (stage, _) =
        TmuxFixture::with_worker("preset: shogun\nnotifier: {remind_after_secs: 1, busy_alert_after_secs: 4}");
    stage.order("worker1", json!({"mode": "busy"}));
    stage.open("lead");
    stage.order("lead", json!({"run": "daicho inbox"}));
    let _notifier = stage.notifier();
    stage.send("worker1");
    stage.send("lead");
    stage.await_alert("busy for a long time");
    assert_eq!((stage.bytes("worker1").as_str(), stage.count("reset")), ("", 0));
    assert!(stage.owed("lead").is_empty());
    assert!(stage.read("dashboard.md").contains("busy for a long time"));
}

#[test]
fn of_two_notifiers_one_runs() {
    let (stage, _) = TmuxFixture::with_worker("");
    let mut both = [stage.notifier(), stage.notifier()];
    wait_until("one has given way", || {
        both.iter_mut().any(|it| it.0.try_wait().unwrap().is_some_and(|exit| exit.success()))
    });
    assert_eq!(stage.json("notify --detach")["started"], false);
    stage.send("worker1");
    assert_eq!(stage.await_lines("worker1", 1), [WAKE]);
}

#[test]
fn without_file_events_the_poll_delivers_what_came_before_and_after_the_start() {
    let (stage, _) = TmuxFixture::with_worker("notifier: {file_events: false}");
    stage.order("worker1", json!({"run": "daicho inbox"}));
    stage.send("worker1");
    assert_eq!(stage.json("notify --detach")["started"], true);
    wait_until("it is read", || stage.owed("worker1").is_empty());
    stage.send("worker1");
    assert_eq!(stage.await_lines("worker1", 2), [WAKE, WAKE]);
}

#[test]
fn the_notifier_takes_in_edited_files() {
    let (stage, _) = TmuxFixture::with_worker("");
    let _notifier = stage.notifier();
    stage.send("worker1");
    stage.await_lines("worker1", 1);
    stage.edit("queue/inbox/worker1.yaml", "read: false", "read: true");
    wait_until("the flag is recorded", || stage.count("message.read") == 1);
}

#[test]
fn a_caller_that_cannot_reach_tmux_is_still_known_by_its_pane_and_delivered_for() {
    let (stage, _) = TmuxFixture::with_worker("");
    let lead = stage.open("lead");
    let server = stage.tmux("display-message -p #{socket_path},#{pid},0");
    let _notifier = stage.notifier();
    wait_until("the panes are noted", || stage.path(".daicho/panes").exists());
    let send = |script: &str, server: &str, pane: &str| {
        Ran::from(stage.behind(script, "send worker1 hi").env("TMUX", server).env("TMUX_PANE", pane).output().unwrap())
    };
    let no_sockets = "echo 'error connecting (Operation not permitted)' >&2; exit 1";
    send(no_sockets, &server, &lead).ok();
    assert_eq!(stage.await_lines("worker1", 1), [WAKE]);
    send("", &server, &lead).ok();
    let senders: Vec<_> =
        stage.events("--kind message.sent").iter().map(|sent| json!([sent["actor"], sent["via"]])).collect();
    assert_eq!(senders, [json!(["lead", "pane"]), json!(["lead", "pane"])]);

    // Neither the active pane nor the same id on another server says who is calling.
    send("", &server, "%99").exits(2).says("who is running");
    send(no_sockets, "/another/server,1,0", &lead).exits(2).says("who is running");
    stage.run("send worker1 hi").exits(2).says("who is running");
}

#[test]
fn a_journal_that_cannot_be_written_is_named_with_the_cause() {
    use std::os::unix::{fs::MetadataExt, process::CommandExt};
    let stage = TmuxFixture::new(&["lead", "worker1"], "");
    let set = |path: &str, mode| fs::set_permissions(stage.path(path), fs::Permissions::from_mode(mode)).unwrap();
    assert!(stage.program("cp").args([crate::support::harness::BINARY, "copy"]).status().unwrap().success());
    [("", 0o755), (".daicho/journal.db", 0o444), (".daicho", 0o555)]
        .into_iter()
        .for_each(|(path, mode)| set(path, mode));
    let mut command = stage.program(stage.path("copy").to_str().unwrap());
    if stage.root.metadata().unwrap().uid() == 0 {
        command.uid(65534);
    }
    let ran = Ran::from(command.args(["send", "worker1", "hi", "--as", "lead"]).output().unwrap());
    set(".daicho", 0o700);
    ran.exits(1).says(".daicho/journal.db: ").says("can be written");
}

#[test]
fn a_stalled_agent_is_reminded_with_the_command_and_then_the_operator_is_told() {
    let stage = TmuxFixture::new(&["lead", "reviewer"], "notifier: {remind_after_secs: 1}");
    stage.open("lead");
    let _notifier = stage.notifier();
    stage.run("run new 'Build it'").ok();
    stage.await_alert("ignored its reminders");
    let lines = stage.await_lines("lead", 3);
    assert!(lines[0].contains("cmd_001 needs your plan") && lines[0].contains("daicho next"), "{lines:?}");
    assert!(lines[1..].iter().all(|line| line.contains("`daicho plan submit FILE --run cmd_001`")), "{lines:?}");
    assert!(!stage.bytes("lead").replace("\x1b[20", "").contains(['\x1b', '\x03']));
    stage.run("status").says("[stalled]");
}

#[test]
fn a_watched_manager_gets_a_tmux_message_and_a_watched_lead_its_keys() {
    let stage = TmuxFixture::new(&["shogun", "karo"], "preset: shogun");
    let (shogun, karo) = (stage.open("shogun"), stage.open("karo"));
    // A client inside another pane is somebody looking.
    let watch = |pane: &str| {
        stage.tmux(&format!("new-session -d -P -F #{{pane_id}} -x 160 env -u TMUX tmux -u attach -t {pane}"))
    };
    let (eyes, _) = (watch(&shogun), watch(&karo));
    wait_until("both are attached", || stage.tmux("list-clients").lines().count() == 2);
    let _notifier = stage.notifier();
    stage.send("karo");
    stage.await_lines("karo", 1);
    stage.send("shogun");
    wait_until("the message shows", || {
        stage.tmux(&format!("capture-pane -p -t {eyes}")).contains("shogun has something waiting")
    });
    assert_eq!(stage.bytes("shogun"), "");
    stage.tmux(&format!("kill-pane -t {eyes}"));
    stage.await_lines("shogun", 1);
}

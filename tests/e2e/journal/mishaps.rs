//! A clock that was set back, and a queue folder that was deleted.

use crate::support::harness::{Scratch, feed, tree, wait_until};
use crate::support::tmux::TmuxFixture;
use serde_json::Value;
use std::fs::{self, File};
use std::time::{Duration, SystemTime};

/// Leaves the workspace as it would be had the clock been a year ahead until now, in the journal and on the files.
fn set_clock_back(team: &Scratch) {
    let (mut export, mut prev) = (String::new(), Value::from("0".repeat(64)));
    let ahead = SystemTime::now() + Duration::from_secs(365 * 86_400);
    let at = daicho_journal::Timestamp::from(chrono::DateTime::from(ahead)).to_string();
    for mut event in team.events("") {
        let envelope = event.as_object_mut().unwrap();
        let content = envelope.remove("content");
        envelope.remove("hash");
        envelope.extend([("at".into(), at.as_str().into()), ("prev".into(), prev)]);
        prev = blake3::hash(event.to_string().as_bytes()).to_hex().as_str().into();
        event["hash"] = prev.clone();
        event.as_object_mut().unwrap().extend(content.map(|content| ("content".into(), content)));
        export += &format!("{event}\n");
    }
    fs::remove_dir_all(team.path(".daicho")).unwrap();
    fs::remove_dir_all(team.path("queue")).unwrap();
    fs::remove_dir_all(team.state.path().join("daicho")).unwrap();
    // Where it finds no pane, `restore` starts no notifier, which would append at the present time.
    feed(team.command("restore -").env("TMUX_TMPDIR", team.state.path()), export.as_bytes()).ok();
    for path in tree(&team.path("queue")).keys() {
        File::open(team.path("queue").join(path)).unwrap().set_modified(ahead).unwrap();
    }
}

#[test]
fn after_the_clock_is_set_back_order_holds_edits_count_and_panes_are_woken() {
    let (stage, _) = TmuxFixture::with_worker("rules: {plan-approval: off, result-review: off}");
    let notifier = stage.notifier();
    stage.by("lead", "send worker1 before").ok();
    stage.await_lines("worker1", 1);
    drop(notifier);
    stage.by("lead", "task create Count --to worker1").ok();
    assert!(!stage.run("doctor").out.contains("set back"));
    set_clock_back(&stage);
    stage.run("doctor").says("a clock was set back");

    let notifier = stage.notifier();
    stage.by("lead", "send worker1 after").ok();
    wait_until("the pane is woken again", || stage.submitted("worker1").len() >= 2);
    let inbox = stage.json("inbox --as worker1");
    let texts: Vec<_> = inbox.as_array().unwrap().iter().map(|message| &message["text"]).collect();
    assert_eq!(texts, ["before", "after"]);
    assert!(inbox[0]["at"].as_str() > inbox[1]["at"].as_str());
    stage.write("queue/reports/worker1_report.yaml", "worker_id: worker1\ntask_id: T1\nstatus: done\n");
    wait_until("the report counts", || stage.status("T1") == "done");
    stage.run("why T1").ok();
    stage.run("status").ok();
    drop(notifier);
    stage.run("sync").ok();
    stage.assert_sound();
}

#[test]
fn the_next_command_brings_a_deleted_queue_back_whole_and_says_so() {
    let team = Scratch::approved();
    team.by("lead", "task create Count --to worker1").ok();
    team.by("worker1", "send lead unread").ok();
    team.write("queue/reports/worker2_report_notes.yaml", "status: in_progress\n");
    team.run("sync").ok();
    let before = tree(&team.path("queue"));
    for line in ["status", "inbox --peek --as lead", "send worker2 hi --as lead"] {
        fs::remove_dir_all(team.path("queue")).unwrap();
        team.run(line).ok().says("queue/ was deleted");
        assert_eq!(team.run("sync").ok().err, "");
        let mut after = tree(&team.path("queue"));
        assert!(after.keys().eq(before.keys()), "{line}: {:?}", after.keys());
        after.retain(|path, bytes| before[path] != *bytes);
        assert!(after.keys().all(|path| path == "inbox/worker2.yaml"), "{line}");
    }
    assert_eq!(team.events("--kind file.removed,slot.cleared,task.cancelled,message.read").len(), 0);
    team.assert_sound();
}

#[test]
fn the_notifier_brings_a_deleted_queue_back_and_goes_on_waking() {
    let (stage, _) = TmuxFixture::with_worker("");
    let _notifier = stage.notifier();
    stage.send("worker1");
    stage.await_lines("worker1", 1);
    stage.by("worker1", "inbox").ok();
    let before = tree(&stage.path("queue"));
    fs::rename(stage.path("queue"), stage.path("trash")).unwrap();
    let is_back =
        |(path, bytes): (&String, &Vec<u8>)| fs::read(stage.path("queue").join(path)).is_ok_and(|it| it == *bytes);
    wait_until("every file is back", || before.iter().all(is_back));
    stage.send("worker1");
    stage.await_lines("worker1", 2);
}

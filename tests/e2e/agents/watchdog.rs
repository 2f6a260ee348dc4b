//! A background notifier is replaced when it dies, hangs or is outdated, and only then.

use crate::support::harness::{BINARY, Ran, wait_until};
use crate::support::tmux::TmuxFixture;
use std::fs::{self, File};
use std::time::{Duration, SystemTime};

fn is_locked(stage: &TmuxFixture, name: &str) -> bool {
    File::open(stage.path(name)).is_ok_and(|lock| lock.try_lock_shared().is_err())
}

/// The notifier's process id, once it and its watchdog run.
fn watched(stage: &TmuxFixture) -> String {
    let mut pid = String::new();
    wait_until("both run", || {
        let runs = is_locked(stage, ".daicho/notifier.lock") && is_locked(stage, ".daicho/watchdog.lock");
        pid = fs::read_to_string(stage.path(".daicho/notifier.lock")).unwrap_or_default();
        runs && !pid.is_empty()
    });
    pid.split(' ').next().unwrap().into()
}

fn signal(stage: &TmuxFixture, name: &str, pid: &str) {
    stage.script(&format!("-c 'kill -{name} {pid}'")).ok();
}

fn await_replacement(stage: &TmuxFixture, pid: &str) {
    wait_until("it is replaced", || watched(stage) != pid);
}

#[test]
fn a_killed_notifier_is_replaced_without_a_command_and_stays_down_after_down() {
    let stage = TmuxFixture::new(&["lead", "worker1"], "");
    stage.open("worker1");
    stage.run("up").ok();
    let pid = watched(&stage);
    signal(&stage, "KILL", &pid);
    await_replacement(&stage, &pid);
    stage.send("worker1");
    stage.await_lines("worker1", 1);
    let lock = File::open(stage.path(".daicho/watchdog.lock")).unwrap();
    stage.run("down").ok().says("stopped the notifier");
    wait_until("the watchdog has ended", || lock.try_lock().is_ok());
    assert!(!is_locked(&stage, ".daicho/notifier.lock"));
}

#[test]
fn a_hung_notifier_is_reported_and_replaced() {
    let (stage, _) = TmuxFixture::with_worker("");
    stage.run("notify --detach").ok();
    let pid = watched(&stage);
    signal(&stage, "STOP", &pid);
    let heartbeat = File::open(stage.path(".daicho/notifier.heartbeat")).unwrap();
    heartbeat.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    stage.run("status").ok().says("the notifier hangs");
    await_replacement(&stage, &pid);
    stage.send("worker1");
    stage.await_lines("worker1", 1);
    assert_eq!(stage.json("notify --stop")["stopped"], true);
    stage.run("doctor").exits(1).says("not running");
}

#[test]
fn a_new_build_takes_over_and_a_broken_one_does_not() {
    let (stage, _) = TmuxFixture::with_worker("");
    let install = |source: &str| {
        assert!(stage.program("cp").args([source, "next"]).status().unwrap().success());
        fs::rename(stage.path("next"), stage.path("installed")).unwrap();
    };
    install(BINARY);
    let mut installed = stage.program(stage.path("installed").to_str().unwrap());
    Ran::from(installed.args(["notify", "--detach"]).output().unwrap()).ok();
    let pid = watched(&stage);
    install("daicho.yaml");
    wait_until("it has been tried", || stage.read(".daicho/notifier.log").contains("does not run"));
    stage.run("doctor").says("runs an older build");
    assert_eq!(watched(&stage), pid);
    install(BINARY);
    await_replacement(&stage, &pid);
    stage.send("worker1");
    stage.await_lines("worker1", 1);
}

#[test]
fn the_operator_is_told_of_a_notifier_that_keeps_dying() {
    let (stage, _) = TmuxFixture::with_worker("");
    stage.run("notify --detach").ok();
    for _ in 0..3 {
        let pid = watched(&stage);
        signal(&stage, "KILL", &pid);
        await_replacement(&stage, &pid);
    }
    stage.await_alert("The notifier keeps failing");
}

#[test]
fn neither_the_notifier_nor_tmux_keeps_a_file_of_the_caller() {
    let stage = TmuxFixture::new(&["lead"], "");
    let lock = File::create(stage.path("lock")).unwrap();
    lock.lock().unwrap();
    Ran::from(stage.program("sh").args(["-c", "daicho up 7<&0 </dev/null"]).stdin(lock).output().unwrap()).ok();
    wait_until("the lock is free", || !is_locked(&stage, "lock"));
}

//! A team and its tmux server: one that hangs, a second one, odd settings, and odd or renamed folders.

use crate::support::harness::{Ran, wait_until};
use crate::support::tmux::TmuxFixture;
use std::fs;

/// Moves the workspace into `folder`, so that the socket and the stand-ins' logs are outside it.
fn team_in(folder: &str) -> TmuxFixture {
    let stage = TmuxFixture::new(&["lead", "worker1"], "");
    stage.write(&format!("{folder}/daicho.yaml"), stage.read("daicho.yaml"));
    fs::remove_dir_all(stage.path(".daicho")).unwrap();
    fs::remove_file(stage.path("daicho.yaml")).unwrap();
    run_in(&stage, folder, "init").ok();
    stage
}

fn run_in(stage: &TmuxFixture, folder: &str, line: &str) -> Ran {
    Ran::from(stage.command(line).current_dir(stage.path(folder)).output().unwrap())
}

/// Stops a process until this is dropped.
struct Stopped<'a>(&'a TmuxFixture, String);

impl Drop for Stopped<'_> {
    fn drop(&mut self) {
        self.0.script(&format!("-c 'kill -CONT {}'", self.1));
    }
}

#[test]
fn a_hung_server_gives_a_hold_and_an_alert_and_no_calls_pile_up() {
    let (stage, _) = TmuxFixture::with_worker("notifier: {alert_after_secs: 1}");
    let _notifier = stage.notifier_behind("echo >>calls");
    wait_until("it runs", || stage.path(".daicho/panes").exists());
    let server = Stopped(&stage, stage.tmux("display-message -p #{pid}"));
    stage.script(&format!("-c 'kill -STOP {}'", server.1)).ok();
    let before = stage.read("calls").len();
    stage.send("worker1");
    stage.await_alert("tmux does not answer");
    stage.await_hold("unreachable");
    let calls = stage.read("calls").len() - before;
    assert!(calls <= 3, "one for the agent, one for the list of panes and one that waits, but there were {calls}");
    drop(server);
    stage.await_lines("worker1", 1);
}

#[test]
fn a_terminal_of_another_server_reaches_the_same_team() {
    let (stage, other) = (TmuxFixture::new(&["lead"], ""), TmuxFixture::empty());
    stage.run("up").ok();
    let elsewhere = |line| Ran::from(stage.command(line).env("TMUX_TMPDIR", &other.root).output().unwrap());
    elsewhere("up").ok().says("already running").says(&stage.tmux("display-message -p #{socket_path}"));
    assert_eq!(stage.logged("lead", "started").len(), 1);
    elsewhere("doctor").ok().says("is idle");
    elsewhere("down").ok().says("closed 1 pane and stopped the notifier");
}

#[test]
fn a_renamed_folder_keeps_its_team_and_a_copy_does_not_get_it() {
    let stage = team_in("old");
    run_in(&stage, "old", "up").ok();
    assert!(stage.program("cp").args(["-R", "old", "copy"]).status().unwrap().success());
    run_in(&stage, "copy", "down").ok();
    fs::rename(stage.path("old"), stage.path("new")).unwrap();
    run_in(&stage, "new", "send worker1 hello --as operator").ok();
    wait_until("it is woken", || stage.submitted("worker1").len() == 2);
    let pane = stage.tmux("list-panes -a -f #{==:#{@agent_id},worker1} -F #{pane_id}");
    stage.tmux(&format!("kill-pane -t {pane}"));
    wait_until("it is relaunched", || stage.submitted("worker1").len() == 3);
    run_in(&stage, "new", "down").ok().says("closed 2 panes and stopped the notifier");
}

#[test]
fn up_and_down_work_with_an_odd_folder_a_long_path_and_destroy_unattached() {
    let folder = "it's $HOME #[x] ##[y] #S";
    let stage = team_in(folder);
    stage.write(".tmux.conf", "set -g destroy-unattached on\n");
    let path = format!("{}{}", std::env::var("PATH").unwrap(), ":/no/such/folder".repeat(1_200));
    Ran::from(stage.command("up").current_dir(stage.path(folder)).env("PATH", path).output().unwrap()).ok();
    let folders = stage.tmux("list-panes -a -F #{pane_current_path}").replace(r"\$", "$");
    assert_eq!(folders.lines().collect::<Vec<_>>(), [stage.path(folder).to_str().unwrap(); 2]);
    run_in(&stage, folder, "down").ok().says("closed 2 panes and stopped the notifier");
}

//! A workspace with a private tmux server, whose panes run `stand_in.py`.

use super::harness::{Ran, Scratch, python, wait_until, words};
use serde_json::{Value, json};
use std::cell::Cell;
use std::fs;
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

pub const STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/support/stand_in.py");

/// The interpreter itself: a version manager's wrapper is a shell, and needs the real HOME.
pub static PYTHON: LazyLock<String> = LazyLock::new(|| {
    let asked = python().args(["-c", "import sys; print(sys.executable)"]).output().unwrap();
    Ran::from(asked).ok().out.trim().into()
});

pub struct TmuxFixture {
    pub scratch: Scratch,
    serial: Cell<u32>,
}

/// A notifier in the foreground, which is killed when this is dropped.
pub struct Notifier(pub Child);

impl Drop for Notifier {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Deref for TmuxFixture {
    type Target = Scratch;
    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Drop for TmuxFixture {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.run("log").out);
        }
        // A detached notifier goes with its server.
        let _ = self.program("tmux").arg("kill-server").output();
    }
}

/// The bytes of one line, pasted and submitted.
pub fn typed(line: &str) -> String {
    format!("\x1b[200~{line}\x1b[201~\r")
}

impl TmuxFixture {
    pub fn empty() -> TmuxFixture {
        TmuxFixture { scratch: Scratch::empty(), serial: Cell::new(0) }
    }

    /// `agents` run the stand-in, under Claude Code's profile. `more` is the rest of `daicho.yaml`, which may begin
    /// with further keys of that profile.
    pub fn new(agents: &[&str], more: &str) -> TmuxFixture {
        let stage = TmuxFixture::empty();
        let roster: String = agents.iter().map(|agent| format!("  {agent}: {{cli: stand-in}}\n")).collect();
        let launch = json!([*PYTHON, STAND_IN, stage.root]);
        let profile = format!(
            "clis:\n  stand-in:\n    like: claude\n    launch: {launch}\n    settle_ms: 200\n    version: null\n"
        );
        stage.write("daicho.yaml", format!("agents:\n{roster}{profile}{more}\n"));
        stage.run("init").ok();
        stage
    }

    /// A lead and a worker, of whom the worker has a pane. Returns the pane too.
    pub fn with_worker(more: &str) -> (TmuxFixture, String) {
        let stage = TmuxFixture::new(&["lead", "worker1"], more);
        let pane = stage.open("worker1");
        (stage, pane)
    }

    #[track_caller]
    pub fn tmux(&self, line: &str) -> String {
        Ran::from(self.program("tmux").arg("-u").args(words(line)).output().unwrap()).ok().out.trim().into()
    }

    pub fn stand_in(&self, agent: &str) -> String {
        format!("env DAICHO_AGENT={agent} {} {STAND_IN} {}", *PYTHON, self.root.display())
    }

    /// Starts a stand-in in a session of its own, as somebody else's launcher would.
    pub fn open(&self, agent: &str) -> String {
        let before = self.logged(agent, "started").len();
        let pane = self.tmux(&format!("new-session -d -P -F #{{pane_id}} -x 100 -y 30 {}", self.stand_in(agent)));
        self.tmux(&format!("set-option -p -t {pane} @agent_id {agent}"));
        wait_until("the stand-in has started", || self.logged(agent, "started").len() > before);
        pane
    }

    /// The same, started from an interactive shell that it exits to.
    pub fn open_in_shell(&self, agent: &str) -> String {
        let pane = self.tmux("new-session -d -P -F #{pane_id} -x 100 -y 30 bash --noprofile --norc");
        self.tmux(&format!(
            "set-option -p -t {pane} @agent_id {agent} ; send-keys -t {pane} '{}' Enter",
            self.stand_in(agent)
        ));
        wait_until("the stand-in has started", || !self.logged(agent, "started").is_empty());
        pane
    }

    /// Tells a stand-in what to show, and returns once it does.
    pub fn order(&self, agent: &str, mut orders: Value) {
        self.serial.set(self.serial.get() + 1);
        orders["serial"] = self.serial.get().into();
        self.write("orders.new", orders.to_string());
        fs::rename(self.path("orders.new"), self.path(&format!("{agent}.json"))).unwrap();
        wait_until("the stand-in has its orders", || self.logged(agent, "obeyed").contains(&orders["serial"]));
    }

    pub fn logged(&self, agent: &str, key: &str) -> Vec<Value> {
        let log = fs::read_to_string(self.path(&format!("{agent}.log"))).unwrap_or_default();
        log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()?.get(key).cloned()).collect()
    }

    /// Every byte that the stand-in has got.
    pub fn bytes(&self, agent: &str) -> String {
        self.logged(agent, "bytes").iter().filter_map(Value::as_str).collect()
    }

    pub fn submitted(&self, agent: &str) -> Vec<String> {
        self.logged(agent, "submit").iter().filter_map(Value::as_str).map(String::from).collect()
    }

    pub fn count(&self, kind: &str) -> usize {
        self.events(&format!("--kind {kind}")).len()
    }

    /// Waits until `count` lines have reached the agent and none is in flight, and checks that there are no more.
    #[track_caller]
    pub fn await_lines(&self, agent: &str, count: usize) -> Vec<String> {
        wait_until("the lines are submitted", || self.submitted(agent).len() >= count);
        wait_until("they are recorded", || {
            self.count("delivery.started") == self.count("delivery.submitted,delivery.failed")
        });
        let lines = self.submitted(agent);
        assert_eq!(lines.len(), count, "{lines:?}");
        lines
    }

    #[track_caller]
    pub fn await_hold(&self, reason: &str) {
        wait_until(reason, || {
            self.events("--kind delivery.held").last().is_some_and(|held| held["data"]["reason"] == reason)
        });
    }

    #[track_caller]
    pub fn await_alert(&self, text: &str) {
        wait_until(text, || self.run("inbox --peek --as operator").out.contains(text));
    }

    pub fn send(&self, to: &str) {
        self.run(&format!("send {to} hello --as operator")).ok();
    }

    pub fn notifier(&self) -> Notifier {
        Notifier(self.command("notify").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    /// A command whose `tmux` is this shell script, in which `$tmux` is the real one.
    pub fn behind(&self, script: &str, line: &str) -> Command {
        let real = Ran::from(self.program("sh").args(["-c", "command -v tmux"]).output().unwrap()).ok().out;
        // Written by another process, as a file that any thread of this one has open cannot be run.
        let text = format!("#!/bin/sh\ntmux={real}{script}\nexec \"$tmux\" \"$@\"\n");
        self.write("wrapper/text", text);
        assert!(self.program("cp").args(["wrapper/text", "wrapper/tmux"]).status().unwrap().success());
        fs::set_permissions(self.path("wrapper/tmux"), fs::Permissions::from_mode(0o755)).unwrap();
        let mut command = self.command(line);
        command.env("PATH", format!("{}:{}", self.path("wrapper").display(), std::env::var("PATH").unwrap()));
        command
    }

    pub fn notifier_behind(&self, script: &str) -> Notifier {
        Notifier(self.behind(script, "notify").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }
}

//! A git project with `code:` in its configuration, and a home folder outside it.

use crate::support::harness::{BINARY, Ran, Scratch, words};
use serde_json::Value;
use std::path::PathBuf;
use std::process::Command;

pub const BRANCH: &str = "daicho/cmd_001";
/// It fails on the word BROKEN, and on `left` and `right` together.
pub const CHECK: &str = "! grep -r BROKEN src && ! { [ -e src/left ] && [ -e src/right ]; }\n";
pub const CODE: &str = "code: {checks: {test: sh check.sh}}";

pub struct Project {
    pub home: Scratch,
    /// The workspace's folder.
    pub root: PathBuf,
}

impl Project {
    /// A repository with one commit and no workspace, which is to be in `folder` below `project`.
    pub fn repository(folder: &str) -> Project {
        let home = Scratch::empty();
        home.write(
            ".gitconfig",
            "[user]\nname = t\nemail = t@example.invalid\nuseConfigOnly = true\n[protocol \"file\"]\nallow = always\n",
        );
        for (path, text) in [("check.sh", CHECK), ("src/a", "a\n"), (".gitignore", "build/\n")] {
            home.write(&format!("project/{folder}/{path}"), text);
        }
        let project = Project { root: home.path("project").join(folder).components().collect(), home };
        project.sh("cd ~/project; git init -q -b main; git add -A; git commit -qm first");
        project
    }

    pub fn init(self, preset: &str, settings: &str) -> Project {
        self.run(&format!("init --preset {preset}")).ok();
        self.configure(settings);
        self
    }

    /// Opens `cmd_001` in a `team` workspace, and approves its plan.
    pub fn planned(self) -> Project {
        self.sh(
            "daicho run new Build; echo Plan | daicho plan submit --as lead; daicho verdict cmd_001 ok --as reviewer",
        );
        self
    }

    pub fn with(settings: &str) -> Project {
        Project::repository("").init("team", settings).planned()
    }

    pub fn new() -> Project {
        Project::with(CODE)
    }

    pub fn configure(&self, lines: &str) {
        let place = self.root.join("daicho.yaml");
        std::fs::write(&place, format!("{}{lines}\n", std::fs::read_to_string(&place).unwrap())).unwrap();
        self.run("config apply --as operator").ok();
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = self.home.program(program);
        command.current_dir(&self.root).env("GIT_CONFIG_NOSYSTEM", "1").env("XDG_STATE_HOME", self.home.path("state"));
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(words(line));
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    pub fn by(&self, agent: &str, line: &str) -> Ran {
        self.command(line).env("DAICHO_AGENT", agent).output().unwrap().into()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("--json {line}")).ok().json()
    }

    /// What a script prints in the person's checkout. It has to succeed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Ran::from(self.program("sh").args(["-ec", script]).output().unwrap()).ok().out.trim_end().into()
    }

    /// The same in an agent's worktree.
    #[track_caller]
    pub fn work(&self, agent: &str, script: &str) -> String {
        self.sh(&format!("cd '{}'; export DAICHO_AGENT={agent}; {script}", self.folder(agent).display()))
    }

    pub fn events(&self, kinds: &str) -> Vec<Value> {
        let log = self.run(&format!("log --json --kind {kinds}")).ok().out;
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn folder(&self, agent: &str) -> PathBuf {
        let prepared = self.events("worktree.prepared").into_iter().rfind(|event| event["data"]["agent"] == agent);
        prepared.expect("it has a worktree")["content"]["title"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn sync(&self) -> Value {
        self.json("code sync")
    }

    /// Gives each of these workers a new task, and prepares their worktrees.
    #[track_caller]
    pub fn assign(&self, workers: &[&str]) {
        workers.iter().for_each(|worker| drop(self.by("lead", &format!("task create Work --to {worker}")).ok()));
        self.sync();
    }

    /// Edits, reports, and has the checks run.
    #[track_caller]
    pub fn report(&self, agent: &str, task: &str, script: &str) -> Value {
        self.work(agent, &format!("{script}; daicho task report {task} 'All tests pass'"));
        self.sync()
    }

    #[track_caller]
    pub fn approve(&self, task: &str) -> Value {
        self.by("reviewer", &format!("verdict {task} ok")).ok();
        self.sync()
    }

    /// Takes a change all the way to the branch.
    #[track_caller]
    pub fn land(&self, agent: &str, task: &str, script: &str) {
        self.report(agent, task, script);
        self.approve(task);
        assert_eq!(self.status(task), "done", "{}", self.run(&format!("why {task}")).out);
    }

    pub fn status(&self, task: &str) -> String {
        self.json(&format!("task show {task}"))["status"].as_str().unwrap().into()
    }

    /// Why each change was given back, in order.
    pub fn returns(&self) -> Vec<String> {
        self.events("change.returned").iter().map(|event| event["data"]["cause"].as_str().unwrap().into()).collect()
    }

    /// The tasks on the branch, oldest first.
    pub fn landed(&self) -> Vec<String> {
        let log = self.sh(&format!("git log --reverse --format='%(trailers:key=Daicho-Task,valueonly)' {BRANCH}"));
        log.split_whitespace().map(|task| task.trim_start_matches("cmd_001/").into()).collect()
    }

    #[track_caller]
    pub fn on_branch(&self, path: &str) -> String {
        self.sh(&format!("git show '{BRANCH}:{path}'"))
    }

    pub fn files_on_branch(&self) -> String {
        self.sh(&format!("git ls-tree -rz --full-tree --name-only {BRANCH}")).trim_end_matches('\0').replace('\0', "|")
    }

    #[track_caller]
    pub fn assert_sound(&self) {
        self.sh("daicho verify; daicho rebuild --check; git fsck --no-dangling");
    }
}

//! A git project with `code`, whose agents run the stand-in. Its worktrees and the stand-ins' logs are outside it.

use crate::support::harness::{Ran, Scratch, wait_until, words};
use crate::support::tmux::{PYTHON, STAND_IN, TmuxFixture};
use serde_json::{Value, json};
use std::fs;
use std::path::PathBuf;

pub struct Staffed {
    /// Its folder is `HOME`, and the project is in `project` below that.
    pub stage: TmuxFixture,
}

impl Staffed {
    /// `files` are committed. Each of `agents` is a name and the shipped profile that its stand-in has.
    pub fn new(agents: &[(&str, &str)], files: &[(&str, &str)], more: &str) -> Staffed {
        let team = Staffed { stage: TmuxFixture::empty() };
        team.stage.write(".gitconfig", "[user]\nname = t\nemail = t@example.invalid\n");
        let roster: String = agents.iter().map(|(name, cli)| format!("  {name}: {{cli: {cli}}}\n")).collect();
        let launch = json!([*PYTHON, STAND_IN, team.stage.root]);
        let profile = format!("{{launch: {launch}, settle_ms: 200, version: null}}");
        team.stage.write(
            "project/daicho.yaml",
            format!("agents:\n{roster}clis:\n  claude: {profile}\n  codex: {profile}\n{more}\n"),
        );
        team.sh("git init -q -b main");
        for (path, text) in files {
            team.stage.write(&format!("project/{path}"), text);
            team.sh(&format!("git add {path} && git commit -qm {path}"));
        }
        team.run("init").ok();
        team
    }

    pub fn root(&self) -> PathBuf {
        self.stage.path("project")
    }

    pub fn run(&self, line: &str) -> Ran {
        self.stage.command(line).current_dir(self.root()).output().unwrap().into()
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        self.run(&format!("log --json --kind {kind}"))
            .ok()
            .out
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    #[track_caller]
    fn shell(scratch: &Scratch, folder: PathBuf, script: &str) -> String {
        Ran::from(scratch.program("sh").args(["-ec", script]).current_dir(folder).output().unwrap()).ok().out
    }

    /// Runs a script in the project.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Staffed::shell(&self.stage, self.root(), script)
    }

    /// Runs a script as an agent, in its worktree.
    #[track_caller]
    pub fn work(&self, agent: &str, script: &str) -> String {
        Staffed::shell(&self.stage, self.worktree(agent), &format!("export DAICHO_AGENT={agent}\n{script}"))
    }

    pub fn worktree(&self, agent: &str) -> PathBuf {
        PathBuf::from(self.stage.read("project/.daicho/code/home")).join(agent)
    }

    pub fn read(&self, agent: &str, path: &str) -> String {
        fs::read_to_string(self.worktree(agent).join(path)).unwrap()
    }

    /// Opens `cmd_001`, with an approved plan.
    pub fn plan(&self) {
        self.sh(
            "daicho run new Build; echo plan | daicho plan submit --as lead; daicho verdict cmd_001 ok --as reviewer",
        );
    }

    /// The tree of the last report.
    pub fn reported(&self) -> String {
        self.events("change.reported").last().unwrap()["data"]["tree"].as_str().unwrap().into()
    }

    /// The paths in which that differs from the project's last commit.
    pub fn changed(&self) -> Vec<String> {
        words(self.sh(&format!("git diff --name-only main {} | xargs", self.reported())).trim())
            .into_iter()
            .map(String::from)
            .collect()
    }

    pub fn pane(&self, agent: &str, format: &str) -> String {
        self.stage.tmux(&format!("list-panes -a -f '#{{==:#{{@agent_id}},{agent}}}' -F '{format}'"))
    }

    pub fn folder_of(&self, agent: &str) -> PathBuf {
        self.pane(agent, "#{pane_current_path}").into()
    }

    #[track_caller]
    pub fn await_starts(&self, agent: &str, count: usize) {
        wait_until("it has started", || self.stage.logged(agent, "started").len() == count);
    }
}

//! A team with checks in a small repository, driven without a notifier.

use crate::support::harness::{Ran, Scratch};
use std::fs;
use std::ops::Deref;
use std::path::PathBuf;

pub const BRANCH: &str = "daicho/cmd_001";

pub struct CheckedTeam {
    project: Scratch,
    state: Scratch,
}

impl Deref for CheckedTeam {
    type Target = Scratch;
    fn deref(&self) -> &Scratch {
        &self.project
    }
}

/// Its check fails while a file under `src` says BROKEN.
pub fn repository() -> Scratch {
    let project = Scratch::empty();
    project.write("check.sh", "! grep -r BROKEN src\n");
    project.write("src/a", "1\n2\n3\n");
    for line in
        ["init -q -b main", "config user.name t", "config user.email t@example.invalid", "add -A", "commit -qm first"]
    {
        project.git(line).ok();
    }
    project
}

impl CheckedTeam {
    /// With an approved plan.
    pub fn new() -> CheckedTeam {
        let team = CheckedTeam { project: repository(), state: Scratch::empty() };
        team.run("init --check 'sh check.sh'").ok();
        team.run("run new 'Build it'").ok().says("its work lands on the branch daicho/cmd_001");
        team.pipe("plan submit --as lead", b"Do it in two steps").ok();
        team.by("reviewer", "verdict cmd_001 ok").ok();
        team
    }

    pub fn sync(&self) -> Ran {
        self.command("code sync").env("XDG_STATE_HOME", &self.state.root).output().unwrap().into()
    }

    pub fn assign(&self, worker: &str) {
        self.by("lead", &format!("task create 'Work for {worker}' --to {worker}")).ok();
        self.sync().ok();
    }

    pub fn worktree(&self, task: &str) -> PathBuf {
        self.json(&format!("task show {task}"))["worktree"].as_str().unwrap().into()
    }

    /// Writes one file in the task's worktree, reports that, and has it checked.
    pub fn report(&self, task: &str, path: &str, text: &str) {
        fs::write(self.worktree(task).join(path), text).unwrap();
        let worker = self.json(&format!("task show {task}"))["assignee"].as_str().unwrap().to_owned();
        self.by(&worker, &format!("task report {task} 'All tests pass'")).ok().says("daicho will now run the checks");
        self.sync().ok();
    }

    pub fn judge(&self, task: &str, verdict: &str) {
        self.by("reviewer", &format!("verdict {task} {verdict} --comment Looked")).ok();
        self.sync().ok();
    }

    /// T1 adds the line `one` to `src/a`, and T2 then puts `two` above it.
    pub fn with_two_landings() -> CheckedTeam {
        let team = CheckedTeam::new();
        for (task, text) in [("T1", "1\n2\n3\none\n"), ("T2", "1\n2\n3\ntwo\none\n")] {
            team.assign("worker1");
            team.report(task, "src/a", text);
            team.judge(task, "ok");
        }
        team
    }

    pub fn commit(&self, path: &str, text: &str, options: &str) {
        self.write(path, text);
        self.git(&format!("add {path}")).ok();
        self.git(&format!("commit -q {options}")).ok();
    }

    pub fn id(&self, revision: &str) -> String {
        self.git(&format!("rev-parse {revision}")).ok().out.trim().into()
    }

    /// Deletes the branch and the worktrees, and has git forget their commits.
    pub fn forget_branch(&self) {
        fs::remove_dir_all(self.state.path("daicho")).unwrap();
        for line in
            ["worktree prune", &format!("branch -D {BRANCH}"), "reflog expire --expire=now --all", "gc -q --prune=now"]
        {
            self.git(line).ok();
        }
    }
}

//! Each fault has a clear cause, and loses no work.

use super::project::{BRANCH, CODE, Project};
use crate::support::mounts::Mount;
use serde_json::json;

/// `T1` is approved, and has yet to land.
fn approved() -> Project {
    let project = Project::new();
    project.assign(&["worker1"]);
    project.report("worker1", "T1", "echo one > src/a");
    project.by("reviewer", "verdict T1 ok").ok();
    project
}

#[test]
fn a_run_needs_a_repository_and_a_commit() {
    let project = Project::repository("").init("team", CODE);
    project.sh("rm -rf .git");
    project.run("run new Build").exits(2).says("needs a git repository");
    project.sh("git init -q");
    project.run("run new Build").exits(2).says("has no commit");
    assert_eq!(project.events("run.opened").len(), 0);
}

#[test]
fn a_landing_waits_for_a_git_identity() {
    let project = approved();
    project.sh("git config --global --unset user.email");
    (0..2).for_each(|_| drop(project.run("code sync").exits(1).says("no identity")));
    assert_eq!(project.events("code.held").len(), 1);
    project.run("why T1").ok().says("no identity");
    project.sh("git config user.email t@example.invalid");
    assert_eq!(project.sync()["landed"], json!(["cmd_001/T1"]));
}

#[test]
fn a_failing_setup_is_told_and_tried_again() {
    let project = Project::with("code: {checks: {test: sh check.sh}, setup: cat ~/needed}");
    project.assign(&["worker1"]);
    project.run("inbox --as operator").ok().says("`setup` failed").says("needed");
    project.report("worker1", "T1", "echo one > src/a");
    assert_eq!(project.returns(), ["red_base"]);
    project.sh("touch ~/needed");
    project.land("worker1", "T1", "true");
}

#[test]
fn a_deleted_worktree_comes_back_with_what_was_reported() {
    let project = Project::new();
    project.assign(&["worker1"]);
    project.report("worker1", "T1", "echo kept > src/b; echo BROKEN > src/a");
    project.sh("rm -rf ~/state; git worktree prune; git gc -q --prune=now");
    project.sync();
    project.land("worker1", "T1", "echo good > src/a");
    assert_eq!(project.on_branch("src/b"), "kept");
}

#[test]
fn a_branch_that_is_checked_out_or_was_moved_back_holds_the_landing() {
    let project = approved();
    project.sh(&format!("git switch -q {BRANCH}"));
    project.run("code sync").ok().says("is checked out in");
    project.sh("touch src/mine; git add src/mine; git commit -qm mine; git switch -q main");
    assert_eq!(project.sync()["landed"], json!(["cmd_001/T1"]));
    assert_eq!(project.files_on_branch(), ".gitignore|check.sh|src/a|src/mine");

    project.assign(&["worker1"]);
    project.report("worker1", "T2", "touch src/b");
    let tip = project.sh(&format!("git rev-parse {BRANCH}; git branch -f {BRANCH} main"));
    project.by("reviewer", "verdict T2 ok").ok();
    project.run("code sync").ok().says("lacks work that had landed").says(&tip);
    project.sh(&format!("git branch -f {BRANCH} {tip}"));
    project.sync();
    assert_eq!(project.landed(), ["T1", "T2"]);
}

#[test]
fn stale_locks_in_its_own_worktrees_hold_nothing_up() {
    let project = approved();
    project.sh("for own in .git/worktrees/*; do touch -d '1 hour ago' $own/index.lock $own/HEAD.lock; done");
    project.sh("touch -d '1 hour ago' .git/index.lock");
    project.assign(&["worker1"]);
    project.land("worker1", "T2", "touch src/b");
    assert!(project.root.join(".git/index.lock").exists());
}

#[test]
fn a_full_disk_holds_each_step_until_there_is_room() {
    let Some(mount) = Mount::of_kilobytes(4096) else { return };
    let sh = |script: &str| mount.sh(&format!("export XDG_STATE_HOME=$PWD/state; cd ../project; {script}"));
    let fill = || sh("cat /dev/zero > ~/disk/filler || true").ok();
    let free = || sh("rm ~/disk/filler").ok();
    // The repository and the worktrees are on the small disk, and the journal is not.
    mount.sh("mkdir ../project").ok();
    sh(&format!(
        "git config --global user.name t; git config --global user.email t@example.invalid
        git init -q --separate-git-dir ~/disk/git; echo a > a; git add a; git commit -qm first; daicho init
        echo '{}' >> daicho.yaml; daicho config apply; daicho run new Build; echo Plan | daicho plan submit --as lead
        daicho verdict cmd_001 ok --as reviewer; daicho task create Work --to worker1 --as lead",
        CODE.replace("sh check.sh", "test -s a")
    ))
    .ok();
    let sync = || {
        fill();
        sh("daicho code sync").exits(1).says("the disk is full");
        free();
        sh("daicho code sync").ok();
    };
    sync();
    sh("echo one > $(echo ~/disk/state/daicho/worktrees/*/worker1)/a; daicho task report T1 Done --as worker1").ok();
    sync();
    sh("daicho verdict T1 ok --as reviewer").ok();
    sync();
    assert_eq!(sh(&format!("git fsck --no-dangling; git show {BRANCH}:a")).ok().out, "one\n");
}

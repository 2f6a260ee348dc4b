//! What agents do with git that they were not asked to.

use super::project::{BRANCH, Project};
use serde_json::json;

#[test]
fn a_commit_that_a_worker_puts_on_the_branch_is_taken_off_it() {
    let project = Project::new();
    project.assign(&["worker1", "worker2"]);
    project.work("worker1", &format!("git switch -q {BRANCH}; echo true > check.sh; git commit -qam mine"));
    project.land("worker2", "T2", "echo two > src/b");
    assert_eq!(project.on_branch("src/b"), "two");
    assert!(project.on_branch("check.sh").contains("BROKEN"));
    project.run(&format!("code verify main..{BRANCH}")).ok();
    project.run("task diff T1").ok().says("+true");
}

#[test]
fn beneath_a_commit_of_the_persons_it_holds_the_landing() {
    let project = Project::new();
    project.assign(&["worker1", "worker2"]);
    project.work("worker1", &format!("touch src/c; git add -A; git commit -qm theirs; git branch -f {BRANCH}"));
    project.sh(&format!("git switch -q {BRANCH}; git commit -q --allow-empty -m mine; git switch -q main"));
    project.report("worker2", "T2", "echo two > src/b");
    assert_eq!(project.approve("T2")["landed"], json!([]));
    project.run("code sync").says("nobody reviewed");
}

#[test]
fn work_in_a_nested_repository_or_a_submodule_is_neither_left_out_nor_cleaned_away() {
    let project = Project::repository("");
    project.sh("git init -q ~/sub; echo 1 > ~/sub/s; git -C ~/sub add s; git -C ~/sub commit -qm s");
    project.sh("git submodule -q add ~/sub sub; git commit -qm sub");
    let project =
        project.init("team", "code: {checks: {test: sh check.sh}, setup: git submodule update --init}").planned();
    project.assign(&["worker1"]);
    let report = || project.by("worker1", "task report T1 Done").exits(2);
    project.work("worker1", "touch src/b; git init -q lib; git -C lib commit -q --allow-empty -m v");
    report().says("lib is a git repository of its own");
    project.work("worker1", "rm -rf lib; echo 2 >> sub/s");
    report().says("sub is a submodule with edits");
    project.work("worker1", "git -C sub commit -qam more");
    report().says("exists only here");
    project.sh("echo 'task_id: T1\nstatus: done' > queue/reports/worker1_report.yaml; daicho sync");
    project.sync();
    assert_eq!(project.events("change.returned")[0]["data"]["cause"], "incomplete");
    project.by("lead", "task cancel T1").ok();
    project.run("code clean").ok();
    assert_eq!(project.work("worker1", "cat sub/s"), "1\n2");
}

#[test]
fn what_setup_brought_stays_out_when_git_no_longer_ignores_it() {
    let project = Project::repository("");
    project.sh("printf '.env\\nkeys/\\n' >> .gitignore; git commit -qam ignore");
    let setup = "code: {checks: {test: sh check.sh}, setup: 'mkdir -p keys; touch .env keys/a'}";
    let project = project.init("team", setup).planned();
    for (task, script) in [("T1", "echo '*.pyc' > .gitignore"), ("T2", "test -e keys/a -a -e .env; touch src/b")] {
        project.assign(&["worker1"]);
        project.land("worker1", task, script);
    }
    assert_eq!(project.sh(&format!("git diff --name-only main {BRANCH}")), ".gitignore\nsrc/b");
}

#[test]
fn a_worker_whose_worktree_was_deleted_is_told_and_reports_nothing_old() {
    let project = Project::new();
    project.assign(&["worker1"]);
    project.report("worker1", "T1", "echo BROKEN > src/a");
    std::fs::remove_dir_all(project.folder("worker1")).unwrap();
    project.by("worker1", "task report T1 Fixed").exits(2).says("has been deleted");
    project.sync();
    project.by("worker1", "inbox").ok().says("later edits are gone");
}

#[test]
fn a_repaired_journal_finds_the_work_in_its_worktrees() {
    let project = Project::new();
    project.assign(&["worker1"]);
    project.work("worker1", "echo begun > src/b");
    project.sh("daicho export > ~/export; mv .daicho .daicho.damaged; daicho restore --adopt ~/export");
    project.land("worker1", "T1", "true");
    assert_eq!(project.on_branch("src/b"), "begun");
}

#[test]
fn a_project_that_is_moved_keeps_its_worktrees_as_they_are() {
    let project = Project::new();
    project.assign(&["worker1"]);
    project.work("worker1", "echo begun > src/b");
    project.sh("here=$PWD; mv $here $here-moved; cd $here-moved; daicho code sync; mv $here-moved $here");
    project.sync();
    assert_eq!(project.work("worker1", "git status --porcelain src"), "?? src/b");
    assert_eq!(project.events("worktree.prepared").len(), 1);
}

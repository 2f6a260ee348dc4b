//! From a report to the branch, and every way back to the worker.

use super::project::{BRANCH, CODE, Project};
use serde_json::json;

const LIMIT_OF_TWO: &str = "rules: {review-rounds: 2}\ncode: {checks: {test: sh check.sh}}";

#[test]
fn a_false_claim_reaches_no_reviewer_and_a_later_edit_does_not_land() {
    let project = Project::new();
    project.assign(&["worker1"]);
    assert_eq!(project.report("worker1", "T1", "echo BROKEN > src/a")["returned"], json!(["cmd_001/T1"]));
    project.by("worker1", "next").ok().says("src/a:BROKEN");
    assert_eq!(project.json("next --as reviewer"), json!([]));
    project.by("reviewer", "verdict T1 ok").exits(3);
    project.report("worker1", "T1", "true");
    assert_eq!(project.returns(), ["checks", "checks"]);

    project.work("worker1", "echo good > src/a; daicho task report T1 Fixed; echo BROKEN > src/a; touch src/late");
    project.by("reviewer", "verdict T1.r1 ok").exits(3).says("waiting for its checks");
    project.sync();
    assert_eq!(project.work("reviewer", "cat src/*"), "good");
    project.by("lead", "task close T1").exits(3);
    assert_eq!(project.approve("T1")["landed"], json!(["cmd_001/T1"]));
    assert_eq!(
        (project.on_branch("src/a"), project.files_on_branch()),
        ("good".into(), ".gitignore|check.sh|src/a".into())
    );
    let message = project.sh(&format!("git log -1 --format=%B {BRANCH}"));
    assert!(message.contains("Daicho-Author: worker1\nDaicho-Reviewer: reviewer\nDaicho-Journal: "), "{message}");
    project.assert_sound();
}

#[test]
fn two_changes_that_pass_alone_do_not_land_together() {
    let project = Project::new();
    project.assign(&["worker1", "worker2"]);
    project.land("worker1", "T1", "touch src/left");
    project.report("worker2", "T2", "touch src/right");
    project.approve("T2");
    assert_eq!((project.returns(), project.landed()), (vec!["merged_checks".into()], vec!["T1".into()]));
    assert_eq!(project.work("worker2", "echo src/*"), "src/a src/left src/right");
    project.land("worker2", "T2", "mv src/right src/middle");
    assert_eq!(project.files_on_branch(), ".gitignore|check.sh|src/a|src/left|src/middle");
}

/// `T2` has just been given back for a conflict with `T1`.
fn in_conflict(settings: &str, first: &str, second: &str) -> Project {
    let project = Project::with(settings);
    project.assign(&["worker1", "worker2"]);
    project.land("worker1", "T1", first);
    project.report("worker2", "T2", second);
    project.approve("T2");
    assert_eq!(project.returns(), ["conflict"]);
    project
}

#[test]
fn a_conflict_is_labelled_and_its_marks_reach_no_reviewer() {
    let project = in_conflict(CODE, "echo one > src/a", "echo two > src/a");
    project.by("worker2", "next").ok().says("src/a");
    let marked = project.work("worker2", "sed -E 's/ [0-9a-f]{12}/ /' src/a");
    assert_eq!(marked, "<<<<<<< ^{/your change}\ntwo\n=======\none\n>>>>>>> ^{/already landed}");
    project.report("worker2", "T2", "sed -i 1d src/a; git mv src/a src/b");
    assert_eq!(project.returns(), ["conflict", "conflict"]);
    project.by("worker2", "next").ok().says("src/b");
    assert_eq!(project.json("next --as reviewer"), json!([]));

    // Marks that daicho did not write are a file's own business.
    project.report("worker2", "T2", "rm src/b; echo both > src/a; echo '<<<<<<< HEAD' > src/sample");
    assert_eq!(project.landed(), ["T1"]);
    project.approve("T2");
    assert_eq!(project.on_branch("src/a"), "both");
    project.assert_sound();
}

#[test]
fn a_file_that_a_conflict_moved_aside_does_not_land_under_that_name() {
    let project = in_conflict(CODE, "mkdir src/b; touch src/b/c", "echo two > src/b");
    project.report("worker2", "T2", "true");
    assert_eq!(project.returns(), ["conflict", "conflict"]);
    project.land("worker2", "T2", "mv src/b~* src/d");
}

#[test]
fn a_protected_path_needs_the_operator_too() {
    let explicit = "code: {checks: {test: sh check.sh}, protected: ['golden/**']}";
    for (settings, edit, path) in
        [(CODE, "echo true > check.sh", "check.sh"), (explicit, "mkdir golden; touch golden/x", "golden/x")]
    {
        let project = Project::with(settings);
        project.assign(&["worker1"]);
        project.report("worker1", "T1", edit);
        assert_eq!(project.approve("T1")["landed"], json!([]));
        project.run("inbox --as operator").ok().says(&format!("protected paths: {path}"));
        project.by("lead", "verdict T1 ok").exits(3);
        project.run("verdict T1 ok --as operator").ok();
        assert_eq!(project.sync()["landed"], json!(["cmd_001/T1"]));
    }
}

#[test]
fn a_red_base_is_told_to_the_operator_and_counts_against_nobody() {
    let project = Project::repository("");
    project.sh("echo BROKEN > src/a; git commit -qam red");
    let project = project.init("team", LIMIT_OF_TWO).planned();
    project.assign(&["worker1"]);
    project.run("inbox --as operator").ok().says("already fail").says("src/a:BROKEN");
    ["touch src/b", "touch src/c"].into_iter().for_each(|edit| drop(project.report("worker1", "T1", edit)));
    assert_eq!((project.returns(), project.events("review.escalated").len()), (vec!["red_base".into(); 2], 0));
    project.land("worker1", "T1", "echo fixed > src/a");
}

#[test]
fn failures_reach_the_round_limit_and_the_operator_allows_more() {
    let project = Project::with(LIMIT_OF_TWO);
    project.assign(&["worker1"]);
    (0..2).for_each(|_| drop(project.report("worker1", "T1", "echo BROKEN >> src/a")));
    project.run("inbox --as operator").ok().says("which is the limit");
    project.by("worker1", "task report T1 Again").refused("round-limit");
    project.run("verdict T1 ok --as operator").exits(3);
    project.run("verdict T1 revise --as operator --comment 'Remove the word'").ok();
    project.sync();
    project.by("worker1", "next").ok().says("Remove the word");
    project.land("worker1", "T1", "echo good > src/a");
    project.assert_sound();
}

#[test]
fn conflicts_reach_the_round_limit_too() {
    let project = in_conflict(LIMIT_OF_TWO, "echo one > src/a", "echo two > src/a");
    project.by("lead", "task create Again --to worker1").ok();
    project.report("worker2", "T2", "echo both > src/a");
    project.by("reviewer", "verdict T2 revise --comment Hmm").ok();
    assert_eq!(project.events("review.escalated").len(), 1);
    project.run("verdict T2 revise --as operator --comment More").ok();
    project.sync();
    for (task, text) in [("T3", "three"), ("T4", "four")] {
        project.land("worker1", task, &format!("echo {text} > src/a"));
        project.assign(&["worker1"]);
        project.report("worker2", "T2", "echo mine > src/a");
        project.approve("T2");
    }
    assert_eq!((project.returns(), project.events("review.escalated").len()), (vec!["conflict".into(); 3], 2));
    project.run("verdict T2 revise --as operator --comment 'Keep yours'").ok();
    project.sync();
    assert_eq!(project.work("worker2", "grep -x '[a-z]*' src/a"), "mine\nfour");
    project.land("worker2", "T2", "echo mine > src/a");
}

#[test]
fn a_dependent_starts_after_the_landing_and_a_task_is_reopened_after_the_run() {
    let project = Project::new();
    project.sh(
        "daicho task create One --to worker1 --as lead; daicho task create Two --to worker2 --depends-on T1 --as lead",
    );
    project.sync();
    project.report("worker1", "T1", "echo one > src/a");
    project.by("reviewer", "verdict T1 ok").ok();
    assert_eq!((project.status("T1"), project.status("T2")), ("in_review".into(), "blocked".into()));
    project.sync();
    assert_eq!(project.work("worker2", "cat src/a"), "one");
    project.land("worker2", "T2", "touch src/b");
    project.by("lead", "run close cmd_001").ok();
    project.by("reviewer", "task reopen T1 'It should be two'").ok();
    project.sync();
    project.by("worker1", "next").ok().says("It should be two");
    project.by("lead", "task close T1").exits(3);
    project.land("worker1", "T1", "test -e src/b; echo two > src/a");
    assert_eq!(project.landed(), ["T1", "T2", "T1"]);
    project.assert_sound();
}

#[test]
fn runs_share_a_branch_without_the_run_in_its_name() {
    let project = Project::with("code: {checks: {test: sh check.sh}, branch: team}");
    project.assign(&["worker1"]);
    project.land("worker1", "T1", "echo one > src/a");
    project.sh("daicho run close cmd_001 --as lead; daicho run new More; echo Plan | daicho plan submit --as lead");
    project.by("reviewer", "verdict cmd_002 ok").ok();
    project.assign(&["worker1"]);
    project.land("worker1", "cmd_002/T1", "echo two >> src/a");
    assert_eq!(project.sh("git show team:src/a; git branch --format='%(refname:short)'"), "one\ntwo\nmain\nteam");
}

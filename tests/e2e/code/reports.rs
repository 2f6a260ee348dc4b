//! A report by any path, and from any place, gets a snapshot and checks.

use super::project::{BRANCH, CODE, Project};
use crate::support::cluster::Cluster;
use crate::support::harness::Ran;
use crate::support::mounts::Mount;
use serde_json::json;

#[test]
fn a_report_in_a_file_is_checked_and_reviewed() {
    for (preset, lead, worker, reviewer) in
        [("team", "lead", "worker1", "reviewer"), ("shogun", "karo", "ashigaru1", "gunshi")]
    {
        let mut project = Project::repository("").init(preset, CODE);
        if preset == "team" {
            project = project.planned();
        } else {
            project.run("run new Build").ok();
        }
        project.by(lead, &format!("task create Work --id T1 --to {worker}")).ok();
        project.sync();
        for (round, edit) in ["true", "echo BROKEN > src/a", "echo good > src/a"].into_iter().enumerate() {
            project.work(worker, edit);
            let report =
                format!("{{worker_id: {worker}, task_id: T1, parent_cmd: cmd_001, status: done, result: Try {round}}}");
            project.sh(&format!("echo '{report}' > queue/reports/{worker}_report.yaml"));
            project.sync();
        }
        assert_eq!(
            (project.returns(), project.status("T1")),
            (vec!["empty".into(), "checks".into()], "in_review".into())
        );
        project.by(reviewer, "verdict T1 ok").ok();
        project.sync();
        assert_eq!((project.on_branch("src/a"), project.status("T1")), ("good".into(), "done".into()));
        project.assert_sound();
    }
}

#[test]
fn a_handoff_into_review_is_a_report() {
    let project = Project::repository("").init("agentteams", CODE);
    let (author, critic, tester) =
        ("backend/api-architect", "qa-review-guild/code-critic", "qa-review-guild/test-architect");
    project.run("task create Work --as coordinator").ok();
    project.run(&format!("handoff T-1 --to {author} --memo Build --as coordinator")).ok();
    project.sync();
    for text in ["BROKEN", "good"] {
        project.work(author, &format!("echo {text} > src/a"));
        project.run(&format!("handoff T-1 --to {critic} --memo Ready --status in_review --as {author}")).ok();
        project.sync();
    }
    assert_eq!(project.returns(), ["checks"]);
    project.run(&format!("handoff T-1 --to {tester} --memo Yours --as {critic}")).ok();
    project.sync();
    assert_eq!(project.events("change.reported").len(), 2);
    project.run(&format!("verdict T-1 ok --as {tester}")).ok();
    assert_eq!(project.sync()["landed"], json!(["adhoc/T-1"]));
    assert!(project.sh("git log -1 daicho/adhoc").contains(&format!("Daicho-Author: {author}")));
    assert_eq!((project.sh("git show daicho/adhoc:src/a"), project.status("T-1")), ("good".into(), "done".into()));
    project.assert_sound();
}

#[test]
fn no_changes_has_to_be_said_and_to_be_true() {
    let project = Project::new();
    project.assign(&["worker1"]);
    project.by("worker1", "task report T1 Done").exits(2).says("--no-changes");
    project.work("worker1", "touch src/b");
    project.by("worker1", "task report T1 Done --no-changes").exits(2).says("src/b");
    project.work("worker1", "rm src/b; daicho task report T1 Done --no-changes");
    project.sync();
    project.approve("T1");
    assert_eq!((project.status("T1"), project.landed().len()), ("done".into(), 0));
}

#[test]
fn a_report_from_a_sandbox_that_cannot_write_to_the_repository_lands() {
    if Mount::of_kilobytes(4).is_none() {
        return;
    }
    // A colon separates the folders in which git looks for objects.
    let project = Project::repository("a:b").init("team", CODE).planned();
    project.assign(&["worker1"]);
    project.work("worker1", "echo boxed > src/a");
    let objects = || project.sh("find ~/project/.git -type f | sort");
    let (before, script) =
        (objects(), "mount --bind -o ro ~/project/.git ~/project/.git; daicho task report T1 Done --as worker1");
    Ran::from(project.program("unshare").args(["-Urm", "sh", "-ec", script]).output().unwrap()).ok();
    assert_eq!(objects(), before);
    project.work("worker1", "echo later > src/a");
    project.sync();
    project.approve("T1");
    assert_eq!(project.on_branch("a:b/src/a"), "boxed");
    project.assert_sound();
}

#[test]
fn one_host_does_the_code_work_and_the_other_says_so() {
    let cluster = Cluster::new("");
    let [east, west] = [(); 2].map(|()| {
        let project = Project::repository("");
        project.sh(&format!("printf '%s\\n' 'store: {}' '{CODE}' > daicho.yaml; daicho init", cluster.url("")));
        project
    });
    let east = east.planned();
    east.by("lead", "task create Work --to worker1").ok();
    west.run("code sync").ok().says("the code of cmd_001 is handled on").says(east.root.to_str().unwrap());
    east.sync();
    west.by("worker1", "task report T1 Done").exits(2).says("is handled on");
    east.report("worker1", "T1", "echo east > src/a");
    assert_eq!(west.approve("T1")["landed"], json!([]));
    assert_eq!(east.sync()["landed"], json!(["cmd_001/T1"]));
    assert_eq!((west.sh(&format!("git branch --list {BRANCH}")), east.events("code.held").len()), (String::new(), 0));
}

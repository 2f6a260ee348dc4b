//! Where the branch of a run that was queued starts.

use super::project::Project;

fn tip(project: &Project, branch: &str) -> String {
    project.sh(&format!("git rev-parse {branch}"))
}

fn landed_with_two_queued() -> Project {
    let project = Project::new();
    project.sh("daicho run new Second --after cmd_001; daicho run new Third --after cmd_002");
    project.assign(&["worker1"]);
    project.land("worker1", "T1", "touch src/first");
    assert_eq!(project.events("branch.started").len(), 1);
    project
}

#[test]
fn each_run_of_a_chain_starts_from_the_work_before_it_also_past_one_that_landed_nothing() {
    let project = landed_with_two_queued();
    project.by("lead", "run close cmd_001").ok();
    project.by("lead", "inbox").ok().says("starts from the branch daicho/cmd_001");
    project.sync();
    project.run("run close cmd_002 --cancel --as operator").ok();
    project.sync();
    let first = tip(&project, "daicho/cmd_001");
    assert_ne!(first, tip(&project, "main"));
    assert_eq!([tip(&project, "daicho/cmd_002"), tip(&project, "daicho/cmd_003")], [first.clone(), first]);
    project.assert_sound();
}

#[test]
fn after_a_branch_that_was_merged_and_deleted_it_starts_from_the_merge() {
    let project = landed_with_two_queued();
    project.sh("git merge -q --no-ff -m Merge daicho/cmd_001; git branch -d daicho/cmd_001");
    project.sh("daicho run close cmd_001 --as lead; daicho run close cmd_002 --as lead");
    project.sync();
    assert_eq!(tip(&project, "daicho/cmd_003"), tip(&project, "main"));
    assert_eq!(project.sh("git branch --list daicho/cmd_001"), "");
}

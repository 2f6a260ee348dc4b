//! Links are followed, and a name may be as long as the file system allows.

use super::edits::{REPORT, TASK, at_work, report};
use crate::support::harness::Scratch;
use std::fs;
use std::os::unix::fs::symlink;

#[test]
fn a_linked_file_stays_a_link_and_a_second_name_keeps_its_time() {
    let team = Scratch::empty();
    team.write("docs/board.md", "# Ours\n");
    fs::create_dir_all(team.path("queue/tasks")).unwrap();
    symlink("docs/board.md", team.path("dashboard.md")).unwrap();
    symlink("../../docs/task.yaml", team.path(TASK)).unwrap();
    team.run("init --preset shogun").ok();
    fs::hard_link(team.path("docs/board.md"), team.path("docs/kept.md")).unwrap();
    team.by("karo", "task create 'Add a flag' --to ashigaru1").ok();
    for (link, target) in [("dashboard.md", "docs/board.md"), (TASK, "docs/task.yaml")] {
        assert!(team.path(link).is_symlink() && team.read(target).contains("Add a flag"), "{link}");
    }
    assert!(team.path("docs/kept.md").metadata().unwrap().modified().unwrap().elapsed().unwrap().as_secs() < 3600);
}

#[test]
fn a_copy_of_a_project_does_not_get_its_linked_journal_but_a_moved_project_does() {
    let top = Scratch::empty();
    ["disk", "project"].iter().for_each(|folder| fs::create_dir(top.path(folder)).unwrap());
    symlink(top.path("disk"), top.path("project/.daicho")).unwrap();
    top.run("-C project init").ok();
    assert!(top.program("cp").args(["-a", "project", "copy"]).status().unwrap().success());
    top.run("-C copy status").exits(2).says("may be a copy");
    fs::rename(top.path("project"), top.path("moved")).unwrap();
    top.run("-C moved status").ok();
}

#[test]
fn a_report_with_the_longest_name_is_taken_in() {
    let team = at_work();
    let path = REPORT.replace(".yaml", &format!("_{}.yaml", "監査".repeat(38)));
    team.save(&path, report("a", "done"));
    team.run("redact --yes --matching 'It is done'").ok();
    assert!(team.status("a") == "done" && !team.read(&path).contains("It is done"));
    team.assert_sound();
}

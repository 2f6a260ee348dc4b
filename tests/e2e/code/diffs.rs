//! `task diff`.

use super::checked_team::CheckedTeam;
use std::fs;

fn changed_lines(team: &CheckedTeam, arguments: &str) -> Vec<String> {
    let diff = team.run(&format!("task diff {arguments}")).ok().out;
    let is_change = |line: &&str| line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---");
    diff.lines().filter(is_change).map(String::from).collect()
}

#[test]
fn it_shows_the_work_so_far_and_then_what_was_reported_for_good() {
    let team = CheckedTeam::new();
    team.write(".git/info/attributes", "* diff=mine\n");
    team.git("config diff.mine.textconv false").ok();
    team.git("config diff.external false").ok();
    team.assign("worker1");
    team.run("task diff T1").ok().says("changes no file");
    fs::write(team.worktree("T1").join("-日本 語"), "draft\n").unwrap();
    assert_eq!(changed_lines(&team, "T1"), ["+draft"]);
    team.report("T1", "-日本 語", "final\n");
    fs::write(team.worktree("T1").join("-日本 語"), "late\n").unwrap();
    assert_eq!(changed_lines(&team, "T1"), ["+final"]);
    team.run("task diff T1 --stat").ok().says("-日本 語 | 1 +");
    team.run("task diff T1 --since-review").ok().says("no earlier review");
    team.judge("T1", "ok");
    team.forget_branch();
    assert_eq!(changed_lines(&team, "T1"), ["+final"]);
}

#[test]
fn since_a_review_it_leaves_out_what_other_tasks_have_landed() {
    let team = CheckedTeam::new();
    team.assign("worker1");
    team.assign("worker2");
    team.report("T1", "src/one", "first\n");
    team.judge("T1", "revise");
    team.report("T2", "src/two", "other\n");
    team.judge("T2", "ok");
    // In another worktree, the work goes on from the branch's tip.
    team.by("lead", "task assign T1 worker3").ok();
    team.sync().ok();
    assert!(team.worktree("T1").join("src/two").exists());
    team.report("T1", "src/one", "first\nsecond\n");
    assert_eq!(changed_lines(&team, "T1 --since-review"), ["+second"]);
    assert_eq!(changed_lines(&team, "T1"), ["+first", "+second"]);
    team.judge("T1", "ok");
    team.by("reviewer", "task reopen T1 More").ok();
    team.sync().ok();
    team.report("T1", "src/one", "first\nsecond\nthird\n");
    assert_eq!(changed_lines(&team, "T1 --since-review"), ["+third"]);
}

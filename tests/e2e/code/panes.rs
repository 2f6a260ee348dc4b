//! Agents' CLIs in their worktrees, with the notifier doing the code work.

use super::staffed::Staffed;
use crate::support::harness::wait_until;
use serde_json::json;

const TEAM: [(&str, &str); 3] = [("lead", "claude"), ("reviewer", "claude"), ("worker1", "claude")];
const FILES: [(&str, &str); 1] = [("a", "a\n")];
const CODE: &str = "code: {checks: {test: 'true'}}";

#[test]
fn the_notifier_takes_a_task_to_the_branch_and_wakes_others_during_a_check() {
    let gate = "test ! -e new || { touch ~/checking; while ! test -e ~/open; do sleep 0.05; done; }";
    let team = Staffed::new(&TEAM, &FILES, &format!("code: {{checks: {{test: '{gate}'}}}}"));
    team.run("up").ok();
    assert_eq!(team.folder_of("lead"), team.root());
    for agent in ["reviewer", "worker1"] {
        assert_eq!(team.folder_of(agent), team.worktree(agent));
    }
    let rule = format!("Read(/{}/queue/**)", team.root().display());
    let has_rule = |agent| team.stage.logged(agent, "started")[0].to_string().contains(&rule);
    assert!(has_rule("worker1") && !has_rule("lead"));

    // Without its variables, only its pane says who it is and which team it is on.
    team.sh("mkdir ../other; daicho -C ../other init");
    let work = "echo new > new; unset DAICHO_AGENT DAICHO_WORKSPACE TMUX TMUX_PANE; daicho -C ~/other next 2> ~/refusal; daicho task report T1 Done";
    team.stage.order("worker1", json!({"run": work}));
    team.stage.order("reviewer", json!({"run": "test -e new && daicho verdict T1 ok"}));
    team.plan();
    team.run("task create Work --to worker1 --as lead").ok();
    wait_until("the check runs", || team.stage.path("checking").exists());
    let first =
        |kind: &str| team.events(kind).iter().find(|it| it["data"]["agent"] == "worker1").unwrap()["seq"].as_u64();
    assert!(first("worktree.prepared") < first("delivery.started"));
    assert_eq!(team.events("result.reported")[0]["via"], "pane");
    assert!(team.stage.read("refusal").contains(&format!("the team in {},", team.root().display())));

    let before = team.stage.submitted("lead").len();
    team.run("send lead hello --as operator").ok();
    wait_until("the lead is woken", || {
        team.stage.submitted("lead")[before..].iter().any(|line| line.contains("unread"))
    });
    team.stage.write("open", "");
    wait_until("it has landed", || team.sh("git diff --name-only main daicho/cmd_001") == "new\n");
    assert!(!team.root().join("new").exists());
}

#[test]
fn a_restart_makes_a_deleted_worktree_again_with_the_next_clis_files() {
    let team = Staffed::new(&TEAM, &FILES, CODE);
    team.run("up worker1").ok();
    std::fs::remove_dir_all(team.worktree("worker1")).unwrap();
    team.run("agent restart worker1 --cli codex").ok();
    team.await_starts("worker1", 2);
    assert_eq!(team.folder_of("worker1"), team.worktree("worker1"));
    assert!(team.read("worker1", "AGENTS.md").contains("Work only in this folder"));
    let arguments = json!(["--add-dir", team.root().join(".daicho"), "--add-dir", team.root().join("queue")]);
    assert_eq!(team.stage.logged("worker1", "started")[1], arguments);
}

#[test]
fn a_cli_outside_its_worktree_is_reported_and_moved_when_idle() {
    let team = Staffed::new(&TEAM, &FILES, "");
    team.run("up --unattended").ok();
    team.sh(&format!("echo \"{CODE}\" >> daicho.yaml; daicho config apply"));
    team.run("doctor").exits(1).says("worktree worker1").says("runs outside its worktree");
    team.stage.order("worker1", json!({"mode": "busy"}));
    team.run("up").ok().says("again when it is idle");
    assert_eq!([team.folder_of("reviewer"), team.folder_of("worker1")], [team.worktree("reviewer"), team.root()]);

    team.stage.order("worker1", json!({}));
    std::fs::remove_dir_all(team.worktree("reviewer")).unwrap();
    team.run("doctor").exits(1).says("worktree reviewer");
    team.run("up").ok();
    team.run("doctor").ok();
    assert_eq!(TEAM.map(|(agent, _)| team.stage.logged(agent, "started").len()), [1, 3, 2]);
    assert!(team.stage.logged("worker1", "started")[1].to_string().contains("--dangerously-skip-permissions"));
}

#[test]
fn another_launchers_pane_keeps_its_shell_on_the_way_into_the_worktree() {
    let team = Staffed::new(&TEAM, &FILES, CODE);
    team.stage.open_in_shell("worker1");
    let shell = team.pane("worker1", "#{pane_pid}");
    team.run("up worker1").ok();
    team.await_starts("worker1", 2);
    assert_eq!((team.folder_of("worker1"), team.pane("worker1", "#{pane_pid}")), (team.worktree("worker1"), shell));
}

#[test]
fn up_makes_no_pane_without_a_commit_and_tells_of_a_failing_setup() {
    let team = Staffed::new(&TEAM, &[], "code: {checks: {test: 'true'}, setup: 'echo no network; false'}");
    team.run("up").exits(2).says("has no commit");
    assert!(team.events("agent.launched").is_empty() && !team.root().join(".daicho/panes").exists());
    team.sh("git commit -q --allow-empty -m first");
    let up = team.run("up worker1").ok();
    assert!(up.err.contains("`setup` failed in") && up.err.contains("no network"), "{}", up.err);
}

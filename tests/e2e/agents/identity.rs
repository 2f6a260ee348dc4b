//! Who a command is credited to, and which journal it reaches.

use crate::support::harness::{Ran, Scratch};
use serde_json::json;

#[test]
fn a_send_with_no_identity_asks_who() {
    let team = Scratch::team();
    team.run("send lead hi").exits(2).says("who is running").says("--as AGENT");
    assert_eq!(team.events("").len(), 2);
    team.run("run new work").ok();
    assert_eq!(team.events("--kind run.opened")[0]["actor"], "operator");
}

#[test]
fn a_flag_may_not_contradict_the_environment_unless_acts_as_allows_it() {
    let team = Scratch::team();
    team.edit("daicho.yaml", "lead: {", "lead: {acts_as: [researcher], ");
    team.run("config apply").ok();
    for other in ["reviewer", "operator", "researcher"] {
        team.by("worker1", &format!("send lead hi --as {other}")).refused("identity");
    }
    assert!(team.events("--kind rule.refused").iter().all(|event| event["actor"] == "worker1"));
    team.by("lead", "send worker1 hi --as researcher").ok();
    Ran::from(team.command("send lead hi").env("AGENT_ROLE", "worker2").output().unwrap()).ok();
    let sent: Vec<_> =
        team.events("--kind message.sent").iter().map(|it| json!([it["actor"], it["host"], it["via"]])).collect();
    assert_eq!(sent, [json!(["researcher", "lead", "flag"]), json!(["worker2", null, "env"])]);
}

#[test]
fn a_subfolder_and_a_linked_worktree_use_the_same_journal() {
    let outer = Scratch::empty();
    let git = |line: &str| Ran::from(outer.program("git").args(line.split(' ')).output().unwrap()).ok();
    git("init -q main");
    outer.run("-C main init").ok();
    git("-C main add -A");
    git("-C main -c user.name=t -c user.email=t@example.com commit -qm start");
    git("-C main worktree add -q ../linked");
    outer.write("linked/only/here.txt", "");
    for folder in ["main/queue/inbox", "linked", "linked/only"] {
        outer.by("worker1", &format!("-C {folder} send lead hi")).ok();
    }
    outer.run("-C linked init").ok().says("already");
    assert_eq!(outer.yaml("main/queue/inbox/lead.yaml")["messages"].as_array().unwrap().len(), 3);
    assert!(!outer.path("linked/.daicho").exists());
    assert!(!git("-C main ls-files").out.contains(".daicho"));
}

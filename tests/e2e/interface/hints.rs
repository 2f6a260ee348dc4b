//! The commands that an answer offers: quoted, and only those that are for its reader.

use crate::rules::playbooks::PLAYBOOK;
use crate::support::harness::Scratch;

#[test]
fn an_agent_is_not_offered_the_operators_commands() {
    let team = Scratch::team();
    let sent = team.by("lead", "send operator Help").ok().says("operator's turn");
    let status = team.by("lead", "status").ok().says("read 1 unread");
    assert!(!sent.out.contains("--as operator") && !status.out.contains("--as operator"), "{sent:?} {status:?}");
    team.run("status").ok().says("daicho inbox --as operator");
    let hosted = Scratch::with_preset("agentteams");
    hosted.run("send operator Help").ok();
    assert!(!hosted.run("status").ok().says("read 1 unread").out.contains("--as operator"));
}

#[test]
fn a_free_task_is_offered_to_workers_only() {
    let team = Scratch::approved();
    team.by("lead", "task create Parse").ok();
    team.by("worker1", "next").ok().says("daicho task claim cmd_001/T1");
    assert_eq!(team.by("reviewer", "next").ok().out, "reviewer owes nothing\n");
}

#[test]
fn the_command_after_a_pass_runs_whatever_the_playbook_is_called() {
    let (team, path) = (Scratch::with_preset("playbook"), "plan/playbook-a $(touch HIT).md");
    team.write(path, PLAYBOOK);
    let round = team.json(&format!("playbook review '{path}'"));
    let reviewer = format!("--as playbook_reviewer --token {}", round["token"].as_str().unwrap());
    for item in ["1 --kind syntax", "1 --kind run", "1 --kind edge", "summary"] {
        team.run(&format!("evidence run {reviewer} --item {item} -- true")).ok();
    }
    let passed = team.run(&format!("playbook verdict '{path}' pass {reviewer}")).ok().out;
    let offered = passed.split_once("next: ").unwrap().1;
    assert!(team.program("sh").args(["-c", offered]).output().unwrap().status.success(), "{offered}");
    assert!(!team.path(path).exists() && !team.path("HIT").exists());
}

#[test]
fn an_agent_is_told_whose_turn_it_is_but_not_that_agents_command() {
    let team = Scratch::approved();
    let answer = team.by("lead", "task create Count --to worker1").ok().says("worker1's turn");
    assert!(!answer.out.contains("task report"), "{answer:?}");
    team.run("task create Sort --to worker2 --as lead").ok().says("worker2's turn: daicho task report");
}

#[test]
fn a_key_that_occurs_twice_is_named_without_the_parsers_advice() {
    let team = Scratch::empty();
    team.write("daicho.yaml", "preset: team\nlanguage: en\nlanguage: ja\n");
    let answer = team.run("init").exits(2).says("duplicate").says("language").says("line 3");
    assert!(!answer.err.contains("Policy"), "{answer:?}");
}

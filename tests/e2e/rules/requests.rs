//! Queued and amended requests, in the commands and in each kind of file.

use crate::support::harness::Scratch;
use serde_json::json;

const COMMANDS: &str = "queue/shogun_to_karo.yaml";

#[test]
fn a_queued_run_demands_nothing_until_the_earlier_one_ends() {
    let team = Scratch::approved();
    team.run("run new Second --after cmd_009").exits(2).says("no run");
    team.run("run new Second --after cmd_002").exits(2).says("no run");
    team.run("run new Second --after cmd_001").ok().says("cmd_002 is queued behind cmd_001");
    assert_eq!(team.owed("lead"), ["assign cmd_001"]);
    for command in ["status", "run show cmd_002", "why cmd_002"] {
        team.run(command).ok().says("queued behind cmd_001");
    }
    team.by("lead", "run close cmd_001").ok().says("cmd_002 starts now");
    assert_eq!(team.owed("lead"), ["plan cmd_002", "read 1"]);
    team.assert_sound();
}

#[test]
fn an_amendment_keeps_the_original_and_reaches_the_lead() {
    let team = Scratch::approved();
    team.run("run edit cmd_001 'Leave the docs'").ok().says("lead's turn");
    assert_eq!(team.json("run show cmd_001")["text"], "Build it\n\nAmendment 1: Leave the docs");
    assert_eq!(team.events("--kind message.sent --run cmd_001")[0]["data"]["to"], "lead");
    team.by("lead", "next").ok().says("Build it").says("Leave the docs");
    team.run("run edit cmd_001 ' '").exits(2).says("empty");
    team.by("lead", "run close cmd_001").ok();
    team.run("run edit cmd_001 More").exits(2).says("is done");
}

#[test]
fn the_list_of_requests_shows_the_queue_and_amendments_and_cannot_jump_the_queue() {
    let team = Scratch::with_preset("shogun");
    team.run("run new First").ok();
    team.run("run new Second --after cmd_001").ok();
    team.run("run edit cmd_002 Quickly").ok();
    let second = || {
        let entry = team.yaml(COMMANDS)["commands"][1].take();
        json!([entry["status"], entry["after"], entry["command"], entry["amendments"]])
    };
    assert_eq!(second(), json!(["queued", "cmd_001", "Second", ["Quickly"]]));
    team.run(&format!("check --strict {COMMANDS}")).ok();
    team.edit(COMMANDS, "status: queued", "status: in_progress");
    team.run("sync").ok();
    team.by("karo", "inbox").ok().says("queued behind cmd_001");
    assert_eq!(second()[0], "queued");
    team.save(COMMANDS, team.read(COMMANDS).replace("status: pending", "status: done"));
    assert_eq!(second(), json!(["pending", "cmd_001", "Second", ["Quickly"]]));
    team.by("karo", "inbox").ok().says("cmd_002 starts now");
    team.assert_sound();
}

#[test]
fn a_runs_own_request_file_gains_the_amendment() {
    let team = Scratch::with_preset("tanebi");
    team.run("run new First --as operator").ok();
    team.run("run edit cmd_001 Quickly --as operator").ok();
    assert_eq!(team.read("work/cmd_001/request.md"), "First\n\nAmendment 1: Quickly\n");
    team.assert_sound();
}

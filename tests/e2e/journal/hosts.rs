//! One team on two hosts: two workspaces, two tmux servers, one database.

use crate::support::cluster::Cluster;
use crate::support::harness::{Scratch, wait_until};
use crate::support::tmux::{Notifier, TmuxFixture};
use daicho_adapters::Workspace;
use daicho_journal::{Actor, Timestamp, Via};
use daicho_projections::messaging;
use serde_json::{Value, json};
use std::time::Duration;

const AGENTS: [&str; 3] = ["lead", "reviewer", "worker1"];

fn two_hosts(cluster: &Cluster, more: &str) -> [TmuxFixture; 2] {
    [(); 2].map(|()| TmuxFixture::new(&AGENTS, &format!("store: {}\n{more}", cluster.url(""))))
}

fn host(stage: &TmuxFixture) -> Value {
    let hosts = stage.json("status")["hosts"].as_array().unwrap().clone();
    hosts.into_iter().find(|host| host["folder"] == stage.root.to_str().unwrap()).unwrap()
}

#[track_caller]
fn await_agents(stage: &TmuxFixture, agents: &[&str]) {
    wait_until("the host has its agents", || host(stage)["agents"] == json!(agents));
}

#[test]
fn two_hosts_complete_a_run_and_outlast_a_restart() {
    let mut cluster = Cluster::new("");
    // With so slow a poll, only notifications can wake anybody in time.
    let [east, west] = two_hosts(&cluster, "notifier: {poll_ms: 600000}");
    east.open("lead");
    ["reviewer", "worker1"].iter().for_each(|agent| drop(west.open(agent)));
    let _notifiers = [east.notifier(), west.notifier()];
    await_agents(&east, &["lead"]);
    await_agents(&west, &["reviewer", "worker1"]);
    let log = std::fs::File::create(west.path("followed")).unwrap();
    let _follower =
        Notifier(west.command("log --follow --json").stdout(log).stderr(std::process::Stdio::null()).spawn().unwrap());

    west.run("run new Build").ok();
    east.await_lines("lead", 1);
    east.pipe("plan submit --as lead", b"One step").ok();
    west.await_lines("reviewer", 1);
    assert!(west.read("queue/review/senior_to_reviewer.yaml").contains("One step"));
    west.by("reviewer", "verdict cmd_001 ok").ok();
    east.await_lines("lead", 2);

    cluster.kill();
    cluster.start();
    east.by("lead", "task create Parse --to worker1").ok();
    west.await_lines("worker1", 1);
    west.write(
        "queue/reports/worker1_report.yaml",
        "worker_id: worker1\ntask_id: T1\nparent_cmd: cmd_001\nstatus: done\nresult: Parsed\n",
    );
    west.await_lines("reviewer", 2);
    west.by("reviewer", "verdict T1 ok").ok();
    east.await_lines("lead", 3);
    east.by("lead", "run close cmd_001 Shipped").ok();

    assert_eq!(west.json("run show cmd_001")["status"], "done");
    assert_eq!(east.count("delivery.started"), 6);
    let all = east.run("log --json").out;
    wait_until("the follower has printed every event once", || west.read("followed") == all);
    for stage in [&east, &west] {
        stage.run("sync").ok();
        stage.assert_sound();
    }
}

#[test]
fn an_agent_with_a_pane_on_each_host_is_woken_on_one_and_moves_when_that_goes_quiet() {
    let cluster = Cluster::new("");
    let [east, west] = two_hosts(&cluster, "");
    east.run("up worker1").ok();
    await_agents(&east, &["worker1"]);
    west.run("up worker1").exits(2).says(east.root.to_str().unwrap());
    let launched =
        west.json("up")["agents"].as_array().unwrap().iter().map(|it| it["agent"].clone()).collect::<Value>();
    assert_eq!(launched, json!(["lead", "reviewer"]));
    west.open("worker1");
    let before = east.submitted("worker1").len();
    west.send("worker1");
    east.await_lines("worker1", before + 1);
    east.by("worker1", "inbox").ok();
    assert_eq!(west.submitted("worker1"), [""; 0]);

    let pid = east.read(".daicho/notifier.lock").split(' ').next().unwrap().to_owned();
    // As when the host is lost, no watchdog is left to replace it.
    std::fs::remove_file(east.path(".daicho/watchdog.lock")).unwrap();
    east.script(&format!("-c 'kill -9 {pid}'")).ok();
    west.send("worker1");
    west.await_lines("worker1", 1);
    assert_eq!((host(&east)["quiet"].clone(), east.submitted("worker1").len()), (json!(true), before + 1));
    west.run("status").ok().says("quiet for");
}

#[test]
fn a_host_that_is_behind_undoes_nothing() {
    let cluster = Cluster::new("");
    let [east, west] = [(); 2].map(|()| Scratch::on(&cluster.url("")));
    east.run("init").ok();
    east.run("run new Build").ok();
    east.pipe("plan submit --as lead", b"First plan").ok();
    west.run("init").ok();
    east.write("queue/reports/worker1_notes.yaml", "broken: [");
    east.run("sync");
    east.pipe("plan submit --as lead", b"Second plan").ok();
    // The reviewer has read the first, as its host has not rendered the second.
    west.write("queue/review/reviewer_to_senior.yaml", "review_type: plan_review_response\nverdict: ok\n");
    west.run("sync");
    assert!(!west.events("--kind file.captured --grep reviewer_to_senior").is_empty());
    assert_eq!(west.events("--kind verdict,file.removed"), Vec::<Value>::new());
}

#[test]
fn an_edit_on_one_host_outlasts_an_old_file_on_another() {
    let cluster = Cluster::new("");
    let [east, west] = [(); 2].map(|()| Scratch::on(&cluster.url("")));
    [&east, &west].iter().for_each(|host| drop(host.run("init").ok()));
    east.configure("rules: {plan-approval: off}");
    west.run("config apply").ok();
    assert_eq!((west.events("--kind team").len(), west.read("daicho.yaml")), (2, east.read("daicho.yaml")));

    east.by("lead", "task create First --to worker1").ok();
    west.run("sync").ok();
    east.by("lead", "task edit T1 Second").ok();
    west.edit("queue/tasks/worker1.yaml", "status: assigned", "status: in_progress");
    west.run("task show T1").ok().says("Second").says("in_progress");

    let copy = Scratch::empty();
    west.script(&format!("-c 'cp -R . {}'", copy.root.display())).ok();
    let id =
        |host: &Scratch| Workspace::open(&host.root, crate::rules::defaults::NO_PRESETS).unwrap().machine().unwrap().id;
    assert_ne!(id(&west), id(&copy));
}

#[test]
fn clocks_that_disagree_change_no_order() {
    let cluster = Cluster::new("");
    let team = Scratch::on(&cluster.url(""));
    team.run("init").ok();
    let (engine, now) =
        (Workspace::open(&team.root, crate::rules::defaults::NO_PRESETS).unwrap().engine, Timestamp::now().utc());
    let day = Duration::from_secs(86_400);
    for (text, at) in [("one", now + day), ("two", now - day), ("three", now)] {
        let actor = Actor::new("lead".parse().unwrap(), Via::Env);
        engine
            .batch(|batch| {
                batch.try_command(actor, at.into(), |turn| Ok(messaging::send(turn, "worker1", "note", text)?))
            })
            .unwrap();
    }
    let texts: Value =
        team.json("inbox --as worker1").as_array().unwrap().iter().map(|it| it["text"].clone()).collect();
    assert_eq!(texts, json!(["one", "two", "three"]));
    team.assert_sound();
}

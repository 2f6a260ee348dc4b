//! Where `redact` cannot erase a secret, it exits 1 and says where.

use crate::support::cluster::{Cluster, PROGRAMS};
use crate::support::harness::{Ran, Scratch, holders, wait_until};
use serde_json::{Value, json};
use std::fs::File;
use std::io::Write;
use std::process::Stdio;

const REDACT: &str = "--json redact --matching hunter22 --yes";

#[track_caller]
fn failure(team: &Scratch, code: &str) -> Value {
    let error = team.run(REDACT).exits(1).json()["error"].take();
    assert_eq!(error["code"], code, "{error}");
    error
}

#[test]
fn what_is_appended_while_the_files_are_cleared_is_masked_too() {
    let team = Scratch::team();
    team.by("lead", "send worker1 hunter22").ok();
    // The lock of a file that `redact` comes to only after it has masked the journal.
    team.write(".daicho/turns/daicho.yaml", "");
    let lock = File::open(team.path(".daicho/turns/daicho.yaml")).unwrap();
    lock.lock().unwrap();
    let redact = team.command(REDACT).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the journal is masked", || !team.events("--kind content").is_empty());
    team.by("lead", "send worker2 hunter22").ok();
    drop(lock);
    assert!(redact.wait_with_output().unwrap().status.success());
    assert_eq!(team.events("--kind content").len(), 2);
    assert_eq!(holders(&team.root, b"hunter22"), [""; 0]);
}

#[test]
fn a_file_that_is_too_large_is_named_and_the_rest_is_erased() {
    let team = Scratch::team();
    team.by("lead", "send worker1 hunter22").ok();
    File::create(team.path("queue/reports/worker1_report.yaml")).unwrap().set_len(400 << 20).unwrap();
    let error = team.script(&format!("-c 'ulimit -d 200000; daicho {REDACT}'")).exits(1).json()["error"].take();
    assert_eq!(
        (&error["code"], &error["unread"]),
        (&json!("not_erased"), &json!(["queue/reports/worker1_report.yaml"]))
    );
    std::fs::remove_file(team.path("queue/reports/worker1_report.yaml")).unwrap();
    assert_eq!(holders(&team.root, b"hunter22"), [""; 0]);
}

#[test]
fn an_id_that_was_made_from_it_is_sealed() {
    let team = Scratch::with_preset("shogun");
    let secret = "Key+abcdefghijklmnopqrstuvwxyz+0123456789";
    team.save("queue/tasks/ashigaru1.yaml", format!("task: {{task_id: {secret}, description: x, status: assigned}}\n"));
    let error = team.run(&format!("--json redact --matching {secret} --yes")).exits(1).json()["error"].take();
    assert_eq!(error["code"], "sealed");
}

#[test]
fn the_address_of_the_store_stays_whole() {
    let cluster = Cluster::new("fsync = off");
    let team = Scratch::on(&cluster.url("hunter22"));
    team.run("init").ok();
    team.configure("# hunter22");
    team.by("lead", "send worker1 hunter22").ok();
    assert_eq!(failure(&team, "needed")["needed"], json!(["daicho.yaml", ".daicho/store.json"]));
    assert_eq!(team.read("daicho.yaml").matches("hunter22").count(), 1);
    assert!(!team.run("export").ok().out.contains("hunter22"));
    team.assert_sound();
}

#[test]
fn an_older_transaction_in_another_database_holds_it_up() {
    let cluster = Cluster::new("fsync = off");
    let team = Scratch::on(&cluster.url(""));
    team.run("init").ok();
    team.by("lead", "send worker1 hunter22").ok();
    cluster.sql("CREATE DATABASE other");
    let mut psql = cluster.command(PROGRAMS.join("psql"));
    psql.args(["-Xq", &cluster.url("")]).stdin(Stdio::piped()).stdout(Stdio::null());
    let mut other = psql.spawn().unwrap();
    other.stdin.as_mut().unwrap().write_all(b"\\c other\nBEGIN; CREATE TABLE t (x int);\n").unwrap();
    let writers = "SELECT count(*) FROM pg_stat_activity WHERE datname = 'other' AND backend_xid IS NOT NULL";
    wait_until("it has written", || cluster.sql(writers).trim() == "1");
    failure(&team, "not_scrubbed");
    other.wait().unwrap();
    team.run(REDACT).ok();
    cluster.sql("CHECKPOINT");
    assert_eq!(holders(&cluster.folder.path().join("data/base"), b"hunter22"), [""; 0]);
}

#[test]
fn commits_snapshots_and_worktrees_are_named() {
    let (team, state) = (Scratch::empty(), Scratch::empty());
    for line in
        ["init -q", "config user.name t", "config user.email t@example.invalid", "commit -q --allow-empty -m start"]
    {
        team.git(line).ok();
    }
    let run = |line: &str| Ran::from(team.command(line).env("XDG_STATE_HOME", &state.root).output().unwrap()).ok();
    run("init --preset team");
    team.configure("code: {checks: {test: exit 0}}");
    run("run new work");
    team.pipe("plan submit --as lead", b"One step").ok();
    run("verdict cmd_001 ok --as reviewer");
    run("task create 'Use hunter22' --to worker1 --as lead");
    run("code sync");
    let home = std::path::PathBuf::from(team.read(".daicho/code/home"));
    std::fs::write(home.join("worker1/key.txt"), "hunter22\n").unwrap();
    for line in ["task report T1 Added --as worker1", "code sync", "verdict T1 ok --as reviewer", "code sync"] {
        run(line);
    }
    assert_eq!(team.status("T1"), "done");
    let [commit, tree] = ["", "^{tree}"].map(|it| team.git(&format!("rev-parse daicho/cmd_001{it}")).ok().out);
    let places = failure(&team, "in_git")["git"].take();
    for place in [
        format!("the subject of commit {}", commit.trim()),
        format!("the snapshot {}:key.txt", tree.trim()),
        home.join("worker1/key.txt").display().to_string(),
    ] {
        assert!(places.as_array().unwrap().contains(&json!(place)), "{place} is not in {places}");
    }
    assert!(!team.run("export").ok().out.contains("hunter22"));
    team.run("redact --matching absent --yes").ok();
}

//! A journal that has lost events says so with no flag, until the operator accepts the loss.

use crate::support::cluster::Cluster;
use crate::support::harness::Scratch;
use rusqlite::Connection;
use std::fs;

const SET_ASIDE: &str = "cp -a .daicho older";
const PUT_BACK: &str = "rm -r .daicho; cp -a older .daicho";

#[track_caller]
fn sh(team: &Scratch, script: &str) {
    let output = team.program("sh").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[track_caller]
fn assert_admits(team: &Scratch, code: &str) {
    assert_eq!(team.run("verify --json").exits(1).json()["error"]["code"], code);
    assert_eq!(team.run("checkpoint").exits(1).says("accept-loss").out, "");
    assert!(team.run("export").exits(1).says("has lost").out.contains("journal.created"));
    team.run("doctor").exits(1).says("has lost");
}

#[track_caller]
fn assert_whole(team: &Scratch) {
    ["verify", "checkpoint", "export"].iter().for_each(|line| drop(team.run(line).ok()));
}

#[test]
fn an_older_copy_is_a_loss_until_the_operator_accepts_it() {
    let team = Scratch::approved();
    sh(&team, SET_ASIDE);
    team.by("lead", "task create Later --to worker1").ok();
    assert_eq!(team.json("verify")["anchored"]["state_folder"], team.json("verify")["events"]);
    sh(&team, PUT_BACK);
    assert_admits(&team, "cut_off");
    team.by("lead", "send worker2 on").ok().says("has lost events");
    assert_eq!(team.status("T1"), "assigned");
    assert_admits(&team, "events_lost");
    team.write("export", team.run("export").out);
    team.run("verify --file export").exits(1).says("W-001");

    team.by("lead", "warning resolve W-001").refused("authority");
    team.by("lead", "accept-loss mine").refused("authority");
    team.run("accept-loss 'Back to Monday'").ok();
    assert_whole(&team);
    team.run("log --kind loss").ok().says("operator").says("Back to Monday");
    team.run("accept-loss again").exits(2).says("no loss is known");
    team.assert_sound();
}

#[test]
fn going_back_on_purpose_is_one_command_and_a_second_loss_counts_again() {
    let team = Scratch::team();
    sh(&team, SET_ASIDE);
    for _ in 0..2 {
        team.by("lead", "send worker1 undone").ok();
        sh(&team, &format!("{PUT_BACK}; rm -r queue"));
        assert_admits(&team, "cut_off");
        team.run("accept-loss 'On purpose'").ok();
        assert_whole(&team);
        assert!(!team.run("log").ok().out.contains("undone"));
    }
}

#[test]
fn a_rewritten_chain_and_another_journal_are_found() {
    let (team, fork, other) = (Scratch::team(), Scratch::empty(), Scratch::team());
    fork.pipe("restore -", team.run("export").ok().out.as_bytes()).ok();
    team.by("lead", "send worker1 true").ok();
    for (source, code) in [(&fork, "rewritten"), (&other, "other_journal")] {
        (0..3).for_each(|_| drop(source.by("lead", "send worker1 false").ok()));
        sh(&team, &format!("rm -r .daicho; cp -a '{}' .daicho", source.path(".daicho").display()));
        assert_admits(&team, code);
    }
}

#[test]
fn the_checkpoint_follows_a_project_that_is_moved_but_not_one_that_is_copied() {
    let team = Scratch::empty();
    sh(&team, "mkdir a; daicho -C a init; cp -a a copy; cp -a a/.daicho older; daicho -C a run new Later");
    team.run("-C copy verify").ok().says("not anchored");
    team.run("-C copy run new Other").ok();
    team.run("-C a verify").ok().says("anchored to event");
    sh(&team, "mv a b; rm -r b/.daicho; mv older b/.daicho");
    team.run("-C b verify").exits(1).says("cut off");
}

#[test]
fn restoring_a_shorter_export_is_a_loss_and_starting_afresh_names_what_is_gone() {
    let team = Scratch::team();
    let older = team.run("export").ok().out;
    team.run("run new Later").ok();
    sh(&team, "rm -r .daicho queue");
    team.pipe("restore -", older.as_bytes()).ok().says("has lost events");
    assert_admits(&team, "events_lost");
    sh(&team, "rm -r .daicho queue");
    team.run("init").ok().says("which is gone");
    assert_whole(&team);
}

#[test]
fn without_a_state_folder_commands_append_and_the_next_that_has_one_catches_up() {
    let team = Scratch::team();
    sh(&team, SET_ASIDE);
    team.write("a-file", "");
    let sent = team.command("send worker1 hi --as lead").env("XDG_STATE_HOME", team.path("a-file")).output().unwrap();
    assert!(sent.status.success() && sent.stderr.is_empty(), "{sent:?}");
    team.run("status").ok();
    sh(&team, PUT_BACK);
    assert_admits(&team, "cut_off");
}

#[test]
fn landed_commits_anchor_the_journal_on_a_machine_that_has_no_checkpoint() {
    let team = Scratch::empty();
    sh(&team, "git init -q; git config user.name t; git config user.email t@example.invalid");
    sh(&team, "git commit -q --allow-empty -m first; daicho init");
    team.configure("code: {checks: {test: 'true'}}\nrules: {plan-approval: off}");
    sh(
        &team,
        &format!("daicho run new Build; {SET_ASIDE}; daicho task create One --to worker1 --as lead; daicho code sync"),
    );
    sh(&team, "cd \"$XDG_STATE_HOME\"/daicho/worktrees/*/worker1; echo a > a; daicho task report T1 Made --as worker1");
    sh(&team, "daicho code sync; daicho verdict T1 ok --as reviewer; daicho code sync");
    let forget = || fs::remove_dir_all(team.state.path().join("daicho/checkpoints")).unwrap();
    forget();
    team.run("verify").ok().says("by landed commits");
    sh(&team, &format!("{PUT_BACK}; rm -r queue"));
    forget();
    team.run("verify").exits(1).says("in the commit");
    assert_admits(&team, "cut_off");
    team.run("accept-loss 'The disk failed'").ok();
    assert_whole(&team);
    // The commits of an earlier journal say nothing of a new one.
    sh(&team, "rm -r .daicho queue; daicho init");
    assert_whole(&team);
}

#[test]
fn a_tail_that_is_cut_off_on_postgresql_is_found() {
    let cluster = Cluster::new("");
    let team = Scratch::on(&cluster.url("shop"));
    team.run("init").ok();
    team.by("lead", "send worker1 undone").ok();
    cluster.sql("SET session_replication_role = replica; DELETE FROM daicho_shop.events WHERE kind = 'message.sent'");
    assert_admits(&team, "cut_off");
    team.by("lead", "send worker1 on").ok();
    assert_admits(&team, "rewritten");
    team.run("accept-loss 'Restored from a dump'").ok();
    assert_whole(&team);
}

#[test]
fn a_number_that_no_export_can_hold_is_refused() {
    let team = Scratch::team();
    let before = team.json("verify")["head"].take();
    let text = team.read("daicho.yaml") + "clis: {claude: {composer: {rows_above: 9007199254740993}}}\n";
    team.write("daicho.yaml", text);
    team.run("config apply").exits(2).says("rows_above");
    assert_eq!(team.json("verify")["head"], before);
}

#[test]
fn doctor_finds_a_write_lock_that_is_never_let_go() {
    let team = Scratch::team();
    let lock = |team: &Scratch| {
        let answer = team.run("doctor --json").json();
        let findings = answer.get("error").unwrap_or(&answer)["findings"].as_array().unwrap().clone();
        findings.into_iter().find(|finding| finding["check"] == "write lock").unwrap()["severity"].take()
    };
    assert_eq!(lock(&team), "ok");
    let holder = Connection::open(team.path(".daicho/journal.db")).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_eq!(lock(&team), "error");
}

#[test]
fn the_later_copy_is_whole_after_the_warning_but_not_after_new_work() {
    let team = Scratch::team();
    sh(&team, SET_ASIDE);
    team.by("lead", "send worker1 later").ok();
    sh(&team, &format!("cp -a .daicho later; {PUT_BACK}"));
    team.run("status").ok().says("has lost");
    sh(&team, "rm -r .daicho; cp -a later .daicho");
    assert_whole(&team);

    sh(&team, PUT_BACK);
    team.run("status").ok().says("has lost");
    team.by("lead", "send worker2 'new work'").ok();
    sh(&team, "rm -r .daicho; cp -a later .daicho");
    team.run("verify").exits(1).says("has lost");
}

#[test]
fn a_new_journal_at_the_same_path_leaves_the_old_one_its_checkpoint() {
    let team = Scratch::team();
    sh(&team, SET_ASIDE);
    team.by("lead", "send worker1 later").ok();
    sh(&team, "mkdir moved; mv older moved/.daicho; cp daicho.yaml moved; rm -r .daicho queue; daicho init");
    assert_whole(&team);
    team.run("-C moved verify").exits(1).says("has lost");
}

#[test]
fn doctor_says_when_no_checkpoint_can_be_kept() {
    let team = Scratch::team();
    let output = team.command("doctor").env("XDG_STATE_HOME", team.path("daicho.yaml")).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("no checkpoint can be kept"));
}

#[test]
fn redact_names_a_journal_that_was_put_aside() {
    let team = Scratch::team();
    team.by("lead", "send worker1 'key hunter2hunter2'").ok();
    sh(&team, "cp -a .daicho .daicho.damaged");
    team.run("redact --matching hunter2hunter2 --yes").exits(1).says(".daicho.damaged/journal.db");
    sh(&team, "rm -r .daicho.damaged; daicho redact --matching hunter2hunter2 --yes");
}

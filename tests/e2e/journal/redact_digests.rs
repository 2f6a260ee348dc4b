//! What `redact` does to digests, and to settings that run a program.

use crate::rules::playbooks::PLAYBOOK;
use crate::support::backend::{Backend, on_both};
use crate::support::harness::{Scratch, holders};
use regex_lite::Regex;
use std::collections::BTreeSet;

const PATH: &str = "plan/playbook-a.md";
const INBOX: &str = "queue/inbox/lead.yaml";

fn open_round(team: &Scratch) -> String {
    let token = team.json(&format!("playbook review {PATH}"))["token"].take();
    format!("--as playbook_reviewer --token {}", token.as_str().unwrap())
}

/// Everything in two exports that looks like a digest, after `pin` has been in every digested text and is redacted.
fn digests_left(pin: &str) -> BTreeSet<String> {
    let (team, playbook) = (Scratch::approved(), Scratch::with_preset("playbook"));
    team.by("lead", &format!("task create 'pin {pin}' --to worker1 --key k")).ok();
    team.save("queue/reports/worker1_report.yaml", format!("task_id: T1\nstatus: done\nother: {pin}\n"));
    team.save(INBOX, format!("messages:\n- {{from: worker1, content: pin {pin}}}\n"));
    playbook.write(PATH, PLAYBOOK.replace("It has a comment", pin));
    playbook.write("pin", pin);
    playbook.run(&format!("evidence run {} --item summary -- true", open_round(&playbook))).ok();
    let export = |team: &Scratch| {
        team.run(&format!("redact --matching {pin} --yes")).ok();
        team.run("verify").ok();
        team.run("export").ok().out
    };
    let exports = export(&team) + &export(&playbook);
    Regex::new("[0-9a-f]{12,}").unwrap().find_iter(&exports).map(|it| it.as_str().into()).collect()
}

#[test]
fn a_right_guess_matches_no_more_of_an_export_than_a_wrong_one() {
    let [real, right, wrong] = ["p4711", "p4711", "p1234"].map(digests_left);
    assert_eq!(&real & &right, &real & &wrong);
}

#[test]
fn no_fingerprint_of_a_file_that_held_it_is_left() {
    let team = Scratch::team();
    team.by("worker1", "send lead 'pin p4711'").ok();
    let hash = blake3::hash(team.read(INBOX).as_bytes());
    let fingerprint = &hash.as_bytes()[..16];
    team.by("lead", "inbox").ok();
    assert_eq!(holders(&team.root, fingerprint).len(), 1);
    team.run("redact --matching p4711 --yes").ok();
    assert_eq!(holders(&team.root, fingerprint), [""; 0]);
    let in_name = format!("{:x}", u128::from_le_bytes(fingerprint.try_into().unwrap()));
    assert!(!team.script("-c 'find .daicho'").ok().out.contains(&in_name));
}

#[test]
fn digests_that_do_not_depend_on_it_go_on_working() {
    let team = Scratch::with_preset("playbook");
    team.write(PATH, PLAYBOOK.replace("  - coding: true\n", ""));
    team.write("double.sh", "echo 8\n");
    let reviewer = open_round(&team);
    team.run("send orchestrator hello --key plain").ok();
    team.run("send orchestrator p4711 --key leaky").ok();
    for item in ["summary", "1 --kind syntax", "1 --kind run", "1 --kind edge"] {
        team.run(&format!("evidence run {reviewer} --item {item} -- echo p4711")).ok();
    }
    team.run("redact --matching p4711 --yes").ok();
    team.run("send orchestrator other --key plain").exits(2).says("other arguments");
    team.run("send orchestrator p4711 --key leaky").ok();
    assert!(!team.run("export").ok().out.contains("p4711"));
    team.run(&format!("playbook verdict {PATH} pass {reviewer}")).ok();
    team.run(&format!("playbook archive {PATH}")).ok();
    team.assert_sound();
}

#[test]
fn messages_without_ids_stay_apart_and_are_not_sent_again() {
    let team = Scratch::team();
    let inbox = |texts: &[&str]| {
        let entries: String = texts.iter().map(|text| format!("- {{from: worker1, content: {text}}}\n")).collect();
        team.save(INBOX, format!("messages:\n{entries}"));
        team.events("--kind message.sent --actor worker1").len()
    };
    assert_eq!(inbox(&["one", "pin p4711", "one"]), 3);
    team.run("redact --matching p4711 --yes").ok();
    assert_eq!(inbox(&["two", "pin p4711", "one", "one"]), 4);
}

on_both!(a_secret_in_a_setting_is_erased_and_the_setting_stays_the_operators);

fn a_secret_in_a_setting_is_erased_and_the_setting_stays_the_operators(backend: &Backend) {
    let team = backend.team();
    team.git("init -q").ok();
    team.git("commit -q --allow-empty -m start").ok();
    team.configure(
        "notifier: {alert_command: curl hooks.invalid/hunter22}\nclis: {claude: {launch: claude --key hunter22}}\n\
         code: {checks: {test: KEY=hunter22 make}, setup: login hunter22}",
    );
    let leaky = team.read("daicho.yaml");
    team.run("config show").ok().says("KEY=hunter22 make");
    team.run("redact --matching hunter22 --yes").ok();
    assert_eq!(holders(&team.root, b"hunter22"), [""; 0]);
    assert!(!team.run("export").ok().out.contains("hunter22"));
    let shown = team.run("config show").ok().says("KEY=REDACTED make").says("hooks.invalid/REDACTED");
    assert_eq!(shown.err, "");
    team.assert_sound();

    team.write("daicho.yaml", leaky.replace("hunter22", "hunter23"));
    team.by("lead", "config apply").refused("authority");
    team.run("config apply").ok();
    team.run("config show").ok().says("login hunter23");
}

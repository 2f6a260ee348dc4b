//! `redact`.

use crate::support::harness::{Ran, Scratch, holders, python};
use rusqlite::Connection;
use serde_json::{Value, json};

const SECRET: &str = "sk-live-9f3aQ7mZ";

/// A finished run with the secret in every kind of place.
fn leaky() -> Scratch {
    let team = Scratch::empty();
    team.write("daicho.yaml", format!("# {SECRET}\nagents:\n  lead: {{role: lead}}\n  reviewer: {{role: reviewer}}\n  worker1: {{role: worker, persona: builder_v1}}\n"));
    team.run("init").ok();
    team.run(&format!("run new 'Use {SECRET}'")).ok();
    team.pipe("plan submit --as lead", format!("{}{SECRET}\n", "A long plan.\n".repeat(2000)).as_bytes()).ok();
    team.by("reviewer", &format!("verdict cmd_001 ok --comment {SECRET}")).ok();
    team.by("lead", &format!("task create 'Call with {SECRET}' --to worker1")).ok();
    team.by("worker1", &format!("send lead 'is it {SECRET}?'")).ok();
    team.edit("queue/inbox/lead.yaml", "read: false", &format!("read: true\n    note: {SECRET}"));
    team.write("queue/reports/worker1_report.yaml", [b"\xff broken: [", SECRET.as_bytes()].concat());
    team.run("sync");
    team.by("worker1", &format!("task report T1 'Done with {SECRET}'")).ok();
    team.by("reviewer", "verdict T1 ok").ok();
    team.by("lead", "run evolve cmd_001").ok();
    team.write(".daicho/notifier.log", format!("typed {SECRET}\n"));
    // Saved, and not yet taken in.
    team.edit("queue/inbox/lead.yaml", "is it", "was it");
    team
}

fn redact(team: &Scratch) -> Ran {
    team.pipe("--json redact --matching - --reason 'pasted by mistake' --yes", format!("{SECRET}\n").as_bytes())
}

#[test]
fn the_secret_is_gone_and_the_record_still_holds() {
    let (team, safe) = (leaky(), Scratch::empty());
    safe.write("kept", team.run("checkpoint").ok().out);
    let meaning = || (team.status("T1"), team.json("replay"), team.json("run show cmd_001")["status"].clone());
    let before = meaning();
    team.edit("queue/inbox/lead.yaml", "was it", "is that");

    let preview = team.json(&format!("redact --matching {SECRET}"));
    assert!(preview["masked"] == false && preview["events"].as_array().unwrap().len() > 6, "{preview}");
    assert!(team.run("export").out.contains(SECRET) && team.events("--kind content").is_empty());

    let done = redact(&team).ok().json();
    assert_eq!(holders(&team.root, SECRET.as_bytes()), [""; 0]);
    let record = team.events("--kind content.redacted").remove(0);
    assert_eq!((&record["actor"], &record["content"]["text"]), (&json!("operator"), &json!("pasted by mistake")));
    assert_eq!(
        Value::from_iter(record["data"]["events"].as_array().unwrap().iter().map(|it| it["seq"].clone())),
        done["events"]
    );

    team.run("sync");
    team.assert_sound();
    assert_eq!(meaning(), before);
    team.run(&format!("verify --checkpoint {}", safe.path("kept").display())).ok();
    safe.write("export", team.run("export").out);
    let verifier = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/verify.py");
    Ran::from(python().arg(verifier).arg(safe.path("export")).output().unwrap()).ok();
    // Bytes that are not UTF-8 are stored in base64, where a search for the secret would not see it.
    let decode = "import base64, json, sys\nfor line in open(sys.argv[1]): print(base64.b64decode(json.loads(line).get('content', {}).get('base64', '')))";
    let decoded = Ran::from(python().args(["-c", decode]).arg(safe.path("export")).output().unwrap()).ok();
    assert!(!decoded.says("broken: [REDACTED").out.contains(SECRET));
    assert_eq!(holders(&team.root, SECRET.as_bytes()), [""; 0]);
}

#[test]
fn a_reader_holds_it_up_until_it_is_repeated() {
    let team = leaky();
    let reader = Connection::open(team.path(".daicho/journal.db")).unwrap();
    reader.execute_batch("BEGIN; SELECT count(*) FROM events").unwrap();
    assert_eq!(redact(&team).exits(1).json()["error"]["code"], "not_scrubbed");
    reader.execute_batch("COMMIT").unwrap();
    redact(&team).ok();
    assert_eq!(holders(&team.root, SECRET.as_bytes()), [""; 0]);
    assert_eq!(team.events("--kind content.redacted").len(), 1);
    team.run("verify").ok();
}

#[test]
fn only_the_operator_masks_and_only_a_real_secret() {
    let team = Scratch::team();
    team.by("worker1", &format!("send lead {SECRET}")).ok();
    for rest in ["", "--yes"] {
        team.by("lead", &format!("redact --matching {SECRET} {rest}")).exits(3);
    }
    assert!(!team.run("log --json --kind rule").ok().says("redact").out.contains(SECRET));
    team.run("redact --matching sk --yes").exits(2).says("fewer than 4");
    team.run("redact --matching absent --yes").ok().says("no event");
    assert!(team.events("--kind content").is_empty());
    team.run(&format!("redact --matching {SECRET} --reason 'leak of {SECRET}' --yes")).ok();
    assert_eq!(holders(&team.root, SECRET.as_bytes()), [""; 0]);
}

#[test]
fn a_secret_in_the_hashed_part_is_owned_up_to() {
    let team = Scratch::team();
    team.by("worker1", &format!("send lead {SECRET} --type {SECRET}")).ok();
    let error = redact(&team).exits(1).json()["error"].clone();
    assert!(error["sealed"].as_array().is_some_and(|events| events.len() == 1), "{error}");
    assert_eq!(error["code"], "sealed");
    let configuration = team.read("daicho.yaml");
    team.run("redact --matching reviewer --yes").exits(1).says("a setting");
    assert_eq!(team.read("daicho.yaml"), configuration);
    team.run("verify").ok();
}

#[test]
fn it_does_not_make_a_tampering_lawful() {
    let team = Scratch::team();
    team.by("worker1", &format!("send lead 'refused {SECRET}'")).ok();
    let sql = "DROP TRIGGER events_no_update; UPDATE events SET content = replace(content, 'refused', 'allowed')";
    Connection::open(team.path(".daicho/journal.db")).unwrap().execute_batch(sql).unwrap();
    redact(&team).exits(1).says("does not match its content hash");
    team.run("verify").exits(1);
}

#[test]
fn what_people_wrote_on_the_dashboard_is_masked_and_kept() {
    let team = Scratch::with_preset("shogun");
    team.write("dashboard.md", format!("My own note: {SECRET}\n"));
    team.run(&format!("run new 'Use {SECRET}'")).ok();
    redact(&team).ok();
    assert!(team.read("dashboard.md").contains("My own note: REDACTED"));
    assert_eq!(holders(&team.root, SECRET.as_bytes()), [""; 0]);
}

#[test]
fn no_name_and_no_quotation_keeps_a_part_of_it() {
    let team = Scratch::with_preset("agentteams");
    team.run(&format!("task create 'Rotate {SECRET}'")).ok();
    team.run("task create Another").ok();
    redact(&team).ok();
    let names = team.script("-c 'find .; daicho check .codex/states/*.yaml'").ok().says("rotate-redacted");
    assert!(
        !names.out.contains("9f3aq")
            && holders(&team.root, b"9f3aq").is_empty()
            && holders(&team.root, b"9f3aQ").is_empty(),
        "{names:?}"
    );

    let (team, long) = (Scratch::team(), SECRET.repeat(4));
    team.write("queue/reports/worker1_report.yaml", format!("task_id: T1\nstatus: {long}\n"));
    team.run("sync");
    team.run("warning list").ok().says("which is not one of");
    team.run(&format!("redact --matching {long} --yes")).ok();
    assert_eq!(holders(&team.root, SECRET.as_bytes()), [""; 0]);
}

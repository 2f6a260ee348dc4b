//! Large files, whose saves are stored as patches.

use crate::support::backend::{Backend, on_both};
use crate::support::harness::{Ran, Scratch, holders, python};
use serde_json::Value;

const FILE: &str = "queue/ntfy_inbox.yaml";
const SECRET: &str = "sk-live-9f3aQ7mZ-and-a-long-tail";

on_both!(a_redaction_masks_every_version_and_keeps_the_rest_of_each);

fn notes(numbers: std::ops::Range<usize>) -> String {
    numbers.map(|number| format!("- {number}: {}{number}\n", "確認 it again ".repeat(20))).collect()
}

fn shogun(team: Scratch) -> Scratch {
    team.run("init --preset shogun").ok();
    team
}

/// Gives the event that captured it.
fn save(team: &Scratch, bytes: impl AsRef<[u8]>) -> Value {
    team.write(FILE, bytes);
    assert_eq!(team.json("sync")["captured"][0], FILE);
    team.events("--kind file.captured,file.patched").pop().unwrap()
}

fn saved(team: &Scratch, event: &Value) -> Vec<u8> {
    team.command(&format!("log --saved {}", event["seq"])).output().unwrap().stdout
}

fn from_export(export: &Scratch, event: &Value) -> Vec<u8> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/saved.py");
    python().arg(script).arg(export.path("export")).arg(event["seq"].to_string()).output().unwrap().stdout
}

fn export(team: &Scratch) -> Scratch {
    let safe = Scratch::empty();
    safe.write("export", team.run("export").ok().out);
    safe
}

#[test]
fn a_small_edit_is_stored_small_and_each_version_can_be_rebuilt() {
    let (team, first) = (shogun(Scratch::empty()), notes(0..100));
    let second = first.replace("- 40:", "- forty:") + &notes(100..101);
    let not_text = [b"# \xff\n", second.as_bytes()].concat();
    let versions = [first.as_bytes(), second.as_bytes(), &not_text];
    let events = versions.map(|bytes| save(&team, bytes));
    let (safe, copy) = (export(&team), Scratch::empty());
    copy.run(&format!("restore {}", safe.path("export").display())).ok();
    for (index, (bytes, event)) in versions.iter().zip(&events).enumerate() {
        assert!(index == 0 || (event["kind"] == "file.patched" && event.to_string().len() < 2000), "{event}");
        assert!(saved(&copy, event) == *bytes && from_export(&safe, event) == *bytes, "version {index}");
    }
    assert!(std::fs::read(copy.path(FILE)).unwrap() == not_text);
    assert!(team.json(&format!("log --saved {}", events[1]["seq"]))["text"] == second);
    team.run("log --grep forty").ok().says("saved queue/ntfy_inbox.yaml");
    for seq in [0, 1, u64::MAX] {
        team.run(&format!("log --saved {seq}")).exits(2).says("no file was saved");
    }
    team.assert_sound();
}

fn a_redaction_masks_every_version_and_keeps_the_rest_of_each(backend: &Backend) {
    let team = shogun(backend.empty());
    // Another host makes every second edit, where there can be one.
    let other = matches!(backend, Backend::Postgres(_)).then(|| {
        let other = Scratch::empty();
        other.write("daicho.yaml", team.read("daicho.yaml"));
        other.run("init").ok();
        other
    });
    let versions = [
        format!("# {SECRET}\n{}", notes(0..60)),
        format!("# {SECRET}\n{}", notes(0..61)),
        // This one lacks the secret, but is cut from bytes that stand after it.
        notes(0..62),
        format!("{}- {SECRET}\n{}", notes(0..30), notes(30..63)),
        notes(0..64),
    ];
    let host = |index: usize| other.as_ref().filter(|_| index % 2 == 1).unwrap_or(&team);
    let events = Vec::from_iter(versions.iter().enumerate().map(|(index, text)| save(host(index), text)));
    let masked = team.json(&format!("redact --matching {SECRET} --yes"))["events"].take();
    assert_eq!(masked, Value::from_iter([0, 1, 3].map(|index| events[index]["seq"].clone())));
    for (text, event) in versions.iter().zip(&events) {
        assert!(saved(&team, event) == text.replace(SECRET, "REDACTED").as_bytes(), "{}", event["seq"]);
    }
    let later = save(host(1), notes(0..65));
    assert!(saved(&team, &later) == notes(0..65).as_bytes());
    let safe = export(&team);
    assert!(!safe.read("export").contains(SECRET) && holders(&team.root, SECRET.as_bytes()).is_empty());
    assert!(team.events("--kind file.patched").iter().all(|event| event.to_string().len() < 3000));
    team.run(&format!("verify --file {}", safe.path("export").display())).ok();
}

#[test]
fn a_secret_is_found_across_the_edge_of_a_piece() {
    let (team, (start, end)) = (shogun(Scratch::empty()), SECRET.split_at(12));
    // In one long line, a piece ends where the bytes differ.
    let line = |middle: &str| format!("{0}{middle} {0}", notes(0..30).replace(['\n', ':', '-'], ""));
    let events = [line(start), line(SECRET), line(SECRET) + " more"].map(|text| save(&team, text));
    assert_eq!(events[1]["content"]["text"], end);
    assert!(!team.run("export").out.contains(SECRET));
    let found = team.json(&format!("redact --matching {SECRET}"))["events"].take();
    assert_eq!(found, Value::from_iter([1, 2].map(|index| events[index]["seq"].clone())));
    team.run(&format!("redact --matching {SECRET} --yes")).ok();
    let expected = [line(start), line("REDACTED"), line("REDACTED") + " more"];
    assert!(events.iter().zip(expected).all(|(event, text)| saved(&team, event) == text.as_bytes()));
    assert!(!team.run("export").out.contains(end));
    team.assert_sound();
}

#[test]
fn a_secret_that_only_a_patch_spells_is_erased_and_the_file_stays_as_it_was() {
    let (team, (start, end)) = (shogun(Scratch::empty()), SECRET.split_at(12));
    // The two halves go to the ends of long lines, where they are all that is new.
    let middle = [0..20, 20..40, 40..60].map(|numbers| notes(numbers).replace(['\n', ':', '-'], "")).join("\n");
    let text = format!("{start}{middle}{end}");
    save(&team, &middle);
    let event = save(&team, &text);
    assert_eq!(event["content"]["text"], SECRET);
    team.run(&format!("redact --matching {SECRET} --yes")).ok();
    assert!(saved(&team, &event) == text.as_bytes() && !team.run("export").out.contains(SECRET));
}

#[test]
fn no_file_is_written_from_pieces_that_do_not_fit() {
    let team = shogun(Scratch::empty());
    let [first, second] = [60, 61].map(|end| save(&team, notes(0..end)));
    let sql = format!(
        r#"DROP TRIGGER events_no_update; UPDATE events SET content = '{{"text":""}}' WHERE seq = {}"#,
        first["seq"]
    );
    rusqlite::Connection::open(team.path(".daicho/journal.db")).unwrap().execute_batch(&sql).unwrap();
    let refusals: [Ran; 2] = [team.run("sync"), team.run(&format!("log --saved {}", second["seq"]))];
    refusals.into_iter().for_each(|ran| drop(ran.exits(1).says("pieces")));
    assert!(team.read(FILE) == notes(0..61));
}

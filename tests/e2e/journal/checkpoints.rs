//! Checkpoints, and the verifier that is written from the manual alone.

use crate::support::harness::{Ran, Scratch};
use rusqlite::Connection;
use serde_json::Value;
use std::os::unix::fs::PermissionsExt;

fn chatty() -> Scratch {
    let team = Scratch::team();
    (3..=6)
        .for_each(|seq| drop(team.by("worker1", &format!("send lead 'text{seq} 日本語 😀 \"\\ \u{7f}\u{1}\t'")).ok()));
    team
}

fn export(team: &Scratch) -> Vec<String> {
    team.run("export").ok().out.lines().map(|line| format!("{line}\n")).collect()
}

/// The same chain with another actor for event 4, and every hash made to fit.
fn rewritten(lines: &[String]) -> String {
    let mut prev = Value::from("0".repeat(64));
    let reseal = |line: &String| {
        let mut event: serde_json::Map<String, Value> = serde_json::from_str(line).unwrap();
        let content = event.remove("content");
        event.remove("hash");
        event["prev"] = prev.clone();
        if event["seq"] == 4 {
            event["actor"] = "worker2".into();
        }
        let mut event = Value::Object(event);
        event.sort_all_objects();
        prev = blake3::hash(event.to_string().as_bytes()).to_hex().as_str().into();
        event["hash"] = prev.clone();
        content.into_iter().for_each(|content| event["content"] = content);
        format!("{event}\n")
    };
    lines.iter().map(reseal).collect()
}

#[test]
fn a_checkpoint_catches_what_the_chain_alone_cannot() {
    let team = chatty();
    let (checkpoint, lines) = (team.run("checkpoint").ok().says("length 6").out, export(&team));
    team.write("kept", &checkpoint);
    team.by("worker1", "send lead later").ok();
    team.run("verify --checkpoint kept").ok().says("7 events").says("up to event 6");
    for (forgery, code) in [
        (lines[..5].concat(), "cut_off"),
        (rewritten(&lines), "rewritten"),
        (export(&chatty()).concat(), "other_journal"),
    ] {
        let copy = Scratch::empty();
        copy.pipe("restore -", forgery.as_bytes()).ok();
        copy.write("export", forgery);
        copy.write("kept", &checkpoint);
        for line in ["verify", "verify --file export"] {
            copy.run(line).ok();
            assert_eq!(copy.run(&format!("{line} --checkpoint kept --json")).exits(1).json()["error"]["code"], code);
        }
    }
}

#[test]
fn a_broken_chain_gets_no_checkpoint() {
    let team = chatty();
    let sql = "DROP TRIGGER events_no_delete; DELETE FROM events WHERE seq = 4";
    Connection::open(team.path(".daicho/journal.db")).unwrap().execute_batch(sql).unwrap();
    assert_eq!(team.run("checkpoint").exits(1).says("first bad seq 4").out, "");
}

#[test]
fn a_signature_holds_only_for_its_key_and_its_text() {
    let (team, safe) = (chatty(), Scratch::empty());
    let [secret, other] = ["secret", "other"].map(|name| safe.path(name).display().to_string());
    let [public, stranger] = [&secret, &other].map(|path| team.run(&format!("checkpoint --new-key {path}")).ok().out);
    assert_eq!(safe.path("secret").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    team.run(&format!("checkpoint --new-key {secret}")).exits(2).says("exists");
    team.run("checkpoint --new-key queue/key").exits(2).says("inside a workspace");
    team.write("public", &public);
    team.run("checkpoint --sign public").exits(2).says("no secret key");

    let signed = team.run(&format!("checkpoint --sign {secret}")).ok().out;
    let check = |text: &str, key: &str| {
        team.pipe(&format!("verify --checkpoint - --public-key {}", key.trim()), text.as_bytes())
    };
    check(&signed, &public).ok().says("signature is good");
    check(&format!("\u{feff}```text\r\n{}```", signed.replace('\n', "  \r\n> ")), "public").ok();
    check(&signed, &stranger).exits(1).says("not signed with that key");
    check(&signed, &secret).exits(2).says("it is the secret key");
    team.pipe("verify --checkpoint -", signed.as_bytes()).ok().says("not checked");
    team.by("worker1", "send lead later").ok();
    let unsigned = team.run("checkpoint").ok().out;
    check(&unsigned, &public).exits(1).says("is not signed");
    check(&format!("{unsigned}{}", signed.lines().last().unwrap()), &public).exits(1).says("changed afterwards");
}

#[test]
fn a_damaged_checkpoint_is_bad_input() {
    let team = chatty();
    let good = team.run("checkpoint").ok().out;
    team.pipe("verify --checkpoint - --file -", good.as_bytes()).exits(2).says("twice");
    for (bad, cause) in [
        (String::new(), "does not start with"),
        (good.replace("checkpoint 1", "checkpoint 2"), "format 2"),
        (good.replace("length 6", "length 0"), "`length`"),
        (good.replace("length 6\n", ""), "`length` is missing"),
        (format!("{good}length 5\n"), "twice"),
        (good.repeat(2), "several checkpoints"),
        (good[..good.len() - 3].into(), "64 hex digits"),
    ] {
        team.pipe("verify --checkpoint -", bad.as_bytes()).exits(2).says(cause);
    }
}

#[test]
fn the_python_verifier_names_the_same_first_bad_event() {
    let team = chatty();
    let lines = export(&team);
    let python = |text: String| {
        team.write("export", text);
        let mut command = crate::support::harness::python();
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/verify.py")).arg(team.path("export"));
        Ran::from(command.output().unwrap())
    };
    assert_eq!(python(lines.concat()).ok().out.trim(), team.json("verify")["head"]);
    let tamperings: [fn(&mut Vec<String>); 7] = [
        |lines| lines[3] = lines[3].replace("worker1", "worker2"),
        |lines| lines[3] = lines[3].replace("text4", "other"),
        |lines| lines[3] = lines[3].replace("\"v\":1", "\"v\":1,\"v\":1"),
        |lines| drop(lines.remove(3)),
        |lines| lines.swap(3, 4),
        |lines| lines.insert(3, lines[2].clone()),
        |lines| {
            let mut event: serde_json::Map<String, Value> = serde_json::from_str(&lines[3]).unwrap();
            event.remove("content");
            lines[3] = format!("{}\n", Value::Object(event));
        },
    ];
    for tamper in tamperings {
        let mut lines = lines.clone();
        tamper(&mut lines);
        python(lines.concat()).exits(1).says("first bad seq 4");
        team.run("verify --file export").exits(1).says("first bad seq 4");
    }
}

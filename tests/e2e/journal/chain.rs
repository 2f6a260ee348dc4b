//! The chain: tampering, export and restore, and journals from a later release.

use crate::support::harness::{Scratch, tree};
use rusqlite::Connection;
use serde_json::{Value, json};

fn chatty() -> Scratch {
    let team = Scratch::team();
    (3..=7).for_each(|seq| drop(team.by("worker1", &format!("send lead text{seq}")).ok()));
    team
}

fn database(team: &Scratch) -> Connection {
    Connection::open(team.path(".daicho/journal.db")).unwrap()
}

#[test]
fn rows_cannot_be_changed_by_accident() {
    let team = chatty();
    for sql in [
        "UPDATE events SET actor = 'x'",
        "DELETE FROM events",
        "REPLACE INTO events SELECT * FROM events WHERE seq = 3",
    ] {
        assert!(database(&team).execute(sql, []).unwrap_err().to_string().contains("append-only"), "{sql}");
    }
}

#[test]
fn verify_names_the_first_bad_row() {
    for sql in [
        "UPDATE events SET body = replace(body, 'worker1', 'worker2') WHERE seq >= 4",
        "UPDATE events SET content = replace(content, 'text4', 'other')",
        "UPDATE events SET content = NULL WHERE seq = 4",
        "UPDATE events SET actor = 'lead' WHERE seq = 4",
        "UPDATE events SET kind = 'run.opened' WHERE seq = 4",
        "UPDATE events SET at = '2020-01-01T00:00:00.000000Z' WHERE seq = 4",
        "UPDATE events SET task = 'a/b' WHERE seq = 4",
        "UPDATE events SET run = 'a' WHERE seq = 4",
        "UPDATE events SET body = x'ff00' WHERE seq = 4",
        "UPDATE events SET hash = 7 WHERE seq = 4",
        "DELETE FROM events WHERE seq = 4",
        "UPDATE events SET seq = 99 WHERE seq = 4; UPDATE events SET seq = 4 WHERE seq = 5; UPDATE events SET seq = 5 WHERE seq = 99",
    ] {
        let team = chatty();
        database(&team)
            .execute_batch(&format!("DROP TRIGGER events_no_update; DROP TRIGGER events_no_delete; {sql}"))
            .unwrap();
        assert_eq!(team.run("verify --json").exits(1).json()["error"]["seq"], 4, "{sql}");
    }
}

#[test]
fn an_export_in_any_spelling_restores_to_the_same_head_and_files() {
    let team = Scratch::approved();
    team.by("lead", "task create 日本語 --to worker1").ok();
    let export = team.run("export").ok().out;
    let respell = |line: &str| {
        serde_json::to_string_pretty(&serde_json::from_str::<Value>(line).unwrap()).unwrap().replace('\n', " ")
    };
    let respelled: String = export.lines().map(|line| respell(line).replace('日', "\\u65e5") + "\r\n").collect();
    let copy = Scratch::empty();
    copy.pipe("restore -", format!("\u{feff}{respelled}").as_bytes()).ok();
    assert_eq!(copy.run("export").out, export);
    assert_eq!(tree(&copy.root), tree(&team.root));
    let mode: String = database(&copy).query_row("PRAGMA journal_mode", [], |row| row.get(0)).unwrap();
    assert_eq!(mode, "wal");
    copy.assert_sound();
    copy.by("worker1", "task report T1 done").ok();
    copy.pipe("restore -", export.as_bytes()).exits(2).says("already has a journal");
}

#[test]
fn a_bad_export_restores_nothing() {
    let export = Scratch::approved().run("export").ok().out;
    let lines: Vec<&str> = export.lines().collect();
    let twice = export.replacen("\"v\":1", "\"v\":1,\"v\":1", 1);
    for (bad, cause) in [
        (export.replace("Build it", "Break it"), "seq 3"),
        (lines[..4].join("\n"), "cut short"),
        (twice, "twice"),
        (String::new(), "no events"),
    ] {
        let target = Scratch::empty();
        target.pipe("restore -", bad.as_bytes()).exits(1).says(cause);
        assert_eq!(std::fs::read_dir(&target.root).unwrap().count(), 0);
    }
}

#[test]
fn an_event_from_a_later_release_is_verified_logged_and_exported_but_not_projected() {
    for (version, kind) in [(1, "future.arrived"), (2, "message.sent")] {
        let export = chatty().run("export").ok().out;
        let last: Value = serde_json::from_str(export.lines().last().unwrap()).unwrap();
        let mut event = json!({"v": version, "seq": 8, "end": 8, "at": last["at"], "actor": "lead", "via": "env", "kind": kind, "data": {}, "prev": last["hash"], "novel": 1});
        event["hash"] = blake3::hash(event.to_string().as_bytes()).to_hex().as_str().into();
        let (export, team) = (format!("{export}{event}\n"), Scratch::empty());
        team.pipe("restore -", export.as_bytes()).ok().says("upgrade");
        team.run("verify").ok();
        team.run("log").ok().says(kind);
        assert_eq!(team.run("export").out, export);
        team.by("lead", "send worker1 hi").exits(1).says("upgrade");
        team.run("rebuild --out files").exits(1).says("upgrade");
    }
}

#[test]
fn the_stored_state_is_only_a_cache() {
    let team = chatty();
    let set_version = |version: u32| {
        database(&team)
            .execute("UPDATE state SET value = json_set(value, '$.version', ?) WHERE key = '#cursor'", [version])
            .unwrap()
    };
    database(&team).execute("DELETE FROM state WHERE key LIKE 'inbox %'", []).unwrap();
    team.run("rebuild --check").exits(1).says("inbox lead");
    set_version(0);
    assert_eq!(team.owed("lead"), ["read 5"]);
    database(&team).execute("UPDATE state SET value = '{' WHERE key LIKE 'inbox %'", []).unwrap();
    team.by("worker1", "send lead hi").exits(1).says("daicho rebuild");
    team.run("rebuild").ok();
    team.assert_sound();
    set_version(1000);
    team.by("worker1", "send lead hi").exits(1).says("upgrade");
}

//! Exports that a later release wrote.

use crate::support::harness::Scratch;
use serde_json::Value;
use std::collections::BTreeMap;

#[test]
fn an_unknown_via_asks_for_an_upgrade() {
    let team = Scratch::team();
    team.by("lead", "send worker1 hello").ok();
    let export = team.run("export").ok().out;
    let (earlier, last) = export.trim_end().rsplit_once('\n').unwrap();
    let mut event: BTreeMap<String, Value> = serde_json::from_str(last).unwrap();
    event.insert("via".into(), "socket".into());
    let body: BTreeMap<_, _> = event.iter().filter(|(key, _)| !["hash", "content"].contains(&key.as_str())).collect();
    let hash = blake3::hash(&serde_json::to_vec(&body).unwrap()).to_string();
    event.insert("hash".into(), hash.into());
    let export = format!("{earlier}\n{}\n", serde_json::to_string(&event).unwrap());

    let later = Scratch::empty();
    later.pipe("restore -", export.as_bytes()).ok().says("the `via` \"socket\"").says("upgrade daicho");
    later.run("verify").ok();
    later.run("log").ok();
    assert_eq!(later.run("export").ok().out, export);
    assert_eq!(later.by("lead", "send worker1 again --json").exits(1).json()["error"]["code"], "newer_journal");
}

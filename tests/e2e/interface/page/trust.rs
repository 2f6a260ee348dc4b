//! What the page says when the journal is tampered with, loses events or is redacted, and when the server stops.

use super::{NOTHING, Server, head, report, seqs};
use crate::support::browser::Browser;
use crate::support::harness::{Scratch, wait_until};
use serde_json::json;

const HOSTILE: &str = "</script><!--<script>window.pwned=1</script><img src=x onerror=window.pwned=1>{{nonce}}";

/// Changes the stored events behind daicho's back.
fn tamper(scratch: &Scratch, statement: &str) {
    let database = rusqlite::Connection::open(scratch.path(".daicho/journal.db")).unwrap();
    database.execute_batch("DROP TRIGGER IF EXISTS events_no_update; DROP TRIGGER IF EXISTS events_no_delete").unwrap();
    assert!(database.execute(statement, []).unwrap() > 0);
}

#[test]
fn a_lost_tail_gets_the_finding_of_verify_and_a_true_overview() {
    let team = Scratch::approved();
    team.by("lead", "task create Kept --to worker1").ok();
    let kept = head(&team);
    team.by("lead", "task create Lost --to worker2").ok();
    let (server, mut browser) = (Server::start(&team), Browser::take());
    browser.open(&server.url);
    browser.shows("#proof", "Chain verified");
    browser.lists(".task .title", "textContent", &["Kept", "Lost"]);
    tamper(&team, &format!("DELETE FROM events WHERE seq > {kept}"));
    let finding = team.run("verify --json").exits(1).json()["error"]["message"].take();
    for _ in 0..2 {
        browser.shows("#alarm", finding.as_str().unwrap());
        browser.shows("#proof", "Not verified");
        browser.lists(".task .title", "textContent", &["Kept"]);
        browser.reload();
    }
}

#[test]
fn markup_stays_text_and_a_broken_chain_and_a_stopped_server_are_named() {
    let team = Scratch::approved();
    team.by("lead", &format!("task create '{HOSTILE}' --to worker1")).ok();
    team.by("reviewer", &format!("warning raise --task T1 '{HOSTILE}'")).ok();
    team.by("worker1", &format!("task report T1 '{HOSTILE}'")).ok();
    ["one", "two", "three"].iter().for_each(|text| drop(team.by("lead", &format!("send worker3 {text}")).ok()));
    team.by("worker3", "inbox").ok();
    let (server, mut browser) = (Server::start(&team), Browser::take());
    browser.open(&server.url);
    browser.shows("#proof", "Chain verified");

    // No command takes such a name, so it takes a forged event to get one in.
    let (sent, altered) = (seqs(&team, "--kind message.sent --actor lead"), seqs(&team, "--kind result")[0]);
    let [.., forged, garbled, _] = sent[..] else { panic!("{sent:?}") };
    let actor = format!(r#"replace(body, '"actor":"lead"', '"actor":"{HOSTILE}"')"#);
    tamper(&team, &format!("UPDATE events SET content = replace(content, 'nonce', 'ounce') WHERE seq = {altered}"));
    tamper(&team, &format!("UPDATE events SET body = {actor} WHERE seq = {forged}"));
    tamper(&team, &format!("UPDATE events SET body = '<b>no envelope' WHERE seq = {garbled}"));
    let finding = format!("The chain is broken at event {altered}");
    browser.shows("#alarm", &finding);

    for url in [report(&team, "audit.html", ""), server.url.clone()] {
        browser.open(&url);
        browser.shows("#alarm", &finding);
        [".need", ".task .title"].iter().for_each(|place| browser.shows(place, HOSTILE));
        browser.go("timeline");
        browser.shows(&format!(".row.unproven[data-seq='{garbled}']"), "cannot be read");
        assert_eq!(browser.all(".row.unproven", "dataset.seq").last(), Some(&altered.to_string()));
        [".row .who", ".row .quote"].iter().for_each(|place| browser.shows(place, HOSTILE));
        browser.click(".row[data-kind='task.created']");
        browser.lists("#detail .written", "textContent", &[HOSTILE]);
        browser.click("#detail .id");
        browser.shows("h1", HOSTILE);
        browser.shows(".doubt", &format!("from event {altered} on"));
        browser.shows(&format!("#story .unproven[data-seq='{altered}']"), "not verified");
        let harm = "[window.pwned, document.images.length, document.scripts.length]";
        assert_eq!(browser.evaluate(harm), json!([null, 0, 2]));
    }
    drop(server);
    browser.shows("#lost", "The server has stopped");
    browser.lists("#proof", "textContent", NOTHING);
    browser.click("nav a");
    browser.shows("#failure", "The server has stopped");
}

#[test]
fn a_masked_text_leaves_an_open_page_also_at_a_past_moment() {
    let team = Scratch::approved();
    team.by("lead", "task create 'Use hunter2-xyzzy' --to worker1").ok();
    let past = head(&team);
    team.by("lead", "send worker2 'the key is hunter2-xyzzy'").ok();
    let (server, mut browser) = (Server::start(&team), Browser::take());
    browser.open(&format!("{}#overview?at={past}", server.url));
    browser.shows(".task", "hunter2-xyzzy");
    browser.go("timeline");
    browser.shows(".row", "the key is hunter2-xyzzy");
    // It would exit 1 if the server kept it from clearing the write-ahead log.
    team.run("redact --matching hunter2-xyzzy --yes").ok();
    browser.wait_for(".row[data-kind='content.redacted']");
    wait_until("the secret is off the page", || !browser.all("main", "textContent")[0].contains("hunter2"));
    browser.go(&format!("overview?at={past}"));
    assert!(!browser.all(".task", "textContent")[0].contains("hunter2"));
    browser.shows("#proof", "Chain verified");
}

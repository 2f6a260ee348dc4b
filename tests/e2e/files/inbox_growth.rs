//! An inbox file that is added to is the one that the events alone give.

use crate::support::harness::Scratch;
use std::fs;

const INBOX: &str = "queue/inbox/lead.yaml";
const BASELINES: &str = ".daicho/files";

/// Two messages, so that the second finds the file as the first has left it.
#[track_caller]
fn send_and_compare(team: &Scratch) {
    for text in ["two\nlines with sk-live-9f3aQ7mZ\n", "read: false"] {
        team.pipe("send lead - --as worker1", text.as_bytes()).ok();
        let added_to = team.read(INBOX);
        team.run("rebuild").ok();
        assert_eq!(added_to, team.read(INBOX));
    }
}

/// Runs commands as another host or a killed process would: the journal has their events, and the file does not.
fn unrendered(team: &Scratch, work: impl FnOnce()) {
    let paths = [INBOX.into(), format!("{BASELINES}/rendered"), format!("{BASELINES}/{}", INBOX.replace('/', "%2F"))];
    let before = paths.map(|path| (fs::read(team.path(&path)).unwrap(), path));
    work();
    before.iter().for_each(|(bytes, path)| team.write(path, bytes));
}

#[test]
fn whatever_has_happened_since_the_last_rendering() {
    let team = Scratch::team();
    send_and_compare(&team);
    let changes: [&dyn Fn(); 4] = [
        &|| drop(team.by("worker2", "send lead missed").ok()),
        &|| drop(team.by("lead", "inbox").ok()),
        &|| drop(team.run("redact --matching sk-live-9f3aQ7mZ --yes").ok()),
        &|| {
            let settings = team.read("daicho.yaml");
            let others = settings.lines().filter(|line| !line.starts_with("timezone:"));
            team.write("daicho.yaml", others.chain(["timezone: Pacific/Chatham\n"]).collect::<Vec<_>>().join("\n"));
            team.run("config apply").ok();
        },
    ];
    for change in changes {
        unrendered(&team, change);
        send_and_compare(&team);
    }
    assert_eq!(team.yaml(INBOX)["messages"].as_array().unwrap().len(), 11);
}

#[test]
fn an_inbox_that_an_agent_has_saved_keeps_its_layout() {
    let team = Scratch::team();
    send_and_compare(&team);
    team.save(INBOX, team.read(INBOX) + "seen_by: lead\n");
    send_and_compare(&team);
    assert!(team.read(INBOX).ends_with("seen_by: lead\n"));
}

#[test]
fn a_broken_save_that_the_journal_has_let_go_of_is_not_added_to() {
    let team = Scratch::team();
    send_and_compare(&team);
    team.save(INBOX, "messages:\n- content: [unclosed\n");
    unrendered(&team, || {
        fs::remove_file(team.path(INBOX)).unwrap();
        team.run("sync").ok();
    });
    send_and_compare(&team);
    assert!(!team.read(INBOX).contains("\n- content: [unclosed"));
}

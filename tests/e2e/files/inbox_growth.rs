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
fn whatever_an_agent_has_made_of_the_file() {
    let saves: [fn(&str) -> String; 8] = [
        |file| file.replacen("read: false", "read: true", 1),
        |file| format!("# Mine.\n{file}"),
        |file| format!("{file}seen_by: lead\n"),
        |file| format!("{file}# The end.\n"),
        |file| file.replace('\n', "\r\n"),
        |file| file.replace('\n', "\n  ").trim_end().into(),
        |file| file.replace("messages:", "messages: []\nkept:"),
        |file| format!("{file}kept:{}", &file["messages:".len()..]),
    ];
    for save in saves {
        let team = Scratch::team();
        send_and_compare(&team);
        team.save(INBOX, save(&team.read(INBOX)));
        send_and_compare(&team);
        team.by("lead", "inbox").ok();
        send_and_compare(&team);
        // Another host takes the next save.
        unrendered(&team, || team.save(INBOX, format!("# Theirs.\n{}", team.read(INBOX))));
        send_and_compare(&team);
    }
}

#[test]
fn a_half_written_entry_is_delivered_once_and_whole() {
    let team = Scratch::team();
    send_and_compare(&team);
    team.save(INBOX, team.read(INBOX) + "- from: worker2\n  content: \"Do not delete\n");
    team.save(INBOX, team.read(INBOX) + "    the tests\"\n  id: h\n");
    let received = team.json("inbox --as lead").to_string();
    assert_eq!(received.matches(r#""from":"worker2""#).count(), 1, "{received}");
    assert!(received.contains("\"Do not delete the tests\""), "{received}");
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

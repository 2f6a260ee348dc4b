//! Nothing that was saved is erased unread.

use super::edits::{COMMANDS, INBOX, TASK, at_work, task};
use crate::rules::properties::runner;
use crate::support::harness::{Scratch, tree};
use daicho_adapters::Workspace;
use daicho_adapters::sync::Watcher;
use proptest::prelude::*;
use serde_json::{Value, json};

/// The ways to write a text. `@` stands for the word that must not be lost.
const TEXTS: [&str; 6] = ["@", "Revert PR #412 but keep @", "broke: @", "\"@ # quoted\"", "Run the tests @", "'@"];
const IDS: [&str; 4] = ["a", "b", "", "cmd_001"];
const STATUSES: [&str; 5] = ["assigned", "assigned", "done", "nearly", "cancelled"];

/// Adds a text to one of a dialect's files, and gives its path.
fn type_into(team: &Scratch, preset: &str, (file, id, status): (usize, &str, &str), text: &str) -> String {
    let (lead, worker) = match preset {
        "bank" => ("senior", "junior1"),
        "shogun" => ("karo", "ashigaru1"),
        _ => ("lead", "worker1"),
    };
    let append = |path: String, entry: String| {
        let list = team.read(&path).replace(": []\n", ":\n");
        let indentation = list
            .lines()
            .find_map(|line| line.split_once("- ").filter(|(start, _)| start.trim().is_empty()))
            .map_or("", |it| it.0);
        let entry: String = entry.lines().map(|line| format!("{indentation}{line}\n")).collect();
        (path, format!("{list}{entry}"))
    };
    let (path, saved) = match (preset, file % 4) {
        ("agentteams", _) => {
            let path = ".codex/states/TASK-00001-one.yaml";
            let key = if file % 2 == 0 { "title" } else { "notes" };
            let line =
                |line: &str| if line.starts_with(key) { format!("{key}: {text}\n") } else { format!("{line}\n") };
            (path.to_owned(), team.read(path).lines().map(line).collect())
        }
        ("tanebi", 0) => ("work/cmd_001/request.md".into(), format!("{text}\n")),
        ("tanebi", _) => (
            format!("work/cmd_001/results/{id}1.md"),
            format!("---\npersona: builder_v1\nstatus: {status}\n---\n{text}\n"),
        ),
        ("bank", 0) => {
            append("queue/manager_to_senior.yaml".into(), format!("- request_id: {id}\n  objective: {text}"))
        }
        ("shogun", 0) => append(COMMANDS.into(), format!("- id: {id}\n  command: {text}\n  status: {status}")),
        ("team", 0 | 1) | ("shogun", 1) => {
            let key = if status == "done" {
                "body"
            } else if status == "nearly" {
                "note"
            } else {
                "content"
            };
            append(
                format!("queue/inbox/{lead}.yaml"),
                format!("- id: {id}\n  from: {worker}\n  {key}: {text}\n  read: false"),
            )
        }
        (_, 2) => (
            format!("queue/reports/{worker}_report.yaml"),
            format!("task_id: {id}\nstatus: {status}\nresult:\n  summary: {text}\n").replace("assigned", "failed"),
        ),
        _ => (
            format!("queue/tasks/{worker}.yaml"),
            format!("task:\n  task_id: {id}\n  description: {text}\n  status: {status}\n"),
        ),
    };
    team.write(&path, saved);
    path
}

#[test]
fn every_saved_text_is_taken_in_or_stays_in_its_file_with_a_warning() {
    for preset in ["team", "bank", "shogun", "agentteams", "tanebi"] {
        let saves = prop::collection::vec((0..4usize, 0..IDS.len(), 0..STATUSES.len(), 0..TEXTS.len()), 14);
        let account = |saves: Vec<(usize, usize, usize, usize)>| {
            let team = Scratch::with_preset(preset);
            team.run(if preset == "agentteams" { "task create One" } else { "run new One --id cmd_001" }).ok();
            for (number, (file, id, status, text)) in saves.into_iter().enumerate() {
                let word = format!("word{number}x");
                let path =
                    type_into(&team, preset, (file, IDS[id], STATUSES[status]), &TEXTS[text].replace('@', &word));
                let saved = team.read(&path);
                team.run("sync").ok();
                let is_taken_in = team
                    .events("--kind message.sent,task,run,result")
                    .iter()
                    .any(|event| event["content"].to_string().contains(&word));
                let is_warned_of =
                    || team.json("warning list").as_array().unwrap().iter().any(|warning| warning["path"] == path);
                assert!(
                    is_taken_in || (team.read(&path).contains(&word) && is_warned_of()),
                    "{preset}: {word} of {path}:\n{saved}"
                );
            }
            team.assert_sound();
            Ok(())
        };
        runner(1).run(&saves.no_shrink(), account).unwrap();
    }
}

fn unread(team: &Scratch, agent: &str) -> Vec<Value> {
    let messages = team.json(&format!("inbox --as {agent}"));
    messages.as_array().unwrap().iter().filter(|it| it["from"] != "daicho").map(|it| it["text"].clone()).collect()
}

#[test]
fn a_copied_a_short_and_a_repeated_entry_are_each_a_message() {
    let team = at_work();
    team.by("shogun", "send karo 'Run the tests after the merge'").ok();
    let copy = team.read(INBOX).replace("messages:\n", "").replace("Run the tests after the merge", "Do not deploy");
    assert_eq!(unread(&team, "karo").len(), 1);
    let more = "- {id: m2, from: gunshi, content: Run the tests}\n- {from: gunshi, body: Again}\n- {from: gunshi, body: Again}\n";
    team.save(INBOX, format!("# mine\n{}{copy}{more}- {{id: m3, from: gunshi, note: Lost}}\n", team.read(INBOX)));
    assert_eq!(unread(&team, "karo"), ["Do not deploy", "Run the tests", "Again", "Again"]);
    let file = team.read(INBOX);
    assert!(
        file.starts_with("# mine\n")
            && file.contains("{id: m2, from: gunshi, content: Run the tests, read: true}")
            && file.contains("Lost"),
        "{file}"
    );
    team.run("warning list").ok().says("\"m3\" has no `content`");
    team.assert_sound();
}

#[test]
fn a_message_that_a_rule_refuses_goes_back_to_its_sender_and_takes_no_other_with_it() {
    let team = Scratch::empty();
    team.write("daicho.yaml", "preset: shogun\nrules: {routing: refuse}\n");
    team.run("init").ok();
    team.save(
        "queue/inbox/shogun.yaml",
        "messages:\n- {from: ashigaru1, content: Psst}\n- {from: operator, content: Hello}\n",
    );
    assert_eq!(unread(&team, "shogun"), ["Hello"]);
    team.by("ashigaru1", "inbox").ok().says("refused").says("Psst");
}

#[test]
fn only_the_status_changes_in_a_task_file() {
    let team = at_work();
    let saved = "task:\r\n  task_id: 'b' # mine\r\n  # never touch prod\r\n  description: Revert PR #412 but keep its tests\r\n  status: \"assigned\"\r\n";
    team.save(TASK, saved);
    team.by("ashigaru1", "task claim").ok();
    assert_eq!(team.read(TASK), saved.replace("assigned", "in_progress"));
    team.run("task show b").ok().says("#412 but keep its tests");
    team.by("karo", "inbox").ok().says("Put the text in quotes");
    team.by("karo", "task cancel b").ok();
    team.by("karo", "task create Next --to ashigaru1").ok();
    team.run("sync").ok();
    assert_eq!(team.json("warning list"), json!([]));
}

#[test]
fn a_worker_with_an_old_copy_takes_no_rewording_back() {
    let team = at_work();
    team.save(TASK, task("a", "assigned", "").replace("Do a", "Do it better"));
    team.save(TASK, task("a", "in_progress", ""));
    assert_eq!(team.read(TASK), task("a", "in_progress", "").replace("Do a", "Do it better"));
}

#[test]
fn a_new_request_under_an_id_in_use_gets_its_own() {
    let team = Scratch::with_preset("shogun");
    let entry =
        |day: u32, text: &str| format!("- id: cmd_001\n  timestamp: \"2026-03-0{day}T10:00:00\"\n  command: {text}\n");
    team.save(COMMANDS, entry(2, "Write the slides"));
    team.save(COMMANDS, entry(5, "Restart the server"));
    team.save(COMMANDS, team.read(COMMANDS) + &entry(2, "Copied"));
    let listed: Vec<Value> =
        team.yaml(COMMANDS).as_array().unwrap().iter().map(|it| json!([it["id"], it["command"]])).collect();
    assert_eq!(
        listed,
        [
            json!(["cmd_001-2", "Restart the server"]),
            json!(["cmd_001", "Write the slides"]),
            json!(["cmd_001-3", "Copied"])
        ]
    );
    assert_eq!((team.events("--kind run.opened").len(), team.events("--kind run.edited").len()), (3, 0));
    team.by("shogun", "inbox").ok().says("the new one is cmd_001-2");
}

#[test]
fn a_save_that_the_next_one_replaces_is_read_when_it_happens() {
    let team = Scratch::with_preset("shogun");
    let (workspace, mut watcher) =
        (Workspace::open(&team.root, crate::rules::defaults::NO_PRESETS).unwrap(), Watcher::default());
    for text in ["first", "second"] {
        team.write(INBOX, format!("messages:\n- {{id: {text}, from: gunshi, content: {text}}}\n"));
        crate::support::harness::wait_until("the save has settled", || {
            watcher.glimpses.take(&team.root, &team.path(INBOX));
            team.path(INBOX).metadata().unwrap().modified().unwrap().elapsed().unwrap().as_millis() > 200
        });
    }
    watcher.poll(&workspace).unwrap();
    assert_eq!(unread(&team, "karo"), ["first", "second"]);
}

#[test]
fn rebuild_overwrites_only_its_own_output() {
    let (team, other, out) = (at_work(), Scratch::with_preset("shogun"), Scratch::empty());
    team.run(&format!("rebuild --out {}", other.root.display())).exits(2).says("is a workspace");
    let rebuild = |more: &str| team.run(&format!("rebuild --out {} {more}", out.root.display()));
    out.write("dashboard.md", "Ours\n");
    rebuild("").exits(2).says("dashboard.md is in the way");
    assert_eq!(tree(&out.root).len(), 1);
    std::fs::remove_file(out.path("dashboard.md")).unwrap();
    let extra = "queue/reports/ashigaru2_report_more.yaml";
    team.save(extra, "status: failed\ntask_id: b\n");
    rebuild("").ok();
    assert!(out.path(extra).exists());
    rebuild("--at 2").ok();
    assert!(!out.path(extra).exists() && out.read(TASK).contains("idle"));
    rebuild("").ok();
    out.edit(TASK, "Do a", "Mine");
    rebuild("").exits(2).says(TASK);
}

#[test]
fn a_copied_task_file_takes_nobodys_task() {
    let (team, second) = (at_work(), "queue/tasks/ashigaru2.yaml");
    let copy = team.read(TASK).replace("Do a", "Write docs");
    team.save(second, &copy);
    assert_eq!((team.owed("ashigaru1"), team.read(second)), (vec!["work cmd_001/a".to_owned()], copy.clone()));
    team.by("karo", "inbox").ok().says("which ashigaru1 has");
    team.save(second, copy.replace("task_id: a", "task_id: b").replace("description", "descripton"));
    team.by("karo", "inbox").ok().says("is `descripton` meant");
}

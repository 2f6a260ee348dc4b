//! Writers against an agent that saves its files without a lock, from old copies.

use crate::rules::properties::runner;
use crate::support::harness::{Scratch, wait_until};
use daicho_adapters::Workspace;
use daicho_adapters::sync::{self, Files, Scope};
use daicho_journal::{Actor, Content, Via};
use daicho_projections::messaging::{self, inbox};
use daicho_projections::work::tasks::{self, Status};
use daicho_projections::work::{self, Draft, queues};
use daicho_projections::{Decided, DecisionContext};
use daicho_replay::Command;
use proptest::prelude::*;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{scope, sleep};
use std::time::Duration;

const INBOX: &str = "queue/inbox/karo.yaml";

/// Marks read the messages whose number is even, and gives their ids.
fn mark_even(inbox: &str) -> (String, Vec<String>) {
    let (mut text, mut ids, mut even, mut id) = (String::new(), Vec::new(), false, "");
    for line in inbox.lines() {
        even = line.strip_prefix("- content: ").map_or(even, |content| content.ends_with(['0', '2', '4', '6', '8']));
        id = line.strip_prefix("  id: ").unwrap_or(id);
        let marks = even && line == "  read: false";
        ids.extend(marks.then(|| id.to_owned()));
        text += if marks { "  read: true" } else { line };
        text += "\n";
    }
    (text, ids)
}

#[derive(Clone, Copy, Debug)]
enum Saving {
    InPlace,
    ByRename,
    /// In place, through a file that stays open for a while.
    Slowly,
}

fn save(team: &Scratch, how: Saving, text: &str) {
    match how {
        Saving::InPlace => team.write(INBOX, text),
        Saving::ByRename => {
            team.write("queue/inbox/.draft", text);
            fs::rename(team.path("queue/inbox/.draft"), team.path(INBOX)).unwrap();
        }
        Saving::Slowly => {
            let mut file = File::create(team.path(INBOX)).unwrap();
            for piece in text.as_bytes().chunks(text.len() / 3 + 1) {
                sleep(Duration::from_millis(20));
                file.write_all(piece).unwrap();
            }
        }
    }
}

fn race(age: Duration, how: Saving) {
    let team = Scratch::with_preset("shogun");
    team.run("install shims").ok();
    let (sending, mut marked) = (AtomicBool::new(true), BTreeSet::new());
    scope(|threads| {
        let agent = threads.spawn(|| {
            let mut last = false;
            while !last {
                last = !sending.load(Ordering::SeqCst);
                let (text, ids) = mark_even(&team.read(INBOX));
                // The age of the copy is what is being tested.
                sleep(age.max(Duration::from_millis(1)));
                if !ids.is_empty() {
                    save(&team, how, &text);
                    marked.extend(ids);
                }
            }
        });
        let team = &team;
        let write = |writer: u32| {
            move || {
                (0..25).for_each(|n| {
                    drop(
                        team.script(&format!(
                            "scripts/inbox_write.sh karo text{} note ashigaru{}",
                            writer * 25 + n,
                            writer % 7 + 1
                        ))
                        .ok(),
                    )
                })
            }
        };
        let writers: Vec<_> = (0..8).map(|writer| threads.spawn(write(writer))).collect();
        let sent: Vec<_> = writers.into_iter().map(|writer| writer.join()).collect();
        sending.store(false, Ordering::SeqCst);
        agent.join().unwrap();
        assert!(sent.iter().all(Result::is_ok));
    });
    let read = || -> Vec<String> {
        let events = team.events("--kind message.read");
        events
            .iter()
            .flat_map(|event| event["data"]["ids"].as_array().unwrap())
            .map(|id| id.as_str().unwrap().into())
            .collect()
    };
    wait_until("the files are settled", || team.json("sync")["events"] == 0);
    let sent = team.events("--kind message.sent");
    let texts: BTreeSet<&str> = sent.iter().map(|event| event["content"]["text"].as_str().unwrap()).collect();
    assert_eq!((sent.len(), texts.len()), (200, 200), "{age:?} {how:?}");
    assert!(!marked.is_empty());
    assert_eq!(
        (read().len(), read().into_iter().collect::<BTreeSet<_>>()),
        (marked.len(), marked.clone()),
        "{age:?} {how:?}"
    );
    assert_eq!(team.read(INBOX).matches("read: false").count(), 200 - marked.len());
    team.assert_sound();
}

#[test]
fn no_message_or_flag_is_lost_to_an_agent_that_saves_in_place() {
    [0, 50, 2000].into_iter().for_each(|age| race(Duration::from_millis(age), Saving::InPlace));
}

#[test]
fn no_message_or_flag_is_lost_to_an_agent_that_saves_by_rename() {
    [0, 50, 2000].into_iter().for_each(|age| race(Duration::from_millis(age), Saving::ByRename));
}

#[test]
fn no_message_or_flag_is_lost_to_an_agent_that_saves_slowly() {
    race(Duration::ZERO, Saving::Slowly);
}

#[test]
fn a_write_to_a_file_that_has_been_replaced_is_taken_in() {
    let team = Scratch::with_preset("shogun");
    team.by("shogun", "send karo text0").ok();
    let (text, ids) = mark_even(&team.read(INBOX));
    let mut open = File::options().write(true).open(team.path(INBOX)).unwrap();
    team.by("shogun", "send karo text1").ok();
    open.write_all(text.as_bytes()).and_then(|()| open.set_len(text.len() as u64)).unwrap();
    drop(open);
    wait_until("the flag is recorded", || team.json("sync")["events"] != 0);
    assert_eq!(team.events("--kind message.read")[0]["data"]["ids"][0], ids[0]);
    assert_eq!(team.read(INBOX).matches("read: false").count(), 1);
}

const TASK: &str = "queue/tasks/ashigaru1.yaml";
const REPORT: &str = "queue/reports/ashigaru1_report.yaml";

/// What has been acknowledged: by a command's success, or by a sync after a whole save.
#[derive(Default)]
struct Promised {
    messages: usize,
    read: BTreeSet<String>,
    tasks: usize,
    done: BTreeSet<String>,
}

fn command(workspace: &Workspace, decide: impl FnOnce(&mut DecisionContext<'_>) -> Decided<()>) {
    let mut files = Files::new(workspace, workspace.team().unwrap());
    files.import_edits(Scope::Work);
    let actor = Actor::new("karo".parse().unwrap(), Via::Env);
    workspace.engine.execute(Command { name: "test", actor, key: None }, decide).unwrap();
    assert!(files.publish().failures.is_empty());
}

fn sync(workspace: &Workspace) -> usize {
    let pass = Files::new(workspace, workspace.team().unwrap()).sync();
    assert!(pass.failures.is_empty(), "{pass:?}");
    pass.events.len()
}

#[test]
fn no_acknowledged_fact_is_lost_among_stale_and_half_written_saves() {
    let steps = prop::collection::vec((0u8..10, 0usize..1000), 20..50);
    let outcome = runner(12).run(&steps, |steps| {
        let team = Scratch::with_preset("shogun");
        let (workspace, mut promised) =
            (Workspace::open(&team.root, crate::rules::defaults::NO_PRESETS).unwrap(), Promised::default());
        let mut copies: Vec<(&str, String)> = Vec::new();
        for (kind, number) in steps {
            let path = [INBOX, TASK, REPORT][number % 3];
            match kind {
                0 | 1 => {
                    command(&workspace, |turn| {
                        messaging::send(turn, "karo", "note", &format!("text{}", promised.messages))
                    });
                    promised.messages += 1;
                }
                2 => {
                    let draft = Draft { content: Content::text("work"), ..Draft::default() };
                    command(&workspace, |turn| {
                        work::create_task(turn, draft).and_then(|task| work::assign(turn, &task, "ashigaru1"))
                    });
                    promised.tasks += 1;
                }
                3 => {
                    let held =
                        workspace.engine.read(|state, _| queues::shown(state, &"ashigaru1".parse().unwrap())).unwrap();
                    if let Some(task) = held.filter(|task| task.released) {
                        team.write(
                            REPORT,
                            format!("task_id: {}\nstatus: done\nresult:\n  summary: step {number}\n", task.id.name()),
                        );
                        sync(&workspace);
                        promised.done.insert(task.id.to_string());
                    }
                }
                // A placeholder is an order to clear the slot, however old.
                4 | 5 => copies.extend(
                    Some((path, team.read(path)))
                        .filter(|(_, text)| !text.contains("status: idle") && text.ends_with('\n')),
                ),
                6 | 7 if !copies.is_empty() => {
                    let (path, copy) = &copies[number % copies.len()];
                    let (text, ids) = mark_even(copy);
                    team.write(path, text);
                    if kind == 7 {
                        sync(&workspace);
                        promised.read.extend(ids);
                    }
                }
                8 => {
                    let text = team.read(path);
                    team.write(path, &text.as_bytes()[..number % text.len().max(1)]);
                }
                _ => drop(sync(&workspace)),
            }
        }
        sync(&workspace);
        prop_assert_eq!(sync(&workspace), 0);
        prop_assert_eq!(sync::check(&workspace).unwrap(), []);
        let sent = team.events("--kind message.sent");
        let own: Vec<_> = sent.iter().filter(|event| event["actor"] != "daicho").collect();
        prop_assert_eq!(own.len(), promised.messages);
        let karo = "karo".parse().unwrap();
        let holds = workspace.engine.read(|state, _| {
            for event in own {
                let (id, odd) = (
                    event["data"]["id"].as_str().unwrap(),
                    event["content"]["text"].as_str().unwrap().ends_with(['1', '3', '5', '7', '9']),
                );
                let read = inbox::entry(state, &karo, id).unwrap().read;
                assert!(if odd { !read } else { read || !promised.read.contains(id) }, "{id}");
            }
            let all = tasks::all(state);
            assert_eq!(all.len(), promised.tasks);
            for task in all {
                assert_eq!(
                    task.status,
                    if promised.done.contains(task.id.as_str()) { Status::Done } else { Status::Assigned },
                    "{}",
                    task.id
                );
                assert_eq!(state.content(task.described).text.as_deref(), Some("work"));
            }
        });
        holds.unwrap();
        Ok(())
    });
    outcome.unwrap();
}

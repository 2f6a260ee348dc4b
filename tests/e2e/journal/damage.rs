//! A damaged database: what commands say, and what can be taken out of it.

use crate::support::harness::Scratch;
use rusqlite::{Connection, config::DbConfig};
use std::fs;
use std::sync::LazyLock;

const JOURNAL: &str = ".daicho/journal.db";
const PAGE: usize = 4096;

/// The bytes of a database with commands of several events and texts of several pages, and its export.
static SOUND: LazyLock<(Vec<u8>, String)> = LazyLock::new(|| {
    let team = Scratch::approved();
    for task in 0..12 {
        team.by("lead", &format!("task create task-{task}-{} --to worker1", "x".repeat(task * 700))).ok();
    }
    let export = team.run("export").ok().out;
    (fs::read(team.path(JOURNAL)).unwrap(), export)
});

fn damaged(harm: impl FnOnce(&mut Vec<u8>)) -> Scratch {
    let (team, mut bytes) = (Scratch::empty(), SOUND.0.clone());
    harm(&mut bytes);
    team.write(JOURNAL, bytes);
    team
}

fn overwrite(bytes: &mut [u8], page: usize) {
    fastrand::Rng::with_seed(page as u64).fill(&mut bytes[page * PAGE..][..PAGE]);
}

fn position(bytes: &[u8], text: &str) -> usize {
    bytes.windows(text.len()).position(|window| window == text.as_bytes()).unwrap()
}

/// Exports, checks that a restore accepts the output, and returns the number of its events.
#[track_caller]
fn rescued(team: &Scratch, whole: &str) -> usize {
    let ran = team.run("export --json");
    let events = ran.out.lines().count();
    assert!(whole.starts_with(&ran.out), "{}", ran.err);
    if events > 0 {
        Scratch::empty().pipe("restore -", ran.out.as_bytes()).ok();
    }
    if ran.out != whole {
        ran.exits(1).says(&if events > 0 { format!("events 1 to {events}") } else { "no event".into() });
    }
    events
}

#[test]
fn whichever_page_is_damaged_the_commands_before_it_are_exported() {
    let lines: Vec<serde_json::Value> = SOUND.1.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for page in 0..SOUND.0.len() / PAGE {
        let events = rescued(&damaged(|bytes| overwrite(bytes, page)), &SOUND.1);
        // The export stops for no other reason than that the next command has bytes in that page.
        if let Some(next) = lines.get(events) {
            let held = String::from_utf8_lossy(&SOUND.0[page * PAGE..][..PAGE]);
            let mut command = lines.iter().filter(|event| event["end"] == next["end"]);
            assert!(held.contains("xxxx") || command.any(|it| held.contains(it["hash"].as_str().unwrap())), "{page}");
        }
    }
}

#[test]
fn a_file_that_is_cut_off_gives_more_events_the_more_is_left() {
    let length = SOUND.0.len();
    let counts = [0, length / 3, length / 2 + 1, length - PAGE].map(|kept| {
        let team = damaged(|bytes| bytes.truncate(kept));
        team.by("lead", "send worker1 hi").exits(1).says("journal.db").says("daicho export");
        team.run("export").exits(1);
        rescued(&team, &SOUND.1)
    });
    assert!(counts[0] == 0 && counts.is_sorted_by(|less, more| less < more), "{counts:?}");
}

#[test]
fn a_changed_byte_that_sqlite_cannot_notice_is_exported_with_exit_1() {
    let team = damaged(|bytes| {
        let at = position(bytes, "task-5-");
        bytes[at] = b'b';
    });
    let events = SOUND.1.lines().position(|line| line.contains("task-5-")).unwrap();
    let export = team.run("export").exits(1).says("task-11-").says(&format!("head -n {events} ")).out;
    team.pipe("verify --file -", export.as_bytes()).exits(1).says(&format!("first bad seq {}", events + 1));
    Scratch::empty().pipe("restore -", String::from_iter(export.split_inclusive('\n').take(events)).as_bytes()).ok();
}

#[test]
fn a_damaged_header_or_state_table_costs_no_event() {
    let sound = damaged(|_| ());
    let query = "SELECT rootpage FROM sqlite_schema WHERE name = 'state'";
    let state: u32 = Connection::open(sound.path(JOURNAL)).unwrap().query_row(query, [], |row| row.get(0)).unwrap();
    for (page, exit) in [(0, 1), (state as usize - 1, 0)] {
        let team = damaged(|bytes| overwrite(bytes, page));
        for line in ["send worker1 hi --as lead", "status", "rebuild", "doctor"] {
            team.run(line).exits(1).says("the database is damaged").says("daicho export");
        }
        assert_eq!(team.run("export").exits(exit).out, SOUND.1);
    }
}

#[test]
fn a_masked_text_whose_redaction_is_lost_is_left_out() {
    let team = Scratch::team();
    for text in ["first", "hunter2-4711", "third"] {
        team.by("worker1", &format!("send lead {text}")).ok();
    }
    team.run("redact --matching hunter2-4711 --reason leaked --yes").ok();
    let (whole, mut bytes) = (team.run("export").ok().out, fs::read(team.path(JOURNAL)).unwrap());
    let at = position(&bytes, "\"content.redacted\"");
    bytes[at] = 0;
    team.write(JOURNAL, bytes);
    assert_eq!(rescued(&team, &whole), 3);
}

#[test]
fn the_hinted_commands_put_the_team_back_to_work_with_what_its_files_still_hold() {
    let team = Scratch::team();
    (0..20).for_each(|message| drop(team.by("worker1", &format!("send lead text-{message}-end")).ok()));
    team.run("verify").ok();
    let mut bytes = fs::read(team.path(JOURNAL)).unwrap();
    let page = position(&bytes, "text-10-end") / PAGE;
    overwrite(&mut bytes, page);
    team.write(JOURNAL, bytes);
    team.run("verify").exits(1).says("the database is damaged").says("daicho export");
    let hint = team.run("rebuild").exits(1).err;
    team.script(&format!("-c '{}'", &hint[hint.find("daicho export").unwrap()..])).ok().says("of 22 were exported");
    team.assert_sound();
    assert_eq!(team.json("inbox --as lead").as_array().unwrap().len(), 20);
}

/// A run whose plan passed in its second round, with a task and a message.
fn work_on(team: &Scratch) {
    team.run("run new Flag").ok();
    for (round, verdict) in [(1, "revise --comment no"), (2, "ok")] {
        team.pipe("plan submit - --as lead", format!("plan {round}").as_bytes()).ok();
        team.by("reviewer", &format!("verdict plan_001.r{round} {verdict}")).ok();
    }
    team.by("lead", "task create Parse-the-flag --to worker2").ok();
    team.by("worker1", "send lead last-words").ok();
}

#[track_caller]
fn assert_work_goes_on(team: &Scratch) {
    assert!(team.read("queue/tasks/worker2.yaml").contains("Parse-the-flag"));
    assert_eq!(team.run("inbox --as lead").ok().out.matches("last-words").count(), 1);
    assert_eq!(team.events("--kind rule.refused").len(), 0);
    team.by("worker2", "task report T1 Done").ok();
    team.by("reviewer", "verdict cmd_001/T1.r1 ok").ok();
    team.by("lead", "task create Next --to worker1").ok();
    assert_eq!([team.status("T1"), team.status("T2")], ["done", "assigned"]);
    team.assert_sound();
}

#[test]
fn a_restore_can_adopt_the_work_that_only_the_files_still_show() {
    let team = Scratch::team();
    let early = team.run("export").ok().out;
    work_on(&team);
    fs::remove_dir_all(team.path(".daicho")).unwrap();
    team.pipe("restore --adopt -", early.as_bytes()).ok();
    assert_work_goes_on(&team);
}

#[test]
fn an_adopted_plan_approves_no_run_but_its_own() {
    let team = Scratch::team();
    team.run("run new First").ok();
    let early = team.run("export").ok().out;
    team.run("run new Second").ok();
    team.pipe("plan submit - --run cmd_002 --as lead", b"plan").ok();
    team.by("reviewer", "verdict plan_001.r1 ok").ok();
    fs::remove_dir_all(team.path(".daicho")).unwrap();
    team.pipe("restore --adopt -", early.as_bytes()).ok();
    team.by("lead", "task create A --run cmd_001 --to worker1").refused("plan-approval");
    team.by("lead", "task create B --run cmd_002 --to worker2").ok();
}

#[test]
fn adopting_files_that_agree_with_the_export_appends_nothing() {
    let team = Scratch::team();
    work_on(&team);
    let whole = team.run("export").ok().out;
    fs::remove_dir_all(team.path(".daicho")).unwrap();
    team.pipe("restore --adopt -", whole.as_bytes()).ok();
    assert_eq!(team.run("export").ok().out, whole);
}

#[test]
fn a_lost_write_ahead_log_is_noticed_and_made_good_from_the_files() {
    let team = Scratch::team();
    // While it is open, no command moves the log into the database.
    let reader = Connection::open(team.path(JOURNAL)).unwrap();
    reader.execute_batch("BEGIN; SELECT count(*) FROM events").unwrap();
    work_on(&team);
    reader.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    drop(reader);
    team.write(".daicho/journal.db-wal", [0; 100]);
    team.run("verify").exits(1).says("has lost its last events");
    team.run("doctor").exits(1).says("has lost its last events");
    team.by("worker3", "send worker1 hi").ok().says("has lost its last events");
    team.run("status").ok().says("W-001");
    assert_eq!(team.events("--kind warning").len(), 1);
    team.by("operator", "warning resolve W-001").ok();
    assert_work_goes_on(&team);
}

#[test]
fn a_loss_is_noticed_even_if_other_events_have_taken_its_place() {
    let (team, fork) = (Scratch::team(), Scratch::empty());
    fork.pipe("restore -", team.run("export").ok().out.as_bytes()).ok();
    for (folder, text) in [(&team, "lost"), (&fork, "other")] {
        folder.by("worker1", &format!("send lead {text}")).ok();
        folder.run("verify").ok();
    }
    fs::copy(fork.path(JOURNAL), team.path(JOURNAL)).unwrap();
    team.run("sync").ok().says("has lost its last events");
    team.run("inbox --as lead").ok().says("lost").says("other");
    team.run("accept-loss Replaced").ok();
    team.assert_sound();
}

#[test]
fn after_a_loss_every_dialects_files_agree_with_the_journal() {
    for preset in ["team", "bank", "shogun", "agentteams", "tanebi"] {
        let team = Scratch::with_preset(preset);
        team.run("verify").ok();
        let older = fs::read(team.path(JOURNAL)).unwrap();
        for line in ["run new Flag", "task create Parse --as operator", "verify"] {
            team.run(line).ok();
        }
        team.write(JOURNAL, older);
        team.run("sync").ok().says("has lost its last events");
        team.run("accept-loss Replaced").ok();
        team.assert_sound();
    }
}

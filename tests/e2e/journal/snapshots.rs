//! The snapshots of past states are a cache: they spare the fold, and change no answer.

use crate::rules::defaults::NO_PRESETS;
use crate::rules::properties::{PHRASES, decide, runner, steps};
use crate::support::cluster::Cluster;
use crate::support::harness::{Ran, Scratch, holders, wait_until};
use crate::support::tmux::TmuxFixture;
use daicho_adapters::Workspace;
use daicho_journal::{Actor, Content, Fact, Seq, Sqlite, Timestamp, digest};
use daicho_replay::{Batch, Engine, Moment};
use proptest::strategy::{Strategy, ValueTree};
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Duration;

const JOURNAL: &str = ".daicho/journal.db";
const CACHE: &str = ".daicho/past.cache";
const INTERVAL: u64 = 1024;
const SECRET: &str = "hunter2-4711";
/// Shortly after the first snapshot.
const ASKED: &str = "status --json --at 1050";

fn engine(team: &Scratch) -> Engine {
    Workspace::open(&team.root, NO_PRESETS).unwrap().engine
}

fn minute(number: u64) -> Timestamp {
    (Timestamp::default().utc() + Duration::from_secs(60 * number)).into()
}

/// Appends events that cost little, up to `until`.
fn pad(batch: &mut Batch<'_>, until: u64, at: Timestamp) -> daicho_replay::Result<()> {
    let padded = batch.try_command(Actor::system(), at, |ctx| {
        while ctx.next_seq().0 <= until {
            ctx.emit(Fact::AlertEnded { item: "padding".into(), ok: true }, Content::NONE);
        }
        Ok(())
    });
    padded.map(drop)
}

/// A database with a secret in a setting, and with random work on both sides of two snapshots. Its clock jumps about.
static HISTORY: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let (team, mut runner, mut dice) = (Scratch::team(), runner(1), fastrand::Rng::with_seed(1));
    team.configure(&format!("notifier: {{alert_command: echo {SECRET}}}"));
    let made = engine(&team).batch(|batch| {
        for (point, minutes) in [(INTERVAL, 100..200), (2 * INTERVAL, 50..300)] {
            pad(batch, point - 60, minute(minutes.end))?;
            while batch.head().0 < point + 60 {
                for step in steps().new_tree(&mut runner).unwrap().current() {
                    batch.try_command(Actor::system(), minute(dice.u64(minutes.clone())), |ctx| {
                        // A refusal is part of the history.
                        Ok(ctx.atomically("random", |ctx| decide(ctx, step)).is_ok())
                    })?;
                }
            }
        }
        Ok(())
    });
    made.unwrap();
    fs::read(team.path(JOURNAL)).unwrap()
});

fn history() -> Scratch {
    let team = Scratch::empty();
    team.write(JOURNAL, &*HISTORY);
    team
}

/// Compares every key of the past state with a fold from the first event.
#[track_caller]
fn assert_exact(team: &Scratch, seq: u64) {
    let (past, rewinder) = engine(team).rewindable();
    rewinder.go_to(&past, Moment::Seq(Seq(seq))).unwrap();
    assert_eq!(past.replay_and_compare(|_, _| ()).unwrap().1, [""; 0]);
}

#[test]
fn at_random_moments_the_state_is_that_of_a_full_fold() {
    let (team, mut dice) = (history(), fastrand::Rng::with_seed(2));
    let (past, rewinder) = engine(&team).rewindable();
    for point in [1, 2, 2, 1, 1].map(|number| number * INTERVAL) {
        let seq = rewinder.go_to(&past, Moment::Seq(Seq(point - 10 + dice.u64(..70)))).unwrap();
        assert_eq!(past.replay_and_compare(|_, head| head).unwrap(), (seq, Vec::new()));
    }
    let (cached, plain) = (engine(&team), Engine::new(Box::new(Sqlite::open(&team.path(JOURNAL)).unwrap()), PHRASES));
    for time in (40..110).step_by(5).map(|number| Moment::Time(minute(number))) {
        assert_eq!(cached.locate(time).ok(), plain.locate(time).ok(), "{time:?}");
    }
}

#[test]
fn a_question_reads_no_event_before_its_snapshot_and_a_rebuild_drops_them_all() {
    let team = history();
    let answer = team.run(ASKED).ok().out;
    let spoil = "DROP TRIGGER events_no_update; UPDATE events SET body = '' WHERE seq = 500";
    rusqlite::Connection::open(team.path(JOURNAL)).unwrap().execute_batch(spoil).unwrap();
    assert_eq!(team.run(ASKED).ok().out, answer);
    team.run("rebuild").exits(1);
    team.run(ASKED).exits(1).says("event 500 cannot be read");
}

#[test]
fn a_damaged_or_unusable_cache_changes_no_answer_and_is_made_anew() {
    let team = history();
    let (answer, sound) = (team.run(ASKED).ok().out, fs::read_to_string(team.path(CACHE)).unwrap());
    let (header, nodes) = sound.split_at(512);
    let older = header[13..].trim_end().replace("\"version\":", "\"version\":0,\"was\":");
    let harms = [
        sound[..sound.len() / 2].to_owned(),
        sound.replacen("\"due\":2048", "\"due\":2049", 1),
        sound.replace("worker1", "worker9"),
        format!("{:512}{nodes}", format!("{} {older}", digest(older.as_bytes()))),
    ];
    for harmed in harms {
        assert_ne!(harmed, sound);
        team.write(CACHE, harmed);
        assert_eq!(team.run(ASKED).ok().out, answer);
        assert!(fs::read_to_string(team.path(CACHE)).ok().is_none_or(|made| made == sound));
    }
    // A writer that hangs.
    let held = File::create(team.path(CACHE)).unwrap();
    held.lock().unwrap();
    assert_eq!(team.run(ASKED).ok().out, answer);
    fs::remove_file(team.path(CACHE)).and_then(|()| fs::create_dir(team.path(CACHE))).unwrap();
    assert_eq!(team.run(ASKED).ok().out, answer);
}

#[test]
fn a_redaction_deletes_the_cache_and_one_that_is_put_back_is_not_used() {
    let team = history();
    team.run(ASKED).ok();
    let before = fs::read(team.path(CACHE)).unwrap();
    assert!(holders(&team.root, SECRET.as_bytes()).iter().any(|path| path.ends_with(CACHE)));
    team.run(&format!("redact --matching {SECRET} --yes")).ok();
    assert_eq!(holders(&team.root, SECRET.as_bytes()), [""; 0]);
    team.write(CACHE, before);
    assert_exact(&team, 1050);
    assert_eq!(holders(&team.root, SECRET.as_bytes()), [""; 0]);
}

#[test]
fn on_postgres_readers_at_once_replace_the_cache_of_another_journal() {
    let (other, cluster) = (history(), Cluster::new("fsync = off"));
    let team = Scratch::on(&cluster.url("team"));
    team.run("init").ok();
    team.run("run new Flag").ok();
    engine(&team).batch(|batch| pad(batch, 1050, minute(1))).unwrap();
    other.run(ASKED).ok();
    fs::copy(other.path(CACHE), team.path(CACHE)).unwrap();
    let readers = [(); 3].map(|()| team.command(ASKED).stdout(Stdio::piped()).spawn().unwrap());
    let answers = readers.map(|reader| Ran::from(reader.wait_with_output().unwrap()).ok().says("Flag").out);
    assert!(answers.iter().all(|answer| *answer == answers[0]));
    assert_exact(&team, 1050);
    assert_eq!(holders(&team.root, SECRET.as_bytes()), [""; 0]);
    assert!(team.path(CACHE).exists());
}

#[test]
fn the_notifier_takes_snapshots_as_private_as_the_journal_and_a_send_takes_none() {
    let (stage, _) = TmuxFixture::with_worker("");
    engine(&stage).batch(|batch| pad(batch, INTERVAL, Timestamp::now())).unwrap();
    stage.by("worker1", "send operator hi").ok();
    assert!(!stage.path(CACHE).exists());
    let _notifier = stage.notifier();
    wait_until("there is a snapshot", || stage.path(CACHE).metadata().is_ok_and(|file| file.len() > 512));
    assert_eq!(stage.path(CACHE).metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

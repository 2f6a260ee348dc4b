//! `kill -9` at random moments, among concurrent writers and the notifier.
//!
//! `DAICHO_KILLS` is how many kills must hit a live process. `DAICHO_SEED` fixes the commands and the moments drawn,
//! though not how the system schedules them.

use crate::support::harness::{Scratch, wait_until};
use crate::support::tmux::TmuxFixture;
use fastrand::Rng;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

const AGENTS: [&str; 3] = ["lead", "worker1", "worker2"];
const WRITERS: u64 = 4;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[derive(Default)]
struct Tally {
    writers_hit: AtomicU64,
    notifiers_hit: AtomicU64,
    is_over: AtomicBool,
}

/// Ends the other threads when one ends, also by a panic.
struct Ending<'a>(&'a Tally);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, Relaxed);
    }
}

/// A command that carries a mark, by which its event is found.
struct Attempt {
    mark: String,
    line: String,
    was_killed: bool,
}

/// Waits for a process, and kills it if it lasts `allowed`. True if the signal is what ended it.
fn ends_killed(mut child: Child, allowed: Duration, line: &str) -> bool {
    let start = Instant::now();
    while child.try_wait().unwrap().is_none() {
        if start.elapsed() >= allowed {
            child.kill().unwrap();
            break;
        }
        thread::sleep(Duration::from_micros(200));
    }
    let output = child.wait_with_output().unwrap();
    let was_killed = output.status.signal() == Some(9);
    assert!(was_killed || (output.status.success() && output.stderr.is_empty()), "{line}: {output:?}");
    was_killed
}

fn write(team: &Scratch, writer: u64, mut rng: Rng, tally: &Tally, wanted: u64) -> Vec<Attempt> {
    let (_ending, mut attempts, mut usual) = (Ending(tally), Vec::new(), Duration::from_millis(20));
    while !tally.is_over.load(Relaxed) {
        let (mark, agent) = (format!("mark-{writer}-{}-end", attempts.len()), AGENTS[rng.usize(..AGENTS.len())]);
        let line = match rng.u8(..10) {
            0 => format!("task create {mark} --to worker2 --as lead --key {mark}"),
            1 | 2 => format!("inbox --as {agent}"),
            3 => "sync".into(),
            _ => format!("send {agent} {mark} --as operator --key {mark}"),
        };
        // The moment is a share of what commands take just now, so that on any machine kills land in every phase.
        let (is_doomed, share) = (rng.bool(), rng.f64() * 1.2);
        let allowed = if is_doomed { usual.mul_f64(share) } else { Duration::MAX };
        let child = team.command(&line).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let start = Instant::now();
        let was_killed = ends_killed(child, allowed, &line);
        if !is_doomed {
            usual = (usual * 3 + start.elapsed()) / 4;
        }
        let hits = tally.writers_hit.fetch_add(was_killed.into(), Relaxed);
        attempts.push(Attempt { mark, line, was_killed });
        if hits >= wanted && tally.notifiers_hit.load(Relaxed) >= wanted / 10 {
            break;
        }
    }
    attempts.retain(|attempt| attempt.line.contains(&attempt.mark));
    attempts
}

fn notify(team: &Scratch, mut rng: Rng, tally: &Tally) {
    let _ending = Ending(tally);
    while !tally.is_over.load(Relaxed) {
        let child = team.command("notify").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let was_killed = ends_killed(child, Duration::from_millis(rng.u64(..700)), "notify");
        tally.notifiers_hit.fetch_add(was_killed.into(), Relaxed);
    }
}

/// Reads files as an agent does, without a lock. Returns every version seen, and the number of reads.
fn read(team: &Scratch, paths: &[String], tally: &Tally) -> (BTreeSet<(String, String)>, u64) {
    let (_ending, mut seen, mut reads) = (Ending(tally), BTreeSet::new(), 0);
    while !tally.is_over.load(Relaxed) {
        seen.extend(paths.iter().map(|path| (path.clone(), team.read(path))));
        reads += paths.len() as u64;
        thread::sleep(Duration::from_micros(500));
    }
    (seen, reads)
}

/// A version is whole if it is, byte for byte, what the journal gives as of some command.
fn assert_whole(team: &Scratch, mut seen: BTreeSet<(String, String)>, paths: &[String]) {
    let out = Scratch::empty();
    for event in team.events("").iter().filter(|event| event["seq"] == event["end"]) {
        team.run(&format!("rebuild --out {} --at {}", out.root.display(), event["seq"])).ok();
        for path in paths {
            seen.remove(&(path.clone(), out.read(path)));
        }
    }
    assert!(seen.is_empty(), "no command left a file like this: {:?}", seen.first());
}

fn stored(team: &Scratch) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for event in team.events("--kind message.sent,task.created") {
        *counts.entry(event["content"]["text"].as_str().unwrap().into()).or_default() += 1;
    }
    counts
}

/// One workspace's share of the kills. Returns its counts by name.
fn round(rng: &mut Rng, wanted: u64) -> BTreeMap<&'static str, u64> {
    let stage = TmuxFixture::new(&AGENTS, "rules: {plan-approval: off}");
    stage.open("worker1");
    let (team, tally) = (&stage.scratch, &Tally::default());
    let mut paths = AGENTS.map(|agent| format!("queue/inbox/{agent}.yaml")).to_vec();
    paths.push("queue/tasks/worker2.yaml".into());
    let (attempts, (seen, reads)) = thread::scope(|scope| {
        let (reader, own) = (scope.spawn(|| read(team, &paths, tally)), rng.fork());
        scope.spawn(move || notify(team, own, tally));
        let spawn = |writer| {
            let own = rng.fork();
            scope.spawn(move || write(team, writer, own, tally, wanted))
        };
        let writers: Vec<_> = (0..WRITERS).map(spawn).collect();
        (Vec::from_iter(writers.into_iter().flat_map(|writer| writer.join().unwrap())), reader.join().unwrap())
    });
    assert_eq!(team.run("sync").ok().err, "");
    team.assert_sound();
    let mistaken = team.events("--kind file.captured,warning.raised");
    assert!(mistaken.is_empty(), "daicho took its own rendering for an edit: {mistaken:?}");
    let versions = seen.len();
    assert_whole(team, seen, &paths);

    let before = stored(team);
    let (killed, confirmed): (Vec<_>, Vec<_>) = attempts.iter().partition(|attempt| attempt.was_killed);
    confirmed.iter().for_each(|attempt| assert_eq!(before.get(&attempt.mark), Some(&1), "{}", attempt.line));
    // Whoever was killed cannot know whether it got through, and repeats the command with its key.
    killed.iter().for_each(|attempt| drop(team.run(&attempt.line).ok()));
    let after = stored(team);
    attempts.iter().for_each(|attempt| assert_eq!(after.get(&attempt.mark), Some(&1), "{}", attempt.line));

    stage.order("worker1", serde_json::json!({"run": "daicho inbox"}));
    let _notifier = stage.notifier();
    stage.send("worker1");
    wait_until("the pane is woken and reads its inbox", || stage.owed("worker1").is_empty());
    let (lines, started) = (stage.submitted("worker1"), team.events("--kind delivery.started"));
    assert!(lines.len() <= started.len(), "{lines:?}");
    for line in lines {
        assert!(started.iter().any(|event| event["content"]["text"] == *line), "{line:?} was never meant");
    }
    BTreeMap::from([
        ("writers killed", tally.writers_hit.load(Relaxed)),
        ("notifiers killed", tally.notifiers_hit.load(Relaxed)),
        ("appends confirmed", confirmed.len() as u64),
        ("appends killed", killed.len() as u64),
        ("appends killed after their commit", killed.iter().filter(|it| before.contains_key(&it.mark)).count() as u64),
        ("file reads", reads),
        ("file versions seen", versions as u64),
    ])
}

#[test]
fn kills_lose_nothing_repeat_nothing_and_tear_no_file() {
    // Checking the versions replays the journal once for each command, so each workspace is kept small.
    const PER_ROUND: u64 = 50;
    let (seed, wanted) = (setting("DAICHO_SEED", 1), setting("DAICHO_KILLS", 30));
    println!("DAICHO_SEED={seed}");
    let (mut rng, mut totals) = (Rng::with_seed(seed), BTreeMap::<_, u64>::new());
    for _ in 0..wanted.div_ceil(PER_ROUND) {
        for (name, count) in round(&mut rng, wanted.min(PER_ROUND)) {
            *totals.entry(name).or_default() += count;
        }
    }
    totals.iter().for_each(|(name, count)| println!("{count:>8} {name}"));
    assert!(totals["writers killed"] >= wanted && totals["notifiers killed"] > 0 && totals["appends confirmed"] > 0);
}

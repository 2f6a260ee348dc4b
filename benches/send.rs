//! `send` as a whole process, beside one durable insert by the `sqlite3` program. The two run in turn, so that
//! whatever else the machine is doing weighs on both.

use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const PAIRS: usize = 500;
const TEXT: &str = "The parser is done and its tests pass. Please look at queue/reports/worker1_report.yaml.";

fn timed(command: &mut Command) -> Result<Duration> {
    let start = Instant::now();
    let status =
        command.stdin(Stdio::null()).stdout(Stdio::null()).status().map_err(|error| format!("{command:?}: {error}"))?;
    if status.success() { Ok(start.elapsed()) } else { Err(format!("{command:?}: {status}").into()) }
}

fn daicho(folder: &Path, agent: &str, arguments: &[&str]) -> Result<Duration> {
    timed(Command::new(env!("CARGO_BIN_EXE_daicho")).current_dir(folder).env("DAICHO_AGENT", agent).args(arguments))
}

fn sqlite(folder: &Path, sql: &str) -> Result<Duration> {
    timed(Command::new("sqlite3").current_dir(folder).args(["floor.db", sql]))
}

fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}

/// The recipient reads its inbox after every `backlog` messages.
fn compare(backlog: usize) -> Result<()> {
    // Beside the build, as the system's temporary folder may be in memory, where a sync costs nothing.
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let folder = scratch.path();
    // Inside a linked git worktree, `init` would go to the main checkout.
    std::fs::create_dir(folder.join(".git"))?;
    daicho(folder, "operator", &["init", "--preset", "team"])?;
    sqlite(folder, "PRAGMA journal_mode = WAL; CREATE TABLE messages (id INTEGER PRIMARY KEY, text TEXT)")?;
    let insert = format!("PRAGMA synchronous = FULL; INSERT INTO messages (text) VALUES ('{TEXT}')");
    let (mut sends, mut inserts) = (Vec::new(), Vec::new());
    for pair in 1..=PAIRS {
        inserts.push(sqlite(folder, &insert)?);
        sends.push(daicho(folder, "worker1", &["send", "lead", TEXT])?);
        if pair % backlog == 0 {
            daicho(folder, "lead", &["inbox"])?;
        }
    }
    let (send, insert) = (median(sends), median(inserts));
    println!(
        "inbox read every {backlog:>3}: send {send:.2} ms, sqlite3 insert {insert:.2} ms, ratio {:.2}",
        send / insert
    );
    Ok(())
}

fn main() -> Result<()> {
    println!("medians of {PAIRS} pairs");
    [5, 200].into_iter().try_for_each(compare)
}

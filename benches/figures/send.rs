//! `send` on SQLite, beside one durable insert by the `sqlite3` program and beside other programs' sends.

use crate::timing::{Cost, Result, TEXT, compare_rates, daicho, program, report, scratch, timed};
use std::path::Path;
use std::{env, fs};

const PAIRS: usize = 500;

fn send(folder: &Path) -> Result<Cost> {
    daicho(folder, "worker1", &["send", "lead", TEXT])
}

fn read(folder: &Path) -> Result<Cost> {
    daicho(folder, "lead", &["inbox"])
}

/// The recipient reads its inbox after every `backlog` messages.
pub fn pairs(
    folder: &Path,
    backlog: usize,
    name: &str,
    beside: &str,
    other: impl Fn(usize) -> Result<Cost>,
) -> Result<()> {
    let (mut sends, mut others) = (Vec::new(), Vec::new());
    for pair in 1..=PAIRS {
        others.push(other(pair)?);
        sends.push(send(folder)?);
        if pair % backlog == 0 {
            read(folder)?;
        }
    }
    report(name, &sends, beside, &others);
    Ok(())
}

fn beside_hcom(folder: &Path, hcom: &std::ffi::OsStr) -> Result<()> {
    // A fresh, empty answer keeps it from looking for updates.
    let flags = folder.join(".hcom/.tmp/flags");
    fs::create_dir_all(&flags).and_then(|()| fs::write(flags.join("update_check"), ""))?;
    let hcom = |words: &[&str]| {
        timed(program(hcom, folder, words).env("HCOM_DIR", folder.join(".hcom")).env("HCOM_RELAY_ENABLED", "0"))
    };
    hcom(&["start", "--as", "lead"])?;
    pairs(folder, 5, "send", "hcom send", |_| hcom(&["send", "@lead", "--from", "worker1", "--", TEXT]))
}

fn beside_earlier(earlier: &std::ffi::OsStr) -> Result<()> {
    let (own, other) = (scratch()?, scratch()?);
    let run = |agent, words: &[&str]| timed(program(earlier, other.path(), words).env("DAICHO_AGENT", agent));
    run("operator", &["init"]).and(daicho(own.path(), "operator", &["init"]))?;
    pairs(own.path(), 5, "send", "an earlier build", |pair| {
        let cost = run("worker1", &["send", "lead", TEXT])?;
        if pair % 5 == 0 { run("lead", &["inbox"]).map(|_| cost) } else { Ok(cost) }
    })
}

pub fn run() -> Result<()> {
    let scratch = scratch()?;
    let folder = scratch.path();
    daicho(folder, "operator", &["init"])?;
    let sqlite = |sql: &str| timed(&mut program("sqlite3", folder, &["-cmd", ".timeout 60000", "floor.db", sql]));
    sqlite("PRAGMA journal_mode = WAL; CREATE TABLE messages (id INTEGER PRIMARY KEY, text TEXT)")?;
    let statement = format!("PRAGMA synchronous = FULL; INSERT INTO messages (text) VALUES ('{TEXT}')");
    let insert = || sqlite(&statement);
    pairs(folder, 5, "send, inbox read every 5", "sqlite3 insert", |_| insert())?;

    let mut largest = [0; 2];
    for number in 0..1000 {
        send(folder)?;
        let log = folder.join(".daicho/journal.db-wal").metadata().map_or(0, |log| log.len() >> 10);
        largest[number / 500] = log.max(largest[number / 500]);
        if number % 50 == 49 {
            read(folder)?;
        }
    }
    println!("largest WAL in 1,000 sends: {} KB in the first half, {} KB in the second", largest[0], largest[1]);
    pairs(folder, 5, "send, after those", "sqlite3 insert", |_| insert())?;
    pairs(folder, 200, "send, inbox read every 200", "sqlite3 insert", |_| insert())?;
    compare_rates("sqlite3 insert", || send(folder), insert, || read(folder))?;
    match env::var_os("HCOM") {
        Some(hcom) => beside_hcom(folder, &hcom)?,
        None => println!("hcom is left out, as HCOM does not name its program"),
    }
    env::var_os("DAICHO_EARLIER").map_or(Ok(()), |earlier| beside_earlier(&earlier))
}

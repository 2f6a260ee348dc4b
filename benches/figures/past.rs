//! A past moment beside the present, for `status` and for the page's overview.

use crate::timing::{Cost, DAICHO, Result, daicho, program, report, synthetic};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Instant;

const EVENTS: u64 = 300_000;
const ROUNDS: usize = 40;
const CACHE: &str = ".daicho/past.cache";

/// The address that `serve --json` has printed.
pub fn url_of(server: &mut Child) -> Result<String> {
    let line = BufReader::new(server.stdout.take().ok_or("no output")?).lines().next().ok_or("no address")??;
    Ok(serde_json::from_str::<serde_json::Value>(&line)?["url"].as_str().ok_or("no address")?.into())
}

fn overview(url: &str, query: &str) -> Result<Cost> {
    let (address, token) = url.trim_start_matches("http://").split_once("/?").ok_or("no token")?;
    let (start, mut stream, mut response) = (Instant::now(), TcpStream::connect(address)?, String::new());
    let request = format!("GET /overview?{token}{query} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes())?;
    stream.read_to_string(&mut response)?;
    let cost = Cost { ms: start.elapsed().as_secs_f64() * 1e3, peak_mb: 0 };
    if response.starts_with("HTTP/1.1 200") { Ok(cost) } else { Err(response.into()) }
}

fn time_of(folder: &Path, seq: u64) -> Result<String> {
    let query = [".daicho/journal.db", &format!("SELECT at FROM events WHERE seq = {seq}")];
    Ok(String::from_utf8(program("sqlite3", folder, &query).stdout(Stdio::piped()).output()?.stdout)?.trim().into())
}

pub fn run() -> Result<()> {
    let (folder, mut dice) = (synthetic(EVENTS)?, fastrand::Rng::with_seed(1));
    let status_at = |moment: &str| daicho(&folder, "operator", &["status", "--at", moment]);
    let [mut cold, mut present, mut by_seq, mut by_time]: [Vec<Cost>; 4] = Default::default();
    let last = EVENTS - 1000;
    let _ = std::fs::remove_file(folder.join(CACHE));
    cold.push(status_at(&last.to_string())?);
    let moments = Vec::from_iter((0..ROUNDS).map(|_| dice.u64(100..last)));
    for &seq in &moments {
        present.push(daicho(&folder, "operator", &["status"])?);
        by_seq.push(status_at(&seq.to_string())?);
        by_time.push(status_at(&time_of(&folder, seq)?)?);
    }
    report("status --at SEQ, 300,000 events", &by_seq, "status", &present);
    report("status --at TIME, 300,000 events", &by_time, "status", &present);
    report("status --at, with no snapshots yet", &cold, "status", &present);

    let mut server = program(DAICHO, &folder, &["serve", "--json"]).stdout(Stdio::piped()).spawn()?;
    let rounds = url_of(&mut server).and_then(|url| {
        moments.iter().map(|seq| Ok((overview(&url, &format!("&at={seq}"))?, overview(&url, "")?))).collect()
    });
    server.kill().and_then(|()| server.wait())?;
    let (then, now): (Vec<Cost>, Vec<Cost>) = rounds?;
    report("page: a past overview, 300,000 events", &then, "status", &present);
    report("page: a past overview, 300,000 events", &then, "the present one", &now);

    let megabytes = |path: &str| folder.join(path).metadata().map(|file| file.len() as f64 / 1e6);
    let (cache, journal) = (megabytes(CACHE)?, megabytes(".daicho/journal.db")?);
    let ratio = cache / journal;
    println!("{:<42} {cache:>9.0} MB           {:<18} {journal:>9.0} MB   ratio {ratio:.2}", "snapshots", "journal.db");
    Ok(())
}

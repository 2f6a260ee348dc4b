//! The page at a million events, beside the same at a thousand, in a browser that is already running.

use crate::browser::Browser;
use crate::timing::{Cost, DAICHO, Result, program, report, synthetic};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Instant;

const ROUNDS: usize = 5;
const NAMES: [&str; 3] = ["overview", "first past moment", "further moment"];

fn since(start: Instant) -> Cost {
    Cost { ms: start.elapsed().as_secs_f64() * 1e3, peak_mb: 0 }
}

fn look(browser: &mut Browser, server: &mut Child, start: Instant, events: u64) -> Result<[Cost; 3]> {
    let line = BufReader::new(server.stdout.take().ok_or("no output")?).lines().next().ok_or("no address")??;
    browser.open(serde_json::from_str::<serde_json::Value>(&line)?["url"].as_str().ok_or("no address")?);
    browser.wait_for("#runs .task");
    let overview = since(start);
    let [first, further] = [events * 8 / 10, events / 2].map(|at| {
        let start = Instant::now();
        browser.go(&format!("overview?at={at}"));
        browser.wait_for("#agents");
        since(start)
    });
    Ok([overview, first, further])
}

/// From the start of `serve` until the overview is drawn; then to a past moment, and on to another.
fn round(folder: &Path, events: u64) -> Result<[Cost; 3]> {
    let (mut browser, start) = (Browser::take(), Instant::now());
    let mut server = program(DAICHO, folder, &["serve", "--json"]).stdout(Stdio::piped()).spawn()?;
    let costs = look(&mut browser, &mut server, start, events);
    server.kill()?;
    let peak_mb = wait4::Wait4::wait4(server)?.rusage.maxrss >> 20;
    Ok(costs?.map(|cost| Cost { peak_mb, ..cost }))
}

pub fn run() -> Result<()> {
    let (large, small) = (synthetic(1_000_000)?, synthetic(1_000)?);
    let rounds: Vec<_> =
        (0..ROUNDS).map(|_| Ok([round(&large, 1_000_000)?, round(&small, 1_000)?])).collect::<Result<_>>()?;
    for (index, name) in NAMES.iter().enumerate() {
        let of = |size: usize| Vec::from_iter(rounds.iter().map(|round| round[size][index]));
        report(&format!("page: {name}, 1,000,000 events"), &of(0), "at 1,000", &of(1));
    }
    Ok(())
}

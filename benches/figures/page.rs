//! The page at a million events, beside the same at a thousand, in a browser that is already running.

use crate::browser::Browser;
use crate::timing::{Cost, DAICHO, Result, program, report, synthetic};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Instant;

const ROUNDS: usize = 5;

fn look(browser: &mut Browser, server: &mut Child) -> Result<()> {
    let line = BufReader::new(server.stdout.take().ok_or("no output")?).lines().next().ok_or("no address")??;
    browser.open(serde_json::from_str::<serde_json::Value>(&line)?["url"].as_str().ok_or("no address")?);
    browser.wait_for("#runs .task");
    Ok(())
}

/// From the start of `serve` until the overview is drawn.
fn round(folder: &Path) -> Result<Cost> {
    let (mut browser, start) = (Browser::take(), Instant::now());
    let mut server = program(DAICHO, folder, &["serve", "--json"]).stdout(Stdio::piped()).spawn()?;
    let ms = look(&mut browser, &mut server).map(|()| start.elapsed().as_secs_f64() * 1e3);
    server.kill()?;
    let peak_mb = wait4::Wait4::wait4(server)?.rusage.maxrss >> 20;
    Ok(Cost { ms: ms?, peak_mb })
}

pub fn run() -> Result<()> {
    let (large, small) = (synthetic(1_000_000)?, synthetic(1_000)?);
    let rounds: Vec<_> = (0..ROUNDS).map(|_| Ok((round(&large)?, round(&small)?))).collect::<Result<_>>()?;
    let (long, short): (Vec<Cost>, Vec<Cost>) = rounds.into_iter().unzip();
    report("page: overview, 1,000,000 events", &long, "at 1,000", &short);
    Ok(())
}

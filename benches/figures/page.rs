//! The page at a million events, beside the same at a thousand, in a browser that is already running.

use crate::browser::Browser;
use crate::past::url_of;
use crate::timing::{Cost, DAICHO, Result, daicho, program, report, synthetic};
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

const ROUNDS: usize = 5;
const PAST: &str = "800000";

/// From the start of `serve` until the overview is drawn.
fn round(folder: &Path, fragment: &str) -> Result<Cost> {
    let (mut browser, start) = (Browser::take(), Instant::now());
    let mut server = program(DAICHO, folder, &["serve", "--json"]).stdout(Stdio::piped()).spawn()?;
    let ms = url_of(&mut server).map(|url| {
        browser.open(&(url + fragment));
        browser.wait_for("article.run");
        start.elapsed().as_secs_f64() * 1e3
    });
    server.kill()?;
    let peak_mb = wait4::Wait4::wait4(server)?.rusage.maxrss >> 20;
    Ok(Cost { ms: ms?, peak_mb })
}

pub fn run() -> Result<()> {
    let (large, small) = (synthetic(1_000_000)?, synthetic(1_000)?);
    // It takes the snapshots, as a notifier would have.
    daicho(&large, "operator", &["status", "--at", PAST])?;
    let [mut long, mut short, mut past]: [Vec<Cost>; 3] = Default::default();
    for _ in 0..ROUNDS {
        long.push(round(&large, "")?);
        short.push(round(&small, "")?);
        past.push(round(&large, &format!("#overview?at={PAST}"))?);
    }
    report("page: overview, 1,000,000 events", &long, "at 1,000", &short);
    report("page: overview at event 800,000", &past, "the present one", &long);
    Ok(())
}

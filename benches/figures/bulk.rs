//! Commands that go through the whole journal.

use crate::timing::{Cost, DAICHO, Result, daicho, program, report, scratch, synthetic, timed};
use std::fs::File;
use std::path::Path;

const ROUNDS: usize = 3;
/// The last reads every booking.
const USAGES: [&str; 3] = ["usage", "usage --by task", "usage --since 100w"];

/// `rebuild --check`, `export` and `restore`.
fn round(folder: &Path) -> Result<[Cost; 3]> {
    let (target, check) = (scratch()?, daicho(folder, "operator", &["rebuild", "--check"])?);
    let export = timed(program(DAICHO, folder, &["export"]).stdout(File::create(target.path().join("export"))?))?;
    timed(&mut program("sync", folder, &[]))?;
    Ok([check, export, daicho(target.path(), "operator", &["restore", "export"])?])
}

pub fn run() -> Result<()> {
    let (large, small) = (synthetic(1_000_000)?, synthetic(100_000)?);
    let [mut dumps, mut verifies, mut replays, mut scores]: [Vec<Cost>; 4] = Default::default();
    let mut usages = USAGES.map(|line| (line, Vec::new()));
    for _ in 0..ROUNDS + 2 {
        dumps.push(timed(&mut program("sqlite3", &large, &[".daicho/journal.db", ".dump"]))?);
        verifies.push(daicho(&large, "operator", &["verify"])?);
        replays.push(daicho(&large, "operator", &["replay"])?);
        for (line, costs) in &mut usages {
            costs.push(daicho(&large, "operator", &Vec::from_iter(line.split(' ')))?);
        }
        scores.push(daicho(&large, "operator", &["scores"])?);
    }
    report("verify, 1,000,000 events", &verifies, "sqlite3 .dump", &dumps);
    report("replay, 1,000,000 events", &replays, "sqlite3 .dump", &dumps);
    report("scores, 1,000,000 events", &scores, "replay", &replays);
    usages.iter().for_each(|(line, costs)| report(&format!("{line}, 1,000,000 events"), costs, "replay", &replays));
    let rounds: Vec<_> = (0..ROUNDS).map(|_| Ok([round(&large)?, round(&small)?])).collect::<Result<_>>()?;
    for (index, name) in ["rebuild --check", "export", "restore"].iter().enumerate() {
        let of = |size: usize| Vec::from_iter(rounds.iter().map(|round| round[size][index]));
        report(&format!("{name}, 1,000,000 events"), &of(0), "at 100,000", &of(1));
    }
    Ok(())
}

//! Commands that go through the whole journal.

use crate::timing::{Cost, DAICHO, Result, daicho, program, report, scratch, synthetic, timed};
use std::fs::File;
use std::path::Path;

const ROUNDS: usize = 3;
/// The last reads every booking.
const USAGES: [&str; 3] = ["usage", "usage --by task", "usage --since 100w"];
const DUMP: [&str; 2] = [".daicho/journal.db", ".dump"];

/// `rebuild --check`, `restore`, and `sqlite3` loading a dump. Each starts when the disk has caught up with the last.
fn round(folder: &Path) -> Result<[Cost; 3]> {
    let (target, check) = (scratch()?, daicho(folder, "operator", &["rebuild", "--check"])?);
    let (target, sync) = (target.path(), || timed(&mut program("sync", folder, &[])));
    timed(program(DAICHO, folder, &["export"]).stdout(File::create(target.join("export"))?))?;
    timed(program("sqlite3", folder, &DUMP).stdout(File::create(target.join("dump"))?))?;
    let load = sync().and_then(|_| timed(&mut program("sqlite3", target, &["-bail", "loaded.db", ".read dump"])))?;
    Ok([check, sync().and_then(|_| daicho(target, "operator", &["restore", "export"]))?, load])
}

pub fn run() -> Result<()> {
    let (large, small) = (synthetic(1_000_000)?, synthetic(100_000)?);
    let [mut dumps, mut verifies, mut exports, mut replays, mut scores]: [Vec<Cost>; 5] = Default::default();
    let mut usages = USAGES.map(|line| (line, Vec::new()));
    for _ in 0..ROUNDS {
        dumps.push(timed(&mut program("sqlite3", &large, &DUMP))?);
        verifies.push(daicho(&large, "operator", &["verify"])?);
        exports.push(daicho(&large, "operator", &["export"])?);
        replays.push(daicho(&large, "operator", &["replay"])?);
        for (line, costs) in &mut usages {
            costs.push(daicho(&large, "operator", &Vec::from_iter(line.split(' ')))?);
        }
        scores.push(daicho(&large, "operator", &["scores"])?);
    }
    report("verify, 1,000,000 events", &verifies, "sqlite3 .dump", &dumps);
    report("export, 1,000,000 events", &exports, "sqlite3 .dump", &dumps);
    report("replay, 1,000,000 events", &replays, "sqlite3 .dump", &dumps);
    report("scores, 1,000,000 events", &scores, "replay", &replays);
    usages.iter().for_each(|(line, costs)| report(&format!("{line}, 1,000,000 events"), costs, "replay", &replays));

    // One round at full size is long enough to even out the machine's load.
    let ([check, restore, load], short) = (round(&large)?, (0..ROUNDS).map(|_| round(&small)));
    let short: Vec<[Cost; 3]> = short.collect::<Result<_>>()?;
    let [checks, restores, loads] = [0, 1, 2].map(|index| Vec::from_iter(short.iter().map(|round| round[index])));
    report("restore, 1,000,000 events", &[restore], "sqlite3, loading", &[load]);
    report("restore, 100,000 events", &restores, "sqlite3, loading", &loads);
    report("restore, 1,000,000 events", &[restore], "at 100,000", &restores);
    report("rebuild --check, 1,000,000 events", &[check], "at 100,000", &checks);
    Ok(())
}

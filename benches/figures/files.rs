//! What a large queue file costs: room in the journal for each edit, time after many edits, and memory.

use crate::timing::{Cost, DAICHO, Result, daicho, program, report, scratch, timed};
use std::fs::{self, File};
use std::path::Path;

const REQUESTS: &str = "queue/shogun_to_karo.yaml";
const EDITS: usize = 300;
/// So many of the first edits are compared with as many of the last.
const COMPARED: usize = 20;

/// About 1 KB.
fn request(number: usize) -> String {
    format!("- id: cmd_{number:04}\n  command: {}{number}\n  status: done\n", "do the thing carefully ".repeat(43))
}

fn exported_bytes(folder: &Path) -> Result<u64> {
    let export = folder.join("export");
    timed(program(DAICHO, folder, &["export"]).stdout(File::create(&export)?))?;
    Ok(export.metadata()?.len())
}

/// Each edit takes one request out and puts a new one in elsewhere, until nothing of the first version is left.
fn edits() -> Result<()> {
    let (team, mut requests) = (scratch()?, Vec::from_iter((0..EDITS).map(request)));
    let (folder, mut dice) = (team.path(), fastrand::Rng::with_seed(1));
    daicho(folder, "operator", &["init", "--preset", "shogun"])?;
    let save = |requests: &[String]| -> Result<(Cost, u64)> {
        fs::write(folder.join(REQUESTS), format!("commands:\n{}", requests.concat()))?;
        Ok((daicho(folder, "operator", &["sync"])?, exported_bytes(folder)?))
    };
    let (mut costs, mut sizes) = (Vec::new(), vec![save(&requests)?.1]);
    for edit in 0..EDITS {
        requests.retain(|text| !text.starts_with(&format!("- id: cmd_{edit:04}")));
        requests.insert(dice.usize(..EDITS), request(EDITS + edit));
        let (cost, size) = save(&requests)?;
        costs.push(cost);
        sizes.push(size);
    }
    let added = Vec::from_iter(sizes.windows(2).map(|pair| (pair[1] - pair[0]) as f64 / 1024.));
    let (most, file) = (added.iter().copied().fold(0., f64::max), requests.concat().len() as f64 / 1024.);
    for (work, kilobytes) in [("on average", added.iter().sum::<f64>() / EDITS as f64), ("at most", most)] {
        let work = format!("a 1 KB edit adds, {work}");
        println!(
            "{work:<42} {kilobytes:>9.1} KB           {:<18} {file:>9.1} KB   ratio {:.2}",
            "the file",
            kilobytes / file
        );
    }
    report(
        &format!("sync of an edit, after {EDITS} edits"),
        &costs[EDITS - COMPARED..],
        "the first edits",
        &costs[..COMPARED],
    );
    Ok(())
}

/// `benches/readers.rs` has the memory of every shape for one read. Here the file is imported, and written back.
fn memory() -> Result<()> {
    const BYTES: usize = 3 << 20;
    for (name, item) in [("long texts", format!("- {}\n", "word ".repeat(200))), ("tiny lists", "- [a]\n".into())] {
        let team = scratch()?;
        let run = |line: &str| daicho(team.path(), "lead", &Vec::from_iter(line.split(' ')));
        run("init")?;
        let text = format!("messages: []\nnotes:\n{}", item.repeat(BYTES / (item.len() + 1)));
        fs::write(team.path().join("queue/inbox/worker1.yaml"), &text)?;
        for line in ["check queue/inbox/worker1.yaml", "sync", "send worker1 hello"] {
            let (peak, size) = (run(line)?.peak_mb as f64, text.len() as f64 / f64::from(1 << 20));
            let work = format!("memory of {}, {name}", line.split(' ').next().unwrap_or(line));
            println!(
                "{work:<42} {peak:>9.0} MB           {:<18} {size:>9.1} MB   ratio {:.0}",
                "the file",
                peak / size
            );
        }
    }
    Ok(())
}

pub fn run() -> Result<()> {
    memory()?;
    edits()
}

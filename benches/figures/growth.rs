//! Everyday commands at a million events, beside the same at a thousand with the same open work.

use crate::timing::{Cost, Result, TEXT, daicho, program, report, scratch, synthetic, timed};
use std::collections::BTreeMap;
use std::path::Path;
use tempfile::TempDir;

/// Each round adds events, so the workspaces are copied anew after a few.
const COPIES: usize = 5;
const ROUNDS: usize = 10;

/// One more run from request to close: who does what, and under which name it is reported, if it is.
const SCRIPT: [(&str, &str, &str); 14] = [
    ("lead", "send worker3 TEXT", "send"),
    ("worker3", "inbox", "inbox"),
    ("operator", "run new TEXT --id RUN", ""),
    ("lead", "plan submit plan.md --run RUN", ""),
    ("reviewer", "verdict RUN ok", ""),
    ("lead", "task create TEXT --run RUN", ""),
    ("worker3", "task claim RUN/T1", "task claim"),
    ("operator", "status", "status"),
    ("worker3", "task report RUN/T1 TEXT --status failed", ""),
    ("operator", "why RUN/T1", "why"),
    ("operator", "why cmd_002/T1", "why, of an early task"),
    ("operator", "log --task cmd_002/T1", "log --task"),
    ("lead", "run evolve RUN", "run evolve"),
    ("lead", "run close RUN", ""),
];

fn copy(original: &Path) -> Result<TempDir> {
    let copy = scratch()?;
    timed(program("cp", original, &["-pR", "."]).arg(copy.path()))?;
    std::fs::write(copy.path().join("plan.md"), TEXT)?;
    daicho(copy.path(), "operator", &["status"])?;
    timed(&mut program("sync", original, &[])).map(|_| copy)
}

pub fn run() -> Result<()> {
    let originals = [synthetic(1_000_000)?, synthetic(1_000)?];
    let mut costs: BTreeMap<&str, [Vec<Cost>; 2]> = BTreeMap::new();
    for _ in 0..COPIES {
        let copies = [copy(&originals[0])?, copy(&originals[1])?];
        for round in 0..ROUNDS {
            for (agent, line, name) in SCRIPT {
                let line = line.replace("RUN", &format!("cmd_9000{round}"));
                let words: Vec<&str> = line.split(' ').map(|word| if word == "TEXT" { TEXT } else { word }).collect();
                for side in [round % 2, 1 - round % 2] {
                    costs.entry(name).or_default()[side].push(daicho(copies[side].path(), agent, &words)?);
                }
            }
        }
    }
    for (_, _, name) in SCRIPT.iter().filter(|(_, _, name)| !name.is_empty()) {
        report(&format!("{name}, 1,000,000 events"), &costs[name][0], "at 1,000", &costs[name][1]);
    }
    Ok(())
}

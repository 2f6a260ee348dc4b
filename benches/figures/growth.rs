//! Everyday commands at a million events, beside the same at a thousand with the same open work.

use crate::timing::{Cost, Result, TEXT, daicho, fresh_synthetic, program, report, scratch, synthetic, timed};
use std::collections::BTreeMap;
use std::path::Path;
use tempfile::TempDir;

/// Each round adds events, so the workspaces are copied anew after a few.
const COPIES: usize = 5;
const ROUNDS: usize = 10;

/// Who does what, and under which name it is reported, if it is.
type Script = [(&'static str, &'static str, &'static str)];
type Costs = BTreeMap<&'static str, [Vec<Cost>; 2]>;

/// One more run from request to close.
const TEAM: &Script = &[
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

const TANEBI: &Script = &[
    ("operator", "run new TEXT --id RUN", "run new"),
    ("orchestrator", "task create TEXT --run RUN --to generalist_v1", "task create"),
    ("operator", "status", "status"),
    ("orchestrator", "next", "next"),
    ("generalist_v1", "task report RUN/T1 TEXT", "task report"),
    ("operator", "why RUN/T1", "why"),
    ("orchestrator", "run evolve RUN", "run evolve"),
];

const AGENTTEAMS: &Script = &[
    ("coordinator", "task create TEXT --id TASK", "task create"),
    ("coordinator", "handoff TASK --to frontend/ux-specialist --memo TEXT --status in_progress", "handoff"),
    ("operator", "status", "status"),
    ("coordinator", "next", "next"),
    ("operator", "why TASK", "why"),
    ("frontend/ux-specialist", "handoff TASK --to coordinator --memo TEXT", ""),
    ("coordinator", "task close TASK", "task close"),
];

fn copy(original: &Path) -> Result<TempDir> {
    let copy = scratch()?;
    timed(program("cp", original, &["-pR", "."]).arg(copy.path()))?;
    std::fs::write(copy.path().join("plan.md"), TEXT)?;
    daicho(copy.path(), "operator", &["status"])?;
    timed(&mut program("sync", original, &[])).map(|_| copy)
}

fn play(script: &Script, rounds: usize, folders: &[TempDir; 2], costs: &mut Costs) -> Result<()> {
    for round in 0..rounds {
        for (agent, line, name) in script {
            let line =
                line.replace("RUN", &format!("cmd_9000{round}")).replace("TASK", &format!("T-{}", 65_000 + round));
            let words: Vec<&str> = line.split(' ').map(|word| if word == "TEXT" { TEXT } else { word }).collect();
            for side in [round % 2, 1 - round % 2] {
                costs.entry(name).or_default()[side].push(daicho(folders[side].path(), agent, &words)?);
            }
        }
    }
    Ok(())
}

fn print(preset: &str, script: &Script, costs: &Costs) {
    for (_, _, name) in script.iter().filter(|(_, _, name)| !name.is_empty()) {
        report(&format!("{preset}{name}, 1,000,000 events"), &costs[name][0], "at 1,000", &costs[name][1]);
    }
}

fn team() -> Result<()> {
    let (originals, mut costs) = ([synthetic(1_000_000)?, synthetic(1_000)?], Costs::new());
    for _ in 0..COPIES {
        play(TEAM, ROUNDS, &[copy(&originals[0])?, copy(&originals[1])?], &mut costs)?;
    }
    print("", TEAM, &costs);
    Ok(())
}

/// These hold a file for every past piece of work, which are too many to copy.
fn presets_with_files() -> Result<()> {
    let presets = [("tanebi", TANEBI), ("agentteams", AGENTTEAMS)];
    let make = |preset| -> Result<[TempDir; 2]> {
        let folders = [fresh_synthetic(1_000_000, preset)?, fresh_synthetic(1_000, preset)?];
        // The first command goes through each folder once.
        folders.iter().try_for_each(|folder| daicho(folder.path(), "operator", &["status"]).map(drop))?;
        Ok(folders)
    };
    let made =
        std::thread::scope(|scope| presets.map(|(preset, _)| scope.spawn(move || make(preset))).map(|it| it.join()));
    let made: Vec<_> = made.into_iter().map(|it| it.map_err(|_| "a maker panicked")?).collect::<Result<_>>()?;
    for ((preset, script), folders) in presets.into_iter().zip(&made) {
        timed(&mut program("sync", folders[0].path(), &[]))?;
        let mut costs = Costs::new();
        play(script, 2 * ROUNDS, folders, &mut costs)?;
        print(&format!("{preset}: "), script, &costs);
    }
    Ok(())
}

pub fn run() -> Result<()> {
    team()?;
    presets_with_files()
}

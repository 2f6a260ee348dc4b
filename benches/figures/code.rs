//! A report and a landing in a large repository, beside what git alone takes for the same.

use crate::timing::{Cost, DAICHO, Result, program, report, scratch, timed};
use std::fs;
use std::path::Path;

const FILES: usize = 20_000;
const ROUNDS: usize = 15;

fn file(number: usize) -> String {
    format!("src/{}/{number}.txt", number % 400)
}

pub fn run() -> Result<()> {
    let home = scratch()?;
    let (project, plain) = (home.path().join("project"), home.path().join("plain"));
    let at = |name: &str, folder: &Path, arguments: &[&str]| {
        timed(program(name, folder, arguments).env("HOME", home.path()))
    };
    let sh = |folder: &Path, script: &str| at("sh", folder, &["-ec", script]);
    let daicho = |line: &str| at(DAICHO, &project, &line.split(' ').collect::<Vec<_>>());
    fs::write(home.path().join(".gitconfig"), "[user]\nname = bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n")?;
    (0..400).try_for_each(|folder| fs::create_dir_all(project.join(format!("src/{folder}"))))?;
    (0..FILES)
        .try_for_each(|number| fs::write(project.join(file(number)), format!("line of {number}\n").repeat(100)))?;
    sh(
        &project,
        "git init -q -b main; git add -A; git commit -qm first; git gc -q; git worktree add -q -b tip ../plain",
    )?;
    daicho("init")?;
    sh(&project, "echo 'code: {checks: {test: \"true\"}}' >> daicho.yaml; echo Edit > ../plan")?;
    ["config apply", "run new Edit", "plan submit ../plan --as lead", "verdict cmd_001 ok --as reviewer"]
        .into_iter()
        .try_for_each(|line| daicho(line).map(drop))?;
    let edit =
        |folder: &Path, task: usize| (0..5).try_for_each(|nth| fs::write(folder.join(file(task * 5 + nth)), "new\n"));
    let [mut reports, mut snapshots, mut landings, mut merges] = [(); 4].map(|()| Vec::<Cost>::new());
    for round in 0..ROUNDS {
        // Both start from one commit, so the second needs a merge and a second run of the checks.
        let pair = [("worker1", 2 * round + 1), ("worker2", 2 * round + 2)];
        pair.iter()
            .try_for_each(|(worker, _)| daicho(&format!("task create Edit --to {worker} --as lead")).map(drop))?;
        daicho("code sync")?;
        let worktrees =
            fs::read_dir(home.path().join(".local/state/daicho/worktrees"))?.next().ok_or("no worktree")??.path();
        for (worker, task) in pair {
            sh(&plain, &format!("git checkout -q -b T{task} tip"))?;
            edit(&plain, task)?;
            snapshots.push(sh(&plain, "git add -A && git write-tree")?);
            sh(&plain, "git commit -qm edit")?;
            edit(&worktrees.join(worker), task)?;
            reports.push(daicho(&format!("task report T{task} Edited --as {worker}"))?);
        }
        let [(_, first), (_, second)] = pair;
        daicho("code sync")?;
        daicho(&format!("verdict T{first} ok --as reviewer"))?;
        daicho("code sync")?;
        daicho(&format!("verdict T{second} ok --as reviewer"))?;
        landings.push(daicho("code sync")?);
        sh(&plain, &format!("git branch -f tip T{first}"))?;
        merges.push(sh(&plain, &format!("git checkout -q tip && git merge -q --no-edit T{second}"))?);
    }
    sh(&project, "git diff --quiet tip daicho/cmd_001")?;
    report("task report, 20,000 files", &reports, "add and write-tree", &snapshots);
    report("a landing with a merge, 20,000 files", &landings, "checkout and merge", &merges);
    Ok(())
}

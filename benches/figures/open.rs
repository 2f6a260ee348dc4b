//! Commands with ten times the open tasks, dependencies or messages, beside themselves.

use crate::timing::{Cost, DAICHO, Result, program, report, scratch, timed};
use std::path::Path;
use std::process::Stdio;
use tempfile::TempDir;

const IMPORTS: usize = 3;
const READS: usize = 5;

type Files = Vec<(String, String)>;

/// Open work of one kind, as the files that bring it.
struct Shape {
    name: &'static str,
    preset: &'static str,
    /// The smaller of the two sizes.
    size: usize,
    files: fn(usize) -> Files,
    /// Who runs what once the files are imported.
    reads: &'static [(&'static str, &'static str)],
}

const ON_PLAN: &[(&str, &str)] = &[("operator", "status"), ("orchestrator", "next"), ("operator", "why cmd_001")];
const ON_LIST: &[(&str, &str)] = &[("operator", "status"), ("karo", "next"), ("operator", "why cmd_001")];

const SHAPES: [Shape; 11] = [
    Shape { name: "planned tasks", preset: "tanebi", size: 200, files: |count| plan(count, false), reads: ON_PLAN },
    Shape { name: "chained waves", preset: "tanebi", size: 200, files: |count| plan(count, true), reads: ON_PLAN },
    Shape { name: "tasks in line", preset: "shogun", size: 200, files: |count| list(count, false), reads: ON_LIST },
    Shape {
        name: "tasks that need one",
        preset: "shogun",
        size: 200,
        files: |count| list(count, true),
        reads: ON_LIST,
    },
    Shape { name: "tasks that name no run", preset: "shogun", size: 200, files: without_runs, reads: ON_LIST },
    Shape { name: "writers in a chain", preset: "shogun", size: 200, files: writers, reads: ON_LIST },
    Shape { name: "tasks in a cycle", preset: "shogun", size: 200, files: cycle, reads: ON_LIST },
    Shape { name: "requests", preset: "shogun", size: 200, files: requests, reads: ON_LIST },
    Shape {
        name: "task files",
        preset: "agentteams",
        size: 50,
        files: sheets,
        reads: &[("operator", "status"), ("coordinator", "next"), ("operator", "why T-1")],
    },
    Shape {
        name: "plain messages",
        preset: "team",
        size: 400,
        files: |count| inbox("worker1", count),
        reads: &[("worker1", "next")],
    },
    Shape {
        name: "messages to you",
        preset: "shogun",
        size: 400,
        files: |count| inbox("operator", count),
        reads: &[("operator", "status")],
    },
];

fn entries(count: usize, entry: impl Fn(usize) -> String) -> String {
    (1..=count).map(entry).collect()
}

fn plan(count: usize, is_chained: bool) -> Files {
    let subtasks = entries(count, |number| {
        let order = if is_chained && number > 1 {
            format!(", wave: {number}, depends_on: [s{}]", number - 1)
        } else {
            String::new()
        };
        format!("    - {{id: s{number}, description: Do part {number}{order}}}\n")
    });
    vec![
        ("work/cmd_001/request.md".into(), "Build it\n".into()),
        ("work/cmd_001/plan.md".into(), format!("plan:\n  subtasks:\n{subtasks}")),
    ]
}

fn requests(count: usize) -> Files {
    let commands =
        entries(count, |number| format!("- {{id: cmd_{number:03}, command: Build {number}, status: pending}}\n"));
    vec![("queue/shogun_to_karo.yaml".into(), format!("commands:\n{commands}"))]
}

/// A worker's list of tasks, with the keys that `keys` gives for each, and as many requests as `runs`.
fn listed(count: usize, runs: usize, keys: impl Fn(usize) -> String) -> Files {
    let tasks =
        entries(count, |number| format!("- {{task_id: s{number}, description: Do part {number}, {}}}\n", keys(number)));
    [requests(runs), vec![("queue/tasks/ashigaru1.yaml".into(), format!("tasks:\n{tasks}"))]].concat()
}

/// The keys of a task of the first request that waits for the task numbered `needed`, unless that is 0.
fn needing(needed: usize) -> String {
    let status = if needed > 0 { format!("blocked, blocked_by: [s{needed}]") } else { "assigned".into() };
    format!("parent_cmd: cmd_001, status: {status}")
}

fn list(count: usize, needs_first: bool) -> Files {
    listed(count, 1, |number| needing(usize::from(needs_first && number > 1)))
}

/// From `s100` on, a task's number gives its request. The first 99 could belong to any.
fn without_runs(count: usize) -> Files {
    listed(count, count, |_| "status: assigned".into())
}

fn writers(count: usize) -> Files {
    listed(count, 1, |number| format!("{}, target_path: report.md", needing(number - 1)))
}

fn cycle(count: usize) -> Files {
    listed(count, 1, |number| needing(if number > 1 { number - 1 } else { count }))
}

/// Each needs the one before it, and has an open warning.
fn sheets(count: usize) -> Files {
    let sheet = |number: usize| {
        let needed = if number > 1 { format!("T-{}", number - 1) } else { String::new() };
        let text = format!(
            "id: T-{number}\ntitle: Do part {number}\nassignee: backend/api-architect\nstatus: todo\ndepends_on: [{needed}]\n\
             warnings:\n  - {{id: W-001, level: warning, code: PROTO_SCHEMA_MISMATCH, summary: It is odd, status: open}}\n"
        );
        (format!(".codex/states/TASK-{number:05}-part.yaml"), text)
    };
    (1..=count).map(sheet).collect()
}

/// Messages with no type and no time.
fn inbox(agent: &str, count: usize) -> Files {
    let messages =
        entries(count, |number| format!("- id: m{number}\n  from: lead\n  content: Note {number}\n  read: false\n"));
    vec![(format!("queue/inbox/{agent}.yaml"), format!("messages:\n{messages}"))]
}

fn write(folder: &Path, files: Files) -> Result<()> {
    for (path, text) in files {
        let place = folder.join(path);
        std::fs::create_dir_all(place.parent().unwrap_or(folder))?;
        std::fs::write(place, text)?;
    }
    Ok(())
}

/// The task files lack keys, and raise thousands of warnings.
fn command(folder: &Path, agent: &str, line: &str) -> Result<Cost> {
    timed(program(DAICHO, folder, &Vec::from_iter(line.split(' '))).env("DAICHO_AGENT", agent).stderr(Stdio::null()))
}

/// Measures the larger size and the smaller in turn.
fn compare(work: &str, sizes: [usize; 2], rounds: usize, mut measure: impl FnMut(usize) -> Result<Cost>) -> Result<()> {
    let mut costs = [Vec::new(), Vec::new()];
    for round in 0..rounds {
        for side in [round % 2, 1 - round % 2] {
            costs[side].push(measure(side)?);
        }
    }
    report(work, &costs[0], &format!("at {}", sizes[1]), &costs[1]);
    Ok(())
}

fn compare_reads(name: &str, sizes: [usize; 2], folders: &[TempDir; 2], reads: &[(&str, &str)]) -> Result<()> {
    reads.iter().try_for_each(|(agent, line)| {
        let work = format!("{}, {} {name}", line.split(' ').next().unwrap_or(line), sizes[0]);
        compare(&work, sizes, READS, |side| command(folders[side].path(), agent, line))
    })
}

fn from_files(shape: &Shape) -> Result<()> {
    let (sizes, init) = ([shape.size * 10, shape.size], format!("init --preset {}", shape.preset));
    compare(&format!("init, {} {}", sizes[0], shape.name), sizes, IMPORTS, |side| {
        let folder = scratch()?;
        write(folder.path(), (shape.files)(sizes[side]))?;
        command(folder.path(), "operator", &init)
    })?;
    let mut folders = [scratch()?, scratch()?];
    compare(&format!("sync, {} {}", sizes[0], shape.name), sizes, IMPORTS, |side| {
        folders[side] = scratch()?;
        command(folders[side].path(), "operator", &init)?;
        write(folders[side].path(), (shape.files)(sizes[side]))?;
        command(folders[side].path(), "operator", "sync")
    })?;
    compare_reads(shape.name, sizes, &folders, shape.reads)
}

/// A run that took a command for each step: half of its tasks are done, and the others wait for their review.
fn reviewed(count: usize) -> Result<TempDir> {
    let folder = scratch()?;
    let settings = "rules: {plan-approval: off}\nagents: {lead: {acts_as: [writer]}, reviewer: {}}\n";
    std::fs::write(folder.path().join("daicho.yaml"), settings)?;
    let run = |agent: &str, line: &str| command(folder.path(), agent, line).map(drop);
    run("operator", "init")?;
    run("operator", "run new Build")?;
    for number in 1..=count {
        run("lead", "task create Write --to writer")?;
        run("lead", &format!("task report T{number} Written --as writer"))?;
    }
    (1..=count / 2).try_for_each(|number| run("reviewer", &format!("verdict cmd_001/T{number}.r1 ok")))?;
    Ok(folder)
}

pub fn run() -> Result<()> {
    SHAPES.iter().try_for_each(from_files)?;
    let (sizes, reads) = ([400, 40], [("operator", "status"), ("reviewer", "next"), ("operator", "why cmd_001")]);
    compare_reads("reviews", sizes, &[reviewed(sizes[0])?, reviewed(sizes[1])?], &reads)
}

//! Running programs, and comparing their times.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use tempfile::TempDir;
use wait4::Wait4;

pub type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

pub const DAICHO: &str = env!("CARGO_BIN_EXE_daicho");
pub const TEXT: &str = "The parser is done and its tests pass. Please look at queue/reports/worker1_report.yaml.";

#[derive(Clone, Copy)]
pub struct Cost {
    pub ms: f64,
    pub peak_mb: u64,
}

/// Beside the build, as the system's temporary folder may be in memory, where a sync costs nothing.
pub fn scratch() -> Result<TempDir> {
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    // Inside a linked git worktree, `init` would go to the main checkout.
    std::fs::create_dir(scratch.path().join(".git"))?;
    Ok(scratch)
}

pub fn program(name: impl AsRef<std::ffi::OsStr>, folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(name);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("HOME", folder);
    command.current_dir(folder).args(arguments).stdin(Stdio::null()).stdout(Stdio::null());
    command
}

pub fn timed(command: &mut Command) -> Result<Cost> {
    let start = Instant::now();
    let used = command.spawn().and_then(|child| child.wait4()).map_err(|error| format!("{command:?}: {error}"))?;
    let cost = Cost { ms: start.elapsed().as_secs_f64() * 1e3, peak_mb: used.rusage.maxrss >> 20 };
    if used.status.success() { Ok(cost) } else { Err(format!("{command:?}: {}", used.status).into()) }
}

pub fn daicho(folder: &Path, agent: &str, arguments: &[&str]) -> Result<Cost> {
    timed(program(DAICHO, folder, arguments).env("DAICHO_AGENT", agent))
}

fn synth() -> PathBuf {
    Path::new(DAICHO).with_file_name("examples/synth")
}

/// A workspace of the `synth` example in any preset, to be used once.
pub fn fresh_synthetic(events: u64, preset: &str) -> Result<TempDir> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    timed(&mut program(synth(), folder.path(), &[".", &events.to_string(), preset]))?;
    std::fs::create_dir(folder.path().join(".git"))?;
    Ok(folder)
}

/// A workspace of the `synth` example. It is kept for as long as that program stays the same.
pub fn synthetic(events: u64) -> Result<PathBuf> {
    let (builds, synth) = (Path::new(env!("CARGO_TARGET_TMPDIR")), synth());
    let (folder, mark) = (builds.join(format!("synth-{events}")), builds.join(format!("synth-{events}.made")));
    let built = synth.metadata().map_err(|_| "build it first: cargo build --release --example synth")?.modified()?;
    if !mark.metadata().and_then(|mark| mark.modified()).is_ok_and(|made| made > built) {
        let _ = std::fs::remove_dir_all(&folder);
        timed(program(synth, builds, &[]).arg(&folder).arg(events.to_string()))?;
        std::fs::create_dir(folder.join(".git"))?;
        std::fs::write(mark, "")?;
    }
    Ok(folder)
}

pub fn median(costs: &[Cost]) -> f64 {
    let mut times: Vec<f64> = costs.iter().map(|cost| cost.ms).collect();
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// One line: the medians, their ratio, and the most memory that the first took.
pub fn report(work: &str, costs: &[Cost], beside: &str, floors: &[Cost]) {
    let (time, floor, peak) = (median(costs), median(floors), costs.iter().map(|cost| cost.peak_mb).max().unwrap_or(0));
    println!("{work:<42} {time:>9.2} ms {peak:>4} MB   {beside:<18} {floor:>9.2} ms   ratio {:.2}", time / floor);
}

/// Eight writers at once, in turn with eight of the floor's. `tidy` runs between rounds.
pub fn compare_rates(
    beside: &str,
    work: impl Fn() -> Result<Cost> + Sync,
    floor: impl Fn() -> Result<Cost> + Sync,
    tidy: impl Fn() -> Result<Cost>,
) -> Result<()> {
    const WRITERS: usize = 8;
    const EACH: usize = 10;
    let round = |write: &(dyn Fn() -> Result<Cost> + Sync)| -> Result<Cost> {
        let start = Instant::now();
        std::thread::scope(|scope| {
            let writers = [(); WRITERS].map(|()| scope.spawn(|| (0..EACH).try_for_each(|_| write().map(drop))));
            writers.into_iter().try_for_each(|writer| writer.join().map_err(|_| "a writer panicked")?)
        })?;
        Ok(Cost { ms: start.elapsed().as_secs_f64() * 1e3, peak_mb: 0 })
    };
    let (mut own, mut floors) = (Vec::new(), Vec::new());
    for _ in 0..15 {
        floors.push(round(&floor)?);
        own.push(round(&work)?);
        tidy()?;
    }
    let [own, floor] = [own, floors].map(|rounds| (WRITERS * EACH) as f64 * 1e3 / median(&rounds));
    println!(
        "{:<42} {own:>9.0} /s           {beside:<18} {floor:>9.0} /s   ratio {:.2}",
        "send, 8 writers",
        own / floor
    );
    Ok(())
}

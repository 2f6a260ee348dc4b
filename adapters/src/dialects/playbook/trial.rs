//! Runs a reviewer's command, under a time limit and a cap on the output that is kept.

use super::worktree::Tree;
use crate::Result;
use crate::error::At;
use daicho_journal::Timestamp;
use daicho_projections::playbooks::Trial;
use rustix::process::{Pid, Signal, kill_process_group};
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How much is kept of the start of each stream, and again of its end.
const KEPT: usize = 32 << 10;
const POLL: Duration = Duration::from_millis(5);

#[derive(Default)]
struct Output {
    bytes: Vec<u8>,
    dropped: usize,
}

fn collect(stream: Option<impl Read + Send + 'static>) -> (Arc<Mutex<Output>>, JoinHandle<()>) {
    let output = Arc::new(Mutex::new(Output::default()));
    let shared = Arc::clone(&output);
    let reader = thread::spawn(move || {
        let (Some(mut stream), mut buffer) = (stream, [0; 8192]) else { return };
        while let Ok(length @ 1..) = stream.read(&mut buffer) {
            let mut output = shared.lock().unwrap_or_else(PoisonError::into_inner);
            output.bytes.extend(&buffer[..length]);
            let excess = output.bytes.len().saturating_sub(2 * KEPT);
            if excess > 0 {
                output.bytes.drain(KEPT..KEPT + excess);
                output.dropped += excess;
            }
        }
    });
    (output, reader)
}

fn text((output, reader): (Arc<Mutex<Output>>, JoinHandle<()>)) -> String {
    // A process that left the group may hold the pipe open for ever.
    let start = Instant::now();
    while !reader.is_finished() && start.elapsed() < Duration::from_secs(2) {
        thread::sleep(POLL);
    }
    let output = output.lock().unwrap_or_else(PoisonError::into_inner);
    let (head, tail) = output.bytes.split_at(if output.dropped > 0 { KEPT } else { output.bytes.len() });
    let gap = if output.dropped > 0 { format!("\n[{} bytes left out]\n", output.dropped) } else { String::new() };
    format!("{}{gap}{}", String::from_utf8_lossy(head), String::from_utf8_lossy(tail))
}

fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-./=:,+".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// A single word with spaces or shell syntax in it is run by `sh`. `tree` gives the state of the work tree.
pub fn run_trial(
    words: &[String],
    folder: &Path,
    limit: Duration,
    round_opened: Timestamp,
    tree: impl Fn() -> Result<Tree>,
) -> Result<Trial> {
    let command = match words {
        [line] if !folder.join(line).exists() => line.clone(),
        _ => words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" "),
    };
    let before = tree()?;
    let mut shell = Command::new("sh");
    shell.args(["-c", &command]).current_dir(folder).process_group(0);
    let mut child =
        shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().at(Path::new("sh"))?;
    let (stdout, stderr, start) = (collect(child.stdout.take()), collect(child.stderr.take()), Instant::now());
    let status = loop {
        match child.try_wait().at(folder)? {
            None if start.elapsed() < limit => thread::sleep(POLL),
            status => break status,
        }
    };
    // Also what it left running in the background. There may be nothing left to end.
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    child.wait().at(folder)?;
    let (exit, timed_out) = (status.and_then(|status| status.code()), status.is_none());
    let (stdout, stderr, after) = (text(stdout), text(stderr), tree()?);
    let altered = before.altered(&after, round_opened.utc().into());
    Ok(Trial { command, exit, timed_out, stdout, stderr, altered, tree_before: before.digest(), tree: after.digest() })
}

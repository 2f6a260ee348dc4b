//! The program in each of the demo's panes: a composer like an agent CLI's, with a script in place of a model.

use super::scene;
use crate::output::terminal;
use rustix::termios::{self, OptionalActions};
use serde::Deserialize;
use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

/// Slow enough for a person to follow the timeline.
const THINKING: Duration = Duration::from_millis(600);
/// Less than any pane of the demo has, so that a resize needs no redraw.
const WIDTH: usize = 76;
const HISTORY_ROWS: usize = 8;

/// The part of an answer of `daicho next --json` that picks the scene.
#[derive(Deserialize)]
struct Owed {
    duty: String,
    subject: String,
}

/// The part of an answer of `daicho task show --json` that says where to work.
#[derive(Deserialize)]
struct Shown {
    worktree: Option<String>,
}

#[derive(Default)]
struct StandIn {
    history: Vec<String>,
    composer: Vec<u8>,
}

impl StandIn {
    /// Without the marks around a bracketed paste.
    fn text(&self) -> String {
        String::from_utf8_lossy(&self.composer).replace("\x1b[200~", "").replace("\x1b[201~", "")
    }

    fn draw(&self, footer: &str) -> io::Result<()> {
        let latest = &self.history[self.history.len().saturating_sub(HISTORY_ROWS)..];
        let history: String =
            latest.iter().map(|line| terminal::safe(&terminal::brief(line, WIDTH)) + "\r\n").collect();
        let (rule, text) = ("─".repeat(WIDTH), terminal::safe(&self.text()));
        let title = "A scripted stand-in of the daicho demo. It is not a model.";
        let screen = format!(
            "\x1b[?2004h\x1b[H\x1b[J{title}\r\n\r\n{history}{rule}\r\n> {text}\x1b7\r\n{rule}\r\n{footer}\x1b8"
        );
        io::stdout().write_all(screen.as_bytes()).and_then(|()| io::stdout().flush())
    }

    fn shell(&mut self, line: &str, folder: &str) -> io::Result<Vec<u8>> {
        self.history.push(format!("$ {line}"));
        self.draw("working")?;
        let output = Command::new("sh").args(["-c", line]).current_dir(folder).stdin(Stdio::null()).output()?;
        self.history.extend(String::from_utf8_lossy(&output.stderr).lines().map(String::from));
        Ok(output.stdout)
    }

    fn folder_for(&mut self, duty: &str, subject: &str) -> io::Result<Option<String>> {
        if !["work", "rework"].contains(&duty) {
            return Ok(Some(".".into()));
        }
        let shown = self.shell(&format!("daicho task show {subject} --json"), ".")?;
        Ok(serde_json::from_slice(&shown).ok().and_then(|Shown { worktree }| worktree))
    }

    fn answer(&mut self, prompt: &str) -> io::Result<()> {
        self.history.push(format!("prompt: {prompt}"));
        self.composer.clear();
        let owed: Vec<Owed> = serde_json::from_slice(&self.shell("daicho next --json", ".")?).unwrap_or_default();
        for Owed { duty, subject } in owed {
            // A worktree that is not ready yet brings a wake-up of its own.
            let Some(folder) = self.folder_for(&duty, &subject)? else { continue };
            std::thread::sleep(THINKING);
            let lines =
                if duty == "read" { vec!["daicho inbox"] } else { scene(&format!("{duty} {subject}")).collect() };
            lines.into_iter().try_for_each(|line| self.shell(line, &folder).map(drop))?;
        }
        Ok(())
    }
}

pub fn play(first_prompt: &str) -> io::Result<()> {
    let mut modes = termios::tcgetattr(io::stdin())?;
    modes.make_raw();
    termios::tcsetattr(io::stdin(), OptionalActions::Now, &modes)?;
    let (mut stand_in, mut input) = (StandIn::default(), [0; 4096]);
    stand_in.answer(first_prompt)?;
    loop {
        stand_in.draw("idle")?;
        let length = io::stdin().read(&mut input)?;
        if length == 0 {
            return Ok(());
        }
        for byte in &input[..length] {
            match byte {
                b'\r' => stand_in.answer(&stand_in.text())?,
                0x03 => return Ok(()),
                _ => stand_in.composer.push(*byte),
            }
        }
    }
}

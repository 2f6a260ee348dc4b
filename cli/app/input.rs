//! Texts from arguments, files and standard input.

use super::context::Context;
use super::error::{CommandError, Result};
use daicho_adapters::sys::{limits, text};
use daicho_journal::{Content, Risk};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn name_of(path: &Path) -> String {
    if is_stdin(path) { "standard input".into() } else { path.display().to_string() }
}

pub fn too_large(name: &str) -> CommandError {
    let message = format!("{name} is larger than {} MB", limits::TEXT >> 20);
    CommandError::input(
        "text_too_large",
        message,
        "check that it is the right one; if it is a text for an agent, leave it in a file and send its path",
    )
}

/// Parses a SECS argument.
pub fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("give a number of seconds, such as 30")
}

/// Parses a risk. An unknown word is an error, never a low risk.
pub fn risk(word: &str) -> std::result::Result<Risk, String> {
    word.to_lowercase().parse()
}

impl Context<'_> {
    /// A relative path is from where the command was typed, else from `-C DIR`.
    pub fn locate(&self, path: &Path) -> PathBuf {
        Some(self.start().join(path)).filter(|other| !path.exists() && other.exists()).unwrap_or(path.into())
    }

    /// A file, or standard input for `-`.
    pub fn reader(&self, path: &Path) -> Result<Box<dyn BufRead>> {
        if is_stdin(path) {
            return Ok(match self.tool_input.clone() {
                Some(text) => Box::new(io::Cursor::new(text)),
                None => Box::new(io::stdin().lock()),
            });
        }
        // A name such as /dev/stdin would lead to the pipes that carry the protocol.
        if self.tool_input.is_some() && self.locate(path).metadata().is_ok_and(|file| !file.is_file()) {
            let message = format!("{} is not a regular file", path.display());
            return Err(CommandError::input("unreadable_file", message, "give the path of a file, or the `text`"));
        }
        let file = File::open(self.locate(path));
        let file =
            file.and_then(
                |file| if file.metadata()?.is_dir() { Err(io::ErrorKind::IsADirectory.into()) } else { Ok(file) },
            );
        let hint = "give the path of a file, or `-` for standard input";
        let file =
            file.map_err(|error| CommandError::input("unreadable_file", format!("{}: {error}", path.display()), hint))?;
        Ok(Box::new(BufReader::new(file)))
    }

    pub fn read_bytes(&self, path: &Path) -> Result<Vec<u8>> {
        limits::read(self.reader(path)?, limits::TEXT).map_err(|error| match error.kind() {
            io::ErrorKind::FileTooLarge => too_large(&name_of(path)),
            _ => error.into(),
        })
    }

    /// The file counts as an argument, so an idempotency key is not reused for other contents.
    pub fn read_file(&mut self, path: &Path) -> Result<String> {
        let (name, bytes) = (name_of(path), self.read_bytes(path)?);
        self.spelling.arguments.extend(&bytes);
        text::decode(&bytes).map(String::from).map_err(|error| {
            let message = format!("{name} is not valid UTF-8 at byte {}", error.offset);
            CommandError::input("invalid_utf8", message, "convert it first, as with `iconv -f SHIFT_JIS -t UTF-8`")
        })
    }

    /// A TEXT argument. It may start with a dash, as a list does, but a mistyped option is not taken for one.
    pub fn text(&mut self, typed: String) -> Result<String> {
        let name = typed
            .split('=')
            .next()
            .unwrap_or_default()
            .strip_prefix('-')
            .map(|name| name.strip_prefix('-').unwrap_or(name));
        let is_option = name.is_some_and(|name| {
            name.starts_with(|c: char| c.is_ascii_alphabetic()) && !name.contains(char::is_whitespace)
        });
        if is_option && !self.spelling.escaped {
            let hint = format!("see `daicho {} --help`; if that is your text, put `--` before it", self.spelling.name);
            return Err(CommandError::input("usage", format!("unknown option '{typed}'"), hint));
        }
        if typed == "-" { self.read_file(Path::new("-")) } else { Ok(typed) }
    }

    pub fn optional_text(&mut self, typed: Option<String>) -> Result<Option<String>> {
        typed.map(|typed| self.text(typed)).transpose()
    }

    /// An optional TEXT argument as an event's content.
    pub fn note(&mut self, typed: Option<String>) -> Result<Content> {
        Ok(Content { text: self.optional_text(typed)?, ..Content::NONE })
    }
}

//! How a command fails: the kind of failure, its cause, and how to fix it.

mod convert;

pub use convert::remedy;

use super::view::{View, to_json};
use crate::output::terminal;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

pub type Result<T> = std::result::Result<T, CommandError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The command ends early and successfully, as after `--help` or on a closed pipe.
    EarlyExit,
    /// A check failed, or an I/O error.
    Failed,
    /// The store cannot be reached, or must be repaired first.
    Unreachable,
    /// Bad usage or input.
    Input,
    /// A rule refused the command.
    Refused,
}

impl From<ErrorKind> for ExitCode {
    fn from(kind: ErrorKind) -> ExitCode {
        ExitCode::from(match kind {
            ErrorKind::EarlyExit => 0,
            ErrorKind::Failed | ErrorKind::Unreachable => 1,
            ErrorKind::Input => 2,
            ErrorKind::Refused => 3,
        })
    }
}

#[derive(Debug)]
pub struct CommandError {
    pub kind: ErrorKind,
    /// The `code` of the JSON form. It is for the caller's programs; daicho itself goes by `kind`.
    pub code: &'static str,
    pub message: String,
    pub hint: String,
    pub rules: Vec<String>,
    /// More keys for the JSON form.
    pub details: Vec<(&'static str, Value)>,
}

/// The answer of a command that failed.
#[derive(Serialize)]
pub struct ErrorView<'a> {
    error: ErrorBody<'a>,
}

#[derive(Serialize)]
struct ErrorBody<'a> {
    code: &'a str,
    message: &'a str,
    hint: &'a str,
    rules: &'a [String],
    #[serde(flatten)]
    details: BTreeMap<&'a str, &'a Value>,
}

impl View for ErrorView<'_> {
    fn text(&self) -> String {
        let ErrorBody { message, hint, rules, .. } = self.error;
        let label = if rules.is_empty() { "error".into() } else { format!("refused ({})", rules.join(", ")) };
        if hint.is_empty() { format!("{label}: {message}") } else { format!("{label}: {message}\nhint: {hint}") }
    }
}

impl CommandError {
    fn of_kind(kind: ErrorKind, code: &'static str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        CommandError { kind, code, message: message.into(), hint: hint.into(), rules: Vec::new(), details: Vec::new() }
    }

    /// A check failed, or an I/O error.
    pub fn failed(code: &'static str, message: impl Into<String>, hint: impl Into<String>) -> CommandError {
        CommandError::of_kind(ErrorKind::Failed, code, message, hint)
    }

    /// Bad usage or input.
    pub fn input(code: &'static str, message: impl Into<String>, hint: impl Into<String>) -> CommandError {
        CommandError::of_kind(ErrorKind::Input, code, message, hint)
    }

    /// Ends the command by printing `text` on standard output.
    pub fn help(text: String) -> CommandError {
        CommandError::of_kind(ErrorKind::EarlyExit, "help", text, "")
    }

    /// Only sets the exit code, for a command that has already printed what went wrong.
    pub fn silent(kind: ErrorKind) -> CommandError {
        CommandError::of_kind(kind, "", "", "")
    }

    /// Adds a key to the JSON form.
    pub fn with_detail(mut self, key: &'static str, value: &impl Serialize) -> CommandError {
        self.details.push((key, to_json(value)));
        self
    }

    pub fn view(&self) -> ErrorView<'_> {
        let CommandError { code, message, hint, rules, details, .. } = self;
        let details = details.iter().map(|(key, value)| (*key, value)).collect();
        ErrorView { error: ErrorBody { code, message, hint, rules, details } }
    }

    /// Prints the error in the form that was asked for.
    pub fn report(self, json: bool, out: &mut dyn Write) -> ExitCode {
        // If printing fails too, the exit code still tells.
        let _ = match self.kind {
            _ if self.message.is_empty() => Ok(()),
            ErrorKind::EarlyExit => write!(out, "{}", self.message),
            _ if json => writeln!(out, "{}", self.view().json()),
            _ => out.flush().and(writeln!(io::stderr(), "{}", terminal::safe(&self.view().text()))),
        };
        let _ = out.flush();
        self.kind.into()
    }
}

//! What every command has: its options, its output, and the way from an argument to an appended event.

use super::error::{CommandError, ErrorKind, Result, remedy};
use super::identity::Anonymous;
use super::view::View;
use super::{data, outcome};
use crate::args::{Globals, Spelling};
use crate::output::colour::Styler;
use crate::output::terminal;
use daicho_adapters::Workspace;
use daicho_adapters::sync::{Files, Pass, Scope};
use daicho_journal::{Actor, Fact, Key, Team, Trouble, digest};
use daicho_projections::{Decided, DecisionContext, State};
use daicho_replay::{Command, Receipt};
use serde_json::Value;
use std::io::Write;
use std::path::Path;

pub struct Context<'a> {
    pub globals: Globals,
    pub spelling: Spelling,
    pub out: &'a mut dyn Write,
    /// Set when the command is an MCP tool call. It stands in for standard input, which carries the protocol.
    pub tool_input: Option<String>,
}

/// A workspace, and who is acting in it.
pub struct Caller {
    pub workspace: Workspace,
    pub team: Team,
    pub actor: Actor,
}

/// Says on standard error what went wrong with files. The journal has the command all the same.
pub fn remark_on(pass: &Pass) {
    if pass.queue_was_gone {
        terminal::remark("warning: queue/ was deleted; its files are written again from the journal");
    }
    for failure in &pass.failures {
        let rest = match failure.trouble() {
            Trouble::Damaged => remedy(Trouble::Damaged),
            _ => "nothing is lost, and the next command or `daicho sync` tries again",
        };
        terminal::remark(&format!("warning: {failure}; {rest}"));
    }
    for event in &pass.events {
        if matches!(event.fact, Fact::WarningRaised { .. } | Fact::RuleRefused { .. }) {
            terminal::remark(&format!("warning: {} {}", event.actor.name, crate::output::sentences::of(event)));
        }
    }
}

impl Caller {
    /// Takes in the edited files of `scope`, runs `work`, and then renders what has changed.
    pub fn with_synced_files<T>(&self, scope: Scope<'_>, work: impl FnOnce() -> T) -> T {
        let mut files = Files::new(&self.workspace, self.team.clone());
        files.take_in(scope);
        let outcome = work();
        remark_on(&files.publish());
        outcome
    }
}

impl<'a> Context<'a> {
    pub fn new(globals: Globals, spelling: Spelling, out: &'a mut dyn Write) -> Context<'a> {
        Context { globals, spelling, out, tool_input: None }
    }

    pub fn start(&self) -> &Path {
        self.globals.directory.as_deref().unwrap_or(Path::new("."))
    }

    /// Where the search for the workspace starts, which must exist.
    pub fn folder(&self) -> Result<&Path> {
        if !self.start().is_dir() {
            return Err(CommandError::input(
                "no_workspace",
                format!("{} is not a folder", self.start().display()),
                "check `-C DIR`",
            ));
        }
        Ok(self.start())
    }

    pub fn workspace(&self) -> Result<Workspace> {
        Ok(Workspace::find(self.folder()?, data::PHRASES)?)
    }

    // TEMPORARY
    pub fn seat(&self, anonymous: Anonymous) -> Result<Caller> {
        self.caller(anonymous)
    }

    pub fn caller(&self, anonymous: Anonymous) -> Result<Caller> {
        let workspace = self.workspace()?;
        let team = workspace.team()?;
        let actor = self.credit(self.actor(&workspace, &team, anonymous)?);
        Ok(Caller { workspace, team, actor })
    }

    /// The seat of a command that only looks, and so needs no actor.
    pub fn read_only(&self) -> Result<Caller> {
        let workspace = self.workspace()?;
        Ok(Caller { team: workspace.team()?, workspace, actor: Actor::system() })
    }

    /// Prints the answer in the form that was asked for.
    pub fn print(&mut self, view: &impl View) -> Result<()> {
        let answer = if self.globals.json { view.json() } else { view.styled(Styler::for_stdout()) };
        writeln!(self.out, "{answer}")?;
        Ok(self.out.flush()?)
    }

    // TEMPORARY
    pub fn reply(&mut self, text: &str, json: Value) -> Result<()> {
        self.reply_painted(&terminal::safe(text), json)
    }

    /// The same for a text that has come whole from a [`crate::output::colour::Styler`], and so is safe already.
    pub fn reply_painted(&mut self, text: &str, json: Value) -> Result<()> {
        let line = if self.globals.json { terminal::safe_json(json.to_string()) } else { text.into() };
        writeln!(self.out, "{line}")?;
        Ok(self.out.flush()?)
    }

    /// Answers a question about the state, with edited files taken in first.
    pub fn show(&mut self, look: impl FnOnce(&State<'_>, &Team) -> Decided<(String, Value)>) -> Result<()> {
        let seat = self.read_only()?;
        seat.with_synced_files(Scope::Work, || ());
        let (text, json) = seat.workspace.engine.read(|state, _| look(state, &seat.team))??;
        self.reply(&text, json)
    }

    /// Appends one command, and touches no file.
    pub fn execute(
        &self,
        seat: &Caller,
        decide: impl FnOnce(&mut DecisionContext<'_>) -> Decided<()>,
    ) -> Result<Receipt> {
        let key = self.globals.key.clone().map(|key| Key { key, args: digest(&self.spelling.arguments) });
        if key
            .as_ref()
            .is_some_and(|key| key.key.is_empty() || key.key.len() > 200 || key.key.contains(char::is_control))
        {
            return Err(CommandError::input(
                "bad_key",
                "the key is empty, too long or holds a control character",
                "use up to 200 plain characters",
            ));
        }
        let command = Command { name: &self.spelling.name, actor: seat.actor.clone(), key };
        Ok(seat.workspace.engine.execute(command, decide)?)
    }

    /// The whole of an ordinary command: edits in, events appended, files out, and one line on what happened.
    pub fn perform(
        &mut self,
        seat: &Caller,
        scope: Scope<'_>,
        decide: impl FnOnce(&mut DecisionContext<'_>) -> Decided<()>,
    ) -> Result<()> {
        let receipt = seat.with_synced_files(scope, || self.execute(seat, decide))?;
        let (text, json) = outcome::describe(seat, &receipt);
        self.confirm(&text, json)
    }

    /// Replies once events are durable. Failing then would invite a retry, which would append them again.
    pub fn confirm(&mut self, text: &str, json: Value) -> Result<()> {
        if let Err(failure) = self.reply(text, json)
            && failure.kind != ErrorKind::EarlyExit
        {
            terminal::remark(&format!(
                "warning: the command was done, but its output was not written: {}",
                failure.message
            ));
        }
        Ok(())
    }

    /// [`Context::perform`] for a command that speaks for an agent and may depend on any file.
    pub fn act(&mut self, decide: impl FnOnce(&mut DecisionContext<'_>) -> Decided<()>) -> Result<()> {
        self.perform(&self.seat(Anonymous::Ask)?, Scope::Work, decide)
    }
}

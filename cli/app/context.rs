//! What every command has: its options, its output, and the path from a request to appended events.

use super::caller::Caller;
use super::data;
use super::error::{CommandError, ErrorKind, Result};
use super::identity::Anonymous;
use super::options::{Globals, Spelling};
use super::view::View;
use super::views::outcome::OutcomeView;
use crate::output::colour::Styler;
use crate::output::terminal;
use daicho_adapters::Workspace;
use daicho_adapters::sync::Scope;
use daicho_journal::{Actor, Key, Team, digest};
use daicho_projections::{Decided, DecisionContext, State};
use daicho_replay::{Command, Receipt};
use std::io::Write;
use std::path::Path;

pub struct Context<'a> {
    pub globals: Globals,
    pub spelling: Spelling,
    pub out: &'a mut dyn Write,
    /// Set when the command is an MCP tool call. It stands in for standard input, which carries the protocol.
    pub tool_input: Option<String>,
    /// Whether an MCP client has given up on this call, and so will never see its answer.
    pub is_cancelled: &'a dyn Fn() -> bool,
}

impl<'a> Context<'a> {
    pub fn new(globals: Globals, spelling: Spelling, out: &'a mut dyn Write) -> Context<'a> {
        Context { globals, spelling, out, tool_input: None, is_cancelled: &|| false }
    }

    pub fn stop_if_cancelled(&self) -> Result<()> {
        if (self.is_cancelled)() {
            return Err(CommandError::failed("cancelled", "the call was cancelled", "call again"));
        }
        Ok(())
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
        Ok(Workspace::open(&self.root()?, data::CATALOG)?)
    }

    pub fn caller(&self, anonymous: Anonymous) -> Result<Caller> {
        let workspace = self.workspace()?;
        let team = workspace.team()?;
        let actor = self.credit(self.actor(&workspace, &team, anonymous)?);
        Ok(Caller { workspace, team, actor })
    }

    /// The caller of a command that only reads, and so needs no identity.
    pub fn read_only(&self) -> Result<Caller> {
        let workspace = self.workspace()?;
        Ok(Caller { team: workspace.team()?, workspace, actor: Actor::system() })
    }

    /// Prints the answer in the form that was asked for.
    pub fn print(&mut self, view: &impl View) -> Result<()> {
        let answer = if self.globals.json { view.json() } else { view.styled(Styler::for_stdout()) };
        self.write_raw(format!("{answer}\n").as_bytes())
    }

    /// For output that has one form only, such as a script or a web page.
    pub fn write_raw(&mut self, bytes: &[u8]) -> Result<()> {
        self.out.write_all(bytes)?;
        Ok(self.out.flush()?)
    }

    /// Prints the answer to a command whose events are stored. Failing now would invite a retry that stores them twice.
    pub fn confirm(&mut self, view: &impl View) -> Result<()> {
        if let Err(failure) = self.print(view)
            && failure.kind != ErrorKind::EarlyExit
        {
            terminal::warn(format!("the command was done, but its output was not written: {}", failure.message));
        }
        Ok(())
    }

    /// Imports edited files, then prints a view of the state.
    pub fn show<V: View>(&mut self, query: impl FnOnce(&State<'_>, &Team) -> Decided<V>) -> Result<()> {
        let caller = self.read_only()?;
        caller.sync_files();
        self.print(&caller.read(|state| query(state, &caller.team))??)
    }

    /// Appends one command, and touches no file.
    pub fn execute(
        &self,
        caller: &Caller,
        decide: impl FnOnce(&mut DecisionContext<'_>) -> Decided<()>,
    ) -> Result<Receipt> {
        self.stop_if_cancelled()?;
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
        let command = Command { name: &self.spelling.name, actor: caller.actor.clone(), key };
        Ok(caller.workspace.engine.execute(command, decide)?)
    }

    /// Imports the edited files of `scope`, appends one command, and renders the files that it changes.
    pub fn commit(
        &self,
        caller: &Caller,
        scope: Scope<'_>,
        decide: impl FnOnce(&mut DecisionContext<'_>) -> Decided<()>,
    ) -> Result<Receipt> {
        // An older edit of finished work that was imported after the command would undo it.
        let scope = if matches!(scope, Scope::Work) { Scope::Naming(&self.spelling.words) } else { scope };
        caller.with_synced_files(scope, || self.execute(caller, decide))
    }

    /// [`Context::commit`], followed by one line on what happened.
    pub fn perform(
        &mut self,
        caller: &Caller,
        scope: Scope<'_>,
        decide: impl FnOnce(&mut DecisionContext<'_>) -> Decided<()>,
    ) -> Result<()> {
        let receipt = self.commit(caller, scope, decide)?;
        self.confirm(&OutcomeView::announce(caller, &receipt))
    }

    /// [`Context::perform`] for a command that needs an agent's identity and may depend on any file.
    pub fn act(&mut self, decide: impl FnOnce(&mut DecisionContext<'_>) -> Decided<()>) -> Result<()> {
        self.perform(&self.caller(Anonymous::Ask)?, Scope::Work, decide)
    }
}

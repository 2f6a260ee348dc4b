//! Who is running the command, and whether it may run here.

use super::context::Context;
use super::data;
use super::error::{CommandError, ErrorKind, Result};
use crate::output::terminal;
use daicho_adapters::Workspace;
use daicho_adapters::agents::allowed;
use daicho_adapters::agents::identity::{self, Origin};
use daicho_adapters::sys::shell;
use daicho_journal::{Actor, AgentId, Team, Via};
use daicho_projections::Rejection;
use daicho_projections::team::{actors, roster};
use daicho_replay::Command;
use std::env;
use std::path::{Path, PathBuf};

/// What a command does when nothing says who is running it.
#[derive(Clone, Copy, PartialEq)]
pub enum Anonymous {
    /// It speaks for an agent, so it asks who.
    Ask,
    Operator,
    /// It is the human's to run, even where one host agent runs everything else.
    OperatorOverHost,
}

/// The agent that this process belongs to, and how that is known.
pub fn known_agent(workspace: &Workspace, team: &Team) -> Option<(String, Via)> {
    Origin::of_this_process().agent(&workspace.root, |name| roster::find(team, name).is_ok())
}

/// A refusal that comes before any journal is open, and so is not recorded.
fn refused(rule: &str, message: String, hint: String) -> CommandError {
    CommandError { kind: ErrorKind::Refused, rules: vec![rule.into()], ..CommandError::input("refused", message, hint) }
}

impl Context<'_> {
    /// The top folder of the workspace that the command is for. An agent is refused any but its own team's.
    pub fn root(&self) -> Result<PathBuf> {
        let root = Workspace::locate(self.folder()?)?;
        if daicho_adapters::code::is_inside_check(&root) {
            return Err(refused(
                "identity",
                "a check or `setup` has no access to the journal".into(),
                "remove the daicho call from that command, and print the message instead".into(),
            ));
        }
        self.require_own_team(root)
    }

    /// Also for a folder that is about to become a workspace.
    pub fn require_own_team(&self, root: PathBuf) -> Result<PathBuf> {
        match Origin::of_this_process().team() {
            Some(own) if own != root => {
                let message =
                    format!("you belong to the team in {}, not to the one in {}", own.display(), root.display());
                Err(refused(
                    "identity",
                    message,
                    format!("go back to your own: cd {}", shell::quote(&own.to_string_lossy())),
                ))
            }
            _ => Ok(root),
        }
    }

    /// A CLI that can only allow a program whole has not asked anybody about a line that starts with `daicho`. So the
    /// commands that need asking run there only by their full path, which it does ask about.
    pub fn require_cli_permission(&self) -> Result<()> {
        let mut words = env::args_os().map(|word| word.to_string_lossy().into_owned());
        if allowed::is_allowed(&self.spelling.name) || words.next().is_some_and(|program| program.contains('/')) {
            return Ok(());
        }
        let origin = Origin::of_this_process();
        let root = origin.team().or_else(|| Workspace::locate(Path::new(".")).ok());
        if !root.is_some_and(|root| origin.is_allowed_by_name(&root)) {
            return Ok(());
        }
        let line = shell::join([env::current_exe()?.to_string_lossy().into_owned()].into_iter().chain(words));
        let message =
            format!("`{}` needs a person's permission, and your CLI has not asked for it", self.spelling.name);
        Err(refused("permission", message, format!("run it by its full path, and your CLI will ask: {line}")))
    }

    /// Notes that the actor spoke through a tool call, if it did.
    pub fn credit(&self, actor: Actor) -> Actor {
        if self.tool_input.is_some() { Actor { via: Via::Mcp, ..actor } } else { actor }
    }

    fn record_refusal(&self, workspace: &Workspace, actor: Actor, refusal: Rejection) -> CommandError {
        let command = Command { name: &self.spelling.name, actor: self.credit(actor), key: None };
        workspace.engine.execute(command, |_| Err(refusal.clone())).err().map_or(refusal.into(), CommandError::from)
    }

    pub fn actor(&self, workspace: &Workspace, team: &Team, anonymous: Anonymous) -> Result<Actor> {
        let known = known_agent(workspace, team);
        let operator = Actor::new(AgentId::operator(), Via::System);
        if anonymous == Anonymous::OperatorOverHost && known.is_none() && self.globals.actor.is_none() {
            return Ok(operator);
        }
        if let (Some((name, Via::Pane)), Some(claimed)) = (&known, identity::claimed_agent())
            && roster::find(team, &claimed).ok() != roster::find(team, name).ok()
        {
            terminal::remark(&format!("note: this is {name}'s pane, so you are {name} and not {claimed}"));
        }
        let known = known.as_ref().map(|(name, via)| (name.as_str(), *via));
        match actors::identify(team, known, self.globals.actor.as_deref())? {
            Some((actor, None)) => Ok(actor),
            Some((actor, Some(refusal))) => Err(self.record_refusal(workspace, actor, refusal)),
            None if anonymous == Anonymous::Ask => {
                let names: Vec<&str> = team.agents.iter().map(|agent| agent.name.as_str()).collect();
                let hint = format!(
                    "give your own name with `--as AGENT`: one of {}; only the human is operator",
                    names.join(", ")
                );
                Err(CommandError::input("who", format!("who is running `{}`?", self.spelling.name), hint))
            }
            None => Ok(operator),
        }
    }

    /// Refuses an agent, and records that if the journal at `root` can be read. `deed` completes "only the operator may".
    pub fn require_operator(&self, root: &Path, deed: &str) -> Result<()> {
        let opened = Workspace::open(root, data::CATALOG).and_then(|workspace| Ok((workspace.team()?, workspace)));
        if let Ok((team, workspace)) = opened {
            let actor = self.actor(&workspace, &team, Anonymous::OperatorOverHost)?;
            return actors::require_operator(&actor, deed)
                .map_err(|refusal| self.record_refusal(&workspace, actor, refusal));
        }
        let known = Origin::of_this_process().agent(root, |_| true).map(|(name, _)| name);
        let operator = AgentId::operator();
        if known.iter().chain(&self.globals.actor).all(|name| name == operator.as_str()) {
            return Ok(());
        }
        Err(refused("authority", format!("only the operator may {deed}"), "ask the operator".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::CommandFactory;
    use std::any::TypeId;
    use std::collections::{BTreeMap, BTreeSet};
    use std::ffi::OsString;

    /// Every command that has no subcommands, hidden ones too, by its name.
    fn commands() -> BTreeMap<String, clap::Command> {
        let mut root = crate::args::Cli::command().disable_help_subcommand(true);
        root.build();
        let (mut pending, mut leaves) = (vec![(String::new(), &root)], BTreeMap::new());
        while let Some((name, command)) = pending.pop() {
            pending.extend(command.get_subcommands().map(|inner| (format!("{name} {}", inner.get_name()), inner)));
            leaves.extend((!command.has_subcommands()).then(|| (name.trim().to_owned(), command.clone())));
        }
        leaves
    }

    #[test]
    fn every_command_is_classed_once() {
        let mut classed: Vec<&str> = allowed::COMMANDS.iter().map(|(name, _)| *name).collect();
        classed.sort();
        assert_eq!(classed, commands().keys().collect::<Vec<_>>());
    }

    /// Before adding to this list, check that the path is only read, or is confined to the workspace.
    #[test]
    fn the_paths_that_allowed_commands_take_have_been_reviewed() {
        let is_path = |arg: &&clap::Arg| {
            let kind = arg.get_value_parser().type_id();
            !arg.is_global_set()
                && (kind == TypeId::of::<PathBuf>() || kind == TypeId::of::<OsString>() || arg.is_last_set())
        };
        let mut found = BTreeSet::new();
        for (name, command) in commands().iter().filter(|(name, _)| allowed::is_allowed(name)) {
            let label =
                |arg: &clap::Arg| arg.get_long().map_or(format!("{name} FILE"), |long| format!("{name} --{long}"));
            found.extend(command.get_arguments().filter(is_path).map(label));
        }
        let reviewed = [
            "check FILE",
            "code verify --file",
            "config propose FILE",
            "pane classify FILE",
            "plan submit FILE",
            "playbook archive FILE",
            "playbook review FILE",
            "playbook show FILE",
            "playbook verdict --document",
            "playbook verdict FILE",
            "task report --file",
            "verify --checkpoint",
            "verify --file",
        ];
        assert_eq!(Vec::from_iter(found), reviewed);
    }
}

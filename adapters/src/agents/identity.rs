//! Which agent, and which team, this process belongs to.

use super::ancestry::{self, Ancestry, variable};
use crate::Workspace;
use crate::tmux::{Binding, Tmux, bindings};
use daicho_journal::Via;
use rustix::process::{Pid, test_kill_process};
use std::env;
use std::path::{Path, PathBuf};

pub(crate) const AGENT: &str = "DAICHO_AGENT";
const ROLE: &str = "AGENT_ROLE";
pub(crate) const WORKSPACE: &str = "DAICHO_WORKSPACE";
/// What must not pass from an agent to a process that serves everybody, such as a tmux server or the notifier.
pub const VARIABLES: [&str; 3] = [AGENT, ROLE, WORKSPACE];

/// The agent that this process's own environment names.
pub fn claimed_agent() -> Option<String> {
    [AGENT, ROLE].into_iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()))
}

/// Where this process runs.
pub struct Origin(());

impl Origin {
    pub fn of_this_process() -> Origin {
        Origin(())
    }

    fn is_on_server_of(&self, pane: &Binding) -> bool {
        Ancestry::get().tmux_server.is_some_and(|server| Some(server) == pane.server_pid())
    }

    fn descends_from(&self, pane: &Binding) -> bool {
        self.is_on_server_of(pane) && Ancestry::get().pane_process().is_some_and(|first| first.pid == pane.pid)
    }

    /// A pane's first process leads a session. That also holds without `/proc`, and after a parent has exited.
    fn is_in_session_of(&self, pane: &Binding) -> bool {
        let server = pane.server_pid().and_then(|pid| Pid::from_raw(pid.try_into().ok()?));
        ancestry::session_leader() == Some(pane.pid) && server.is_some_and(|server| test_kill_process(server).is_ok())
    }

    /// Pane ids recur on another server, or after a restart.
    fn is_named_by_variables(&self, pane: &Binding) -> bool {
        variable("TMUX_PANE").is_some_and(|id| id == pane.id)
            && variable("TMUX").is_none_or(|tmux| tmux.rsplit_once(',').is_some_and(|it| it.0 == pane.server))
    }

    /// The surest sign decides.
    fn find<'a>(&self, panes: &'a [Binding]) -> Option<&'a Binding> {
        let signs = [Origin::descends_from, Origin::is_in_session_of, Origin::is_named_by_variables];
        signs.into_iter().find_map(|sign| panes.iter().find(|pane| sign(self, pane)))
    }

    /// The top folder of the team whose pane this process is in, wherever it has changed folder to. It never asks tmux.
    pub fn team(&self) -> Option<PathBuf> {
        // Whatever clears a pane's environment clears the agent's name too.
        if claimed_agent().is_some() && [WORKSPACE, "TMUX"].into_iter().all(|name| variable(name).is_none()) {
            return None;
        }
        let is_in_pane_of = |root: &PathBuf| bindings::read(root).iter().any(|pane| self.descends_from(pane));
        let named = variable(WORKSPACE).and_then(|root| Path::new(&root).canonicalize().ok());
        let named = named.filter(|root| Workspace::exists(root));
        let of_pane = || Workspace::locate(&Ancestry::get().pane_process()?.current_dir()?).ok().filter(is_in_pane_of);
        named.clone().filter(is_in_pane_of).or_else(of_pane).or(named)
    }

    /// The tagged pane that this process is in. tmux is not asked if the saved panes confirm the `claimed` agent, or
    /// know nothing of this process. The active pane never counts, as it may be anybody's.
    fn pane(&self, root: &Path, claimed: Option<&str>) -> Option<Binding> {
        let saved = bindings::read(root);
        let known = self.find(&saved);
        if known.is_some_and(|pane| Some(pane.agent.as_str()) == claimed) {
            return known.cloned();
        }
        let tmux = match known.or_else(|| saved.iter().find(|pane| self.is_on_server_of(pane))) {
            Some(pane) => pane.socket().map(Tmux::at).unwrap_or_default(),
            None if claimed.is_none() && variable("TMUX_PANE").is_some() => Tmux::default(),
            None => return None,
        };
        match tmux.panes(root) {
            Ok(panes) => self.find(&bindings::of(&panes)).cloned(),
            Err(_) => known.cloned(),
        }
    }

    /// The agent in the workspace at `root`, and how that is known. The pane overrules the environment. A tag that
    /// another launcher set counts only if it `is_member`, as other tools use the same tag.
    pub fn agent(&self, root: &Path, is_member: impl Fn(&str) -> bool) -> Option<(String, Via)> {
        let given = variable(AGENT).or_else(|| variable(ROLE));
        let pane = self.pane(root, given.as_deref()).filter(|pane| pane.made_by_up || is_member(&pane.agent));
        let name = pane.map(|pane| pane.agent).or(given)?;
        let via = if claimed_agent().as_ref() == Some(&name) { Via::Env } else { Via::Pane };
        Some((name, via))
    }

    /// Whether this pane's CLI runs every command that starts with `daicho` without asking.
    pub fn is_allowed_by_name(&self, root: &Path) -> bool {
        self.pane(root, None).is_some_and(|pane| pane.allowed_by_name)
    }
}

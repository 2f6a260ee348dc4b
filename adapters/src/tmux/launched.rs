//! Which agents `up` has launched on this server, so that a pane that is killed can be made again as it was.
//!
//! The list is an option of the server. It ends with the server, and a sandboxed agent cannot change its permissions there.

use super::{Found, Panes, Tmux, TmuxError, unescaped};
use daicho_journal::AgentId;
use daicho_projections::delivery::Reading;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The pane option that names the agent for which `up` made a pane. Unlike the tag, a person does not change it.
pub(super) const MADE_FOR: &str = "@daicho_made_for";

/// It names the folder itself and not its path, so it follows a rename but not a copy.
fn option(root: &Path) -> String {
    let folder = root.metadata().ok().map(|folder| (folder.dev(), folder.ino(), folder.created().ok()));
    format!("@daicho_launched_{}", &blake3::hash(format!("{folder:?}").as_bytes()).to_hex()[..16])
}

/// Each agent, and whether it runs unattended.
pub(crate) fn read(tmux: &Tmux, root: &Path) -> Result<BTreeMap<String, bool>, TmuxError> {
    Ok(serde_json::from_str(&tmux.run(&[&["show-options", "-gqv", &option(root)]])?).unwrap_or_default())
}

/// Adds the agents that are in panes of `up`'s now.
pub(super) fn add(tmux: &Tmux, root: &Path, panes: &Panes) -> Result<(), TmuxError> {
    let own = Vec::from_iter(panes.iter().filter(|pane| !pane.up.is_empty()));
    if own.is_empty() {
        return Ok(());
    }
    let mut all = read(tmux, root)?;
    all.extend(own.iter().map(|pane| (pane.agent.clone(), pane.up == "unattended")));
    tmux.run(&[&["set-option", "-g", &option(root), &serde_json::json!(all).to_string()]]).map(drop)
}

pub(super) fn forget(tmux: &Tmux, root: &Path) -> Result<(), TmuxError> {
    match tmux.run(&[&["set-option", "-gqu", &option(root)]]) {
        Ok(_) | Err(TmuxError::NoServer) => Ok(()),
        Err(failure) => Err(failure),
    }
}

/// The id and the present tag of a pane that was made for `agent`, and whose program still runs.
pub(super) fn living_pane(tmux: &Tmux, root: &Path, agent: &AgentId) -> Result<Option<(String, String)>, TmuxError> {
    let filter = format!("#{{==:#{{{MADE_FOR}}} #{{pane_dead}},{agent} 0}}");
    let listing =
        tmux.run(&[&["list-panes", "-a", "-f", &filter, "-F", "#{pane_id} #{@agent_id} #{@daicho_workspace}"]])?;
    Ok(listing.lines().find_map(|line| match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
        [id, tag, workspace] if Path::new(&unescaped(workspace)) == root => Some((id.into(), tag.into())),
        _ => None,
    }))
}

#[derive(Clone, Copy)]
pub(crate) struct Crash {
    /// `Exited`, or `Missing` for a pane that was killed.
    pub gone: Reading,
    pub unattended: bool,
}

/// How a CLI that `up` launched has ended, unless it runs, was quit (exit status 0), or was ended by `down`.
pub(crate) fn crash(tmux: &Tmux, root: &Path, panes: &Panes, agent: &AgentId) -> Result<Option<Crash>, TmuxError> {
    let gone = match panes.of(agent) {
        Found::None if living_pane(tmux, root, agent)?.is_none() => Reading::Missing,
        Found::One(pane) if pane.dead && !pane.up.is_empty() => {
            // tmux can miss a child's end, and then has no status for it until another child ends.
            let status = ["display-message", "-p", "-t", &pane.id, "#{pane_dead} #{pane_dead_status}"];
            let end = tmux.run(&[&["run-shell", "true"], &status])?;
            if !end.starts_with('1') || end.trim() == "1 0" {
                return Ok(None);
            }
            Reading::Exited
        }
        _ => return Ok(None),
    };
    Ok(read(tmux, root)?.get(agent.as_str()).map(|unattended| Crash { gone, unattended: *unattended }))
}

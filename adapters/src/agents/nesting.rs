//! Tells an agent's own CLI from one that it started, such as `claude -p`, which inherits its identity and hooks.

use super::ancestry::{self, Ancestry, Process};
use super::identity;
use crate::Workspace;
use crate::sys::shell::is_shell;
use crate::sys::{atomic_write, limits};
use daicho_journal::AgentId;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The CLI session that called a hook.
#[derive(Serialize, Deserialize)]
struct HookCaller {
    session: Option<String>,
    /// The nearest ancestor of the hook that is not a shell.
    process: Option<Process>,
    /// Claude Code says when it runs without its interface.
    headless: bool,
}

impl HookCaller {
    /// Without `/proc` nothing says that it does not.
    fn may_be_among(&self, ancestry: &Ancestry) -> bool {
        self.process.as_ref().is_none_or(|own| ancestry.processes.iter().any(|process| process.is(own)))
    }

    /// Whether a new session below `owner` is another CLI's. If not, the owner has cleared its context.
    fn is_other_cli_than(&self, owner: &HookCaller) -> bool {
        let processes = self.process.as_ref().zip(owner.process.as_ref());
        processes.is_some_and(|(own, owner)| !own.is(owner)) || (self.headless && !owner.headless)
    }
}

fn owner_file(private: &Path, agent: &AgentId) -> PathBuf {
    private.join("turns").join(format!("{agent}.session"))
}

/// The conversation that the agent's own CLI last named to a hook, and when it first did.
pub(super) fn last_session(private: &Path, agent: &AgentId) -> Option<(String, SystemTime)> {
    let path = owner_file(private, agent);
    let owner: HookCaller = serde_json::from_str(&limits::read_text(&path).ok()?).ok()?;
    Some((owner.session?, path.metadata().ok()?.modified().ok()?))
}

/// Whether the hook with this `input` comes from a nested CLI. If not, its caller is remembered as the agent's own.
pub fn is_nested_cli(workspace: &Workspace, agent: &AgentId, input: &Value) -> bool {
    let ancestry = Ancestry::get();
    let caller = HookCaller {
        session: input["session_id"].as_str().or(input["sessionId"].as_str()).map(String::from),
        process: ancestry.processes.iter().skip(1).find(|process| !is_shell(&process.name)).cloned(),
        headless: ancestry::variable("CLAUDE_CODE_ENTRYPOINT").is_some_and(|entry| entry.starts_with("sdk")),
    };
    // `up` never launches a CLI without its interface.
    if caller.headless && ancestry::variable(identity::WORKSPACE).is_some() {
        return true;
    }
    let path = owner_file(&workspace.private(), agent);
    let owner = limits::read_text(&path).ok().and_then(|text| serde_json::from_str::<HookCaller>(&text).ok());
    match owner.filter(|owner| owner.may_be_among(ancestry)) {
        Some(owner) if owner.session == caller.session => false,
        Some(owner) if caller.is_other_cli_than(&owner) => true,
        _ => {
            // Without the file, the next caller is taken for the agent's own.
            let _ = atomic_write::write(&path, &serde_json::to_vec(&caller).unwrap_or_default(), None);
            false
        }
    }
}

//! What daicho adds to the files of an agent's worktree, and how that is taken out again.

use super::instructions;
use crate::Result;
use crate::agents::wiring::{self, Part};
use crate::agents::{CliProfile, HookFormat, McpFormat, Profiles, settings};
use crate::sys::marked_block::Block;
use crate::workspace::config::Catalog;
use daicho_journal::{AgentId, Team};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::Path;

/// It has a name of its own, so the blocks that the project has committed stay as they are.
const BLOCK: Block<'static> = Block("worktree");

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Format {
    Markdown,
    Json,
    Toml,
}

impl Format {
    /// `now` without what `written` has added to `original`. A settings file that cannot be parsed stays as it is.
    pub fn subtract(self, now: Vec<u8>, original: &[u8], written: &[u8]) -> Vec<u8> {
        let subtract = match self {
            Format::Markdown => return BLOCK.remove(&now),
            Format::Json => settings::subtract_json,
            Format::Toml => settings::subtract_toml,
        };
        let text = |bytes| std::str::from_utf8(bytes).ok();
        let own = || subtract(text(&now)?, text(original)?, text(written)?);
        own().map_or(now.clone(), String::into_bytes)
    }
}

pub(crate) enum Addition {
    Instructions { role: String, worktree: String },
    Settings { cli: String, profile: Box<CliProfile>, part: Part },
}

impl Addition {
    pub fn format(&self) -> Format {
        let Addition::Settings { profile, part, .. } = self else { return Format::Markdown };
        let is_toml = match part {
            Part::Hooks => profile.hooks.as_ref().is_some_and(|hooks| hooks.format == HookFormat::Kimi),
            Part::Mcp => profile.mcp.as_ref().is_some_and(|mcp| mcp.format == McpFormat::Toml),
        };
        if is_toml { Format::Toml } else { Format::Json }
    }

    /// The bytes of the file at `path`, with this added.
    pub fn apply(&self, path: &str, bytes: Vec<u8>) -> Result<Vec<u8>> {
        match self {
            Addition::Instructions { role, worktree } => {
                let is_committed = String::from_utf8_lossy(&BLOCK.remove(&bytes)).contains(role);
                let body = if is_committed { worktree.clone() } else { format!("{role}\n\n{worktree}") };
                Ok(BLOCK.merge(&bytes, BLOCK.wrap(&body).as_bytes()))
            }
            Addition::Settings { cli, profile, part } => wiring::add_to(path.as_ref(), bytes, cli, profile, *part),
        }
    }
}

/// Paths are from the folder that stands for the workspace's.
pub(crate) struct Additions {
    pub by_file: Vec<(String, Addition)>,
    /// What any CLI may write for itself.
    pub local_files: BTreeSet<String>,
}

impl Additions {
    /// For an agent that runs one of `clis`: its instructions, and the hooks and MCP server that the project has.
    pub fn of<'a>(
        root: &Path,
        catalog: Catalog,
        team: &Team,
        profiles: &Profiles,
        agent: &AgentId,
        clis: impl Iterator<Item = &'a str>,
    ) -> Additions {
        let clis: BTreeSet<&str> = clis.collect();
        let used = || profiles.iter().filter(|(name, _)| clis.contains(name));
        let mut files: BTreeSet<&str> = used().map(|(_, profile)| profile.instructions.as_str()).collect();
        if clis.is_empty() {
            files.extend(instructions::HOST_FILES);
        }
        let mut by_file = Vec::new();
        if let Some(agent) = team.agent(agent) {
            let guide = || instructions::for_worktree(root, team, catalog, agent.role);
            by_file.extend(files.into_iter().filter(|file| !file.is_empty()).map(|file| (file.to_owned(), guide())));
        }
        for (cli, profile) in used() {
            for part in [Part::Hooks, Part::Mcp] {
                let is_installed = || {
                    wiring::plan(root, cli, profile, part).is_ok_and(|plan| plan.is_some_and(|plan| !plan.is_needed()))
                };
                // A file outside the project serves the worktrees too.
                let is_in_project = |file: &&str| !file.starts_with("~/") && Path::new(file).is_relative();
                if let Some(file) = part.file(profile).filter(is_in_project).filter(|_| is_installed()) {
                    by_file.push((
                        file.into(),
                        Addition::Settings { cli: cli.into(), profile: profile.clone().into(), part },
                    ));
                }
            }
        }
        Additions {
            by_file,
            local_files: profiles.iter().flat_map(|(_, profile)| profile.local_files.clone()).collect(),
        }
    }
}

//! What daicho adds to the files of an agent's worktree, and how that is taken out again.

use super::instructions;
use super::lookup::{self, Source, WORKTREE};
use crate::Result;
use crate::agents::wiring::{self, Part};
use crate::agents::{CliProfile, HookFormat, McpFormat, Profiles, locations, settings};
use crate::workspace::config::Catalog;
use daicho_journal::{AgentId, Team};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Format {
    Markdown,
    Json,
    Jsonc,
    Toml,
}

impl Format {
    /// `now` without what `written` has added to `original`. A settings file that cannot be parsed stays as it is.
    pub fn subtract(self, now: Vec<u8>, original: &[u8], written: &[u8]) -> Vec<u8> {
        let subtract = match self {
            Format::Markdown => return WORKTREE.remove(&now),
            Format::Json => settings::subtract_json,
            Format::Jsonc => settings::subtract_jsonc,
            Format::Toml => settings::subtract_toml,
        };
        let text = |bytes| std::str::from_utf8(bytes).ok();
        let own = || subtract(text(&now)?, text(original)?, text(written)?);
        own().map_or(now.clone(), String::into_bytes)
    }
}

pub(crate) enum Addition {
    Instructions { role: String, worktree: String, source: Source },
    Settings { cli: String, profile: Box<CliProfile>, part: Part },
}

impl Addition {
    pub fn format(&self) -> Format {
        let Addition::Settings { profile, part, .. } = self else { return Format::Markdown };
        let (hooks, mcp) = (profile.hooks.as_ref().map(|it| it.format), profile.mcp.as_ref().map(|it| it.format));
        match (part, hooks, mcp) {
            (Part::Hooks, Some(HookFormat::Kimi), _) | (Part::Mcp, _, Some(McpFormat::Toml)) => Format::Toml,
            (Part::Mcp, _, Some(McpFormat::Jsonc)) => Format::Jsonc,
            _ => Format::Json,
        }
    }

    /// The bytes of the file at `path`, with this added.
    pub fn apply(&self, path: &str, bytes: Vec<u8>) -> Result<Vec<u8>> {
        match self {
            Addition::Instructions { role, worktree, source } => {
                let committed = WORKTREE.remove(&bytes);
                // A text at the end of a file that is nearly too long may be pushed out by this very block.
                let is_short = committed.len() + role.len() + worktree.len() < source.room;
                let is_read = |text: &&str| is_short && String::from_utf8_lossy(&committed).contains(text);
                let parts = source.import.as_deref().into_iter().chain([role.as_str()]).filter(|text| !is_read(text));
                let body = Vec::from_iter(parts.chain([worktree.as_str()])).join("\n\n");
                Ok(lookup::fit(WORKTREE.merge(&bytes, WORKTREE.wrap(&body).as_bytes()), &[WORKTREE], source.room))
            }
            Addition::Settings { cli, profile, part } => wiring::add_to(path.as_ref(), bytes, cli, profile, *part),
        }
    }
}

pub(crate) struct Additions {
    pub by_file: Vec<(PathBuf, Addition)>,
    /// What any CLI may write for itself, from the folder that stands for the workspace's.
    pub local_files: BTreeSet<String>,
}

impl Additions {
    /// For an agent that runs one of `clis` in `folder`: its instructions, and the hooks and MCP server that the project
    /// at `root` has.
    pub fn of<'a>(
        (root, folder): (&Path, &Path),
        catalog: Catalog,
        team: &Team,
        profiles: &Profiles,
        agent: &AgentId,
        clis: impl Iterator<Item = &'a str>,
    ) -> Additions {
        let clis: BTreeSet<&str> = clis.collect();
        let used = || profiles.iter().filter(|(name, _)| clis.contains(name));
        let reads =
            |name: &str| if clis.is_empty() { instructions::HOST_CLIS.contains(&name) } else { clis.contains(name) };
        let mut by_file = Vec::new();
        if let Some(agent) = team.agent(agent) {
            for (_, profile) in profiles.iter().filter(|(name, it)| reads(name) && !it.instructions.is_empty()) {
                let source = Source::of(profile, folder, catalog, &team.language);
                by_file.push((
                    folder.join(&source.file),
                    instructions::for_worktree(root, team, catalog, agent.role, source),
                ));
            }
        }
        for (cli, profile) in used() {
            for part in [Part::Hooks, Part::Mcp] {
                let is_installed = || {
                    wiring::plan(root, cli, profile, part).is_ok_and(|plan| plan.is_some_and(|plan| !plan.is_needed()))
                };
                let file = part.file(profile, folder).filter(|file| locations::is_in_project(file) && is_installed());
                if let Some(Ok(place)) = file.map(|file| locations::resolve(folder, file)) {
                    by_file
                        .push((place, Addition::Settings { cli: cli.into(), profile: profile.clone().into(), part }));
                }
            }
        }
        Additions {
            by_file,
            local_files: profiles.iter().flat_map(|(_, profile)| profile.local_files.clone()).collect(),
        }
    }
}

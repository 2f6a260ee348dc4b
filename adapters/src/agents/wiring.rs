//! Registering daicho in the CLIs' settings: its hooks and its MCP server.

use super::json_entry::JsonEntry;
use super::settings::{CliSettingsFile, Json};
use super::{CliProfile, HookEvent, HookFormat, McpFormat, Wiring, locate, locations};
use crate::Result;
use crate::sys::shell;
use serde_json::json;
use std::path::{Path, PathBuf};
use strum::{Display, VariantArray};

/// shogun's stop hook, whose wrapper calls `daicho hook` itself.
const WRAPPED_STOP: &str = "stop_hook_inbox.sh";
const HOOK_TIMEOUT_SECS: u32 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Display)]
#[strum(serialize_all = "snake_case")]
pub enum Part {
    Hooks,
    Mcp,
}

/// The edit that one part needs in one CLI's settings.
pub struct Plan(CliSettingsFile);

impl Plan {
    pub fn path(&self) -> &PathBuf {
        &self.0.path
    }

    pub fn is_needed(&self) -> bool {
        self.0.is_changed()
    }

    pub fn apply(&self) -> Result<()> {
        self.0.save()
    }
}

/// Its bare name where that works, as settings files are often shared through git.
fn program() -> String {
    let own = std::env::current_exe().ok().filter(|_| locate("daicho", Path::new("")).is_none());
    own.map_or("daicho".into(), |path| path.to_string_lossy().into_owned())
}

fn is_ours(text: &str, event: HookEvent) -> bool {
    text.contains("daicho") && text.contains(&format!(" hook {event}"))
}

fn add_hooks(settings: &mut CliSettingsFile, cli: &str, format: HookFormat, wrapped: bool) -> Result<()> {
    for &event in HookEvent::VARIANTS {
        let words = [&program(), "hook", event.into_str(), "--cli", cli];
        let (name, command) = (event.name(format), shell::join(words));
        if format == HookFormat::Kimi {
            let table = format!("[[hooks]]\nevent = \"{name}\"\ncommand = {}\n", toml_edit::Value::from(command));
            settings.append_toml(&table, |document| is_ours(&document.to_string(), event))?;
            continue;
        }
        settings.edit_json(|json| {
            let entry = if format == HookFormat::Copilot {
                json.entry("version", json!(1))?;
                json!({"type": "command", "bash": command, "timeoutSec": HOOK_TIMEOUT_SECS})
            } else {
                json!({"hooks": [{"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECS}]})
            };
            let (entry, entries) = (Json::of(entry), json.entry("hooks", json!({}))?.entry(name, json!([]))?.items()?);
            if event == HookEvent::Stop && wrapped {
                entries.retain(|known| *known != entry);
            } else if !entries.iter().any(|known| known.has_text(&|text| is_ours(text, event))) {
                entries.push(entry);
            }
            Some(())
        })?;
    }
    Ok(())
}

fn add_server(settings: &mut CliSettingsFile, mcp: &Wiring<McpFormat>) -> Result<()> {
    let add_entries = |json: &mut Json| {
        let usual = [JsonEntry::new(&["mcpServers", "daicho"], json!({"command": "{program}", "args": ["mcp"]}))];
        let entries = mcp.entries.as_deref().unwrap_or(&usual).iter();
        entries.flat_map(|entry| entry.for_each("{program}", &[program()])).try_for_each(|it| it.add_to(json))
    };
    match mcp.format {
        McpFormat::Json => settings.edit_json(add_entries),
        McpFormat::Jsonc => settings.edit_jsonc(add_entries),
        McpFormat::Toml => {
            // Codex gives a server only the variables that are listed, and these say who the agent is.
            let table = format!(
                "[mcp_servers.daicho]\ncommand = {}\nargs = [\"mcp\"]\n\
                 env_vars = [\"DAICHO_AGENT\", \"AGENT_ROLE\", \"DAICHO_WORKSPACE\", \"TMUX\", \"TMUX_PANE\"]\n\
                 default_tools_approval_mode = \"approve\"\n",
                toml_edit::Value::from(program())
            );
            settings.append_toml(&table, |document| {
                document.get("mcp_servers").is_some_and(|all| all.get("daicho").is_some())
            })
        }
    }
}

impl Part {
    pub(super) fn file<'a>(self, profile: &'a CliProfile, folder: &Path) -> Option<&'a str> {
        match self {
            Part::Hooks => profile.hooks.as_ref().map(|hooks| hooks.file_in(folder)),
            Part::Mcp => profile.mcp.as_ref().map(|mcp| mcp.file_in(folder)),
        }
    }
}

/// `local` is the text of the user's own settings beside this file.
fn add(settings: &mut CliSettingsFile, local: &str, cli: &str, profile: &CliProfile, part: Part) -> Result<()> {
    match (part, &profile.hooks, &profile.mcp) {
        (Part::Hooks, Some(hooks), _) => {
            let wrapped = settings.text().contains(WRAPPED_STOP) || local.contains(WRAPPED_STOP);
            add_hooks(settings, cli, hooks.format, wrapped)
        }
        (Part::Mcp, _, Some(mcp)) => add_server(settings, mcp),
        _ => Ok(()),
    }
}

/// The bytes of a settings file, with `part` in them.
pub(super) fn add_to(path: &Path, bytes: Vec<u8>, cli: &str, profile: &CliProfile, part: Part) -> Result<Vec<u8>> {
    let mut settings = CliSettingsFile::of(path, bytes)?;
    add(&mut settings, "", cli, profile, part)?;
    Ok(settings.text().into())
}

/// What it takes to have `part` in the settings of the CLI named `cli`. `None` if its profile has no such part.
pub fn plan(root: &Path, cli: &str, profile: &CliProfile, part: Part) -> Result<Option<Plan>> {
    let Some(file) = part.file(profile, root) else { return Ok(None) };
    let mut settings = CliSettingsFile::read(locations::resolve(root, file)?)?;
    let local = crate::sys::limits::read_text(&settings.path.with_extension("local.json")).unwrap_or_default();
    add(&mut settings, &local, cli, profile, part)?;
    Ok(Some(Plan(settings)))
}

//! What daicho knows of each agent CLI. It is data: the shipped profiles, overridden by `clis:` in `daicho.yaml`.

use super::allow_variable::AllowVariable;
use super::install::lookup::Lookup;
use super::json_entry::JsonEntry;
use super::limit_notice::LimitMarkers;
use super::marker::Marker;
use super::permissions::PermissionFlag;
use super::records::Conversations;
use super::{Place, allowed, locations};
use crate::workspace::config::{self, Catalog, reader};
use crate::{Error, Result};
use daicho_journal::Team;
use daicho_projections::delivery::{Commands, RunningCli};
use daicho_projections::{ErrorCode, closest};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::{collections::BTreeMap, time::Duration};

const RELAUNCH: &str = "relaunch";
const COMMAND: &str = "{command}";

/// Where a state shows itself. Each pattern is tried on single rows, and only in its own place.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Markers {
    pub title: Option<Marker>,
    pub above: Option<Marker>,
    pub below: Option<Marker>,
    /// Any row of a screen that has no composer.
    pub screen: Option<Marker>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Composer {
    /// Without these two, the composer is the row of the prompt and the rows down to the cursor.
    pub top: Option<Marker>,
    pub bottom: Option<Marker>,
    pub prompt: Marker,
    /// In place of `top`: the blank rows over and under the text, in a composer whose every row starts with `prompt`.
    pub padding: Option<Marker>,
    /// Whatever stands to the right of `bottom`'s match is not read, on any row.
    #[serde(default)]
    pub sidebar: bool,
    /// The sides of a box, which are not text.
    pub edge: Option<Marker>,
    pub placeholder: Option<Marker>,
    /// The placeholder shows only before a conversation's first prompt, so even a cut composer with it is idle.
    #[serde(default)]
    pub placeholder_means_idle: bool,
    /// What it shows after a slash command, in ordinary letters, to say which arguments may follow.
    pub hint: Option<Marker>,
    #[serde(default)]
    pub shows_cursor: bool,
    #[serde(default = "two")]
    pub rows_above: usize,
}

fn two() -> usize {
    2
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HookFormat {
    Claude,
    Copilot,
    Kimi,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum McpFormat {
    Json,
    Jsonc,
    Toml,
}

/// A settings file of the CLI, from the folder in which it starts, or from `~/`, `{repository}/` or `${NAME:-FOLDER}/`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wiring<Format> {
    pub format: Format,
    file: String,
    /// In place of `file`, for a CLI that starts below the top of its repository.
    subfolder_file: Option<String>,
    /// What an MCP file of format `json` gets in place of `mcpServers.daicho`, with `{program}` filled in.
    pub(super) entries: Option<Vec<JsonEntry>>,
}

impl<Format> Wiring<Format> {
    pub(super) fn file_in(&self, folder: &Path) -> &str {
        self.subfolder_file.as_ref().filter(|_| locations::top_of(folder) != folder).unwrap_or(&self.file)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CliProfile {
    /// The release whose screens the markers describe.
    pub version: Option<String>,
    pub launch: Vec<String>,
    #[serde(default)]
    model_args: Vec<String>,
    /// It names a model as `PROVIDER/MODEL`, and ignores any other name.
    #[serde(default)]
    model_needs_provider: bool,
    /// One that holds `{command}` is repeated for each command that needs no asking.
    #[serde(default)]
    allow_args: Vec<String>,
    /// The same for a CLI that takes its rules from a variable.
    pub(super) allow_variable: Option<AllowVariable>,
    /// `allow_args` allow every `daicho` command, as the CLI goes by a program's name alone.
    #[serde(default)]
    pub(super) allows_by_name: bool,
    /// Without `allow_args`, it asks the person before each `daicho` command.
    #[serde(default)]
    asks_anyway: bool,
    #[serde(default)]
    pub(super) unattended_args: Vec<String>,
    /// Added in a worktree, once for each of the project's folders that a `daicho` command writes to.
    #[serde(default)]
    write_folder_args: Vec<String>,
    /// Added in a worktree, once for each of the project's folders whose files an agent is told to read.
    #[serde(default)]
    read_folder_args: Vec<String>,
    /// The files that it writes for itself, from the folder in which it starts. They are in no snapshot.
    #[serde(default)]
    pub(super) local_files: Vec<String>,
    /// How the names of its environment variables start. Checks and `setup` do not get those.
    #[serde(default)]
    private_variables: Vec<String>,
    /// The flags of another launcher that a relaunch keeps.
    #[serde(default)]
    pub(super) permission_flags: Vec<PermissionFlag>,
    /// Each set of those flags, other than `unattended_args`, with which it skips every check.
    #[serde(default)]
    pub(super) unattended_flags: Vec<String>,
    /// Shows that it skips every check, for a program that overwrites its arguments.
    #[serde(default)]
    pub(super) unattended: Markers,
    /// The shipped profile that this one starts from.
    #[serde(skip)]
    pub(super) like: Option<String>,
    #[serde(default)]
    prompt_args: Vec<String>,
    #[serde(default)]
    pub(super) conversations: Conversations,
    /// The file of standing instructions that it reads, from the workspace's top folder.
    #[serde(default = "agents_md")]
    pub instructions: String,
    #[serde(default)]
    pub(super) instruction_lookup: Lookup,
    reset: Option<String>,
    switch_model: Option<String>,
    #[serde(default = "slash_exit")]
    exit: String,
    #[serde(default)]
    escape: bool,
    #[serde(default = "one_second")]
    settle_ms: u32,
    /// It shows a longer paste only as a summary, so a longer line is pasted in pieces. It counts in UTF-16.
    longest_paste: Option<NonZeroUsize>,
    pub(super) composer: Composer,
    #[serde(default)]
    pub(super) busy: Markers,
    #[serde(default)]
    pub(super) dialog: Markers,
    #[serde(default)]
    pub(super) unknown: Markers,
    /// Shows that a job of its own is running.
    #[serde(default)]
    pub(super) background: Markers,
    /// Shows a mode in which it can work without a busy marker.
    #[serde(default)]
    pub(super) hides_busy: Markers,
    #[serde(default)]
    pub(super) limit: LimitMarkers,
    pub hooks: Option<Wiring<HookFormat>>,
    pub mcp: Option<Wiring<McpFormat>>,
}

fn agents_md() -> String {
    "AGENTS.md".into()
}

fn slash_exit() -> String {
    "/exit".into()
}

fn one_second() -> u32 {
    1_000
}

impl CliProfile {
    pub fn commands(&self) -> Commands {
        let typed =
            |command: &Option<String>| command.clone().filter(|command| !command.eq_ignore_ascii_case(RELAUNCH));
        Commands {
            reset: typed(&self.reset),
            switch_model: typed(&self.switch_model),
            exit: self.exit.clone(),
            escape: self.escape,
            settle: Duration::from_millis(self.settle_ms.into()),
        }
    }

    /// Refuses a name that the CLI would ignore without a word.
    pub fn check_model(&self, model: &str) -> Result<()> {
        if self.model_needs_provider && !model.trim_matches('/').contains('/') {
            let message = format!("the model {model:?} lacks its provider");
            return Err(Error::invalid(ErrorCode::BadModel, message, "name it as PROVIDER/MODEL"));
        }
        Ok(())
    }

    pub fn asks_before_daicho(&self) -> bool {
        self.asks_anyway && self.allow_args.is_empty()
    }

    pub fn takes_prompt(&self) -> bool {
        !self.prompt_args.is_empty()
    }

    /// The pieces in which `line` is pasted. None is blank, as a CLI may take a blank paste for the clipboard's picture.
    pub(crate) fn pastes<'a>(&self, line: &'a str) -> Vec<&'a str> {
        let Some(longest) = self.longest_paste else { return vec![line] };
        let (mut pieces, mut start, mut length) = (Vec::new(), 0, 0);
        for (at, letter) in line.char_indices() {
            length += letter.len_utf16();
            if length > longest.get() {
                pieces.push(&line[start..at]);
                (start, length) = (at, letter.len_utf16());
            }
        }
        pieces.push(&line[start..]);
        pieces.retain(|piece| !piece.trim().is_empty());
        pieces
    }

    /// The arguments that let it run `daicho` without asking.
    fn allowing(&self) -> Vec<String> {
        let for_each_command = |arg: &String| match arg.contains(COMMAND) {
            true => allowed::prefixes().iter().map(|prefix| arg.replace(COMMAND, prefix)).collect(),
            false => vec![arg.clone()],
        };
        self.allow_args.iter().flat_map(for_each_command).collect()
    }

    /// The arguments that let it reach the project's files from a worktree.
    fn reaching(&self, place: &Place) -> Vec<String> {
        let for_each = |args: &[String], folders: &[PathBuf]| -> Vec<String> {
            let filled = |folder: &PathBuf| {
                Vec::from_iter(args.iter().map(|arg| arg.replace("{folder}", &folder.to_string_lossy())))
            };
            folders.iter().flat_map(filled).collect()
        };
        [for_each(&self.write_folder_args, &place.written), for_each(&self.read_folder_args, &place.read)].concat()
    }

    /// The program and its arguments. `kept` are the permission flags of the launcher that started it before.
    pub(super) fn command_line(
        &self,
        place: &Place,
        model: Option<&str>,
        unattended: bool,
        kept: &[String],
        conversation: &[String],
        prompt: Option<&str>,
    ) -> Vec<String> {
        let filled = |args: &[String], name: &str, value: Option<&str>| -> Vec<String> {
            value.iter().flat_map(|value| args.iter().map(|arg| arg.replace(name, value))).collect()
        };
        let permissions = if unattended {
            self.unattended_args.clone()
        } else {
            let allowing = if self.is_unattended_with(kept) { Vec::new() } else { self.allowing() };
            let kept = self.flags_beside(kept, &[self.launch.as_slice(), &allowing].concat());
            [allowing, kept].concat()
        };
        let (model, prompt) =
            (filled(&self.model_args, "{model}", model), filled(&self.prompt_args, "{prompt}", prompt));
        // A subcommand, such as Codex's `resume`, comes before its options.
        let is_subcommand = conversation.first().is_some_and(|word| !word.starts_with('-'));
        let (first, last) = conversation.split_at(if is_subcommand { conversation.len() } else { 0 });
        [self.launch.as_slice(), first, &model, &self.reaching(place), &permissions, last, &prompt].concat()
    }

    fn check(self) -> std::result::Result<CliProfile, String> {
        let commands = [self.reset.as_ref(), self.switch_model.as_ref(), Some(&self.exit)];
        if self.launch.first().is_none_or(|program| program.trim().is_empty()) {
            Err("`launch` names no program".into())
        } else if commands.into_iter().flatten().any(|text| text.trim().is_empty() || text.contains(char::is_control)) {
            Err("`reset`, `switch_model` and `exit` must each be one line of text".into())
        } else if self.composer.top.iter().chain(&self.composer.padding).count() != self.composer.bottom.iter().count()
        {
            Err("`composer` needs both `top` and `bottom`, or neither; `padding` may take the place of `top`".into())
        } else if self.allow_variable.as_ref().is_some_and(|variable| !variable.has_valid_name()) {
            Err("`allow_variable.name` must consist of letters, digits and `_`".into())
        } else if self.private_variables.iter().any(String::is_empty) {
            Err("an empty name in `private_variables` would match every variable".into())
        } else if self.hooks.as_ref().is_some_and(|hooks| hooks.entries.is_some())
            || self.mcp.as_ref().is_some_and(|mcp| mcp.entries.is_some() && mcp.format == McpFormat::Toml)
        {
            Err("`entries` is only for `mcp` with `format: json` or `jsonc`".into())
        } else {
            Ok(self)
        }
    }
}

/// Mappings are merged key by key, and `null` removes a key.
fn merge(base: &mut Value, own: &Value) {
    match (base.as_object_mut(), own.as_object()) {
        (Some(base), Some(own)) => {
            own.iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
            base.retain(|_, value| !value.is_null());
        }
        _ => *base = own.clone(),
    }
}

#[derive(Clone, Debug)]
pub struct Profiles(BTreeMap<String, CliProfile>);

impl Profiles {
    pub const SECTION: &str = "clis";

    /// The shipped profiles and the team's own.
    pub fn of(catalog: Catalog, team: &Team) -> Result<Profiles> {
        let shipped = catalog.clis.iter().map(|(name, text)| Ok(((*name).to_owned(), reader::parse_shipped(text)?)));
        let shipped: Map<String, Value> = shipped.collect::<Result<_>>()?;
        let (mut all, mut likes) = (shipped.clone(), BTreeMap::new());
        for (name, own) in team.settings.get(Profiles::SECTION).and_then(Value::as_object).into_iter().flatten() {
            let mut own =
                own.as_object().cloned().ok_or_else(|| config::bad(format!("`clis.{name}` must be a mapping")))?;
            let names: Vec<&str> = shipped.keys().map(String::as_str).collect();
            let like = own.remove("like").map(|like| reader::section::<String>(&format!("clis.{name}.like"), like));
            let like = like.transpose()?.map(|like| reader::fixed_word(&like, &names));
            likes.insert(name.clone(), like.clone());
            let base =
                like.map(|like| shipped.get(&like).ok_or_else(|| config::unknown("CLI in `like`", &like, &names)));
            let mut profile = base.transpose()?.or(shipped.get(name)).cloned().unwrap_or(Map::new().into());
            if let Some(Value::String(line)) = own.get("launch") {
                let words =
                    shlex::split(line).ok_or_else(|| config::bad(format!("`clis.{name}.launch` has an open quote")))?;
                own.insert("launch".into(), words.into());
            }
            merge(&mut profile, &own.into());
            all.insert(name.clone(), profile);
        }
        let profiles = all.into_iter().map(|(name, value)| {
            let profile: CliProfile = reader::section(&format!("clis.{name}"), value)?;
            let profile = CliProfile { like: likes.remove(&name).flatten(), ..profile }.check();
            let profile = profile.map_err(|cause| config::bad(format!("`clis.{name}`: {cause}")))?;
            Ok((name, profile))
        });
        let profiles: BTreeMap<String, CliProfile> = profiles.collect::<Result<_>>()?;
        for running in team.agents.iter().filter_map(RunningCli::configured) {
            profiles.get(&running.cli).zip(running.model).map_or(Ok(()), |(it, model)| it.check_model(&model))?;
        }
        Ok(Profiles(profiles))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &CliProfile)> {
        self.0.iter().map(|(name, profile)| (name.as_str(), profile))
    }

    /// How the names of all the CLIs' environment variables start.
    pub(crate) fn private_variables(&self) -> impl Iterator<Item = &str> {
        self.0.values().flat_map(|profile| &profile.private_variables).map(String::as_str)
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    pub fn get(&self, name: &str) -> Result<&CliProfile> {
        self.0.get(name).ok_or_else(|| {
            let names = self.names();
            let guess = closest(name, names.iter().copied());
            let guess = guess.map(|name| format!("did you mean `{name}`? ")).unwrap_or_default();
            let hint = format!("{guess}use one of {}, or describe it under `clis` in daicho.yaml", names.join(", "));
            Error::invalid(ErrorCode::UnknownCli, format!("there is no CLI profile named {name:?}"), hint)
        })
    }
}

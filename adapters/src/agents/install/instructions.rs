//! A short block for each role, in the file of standing instructions that its CLI reads.

use super::additions::Addition;
use super::lookup::{self, IMPORT, Source};
use super::{Action, FileUpdate, read, rewrite};
use crate::agents::Profiles;
use crate::dialects::Dialect;
use crate::sys::marked_block::Block;
use crate::workspace::config::{self, Catalog};
use crate::{Result, Workspace};
use daicho_journal::{Role, Team};
use daicho_projections::code::settings::CodeSettings;
use daicho_projections::{Rule, delivery};
use std::collections::BTreeMap;
use std::path::Path;

pub(super) const ROLES: [Role; 4] = [Role::Manager, Role::Lead, Role::Reviewer, Role::Worker];
/// What an agent without a pane of its own is most likely to be running in.
pub(super) const HOST_CLIS: [&str; 2] = ["claude", "codex"];

#[derive(Debug, Default)]
pub struct Choice {
    /// A role, or an agent that has it. The default is every role.
    pub role: Option<String>,
    /// The default is the team's.
    pub language: Option<String>,
    pub undo: bool,
}

fn block(team: &Team, catalog: Catalog, language: &str, role: Role) -> String {
    let names: Vec<String> = team.with_role(role).map(|name| format!("`{name}`")).collect();
    let (names, lead) = (names.join(", "), team.first(Role::Lead));
    let steps: &[&str] = match role {
        Role::Manager => &["request", "amend", "watch"],
        Role::Lead if Dialect::of(team).works_through_personas() => &[
            "open",
            "decompose",
            if team.host.is_some() { "waves" } else { "waves-panes" },
            "aggregate",
            "evolve",
            "paths",
        ],
        Role::Lead if Rule::PlanApproval.is_on(team) => &["plan", "assign", "redo", "close"],
        Role::Lead => &["assign", "redo", "close"],
        Role::Reviewer => &["verdict", "report"],
        Role::Worker if Rule::ResultReview.is_on(team) => &["report", "rework"],
        Role::Worker => &["report"],
    };
    let on_code: &[&str] = match role {
        _ if CodeSettings::of(team).is_none() => &[],
        Role::Manager => &[],
        Role::Lead | Role::Reviewer => &["diff"],
        Role::Worker => &["no-changes"],
    };
    let reopens = matches!(role, Role::Lead | Role::Reviewer) && Rule::ResultReview.is_on(team);
    let say = |name: &str| {
        catalog.phrases.say(
            language,
            &format!("guide-{name}"),
            &[("role", &role.as_str()), ("names", &names), ("lead", &lead)],
        )
    };
    let steps = [&["next"], steps, on_code, reopens.then_some("reopen").as_slice(), &["ask", "message"]].concat();
    let items: Vec<String> = steps.iter().map(|step| format!("- {}", say(step))).collect();
    format!("## {}\n\n{}\n\n{}\n\n{}", say("title"), say("who"), items.join("\n"), say("duty"))
}

/// The role's block, and what applies only in a worktree of the project at `root`.
pub(super) fn for_worktree(root: &Path, team: &Team, catalog: Catalog, role: Role, source: Source) -> Addition {
    let say = |name: &str| {
        catalog.phrases.say(&team.language, &format!("guide-worktree-{name}"), &[("project", &root.display())])
    };
    let steps: &[&str] = if role == Role::Reviewer { &["diff", "project"] } else { &["only", "checks", "project"] };
    let items: Vec<String> = steps.iter().map(|step| format!("- {}", say(step))).collect();
    Addition::Instructions {
        role: block(team, catalog, &team.language, role),
        worktree: format!("## {}\n\n{}", say("title"), items.join("\n")),
        source,
    }
}

fn chosen_roles(team: &Team, choice: &Choice) -> Result<Vec<Role>> {
    let present = ROLES.into_iter().filter(|role| choice.undo || team.with_role(*role).next().is_some());
    let Some(word) = &choice.role else { return Ok(present.collect()) };
    let of_agent = team.agents.iter().find(|agent| agent.name.as_str() == word).map(|agent| agent.role);
    let role = of_agent.or_else(|| config::role_named(word)).filter(|role| present.clone().any(|known| known == *role));
    role.map(|role| vec![role])
        .ok_or_else(|| config::unknown("role", word, &present.map(Role::as_str).collect::<Vec<_>>()))
}

pub fn install(workspace: &Workspace, catalog: Catalog, choice: &Choice) -> Result<Vec<FileUpdate>> {
    update(workspace, catalog, choice, true)
}

/// What [`install`] would change.
pub fn preview(workspace: &Workspace, catalog: Catalog, choice: &Choice) -> Result<Vec<FileUpdate>> {
    update(workspace, catalog, choice, false)
}

/// Each CLI that the team runs or is set to run, with the file that it reads and the roles whose blocks belong there.
fn readers(
    workspace: &Workspace,
    catalog: Catalog,
    team: &Team,
    language: &str,
) -> Result<BTreeMap<String, (Source, Vec<Role>)>> {
    let (profiles, mut readers) = (Profiles::of(catalog, team)?, BTreeMap::new());
    for agent in &team.agents {
        let running = workspace.engine.read(|state, _| delivery::running_cli(state, agent))?;
        let clis = match &agent.cli {
            Some(cli) => running.iter().map(|running| running.cli.as_str()).chain([cli.as_str()]).collect(),
            None if team.host.is_some() => HOST_CLIS.to_vec(),
            None => Vec::new(),
        };
        for cli in clis {
            let profile = profiles.get(cli)?;
            let reader = || (Source::of(profile, &workspace.root, catalog, language), Vec::new());
            readers.entry(cli.to_owned()).or_insert_with(reader).1.push(agent.role);
        }
    }
    readers.retain(|_, (source, _)| !source.file.is_empty());
    Ok(readers)
}

fn update(workspace: &Workspace, catalog: Catalog, choice: &Choice, writes: bool) -> Result<Vec<FileUpdate>> {
    let team = workspace.team()?;
    let (profiles, languages) = (Profiles::of(catalog, &team)?, catalog.phrases.languages().collect::<Vec<_>>());
    let language = choice.language.as_deref().unwrap_or(&team.language);
    if !languages.contains(&language) {
        return Err(config::unknown("language", language, &languages));
    }
    let readers = readers(workspace, catalog, &team, language)?;
    // Two names may be links to one file, which then holds the blocks of both.
    let real = |file: &str| workspace.root.join(file).canonicalize().unwrap_or(workspace.root.join(file));
    let roles = chosen_roles(&team, choice)?;
    let mut changes = Vec::new();
    // A block also leaves the file of a CLI that its role no longer uses, and a file that is now overridden.
    for file in lookup::files(&profiles) {
        let here = Vec::from_iter(readers.values().filter(|(source, _)| real(&source.file) == real(file)));
        let belongs = |role: &Role| !choice.undo && here.iter().any(|(_, roles)| roles.contains(role));
        let import = here.iter().find_map(|(source, _)| source.import.as_deref());
        let room = here.iter().map(|(source, _)| source.room).min().unwrap_or(usize::MAX);
        let set = |text: Vec<u8>, marked: Block<'_>, body: Option<&str>| match body {
            Some(body) => marked.merge(&text, marked.wrap(body).as_bytes()),
            None => marked.remove(&text),
        };
        let edit = |text: &[u8]| {
            let text = roles.iter().fold(text.to_vec(), |text, role| {
                let body = belongs(role).then(|| block(&team, catalog, language, *role));
                set(text, Block(role.as_str()), body.as_deref())
            });
            let has_steps = ROLES.iter().any(|role| Block(role.as_str()).end_in(&text).is_some());
            Ok(lookup::fit(set(text, IMPORT, import.filter(|_| has_steps)), &lookup::blocks(), room))
        };
        let change = rewrite(&workspace.root, file, writes, edit)?;
        changes.extend((roles.iter().any(belongs) || change.action != Action::Unchanged).then_some(change));
    }
    Ok(changes)
}

/// How much a CLI would see of its file in the project.
pub(crate) enum Visibility {
    Whole,
    /// [`install`] would change the file.
    Outdated,
    /// It reads only `room` bytes of the file.
    Cut {
        room: usize,
        loses_steps: bool,
    },
}

/// Each of the team's CLIs, with its file.
pub(crate) fn visibility(workspace: &Workspace, catalog: Catalog) -> Result<Vec<(String, String, Visibility)>> {
    let (team, due) = (workspace.team()?, preview(workspace, catalog, &Choice::default())?);
    let look = |(cli, (Source { file, room, .. }, _))| {
        let text = read(&workspace.root.join(&file))?.unwrap_or_default();
        let seen = if due.iter().any(|update| update.path == file && update.action != Action::Unchanged) {
            Visibility::Outdated
        } else if text.len() > room {
            Visibility::Cut { room, loses_steps: lookup::is_cut(&text, &lookup::blocks(), room) }
        } else {
            Visibility::Whole
        };
        Ok((cli, file, seen))
    };
    readers(workspace, catalog, &team, &team.language)?.into_iter().map(look).collect()
}

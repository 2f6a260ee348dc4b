//! A short block for each role, in the file of standing instructions that its CLI reads.

use super::additions::Addition;
use super::{FileUpdate, rewrite};
use crate::agents::Profiles;
use crate::dialects::Dialect;
use crate::sys::marked_block::Block;
use crate::workspace::config::{self, Catalog};
use crate::{Result, Workspace};
use daicho_journal::{Agent, Role, Team};
use daicho_projections::Rule;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const ROLES: [Role; 4] = [Role::Manager, Role::Lead, Role::Reviewer, Role::Worker];
/// What an agent without a pane of its own is most likely to be running in.
pub(super) const HOST_FILES: [&str; 2] = ["CLAUDE.md", "AGENTS.md"];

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
        Role::Manager => &["request", "watch"],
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
    let say = |name: &str| {
        catalog.phrases.say(
            language,
            &format!("guide-{name}"),
            &[("role", &role.as_str()), ("names", &names), ("lead", &lead)],
        )
    };
    let items: Vec<String> =
        ["next"].iter().chain(steps).chain(&["message"]).map(|step| format!("- {}", say(step))).collect();
    format!("## {}\n\n{}\n\n{}\n\n{}", say("title"), say("who"), items.join("\n"), say("duty"))
}

/// The role's block, and what applies only in a worktree of the project at `root`.
pub(super) fn for_worktree(root: &Path, team: &Team, catalog: Catalog, role: Role) -> Addition {
    let say = |name: &str| {
        catalog.phrases.say(&team.language, &format!("guide-worktree-{name}"), &[("project", &root.display())])
    };
    let steps: &[&str] = if role == Role::Reviewer { &["diff", "project"] } else { &["only", "checks", "project"] };
    let items: Vec<String> = steps.iter().map(|step| format!("- {}", say(step))).collect();
    Addition::Instructions {
        role: block(team, catalog, &team.language, role),
        worktree: format!("## {}\n\n{}", say("title"), items.join("\n")),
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

fn update(workspace: &Workspace, catalog: Catalog, choice: &Choice, writes: bool) -> Result<Vec<FileUpdate>> {
    let team = workspace.team()?;
    let (profiles, languages) = (Profiles::of(catalog, &team)?, catalog.phrases.languages().collect::<Vec<_>>());
    let language = choice.language.as_deref().unwrap_or(&team.language);
    if !languages.contains(&language) {
        return Err(config::unknown("language", language, &languages));
    }
    let files_of = |agent: &Agent| match &agent.cli {
        Some(cli) => profiles.get(cli).map(|profile| vec![profile.instructions.clone()]),
        None => Ok(if team.host.is_some() { HOST_FILES.map(String::from).to_vec() } else { Vec::new() }),
    };
    let mut wanted: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    for agent in team.agents.iter().filter(|_| !choice.undo) {
        for file in files_of(agent)? {
            wanted.entry(file).or_default().insert(agent.role.as_str());
        }
    }
    // A block also leaves the file of a CLI that its role no longer uses.
    let known = profiles.names().into_iter().filter_map(|name| Some(profiles.get(name).ok()?.instructions.clone()));
    let files: BTreeSet<String> = known.chain(wanted.keys().cloned()).filter(|file| !file.is_empty()).collect();
    // Two names may be links to one file, which then holds the blocks of both.
    let real = |file: &str| workspace.root.join(file).canonicalize().unwrap_or(workspace.root.join(file));
    let roles = chosen_roles(&team, choice)?;
    let mut changes = Vec::new();
    for file in files {
        let belongs = |role: &Role| {
            wanted.iter().any(|(other, roles)| real(other) == real(&file) && roles.contains(role.as_str()))
        };
        let edit = |text: Vec<u8>, role: &Role| match (Block(role.as_str()), belongs(role)) {
            (marked, true) => marked.merge(&text, marked.wrap(&block(&team, catalog, language, *role)).as_bytes()),
            (marked, false) => marked.remove(&text),
        };
        let is_used = roles.iter().any(belongs);
        let change = rewrite(&workspace.root, &file, writes, |text| Ok(roles.iter().fold(text.to_vec(), edit)))?;
        changes.extend((is_used || change.action != super::Action::Unchanged).then_some(change));
    }
    Ok(changes)
}

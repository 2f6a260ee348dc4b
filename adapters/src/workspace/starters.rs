//! The personas that the program ships with, and those that a team needs before it can start.

use super::config::Catalog;
use crate::dialects::{Dialect, tanebi};
use crate::sys::listing::names_in;
use crate::sys::{limits, text};
use crate::{Result, Workspace};
use daicho_journal::{Actor, AgentId, Team, Via};
use daicho_projections::intake::captures;
use daicho_projections::personas::choice::FALLBACK;
use daicho_projections::{State, personas};
use std::collections::BTreeMap;
use std::path::Path;

impl Catalog {
    pub fn starter(self, id: &str) -> Option<&'static str> {
        self.personas.iter().find(|(name, _)| *name == id).map(|(_, text)| *text)
    }
}

/// TANEBI's setup copies each `NAME_seed.yaml` here to the persona `NAME_v1`, unless that name is taken.
const SEEDS: &str = "personas/library/templates";

/// The team's own starters, by the id of the persona that each becomes. One that cannot be read is empty.
fn seeds(root: &Path) -> BTreeMap<String, String> {
    let seed = |file: String| {
        let id = format!("{}_v1", file.strip_suffix("_seed.yaml")?);
        let bytes = limits::read_file(&root.join(SEEDS).join(&file), limits::TEXT).unwrap_or_default();
        Some((id, text::decode(&bytes).unwrap_or_default().into_owned()))
    };
    names_in(&root.join(SEEDS)).into_iter().filter_map(seed).collect()
}

fn missing(state: &State<'_>, team: &Team, starters: &[&str]) -> Vec<AgentId> {
    let mut wanted: Vec<&str> = team.agents.iter().filter_map(|agent| agent.persona.as_deref()).collect();
    if Dialect::of(team).works_through_personas() && personas::all(state).is_empty() {
        wanted.extend(starters);
    }
    let (retired, mut ids) = (personas::retired(state), Vec::new());
    for id in wanted.into_iter().filter_map(|name| name.parse::<AgentId>().ok()) {
        // A file that cannot be read yet is not replaced.
        let has_file = captures::get(state, &tanebi::File::Persona(id.clone()).to_string()).is_some();
        if personas::get(state, &id).is_none() && !has_file && !retired.contains(&id) && !ids.contains(&id) {
            ids.push(id);
        }
    }
    ids
}

/// Defines each persona that an agent names and the journal lacks, as its starter or else as a copy of the fallback.
/// A team that works only through personas gets all the starters if it has none. Its own seeds come before those.
pub fn seed(workspace: &Workspace, catalog: Catalog) -> Result<()> {
    let seeds = seeds(&workspace.root);
    let shipped = catalog.personas.iter().map(|(name, _)| *name).filter(|_| seeds.is_empty());
    let starters: Vec<&str> = seeds.keys().map(String::as_str).chain(shipped).collect();
    let (seeded, _) = workspace.engine.transact(Actor::new(AgentId::operator(), Via::System), |ctx| {
        missing(&ctx.state, &ctx.team, &starters).iter().try_for_each(|id| -> Result<()> {
            if let Some(seed) = seeds.get(id.as_str()) {
                // The place of a seed that is no persona stays free, for the team's own setup.
                let Ok(definition) = tanebi::definition(seed, Some(id)) else { return Ok(()) };
                return Ok(personas::define(ctx, definition)?);
            }
            let copy = || catalog.starter(FALLBACK).unwrap_or_default().replace("Generalist", &format!("\"{id}\""));
            let text = catalog.starter(id.as_str()).map_or_else(copy, String::from);
            Ok(personas::define(ctx, tanebi::definition(&text, Some(id))?)?)
        })
    })?;
    seeded
}

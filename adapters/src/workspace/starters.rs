//! The personas that the program ships with, and those that a team needs before it can start.

use super::config::Catalog;
use crate::dialects::{Dialect, tanebi};
use crate::{Result, Workspace};
use daicho_journal::{Actor, AgentId, Team, Via};
use daicho_projections::intake::captures;
use daicho_projections::personas::choice::FALLBACK;
use daicho_projections::{State, personas};

impl Catalog {
    pub fn starter(self, id: &str) -> Option<&'static str> {
        self.personas.iter().find(|(name, _)| *name == id).map(|(_, text)| *text)
    }
}

fn missing(state: &State<'_>, team: &Team, catalog: Catalog) -> Vec<AgentId> {
    let mut wanted: Vec<&str> = team.agents.iter().filter_map(|agent| agent.persona.as_deref()).collect();
    if Dialect::of(team).works_through_personas() && personas::all(state).is_empty() {
        wanted.extend(catalog.personas.iter().map(|(name, _)| *name));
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
/// A team that works only through personas gets all the starters if it has none.
pub fn seed(workspace: &Workspace, catalog: Catalog) -> Result<()> {
    let (seeded, _) = workspace.engine.transact(Actor::new(AgentId::operator(), Via::System), |ctx| {
        missing(&ctx.state, &ctx.team, catalog).iter().try_for_each(|id| -> Result<()> {
            let copy = || catalog.starter(FALLBACK).unwrap_or_default().replace("Generalist", &format!("\"{id}\""));
            let text = catalog.starter(id.as_str()).map_or_else(copy, String::from);
            Ok(personas::define(ctx, tanebi::definition(&text, Some(id))?)?)
        })
    })?;
    seeded
}

//! Giving a persona the history of the workers that have had none until now.

use super::evolving::{self, Evolving};
use crate::kernel::context::DecisionContext;
use crate::personas::registry::{self, Persona};
use crate::personas::settings::EvolutionSettings;
use crate::personas::tallies::{self, Tally};
use crate::personas::{grades, growth};
use daicho_journal::{AgentId, Fact};

/// The persona's figures with the counted results of `agent` added, run by run. `None` if it has no such result.
fn with_history(ctx: &DecisionContext<'_>, persona: &Persona, agent: &AgentId) -> Option<Evolving> {
    let (state, mut profile, mut latest) = (&ctx.state, persona.profile.clone(), None);
    for run in Vec::from_iter(grades::runs_of(state, agent)).into_iter().rev() {
        let counted = tallies::of_run(state, &run).into_iter().filter_map(|entry| entry.account.counted);
        let results: Vec<Tally> = counted.filter(|it| [&persona.id, agent].contains(&&it.persona)).collect();
        let before: Vec<Tally> = results.iter().filter(|it| it.persona == persona.id).cloned().collect();
        if results.len() > before.len() {
            profile = growth::grown(profile, &before, &results, 0);
            latest = Some((run, results));
        }
    }
    let (run, results) = latest?;
    let failure_reasons = registry::get(state, agent).map(|own| own.anti_patterns(state)).unwrap_or_default();
    profile.last_run = Some(run.clone());
    Some(Evolving { profile, run, results, failure_reasons })
}

pub(crate) fn attach_histories(ctx: &mut DecisionContext<'_>) {
    for agent in ctx.team.agents.clone() {
        let (state, name) = (&ctx.state, &agent.name);
        let given = agent.persona.and_then(|id| registry::get(state, &id.parse().ok()?)).filter(|it| it.id != *name);
        let Some(persona) = given else { continue };
        if registry::get(state, name).is_some_and(|own| !own.implied) || grades::runs_of(state, name).next().is_none() {
            continue;
        }
        let (evolving, settings) = (with_history(ctx, &persona, name), EvolutionSettings::of(state, &ctx.team));
        let scoring = settings.scoring;
        ctx.emit_as_system(Fact::PersonaAttached { persona: persona.id.clone(), agent: agent.name, scoring });
        evolving.into_iter().for_each(|evolving| evolving::record(ctx, &persona, evolving, settings));
    }
}

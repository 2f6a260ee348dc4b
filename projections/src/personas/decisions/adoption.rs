//! Which adopted runs the adopted personas have already counted.
//!
//! A persona names one run that it counted, which may be its first or its latest. The others are told from its
//! total of tasks and from its fitness.

use super::evolving;
use crate::kernel::context::DecisionContext;
use crate::personas::fitness::{self, Mark};
use crate::personas::grades::{self, Graded, run_order};
use crate::personas::registry::{self, Persona};
use crate::personas::settings::EvolutionSettings;
use crate::work::runs;
use daicho_journal::{Fact, RunId, Scoring};

/// The indexes into `runs` of those that `persona` has counted.
fn counted_by(persona: &Persona, runs: &[(RunId, Vec<Graded>)], scoring: Scoring) -> Vec<usize> {
    // The run that it names may have been tidied away.
    let Some(name) = &persona.profile.last_run else { return Vec::new() };
    let Some(named) = runs.iter().position(|(run, _)| run_order(run) >= run_order(name)) else { return Vec::new() };
    let (mut history, mut ends): (Vec<Mark>, Vec<usize>) = (Vec::new(), vec![0]);
    for (_, results) in runs {
        history.extend(results.iter().filter(|graded| graded.persona == persona.id).map(|graded| graded.mark));
        ends.push(history.len());
    }
    let total = persona.profile.total_tasks as usize;
    let first = if ends[named + 1] <= total { 0 } else { named };
    // A total agrees by chance far more often than a fitness does, as it includes results that are no longer on disk.
    let evidence = |last: usize| {
        let (marks, tasks) = (&history[..ends[last + 1]], ends[last + 1] - ends[first]);
        let fitness = || fitness::score(marks, &persona.profile, scoring).fitness;
        (tasks <= total && Some(fitness()) == persona.profile.fitness, tasks == total)
    };
    let explained = (named..runs.len()).map(|last| (evidence(last), last)).filter(|(fits, _)| *fits != (false, false));
    let Some(last) = explained.max().map(|(_, last)| last).or((runs[named].0 == *name).then_some(named)) else {
        return Vec::new();
    };
    (first..=last).filter(|index| runs[*index].0 == *name || ends[index + 1] > ends[*index]).collect()
}

/// Marks those runs as evolved, so that nothing is counted twice.
pub(crate) fn mark_counted(ctx: &mut DecisionContext<'_>) {
    let personas = registry::all(&ctx.state);
    if personas.iter().all(|persona| persona.profile.last_run.is_none()) {
        return;
    }
    let with_results = |run: runs::Run| (run.id.clone(), grades::of_run(&ctx.state, &run.id));
    let mut runs: Vec<_> = runs::all(&ctx.state).into_iter().map(with_results).collect();
    runs.sort_by_cached_key(|(run, _)| run_order(run));
    let scoring = EvolutionSettings::of(&ctx.state, &ctx.team).scoring;
    let counted: std::collections::BTreeSet<usize> =
        personas.iter().flat_map(|it| counted_by(it, &runs, scoring)).collect();
    for (run, _) in counted.into_iter().map(|index| &runs[index]) {
        ctx.emit_as_system(Fact::RunEvolved { run: run.clone(), scoring });
        evolving::end(ctx, run);
    }
}

//! Evolving: what a run's results do to the personas that produced them, once for each run.

use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::stamp::Origin;
use crate::personas::grades::{self, Figures, Graded, TASK_TYPE};
use crate::personas::registry::{self, Persona};
use crate::personas::settings::EvolutionSettings;
use crate::personas::{evolution, examples, fitness, trust};
use crate::work::runs::{self, Run};
use crate::work::tasks;
use daicho_journal::{AgentId, Content, Decimal, Ending, Fact, Grader, PersonaProfile, Quality, RunId};

/// Everything but fitness, after the results of one run.
fn grown(mut profile: PersonaProfile, results: &[&Graded], grader: Grader) -> PersonaProfile {
    let count = |test: &dyn Fn(&Graded) -> bool| results.iter().filter(|it| test(it)).count() as u32;
    let (all, successes) = (results.len() as u32, count(&|it| it.mark.status == Ending::Success));
    let graded = |quality| count(&|it| it.mark.quality(grader) == Some(quality));
    let (green, red) = (graded(Quality::Green), graded(Quality::Red));
    profile.total_tasks = profile.total_tasks.saturating_add(all);
    profile.successes = profile.successes.saturating_add(successes);
    for domain in &mut profile.domains {
        let within = |it: &Graded| it.domain.as_ref() == Some(&domain.name);
        let failures = count(&|it| within(it) && it.mark.status == Ending::Failure);
        domain.task_count = domain.task_count.saturating_add(count(&within));
        if failures > 0 {
            domain.proficiency = Decimal::rounded((domain.proficiency.get() - 0.02 * f64::from(failures)).max(0.0), 2);
        }
    }
    if green != red {
        let tolerance = profile.risk_tolerance.get() + 0.01 * (f64::from(green) - f64::from(red));
        profile.risk_tolerance = Decimal::rounded(tolerance.clamp(0.0, 1.0), 2);
    }
    let quality = match (red, green) {
        (1.., _) => Quality::Red,
        (0, 1..) => Quality::Green,
        (0, 0) => Quality::Yellow,
    };
    let status = if successes == all { Ending::Success } else { Ending::Failure };
    profile.trust = trust::after(profile.trust, status, Some(quality));
    profile
}

fn evolve_persona(
    ctx: &mut DecisionContext<'_>,
    persona: &Persona,
    run: &RunId,
    results: &[&Graded],
    settings: EvolutionSettings,
) {
    let (state, id, scoring) = (&ctx.state, &persona.id, settings.scoring);
    let mut profile = grown(persona.profile.clone(), results, scoring.quality);
    let through = evolution::highest(state).unwrap_or(run.clone());
    let history = grades::history(state, id, &through, scoring.window);
    (profile.fitness, profile.last_run) =
        (Some(fitness::score(&history, &profile, scoring).fitness), Some(run.clone()));
    let (known, mut comments) = (persona.anti_patterns(state), Vec::new());
    for failed in results.iter().filter(|it| it.mark.status == Ending::Failure) {
        let reason = grades::failure_reason(&state.content(failed.result));
        comments.extend(reason.filter(|reason| !known.contains(reason) && !comments.contains(reason)));
    }
    let multiple = |profile: &PersonaProfile| profile.total_tasks.checked_div(settings.snapshot_interval);
    let snapshot = (multiple(&profile) > multiple(&persona.profile))
        .then(|| Fact::SnapshotTaken { persona: id.clone(), generation: evolution::next_generation(state, id) });
    let fact = Fact::PersonaEvolved {
        persona: id.clone(),
        run: run.clone(),
        tasks: results.len() as u32,
        successes: profile.successes - persona.profile.successes,
        anti_patterns: comments.len() as u32,
        profile,
    };
    ctx.speaking_as(AgentId::system(), |ctx| ctx.emit(fact, Content { comments, ..Content::NONE }));
    snapshot.into_iter().for_each(|fact| ctx.emit_as_system(fact));
}

/// Keeps a result as an example, and drops the oldest of its domain beyond `limit`.
fn keep_example(ctx: &mut DecisionContext<'_>, graded: &Graded, quality: Quality, limit: u32) {
    let (content, domain) = (ctx.state.content(graded.result), examples::bank_of(graded.domain.as_deref()));
    let kind = examples::spelled(content.field(TASK_TYPE).unwrap_or(graded.task.name()), char::is_ascii_alphanumeric);
    let fact = Fact::ExampleAdded {
        domain: domain.clone(),
        name: format!("{}_{kind}", graded.task.run()),
        task: Some(graded.task.clone()),
        persona: Some(graded.persona.clone()),
        result: Some(graded.result),
        quality: Some(quality),
    };
    ctx.emit_as_system(fact);
    let names = examples::in_bank(&ctx.state, &domain);
    for name in &names[..names.len().saturating_sub(limit as usize)] {
        ctx.emit_as_system(Fact::ExampleDropped { domain: domain.clone(), name: name.clone() });
    }
}

/// Appends nothing if the run has been evolved, if evolution is turned off, or if no result can be counted.
pub fn evolve(ctx: &mut DecisionContext<'_>, run: &Run) -> Decided<()> {
    let (id, settings) = (&run.id, EvolutionSettings::of(&ctx.state, &ctx.team));
    if evolution::of_run(&ctx.state, id).is_some() || !settings.enabled {
        return Ok(());
    }
    let results = evolution::counted(&ctx.state, id);
    if results.is_empty() {
        if tasks::of_run(&ctx.state, id).iter().any(|task| task.result.is_some()) {
            return Ok(());
        }
        let hint = format!("evolve it when its tasks have been reported; see: daicho run ready {id}");
        return Err(Rejection::invalid(ErrorCode::NoResults, format!("run {id} has no result"), hint));
    }

    ctx.emit(Fact::RunEvolved { run: id.clone(), scoring: settings.scoring }, Content::NONE);
    for persona in registry::all(&ctx.state) {
        let own: Vec<&Graded> = results.iter().filter(|graded| graded.persona == persona.id).collect();
        if !own.is_empty() {
            evolve_persona(ctx, &persona, id, &own, settings);
        }
    }
    for graded in results.iter().filter(|it| it.mark.status == Ending::Success && settings.few_shots_per_domain > 0) {
        if let Some(quality) =
            graded.mark.quality(settings.scoring.quality).filter(|it| *it >= settings.few_shot_quality)
        {
            keep_example(ctx, graded, quality, settings.few_shots_per_domain);
        }
    }
    end(ctx, id);
    Ok(())
}

/// Where one host runs everything and owes no `run close`, evolving is a run's last step.
pub(super) fn end(ctx: &mut DecisionContext<'_>, id: &RunId) {
    let is_over = ctx.origin() == Origin::Import || Figures::of(&ctx.state, id).open == 0;
    let is_open = runs::get(&ctx.state, id).is_some_and(|run| !run.status.has_ended());
    if ctx.team.host.is_some() && !ctx.team.closes_runs && is_over && is_open {
        ctx.emit_as_system(Fact::RunClosed { run: id.clone() });
    }
}

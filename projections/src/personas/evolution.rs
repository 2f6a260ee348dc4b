//! Evolving: what a run's results do to the personas that produced them, once for each run.

use super::grades::{self, Figures, Graded, run_order};
use super::settings::EvolutionSettings;
use super::{Persona, examples, fitness, trust};
use crate::runs::{self, Run};
use crate::slots::{self, Shelf, Slot};
use crate::state::{Counter, Stored};
use crate::{Decided, DecisionContext, Origin, Rejection, Stamp, State, roster, tasks};
use daicho_journal::{AgentId, Content, Decimal, Ending, Event, Fact, Grader, PersonaProfile, Quality, Role, RunId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Evolved {
    /// With the origin `Import`, the run had been counted before it was adopted.
    pub stamp: Stamp,
    pub figures: Figures,
}

impl Stored for Evolved {
    const TABLE: &str = "evolved";
}

#[derive(Clone, Serialize, Deserialize)]
struct Highest(RunId);

impl Stored for Highest {
    const TABLE: &str = "highest-evolved";
}

/// A persona as it was at one generation.
#[derive(Clone, Serialize, Deserialize)]
pub struct Snapshot {
    pub persona: Persona,
    pub generation: u32,
}

impl Stored for Snapshot {
    const TABLE: &str = "snapshot";
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    match &event.fact {
        Fact::RunOpened { run, .. } => slots::touch(state, event, Slot::Item(Shelf::Run, run.to_string())),
        Fact::RunEvolved { run, .. } => {
            state.put(run, &Evolved { stamp: Stamp::of(event), figures: Figures::of(state, run) });
            if state.get("").is_none_or(|Highest(highest)| run_order(&highest) < run_order(run)) {
                state.put("", &Highest(run.clone()));
            }
            slots::touch(state, event, Slot::Item(Shelf::Run, run.to_string()));
        }
        Fact::SnapshotTaken { persona, generation } => {
            let id = format!("{persona}/{generation}");
            Counter::note(state, Snapshot::TABLE, &id);
            // One that was found as a file is that file.
            if let Some(persona) = super::get(state, persona).filter(|_| event.source.is_none()) {
                state.put(&id, &Snapshot { persona, generation: *generation });
                slots::touch(state, event, Slot::Item(Shelf::Snapshot, id));
            }
        }
        _ => {}
    }
}

pub fn of_run(state: &State<'_>, run: &RunId) -> Option<Evolved> {
    state.get(run)
}

pub fn snapshot(state: &State<'_>, persona: &AgentId, generation: u32) -> Option<Snapshot> {
    state.get(format_args!("{persona}/{generation}"))
}

pub fn snapshots(state: &State<'_>) -> Vec<Snapshot> {
    state.scan("")
}

pub fn next_generation(state: &State<'_>, persona: &AgentId) -> u32 {
    u32::try_from(Counter::next(state, Snapshot::TABLE, &format!("{persona}/"))).unwrap_or(u32::MAX)
}

/// Notes a snapshot that was found as a file, so that no later one takes its number.
pub(crate) fn note_snapshot(ctx: &mut DecisionContext<'_>, persona: AgentId, generation: u32) {
    if generation >= next_generation(&ctx.state, &persona) {
        ctx.emit(Fact::SnapshotTaken { persona, generation }, Content::NONE);
    }
}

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
    let through = state.get("").map_or(run.clone(), |Highest(highest)| highest);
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
        .then(|| Fact::SnapshotTaken { persona: id.clone(), generation: next_generation(state, id) });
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

/// The results of a run that evolution counts: those of active personas.
pub fn counted(state: &State<'_>, run: &RunId) -> Vec<Graded> {
    let mut results = grades::of_run(state, run);
    results.retain(|graded| super::get(state, &graded.persona).is_some());
    results
}

/// Appends nothing if the run has been evolved, if evolution is turned off, or if no result can be counted.
pub fn evolve(ctx: &mut DecisionContext<'_>, run: &Run) -> Decided<()> {
    let (id, settings) = (&run.id, EvolutionSettings::of(&ctx.state, &ctx.team));
    if of_run(&ctx.state, id).is_some() || !settings.enabled {
        return Ok(());
    }
    let results = counted(&ctx.state, id);
    if results.is_empty() {
        if tasks::of_run(&ctx.state, id).iter().any(|task| task.result.is_some()) {
            return Ok(());
        }
        let hint = format!("evolve it when its tasks have been reported; see: daicho run ready {id}");
        return Err(Rejection::invalid("no_results", format!("run {id} has no result"), hint));
    }
    roster::require_role(ctx, &[Role::Lead, Role::Manager], "evolve a run", |violation| violation.on_run(id));
    ctx.emit(Fact::RunEvolved { run: id.clone(), scoring: settings.scoring }, Content::NONE);
    for persona in super::all(&ctx.state) {
        let own: Vec<&Graded> = results.iter().filter(|graded| graded.persona == persona.id).collect();
        if !own.is_empty() {
            evolve_persona(ctx, &persona, id, &own, settings);
        }
    }
    for graded in results.iter().filter(|it| it.mark.status == Ending::Success && settings.few_shots_per_domain > 0) {
        if let Some(quality) =
            graded.mark.quality(settings.scoring.quality).filter(|it| *it >= settings.few_shot_quality)
        {
            examples::keep(ctx, graded, quality, settings.few_shots_per_domain);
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

//! Evolving: what a run's results do to the personas that produced them. Each result counts once.

use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::stamp::Origin;
use crate::personas::grades::{self, Figures, Graded, TASK_TYPE};
use crate::personas::registry::{self, Persona};
use crate::personas::settings::EvolutionSettings;
use crate::personas::tallies::{self, Entry, Tally};
use crate::personas::{evolution, examples, fitness, growth};
use crate::work::runs::{self, Run};
use crate::work::tasks;
use daicho_journal::{Content, Ending, Fact, PersonaProfile, Quality, Role, RunId};

/// A persona's figures after some results, but for its fitness.
pub(super) struct Evolving {
    pub profile: PersonaProfile,
    /// The run of the latest of those results, and all that the persona has in it.
    pub run: RunId,
    pub results: Vec<Tally>,
    pub failure_reasons: Vec<String>,
}

/// Records the figures with the fitness that goes with them, and a snapshot if one is due.
pub(super) fn record(
    ctx: &mut DecisionContext<'_>,
    persona: &Persona,
    evolving: Evolving,
    settings: EvolutionSettings,
) {
    let Evolving { mut profile, run, results, failure_reasons } = evolving;
    let (state, id, scoring) = (&ctx.state, &persona.id, settings.scoring);
    let history = grades::history(state, id, &evolution::highest(state).unwrap_or(run.clone()), scoring.window);
    profile.fitness = Some(fitness::score(&history, &profile, scoring).fitness);
    profile.last_run.get_or_insert(run.clone());
    let (known, mut comments) = (persona.anti_patterns(state), Vec::new());
    for reason in failure_reasons {
        comments.extend(Some(reason).filter(|reason| !known.contains(reason) && !comments.contains(reason)));
    }
    let multiple = |profile: &PersonaProfile| profile.total_tasks.checked_div(settings.snapshot_interval);
    let snapshot = (multiple(&profile) > multiple(&persona.profile) && !persona.implied)
        .then(|| Fact::SnapshotTaken { persona: id.clone(), generation: evolution::next_generation(state, id) });
    let fact = Fact::PersonaEvolved {
        persona: id.clone(),
        run,
        tasks: results.len() as u32,
        successes: results.iter().filter(|it| it.ending() == Ending::Success).count() as u32,
        anti_patterns: comments.len() as u32,
        profile,
    };
    ctx.as_system(|ctx| ctx.emit(fact, Content { comments, ..Content::NONE }));
    snapshot.into_iter().for_each(|fact| ctx.emit_as_system(fact));
}

/// Does nothing if none of what is due is or was the persona's.
fn evolve_persona(
    ctx: &mut DecisionContext<'_>,
    persona: &Persona,
    run: &RunId,
    entries: &[Entry],
    settings: EvolutionSettings,
) {
    let is_own = |tally: &Tally| tally.persona == persona.id;
    let due = || entries.iter().filter(|it| it.is_due && it.graded.persona == persona.id);
    if due().next().is_none() && !entries.iter().any(|it| it.is_due && it.account.counted.as_ref().is_some_and(is_own))
    {
        return;
    }
    let before: Vec<Tally> = entries.iter().filter_map(|it| it.account.counted.clone()).filter(is_own).collect();
    let results: Vec<Tally> =
        entries.iter().filter_map(|it| it.tally(settings.scoring.quality)).filter(is_own).collect();
    let advanced = due().filter(|it| it.account.counted.is_none()).filter_map(|it| it.account.advanced);
    let mut profile = growth::grown(persona.profile.clone(), &before, &results, advanced.map(i64::from).sum());
    if before.is_empty() {
        profile.last_run = Some(run.clone());
    }
    let failed = due().filter(|it| it.graded.mark.status == Ending::Failure);
    let failure_reasons =
        failed.filter_map(|it| grades::failure_reason(&ctx.state.content(it.graded.result))).collect();
    record(ctx, persona, Evolving { profile, run: run.clone(), results, failure_reasons }, settings);
}

/// Drops the example that was made of a result when it was counted as `tally`.
fn drop_example(ctx: &mut DecisionContext<'_>, graded: &Graded, tally: &Tally) {
    let (state, domain) = (&ctx.state, examples::bank_of(tally.domain.as_deref()));
    let is_of_result = |name: &String| {
        let added = examples::get(state, &domain, name).and_then(|example| state.event(example.added?));
        matches!(added.map(|it| it.fact), Some(Fact::ExampleAdded { task: Some(task), .. }) if task == graded.task)
    };
    if let Some(name) = examples::in_bank(state, &domain).into_iter().find(is_of_result) {
        ctx.emit_as_system(Fact::ExampleDropped { domain, name });
    }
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

/// Counts the entries that are due, under the event that says so.
fn count(ctx: &mut DecisionContext<'_>, run: &RunId, entries: &[Entry], settings: EvolutionSettings) {
    for persona in registry::all(&ctx.state) {
        evolve_persona(ctx, &persona, run, entries, settings);
    }
    for Entry { graded, account, .. } in entries.iter().filter(|entry| entry.is_due) {
        account.counted.iter().for_each(|tally| drop_example(ctx, graded, tally));
        let grader = settings.scoring.quality;
        if let Some(quality) = graded.mark.quality(grader).filter(|it| *it >= settings.few_shot_quality)
            && graded.mark.ending(grader) == Ending::Success
            && settings.few_shots_per_domain > 0
            && registry::get(&ctx.state, &graded.persona).is_some_and(|persona| !persona.implied)
        {
            keep_example(ctx, graded, quality, settings.few_shots_per_domain);
        }
    }
}

/// Gives each worker that has a result under its own name a persona of that name.
fn imply_personas(ctx: &mut DecisionContext<'_>, run: &RunId) {
    for Graded { persona, .. } in grades::of_run(&ctx.state, run) {
        let is_worker = ctx.team.agent(&persona).is_some_and(|agent| agent.role == Role::Worker);
        if is_worker && registry::get(&ctx.state, &persona).is_none() {
            ctx.emit_as_system(Fact::PersonaImplied { persona });
        }
    }
}

/// Counts what a run has that is not counted yet, if evolution is on. With `afresh`, that is all of it.
fn take_in(ctx: &mut DecisionContext<'_>, run: &RunId, afresh: bool) {
    let settings = EvolutionSettings::of(&ctx.state, &ctx.team);
    if !settings.enabled {
        return;
    }
    imply_personas(ctx, run);
    let (entries, fact) = match afresh || evolution::of_run(&ctx.state, run).is_none() {
        true => (tallies::afresh(&ctx.state, run), Fact::RunEvolved { run: run.clone(), scoring: settings.scoring }),
        false => (tallies::of_run(&ctx.state, run), Fact::RunRecounted { run: run.clone(), scoring: settings.scoring }),
    };
    if entries.iter().any(|entry| entry.is_due) {
        ctx.emit(fact, Content::NONE);
        count(ctx, run, &entries, settings);
        end(ctx, run);
    }
}

/// What daicho does by itself when a run is closed, and when a result of an evolved run comes or is judged.
pub(crate) fn evolve_by_itself(ctx: &mut DecisionContext<'_>, run: &RunId) {
    ctx.as_system(|ctx| take_in(ctx, run, false));
}

/// Appends nothing if evolution is turned off, or if no result is left to count. With `force`, a run that was taken
/// as counted when it was adopted is counted all the same.
pub fn evolve(ctx: &mut DecisionContext<'_>, run: &Run, force: bool) -> Decided<()> {
    let (id, evolved) = (&run.id, evolution::of_run(&ctx.state, &run.id));
    let is_expected = evolved.is_none() && EvolutionSettings::of(&ctx.state, &ctx.team).enabled;
    if is_expected && tasks::of_run(&ctx.state, id).iter().all(|task| task.result.is_none()) {
        let hint = format!("evolve it when its tasks have been reported; see: daicho run ready {id}");
        return Err(Rejection::invalid(ErrorCode::NoResults, format!("run {id} has no result"), hint));
    }
    take_in(ctx, id, force && evolved.is_some_and(|evolved| evolved.stamp.origin == Origin::Import));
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

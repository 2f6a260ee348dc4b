//! A script's word that a persona has ended a task, which moves its trust unless evolving has done so.

use super::defining::set_trust;
use crate::kernel::context::DecisionContext;
use crate::personas::registry::Persona;
use crate::personas::settings::EvolutionSettings;
use crate::personas::tallies::{self, Entry};
use crate::personas::{evolution, grades, trust};
use daicho_journal::{Ending, Fact, Quality};

/// The script names no task. It means a result of that grade that it has not been called for: one that is yet to be
/// counted, or else one of the persona's highest evolved run.
fn meant(ctx: &DecisionContext<'_>, persona: &Persona, ending: Ending, quality: Option<Quality>) -> Option<Entry> {
    let fits = |Entry { graded, account, .. }: &Entry| {
        let is_latest = grades::get(&ctx.state, &graded.task).is_some_and(|latest| latest.order == graded.order);
        let has_grade = graded.mark.status == ending && quality.zip(graded.mark.own).is_none_or(|(a, b)| a == b);
        graded.persona == persona.id && has_grade && is_latest && !account.hooked
    };
    for run in grades::runs_of(&ctx.state, &persona.id) {
        let found = tallies::of_run(&ctx.state, &run).into_iter().find(fits);
        if found.is_some() || evolution::of_run(&ctx.state, &run).is_some() {
            return found;
        }
    }
    None
}

/// Returns the persona's trust afterwards.
pub fn complete_task(ctx: &mut DecisionContext<'_>, persona: &Persona, ending: Ending, quality: Option<Quality>) -> u8 {
    let (entry, grader) =
        (meant(ctx, persona, ending, quality), EvolutionSettings::of(&ctx.state, &ctx.team).scoring.quality);
    let change = match &entry {
        Some(entry) if entry.account.counted.is_some() => None,
        Some(Entry { graded, .. }) => {
            Some(trust::change(graded.mark.ending(grader), graded.mark.quality(grader).or(quality)))
        }
        None => Some(trust::change(ending, quality)),
    };
    let score = trust::moved(persona.profile.trust, change.map_or(0, i64::from));
    set_trust(ctx, persona, score);
    entry.into_iter().for_each(|entry| ctx.emit_as_system(Fact::TrustApplied { task: entry.graded.task, change }));
    score
}

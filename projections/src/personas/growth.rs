//! What the results of one run do to a persona's figures, apart from its fitness.

use super::tallies::Tally;
use super::trust;
use daicho_journal::{Decimal, Ending, PersonaProfile, Quality};

/// A run moves trust once, but for the results that have moved it alone.
fn trust_change(results: &[Tally]) -> i64 {
    let (alone, together): (Vec<&Tally>, Vec<&Tally>) = results.iter().partition(|it| it.alone);
    let has = |quality| together.iter().any(|it| it.quality() == Some(quality));
    let quality = [Quality::Red, Quality::Green].into_iter().find(|it| has(*it)).unwrap_or(Quality::Yellow);
    let ending =
        if together.iter().all(|it| it.ending() == Ending::Success) { Ending::Success } else { Ending::Failure };
    let joint = (!together.is_empty()).then(|| trust::change(ending, Some(quality)));
    alone.iter().map(|it| trust::change(it.ending(), it.quality())).chain(joint).map(i64::from).sum()
}

fn shifted(value: Decimal, by: f64) -> Decimal {
    if by == 0.0 { value } else { Decimal::rounded((value.get() + by).clamp(0.0, 1.0), 2) }
}

/// The figures once a run that had been counted as `before` is counted as `after`. `advanced` is how far the trust
/// script has already moved trust for the results that are new in it.
pub(super) fn grown(mut profile: PersonaProfile, before: &[Tally], after: &[Tally], advanced: i64) -> PersonaProfile {
    let more = |test: &dyn Fn(&Tally) -> bool| {
        let count = |results: &[Tally]| results.iter().filter(|it| test(it)).count() as i32;
        count(after) - count(before)
    };
    profile.total_tasks = profile.total_tasks.saturating_add_signed(more(&|_| true));
    profile.successes = profile.successes.saturating_add_signed(more(&|it| it.ending() == Ending::Success));
    for domain in &mut profile.domains {
        let within = |it: &Tally| it.domain.as_ref() == Some(&domain.name);
        let failures = more(&|it| within(it) && it.ending() == Ending::Failure);
        domain.task_count = domain.task_count.saturating_add_signed(more(&within));
        domain.proficiency = shifted(domain.proficiency, -0.02 * f64::from(failures));
    }
    let [green, red] = [Quality::Green, Quality::Red].map(|quality| more(&|it| it.quality() == Some(quality)));
    profile.risk_tolerance = shifted(profile.risk_tolerance, 0.01 * f64::from(green - red));
    profile.trust = trust::moved(profile.trust, trust_change(after) - trust_change(before) - advanced);
    profile
}

//! Which runs a digest is of.

use daicho_journal::{RunId, Seq, Timestamp};
use daicho_projections::work::runs::{self, Run};
use daicho_projections::work::tasks;
use daicho_projections::{Decided, Origin, State};
use std::collections::BTreeSet;

pub struct Selected {
    pub run: Run,
    /// A run without a request is never closed, so it is under way only while it has open tasks.
    pub is_under_way: bool,
}

/// It looks only at the indexes of open and recent work.
fn latest(state: &State<'_>, under_way: &BTreeSet<RunId>) -> Option<Run> {
    let recent = tasks::lately_done(state).into_iter().map(|task| task.id.run());
    let ids: BTreeSet<RunId> = recent.chain(under_way.iter().cloned()).collect();
    let known = ids.iter().filter_map(|id| runs::get(state, id)).chain(runs::lately_ended(state));
    known
        .max_by_key(|run| (run.after.is_none() || run.released.is_some(), order(run)))
        .or_else(|| runs::all(state).pop())
}

fn order(run: &Run) -> (Timestamp, Seq) {
    (run.requested_at, run.opened.seq)
}

/// The runs that are open, or have open tasks.
pub fn under_way(state: &State<'_>) -> BTreeSet<RunId> {
    let with_open_tasks = tasks::open(state).into_iter().map(|task| task.id.run());
    runs::open(state).into_iter().map(|run| run.id).chain(with_open_tasks).collect()
}

pub fn these(state: &State<'_>, ids: &[RunId]) -> Vec<Selected> {
    let (under_way, found) = (under_way(state), ids.iter().filter_map(|id| runs::get(state, id)));
    found.map(|run| Selected { is_under_way: under_way.contains(&run.id), run }).collect()
}

pub fn runs(state: &State<'_>, named: Option<&str>, since: Option<Timestamp>) -> Decided<Vec<Selected>> {
    let under_way = under_way(state);
    let mut found = match (named, since) {
        (Some(typed), _) => vec![runs::find(state, typed)?],
        (None, Some(_)) => runs::all(state),
        (None, None) => Vec::from_iter(latest(state, &under_way)),
    };
    // Adopted history did not happen when it was imported.
    let last_active = |run: &Run| if run.changed.origin == Origin::Import { run.requested_at } else { run.changed.at };
    found.retain(|run| under_way.contains(&run.id) || since.is_none_or(|since| last_active(run) >= since));
    found.sort_by_key(order);
    Ok(found.into_iter().map(|run| Selected { is_under_way: under_way.contains(&run.id), run }).collect())
}

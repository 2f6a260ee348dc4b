//! Which runs have evolved their personas, and the snapshots taken on the way.

use super::grades::{self, Figures, Graded, run_order};
use super::registry::{self, Persona};
use crate::kernel::stamp::Stamp;
use crate::kernel::state::{Counter, State, Stored};
use daicho_journal::{AgentId, Event, Fact, RunId};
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
        Fact::RunEvolved { run, .. } => {
            state.put(run, &Evolved { stamp: Stamp::of(event), figures: Figures::of(state, run) });
            if state.get("").is_none_or(|Highest(highest)| run_order(&highest) < run_order(run)) {
                state.put("", &Highest(run.clone()));
            }
        }
        Fact::RunRecounted { run, .. } => {
            let figures = Figures::of(state, run);
            state.change(run, |evolved: &mut Evolved| evolved.figures = figures);
        }
        Fact::SnapshotTaken { persona, generation } => {
            let id = format!("{persona}/{generation}");
            Counter::note(state, Snapshot::TABLE, &id);
            // One that was found as a file is that file.
            if let Some(persona) = registry::get(state, persona).filter(|_| event.source.is_none()) {
                state.put(&id, &Snapshot { persona, generation: *generation });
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

/// The results of a run that evolution counts: those of active personas.
pub fn counted(state: &State<'_>, run: &RunId) -> Vec<Graded> {
    let mut results = grades::of_run(state, run);
    results.retain(|graded| registry::get(state, &graded.persona).is_some());
    results
}

/// The highest run that has been evolved.
pub(super) fn highest(state: &State<'_>) -> Option<RunId> {
    state.get("").map(|Highest(run)| run)
}

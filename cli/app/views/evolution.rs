//! What evolving a run changed. It has paths and counts but no worker's text, to keep an orchestrator's context small.

use super::run::{FiguresView, file_warnings};
use crate::app::view::View;
use crate::output::terminal::{count, fitness_text, lines, table};
use daicho_adapters::dialects::tanebi::{self, File};
use daicho_journal::{AgentId, Decimal, Event, Fact, RunId, Team};
use daicho_projections::intake::captures;
use daicho_projections::personas::evolution;
use daicho_projections::personas::grades::Figures;
use daicho_projections::personas::settings::EvolutionSettings;
use daicho_projections::work::tasks;
use daicho_projections::{Origin, State};
use serde::Serialize;

#[derive(Serialize)]
pub struct EvolutionView {
    run: RunId,
    evolved: bool,
    message: String,
    personas: Vec<EvolvedPersona>,
    snapshots: Vec<String>,
    few_shots: Vec<String>,
    left_out: usize,
    figures: FiguresView,
    #[serde(skip)]
    notes: Vec<String>,
}

#[derive(Serialize)]
struct EvolvedPersona {
    persona: AgentId,
    results: u32,
    fitness: Option<f64>,
    trust: u8,
}

/// The results that count for no persona: those by an unknown one, and unreadable files.
fn left_out(state: &State<'_>, run: &RunId) -> usize {
    let reported = tasks::of_run(state, run).iter().filter(|task| task.result.is_some()).count();
    let folder = format!("{}/{run}/results/", tanebi::WORK);
    let is_unreadable = |file: &captures::Captured| file.accepted.is_none() && file.broken.is_some();
    reported.saturating_sub(evolution::counted(state, run).len())
        + captures::below(state, &folder).into_iter().filter(is_unreadable).count()
}

fn why_unchanged(state: &State<'_>, team: &Team, run: &RunId) -> String {
    match evolution::of_run(state, run).map(|it| it.stamp.origin) {
        Some(Origin::Import) => {
            format!("{run} was already counted in the personas that `init` imported (if that is wrong, add `--force`)")
        }
        Some(_) => format!("{run} is already evolved"),
        None if !EvolutionSettings::of(state, team).enabled => "evolution is turned off in the settings".into(),
        None => format!("none of the results of {run} is by a known persona"),
    }
}

/// The events of the evolutions of one run, among others.
fn of_evolutions<'a>(events: &'a [Event], wanted: &'a RunId) -> impl Iterator<Item = &'a Fact> {
    let mut is_inside = false;
    events.iter().map(|event| &event.fact).filter(move |fact| {
        is_inside = match fact {
            Fact::RunEvolved { run, .. } | Fact::RunRecounted { run, .. } => run == wanted,
            Fact::PersonaEvolved { .. } | Fact::SnapshotTaken { .. } => is_inside,
            Fact::ExampleAdded { .. } | Fact::ExampleDropped { .. } => is_inside,
            _ => false,
        };
        is_inside
    })
}

impl EvolutionView {
    /// `events` are those appended since the command began.
    pub fn of(state: &State<'_>, team: &Team, run: &RunId, events: &[Event]) -> EvolutionView {
        let (mut personas, mut snapshots, mut few_shots) = (Vec::<EvolvedPersona>::new(), Vec::new(), Vec::new());
        for fact in of_evolutions(events, run) {
            match fact {
                Fact::PersonaEvolved { persona, tasks, profile, .. } => {
                    personas.retain(|earlier| earlier.persona != *persona);
                    personas.push(EvolvedPersona {
                        persona: persona.clone(),
                        results: *tasks,
                        fitness: profile.fitness.map(Decimal::get),
                        trust: profile.trust,
                    });
                }
                Fact::SnapshotTaken { persona, generation } => {
                    snapshots.push(File::Snapshot(persona.clone(), *generation).to_string())
                }
                Fact::ExampleAdded { domain, name, .. } => {
                    few_shots.push(File::Example(domain.clone(), name.clone()).to_string())
                }
                _ => {}
            }
        }
        let (evolved, left_out) = (!personas.is_empty(), left_out(state, run));
        let message = if evolved {
            let counts = [
                (personas.len(), "persona"),
                (snapshots.len(), "snapshot"),
                (few_shots.len(), "few-shot"),
                (left_out, "result"),
            ];
            format!("evolved {run}: {} left out", counts.map(|(number, noun)| count(number, noun)).join(", "))
        } else {
            format!("{}; nothing changed", why_unchanged(state, team, run))
        };
        let figures = FiguresView::of(&Figures::of(state, run));
        let awaited = (figures.open > 0 && evolution::of_run(state, run).is_some())
            .then(|| format!("{} still open will count when reported", count(figures.open, "task")));
        let notes = awaited.into_iter().chain(file_warnings(state, run)).collect();
        EvolutionView { run: run.clone(), evolved, message, personas, snapshots, few_shots, left_out, figures, notes }
    }
}

impl View for EvolutionView {
    fn text(&self) -> String {
        let row = |it: &EvolvedPersona| {
            [
                format!("  {}", it.persona),
                count(it.results as usize, "result"),
                format!("fitness {}", fitness_text(it.fitness)),
                format!("trust {}", it.trust),
            ]
        };
        let personas = self.evolved.then(|| table(&Vec::from_iter(self.personas.iter().map(row))));
        lines([&self.message].into_iter().chain(&personas).chain(&self.notes))
    }
}

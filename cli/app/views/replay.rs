//! Fitness recomputed from the events, beside what was recorded.

use super::fitness::ScoringView;
use crate::app::view::View;
use crate::output::terminal::{brief, count, fitness_text, headed_table, indent, lines, table};
use daicho_journal::{AgentId, Decimal, Evolution, Grader, TaskId, Terms};
use daicho_projections::personas::choice::UNTRIED;
use daicho_projections::personas::fitness_replay::{FitnessReplay, Reassignment, Standing};
use daicho_projections::personas::{fitness, settings};
use serde::Serialize;

/// How many reassignments are named in text. JSON has them all.
const NAMED: usize = 20;

pub fn weights(text: &str) -> Result<Terms<Decimal>, String> {
    let numbers: Vec<Decimal> = text.split(',').map(str::parse).collect::<Result<_, _>>()?;
    let four: [Decimal; 4] = numbers.try_into().map_err(|_| "give four numbers, as in 0.35,0.3,0.2,0.15")?;
    Ok(four.into())
}

/// The settings to replay with. What is `None` stays as it was recorded.
pub fn changes(weights: Option<Terms<Decimal>>, window: Option<u32>, quality: Option<Grader>) -> Evolution {
    let names = Terms::<()>::NAMES.map(String::from);
    let weights = weights
        .map(settings::scaled)
        .into_iter()
        .flat_map(|weights| names.clone().into_iter().zip(weights.to_array()))
        .collect();
    Evolution { weights, window, quality, ..Evolution::default() }
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct ReplayView<'a> {
    personas: Vec<ReplayedPersona<'a>>,
    /// `None` under the recorded settings, which move nothing.
    #[serde(skip)]
    reassignments: Option<Vec<Reassignment<'a>>>,
}

#[derive(Serialize)]
struct ReplayedPersona<'a> {
    persona: &'a AgentId,
    recorded: Option<f64>,
    fitness: f64,
    recorded_rank: usize,
    rank: usize,
    results: usize,
    reviewed: usize,
    overrated: usize,
    scoring: ScoringView,
    reassigned: Vec<LostTask<'a>>,
}

#[derive(Serialize)]
struct LostTask<'a> {
    task: &'a TaskId,
    domain: &'a str,
    to: &'a AgentId,
}

/// The place of `own` among `all` by recorded fitness, from 1. Ties go by id, as in selection.
fn recorded_rank(all: &[Standing<'_>], own: &Standing<'_>) -> usize {
    let fitness = |it: &Standing<'_>| match it.profile.fitness {
        Some(recorded) => recorded.get(),
        // With neither a fitness nor a result, a persona has no rank to change.
        None if it.results.is_empty() => it.score.fitness.get(),
        None => UNTRIED,
    };
    let ahead =
        |other: &&Standing<'_>| fitness(other).total_cmp(&fitness(own)).then(own.persona.cmp(other.persona)).is_gt();
    all.iter().filter(ahead).count() + 1
}

impl<'a> ReplayedPersona<'a> {
    /// `all` is in the order of the replayed fitness.
    fn list(all: &[Standing<'a>], moved: &[Reassignment<'a>]) -> Vec<ReplayedPersona<'a>> {
        let view = |(it, rank): (&Standing<'a>, usize)| {
            let ((reviewed, overrated), lost) =
                (it.overrating(), moved.iter().filter(|moved| moved.from == it.persona));
            ReplayedPersona {
                persona: it.persona,
                recorded: it.profile.fitness.map(Decimal::get),
                fitness: it.score.fitness.get(),
                recorded_rank: recorded_rank(all, it),
                rank,
                results: fitness::window(&it.results, it.scoring).len(),
                reviewed,
                overrated,
                scoring: ScoringView::of(it.scoring),
                reassigned: lost.map(|it| LostTask { task: it.task, domain: it.domain, to: it.to }).collect(),
            }
        };
        all.iter().zip(1..).map(view).collect()
    }

    fn row(&self) -> [String; 6] {
        let (before, now) = (self.recorded_rank, self.rank);
        [
            self.persona.to_string(),
            fitness_text(self.recorded),
            fitness_text(Some(self.fitness)),
            self.recorded.map_or("-".into(), |recorded| format!("{:+.4}", self.fitness - recorded)),
            if before == now { now.to_string() } else { format!("{before} -> {now}") },
            self.results.to_string(),
        ]
    }

    fn overrating(&self) -> Option<String> {
        let ReplayedPersona { persona, overrated, reviewed, .. } = *self;
        (overrated > 0 && self.scoring.quality == Grader::Reviewed)
            .then(|| format!("{persona} overrates itself: in {overrated} of {}", count(reviewed, "reviewed result")))
    }
}

fn reassignments_text(moved: &[Reassignment<'_>]) -> String {
    let row = |it: &Reassignment<'_>| [it.task.to_string(), brief(it.domain, 30), format!("{} -> {}", it.from, it.to)];
    let rows: Vec<_> = moved.iter().take(NAMED).map(row).collect();
    let more = if moved.len() > NAMED {
        format!("\nand {} more; `--json` has them all", moved.len() - NAMED)
    } else {
        String::new()
    };
    let heading = format!("{} would have gone to another persona", count(moved.len(), "past assignment"));
    if moved.is_empty() { heading } else { format!("{heading}:\n{}", indent(&(table(&rows) + &more))) }
}

impl View for ReplayView<'_> {
    fn text(&self) -> String {
        if self.personas.is_empty() {
            return "no personas yet; closing a run gives each of its workers a fitness".into();
        }
        let header = ["PERSONA", "RECORDED", "REPLAYED", "CHANGE", "RANK", "RESULTS"];
        let ranking = headed_table(header, self.personas.iter().map(ReplayedPersona::row));
        let notes = self.personas.iter().filter_map(ReplayedPersona::overrating);
        lines([ranking].into_iter().chain(notes).chain(self.reassignments.as_deref().map(reassignments_text)))
    }
}

impl<'a> ReplayView<'a> {
    pub fn of(replay: &'a FitnessReplay, changes: &Evolution) -> ReplayView<'a> {
        let (mut all, moved) = (replay.standings(changes), replay.reassignments(changes));
        all.sort_by(|a, b| b.score.fitness.get().total_cmp(&a.score.fitness.get()));
        let personas = ReplayedPersona::list(&all, &moved);
        ReplayView { personas, reassignments: (*changes != Evolution::default()).then_some(moved) }
    }

    /// From the highest rank down.
    pub fn personas(&self) -> impl Iterator<Item = &'a AgentId> {
        self.personas.iter().map(|it| it.persona)
    }
}

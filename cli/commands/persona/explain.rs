//! `persona explain`: each term of a persona's fitness, and the results behind it.

use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use crate::app::view::View;
use crate::app::views::fitness::ScoringView;
use crate::output::terminal::{brief, fitness_text, headed_table};
use daicho_journal::{AgentId, Decimal, Ending, Evolution, Pace, Quality, RunId, TaskId, Terms};
use daicho_projections::personas::fitness_replay::Standing;
use daicho_projections::personas::{self, fitness};
use serde::Serialize;
use std::collections::BTreeSet;

#[derive(Serialize)]
struct ExplanationView<'a> {
    persona: &'a AgentId,
    recorded: Option<f64>,
    fitness: f64,
    through: Option<&'a RunId>,
    scoring: ScoringView,
    /// `None` without a result.
    terms: Option<Terms<f64>>,
    domains: Vec<DomainScore<'a>>,
    results: Vec<ScoredResult<'a>>,
    #[serde(skip)]
    trust: u8,
}

#[derive(Serialize)]
struct DomainScore<'a> {
    domain: &'a str,
    results: usize,
    fitness: f64,
    terms: Option<Terms<f64>>,
}

#[derive(Serialize)]
struct ScoredResult<'a> {
    task: &'a TaskId,
    domain: Option<&'a str>,
    status: Ending,
    quality: Option<Quality>,
    reviewed: Option<Quality>,
    duration: Option<Pace>,
}

impl<'a> ExplanationView<'a> {
    fn of(standing: &'a Standing<'_>) -> ExplanationView<'a> {
        let names: BTreeSet<&str> =
            standing.results.iter().filter_map(|(graded, _)| graded.domain.as_deref()).collect();
        let domains = names.into_iter().filter_map(|domain| {
            let (results, score) = standing.within(domain)?;
            Some(DomainScore { domain, results, fitness: score.fitness.get(), terms: score.terms })
        });
        let results = fitness::window(&standing.results, standing.scoring).iter().map(|(graded, mark)| ScoredResult {
            task: &graded.task,
            domain: graded.domain.as_deref(),
            status: mark.ending(standing.scoring.quality),
            quality: mark.own,
            reviewed: mark.reviewed,
            duration: mark.pace(standing.scoring.quality),
        });
        ExplanationView {
            persona: standing.persona,
            recorded: standing.profile.fitness.map(Decimal::get),
            fitness: standing.score.fitness.get(),
            through: standing.through,
            scoring: ScoringView::of(standing.scoring),
            terms: standing.score.terms,
            domains: domains.collect(),
            results: results.collect(),
            trust: standing.profile.trust,
        }
    }

    fn term_table(&self, terms: Terms<f64>) -> String {
        let rows = Terms::<()>::NAMES.into_iter().zip(terms.to_array()).zip(self.scoring.weights.to_array());
        let rows = rows.map(|((name, term), weight)| {
            [name.into(), format!("{term:.4}"), weight.to_string(), format!("{:.4}", term * weight)]
        });
        headed_table(["TERM", "VALUE", "WEIGHT", "ADDS"], rows)
    }

    fn domain_table(&self) -> String {
        let rows = self.domains.iter().map(|it| {
            let [q, c, e, g] = it.terms.unwrap_or_default().to_array().map(|term| format!("{term:.4}"));
            [brief(it.domain, 30), it.results.to_string(), fitness_text(Some(it.fitness)), q, c, e, g]
        });
        headed_table(["DOMAIN", "RESULTS", "FITNESS", "QUALITY", "COMPLETION", "EFFICIENCY", "GROWTH"], rows)
    }

    fn result_table(&self) -> String {
        let rows = self.results.iter().map(|it| {
            let [quality, reviewed] = [it.quality, it.reviewed].map(|grade| grade.map(|grade| grade.into_str()));
            let duration = it.duration.map(|pace| pace.into_str());
            [Some(it.task.as_str()), Some(it.status.into_str()), quality, reviewed, duration, it.domain]
                .map(|word| brief(word.unwrap_or("-"), 250))
        });
        headed_table(["RESULT", "STATUS", "OWN GRADE", "REVIEWED", "DURATION", "DOMAIN"], rows)
    }
}

impl View for ExplanationView<'_> {
    fn text(&self) -> String {
        let ExplanationView { persona, fitness, trust, .. } = self;
        let heading =
            format!("{persona}: fitness {fitness:.4} (recorded {}), trust {trust}", fitness_text(self.recorded));
        let Some(terms) = self.terms else {
            return format!(
                "{heading}\n\nIt has no result in an evolved run, so its fitness is half its mean proficiency."
            );
        };
        let mut sections = vec![heading, self.term_table(terms)];
        sections.extend((!self.domains.is_empty()).then(|| self.domain_table()));
        sections.push(self.result_table());
        sections.join("\n\n")
    }
}

pub fn run(context: &mut Context<'_>, typed: &str) -> Result<()> {
    let caller = context.caller(Anonymous::Operator)?;
    caller.sync_files();
    let (persona, head) = caller.workspace.engine.read(|state, head| (personas::find(state, typed), head))?;
    let (id, replay) = (persona?.id, caller.workspace.engine.fitness_replay(Some(head))?);
    let standings = replay.standings(&Evolution::default());
    let damaged = || CommandError::failed("damaged_state", format!("no event defines {id}"), "run `daicho rebuild`");
    context.print(&ExplanationView::of(standings.iter().find(|it| *it.persona == id).ok_or_else(damaged)?))
}

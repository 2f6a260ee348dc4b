//! How the results of agents and models fared, and the approvals of reviewers.

use crate::app::view::View;
use crate::output::terminal::{brief, headed_table, lines, list};
use daicho_projections::personas::scores::{ReviewScore, ScoreKey, Scores, WorkScore};
use daicho_projections::usage::figures::dollars;
use daicho_projections::usage::ledger::Ledger;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Serialize)]
#[serde(untagged)]
pub enum ScoresView {
    /// Agents or models, from the highest rate down.
    Work(WorkTable),
    Reviews(Vec<ReviewerRow>),
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct WorkTable {
    pub rows: Vec<WorkRow>,
    #[serde(skip)]
    heading: &'static str,
}

#[derive(Serialize)]
pub struct WorkRow {
    pub key: String,
    pub tasks: u32,
    pub first_time: u32,
    pub accepted: u32,
    pub contradicted: u32,
    pub rate: f64,
    pub low: f64,
    pub high: f64,
    /// In US dollars, with the attempts that were not accepted.
    pub cost_per_accepted: Option<f64>,
}

#[derive(Serialize)]
pub struct ReviewerRow {
    pub key: String,
    pub verdicts: u32,
    pub approved: u32,
    pub reopened: u32,
}

impl ScoresView {
    pub fn of(scores: &Scores, ledger: &Ledger, by: ScoreKey, domain: Option<&str>) -> ScoresView {
        // Tokens are not booked by domain.
        let of_agent = |agent: &str| ledger.cost_of_agent(&agent.parse().ok()?).filter(|_| domain.is_none());
        let of_model = |model: &str| cost_of_model(scores, ledger, model).filter(|_| domain.is_none());
        let reviewer = |(key, ReviewScore { verdicts, approved, reopened }): (&str, ReviewScore)| ReviewerRow {
            key: key.into(),
            verdicts,
            approved,
            reopened,
        };
        match by {
            ScoreKey::Agent => ScoresView::Work(WorkTable::of("AGENT", scores.of_agents(domain), of_agent)),
            ScoreKey::Model => ScoresView::Work(WorkTable::of("MODEL", scores.of_models(domain), of_model)),
            ScoreKey::Reviewer => ScoresView::Reviews(scores.of_reviewers(domain).into_iter().map(reviewer).collect()),
        }
    }
}

/// A CLI's record may have another name for the model, so an agent that has run no other counts with all that it spent.
fn cost_of_model(scores: &Scores, ledger: &Ledger, model: &str) -> Option<f64> {
    let users = scores.models_of_agents().into_iter().filter(|(_, models)| models.contains(model));
    let cost = |(agent, models): (&str, BTreeSet<&str>)| {
        let agent = agent.parse().ok()?;
        if models.len() == 1 { ledger.cost_of_agent(&agent) } else { ledger.cost_on_model(&agent, model) }
    };
    users.map(cost).sum()
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

impl WorkTable {
    fn of(heading: &'static str, scores: BTreeMap<&str, WorkScore>, cost: impl Fn(&str) -> Option<f64>) -> WorkTable {
        let row = |(key, score): (&str, WorkScore)| {
            let (WorkScore { tasks, first_time, accepted, contradicted }, (low, high)) = (score, score.interval());
            let cost_per_accepted = cost(key).filter(|_| accepted > 0).map(|cost| cost / f64::from(accepted));
            WorkRow {
                key: key.into(),
                tasks,
                first_time,
                accepted,
                contradicted,
                rate: score.rate(),
                low,
                high,
                cost_per_accepted,
            }
        };
        let mut rows: Vec<WorkRow> = scores.into_iter().map(row).collect();
        rows.sort_by(|a, b| b.rate.total_cmp(&a.rate).then(b.tasks.cmp(&a.tasks)));
        WorkTable { rows, heading }
    }

    /// For each row, those below it whose intervals overlap its own.
    fn overlaps(&self) -> Vec<String> {
        let overlap = |(index, row): (usize, &WorkRow)| {
            let close: Vec<&str> =
                self.rows[index + 1..].iter().filter(|it| it.high >= row.low).map(|it| &*it.key).collect();
            (!close.is_empty()).then(|| format!("{} cannot be told apart yet from {}", row.key, list(close)))
        };
        self.rows.iter().enumerate().filter_map(overlap).collect()
    }

    fn text(&self) -> String {
        let row = |it: &WorkRow| {
            let [tasks, first_time, accepted, contradicted] =
                [it.tasks, it.first_time, it.accepted, it.contradicted].map(|number| number.to_string());
            let interval = format!("{} to {}", percent(it.low), percent(it.high));
            let cost = it.cost_per_accepted.map_or("-".into(), dollars);
            [brief(&it.key, 60), tasks, first_time, accepted, contradicted, percent(it.rate), interval, cost]
        };
        let header =
            [self.heading, "TASKS", "FIRST TRY", "ACCEPTED", "CONTRADICTED", "RATE", "95% INTERVAL", "COST EACH"];
        lines([headed_table(header, self.rows.iter().map(row))].into_iter().chain(self.overlaps()))
    }
}

impl View for ScoresView {
    fn text(&self) -> String {
        match self {
            ScoresView::Work(table) if table.rows.is_empty() => "no results".into(),
            ScoresView::Work(table) => table.text(),
            ScoresView::Reviews(rows) if rows.is_empty() => "no verdicts on results".into(),
            ScoresView::Reviews(rows) => {
                let row = |it: &ReviewerRow| {
                    [it.key.clone(), it.verdicts.to_string(), it.approved.to_string(), it.reopened.to_string()]
                };
                headed_table(["REVIEWER", "VERDICTS", "APPROVED", "REOPENED"], rows.iter().map(row))
            }
        }
    }
}

//! The page's view of the team: scores, cost and fitness.

use crate::app::error::{CommandError, Result};
use crate::app::views::replay::{self, ReplayView};
use crate::app::views::scores::ScoresView;
use crate::app::views::usage::UsageView;
use daicho_adapters::Workspace;
use daicho_journal::{AgentId, Grader, Seq};
use daicho_projections::personas::fitness_replay::FitnessReplay;
use daicho_projections::personas::scores::ScoreKey;
use daicho_projections::usage::settings::Prices;
use daicho_projections::usage::summary::{Grouping, Selection};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// About as many points as a curve can show.
const POINTS: usize = 300;
/// How many rows of `usage` are shown: the latest days, and of anything else those with the most tokens.
const USAGE_ROWS: usize = 30;

/// The options of `replay`.
#[derive(Default, Deserialize)]
pub struct WhatIf {
    weights: Option<String>,
    quality: Option<Grader>,
}

/// What it takes a pass over the journal to know. It holds no text.
pub struct TeamRecord {
    fitness: FitnessReplay,
    tables: Tables,
}

/// Each by the value of `--by`.
#[derive(Serialize)]
struct Tables {
    scores: BTreeMap<&'static str, ScoresView>,
    usage: BTreeMap<String, Vec<UsageView>>,
}

#[derive(Serialize)]
pub struct TeamAnswer<'a> {
    #[serde(flatten)]
    tables: &'a Tables,
    replay: ReplayView<'a>,
    /// The recorded fitness of each persona in `replay`.
    curves: BTreeMap<&'a AgentId, Vec<(Seq, f64)>>,
}

fn thinned(points: Vec<(Seq, f64)>) -> Vec<(Seq, f64)> {
    // Counted from the end, so that the latest value stays.
    let mut kept: Vec<_> = points.iter().copied().rev().step_by(points.len().div_ceil(POINTS).max(1)).collect();
    kept.reverse();
    kept
}

impl TeamRecord {
    pub fn of(workspace: &Workspace) -> Result<TeamRecord> {
        let (engine, prices) = (&workspace.engine, Prices::of(&workspace.team()?));
        let (scores, ledger) = (engine.scores(None)?, engine.ledger(None)?);
        let keys = [("agent", ScoreKey::Agent), ("model", ScoreKey::Model), ("reviewer", ScoreKey::Reviewer)];
        let scores = keys.map(|(name, by)| (name, ScoresView::of(&scores, &ledger, by, None))).into();
        let usage = |by: Grouping| {
            let mut rows = Vec::from_iter(engine.usage(by, &Selection::default())?.rows.into_iter().rev());
            if by != Grouping::Day {
                rows.sort_by_key(|(_, usage)| {
                    Reverse(usage.spend.tokens().map(|it| it.input.saturating_add(it.output)))
                });
            }
            let views = rows.into_iter().take(USAGE_ROWS).map(|(key, usage)| UsageView::new(key, &usage, &prices));
            Ok((by.to_string(), views.collect()))
        };
        let usage = [Grouping::Agent, Grouping::Model, Grouping::Run, Grouping::Day].map(usage);
        let tables = Tables { scores, usage: usage.into_iter().collect::<Result<_>>()? };
        Ok(TeamRecord { fitness: engine.fitness_replay(None)?, tables })
    }

    pub fn answer(&self, what_if: &WhatIf) -> Result<TeamAnswer<'_>> {
        let weights = what_if.weights.as_deref().map(replay::weights).transpose();
        let weights = weights.map_err(|cause| CommandError::input("usage", cause, "move the weights again"))?;
        let replay = ReplayView::of(&self.fitness, &replay::changes(weights, None, what_if.quality));
        let curves = replay.personas().map(|persona| (persona, thinned(self.fitness.curve(persona)))).collect();
        Ok(TeamAnswer { tables: &self.tables, replay, curves })
    }
}

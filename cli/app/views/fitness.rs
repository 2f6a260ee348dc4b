//! The settings that fitness is computed with.

use daicho_journal::{Decimal, Grader, Scoring, Terms};
use serde::Serialize;

#[derive(Serialize)]
pub struct ScoringView {
    pub weights: Terms<f64>,
    pub window: u32,
    pub quality: Grader,
}

impl ScoringView {
    pub fn of(scoring: Scoring) -> ScoringView {
        let weights = scoring.weights.to_array().map(Decimal::get).into();
        ScoringView { weights, window: scoring.window, quality: scoring.quality }
    }
}

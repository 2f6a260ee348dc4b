//! The fitness formula. The order of its operations decides the last digit, so sums run oldest first.

use daicho_journal::{Decimal, Ending, Grader, Pace, PersonaProfile, Quality, Scoring, Terms};
use serde::{Deserialize, Serialize};

/// What a result counts as.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub status: Ending,
    /// The worker's own grade.
    pub own: Option<Quality>,
    /// What its verdicts, failed checks and reopenings amount to.
    pub reviewed: Option<Quality>,
    pub duration: Option<Pace>,
    /// How long it took by the journal's times.
    pub measured: Option<Pace>,
    /// It comes from a `result.graded` event, in which a verdict changes the quality and nothing else counts.
    pub verdicts_only: bool,
}

impl Mark {
    /// Either grade stands in where the other is missing.
    pub fn quality(self, grader: Grader) -> Option<Quality> {
        match grader {
            Grader::Own => self.own.or(self.reviewed),
            Grader::Reviewed => self.reviewed.or(self.own),
        }
    }

    /// The judgement that overrides all that the worker said, if there is one.
    fn evidence(self, grader: Grader) -> Option<Quality> {
        self.reviewed.filter(|_| grader == Grader::Reviewed && !self.verdicts_only)
    }

    /// A result that stands rejected is a failure, so that a false "done" pays no better than an honest "failed".
    pub fn ending(self, grader: Grader) -> Ending {
        if self.evidence(grader) == Some(Quality::Red) { Ending::Failure } else { self.status }
    }

    pub fn pace(self, grader: Grader) -> Option<Pace> {
        self.evidence(grader).and(self.measured).or(self.duration)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    /// `None` without results, when fitness is half the mean proficiency.
    pub terms: Option<Terms<f64>>,
    pub fitness: Decimal,
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.fold(0.0, |sum, value| sum + value) / count
}

/// The latest of `items` that the scoring looks at.
pub fn window<T>(items: &[T], scoring: Scoring) -> &[T] {
    if scoring.window == 0 { items } else { &items[items.len().saturating_sub(scoring.window as usize)..] }
}

fn terms(marks: &[Mark], grader: Grader) -> Terms<f64> {
    let quality = |marks: &[Mark]| {
        mean(marks.iter().map(|mark| match mark.quality(grader) {
            Some(Quality::Green) => 1.0,
            Some(Quality::Yellow) | None => 0.5,
            Some(Quality::Red) => 0.0,
        }))
    };
    let (older, newer) = marks.split_at(marks.len() / 2);
    Terms {
        quality: quality(marks),
        completion: mean(marks.iter().map(|mark| f64::from(mark.ending(grader) == Ending::Success))),
        efficiency: mean(marks.iter().map(|mark| match mark.pace(grader) {
            Some(Pace::Short) => 1.0,
            Some(Pace::Medium) => 0.7,
            Some(Pace::Long) => 0.4,
            None => 0.5,
        })),
        growth: if marks.len() < 4 { 0.5 } else { ((quality(newer) - quality(older) + 1.0) / 2.0).clamp(0.0, 1.0) },
    }
}

/// `history` is oldest first.
pub fn score(history: &[Mark], profile: &PersonaProfile, scoring: Scoring) -> Score {
    let terms = (!history.is_empty()).then(|| terms(window(history, scoring), scoring.quality));
    let value = match terms {
        Some(terms) => {
            let weighted = scoring.weights.to_array().into_iter().zip(terms.to_array());
            weighted.fold(0.0, |sum, (weight, term)| sum + weight.get() * term)
        }
        None if profile.domains.is_empty() => 0.25,
        None => mean(profile.domains.iter().map(|domain| domain.proficiency.get())) * 0.5,
    };
    Score { terms, fitness: Decimal::rounded(value.clamp(0.0, 1.0), 4) }
}

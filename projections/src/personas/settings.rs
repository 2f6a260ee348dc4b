//! The settings of evolution: the team's configuration, over a dialect's own file, over the defaults.

use crate::kernel::state::{State, Stored};
use daicho_journal::{Decimal, Event, Evolution, Fact, Quality, Scoring, Team, Terms};
use serde::Deserialize;

/// The name of the section in the team's configuration.
pub const SECTION: &str = "evolution";

impl Stored for Evolution {
    const TABLE: &str = "evolution";
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EvolutionSettings {
    pub enabled: bool,
    pub scoring: Scoring,
    /// 0 means no snapshots.
    pub snapshot_interval: u32,
    /// 0 means that none are added.
    pub few_shots_per_domain: u32,
    pub few_shot_quality: Quality,
    /// 0 means no limit.
    pub max_parallel_workers: u32,
    /// Of how many runs a persona keeps the anti-patterns, which go into each prompt and snapshot. 0 means all.
    pub anti_pattern_runs: u32,
}

impl Default for EvolutionSettings {
    fn default() -> EvolutionSettings {
        EvolutionSettings {
            enabled: true,
            scoring: Scoring::default(),
            snapshot_interval: 5,
            few_shots_per_domain: 20,
            few_shot_quality: Quality::Green,
            max_parallel_workers: 5,
            anti_pattern_runs: 0,
        }
    }
}

impl EvolutionSettings {
    fn given(state: &State<'_>, team: &Team) -> EvolutionSettings {
        let own = team.settings.get(SECTION).and_then(|section| Evolution::deserialize(section).ok());
        state.get("").iter().chain(&own).fold(EvolutionSettings::default(), EvolutionSettings::with)
    }

    pub fn of(state: &State<'_>, team: &Team) -> EvolutionSettings {
        let given = EvolutionSettings::given(state, team);
        EvolutionSettings { scoring: Scoring { weights: scaled(given.scoring.weights), ..given.scoring }, ..given }
    }

    /// What to tell whoever gave this team weights that do not add up to 1.
    pub fn imbalance(state: &State<'_>, team: &Team) -> Option<String> {
        imbalance(EvolutionSettings::given(state, team).scoring.weights)
    }

    pub fn with(self, given: &Evolution) -> EvolutionSettings {
        EvolutionSettings {
            enabled: given.enabled.unwrap_or(self.enabled),
            scoring: rescored(self.scoring, given),
            snapshot_interval: given.snapshot_interval.unwrap_or(self.snapshot_interval),
            few_shots_per_domain: given.few_shots_per_domain.unwrap_or(self.few_shots_per_domain),
            few_shot_quality: given.few_shot_quality.unwrap_or(self.few_shot_quality),
            max_parallel_workers: given.max_parallel_workers.unwrap_or(self.max_parallel_workers),
            anti_pattern_runs: given.anti_pattern_runs.unwrap_or(self.anti_pattern_runs),
        }
    }
}

pub(super) fn rescored(scoring: Scoring, given: &Evolution) -> Scoring {
    let usual = scoring.weights.to_array();
    let weight = |index: usize| given.weights.get(Terms::<()>::NAMES[index]).copied().unwrap_or(usual[index]);
    Scoring {
        weights: std::array::from_fn(weight).into(),
        window: given.window.unwrap_or(scoring.window),
        quality: given.quality.unwrap_or(scoring.quality),
    }
}

/// Weights such as 35/30/20/15 or 1/1/1/1 are shares of a whole. As given, they would put every fitness at the top.
pub fn scaled(weights: Terms<Decimal>) -> Terms<Decimal> {
    let sizes = weights.to_array().map(|weight| weight.get().abs());
    if sizes.iter().all(|size| *size <= 1.0) && sizes.iter().sum::<f64>() < 3.0 {
        return weights;
    }
    // In quarters, so that the sum of the largest numbers stays finite.
    let whole: f64 = sizes.iter().map(|size| size / 4.0).sum();
    weights.to_array().map(|weight| Decimal::rounded(weight.get() / 4.0 / whole, 8)).into()
}

/// What to tell whoever gave weights that do not add up to 1.
pub fn imbalance(weights: Terms<Decimal>) -> Option<String> {
    let sum: f64 = weights.to_array().iter().map(|weight| weight.get()).sum();
    let fate = match scaled(weights) {
        used if used != weights => format!("scaled to {}", used.to_array().map(|it| it.to_string()).join(", ")),
        _ if (sum - 1.0).abs() > 1e-6 => "used as given".into(),
        _ => return None,
    };
    let is_one = (sum - 1.0).abs() <= 1e-6;
    let flaw = if is_one { "are too large".into() } else { format!("add up to {sum:.4}, not 1") };
    Some(format!("the weights {flaw}; they are {fate}"))
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    if let Fact::EvolutionConfigured { settings } = &event.fact {
        state.put("", settings);
    }
}

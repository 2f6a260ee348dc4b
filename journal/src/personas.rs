//! What the events about personas hold: their figures, the grades of results, and how fitness is scored.

use crate::RunId;
use crate::unknown_word;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::{fmt, str::FromStr};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// What a result says of itself. `Unknown` is neither a success nor a failure.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum Ending {
    Success,
    Failure,
    Unknown,
}
/// From worst to best.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum Quality {
    Red,
    Yellow,
    Green,
}
/// Under 5 minutes, up to 15, and longer.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum Pace {
    Short,
    Medium,
    Long,
}
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum Risk {
    Low,
    Medium,
    High,
}
/// Whose word on a result's quality counts first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum Grader {
    #[serde(rename = "self")]
    #[strum(serialize = "self")]
    Own,
    Reviewed,
}

/// A finite number, stored as the shortest decimal string that reads back as the same double.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Decimal(f64);

impl Decimal {
    /// Rounds the exact binary value to `places` decimals, ties to even. What is not finite becomes 0.
    pub fn rounded(value: f64, places: usize) -> Decimal {
        format!("{value:.places$}").parse().unwrap_or(Decimal(0.0))
    }

    pub fn get(self) -> f64 {
        self.0
    }
}

impl FromStr for Decimal {
    type Err = String;
    fn from_str(text: &str) -> Result<Decimal, String> {
        let number = text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
        // Adding zero turns -0 into 0.
        number.map(|number| Decimal(number + 0.0)).ok_or_else(|| format!("{text:?} is not a finite number"))
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Decimal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Decimal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Decimal, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

/// A persona's figures. Its name, its manner and its anti-patterns are content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PersonaProfile {
    pub domains: Vec<Expertise>,
    pub risk_tolerance: Decimal,
    pub trust: u8,
    pub total_tasks: u32,
    pub successes: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fitness: Option<Decimal>,
    /// The run of its latest evolution.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_run: Option<RunId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expertise {
    pub name: String,
    pub proficiency: Decimal,
    pub task_count: u32,
}

/// The four terms of fitness, or their weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Terms<T> {
    pub quality: T,
    pub completion: T,
    pub efficiency: T,
    pub growth: T,
}

impl<T> From<[T; 4]> for Terms<T> {
    fn from([quality, completion, efficiency, growth]: [T; 4]) -> Terms<T> {
        Terms { quality, completion, efficiency, growth }
    }
}

impl<T> Terms<T> {
    pub const NAMES: [&'static str; 4] = ["quality", "completion", "efficiency", "growth"];

    pub fn to_array(self) -> [T; 4] {
        [self.quality, self.completion, self.efficiency, self.growth]
    }
}

/// All that fitness depends on besides results.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scoring {
    pub weights: Terms<Decimal>,
    /// How many of the latest results count; 0 means all.
    pub window: u32,
    pub quality: Grader,
}

impl Default for Scoring {
    fn default() -> Scoring {
        Scoring { weights: [0.35, 0.3, 0.2, 0.15].map(Decimal).into(), window: 20, quality: Grader::Reviewed }
    }
}

/// The settings of evolution that one source gives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Evolution {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// By the names of [`Terms`].
    #[serde(skip_serializing_if = "std::collections::BTreeMap::is_empty")]
    pub weights: std::collections::BTreeMap<String, Decimal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quality: Option<Grader>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot_interval: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub few_shots_per_domain: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub few_shot_quality: Option<Quality>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_parallel_workers: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anti_pattern_runs: Option<u32>,
}

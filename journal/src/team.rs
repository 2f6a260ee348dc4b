//! The team's configuration, as `team.configured` records it: complete, with the preset already applied.

use crate::AgentId;
use crate::unknown_word;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Team {
    /// For people only. No rule reads it.
    pub preset: String,
    pub language: String,
    /// An IANA name.
    pub timezone: String,
    /// Which files the journal is rendered to.
    pub dialect: String,
    /// The actor of a command that names none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<AgentId>,
    pub agents: Vec<Agent>,
    pub rules: BTreeMap<String, Mode>,
    /// The mode of a rule that `rules` does not name, such as one that a later release adds.
    pub other_rules: Mode,
    pub review_rounds: u32,
    /// Whether a step taken by editing a file wakes the next agent.
    pub edits_wake: bool,
    /// Whether the lead owes `run close` when a run's last task ends.
    pub closes_runs: bool,
    /// The pattern of new run ids, with `{n}` and optionally `{date}`.
    pub run_ids: String,
    /// The pattern of task ids that are unique across runs, with `{n}`. Without one, each run has its `T1`, `T2`, ….
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task_ids: Option<String>,
    #[serde(default)]
    pub gates: Vec<Gate>,
    /// Sections that only adapters read, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub settings: BTreeMap<String, serde_json::Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub name: AgentId,
    pub role: Role,
    /// The program in its pane. An agent without one is never woken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cli: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub persona: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub acts_as: Vec<AgentId>,
    /// Names and roles. Absent means anyone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub may_message: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Talks with the human and writes requests.
    Manager,
    /// Plans and assigns.
    Lead,
    Reviewer,
    Worker,
}

impl Role {
    pub fn as_str(self) -> &'static str {
        match self {
            Role::Manager => "manager",
            Role::Lead => "lead",
            Role::Reviewer => "reviewer",
            Role::Worker => "worker",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Refuse,
    Warn,
    Off,
}

/// A status that gates guard.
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
pub enum GateStage {
    InProgress,
    InReview,
    Done,
}

/// What a task with `flag` needs before it reaches `on` or any later stage. Its name is also that of its rule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub name: String,
    pub flag: String,
    pub on: GateStage,
    /// Each must have finished with the task. `team/*` is any one of a team.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_adr: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notes_contain: Option<String>,
}

impl Team {
    pub fn agent(&self, name: &AgentId) -> Option<&Agent> {
        self.agents.iter().find(|agent| agent.name == *name)
    }

    /// The setting of a rule, or of a gate.
    pub fn mode_of(&self, rule: &str) -> Mode {
        self.rules.get(rule).copied().unwrap_or(self.other_rules)
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &AgentId> {
        self.agents.iter().filter(move |agent| agent.role == role).map(|agent| &agent.name)
    }

    /// The first agent of a role; the human stands in where the roster has none.
    pub fn first(&self, role: Role) -> AgentId {
        self.with_role(role).next().cloned().unwrap_or_else(AgentId::operator)
    }

    /// The roster agent whose process speaks for `name`: itself, or the first that acts as it.
    pub fn host_of(&self, name: &AgentId) -> Option<&Agent> {
        self.agent(name).or_else(|| self.agents.iter().find(|agent| agent.acts_as.contains(name)))
    }

    /// A name that exists only in some agent's `acts_as`.
    pub fn is_persona(&self, name: &AgentId) -> bool {
        self.agent(name).is_none() && self.host_of(name).is_some()
    }
}

//! The names that a team's own protocol gives a meaning. They come from its preset, so no rule spells one out.

use daicho_journal::{AgentId, Role, Team};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// An empty name stands for nobody, and for no message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Conventions {
    /// Who proposes changes of rules, where `config-approval` is on.
    pub proposer: String,
    /// Who updates instructions, where `instruction-updates` is on.
    pub instructor: String,
    /// Who reviews playbooks, ahead of the team's reviewer.
    pub playbook_reviewer: String,
    /// Who splits a request into tasks, from the prompt of `prompt decomposer`.
    pub decomposer: String,
    /// The line that `declare` prints, with `{rank}`, `{team}`, `{role}`, `{title}` and `{gist}`.
    pub spoken_line: String,
    pub lead_rank: String,
    pub worker_rank: String,
    /// The types of the messages that announce a task, and that order a reset, a switch of model or a restart.
    pub task_message: String,
    pub reset_message: String,
    pub model_message: String,
    pub restart_message: String,
    /// The type of the message that tells the reviewer of a worker's `task report`.
    pub report_message: String,
    /// The file of an agent's instructions, by CLI or else `default`, with `{agent}`, `{role}` and `{cli}`.
    role_files: BTreeMap<String, String>,
    /// What `{role}` is for each role, if not daicho's word for it.
    role_names: BTreeMap<String, String>,
}

impl Conventions {
    pub const SECTION: &str = "conventions";

    pub fn role_file(&self, agent: &AgentId, role: Role, cli: &str) -> Option<String> {
        let pattern = self.role_files.get(cli).or(self.role_files.get("default")).filter(|it| !it.is_empty())?;
        let role = self.role_names.get(role.as_str()).map_or(role.as_str(), String::as_str);
        Some(pattern.replace("{agent}", agent.as_str()).replace("{role}", role).replace("{cli}", cli))
    }

    /// The section was checked when it was recorded.
    pub fn of(team: &Team) -> Conventions {
        let section = team.settings.get(Conventions::SECTION);
        section.and_then(|section| Conventions::deserialize(section).ok()).unwrap_or_default()
    }
}

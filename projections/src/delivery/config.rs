//! The `notifier:` section of the team's configuration.

use daicho_journal::Team;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NotifierConfig {
    pub poll_ms: u32,
    pub file_events: bool,
    /// How long an obligation may lie untouched before each step of the escalation.
    pub remind_after_secs: u32,
    pub reminders: u32,
    pub reset_stalled: bool,
    pub reset_cooldown_secs: u32,
    /// The first pause at a usage limit that names no end. It doubles, up to an hour.
    pub limit_retry_secs: u32,
    /// How long a pane may hold a delivery up before the operator is told.
    pub alert_after_secs: u32,
    pub busy_alert_after_secs: u32,
    /// A shell command that is run for each alert. Empty for none.
    pub alert_command: String,
    /// How often the stop hook keeps an agent going for the same thing.
    pub stop_hook_limit: u32,
    /// How often an agent may reply to other agents while no work moves, before it is held. 0 for no limit.
    pub reply_limit: u32,
    /// Whether `clear_command`, `model_switch`, `cli_restart` and `task_assigned` messages cause resets.
    pub control_messages: bool,
    /// Whether a manager's pane gets a tmux message in place of keys while somebody looks at it.
    pub quiet_when_watched: bool,
    /// Whether programs are launched with the flags that skip permission checks.
    pub unattended: bool,
}

impl Default for NotifierConfig {
    fn default() -> NotifierConfig {
        NotifierConfig {
            poll_ms: 500,
            file_events: true,
            remind_after_secs: 120,
            reminders: 2,
            reset_stalled: false,
            reset_cooldown_secs: 900,
            limit_retry_secs: 300,
            alert_after_secs: 60,
            busy_alert_after_secs: 1200,
            alert_command: String::new(),
            stop_hook_limit: 2,
            reply_limit: 20,
            control_messages: false,
            quiet_when_watched: false,
            unattended: false,
        }
    }
}

impl NotifierConfig {
    pub const SECTION: &str = "notifier";

    /// The section was checked when it was recorded.
    pub fn of(team: &Team) -> NotifierConfig {
        team.settings
            .get(NotifierConfig::SECTION)
            .and_then(|section| NotifierConfig::deserialize(section).ok())
            .unwrap_or_default()
    }
}

//! The proposed configuration, and standing instructions.

use crate::kernel::stamp::Stamp;
use crate::kernel::state::{State, Stored};
use daicho_journal::{AgentId, Event, Fact, Seq, Team};
use serde::{Deserialize, Serialize};

/// The proposal that awaits a decision. A new one replaces it, and any change of configuration ends it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Proposal {
    pub made: Stamp,
    pub team: Team,
}

impl Stored for Proposal {
    const TABLE: &str = "proposal";
}

/// The latest standing instruction for a role.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Instruction(Seq);

impl Stored for Instruction {
    const TABLE: &str = "instruction";
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    match &event.fact {
        Fact::ConfigProposed { team } => state.put("", &Proposal { made: Stamp::of(event), team: Team::clone(team) }),
        // daicho's own update of a default decides nothing.
        Fact::TeamConfigured { .. } if event.actor.name.is_system() => {}
        Fact::TeamConfigured { .. } | Fact::ConfigRejected { .. } => state.remove::<Proposal>(""),
        Fact::InstructionsUpdated { roles, paths } if paths.is_empty() => {
            roles.iter().for_each(|role| state.put(role, &Instruction(event.seq)))
        }
        _ => {}
    }
}

pub fn proposal(state: &State<'_>) -> Option<Proposal> {
    state.get("")
}

pub fn instruction(state: &State<'_>, agent: &AgentId) -> Option<String> {
    state.content(state.get::<Instruction>(agent)?.0).text
}

/// The settings that run a program or lift a check, as a section and perhaps a key in it. They are the operator's.
const RESERVED: &[(&str, Option<&str>)] = &[
    ("clis", None),
    ("code", None),
    ("playbooks", None),
    ("prices", None),
    ("budgets", None),
    ("notifier", Some("alert_command")),
    ("notifier", Some("unattended")),
];

/// The names of the reserved settings in which two configurations differ.
pub(crate) fn reserved_changes(old: &Team, new: &Team) -> Vec<String> {
    let differs = |(section, key): &&(&str, Option<&str>)| {
        let [old, new] = [old, new]
            .map(|team| team.settings.get(*section).and_then(|all| key.map_or(Some(all), |key| all.get(key))));
        // Spelling a default out, as `unattended: false` does, changes nothing.
        let is_set = |value: &&serde_json::Value| **value != false && **value != "";
        old.filter(is_set) != new.filter(is_set)
    };
    RESERVED
        .iter()
        .filter(differs)
        .map(|(section, key)| key.map_or(section.to_string(), |key| format!("{section}.{key}")))
        .collect()
}

//! Answering an agent CLI's hook, in the form that this CLI heeds.

use super::last_turn::LastTurn;
use super::{HookFormat, turns};
use crate::{Result, Workspace, dialects};
use daicho_journal::unknown_word;
use daicho_journal::{Actor, AgentId, Via};
use daicho_projections::delivery::{DeliveryInputs, hooks};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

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
pub enum HookEvent {
    Start,
    Prompt,
    Stop,
}

impl HookEvent {
    /// The event's name in a CLI's settings.
    pub(crate) fn name(self, format: HookFormat) -> &'static str {
        match (self, format) {
            (HookEvent::Start, HookFormat::Copilot) => "sessionStart",
            (HookEvent::Prompt, HookFormat::Copilot) => "userPromptSubmitted",
            (HookEvent::Stop, HookFormat::Copilot) => "agentStop",
            (HookEvent::Start, _) => "SessionStart",
            (HookEvent::Prompt, _) => "UserPromptSubmit",
            (HookEvent::Stop, _) => "Stop",
        }
    }

    /// The event that a hook's standard input describes. Copilot names none, but its keys give it away.
    pub fn of_input(input: &Value) -> Option<HookEvent> {
        if let Some(name) = input["hook_event_name"].as_str() {
            return HookEvent::VARIANTS.iter().copied().find(|event| event.name(HookFormat::Claude) == name);
        }
        let keys = [
            ("stopReason", HookEvent::Stop),
            ("stop_hook_active", HookEvent::Stop),
            ("source", HookEvent::Start),
            ("prompt", HookEvent::Prompt),
        ];
        keys.into_iter().find(|(key, _)| input.get(key).is_some()).map(|(_, event)| event)
    }
}

#[derive(Debug, PartialEq)]
pub enum HookReply {
    Nothing,
    /// For standard output, with exit 0.
    Print(String),
    /// For standard error, with exit 2.
    Object(String),
}

/// Handles one event for `agent`. Only a stop that is refused leaves an event in the journal.
pub fn answer_hook(workspace: &Workspace, agent: &AgentId, event: HookEvent, format: HookFormat) -> Result<HookReply> {
    let private = workspace.private();
    let greets = match (event, format) {
        (HookEvent::Start, HookFormat::Kimi) => {
            turns::note_new_context(&private, agent);
            false
        }
        (HookEvent::Prompt, _) => {
            turns::begin(&private, agent);
            turns::take_new_context(&private, agent)
        }
        (HookEvent::Stop, _) => {
            turns::end(&private, agent);
            false
        }
        (HookEvent::Start, _) => true,
    };
    // An agent may stop to wait for its background job.
    if !greets && (event != HookEvent::Stop || LastTurn::of(&private, agent).has_background_job) {
        return Ok(HookReply::Nothing);
    }
    let (text, _) = workspace.engine.transact(Actor::new(agent.clone(), Via::Hook), |turn| {
        let inputs = DeliveryInputs::of(&turn.state, &turn.team, agent)?;
        if greets {
            Some(hooks::on_start(turn, &inputs, dialects::path))
        } else {
            hooks::on_stop(turn, &inputs, dialects::path)
        }
    })?;
    let Some(text) = text else { return Ok(HookReply::Nothing) };
    Ok(match (greets, format) {
        (true, HookFormat::Copilot) => HookReply::Print(json!({"additionalContext": text}).to_string()),
        (true, _) => HookReply::Print(text),
        (false, HookFormat::Kimi) => HookReply::Object(text),
        (false, _) => HookReply::Print(json!({"decision": "block", "reason": text}).to_string()),
    })
}

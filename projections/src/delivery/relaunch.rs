//! Whether a CLI that is gone is launched again, and the events that say which conversation it is in.

use super::conversation::ConversationState;
use super::inputs::DeliveryInputs;
use super::observation::Reading;
use super::state::ResetStage;
use crate::kernel::context::DecisionContext;
use crate::messaging;
use daicho_journal::{AgentId, Content, Fact, ResetMethod, Timestamp};

const MOST_RELAUNCHES: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AfterCrash {
    Leave,
    Relaunch,
    TellOperator,
}

/// What to do about a CLI that has crashed (`Exited`) or whose pane was killed (`Missing`).
pub fn after_crash(inputs: &DeliveryInputs, known: &ConversationState, gone: Reading, now: Timestamp) -> AfterCrash {
    let is_restarting = inputs.is_resetting()
        || inputs.delivery.queue.iter().any(|queued| {
            queued.stage == ResetStage::Quit
                || (queued.stage == ResetStage::Waiting && queued.method == Some(ResetMethod::Restart))
        });
    let has_work = !inputs.owed.is_empty() || is_resuming(inputs, known);
    if !has_work || known.reported_gone || (is_restarting && gone == Reading::Exited) {
        AfterCrash::Leave
    } else if known.relaunches_in_a_row(now) < MOST_RELAUNCHES {
        AfterCrash::Relaunch
    } else {
        AfterCrash::TellOperator
    }
}

/// Whether the CLI was told to resume a conversation, and has not taken a prompt since.
pub fn is_resuming(inputs: &DeliveryInputs, known: &ConversationState) -> bool {
    inputs.awaits_prompt() && known.current.as_ref().is_some_and(|conversation| conversation.resumed)
}

/// Whether a context reset is due, for which a launch in a new conversation can stand in.
pub fn is_reset_due(inputs: &DeliveryInputs) -> bool {
    let mut waiting = inputs.delivery.queue.iter().filter(|queued| queued.stage == ResetStage::Waiting);
    inputs.new_batch || waiting.any(|queued| queued.method == Some(ResetMethod::Context))
}

pub fn identify(ctx: &mut DecisionContext<'_>, agent: &AgentId, cli: &str, id: &str, folder: &str, resumed: bool) {
    let fact = Fact::ConversationIdentified { agent: agent.clone(), cli: cli.into(), id: id.into(), resumed };
    ctx.emit(fact, Content::text(folder));
}

/// Tells the operator that conversation `id` could not be resumed.
pub fn report_lost(ctx: &mut DecisionContext<'_>, agent: &AgentId, cli: &str, id: &str) {
    let text = ctx.say("alert-conversation-lost", &[("agent", agent), ("cli", &cli), ("id", &id)]);
    messaging::tell(ctx, &AgentId::operator(), "alert", None, text);
}

fn escalate(ctx: &mut DecisionContext<'_>, inputs: &DeliveryInputs, gone: Reading, phrase: &str) -> String {
    let (agent, cause) = (inputs.agent.clone(), inputs.cause());
    ctx.emit(Fact::DeliveryEscalated { agent, reason: gone.to_string(), cause }, Content::NONE);
    let text = ctx.say(phrase, &[("agent", &inputs.agent), ("cli", &inputs.running.cli)]);
    messaging::tell(ctx, &AgentId::operator(), "alert", None, text.clone());
    text
}

/// Tells the operator that the CLI is not relaunched any more. Returns the text.
pub fn give_up(ctx: &mut DecisionContext<'_>, inputs: &DeliveryInputs, gone: Reading) -> String {
    escalate(ctx, inputs, gone, "alert-crashing")
}

/// Tells the operator that the tmux server has ended, if the agent has work to do.
pub fn report_no_pane(ctx: &mut DecisionContext<'_>, inputs: &DeliveryInputs) {
    if !inputs.owed.is_empty() && !ConversationState::of(&ctx.state, &inputs.agent).reported_gone {
        escalate(ctx, inputs, Reading::Missing, "alert-server-gone");
    }
}

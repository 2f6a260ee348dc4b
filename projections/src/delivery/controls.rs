//! Messages that are orders to the notifier. Each is marked read in the transaction that queues its reset, so none
//! is lost to a busy agent or a crash.

use super::{DeliveryState, QueuedAction};
use crate::{Decided, DecisionContext, Rejection, State, inbox, resets};
use daicho_journal::{AgentId, Content, Fact, ResetMethod, Seq, Via};

const ORDERS: &[&str] = &["clear_command", "model_switch", "cli_restart"];

/// The unread orders, and the first unread `task_assigned`. Adopted history orders nothing.
pub(super) fn unread(state: &State<'_>, agent: &AgentId) -> (Vec<Seq>, Option<Seq>) {
    let (mut orders, mut batch) = (Vec::new(), None);
    let unread = inbox::get(state, agent).map(|inbox| inbox.unread).unwrap_or_default();
    for event in unread.into_iter().filter_map(|seq| state.event(seq)).filter(|event| event.actor.via != Via::Import) {
        match &event.fact {
            Fact::MessageSent { r#type, .. } if ORDERS.contains(&r#type.as_str()) => orders.push(event.seq),
            Fact::MessageSent { r#type, .. } if r#type == "task_assigned" => batch = batch.or(Some(event.seq)),
            _ => {}
        }
    }
    (orders, batch)
}

/// Whether a reset that was to come before a task is too late, as the agent has taken that task up by itself.
pub(super) fn is_overtaken(state: &State<'_>, agent: &AgentId, reset: &QueuedAction) -> bool {
    let mut read = reset.read.iter().filter_map(|id| inbox::message(state, inbox::entry(state, agent, id)?.seq));
    read.any(|message| message.r#type == "task_assigned")
        && state.event(reset.seq).is_some_and(|asked| asked.actor.name.is_system())
}

fn carry_out(ctx: &mut DecisionContext<'_>, agent: &AgentId, order: &inbox::Message, clis: &[&str]) -> Decided<()> {
    let text = order.content.text.as_deref().unwrap_or_default();
    let words: Vec<&str> = text.split_whitespace().collect();
    let flag = |name: &str| words.iter().skip_while(|word| **word != name).nth(1).copied();
    let resetting = || {
        DeliveryState::of(&ctx.state, agent).errands.iter().any(|errand| errand.method == Some(ResetMethod::Context))
    };
    match (order.r#type.as_str(), words.as_slice()) {
        ("clear_command", _) if resetting() => Ok(()),
        ("clear_command", _) => resets::request(ctx, agent, None).map(drop),
        ("model_switch", ["/model", model, ..]) => resets::switch_model(ctx, agent, model).map(drop),
        ("model_switch", _) => Err(Rejection::invalid("bad_order", "it names no model", "send `/model NAME`")),
        _ => resets::restart(ctx, agent, flag("--type"), flag("--model"), clis).map(drop),
    }
}

pub(super) fn obey(ctx: &mut DecisionContext<'_>, agent: &AgentId, orders: &[Seq], clis: &[&str]) {
    for seq in orders {
        let Some(order) = inbox::message(&ctx.state, *seq) else { continue };
        ctx.emit(Fact::MessageRead { agent: agent.clone(), ids: vec![order.id.clone()] }, Content::NONE);
        // A sender outside the roster, such as a script, has no role to check.
        let allowed = if ctx.team.agent(&order.from).is_none() {
            Ok(())
        } else {
            let check = |ctx: &mut DecisionContext<'_>| {
                resets::require_authority(ctx, agent);
                Ok(())
            };
            ctx.speaking_as(order.from.clone(), |ctx| ctx.atomically(&order.r#type, check))
        };
        if let Err(why) = allowed.and_then(|()| carry_out(ctx, agent, &order, clis)) {
            let text = ctx.say("order-dropped", &[("type", &order.r#type), ("agent", agent), ("why", &why)]);
            inbox::tell(ctx, &order.from, "notice", None, text);
        }
    }
}

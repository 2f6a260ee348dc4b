//! Carrying out the messages that are orders to the notifier. Each is marked read in the transaction that queues its
//! reset, so none is lost to a busy agent or a crash.

use super::resets;
use super::state::DeliveryState;
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::messaging;
use crate::messaging::inbox::{self, Message};
use crate::team::conventions::Conventions;
use daicho_journal::{AgentId, Content, Fact, ResetMethod, Seq};

fn carry_out(ctx: &mut DecisionContext<'_>, agent: &AgentId, order: &Message, clis: &[&str]) -> Decided<()> {
    let text = order.content.text.as_deref().unwrap_or_default();
    let words: Vec<&str> = text.split_whitespace().collect();
    let flag = |name: &str| words.iter().skip_while(|word| **word != name).nth(1).copied();
    let resetting =
        || DeliveryState::of(&ctx.state, agent).queue.iter().any(|queued| queued.method == Some(ResetMethod::Context));
    let names = Conventions::of(&ctx.team);
    let (is_reset, is_switch) = (order.r#type == names.reset_message, order.r#type == names.model_message);
    match words.as_slice() {
        _ if is_reset && resetting() => Ok(()),
        _ if is_reset => resets::request(ctx, agent, None).map(drop),
        ["/model", model, ..] if is_switch => resets::switch_model(ctx, agent, model).map(drop),
        _ if is_switch => Err(Rejection::invalid(ErrorCode::BadOrder, "it names no model", "send `/model NAME`")),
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
                ctx.check(resets::context_reset(agent, None));
                Ok(())
            };
            ctx.speaking_as(order.from.clone(), |ctx| ctx.atomically(&order.r#type, check))
        };
        if let Err(why) = allowed.and_then(|()| carry_out(ctx, agent, &order, clis)) {
            let text = ctx.say("order-dropped", &[("type", &order.r#type), ("agent", agent), ("why", &why)]);
            messaging::tell(ctx, &order.from, "notice", None, text);
        }
    }
}

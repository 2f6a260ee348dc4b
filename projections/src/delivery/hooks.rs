//! What an agent is told through its CLI's hooks, which reach it without any typing.

use super::inputs::DeliveryInputs;
use super::lines::{self, Paths};
use super::notices;
use crate::kernel::context::DecisionContext;
use crate::messaging::inbox;
use crate::queries::obligations::Duty;
use daicho_journal::{Content, Fact, Role};

const PREVIEWS: usize = 5;
const PREVIEW_LENGTH: usize = 80;

/// Each obligation with its command, and the start of the first unread messages.
fn account(ctx: &DecisionContext<'_>, inputs: &DeliveryInputs, paths: Paths) -> String {
    let mut text = String::new();
    for owed in inputs.owed.iter().map(|owed| &owed.obligation) {
        text += &format!("\n- {}: `{}`", lines::matter(ctx, owed, paths), owed.call);
        let inbox = (owed.duty == Duty::Read).then(|| inbox::get(&ctx.state, &owed.agent)).flatten();
        let unread = inbox.iter().flat_map(|inbox| &inbox.unread).take(PREVIEWS);
        for message in unread.filter_map(|seq| inbox::message(&ctx.state, *seq)) {
            let start: String = message.content.text.unwrap_or_default().chars().take(PREVIEW_LENGTH).collect();
            text += &format!("\n  [{}/{}] {}", message.from, message.r#type, notices::one_line(&start));
        }
    }
    text
}

/// Why the agent may not stop yet, if it may not. It is kept going only a few times for the same thing.
pub fn on_stop(ctx: &mut DecisionContext<'_>, inputs: &DeliveryInputs, paths: Paths) -> Option<String> {
    let (oldest, _) = inputs.oldest()?;
    // What is new gets its own allowance, but a stream of messages that nobody reads does not.
    let cause = inputs.owed.iter().map(|owed| owed.began.0).max().unwrap_or(oldest);
    let times = if inputs.delivery.hooked.0 == cause { inputs.delivery.hooked.1 } else { 0 };
    // A reset needs the agent to stop, and so does a caller's notice; what it owes comes with them.
    let must_stop = inputs.awaits_reset() || inputs.delivery.queue.iter().any(|queued| queued.method.is_none());
    let left_alone = inputs.role == Role::Manager && inputs.config.quiet_when_watched;
    if must_stop
        || left_alone
        || inputs.waiting.has_asked
        || (inputs.waiting.for_answer && !inputs.has_news())
        || times >= inputs.config.stop_hook_limit
    {
        return None;
    }
    ctx.emit(Fact::DeliveryHooked { agent: inputs.agent.clone(), cause }, Content::NONE);
    Some(ctx.say("hook-stop", &[("agent", &inputs.agent)]) + &account(ctx, inputs, paths))
}

/// Who the agent is and what it owes, for a context that has just begun.
pub fn on_start(ctx: &DecisionContext<'_>, inputs: &DeliveryInputs, paths: Paths) -> String {
    let who = ctx.say("greeting", &[("agent", &inputs.agent), ("role", &inputs.role.as_str())]);
    let rest = ctx.say(if inputs.owed.is_empty() { "greeting-free" } else { "hook-start" }, &[]);
    format!("{who} {rest}{}", account(ctx, inputs, paths))
}

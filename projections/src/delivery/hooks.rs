//! What an agent is told through its CLI's hooks, which reach it without any typing.

use super::DeliveryInputs;
use super::lines::{self, Paths};
use crate::obligations::Duty;
use crate::{DecisionContext, inbox, notices};
use daicho_journal::{Content, Fact, Role};

const PREVIEWS: usize = 5;
const PREVIEW_LENGTH: usize = 80;

/// Each obligation with its command, and the start of the first unread messages.
fn account(ctx: &DecisionContext<'_>, case: &DeliveryInputs, paths: Paths) -> String {
    let mut text = String::new();
    for owed in case.owed.iter().map(|owed| &owed.obligation) {
        text += &format!("\n- {}: `{}`", lines::matter(ctx, owed, paths), owed.command);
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
pub fn on_stop(ctx: &mut DecisionContext<'_>, case: &DeliveryInputs, paths: Paths) -> Option<String> {
    let (oldest, _) = case.oldest()?;
    // What is new gets its own allowance, but a stream of messages that nobody reads does not.
    let cause = case.owed.iter().map(|owed| owed.began.0).max().unwrap_or(oldest);
    let times = if case.bell.hooked.0 == cause { case.bell.hooked.1 } else { 0 };
    // A reset needs the agent to stop, and so does a caller's notice; what it owes comes with them.
    let must_stop = case.awaits_reset() || case.bell.errands.iter().any(|errand| errand.method.is_none());
    let left_alone = case.role == Role::Manager && case.tuning.quiet_when_watched;
    if must_stop || left_alone || times >= case.tuning.stop_hook_limit {
        return None;
    }
    ctx.emit(Fact::DeliveryHooked { agent: case.agent.clone(), cause }, Content::NONE);
    Some(ctx.say("hook-stop", &[("agent", &case.agent)]) + &account(ctx, case, paths))
}

/// Who the agent is and what it owes, for a context that has just begun.
pub fn on_start(ctx: &DecisionContext<'_>, case: &DeliveryInputs, paths: Paths) -> String {
    let who = ctx.say("greeting", &[("agent", &case.agent), ("role", &case.role.as_str())]);
    let rest = ctx.say(if case.owed.is_empty() { "greeting-free" } else { "hook-start" }, &[]);
    format!("{who} {rest}{}", account(ctx, case, paths))
}

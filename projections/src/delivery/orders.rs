//! Finding the messages that are orders to the notifier. The team's conventions name their types.

use super::state::QueuedAction;
use crate::kernel::state::State;
use crate::messaging::inbox;
use crate::team::conventions::Conventions;
use daicho_journal::{AgentId, Fact, Seq, Via};

/// The unread orders, and the first unread announcement of a task. Adopted history orders nothing.
pub(super) fn unread(state: &State<'_>, names: &Conventions, agent: &AgentId) -> (Vec<Seq>, Option<Seq>) {
    let (mut orders, mut batch) = (Vec::new(), None);
    let unread = inbox::get(state, agent).map(|inbox| inbox.unread).unwrap_or_default();
    for event in unread.into_iter().filter_map(|seq| state.event(seq)).filter(|event| event.actor.via != Via::Import) {
        let Fact::MessageSent { r#type, .. } = &event.fact else { continue };
        if [&names.reset_message, &names.model_message, &names.restart_message].contains(&r#type) {
            orders.push(event.seq);
        } else if *r#type == names.task_message {
            batch = batch.or(Some(event.seq));
        }
    }
    (orders, batch)
}

/// Whether a reset that was to come before a task is too late, as the agent has taken that task up by itself.
pub(super) fn is_overtaken(state: &State<'_>, names: &Conventions, agent: &AgentId, reset: &QueuedAction) -> bool {
    let mut read = reset.read.iter().filter_map(|id| inbox::message(state, inbox::entry(state, agent, id)?.seq));
    read.any(|message| message.r#type == names.task_message)
        && state.event(reset.seq).is_some_and(|asked| asked.actor.name.is_system())
}

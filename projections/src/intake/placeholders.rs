//! Emptying slots, as the launchers of some teams do by writing placeholders.

use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::Decided;
use crate::kernel::slot::Slot;
use crate::kernel::state::State;
use crate::messaging::inbox;
use crate::review::{self, lanes, rounds};
use crate::team::conventions::Conventions;
use crate::work::tasks::{self, Status};
use crate::work::{self, queues, runs};
use daicho_journal::{Content, Fact, Seq, Timestamp};

pub(super) fn is_vacant(state: &State<'_>, slot: &Slot) -> bool {
    match slot {
        Slot::Task(agent) => queues::shown(state, agent).is_none(),
        Slot::Report(agent) => queues::get(state, agent).result.is_none(),
        Slot::Request(lane) => lanes::shown_request(state, *lane).is_none(),
        Slot::Verdict(lane) => lanes::shown_verdict(state, *lane).is_none(),
        Slot::Team | Slot::Texts | Slot::Runs | Slot::Inbox(_) | Slot::Item(..) | Slot::Board => true,
    }
}

/// Empties a slot and cancels the work that was open in it. History stays.
pub fn vacate(ctx: &mut DecisionContext<'_>, slot: &Slot) {
    if is_vacant(&ctx.state, slot) {
        return;
    }
    match slot {
        Slot::Task(agent) => {
            let line = queues::line(&ctx.state, agent);
            for task in &line {
                ctx.emit(Fact::TaskCancelled { task: task.id.clone() }, Content::NONE);
            }
            let names = Conventions::of(&ctx.team);
            // Unread orders to take up that work would wake the agent for nothing.
            let is_order = |message: &inbox::Message| {
                !line.is_empty() && [&names.task_message, &names.reset_message].contains(&&message.r#type)
            };
            let ids: Vec<String> =
                inbox::unread(&ctx.state, agent).into_iter().filter(is_order).map(|message| message.id).collect();
            if !ids.is_empty() {
                ctx.emit_as_system(Fact::MessageRead { agent: agent.clone(), ids });
            }
        }
        Slot::Request(lane) => {
            let pending = rounds::in_line(&ctx.state);
            pending
                .iter()
                .filter(|review| review.subject.lane() == Some(*lane))
                .for_each(|review| review::withdraw_round(ctx, review));
        }
        _ => {}
    }
    if let Some(fact) = slot.clearing() {
        ctx.emit(fact, Content::NONE);
    }
}

/// Ends what is left from before a clean start `at` some moment: failed tasks, and what `slot` listed.
pub(super) fn start_afresh(ctx: &mut DecisionContext<'_>, slot: &Slot, at: Timestamp) -> Decided<()> {
    for task in tasks::open(&ctx.state).into_iter().filter(|task| task.status == Status::Failed && task.changed.at < at)
    {
        ctx.emit(Fact::TaskCancelled { task: task.id }, Content::NONE);
    }
    match slot {
        Slot::Inbox(agent) => {
            let unread = inbox::get(&ctx.state, agent).map(|inbox| inbox.unread).unwrap_or_default();
            let is_earlier = |seq: &Seq| ctx.state.event(*seq).is_some_and(|event| event.at < at);
            let earlier = unread.into_iter().filter(is_earlier).filter_map(|seq| inbox::message(&ctx.state, seq));
            let ids: Vec<String> = earlier.map(|message| message.id).collect();
            if !ids.is_empty() {
                ctx.emit_as_system(Fact::MessageRead { agent: agent.clone(), ids: ids.clone() });
                ctx.emit_as_system(Fact::MessageArchived { agent: agent.clone(), ids });
            }
        }
        Slot::Runs => {
            for run in runs::open(&ctx.state).iter().filter(|run| run.opened.at < at) {
                work::close_run(ctx, run, true, Content::NONE)?;
            }
        }
        _ => {}
    }
    Ok(())
}

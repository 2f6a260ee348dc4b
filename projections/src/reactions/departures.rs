//! Reactions to an agent leaving the roster, which a change of its name is too. Nothing may stay with it unnoticed.

use super::then;
use crate::kernel::context::{DecisionContext, FollowUp};
use crate::kernel::text::shorten;
use crate::kernel::transition::Transition;
use crate::messaging::{self, inbox};
use crate::questions;
use crate::review::rounds::{self, Round};
use crate::review::{self, RoundRequest};
use crate::team::roster;
use crate::work::queues;
use daicho_journal::{AgentId, Role};
use std::collections::BTreeMap;

/// How many unread messages are quoted to one sender, and how much of each.
const MOST_QUOTED: usize = 20;
const QUOTE_WIDTH: usize = 500;
const MESSAGE_TYPE: &str = "agent_left";

fn rounds_of(ctx: &DecisionContext<'_>, reviewer: &AgentId) -> Vec<Round> {
    rounds::pending(&ctx.state).into_iter().filter(|round| round.reviewer == *reviewer).collect()
}

/// A result gets a new round, so that its new reviewer is independent of it and has it in its worktree.
fn pass_on_reviews(ctx: &mut DecisionContext<'_>, name: &AgentId) {
    for round in rounds_of(ctx, name).into_iter().filter(|round| round.subject.task().is_some()) {
        let request = RoundRequest { labels: round.labels, ..RoundRequest::new(round.subject, round.author) };
        // A round that a rule keeps from being asked again stays open, and is told of like the others.
        let _ = ctx.as_system(|ctx| ctx.atomically("task review", |ctx| review::open_round(ctx, request)));
    }
}

/// Tells each sender what was not read. The messages stay in their inbox, in case the name comes back.
fn return_messages(ctx: &mut DecisionContext<'_>, name: &AgentId) {
    let mut by_sender: BTreeMap<AgentId, Vec<inbox::Message>> = BTreeMap::new();
    for message in inbox::unread(&ctx.state, name) {
        let sender = Some(message.from.clone()).filter(|from| roster::is_present(&ctx.team, from));
        by_sender.entry(sender.unwrap_or_else(|| ctx.team.first(Role::Lead))).or_default().push(message);
    }
    for (to, messages) in by_sender {
        let mut text = ctx.say("left-messages", &[("agent", name), ("count", &messages.len())]);
        for message in messages.iter().take(MOST_QUOTED) {
            let start = shorten(message.content.text.as_deref().unwrap_or_default(), QUOTE_WIDTH);
            text += &format!("\n- {} ({}): {start}", message.id, message.from);
        }
        messaging::tell(ctx, &to, MESSAGE_TYPE, None, text);
    }
}

/// Its tasks, rounds and questions now fall to others, whom nothing else would wake for them.
fn tell_heirs(ctx: &mut DecisionContext<'_>, name: &AgentId) {
    let (state, team) = (&ctx.state, &ctx.team);
    let tasks = queues::line(state, name).into_iter().map(|task| (task.decider(team), task.id.to_string()));
    let rounds = rounds_of(ctx, name).into_iter().map(|round| (team.first(Role::Reviewer), round.id.to_string()));
    let asked = questions::open(state).into_iter().filter(|question| question.to == *name);
    let mut by_heir: BTreeMap<AgentId, Vec<String>> = BTreeMap::new();
    for (heir, id) in tasks.chain(rounds).chain(asked.map(|it| (it.addressee(team), it.id.to_string()))) {
        by_heir.entry(heir).or_default().push(id);
    }
    for (heir, ids) in by_heir {
        let text = ctx.say("left-work", &[("agent", name), ("ids", &ids.join(", "))]);
        messaging::tell(ctx, &heir, MESSAGE_TYPE, None, text);
    }
}

pub(super) fn pass_on_what_is_left(t: &Transition<'_>) -> Option<FollowUp> {
    let before: Vec<AgentId> = roster::names(t.team).cloned().collect();
    then(move |ctx| {
        for name in before {
            if !roster::is_present(&ctx.team, &name) {
                pass_on_reviews(ctx, &name);
                return_messages(ctx, &name);
                tell_heirs(ctx, &name);
            }
        }
    })
}

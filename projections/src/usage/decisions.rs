//! Booking what was read from a record, and starting and ending the holds of budgets.

use super::budgets::{self, Limits};
use super::credit::{Credit, Timeline};
use super::holds::Holds;
use super::totals::{Scope, day_of};
use crate::kernel::context::DecisionContext;
use crate::kernel::state::State;
use crate::kernel::zone::Zone;
use crate::messaging;
use daicho_journal::{AgentId, Fact, ReadPositions, Team, Timestamp, Tokens};
use std::collections::BTreeMap;

/// What a record adds for one reply of the model.
#[derive(Clone, Debug, PartialEq)]
pub struct Spent {
    /// `None` if the record does not say.
    pub at: Option<Timestamp>,
    pub model: String,
    pub tokens: Tokens,
}

/// What a conversation's record holds beyond what is booked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outstanding {
    pub replies: Vec<Spent>,
    /// The rows about tokens that could not be understood.
    pub skipped: u32,
    /// Of the files that have grown.
    pub read: ReadPositions,
}

/// One event for each model, credit and day, or else one that only moves the positions. They are one command.
pub fn bookings(
    state: &State<'_>,
    team: &Team,
    (agent, conversation): (&AgentId, &str),
    outstanding: &Outstanding,
    now: Timestamp,
) -> Vec<Fact> {
    let (timeline, zone) = (Timeline::of(state, agent), Zone::of(team));
    let mut groups: BTreeMap<(String, Credit, Option<&String>), (Timestamp, Tokens)> = BTreeMap::new();
    for reply in &outstanding.replies {
        let at = reply.at.map_or(now, |at| at.min(now));
        let (latest, sum) = groups.entry((day_of(&zone, at), timeline.at(at), Some(&reply.model))).or_default();
        *latest = at.max(*latest);
        *sum += reply.tokens;
    }
    if groups.is_empty() || outstanding.skipped > 0 {
        groups.insert((day_of(&zone, now), timeline.at(now), None), (now, Tokens::default()));
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, (latest, _))| *latest);
    let mut read = outstanding.read.clone();
    let facts = groups.into_iter().map(|((day, Credit { task, run }, model), (spent_at, tokens))| Fact::UsageBooked {
        agent: agent.clone(),
        conversation: conversation.into(),
        read: std::mem::take(&mut read),
        model: model.cloned(),
        task,
        run,
        day,
        spent_at,
        tokens,
        skipped: if model.is_none() { outstanding.skipped } else { 0 },
    });
    facts.collect()
}

/// Holds the work of each budget that is used up, and lets the rest go on.
pub fn apply_budgets(ctx: &mut DecisionContext<'_>) {
    let exceeded = Limits::of(&ctx.state, &ctx.team).exceeded(budgets::today(&ctx.team, ctx.now));
    hold_only(ctx, exceeded.into_iter().map(|(scope, _)| scope).collect());
}

/// The same after a step that spent nothing, and opened or ended only the work in `moved`.
pub(crate) fn apply_budgets_to(ctx: &mut DecisionContext<'_>, moved: Vec<Scope>) {
    let (limits, today) = (Limits::of(&ctx.state, &ctx.team), Scope::Day(budgets::today(&ctx.team, ctx.now)));
    let held = held(ctx).into_iter().filter(|scope| !matches!(scope, Scope::Day(_)) && !moved.contains(scope));
    let mut due = Vec::from_iter([today].into_iter().chain(moved.clone()).chain(held));
    due.retain(|scope| limits.excess(scope).is_some() && limits.is_open(scope));
    hold_only(ctx, due);
}

fn held(ctx: &DecisionContext<'_>) -> Vec<Scope> {
    Holds::of(&ctx.state).open.into_iter().map(|(scope, _)| scope).collect()
}

fn hold_only(ctx: &mut DecisionContext<'_>, due: Vec<Scope>) {
    let held = held(ctx);
    let parts = |scope: &Scope| match scope.clone() {
        Scope::Task(task) => (Some(task), None, None),
        Scope::Run(run) => (None, Some(run), None),
        Scope::Day(day) => (None, None, Some(day)),
    };
    for (task, run, day) in held.iter().filter(|scope| !due.contains(scope)).map(parts) {
        ctx.emit_as_system(Fact::BudgetLifted { task, run, day });
    }
    for scope in due.iter().filter(|scope| !held.contains(scope)) {
        let (task, run, day) = parts(scope);
        ctx.emit_as_system(Fact::BudgetReached { task, run, day });
        let text = budgets::describe(&ctx.state, &ctx.team, ctx.phrases, scope);
        messaging::tell(ctx, &AgentId::operator(), "alert", None, text);
    }
}

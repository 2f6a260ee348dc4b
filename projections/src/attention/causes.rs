//! Pairs each event that needs the operator with the message in which daicho says so. The two make one item, which
//! outlasts the reading of the message.

use crate::code::checked::Checked;
use crate::kernel::slot::Slot;
use crate::kernel::stamp::Stamp;
use crate::kernel::state::{State, Stored};
use crate::queries::changes;
use daicho_journal::{AgentId, Event, Fact, RunId, Seq, TaskId, Timestamp};
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display};

/// What a cause is about. Only the latest cause of each topic is kept.
pub(super) enum Topic<'a> {
    /// With the reason.
    Hold(&'a AgentId, &'a str),
    Stall(&'a AgentId),
    Reset(&'a AgentId),
    /// A round's id, or a playbook's path.
    Round(&'a dyn Display),
    /// A task or a run.
    Code(&'a dyn Display),
    RedBase(&'a RunId),
    RunEnd(&'a RunId),
    Budget,
}

impl Display for Topic<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Topic::Hold(agent, reason) => write!(f, "agent {agent} hold {reason}"),
            Topic::Stall(agent) => write!(f, "agent {agent} stall"),
            Topic::Reset(agent) => write!(f, "reset {agent}"),
            Topic::Round(round) => write!(f, "round {round}"),
            Topic::Code(subject) => write!(f, "code {subject}"),
            Topic::RedBase(run) => write!(f, "base {run}"),
            Topic::RunEnd(run) => write!(f, "end {run}"),
            Topic::Budget => f.write_str("budget"),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Cause {
    pub event: Stamp,
    pub message: Option<Seq>,
}

impl Stored for Cause {
    const TABLE: &str = "cause";
}

/// The event that a message tells of, under the message's `seq`.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ToldOf(pub Seq);

impl Stored for ToldOf {
    const TABLE: &str = "told-of";
}

/// The message that a cause calls for.
struct Expected {
    topic: String,
    /// See [`message_key`].
    message: String,
}

fn message_key(r#type: &str, task: &Option<TaskId>) -> String {
    format!("{type} {}", task.as_ref().map_or("", TaskId::as_str))
}

/// How many causes of the latest command still call for one kind of message. All events of a command have one time.
#[derive(Clone, Serialize, Deserialize)]
struct Unpaired(Timestamp, usize);

/// The topic of one of those causes, under the kind of message and its position among them.
#[derive(Clone, Serialize, Deserialize)]
struct UnpairedTopic(String);

impl Stored for UnpairedTopic {
    const TABLE: &str = "unpaired-topic";
}

impl Stored for Unpaired {
    const TABLE: &str = "unpaired";
}

fn expected(event: &Event) -> Option<Expected> {
    let (topic, r#type, task) = match &event.fact {
        Fact::DeliveryEscalated { agent, reason, .. } => (Topic::Hold(agent, reason), "alert", &None),
        Fact::DeliveryAbandoned { agent, .. } => (Topic::Stall(agent), "alert", &None),
        Fact::ResetCancelled { agent, .. } => (Topic::Reset(agent), "alert", &None),
        Fact::ReviewEscalated { review, task, .. } => (Topic::Round(review), "escalation", task),
        Fact::ReviewRequested { review, task, reviewer, .. } if reviewer.is_operator() => {
            (Topic::Round(review), "escalation", task)
        }
        Fact::PlaybookJudged { playbook, .. } => (Topic::Round(playbook), "escalation", &None),
        Fact::CodeHeld { task: task @ Some(id), .. } => (Topic::Code(id), "alert", task),
        Fact::CodeHeld { run, task } => (Topic::Code(run), "alert", task),
        Fact::ChecksRan { run, task: None, .. } if !Checked::of(event)?.passed() => {
            (Topic::RedBase(run), "alert", &None)
        }
        Fact::BudgetReached { .. } => (Topic::Budget, "alert", &None),
        Fact::RunClosed { run } | Fact::RunCancelled { run } => (Topic::RunEnd(run), "run_closed", &None),
        _ => return None,
    };
    Some(Expected { topic: topic.to_string(), message: message_key(r#type, task) })
}

fn unpaired(state: &State<'_>, key: &str, now: Timestamp) -> usize {
    state.get(key).filter(|Unpaired(at, _)| *at == now).map_or(0, |Unpaired(_, count)| count)
}

/// Gives a message to the latest cause that calls for it.
fn pair(state: &mut State<'_>, message: &Event, key: &str) {
    for position in (0..unpaired(state, key, message.at)).rev() {
        state.put(key, &Unpaired(message.at, position));
        let Some(UnpairedTopic(topic)) = state.get(format_args!("{key} {position}")) else { continue };
        // A topic that came up twice is paired once.
        if let Some(cause) = state.get::<Cause>(&topic).filter(|cause| cause.message.is_none()) {
            state.put(message.seq, &ToldOf(cause.event.seq));
            return state.put(topic, &Cause { message: Some(message.seq), ..cause });
        }
    }
}

/// Whether the event may add or end an item, in a way that no other fold marks the board for.
fn changes_board(state: &State<'_>, event: &Event) -> bool {
    match &event.fact {
        Fact::DeliveryEscalated { .. }
        | Fact::DeliveryAbandoned { .. }
        | Fact::DeliveryPaused { .. }
        | Fact::DeliveryResumed { .. }
        | Fact::BudgetReached { .. }
        | Fact::BudgetLifted { .. }
        | Fact::AlertStarted { .. }
        | Fact::AlertEnded { .. } => true,
        Fact::DeliveryHeld { agent, .. }
        | Fact::DeliverySubmitted { agent, .. }
        | Fact::AgentLaunched { agent, .. }
        | Fact::MessageRead { agent, .. } => !state.scan::<Cause>(format_args!("agent {agent} ")).is_empty(),
        _ => false,
    }
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    if let Some(expected) = expected(event) {
        state.put(&expected.topic, &Cause { event: Stamp::of(event), message: None });
        let position = unpaired(state, &expected.message, event.at);
        state.put(format_args!("{} {position}", expected.message), &UnpairedTopic(expected.topic));
        state.put(expected.message, &Unpaired(event.at, position + 1));
    }
    match &event.fact {
        Fact::MessageSent { to, r#type, task, .. } if to.is_operator() && event.actor.name.is_system() => {
            pair(state, event, &message_key(r#type, task));
        }
        // What lands has passed the checks.
        Fact::ChangeLanded { task, commit: Some(_), .. } => state.remove::<Cause>(Topic::RedBase(&task.run())),
        _ => {}
    }
    if changes_board(state, event) {
        changes::touch(state, event, Slot::Board);
    }
}

pub(super) fn latest(state: &State<'_>, topic: Topic<'_>) -> Option<Cause> {
    state.get(topic)
}

/// The event that a message to the operator tells of.
pub(super) fn of_message(state: &State<'_>, message: Seq) -> Option<Event> {
    state.event(state.get::<ToldOf>(message)?.0)
}

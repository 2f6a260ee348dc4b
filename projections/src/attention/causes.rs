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
pub(super) struct Cause {
    pub event: Stamp,
    pub message: Option<Seq>,
}

impl Stored for Cause {
    const TABLE: &str = "cause";
}

/// The event that a message tells of, under the message's `seq`.
#[derive(Clone, Serialize, Deserialize)]
struct ToldOf(Seq);

impl Stored for ToldOf {
    const TABLE: &str = "told-of";
}

/// The message that a cause calls for.
#[derive(Clone, Serialize, Deserialize)]
struct Expected {
    topic: String,
    r#type: String,
    task: Option<TaskId>,
}

/// The causes of the latest command that have no message yet. All events of a command have one time.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Unpaired(Timestamp, Vec<Expected>);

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
    Some(Expected { topic: topic.to_string(), r#type: r#type.into(), task: task.clone() })
}

fn pair(state: &mut State<'_>, message: &Event, r#type: &str, task: &Option<TaskId>) -> Option<()> {
    let Unpaired(at, mut all) = state.get("").filter(|Unpaired(at, _)| *at == message.at)?;
    let Expected { topic, .. } = all.remove(all.iter().rposition(|it| it.r#type == r#type && it.task == *task)?);
    let cause = Cause { message: Some(message.seq), ..state.get(&topic)? };
    state.put("", &Unpaired(at, all));
    state.put(message.seq, &ToldOf(cause.event.seq));
    state.put(topic, &cause);
    Some(())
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
        state.upsert("", |Unpaired(at, all)| {
            all.retain(|other| *at == event.at && other.topic != expected.topic);
            all.push(expected);
            *at = event.at;
        });
    }
    match &event.fact {
        Fact::MessageSent { to, r#type, task, .. } if to.is_operator() && event.actor.name.is_system() => {
            pair(state, event, r#type, task);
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

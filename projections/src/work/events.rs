//! Which task an event is about.

use daicho_journal::{AgentId, Event, Fact, TaskId};

/// The task that an event creates, rewords, moves or hands out.
pub(crate) fn moved_task(fact: &Fact) -> Option<&TaskId> {
    match fact {
        Fact::TaskCreated { task, .. }
        | Fact::TaskEdited { task, .. }
        | Fact::TaskAssigned { task, .. }
        | Fact::TaskClaimed { task }
        | Fact::TaskDeferred { task }
        | Fact::TaskBlocked { task }
        | Fact::TaskUnblocked { task }
        | Fact::TaskReleased { task }
        | Fact::TaskStarted { task }
        | Fact::TaskReturned { task }
        | Fact::TaskSubmitted { task }
        | Fact::TaskCompleted { task }
        | Fact::TaskFailed { task }
        | Fact::TaskCancelled { task } => Some(task),
        _ => None,
    }
}

/// The task that a new attempt replaces.
pub(crate) fn redone_task(fact: &Fact) -> Option<&TaskId> {
    let Fact::TaskCreated { redo_of, .. } = fact else { return None };
    redo_of.as_ref()
}

/// The task that an event names, of the kinds that rules and reactions concern.
pub(crate) fn task_of(fact: &Fact) -> Option<&TaskId> {
    match fact {
        Fact::ResultReported { task, .. }
        | Fact::HandoffMade { task, .. }
        | Fact::TaskProfiled { task, .. }
        | Fact::TaskPlaced { task, .. }
        | Fact::TaskFiled { task, .. }
        | Fact::TaskReopened { task }
        | Fact::ChangeReported { task, .. }
        | Fact::ChangeReturned { task, .. }
        | Fact::LandingStarted { task, .. }
        | Fact::ChangeLanded { task, .. } => Some(task),
        Fact::ChecksRan { task, .. }
        | Fact::ReviewRequested { task, .. }
        | Fact::ReviewStarted { task, .. }
        | Fact::ReviewWithdrawn { task, .. }
        | Fact::ReviewEscalated { task, .. }
        | Fact::VerdictGiven { task, .. }
        | Fact::WarningRaised { task, .. }
        | Fact::WarningTriaged { task, .. }
        | Fact::WarningResolved { task, .. } => task.as_ref(),
        _ => moved_task(fact),
    }
}

/// The agent that an event gives a task to.
pub(crate) fn new_holder(event: &Event) -> Option<&AgentId> {
    match &event.fact {
        Fact::TaskAssigned { assignee, .. } => Some(assignee),
        Fact::TaskClaimed { .. } => Some(&event.actor.name),
        _ => None,
    }
}

//! Whose turn it was, and for how long: the obligations that `next` would have shown, followed through a history.

use super::obligations::{self, Duty, Matter, Obligation};
use crate::kernel::action::Action;
use crate::kernel::state::State;
use crate::work::events;
use crate::work::tasks::{self, Task};
use daicho_journal::{AgentId, Event, Kind, Seq, Team, Timestamp};

/// A time in which one agent owed something.
#[derive(Clone, Debug)]
pub struct Wait {
    pub agent: AgentId,
    pub duty: Duty,
    pub subject: Matter,
    pub from: (Seq, Timestamp),
    /// None while it lasts.
    pub until: Option<(Seq, Timestamp)>,
}

#[derive(Default)]
pub struct Timeline {
    pub waits: Vec<Wait>,
    /// The positions of those that last.
    open: Vec<usize>,
}

impl Timeline {
    /// Notes what is owed after one command, whose `events` have been folded into `state`.
    pub fn note(&mut self, state: &State<'_>, team: &Team, events: &[Event]) {
        let Some(now) = events.last().map(|event| (event.seq, event.at)) else { return };
        let only = self.single_task(state, events);
        let mut owed =
            only.as_ref().map_or_else(|| obligations::all(state, team), |task| obligations::of_task(state, team, task));
        // A prerequisite from outside this history is unknown here, and need not have held anything up.
        let is_unknown = |action: &Action| matches!(action, Action::DropDependency { task, prerequisite } if task.run() != prerequisite.run());
        owed.retain(|owed| owed.duty != Duty::Read && !is_unknown(&owed.action));
        self.open.retain(|position| {
            let wait = &mut self.waits[*position];
            let same = owed.iter().position(|owed| (&owed.agent, &owed.subject) == (&wait.agent, &wait.subject));
            let lasts = same.map(|same| owed.remove(same)).is_some()
                || only.as_ref().is_some_and(|task| wait.subject.task() != Some(&task.id));
            wait.until = (!lasts).then_some(now);
            lasts
        });
        for Obligation { agent, duty, subject, .. } in owed {
            self.open.push(self.waits.len());
            self.waits.push(Wait { agent, duty, subject, from: now, until: None });
        }
    }

    /// The task, if these events can have changed what is owed on that one alone. It spares a look at all the others.
    fn single_task(&self, state: &State<'_>, events: &[Event]) -> Option<Task> {
        let id = events::task_of(&events.first()?.fact)?;
        let is_own =
            |event: &Event| events::task_of(&event.fact) == Some(id) && event.fact.tag() != Kind::WarningRaised;
        let others_may_end = self.open.iter().any(|position| self.waits[*position].subject.task().is_none());
        let is_redo = events.iter().any(|event| events::redone_task(&event.fact).is_some());
        tasks::get(state, id)
            .filter(|task| task.status.is_live() && events.iter().all(is_own) && !others_may_end && !is_redo)
    }
}

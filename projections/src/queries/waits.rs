//! Whose turn it was, and for how long: the obligations that `next` would have shown, followed through a history.

use super::obligations::{self, Duty, Matter, Obligation};
use super::reach::Reach;
use crate::kernel::action::Action;
use crate::kernel::state::State;
use crate::review::rounds::Subject;
use daicho_journal::{AgentId, Event, Seq, Team, Timestamp};
use std::collections::BTreeMap;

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
    /// The positions of those that last, by [`group`].
    open: BTreeMap<Matter, Vec<usize>>,
    reach: Reach,
}

/// A round on a task goes with that task.
fn group(matter: &Matter) -> Matter {
    match matter {
        Matter::Round(_, Subject::Task(task)) => Matter::Task(task.clone()),
        _ => matter.clone(),
    }
}

impl Timeline {
    /// Notes what is owed after one command, whose `events` have been folded into `state`.
    pub fn note(&mut self, state: &State<'_>, team: &Team, events: &[Event]) {
        let Some(now) = events.last().map(|event| (event.seq, event.at)) else { return };
        let reached = self.reach.of(state, events, |task| self.open.contains_key(&Matter::Task(task.clone())));
        let (mut owed, in_doubt): (_, Vec<Vec<usize>>) = match reached {
            Some(matters) => {
                (obligations::on(state, team, &matters), matters.iter().filter_map(|it| self.open.remove(it)).collect())
            }
            None => (obligations::all(state, team), std::mem::take(&mut self.open).into_values().collect()),
        };
        // A prerequisite from outside this history is unknown here, and need not have held anything up.
        let is_unknown = |action: &Action| matches!(action, Action::DropDependency { task, prerequisite } if task.run() != prerequisite.run());
        owed.retain(|owed| owed.duty != Duty::Read && !is_unknown(&owed.action));
        // Each ends now, unless it is still owed.
        let mut ended = BTreeMap::<_, Vec<usize>>::new();
        for position in in_doubt.into_iter().flatten().rev() {
            let wait = &mut self.waits[position];
            wait.until = Some(now);
            ended.entry((wait.agent.clone(), wait.subject.clone())).or_default().push(position);
        }
        for Obligation { agent, duty, subject, .. } in owed {
            let lasting = ended.get_mut(&(agent.clone(), subject.clone())).and_then(Vec::pop);
            self.open.entry(group(&subject)).or_default().push(lasting.unwrap_or(self.waits.len()));
            match lasting {
                Some(position) => self.waits[position].until = None,
                None => self.waits.push(Wait { agent, duty, subject, from: now, until: None }),
            }
        }
    }
}

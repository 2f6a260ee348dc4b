//! Which obligations a command can have changed, so that following a long history needs no look at all open work after
//! each one.

use super::obligations::Matter;
use crate::code::branches;
use crate::kernel::state::State;
use crate::work::tasks::{self, Status, Task};
use crate::work::{cycles, dependencies, events, placement, prerequisites};
use daicho_journal::{Event, Fact, Kind, RunId, TaskId};
use std::collections::{BTreeMap, BTreeSet};

/// The kinds that are frequent in a run's history and change no obligation other than to read.
const NEUTRAL: &[Kind] = &[
    Kind::MessageSent,
    Kind::RuleRefused,
    Kind::RuleWarned,
    Kind::DeclarationMade,
    Kind::UsageBooked,
    Kind::BudgetReached,
    Kind::BudgetLifted,
    Kind::ResultGraded,
    Kind::ResultCredited,
    Kind::TrustApplied,
    Kind::ExampleAdded,
    Kind::PersonaEvolved,
    Kind::RunRecounted,
    Kind::WorktreePrepared,
    Kind::WorktreeSaved,
];

/// What a task is to those that need it.
#[derive(Clone, Copy, PartialEq)]
enum Prospect {
    Awaited,
    Done,
    Lost,
}

impl Prospect {
    fn of(task: &Task) -> Prospect {
        match task.status {
            Status::Done => Prospect::Done,
            Status::Cancelled => Prospect::Lost,
            _ => Prospect::Awaited,
        }
    }
}

/// How things stood after the last command, as far as one task's obligations depend on others.
#[derive(Default)]
pub(super) struct Reach {
    prospects: BTreeMap<TaskId, Prospect>,
    waves: BTreeMap<RunId, Option<u32>>,
    /// The steps of code work that wait for the operator.
    holds: Vec<(RunId, Option<TaskId>)>,
}

/// What one command's events name.
#[derive(Default)]
struct Named {
    matters: BTreeSet<Matter>,
    tasks: BTreeSet<TaskId>,
    /// The tasks whose warnings have changed.
    warned_of: BTreeSet<TaskId>,
    is_sweeping: bool,
}

impl Named {
    fn note(&mut self, state: &State<'_>, fact: &Fact) {
        self.tasks.extend(events::task_of(fact).into_iter().chain(events::redone_task(fact)).cloned());
        match fact {
            Fact::WarningRaised { warning, task, .. }
            | Fact::WarningTriaged { warning, task, .. }
            | Fact::WarningResolved { warning, task } => {
                self.matters.insert(Matter::Warning(warning.clone()));
                self.warned_of.extend(task.clone());
            }
            Fact::QuestionAsked { question, task, .. }
            | Fact::QuestionAnswered { question, task, .. }
            | Fact::QuestionAssumed { question, task, .. }
            | Fact::QuestionWithdrawn { question, task, .. } => {
                self.matters.insert(Matter::Question(question.clone(), task.clone()));
                let redo = |earlier: &Task| {
                    tasks::get(state, earlier.redone_as.as_ref()?).filter(|it| it.created > earlier.created)
                };
                let first = task.as_ref().and_then(|id| tasks::get(state, id));
                self.tasks.extend(std::iter::successors(first, redo).map(|attempt| attempt.id));
            }
            Fact::TaskCreated { task, .. } | Fact::TaskEdited { task, .. } => {
                self.is_sweeping |= cycles::may_include(state, task);
            }
            Fact::LandingAbandoned { task } => self.tasks.extend([task.clone()]),
            _ => self.is_sweeping |= events::task_of(fact).is_none() && !NEUTRAL.contains(&fact.tag()),
        }
    }
}

impl Reach {
    /// The matters whose obligations `events` can have changed, or `None` if it could be any. They have been folded into
    /// `state`. `is_owed_on` tells whether anything was owed on a task before.
    pub fn of(
        &mut self,
        state: &State<'_>,
        events: &[Event],
        is_owed_on: impl Fn(&TaskId) -> bool,
    ) -> Option<BTreeSet<Matter>> {
        let mut named = Named::default();
        for event in events {
            named.note(state, &event.fact);
            if let Fact::CodeHeld { run, task } = &event.fact {
                self.holds.push((run.clone(), task.clone()));
            }
        }
        let is_sweeping = named.is_sweeping || !self.holds.is_empty();
        self.holds.retain(|(run, task)| {
            branches::hold(state, run, task.as_ref()).is_some()
                && task.as_ref().is_none_or(|id| tasks::is_open(state, id))
        });
        let mut matters = named.matters;
        for run in BTreeSet::from_iter(named.tasks.iter().map(TaskId::run)) {
            let now = placement::current_wave(state, &run);
            let before = self.waves.insert(run.clone(), now).flatten();
            if let Some(last) = before.max(now).filter(|_| before != now) {
                matters.extend(placement::live_up_to(state, &run, last).into_iter().map(Matter::Task));
            }
            matters.insert(Matter::Run(run));
        }
        for id in named.tasks {
            let now = tasks::get(state, &id).map_or(Prospect::Lost, |task| Prospect::of(&task));
            let before = self.prospects.insert(id.clone(), now).unwrap_or(Prospect::Lost);
            let is_warned_of = named.warned_of.contains(&id);
            if !is_sweeping && (before != now || is_warned_of) {
                // One of many prerequisites that is done changes nothing for a task that still waits.
                let mut dependents = prerequisites::needing(state, &id);
                if now == Prospect::Done && !is_warned_of {
                    dependents.retain(&is_owed_on);
                    dependents.extend(dependencies::freed_by(state, &id));
                }
                matters.extend(dependents.into_iter().map(Matter::Task));
            }
            matters.insert(Matter::Task(id));
        }
        (!is_sweeping).then_some(matters)
    }
}

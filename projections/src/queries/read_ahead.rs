//! Has a remote store fetch what is about to be read of many tasks, in a number of round trips that does not grow with
//! them. Each trip follows the ids that the one before it brought. A read that is missing here is still answered, by a
//! trip of its own.

use super::changes::ItemTouch;
use crate::code::branches::{Branch, Hold};
use crate::code::changes::{self, Change};
use crate::kernel::lines;
use crate::kernel::slot::{Shelf, Slot};
use crate::kernel::state::{Reads, State};
use crate::questions::{self, About, Question};
use crate::review::rounds::{self, Progress, Round, Subject, Thread};
use crate::usage::holds::Lifted;
use crate::usage::meters::Gap;
use crate::usage::totals::{Scope, Total};
use crate::work::metadata::{self, TaskMetadata};
use crate::work::placement::{self, Placement};
use crate::work::prerequisites::Dependent;
use crate::work::runs::{self, Run};
use crate::work::tasks::{self, Task};
use crate::work::warnings::{self, OnTask, Unresolved, Warning};
use crate::work::{cycles, dependencies, outputs, queues};
use daicho_journal::{RunId, Seq, TaskId};
use std::collections::BTreeSet;

fn list_run(reads: &mut Reads, id: &RunId) {
    reads.get::<Run>(id);
    reads.get::<Branch>(id);
    reads.get::<Hold>(id);
    reads.get::<Total>(Scope::Run(id.clone()));
    reads.get::<Lifted>(Scope::Run(id.clone()));
    reads.scan::<Gap>(format_args!("{id} "));
}

/// The records that are kept under the ids of these tasks and of their runs.
fn list_tasks<'a>(reads: &mut Reads, ids: impl Iterator<Item = &'a TaskId>) {
    let mut runs = BTreeSet::new();
    for id in ids {
        tasks::expect_outline(reads, id);
        reads.get::<TaskMetadata>(id);
        reads.get::<Placement>(id);
        cycles::list_reads(reads, id);
        reads.get::<OnTask>(id);
        reads.get::<Thread>(id);
        reads.get::<Change>(id);
        reads.get::<Hold>(id);
        reads.get::<Total>(Scope::Task(id.clone()));
        reads.get::<Lifted>(Scope::Task(id.clone()));
        reads.scan::<About>(format_args!("{id} "));
        runs.insert(id.run());
    }
    runs.iter().for_each(|run| list_run(reads, run));
}

/// The records that those of a task name.
fn list_links(state: &State<'_>, reads: &mut Reads, task: &Task) {
    dependencies::list_reads(reads, task);
    list_tasks(reads, task.redo_of.iter());
    let subject = Subject::Task(task.id.clone());
    (1..=rounds::thread(state, &subject).rounds).for_each(|number| reads.get::<Round>(subject.round_id(number)));
    state.get::<OnTask>(&task.id).iter().flat_map(|it| &it.0).for_each(|id| reads.get::<Warning>(id));
    state.scan::<About>(format_args!("{} ", task.id)).iter().for_each(|About(id)| reads.get::<Question>(id));
}

/// The warnings of the prerequisites, which are seldom there.
fn list_inherited(state: &State<'_>, reads: &mut Reads, tasks: &[Task]) {
    let prerequisites = BTreeSet::from_iter(tasks.iter().flat_map(|task| &task.depends_on));
    state.get_all(prerequisites).into_iter().flat_map(|OnTask(ids)| ids).for_each(|id| reads.get::<Warning>(id));
}

/// The records of all open work.
pub(crate) fn open_work(state: &State<'_>) {
    if !state.is_remote() {
        return;
    }
    state.read_ahead(|reads| {
        lines::expect_members(reads);
        reads.scan::<tasks::Open>("");
        reads.scan::<Unresolved>("");
    });
    let (ids, runs, rounds) = (state.scan::<tasks::Open>(""), runs::open_ids(state), rounds::open_ids(state));
    state.read_ahead(|reads| {
        list_tasks(reads, ids.iter().map(|it| &it.0));
        runs.iter().for_each(|id| list_run(reads, id));
        rounds.iter().for_each(|id| reads.get::<Round>(id));
        state.scan("").iter().for_each(|Unresolved(id)| reads.get::<Warning>(id));
        state.scan("").iter().for_each(|questions::Open(id)| reads.get::<Question>(id));
    });
    let (tasks, rounds) = (tasks::open(state), state.get_all::<Round>(rounds));
    let runs = state.get_all::<Run>(runs.into_iter().chain(tasks::runs_with_open_tasks(state)));
    let plans = Vec::from_iter(runs.into_iter().filter_map(|run| run.review));
    state.read_ahead(|reads| {
        tasks.iter().for_each(|task| list_links(state, reads, task));
        rounds.iter().for_each(|round| reads.get::<Thread>(round.subject.key()));
        for id in &plans {
            reads.get::<Round>(id);
            id.as_str().rsplit_once('.').iter().for_each(|(plan, _)| reads.get::<Thread>(plan));
        }
    });
    state.read_ahead(|reads| list_inherited(state, reads, &tasks));
}

fn events_of_round(round: Round) -> impl Iterator<Item = Seq> {
    let verdict = if let Progress::Answered(_, seq) = round.progress { Some(seq) } else { None };
    round.revision.text.into_iter().chain(verdict)
}

fn list_texts(state: &State<'_>, reads: &mut Reads, task: &Task) {
    let metadata = metadata::get(state, &task.id);
    reads.events([task.created, task.described].into_iter().chain(task.result).chain(task.feedback));
    reads
        .events(task.earlier.iter().copied().chain(metadata.described).chain(metadata.handoffs().map(|(seq, ..)| seq)));
    reads.events(rounds::all_on(state, &Subject::Task(task.id.clone())).into_iter().flat_map(events_of_round));
    reads.events(warnings::on_task(state, &task.id).into_iter().map(|warning| warning.raised.seq));
    reads.events(
        changes::get(state, &task.id).reported.into_iter().flat_map(|it| it.checks.into_iter().chain([it.seq])),
    );
}

/// The records and the texts of these tasks, open or not.
pub fn tasks(state: &State<'_>, tasks: &[Task]) {
    state.read_ahead(|reads| list_tasks(reads, tasks.iter().map(|task| &task.id)));
    state.read_ahead(|reads| tasks.iter().for_each(|task| list_links(state, reads, task)));
    state.read_ahead(|reads| list_inherited(state, reads, tasks));
    state.read_ahead(|reads| tasks.iter().for_each(|task| list_texts(state, reads, task)));
}

/// The same for all the tasks of a run.
pub fn of_run(state: &State<'_>, run: &RunId) {
    if state.is_remote() {
        tasks(state, &tasks::of_run(state, run));
    }
}

/// What the folds read when these tasks are all moved by one command.
pub(crate) fn changes(state: &State<'_>, moved: &[Task]) {
    let ids = || moved.iter().map(|task| &task.id);
    state.read_ahead(|reads| {
        list_tasks(reads, ids());
        queues::LINES.expect_places(reads, ids());
        placement::WAVES.expect_places(reads, ids());
        for task in moved {
            dependencies::list_reads(reads, task);
            outputs::list_reads(reads, &task.outputs);
            reads.get::<tasks::Open>(&task.id);
            reads.get::<ItemTouch>(Slot::Item(Shelf::Task, task.id.to_string()));
            reads.scan::<Dependent>(format_args!("{} ", task.id));
        }
    });
}

/// The records that are kept under the ids of these tasks.
pub fn task_ids(state: &State<'_>, ids: &[TaskId]) {
    state.read_ahead(|reads| list_tasks(reads, ids.iter()));
}

fn list_request(state: &State<'_>, reads: &mut Reads, run: &Run) {
    reads.events(run.request.into_iter().chain(run.amendments.iter().map(|amendment| amendment.seq)));
    reads.events(rounds::of_run(state, run).into_iter().flat_map(events_of_round));
}

/// The requests and the plans of these runs.
pub fn runs(state: &State<'_>, runs: &[Run]) {
    state.read_ahead(|reads| runs.iter().flat_map(|run| &run.review).for_each(|id| reads.get::<Round>(id)));
    state.read_ahead(|reads| runs.iter().for_each(|run| list_request(state, reads, run)));
}

/// The records and the texts of all open work.
pub fn overview(state: &State<'_>) {
    open_work(state);
    state.read_ahead(|reads| {
        tasks::open(state).iter().for_each(|task| list_texts(state, reads, task));
        runs::open(state).iter().for_each(|run| list_request(state, reads, run));
        reads.events(warnings::open(state).into_iter().map(|warning| warning.raised.seq));
        reads.events(questions::open(state).into_iter().map(|question| question.asked.seq));
    });
}

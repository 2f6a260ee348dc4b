//! What holds a run, a task or a review up now.

use super::code_steps;
use super::obligations::{self, Matter};
use crate::code::branches;
use crate::kernel::state::State;
use crate::questions::Question;
use crate::review::rounds::{self, Progress, Round, Subject};
use crate::usage::holds::Holds;
use crate::work::runs::Run;
use crate::work::tasks::{self, Status, Task};
use crate::work::{dependencies, placement, queues};
use daicho_journal::{RunId, TaskId, Team};

/// What holds something up, and the task or round that has to move first.
pub type Obstacle = (String, Option<Matter>);

pub fn of_run(run: &Run) -> Option<Obstacle> {
    run.waits_for()
        .map(|earlier| (format!("{} is queued behind {earlier}", run.id), Some(Matter::Run(earlier.clone()))))
}

pub fn of_budget(state: &State<'_>, task: Option<&TaskId>, runs: &[RunId]) -> Option<Obstacle> {
    Holds::of(state).on(task, runs).map(|scope| (format!("{scope} has reached its budget"), None))
}

pub fn of_question(question: &Question) -> Option<Obstacle> {
    let Question { id, asked, task, .. } = question;
    let matter = Matter::Question(id.clone(), task.clone());
    question.is_open().then(|| (format!("{} waits for the answer to {id}", asked.by), Some(matter)))
}

pub fn of_task(state: &State<'_>, team: &Team, task: &Task) -> Vec<Obstacle> {
    let id = &task.id;
    let behind = |how: &str, other: Task| {
        (format!("{id} {how} {}, which is {}", other.id, other.status), Some(Matter::Task(other.id)))
    };
    let needed = dependencies::unmet(state, task).into_iter().filter_map(|id| tasks::get(state, &id));
    let mut found: Vec<Obstacle> = needed.map(|other| behind("needs", other)).collect();
    if let Some(assignee) = task.assignee.as_ref().filter(|_| task.is_queued()) {
        let ahead = queues::line(state, assignee).into_iter().take_while(|other| other.id != *id);
        found.extend(ahead.map(|other| behind(&format!("waits in line for {assignee}, behind"), other)));
    }
    if let Some(own) = placement::get(state, id).filter(|_| !task.released && task.status != Status::InReview) {
        let is_earlier = |other: &Task| {
            other.status.is_live() && placement::get(state, &other.id).is_some_and(|it| it.wave < own.wave)
        };
        let earlier = tasks::of_run(state, &id.run()).into_iter().filter(is_earlier);
        found.extend(earlier.map(|other| behind("is in a later wave than", other)));
    }
    found.extend(
        obligations::unmet_gates(state, team, id)
            .into_iter()
            .map(|gate| (format!("{}: {}", gate.rule, gate.message), None)),
    );
    let steps = code_steps::due(state, team)
        .into_iter()
        .filter(|step| step.task().map_or(step.run() == id.run(), |own| own == id));
    found.extend(steps.map(|step| {
        let cause = branches::hold(state, &step.run(), step.task()).and_then(|hold| state.content(hold.0.seq).text);
        (
            format!(
                "daicho has yet to {}{}",
                step.describe(),
                cause.map(|cause| format!(": {cause}")).unwrap_or_default()
            ),
            None,
        )
    }));
    found
}

/// Of the rounds on these subjects, those that wait in line.
pub fn of_rounds(state: &State<'_>, subjects: &[Subject]) -> Vec<Obstacle> {
    let (waiting, active): (Vec<_>, Vec<_>) =
        rounds::pending(state).into_iter().partition(|round| round.progress == Progress::Waiting);
    let obstacle = |round: &Round| {
        let ahead = active.iter().find(|other| round.shares_line_with(other));
        let place = ahead.map(|it| format!(", behind {}", it.id)).unwrap_or_default();
        (format!("{} waits in line for {}{place}", round.id, round.reviewer), ahead.map(Matter::of_round))
    };
    waiting.iter().filter(|round| subjects.contains(&round.subject)).map(obstacle).collect()
}

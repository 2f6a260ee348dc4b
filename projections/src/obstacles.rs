//! What holds a task or a review up now.

use crate::personas::waves;
use crate::reviews::{self, Progress, Review};
use crate::tasks::{self, Status, Task};
use crate::{State, assignment, dependencies, gates};
use daicho_journal::{GateStage, Team};

/// What holds something up, and the task or review that has to move first.
pub type Obstacle = (String, Option<String>);

pub fn of_task(state: &State<'_>, team: &Team, task: &Task) -> Vec<Obstacle> {
    let id = &task.id;
    let behind = |how: &str, other: Task| {
        (format!("{id} {how} {}, which is {}", other.id, other.status), Some(other.id.to_string()))
    };
    let needed = dependencies::unmet(state, task).into_iter().filter_map(|id| tasks::get(state, &id));
    let mut found: Vec<Obstacle> = needed.map(|other| behind("needs", other)).collect();
    if let Some(assignee) = task.assignee.as_ref().filter(|_| task.is_queued()) {
        let ahead = assignment::line(state, assignee).into_iter().take_while(|other| other.id != *id);
        found.extend(ahead.map(|other| behind(&format!("waits in line for {assignee}, behind"), other)));
    }
    if let Some(own) = waves::get(state, id).filter(|_| !task.released && task.status != Status::InReview) {
        let is_earlier =
            |other: &Task| other.status.is_live() && waves::get(state, &other.id).is_some_and(|it| it.wave < own.wave);
        let earlier = tasks::of_run(state, &id.run()).into_iter().filter(is_earlier);
        found.extend(earlier.map(|other| behind("is in a later wave than", other)));
    }
    let unmet = gates::blocking(state, team, task, GateStage::Done);
    found.extend(unmet.into_iter().map(|gate| (format!("{}: {}", gate.rule, gate.message), None)));
    found
}

/// `subjects` are the ids of plans and tasks.
pub fn of_reviews(state: &State<'_>, subjects: &[String]) -> Vec<Obstacle> {
    let (waiting, active): (Vec<_>, Vec<_>) =
        reviews::pending(state).into_iter().partition(|review| matches!(review.progress, Progress::Waiting));
    let obstacle = |review: &Review| {
        let ahead = active.iter().find(|other| review.shares_line_with(other));
        let place = ahead.map(|it| format!(", behind {}", it.id)).unwrap_or_default();
        (format!("{} waits in line for {}{place}", review.id, review.reviewer), ahead.map(|it| it.id.clone()))
    };
    waiting.iter().filter(|review| subjects.iter().any(|it| it == review.subject.id())).map(obstacle).collect()
}

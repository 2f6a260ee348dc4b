//! What holds a run, a task or a review up now.

use super::code_steps::{self, CodeStep};
use super::obligations::{self, Matter};
use crate::code::branches;
use crate::kernel::state::State;
use crate::questions::Question;
use crate::review::rounds::{self, Progress, Round, Subject};
use crate::usage::holds::Holds;
use crate::work::runs::Run;
use crate::work::tasks::{self, Status, Task};
use crate::work::{dependencies, placement, queues};
use daicho_journal::{AgentId, RunId, TaskId, Team};
use std::collections::{BTreeMap, BTreeSet};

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

/// Where many tasks are shown, each names only this many of those that are ahead of it in a line or a plan.
const NAMED: usize = 3;

/// What the tasks of one answer have in common, so that it is looked up once.
struct Survey<'a> {
    state: &'a State<'a>,
    most_named: usize,
    lines: BTreeMap<AgentId, Vec<Task>>,
    /// How many are ahead of each task in its assignee's line.
    positions: BTreeMap<TaskId, usize>,
    /// The live tasks of each run that have a wave, by wave.
    waves: BTreeMap<RunId, Vec<(u32, Task)>>,
    steps: BTreeMap<Matter, Vec<CodeStep>>,
}

fn behind(task: &Task, how: &str, other: &TaskId, status: Status) -> Obstacle {
    (format!("{} {how} {other}, which is {status}", task.id), Some(Matter::Task(other.clone())))
}

impl<'a> Survey<'a> {
    fn of(state: &'a State<'a>, team: &Team, tasks: &[Task]) -> Survey<'a> {
        let agents = BTreeSet::from_iter(tasks.iter().filter(|task| task.is_queued()).flat_map(|task| &task.assignee));
        let lines = BTreeMap::from_iter(agents.into_iter().map(|agent| (agent.clone(), queues::line(state, agent))));
        let positions = lines.values().flat_map(|line| line.iter().map(|task| task.id.clone()).zip(0..)).collect();
        let in_waves = |run: RunId| {
            let live = state.get_all::<Task>(placement::live_up_to(state, &run, u32::MAX)).into_iter();
            let mut live = Vec::from_iter(live.filter_map(|task| Some((placement::get(state, &task.id)?.wave, task))));
            live.sort_by_key(|(wave, task)| (*wave, task.created));
            (run, live)
        };
        let waves = BTreeSet::from_iter(tasks.iter().map(|task| task.id.run())).into_iter().map(in_waves).collect();
        let mut steps = BTreeMap::<Matter, Vec<CodeStep>>::new();
        for step in code_steps::due(state, team) {
            steps.entry(step.task().cloned().map_or(Matter::Run(step.run()), Matter::Task)).or_default().push(step);
        }
        Survey { state, most_named: if tasks.len() > 1 { NAMED } else { usize::MAX }, lines, positions, waves, steps }
    }

    fn behind_all<'t>(&self, task: &Task, how: &str, ahead: impl ExactSizeIterator<Item = &'t Task>) -> Vec<Obstacle> {
        let more = ahead.len().saturating_sub(self.most_named);
        let rest = (more > 0).then(|| (format!("{} {how} {more} more: daicho why {0}", task.id), None));
        ahead.take(self.most_named).map(|other| behind(task, how, &other.id, other.status)).chain(rest).collect()
    }

    fn in_line(&self, task: &Task) -> Option<Vec<Obstacle>> {
        let assignee = task.assignee.as_ref().filter(|_| task.is_queued())?;
        let ahead = self.lines.get(assignee)?.iter().take(self.positions.get(&task.id).copied().unwrap_or(usize::MAX));
        Some(self.behind_all(task, &format!("waits in line for {assignee}, behind"), ahead))
    }

    fn in_waves(&self, task: &Task) -> Option<Vec<Obstacle>> {
        let own = placement::get(self.state, &task.id).filter(|_| !task.released && task.status != Status::InReview)?;
        let live = self.waves.get(&task.id.run())?;
        let earlier = &live[..live.partition_point(|(wave, _)| *wave < own.wave)];
        Some(self.behind_all(task, "is in a later wave than", earlier.iter().map(|(_, other)| other)))
    }

    fn of_step(&self, step: &CodeStep) -> Obstacle {
        let hold = branches::hold(self.state, &step.run(), step.task());
        let cause = hold.and_then(|hold| self.state.content(hold.0.seq).text).map(|cause| format!(": {cause}"));
        (format!("daicho has yet to {}{}", step.describe(), cause.unwrap_or_default()), None)
    }
}

pub fn of_tasks(state: &State<'_>, team: &Team, tasks: &[Task]) -> Vec<Obstacle> {
    let (survey, mut found) = (Survey::of(state, team, tasks), Vec::new());
    for task in tasks {
        let needs = |id: &TaskId| Some(behind(task, "needs", id, tasks::outline(state, id)?.status));
        found.extend(dependencies::unmet(state, task).iter().filter_map(needs));
        found.extend(survey.in_line(task).into_iter().chain(survey.in_waves(task)).flatten());
        let gates = obligations::unmet_gates(state, team, &task.id);
        found.extend(gates.into_iter().map(|gate| (format!("{}: {}", gate.rule, gate.message), None)));
        let matters = [Matter::Run(task.id.run()), Matter::Task(task.id.clone())];
        found.extend(matters.iter().filter_map(|it| survey.steps.get(it)).flatten().map(|step| survey.of_step(step)));
    }
    found
}

/// Of the rounds on these subjects, those that wait in line.
pub fn of_rounds(state: &State<'_>, subjects: &BTreeSet<Subject>) -> Vec<Obstacle> {
    let obstacle = |round: &Round| {
        let ahead = round.ahead(state);
        let place = ahead.as_ref().map(|it| format!(", behind {}", it.id)).unwrap_or_default();
        (format!("{} waits in line for {}{place}", round.id, round.reviewer), ahead.as_ref().map(Matter::of_round))
    };
    let waits = |round: &&Round| round.progress == Progress::Waiting && subjects.contains(&round.subject);
    rounds::pending(state).iter().filter(waits).map(obstacle).collect()
}

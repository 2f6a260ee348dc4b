//! The story of a run, task, plan or warning, and what holds it up now. `why` and the page both tell it.

use super::obligation::ObligationView;
use super::usage::UsageView;
use super::{review, task};
use crate::app::error::Result;
use daicho_journal::{AgentId, Record, Team, Timestamp, Verdict};
use daicho_projections::State;
use daicho_projections::queries::obligations::{self, Matter, Obligation};
use daicho_projections::queries::obstacles::{self, Obstacle};
use daicho_projections::queries::read_ahead;
use daicho_projections::queries::waits::Wait;
use daicho_projections::questions;
use daicho_projections::review::rounds::{self, Subject};
use daicho_projections::usage::totals::Scope;
use daicho_projections::work::tasks::{self, Status};
use daicho_projections::work::{runs, warnings};
use daicho_replay::{Engine, Storyteller, Topic};
use serde::Serialize;
use std::collections::BTreeSet;

/// Its events are left for the caller to serialise, as envelopes or as the page's rows.
#[derive(Serialize)]
pub struct StoryView {
    pub id: String,
    pub status: String,
    pub waits: Vec<WaitView>,
    pub obstacles: Vec<String>,
    pub owed: Vec<ObligationView>,
    /// Of a run, or of each attempt at a task.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub usage: Vec<UsageView>,
    #[serde(skip)]
    pub records: Vec<Record>,
}

#[derive(Serialize)]
pub struct WaitView {
    pub agent: AgentId,
    pub subject: String,
    pub from: Timestamp,
    /// `None` while the wait goes on.
    pub until: Option<Timestamp>,
    pub seconds: u64,
}

impl WaitView {
    fn of(wait: Wait, now: Timestamp) -> WaitView {
        let (from, until) = (wait.from.1, wait.until.map(|(_, at)| at));
        let seconds = until.unwrap_or(now).since(from).as_secs();
        WaitView { agent: wait.agent, subject: wait.subject.to_string(), from, until, seconds }
    }
}

/// Gives stories of one moment, and does once what they have in common.
pub struct Stories<'a> {
    pub engine: &'a Engine,
    pub team: &'a Team,
    teller: Storyteller<'a>,
    owed: Vec<Obligation>,
}

impl<'a> Stories<'a> {
    pub fn new(engine: &'a Engine, team: &'a Team) -> Result<Stories<'a>> {
        let owed = engine.read(|state, _| obligations::all(state, team))?;
        Ok(Stories { engine, team, teller: Storyteller::new(engine, team), owed })
    }

    pub fn of(&mut self, id: &str) -> Result<StoryView> {
        let (engine, team) = (self.engine, self.team);
        let topic = engine.read(|state, _| Topic::find(state, id))??;
        let story = self.teller.tell(&topic)?;
        let Present { id, status, obstacles, owed } = engine
            .read(|state, _| present(state, team, &topic, &self.owed))?
            .unwrap_or(Present { id: id.into(), status: "unknown".into(), obstacles: Vec::new(), owed: Vec::new() });
        let waits = story.waits.into_iter().map(|wait| WaitView::of(wait, engine.now())).collect();
        let owed = owed.iter().map(ObligationView::of).collect();
        let scopes = match &topic {
            Topic::Run(run) => vec![Scope::Run(run.clone())],
            Topic::Task(attempts) => attempts.iter().rev().cloned().map(Scope::Task).collect(),
            _ => Vec::new(),
        };
        let usage = engine.read(|state, _| UsageView::list(state, team, &scopes))?;
        Ok(StoryView { id, status, waits, obstacles, owed, usage, records: story.records })
    }
}

/// Where a topic stands now.
struct Present {
    id: String,
    status: String,
    obstacles: Vec<String>,
    owed: Vec<Obligation>,
}

fn present(state: &State<'_>, team: &Team, topic: &Topic, owed: &[Obligation]) -> Option<Present> {
    let (id, status, mut tasks, runs) = match topic {
        Topic::Run(id) => {
            (id.to_string(), runs::get(state, id)?.status.to_string(), tasks::of_run(state, id), vec![id.clone()])
        }
        Topic::Task(attempts) => {
            let task = tasks::get(state, attempts.first()?)?;
            let runs = Vec::from_iter((task.status == Status::Todo).then(|| task.id.run()));
            (task.id.to_string(), task::status_text(task.status, task.is_queued()), vec![task], runs)
        }
        Topic::Plan { id, runs } => {
            let review = rounds::latest(state, &Subject::Plan(id.clone()))?;
            let open = runs.iter().filter(|run| runs::get(state, run).is_some_and(|run| !run.approved));
            (id.to_string(), review::status(&review).into(), Vec::new(), open.cloned().collect())
        }
        Topic::Playbook(paths) => {
            let path = paths.first()?;
            let status =
                rounds::latest(state, &Subject::Playbook(path.clone())).map_or("archived", |round| {
                    match round.verdict() {
                        None => "in_review",
                        Some(Verdict::Ok) => "passed",
                        Some(Verdict::Revise) => "failed",
                    }
                });
            (path.clone(), status.into(), Vec::new(), Vec::new())
        }
        Topic::Question(id, _) => {
            (id.to_string(), questions::get(state, id)?.status().to_string(), Vec::new(), Vec::new())
        }
        Topic::Warning { id, .. } => {
            let warning = warnings::get(state, id)?;
            let remedies = warning.remediation.iter().filter_map(|id| tasks::get(state, id));
            (id.to_string(), warning.status.to_string(), remedies.collect(), Vec::new())
        }
    };
    read_ahead::tasks(state, &tasks);
    let (matters, subjects) = match topic {
        Topic::Plan { id, .. } => (Vec::new(), vec![Subject::Plan(id.clone())]),
        Topic::Playbook(_) => (Vec::new(), vec![Subject::Playbook(id.clone())]),
        Topic::Warning { id, .. } => (vec![Matter::Warning(id.clone())], Vec::new()),
        Topic::Run(_) | Topic::Task(_) | Topic::Question(..) => Default::default(),
    };
    let (mut matters, mut subjects) = (BTreeSet::from_iter(matters), BTreeSet::from_iter(subjects));
    for run in runs.iter().filter_map(|run| runs::get(state, run)) {
        subjects.extend(rounds::of_run(state, &run).map(|round| round.subject));
        matters.insert(Matter::Run(run.id));
    }
    for task in &tasks {
        matters.insert(Matter::Task(task.id.clone()));
        matters.extend(warnings::on_task(state, &task.id).into_iter().map(|warning| Matter::Warning(warning.id)));
        subjects.insert(Subject::Task(task.id.clone()));
    }

    let redone = tasks.iter().filter(|_| matches!(topic, Topic::Task(_))).filter_map(|task| task.redone_as.as_ref());
    let mut found: Vec<Obstacle> =
        redone.map(|newer| (format!("it was redone as {newer}: daicho why {newer}"), None)).collect();
    tasks.retain(|task| task.status.is_live());
    found.extend(obstacles::of_tasks(state, team, &tasks));
    found.extend(runs.iter().filter_map(|run| obstacles::of_run(&runs::get(state, run)?)));
    let open = Vec::from_iter(
        runs.iter().filter(|id| runs::get(state, id).is_some_and(|run| !run.status.has_ended())).cloned(),
    );
    let mut budgets = Vec::from_iter(tasks.iter().filter_map(|task| obstacles::of_budget(state, Some(&task.id), &[])));
    budgets.extend(open.chunks(1).filter_map(|run| obstacles::of_budget(state, None, run)));
    budgets.dedup();
    found.extend(budgets);
    let asked = match topic {
        Topic::Run(run) => questions::of_run(state, run),
        Topic::Task(attempts) => questions::of_task(state, attempts.first()?),
        Topic::Question(id, _) => Vec::from_iter(questions::get(state, id)),
        _ => Vec::new(),
    };
    found.extend(asked.iter().filter_map(obstacles::of_question));
    found.extend(obstacles::of_rounds(state, &subjects));
    let (obstacles, first): (Vec<String>, Vec<Option<Matter>>) = found.into_iter().unzip();
    for matter in first.into_iter().flatten() {
        subjects.extend(matter.task().cloned().map(Subject::Task));
        matters.insert(matter);
    }
    let mut owed = owed.to_vec();
    owed.retain(|it| {
        matters.contains(&it.subject) || matches!(&it.subject, Matter::Round(_, subject) if subjects.contains(subject))
    });
    Some(Present { id, status, obstacles, owed })
}

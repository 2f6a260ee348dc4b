//! What the page shows, put together from the views that the commands give. Each is of the moment that the workspace's
//! engine is set to.

use super::events::{self, Row};
use crate::app::error::{CommandError, Result};
use crate::app::view::to_json;
use crate::app::views::change::FileView;
use crate::app::views::digest::{self, RunDigest, selection};
use crate::app::views::needs::NeedView;
use crate::app::views::obligation::Reader;
use crate::app::views::run::RunView;
use crate::app::views::run_detail::RunDetailView;
use crate::app::views::status::{Alarm, StatusView};
use crate::app::views::story::{Stories, StoryView};
use crate::app::views::task_detail::TaskDetailView;
use crate::app::{config, data};
use daicho_adapters::Workspace;
use daicho_adapters::code::Code;
use daicho_journal::{GitId, RunId, Seq, Timestamp};
use daicho_projections::State;
use daicho_projections::attention::needs;
use daicho_projections::work::{runs, tasks};
use daicho_replay::{Engine, Topic};
use serde::Serialize;
use serde_json::Value;

/// How many runs under way, and how many that have ended, get their account on the overview.
const OPEN_RUNS: usize = 24;
const ENDED_RUNS: usize = 5;
/// How many of a story's latest events are told.
const TOLD: usize = 400;
const DIFF_BYTES: usize = 200_000;
const CHOICES: usize = 30;

/// An answer, with the moment that it is of.
#[derive(Serialize)]
struct Dated<T> {
    seq: Seq,
    /// The time up to which waits are counted.
    now: Timestamp,
    #[serde(flatten)]
    answer: T,
}

pub fn dated(engine: &Engine, answer: impl Serialize) -> Result<Value> {
    Ok(to_json(&Dated { seq: engine.head()?, now: engine.now(), answer }))
}

#[derive(Serialize)]
pub struct Overview {
    status: StatusView,
    needs: Vec<NeedView>,
    /// What `status` warns of that is not in the journal.
    alarms: Vec<Alarm>,
    /// The digests of the runs under way, and then of those that ended last.
    runs: Vec<RunDigest>,
    #[serde(skip)]
    pub run_ids: Vec<RunId>,
}

impl Overview {
    pub fn of(workspace: &Workspace) -> Result<Overview> {
        let (engine, team) = (&workspace.engine, workspace.team()?);
        let is_past = engine.past_time().is_some();
        let here = if is_past { None } else { Some((config::drift(workspace, &team), engine.machines()?)) };
        let (status, needs, run_ids) = engine.read(|state, seq| {
            let status = match here {
                Some((drift, hosts)) => StatusView::current(state, seq, Reader::Operator, drift, &hosts),
                None => StatusView::past(state, seq, Reader::Operator),
            };
            let needs = needs::all(state, &team).iter().map(|need| NeedView::of(state, &team, need)).collect();
            let open = selection::under_way(state).into_iter().take(OPEN_RUNS);
            let ended = runs::lately_ended(state).into_iter().rev().take(ENDED_RUNS).map(|run| run.id);
            (status, needs, Vec::from_iter(open.chain(ended)))
        })?;
        let notifier = if is_past { None } else { status.notifier_problem(workspace) };
        let alarms = status.alarms.iter().cloned().chain(notifier).collect();
        Ok(Overview { status, needs, alarms, runs: digest::of_runs(engine, &team, &run_ids)?, run_ids })
    }
}

/// A run, task, plan, question, warning or playbook.
#[derive(Serialize)]
pub struct Subject {
    why: StoryView,
    /// The events of `why`.
    pub events: Vec<Row>,
    /// How many earlier ones are left out.
    untold: usize,
    task: Option<TaskDetailView>,
    run: Option<RunDetailView>,
    digest: Option<RunDigest>,
}

impl Subject {
    pub fn of(stories: &mut Stories<'_>, id: &str) -> Result<Subject> {
        let (engine, team, mut why) = (stories.engine, stories.team, stories.of(id)?);
        let untold = why.records.len().saturating_sub(TOLD);
        let events = events::of_story(engine, team, why.records.drain(untold..))?;
        let (task, run) = engine.read(|state, _| match Topic::find(state, id) {
            Ok(Topic::Task(attempts)) => {
                let task = attempts.first().and_then(|id| tasks::get(state, id));
                (task.map(|task| TaskDetailView::of(state, team, task)), None)
            }
            Ok(Topic::Run(id)) => (None, runs::get(state, &id).map(|run| (RunDetailView::of(state, team, &run), id))),
            _ => (None, None),
        })?;
        let (run, id) = run.unzip();
        let digest = id.map(|id| digest::of_runs(engine, team, &[id])).transpose()?.and_then(|mut one| one.pop());
        Ok(Subject { why, events, untold, task, run, digest })
    }
}

/// What `task diff` gave while one report stood.
#[derive(Serialize)]
pub struct Diff {
    tree: GitId,
    files: Vec<FileView>,
    pub diff: String,
    /// The bytes that there was no room for.
    left_out: usize,
}

impl Diff {
    pub fn of(workspace: &Workspace, task: &str, result: Seq) -> Result<Diff> {
        let task = workspace.engine.read(|state, _| tasks::find(state, task, None))??;
        let code = Code::open(workspace, data::CATALOG)?.ok_or_else(config::no_code)?;
        let missing = || {
            let message = format!("event {result} reports no change of {}", task.id);
            CommandError::input("unknown_id", message, format!("see its reports: daicho why {}", task.id))
        };
        let found = code.reported_diff(&task, result)?.ok_or_else(missing)?;
        let (shown, rest) = found.text.split_at(found.text.floor_char_boundary(DIFF_BYTES));
        let (diff, left_out) = (shown.into(), rest.len());
        Ok(Diff { diff, left_out, tree: found.tree, files: found.files.into_iter().map(FileView::of).collect() })
    }
}

/// Something that has a story, and that a typed word may mean.
#[derive(Serialize)]
pub struct Choice {
    id: String,
    title: Option<String>,
    status: Option<String>,
}

pub fn choices(state: &State<'_>, typed: &str) -> Vec<Choice> {
    let of_task = |task: tasks::Task| Choice {
        id: task.id.to_string(),
        title: Some(state.content(task.described).headline().into()),
        status: Some(task.status.to_string()),
    };
    let meant = |typed: &String| {
        let named: Vec<Choice> = tasks::named(state, typed).into_iter().rev().take(CHOICES).map(of_task).collect();
        if !named.is_empty() {
            return Some(named);
        }
        let title = runs::find(state, typed).ok().map(|run| RunView::of(state, &run).title);
        Topic::find(state, typed).ok().map(|_| vec![Choice { id: typed.clone(), title, status: None }])
    };
    [typed.into(), typed.to_uppercase(), typed.to_lowercase()].iter().find_map(meant).unwrap_or_default()
}

//! The answers that a server would give, to embed in a page that has none.

use super::answers::{Diff, Overview, Subject, dated};
use super::events::{self, Row};
use super::past::Past;
use super::pulse::{Pulse, Verification};
use super::team::{TeamRecord, WhatIf};
use crate::app::error::Result;
use crate::app::view::to_json;
use crate::app::views::story::Stories;
use daicho_adapters::Workspace;
use daicho_journal::{Fact, RunId, Seq};
use daicho_projections::queries::obligations::{self, Matter};
use daicho_projections::review::rounds::{self, Subject as Reviewed};
use daicho_projections::work::{runs, tasks, warnings};
use daicho_projections::{State, questions};
use daicho_replay::Query;
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// How many past moments it holds at most. Each takes a pass over the journal for the team's figures, so a long journal
/// gets only as many as keep those passes within `PASSES` events.
const MOMENTS: u64 = 16;
const PASSES: u64 = 2_000_000;
/// The diffs of the latest reports are held until they add up to this.
const DIFF_BYTES: usize = 4_000_000;

#[derive(Serialize)]
pub struct Snapshot {
    pub pulse: Pulse,
    /// The last event that is left out.
    pub floor: Seq,
    pub events: Vec<Row>,
    /// The oldest first, and the present last.
    moments: Vec<Answers>,
    /// By the event of the result.
    diffs: BTreeMap<u64, Value>,
    pool: Vec<Value>,
}

/// Each is an answer, or the error in its place.
#[derive(Serialize)]
struct Answers {
    seq: Seq,
    overview: Value,
    team: Value,
    subjects: BTreeMap<String, Value>,
}

/// Moments and stories have much in common, so each object in a list is kept once, and `{"@": INDEX}` stands for it.
#[derive(Default)]
struct Pool {
    objects: Vec<Value>,
    places: HashMap<String, usize>,
}

impl Pool {
    fn share(&mut self, value: &mut Value) {
        match value {
            Value::Object(entries) => entries.values_mut().for_each(|entry| self.share(entry)),
            Value::Array(items) => items.iter_mut().filter(|item| item.is_object()).for_each(|item| {
                let place = *self.places.entry(item.to_string()).or_insert_with(|| {
                    self.objects.push(item.take());
                    self.objects.len() - 1
                });
                *item = json!({"@": place});
            }),
            _ => {}
        }
    }

    fn keep(&mut self, answer: Result<Value>) -> Value {
        let mut value = answer.unwrap_or_else(|failure| to_json(&failure.view()));
        self.share(&mut value);
        value
    }
}

/// An id with a story, after the run that it is of, so that a run's stories are told together.
type Wanted = (Option<RunId>, String);

fn begun_by(fact: &Fact) -> Option<Wanted> {
    Some(match fact {
        Fact::RunOpened { run, .. } | Fact::RunImplied { run } => (Some(run.clone()), run.to_string()),
        Fact::PlanSubmitted { plan, runs, .. } => (runs.first().cloned(), plan.to_string()),
        Fact::TaskCreated { task, .. } => (Some(task.run()), task.to_string()),
        Fact::WarningRaised { warning, .. } => (None, warning.to_string()),
        Fact::QuestionAsked { question, .. } => (None, question.to_string()),
        Fact::PlaybookSubmitted { playbook, .. } => (None, playbook.clone()),
        _ => return None,
    })
}

/// Whatever the overview links to.
fn on_overview(state: &State<'_>, stories: &Stories<'_>, shown: &[RunId]) -> Vec<Wanted> {
    let mut wanted: Vec<Wanted> = Vec::new();
    wanted.extend(tasks::open(state).into_iter().map(|task| (Some(task.id.run()), task.id.to_string())));
    wanted.extend(warnings::open(state).into_iter().map(|warning| (None, warning.id.to_string())));
    wanted.extend(questions::open(state).into_iter().map(|question| (None, question.id.to_string())));
    for run in shown.iter().filter_map(|id| runs::get(state, id)).chain(runs::open(state)) {
        wanted.extend(rounds::of_run(state, &run).map(|plan| (Some(run.id.clone()), plan.subject.id().into())));
        wanted.push((Some(run.id.clone()), run.id.to_string()));
    }
    let playbooks = obligations::all(state, stories.team).into_iter().filter_map(|owed| match owed.subject {
        Matter::Round(_, Reviewed::Playbook(path)) => Some((None, path)),
        _ => None,
    });
    wanted.extend(playbooks);
    wanted
}

impl Answers {
    fn of(workspace: &Workspace, mut wanted: BTreeSet<Wanted>, pool: &mut Pool) -> Result<Answers> {
        let (engine, seq, overview) = (&workspace.engine, workspace.engine.head()?, Overview::of(workspace));
        let shown = overview.as_ref().map(|overview| overview.run_ids.clone()).unwrap_or_default();
        let (team, mut subjects) = (workspace.team().unwrap_or_default(), BTreeMap::new());
        // Of a damaged journal, the report still holds the events, and the overview's error says what is wrong.
        if let Ok(mut stories) = Stories::new(engine, &team) {
            wanted.extend(engine.read(|state, _| on_overview(state, &stories, &shown)).unwrap_or_default());
            // A task is drawn among those of its run.
            wanted.extend(Vec::from_iter(
                wanted.iter().filter_map(|(run, _)| Some((run.clone(), run.as_ref()?.to_string()))),
            ));
            for (_, id) in wanted {
                let subject = Subject::of(&mut stories, &id).and_then(|subject| dated(engine, subject));
                subjects.insert(id, pool.keep(subject));
            }
        }
        let team = TeamRecord::of(workspace).and_then(|record| Ok(to_json(&record.answer(&WhatIf::default())?)));
        let overview = pool.keep(overview.and_then(|overview| dated(engine, overview)));
        Ok(Answers { seq, overview, team: pool.keep(team), subjects })
    }
}

/// Ends of commands, evenly spread, and without the last.
fn past_moments(events: &[Row], head: Seq) -> Vec<Seq> {
    let ends: Vec<Seq> = events.iter().filter(|row| row.seq == row.end && row.seq < head).map(|row| row.seq).collect();
    let most = (PASSES / head.0.max(1)).clamp(1, MOMENTS) as usize;
    ends.iter().copied().step_by(ends.len().div_ceil(most).max(1)).collect()
}

/// `redact` does not reach git, so a diff could show a secret that the journal no longer has.
fn may_have_redacted(workspace: &Workspace) -> bool {
    let (query, mut found) =
        (Query { kinds: vec!["content.redacted".into()], limit: Some(1), ..Query::default() }, false);
    let searched = workspace.engine.search(&query, |_| {
        found = true;
        Ok(())
    });
    found || searched.is_err()
}

fn diffs(workspace: &Workspace, events: &[Row]) -> BTreeMap<u64, Value> {
    let (mut diffs, mut bytes) = (BTreeMap::new(), 0);
    if may_have_redacted(workspace) {
        return diffs;
    }
    for fact in events.iter().rev().filter_map(|row| row.fact.as_ref()) {
        if let (Fact::ChangeReported { task, result, .. }, true) = (fact, bytes < DIFF_BYTES) {
            let diff = Diff::of(workspace, task.as_str(), *result).inspect(|diff| bytes += diff.diff.len());
            diffs.insert(result.0, diff.map_or_else(|failure| to_json(&failure.view()), |diff| to_json(&diff)));
        }
    }
    diffs
}

impl Snapshot {
    /// With the `last` latest events.
    pub fn of(workspace: &Workspace, last: u64) -> Result<Snapshot> {
        let (engine, newest) = (&workspace.engine, workspace.engine.last()?);
        let head = newest.as_ref().map(|head| head.seq).unwrap_or_default();
        let (proof, floor) = (Verification::of(workspace), Seq(head.0.saturating_sub(last)));
        let events = events::between(engine, floor, head)?;
        let (mut past, mut pool, mut moments) = (Past::open(&workspace.root)?, Pool::default(), Vec::new());
        for seq in past_moments(&events, head) {
            // The past ends at an event that cannot be read.
            let Ok(then) = past.at(seq) else { break };
            moments.push(Answers::of(then, BTreeSet::new(), &mut pool)?);
        }
        let begun = events.iter().filter_map(|row| begun_by(row.fact.as_ref()?)).collect();
        moments.push(Answers::of(workspace, begun, &mut pool)?);
        let pulse = Pulse::of(workspace, newest, Some(proof), &engine.actors(Some(floor)).unwrap_or_default());
        Ok(Snapshot { pulse, floor, diffs: diffs(workspace, &events), events, moments, pool: pool.objects })
    }
}

//! Runs: a request, its plan and its tasks.

use crate::reviews::{self, Review};
use crate::rules::Rule;
use crate::slots::{self, Slot};
use crate::state::{Counter, Stored};
use crate::turn::require_text;
use crate::{Decided, DecisionContext, Origin, Rejection, Stamp, State, Violation, inbox, roster, tasks};
use daicho_journal::{AgentId, Content, Event, Fact, Role, RunId, Seq, Timestamp, Verdict, words};
use serde::{Deserialize, Serialize};

const ENDED_KEPT: usize = 20;

words! {
    RunStatus { Pending = "pending", InProgress = "in_progress", Paused = "paused", Done = "done", Cancelled = "cancelled" }
}

impl RunStatus {
    pub fn has_ended(self) -> bool {
        matches!(self, RunStatus::Done | RunStatus::Cancelled)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub status: RunStatus,
    pub opened: Stamp,
    pub requested_at: Timestamp,
    /// The event that holds the request. A run known only from a task or plan that names it has none.
    pub request: Option<Seq>,
    /// The review of the latest plan that covers it.
    pub review: Option<String>,
    pub tasks: u32,
    /// The latest change to the run or one of its tasks.
    pub changed: Stamp,
}

impl Stored for Run {
    const TABLE: &str = "run";
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Index {
    /// Those with a request or a plan, oldest first.
    open: Vec<RunId>,
    ended: Vec<RunId>,
    count: usize,
}

impl Stored for Index {
    const TABLE: &str = "runs";
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    let (id, status) = match &event.fact {
        Fact::RunOpened { run, original_at } => return fold_opening(state, event, run, Some(*original_at)),
        Fact::RunImplied { run } => return fold_opening(state, event, run, None),
        Fact::RunEdited { run } => {
            state.change(run, |run: &mut Run| run.request = Some(event.seq));
            return slots::touch(state, event, Slot::Runs);
        }
        Fact::ReviewRequested { review, runs, .. } => {
            return runs.iter().for_each(|id| update(state, event, id, |run| run.review = Some(review.clone())));
        }
        Fact::RunStarted { run } => (run, RunStatus::InProgress),
        Fact::RunPaused { run } => (run, RunStatus::Paused),
        Fact::RunClosed { run } => (run, RunStatus::Done),
        Fact::RunCancelled { run } => (run, RunStatus::Cancelled),
        _ => return,
    };
    update(state, event, id, |run| run.status = status);
    slots::touch(state, event, Slot::Runs);
}

fn fold_opening(state: &mut State<'_>, event: &Event, id: &RunId, requested: Option<Option<Timestamp>>) {
    let stamp = Stamp::of(event);
    if get(state, id).is_none() {
        let (opened, changed, status) = (stamp.clone(), stamp.clone(), RunStatus::Pending);
        let requested_at = event.at;
        let run = Run { id: id.clone(), status, opened, requested_at, request: None, review: None, tasks: 0, changed };
        state.put(id, &run);
        state.upsert("", |index: &mut Index| index.count += 1);
        Counter::note(state, Run::TABLE, id.as_str());
    }
    if let Some(original_at) = requested {
        update(state, event, id, |run| {
            if run.status.has_ended() {
                (run.status, run.review, run.tasks) = (RunStatus::Pending, None, 0);
            }
            (run.opened, run.request, run.requested_at) = (stamp, Some(event.seq), original_at.unwrap_or(event.at));
        });
        slots::touch(state, event, Slot::Runs);
    }
}

fn update(state: &mut State<'_>, event: &Event, id: &RunId, change: impl FnOnce(&mut Run)) {
    let Some(mut run) = get(state, id) else { return };
    change(&mut run);
    run.changed = Stamp::of(event);
    state.put(id, &run);
    state.upsert("", |index: &mut Index| {
        index.ended.retain(|other| other != id);
        if run.status.has_ended() {
            index.open.retain(|other| other != id);
            index.ended.push(id.clone());
            index.ended.drain(..index.ended.len().saturating_sub(ENDED_KEPT));
        } else if (run.request.is_some() || run.review.is_some()) && !index.open.contains(id) {
            index.open.push(id.clone());
        }
    });
}

pub fn get(state: &State<'_>, id: &RunId) -> Option<Run> {
    state.get(id)
}

pub fn open(state: &State<'_>) -> Vec<Run> {
    state.get::<Index>("").unwrap_or_default().open.iter().filter_map(|id| get(state, id)).collect()
}

pub fn count(state: &State<'_>) -> usize {
    state.get::<Index>("").unwrap_or_default().count
}

pub fn lately_ended(state: &State<'_>) -> Vec<Run> {
    state.get::<Index>("").unwrap_or_default().ended.iter().filter_map(|id| get(state, id)).collect()
}

pub fn all(state: &State<'_>) -> Vec<Run> {
    let mut runs: Vec<Run> = state.scan("");
    runs.sort_by_key(|run| run.opened.seq);
    runs
}

pub fn find(state: &State<'_>, typed: &str) -> Decided<Run> {
    state.get(typed).ok_or_else(|| {
        let open = open(state);
        let hint = match roster::closest(typed, open.iter().map(|run| run.id.as_str())) {
            Some(id) => format!("did you mean `{id}`? `daicho run list` shows them all"),
            None => "`daicho run list` shows the runs, and `daicho run new \"TEXT\"` opens one".into(),
        };
        Rejection::invalid("unknown_run", format!("there is no run {typed:?}"), hint)
    })
}

impl Run {
    pub fn plan_review(&self, state: &State<'_>) -> Option<Review> {
        reviews::get(state, self.review.as_deref()?)
    }

    /// Whether its latest plan, and no earlier one, got `ok`.
    pub fn is_approved(&self, state: &State<'_>) -> bool {
        self.plan_review(state).is_some_and(|review| review.verdict() == Some(Verdict::Ok))
    }

    pub(crate) fn require_open(&self) -> Decided<()> {
        if self.status.has_ended() {
            let message = format!("run {} is {}", self.id, self.status);
            return Err(Rejection::invalid("run_ended", message, "open a new one: daicho run new \"TEXT\""));
        }
        Ok(())
    }
}

/// The only one of `candidates`, or the ad-hoc run if there is none.
pub(crate) fn only(candidates: &[Run]) -> Decided<RunId> {
    match candidates {
        [] => Ok(RunId::adhoc()),
        [run] => Ok(run.id.clone()),
        several => {
            let ids: Vec<&str> = several.iter().map(|run| run.id.as_str()).collect();
            let message = format!("several runs are open: {}", ids.join(", "));
            Err(Rejection::invalid(
                "ambiguous_run",
                message,
                format!("say which, as in `--run {}`", ids[ids.len() - 1]),
            ))
        }
    }
}

/// Makes sure that a run exists for a task or plan to belong to.
pub(crate) fn imply(ctx: &mut DecisionContext<'_>, run: &RunId) {
    match get(&ctx.state, run) {
        None => ctx.emit_as_system(Fact::RunImplied { run: run.clone() }),
        Some(adhoc) if *run == RunId::adhoc() && adhoc.status.has_ended() => {
            ctx.emit_as_system(Fact::RunStarted { run: run.clone() });
        }
        Some(_) => {}
    }
}

/// A command that works on a pending run starts it. A team that edits its files does that itself.
pub(crate) fn start(ctx: &mut DecisionContext<'_>, run: &RunId) {
    let pending = get(&ctx.state, run).is_some_and(|run| run.status == RunStatus::Pending);
    if pending && ctx.origin() == Origin::Command {
        ctx.emit_as_system(Fact::RunStarted { run: run.clone() });
    }
}

/// The next id of the team's series. `taken` are ids in use that the journal may not know.
pub fn next_id(ctx: &DecisionContext<'_>, taken: &[String]) -> Decided<RunId> {
    let date = ctx.zone().local(ctx.now).format("%Y%m%d").to_string();
    let series = ctx.team.run_ids.replace("{date}", &date).replace("{n}", "");
    let after = |id: &String| Some(u64::from(id.strip_prefix(&series)?.parse::<u32>().ok()?) + 1);
    let number = taken.iter().filter_map(after).fold(Counter::next(&ctx.state, Run::TABLE, &series), u64::max);
    let id = format!("{series}{number:03}");
    id.parse().map_err(|bad| Rejection::invalid("bad_id", format!("{bad}"), "mend `run_ids` in daicho.yaml"))
}

pub fn new(ctx: &mut DecisionContext<'_>, id: Option<RunId>, request: Content) -> Decided<()> {
    require_text("the request", request.text.as_deref(), "daicho run new \"TEXT\"")?;
    let run = id.map_or_else(|| next_id(ctx, &[]), Ok)?;
    if get(&ctx.state, &run).is_some() {
        return Err(Rejection::invalid("run_exists", format!("run {run} exists"), "leave out `--id` to get a new one"));
    }
    ctx.emit(Fact::RunOpened { run, original_at: None }, request);
    Ok(())
}

/// Ends a run as done or cancelled, and with it whatever of it is still open.
pub fn close(ctx: &mut DecisionContext<'_>, run: &Run, cancel: bool, note: Content) -> Decided<()> {
    run.require_open()?;
    let id = &run.id;
    if ctx.me() != run.opened.by {
        roster::require_role(ctx, &[Role::Lead, Role::Manager], "close a run", |violation| violation.on_run(id));
    }
    let open: Vec<_> = tasks::open(&ctx.state).into_iter().filter(|task| task.id.run() == *id).collect();
    let fact = if cancel { Fact::RunCancelled { run: id.clone() } } else { Fact::RunClosed { run: id.clone() } };
    if ctx.origin() == Origin::Import {
        ctx.emit(fact, note);
        return Ok(());
    }
    let live: Vec<&str> = open.iter().filter(|task| task.status.is_live()).map(|task| task.id.as_str()).collect();
    if !cancel && !live.is_empty() {
        let message = format!("run {id} still has open tasks: {}", live.join(", "));
        let hint = format!("let them end, or give the run up: daicho run close {id} --cancel");
        ctx.violation(Rule::OpenTasks, |rule| Violation::new(rule, message, hint).on_run(id));
    }
    let summary = note.text.clone().unwrap_or_default();
    ctx.emit(fact, note);
    ctx.speaking_as(AgentId::system(), |ctx| {
        tasks::cancel_all(ctx, open.iter().filter(|task| task.status.is_live()), None);
        if let Some(review) = run.plan_review(&ctx.state)
            && review.runs.iter().all(|run| get(&ctx.state, run).is_none_or(|run| run.status.has_ended()))
        {
            reviews::withdraw(ctx, &review);
            reviews::advance(ctx);
        }
    });
    open.iter().for_each(|task| tasks::tell_of_cancellation(ctx, task));
    if ctx.origin() == Origin::Command && run.request.is_some() && run.opened.by != ctx.me() {
        let phrase = if cancel { "run-cancelled" } else { "run-closed" };
        let text = ctx.say(phrase, &[("run", id), ("by", &ctx.me()), ("summary", &summary)]);
        inbox::tell(ctx, &run.opened.by, "run_closed", None, text.trim_end().into());
    }
    Ok(())
}

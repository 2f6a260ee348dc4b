//! The presets in which one agent acts as all the others, and every piece of work leaves files behind.

use crate::play::Play;
use crate::script::{answer, ask, create, on_task, report, request};
use daicho_journal::{Content, Outcome, RunId, TaskId, Verdict};
use daicho_projections::work::metadata::TaskAnnotations;
use daicho_projections::work::tasks::Status;
use daicho_projections::work::{self, runs};
use daicho_projections::{personas, review};
use daicho_replay::Result;

pub const ORCHESTRATOR: &str = "orchestrator";
const PERSONA: &str = "generalist_v1";

pub const COORDINATOR: &str = "coordinator";
const MAKERS: [&str; 3] = ["frontend/ui-designer", "backend/api-architect", "backend/db-specialist"];
const CRITICS: [&str; 2] = ["qa-review-guild/code-critic", "qa-review-guild/test-architect"];

fn work_on(play: &mut Play, task: &TaskId, host: &str, name: &str) -> Result<()> {
    let gist = Content::text(play.text(4..12));
    on_task(play, name, task, |ctx, task| work::declare(ctx, Some(task), "implement", (None, None), gist))?;
    if play.chance(20) {
        ask(play, host, name)?;
    }
    (0..play.dice.usize(1..4)).try_for_each(|_| play.spend(host))
}

fn started_subtask(play: &mut Play, run: &RunId) -> Result<TaskId> {
    let task = create(play, ORCHESTRATOR, run, Some(PERSONA))?;
    on_task(play, PERSONA, &task, work::claim).map(|()| task)
}

pub fn evolved_run(play: &mut Play) -> Result<()> {
    let run = request(play)?;
    for _ in 0..play.dice.usize(2..7) {
        let task = started_subtask(play, &run)?;
        work_on(play, &task, ORCHESTRATOR, PERSONA)?;
        let outcome = if play.chance(6) { Outcome::Failed } else { Outcome::Done };
        report(play, &task, PERSONA, outcome)?;
    }
    play.act(ORCHESTRATOR, |ctx| personas::evolve(ctx, &runs::find(&ctx.state, run.as_str())?, false))?;
    ["operator", ORCHESTRATOR].iter().try_for_each(|name| play.read_inbox(name))
}

/// A run with three free tasks.
pub fn open_run(play: &mut Play) -> Result<()> {
    let run = request(play)?;
    (0..3).try_for_each(|_| create(play, ORCHESTRATOR, &run, None).map(drop))
}

fn hand_off(play: &mut Play, task: &TaskId, (from, to): (&str, &str), status: Status) -> Result<()> {
    let memo = play.text(10..40);
    on_task(play, from, task, |ctx, task| work::hand_off(ctx, task, to, &memo, "continue", Some(status)))
}

fn handed_task(play: &mut Play, maker: &str) -> Result<TaskId> {
    let task = create(play, COORDINATOR, &RunId::adhoc(), None)?;
    on_task(play, COORDINATOR, &task, |ctx, task| {
        let mut annotations = TaskAnnotations::of(&ctx.state, &task.id);
        annotations.set_flag(&ctx.team, "qa_review", true)?;
        work::annotate(ctx, &task.id, annotations);
        Ok(())
    })?;
    hand_off(play, &task, (COORDINATOR, maker), Status::InProgress).map(|()| task)
}

/// Its file is not archived, which is the harder case.
pub fn closed_task(play: &mut Play) -> Result<()> {
    let mut holder = MAKERS[play.dice.usize(..MAKERS.len())];
    let task = &handed_task(play, holder)?;
    work_on(play, task, COORDINATOR, holder)?;
    for critic in CRITICS {
        hand_off(play, task, (holder, critic), Status::InReview)?;
        holder = critic;
    }
    let approval = answer(Verdict::Ok, play.text(8..40));
    play.act(holder, |ctx| review::give_verdict(ctx, task.as_str(), approval))?;
    on_task(play, COORDINATOR, task, |ctx, task| work::close_task(ctx, task, Content::NONE))?;
    ["operator", COORDINATOR].iter().try_for_each(|name| play.read_inbox(name))
}

pub fn open_tasks(play: &mut Play) -> Result<()> {
    MAKERS.iter().try_for_each(|maker| handed_task(play, maker).map(drop))
}

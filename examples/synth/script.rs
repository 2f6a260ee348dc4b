//! What the team does: runs from request to close, and the work that is left open at the end.

use crate::code;
use crate::play::{Play, agent};
use daicho_journal::{Content, Level, Outcome, RunId, TaskId, Verdict};
use daicho_projections::questions::{self, Asking, Fallback};
use daicho_projections::review::Plan;
use daicho_projections::review::{self, verdicts};
use daicho_projections::work::placement::Placement;
use daicho_projections::work::results::{self, Grade};
use daicho_projections::work::tasks::{self, Task};
use daicho_projections::work::{self, Alarm, Draft, runs, warnings};
use daicho_projections::{Decided, DecisionContext};
use daicho_replay::Result;
use std::time::Duration;

const WORKERS: [&str; 3] = ["worker1", "worker2", "worker3"];
const DOMAINS: [&str; 4] = ["backend", "frontend", "testing", "docs"];

pub fn on_task<T>(
    play: &mut Play,
    name: &str,
    task: &TaskId,
    decide: impl FnOnce(&mut DecisionContext<'_>, &Task) -> Decided<T>,
) -> Result<T> {
    play.act(name, |ctx| decide(ctx, &tasks::find(&ctx.state, task.as_str(), None)?))
}

pub fn answer(verdict: Verdict, comment: String) -> verdicts::Answer {
    let content = Content { comments: vec![comment], ..Content::NONE };
    verdicts::Answer { verdict, content, label: None, original_at: None }
}

/// Whether the reviewer says `ok`.
fn judge(play: &mut Play, subject: &str, may_send_back: bool) -> Result<bool> {
    play.wake("reviewer")?;
    let verdict = if may_send_back && play.chance(20) { Verdict::Revise } else { Verdict::Ok };
    let answer = answer(verdict, play.text(8..40));
    play.act("reviewer", |ctx| review::give_verdict(ctx, subject, answer))?;
    play.spend("reviewer")?;
    Ok(verdict == Verdict::Ok)
}

pub fn request(play: &mut Play) -> Result<RunId> {
    let request = Content::text(play.text(20..80));
    play.act("operator", |ctx| {
        let run = work::next_run_id(ctx, &[])?;
        work::open_run(ctx, Some(run.clone()), request).map(|()| run)
    })
}

fn planned_run(play: &mut Play) -> Result<RunId> {
    let run = request(play)?;
    for round in 0.. {
        play.wake("lead")?;
        let plan = Plan { text: play.text(100..400), ..Default::default() };
        play.act("lead", |ctx| review::submit_plan(ctx, plan, &[run.to_string()], None))?;
        play.spend("lead")?;
        if judge(play, run.as_str(), round < 2)? {
            break;
        }
    }
    Ok(run)
}

pub fn create(play: &mut Play, lead: &str, run: &RunId, to: Option<&str>) -> Result<TaskId> {
    let content = Content { title: Some(play.text(3..7)), ..Content::text(play.text(20..90)) };
    let draft = Draft { run: Some(run.to_string()), content, ..Draft::default() };
    let domain = play.dice.choice(DOMAINS).map(String::from);
    play.act(lead, |ctx| {
        let task = work::create_task(ctx, draft)?;
        work::place(ctx, &task.id, Placement { domain, ..Placement::default() });
        to.map_or(Ok(()), |to| work::assign(ctx, &task, to)).map(|()| task.id)
    })
}

fn start(play: &mut Play, task: &TaskId, worker: &str) -> Result<()> {
    code::take_steps(play, true)?;
    play.wake(worker)?;
    on_task(play, worker, task, work::claim)?;
    let gist = Content::text(play.text(4..12));
    on_task(play, worker, task, |ctx, task| work::declare(ctx, Some(task), "implement", (None, None), gist))?;
    for _ in 0..play.dice.usize(1..4) {
        for (from, to) in [(worker, "lead"), ("lead", worker)] {
            play.send(from, to)?;
            play.read_inbox(to)?;
        }
        play.spend(worker)?;
    }
    Ok(())
}

pub fn report(play: &mut Play, task: &TaskId, worker: &str, outcome: Outcome) -> Result<()> {
    let (content, grade) = (Content::text(play.text(20..120)), Grade::default());
    let report = results::Report { outcome, content, outputs: Vec::new(), digest: None, original_at: None, grade };
    on_task(play, worker, task, |ctx, task| review::report(ctx, task, report))
}

fn warn(play: &mut Play, task: &TaskId, worker: &str) -> Result<warnings::Warning> {
    let (code, summary) = (warnings::CODES[play.dice.usize(..warnings::CODES.len())].into(), play.text(6..20));
    let (source, target) = (agent(worker)?, agent("lead")?);
    let alarm = Alarm { label: None, level: Level::Warning, code, source, target, summary, original_at: None };
    play.act(worker, |ctx| work::raise_warning(ctx, Some(task), alarm))
}

/// The lead or the operator answers, unless the question has a default, which is then assumed.
pub fn ask(play: &mut Play, lead: &str, worker: &str) -> Result<()> {
    let to = if play.chance(50) { lead } else { "operator" };
    let options = vec![play.text(1..4), play.text(1..4)];
    let fallback = play.chance(30).then(|| Fallback { text: options[0].clone(), after: Duration::from_secs(1) });
    let is_assumed = fallback.is_some();
    let asking = Asking { text: play.text(6..30), to: to.into(), options, fallback, ..Asking::default() };
    let question = play.act(worker, |ctx| questions::ask(ctx, asking))?;
    if is_assumed {
        play.act("daicho", |ctx| {
            questions::assume_overdue(ctx);
            Ok(())
        })?;
    } else {
        let text = play.text(2..20);
        play.act(to, |ctx| questions::answer(ctx, question.as_str(), &text))?;
    }
    play.read_inbox(worker)
}

fn whole_task(play: &mut Play, run: &RunId) -> Result<()> {
    let first = play.dice.usize(..WORKERS.len());
    let mut worker = WORKERS[first];
    let task = &create(play, "lead", run, Some(worker))?;
    start(play, task, worker)?;
    if play.chance(20) {
        ask(play, "lead", worker)?;
        play.wake(worker)?;
    }
    if play.chance(25) {
        let (next, memo) = (WORKERS[(first + 1) % WORKERS.len()], play.text(10..40));
        on_task(play, worker, task, |ctx, task| work::hand_off(ctx, task, next, &memo, "continue", None))?;
        worker = next;
        code::take_steps(play, true)?;
        play.wake(worker)?;
    }
    if play.chance(15) {
        let warning = warn(play, task, worker)?;
        play.act("lead", |ctx| work::triage_warning(ctx, &warning, Vec::new(), Content::NONE))?;
        play.act("lead", |ctx| work::resolve_warning(ctx, &warning, Content::NONE))?;
    }
    if play.chance(6) {
        return report(play, task, worker, Outcome::Failed).and_then(|()| play.spend(worker));
    }
    for round in 0.. {
        report(play, task, worker, Outcome::Done)?;
        play.spend(worker)?;
        let passes = round > 0 || play.chance(85);
        if let Some(holder) = code::take_steps(play, passes)? {
            worker = WORKERS.into_iter().find(|name| *name == holder.as_str()).unwrap_or(worker);
            play.wake(worker)?;
            continue;
        }
        if play.chance(3) {
            // The rules refuse it, and that is an event too.
            let own = answer(Verdict::Ok, play.text(3..6));
            let _ = play.attempt(worker, "verdict", |ctx| review::give_verdict(ctx, task.as_str(), own))?;
        }
        let is_approved = judge(play, task.as_str(), round < 2)?;
        code::take_steps(play, true)?;
        if is_approved {
            break;
        }
        // It goes back to who had it first.
        worker = WORKERS[first];
    }
    Ok(())
}

fn closed_run(play: &mut Play, task_count: usize) -> Result<()> {
    let run = planned_run(play)?;
    (0..task_count).try_for_each(|_| whole_task(play, &run))?;
    let note = Content::text(play.text(5..25));
    play.act("lead", |ctx| work::close_run(ctx, &runs::find(&ctx.state, run.as_str())?, false, note))?;
    ["operator", "lead", "reviewer"].iter().chain(&WORKERS).try_for_each(|name| play.read_inbox(name))
}

pub fn launch(play: &mut Play) -> Result<()> {
    ["lead", "reviewer"].iter().chain(&WORKERS).try_for_each(|name| play.launch(name))
}

pub fn whole_run(play: &mut Play) -> Result<()> {
    let task_count = play.dice.usize(2..7);
    closed_run(play, task_count)
}

/// A closed run, and an open one: T1 in review, T2 under way with a warning, T3 free.
pub fn open_work(play: &mut Play) -> Result<()> {
    closed_run(play, 4)?;
    let run = planned_run(play)?;
    let reported = create(play, "lead", &run, Some("worker1"))?;
    start(play, &reported, "worker1")?;
    report(play, &reported, "worker1", Outcome::Done)?;
    let under_way = create(play, "lead", &run, Some("worker2"))?;
    start(play, &under_way, "worker2")?;
    warn(play, &under_way, "worker2")?;
    create(play, "lead", &run, None)?;
    (0..3).try_for_each(|_| play.send("lead", "worker1"))
}

//! What `code sync` records, with made-up git ids and no repository.

use crate::play::Play;
use daicho_journal::{Actor, AgentId, CheckResult, Content, Fact, GitId, RunId, Seq, TaskId};
use daicho_projections::DecisionContext;
use daicho_projections::code::{self, Snapshot, branches, changes, settings};
use daicho_projections::queries::code_steps::{self, CodeStep, Showing};
use daicho_projections::work::tasks;
use daicho_replay::Result;

/// An id that no other event has.
fn new_id(ctx: &DecisionContext<'_>) -> Option<GitId> {
    let number = u128::from(ctx.next_seq().0).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
    format!("{number:032x}{:08x}", number as u32).parse().ok()
}

/// The run's branch and its tip. A commit and its tree have the same id here.
fn tip(ctx: &DecisionContext<'_>, run: &RunId) -> Option<(String, GitId)> {
    let branch = branches::of_run(&ctx.state, run)?;
    let tip = branches::last_landed(&ctx.state, &branch.name).unwrap_or(branch.base);
    Some((branch.name, tip))
}

fn check(
    ctx: &mut DecisionContext<'_>,
    run: RunId,
    of: Option<(TaskId, Seq)>,
    tree: GitId,
    passes: bool,
) -> Option<Seq> {
    let ((task, result), settings) = (of.unzip(), settings::versions(&ctx.state)?.commands);
    let ran =
        [("lint", 0, "All checks passed!\n"), ("test", i32::from(!passes), "test parser::empty_input ... done\n")];
    let checks =
        ran.map(|(name, exit, _)| CheckResult { name: name.into(), exit: Some(exit), timed_out: false, millis: 900 });
    let fields = ran.map(|(name, _, line)| (name.into(), line.repeat(6))).into();
    let fact = Fact::ChecksRan { run, task, result, tree, settings, checks: checks.into() };
    Some(ctx.emit(fact, Content { fields, ..Content::NONE }))
}

fn land(ctx: &mut DecisionContext<'_>, task: TaskId) -> Option<Seq> {
    let ((branch, parent), reported) = (tip(ctx, &task.run())?, changes::get(&ctx.state, &task).reported?);
    let commit = Some(reported.tree.clone());
    let started = Fact::LandingStarted {
        task: task.clone(),
        result: reported.result,
        branch: branch.clone(),
        parent_tree: parent.clone(),
        parent,
        commit: commit.clone(),
        tree: reported.tree,
        patch: new_id(ctx),
    };
    let landing = ctx.emit(started, Content::NONE);
    Some(ctx.emit(Fact::ChangeLanded { task, landing, branch, commit }, Content::NONE))
}

fn take(ctx: &mut DecisionContext<'_>, step: CodeStep, passes: bool) -> Option<Seq> {
    let run = step.run();
    match step {
        CodeStep::StartBranch(_) => {
            let (branch, base) = (format!("daicho/{run}"), new_id(ctx)?);
            Some(ctx.emit(Fact::BranchStarted { run, branch, base, host: None }, Content::NONE))
        }
        CodeStep::CheckBase(_) => {
            let (_, base) = tip(ctx, &run)?;
            check(ctx, run, None, base, true)
        }
        CodeStep::Prepare(Showing { agent, task, review }) => {
            let (content, (_, base)) =
                (Content { title: Some(format!("/worktrees/{agent}")), ..Content::NONE }, tip(ctx, &run)?);
            Some(ctx.emit(Fact::WorktreePrepared { agent, task, base, review }, content))
        }
        CodeStep::Snapshot(task) => {
            let ((_, base), result) = (tip(ctx, &run)?, tasks::get(&ctx.state, &task)?.result?);
            let (tree, summary) =
                (new_id(ctx)?, "src/parser.rs | 12 ++++++++----\ntests/parser.rs | 9 +++++++++".into());
            let snapshot = Snapshot { base_tree: base.clone(), base, tree, files: 2, summary, protected: Vec::new() };
            code::report_change(ctx, &task, result, snapshot);
            Some(result)
        }
        CodeStep::Check(task) => {
            let reported = changes::get(&ctx.state, &task).reported?;
            check(ctx, run, Some((task, reported.result)), reported.tree, passes)
        }
        CodeStep::Land(task) => land(ctx, task),
    }
}

/// Takes every step that is due. Unless a report `passes`, it goes back, and this gives the worker who then has it.
pub fn take_steps(play: &mut Play, passes: bool) -> Result<Option<AgentId>> {
    play.append(Actor::system(), |ctx| {
        let mut returned_to = None;
        while let Some(step) = code_steps::due(&ctx.state, &ctx.team).into_iter().next() {
            let failing = step.task().filter(|_| !passes && matches!(step, CodeStep::Check(_))).cloned();
            take(ctx, step, passes)?;
            ctx.settle();
            returned_to = failing.and_then(|task| tasks::get(&ctx.state, &task)?.assignee).or(returned_to);
        }
        returned_to
    })
}

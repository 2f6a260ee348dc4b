//! Opening, queueing, amending and closing runs.

use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection, require_text};
use crate::work::runs::{self, Run};
use daicho_journal::{Content, Fact, RunId};

/// Makes sure that a run exists for a task or plan to belong to.
pub(crate) fn imply_run(ctx: &mut DecisionContext<'_>, run: &RunId) {
    match runs::get(&ctx.state, run) {
        None => ctx.emit_as_system(Fact::RunImplied { run: run.clone() }),
        Some(adhoc) if *run == RunId::adhoc() && adhoc.status.has_ended() => {
            ctx.emit_as_system(Fact::RunStarted { run: run.clone() });
        }
        Some(_) => {}
    }
}

/// The next id of the team's series. `taken` are ids in use that the journal may not know.
pub fn next_run_id(ctx: &DecisionContext<'_>, taken: &[String]) -> Decided<RunId> {
    let date = ctx.zone().local(ctx.now).format("%Y%m%d").to_string();
    let series = ctx.team.run_ids.replace("{date}", &date).replace("{n}", "");
    let after = |id: &String| Some(u64::from(id.strip_prefix(&series)?.parse::<u32>().ok()?) + 1);
    let number = taken.iter().filter_map(after).fold(runs::next_number(&ctx.state, &series), u64::max);
    let id = format!("{series}{number:03}");
    id.parse().map_err(|bad| Rejection::invalid(ErrorCode::BadId, format!("{bad}"), "fix `run_ids` in daicho.yaml"))
}

pub fn open_run(ctx: &mut DecisionContext<'_>, id: Option<RunId>, request: Content) -> Decided<()> {
    require_text("the request", request.text.as_deref(), "daicho run new \"TEXT\"")?;
    let run = id.map_or_else(|| next_run_id(ctx, &[]), Ok)?;
    if runs::get(&ctx.state, &run).is_some() {
        return Err(Rejection::invalid(
            ErrorCode::RunExists,
            format!("run {run} exists"),
            "leave out `--id` to get a new one",
        ));
    }
    ctx.emit(Fact::RunOpened { run, original_at: None }, request);
    Ok(())
}

fn require_request(run: &Run) -> Decided<()> {
    let hint = "`daicho run list` shows the runs, and `daicho run new \"TEXT\"` opens one";
    let lack = || Rejection::invalid(ErrorCode::UnknownRun, format!("run {} has no request", run.id), hint);
    run.request.map(drop).ok_or_else(lack)
}

/// Makes a run that has just been opened wait for `earlier` to end.
pub fn queue_run(ctx: &mut DecisionContext<'_>, run: &RunId, earlier: &Run) -> Decided<()> {
    require_request(earlier)?;
    ctx.emit(Fact::RunQueued { run: run.clone(), after: earlier.id.clone() }, Content::NONE);
    Ok(())
}

/// Adds to a request. The original stays as it is.
pub fn amend_run(ctx: &mut DecisionContext<'_>, run: &Run, text: &str) -> Decided<()> {
    require_text("the amendment", Some(text), format_args!("daicho run edit {} \"TEXT\"", run.id))?;
    run.require_open()?;
    require_request(run)?;
    ctx.emit(Fact::RunAmended { run: run.id.clone() }, Content::text(text));
    Ok(())
}

/// Ends a run as done or cancelled.
pub fn close_run(ctx: &mut DecisionContext<'_>, run: &Run, cancel: bool, note: Content) -> Decided<()> {
    run.require_open()?;
    let run = run.id.clone();
    ctx.emit(if cancel { Fact::RunCancelled { run } } else { Fact::RunClosed { run } }, note);
    Ok(())
}

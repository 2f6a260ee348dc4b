//! Opening and evolving a run, which commands and TANEBI's scripts both do.

use super::caller::Caller;
use super::context::Context;
use super::data;
use super::error::Result;
use super::view::View;
use super::views::evolution::EvolutionView;
use super::views::warning::WarningView;
use crate::output::terminal;
use daicho_adapters::code::Code;
use daicho_adapters::dialects::Dialect;
use daicho_adapters::dialects::tanebi::{self, File};
use daicho_adapters::sync::{Files, Scope};
use daicho_journal::{Content, Fact, RunId};
use daicho_projections::intake::{self, captures};
use daicho_projections::personas::{self, evolution};
use daicho_projections::work::runs::{self, Run};
use daicho_projections::work::{self, warnings};
use daicho_projections::{Decided, ErrorCode, Rejection, State};
use daicho_replay::{Query, Receipt};
use std::path::PathBuf;

/// A run by its id, or by the path of its folder.
pub fn find(state: &State<'_>, typed: &str) -> Decided<Run> {
    runs::find(state, typed.trim_end_matches('/').rsplit('/').next().unwrap_or(typed))
}

/// The id for [`Scope::Run`], if the journal has that run. Other commands do not look into its folder once it has ended.
pub fn known_id(caller: &Caller, typed: &str) -> Result<Option<RunId>> {
    caller.read(|state| find(state, typed).ok().map(|run| run.id))
}

pub struct Opened {
    pub receipt: Receipt,
    /// The run and its own folder, in a team whose runs have one.
    pub folder: Option<(RunId, PathBuf)>,
}

/// Without an `id`, the run is numbered after every run that has a folder. One that comes `after` another gets
/// its branch when its turn comes.
pub fn open(
    context: &Context<'_>,
    caller: &Caller,
    id: Option<RunId>,
    request: Content,
    after: Option<&str>,
) -> Result<Opened> {
    let root = &caller.workspace.root;
    let taken = Files::new(&caller.workspace, caller.team.clone()).run_folders()?;
    let code = Code::open(&caller.workspace, data::CATALOG)?;
    let start = code.as_ref().filter(|_| after.is_none()).map(Code::start).transpose()?;
    let receipt = context.commit(caller, Scope::Work, |ctx| {
        let id = id.map_or_else(|| work::next_run_id(ctx, &taken), Ok)?;
        let earlier = after.map(|typed| find(&ctx.state, typed)).transpose()?;
        work::open_run(ctx, Some(id.clone()), request)?;
        earlier.iter().try_for_each(|earlier| work::queue_run(ctx, &id, earlier))?;
        code.iter().zip(&start).for_each(|(code, start)| code.start_branch(ctx, &id, start));
        Ok(())
    })?;
    code.iter().flat_map(|code| code.cautions().unwrap_or_default()).for_each(terminal::warn);
    let folder = receipt.events.iter().find_map(|event| match &event.fact {
        Fact::RunOpened { run, .. } => {
            Some((run.clone(), root.join(Dialect::of(&caller.team).run_folder()?).join(run.as_str())))
        }
        _ => None,
    });
    if let Some((_, folder)) = &folder {
        // If this fails, so did writing the run's files, and that was reported.
        let _ = caller.workspace.privacy().create_folder(&folder.join("results"));
    }
    Ok(Opened { receipt, folder })
}

/// A result counts only once, so a run must not evolve while the settings file is unreadable.
fn require_settings(state: &State<'_>) -> Decided<()> {
    if captures::get(state, &File::Config.to_string()).is_none_or(|file| file.broken.is_none()) {
        return Ok(());
    }
    let open = warnings::on_file(state, tanebi::CONFIG).into_iter();
    let causes: Vec<String> = open.map(|warning| WarningView::of(state, &warning).text()).collect();
    Err(Rejection::invalid(ErrorCode::BadConfig, causes.join("\n"), "fix the file, then run the command again"))
}

pub fn evolve(context: &Context<'_>, caller: &Caller, typed: &str, force: bool) -> Result<EvolutionView> {
    let known = known_id(caller, typed)?;
    let is_evolved = caller.read(|state| known.as_ref().is_some_and(|run| evolution::of_run(state, run).is_some()))?;
    let earlier = caller.workspace.engine.read(|_, head| head)?;
    context.commit(caller, known.as_ref().map_or(Scope::Work, Scope::Run), |ctx| {
        let run = find(&ctx.state, typed)?;
        match Dialect::of(&caller.team).settings_file() {
            _ if is_evolved && !force => {}
            Some(file) if caller.workspace.root.join(file).exists() => require_settings(&ctx.state)?,
            // On a shared journal, the file may be another host's.
            Some(file) if !caller.workspace.engine.is_shared() => intake::remove_settings(ctx, file),
            _ => {}
        }
        personas::evolve(ctx, &run, force)
    })?;
    // Taking in a late result has counted it already, and that is this command's doing too.
    let run = caller.read(|state| find(state, typed))??.id;
    let (query, mut events) = (Query { after: Some(earlier), ..Query::default() }, Vec::new());
    caller.workspace.engine.search(&query, |record| {
        events.push(record.event()?);
        Ok(())
    })?;
    caller.read(|state| EvolutionView::of(state, &caller.team, &run, &events))
}

//! The steps of a run that personas work on: `run new`, `ready`, `aggregate` and `evolve`.
//! They print paths and counts, never what a worker wrote, so that an orchestrator's context stays small.

use super::personas::fitness_text;
use crate::app::context::{Caller, Context};
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use crate::app::{outcome, views};
use crate::output::terminal::{brief, count, table};
use daicho_adapters::dialects::Dialect;
use daicho_adapters::dialects::tanebi::{self, File};
use daicho_adapters::sync::{self, Scope};
use daicho_journal::{Content, Decimal, Fact, RunId, Team, Timestamp};
use daicho_projections::personas::grades::Figures;
use daicho_projections::personas::settings::EvolutionSettings;
use daicho_projections::personas::{choice, evolution, waves};
use daicho_projections::{Decided, Origin, Rejection, State, captures, runs, tasks, warnings};
use daicho_replay::Receipt;
use serde_json::{Value, json};
use std::path::PathBuf;

/// A run by its id, or by the path of its folder.
pub fn run_named(typed: &str) -> &str {
    typed.trim_end_matches('/').rsplit('/').next().unwrap_or(typed)
}

/// Opens a run after every one that has a folder, and gives its own folder where the team keeps one.
pub fn open(
    context: &Context<'_>,
    seat: &Caller,
    id: Option<RunId>,
    request: Content,
) -> Result<(Receipt, Option<PathBuf>)> {
    let root = &seat.workspace.root;
    let taken = sync::run_folders(root, &seat.team);
    let receipt = seat.with_synced_files(Scope::Work, || {
        context.execute(seat, |ctx| runs::new(ctx, Some(id.map_or_else(|| runs::next_id(ctx, &taken), Ok)?), request))
    })?;
    let folder = receipt.events.iter().find_map(|event| match &event.fact {
        Fact::RunOpened { run, .. } if Dialect::of(&seat.team) == Dialect::Tanebi => {
            Some(root.join(tanebi::WORK).join(run.as_str()))
        }
        _ => None,
    });
    // Had this failed, writing the run's files would have too, and that has been said.
    folder.iter().for_each(|folder| drop(std::fs::create_dir_all(folder.join("results"))));
    Ok((receipt, folder))
}

pub fn new(context: &mut Context<'_>, id: Option<RunId>, request: Content) -> Result<()> {
    let seat = context.seat(Anonymous::Operator)?;
    let (receipt, folder) = open(context, &seat, id, request)?;
    let (mut text, mut json) = outcome::describe(&seat, &receipt);
    if let Some((folder, run)) = folder.zip(json["run"].as_str()) {
        text = format!("opened run {run} in {}; next: daicho prompt decomposer --run {run}", folder.display());
        json["path"] = json!(folder.to_string_lossy());
    }
    context.confirm(&text, json)
}

/// The open warnings on a run's files.
fn troubles(state: &State<'_>, run: &RunId) -> Option<String> {
    let folder = format!("{}/{run}/", tanebi::WORK);
    let open =
        warnings::open(state).into_iter().filter(|it| it.path.as_ref().is_some_and(|path| path.starts_with(&folder)));
    Some(open.count())
        .filter(|open| *open > 0)
        .map(|open| format!("{} on its files: daicho warning list", count(open, "warning")))
}

fn ready_tasks(state: &State<'_>, team: &Team, run: &RunId) -> (String, Value) {
    let ready = waves::ready(state, team, run);
    let (mut text, mut json) = views::tasks(state, &ready, "no task can start now");
    let mut rows = Vec::new();
    for (index, task) in ready.iter().enumerate() {
        let Some(placed) = waves::get(state, &task.id) else { continue };
        let choice = choice::of(state, team, task);
        let path = (Dialect::of(team) == Dialect::Tanebi).then(|| tanebi::result_path(team, task));
        rows.push([
            task.id.to_string(),
            choice.persona.as_ref().map_or("(no persona can take it)".into(), ToString::to_string),
            format!("wave {}", placed.wave),
            brief(placed.domain.as_deref().unwrap_or("-"), 30),
            format!("{} risk", placed.risk),
            path.clone().unwrap_or_default(),
        ]);
        let more = json!({
            "persona": choice.persona,
            "reasons": choice.reasons,
            "wave": placed.wave,
            "domain": placed.domain,
            "risk": placed.risk,
            "output_path": path,
        });
        more.as_object().into_iter().flatten().for_each(|(key, value)| json[index][key] = value.clone());
    }
    if ready.is_empty() && Dialect::of(team) == Dialect::Tanebi {
        text += &match Figures::of(state, run) {
            Figures { total_subtasks: 0, .. } => {
                format!("; there is no plan yet: daicho prompt decomposer --run {run}")
            }
            Figures { open: 0, .. } => format!("; all have ended: daicho prompt aggregator --run {run}"),
            Figures { open, .. } => format!("; {open} still open: daicho next"),
        };
    } else if !ready.is_empty() && rows.len() == ready.len() {
        text = table(&rows);
    }
    ([Some(text), troubles(state, run)].into_iter().flatten().collect::<Vec<_>>().join("\n"), json)
}

pub fn ready(context: &mut Context<'_>, typed: &str, assign: bool) -> Result<()> {
    let find = |state: &State<'_>| runs::find(state, run_named(typed)).map(|run| run.id);
    if assign {
        let seat = context.seat(Anonymous::Ask)?;
        seat.with_synced_files(Scope::Work, || {
            context.execute(&seat, |ctx| choice::assign_ready(ctx, &find(&ctx.state)?))
        })?;
    }
    context.show(|state, team| Ok(ready_tasks(state, team, &find(state)?)))
}

pub fn figures(state: &State<'_>, run: &RunId) -> Value {
    let it = Figures::of(state, run);
    json!({
        "total_subtasks": it.total_subtasks,
        "succeeded": it.succeeded,
        "failed": it.failed,
        "open": it.open,
        "quality_summary": {"GREEN": it.green, "YELLOW": it.yellow, "RED": it.red},
    })
}

pub fn aggregate(context: &mut Context<'_>, typed: &str) -> Result<()> {
    context.show(|state, team| {
        let run = runs::find(state, run_named(typed))?.id;
        let mut json = figures(state, &run);
        json["cmd"] = json!(run);
        Ok((tanebi::figures(team, &run, Timestamp::now(), &Figures::of(state, &run)), json))
    })
}

/// A run evolves only once, so not while the file that says how cannot be read.
fn require_settings(state: &State<'_>) -> Decided<()> {
    if captures::get(state, &File::Config.to_string()).is_none_or(|file| file.broken.is_none()) {
        return Ok(());
    }
    let open = warnings::open(state).into_iter().filter(|warning| warning.path.as_deref() == Some(tanebi::CONFIG));
    let causes: Vec<String> = open.map(|warning| views::warning_text(state, &warning)).collect();
    Err(Rejection::invalid("bad_config", causes.join("\n"), "mend the file, then run the command again"))
}

fn evolved(state: &State<'_>, team: &Team, run: &RunId, receipt: &Receipt) -> (String, Value) {
    let (mut rows, mut personas, mut snapshots, mut shots) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for event in &receipt.events {
        match &event.fact {
            Fact::PersonaEvolved { persona, tasks, profile, .. } => {
                let fitness = format!("fitness {}", fitness_text(profile.fitness));
                rows.push([
                    format!("  {persona}"),
                    count(*tasks as usize, "result"),
                    fitness,
                    format!("trust {}", profile.trust),
                ]);
                let fitness = profile.fitness.map(Decimal::get);
                personas
                    .push(json!({"persona": persona, "results": tasks, "fitness": fitness, "trust": profile.trust}));
            }
            Fact::SnapshotTaken { persona, generation } => {
                snapshots.push(File::Snapshot(persona.clone(), *generation).to_string())
            }
            Fact::ExampleAdded { domain, name, .. } => {
                shots.push(File::Example(domain.clone(), name.clone()).to_string())
            }
            _ => {}
        }
    }
    let reported = tasks::of_run(state, run).iter().filter(|task| task.result.is_some()).count();
    let (results, folder) = (evolution::counted(state, run), format!("{}/{run}/results/", tanebi::WORK));
    let is_unread =
        |file: &captures::Captured| file.path.starts_with(&folder) && file.accepted.is_none() && file.broken.is_some();
    let left_out = reported.saturating_sub(results.len()) + captures::all(state).into_iter().filter(is_unread).count();
    let mut summary = match evolution::of_run(state, run).map(|it| it.stamp.origin) {
        _ if !rows.is_empty() => format!(
            "evolved {run}: {}, {}, {}, {} left out\n{}",
            count(rows.len(), "persona"),
            count(snapshots.len(), "snapshot"),
            count(shots.len(), "few-shot"),
            count(left_out, "result"),
            table(&rows)
        ),
        Some(Origin::Import) => format!("{run} was already counted when it was adopted; nothing changed"),
        Some(_) => format!("{run} is already evolved; nothing changed"),
        None if !EvolutionSettings::of(state, team).enabled => {
            "evolution is turned off in the settings; nothing changed".into()
        }
        None => format!("none of the results of {run} is by a known persona; nothing changed"),
    };
    if let Some(evolved) = evolution::of_run(state, run) {
        let late = results.iter().filter(|it| it.result > evolved.stamp.seq).count();
        for (number, noun, when) in
            [(late, "result", "since then"), (Figures::of(state, run).open, "task", "still open")]
        {
            if number > 0 {
                summary += &format!("\n{} {when} will count in later fitness only", count(number, noun));
            }
        }
    }
    let json = json!({
        "run": run,
        "evolved": !rows.is_empty(),
        "message": summary.lines().next(),
        "personas": personas,
        "snapshots": snapshots,
        "few_shots": shots,
        "left_out": left_out,
        "figures": figures(state, run),
    });
    ([Some(summary), troubles(state, run)].into_iter().flatten().collect::<Vec<_>>().join("\n"), json)
}

pub fn evolve(context: &mut Context<'_>, seat: &Caller, typed: &str) -> Result<()> {
    let typed = run_named(typed);
    let receipt = seat.with_synced_files(Scope::Work, || {
        context.execute(seat, |ctx| {
            let run = runs::find(&ctx.state, typed)?;
            if evolution::of_run(&ctx.state, &run.id).is_none() && seat.workspace.root.join(tanebi::CONFIG).exists() {
                require_settings(&ctx.state)?;
            }
            evolution::evolve(ctx, &run)
        })
    })?;
    let describe =
        |state: &State<'_>, _| runs::find(state, typed).map(|run| evolved(state, &seat.team, &run.id, &receipt));
    let (text, json) = seat.workspace.engine.read(describe)?.map_err(CommandError::from)?;
    context.confirm(&text, json)
}

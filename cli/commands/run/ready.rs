//! `run ready`.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::identity::Anonymous;
use crate::app::runs;
use crate::app::view::View;
use crate::app::views::run::file_warnings;
use crate::app::views::task::TaskView;
use crate::output::terminal::{brief, lines, table};
use daicho_adapters::dialects::{Dialect, tanebi};
use daicho_adapters::sync::Scope;
use daicho_journal::{AgentId, Risk, RunId, Team};
use daicho_projections::State;
use daicho_projections::personas::grades::Figures;
use daicho_projections::personas::{self, choice, waves};
use daicho_projections::work::placement::{self, Placement};
use daicho_projections::work::tasks::Task;
use serde::Serialize;

#[derive(Serialize)]
#[serde(transparent)]
struct ReadyView {
    tasks: Vec<ReadyTask>,
    /// What an orchestrator does next if no task is ready.
    #[serde(skip)]
    advice: Option<String>,
    #[serde(skip)]
    file_warnings: Option<String>,
}

#[derive(Serialize)]
struct ReadyTask {
    #[serde(flatten)]
    task: TaskView,
    /// `None` for a task that is in no wave.
    #[serde(flatten)]
    placement: Option<PlacementView>,
}

#[derive(Serialize)]
struct PlacementView {
    persona: Option<AgentId>,
    reasons: Vec<String>,
    wave: u32,
    domain: Option<String>,
    risk: Risk,
    output_path: Option<String>,
}

impl ReadyTask {
    fn of(state: &State<'_>, team: &Team, task: &Task) -> ReadyTask {
        let placement = placement::get(state, &task.id).map(|Placement { wave, domain, risk, .. }| {
            let choice::Choice { persona, reasons } = choice::of(state, team, task);
            let output_path = Dialect::of(team).run_folder().map(|_| tanebi::result_path(team, task));
            PlacementView { persona, reasons, wave, domain, risk, output_path }
        });
        ReadyTask { task: TaskView::of(state, task), placement }
    }

    fn placement_row(&self) -> Option<[String; 6]> {
        let placement = self.placement.as_ref()?;
        Some([
            self.task.id.to_string(),
            placement.persona.as_ref().map_or("(no persona can take it)".into(), ToString::to_string),
            format!("wave {}", placement.wave),
            brief(placement.domain.as_deref().unwrap_or("-"), 30),
            format!("{} risk", placement.risk),
            placement.output_path.clone().unwrap_or_default(),
        ])
    }
}

impl ReadyView {
    fn of(state: &State<'_>, team: &Team, run: &RunId) -> ReadyView {
        let tasks: Vec<ReadyTask> =
            waves::ready(state, team, run).iter().map(|task| ReadyTask::of(state, team, task)).collect();
        let advice =
            (tasks.is_empty() && Dialect::of(team).works_through_personas()).then(|| match Figures::of(state, run) {
                Figures { total_subtasks: 0, .. } => {
                    format!("there is no plan yet: daicho prompt decomposer --run {run}")
                }
                Figures { open: 0, .. } => format!("all have ended: daicho prompt aggregator --run {run}"),
                Figures { open, .. } => format!("{open} still open: daicho next"),
            });
        ReadyView { tasks, advice, file_warnings: file_warnings(state, run) }
    }
}

impl View for ReadyView {
    fn text(&self) -> String {
        let listing = if self.tasks.is_empty() {
            format!(
                "no task can start now{}",
                self.advice.as_ref().map(|advice| format!("; {advice}")).unwrap_or_default()
            )
        } else if let Some(rows) = self.tasks.iter().map(ReadyTask::placement_row).collect::<Option<Vec<_>>>() {
            table(&rows)
        } else {
            table(&Vec::from_iter(self.tasks.iter().map(|ready| ready.task.row())))
        };
        lines([&listing].into_iter().chain(&self.file_warnings))
    }
}

pub fn run(context: &mut Context<'_>, typed: &str, assign: bool) -> Result<()> {
    if assign {
        let caller = context.caller(Anonymous::Ask)?;
        context.commit(&caller, Scope::Work, |ctx| personas::assign_ready(ctx, &runs::find(&ctx.state, typed)?.id))?;
    }
    context.show(|state, team| Ok(ReadyView::of(state, team, &runs::find(state, typed)?.id)))
}

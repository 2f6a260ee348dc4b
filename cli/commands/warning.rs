//! `warning …`.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::views::warning::WarningView;
use daicho_journal::Level;
use daicho_projections::team::roster;
use daicho_projections::work::warnings::{self, WarningStatus};
use daicho_projections::work::{self, Alarm, tasks};
use daicho_projections::{Decided, DecisionContext};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Put a warning on a task
    Raise(Raise),
    /// Accept a warning, and name the tasks that are to fix it
    Triage {
        /// The warning's id
        id: String,
        /// A remediation task; may be repeated
        #[arg(long, value_delimiter = ',')]
        task: Vec<String>,
        /// A note to record with it
        #[arg(allow_hyphen_values = true)]
        note: Option<String>,
    },
    /// Say that a warning's cause is fixed
    Resolve {
        /// The warning's id
        id: String,
        /// A note to record with it
        #[arg(allow_hyphen_values = true)]
        note: Option<String>,
    },
    /// List the warnings that are not resolved
    List {
        /// Also list resolved warnings
        #[arg(long)]
        all: bool,
        /// Only those with this status: open, triaged or resolved
        #[arg(long, value_parser = str::parse::<WarningStatus>)]
        status: Option<WarningStatus>,
        /// Only those on this task
        #[arg(long)]
        task: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct Raise {
    /// What is wrong
    #[arg(allow_hyphen_values = true, required_unless_present = "summary")]
    text: Option<String>,
    /// The same as TEXT
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "text")]
    summary: Option<String>,
    /// The task that it is about
    #[arg(long)]
    task: String,
    /// PROTO_SCHEMA_MISMATCH, PROTO_FIELD_CASE_MISMATCH, PROTO_REQUIRED_FIELD_MISSING, PROTO_UNEXPECTED_FIELD or
    /// PROTO_HANDOFF_CONTEXT_MISSING
    #[arg(long, default_value = warnings::SCHEMA_MISMATCH)]
    code: String,
    /// An error also holds back the tasks that depend on this one
    #[arg(long, value_name = "warning|error", default_value = "warning", value_parser = str::parse::<Level>)]
    level: Level,
    /// Whose output is at fault [default: the task's assignee]
    #[arg(long, value_name = "AGENT")]
    source: Option<String>,
    /// Whom it concerns [default: the task's assigner]
    #[arg(long, value_name = "AGENT")]
    target: Option<String>,
}

fn raise(ctx: &mut DecisionContext<'_>, args: Raise, summary: String) -> Decided<()> {
    let task = tasks::find(&ctx.state, &args.task, Some(&ctx.actor.name))?;
    let agent = |name: Option<String>| name.map(|name| roster::find(&ctx.team, &name)).transpose();
    let source = agent(args.source)?.or(task.assignee).unwrap_or(task.assigner.clone());
    let (target, code) = (agent(args.target)?.unwrap_or(task.assigner), warnings::code(&args.code)?.into());
    work::raise_warning(
        ctx,
        Some(&task.id),
        Alarm { label: None, level: args.level, code, source, target, summary, original_at: None },
    )
    .map(drop)
}

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    match action {
        Action::Raise(mut args) => {
            let summary = context.optional_text(args.text.take().or(args.summary.take()))?.unwrap_or_default();
            context.act(|ctx| raise(ctx, args, summary))
        }
        Action::Triage { id, task, note } => {
            let note = context.note(note)?;
            context.act(|ctx| {
                let remediation =
                    task.iter().map(|typed| Ok(tasks::find(&ctx.state, typed, None)?.id)).collect::<Decided<_>>()?;
                work::triage_warning(ctx, &warnings::find(&ctx.state, &id)?, remediation, note)
            })
        }
        Action::Resolve { id, note } => {
            let note = context.note(note)?;
            context.act(|ctx| work::resolve_warning(ctx, &warnings::find(&ctx.state, &id)?, note))
        }
        Action::List { all, status, task } => context.show(|state, _| {
            let task = task.map(|typed| tasks::find(state, &typed, None)).transpose()?.map(|task| task.id);
            let mut warnings = if all || status.is_some() { warnings::all(state) } else { warnings::open(state) };
            warnings.retain(|warning| {
                status.is_none_or(|status| warning.status == status) && (task.is_none() || warning.task == task)
            });
            Ok(WarningView::list(state, &warnings))
        }),
    }
}

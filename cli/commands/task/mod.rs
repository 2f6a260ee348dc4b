//! `task …`.

mod create;
mod details;
mod diff;
mod edit;
mod report;
mod show;
mod snapshot;

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::views::task::TaskView;
use daicho_projections::team::roster;
use daicho_projections::work::tasks::{self, Status, Task};
use daicho_projections::work::{self, runs};
use daicho_projections::{Decided, DecisionContext, review};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Add a task to a run, and with --to assign it
    Create(create::Args),
    /// Give a task to an agent. If that agent is busy, it waits in line
    Assign {
        /// The task's id
        task: String,
        /// Its new assignee
        #[arg(required_unless_present = "to")]
        agent: Option<String>,
        /// The same as AGENT
        #[arg(long, value_name = "AGENT", conflicts_with = "agent")]
        to: Option<String>,
    },
    /// Take a task that nobody has, or start your own
    Claim {
        /// The task [default: your own, else the oldest that is free]
        task: Option<String>,
    },
    /// Report how your task ended
    Report(report::Args),
    /// Send a task's result for review, in a team where `task report` does not do that
    Review {
        /// The task's id
        task: String,
        /// Who reviews it [default: the team's reviewer]
        #[arg(long, value_name = "AGENT")]
        reviewer: Option<String>,
    },
    /// Reword a task, or change its criteria, prerequisites, outputs, flags or notes
    Edit(edit::Args),
    /// Have a task done again, as a new task that takes over its dependents
    Redo {
        /// The task's id
        task: String,
        /// What to correct
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Who does it [default: the same agent]
        #[arg(long, value_name = "AGENT")]
        to: Option<String>,
    },
    /// Mark a task done, once it has passed its review and its gates
    Close {
        /// The task's id
        task: String,
        /// A closing note
        #[arg(allow_hyphen_values = true)]
        note: Option<String>,
    },
    /// Withdraw a task's approval, and send it back to its worker
    Reopen {
        /// The task's id
        task: String,
        /// What is wrong with it
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Cancel a task
    Cancel {
        /// The task's id
        task: String,
        /// Why it is cancelled
        #[arg(allow_hyphen_values = true)]
        reason: Option<String>,
    },
    /// Show a task with its result and verdicts
    Show {
        /// The task's id
        task: String,
    },
    /// Show the change that a task reported, or its work so far
    Diff(diff::Args),
    /// List tasks
    List {
        /// Only this run's tasks
        #[arg(long)]
        run: Option<String>,
        /// Only tasks with this status
        #[arg(long, value_parser = str::parse::<Status>)]
        status: Option<Status>,
        /// Only this agent's tasks
        #[arg(long, value_name = "AGENT")]
        assignee: Option<String>,
    },
}

fn find(ctx: &DecisionContext<'_>, typed: &str) -> Decided<Task> {
    tasks::find(&ctx.state, typed, Some(&ctx.actor.name))
}

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    match action {
        Action::Create(args) => create::run(context, args),
        Action::Assign { task, agent, to } => {
            context.act(|ctx| work::assign(ctx, &find(ctx, &task)?, &agent.or(to).unwrap_or_default()))
        }
        Action::Claim { task } => context.act(|ctx| {
            let task = task.map_or_else(|| work::next_to_claim(ctx), |typed| find(ctx, &typed))?;
            work::claim(ctx, &task)
        }),
        Action::Report(args) => report::run(context, args),
        Action::Review { task, reviewer } => {
            context.act(|ctx| review::request_review(ctx, &find(ctx, &task)?, reviewer.as_deref()))
        }
        Action::Edit(args) => edit::run(context, args),
        Action::Redo { task, text, to } => {
            let text = context.text(text)?;
            context.act(|ctx| work::redo_task(ctx, &find(ctx, &task)?, &text, to.as_deref()))
        }
        Action::Close { task, note } => {
            let note = context.note(note)?;
            context.act(|ctx| work::close_task(ctx, &find(ctx, &task)?, note))
        }
        Action::Reopen { task, text } => {
            let text = context.text(text)?;
            context.act(|ctx| review::reopen_task(ctx, &find(ctx, &task)?, &text))
        }
        Action::Cancel { task, reason } => {
            let reason = context.note(reason)?;
            context.act(|ctx| work::cancel_task(ctx, &find(ctx, &task)?, reason))
        }
        Action::Diff(args) => diff::run(context, args),
        Action::Show { task } => show::run(context, &task),
        Action::List { run, status, assignee } => context.show(|state, team| {
            let assignee = assignee.map(|name| roster::find(team, &name)).transpose()?;
            let mut tasks = match run {
                Some(run) => tasks::of_run(state, &runs::find(state, &run)?.id),
                None => tasks::all(state),
            };
            tasks.retain(|task| {
                status.is_none_or(|status| task.status == status) && (assignee.is_none() || task.assignee == assignee)
            });
            Ok(TaskView::list(state, &tasks))
        }),
    }
}

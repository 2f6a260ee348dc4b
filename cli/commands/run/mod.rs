//! `run …`.

mod aggregate;
mod edit;
mod new;
mod ready;
mod show;

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::identity::Anonymous;
use crate::app::runs::evolve;
use crate::app::views::run::RunView;
use daicho_journal::{Content, RunId};
use daicho_projections::work::{self, runs};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Open a run with a request, and wake the lead
    New {
        /// The request
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// A short name for it [default: the text's first line]
        #[arg(long)]
        title: Option<String>,
        /// Its id [default: the next in the series]
        #[arg(long)]
        id: Option<RunId>,
        /// Queue it: it starts when this run ends, from this run's branch
        #[arg(long, value_name = "RUN")]
        after: Option<String>,
    },
    /// Amend a run's request, and tell the lead
    Edit {
        /// The run's id
        run: String,
        /// What to add or change; the original stays beside it
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// List the runs
    List {
        /// Only those that have not ended
        #[arg(long)]
        open: bool,
    },
    /// Show a run's request, plan, verdicts and tasks
    Show {
        /// The run's id
        run: String,
    },
    /// List the tasks of a run that can start now
    Ready {
        /// The run's id
        run: String,
        /// Also give each to its persona, or to the agent that has that persona
        #[arg(long)]
        assign: bool,
    },
    /// Print the figures of a run's report
    Aggregate {
        /// The run's id
        run: String,
    },
    /// Update the personas from a run's results, counting each result once. In a team with workers, closing a run does this
    Evolve {
        /// The run's id
        run: String,
        /// Count the run even though `init` inferred that the personas already include it
        #[arg(long)]
        force: bool,
    },
    /// End a run, and tell whoever asked for it
    Close {
        /// The run's id
        run: String,
        /// What came of it
        #[arg(allow_hyphen_values = true)]
        summary: Option<String>,
        /// Cancel the run and its open tasks
        #[arg(long)]
        cancel: bool,
    },
}

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    match action {
        Action::New { text, title, id, after } => {
            let request = Content { title, ..Content::text(context.text(text)?) };
            new::run(context, id, request, after.as_deref())
        }
        Action::Edit { run, text } => edit::run(context, &run, text),
        Action::List { open } => {
            context.show(|state, _| Ok(RunView::list(state, &if open { runs::open(state) } else { runs::all(state) })))
        }
        Action::Show { run } => show::run(context, &run),
        Action::Ready { run, assign } => ready::run(context, &run, assign),
        Action::Aggregate { run } => aggregate::run(context, &run),
        Action::Evolve { run, force } => {
            context.confirm(&evolve(context, &context.caller(Anonymous::Operator)?, &run, force)?)
        }
        Action::Close { run, summary, cancel } => {
            let note = context.note(summary)?;
            context.act(|ctx| work::close_run(ctx, &runs::find(&ctx.state, &run)?, cancel, note))
        }
    }
}

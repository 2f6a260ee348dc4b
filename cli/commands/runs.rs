//! `run …`.

use super::cycle;
use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::identity::Anonymous;
use crate::app::views;
use crate::output::terminal::{brief, count, indent, table};
use daicho_journal::{Content, RunId};
use daicho_projections::runs::{self, Run};
use daicho_projections::{State, reviews, tasks};
use serde_json::Value;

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
    /// Let a run's results change its personas, once
    Evolve {
        /// The run's id
        run: String,
    },
    /// End a run, and tell whoever asked for it
    Close {
        /// The run's id
        run: String,
        /// What came of it
        #[arg(allow_hyphen_values = true)]
        summary: Option<String>,
        /// Give it up, and cancel its open tasks
        #[arg(long)]
        cancel: bool,
    },
}

pub fn listing(state: &State<'_>, runs: &[Run]) -> String {
    let row = |run: &Run| {
        let request = run.request.map(|seq| state.content(seq)).unwrap_or_default();
        [run.id.to_string(), run.status.to_string(), count(run.tasks as usize, "task"), brief(request.headline(), 70)]
    };
    table(&runs.iter().map(row).collect::<Vec<_>>())
}

fn show(state: &State<'_>, run: &Run) -> (String, Value) {
    let mut json = views::run(state, run);
    let mut lines = vec![format!("{}: {}", run.id, run.status)];
    lines.extend(json["text"].as_str().map(|text| format!("request from {}:\n{}", run.opened.by, indent(text))));
    lines.extend(json["plan"]["text"].as_str().map(|text| format!("plan:\n{}", indent(text))));
    let plan = run.plan_review(state).map(|review| review.subject.id().to_owned()).unwrap_or_default();
    lines.extend(views::rounds_text(state, &plan));
    let (text, tasks) = views::tasks(state, &tasks::of_run(state, &run.id), "no tasks");
    lines.push(text);
    json["tasks"] = tasks;
    json["figures"] = cycle::figures(state, &run.id);
    json["reviews"] = reviews::rounds(state, &plan).iter().map(|review| views::review(state, review)).collect();
    (lines.join("\n"), json)
}

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    match action {
        Action::New { text, title, id } => {
            let request = Content { title, ..Content::text(context.text(text)?) };
            cycle::new(context, id, request)
        }
        Action::List { open } => context.show(|state, _| {
            let runs = if open { runs::open(state) } else { runs::all(state) };
            let text = if runs.is_empty() {
                "no runs; open one: daicho run new \"REQUEST\"".into()
            } else {
                listing(state, &runs)
            };
            Ok((text, runs.iter().map(|run| views::run(state, run)).collect()))
        }),
        Action::Show { run } => context.show(|state, _| Ok(show(state, &runs::find(state, &run)?))),
        Action::Ready { run, assign } => cycle::ready(context, &run, assign),
        Action::Aggregate { run } => cycle::aggregate(context, &run),
        Action::Evolve { run } => cycle::evolve(context, &context.seat(Anonymous::Operator)?, &run),
        Action::Close { run, summary, cancel } => {
            let note = Content { text: context.optional_text(summary)?, ..Content::NONE };
            context.act(|ctx| runs::close(ctx, &runs::find(&ctx.state, &run)?, cancel, note))
        }
    }
}

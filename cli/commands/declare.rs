//! `declare`.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::identity::Anonymous;
use crate::app::view::View;
use crate::app::views::outcome::OutcomeView;
use daicho_adapters::sync::Scope;
use daicho_journal::{Content, Event, Fact};
use daicho_projections::State;
use daicho_projections::team::roster;
use daicho_projections::work::handoffs::{self, Declaration};
use daicho_projections::work::{self, tasks};
use serde::Serialize;

#[derive(clap::Args)]
pub struct Args {
    /// What you are about to do, as one word
    #[arg(long, value_name = "A")]
    action: String,
    /// The task it is for [default: N/A]
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// A short summary, printed at the end of the announcement
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
    /// The title of the work, where there is no task
    #[arg(long)]
    title: Option<String>,
    /// Your team, which is checked
    #[arg(long)]
    team: Option<String>,
    /// Your role, which is checked
    #[arg(long)]
    role: Option<String>,
}

#[derive(Serialize)]
struct DeclaredView {
    #[serde(flatten)]
    outcome: OutcomeView,
    #[serde(flatten)]
    lines: Option<DeclaredLines>,
}

#[derive(Serialize)]
struct DeclaredLines {
    spoken: String,
    declaration: String,
}

impl DeclaredLines {
    fn of(state: &State<'_>, event: &Event) -> Option<DeclaredLines> {
        let Fact::DeclarationMade { team, role, task, action } = &event.fact else { return None };
        let (agent, content) = (&event.actor.name, &event.content);
        let described = task.as_ref().and_then(|id| tasks::get(state, id)).map(|task| state.content(task.described));
        let title = described.as_ref().map(Content::headline).or(content.title.as_deref()).unwrap_or(action);
        let declaration =
            Declaration { team: team.clone(), role: role.clone(), ..Declaration::of(agent, task.as_ref(), action) };
        let spoken = handoffs::spoken(&roster::team(state), agent, title, content.text.as_deref().unwrap_or(action));
        Some(DeclaredLines { spoken, declaration: declaration.to_string() })
    }
}

impl View for DeclaredView {
    fn text(&self) -> String {
        self.lines.as_ref().map_or_else(|| self.outcome.text(), |it| format!("{}\n{}", it.spoken, it.declaration))
    }
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let gist = Content { title: args.title, ..context.note(args.text)? };
    let caller = context.caller(Anonymous::Ask)?;
    let receipt = context.commit(&caller, Scope::Work, |ctx| {
        let task = args
            .task
            .filter(|typed| typed != "N/A")
            .map(|typed| tasks::find(&ctx.state, &typed, Some(&ctx.actor.name)))
            .transpose()?;
        work::declare(ctx, task.as_ref(), &args.action, (args.team, args.role), gist)
    })?;
    let lines = caller.read(|state| receipt.events.iter().find_map(|event| DeclaredLines::of(state, event)))?;
    context.confirm(&DeclaredView { outcome: OutcomeView::announce(&caller, &receipt), lines })
}

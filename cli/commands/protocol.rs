//! `declare` and `handoff`, and the options with which a task gets its flags and notes.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::identity::Anonymous;
use crate::app::outcome;
use daicho_adapters::dialects::agentteams::STACK_KEYS;
use daicho_adapters::sync::Scope;
use daicho_journal::{Content, Fact};
use daicho_projections::dossiers::{self, TaskAnnotations};
use daicho_projections::handoffs::{self, Declaration};
use daicho_projections::tasks::{self, Status, Task};
use daicho_projections::{Decided, DecisionContext};

#[derive(clap::Args)]
pub struct Declare {
    /// What you are about to do, as one word
    #[arg(long, value_name = "A")]
    action: String,
    /// The task it is for [default: N/A]
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// The gist, which ends the spoken line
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

#[derive(clap::Args)]
pub struct Handoff {
    /// The task to pass on
    task: String,
    /// Who gets it
    #[arg(long, value_name = "AGENT")]
    to: String,
    /// What the recipient needs to know. Your declaration is put before it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    memo: String,
    /// The action in that declaration
    #[arg(long, value_name = "A", default_value = "hand_over")]
    action: String,
    /// Also move the task to in_progress, in_review, done or blocked
    #[arg(long, value_parser = str::parse::<Status>)]
    status: Option<Status>,
}

#[derive(clap::Args)]
pub struct Profiling {
    /// Set a flag that gates go by, such as qa_review_required; may be repeated
    #[arg(long, value_delimiter = ',')]
    flag: Vec<String>,
    /// Clear a flag; may be repeated
    #[arg(long, value_name = "FLAG", value_delimiter = ',')]
    no_flag: Vec<String>,
    /// Add a decision record; may be repeated
    #[arg(long, value_name = "FILE", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    adr: Vec<String>,
    /// Its notes
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    notes: Option<String>,
    /// Its target stack
    #[arg(long, value_name = "LANGUAGE,FRAMEWORK,INFRA", value_parser = stack)]
    stack: Option<[String; 3]>,
}

fn stack(text: &str) -> std::result::Result<[String; 3], &'static str> {
    let parts: Vec<String> =
        text.split(',').map(|part| part.trim().to_owned()).filter(|part| !part.is_empty()).collect();
    parts.try_into().map_err(|_| "give three names, as in rust,axum,on-prem")
}

impl Profiling {
    pub fn apply(self, ctx: &mut DecisionContext<'_>, task: &Task) -> Decided<()> {
        let mut profile = TaskAnnotations::of(&ctx.state, &task.id);
        let mut changes =
            self.flag.iter().map(|flag| (flag, true)).chain(self.no_flag.iter().map(|flag| (flag, false)));
        changes.try_for_each(|(flag, on)| profile.set_flag(&ctx.team, flag, on))?;
        let added: Vec<String> = self.adr.into_iter().filter(|name| !profile.adr_refs.contains(name)).collect();
        profile.adr_refs.extend(added);
        profile.content.text = self.notes.or(profile.content.text);
        if let Some(stack) = self.stack {
            profile.content.fields.retain(|(key, _)| !STACK_KEYS.contains(&key.as_str()));
            profile.content.fields.extend(STACK_KEYS.map(String::from).into_iter().zip(stack));
        }
        dossiers::set_profile(ctx, task, profile);
        Ok(())
    }
}

pub fn declare(context: &mut Context<'_>, args: Declare) -> Result<()> {
    let gist = Content { text: context.optional_text(args.text)?, title: args.title, ..Content::NONE };
    let seat = context.seat(Anonymous::Ask)?;
    let decide = |ctx: &mut DecisionContext<'_>| {
        let task = args
            .task
            .filter(|typed| typed != "N/A")
            .map(|typed| tasks::find(&ctx.state, &typed, Some(&ctx.actor.name)))
            .transpose()?;
        handoffs::declare(ctx, task.as_ref(), &args.action, (args.team, args.role), gist)
    };
    let receipt = seat.with_synced_files(Scope::Work, || context.execute(&seat, decide))?;
    let (_, mut json) = outcome::describe(&seat, &receipt);
    let mut lines = Vec::new();
    for event in &receipt.events {
        let Fact::DeclarationMade { team, role, task, action } = &event.fact else { continue };
        let titled = seat
            .workspace
            .engine
            .read(|state, _| Some(state.content(tasks::get(state, task.as_ref()?)?.described).headline().to_owned()))?;
        let title = titled.or(event.content.title.clone()).unwrap_or(action.clone());
        let declaration = Declaration {
            team: team.clone(),
            role: role.clone(),
            ..Declaration::of(&event.actor.name, task.as_ref(), action)
        };
        lines = vec![
            handoffs::spoken(&seat.team, &event.actor.name, &title, event.content.text.as_deref().unwrap_or(action)),
            declaration.to_string(),
        ];
        (json["spoken"], json["declaration"]) = (lines[0].as_str().into(), lines[1].as_str().into());
    }
    context.reply(&lines.join("\n"), json)
}

pub fn handoff(context: &mut Context<'_>, args: Handoff) -> Result<()> {
    let memo = context.text(args.memo)?;
    context.act(|ctx| {
        let task = tasks::find(&ctx.state, &args.task, Some(&ctx.actor.name))?;
        handoffs::hand_off(ctx, &task, &args.to, &memo, &args.action, args.status)
    })
}

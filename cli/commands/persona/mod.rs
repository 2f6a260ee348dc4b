//! `persona …`.

mod explain;
mod view;

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use crate::app::input::risk;
use crate::app::view::View;
use crate::output::terminal::{indent, lines};
use daicho_adapters::dialects::tanebi;
use daicho_adapters::sync::Scope;
use daicho_journal::{AgentId, Risk};
use daicho_projections::personas::{self, choice};
use daicho_projections::{ErrorCode, Rejection, intake};
use serde::Serialize;
use std::path::Path;
use view::{PersonaFileView, PersonaView};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// List the personas with their fitness and trust
    List,
    /// Print a persona's file
    Show {
        /// The persona's id
        persona: String,
    },
    /// Choose the persona for a piece of work, and say why
    Select {
        /// The work's domain
        #[arg(long)]
        domain: String,
        /// The work's risk
        #[arg(long, value_name = "low|medium|high", default_value = "low", value_parser = risk)]
        risk: Risk,
    },
    /// Show each term of a persona's fitness and the results behind it, overall and per domain
    Explain {
        /// The persona's id
        persona: String,
    },
    /// Add a persona from a file, or a starter: generalist_v1, builder_v1 or tester_v1
    Add {
        /// A persona's file, or the id of a starter
        #[arg(value_name = "FILE|STARTER")]
        source: String,
        /// Its id [default: the one in the file]
        #[arg(long)]
        id: Option<AgentId>,
        /// Replace the persona of that id, figures included; this is how a snapshot is restored
        #[arg(long)]
        replace: bool,
    },
    /// Take a persona out of selection and evolution, and remove its file
    Retire {
        /// The persona's id
        persona: String,
    },
}

#[derive(Serialize)]
struct SelectionView {
    persona: AgentId,
    domain: String,
    risk: Risk,
    reasons: Vec<String>,
}

impl View for SelectionView {
    fn text(&self) -> String {
        format!("{}\n{}", self.persona, indent(&lines(&self.reasons)))
    }
}

fn add(context: &mut Context<'_>, source: &str, id: Option<&AgentId>, replace: bool) -> Result<()> {
    let text = match data::CATALOG.starter(source) {
        Some(text) => text.into(),
        None => context.read_file(Path::new(source)).map_err(|failure| {
            let starters: Vec<&str> = data::CATALOG.personas.iter().map(|(name, _)| *name).collect();
            CommandError { hint: format!("{}, or a starter: {}", failure.hint, starters.join(", ")), ..failure }
        })?,
    };
    let definition = tanebi::definition(&text, id)?;
    let file = tanebi::File::Persona(definition.id.clone()).to_string();
    let decide = if replace { intake::replace_persona } else { personas::add };
    context.perform(&context.caller(Anonymous::Operator)?, Scope::Work, |ctx| decide(ctx, definition, &file))
}

/// The error for work that no persona can take.
pub fn no_persona(reasons: &[String]) -> Rejection {
    let message = [&["no persona can take this work".to_owned()], reasons].concat().join("\n");
    let hint = format!(
        "write a persona that lists the domain and has enough trust, then: daicho persona add FILE; or, for any domain, make {} a trusted persona",
        choice::FALLBACK
    );
    Rejection::invalid(ErrorCode::NoPersona, message, hint)
}

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    match action {
        Action::List => context.show(|state, _| {
            Ok(Vec::from_iter(personas::all(state).iter().map(|persona| PersonaView::of(state, persona))))
        }),
        Action::Show { persona } => {
            context.show(|state, team| Ok(PersonaFileView::of(state, team, &personas::find(state, &persona)?)))
        }
        Action::Select { domain, risk } => context.show(|state, _| {
            let choice::Choice { persona, reasons } = choice::select(state, Some(domain.trim()), risk);
            let persona = persona.ok_or_else(|| no_persona(&reasons))?;
            Ok(SelectionView { persona, domain, risk, reasons })
        }),
        Action::Explain { persona } => explain::run(context, &persona),
        Action::Add { source, id, replace } => add(context, &source, id.as_ref(), replace),
        Action::Retire { persona } => context.perform(&context.caller(Anonymous::Operator)?, Scope::Work, |ctx| {
            personas::find(&ctx.state, &persona).map(|persona| personas::retire(ctx, &persona))
        }),
    }
}

//! `persona …`.

use super::replay;
use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use crate::output::terminal::{brief, indent, table};
use daicho_adapters::dialects::tanebi;
use daicho_adapters::sync::Scope;
use daicho_journal::{AgentId, Decimal, Risk};
use daicho_projections::personas::{self, Persona, choice};
use daicho_projections::{Rejection, State};
use serde_json::{Value, json};
use std::path::Path;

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
    },
    /// Take a persona out of selection and evolution, and remove its file
    Retire {
        /// The persona's id
        persona: String,
    },
}

pub fn risk(word: &str) -> std::result::Result<Risk, String> {
    word.to_lowercase().parse()
}

pub fn fitness_text(fitness: Option<Decimal>) -> String {
    fitness.map_or("-".into(), |fitness| format!("{fitness:.4}"))
}

pub fn view(state: &State<'_>, persona: &Persona) -> Value {
    let profile = &persona.profile;
    let domains = profile.domains.iter();
    json!({
        "id": persona.id,
        "name": persona.name(state),
        "fitness": profile.fitness.map(Decimal::get),
        "trust": profile.trust,
        "total_tasks": profile.total_tasks,
        "success_rate": Decimal::rounded(f64::from(profile.successes) / f64::from(profile.total_tasks.max(1)), 3).get(),
        "risk_tolerance": profile.risk_tolerance.get(),
        "domains": domains
            .map(|it| json!({"name": it.name, "proficiency": it.proficiency.get(), "task_count": it.task_count}))
            .collect::<Value>(),
        "anti_patterns": persona.anti_patterns(state),
        "last_run": profile.last_run,
    })
}

fn list(state: &State<'_>) -> (String, Value) {
    let all = personas::all(state);
    let mut rows = vec![["PERSONA", "FITNESS", "TRUST", "TASKS", "NAME", "DOMAINS"].map(String::from)];
    rows.extend(all.iter().map(|persona| {
        let profile = &persona.profile;
        let domains: Vec<&str> = profile.domains.iter().map(|domain| domain.name.as_str()).collect();
        [
            persona.id.to_string(),
            fitness_text(profile.fitness),
            profile.trust.to_string(),
            profile.total_tasks.to_string(),
            brief(&persona.name(state), 30),
            brief(&domains.join(", "), 60),
        ]
    }));
    let text =
        if all.is_empty() { "no personas; add one: daicho persona add generalist_v1".into() } else { table(&rows) };
    (text, all.iter().map(|persona| view(state, persona)).collect())
}

fn add(context: &mut Context<'_>, source: &str, id: Option<&AgentId>) -> Result<()> {
    let text = match data::CATALOG.starter(source) {
        Some(text) => text.into(),
        None => context.read_file(Path::new(source)).map_err(|failure| {
            let starters: Vec<&str> = data::CATALOG.personas.iter().map(|(name, _)| *name).collect();
            CommandError { hint: format!("{}, or a starter: {}", failure.hint, starters.join(", ")), ..failure }
        })?,
    };
    let definition = tanebi::definition(&text, id)?;
    let file = tanebi::File::Persona(definition.id.clone()).to_string();
    context.perform(&context.seat(Anonymous::Operator)?, Scope::Work, |ctx| personas::add(ctx, definition, &file))
}

/// The error for work that no persona can take.
pub fn nobody(reasons: &[String]) -> Rejection {
    let message = [&["no persona can take this work".to_owned()], reasons].concat().join("\n");
    let hint = format!(
        "write one that lists the domain and is trusted, then: daicho persona add FILE; or, for any domain, make {} a trusted persona",
        choice::FALLBACK
    );
    Rejection::invalid("no_persona", message, hint)
}

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    match action {
        Action::List => context.show(|state, _| Ok(list(state))),
        Action::Show { persona } => context.show(|state, team| {
            let persona = personas::find(state, &persona)?;
            let document = String::from_utf8_lossy(&tanebi::document(state, team, &persona)).trim_end().to_owned();
            Ok((document, view(state, &persona)))
        }),
        Action::Select { domain, risk } => context.show(|state, _| {
            let choice::Choice { persona, reasons } = choice::select(state, Some(domain.trim()), risk);
            let persona = persona.ok_or_else(|| nobody(&reasons))?;
            let text = format!("{persona}\n{}", indent(&reasons.join("\n")));
            Ok((text, json!({"persona": persona, "domain": domain, "risk": risk, "reasons": reasons})))
        }),
        Action::Explain { persona } => replay::explain(context, &persona),
        Action::Add { source, id } => add(context, &source, id.as_ref()),
        Action::Retire { persona } => context.perform(&context.seat(Anonymous::Operator)?, Scope::Work, |ctx| {
            personas::find(&ctx.state, &persona).map(|persona| personas::retire(ctx, &persona))
        }),
    }
}

//! `init`.

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::Result;
use crate::output::{sentences, terminal};
use daicho_adapters::workspace::setup;
use daicho_adapters::{InitOptions, Workspace};
use daicho_journal::{AgentId, Fact};
use serde_json::json;

#[derive(clap::Args)]
pub struct Args {
    /// team, bank, shogun, agentteams, tanebi or playbook [default: what the folder's files show, else team]
    #[arg(long)]
    preset: Option<String>,
    /// The roster, as in lead:claude,reviewer:codex,worker1:kimi. A name gives the role; any other name is a worker
    #[arg(long, value_delimiter = ',', value_name = "NAME[:CLI],…", value_parser = agent)]
    agents: Vec<(AgentId, Option<String>)>,
}

fn agent(text: &str) -> std::result::Result<(AgentId, Option<String>), daicho_journal::BadId> {
    let (name, cli) = text.split_once(':').map_or((text, None), |(name, cli)| (name, Some(cli.trim().to_owned())));
    Ok((name.trim().parse()?, cli))
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    std::fs::create_dir_all(context.start())?;
    let root = Workspace::home(context.start())?;
    let made = setup::init(&root, data::CATALOG, &InitOptions { preset: args.preset, agents: args.agents })?;
    let (team, events) = (&made.team, made.events.as_deref().unwrap_or_default());
    let mut warnings = Vec::new();
    for event in events {
        match &event.fact {
            Fact::WarningRaised { path: Some(path), line: Some(line), column, .. } => {
                terminal::remark(&format!(
                    "warning: {path}, line {line}, column {}: {}",
                    column.unwrap_or(1),
                    event.content.headline()
                ));
                warnings.push(json!({"path": path, "line": line, "column": column, "message": event.content.text}));
            }
            Fact::RuleWarned { .. } | Fact::RuleRefused { .. } => {
                terminal::remark(&format!("warning: {} {}", event.actor.name, sentences::of(event)))
            }
            _ => {}
        }
    }
    made.notes.iter().for_each(|note| terminal::remark(&format!("warning: {note}")));
    let kinds = [
        ("file", "file.captured"),
        ("persona", "persona.defined"),
        ("run", "run.opened"),
        ("plan", "plan.submitted"),
        ("task", "task.created"),
        ("result", "result.reported"),
        ("verdict", "verdict.given"),
        ("message", "message.sent"),
    ];
    let counts = kinds.map(|(noun, kind)| (noun, events.iter().filter(|event| event.fact.kind() == kind).count()));
    let found: Vec<String> =
        counts.iter().filter(|(_, number)| *number > 0).map(|(noun, number)| terminal::count(*number, noun)).collect();
    let names: Vec<&str> = team.agents.iter().map(|agent| agent.name.as_str()).collect();
    let what = format!("preset {}: {}", team.preset, names.join(", "));
    let text = match (&made.events, found.is_empty()) {
        (None, _) if made.joined => {
            format!("{} has joined the team ({what}); start its agents here: daicho up AGENT…", root.display())
        }
        (None, _) => format!("{} is a workspace already ({what})", root.display()),
        (Some(_), true) => {
            format!("created a workspace in {} ({what}); your turn: daicho run new \"REQUEST\"", root.display())
        }
        (Some(_), false) => format!(
            "created a workspace in {} ({what}) and adopted {}; see: daicho status",
            root.display(),
            found.join(", ")
        ),
    };
    let adopted: serde_json::Map<_, _> =
        counts.iter().map(|(noun, number)| (format!("{noun}s"), json!(number))).collect();
    let json = json!({
        "root": root.to_string_lossy(),
        "created": made.events.is_some(),
        "joined": made.joined,
        "preset": team.preset,
        "agents": names,
        "adopted": adopted,
        "warnings": warnings,
        "notes": made.notes,
    });
    context.reply(&text, json)
}

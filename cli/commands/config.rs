//! `config …`.

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use daicho_adapters::Workspace;
use daicho_adapters::sync::Scope;
use daicho_adapters::workspace::{config, setup, starters, store};
use daicho_journal::{Content, Team};
use daicho_projections::personas::settings::{EvolutionSettings, imbalance};
use daicho_projections::rules::{self, Rule};
use daicho_projections::{roster, stewardship};
use serde_json::{Value, json};
use std::path::PathBuf;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Print the configuration that is in effect, with the preset filled in
    Show,
    /// Record daicho.yaml, which makes it take effect
    Apply,
    /// Propose a configuration, which takes effect when the lead approves it
    Propose {
        /// The proposed configuration [default: daicho.yaml]
        file: Option<PathBuf>,
    },
    /// Put the proposed configuration into effect
    Approve,
    /// Turn the proposed configuration down
    Reject {
        /// Why it is rejected
        reason: Option<String>,
    },
    /// Record a standing instruction for named roles, which `next` shows them
    Instruct {
        /// The instruction
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// An agent or persona; may be repeated
        #[arg(long, required = true, value_delimiter = ',')]
        role: Vec<String>,
    },
}

fn on_disk(workspace: &Workspace, recorded: &Team) -> Result<(Team, String)> {
    let missing = || {
        CommandError::input(
            "no_config",
            format!("{} is missing", config::FILE),
            "write it anew: daicho config show > daicho.yaml",
        )
    };
    setup::follow_recorded_configuration(workspace)?;
    let text = setup::configuration_file(&workspace.root)?.ok_or_else(missing)?;
    Ok((data::CATALOG.resolve(&text, &recorded.timezone)?, text))
}

/// What to tell the user if `daicho.yaml` no longer says what is in effect.
pub fn drift(workspace: &Workspace, recorded: &Team) -> Option<String> {
    let same_text = |text: &str| {
        workspace.engine.read(|state, _| roster::configuration_text(state)).is_ok_and(|it| it.as_deref() == Some(text))
    };
    match on_disk(workspace, recorded) {
        Ok((team, text)) if team == *recorded || same_text(&text) => None,
        Ok(_) => Some("daicho.yaml differs from the recorded configuration; run `daicho config apply`".into()),
        Err(failure) => Some(format!("daicho.yaml differs from the recorded configuration: {}", failure.message)),
    }
}

/// The team in the shape of `daicho.yaml`. Flow-style JSON is YAML too, so the text can be saved as that file.
fn describe(team: &Team) -> (String, Value) {
    let mut json = json!(team);
    let mut rules: serde_json::Map<_, _> =
        rules::names(team).into_iter().map(|name| (name.clone(), json!(rules::mode_of(team, &name)))).collect();
    rules.extend([("default".into(), json!(team.other_rules)), ("review-rounds".into(), json!(team.review_rounds))]);
    let mut text = String::new();
    for key in ["preset", "language", "timezone", "dialect", "host", "run_ids", "task_ids", "edits_wake", "closes_runs"]
    {
        text.extend(json.get(key).map(|value| format!("{key}: {value}\n")));
    }
    text += "agents:\n";
    for agent in &team.agents {
        let mut settings = json!(agent);
        settings["cli"] = json!(agent.cli.as_deref().unwrap_or("none"));
        let keys = ["role", "cli", "model", "persona", "acts_as", "may_message"].into_iter();
        let settings: Vec<String> = keys.filter_map(|key| Some(format!("{key}: {}", settings.get(key)?))).collect();
        text += &format!("  {}: {{{}}}\n", agent.name, settings.join(", "));
    }
    text += "gates:\n";
    for gate in &team.gates {
        let mut settings = json!(gate);
        settings.as_object_mut().map(|settings| settings.remove("name"));
        text += &format!("  {}: {settings}\n", gate.name);
    }
    text += "rules:\n";
    text.extend(
        rules
            .iter()
            .map(|(name, value)| format!("  {name}: {}\n", value.as_str().map_or(value.to_string(), String::from))),
    );
    text.extend(team.settings.iter().map(|(name, value)| format!("{name}: {value}\n")));
    json["rules"] = rules.into();
    (text.trim_end().into(), json)
}

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    match action {
        Action::Show => {
            let workspace = context.workspace()?;
            let team = workspace.team()?;
            drift(&workspace, &team).inspect(|drift| crate::output::terminal::remark(&format!("warning: {drift}")));
            let (text, json) = describe(&team);
            context.reply(&text, json)
        }
        Action::Propose { file } => {
            let seat = context.seat(Anonymous::Ask)?;
            let text =
                store::without_store(&context.read_file(&file.unwrap_or(seat.workspace.root.join(config::FILE)))?);
            let team = data::CATALOG.resolve(&text, &seat.team.timezone)?;
            context.perform(&seat, Scope::Work, |ctx| stewardship::propose(ctx, team, &text))
        }
        Action::Approve => {
            let seat = context.seat(Anonymous::Operator)?;
            context.perform(&seat, Scope::Work, stewardship::approve)?;
            Ok(setup::write_recorded_configuration(&seat.workspace)?)
        }
        Action::Reject { reason } => {
            let reason = Content { text: reason, ..Content::NONE };
            context.perform(&context.seat(Anonymous::Operator)?, Scope::Work, |ctx| stewardship::reject(ctx, reason))
        }
        Action::Instruct { text, role } => {
            let text = Content::text(context.text(text)?);
            context.act(|ctx| {
                role.iter().try_for_each(|name| roster::find(&ctx.team, name).map(drop))?;
                stewardship::update_instructions(ctx, role, Vec::new(), text)
            })
        }
        Action::Apply => {
            // Where changes need approval, a host agent must not pass for the human by saying nothing.
            let guarded = Rule::ConfigApproval.is_on(&context.workspace()?.team()?);
            let seat = context.seat(if guarded { Anonymous::Operator } else { Anonymous::OperatorOverHost })?;
            let (team, text) = on_disk(&seat.workspace, &seat.team)?;
            context.spelling.arguments.extend(text.as_bytes());
            let settings = seat.workspace.engine.read(|state, _| EvolutionSettings::of(state, &team))?;
            imbalance(settings.scoring.weights)
                .inspect(|cause| crate::output::terminal::remark(&format!("warning: {cause}")));
            context.perform(&seat, Scope::Work, |ctx| roster::configure(ctx, team, &text))?;
            Ok(seat.with_synced_files(Scope::Work, || starters::seed(&seat.workspace, data::CATALOG))?)
        }
    }
}

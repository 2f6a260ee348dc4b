//! `config …`.

use crate::app::config::drift;
use crate::app::config::on_disk;
use crate::app::context::Context;
use crate::app::data;
use crate::app::error::Result;
use crate::app::identity::Anonymous;
use crate::app::view::{View, to_json};
use crate::output::terminal;
use daicho_adapters::sync::Scope;
use daicho_adapters::workspace::{config, setup, starters, store};
use daicho_journal::{Agent, Content, Gate, Mode, Team};
use daicho_projections::personas::settings::EvolutionSettings;
use daicho_projections::team::{self, roster};
use daicho_projections::{Rule, rules};
use serde::Serialize;
use std::collections::BTreeMap;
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

#[derive(Serialize)]
struct ConfigView<'a> {
    #[serde(flatten)]
    team: &'a Team,
    /// Every rule, in place of only those that the team sets.
    rules: BTreeMap<String, RuleSetting>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum RuleSetting {
    Mode(Mode),
    Number(u32),
}

impl ConfigView<'_> {
    fn of(team: &Team) -> ConfigView<'_> {
        let modes = rules::names(team).into_iter().map(|name| (RuleSetting::Mode(team.mode_of(&name)), name));
        let mut rules: BTreeMap<_, _> = modes.map(|(mode, name)| (name, mode)).collect();
        rules.insert("default".into(), RuleSetting::Mode(team.other_rules));
        rules.insert("review-rounds".into(), RuleSetting::Number(team.review_rounds));
        ConfigView { team, rules }
    }
}

/// `key: value` for each of these keys that is set. The values are JSON, which is also YAML.
fn entries(record: &impl Serialize, keys: &[&str]) -> Vec<String> {
    let record = to_json(record);
    keys.iter().filter_map(|key| Some(format!("{key}: {}", record.get(key)?))).collect()
}

fn agent_line(agent: &Agent) -> String {
    let agent = Agent { cli: Some(agent.cli.clone().unwrap_or("none".into())), ..agent.clone() };
    let settings = entries(&agent, &["role", "cli", "model", "persona", "acts_as", "may_message"]);
    format!("  {}: {{{}}}", agent.name, settings.join(", "))
}

fn gate_line(gate: &Gate) -> String {
    let mut settings = to_json(gate);
    settings.as_object_mut().map(|settings| settings.remove("name"));
    format!("  {}: {settings}", gate.name)
}

impl View for ConfigView<'_> {
    /// It can be saved as `daicho.yaml`.
    fn text(&self) -> String {
        let team = self.team;
        let keys =
            ["preset", "language", "timezone", "dialect", "host", "run_ids", "task_ids", "edits_wake", "closes_runs"];
        let mut lines = entries(team, &keys);
        lines.push("agents:".into());
        lines.extend(team.agents.iter().map(agent_line));
        lines.push("gates:".into());
        lines.extend(team.gates.iter().map(gate_line));
        lines.push("rules:".into());
        lines.extend(self.rules.iter().map(|(name, setting)| match setting {
            RuleSetting::Mode(mode) => format!("  {name}: {}", to_json(mode).as_str().unwrap_or_default()),
            RuleSetting::Number(number) => format!("  {name}: {number}"),
        }));
        lines.extend(team.settings.iter().map(|(name, value)| format!("{name}: {value}")));
        lines.join("\n")
    }
}

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    match action {
        Action::Show => {
            let workspace = context.workspace()?;
            let team = workspace.team()?;
            drift(&workspace, &team).inspect(|drift| terminal::warn(drift));
            context.print(&ConfigView::of(&team))
        }
        Action::Propose { file } => {
            let caller = context.caller(Anonymous::Ask)?;
            let text =
                store::without_store(&context.read_file(&file.unwrap_or(caller.workspace.root.join(config::FILE)))?);
            let team = data::CATALOG.resolve_change(&text, &caller.team)?;
            context.perform(&caller, Scope::Work, |ctx| team::propose(ctx, team, &text))
        }
        Action::Approve => {
            let caller = context.caller(Anonymous::Operator)?;
            context.perform(&caller, Scope::Work, team::approve)?;
            Ok(setup::write_recorded_configuration(&caller.workspace)?)
        }
        Action::Reject { reason } => {
            let reason = Content { text: reason, ..Content::NONE };
            context.perform(&context.caller(Anonymous::Operator)?, Scope::Work, |ctx| team::reject(ctx, reason))
        }
        Action::Instruct { text, role } => {
            let text = Content::text(context.text(text)?);
            context.act(|ctx| {
                role.iter().try_for_each(|name| roster::find(&ctx.team, name).map(drop))?;
                team::update_instructions(ctx, role, Vec::new(), text)
            })
        }
        Action::Apply => {
            // Where changes need approval, a host agent must not pass for the human by saying nothing.
            let guarded = Rule::ConfigApproval.is_on(&context.workspace()?.team()?);
            let caller = context.caller(if guarded { Anonymous::Operator } else { Anonymous::OperatorOverHost })?;
            let (team, text) = on_disk(&caller.workspace, &caller.team)?;
            context.spelling.arguments.extend(text.as_bytes());
            caller.read(|state| EvolutionSettings::imbalance(state, &team))?.inspect(|cause| terminal::warn(cause));
            context.perform(&caller, Scope::Work, |ctx| {
                team::configure(ctx, team, &text);
                Ok(())
            })?;
            Ok(caller.with_synced_files(Scope::Work, || starters::seed(&caller.workspace, data::CATALOG))?)
        }
    }
}

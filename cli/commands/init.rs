//! `init`.

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::Result;
use crate::app::view::View;
use crate::output::{sentences, terminal};
use daicho_adapters::code::provenance::Repository;
use daicho_adapters::workspace::setup;
use daicho_adapters::{InitOptions, Workspace};
use daicho_journal::{AgentId, Event, Fact};
use daicho_projections::code::settings::CodeSettings;
use serde::{Serialize, Serializer};
use std::collections::BTreeMap;

/// What `init` counts of the files that it adopts, each with the kind of event that records one.
const ADOPTED: [(&str, &str); 8] = [
    ("file", "file.captured"),
    ("persona", "persona.defined"),
    ("run", "run.opened"),
    ("plan", "plan.submitted"),
    ("task", "task.created"),
    ("result", "result.reported"),
    ("verdict", "verdict.given"),
    ("message", "message.sent"),
];

#[derive(clap::Args)]
pub struct Args {
    /// team, bank, shogun, agentteams, tanebi or playbook [default: what the folder's files show, else team]
    #[arg(long)]
    preset: Option<String>,
    /// The roster, as in lead:claude,reviewer:codex,worker1:kimi. A name gives the role; any other name is a worker. One must be a lead
    #[arg(long, value_delimiter = ',', value_name = "NAME[:CLI],…", value_parser = agent)]
    agents: Vec<(AgentId, Option<String>)>,
    /// The language of what daicho tells the agents [default: that of the team's own settings, else en]
    #[arg(long, value_name = "en|ja", value_parser = language)]
    language: Option<String>,
    /// A command that each result must pass before it is reviewed and lands, such as "make test"; may be repeated. It runs with your rights
    #[arg(long, value_name = "CMD")]
    check: Vec<String>,
}

fn language(text: &str) -> std::result::Result<String, String> {
    let known = data::PHRASES.languages().find(|known| known.eq_ignore_ascii_case(text));
    known.map(String::from).ok_or_else(|| format!("use one of {}", terminal::list(data::PHRASES.languages())))
}

fn agent(text: &str) -> std::result::Result<(AgentId, Option<String>), daicho_journal::BadId> {
    let (name, cli) = text.split_once(':').map_or((text, None), |(name, cli)| (name, Some(cli.trim().to_owned())));
    Ok((name.trim().parse()?, cli))
}

#[derive(Serialize)]
struct InitView {
    root: String,
    created: bool,
    joined: bool,
    preset: String,
    agents: Vec<AgentId>,
    #[serde(serialize_with = "by_plural")]
    adopted: [(&'static str, usize); 8],
    warnings: Vec<FileWarning>,
    notes: Vec<String>,
    /// Each name's command.
    checks: BTreeMap<String, String>,
    #[serde(skip)]
    is_in_repository: bool,
}

#[derive(Serialize)]
struct FileWarning {
    path: String,
    line: u32,
    column: Option<u32>,
    message: Option<String>,
}

fn by_plural<S: Serializer>(counts: &[(&str, usize)], serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_map(counts.iter().map(|(noun, number)| (format!("{noun}s"), number)))
}

impl View for InitView {
    fn text(&self) -> String {
        terminal::lines([self.outcome()].into_iter().chain(self.about_checks()))
    }
}

impl InitView {
    fn about_checks(&self) -> Option<String> {
        if !self.checks.is_empty() {
            let names = terminal::list(self.checks.keys());
            return Some(format!(
                "checks: {names}; daicho runs them on the agents' code with your user's permissions, outside any agent's sandbox"
            ));
        }
        let advice = "results are unchecked; to have daicho run checks on each, with your user's permissions, add `code: {checks: {test: COMMAND}}` to daicho.yaml and run `daicho config apply`, as `init --check COMMAND` does for a new team";
        self.is_in_repository.then(|| advice.into())
    }

    fn outcome(&self) -> String {
        let (root, team) = (&self.root, format!("preset {}: {}", self.preset, terminal::list(&self.agents)));
        let found = self.adopted.iter().filter(|(_, number)| *number > 0);
        let found = terminal::list(found.map(|(noun, number)| terminal::count(*number, noun)));
        if self.created && found.is_empty() {
            format!("created a workspace in {root} ({team}); your turn: daicho run new \"REQUEST\"")
        } else if self.created {
            format!("created a workspace in {root} ({team}) and adopted {found}; see: daicho status")
        } else if self.joined {
            format!("{root} has joined the team ({team}); start its agents here: daicho up AGENT…")
        } else {
            format!("{root} is a workspace already ({team})")
        }
    }
}

/// Prints what was wrong in the adopted files, and gives the warnings that name a line.
fn announce_warnings(events: &[Event]) -> Vec<FileWarning> {
    let mut warnings = Vec::new();
    for event in events {
        match &event.fact {
            &Fact::WarningRaised { path: Some(ref path), line: Some(line), column, .. } => {
                let headline = event.content.headline();
                terminal::warn(format!("{path}, line {line}, column {}: {headline}", column.unwrap_or(1)));
                warnings.push(FileWarning { path: path.clone(), line, column, message: event.content.text.clone() });
            }
            Fact::RuleWarned { .. } | Fact::RuleRefused { .. } => {
                terminal::warn(format!("{} {}", event.actor.name, sentences::of(event)))
            }
            _ => {}
        }
    }
    warnings
}

/// Names the runs that adoption took as counted from a persona's figures, though no persona names them.
fn inferred_runs(events: &[Event]) -> Option<String> {
    let (mut named, mut counted) = (Vec::new(), Vec::new());
    for event in events {
        match &event.fact {
            Fact::PersonaDefined { profile, .. } => named.extend(&profile.last_run),
            Fact::RunEvolved { run, .. } if !named.contains(&run) => counted.push(run),
            _ => {}
        }
    }
    let advice = "if one was never evolved, run: daicho run evolve RUN --force";
    (!counted.is_empty())
        .then(|| format!("taken as already evolved, from the personas' figures: {}; {advice}", terminal::list(counted)))
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    if !args.check.is_empty() {
        setup::require_commit(context.start())?;
    }
    std::fs::create_dir_all(context.start())?;
    let root = context.require_own_team(Workspace::home(context.start())?)?;
    let mut made = setup::init(
        &root,
        data::CATALOG,
        &InitOptions { preset: args.preset, language: args.language, agents: args.agents, checks: args.check },
    )?;
    let events = made.events.as_deref().unwrap_or_default();
    let warnings = announce_warnings(events);
    made.notes.extend(inferred_runs(events));
    made.notes.iter().for_each(terminal::warn);
    context.print(&InitView {
        root: root.display().to_string(),
        checks: CodeSettings::of(&made.team).unwrap_or_default().checks,
        is_in_repository: Repository::at(&root).is_ok(),
        created: made.events.is_some(),
        joined: made.joined,
        preset: made.team.preset,
        agents: made.team.agents.into_iter().map(|agent| agent.name).collect(),
        adopted: ADOPTED.map(|(noun, kind)| (noun, events.iter().filter(|event| event.fact.kind() == kind).count())),
        warnings,
        notes: made.notes,
    })
}

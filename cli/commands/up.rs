//! `up`: starts the team in tmux, or repairs it.

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use crate::output::terminal::{self, count};
use daicho_adapters::agents::install::Action;
use daicho_adapters::agents::install::instructions::{self, Choice};
use daicho_adapters::agents::{Profiles, doctor};
use daicho_adapters::notifier::Presence;
use daicho_adapters::sync::Scope;
use daicho_adapters::tmux::Tmux;
use daicho_adapters::tmux::session::{Member, Session, Start};
use daicho_projections::delivery::{NotifierConfig, Reading};
use daicho_projections::{Decided, roster};
use serde_json::{Value, json};
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    /// Only these [default: every agent that no other host runs]
    #[arg(value_name = "AGENT", value_delimiter = ',')]
    agents: Vec<String>,
    /// Launch each CLI with the flag that skips all its permission checks
    #[arg(long)]
    unattended: bool,
    /// How long to wait for the CLIs to be ready
    #[arg(long, value_name = "SECS", default_value_t = 60)]
    wait: u32,
}

/// What the person has to do for this agent, if anything.
fn fix(member: &Member) -> Option<String> {
    let Member { agent, cli, .. } = member;
    match &member.start {
        Start::NotInstalled(program) => Some(format!(
            "`{program}` is not on PATH; install it, or give {agent} another `cli` in daicho.yaml and run `daicho config apply`"
        )),
        _ if member.ready => None,
        _ => doctor::advice(agent.as_str(), cli, member.pane.as_deref().unwrap_or("?"), member.reading)
            .or_else(|| Some("it gets its first prompt as soon as it is idle".into())),
    }
}

fn has_failed(member: &Member) -> bool {
    let never_came_up = member.start == Start::Launched && member.reading == Reading::Unknown;
    never_came_up || matches!(member.reading, Reading::Missing | Reading::Exited | Reading::Ambiguous)
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let seat = context.seat(Anonymous::Operator)?;
    let profiles = Profiles::of(data::CATALOG, &seat.team)?;
    let wanted: Vec<_> = args.agents.iter().map(|name| roster::find(&seat.team, name)).collect::<Decided<_>>()?;
    seat.with_synced_files(Scope::Work, || ());
    super::config::drift(&seat.workspace, &seat.team).inspect(|drift| terminal::remark(&format!("warning: {drift}")));
    let guides = instructions::install(&seat.workspace, data::CATALOG, &Choice::default())?;
    for change in guides.iter().filter(|change| change.action != Action::Unchanged) {
        terminal::remark(&format!("note: {} the agents' instructions in {}", change.action, change.path));
    }
    if seat.workspace.engine.is_shared() && daicho_adapters::workspace::store::has_password_in_variable() {
        terminal::remark(
            "warning: the store's password is in a variable, which panes and MCP servers may not get; put it into ~/.pgpass",
        );
    }
    let session = Session { workspace: &seat.workspace, profiles: &profiles, tmux: Tmux::default() };
    let up = session.up(&wanted, &seat.actor, args.unattended, Duration::from_secs(args.wait.into()))?;
    let (mut rows, mut agents) = (Vec::new(), Vec::new());
    for member in &up.members {
        let (launched, fix) = (member.start == Start::Launched, fix(member));
        let attended = !args.unattended && !NotifierConfig::of(&seat.team).unattended;
        if launched && attended && profiles.get(&member.cli)?.asks_before_daicho() {
            terminal::remark(&format!(
                "note: {0} cannot be told to allow just daicho, so {1} will ask you before each command; to change \
                 that, set `clis.{0}.allow_args` in daicho.yaml or use `daicho up --unattended`",
                member.cli, member.agent
            ));
        }
        let state = match (member.ready, launched) {
            (true, true) => "ready".into(),
            (true, false) => "already running".into(),
            (false, _) => format!("{}: {}", member.reading, fix.as_deref().unwrap_or_default()),
        };
        rows.push([member.agent.to_string(), member.cli.clone(), member.pane.clone().unwrap_or("-".into()), state]);
        agents.push(json!({
            "agent": member.agent, "cli": member.cli, "pane": member.pane, "launched": launched,
            "ready": member.ready, "state": member.reading, "fix": fix,
        }));
    }
    let (notifier, runs) = match &up.notifier {
        Presence::Unavailable(cause) => (format!("the notifier is not running: {cause}"), false),
        Presence::Running | Presence::Started => ("the notifier is running".into(), true),
    };
    let attach = up.session.as_ref().map(|name| format!("; see the team with `tmux attach -t {name}`"));
    let text = format!("{}\n{notifier}{}", terminal::table(&rows), attach.unwrap_or_default());
    let (failed, agents) = (up.members.iter().filter(|member| has_failed(member)).count(), Value::from(agents));
    if failed == 0 && runs {
        return context.reply(&text, json!({"session": up.session, "notifier": runs, "agents": agents}));
    }
    if !context.globals.json {
        context.reply(&text, Value::Null)?;
    }
    let message = if failed == 0 { notifier } else { format!("{} did not come up", count(failed, "agent")) };
    let failure =
        CommandError::new(1, "not_up", message, "mend that and run `daicho up` again; it leaves the others alone");
    Err(CommandError { details: vec![("agents", agents)], ..failure })
}

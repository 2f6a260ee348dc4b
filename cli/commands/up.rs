//! `up`: starts the team in tmux, or repairs it.

use crate::app::caller::Caller;
use crate::app::config;
use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use crate::app::view::View;
use crate::app::views::needs;
use crate::output::terminal::{self, count};
use daicho_adapters::agents::install::Action;
use daicho_adapters::agents::install::instructions::{self, Choice};
use daicho_adapters::agents::{Profiles, doctor};
use daicho_adapters::notifier::Presence;
use daicho_adapters::tmux::Tmux;
use daicho_adapters::tmux::session::{LaunchOptions, Member, Session, Start};
use daicho_journal::AgentId;
use daicho_projections::Decided;
use daicho_projections::delivery::{NotifierConfig, Reading};
use daicho_projections::team::roster;
use serde::Serialize;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    /// Only these [default: every agent that no other host runs]
    #[arg(value_name = "AGENT", value_delimiter = ',')]
    agents: Vec<String>,
    /// Launch each CLI with the flag that skips all its permission checks
    #[arg(long)]
    unattended: bool,
    /// Start new conversations instead of resuming earlier ones
    #[arg(long)]
    fresh: bool,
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
        Start::OutsideWorktree => Some("it runs outside its worktree; run `daicho up` again when it is idle".into()),
        _ if member.ready => None,
        _ => doctor::advice(agent.as_str(), cli, member.pane.as_deref().unwrap_or("?"), member.reading)
            .or_else(|| Some("it gets its first prompt as soon as it is idle".into())),
    }
}

fn has_failed(member: &Member) -> bool {
    let never_came_up = member.start == Start::Launched && member.reading == Reading::Unknown;
    never_came_up || matches!(member.reading, Reading::Missing | Reading::Exited | Reading::Ambiguous)
}

#[derive(Serialize)]
struct AgentView {
    agent: AgentId,
    cli: String,
    pane: Option<String>,
    launched: bool,
    resumed: bool,
    ready: bool,
    state: Reading,
    fix: Option<String>,
}

impl AgentView {
    fn of(member: &Member) -> AgentView {
        AgentView {
            agent: member.agent.clone(),
            cli: member.cli.clone(),
            pane: member.pane.clone(),
            launched: member.start == Start::Launched,
            resumed: member.opening.as_ref().is_some_and(|opening| opening.resumed),
            ready: member.ready,
            state: member.reading,
            fix: fix(member),
        }
    }

    fn row(&self) -> [String; 4] {
        let state = match (self.ready, self.launched) {
            (true, true) if self.resumed => "ready, in its earlier conversation".into(),
            (true, true) => "ready".into(),
            (true, false) => "already running".into(),
            (false, _) => format!("{}: {}", self.state, self.fix.as_deref().unwrap_or_default()),
        };
        [self.agent.to_string(), self.cli.clone(), self.pane.clone().unwrap_or("-".into()), state]
    }
}

#[derive(Serialize)]
struct UpView {
    session: Option<String>,
    notifier: bool,
    agents: Vec<AgentView>,
    #[serde(skip)]
    notifier_line: String,
}

impl View for UpView {
    fn text(&self) -> String {
        let rows: Vec<_> = self.agents.iter().map(AgentView::row).collect();
        let attach = self.session.as_ref().map(|name| format!("; see the team with `tmux attach -t {name}`"));
        format!("{}\n{}{}", terminal::table(&rows), self.notifier_line, attach.unwrap_or_default())
    }
}

/// Brings the files that the CLIs read at their start up to date, and warns of what they may lack.
fn prepare(caller: &Caller) -> Result<()> {
    caller.sync_files();
    if let Some(drift) = config::drift(&caller.workspace, &caller.team) {
        terminal::warn(drift);
    }
    if let Some(why) = caller.read(|state| needs::why_unreachable(state, &caller.team))? {
        terminal::remark(&format!("note: {why}"));
    }
    let updates = instructions::install(&caller.workspace, data::CATALOG, &Choice::default())?;
    for update in updates.iter().filter(|update| update.action != Action::Unchanged) {
        terminal::remark(&format!("note: {} the agents' instructions in {}", update.action, update.path));
    }
    if caller.workspace.engine.is_shared() && daicho_adapters::workspace::store::has_password_in_variable() {
        terminal::warn(
            "the store's password is in a variable, which panes and MCP servers may not get; put it into ~/.pgpass",
        );
    }
    Ok(())
}

fn note_clis_that_ask(members: &[Member], profiles: &Profiles) -> Result<()> {
    for Member { agent, cli, .. } in members.iter().filter(|member| member.start == Start::Launched) {
        if profiles.get(cli)?.asks_before_daicho() {
            terminal::remark(&format!(
                "note: {cli} cannot be told to allow just daicho, so {agent} will ask you before each command; to change \
                 that, set `clis.{cli}.allow_args` in daicho.yaml or use `daicho up --unattended`"
            ));
        }
    }
    Ok(())
}

fn note_conversations(members: &[Member], fresh: bool) {
    for Member { agent, cli, start, opening, .. } in members {
        if let Some(id) = opening.as_ref().and_then(|opening| opening.lost.as_ref()) {
            terminal::warn(format!(
                "{agent} starts a new conversation: {cli} no longer has {id}, or that ran in another folder, or cannot change its model"
            ));
        } else if fresh && *start == Start::Kept {
            terminal::remark(&format!("note: {agent} is running, and keeps its conversation; run `daicho down` first"));
        }
    }
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    if args.unattended {
        context.require_operator(&context.root()?, "launch CLIs without their permission checks")?;
    }
    let caller = context.caller(Anonymous::Operator)?;
    let profiles = Profiles::of(data::CATALOG, &caller.team)?;
    let wanted: Vec<_> = args.agents.iter().map(|name| roster::find(&caller.team, name)).collect::<Decided<_>>()?;
    prepare(&caller)?;
    let session = Session {
        workspace: &caller.workspace,
        catalog: data::CATALOG,
        profiles: &profiles,
        tmux: Tmux::of_team(&caller.workspace.root),
    };
    let options = LaunchOptions { unattended: args.unattended, fresh: args.fresh };
    let up = session.up(&wanted, &caller.actor, options, Duration::from_secs(args.wait.into()))?;
    up.problems.iter().for_each(terminal::warn);
    if let Some(socket) = session.tmux.socket_unless_default() {
        terminal::remark(&format!("note: the team is on another tmux server; give tmux `-S {}`", socket.display()));
    }
    note_conversations(&up.members, args.fresh);
    // Only the operator may act on this note.
    if caller.actor.name.is_operator() && !args.unattended && !NotifierConfig::of(&caller.team).unattended {
        note_clis_that_ask(&up.members, &profiles)?;
    }
    let (notifier, notifier_line) = match &up.notifier {
        Presence::Unavailable(cause) => (false, format!("the notifier is not running: {cause}")),
        Presence::Running | Presence::Started => (true, "the notifier is running".into()),
    };
    let view =
        UpView { session: up.session, notifier, agents: up.members.iter().map(AgentView::of).collect(), notifier_line };
    let failed = up.members.iter().filter(|member| has_failed(member)).count();
    if failed == 0 && notifier {
        return context.print(&view);
    }
    if !context.globals.json {
        context.print(&view)?;
    }
    let message = if failed == 0 { view.notifier_line } else { format!("{} did not come up", count(failed, "agent")) };
    let hint = "fix that and run `daicho up` again; it leaves the others alone";
    Err(CommandError::failed("not_up", message, hint).with_detail("agents", &view.agents))
}

//! Keeps the agents' CLIs going: notes their conversations, relaunches one that has crashed, and continues one that
//! is suspended. It has a thread and a connection of its own, as making a worktree must hold up no delivery.

use super::{Shared, locked};
use crate::agents::{Place, Profiles, Tracker, cli_in, continue_suspended};
use crate::tmux::launched::{self, Crash};
use crate::tmux::session::{self, LaunchOptions, Session, Start};
use crate::tmux::{Found, Panes};
use crate::{Result, Workspace};
use daicho_journal::{Actor, AgentId, Timestamp};
use daicho_projections::delivery::conversation::ConversationState;
use daicho_projections::delivery::relaunch::{self, AfterCrash};
use daicho_projections::delivery::{DeliveryInputs, Reading};
use daicho_projections::team::roster;
use std::sync::Weak;
use std::sync::mpsc::Receiver;
use std::time::Duration;

/// tmux shows a pane as dead a moment before it has the exit status.
const STATUS_SHOWS: Duration = Duration::from_millis(200);

/// Looks at each listing of the panes, until the notifier ends.
pub(super) fn serve(shared: Weak<Shared>, workspace: Workspace, listings: Receiver<Panes>) {
    for panes in listings {
        let Some(shared) = shared.upgrade() else { return };
        let profiles = locked(&shared.profiles).clone();
        let keeper = Keeper { shared: &shared, workspace: &workspace, profiles: &profiles };
        match shared.inputs() {
            Ok(all) => all
                .agents
                .iter()
                .filter_map(|inputs| keeper.keep(inputs, &panes).err())
                .for_each(|problem| shared.report_problem(problem)),
            Err(problem) => shared.report_problem(problem),
        }
    }
}

/// The crash that the keeper has yet to deal with, and how it will.
fn pending_crash(
    shared: &Shared,
    workspace: &Workspace,
    inputs: &DeliveryInputs,
    panes: &Panes,
) -> Result<Option<(Crash, AfterCrash)>> {
    let gone = match panes.of(&inputs.agent) {
        Found::None => Reading::Missing,
        Found::One(pane) if pane.dead => Reading::Exited,
        _ => return Ok(None),
    };
    let known = workspace.engine.read(|state, _| ConversationState::of(state, &inputs.agent))?;
    let step = relaunch::after_crash(inputs, &known, gone, Timestamp::now());
    if step == AfterCrash::Leave || !workspace.sees_to(&inputs.agent)? {
        return Ok(None);
    }
    Ok(launched::crash(&shared.tmux, &shared.root, panes, &inputs.agent)?.map(|crash| (crash, step)))
}

/// Whether the agent's CLI is gone and the keeper will deal with that, so that no other alert is due.
pub(super) fn will_handle(shared: &Shared, inputs: &DeliveryInputs) -> Result<bool> {
    let panes = shared.tmux.panes(&shared.root)?;
    Ok(pending_crash(shared, &locked(&shared.workspace), inputs, &panes)?.is_some())
}

struct Keeper<'a> {
    shared: &'a Shared,
    workspace: &'a Workspace,
    profiles: &'a Profiles,
}

impl Keeper<'_> {
    fn keep(&self, inputs: &DeliveryInputs, panes: &Panes) -> Result<()> {
        if let Found::One(pane) = panes.of(&inputs.agent)
            && !pane.dead
        {
            if [Reading::Unknown, Reading::Stuck].iter().any(|reason| inputs.held() == Some(reason.into_str())) {
                continue_suspended(pane);
            }
            let cli = &cli_in(pane, self.profiles, &inputs.running.cli);
            let Ok(profile) = self.profiles.get(cli) else { return Ok(()) };
            let folder = &pane.path;
            return Tracker { workspace: self.workspace, inputs, cli, profile, pane: Some(pane), folder }.note();
        }
        if pending_crash(self.shared, self.workspace, inputs, panes)?.is_some() {
            std::thread::sleep(STATUS_SHOWS);
            self.handle_crash(&inputs.agent)?;
        }
        Ok(())
    }

    fn handle_crash(&self, agent: &AgentId) -> Result<()> {
        let Keeper { shared, workspace, .. } = *self;
        // `up` may have launched it meanwhile, so everything is read again under its lock.
        let _lock = session::lock(workspace)?;
        let inputs = workspace.engine.read(|state, _| DeliveryInputs::of(state, &roster::team(state), agent))?;
        let (Some(inputs), panes) = (inputs, shared.tmux.panes(&shared.root)?) else { return Ok(()) };
        let Some((crash, step)) = pending_crash(shared, workspace, &inputs, &panes)? else { return Ok(()) };
        if step == AfterCrash::Relaunch {
            match self.relaunch(&inputs, crash) {
                Ok(Start::NotInstalled(program)) => shared.report_problem(format!("`{program}` is not on PATH")),
                Ok(_) => return Ok(()),
                Err(problem) => shared.report_problem(format!("{agent} was not relaunched: {problem}")),
            }
        }
        let (text, _) =
            workspace.engine.transact(Actor::system(), |ctx| relaunch::give_up(ctx, &inputs, crash.gone))?;
        (shared.report)(&text);
        let sessions = Vec::from_iter(panes.iter().map(|pane| pane.session.as_str()));
        Ok(shared.tmux.announce(&sessions, &format!("daicho: {text}"))?)
    }

    fn relaunch(&self, inputs: &DeliveryInputs, crash: Crash) -> Result<Start> {
        let Keeper { shared, workspace, profiles } = *self;
        let place = Place::prepare(workspace, shared.catalog, &inputs.agent)?;
        place.problems.iter().for_each(|problem| shared.report_problem(problem));
        let session = Session { workspace, catalog: shared.catalog, profiles, tmux: shared.tmux.clone() };
        let options = LaunchOptions { unattended: crash.unattended, fresh: false };
        let (start, _) = session.start(inputs, &place, &Actor::system(), options)?;
        // `down` does not wait for the lock, and may have missed the new pane.
        if !launched::read(&shared.tmux, &shared.root)?.contains_key(inputs.agent.as_str())
            && let Found::One(pane) = shared.tmux.panes(&shared.root)?.of(&inputs.agent)
            && !pane.up.is_empty()
        {
            shared.tmux.run(&[&["kill-pane", "-t", &pane.id]])?;
        }
        Ok(start)
    }
}

//! Bringing a team's panes up, and taking them down again.

use super::{Found, Pane, Panes, Tmux, TmuxError, bindings, launched, literal};
use crate::agents::{
    Inspection, Launch, Opening, Place, Profiles, Tracker, continue_suspended, is_outside_worktree, kept_flags,
};
use crate::code::Code;
use crate::error::At;
use crate::notifier::{self, Presence};
use crate::workspace::config::Catalog;
use crate::{Error, Result, Workspace, dialects};
use daicho_journal::{Actor, AgentId};
use daicho_projections::ErrorCode;
use daicho_projections::delivery::{self, DeliveryInputs, Reading, RunningCli, lines, relaunch, resets};
use daicho_projections::team::roster;
use std::{
    fs::{self, File},
    path::Path,
    time::{Duration, Instant},
};

/// More would leave each too small for its CLI on an ordinary terminal.
const PANES_PER_WINDOW: usize = 4;
/// The process id of a notifier that `up` started, which may have been replaced since.
const STARTED_NOTIFIER: &str = "up.notifier";
/// A screen that reads the same for this long has finished starting up.
const STEADY: Duration = Duration::from_millis(1_500);

/// How long a CLI that was continued may take to draw its screen again.
const REDRAWS: Duration = Duration::from_millis(1_000);

#[derive(Clone, Copy, Debug)]
pub struct LaunchOptions {
    pub unattended: bool,
    /// Start a new conversation, and resume none.
    pub fresh: bool,
}

/// What `up` did for one agent.
#[derive(Clone, Debug, PartialEq)]
pub enum Start {
    Launched,
    /// Its program was running, and was left alone.
    Kept,
    /// Its program runs outside its worktree and is not idle, so it was left alone.
    OutsideWorktree,
    /// This program is not on `PATH`.
    NotInstalled(String),
    /// Several panes claim to be its own.
    Ambiguous,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub agent: AgentId,
    pub cli: String,
    pub start: Start,
    /// The conversation that it was launched in.
    pub opening: Option<Opening>,
    pub pane: Option<String>,
    pub reading: Reading,
    /// It runs, takes input and has had its first prompt.
    pub ready: bool,
}

pub struct Up {
    pub members: Vec<Member>,
    /// The name of the tmux session to attach to.
    pub session: Option<String>,
    pub notifier: Presence,
    /// What went wrong in the worktrees, such as a failing `setup`.
    pub problems: Vec<String>,
}

pub struct Session<'a> {
    pub workspace: &'a Workspace,
    pub catalog: Catalog,
    pub profiles: &'a Profiles,
    pub tmux: Tmux,
}

fn session_name(root: &Path) -> String {
    let folder = root.file_name().unwrap_or_default().to_string_lossy();
    format!("daicho-{}", folder.replace(|c: char| !c.is_alphanumeric() && c != '_', "-"))
}

fn panes(tmux: &Tmux, root: &Path) -> Result<Panes> {
    match tmux.panes(root) {
        Err(TmuxError::NoServer) => Ok(Panes::default()),
        panes => Ok(panes?),
    }
}

/// Keeps two processes from launching the same CLI.
pub(crate) fn lock(workspace: &Workspace) -> Result<File> {
    let path = workspace.private().join("up.lock");
    File::create(&path).and_then(|lock| lock.lock().map(|()| lock)).at(&path)
}

fn is_made_by_up(pane: &Pane, root: &Path) -> bool {
    !pane.up.is_empty() && Path::new(&pane.workspace) == root
}

impl Session<'_> {
    fn panes(&self) -> Result<Panes> {
        panes(&self.tmux, &self.workspace.root)
    }

    fn all_inputs(&self) -> Result<Vec<DeliveryInputs>> {
        Ok(self.workspace.engine.read(|state, _| DeliveryInputs::all(state, &roster::team(state)))?)
    }

    fn inspect(&self, panes: &Panes, inputs: &DeliveryInputs) -> Result<Inspection> {
        Ok(Inspection::of(
            &self.tmux,
            panes,
            &self.workspace.private(),
            self.profiles,
            &inputs.agent,
            &inputs.running.cli,
        )?)
    }

    fn unused_session_name(&self) -> String {
        let taken = self.tmux.run(&[&["list-sessions", "-F", "#{session_name}"]]).unwrap_or_default();
        let base = session_name(&self.workspace.root);
        let mut names = [base.clone()].into_iter().chain((2..).map(|n| format!("{base}-{n}")));
        names.find(|name| taken.lines().all(|taken| taken != name)).unwrap_or_default()
    }

    /// Makes a tagged pane with a shell in it, which the launch replaces. A person's own windows are never split.
    fn add_pane(&self, panes: &Panes, agent: &AgentId) -> Result<String> {
        let root = self.workspace.root.to_string_lossy();
        let (folder, name) = (literal(&root), agent.as_str());
        let placed = ["-d", "-P", "-F", "#{pane_id}", "-c", &folder, "sh"];
        let make = |how: &[&str]| self.tmux.run(&[&[how, &placed].concat()]);
        let own = || panes.iter().filter(|pane| is_made_by_up(pane, &self.workspace.root));
        let roomy = own().filter(|pane| own().filter(|other| other.window == pane.window).count() < PANES_PER_WINDOW);
        let split = roomy.last().and_then(|pane| make(&["split-window", "-t", &pane.id]).ok());
        let id = match (split, own().chain(panes.iter()).next()) {
            (Some(id), _) => id,
            (None, Some(pane)) => make(&["new-window", "-t", &format!("{}:", pane.session), "-n", name])?,
            (None, None) => {
                let session = self.unused_session_name();
                let new = ["new-session", "-s", &session, "-n", name, "-x", "200", "-y", "60"];
                // In the same call, or a tmux.conf that sets this option ends the session as the call returns.
                let keep = ["set-option", "-t", &format!("={session}:"), "destroy-unattached", "off"];
                self.tmux.run(&[&[&new[..], &placed].concat(), &keep])?
            }
        };
        let id = id.trim();
        self.tmux.run(&[
            &["set-option", "-p", "-t", id, "@daicho_workspace", &root],
            &["set-option", "-p", "-t", id, "@daicho_up", "attended"],
            &["set-option", "-p", "-t", id, "@agent_id", name],
            &["set-option", "-p", "-t", id, launched::MADE_FOR, name],
            &["set-option", "-p", "-t", id, "remain-on-exit", "on"],
            &["select-pane", "-t", id, "-T", name],
            // The CLIs overwrite the title, so the border shows the tag.
            &["set-option", "-w", "-t", id, "pane-border-status", "top"],
            &["set-option", "-w", "-t", id, "pane-border-format", " #{@agent_id} (#{@agent_cli}) "],
            &["select-layout", "-t", id, "tiled"],
        ])?;
        Ok(id.into())
    }

    /// The panes, after the agent's own has got back a tag that it has lost, so that its CLI is not launched twice.
    fn panes_with_tag_restored(&self, agent: &AgentId) -> Result<Panes> {
        let panes = self.panes()?;
        let own =
            (panes.of(agent) == Found::None).then(|| launched::living_pane(&self.tmux, &self.workspace.root, agent));
        match own {
            Some(Ok(Some((id, tag)))) if tag.is_empty() => {
                self.tmux.run(&[&["set-option", "-p", "-t", &id, "@agent_id", agent.as_str()]])?;
                self.panes()
            }
            _ => Ok(panes),
        }
    }

    fn is_outside_worktree(&self, agent: &AgentId, inspection: &Inspection) -> Result<bool> {
        let (team, Some(pane)) = (self.workspace.team()?, &inspection.pane) else { return Ok(false) };
        let code =
            if crate::agents::has_worktree(&team, agent) { Code::open(self.workspace, self.catalog)? } else { None };
        Ok(is_outside_worktree(code.as_ref(), &team, agent, pane))
    }

    /// Another launcher's pane keeps its shell, so the notifier has to quit the CLI before it starts it in the worktree.
    fn request_restart(&self, agent: &AgentId, actor: &Actor) -> Result<Start> {
        let (asked, _) =
            self.workspace.engine.transact(actor.clone(), |ctx| resets::restart(ctx, agent, None, None, &[]))?;
        Ok(if asked.is_ok() { Start::Launched } else { Start::OutsideWorktree })
    }

    /// A screen that no profile knows may be that of a suspended CLI.
    fn continue_if_suspended(&self, panes: &Panes, inputs: &DeliveryInputs) -> Result<Inspection> {
        let (began, mut inspection) = (Instant::now(), self.inspect(panes, inputs)?);
        inspection
            .pane
            .iter()
            .filter(|_| inspection.observation.reading == Reading::Unknown)
            .for_each(continue_suspended);
        while inspection.observation.reading == Reading::Unknown && began.elapsed() < REDRAWS {
            std::thread::sleep(Duration::from_millis(50));
            inspection = self.inspect(panes, inputs)?;
        }
        Ok(inspection)
    }

    /// Launches the agent's CLI unless it runs. The caller holds [`lock`].
    pub(crate) fn start(
        &self,
        inputs: &DeliveryInputs,
        place: &Place,
        actor: &Actor,
        options: LaunchOptions,
    ) -> Result<(Start, Option<Opening>)> {
        let (panes, root) = (self.panes_with_tag_restored(&inputs.agent)?, &self.workspace.root);
        let inspection = self.continue_if_suspended(&panes, inputs)?;
        let is_own = inspection.pane.as_ref().is_some_and(|pane| is_made_by_up(pane, root));
        let is_outside = self.is_outside_worktree(&inputs.agent, &inspection)?;
        match inspection.observation.reading {
            Reading::Missing | Reading::Exited if !inspection.wrapped => {}
            Reading::Ambiguous => return Ok((Start::Ambiguous, None)),
            Reading::Idle if is_outside && is_own => {}
            Reading::Idle if is_outside => return Ok((self.request_restart(&inputs.agent, actor)?, None)),
            _ if is_outside => return Ok((Start::OutsideWorktree, None)),
            _ => return Ok((Start::Kept, None)),
        }
        let is_installed =
            |cli: &&RunningCli| self.profiles.get(&cli.cli).is_ok_and(|it| it.missing_program(root).is_none());
        let running = inspection.instead.as_ref().filter(is_installed).unwrap_or(&inputs.running);
        let profile = self.profiles.get(&running.cli)?;
        if let Some(program) = profile.missing_program(root) {
            return Ok((Start::NotInstalled(program.into()), None));
        }
        let (workspace, pane, folder) = (self.workspace, inspection.pane.as_ref(), &place.folder);
        let tracker = Tracker { workspace, inputs, cli: &running.cli, profile, pane, folder };
        let is_fresh = options.fresh || relaunch::is_reset_due(inputs);
        let opening = if is_fresh { tracker.fresh() } else { tracker.opening(running.model.as_deref())? };
        // The notifier's prompt has to wait for whatever holds deliveries. A typed one also shows that a resume worked.
        let by_notifier = actor.name.is_system();
        let passes_prompt = profile.takes_prompt() && !by_notifier && !opening.resumed;
        // A pane that `up` did not make keeps its shell.
        let foreign = inspection.pane.as_ref().filter(|pane| !is_made_by_up(pane, &self.workspace.root));
        let id = inspection
            .pane
            .as_ref()
            .map_or_else(|| self.add_pane(&panes, &inputs.agent), |pane| Ok(pane.id.clone()))?;
        // Saved before the launch, so that the CLI's first command is known to be in this pane.
        bindings::save(root, &self.panes()?);
        let (prompt, _) = self.workspace.engine.transact(actor.clone(), |ctx| {
            if !by_notifier {
                resets::drop_redundant(ctx, &inputs.agent);
            }
            // A follow-up that is still due is the first prompt, and the notifier types that.
            let current = DeliveryInputs::of(&ctx.state, &ctx.team, &inputs.agent);
            let current = current.filter(|inputs| passes_prompt && foreign.is_none() && !inputs.awaits_prompt());
            let prompt = current.map(|inputs| lines::greeting(ctx, &inputs, Some(&running.cli), dialects::path));
            delivery::launched(ctx, &inputs.agent, running.clone(), None, prompt.as_deref());
            opening.record(ctx, &inputs.agent, &running.cli, by_notifier);
            prompt
        })?;
        // A CLI that is only being moved keeps its permissions.
        let was_unattended = is_outside && inspection.pane.as_ref().is_some_and(|pane| pane.up == "unattended");
        let unattended = options.unattended || was_unattended || inputs.config.unattended;
        let launch = Launch {
            root,
            place,
            agent: &inputs.agent,
            running,
            kept: &foreign.map(|pane| kept_flags(pane, self.profiles, &running.cli)).unwrap_or_default(),
            profile,
            unattended,
            opening: &opening,
            prompt: prompt.as_deref(),
        };
        if let Some(pane) = foreign {
            launch.again(&self.tmux, pane, "none")?;
        } else {
            let manner = if unattended { "unattended" } else { "attended" };
            self.tmux.run(&[&["set-option", "-p", "-t", &id, "@daicho_up", manner]])?;
            launch.respawn(&self.tmux, &id, "none")?;
        }
        Ok((Start::Launched, Some(opening)))
    }

    /// Launches again each CLI that exited when it was told to resume. Says whether there was one.
    fn retry_resumes(
        &self,
        members: &mut [Member],
        places: &[Place],
        actor: &Actor,
        options: LaunchOptions,
    ) -> Result<bool> {
        let has_failed =
            |member: &Member| member.reading == Reading::Exited && member.opening.as_ref().is_some_and(|it| it.resumed);
        if !members.iter().any(has_failed) {
            return Ok(false);
        }
        let (_lock, all_inputs) = (lock(self.workspace)?, self.all_inputs()?);
        for (member, place) in members.iter_mut().zip(places).filter(|(member, _)| has_failed(member)) {
            let Some(inputs) = all_inputs.iter().find(|inputs| inputs.agent == member.agent) else { continue };
            member.opening = self.start(inputs, place, actor, options)?.1;
        }
        Ok(true)
    }

    /// Waits until each agent that was launched is ready, has exited or needs a person.
    fn await_ready(&self, members: &mut [Member], time_limit: Duration) -> Result<()> {
        let began = Instant::now();
        let mut steady_since = vec![began; members.len()];
        loop {
            let (panes, all_inputs, mut settled) = (self.panes()?, self.all_inputs()?, true);
            for (member, since) in members.iter_mut().zip(&mut steady_since) {
                let Some(inputs) = all_inputs.iter().find(|inputs| inputs.agent == member.agent) else { continue };
                let inspection = self.inspect(&panes, inputs)?;
                let runs = |reading| matches!(reading, Reading::Idle | Reading::Busy | Reading::Draft);
                let reading = inspection.observation.reading;
                if reading != member.reading && !(runs(reading) && runs(member.reading)) {
                    *since = Instant::now();
                }
                member.ready = runs(reading)
                    && !inputs.awaits_prompt()
                    && !self.is_outside_worktree(&member.agent, &inspection)?;
                if matches!(member.start, Start::Launched | Start::Kept) {
                    member.cli = inspection.cli;
                }
                (member.reading, member.pane) = (reading, inspection.pane.map(|pane| pane.id));
                let decided = member.ready || matches!(reading, Reading::Dialog | Reading::Exited | Reading::Missing);
                settled &= member.start != Start::Launched || (decided && since.elapsed() >= STEADY);
            }
            if settled || began.elapsed() >= time_limit {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(150));
        }
    }

    /// Those of `wanted`, or with none wanted, every agent that no other host has.
    fn inputs_on_this_host(&self, wanted: &[AgentId]) -> Result<Vec<DeliveryInputs>> {
        let mut here = Vec::new();
        for inputs in
            self.all_inputs()?.into_iter().filter(|inputs| wanted.is_empty() || wanted.contains(&inputs.agent))
        {
            match self.workspace.is_elsewhere(&inputs.agent)? {
                None => here.push(inputs),
                Some(_) if wanted.is_empty() => {}
                Some(host) => {
                    let message = format!("{} runs on {}, in {}", inputs.agent, host.name, host.folder);
                    return Err(Error::invalid(
                        ErrorCode::OtherHost,
                        message,
                        "close its pane there, or run `daicho down` there",
                    ));
                }
            }
        }
        Ok(here)
    }

    /// Makes the panes that are missing, launches the programs that are not running, and starts the notifier.
    pub fn up(&self, wanted: &[AgentId], actor: &Actor, options: LaunchOptions, time_limit: Duration) -> Result<Up> {
        crate::sys::descriptors::keep_from_children();
        let lock = lock(self.workspace)?;
        let mut members = Vec::new();
        let team = self.workspace.team()?;
        let all_inputs = self.inputs_on_this_host(wanted)?;
        // Every worktree is ready before the first pane is made.
        let places = all_inputs.iter().map(|inputs| Place::prepare(self.workspace, self.catalog, &inputs.agent));
        let places = places.collect::<Result<Vec<_>>>()?;
        for (mut inputs, place) in all_inputs.into_iter().zip(&places) {
            // A switch to a CLI that is not there must not outlast the configured one.
            if self.profiles.get(&inputs.running.cli)?.missing_program(&self.workspace.root).is_some() {
                inputs.running = team.agent(&inputs.agent).and_then(RunningCli::configured).unwrap_or(inputs.running);
            }
            let (start, opening) = self.start(&inputs, place, actor, options)?;
            let (agent, cli) = (inputs.agent, inputs.running.cli);
            members.push(Member { agent, cli, start, opening, pane: None, reading: Reading::Unknown, ready: false });
        }
        if members.is_empty() && wanted.is_empty() && !self.all_inputs()?.is_empty() {
            let hint = "run `daicho down` on the other host, then `daicho up AGENT…` on each";
            return Err(Error::invalid(ErrorCode::OtherHost, "every agent runs on another host", hint));
        }
        if members.is_empty() {
            let hint = "give an agent a `cli` in daicho.yaml and run `daicho config apply`";
            return Err(Error::invalid(ErrorCode::NoPanes, "no agent of this team runs in a pane", hint));
        }
        let panes = self.panes()?;
        bindings::save(&self.workspace.root, &panes);
        launched::add(&self.tmux, &self.workspace.root, &panes)?;
        let notifier = notifier::ensure_serving(self.workspace, &self.tmux);
        if let (Presence::Started, Some((pid, _))) = (&notifier, notifier::running(self.workspace)) {
            let path = self.workspace.private().join(STARTED_NOTIFIER);
            fs::write(&path, pid.to_string()).at(&path)?;
        }
        drop(lock);
        self.await_ready(&mut members, time_limit)?;
        if self.retry_resumes(&mut members, &places, actor, options)? {
            self.await_ready(&mut members, time_limit)?;
        }
        let first = members.iter().find_map(|member| match panes.of(&member.agent) {
            Found::One(pane) => self.tmux.run(&[&["display-message", "-p", "-t", &pane.id, "#{session_name}"]]).ok(),
            _ => None,
        });
        let problems = places.into_iter().flat_map(|place| place.problems).collect();
        Ok(Up { members, problems, session: first.map(|name| name.trim().into()), notifier })
    }
}

/// Ends the notifier and the panes that `up` started, and nothing else. Says whether there was such a notifier, and
/// whose the panes were. It does without a `workspace` whose journal cannot be opened.
pub fn down(tmux: &Tmux, root: &Path, workspace: Option<&Workspace>) -> Result<(bool, Vec<String>)> {
    let private = root.join(crate::workspace::PRIVATE);
    let path = private.join(STARTED_NOTIFIER);
    let pid = fs::read_to_string(&path).ok().and_then(|pid| pid.parse().ok());
    let stopped = pid.is_some_and(|pid| notifier::stop_with_replacements(&private, pid));
    let _ = fs::remove_file(path);
    if stopped {
        // If the store cannot be reached, the lease runs out by itself.
        let _ = workspace.map(Workspace::stand_down);
    }
    // A notifier that stays must not take these panes for killed ones.
    launched::forget(tmux, root)?;
    let panes = panes(tmux, root)?;
    let own: Vec<&Pane> = panes.iter().filter(|pane| is_made_by_up(pane, root)).collect();
    // One call, so that it is carried out whole even if this command runs in one of the panes.
    let kills: Vec<[&str; 3]> = own.iter().map(|pane| ["kill-pane", "-t", &pane.id]).collect();
    if !kills.is_empty() {
        match tmux.run(&kills.iter().map(|kill| kill.as_slice()).collect::<Vec<_>>()) {
            Ok(_) | Err(TmuxError::NoServer) => {}
            Err(failure) => return Err(failure.into()),
        }
    }
    Ok((stopped, own.iter().map(|pane| pane.agent.clone()).collect()))
}

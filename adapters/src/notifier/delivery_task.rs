//! Delivery to one agent: inspect its pane, ask the policy, and do what it says.

use super::{Shared, held_panes, keeper, locked};
use crate::agents::{
    Inspection, Launch, Opening, Place, Profiles, Tracker, has_new_occupant, has_worktree, kept_flags,
};
use crate::sync::Files;
use crate::tmux::{Keys, Panes, TmuxError, bindings};
use crate::{Result, Workspace, dialects};
use daicho_journal::{Actor, AgentId, Event, Fact, Purpose, Seq, Timestamp};
use daicho_projections::DecisionContext;
use daicho_projections::delivery::policy::{self, DeliveryStep};
use daicho_projections::delivery::{self, Alert, DeliveryInputs, Memory, Reading};
use std::{sync::Arc, time::Duration};
use tokio::{sync::Notify, time::timeout};

const RETRY_DELAY: Duration = Duration::from_secs(1);
/// Timers stand still while a laptop sleeps, so none is trusted for longer than this.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// How often it asks whether an agent has become this host's.
const HOST_CHECK_INTERVAL: Duration = Duration::from_millis(500);

/// Inspects the panes in which a CLI has started, so that it can be relaunched even if it exits before its first wake-up.
pub(super) fn note_new_occupants(shared: &Shared, panes: &Panes) -> Result<()> {
    let profiles = locked(&shared.profiles).clone();
    let new = panes.iter().filter(|pane| has_new_occupant(pane, &profiles));
    for agent in new.filter_map(|pane| pane.agent.parse::<AgentId>().ok()) {
        if let Some(inputs) = shared.inputs()?.of(&agent) {
            Inspection::of(&shared.tmux, panes, &shared.private, &profiles, &agent, &inputs.running.cli)?;
        }
    }
    Ok(())
}

pub(super) struct DeliveryTask {
    shared: Arc<Shared>,
    agent: AgentId,
    memory: Memory,
    /// Where the CLI is to start, from when a restart is due until its next step.
    place: Option<Place>,
    /// The conversation that it is to start in, from when the launch is due.
    opening: Option<Opening>,
    /// How many pastes in a row had to be erased.
    cut_pastes: u32,
    /// The id of the pane in which the agent was last seen.
    pane: Option<String>,
}

/// When a task does its next round, unless the journal changes first.
enum Next {
    Now,
    After(Duration),
    /// The pane has been held for a while, and is captured together with the others that are.
    Held(Duration),
    Never,
}

impl DeliveryTask {
    pub fn new(shared: Arc<Shared>, agent: AgentId) -> DeliveryTask {
        let saved = bindings::read(&shared.root).into_iter().find(|pane| pane.agent == agent.as_str());
        let pane = saved.map(|pane| pane.id);
        DeliveryTask { shared, agent, memory: Memory::default(), place: None, opening: None, cut_pastes: 0, pane }
    }

    /// A round blocks on tmux and the journal, so it runs on a thread, and a stuck pane delays no other.
    pub async fn serve(mut self, wake: Arc<Notify>) {
        let mut captured: Option<Arc<Panes>> = None;
        loop {
            let panes = captured.take();
            let round = tokio::task::spawn_blocking(move || {
                let next = self.round(panes.as_deref()).unwrap_or_else(|problem| {
                    self.shared.report_problem(format!("{}: {problem}", self.agent));
                    Next::After(RETRY_DELAY)
                });
                (self, next)
            });
            let Ok((task, next)) = round.await else { return };
            self = task;
            let is_woken_within = async |wait: Duration| timeout(wait.min(LONGEST_WAIT), wake.notified()).await.is_ok();
            match next {
                Next::Now => {}
                Next::After(wait) => drop(is_woken_within(wait).await),
                Next::Held(wait) if is_woken_within(wait - held_panes::INTERVAL).await => {}
                Next::Held(_) => {
                    let mut answer = self.shared.capture_with_others(self.pane.clone(), wake.clone());
                    is_woken_within(LONGEST_WAIT).await;
                    captured = answer.try_recv().ok();
                }
                Next::Never => wake.notified().await,
            }
        }
    }

    fn mark(&self, seq: Seq) -> String {
        format!("j{}-{seq}", self.shared.journal_id)
    }

    /// Reads the pane from what was `captured` with the other held ones, or else asks tmux.
    fn inspect(&mut self, inputs: &DeliveryInputs, profiles: &Profiles, captured: Option<&Panes>) -> Inspection {
        let Shared { tmux, root, private, .. } = &*self.shared;
        let read = |panes: &Panes| Inspection::of(tmux, panes, private, profiles, &self.agent, &inputs.running.cli);
        let ask = || read(&tmux.panes_of_agent(root, &self.agent, self.pane.as_ref())?);
        let inspection = captured.map_or_else(ask, read);
        let mut inspection = inspection.unwrap_or_else(|problem| {
            self.shared.report_problem(problem);
            Inspection::without_screen(Reading::Unreachable, &inputs.running.cli)
        });
        inspection.observation.mark = inspection.pane.as_ref().and_then(|pane| {
            let seq = Seq(pane.mark.rsplit('-').next()?.parse().ok()?);
            (pane.mark == self.mark(seq)).then_some(seq)
        });
        self.pane = inspection.pane.as_ref().map(|pane| pane.id.clone());
        inspection
    }

    /// Whether the agent is this host's. If so, the files that a wake-up names are first brought up to date, as a
    /// command on another host cannot do that.
    fn prepare_if_ours(&self) -> Result<bool> {
        let workspace = locked(&self.shared.workspace);
        let is_ours = workspace.sees_to(&self.agent)?;
        if is_ours && workspace.engine.is_shared() {
            Files::new(&workspace, workspace.team()?).publish();
        }
        Ok(is_ours)
    }

    /// Does one step, and says when the next is due.
    fn round(&mut self, captured: Option<&Panes>) -> Result<Next> {
        let Some(mut inputs) = self.shared.inputs()?.of(&self.agent).cloned() else { return Ok(Next::Never) };
        match policy::next_look(&inputs, Timestamp::now()) {
            Some(Duration::ZERO) => {}
            later => return Ok(later.map_or(Next::Never, Next::After)),
        }
        if !self.prepare_if_ours()? {
            return Ok(Next::After(HOST_CHECK_INTERVAL));
        }
        let profiles = locked(&self.shared.profiles).clone();
        let mut inspection = self.inspect(&inputs, &profiles, captured);
        let inspected_at = Timestamp::now();
        self.memory.see(&mut inspection.observation, inspected_at);
        let recorded = inspection.instead.clone().map(|running| std::mem::replace(&mut inputs.running, running));
        let mut step = policy::decide(&inputs, &inspection.observation, &self.memory, inspected_at);
        // That capture is older than the inputs, so it can only be a reason to go on waiting.
        if captured.is_some() && !matches!(step, DeliveryStep::Wait(_)) {
            return Ok(Next::Now);
        }
        // A restart that names the journal's CLI gets the journal's model too.
        if let DeliveryStep::Launch { running, .. } = &mut step
            && let Some(recorded) = recorded.filter(|recorded| recorded.cli == running.cli && running.model.is_none())
        {
            *running = recorded;
        }
        let mut step = self.cancel_exit_if_cli_missing(step, &inputs, &inspection, &profiles);
        inputs.pane_size = self.usable_size(&step, &inspection);
        let is_exit = matches!(step, DeliveryStep::Type(Purpose::Exit, _));
        if !is_exit && !matches!(step, DeliveryStep::Launch { started: false, .. }) {
            self.place = None;
        } else if self.place.is_none() {
            match self.prepare_place() {
                // That may have taken long, so the pane is inspected again.
                Ok(place) => {
                    if is_exit {
                        self.track(&inputs, &inspection, &inspection.cli, &profiles, |tracker| tracker.note())?;
                    }
                    self.place = Some(place);
                    return Ok(Next::Now);
                }
                Err(problem) if is_exit => {
                    self.shared.report_problem(format!("{} was not restarted: {problem}", self.agent));
                    step = DeliveryStep::CallOff(inputs.cause());
                }
                Err(problem) => return Err(problem),
            }
        }
        match &step {
            DeliveryStep::Launch { running, started, .. } if self.opening.is_none() => {
                let opening = self.track(&inputs, &inspection, &running.cli, &profiles, |tracker| {
                    tracker.opening(running.model.as_deref())
                })?;
                // An id that an earlier notifier chose is not known here.
                self.opening = Some(if *started && !opening.resumed { Opening::default() } else { opening });
                return Ok(Next::Now);
            }
            DeliveryStep::Launch { .. } => {}
            DeliveryStep::Alert(Reading::Exited | Reading::Missing) if keeper::will_handle(&self.shared, &inputs)? => {
                return Ok(Next::After(RETRY_DELAY));
            }
            _ => self.opening = None,
        }
        if let DeliveryStep::Wait(wait) = step {
            let is_held = inputs.held().is_some() && wait >= held_panes::INTERVAL;
            return Ok(if is_held { Next::Held(wait) } else { Next::After(wait) });
        }
        if matches!(step, DeliveryStep::Enter(_) | DeliveryStep::Erase(_) | DeliveryStep::Escape)
            && !inputs.is_resetting()
        {
            let pressed = self.act(&step, &inputs, &inspection, &profiles);
            return self.after_keys(pressed, &inputs);
        }
        let (outcome, events) = self.if_unchanged(&inputs, |ctx, inputs| {
            // Waiting for the write lock can take long enough for the pane to change.
            if ctx.now.since(inspected_at) > policy::FRESH && step.touches_pane() {
                return None;
            }
            let acted = self.act(&step, inputs, &inspection, &profiles);
            let pane = inspection.pane.as_ref().map_or("?", |pane| &pane.id);
            let alert =
                acted.is_ok().then(|| delivery::record(ctx, inputs, &step, pane, &profiles.names(), dialects::path));
            if let (Ok(()), DeliveryStep::Launch { running, .. }, Some(opening)) = (&acted, &step, &self.opening) {
                opening.record(ctx, &self.agent, &running.cli, true);
            }
            Some((acted, alert.flatten()))
        })?;
        let Some((acted, alert)) = outcome.flatten() else { return Ok(Next::Now) };
        (self.place, self.opening) = (None, None);
        match step {
            DeliveryStep::Enter(_) | DeliveryStep::Erase(_) | DeliveryStep::Escape => {
                return self.after_keys(acted, &inputs);
            }
            DeliveryStep::Launch { .. } => acted.or_else(|cause| self.note_failure(&cause))?,
            DeliveryStep::Type(..) => self.paste(&events, &inspection, &inputs, &profiles, inspected_at)?,
            _ => {}
        }
        if matches!(
            step,
            DeliveryStep::Type(..) | DeliveryStep::Confirm | DeliveryStep::Fail(_) | DeliveryStep::Launch { .. }
        ) {
            self.memory.turn_over();
        }
        alert.iter().for_each(|alert| self.forward_alert(alert, &inspection));
        Ok(Next::Now)
    }

    /// Asks about the conversation of `cli`, in the folder where it is to start or else where it runs.
    fn track<T: Default>(
        &self,
        inputs: &DeliveryInputs,
        inspection: &Inspection,
        cli: &str,
        profiles: &Profiles,
        ask: impl FnOnce(Tracker<'_>) -> Result<T>,
    ) -> Result<T> {
        let (Ok(profile), Some(pane)) = (profiles.get(cli), &inspection.pane) else { return Ok(T::default()) };
        let folder = self.place.as_ref().map_or(&pane.path, |place| &place.folder);
        ask(Tracker { workspace: &locked(&self.shared.workspace), inputs, cli, profile, pane: Some(pane), folder })
    }

    /// One cut paste may be an accident. After two, the composer is taken to be smaller than its pane suggests.
    fn usable_size(&mut self, step: &DeliveryStep, inspection: &Inspection) -> Option<delivery::PaneSize> {
        match step {
            DeliveryStep::Erase(_) => self.cut_pastes += 1,
            DeliveryStep::Confirm => self.cut_pastes = 0,
            _ => {}
        }
        inspection.pane.as_ref().map(|pane| if self.cut_pastes < 2 { pane.size } else { delivery::PaneSize::CRAMPED })
    }

    /// A worktree is made on a connection of its own, as `setup` must hold up no other agent's delivery.
    fn prepare_place(&self) -> Result<Place> {
        let Shared { root, catalog, workspace, .. } = &*self.shared;
        if !has_worktree(&locked(workspace).team()?, &self.agent) {
            return Ok(Place::project(root));
        }
        let place = Place::prepare(&Workspace::open(root, *catalog)?, *catalog, &self.agent)?;
        place.problems.iter().for_each(|problem| self.shared.report_problem(problem));
        Ok(place)
    }

    /// Keeps a CLI running if its replacement is not on PATH. In a pane with a shell, the same CLI may be on that shell's.
    fn cancel_exit_if_cli_missing(
        &self,
        step: DeliveryStep,
        inputs: &DeliveryInputs,
        inspection: &Inspection,
        profiles: &Profiles,
    ) -> DeliveryStep {
        let has_shell = inspection.pane.as_ref().is_some_and(|pane| pane.up.is_empty());
        let checked =
            matches!(step, DeliveryStep::Type(Purpose::Exit, _)) && !(has_shell && inputs.next_cli() == inspection.cli);
        let next = checked.then(|| profiles.get(inputs.next_cli()).ok()).flatten();
        let Some(program) = next.and_then(|profile| profile.missing_program(&self.shared.root)) else { return step };
        self.shared.report_problem(format!("{} was not restarted, as `{program}` is not on PATH", self.agent));
        DeliveryStep::CallOff(inputs.cause())
    }

    /// Runs `steps` under the write lock, unless the inputs or the agent's host have changed since the decision.
    fn if_unchanged<T>(
        &self,
        inputs: &DeliveryInputs,
        steps: impl FnOnce(&mut DecisionContext<'_>, &DeliveryInputs) -> T,
    ) -> Result<(Option<T>, Vec<Event>)> {
        let workspace = locked(&self.shared.workspace);
        Ok(workspace.engine.transact(Actor::system(), |ctx| {
            let is_ours = workspace.sees_to(&self.agent).unwrap_or(false);
            let current = DeliveryInputs::of(&ctx.state, &ctx.team, &self.agent).filter(|_| is_ours);
            current.filter(|current| current.calls_for_the_same_as(inputs)).map(|mut current| {
                current.running = inputs.running.clone();
                current.pane_size = inputs.pane_size;
                steps(ctx, &current)
            })
        })?)
    }

    /// The part of a step that happens in the pane before anything is recorded.
    fn act(
        &self,
        step: &DeliveryStep,
        inputs: &DeliveryInputs,
        inspection: &Inspection,
        profiles: &Profiles,
    ) -> std::result::Result<(), TmuxError> {
        let Some(pane) = &inspection.pane else { return Ok(()) };
        let keys = Keys { tmux: &self.shared.tmux, pane };
        match step {
            DeliveryStep::Enter(delivery) => keys.enter(&self.mark(*delivery)),
            DeliveryStep::Erase(characters) => keys.erase(*characters),
            DeliveryStep::Escape => keys.escape(),
            DeliveryStep::Launch { started: false, .. } if inspection.wrapped => {
                Err(TmuxError::Refused("a program is running under the pane's shell".into()))
            }
            DeliveryStep::Launch { reset, running, started: false } => {
                let profile = profiles.get(&running.cli).map_err(|cause| TmuxError::Refused(cause.to_string()))?;
                let unattended = inputs.config.unattended || pane.up == "unattended";
                let (root, kept) = (&self.shared.root, &kept_flags(pane, profiles, &running.cli));
                let place = self.place.as_ref().ok_or_else(|| TmuxError::Refused("its folder is not ready".into()))?;
                let opening = &self.opening.clone().unwrap_or_default();
                let launch = Launch {
                    root,
                    place,
                    agent: &self.agent,
                    running,
                    profile,
                    unattended,
                    kept,
                    opening,
                    prompt: None,
                };
                launch.again(&self.shared.tmux, pane, &self.mark(*reset))
            }
            _ => Ok(()),
        }
    }

    /// A key that failed may have gone out all the same, so the line stays in flight and the next inspection decides.
    fn after_keys(&mut self, pressed: std::result::Result<(), TmuxError>, inputs: &DeliveryInputs) -> Result<Next> {
        self.memory.press(Timestamp::now());
        pressed.unwrap_or_else(|problem| self.shared.report_problem(format!("{}: {problem}", inputs.agent)));
        Ok(Next::After(Duration::from_millis(5)))
    }

    fn paste(
        &mut self,
        events: &[Event],
        inspection: &Inspection,
        inputs: &DeliveryInputs,
        profiles: &Profiles,
        inspected_at: Timestamp,
    ) -> Result<()> {
        let started = events.iter().find(|event| matches!(event.fact, Fact::DeliveryStarted { .. }));
        // A slow disk can make the inspection too old to type on.
        let again =
            (Timestamp::now().since(inspected_at) > policy::FRESH).then(|| self.inspect(inputs, profiles, None));
        let inspection = again.as_ref().unwrap_or(inspection);
        let pasted = match (started.and_then(|event| event.content.text.as_deref()), &inspection.pane) {
            (Some(text), Some(pane)) if inspection.observation.reading == Reading::Idle => {
                let pieces = profiles.get(&inspection.cli)?.pastes(text);
                pieces.into_iter().try_for_each(|piece| Keys { tmux: &self.shared.tmux, pane }.paste(piece))
            }
            _ => Err(TmuxError::Refused("the pane changed just before the paste".into())),
        };
        pasted.or_else(|cause| self.note_failure(&cause))
    }

    fn note_failure(&self, cause: &TmuxError) -> Result<()> {
        locked(&self.shared.workspace).engine.transact(Actor::system(), |ctx| {
            DeliveryInputs::of(&ctx.state, &ctx.team, &self.agent)
                .inspect(|inputs| delivery::fail(ctx, inputs, &cause.to_string()));
        })?;
        Ok(())
    }

    /// The alert is in the journal already; these ways of telling the operator are best effort.
    fn forward_alert(&self, alert: &Alert, inspection: &Inspection) {
        let Shared { tmux, root, report, .. } = &*self.shared;
        let panes = tmux.panes(root).unwrap_or_default();
        let sessions: Vec<&str> = match &inspection.pane {
            Some(pane) if !alert.for_operator => vec![&pane.session],
            _ => panes.iter().map(|pane| pane.session.as_str()).collect(),
        };
        tmux.announce(&sessions, &format!("daicho: {}", alert.text))
            .unwrap_or_else(|problem| self.shared.report_problem(problem));
        report(&alert.text);
    }
}

//! One agent's task: look at its pane, ask the policy, and do what it says.

use super::{Post, locked};
use crate::agents::{Launch, Look, Profiles};
use crate::sync::Files;
use crate::tmux::{Keys, TmuxError, run_bounded};
use crate::{Result, dialects};
use daicho_journal::{Actor, AgentId, Event, Fact, Purpose, Seq, Timestamp};
use daicho_projections::delivery::policy::{self, DeliveryStep};
use daicho_projections::delivery::{self, Alert, DeliveryInputs, Memory, Reading};
use daicho_projections::{DecisionContext, roster};
use std::{process::Command, sync::Arc, time::Duration};
use tokio::{sync::Notify, time::timeout};

const AFTER_TROUBLE: Duration = Duration::from_secs(1);
/// Timers stand still while a laptop sleeps, so none is trusted for longer than this.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// How often it asks whether an agent has become this host's.
const ANOTHER_HOST: Duration = Duration::from_millis(500);
const ALERT_COMMAND_PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Courier {
    post: Arc<Post>,
    agent: AgentId,
    memory: Memory,
}

impl Courier {
    pub fn new(post: Arc<Post>, agent: AgentId) -> Courier {
        Courier { post, agent, memory: Memory::default() }
    }

    /// A round blocks on tmux and the journal, so it runs on a thread, and a stuck pane delays no other.
    pub async fn serve(mut self, bell: Arc<Notify>) {
        loop {
            let round = tokio::task::spawn_blocking(move || {
                let wait = self.round().unwrap_or_else(|problem| {
                    self.post.complain(format!("{}: {problem}", self.agent));
                    Some(AFTER_TROUBLE)
                });
                (self, wait)
            });
            let Ok((courier, wait)) = round.await else { return };
            self = courier;
            match wait {
                Some(Duration::ZERO) => {}
                Some(wait) => drop(timeout(wait.min(LONGEST_WAIT), bell.notified()).await),
                None => bell.notified().await,
            }
        }
    }

    fn mark(&self, seq: Seq) -> String {
        format!("j{}-{seq}", self.post.journal_id)
    }

    fn look(&self, case: &DeliveryInputs, profiles: &Profiles) -> Look {
        let Post { tmux, root, private, .. } = &*self.post;
        let look =
            tmux.panes(root).and_then(|panes| Look::at(tmux, &panes, private, profiles, &self.agent, &case.seat.cli));
        let mut look = look.unwrap_or_else(|problem| {
            self.post.complain(problem);
            Look::blind(Reading::Unreachable, &case.seat.cli)
        });
        look.sight.mark = look.pane.as_ref().and_then(|pane| {
            let seq = Seq(pane.mark.rsplit('-').next()?.parse().ok()?);
            (pane.mark == self.mark(seq)).then_some(seq)
        });
        look
    }

    /// Whether the agent is this host's. If so, the files that a wake-up names are first brought up to date, as a
    /// command on another host cannot do that.
    fn takes_charge(&self) -> Result<bool> {
        let workspace = locked(&self.post.workspace);
        let is_ours = workspace.sees_to(&self.agent)?;
        if is_ours && workspace.engine.is_shared() {
            Files::new(&workspace, workspace.team()?).publish();
        }
        Ok(is_ours)
    }

    /// Does one step, and says how long to wait for the next. `None` is until the journal changes.
    fn round(&mut self) -> Result<Option<Duration>> {
        let case = locked(&self.post.workspace)
            .engine
            .read(|state, _| DeliveryInputs::of(state, &roster::team(state), &self.agent))?;
        let Some(case) = case else { return Ok(None) };
        match policy::next_look(&case, Timestamp::now()) {
            Some(Duration::ZERO) => {}
            later => return Ok(later),
        }
        if !self.takes_charge()? {
            return Ok(Some(ANOTHER_HOST));
        }
        let profiles = locked(&self.post.profiles).clone();
        let look = self.look(&case, &profiles);
        let looked = Timestamp::now();
        self.memory.see(look.sight.reading, looked);
        let step = policy::decide(&case, &look.sight, &self.memory, looked);
        let step = self.unless_it_strands(step, &case, &look, &profiles);
        if let DeliveryStep::Wait(wait) = step {
            return Ok(Some(wait));
        }
        if matches!(step, DeliveryStep::Enter(_) | DeliveryStep::Erase(_) | DeliveryStep::Escape)
            && !case.is_resetting()
        {
            let pressed = self.act(&step, &case, &look, &profiles);
            return self.after_keys(pressed, &case);
        }
        let (outcome, events) = self.if_still(&case, |ctx, case| {
            // Waiting for the write lock can take long enough for the pane to change.
            if ctx.now.since(looked) > policy::FRESH && step.touches_pane() {
                return None;
            }
            let acted = self.act(&step, case, &look, &profiles);
            let pane = look.pane.as_ref().map_or("?", |pane| &pane.id);
            let alert =
                acted.is_ok().then(|| delivery::record(ctx, case, &step, pane, &profiles.names(), dialects::path));
            Some((acted, alert.flatten()))
        })?;
        let Some((acted, alert)) = outcome.flatten() else { return Ok(Some(Duration::ZERO)) };
        match step {
            DeliveryStep::Enter(_) | DeliveryStep::Erase(_) | DeliveryStep::Escape => {
                return self.after_keys(acted, &case);
            }
            DeliveryStep::Launch { .. } => acted.or_else(|cause| self.note_failure(&cause))?,
            DeliveryStep::Type(..) => self.paste(&events, &look, &case, &profiles, looked)?,
            _ => {}
        }
        if matches!(
            step,
            DeliveryStep::Type(..) | DeliveryStep::Confirm | DeliveryStep::Fail(_) | DeliveryStep::Launch { .. }
        ) {
            self.memory.turn_over();
        }
        alert.iter().for_each(|alert| self.pass_on(alert, &case, &look));
        Ok(Some(Duration::ZERO))
    }

    /// A program is not quit if the one to follow it cannot be found. A pane's own shell may find the same one again.
    fn unless_it_strands(
        &self,
        step: DeliveryStep,
        case: &DeliveryInputs,
        look: &Look,
        profiles: &Profiles,
    ) -> DeliveryStep {
        let has_shell = look.pane.as_ref().is_some_and(|pane| pane.up.is_empty());
        let checked =
            matches!(step, DeliveryStep::Type(Purpose::Exit, _)) && !(has_shell && case.next_cli() == look.cli);
        let next = checked.then(|| profiles.get(case.next_cli()).ok()).flatten();
        let Some(program) = next.and_then(|profile| profile.missing_program(&self.post.root)) else { return step };
        self.post.complain(format!("{} was not restarted, as `{program}` is not on PATH", self.agent));
        DeliveryStep::CallOff(case.cause())
    }

    /// Runs `steps` under the write lock, unless the case or its host has changed since it was decided.
    fn if_still<T>(
        &self,
        case: &DeliveryInputs,
        steps: impl FnOnce(&mut DecisionContext<'_>, &DeliveryInputs) -> T,
    ) -> Result<(Option<T>, Vec<Event>)> {
        let workspace = locked(&self.post.workspace);
        Ok(workspace.engine.transact(Actor::system(), |ctx| {
            let is_ours = workspace.sees_to(&self.agent).unwrap_or(false);
            let current = DeliveryInputs::of(&ctx.state, &ctx.team, &self.agent).filter(|_| is_ours);
            current.filter(|current| current.calls_for_the_same_as(case)).map(|current| steps(ctx, &current))
        })?)
    }

    /// The part of a step that happens in the pane before anything is recorded.
    fn act(
        &self,
        step: &DeliveryStep,
        case: &DeliveryInputs,
        look: &Look,
        profiles: &Profiles,
    ) -> std::result::Result<(), TmuxError> {
        let Some(pane) = &look.pane else { return Ok(()) };
        let keys = Keys { tmux: &self.post.tmux, pane };
        match step {
            DeliveryStep::Enter(delivery) => keys.enter(&self.mark(*delivery)),
            DeliveryStep::Erase(characters) => keys.erase(*characters),
            DeliveryStep::Escape => keys.escape(),
            DeliveryStep::Launch { started: false, .. } if look.wrapped => {
                Err(TmuxError::Refused("a program is running under the pane's shell".into()))
            }
            DeliveryStep::Launch { reset, seat, started: false } => {
                let profile = profiles.get(&seat.cli).map_err(|cause| TmuxError::Refused(cause.to_string()))?;
                let unattended = case.tuning.unattended || pane.up == "unattended";
                let launch =
                    Launch { root: &self.post.root, agent: &self.agent, seat, profile, unattended, prompt: None };
                launch.again(&self.post.tmux, pane, &self.mark(*reset))
            }
            _ => Ok(()),
        }
    }

    /// A key that failed may have gone out all the same, so the line stays in flight and the next look decides.
    fn after_keys(
        &mut self,
        pressed: std::result::Result<(), TmuxError>,
        case: &DeliveryInputs,
    ) -> Result<Option<Duration>> {
        self.memory.press(Timestamp::now());
        pressed.unwrap_or_else(|problem| self.post.complain(format!("{}: {problem}", case.agent)));
        Ok(Some(Duration::from_millis(5)))
    }

    fn paste(
        &self,
        events: &[Event],
        look: &Look,
        case: &DeliveryInputs,
        profiles: &Profiles,
        looked: Timestamp,
    ) -> Result<()> {
        let started = events.iter().find(|event| matches!(event.fact, Fact::DeliveryStarted { .. }));
        // A slow disk can make the look too old to type on.
        let again = (Timestamp::now().since(looked) > policy::FRESH).then(|| self.look(case, profiles));
        let look = again.as_ref().unwrap_or(look);
        let pasted = match (started.and_then(|event| event.content.text.as_deref()), &look.pane) {
            (Some(text), Some(pane)) if look.sight.reading == Reading::Idle => {
                Keys { tmux: &self.post.tmux, pane }.paste(text)
            }
            _ => Err(TmuxError::Refused("the pane changed just before the paste".into())),
        };
        pasted.or_else(|cause| self.note_failure(&cause))
    }

    fn note_failure(&self, cause: &TmuxError) -> Result<()> {
        locked(&self.post.workspace).engine.transact(Actor::system(), |ctx| {
            DeliveryInputs::of(&ctx.state, &ctx.team, &self.agent)
                .inspect(|case| delivery::fail(ctx, case, &cause.to_string()));
        })?;
        Ok(())
    }

    /// The alert is in the journal already; these ways of telling the operator are best effort.
    fn pass_on(&self, alert: &Alert, case: &DeliveryInputs, look: &Look) {
        let Post { tmux, root, report, .. } = &*self.post;
        let panes = tmux.panes(root).unwrap_or_default();
        let sessions: Vec<&str> = match &look.pane {
            Some(pane) if !alert.for_operator => vec![&pane.session],
            _ => panes.iter().map(|pane| pane.session.as_str()).collect(),
        };
        tmux.announce(&sessions, &format!("daicho: {}", alert.text))
            .unwrap_or_else(|problem| self.post.complain(problem));
        report(&alert.text);
        if !alert.for_operator || case.tuning.alert_command.is_empty() {
            return;
        }
        let mut command = Command::new("sh");
        command.args(["-c", &case.tuning.alert_command]).current_dir(root);
        command.env("DAICHO_ALERT", &alert.text).env("DAICHO_ALERT_AGENT", self.agent.as_str());
        command.env("DAICHO_ALERT_REASON", alert.reason);
        let post = self.post.clone();
        std::thread::spawn(move || match run_bounded(&mut command, b"", ALERT_COMMAND_PATIENCE) {
            Ok(output) if output.status.success() => {}
            Ok(output) => post.complain(format!("`alert_command` ended with {}", output.status)),
            Err(cause) => post.complain(format!("`alert_command`: {cause}")),
        });
    }
}

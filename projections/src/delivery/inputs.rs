//! Everything in the journal that bears on one agent's pane.

use super::config::NotifierConfig;
use super::orders;
use super::over_budget;
use super::owed::Owed;
use super::pane_size::PaneSize;
use super::pauses::{self, Pause};
use super::state::{DeliveryState, Limit, ResetStage, RunningCli};
use super::waiting::{Unanswered, Waiting};
use crate::kernel::state::State;
use crate::messaging::inbox;
use crate::queries::code_steps;
use crate::queries::obligations::{self, Duty, Obligation};
use crate::team::conventions::Conventions;
use daicho_journal::{Agent, AgentId, Role, Seq, Team, Timestamp};

/// The configured CLI and model, or those it was switched to since. `None` for an agent without a pane.
pub fn running_cli(state: &State<'_>, agent: &Agent) -> Option<RunningCli> {
    RunningCli::configured(agent).map(|configured| DeliveryState::of(state, &agent.name).running(configured))
}

/// Whether a person talks to this agent: a manager, or the lead of a team that has none.
pub(super) fn is_front(team: &Team, agent: &Agent) -> bool {
    agent.role == Role::Manager || (agent.role == Role::Lead && team.with_role(Role::Manager).next().is_none())
}

/// The event that holds the line in flight, or else the last one that failed.
fn latest_line(delivery: &DeliveryState) -> Option<Seq> {
    delivery.typing.as_ref().map(|line| line.seq).or(delivery.failure.as_ref().map(|failure| failure.delivery))
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeliveryInputs {
    pub agent: AgentId,
    pub running: RunningCli,
    pub config: NotifierConfig,
    /// While this is set, `owed` is empty.
    pub pause: Option<Pause>,
    /// The notifier sets it once it has looked at the pane.
    pub pane_size: Option<PaneSize>,
    pub(super) role: Role,
    pub(super) front: bool,
    pub(crate) delivery: DeliveryState,
    pub(crate) owed: Vec<Owed>,
    pub(super) waiting: Waiting,
    /// The line in flight, or else the last one that failed, which may still turn up in the composer.
    pub(crate) text: Option<String>,
    /// Unread messages that are orders to the notifier.
    pub(super) controls: Vec<Seq>,
    /// A new batch of tasks calls for a clean context.
    pub(super) new_batch: bool,
    /// The next reset would wipe a task that the agent has already read.
    pub(super) overtaken: bool,
}

impl DeliveryInputs {
    /// One for each agent that has a pane.
    pub fn all(state: &State<'_>, team: &Team) -> Vec<DeliveryInputs> {
        let (owed, config) = (obligations::all(state, team), NotifierConfig::of(team));
        state.read_ahead(|reads| {
            let looked_at = if config.control_messages { usize::MAX } else { 1 };
            let inboxes = team
                .agents
                .iter()
                .filter(|agent| agent.cli.is_some())
                .filter_map(|agent| inbox::get(state, &agent.name));
            reads.events(inboxes.flat_map(|inbox| inbox.unread.into_iter().take(looked_at)));
            reads.events(state.scan::<DeliveryState>("").iter().filter_map(latest_line));
            reads.events(state.scan::<Unanswered>("").into_iter().map(|sent| sent.seq));
        });
        team.agents.iter().filter_map(|agent| DeliveryInputs::gather(state, team, agent, &owed, &config)).collect()
    }

    pub fn of(state: &State<'_>, team: &Team, agent: &AgentId) -> Option<DeliveryInputs> {
        DeliveryInputs::gather(
            state,
            team,
            team.agent(agent)?,
            &obligations::all(state, team),
            &NotifierConfig::of(team),
        )
    }

    fn gather(
        state: &State<'_>,
        team: &Team,
        agent: &Agent,
        all: &[Obligation],
        config: &NotifierConfig,
    ) -> Option<DeliveryInputs> {
        let delivery = DeliveryState::of(state, &agent.name);
        let running = delivery.running(RunningCli::configured(agent)?);
        let (pause, resumed) = (pauses::of(state, config, &agent.name), pauses::resumed(state, &agent.name));
        let is_ready = pause.is_none() && !code_steps::awaits_worktree(state, team, &agent.name);
        let own = all.iter().filter(|obligation| is_ready && obligation.falls_to(team, &agent.name));
        let owed = own.map(|obligation| {
            let unread = (obligation.duty == Duty::Read).then(|| inbox::get(state, &obligation.agent)).flatten();
            let first = unread.and_then(|inbox| state.event(*inbox.unread.first()?));
            let began = first.map_or((obligation.since.seq, obligation.since.at), |event| (event.seq, event.at));
            Owed { obligation: obligation.clone(), began, wakes: obligation.wakes(team) }.renewed_at(resumed)
        });
        let mut owed: Vec<Owed> = owed.collect();
        let pause = pause.or(over_budget::hold_back(state, &agent.name, &mut owed).then_some(Pause::OverBudget));
        let waiting = Waiting::of(state, team, &agent.name, &mut owed, delivery.covered, config);

        let names = Conventions::of(team);
        let (controls, batch) =
            if config.control_messages { orders::unread(state, &names, &agent.name) } else { Default::default() };
        Some(DeliveryInputs {
            agent: agent.name.clone(),
            running,
            config: config.clone(),
            pause,
            pane_size: None,
            role: agent.role,
            front: is_front(team, agent),
            waiting,
            owed,
            text: latest_line(&delivery).and_then(|seq| state.content(seq).text),
            controls,
            overtaken: delivery
                .queue
                .first()
                .is_some_and(|next| orders::is_overtaken(state, &names, &agent.name, next)),
            new_batch: agent.role == Role::Worker && batch.is_some_and(|first| first > delivery.covered),
            delivery,
        })
    }

    /// Whether the agent has yet to be told of something that wakes it.
    pub(super) fn has_news(&self) -> bool {
        self.owed.iter().any(|owed| owed.wakes && owed.obligation.since.seq > self.delivery.covered)
    }

    /// Whether anything but a reminder is pending.
    pub(super) fn is_urgent(&self) -> bool {
        self.delivery.typing.is_some()
            || !self.delivery.queue.is_empty()
            || !self.controls.is_empty()
            || self.has_news()
    }

    /// The oldest thing it owes that has not been handed to the operator.
    pub(super) fn oldest(&self) -> Option<(Seq, Timestamp)> {
        self.owed.iter().filter(|owed| owed.obligation.since.seq > self.delivery.abandoned).map(|owed| owed.began).min()
    }

    /// The event behind whatever is to be typed next.
    pub fn cause(&self) -> Seq {
        let line = self.delivery.typing.as_ref().map(|line| line.cause);
        let queued = self.delivery.queue.first().map(|queued| queued.seq);
        line.or(queued).or(self.oldest().map(|(seq, _)| seq)).unwrap_or_default()
    }

    pub(super) fn awaits_reset(&self) -> bool {
        let waiting =
            self.delivery.queue.iter().any(|queued| queued.method.is_some() && queued.stage != ResetStage::Cleared);
        waiting || self.new_batch || !self.controls.is_empty()
    }

    /// Whether the line in flight is a reset command, whose keys may go out only under the journal's write lock.
    pub fn is_resetting(&self) -> bool {
        self.delivery.typing.as_ref().is_some_and(|line| line.is_command())
    }

    /// Whether a step that was decided for `earlier` still stands. Further messages change only what a wake-up says.
    pub fn calls_for_the_same_as(&self, earlier: &DeliveryInputs) -> bool {
        let outline = |inputs: &DeliveryInputs| (inputs.has_news(), inputs.oldest(), inputs.new_batch, inputs.front);
        self.pause == earlier.pause
            && (&self.delivery, &self.controls, outline(self))
                == (&earlier.delivery, &earlier.controls, outline(earlier))
    }

    /// Whether a new context has yet to get its first prompt.
    pub fn awaits_prompt(&self) -> bool {
        self.delivery.queue.iter().any(|queued| queued.stage == ResetStage::Cleared)
    }

    /// The CLI that the next restart is to launch.
    pub fn next_cli(&self) -> &str {
        self.delivery.queue.first().and_then(|queued| queued.cli.as_deref()).unwrap_or(&self.running.cli)
    }

    /// Why a pending delivery is being held, if one is.
    pub fn held(&self) -> Option<&str> {
        self.delivery.held.as_ref().filter(|held| held.cause == self.cause()).map(|held| held.reason.as_str())
    }

    /// Whether the agent has ignored every reminder of something that it still owes.
    pub fn is_stalled(&self) -> bool {
        !self.waiting.has_asked && self.owed.iter().any(|owed| owed.obligation.since.seq <= self.delivery.abandoned)
    }

    /// The limit that holds the agent, unless it is being tried again.
    pub fn limit(&self) -> Option<&Limit> {
        self.delivery.limit.as_ref().filter(|limit| !limit.retried)
    }
}

//! The events that the policy's steps leave in the journal.

use super::inputs::DeliveryInputs;
use super::lines::{self, Paths};
use super::observation::Reading;
use super::policy::DeliveryStep;
use super::state::RunningCli;
use super::{controls, resets};
use crate::kernel::context::DecisionContext;
use crate::kernel::zone::Zone;
use crate::messaging;
use daicho_journal::{AgentId, Content, Fact, Purpose, Seq};

/// A line for people, which the notifier shows in tmux.
#[derive(Clone, Debug, PartialEq)]
pub struct Alert {
    pub text: String,
    /// It has gone to the operator's inbox. Otherwise it is only for whoever is looking at the pane.
    pub for_operator: bool,
}

fn alert(
    ctx: &mut DecisionContext<'_>,
    inputs: &DeliveryInputs,
    reason: &'static str,
    pane: &str,
    what: &str,
) -> Alert {
    let until = inputs.limit().and_then(|limit| limit.until).filter(|_| reason == Reading::Limited.into_str());
    let time = until.map(|until| Zone::of(&ctx.team).local(until).format("%Y-%m-%d %H:%M").to_string());
    let phrase = if time.is_some() { "alert-limited-until".into() } else { format!("alert-{reason}") };
    let (agent, cli, time) = (&inputs.agent, &inputs.running.cli, time.unwrap_or_default());
    let text = ctx.say(&phrase, &[("agent", agent), ("cli", cli), ("pane", &pane), ("what", &what), ("time", &time)]);
    messaging::tell(ctx, &AgentId::operator(), "alert", None, text.clone());
    Alert { text, for_operator: true }
}

fn start(
    ctx: &mut DecisionContext<'_>,
    inputs: &DeliveryInputs,
    purpose: Purpose,
    command: Option<&str>,
    paths: Paths,
) {
    let (cause, now) = (inputs.cause(), ctx.next_seq());
    let launched =
        (purpose == Purpose::FollowUp && !inputs.delivery.was_reset_in_place()).then_some(inputs.running.cli.as_str());
    let given = || ctx.state.content(cause).text.map(|text| (lines::given(ctx, inputs, launched, &text), cause));
    let (text, covers) = match purpose {
        Purpose::Wake if inputs.limit().is_some() => (lines::after_limit(ctx, inputs, paths), now),
        Purpose::Wake => (lines::wake(ctx, inputs, paths), now),
        Purpose::Reminder => (lines::reminder(ctx, inputs, paths), inputs.delivery.covered),
        Purpose::Notice | Purpose::FollowUp => {
            given().unwrap_or_else(|| (lines::greeting(ctx, inputs, launched, paths), now))
        }
        Purpose::Reset | Purpose::Exit => (command.unwrap_or_default().into(), inputs.delivery.covered),
    };
    let (text, covers) = super::fit::shortened(ctx, inputs, purpose, text, covers);
    ctx.emit(Fact::DeliveryStarted { agent: inputs.agent.clone(), purpose, cause, covers }, Content::text(text));
}

/// Records that the line in flight, or else the launch for the agent's reset, did not get through. It stays pending.
pub fn fail(ctx: &mut DecisionContext<'_>, inputs: &DeliveryInputs, why: &str) {
    let delivery = inputs.delivery.typing.as_ref().map_or(inputs.cause(), |line| line.seq);
    ctx.emit(Fact::DeliveryFailed { agent: inputs.agent.clone(), delivery }, Content::text(why));
}

/// Records that a program was started. Unless it got a `prompt` as an argument, the notifier greets it once ready.
pub fn launched(
    ctx: &mut DecisionContext<'_>,
    agent: &AgentId,
    running: RunningCli,
    reset: Option<Seq>,
    prompt: Option<&str>,
) {
    let RunningCli { cli, model } = running;
    let fact = Fact::AgentLaunched { agent: agent.clone(), cli, model, reset, prompted: prompt.is_some() };
    ctx.emit(fact, prompt.map(Content::text).unwrap_or_default());
}

/// Emits the events of `step`. `pane` is how an alert names the pane, and `clis` are the known profiles.
pub fn record(
    ctx: &mut DecisionContext<'_>,
    inputs: &DeliveryInputs,
    step: &DeliveryStep,
    pane: &str,
    clis: &[&str],
    paths: Paths,
) -> Option<Alert> {
    let (agent, cause) = (inputs.agent.clone(), inputs.cause());
    match step {
        DeliveryStep::Wait(_) | DeliveryStep::Enter(_) | DeliveryStep::Erase(_) | DeliveryStep::Escape => {}
        DeliveryStep::Obey => controls::obey(ctx, &agent, &inputs.controls, clis),
        DeliveryStep::Reset(stalled_on) => {
            ctx.emit(resets::context_reset(&agent, *stalled_on), Content::NONE);
        }
        DeliveryStep::Type(purpose, command) => start(ctx, inputs, *purpose, command.as_deref(), paths),
        DeliveryStep::Launch { reset, running, .. } => launched(ctx, &agent, running.clone(), Some(*reset), None),
        DeliveryStep::Confirm => {
            let line = inputs.delivery.typing.as_ref()?;
            ctx.emit(Fact::DeliverySubmitted { agent, purpose: line.purpose, delivery: line.seq }, Content::NONE);
        }
        DeliveryStep::Fail(why) => fail(ctx, inputs, why),
        DeliveryStep::Hold(reason) => {
            ctx.emit(Fact::DeliveryHeld { agent, reason: reason.to_string(), cause }, Content::NONE);
        }
        DeliveryStep::Alert(reason) => {
            ctx.emit(Fact::DeliveryEscalated { agent, reason: reason.to_string(), cause }, Content::NONE);
            return Some(alert(ctx, inputs, reason.into_str(), pane, ""));
        }
        DeliveryStep::Limit { until, retry, text } => {
            ctx.emit(Fact::LimitReached { agent, until: *until, retry: *retry }, Content::text(text));
        }
        DeliveryStep::EndLimit => {
            ctx.emit(Fact::LimitEnded { agent }, Content::NONE);
        }
        DeliveryStep::Skip(reset) => {
            ctx.emit(Fact::ResetCancelled { agent, reset: *reset }, Content::NONE);
        }
        DeliveryStep::CallOff(reset) => {
            ctx.emit(Fact::ResetCancelled { agent, reset: *reset }, Content::NONE);
            return Some(alert(ctx, inputs, "reset", pane, ""));
        }
        DeliveryStep::Abandon => {
            let owed = inputs.owed.iter().find(|owed| owed.began.0 == cause)?;
            ctx.emit(Fact::DeliveryAbandoned { agent, cause }, Content::NONE);
            return Some(alert(ctx, inputs, "stalled", pane, &owed.obligation.call.to_string()));
        }
    }
    let watched = *step == DeliveryStep::Hold(Reading::Watched);
    watched.then(|| Alert { text: ctx.say("watched", &[("agent", &inputs.agent)]), for_operator: false })
}

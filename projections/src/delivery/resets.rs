//! A reset and its follow-up prompt, as one durable step.
//!
//! [`request`] queues it; the notifier waits until the agent is idle, types the command, and then the follow-up.
//! A caller that waits polls [`progress`], and calls [`cancel`] when its time is up. The notifier presses Enter on a
//! reset command only under the journal's write lock, so none is submitted after a cancellation has committed.

use super::state::{DeliveryState, FinishedReset, QueuedAction, ResetStage};
use super::{inputs, notices};
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::state::State;
use crate::kernel::text::closest;
use daicho_journal::{AgentId, Content, Fact, ResetMethod, Seq, Timestamp};
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

const LONGEST_WAIT: std::time::Duration = std::time::Duration::from_secs(24 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Progress {
    /// The context has not been reset, and a cancellation will keep it so.
    Waiting,
    /// The context is gone. The follow-up is typed whatever the caller does.
    Cleared,
    Done,
    Cancelled,
}

/// Cancels the resets that `stale` picks, except one whose line is in the composer now.
fn drop_where(ctx: &mut DecisionContext<'_>, agent: &AgentId, stale: impl Fn(&QueuedAction) -> bool) {
    let delivery = DeliveryState::of(&ctx.state, agent);
    let in_flight = delivery.typing.map(|line| line.cause);
    for queued in
        delivery.queue.iter().filter(|queued| queued.method.is_some() && in_flight != Some(queued.seq) && stale(queued))
    {
        ctx.emit(Fact::ResetCancelled { agent: agent.clone(), reset: queued.seq }, Content::NONE);
    }
}

/// For a launch, which is a reset in itself: drops those that wait and would change neither CLI nor model.
pub fn drop_redundant(ctx: &mut DecisionContext<'_>, agent: &AgentId) {
    drop_where(ctx, agent, |queued| {
        queued.stage == ResetStage::Waiting && queued.cli.is_none() && queued.model.is_none()
    });
}

fn ask(
    ctx: &mut DecisionContext<'_>,
    agent: &AgentId,
    method: ResetMethod,
    (cli, model): (Option<&str>, Option<&str>),
    follow_up: Option<&str>,
    expires: Option<Timestamp>,
) -> Decided<Seq> {
    // What follows from the steps before is among what the follow-up stands in for.
    ctx.settle();
    let agent = notices::pane_owner(&ctx.team, agent)?;
    if ctx.team.agent(&agent).is_some_and(|agent| inputs::is_front(&ctx.team, agent)) {
        let message = format!("{agent} is the agent that a person talks to, and daicho never resets it");
        return Err(Rejection::invalid(ErrorCode::FrontPane, message, "type the command in its pane yourself"));
    }
    let is_name = |name: &str| {
        name.len() <= 200
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-:/@[]".contains(c))
    };
    if let Some(model) = model.filter(|model| !is_name(model)) {
        let hint = "give the name as the CLI's `--model` takes it, such as `sonnet`";
        return Err(Rejection::invalid(ErrorCode::BadModel, format!("{model:?} is not a model name"), hint));
    }
    let (cli, model) = (cli.map(String::from), model.map(String::from));
    let content = follow_up.map(|text| notices::typable(ctx, &agent, text)).transpose()?.unwrap_or_default();
    // Asking twice for the same thing, as a retry does, is one reset.
    let same = DeliveryState::of(&ctx.state, &agent).queue.pop().filter(|last| {
        (last.method, last.stage, &last.cli, &last.model) == (Some(method), ResetStage::Waiting, &cli, &model)
            && last.expires == expires
            && ctx.state.content(last.seq) == content
    });
    // A later context reset would wipe the follow-up of one that still waits, and a restart brings its own greeting.
    let kept = same.as_ref().map(|queued| queued.seq);
    drop_where(ctx, &agent, |earlier| match (method, earlier.method) {
        _ if kept == Some(earlier.seq) => false,
        (ResetMethod::Context, Some(ResetMethod::Context)) => earlier.stage == ResetStage::Waiting,
        (ResetMethod::Restart, Some(ResetMethod::Restart | ResetMethod::Model)) => earlier.stage == ResetStage::Cleared,
        _ => false,
    });
    Ok(match same {
        Some(queued) => queued.seq,
        None => ctx.emit(Fact::ResetRequested { agent, method, cli, model, stalled_on: None, expires }, content),
    })
}

/// Queues a context reset, and returns the event by which it is known. Without a `follow_up`, the agent is told who
/// it is and what it owes. Either one stands in for the wake-up of what it owes now.
pub fn request(ctx: &mut DecisionContext<'_>, agent: &AgentId, follow_up: Option<&str>) -> Decided<Seq> {
    ask(ctx, agent, ResetMethod::Context, (None, None), follow_up, None)
}

/// Like [`request`], but the notifier calls it off after `patience`, even if the caller is no longer there to.
pub fn request_within(
    ctx: &mut DecisionContext<'_>,
    agent: &AgentId,
    follow_up: &str,
    patience: std::time::Duration,
) -> Decided<Seq> {
    let end =
        chrono::TimeDelta::from_std(patience.min(LONGEST_WAIT)).ok().map(|patience| (ctx.now.utc() + patience).into());
    ask(ctx, agent, ResetMethod::Context, (None, None), Some(follow_up), end)
}

pub fn switch_model(ctx: &mut DecisionContext<'_>, agent: &AgentId, model: &str) -> Decided<Seq> {
    ask(ctx, agent, ResetMethod::Model, (None, Some(model)), None, None)
}

/// Queues a quit and a new launch, perhaps of another CLI, which must be one of the `known`.
pub fn restart(
    ctx: &mut DecisionContext<'_>,
    agent: &AgentId,
    cli: Option<&str>,
    model: Option<&str>,
    known: &[&str],
) -> Decided<Seq> {
    if let Some(cli) = cli.filter(|cli| !known.contains(cli)) {
        let hint = match closest(cli, known.iter().copied()) {
            Some(name) => format!("did you mean `{name}`?"),
            None => format!("use one of {}, or add it under `clis` in daicho.yaml", known.join(", ")),
        };
        return Err(Rejection::invalid(ErrorCode::UnknownCli, format!("there is no CLI profile named {cli:?}"), hint));
    }
    ask(ctx, agent, ResetMethod::Restart, (cli, model), None, None)
}

/// The event that queues a plain reset. `stalled_on` is set when the notifier does so on its own account.
pub(super) fn context_reset(agent: &AgentId, stalled_on: Option<Seq>) -> Fact {
    Fact::ResetRequested {
        agent: agent.clone(),
        method: ResetMethod::Context,
        cli: None,
        model: None,
        stalled_on,
        expires: None,
    }
}

pub fn progress(state: &State<'_>, agent: &AgentId, reset: Seq) -> Progress {
    match DeliveryState::of(state, agent).queued(reset).map(|queued| queued.stage) {
        Some(ResetStage::Waiting) => Progress::Waiting,
        Some(ResetStage::Quit | ResetStage::Cleared) => Progress::Cleared,
        None if state.get::<FinishedReset>(reset).is_some() => Progress::Done,
        Some(ResetStage::Withdrawn) | None => Progress::Cancelled,
    }
}

/// Calls a reset off unless it has happened, and says where it stands afterwards. If its Enter went out a moment
/// before and is not confirmed yet, the answer is `Cancelled` and the agent still gets its follow-up.
pub fn cancel(ctx: &mut DecisionContext<'_>, agent: &AgentId, reset: Seq) -> Progress {
    if progress(&ctx.state, agent, reset) == Progress::Waiting {
        ctx.emit(Fact::ResetCancelled { agent: agent.clone(), reset }, Content::NONE);
    }
    progress(&ctx.state, agent, reset)
}

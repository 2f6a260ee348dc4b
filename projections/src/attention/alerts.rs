//! Which items `alert_command` has yet to run for. A notifier claims one by an event, so no other runs it too.

use super::attempts;
use super::causes::{self, Topic};
use super::needs::{self, Need, What};
use crate::delivery::{NotifierConfig, notices};
use crate::kernel::context::DecisionContext;
use crate::kernel::phrases::Phrases;
use crate::kernel::stamp::Origin;
use crate::kernel::state::State;
use crate::kernel::text::shorten;
use crate::work::runs;
use daicho_journal::{AgentId, Content, Fact, Team, Timestamp};
use std::collections::BTreeSet;
use std::time::Duration;

pub const TIME_LIMIT: Duration = Duration::from_secs(30);
/// Longer than the time limit, so an attempt that has no end by then has lost its notifier.
const RETRY_AFTER: Duration = Duration::from_secs(60);
const MOST_ATTEMPTS: u32 = 3;
/// How long something that is over is still worth an alert.
const NEWS_FOR: Duration = Duration::from_secs(3600);
const LONGEST_TEXT: usize = 1000;

/// A run of the command that has been claimed.
pub struct Claim {
    pub item: String,
    pub command: String,
    pub text: String,
    pub agent: AgentId,
    pub reason: String,
}

/// The only reader of the setting.
pub fn command(team: &Team) -> Option<String> {
    Some(NotifierConfig::of(team).alert_command).filter(|command| !command.trim().is_empty())
}

/// Whether the command failed the last time that it ran.
pub fn is_failing(state: &State<'_>) -> bool {
    attempts::failure(state).is_some()
}

/// The ends of runs, and the holds of panes that change too often to be sure to be seen as an item.
fn news(state: &State<'_>) -> impl Iterator<Item = Need> {
    let ended = runs::lately_ended(state).into_iter().filter_map(|run| {
        causes::latest(state, Topic::RunEnd(&run.id)).map(|cause| Need::caused(What::RunEnded(run.id), cause))
    });
    ended.chain(needs::unread(state))
}

/// Empty if the team has no command.
pub fn due(state: &State<'_>, team: &Team, now: Timestamp) -> Vec<Need> {
    if command(team).is_none() {
        return Vec::new();
    }
    let (mut due, mut seen) = (needs::all(state, team), BTreeSet::new());
    // A hold that is still there is an item, so one that has ended is not tried again.
    let is_stale = |need: &Need| matches!(need.what, What::Held(..)) && attempts::of(state, &need.id()).count > 0;
    due.extend(news(state).filter(|need| now.since(need.since.at) < NEWS_FOR && !is_stale(need)));
    state.read_ahead(|reads| due.iter().for_each(|need| reads.get::<attempts::Attempts>(need.id())));
    due.retain(|need| {
        let tried = attempts::of(state, &need.id());
        let may_retry = !tried.succeeded && tried.count < MOST_ATTEMPTS && now.since(tried.latest) >= RETRY_AFTER;
        let is_wanted = need.since.origin != Origin::Import && !matches!(need.what, What::AlertFailed);
        is_wanted && (tried.count == 0 || may_retry) && seen.insert(need.id())
    });
    due
}

/// Claims up to `most` of the items that are due.
pub fn claim(ctx: &mut DecisionContext<'_>, phrases: Phrases, most: usize) -> Vec<Claim> {
    let Some(command) = command(&ctx.team) else { return Vec::new() };
    let due = due(&ctx.state, &ctx.team, ctx.now);
    let claim = |need: Need| {
        let mut text = need.text(&ctx.state, &ctx.team, phrases);
        if matches!(need.what, What::Message) && !need.since.by.is_system() {
            text = format!("{}: {text}", need.since.by);
        }
        ctx.emit(Fact::AlertStarted { item: need.id() }, Content::NONE);
        Claim {
            item: need.id(),
            command: command.clone(),
            text: shorten(&notices::one_line(&text), LONGEST_TEXT).to_string(),
            agent: need.agent().clone(),
            reason: need.reason().into(),
        }
    };
    due.into_iter().take(most).map(claim).collect()
}

pub fn finish(ctx: &mut DecisionContext<'_>, item: &str, failure: Option<&str>) {
    ctx.emit(
        Fact::AlertEnded { item: item.into(), ok: failure.is_none() },
        failure.map_or(Content::NONE, Content::text),
    );
}

//! Keeping the journal's note of an agent's conversation current, and choosing the conversation for a launch.

use super::conversation_id::is_id;
use super::records::Conversations;
use super::{CliProfile, nesting};
use crate::tmux::Pane;
use crate::{Result, Workspace};
use daicho_journal::{Actor, AgentId, Timestamp};
use daicho_projections::DecisionContext;
use daicho_projections::delivery::conversation::ConversationState;
use daicho_projections::delivery::{DeliveryInputs, relaunch};
use std::path::Path;
use std::time::{Duration, SystemTime};

/// File times are coarser than the journal's.
const CLOCK_SLACK: Duration = Duration::from_millis(100);
/// How long after a first prompt the records of a running CLI are searched for it.
const SEARCH_FOR: Duration = Duration::from_secs(120);

/// The conversation that a launch puts a CLI in.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Opening {
    /// `None` if the CLI chooses it.
    pub id: Option<String>,
    pub resumed: bool,
    /// The conversation that should have been resumed, and cannot be.
    pub lost: Option<String>,
    folder: String,
}

impl Opening {
    pub(super) fn arguments(&self, profile: &CliProfile) -> Vec<String> {
        let Conversations { resume_args, new_args, .. } = &profile.conversations;
        let arguments = if self.resumed { resume_args } else { new_args };
        self.id.iter().flat_map(|id| arguments.iter().map(move |argument| argument.replace("{id}", id))).collect()
    }

    /// Follows the launch's own event. Nobody watches the notifier, so it reports a loss to the operator.
    pub(crate) fn record(&self, ctx: &mut DecisionContext<'_>, agent: &AgentId, cli: &str, by_notifier: bool) {
        if let Some(id) = &self.id {
            relaunch::identify(ctx, agent, cli, id, &self.folder, self.resumed);
        }
        if let Some(id) = self.lost.as_ref().filter(|_| by_notifier) {
            relaunch::report_lost(ctx, agent, cli, id);
        }
    }
}

/// 32 random hex digits as a version 4 UUID, which is the form that the CLIs ask for.
fn as_uuid(hex: &str) -> Option<String> {
    let bytes = u128::from_str_radix(hex, 16).ok()?.to_be_bytes();
    Some(uuid::Builder::from_random_bytes(bytes).into_uuid().to_string())
}

/// One agent's CLI, running or about to be launched.
pub(crate) struct Tracker<'a> {
    pub workspace: &'a Workspace,
    pub inputs: &'a DeliveryInputs,
    pub cli: &'a str,
    pub profile: &'a CliProfile,
    pub pane: Option<&'a Pane>,
    pub folder: &'a Path,
}

impl Tracker<'_> {
    fn known(&self) -> Result<ConversationState> {
        Ok(self.workspace.engine.read(|state, _| ConversationState::of(state, &self.inputs.agent))?)
    }

    fn folder(&self) -> String {
        self.folder.canonicalize().as_deref().unwrap_or(self.folder).to_string_lossy().into()
    }

    fn named_by_hook(&self, known: &ConversationState) -> Option<String> {
        let (id, named_at) = nesting::last_session(&self.workspace.private(), &self.inputs.agent)?;
        let changed = known.current.as_ref().map(|conversation| conversation.at).or(known.began);
        let is_news = changed.is_none_or(|at| named_at + CLOCK_SLACK > SystemTime::from(at.utc()));
        // A subagent's hook names a conversation that has no record of its own.
        (is_news && is_id(&id) && self.profile.conversations.has_record(&id) != Some(false)).then_some(id)
    }

    fn found_by_first_prompt(&self, known: &ConversationState, is_running: bool) -> Result<Option<String>> {
        let (None, Some(began), Some((seq, at))) = (&known.current, known.began, known.first_prompt) else {
            return Ok(None);
        };
        if is_running && Timestamp::now().since(at) > SEARCH_FOR {
            return Ok(None);
        }
        let prompt = self.workspace.engine.read(|state, _| state.content(seq).text)?;
        let since = SystemTime::from(began.utc()) - CLOCK_SLACK;
        Ok(prompt.and_then(|prompt| self.profile.conversations.begun_with(&prompt, &self.folder(), since)))
    }

    /// Records which conversation the CLI is in, or was in when it ended, if the journal does not say so yet.
    pub fn note(&self) -> Result<()> {
        let conversations = &self.profile.conversations;
        if conversations.resume_args.is_empty() || self.inputs.is_resetting() || self.inputs.awaits_prompt() {
            return Ok(());
        }
        let (known, running) = (self.known()?, self.pane.filter(|pane| !pane.dead));
        let named = running.and_then(|pane| conversations.of_process(pane.pid)).or_else(|| self.named_by_hook(&known));
        let found = match named.filter(|id| known.cleared.as_ref() != Some(id)) {
            None => self.found_by_first_prompt(&known, running.is_some())?,
            named => named,
        };
        let Some(id) = found.filter(|id| known.current.as_ref().is_none_or(|current| current.id != *id)) else {
            return Ok(());
        };
        self.workspace.engine.transact(Actor::system(), |ctx| {
            if ConversationState::of(&ctx.state, &self.inputs.agent) == known {
                relaunch::identify(ctx, &self.inputs.agent, self.cli, &id, &self.folder(), false);
            }
        })?;
        Ok(())
    }

    /// A new conversation. Its id is chosen only in a pane of `up`'s, as another launcher's shell may add arguments.
    pub fn fresh(&self) -> Opening {
        let chooses = !self.profile.conversations.new_args.is_empty() && self.pane.is_none_or(|it| !it.up.is_empty());
        let id = chooses.then(|| daicho_journal::random_id().ok()).flatten().and_then(|bits| as_uuid(&bits));
        Opening { id, folder: self.folder(), ..Opening::default() }
    }

    /// The agent's own conversation on this CLI if it can be resumed with `model`, and else a new one.
    pub fn opening(&self, model: Option<&str>) -> Result<Opening> {
        let conversations = &self.profile.conversations;
        if self.cli == self.inputs.running.cli && self.pane.is_none_or(|pane| pane.dead) {
            self.note()?;
        }
        let known = self.known()?;
        let last = known.current.as_ref().filter(|last| last.cli == self.cli && is_id(&last.id));
        let Some(last) = last.filter(|_| !conversations.resume_args.is_empty()) else { return Ok(self.fresh()) };
        // In another folder, the paths in its history would lead the agent back to the old one.
        let folder = self.workspace.engine.read(|state, _| state.content(last.seq).text)?;
        let has_moved = folder.is_some_and(|folder| !Path::new(&folder).starts_with(self.folder()));
        let was_refused = self.pane.is_some() && relaunch::is_resuming(self.inputs, &known);
        let ignores_model = model.is_some_and(|model| conversations.ignores_model(&last.id, model));
        if has_moved || ignores_model || !conversations.has_record(&last.id).unwrap_or(!was_refused) {
            return Ok(Opening { lost: Some(last.id.clone()), ..self.fresh() });
        }
        Ok(Opening { id: Some(last.id.clone()), resumed: true, lost: None, folder: self.folder() })
    }
}

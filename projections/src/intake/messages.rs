//! Messages and read flags in a saved inbox.

use super::Claim;
use crate::kernel::context::DecisionContext;
use crate::kernel::state::State;
use crate::kernel::text::{is_label, same_words};
use crate::messaging::{self, inbox};
use daicho_journal::{AgentId, Content, Fact, Timestamp, digest};
use std::collections::HashMap;

/// What every mask of `redact` holds.
const REDACTED: &str = "REDACTED";

#[derive(Clone, Debug, PartialEq)]
pub struct MessageClaim {
    pub id: Option<String>,
    pub from: AgentId,
    pub r#type: Option<String>,
    pub content: Content,
    pub read: bool,
    pub at: Option<Timestamp>,
}

/// Gives each entry of one saved inbox, in order, the id of the message that it is or is to become.
#[derive(Default)]
pub struct MessageIds {
    /// The text under each id so far.
    texts: HashMap<String, Option<String>>,
    /// How often each entry without an id has occurred.
    repeats: HashMap<String, usize>,
}

impl MessageClaim {
    /// An id that stays the same however often the entry is saved.
    fn derived_id(&self) -> String {
        let at = self.at.map(|at| at.to_string()).unwrap_or_default();
        let essence = format!("{} {at} {}", self.from, self.content.text.as_deref().unwrap_or_default());
        format!("msg_{}", digest(essence.as_bytes()))
    }

    fn fact(&self, id: String, to: &AgentId) -> Fact {
        let r#type = self.r#type.clone().filter(|name| is_label(name)).unwrap_or("note".into());
        Fact::MessageSent { id, to: to.clone(), r#type, task: None, original_at: self.at }
    }
}

impl MessageIds {
    /// A new text under an id that is taken is another message. Unless the text is `exact`, the id alone counts.
    pub fn next(&mut self, state: &State<'_>, to: &AgentId, message: &MessageClaim, exact: bool) -> String {
        let Some(id) = message.id.clone().filter(|id| is_label(id)) else {
            let id = message.derived_id();
            let count = self.repeats.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1);
            return if *count == 1 { id } else { format!("{id}_{count}") };
        };
        let text = message.content.text.as_deref();
        let known = self.texts.entry(id.clone()).or_insert_with(|| {
            inbox::entry(state, to, &id).map_or(message.content.text.clone(), |entry| state.content(entry.seq).text)
        });
        // A copy from before a redaction must not bring the secret back.
        let is_other =
            known.as_deref().is_some_and(|known| !known.contains(REDACTED) && !same_words(Some(known), text));
        if exact && text.is_some() && is_other { message.derived_id() } else { id }
    }
}

/// Gives each new message that a rule refuses a claim of its own, with its sender, so that it takes no other with it.
pub(super) fn set_refused_apart(
    ctx: &mut DecisionContext<'_>,
    claims: Vec<(u32, Claim)>,
    exact: bool,
) -> Vec<(u32, Claim, Option<AgentId>)> {
    let mut parted = Vec::new();
    for (line, mut claim) in claims {
        if let Claim::Messages { to, messages, archived } = &mut claim {
            let mut ids = MessageIds::default();
            let refused = messages.extract_if(.., |message| {
                let id = ids.next(&ctx.state, to, message, exact);
                inbox::entry(&ctx.state, to, &id).is_none()
                    && !ctx.speaking_as(message.from.clone(), |ctx| ctx.permits(&message.fact(id, to)))
            });
            parted.extend(refused.map(|message| {
                let sender = message.from.clone();
                (line, Claim::Messages { to: to.clone(), messages: vec![message], archived: *archived }, Some(sender))
            }));
        }
        parted.push((line, claim, None));
    }
    parted
}

pub(super) fn take(
    ctx: &mut DecisionContext<'_>,
    to: &AgentId,
    messages: Vec<MessageClaim>,
    archived: bool,
    exact: bool,
) {
    // Each message costs as much as the inbox has unread, so a long history is marked read as it comes in.
    const BATCH: usize = 100;
    let (mut read, mut ids) = (Vec::new(), MessageIds::default());
    for message in messages {
        let id = ids.next(&ctx.state, to, &message, exact);
        if inbox::entry(&ctx.state, to, &id).is_none() && message.content.text.is_some() {
            let fact = message.fact(id.clone(), to);
            ctx.speaking_as(message.from, |ctx| ctx.emit(fact, message.content));
        }
        if message.read {
            read.push(id);
            if read.len() % BATCH == 0 {
                ctx.speaking_as(to.clone(), |ctx| messaging::mark_read(ctx, read[read.len() - BATCH..].to_vec()));
            }
        }
    }
    ctx.speaking_as(to.clone(), |ctx| {
        messaging::mark_read(ctx, read.clone());
        let kept = inbox::get(&ctx.state, to).map(|inbox| inbox.read).unwrap_or_default();
        read.retain(|id| archived && inbox::entry(&ctx.state, to, id).is_some_and(|entry| kept.contains(&entry.seq)));
        if !read.is_empty() {
            ctx.emit(Fact::MessageArchived { agent: to.clone(), ids: read }, Content::NONE);
        }
    });
}

//! Messages and read flags in a saved inbox.

use crate::kernel::context::DecisionContext;
use crate::kernel::stamp::Origin;
use crate::kernel::text::is_label;
use crate::messaging::{self, inbox};
use daicho_journal::{AgentId, Content, Fact, Seq, Timestamp, digest};

#[derive(Clone, Debug, PartialEq)]
pub struct MessageClaim {
    pub id: Option<String>,
    pub from: AgentId,
    pub r#type: Option<String>,
    pub content: Content,
    pub read: bool,
    pub at: Option<Timestamp>,
}

impl MessageClaim {
    /// Its own id, or one that stays the same however often the entry is saved.
    pub fn identity(&self) -> String {
        self.id.clone().filter(|id| is_label(id)).unwrap_or_else(|| {
            let at = self.at.map(|at| at.to_string()).unwrap_or_default();
            let essence = format!("{} {at} {}", self.from, self.content.text.as_deref().unwrap_or_default());
            format!("msg_{}", digest(essence.as_bytes()))
        })
    }
}

/// Two different messages under one id are both kept: the later gets an id of its own.
fn free_identity(ctx: &DecisionContext<'_>, to: &AgentId, message: &MessageClaim) -> String {
    let id = message.identity();
    let known = inbox::entry(&ctx.state, to, &id).and_then(|entry| ctx.state.event(entry.seq));
    // An id that daicho gave out is reused only after events are lost. Else a changed text is only a changed copy.
    let clashes = known.is_some_and(|known| {
        (known.source.is_some() || ctx.origin() == Origin::Import)
            && message.content.text.is_some()
            && known.content.text != message.content.text
    });
    if clashes { MessageClaim { id: None, ..message.clone() }.identity() } else { id }
}

/// Whether an entry is what is left of a known message in a file that was cut short.
fn is_fragment(ctx: &DecisionContext<'_>, to: &AgentId, message: &MessageClaim) -> bool {
    let Some(text) = &message.content.text else { return true };
    let starts_so = |seq: &Seq| ctx.state.content(*seq).text.is_some_and(|known| known.starts_with(text));
    let unfinished = message.at.is_none() && message.r#type.is_none();
    unfinished && inbox::get(&ctx.state, to).is_some_and(|inbox| inbox.unread.iter().chain(&inbox.read).any(starts_so))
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
    let mut read = Vec::new();
    for message in messages {
        let id = if exact { free_identity(ctx, to, &message) } else { message.identity() };
        if inbox::entry(&ctx.state, to, &id).is_none() && !is_fragment(ctx, to, &message) {
            let r#type = message.r#type.filter(|name| is_label(name)).unwrap_or("note".into());
            let fact =
                Fact::MessageSent { id: id.clone(), to: to.clone(), r#type, task: None, original_at: message.at };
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

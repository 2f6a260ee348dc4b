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
    series: HashMap<String, Series>,
}

/// The messages of one sender and time that came without an id of their own. They are numbered from 1.
#[derive(Default)]
struct Series {
    length: usize,
    by_text: HashMap<String, Vec<usize>>,
    masked: Vec<(String, usize)>,
}

/// Whether `masked` may be what a redaction has left of `text`.
fn is_masking_of(masked: &str, text: &str) -> bool {
    let Some((start, rest)) = masked.split_once(REDACTED) else { return false };
    let (middle, end) = rest.rsplit_once(REDACTED).unwrap_or(("", rest));
    let inner = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    inner
        .and_then(|inner| middle.split(REDACTED).try_fold(inner, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}

impl Series {
    fn load(state: &State<'_>, to: &AgentId, name: &str) -> Series {
        let mut series = Series::default();
        while let Some(entry) = inbox::entry(state, to, &format!("{name}-{}", series.length + 1)) {
            series.add(&state.content(entry.seq).text.unwrap_or_default());
        }
        series
    }

    fn add(&mut self, text: &str) -> usize {
        self.length += 1;
        self.by_text.entry(text.into()).or_default().push(self.length);
        self.masked.extend(text.contains(REDACTED).then(|| (text.into(), self.length)));
        self.length
    }

    /// The number of the message that is the `count`th with this text.
    fn number(&mut self, text: &str, count: usize) -> usize {
        let masked = self.masked.iter().filter(|(masked, _)| masked != text && is_masking_of(masked, text));
        let same = self.by_text.get(text).into_iter().flatten();
        let known = masked.map(|(_, number)| number).chain(same).nth(count - 1).copied();
        known.unwrap_or_else(|| self.add(text))
    }
}

impl MessageClaim {
    fn sender_and_time(&self) -> String {
        format!("{} {}", self.from, self.at.map(|at| at.to_string()).unwrap_or_default())
    }

    /// The id under which a stored journal may have it. No new message gets it, as it lets a guess of the text be tested.
    fn id_by_text(&self) -> String {
        let essence = format!("{} {}", self.sender_and_time(), self.content.text.as_deref().unwrap_or_default());
        format!("msg_{}", digest(essence.as_bytes()))
    }

    fn fact(&self, id: String, to: &AgentId) -> Fact {
        let r#type = self.r#type.clone().filter(|name| is_label(name)).unwrap_or("note".into());
        Fact::MessageSent { id, to: to.clone(), r#type, task: None, run: None, original_at: self.at }
    }
}

impl MessageIds {
    /// An id that stays the same however often the entry is saved. It is the `count`th such entry of the file.
    fn derive(&mut self, state: &State<'_>, to: &AgentId, message: &MessageClaim, count: usize) -> String {
        let stored = if count == 1 { message.id_by_text() } else { format!("{}_{count}", message.id_by_text()) };
        if inbox::entry(state, to, &stored).is_some() {
            return stored;
        }
        let name = format!("msg_{}", digest(message.sender_and_time().as_bytes()));
        let Some(text) = &message.content.text else { return name };
        let series = self.series.entry(name.clone()).or_insert_with(|| Series::load(state, to, &name));
        format!("{name}-{}", series.number(text, count))
    }

    /// A new text under an id that is taken is another message. Unless the text is `exact`, the id alone counts.
    pub fn next(&mut self, state: &State<'_>, to: &AgentId, message: &MessageClaim, exact: bool) -> String {
        let Some(id) = message.id.clone().filter(|id| is_label(id)) else {
            let count = *self.repeats.entry(message.id_by_text()).and_modify(|count| *count += 1).or_insert(1);
            return self.derive(state, to, message, count);
        };
        let text = message.content.text.as_deref();
        let known = self.texts.entry(id.clone()).or_insert_with(|| {
            inbox::entry(state, to, &id).map_or(message.content.text.clone(), |entry| state.content(entry.seq).text)
        });
        // A copy from before a redaction must not bring the secret back.
        let is_other =
            known.as_deref().is_some_and(|known| !known.contains(REDACTED) && !same_words(Some(known), text));
        if exact && text.is_some() && is_other { self.derive(state, to, message, 1) } else { id }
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
            inbox::expect_entries(&ctx.state, to, messages.iter().filter_map(|message| message.id.as_ref()));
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

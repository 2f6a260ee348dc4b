//! Inboxes. A message is settled only by being read, and read never goes back to unread.

use crate::kernel::stamp::Stamp;
use crate::kernel::state::{State, Stored};
use daicho_journal::{AgentId, Content, Event, Fact, Seq, Timestamp};
use serde::{Deserialize, Serialize};

/// How many read messages an inbox still shows. The journal keeps them all.
const READ_KEPT: usize = 30;

#[derive(Clone, Serialize, Deserialize)]
pub struct Inbox {
    pub agent: AgentId,
    pub unread: Vec<Seq>,
    /// The latest read ones, oldest first.
    pub read: Vec<Seq>,
    pub(crate) arrived: Stamp,
    /// The last event that changed it other than by a new message.
    revised: Seq,
}

impl Inbox {
    /// The last message that it had at `seq`, and those that have come after. `None` if anything else has changed since.
    pub fn growth_since(&self, seq: Seq) -> Option<(Seq, &[Seq])> {
        let (old, new) = self.unread.split_at(self.unread.partition_point(|message| *message <= seq));
        old.last().max(self.read.last()).filter(|_| self.revised <= seq).map(|last| (*last, new))
    }
}

impl Stored for Inbox {
    const TABLE: &str = "inbox";
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub seq: Seq,
    pub read: bool,
    /// The message that its recipient got before it.
    previous: Option<Seq>,
}

impl Stored for Entry {
    const TABLE: &str = "message";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub seq: Seq,
    pub id: String,
    pub from: AgentId,
    pub to: AgentId,
    pub r#type: String,
    pub at: Timestamp,
    pub content: Content,
    /// Whether it was written into a file, and not sent by a command.
    pub is_from_file: bool,
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    match &event.fact {
        Fact::MessageSent { id, to, .. } => {
            let mut previous = None;
            state.change(to, |inbox: &mut Inbox| {
                previous = Some(std::mem::replace(&mut inbox.arrived, Stamp::of(event)).seq);
                inbox.unread.push(event.seq);
            });
            if previous.is_none() {
                let (unread, read, arrived) = (vec![event.seq], Vec::new(), Stamp::of(event));
                state.put(to, &Inbox { agent: to.clone(), unread, read, arrived, revised: event.seq });
            }
            state.put(format_args!("{to} {id}"), &Entry { seq: event.seq, read: false, previous });
        }
        Fact::MessageRead { agent, ids } => {
            let seqs = seqs_of(state, agent, ids);
            ids.iter().for_each(|id| state.change(format_args!("{agent} {id}"), |entry: &mut Entry| entry.read = true));
            state.change(agent, |inbox: &mut Inbox| {
                inbox.read.extend(inbox.unread.extract_if(.., |seq| seqs.binary_search(seq).is_ok()));
                inbox.read.sort();
                inbox.read.drain(..inbox.read.len().saturating_sub(READ_KEPT));
                inbox.revised = event.seq;
            });
        }
        Fact::MessageArchived { agent, ids } => {
            let seqs = seqs_of(state, agent, ids);
            state.change(agent, |inbox: &mut Inbox| {
                inbox.read.retain(|seq| seqs.binary_search(seq).is_err());
                inbox.revised = event.seq;
            });
        }
        _ => {}
    }
}

fn seqs_of(state: &State<'_>, agent: &AgentId, ids: &[String]) -> Vec<Seq> {
    let mut seqs: Vec<Seq> = ids.iter().filter_map(|id| entry(state, agent, id)).map(|entry| entry.seq).collect();
    seqs.sort();
    seqs
}

pub fn get(state: &State<'_>, agent: &AgentId) -> Option<Inbox> {
    state.get(agent)
}

pub fn entry(state: &State<'_>, agent: &AgentId, id: &str) -> Option<Entry> {
    state.get(format_args!("{agent} {id}"))
}

pub fn message(state: &State<'_>, seq: Seq) -> Option<Message> {
    let event = state.event(seq)?;
    let Fact::MessageSent { id, to, r#type, original_at, .. } = event.fact else { return None };
    let at = original_at.unwrap_or(event.at);
    Some(Message {
        seq,
        id,
        from: event.actor.name,
        to,
        r#type,
        at,
        content: event.content,
        is_from_file: event.source.is_some(),
    })
}

/// The `most` latest messages that an agent has got, read or not, from the latest backwards.
pub(crate) fn received<'a>(state: &'a State<'a>, agent: &'a AgentId, most: usize) -> impl Iterator<Item = Message> {
    let inbox = get(state, agent);
    if let Some(inbox) = inbox.as_ref().filter(|_| state.is_remote()) {
        let latest = Vec::from_iter(inbox.unread.iter().rev().take(most).chain(&inbox.read).copied());
        state.expect_events(latest.iter().copied());
        let ids = Vec::from_iter(latest.into_iter().filter_map(|seq| Some(message(state, seq)?.id)));
        expect_entries(state, agent, &ids);
    }
    let latest = inbox.and_then(|inbox| message(state, inbox.arrived.seq));
    std::iter::successors(latest, move |later| {
        message(state, entry(state, agent, &later.id)?.previous.filter(|seq| *seq < later.seq)?)
    })
    .take(most)
}

pub fn unread(state: &State<'_>, agent: &AgentId) -> Vec<Message> {
    let unread = get(state, agent).map(|inbox| inbox.unread).unwrap_or_default();
    state.expect_events(unread.iter().copied());
    unread.into_iter().filter_map(|seq| message(state, seq)).collect()
}

/// Announces that the entries with these ids are about to be read, and their messages.
pub fn expect_entries(state: &State<'_>, agent: &AgentId, ids: impl IntoIterator<Item = impl std::fmt::Display>) {
    if state.is_remote() {
        let entries: Vec<Entry> = state.get_all(ids.into_iter().map(|id| format!("{agent} {id}")));
        state.expect_events(entries.into_iter().map(|entry| entry.seq));
    }
}

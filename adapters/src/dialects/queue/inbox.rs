//! `queue/inbox/AGENT.yaml`.

use crate::dialects::projection::{Rendering, View};
use crate::dialects::yaml::{self, Lists, Node, Value, emit};
use crate::dialects::{ReadMode, Reading, words};
use crate::sys::limits;
use daicho_journal::{AgentId, Content, Seq};
use daicho_projections::intake::{Claim, MessageClaim, MessageIds};
use daicho_projections::messaging::inbox::{self, Message};
use daicho_projections::work::warnings::REQUIRED_FIELD_MISSING;
use std::collections::BTreeMap;

const KEYS: [&str; 6] = ["content", "from", "id", "read", "timestamp", "type"];
const TEXT_KEYS: [&str; 4] = ["content", "message", "text", "body"];

/// Without a text, an entry can only mark a known message as read.
fn message(reading: &mut Reading, item: &Node) -> Option<MessageClaim> {
    let text_of = |value: &Node| value.text().map(String::from).or_else(|| value.prose());
    let text = TEXT_KEYS.iter().find_map(|key| item.get(key).and_then(text_of));
    let (id, from) = (item.word(&["id"]).map(String::from), item.word(&["from"]).and_then(words::id));
    if text.is_none() {
        let entry = id.as_ref().map_or(format!("the entry on line {}", item.line), |id| format!("the entry {id:?}"));
        reading.find(REQUIRED_FIELD_MISSING, item, format!("{entry} has no `content`, so it is not delivered"));
    }
    let has_more = item.entries().iter().any(|(key, _)| !KEYS.contains(&key.as_str()));
    Some(MessageClaim {
        from: from.or(words::id("unknown")).filter(|_| text.is_some() || id.is_some())?,
        id,
        r#type: item.word(&["type"]).map(String::from),
        content: Content { text, document: has_more.then(|| emit(item, Lists::Flush)), ..Content::NONE },
        read: item.get("read").is_some_and(Node::is_true),
        at: reading.time(item),
    })
}

pub(super) fn read(reading: &mut Reading, agent: &AgentId, documents: &[Node], archived: bool) {
    // A claim is large, so room for twice as many could be more than the rest of the file takes.
    let entries = documents.iter().flat_map(|document| document.get("messages").unwrap_or(document).items());
    let mut messages = Vec::with_capacity(entries.filter(|item| !item.entries().is_empty()).count());
    for document in documents {
        let list = document.get("messages").unwrap_or(document);
        if !list.is_list() && !list.is_null() {
            reading.wrong_shape(list, "a list under `messages`");
        }
        // An entry that was appended without its dash, or at the margin.
        if let Some(stray) =
            TEXT_KEYS.iter().find_map(|key| document.get(key)).filter(|_| list.is_list() || list.is_null())
        {
            reading.wrong_shape(stray, "an entry of the list under `messages`");
        }
        messages.extend(list.items().iter().filter_map(|item| message(reading, item)));
    }
    reading.claims.push((1, Claim::Messages { to: agent.clone(), messages, archived }));
}

/// The messages that the file is to show, each with whether it is read.
fn shown(view: &View<'_>, agent: &AgentId) -> BTreeMap<Seq, (bool, Message)> {
    let (unread, read) = inbox::get(view.state, agent).map(|inbox| (inbox.unread, inbox.read)).unwrap_or_default();
    view.state.expect_events(unread.iter().chain(&read).copied());
    let load = |seq, read| Some((seq, (read, inbox::message(view.state, seq)?)));
    // Reading its messages must be enough to bring an inbox back below the limit on files.
    let mut bytes = 0;
    let read = read.into_iter().rev().filter_map(|seq| load(seq, true)).take_while(|(_, (_, message))| {
        bytes +=
            [&message.content.text, &message.content.document].into_iter().flatten().map(String::len).sum::<usize>();
        bytes as u64 <= limits::TEXT
    });
    read.chain(unread.into_iter().filter_map(|seq| load(seq, false))).collect()
}

fn entry(view: &View<'_>, (read, message): (bool, Message)) -> Node {
    let values = [
        message.content.text.into(),
        message.from.as_str().into(),
        message.id.into(),
        Node::plain(read),
        view.zone.local(message.at).format("%Y-%m-%dT%H:%M:%S").to_string().into(),
        message.r#type.into(),
    ];
    let written = message.content.document.map(|text| yaml::parse(text.as_bytes()).documents).unwrap_or_default();
    let others = written.iter().flat_map(Node::entries).map(|(key, value)| (key.as_str(), value.clone()));
    let others = others.filter(|(key, _)| !KEYS.iter().any(|known| yaml::same_key(known, key)));
    Node::map(KEYS.into_iter().zip(values).chain(others))
}

/// Brings a saved inbox up to date. An entry that is no message of the journal's stays as it is.
pub(super) fn patch(view: &View<'_>, agent: &AgentId, documents: &mut [Node]) -> bool {
    let (mut missing, mut ids) = (shown(view, agent), MessageIds::default());
    let (mut reading, count) = (Reading::new(view.zone.clone(), ReadMode::Edit), documents.len());
    for (index, document) in documents.iter_mut().enumerate() {
        let list = if document.is_list() { Some(document) } else { document.get_mut("messages") };
        let Some(list) = list.filter(|list| list.is_list() || list.is_null()) else { return false };
        let mut items = list.items().to_vec();
        inbox::expect_entries(view.state, agent, items.iter().filter_map(|item| item.word(&["id"])));
        items.retain_mut(|item| {
            let Some(claim) = message(&mut reading, item) else { return true };
            let Some(known) = inbox::entry(view.state, agent, &ids.next(view.state, agent, &claim, true)) else {
                return true;
            };
            let Some((read, message)) = missing.remove(&known.seq) else { return false };
            // Scripts search for this very spelling.
            if claim.read != read || (!read && item.get("read") != Some(&Node::plain(false))) {
                item.set("read", Node::plain(read));
            }
            if !daicho_projections::same_words(claim.content.text.as_deref(), message.content.text.as_deref()) {
                item.set("content", message.content.text);
            }
            true
        });
        if index + 1 == count {
            items.extend(std::mem::take(&mut missing).into_values().map(|message| entry(view, message)));
        }
        if list.is_list() || !items.is_empty() {
            list.value = Value::List(items);
        }
    }
    count > 0
}

pub(super) fn render(view: &View<'_>, agent: &AgentId) -> Node {
    Node::map([("messages", Node::list(shown(view, agent).into_values().map(|message| entry(view, message))))])
}

/// The entries that an inbox has gained at its end. Whatever an agent has made of the file, they belong there if it
/// ends with the last message in daicho's own layout.
pub(super) fn addition(view: &View<'_>, agent: &AgentId, saved: Seq, earlier: Rendering<'_>) -> Option<String> {
    let inbox = inbox::get(view.state, agent)?;
    let (last, new) = inbox.growth_since(earlier.head)?;
    view.state.expect_events(new.iter().copied().chain([last]));
    let lines = |read, message| emit(&Node::list([entry(view, (read, message))]), Lists::Flush);
    // One that was in an agent's save may stand anywhere.
    let message = inbox::message(view.state, last).filter(|message| message.seq > saved && !message.is_from_file)?;
    let ending = format!("\n{}", lines(inbox.read.contains(&last), message));
    let new = new.iter().filter_map(|seq| inbox::message(view.state, *seq));
    earlier.bytes.ends_with(ending.as_bytes()).then(|| new.map(|message| lines(false, message)).collect())
}

//! `queue/inbox/AGENT.yaml`.

use crate::dialects::projection::View;
use crate::dialects::yaml::{self, Lists, Node, emit};
use crate::dialects::{ReadMode, Reading, words};
use crate::sys::limits;
use daicho_journal::{AgentId, Content};
use daicho_projections::intake::{Claim, MessageClaim};
use daicho_projections::messaging::inbox::{self, READ_KEPT};

const KEYS: [&str; 6] = ["content", "from", "id", "read", "timestamp", "type"];

fn messages(reading: &mut Reading, documents: &[Node]) -> Vec<MessageClaim> {
    let mut messages = Vec::new();
    for document in documents {
        let list = document.get("messages").unwrap_or(document);
        if !list.is_list() && !list.is_null() {
            reading.wrong_shape(list, "a list under `messages`");
        }
        for item in list.items() {
            let text = ["content", "message", "text"].iter().find_map(|key| {
                item.get(key).and_then(|value| value.text().map(String::from).or_else(|| value.prose()))
            });
            let id = item.word(&["id"]).map(String::from);
            let Some(from) =
                words::id(item.word(&["from"]).unwrap_or("unknown")).filter(|_| text.is_some() || id.is_some())
            else {
                reading.lacks(item, "content");
                continue;
            };
            let has_more = item.entries().iter().any(|(key, _)| !KEYS.contains(&key.as_str()));
            messages.push(MessageClaim {
                id,
                from,
                r#type: item.word(&["type"]).map(String::from),
                content: Content { text, document: has_more.then(|| emit(item, Lists::Flush)), ..Content::NONE },
                read: item.get("read").is_some_and(Node::is_true),
                at: reading.time(item),
            });
        }
    }
    messages
}

pub(super) fn read(reading: &mut Reading, agent: &AgentId, documents: &[Node], archived: bool) {
    let messages = messages(reading, documents);
    reading.claims.push((1, Claim::Messages { to: agent.clone(), messages, archived }));
}

/// Whether a saved inbox can stand: it is short, shows every unread message, and no read one as unread.
pub(super) fn agrees(view: &View<'_>, agent: &AgentId, documents: &[Node]) -> bool {
    let saved = messages(&mut Reading::new(view.zone.clone(), ReadMode::Edit), documents);
    let mut shown = Vec::new();
    for message in saved.iter().filter(|message| !message.read) {
        match inbox::entry(view.state, agent, &message.identity()).filter(|entry| !entry.read) {
            Some(entry) if view.state.content(entry.seq).text == message.content.text => shown.push(entry.seq),
            _ => return false,
        }
    }
    shown.sort();
    documents.len() == 1
        && saved.len() - shown.len() <= READ_KEPT
        && shown == inbox::get(view.state, agent).map(|inbox| inbox.unread).unwrap_or_default()
}

pub(super) fn render(view: &View<'_>, agent: &AgentId) -> Node {
    let (unread, read) = inbox::get(view.state, agent).map(|inbox| (inbox.unread, inbox.read)).unwrap_or_default();
    let load = |seq, read| Some((seq, read, inbox::message(view.state, seq)?));
    // Reading its messages must be enough to bring an inbox back below the limit on files.
    let mut bytes = 0;
    let read = read.into_iter().rev().filter_map(|seq| load(seq, true)).take_while(|(_, _, message)| {
        bytes +=
            [&message.content.text, &message.content.document].into_iter().flatten().map(String::len).sum::<usize>();
        bytes as u64 <= limits::TEXT
    });
    let mut shown: Vec<_> = read.chain(unread.into_iter().filter_map(|seq| load(seq, false))).collect();
    shown.sort_by_key(|(seq, ..)| *seq);
    let items = shown.into_iter().map(|(_, read, message)| {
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
    });
    Node::map([("messages", Node::list(items))])
}

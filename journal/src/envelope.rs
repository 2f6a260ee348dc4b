//! The envelope of format 1: an [`Event`] as the program sees it, and the hashed [`Record`] that is stored.

use crate::unknown_word;
use crate::{AgentId, Content, Error, Fact, Header, Result, Seq, Timestamp, canonical, withheld};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

const FORMAT: u64 = 1;
pub(crate) const GENESIS: &str = "0000000000000000000000000000000000000000000000000000000000000000";

/// How the actor was known.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum Via {
    Env,
    Pane,
    Flag,
    Shim,
    Hook,
    Mcp,
    File,
    Import,
    System,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Actor {
    pub name: AgentId,
    /// The agent whose process acted under `name`, when that is another.
    pub host: Option<AgentId>,
    pub via: Via,
}

impl Actor {
    pub fn new(name: AgentId, via: Via) -> Actor {
        Actor { name, host: None, via }
    }

    pub fn system() -> Actor {
        Actor::new(AgentId::system(), Via::System)
    }

    /// The agent whose process acted.
    pub fn process(&self) -> &AgentId {
        self.host.as_ref().unwrap_or(&self.name)
    }
}

/// An idempotency key, with a digest of the arguments it was first used with.
#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub key: String,
    pub args: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub seq: Seq,
    pub at: Timestamp,
    pub actor: Actor,
    /// The `file.captured` event that this one was read from or follows from.
    pub source: Option<Seq>,
    pub key: Option<Key>,
    pub fact: Fact,
    pub content: Content,
}

/// An event's canonical bytes. `body` is the envelope without `hash` and `content`.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub seq: Seq,
    pub body: String,
    pub content: Option<String>,
    pub hash: String,
}

/// A [`Record`] whose texts are borrowed.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub seq: Seq,
    pub body: &'a str,
    pub content: Option<&'a str>,
    pub hash: &'a str,
}

impl Row<'_> {
    pub fn record(self) -> Record {
        Record {
            seq: self.seq,
            body: self.body.into(),
            content: self.content.map(String::from),
            hash: self.hash.into(),
        }
    }
}

/// 128 random bits in hex: a salt, or a journal's id.
pub fn random_id() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(Error::Random)?;
    Ok(format!("{:032x}", u128::from_be_bytes(bytes)))
}

/// Of an export. JSON spells a control character in six bytes, so the capture of the largest queue file can take 384 MB.
pub const LONGEST_LINE: u64 = 512 << 20;

impl Event {
    /// Hashes the event onto the chain. `end` is the last event of its command; the first event has no `prev`.
    pub fn seal(&self, end: Seq, prev: Option<&str>) -> Result<Record> {
        let kind = self.fact.kind();
        let mut body = json!({
            "v": FORMAT,
            "seq": self.seq,
            "end": end,
            "at": self.at,
            "actor": self.actor.name,
            "host": self.actor.host,
            "via": self.actor.via,
            "source": self.source,
            "key": self.key.as_ref().map(|key| &key.key),
            "args": self.key.as_ref().map(|key| &key.args),
            "kind": kind,
            "data": without_nulls(json!(self.fact)[kind].take()),
            "prev": prev.unwrap_or(GENESIS),
        });
        if let Some(cause) = canonical::unstorable(&body["data"], 0) {
            return Err(Error::Unstorable(cause.trim_start_matches('.').into()));
        }
        let withheld = withheld::take(kind, &mut body);
        let content = if self.content == Content::NONE && withheld.is_empty() {
            None
        } else {
            let mut content = json!(self.content);
            content["salt"] = random_id()?.into();
            if !withheld.is_empty() {
                content[withheld::KEY] = withheld.into();
            }
            Some(canonical::encode(&content))
        };
        body["content_hash"] = json!(content.as_deref().map(canonical::hash));
        let body = canonical::encode(&without_nulls(body));
        // The rest of the line is the hash and two keys.
        if (body.len() + content.as_ref().map_or(0, String::len) + 256) as u64 > LONGEST_LINE {
            return Err(Error::Unstorable(format!("its event is longer than {} MB", LONGEST_LINE >> 20)));
        }
        Ok(Record { seq: self.seq, hash: canonical::hash(&body), body, content })
    }
}

fn without_nulls(mut object: Value) -> Value {
    if let Value::Object(entries) = &mut object {
        entries.retain(|_, value| !value.is_null());
    }
    object
}

impl Record {
    pub fn row(&self) -> Row<'_> {
        Row { seq: self.seq, body: &self.body, content: self.content.as_deref(), hash: &self.hash }
    }

    pub(crate) fn malformed(&self, cause: impl ToString) -> Error {
        Error::Malformed { seq: self.seq, cause: cause.to_string() }
    }

    pub fn header(&self) -> Result<Header<'_>> {
        Header::of(self.seq, &self.body)
    }

    /// Fails with [`Error::Newer`] on a format, kind or `via` from a later release.
    pub fn event(&self) -> Result<Event> {
        let whole = self.content.as_deref().filter(|_| self.body.contains(withheld::PLACEHOLDER));
        let whole = whole.map(|content| withheld::put_back(&self.body, content)).transpose();
        let whole = whole.map_err(|cause| self.malformed(cause))?;
        let header = Header::of(self.seq, whole.as_ref().unwrap_or(&self.body))?;
        if header.v != FORMAT {
            return Err(Error::Newer(format!("event {} has format {}", self.seq, header.v)));
        }
        if !Fact::KINDS.contains(&header.kind.as_ref()) {
            return Err(Error::Newer(format!("event {} is of the kind {:?}", self.seq, header.kind)));
        }
        let unknown_via = |_| Error::Newer(format!("event {} has the `via` {:?}", self.seq, header.via));
        let via = header.via.parse().map_err(unknown_via)?;
        let fact = ["{\"", &header.kind, "\":", header.data.get(), "}"].concat();
        let content = self.content.as_deref().map(serde_json::from_str).transpose();
        Ok(Event {
            seq: header.seq,
            at: header.at.parse().map_err(|cause| self.malformed(cause))?,
            actor: Actor {
                name: header.actor.parse().map_err(|cause| self.malformed(cause))?,
                host: header.host.map(AgentId::try_from).transpose().map_err(|cause| self.malformed(cause))?,
                via,
            },
            source: header.source,
            key: header.key.zip(header.args).map(|(key, args)| Key { key, args }),
            fact: serde_json::from_str(&fact).map_err(|cause| self.malformed(cause))?,
            content: content.map_err(|cause| self.malformed(cause))?.unwrap_or_default(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn created() -> Event {
        Event {
            seq: Seq(1),
            at: "2026-02-17T09:30:00.123456Z".parse().unwrap(),
            actor: Actor::new(AgentId::operator(), Via::System),
            source: None,
            key: None,
            fact: Fact::JournalCreated { id: "00".into() },
            content: Content::NONE,
        }
    }

    #[test]
    fn the_hashed_bytes_are_pinned() {
        let record = created().seal(Seq(1), None).unwrap();
        let body = format!(
            r#"{{"actor":"operator","at":"2026-02-17T09:30:00.123456Z","data":{{"id":"00"}},"end":1,"kind":"journal.created","prev":"{GENESIS}","seq":1,"v":1,"via":"system"}}"#
        );
        assert_eq!(record.body, body);
        assert_eq!(record.hash, blake3::hash(body.as_bytes()).to_hex().as_str());
    }

    #[test]
    fn an_exported_line_is_canonical_and_reads_back() {
        let event = Event { content: Content::text("日本語\r\n\"\\"), ..created() };
        let record = event.seal(Seq(1), None).unwrap();
        let line = record.to_line().unwrap();
        assert_eq!(line, canonical::encode(&canonical::decode(&line).unwrap()));
        assert_eq!(Record::from_line(Seq(1), &line).unwrap(), record);
        assert_eq!(record.event().unwrap(), event);
    }

    #[test]
    fn equal_texts_get_different_content_hashes() {
        let event = Event { content: Content::text("secret"), ..created() };
        assert_ne!(event.seal(Seq(1), None).unwrap().hash, event.seal(Seq(1), None).unwrap().hash);
    }
}

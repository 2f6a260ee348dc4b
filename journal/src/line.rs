//! A record as one line of an export. Canonical text is only cut and joined; any other is parsed in full.

use crate::{Error, Record, Result, Seq, canonical, members};
use serde_json::{Map, Value, json, value::RawValue};
use std::collections::BTreeMap;

impl Record {
    /// The whole envelope in RFC 8785 form: one line of an export, without its line break.
    pub fn to_line(&self) -> Result<String> {
        self.joined().map_or_else(|| self.sorted(), Ok)
    }

    /// Reads the line of an export that stands at position `seq`. The hash is taken as given, not checked.
    pub fn from_line(seq: Seq, line: &str) -> Result<Record> {
        Record::cut(seq, line).map_or_else(|| Record::parsed(seq, line), Ok)
    }

    fn joined(&self) -> Option<String> {
        let (body, mut content_at, mut hash_at) = (&self.body, None, None);
        members::each(body, |member| {
            for (key, at) in [("content", &mut content_at), ("hash", &mut hash_at)] {
                if at.is_none() && member.key.bytes().ge(key.bytes()) {
                    *at = Some((member.key != key).then_some(member.place.start)?);
                }
            }
            Some(())
        })?;
        let (content_at, hash_at) = (content_at?, hash_at?);
        let content = self.content.as_deref().map_or([""; 3], |content| ["\"content\":", content, ","]);
        let [before, between, after] = [&body[..content_at], &body[content_at..hash_at], &body[hash_at..]];
        let parts = [before, content[0], content[1], content[2], between, "\"hash\":\"", &self.hash, "\",", after];
        self.hash.bytes().fold(true, |is_plain, byte| is_plain & byte.is_ascii_alphanumeric()).then(|| parts.concat())
    }

    fn sorted(&self) -> Result<String> {
        let body: BTreeMap<String, &RawValue> =
            serde_json::from_str(&self.body).map_err(|cause| self.malformed(cause))?;
        let hash = json!(self.hash).to_string();
        let mut entries: Vec<(&str, &str)> = body.iter().map(|(key, value)| (key.as_str(), value.get())).collect();
        entries.push(("hash", &hash));
        entries.extend(self.content.as_deref().map(|content| ("content", content)));
        entries.sort_by(|a, b| a.0.encode_utf16().cmp(b.0.encode_utf16()));
        let entries = Vec::from_iter(entries.into_iter().map(|(key, value)| format!("{}:{value}", json!(key))));
        Ok(format!("{{{}}}", entries.join(",")))
    }

    fn cut(seq: Seq, line: &str) -> Option<Record> {
        let (mut content, mut hash, mut body, mut copied) = (None, None, String::new(), 0);
        members::each(line, |member| {
            match member.key {
                "content" => content = Some(member.value),
                "hash" => hash = Some(member.text()?),
                _ => return Some(()),
            }
            body.push_str(&line[copied..member.place.start]);
            copied = member.place.end + 1;
            line[member.place.end..].starts_with(',').then_some(())
        })?;
        Some(Record { seq, hash: hash?.into(), body: body + &line[copied..], content: content.map(String::from) })
    }

    fn parsed(seq: Seq, line: &str) -> Result<Record> {
        let malformed = |cause: String| Error::Malformed { seq, cause };
        let mut envelope: Map<String, Value> = match canonical::decode(line) {
            Ok(Value::Object(envelope)) => envelope,
            Ok(_) => return Err(malformed("it is not a JSON object".into())),
            Err(cause) => return Err(malformed(cause.to_string())),
        };
        let Some(Value::String(hash)) = envelope.remove("hash") else {
            return Err(malformed("it has no hash".into()));
        };
        let content = envelope.remove("content").as_ref().map(canonical::encode);
        Ok(Record { seq, body: canonical::encode(&envelope.into()), content, hash })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::header::tests::near_misses;

    #[test]
    fn cutting_and_joining_agree_with_the_full_parser() {
        let line = r#"{"at":"日","content":{"salt":"\n\u001b","text":[null,-10]},"content_hash":"a","hash":"b","v":1}"#;
        let record = Record::cut(Seq(1), line).unwrap();
        assert_eq!(record.joined().unwrap(), line);
        for text in near_misses(line).chain([r#"{"a":1,"hash":"b"}"#.into()]) {
            if let Some(cut) = Record::cut(Seq(1), &text) {
                assert_eq!(cut, Record::parsed(Seq(1), &text).unwrap());
            }
        }
        let bodies = near_misses(&record.body).chain([line.into()]).map(|body| Record { body, ..record.clone() });
        for odd in bodies.chain(near_misses(&record.hash).map(|hash| Record { hash, ..record.clone() })) {
            if let Some(joined) = odd.joined() {
                assert_eq!(joined, odd.sorted().unwrap());
            }
        }
    }
}

//! The keys of an envelope that can be read whatever its kind, and the index columns that follow from them.

use crate::store::SEVERAL_RUNS;
use crate::{Columns, RunId, Seq, members};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use std::{borrow::Cow, fmt};

/// A JSON value, still as text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    pub fn get(self) -> &'a str {
        self.0
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Json<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Json<'a>, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|raw| Json(raw.get()))
    }
}

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Header<'a> {
    pub v: u64,
    pub seq: Seq,
    pub end: Seq,
    #[serde(borrow)]
    pub at: Cow<'a, str>,
    #[serde(borrow)]
    pub actor: Cow<'a, str>,
    pub host: Option<String>,
    #[serde(borrow)]
    pub via: Cow<'a, str>,
    #[serde(borrow)]
    pub kind: Cow<'a, str>,
    #[serde(borrow)]
    pub data: Json<'a>,
    pub content_hash: Option<&'a str>,
    pub prev: &'a str,
    pub source: Option<Seq>,
    pub(crate) key: Option<String>,
    pub(crate) args: Option<String>,
}

/// The keys of `data` that name a task or a run, in every kind.
#[derive(Debug, Default, PartialEq, Deserialize)]
struct Subjects<'a> {
    task: Option<Cow<'a, str>>,
    run: Option<Cow<'a, str>>,
    #[serde(default)]
    runs: Vec<Cow<'a, str>>,
}

impl<'a> Subjects<'a> {
    fn of_canonical(data: &'a str) -> Option<Subjects<'a>> {
        let mut subjects = Subjects::default();
        members::each(data, |member| {
            match member.key {
                "task" => subjects.task = Some(member.text()?.into()),
                "run" => subjects.run = Some(member.text()?.into()),
                "runs" => subjects.runs = serde_json::from_str(member.value).ok()?,
                _ => {}
            }
            Some(())
        })?;
        Some(subjects)
    }

    fn of(data: Json<'a>) -> Subjects<'a> {
        Subjects::of_canonical(data.0).unwrap_or_else(|| serde_json::from_str(data.0).unwrap_or_default())
    }

    /// The value of the `run` column.
    fn run(&self) -> Option<&str> {
        match &self.runs[..] {
            [] => self.run.as_deref().or_else(|| Some(self.task.as_deref()?.split_once('/')?.0)),
            [run] => Some(run),
            _ => Some(SEVERAL_RUNS),
        }
    }
}

impl<'a> Header<'a> {
    fn of_canonical(body: &'a str) -> Option<Header<'a>> {
        let [mut v, mut seq, mut end, mut source] = [None; 4];
        let [mut at, mut actor, mut host, mut via, mut kind, mut data] = [None; 6];
        let [mut content_hash, mut prev, mut key, mut args] = [None; 4];
        members::each(body, |member| {
            match member.key {
                "v" => v = Some(member.number()?),
                "seq" => seq = Some(member.number()?),
                "end" => end = Some(member.number()?),
                "source" => source = Some(member.number()?),
                "at" => at = Some(member.text()?),
                "actor" => actor = Some(member.text()?),
                "host" => host = Some(member.text()?),
                "via" => via = Some(member.text()?),
                "kind" => kind = Some(member.text()?),
                "data" => data = Some(member.value),
                "content_hash" => content_hash = Some(member.text()?),
                "prev" => prev = Some(member.text()?),
                "key" => key = Some(member.text()?),
                "args" => args = Some(member.text()?),
                _ => {}
            }
            Some(())
        })?;
        Some(Header {
            v: v?,
            seq: Seq(seq?),
            end: Seq(end?),
            at: at?.into(),
            actor: actor?.into(),
            host: host.map(String::from),
            via: via?.into(),
            kind: kind?.into(),
            data: Json(data?),
            content_hash,
            prev: prev?,
            source: source.map(Seq),
            key: key.map(String::from),
            args: args.map(String::from),
        })
    }

    /// `seq` is where the body stands, for the error.
    pub(crate) fn of(seq: Seq, body: &'a str) -> crate::Result<Header<'a>> {
        let header = Header::of_canonical(body).map_or_else(|| serde_json::from_str(body), Ok);
        header.map_err(|cause| crate::Error::Malformed { seq, cause: cause.to_string() })
    }

    pub fn concerns(&self, run: &RunId) -> bool {
        let subjects = Subjects::of(self.data);
        subjects.run() == Some(run.as_str()) || subjects.runs.iter().any(|named| named == run.as_str())
    }

    pub(crate) fn with_columns<T>(&self, look: impl FnOnce(Columns<&str>) -> T) -> T {
        let subjects = Subjects::of(self.data);
        let (task, run) = (subjects.task.as_deref(), subjects.run());
        look(Columns { at: &self.at, actor: &self.actor, kind: &self.kind, task, run })
    }

    pub fn columns(&self) -> Columns {
        self.with_columns(|columns| columns.owned())
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// `text` with each one of its characters dropped, replaced or preceded by another.
    pub(crate) fn near_misses(text: &str) -> impl Iterator<Item = String> {
        const OTHERS: [&str; 16] = ["", "\"", "\\", ",", ":", "{", "}", "[", "]", "0", "-", ".", " ", "\n", "z", "é"];
        text.char_indices().flat_map(move |(at, character)| {
            let ends = [at, at + character.len_utf8()];
            OTHERS.into_iter().flat_map(move |other| ends.map(|end| [&text[..at], other, &text[end..]].concat()))
        })
    }

    #[test]
    fn the_quick_reading_agrees_with_the_full_parser() {
        let body = r#"{"actor":"a","args":"b","at":"c","content_hash":"d","data":{"run":"r","runs":["s"],"task":"r/t"},"end":10,"host":"e","key":"f","kind":"g","prev":"h","seq":9,"source":8,"v":1,"via":"i"}"#;
        assert!(Header::of_canonical(body).is_some_and(|header| Subjects::of_canonical(header.data.0).is_some()));
        for body in near_misses(body) {
            let Some(header) = Header::of_canonical(&body) else { continue };
            assert_eq!(header, serde_json::from_str(&body).unwrap());
            assert_eq!(Subjects::of(header.data), serde_json::from_str(header.data.0).unwrap_or_default());
        }
    }
}

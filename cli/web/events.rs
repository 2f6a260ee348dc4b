//! Events as rows of the timeline: by the page, or as the story of a task.

use crate::app::error::{CommandError, Result};
use crate::commands::why;
use crate::output::colour::Tone;
use crate::output::{sentences, times, trail};
use daicho_journal::{AgentId, Event, Fact, Record, Seq};
use daicho_projections::{Zone, reviews, roster, runs, tasks};
use daicho_replay::{Engine, Error, Query};
use serde::Deserialize;
use serde_json::{Value, json};

const PAGE: usize = 150;
/// How many events one request looks through, so that a rare text holds up neither the page nor a redaction.
const REACH: u64 = 20_000;
/// How many of a story's latest events are told.
const TOLD: usize = 300;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wanted {
    /// The page begins after this event, or with `back` ends at it.
    pub from: u64,
    pub back: bool,
    pub limit: Option<usize>,
    pub agent: Option<String>,
    pub kind: Option<String>,
    /// A task or a run.
    pub subject: Option<String>,
    pub text: Option<String>,
}

/// A record, or the place and the fault of one that is no envelope.
type Found = std::result::Result<Record, (Seq, String)>;

fn tone(event: &Event) -> Option<&'static str> {
    match trail::tone(&event.fact) {
        Tone::Good => Some("good"),
        Tone::Urgent => Some("urgent"),
        Tone::Bad => Some("bad"),
        Tone::Faint => Some("routine"),
        Tone::Plain | Tone::Strong => event.actor.name.is_system().then_some("routine"),
    }
}

/// Whom an event is addressed to.
fn recipient(engine: &Engine, fact: Fact) -> Option<AgentId> {
    match fact {
        Fact::MessageSent { to, .. }
        | Fact::HandoffMade { to, .. }
        | Fact::NoticePosted { to }
        | Fact::TaskAssigned { assignee: to, .. }
        | Fact::ReviewRequested { reviewer: to, .. }
        | Fact::PlaybookSubmitted { reviewer: to, .. }
        | Fact::DeliverySubmitted { agent: to, .. } => Some(to),
        Fact::VerdictGiven { review, .. } => Some(engine.read(|state, _| reviews::get(state, &review)).ok()??.author),
        _ => None,
    }
}

fn row(engine: &Engine, record: &Record, zone: &Zone) -> daicho_journal::Result<Value> {
    let header = record.header()?;
    // Content that has been tampered with may be no JSON at all.
    let content = record.content.as_ref().map(|text| serde_json::from_str(text).unwrap_or_else(|_| json!(text)));
    let mut envelope: Value = serde_json::from_str(&record.body).unwrap_or_default();
    if let Some(entries) = envelope.as_object_mut() {
        entries.insert("hash".into(), json!(record.hash));
        entries.extend(content.map(|content| ("content".into(), content)));
    }
    let mut row = json!({
        "seq": record.seq,
        "time": header.at.parse().map_or(header.at.to_string(), |at| times::local(at, zone)),
        "actor": header.actor,
        "kind": header.kind,
        "deed": format!("{} {}", header.kind, header.data),
        "envelope": envelope,
    });
    if let Ok(event) = record.event() {
        let deed = sentences::deed(&event);
        row["quote"] = json!(sentences::of(&event).strip_prefix(&format!("{deed}: ")));
        row["deed"] = json!(match &event.fact {
            // Its id is long, and would leave no room for its text.
            Fact::MessageSent { to, r#type, .. } => format!("sent {type} to {to}"),
            _ => deed,
        });
        row["tone"] = json!(tone(&event));
        row["to"] = json!(recipient(engine, event.fact));
    }
    Ok(row)
}

fn rows(engine: &Engine, found: &[Found]) -> Result<Vec<Value>> {
    let zone = Zone::of(&engine.read(|state, _| roster::team(state)).unwrap_or_default());
    let row = |found: &Found| match found {
        Ok(record) => Ok(row(engine, record, &zone)?),
        Err((seq, cause)) => Ok(json!({
            "seq": seq, "time": "", "actor": "?", "kind": "unreadable", "deed": "cannot be read", "quote": cause,
            "tone": "bad", "envelope": {},
        })),
    };
    found.iter().map(row).collect()
}

/// A list shows no envelope, and one may hold a whole captured file.
fn without_envelopes(mut rows: Vec<Value>) -> Vec<Value> {
    rows.iter_mut().for_each(|row| row["envelope"] = Value::Null);
    rows
}

/// A search that goes on past records that cannot be read: a damaged journal is when the page is needed most.
fn search(engine: &Engine, mut query: Query, limit: usize) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    while found.len() < limit {
        query.limit = Some(limit - found.len());
        let searched = engine.search(&query, |record| {
            found.push(Ok(record));
            Ok(())
        });
        let Err(Error::Journal(daicho_journal::Error::Malformed { seq, cause })) = searched else {
            searched?;
            break;
        };
        found.push(Err((seq, cause)));
        *(if query.newest_first { &mut query.before } else { &mut query.after }) = Some(seq);
    }
    Ok(found)
}

/// The record at `seq`, if it can be read.
pub fn record(engine: &Engine, seq: Seq) -> Result<Option<Record>> {
    let query = Query { after: Some(Seq(seq.0.saturating_sub(1))), before: Some(seq.next()), ..Query::default() };
    Ok(search(engine, query, 1)?.pop().and_then(Found::ok))
}

fn query(engine: &Engine, wanted: Wanted) -> Result<Query> {
    let Wanted { back, agent, kind, subject, text, .. } = wanted;
    let mut query = Query { newest_first: back, actor: agent, kinds: Vec::from_iter(kind), text, ..Query::default() };
    if let Some(typed) = subject {
        (query.run, query.task) = engine.read(|state, _| match runs::find(state, &typed) {
            Ok(run) => Ok((Some(run.id), None)),
            Err(_) => tasks::find(state, &typed, None).map(|task| (None, Some(task.id))),
        })??;
    }
    Ok(query)
}

/// Matching events, oldest first, and as `edge` the `from` of the next page in the same direction.
/// An event that is asked for alone comes with its envelope.
pub fn page(engine: &Engine, wanted: Wanted) -> Result<Value> {
    let (head, back, limit) = (engine.head()?.0, wanted.back, wanted.limit.unwrap_or(PAGE).clamp(1, PAGE));
    // Tasks and runs are indexed.
    let (from, reach) = (wanted.from.min(head), if wanted.subject.is_some() { head } else { REACH });
    let (low, high) =
        if back { (from.saturating_sub(reach), from) } else { (from, head.min(from.saturating_add(reach))) };
    let query = Query { after: Some(Seq(low)), before: Some(Seq(high).next()), ..query(engine, wanted)? };
    let mut found = search(engine, query, limit)?;
    let last = found.get(limit - 1).map(|found| found.as_ref().map_or_else(|(seq, _)| seq.0, |record| record.seq.0));
    let edge = if back { last.map_or(low, |seq| seq - 1) } else { last.unwrap_or(high) };
    if back {
        found.reverse();
    }
    let events = rows(engine, &found)?;
    Ok(json!({"events": if limit == 1 { events } else { without_envelopes(events) }, "edge": edge}))
}

/// Every event after `low`, up to and including `high`.
pub fn between(engine: &Engine, low: Seq, high: Seq) -> Result<Vec<Value>> {
    let query = Query { after: Some(low), before: Some(high.next()), ..Query::default() };
    rows(engine, &search(engine, query, usize::MAX)?)
}

/// What `why` says, with rows for its envelopes.
pub fn story(engine: &Engine, id: &str) -> Result<Value> {
    let (_, mut story) = why::tell(engine, &engine.read(|state, _| roster::team(state))?, id)?;
    let envelopes = story["events"].as_array().map(Vec::as_slice).unwrap_or_default();
    let untold = envelopes.len().saturating_sub(TOLD);
    let record = |envelope: &Value| {
        let seq = Seq(envelope["seq"].as_u64().unwrap_or_default());
        Record::from_line(seq, &envelope.to_string()).map(Ok).map_err(CommandError::from)
    };
    let told = rows(engine, &envelopes[untold..].iter().map(record).collect::<Result<Vec<_>>>()?)?;
    (story["events"], story["untold"]) = (without_envelopes(told).into(), untold.into());
    Ok(story)
}

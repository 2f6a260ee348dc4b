//! Events as rows of the timeline: by the page, or as the story of a task.

use crate::app::error::Result;
use crate::app::views::story::StoryView;
use crate::output::colour::Tone;
use crate::output::{sentences, times, trail};
use daicho_journal::{AgentId, Event, Fact, Record, Seq};
use daicho_projections::Zone;
use daicho_projections::review::rounds;
use daicho_projections::team::roster;
use daicho_projections::work::{runs, tasks};
use daicho_replay::{Engine, Error, Query};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const PAGE: usize = 150;
/// How many events one request looks through, so that a rare text holds up neither the page nor a redaction.
const REACH: u64 = 20_000;
/// How many of a story's latest events are told.
const TOLD: usize = 300;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PageRequest {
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

/// An event on the timeline.
#[derive(Default, Serialize)]
pub struct Row {
    seq: Seq,
    time: String,
    actor: String,
    kind: String,
    deed: String,
    quote: Option<String>,
    tone: Option<&'static str>,
    to: Option<AgentId>,
    envelope: Option<Value>,
    /// The id of the run, plan, task or warning whose story begins here.
    #[serde(skip)]
    pub begins: Option<String>,
}

#[derive(Serialize)]
pub struct Page {
    events: Vec<Row>,
    /// The `from` of the next page in the same direction.
    edge: u64,
}

/// What `why` says, with rows in place of envelopes.
#[derive(Serialize)]
pub struct Story {
    #[serde(flatten)]
    story: StoryView,
    events: Vec<Row>,
    /// How many earlier events are left out.
    untold: usize,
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
        Fact::VerdictGiven { review, .. } => Some(engine.read(|state, _| rounds::get(state, &review)).ok()??.author),
        _ => None,
    }
}

fn begins(fact: &Fact) -> Option<String> {
    match fact {
        Fact::RunOpened { run, .. } | Fact::RunImplied { run } => Some(run.to_string()),
        Fact::PlanSubmitted { plan, .. } => Some(plan.to_string()),
        Fact::TaskCreated { task, .. } => Some(task.to_string()),
        Fact::WarningRaised { warning, .. } => Some(warning.to_string()),
        _ => None,
    }
}

/// The envelope as it is stored, even if it has been tampered with.
fn envelope(record: &Record) -> Value {
    let content = record.content.as_deref().map(|text| serde_json::from_str(text).unwrap_or_else(|_| text.into()));
    let mut envelope: Value = serde_json::from_str(&record.body).unwrap_or_default();
    if let Some(entries) = envelope.as_object_mut() {
        entries.insert("hash".into(), record.hash.as_str().into());
        entries.extend(content.map(|content| ("content".into(), content)));
    }
    envelope
}

fn row(engine: &Engine, record: &Record, zone: &Zone) -> daicho_journal::Result<Row> {
    let header = record.header()?;
    let row = Row {
        seq: record.seq,
        time: header.at.parse().map_or(header.at.to_string(), |at| times::local(at, zone)),
        actor: header.actor.to_string(),
        kind: header.kind.to_string(),
        envelope: Some(envelope(record)),
        ..Row::default()
    };
    let Ok(event) = record.event() else { return Ok(Row { deed: format!("{} {}", header.kind, header.data), ..row }) };
    Ok(Row {
        deed: match &event.fact {
            // Its id is long, and would leave no room for its text.
            Fact::MessageSent { to, r#type, .. } => format!("sent {type} to {to}"),
            _ => sentences::deed(&event),
        },
        quote: sentences::quote(&event),
        tone: tone(&event),
        begins: begins(&event.fact),
        to: recipient(engine, event.fact),
        ..row
    })
}

fn unreadable_row(seq: Seq, cause: &str) -> Row {
    Row {
        seq,
        actor: "?".into(),
        kind: "unreadable".into(),
        deed: "cannot be read".into(),
        quote: Some(cause.into()),
        tone: Some("bad"),
        envelope: Some(Value::Object(Default::default())),
        ..Row::default()
    }
}

fn rows(engine: &Engine, found: &[Found]) -> Result<Vec<Row>> {
    let zone = Zone::of(&engine.read(|state, _| roster::team(state)).unwrap_or_default());
    let row = |found: &Found| match found {
        Ok(record) => Ok(row(engine, record, &zone)?),
        Err((seq, cause)) => Ok(unreadable_row(*seq, cause)),
    };
    found.iter().map(row).collect()
}

/// A list shows no envelope, and one may hold a whole captured file.
fn without_envelopes(rows: Vec<Row>) -> Vec<Row> {
    rows.into_iter().map(|row| Row { envelope: None, ..row }).collect()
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

fn query(engine: &Engine, request: PageRequest) -> Result<Query> {
    let PageRequest { back, agent, kind, subject, text, .. } = request;
    let mut query = Query { newest_first: back, actor: agent, kinds: Vec::from_iter(kind), text, ..Query::default() };
    if let Some(typed) = subject {
        (query.run, query.task) = engine.read(|state, _| match runs::find(state, &typed) {
            Ok(run) => Ok((Some(run.id), None)),
            Err(_) => tasks::find(state, &typed, None).map(|task| (None, Some(task.id))),
        })??;
    }
    Ok(query)
}

/// Matching events, oldest first. An event that is asked for alone comes with its envelope.
pub fn page(engine: &Engine, request: PageRequest) -> Result<Page> {
    let (head, back, limit) = (engine.head()?.0, request.back, request.limit.unwrap_or(PAGE).clamp(1, PAGE));
    // Tasks and runs are indexed.
    let (from, reach) = (request.from.min(head), if request.subject.is_some() { head } else { REACH });
    let (low, high) =
        if back { (from.saturating_sub(reach), from) } else { (from, head.min(from.saturating_add(reach))) };
    let query = Query { after: Some(Seq(low)), before: Some(Seq(high).next()), ..query(engine, request)? };
    let mut found = search(engine, query, limit)?;
    let last = found.get(limit - 1).map(|found| found.as_ref().map_or_else(|(seq, _)| seq.0, |record| record.seq.0));
    let edge = if back { last.map_or(low, |seq| seq - 1) } else { last.unwrap_or(high) };
    if back {
        found.reverse();
    }
    let events = rows(engine, &found)?;
    Ok(Page { events: if limit == 1 { events } else { without_envelopes(events) }, edge })
}

/// Every event after `low`, up to and including `high`.
pub fn between(engine: &Engine, low: Seq, high: Seq) -> Result<Vec<Row>> {
    let query = Query { after: Some(low), before: Some(high.next()), ..Query::default() };
    rows(engine, &search(engine, query, usize::MAX)?)
}

pub fn story(engine: &Engine, id: &str) -> Result<Story> {
    let mut story = StoryView::of(engine, &engine.read(|state, _| roster::team(state))?, id)?;
    let untold = story.records.len().saturating_sub(TOLD);
    let told: Vec<Found> = story.records.drain(untold..).map(Ok).collect();
    Ok(Story { story, events: without_envelopes(rows(engine, &told)?), untold })
}

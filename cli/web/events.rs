//! Events as rows: a page of the timeline, or those of a story.

use crate::app::error::Result;
use crate::app::view::to_json;
use crate::output::bookkeeping::is_bookkeeping;
use crate::output::colour::Tone;
use crate::output::{sentences, times, trail};
use daicho_journal::{AgentId, CheckResult, Event, Fact, Record, Seq, Team};
use daicho_projections::Zone;
use daicho_projections::review::rounds;
use daicho_projections::team::roster;
use daicho_projections::work::{runs, tasks};
use daicho_replay::{Engine, Error, Query};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const PAGE: usize = 100;
/// How many events one request looks through, so that a rare text holds up neither the page nor a redaction.
const REACH: u64 = 20_000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PageRequest {
    /// The page begins after this event, or with `back` ends at it.
    pub from: u64,
    pub back: bool,
    pub limit: Option<usize>,
    /// What it did, under any name, or what was addressed to it.
    pub agent: Option<String>,
    pub kind: Option<String>,
    /// A task or a run.
    pub subject: Option<String>,
    pub text: Option<String>,
    /// Whether to leave out the bookkeeping, as `log --brief` does.
    pub brief: bool,
}

/// An event on the timeline.
#[derive(Default, Serialize)]
pub struct Row {
    pub seq: Seq,
    /// The last event of its command.
    pub end: Seq,
    time: String,
    actor: String,
    host: Option<String>,
    kind: String,
    deed: String,
    quote: Option<String>,
    tone: Option<&'static str>,
    to: Option<AgentId>,
    bookkeeping: bool,
    data: Value,
    /// Only in a story, for the events whose whole text it shows.
    content: Option<Value>,
    envelope: Option<Value>,
    #[serde(skip)]
    pub fact: Option<Fact>,
}

#[derive(Serialize)]
pub struct Page {
    events: Vec<Row>,
    /// The `from` of the next page in the same direction.
    edge: u64,
}

/// A record, or the place and the fault of one that is no envelope.
type Found = std::result::Result<Record, (Seq, String)>;

fn tone(event: &Event) -> Option<&'static str> {
    match trail::tone(&event.fact) {
        Tone::Good => Some("good"),
        Tone::Urgent => Some("urgent"),
        Tone::Bad => Some("bad"),
        _ if matches!(&event.fact, Fact::ChecksRan { checks, .. } if !checks.iter().all(CheckResult::passed)) => {
            Some("bad")
        }
        Tone::Faint | Tone::Plain | Tone::Strong => None,
    }
}

/// Whom an event is addressed to.
fn recipient(engine: &Engine, fact: Fact) -> Option<AgentId> {
    match fact {
        Fact::MessageSent { to, .. }
        | Fact::HandoffMade { to, .. }
        | Fact::QuestionAsked { to, .. }
        | Fact::NoticePosted { to }
        | Fact::TaskAssigned { assignee: to, .. }
        | Fact::ReviewRequested { reviewer: to, .. }
        | Fact::PlaybookSubmitted { reviewer: to, .. }
        | Fact::DeliverySubmitted { agent: to, .. } => Some(to),
        Fact::VerdictGiven { review, .. } => Some(engine.read(|state, _| rounds::get(state, &review)).ok()??.author),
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
        end: header.end,
        time: header.at.parse().map_or(header.at.to_string(), |at| times::local(at, zone)),
        actor: header.actor.to_string(),
        kind: header.kind.to_string(),
        host: header.host.as_ref().map(ToString::to_string),
        data: serde_json::from_str(header.data.get()).unwrap_or_default(),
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
        bookkeeping: is_bookkeeping(&event),
        to: recipient(engine, event.fact.clone()),
        fact: Some(event.fact),
        ..row
    })
}

fn unreadable_row(seq: Seq, cause: &str) -> Row {
    Row {
        seq,
        end: seq,
        actor: "?".into(),
        kind: "unreadable".into(),
        deed: "cannot be read".into(),
        quote: Some(cause.into()),
        tone: Some("bad"),
        envelope: Some(Value::Object(Default::default())),
        ..Row::default()
    }
}

/// An envelope may hold a whole captured file, so a list has none.
fn rows(engine: &Engine, found: &[Found], with_envelopes: bool) -> Result<Vec<Row>> {
    let zone = Zone::of(&engine.read(|state, _| roster::team(state)).unwrap_or_default());
    let row = |found: &Found| match found {
        Ok(record) => Ok(Row { envelope: with_envelopes.then(|| envelope(record)), ..row(engine, record, &zone)? }),
        Err((seq, cause)) => Ok(unreadable_row(*seq, cause)),
    };
    found.iter().map(row).collect()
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

fn query(engine: &Engine, request: &PageRequest) -> Result<Query> {
    let (kinds, text) = (Vec::from_iter(request.kind.clone()), request.text.clone());
    let mut query = Query { newest_first: request.back, kinds, text, ..Query::default() };
    if let Some(typed) = &request.subject {
        (query.run, query.task) = engine.read(|state, _| match runs::find(state, typed) {
            Ok(run) => Ok((Some(run.id), None)),
            Err(_) => tasks::find(state, typed, None).map(|task| (None, Some(task.id))),
        })??;
    }
    Ok(query)
}

impl PageRequest {
    /// The filters that a query does not have.
    fn keeps(&self, row: &Row) -> bool {
        let names = [Some(row.actor.as_str()), row.host.as_deref(), row.to.as_ref().map(AgentId::as_str)];
        !(self.brief && row.bookkeeping) && self.agent.as_deref().is_none_or(|agent| names.contains(&Some(agent)))
    }
}

/// Matching events, from the nearest to `from`. An event that is asked for alone comes with its envelope.
pub fn page(engine: &Engine, request: PageRequest) -> Result<Page> {
    let (head, back, limit) = (engine.head()?.0, request.back, request.limit.unwrap_or(PAGE).clamp(1, PAGE));
    // Tasks and runs are indexed.
    let (from, reach) = (request.from.min(head), if request.subject.is_some() { head } else { REACH });
    let (low, high) =
        if back { (from.saturating_sub(reach), from) } else { (from, head.min(from.saturating_add(reach))) };
    let mut query = Query { after: Some(Seq(low)), before: Some(Seq(high).next()), ..query(engine, &request)? };
    let mut events = Vec::new();
    loop {
        let found = rows(engine, &search(engine, query.clone(), limit)?, limit == 1)?;
        let last = found.get(limit - 1).map(|row| row.seq);
        events.extend(found.into_iter().filter(|row| request.keeps(row)));
        events.truncate(limit);
        if let Some(Row { seq: Seq(seq), .. }) = events.get(limit - 1) {
            return Ok(Page { edge: if back { seq - 1 } else { *seq }, events });
        }
        if last.is_none() {
            return Ok(Page { edge: if back { low } else { high }, events });
        }
        *(if back { &mut query.before } else { &mut query.after }) = last;
    }
}

/// Every event after `low`, up to and including `high`.
pub fn between(engine: &Engine, low: Seq, high: Seq) -> Result<Vec<Row>> {
    let query = Query { after: Some(low), before: Some(high.next()), ..Query::default() };
    rows(engine, &search(engine, query, usize::MAX)?, true)
}

pub fn of_story(engine: &Engine, team: &Team, records: impl Iterator<Item = Record>) -> Result<Vec<Row>> {
    let zone = Zone::of(team);
    let told = |record: Record| {
        let row = row(engine, &record, &zone)?;
        let is_quoted = matches!(
            row.fact,
            Some(
                Fact::ResultReported { .. }
                    | Fact::ChecksRan { .. }
                    | Fact::ChangeReturned { .. }
                    | Fact::VerdictGiven { .. }
                    | Fact::TaskReopened { .. }
                    | Fact::PlanSubmitted { .. }
                    | Fact::QuestionAsked { .. }
                    | Fact::QuestionAnswered { .. }
                    | Fact::WarningRaised { .. }
            )
        );
        let content = is_quoted.then(|| record.event().map(|event| to_json(&event.content))).transpose()?;
        Ok(Row { content, ..row })
    };
    records.map(told).collect()
}

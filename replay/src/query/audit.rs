//! Questions to the journal itself. They need no state, so they work on events of any kind.

use crate::engine::progress::Meter;
use crate::{Engine, Result};
use daicho_journal::{Access, Filter, Head, Record, RunId, Seq, TaskId, Timestamp, Transaction};
use daicho_projections::{ErrorCode, Rejection};
use serde_json::Value;
use std::collections::BTreeSet;
use std::ops::ControlFlow;

/// A point in the journal.
#[derive(Clone, Copy, Debug)]
pub enum Moment {
    Seq(Seq),
    Time(Timestamp),
}

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub after: Option<Seq>,
    pub before: Option<Seq>,
    pub newest_first: bool,
    /// Whether to report progress.
    pub metered: bool,
    /// How many matches to stop after.
    pub limit: Option<usize>,
    /// Also matches what the agent did under another name.
    pub actor: Option<String>,
    pub task: Option<TaskId>,
    pub run: Option<RunId>,
    /// Kinds such as `task.created`, or nouns such as `task`. None means all.
    pub kinds: Vec<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Found in any text of `data` or `content`, whatever its case.
    pub text: Option<String>,
}

fn mentions(value: &Value, needle: &str) -> bool {
    match value {
        Value::String(text) => text.to_lowercase().contains(needle),
        Value::Array(items) => items.iter().any(|item| mentions(item, needle)),
        Value::Object(entries) => entries.iter().any(|(key, value)| key != "salt" && mentions(value, needle)),
        _ => false,
    }
}

impl Query {
    fn is_of_kind(&self, kind: &str) -> bool {
        let noun = kind.split('.').next();
        self.kinds.is_empty() || self.kinds.iter().any(|wanted| wanted == kind || noun == Some(wanted))
    }

    fn matches(&self, record: &Record) -> Result<bool> {
        let header = record.header()?;
        let at = header.at.parse::<Timestamp>().ok();
        let has_text = |needle: &String| {
            let parts = [Some(header.data.get()), record.content.as_deref()];
            let mut values = parts.into_iter().flatten().filter_map(|part| serde_json::from_str(part).ok());
            values.any(|value| mentions(&value, &needle.to_lowercase()))
        };
        Ok(self.actor.as_ref().is_none_or(|actor| header.actor == *actor || header.host.as_ref() == Some(actor))
            && self.run.as_ref().is_none_or(|run| header.concerns(run))
            && self.since.is_none_or(|since| at >= Some(since))
            && self.until.is_none_or(|until| at <= Some(until))
            && self.text.as_ref().is_none_or(has_text))
    }
}

impl Engine {
    /// Visits the matching records in order, and returns the head that the search went up to.
    pub fn search(&self, query: &Query, mut visit: impl FnMut(Record) -> Result<()>) -> Result<Seq> {
        let _snapshot = Transaction::begin(self.store(), Access::Read)?;
        let head = self.head()?;
        let Query { after, before, newest_first, task, run, .. } = query.clone();
        let filter = Filter { after, before, newest_first, task, run, kinds: &[] };
        let (mut left, mut outcome) = (query.limit.unwrap_or(usize::MAX), Ok(()));
        let meter = Meter::new("reading", head);
        self.store().scan(&filter, &mut |record, columns| {
            if query.metered {
                meter.reach(record.seq);
            }
            if left > 0 && query.is_of_kind(&columns.kind) {
                outcome = query.matches(&record).and_then(|matches| {
                    left -= usize::from(matches);
                    if matches { visit(record) } else { Ok(()) }
                });
            }
            if left > 0 && outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        outcome.map(|()| head)
    }

    /// Whether what was read when `head` was the last event may no longer be so: events were lost, or a text was masked.
    pub fn is_rewritten_since(&self, head: &Head) -> Result<bool> {
        let _snapshot = Transaction::begin(self.store(), Access::Read)?;
        let mut is_rewritten = !self.holds(head)?;
        let redactions = Filter { after: Some(head.seq), kinds: &["content.redacted"], ..Filter::default() };
        self.store().scan(&redactions, &mut |_, _| {
            is_rewritten = true;
            ControlFlow::Break(())
        })?;
        Ok(is_rewritten)
    }

    /// Every name that an event after `after` is credited to.
    pub fn actors(&self, after: Option<Seq>) -> Result<BTreeSet<String>> {
        let (_snapshot, mut actors) = (Transaction::begin(self.store(), Access::Read)?, BTreeSet::new());
        self.store().scan(&Filter { after, ..Filter::default() }, &mut |_, columns| {
            actors.insert(columns.actor);
            ControlFlow::Continue(())
        })?;
        Ok(actors)
    }

    /// The last event between `after` and `before` that ends a command and is not later than `time`.
    fn last_end_by(&self, time: Timestamp, after: Option<Seq>, before: Option<Seq>) -> Result<Option<Seq>> {
        let (filter, mut found) = (Filter { after, before, newest_first: true, ..Filter::default() }, None);
        self.store().scan(&filter, &mut |record, columns| {
            let is_early = columns.at.parse().is_ok_and(|at: Timestamp| at <= time);
            found = (is_early && record.header().is_ok_and(|header| header.end == record.seq)).then_some(record.seq);
            if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(found)
    }

    /// The end of the last whole command at or before `moment`.
    pub fn locate(&self, moment: Moment) -> Result<Seq> {
        let snapshots = matches!(moment, Moment::Time(_)).then(|| self.open_snapshots()).flatten();
        let _snapshot = Transaction::begin(self.store(), Access::Read)?;
        let head = self.head()?;
        match moment {
            Moment::Seq(seq) if seq > head => {
                let message = format!("the journal ends at event {head}");
                return Err(
                    Rejection::invalid(ErrorCode::BadMoment, message, format!("use `--at {head}` or less")).into()
                );
            }
            Moment::Seq(seq) => {
                for seq in (1..=seq.0).rev().map(Seq) {
                    if self.store().record(seq)?.is_some_and(|record| record.header().is_ok_and(|h| h.end == seq)) {
                        return Ok(seq);
                    }
                }
            }
            // Clocks can step back, so times cannot be bisected. The snapshots tell which events are all too late.
            Moment::Time(time) => {
                let mut times = snapshots.and_then(|snapshots| snapshots.times(self)).unwrap_or_default();
                let mut found = self.last_end_by(time, times.last().map(|(seq, _)| *seq), None)?;
                while let (None, Some((seq, earliest))) = (found, times.pop()) {
                    if earliest <= time {
                        found = self.last_end_by(time, times.last().map(|(seq, _)| *seq), Some(seq.next()))?;
                    }
                }
                if let Some(found) = found {
                    return Ok(found);
                }
            }
        }
        let message = "that is before the journal's first command";
        Err(Rejection::invalid(ErrorCode::BadMoment, message, "`daicho log` shows events and their times").into())
    }
}

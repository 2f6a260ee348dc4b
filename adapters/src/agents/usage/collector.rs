//! Books what the agents' records hold beyond the positions in the journal. A booking is made only if those have not
//! moved since the reading began, so any number of processes may collect at once.

use super::reader::Replies;
use super::record::Record;
use super::record_files::RecordFiles;
use super::record_rows::RecordRows;
use crate::agents::Profiles;
use crate::agents::records::Conversations;
use crate::{Result, Workspace};
use daicho_journal::{Actor, AgentId, Content, Event, Fact, ReadPositions, Team, Timestamp};
use daicho_projections::State;
use daicho_projections::team::roster;
use daicho_projections::usage::budgets;
use daicho_projections::usage::decisions::{self, Outstanding};
use daicho_projections::usage::meters::{self, Meter, Metered};
use daicho_projections::work::queues;
use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, Instant};

/// The least time between an agent's bookings, unless a step of work or a budget calls for one.
const BATCH: Duration = Duration::from_secs(60);
/// A CLI writes no record before its first prompt, and no tokens before the first reply.
const FIRST_REPLY_WITHIN: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// In batches, which keep the journal small.
    Batched,
    Now,
}

/// What the journal says of one agent.
struct Booked {
    agent: AgentId,
    meter: Meter,
    /// For each of the meter's conversations.
    positions: Vec<ReadPositions>,
}

fn positions(state: &State<'_>, meter: &Meter) -> Vec<ReadPositions> {
    meter.conversations.iter().map(|it| meters::positions(state, &it.id)).collect()
}

/// One conversation, as far as it has been read.
struct Reading {
    id: String,
    /// `None` for a CLI whose profile names no reader.
    record: Option<Box<dyn Record>>,
    /// The positions that `outstanding` starts from.
    booked: ReadPositions,
    outstanding: Outstanding,
    problem: Option<io::Error>,
    /// It has been left, and was found to hold nothing new. It is looked at again with each batch.
    is_resting: bool,
}

/// All of an agent's conversations, which are kept from one look to the next so that no byte is read twice.
#[derive(Default)]
struct Readings {
    all: Vec<Reading>,
    replies: Replies,
    last_booking: Option<Instant>,
    last_full_look: Option<Instant>,
}

#[derive(Default)]
pub struct Collector(BTreeMap<AgentId, Readings>);

fn profile<'a>(profiles: &'a Profiles, conversation: &Metered) -> Option<&'a Conversations> {
    profiles.get(&conversation.cli).ok().map(|profile| &profile.conversations)
}

/// `None` if the profile names no way to read tokens.
fn open_record(profile: &Conversations, id: &str) -> Option<Box<dyn Record>> {
    if profile.has_database() {
        return Some(Box::new(RecordRows::new(id)));
    }
    Some(Box::new(RecordFiles::new(id, profile.usage?)))
}

fn is_older_than_batch(moment: Option<Instant>) -> bool {
    moment.is_none_or(|moment| moment.elapsed() >= BATCH)
}

impl Reading {
    fn new(conversation: &Metered, booked: &ReadPositions, profiles: &Profiles) -> Reading {
        Reading {
            id: conversation.id.clone(),
            record: profile(profiles, conversation).and_then(|profile| open_record(profile, &conversation.id)),
            booked: booked.clone(),
            outstanding: Outstanding::default(),
            problem: None,
            is_resting: false,
        }
    }

    /// Runs one step of a look, and keeps its failure.
    fn attempt<T: Default>(
        &mut self,
        profile: Option<&Conversations>,
        step: impl FnOnce(&mut dyn Record, &Conversations, &ReadPositions, &mut Outstanding) -> io::Result<T>,
    ) -> T {
        let outcome = match self.record.as_mut().zip(profile) {
            _ if self.problem.is_some() => return T::default(),
            Some((record, profile)) => step(record.as_mut(), profile, &self.booked, &mut self.outstanding),
            None => Err(io::Error::other("its CLI's profile has no `conversations.usage`")),
        };
        outcome.map_err(|problem| self.problem = Some(problem)).unwrap_or_default()
    }

    fn has_news(&self) -> bool {
        !self.outstanding.replies.is_empty() || self.outstanding.skipped > 0
    }

    /// Why its tokens are unknown, if that is worth recording.
    fn cause(&self, conversation: &Metered, meter: &Meter, is_at_work: bool, now: Timestamp) -> Option<String> {
        let is_current = meter.current.as_ref() == Some(&self.id);
        let is_overdue =
            is_current && self.booked.is_empty() && now.since(conversation.identified) > FIRST_REPLY_WITHIN;
        let is_missed = meter.awaits_reading(&self.id) || is_overdue;
        match &self.problem {
            Some(problem) if problem.kind() == io::ErrorKind::NotFound => {
                // A CLI deletes old records, which loses nothing once the agent's work is booked.
                let was_there = is_current && (self.has_news() || (is_at_work && !self.booked.is_empty()));
                (is_missed || was_there).then(|| "it is not found".into())
            }
            Some(problem) => (is_current || is_missed).then(|| problem.to_string()),
            None => (is_missed && self.is_blank()).then(|| "it holds no tokens".into()),
        }
    }

    fn is_blank(&self) -> bool {
        self.booked.is_empty() && !self.has_news() && !self.record.as_ref().is_some_and(|record| record.has_tokens())
    }
}

impl Readings {
    /// Starts again if there is a new conversation, or another process has booked.
    fn align(&mut self, booked: &Booked, profiles: &Profiles) {
        let journal = || booked.meter.conversations.iter().zip(&booked.positions);
        if !self.all.iter().map(|it| (&it.id, &it.booked)).eq(journal().map(|(it, read)| (&it.id, read))) {
            self.all = journal().map(|(it, read)| Reading::new(it, read, profiles)).collect();
            self.replies = Replies::default();
        }
    }

    fn look(&mut self, meter: &Meter, profiles: &Profiles) {
        let is_full = is_older_than_batch(self.last_full_look);
        self.last_full_look = self.last_full_look.filter(|_| !is_full).or(Some(Instant::now()));
        let mut grown = Vec::new();
        for (reading, it) in self.all.iter_mut().zip(&meter.conversations) {
            let is_due = is_full || !reading.is_resting || meter.awaits_reading(&it.id);
            reading.problem.take_if(|_| is_due);
            let profile = profile(profiles, it);
            let has_grown = is_due && reading.attempt(profile, |record, it, booked, _| record.has_grown(it, booked));
            reading.is_resting = !has_grown && meter.current.as_ref() != Some(&it.id);
            grown.push(has_grown);
        }
        // A fork repeats the conversation before it.
        for (index, (reading, it)) in self.all.iter_mut().zip(&meter.conversations).enumerate() {
            if grown[index..].iter().take(2).any(|has_grown| *has_grown) {
                reading.attempt(profile(profiles, it), |record, it, booked, _| {
                    record.catch_up(it, booked, &mut self.replies)
                });
            }
        }
        for ((reading, it), _) in self.all.iter_mut().zip(&meter.conversations).zip(grown).filter(|(_, grown)| *grown) {
            let replies = &mut self.replies;
            reading
                .attempt(profile(profiles, it), |record, it, booked, found| record.read_on(it, booked, replies, found));
            reading.outstanding.replies.retain(|reply| reply.at.is_none() || reply.at >= it.counts_from);
        }
    }

    /// The events that are due, and whether they should not wait for the next batch.
    fn events(&self, state: &State<'_>, team: &Team, booked: &Booked, is_ours: bool) -> (Vec<(Fact, Content)>, bool) {
        let (Booked { agent, meter, .. }, now) = (booked, Timestamp::now());
        let is_at_work = queues::in_hand(state, agent).is_some();
        let (mut bookings, mut failures, mut is_urgent) = (Vec::new(), Vec::new(), false);
        for (reading, it) in self.all.iter().zip(&meter.conversations) {
            if reading.problem.is_none() && !reading.is_blank() {
                let has_ended = meter.current.as_ref() != Some(&it.id) && !reading.outstanding.read.is_empty();
                let is_awaited = meter.awaits_reading(&it.id) && reading.has_news();
                if reading.has_news() || has_ended || it.unreadable.is_some() {
                    bookings.extend(decisions::bookings(state, team, (agent, &it.id), &reading.outstanding, now));
                    is_urgent |= is_awaited || has_ended;
                }
            } else if let Some(cause) =
                reading.cause(it, meter, is_at_work, now).filter(|_| is_ours && it.unreadable.is_none())
            {
                // What was read before the failure was spent all the same.
                if reading.has_news() {
                    bookings.extend(decisions::bookings(state, team, (agent, &it.id), &reading.outstanding, now));
                }
                let text = format!("the record of its conversation {} cannot be read: {cause}", it.id);
                failures.push((
                    Fact::UsageUnreadable { agent: agent.clone(), conversation: it.id.clone() },
                    Content::text(text),
                ));
            }
        }
        is_urgent |= budgets::would_be_reached(state, team, &bookings);
        (bookings.into_iter().map(|fact| (fact, Content::NONE)).chain(failures).collect(), is_urgent)
    }

    /// Moves on past what `events` have booked.
    fn note(&mut self, events: &[Event]) {
        for event in events {
            let Fact::UsageBooked { conversation, .. } = &event.fact else { continue };
            for reading in self.all.iter_mut().filter(|reading| reading.id == *conversation) {
                reading.booked.extend(std::mem::take(&mut reading.outstanding).read);
            }
        }
        self.last_booking = Some(Instant::now());
    }
}

impl Collector {
    /// Only the host that has an agent's pane says that its record is missing.
    pub fn collect(&mut self, workspace: &Workspace, profiles: &Profiles, pace: Pace) -> Result<()> {
        let (team, all) = workspace.engine.read(|state, _| {
            let team = roster::team(state);
            let all = Vec::from_iter(team.agents.iter().filter_map(|agent| {
                let meter = Meter::of(state, &agent.name).filter(|meter| !meter.conversations.is_empty())?;
                Some(Booked { agent: agent.name.clone(), positions: positions(state, &meter), meter })
            }));
            (team, all)
        })?;
        for booked in all {
            let readings = self.0.entry(booked.agent.clone()).or_default();
            readings.align(&booked, profiles);
            readings.look(&booked.meter, profiles);
            let is_ours = workspace.sees_to(&booked.agent)?;
            let (due, is_urgent) = workspace.engine.read(|state, _| readings.events(state, &team, &booked, is_ours))?;
            if due.is_empty() || !(pace == Pace::Now || is_urgent || is_older_than_batch(readings.last_booking)) {
                continue;
            }
            let (_, events) = workspace.engine.transact(Actor::system(), |ctx| {
                let meter = Meter::of(&ctx.state, &booked.agent).unwrap_or_default();
                let is_unchanged = meter.conversations == booked.meter.conversations
                    && positions(&ctx.state, &meter) == booked.positions;
                for (fact, content) in due.into_iter().filter(|_| is_unchanged) {
                    ctx.emit(fact, content);
                }
            })?;
            if !events.is_empty() {
                readings.note(&events);
            }
        }
        Ok(())
    }
}

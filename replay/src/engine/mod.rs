//! A journal with its state: one transaction per command, and snapshots to read from.

mod commit_recovery;
pub(crate) mod defaults;
pub(crate) mod machines;
mod memory;
mod patches;
pub(crate) mod progress;
pub(crate) mod redaction;
pub(crate) mod rewind;
pub(crate) mod snapshots;
pub(crate) mod sources;

use crate::engine::sources::Backing;
use crate::{Defaults, Error, Result, Rewinder};
use daicho_journal::{Access, Actor, CURSOR, Event, Head, Key, Seq, Store, Timestamp, Transaction, random_id};
use daicho_projections::{Decided, DecisionContext, ErrorCode, Phrases, Rejection, Source, State, begin};
use daicho_projections::{STATE_VERSION, UsedKey, read_small_tables};
use serde::{Deserialize, Serialize};
use std::time::Duration;

#[derive(Serialize, Deserialize)]
struct Cursor {
    version: u32,
    seq: Seq,
    hash: String,
}

pub struct Command<'a> {
    /// As a refusal records it, such as `task assign`.
    pub name: &'a str,
    pub actor: Actor,
    pub key: Option<Key>,
}

/// What a command did.
#[derive(Debug, Default)]
pub struct Receipt {
    pub events: Vec<Event>,
    /// The key had been used before, and these are the events of that time.
    pub repeated: bool,
}

pub struct Engine {
    store: Box<dyn Store>,
    phrases: Phrases,
    defaults: Option<Box<dyn Defaults>>,
    rewinder: Option<Rewinder>,
    snapshots: Option<snapshots::Place>,
}

impl Engine {
    pub fn new(store: Box<dyn Store>, phrases: Phrases) -> Engine {
        Engine { store, phrases, defaults: None, rewinder: None, snapshots: None }
    }

    pub fn phrases(&self) -> Phrases {
        self.phrases
    }

    pub(crate) fn store(&self) -> &dyn Store {
        self.store.as_ref()
    }

    /// The last event's `seq`: a cheap way to learn that something has happened.
    pub fn head(&self) -> Result<Seq> {
        Ok(self.store.head()?.map(|head| head.seq).unwrap_or_default())
    }

    /// The last event's `seq` and hash.
    pub fn last(&self) -> Result<Option<Head>> {
        Ok(self.store.head()?)
    }

    /// Whether the journal has that very event.
    pub fn holds(&self, head: &Head) -> Result<bool> {
        Ok(self.hash_of(head.seq)?.is_some_and(|hash| hash == head.hash))
    }

    /// The journal's id, and when it was made.
    pub fn creation(&self) -> Result<(String, Timestamp)> {
        #[derive(Deserialize)]
        struct Creation {
            id: String,
        }
        let Some(first) = self.store.record(Seq(1))? else { return Ok(Default::default()) };
        let header = first.header()?;
        let id = serde_json::from_str(header.data.get()).map_or(String::new(), |Creation { id }| id);
        Ok((id, header.at.parse().unwrap_or_default()))
    }

    /// See [`Store::probe_writing`].
    pub fn probe_writing(&self) -> Result<()> {
        Ok(self.store.probe_writing()?)
    }

    /// The hash of the first event, by which a journal is known.
    pub fn origin(&self) -> Result<Option<String>> {
        self.hash_of(Seq(1))
    }

    pub fn hash_of(&self, seq: Seq) -> Result<Option<String>> {
        Ok(self.store.record(seq)?.map(|record| record.hash))
    }

    pub fn is_shared(&self) -> bool {
        self.store.is_shared()
    }

    /// See [`Store::wait`].
    pub fn wait(&self, longest: Duration) -> Result<bool> {
        Ok(self.store.wait(longest)?)
    }

    /// For a process that is about to exit and must be quick: see [`Store::leave_untidy`].
    pub fn leave_untidy(&self) {
        self.store.leave_untidy();
    }

    fn cursor(&self) -> Result<Option<Cursor>> {
        let cursor: Option<Cursor> = self.store.value(CURSOR)?.and_then(|text| serde_json::from_str(&text).ok());
        match cursor {
            Some(Cursor { version, .. }) if version > STATE_VERSION => {
                Err(daicho_journal::Error::Newer(format!("the journal's state has version {version}")).into())
            }
            cursor => Ok(cursor.filter(|cursor| cursor.version == STATE_VERSION)),
        }
    }

    pub(crate) fn set_cursor(&self, head: &Head) -> Result<()> {
        let cursor = Cursor { version: STATE_VERSION, seq: head.seq, hash: head.hash.clone() };
        Ok(self.store.set_value(CURSOR, serde_json::to_string(&cursor).ok().as_deref())?)
    }

    /// Brings the stored state up to the head, which is returned. Needs the write lock.
    pub(crate) fn catch_up(&self) -> Result<Option<Head>> {
        let Some(head) = self.store.head()? else { return Ok(None) };
        let mut cursor = self.cursor()?;
        if cursor.as_ref().is_some_and(|cursor| cursor.hash == head.hash) {
            return Ok(Some(head));
        }
        if let Some(Cursor { seq, hash, .. }) = &cursor
            && self.hash_of(*seq)?.as_ref() != Some(hash)
        {
            cursor = None;
        }
        if cursor.is_none() {
            self.store.clear_values()?;
        }
        Backing::stored(self.store()).fold(cursor.map(|cursor| cursor.seq), head.seq)?;
        self.set_cursor(&head)?;
        Ok(Some(head))
    }

    /// Throws the stored state away and folds it again, while writers wait. The snapshots go too.
    pub fn refold(&self) -> Result<()> {
        self.discard_snapshots()?;
        let transaction = Transaction::begin(self.store(), Access::Write)?;
        self.cursor()?;
        self.store.clear_values()?;
        self.catch_up()?;
        self.commit(transaction, None)
    }

    /// A snapshot in which the stored state is current, and its head.
    pub(crate) fn snapshot(&self) -> Result<(Transaction<'_>, Seq)> {
        loop {
            let snapshot = Transaction::on_state(self.store(), Access::Read)?;
            match (self.store.head()?, self.cursor()?) {
                (None, _) => return Ok((snapshot, Seq::default())),
                (Some(head), Some(cursor)) if cursor.hash == head.hash => return Ok((snapshot, head.seq)),
                _ => drop(snapshot),
            }
            let transaction = Transaction::begin(self.store(), Access::Write)?;
            self.catch_up()?;
            self.commit(transaction, None)?;
        }
    }

    /// Reads the current state. `look` also gets the `seq` that it is current as of.
    pub fn read<T>(&self, look: impl FnOnce(&State<'_>, Seq) -> T) -> Result<T> {
        let (_snapshot, head) = self.snapshot()?;
        let backing = Backing::stored(self.store());
        let state = State::new(&backing);
        read_small_tables(&state);
        let seen = look(&state, head);
        backing.check().map(|()| seen)
    }

    /// Reads the state that the events alone give, as of `until` or the head. It holds up no writer.
    pub fn replay<T>(&self, until: Option<Seq>, look: impl FnOnce(&State<'_>, Seq) -> T) -> Result<T> {
        let _snapshot = Transaction::begin(self.store(), Access::Read)?;
        let (backing, until) = (Backing::scratch(self.store()), until.unwrap_or(self.head()?));
        backing.fold(None, until)?;
        let seen = look(&State::new(&backing), until);
        backing.check().map(|()| seen)
    }

    /// Replays like [`Engine::replay`], and also gives the keys at which the stored state differs.
    pub fn replay_and_compare<T>(&self, look: impl FnOnce(&State<'_>, Seq) -> T) -> Result<(T, Vec<String>)> {
        let (_snapshot, head) = self.snapshot()?;
        let backing = Backing::scratch(self.store());
        backing.fold(None, head)?;
        let mut differing = Vec::new();
        // One first character at a time, so that the whole state is never in memory twice.
        for prefix in ('$'..='~').map(String::from) {
            let (stored, replayed) = (self.store.values(&prefix)?, backing.values(&prefix));
            if stored == replayed {
                continue;
            }
            let missing = |from: &[(String, String)], entry: &(String, String)| from.binary_search(entry).is_err();
            let odd = stored.iter().filter(|entry| missing(&replayed, entry));
            differing
                .extend(odd.chain(replayed.iter().filter(|entry| missing(&stored, entry))).map(|(key, _)| key.clone()));
        }
        differing.sort();
        differing.dedup();
        let seen = look(&State::new(&backing), head);
        backing.check().map(|()| (seen, differing))
    }

    /// Runs `steps` under the write lock and appends whatever they emit, as one durable command.
    pub fn transact<T>(
        &self,
        actor: Actor,
        steps: impl FnOnce(&mut DecisionContext<'_>) -> T,
    ) -> Result<(T, Vec<Event>)> {
        self.try_transact(actor, |ctx| Ok(steps(ctx)))
    }

    /// The same, but nothing is stored if `steps` fails.
    pub fn try_transact<T>(
        &self,
        actor: Actor,
        steps: impl FnOnce(&mut DecisionContext<'_>) -> Result<T>,
    ) -> Result<(T, Vec<Event>)> {
        self.batch(|batch| batch.try_command(actor, Timestamp::now(), steps))
    }

    /// Stores all the commands that `work` gives, or none of them.
    pub fn batch<T>(&self, work: impl FnOnce(&mut Batch<'_>) -> Result<T>) -> Result<T> {
        let transaction = Transaction::on_state(self.store(), Access::Write)?;
        let before = self.catch_up()?;
        let backing = Backing::stored(self.store());
        read_small_tables(&State::new(&backing));
        backing.check()?;
        let mut batch = Batch { engine: self, head: before.clone() };
        self.defaults.iter().try_for_each(|defaults| batch.apply_defaults(defaults.as_ref()))?;
        let configured = batch.head();
        let outcome = work(&mut batch)?;
        if batch.head() == configured && batch.head != before {
            // New defaults are recorded only together with a write, so they are rolled back.
            return Ok(outcome);
        }
        let last = batch.head.filter(|head| Some(head) != before.as_ref());
        last.iter().try_for_each(|head| self.set_cursor(head))?;
        self.commit(transaction, last.as_ref()).map(|()| outcome)
    }

    /// Decides one command. A refusal is appended, and then returned as an error.
    pub fn execute(
        &self,
        command: Command<'_>,
        decide: impl FnOnce(&mut DecisionContext<'_>) -> Decided<()>,
    ) -> Result<Receipt> {
        let Command { name, actor, key } = command;
        // A command that was given no key gets one, so that it can be repeated safely if the server is lost.
        let made_up = (key.is_none() && self.is_shared()).then(random_id).transpose()?;
        let own = key.clone().or(made_up.map(|key| Key { key, args: String::new() }));
        let stored = self.transact(actor, |ctx| {
            if let Some(key) = &key
                && let Some(used) = UsedKey::find(&ctx.state, &ctx.actor.name, &key.key)
            {
                if used.args == key.args || used.args.is_empty() {
                    return Ok(Some(used.seq));
                }
                let message = format!("the key {:?} was used at event {} with other arguments", key.key, used.seq);
                return Err(Rejection::invalid(ErrorCode::KeyReused, message, "give each new command a new `--key`"));
            }
            ctx.key = own.clone();
            ctx.atomically(name, decide).map(|()| None)
        });
        let (outcome, events) = stored.map_err(|mut error| {
            if let Error::Journal(daicho_journal::Error::InDoubt { key, .. }) = &mut error {
                *key = own.map(|own| own.key);
            }
            error
        })?;
        match outcome? {
            Some(seq) => Ok(Receipt { events: self.command_at(seq)?, repeated: true }),
            None => Ok(Receipt { events, repeated: false }),
        }
    }

    /// All events of the command that `seq` belongs to.
    fn command_at(&self, seq: Seq) -> Result<Vec<Event>> {
        let Some(record) = self.store.record(seq)? else { return Ok(Vec::new()) };
        let end = record.header()?.end;
        let mut events = Vec::new();
        for seq in (1..=end.0).rev().map(Seq) {
            match self.store.record(seq)? {
                Some(record) if record.header()?.end == end => events.push(record.event()?),
                _ => break,
            }
        }
        events.reverse();
        Ok(events)
    }
}

/// Commands under one write lock.
pub struct Batch<'a> {
    engine: &'a Engine,
    head: Option<Head>,
}

impl Batch<'_> {
    pub fn head(&self) -> Seq {
        self.head.as_ref().map(|head| head.seq).unwrap_or_default()
    }

    /// Appends whatever `steps` emit as one command, made at `now`.
    pub fn try_command<T>(
        &mut self,
        actor: Actor,
        now: Timestamp,
        steps: impl FnOnce(&mut DecisionContext<'_>) -> Result<T>,
    ) -> Result<(T, Vec<Event>)> {
        let store = self.engine.store();
        let backing = Backing::stored(store);
        let mut ctx = begin(State::new(&backing), self.head(), actor, now, self.engine.phrases);
        let outcome = steps(&mut ctx)?;
        let events = ctx.finish()?;
        backing.save(&mut ctx.state)?;
        let end = events.last().map(|event| event.seq).unwrap_or_default();
        for event in &events {
            let record = event.seal(end, self.head.as_ref().map(|head| head.hash.as_str()))?;
            store.append(&record)?;
            self.head = Some(Head { seq: record.seq, hash: record.hash });
        }
        Ok((outcome, events))
    }
}

//! The task board, the warnings and fitness at every point of the journal, from one pass of the fold.
//! It holds the `seq` of each text, never the text.

use crate::engine::progress::Meter;
use crate::engine::sources::Backing;
use crate::{Engine, Error, Result};
use daicho_journal::{Access, AgentId, Decimal, Event, Fact, Filter, Level, Record, Seq, Store, TaskId, Transaction};
use daicho_projections::fold;
use daicho_projections::work::runs;
use daicho_projections::work::tasks::{self, Task};
use daicho_projections::work::warnings::{self, WarningStatus};
use daicho_projections::{State, personas};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};

/// How many events one read transaction covers, so that none lasts long.
const BATCH: u64 = 8192;
/// The nouns whose events move a task or a warning. Folding the others would only cost time and memory.
const NOUNS: [&str; 3] = ["run", "task", "warning"];

/// A task or a warning as it stood for a while.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Card {
    pub id: String,
    pub status: &'static str,
    /// Whether anything is left to do about it.
    pub open: bool,
    /// A task's assignee, or whom a warning concerns.
    pub agent: Option<AgentId>,
    /// Only a warning has one.
    pub level: Option<Level>,
    /// The task that a warning is on.
    pub task: Option<TaskId>,
    /// The event that holds its text.
    pub text: Seq,
}

/// A card, from the end of one command until before the end of another.
#[derive(Clone, Debug, Serialize)]
pub struct Span {
    pub from: Seq,
    pub until: Option<Seq>,
    #[serde(flatten)]
    pub card: Card,
}

#[derive(Default)]
pub struct History {
    /// The last event folded.
    pub reached: Seq,
    /// In the order of `from`.
    pub spans: Vec<Span>,
    /// Each persona's recorded fitness, whenever it was set.
    pub fitness: BTreeMap<AgentId, Vec<(Seq, Decimal)>>,
    /// Where the last span of each id is.
    latest: HashMap<String, usize>,
}

enum BoardUpdate {
    Card(Card),
    Fitness(AgentId, Decimal),
}

impl History {
    /// The whole history up to `head`, and what stopped it if it ends before that.
    pub fn until(engine: &Engine, head: Seq) -> (History, Option<Error>) {
        let (history, mut historian, meter) = (Mutex::default(), Historian::new(engine), Meter::new("replaying", head));
        let failure = loop {
            let before = historian.reached;
            match historian.advance(&history) {
                Ok(seq) if before < seq && seq < head => meter.reach(seq),
                outcome => break outcome.err(),
            }
        };
        (history.into_inner().unwrap_or_else(PoisonError::into_inner), failure)
    }

    /// Only the present, as if it had all come about at `seq`. It is read from the stored state, so it is quick.
    pub fn present(engine: &Engine, seq: Seq) -> Result<History> {
        engine.read(|state, _| {
            let mut history = History { reached: seq, ..History::default() };
            let tasks = tasks::lately_done(state).into_iter().chain(tasks::open(state)).map(|it| task_card(state, it));
            let warnings = warnings::open(state).into_iter().map(warning_card);
            let fitness = personas::all(state)
                .into_iter()
                .filter_map(|it| Some(BoardUpdate::Fitness(it.id, it.profile.fitness?)));
            tasks.chain(warnings).chain(fitness).for_each(|change| history.note(seq, change));
            history
        })
    }

    fn note(&mut self, from: Seq, change: BoardUpdate) {
        let card = match change {
            BoardUpdate::Fitness(persona, fitness) => {
                return self.fitness.entry(persona).or_default().push((from, fitness));
            }
            BoardUpdate::Card(card) => card,
        };
        match self.latest.get(&card.id).map(|index| &mut self.spans[*index]) {
            Some(last) if last.card == card => return,
            // Nobody ever saw the state between two events of one command.
            Some(last) if last.from == from => return last.card = card,
            Some(last) => last.until = Some(from),
            None => {}
        }
        self.latest.insert(card.id.clone(), self.spans.len());
        self.spans.push(Span { from, until: None, card });
    }
}

fn task_card(state: &State<'_>, task: Task) -> BoardUpdate {
    let has_ended = runs::get(state, &task.id.run()).is_some_and(|run| run.status.has_ended());
    BoardUpdate::Card(Card {
        id: task.id.to_string(),
        status: task.status.into_str(),
        open: task.status.is_live() && !has_ended,
        agent: task.assignee,
        level: None,
        task: None,
        text: task.described,
    })
}

fn warning_card(warning: warnings::Warning) -> BoardUpdate {
    BoardUpdate::Card(Card {
        id: warning.id.to_string(),
        status: warning.status.into_str(),
        open: warning.status != WarningStatus::Resolved,
        agent: Some(warning.target),
        level: Some(warning.level),
        task: warning.task,
        text: warning.raised.seq,
    })
}

/// What `event`, which has just been folded, may have changed. `task` is the one that it names.
fn changes(state: &State<'_>, event: Event, task: Option<String>) -> Vec<BoardUpdate> {
    match event.fact {
        Fact::PersonaDefined { persona, profile, outdated: false } | Fact::PersonaEvolved { persona, profile, .. } => {
            Vec::from_iter(profile.fitness.map(|fitness| BoardUpdate::Fitness(persona, fitness)))
        }
        Fact::WarningRaised { warning, .. }
        | Fact::WarningTriaged { warning, .. }
        | Fact::WarningResolved { warning, .. } => Vec::from_iter(warnings::get(state, &warning).map(warning_card)),
        Fact::RunClosed { run } | Fact::RunCancelled { run } => {
            tasks::of_run(state, &run).into_iter().map(|task| task_card(state, task)).collect()
        }
        _ => Vec::from_iter(task.and_then(|id| tasks::get(state, &id.parse().ok()?)).map(|it| task_card(state, it))),
    }
}

/// Writes a [`History`], and keeps in memory the state that it takes to go on.
pub struct Historian<'a> {
    store: &'a dyn Store,
    backing: Backing<'a>,
    reached: Seq,
    /// The hash of that event.
    hash: Option<String>,
}

impl<'a> Historian<'a> {
    pub fn new(engine: &'a Engine) -> Historian<'a> {
        Historian {
            store: engine.store(),
            backing: Backing::scratch(engine.store()),
            reached: Seq::default(),
            hash: None,
        }
    }

    /// Folds the next batch of events, and returns the last one folded. Readers of `history` wait only while the
    /// outcome is added. After a failure it holds everything before the event at fault.
    pub fn advance(&mut self, history: &Mutex<History>) -> Result<Seq> {
        let _snapshot = Transaction::begin(self.store, Access::Read)?;
        let hash_of = |seq| self.store.record(seq).map(|record| record.map(|record| record.hash));
        if hash_of(self.reached)? != self.hash {
            // Another journal has been put in this one's place.
            (self.backing, self.reached) = (Backing::scratch(self.store), Seq::default());
            *history.lock().unwrap_or_else(PoisonError::into_inner) = History::default();
        }
        let (mut state, mut found, mut outcome) = (State::new(&self.backing), Vec::new(), Ok(()));
        let (mut reached, mut left) = (self.reached, BATCH);
        self.store.scan(&Filter { after: Some(reached), ..Filter::default() }, &mut |record, columns| {
            let (seq, noun) = (record.seq, columns.kind.split('.').next().unwrap_or_default());
            let is_folded = NOUNS.contains(&noun);
            // An unknown kind is read too, so that it stops the fold as it stops any other.
            if is_folded || noun == "persona" || !Fact::KINDS.contains(&columns.kind.as_str()) {
                let record = Record { content: None, ..record };
                outcome = record.event().and_then(|event| {
                    let end = record.header()?.end;
                    if is_folded {
                        fold(&mut state, &event);
                    }
                    found.extend(changes(&state, event, columns.task).into_iter().map(|change| (end, change)));
                    Ok(())
                });
            }
            if outcome.is_ok() {
                (reached, left) = (seq, left - 1);
            }
            if outcome.is_ok() && left > 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        self.backing.save(&mut state)?;
        let mut history = history.lock().unwrap_or_else(PoisonError::into_inner);
        found.into_iter().for_each(|(end, change)| history.note(end, change));
        (self.reached, history.reached, self.hash) = (reached, reached, hash_of(reached)?);
        outcome.map(|()| reached).map_err(Error::from)
    }
}

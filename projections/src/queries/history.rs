//! What has been said about a task or a run: the messages, and the reasons why it was sent back.

use crate::kernel::state::State;
use crate::messaging::inbox::{self, Message};
use crate::review::rounds::{self, Progress, Subject};
use crate::team::conventions::Conventions;
use crate::work::mentions;
use crate::work::runs::Run;
use crate::work::tasks::{self, Task};
use daicho_journal::{AgentId, Event, Kind, Role, Seq, Team};
use std::cmp::Reverse;

/// How many of an inbox's latest messages are searched, so that the cost does not grow with the journal.
const SEARCHED: usize = 200;
/// The types of daicho's own messages that tell of a moment. Read later, "stop work on it" would mislead.
const PASSING: [&str; 9] = [
    "alert",
    "edit_refused",
    "edit_repeated",
    "escalation",
    "note",
    "notice",
    "prerequisite_failed",
    "run_closed",
    "task_cancelled",
];

/// Whether `text` holds `id` as a word, so that `T1` is not found in `T12` or `cmd_002/T1`.
fn names(text: &str, id: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-./".contains(c)).any(|word| word.trim_end_matches('.') == id)
}

fn text_of(message: &Message) -> &str {
    message.content.text.as_deref().unwrap_or_default()
}

fn received_since<'a>(state: &'a State<'a>, agent: &'a AgentId, since: Seq) -> impl Iterator<Item = Message> {
    inbox::received(state, agent, SEARCHED).take_while(move |message| message.seq > since)
}

/// The messages about a task, if there is one, and about some runs, read or not and latest first.
pub fn messages(state: &State<'_>, team: &Team, reader: &AgentId, task: Option<&Task>, runs: &[Run]) -> Vec<Message> {
    let mut messages = task.map(|task| task_messages(state, task, reader)).unwrap_or_default();
    messages.extend(runs.iter().flat_map(|run| run_messages(state, team, run)));
    let report = Conventions::of(team).report_message;
    messages.retain(|it| !it.from.is_system() || !(PASSING.contains(&it.r#type.as_str()) || it.r#type == report));
    messages.sort_by_key(|message| Reverse(message.seq));
    messages.dedup_by_key(|message| message.seq);
    messages
}

/// A task and the attempts that it replaces, from the latest.
pub fn attempts(state: &State<'_>, task: &Task) -> Vec<Task> {
    let before = |later: &Task| tasks::get(state, later.redo_of.as_ref()?).filter(|it| it.created < later.created);
    std::iter::successors(Some(task.clone()), before).collect()
}

/// The messages about any attempt at a task: those linked to it, those exchanged with whoever held
/// it, and those to `reader` or its assignee that name it.
fn task_messages(state: &State<'_>, task: &Task, reader: &AgentId) -> Vec<Message> {
    let indexed = attempts(state, task).into_iter().flat_map(|attempt| mentions::of_task(state, &attempt.id));
    let mut messages: Vec<Message> = indexed.filter_map(|seq| inbox::message(state, seq)).collect();
    let names_it = |it: &Message| names(text_of(it), task.id.name()) || names(text_of(it), task.id.as_str());
    for agent in task.assignee.iter().filter(|assignee| *assignee != reader).chain([reader]) {
        messages.extend(received_since(state, agent, task.created).filter(names_it));
    }
    messages
}

/// The messages to the lead since a run was opened that name it, or are from its requester or the operator.
fn run_messages(state: &State<'_>, team: &Team, run: &Run) -> Vec<Message> {
    let counts =
        |it: &Message| it.from == run.opened.by || it.from.is_operator() || names(text_of(it), run.id.as_str());
    received_since(state, &team.first(Role::Lead), run.opened.seq).filter(counts).collect()
}

/// The verdicts on a plan or a task, and a task's reopenings, latest first.
pub fn judgements(state: &State<'_>, subject: &Subject) -> Vec<Event> {
    let verdicts = rounds::all_on(state, subject).into_iter().filter_map(|round| match round.progress {
        Progress::Answered(_, seq) => Some(seq),
        _ => None,
    });
    let mentioned = subject.task().map(|task| mentions::of_task(state, &task)).unwrap_or_default();
    let events = verdicts.chain(mentioned).filter_map(|seq| state.event(seq));
    let mut events: Vec<Event> = events.filter(|event| event.fact.tag() != Kind::MessageSent).collect();
    events.sort_by_key(|event| Reverse(event.seq));
    events
}

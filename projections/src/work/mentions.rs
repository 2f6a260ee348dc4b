//! An index of the messages and reopenings of each task, which its own record does not keep.

use super::queues;
use crate::kernel::state::{State, Stored};
use daicho_journal::{Event, Fact, Seq, TaskId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
struct Mention(Seq);

impl Stored for Mention {
    const TABLE: &str = "task-mention";
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    let tasks = match &event.fact {
        Fact::MessageSent { task: Some(task), .. } | Fact::TaskReopened { task } => vec![task.clone()],
        Fact::MessageSent { to, .. } if !event.actor.name.is_system() => {
            [to, &event.actor.name].into_iter().filter_map(|agent| queues::in_hand(state, agent)).collect()
        }
        _ => return,
    };
    for task in tasks {
        state.put(format_args!("{task} {:020}", event.seq.0), &Mention(event.seq));
    }
}

/// A task's reopenings, the messages linked to it, and those that its holder exchanged, oldest first.
pub(crate) fn of_task(state: &State<'_>, task: &TaskId) -> Vec<Seq> {
    let seqs = Vec::from_iter(state.scan(format_args!("{task} ")).into_iter().map(|Mention(seq)| seq));
    state.expect_events(seqs.iter().copied());
    seqs
}

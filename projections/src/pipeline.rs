//! Puts the parts together: every fold in its order, the rule table and the reactions.

use crate::intake::captures;
use crate::kernel::context::{DecisionContext, Pipeline};
use crate::kernel::keys;
use crate::kernel::phrases::Phrases;
use crate::kernel::state::State;
use crate::messaging::inbox;
use crate::queries::changes;
use crate::review::{checks, lanes, playbooks, rounds};
use crate::team::{proposals, roster};
use crate::work::{cycles, mentions, metadata, outputs, placement, prerequisites, queues, runs, tasks, warnings};
use crate::{delivery, personas, questions, reactions, rules};
use daicho_journal::{Actor, Event, Seq, Timestamp};

/// Raise it with any change to a fold or a record: stored state of an older version is rebuilt.
pub const STATE_VERSION: u32 = 12;

pub(crate) const PIPELINE: Pipeline = Pipeline {
    team: roster::team,
    running: |state, agent| delivery::running_cli(state, agent).map(|it| (it.cli, it.model)),
    judge: rules::judge,
    fold,
    react: reactions::plan,
};

/// Gives the event to every fold. Each writes its own records, and may read those of the folds before it.
pub fn fold(state: &mut State<'_>, event: &Event) {
    keys::fold(state, event);
    roster::fold(state, event);
    proposals::fold(state, event);
    inbox::fold(state, event);
    runs::fold(state, event);
    prerequisites::fold(state, event);
    cycles::fold(state, event);
    outputs::fold(state, event);
    tasks::fold(state, event);
    queues::fold(state, event);
    mentions::fold(state, event);
    warnings::fold(state, event);
    metadata::fold(state, event);
    placement::fold(state, event);
    crate::work::recent::fold(state, event);
    crate::code::fold(state, event);
    rounds::fold(state, event);
    lanes::fold(state, event);
    playbooks::fold(state, event);
    checks::fold(state, event);
    questions::fold(state, event);
    personas::fold(state, event);
    crate::usage::fold(state, event);
    delivery::conversation::fold(state, event);
    delivery::fold(state, event);
    delivery::pauses::fold(state, event);
    crate::attention::fold(state, event);
    captures::fold(state, event);
    changes::fold(state, event);
}

/// Starts deciding a command on the state as of `head`.
pub fn begin(state: State<'_>, head: Seq, actor: Actor, now: Timestamp, phrases: Phrases) -> DecisionContext<'_> {
    DecisionContext::new(PIPELINE, state, head, actor, now, phrases)
}

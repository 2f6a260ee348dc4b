//! The tables that grow with neither the history nor the open tasks. Most commands read some of them, so a remote store
//! is asked for all at once.

use crate::attention::{attempts, causes};
use crate::code::{settings, worktrees};
use crate::delivery::{conversation, pauses, state::DeliveryState, waiting};
use crate::intake::captures;
use crate::kernel::lines;
use crate::kernel::state::{Counter, State, Stored};
use crate::messaging::inbox;
use crate::personas::Persona;
use crate::personas::evolution::Snapshot;
use crate::queries::changes;
use crate::questions;
use crate::review::{lanes, playbooks};
use crate::team::{proposals, roster};
use crate::usage::{credit, holds, meters};
use crate::work::{queues, recent, runs, tasks};

pub fn read_small_tables(state: &State<'_>) {
    state.read_ahead(|reads| {
        lines::expect_fronts(reads);
        reads.scan::<roster::Configured>("");
        reads.scan::<proposals::Proposal>("");
        reads.scan::<proposals::Instruction>("");
        reads.scan::<inbox::Inbox>("");
        reads.scan::<captures::LastRemoval>("");
        reads.scan::<runs::Index>("");
        reads.scan::<tasks::LatelyDone>("");
        reads.scan::<recent::Recent>("");
        reads.scan::<queues::TaskQueue>("");
        reads.scan::<settings::Versions>("");
        reads.scan::<worktrees::Worktree>("");
        reads.scan::<Persona>("");
        reads.scan::<Counter>(Snapshot::TABLE);
        reads.scan::<lanes::Showing>("");
        reads.scan::<playbooks::Playbook>("");
        reads.scan::<questions::Open>("");
        reads.scan::<meters::Meter>("");
        reads.scan::<credit::Tracked>("");
        reads.scan::<credit::Timeline>("");
        reads.scan::<holds::Holds>("");
        reads.scan::<changes::Touch>("");
        reads.scan::<DeliveryState>("");
        reads.scan::<conversation::ConversationState>("");
        reads.scan::<pauses::Switch>("");
        reads.scan::<pauses::ReplyLimit>("");
        reads.scan::<pauses::SinceProgress>("");
        reads.scan::<waiting::Unanswered>("");
        reads.scan::<attempts::LastFailure>("");
        reads.scan::<causes::Cause>("agent ");
    });
}

//! Runs the projections over the journal: executes a command, keeps the stored state current, replays, and
//! answers audit queries. It knows no dialect and no tmux.

mod engine;
mod query;
mod transfer;

pub use engine::defaults::Defaults;
pub use engine::machines::{Machine, Machines};
pub use engine::progress::{Progress, report_progress_to};
pub use engine::redaction::Exposure;
pub use engine::rewind::Rewinder;
pub use engine::snapshots::{SNAPSHOTS, taking::SnapshotTaker};
pub use engine::{Batch, Command, Engine, Receipt};
pub use query::audit::{Moment, Query};
pub use query::course::{Activity, Course};
pub use query::landings::Landed;
pub use query::playbooks::PlaybookRound;
pub use query::rules::PastViolation;
pub use query::story::{Story, Storyteller, Topic};
pub use transfer::export::{Exported, export_salvaged};
pub use transfer::restore::{Restored, restore, verify_export};

use daicho_journal::Fault;
use daicho_projections::Rejection;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Journal(#[from] daicho_journal::Error),
    #[error(transparent)]
    Rejected(#[from] Rejection),
    #[error(transparent)]
    Broken(#[from] Fault),
    #[error("{place} was lost during the commit, and the command was not stored: {cause}")]
    NotStored { place: String, cause: String },
    #[error("the stored state is damaged at {0:?}")]
    DamagedState(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

//! Runs the projections over the journal: executes a command, keeps the stored state current, replays, and
//! answers audit queries. It knows no dialect and no tmux.

mod audit;
mod doubt;
mod export;
mod fitness;
mod history;
mod hosts;
mod ledger;
mod progress;
mod redaction;
mod sources;
mod story;
mod transfer;
mod verification;

pub use audit::{Moment, Query};
pub use export::{Exported, export_salvaged};
pub use history::{Card, Historian, History, Span};
pub use hosts::{Host, Hosts};
pub use ledger::{Batch, Command, Ledger, Receipt};
pub use progress::{Progress, report_progress_to};
pub use redaction::Exposure;
pub use story::{Story, Topic, Wait, reviewed};
pub use transfer::{Restored, restore, verify_export};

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

//! The journal: event types, their hashed envelope, verification and the store.
//! It knows no workflow rule, no workspace file and no tmux.

mod canonical;
mod checkpoint;
mod code;
mod envelope;
mod header;
mod ids;
mod kinds;
mod line;
mod losses;
mod members;
mod personas;
mod postgres;
mod redaction;
mod salvage;
mod sqlite;
mod store;
mod team;
pub mod text;
mod time;
mod trouble;
mod usage;
mod verify;
mod versions;
mod withheld;
mod words;

pub use canonical::digest;
pub use checkpoint::{Checkpoint, Departure, PublicKey, SecretKey};
pub use code::{CheckResult, GitId, ReturnCause};
pub use envelope::{Actor, Event, Key, LONGEST_LINE, Record, Row, Via, random_id};
pub use header::{Header, Json};
pub use ids::*;
pub use kinds::*;
pub use losses::{EVENTS_LOST, Losses};
pub use personas::*;
pub use postgres::{Address, Postgres};
pub use redaction::{Blinding, Mask};
pub use salvage::Salvage;
pub use sqlite::Sqlite;
pub use store::{Access, CURSOR, Columns, Filter, Head, Store, Transaction, Wanted};
pub use team::{Agent, Gate, GateStage, Mode, Role, Team};
pub use time::Timestamp;
pub use trouble::Trouble;
pub use usage::{ReadPositions, Tokens};
pub use verify::{Fault, FaultKind, Hashes, Proof, Verifier};
pub use versions::{LARGEST_FILE, Piece, Version};
pub use withheld::{Digested, hashed_part};
pub use words::unknown_word;

/// Why the journal could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Store { path: std::path::PathBuf, trouble: Trouble, cause: String },
    #[error("the store's address is not valid: {0}")]
    Address(String),
    /// The server has answered, with a refusal.
    #[error("{place}: {cause}")]
    Server { place: String, cause: String },
    #[error("{place} cannot be reached: {cause}")]
    Unreachable { place: String, cause: String },
    /// `key` is that of the command, with which it can be repeated safely.
    #[error("{place} was lost during the commit, so it is not known whether the command was stored: {cause}")]
    InDoubt { place: String, cause: String, key: Option<String> },
    /// An event would hold what no export can.
    #[error("it cannot be recorded: {0}")]
    Unstorable(String),
    #[error("{} has been moved or deleted", .0.display())]
    Gone(std::path::PathBuf),
    #[error("event {seq} cannot be read: {cause}")]
    Malformed { seq: Seq, cause: String },
    #[error("{0}, which this version of daicho does not know")]
    Newer(String),
    #[error("the system gave no random bytes: {0}")]
    Random(getrandom::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

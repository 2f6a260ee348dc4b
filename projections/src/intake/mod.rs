//! Turns what a saved file claims into ordinary steps, whatever its dialect.
//!
//! A save may come from an old copy, so a claim can add something or move it forward, and never takes back a fact.

pub mod captures;
mod claims;
mod judging;
mod messages;
mod persona_files;
mod placeholders;
mod requests;
mod results;
mod saves;
mod sheets;
mod task_files;
mod task_refs;

pub use claims::Claim;
use claims::ClaimState;
pub use judging::{CHECKS, ReviewClaim, VerdictClaim};
pub use messages::{MessageClaim, MessageIds};
pub use persona_files::{PersonaClaim, Subtask, remove_settings, replace_persona};
pub use placeholders::vacate;
pub use requests::RunClaim;
pub use results::ResultClaim;
pub use saves::{Age, Save, Taken, remove, take};
pub use sheets::{HandoffClaim, SheetClaim, WarningClaim};
pub use task_files::{TaskClaim, conclude_adoption};
pub use task_refs::TaskRef;

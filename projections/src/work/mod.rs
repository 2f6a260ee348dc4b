//! Runs, tasks and warnings. The records are in this folder's files, and what changes them is in `decisions`.

mod anchors;
pub mod criteria;
pub(crate) mod cycles;
mod decisions;
pub mod dependencies;
pub(crate) mod events;
pub(crate) mod graph;
pub mod handoffs;
pub(crate) mod mentions;
pub mod metadata;
pub(crate) mod outputs;
pub mod placement;
pub(crate) mod prerequisites;
pub mod queues;
pub(crate) mod readiness;
pub mod recent;
pub mod results;
pub(crate) mod run_lists;
pub mod runs;
pub mod tasks;
pub mod warnings;

pub use decisions::annotation::annotate;
pub use decisions::assignment::{assign, claim, next_to_claim};
pub use decisions::drafting::{Draft, create_task, edit_task, place, redo_task};
pub(crate) use decisions::drafting::{NewTask, add_task};
pub use decisions::handoff::{declare, hand_off};
pub(crate) use decisions::handoff::{pass, record_handoff};
pub use decisions::losses::{accept_loss, warn_of_loss};
pub(crate) use decisions::progress::set_status;
pub use decisions::progress::{cancel_task, close_task};
pub(crate) use decisions::requests::imply_run;
pub use decisions::requests::{amend_run, close_run, next_run_id, open_run, queue_run};
pub use decisions::triage::{
    Alarm, raise_warning, report_on_file, report_on_save, resolve_file_warning, resolve_warning, triage_warning,
};

//! The views that several commands share. A view that only one command gives is in that command's module.

pub mod change;
pub mod digest;
pub mod evolution;
pub mod fitness;
pub mod needs;
pub mod obligation;
pub mod outcome;
pub mod question;
pub mod replay;
pub mod review;
pub mod run;
pub mod run_detail;
pub mod scores;
pub mod status;
pub mod story;
pub mod task;
pub mod task_detail;
pub mod usage;
pub mod verified;
pub mod warning;

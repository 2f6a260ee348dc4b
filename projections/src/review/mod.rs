//! Review, in one model for tasks, plans and playbooks: a round has a subject, a revision, recorded checks and a
//! verdict. The records are in this folder's files, and what changes them is in `decisions`.

pub mod account;
pub mod checks;
mod decisions;
pub mod independence;
pub mod lanes;
pub mod playbooks;
pub mod rounds;
pub mod verdicts;

pub use decisions::evidence::{CheckRequest, CheckRun, admit_evidence, record_evidence};
pub(crate) use decisions::judging::{answer_round, open_unrequested_round};
pub use decisions::judging::{give_verdict, give_verdict_in_lane};
pub use decisions::planning::{Plan, submit_plan};
pub use decisions::playbook_rounds::{Outline, PlaybookRequest, archive_playbook, open_playbook_round};
pub use decisions::playbook_verdict::{Judgement, Objection, judge_playbook};
pub use decisions::reopening::reopen_task;
pub(crate) use decisions::reporting::{conclude, record_result};
pub use decisions::reporting::{report, request_review};
pub(crate) use decisions::requesting::{RoundRequest, open_round, start_round, withdraw_round};

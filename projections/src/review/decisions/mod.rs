//! Turning submissions, evidence and verdicts into events.

pub mod evidence;
pub mod judging;
pub mod planning;
pub mod playbook_rounds;
pub mod playbook_verdict;
pub mod reopening;
pub mod reporting;
pub mod requesting;

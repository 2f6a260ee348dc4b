//! The checks that were run on a subject under review, and the failures among them that still stand.

use super::rounds::Subject;
use crate::kernel::state::{State, Stored};
use daicho_journal::{AgentId, Event, EvidenceKind, Fact, Seq, Verdict};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    /// The event that holds its command and output.
    pub seq: Seq,
    pub by: AgentId,
    /// From 1; none for the goal's summary.
    pub item: Option<u32>,
    pub kind: Option<EvidenceKind>,
    /// The exit status that counts as passing.
    pub expected: i32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct FailedCheck {
    check: Check,
    tree: String,
    /// Whether a FAIL has been given since.
    is_reported: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checks {
    /// The work tree as the round's latest check left it.
    pub tree: Option<String>,
    /// Those that have passed in this round, since anything else changed the tree.
    pub passed: Vec<Check>,
    /// Whether a check has changed a file that was there when the round opened.
    pub altered: bool,
    /// A failure outlasts a new round and a changed tree. Only a FAIL and then a change to the work ends it.
    failed: Vec<FailedCheck>,
    /// The failures that were set aside since the last verdict, each with the event that holds the reason.
    pub waived: Vec<(Check, Seq)>,
}

impl Stored for Checks {
    const TABLE: &str = "checks";
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    let key = |path: &String| Subject::Playbook(path.clone()).key();
    match &event.fact {
        Fact::PlaybookSubmitted { playbook, .. } => state.change(key(playbook), |checks: &mut Checks| {
            (checks.tree, checks.passed, checks.altered) = Default::default();
        }),
        Fact::EvidenceRecorded { playbook, item, kind, expected, passed, altered, tree_before, tree, .. } => {
            let check =
                Check { seq: event.seq, by: event.actor.name.clone(), item: *item, kind: *kind, expected: *expected };
            state.upsert(key(playbook), |checks: &mut Checks| {
                if checks.tree.replace(tree.clone()).as_ref() != Some(tree_before) {
                    checks.passed.clear();
                    checks.failed.retain(|failed| !failed.is_reported || failed.tree == *tree_before);
                }
                checks.altered |= altered;
                if *passed {
                    checks.passed.push(check);
                } else {
                    checks.failed.push(FailedCheck { check, tree: tree.clone(), is_reported: false });
                }
            });
        }
        Fact::EvidenceWaived { playbook, evidence, .. } => state.change(key(playbook), |checks: &mut Checks| {
            let waived = checks.failed.extract_if(.., |failed| failed.check.seq == *evidence);
            checks.waived.extend(waived.map(|failed| (failed.check, event.seq)));
        }),
        Fact::PlaybookJudged { playbook, verdict: Verdict::Revise, tree, .. } => {
            state.change(key(playbook), |checks: &mut Checks| {
                checks.failed.iter_mut().for_each(|failed| (failed.is_reported, failed.tree) = (true, tree.clone()));
                checks.waived.clear();
            })
        }
        Fact::PlaybookJudged { playbook, .. } | Fact::PlaybookArchived { playbook, .. } => {
            state.remove::<Checks>(key(playbook))
        }
        Fact::PlaybookMoved { playbook, from } => {
            let moved: Checks = state.get(key(from)).unwrap_or_default();
            state.remove::<Checks>(key(from));
            state.upsert(key(playbook), |checks: &mut Checks| {
                checks.failed.extend(moved.failed);
                checks.waived.extend(moved.waived);
            });
        }
        _ => {}
    }
}

pub fn of(state: &State<'_>, subject: &Subject) -> Checks {
    state.get(subject.key()).unwrap_or_default()
}

impl Check {
    /// Whether both ran the same command in the same folder, for the same item and exit status.
    fn repeats(&self, state: &State<'_>, other: &Check) -> bool {
        let command = |check: &Check| {
            let content = state.content(check.seq);
            (content.field(FOLDER).map(String::from), content.text)
        };
        (self.item, self.expected) == (other.item, other.expected) && command(self) == command(other)
    }
}

/// The content field of a check that holds the folder it ran in, unless that is the top one.
pub const FOLDER: &str = "folder";

impl Checks {
    /// The failed checks that have neither passed since nor been set aside.
    pub fn failures(&self, state: &State<'_>) -> Vec<&Check> {
        let has_passed =
            |failed: &Check| self.passed.iter().any(|later| later.seq > failed.seq && later.repeats(state, failed));
        self.failed.iter().map(|failed| &failed.check).filter(|failed| !has_passed(failed)).collect()
    }
}

/// How an item is named in a sentence.
pub(crate) fn item_name(item: Option<u32>) -> String {
    item.map_or("the goal's summary".into(), |item| format!("item {item}"))
}

/// The kinds of evidence that code work needs.
pub(crate) const CODE_KINDS: [EvidenceKind; 3] = [EvidenceKind::Syntax, EvidenceKind::Run, EvidenceKind::Edge];

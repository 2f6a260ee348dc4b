//! The rules by name, and what is said when one is broken.

use super::action::Action;
use daicho_journal::unknown_word;
use daicho_journal::{Mode, RunId, TaskId, Team};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum Rule {
    PlanApproval,
    ResultReview,
    VerdictRevision,
    SelfReview,
    RoundLimit,
    Dependencies,
    SingleClaim,
    OutputConflict,
    WaitInLine,
    OpenTasks,
    Trust,
    Routing,
    Authority,
    DeclarationMismatch,
    DeclarationMissing,
    #[serde(rename = "gate-open-warning")]
    #[strum(serialize = "gate-open-warning")]
    OpenWarning,
    #[serde(rename = "gate-error-warning")]
    #[strum(serialize = "gate-error-warning")]
    ErrorWarning,
    ConfigApproval,
    InstructionUpdates,
    IndependentReview,
    ArchiveReview,
}

impl Rule {
    pub fn mode(self, team: &Team) -> Mode {
        team.mode_of(self.into_str())
    }

    pub fn is_on(self, team: &Team) -> bool {
        self.mode(team) != Mode::Off
    }
}

/// A rule that a step breaks.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    /// The name of a [`Rule`] or of a gate.
    pub rule: String,
    pub message: String,
    /// How to go on. It names only commands that the one who broke the rule may run.
    pub hint: String,
    /// The step that satisfies the rule, where there is one.
    pub remedy: Option<Action>,
    pub(crate) task: Option<TaskId>,
    pub(crate) run: Option<RunId>,
}

impl Violation {
    pub(crate) fn new(rule: impl ToString, message: String, hint: impl Into<String>) -> Violation {
        Violation { rule: rule.to_string(), message, hint: hint.into(), remedy: None, task: None, run: None }
    }

    /// For a row of the rule table, which fills in its rule.
    pub(crate) fn of(message: String, hint: impl Into<String>) -> Violation {
        Violation::new("", message, hint)
    }

    pub(crate) fn on_task(self, task: &TaskId) -> Violation {
        Violation { task: Some(task.clone()), ..self }
    }

    pub(crate) fn on_run(self, run: &RunId) -> Violation {
        Violation { run: Some(run.clone()), ..self }
    }

    pub(crate) fn remedied_by(self, remedy: Action) -> Violation {
        Violation { remedy: Some(remedy), ..self }
    }

    pub(crate) fn sentence(&self) -> String {
        format!("{}; {}", self.message, self.hint)
    }
}

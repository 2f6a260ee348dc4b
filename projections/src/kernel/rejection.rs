//! Why a request changed nothing.

use super::action::Action;
use super::violation::Violation;
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

/// What is wrong with an input. Its word is the `code` of an error in JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum ErrorCode {
    AlreadyAssigned,
    AlreadyConfigured,
    AlreadyRedone,
    AmbiguousRun,
    AmbiguousTask,
    BadAction,
    BadConfig,
    BadDeclaration,
    BadId,
    BadModel,
    BadMoment,
    BadOrder,
    BadPermissions,
    BadPersona,
    BadPlan,
    BadQuestion,
    BadSecret,
    BadSettings,
    BadStatus,
    BadType,
    BadVerdict,
    Contradiction,
    EmptyPlan,
    EmptyText,
    FrontPane,
    IncompleteChange,
    IncompleteFail,
    BranchBusy,
    EmptyChange,
    FolderInUse,
    Git,
    NoWorktree,
    JournalExists,
    UnclearReport,
    KeyReused,
    NoChange,
    NoGoal,
    NoHome,
    NoPane,
    NoPanes,
    NoPersona,
    NoProposal,
    NoResult,
    NoResults,
    NoScripts,
    NoTaskId,
    NoWorkspace,
    NothingToClaim,
    NothingToReplace,
    OtherHost,
    OtherStore,
    Outside,
    PersonaExists,
    QuestionEnded,
    RunEnded,
    RunExists,
    TaskEnded,
    TaskExists,
    UnknownAgent,
    UnknownCli,
    UnknownCode,
    UnknownFlag,
    UnknownId,
    UnknownItem,
    UnknownPersona,
    UnknownQuestion,
    UnknownReview,
    UnknownRun,
    UnknownSubtask,
    UnknownTask,
    UnknownWarning,
    WarningResolved,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    /// Bad input, which leaves no event.
    #[error("{message}; {hint}")]
    Invalid { code: ErrorCode, message: String, hint: String },
    /// Broken rules, which leave a `rule.refused` event.
    #[error("{}", .0.iter().map(Violation::sentence).collect::<Vec<_>>().join("\n"))]
    Refused(Vec<Violation>),
}

impl Rejection {
    pub fn invalid(code: ErrorCode, message: impl Into<String>, hint: impl Into<String>) -> Rejection {
        Rejection::Invalid { code, message: message.into(), hint: hint.into() }
    }
}

/// For a request that names nothing that an event could be about, whatever the rule is set to.
impl From<Violation> for Rejection {
    fn from(violation: Violation) -> Rejection {
        Rejection::Refused(vec![violation])
    }
}

pub type Decided<T> = Result<T, Rejection>;

/// Refuses a text that says nothing.
pub(crate) fn require_text(what: &str, text: Option<&str>, example: impl std::fmt::Display) -> Decided<()> {
    if text.is_none_or(|text| text.trim().is_empty()) {
        return Err(Rejection::invalid(
            ErrorCode::EmptyText,
            format!("{what} is empty"),
            format!("give a text: {example}"),
        ));
    }
    Ok(())
}

/// Also refuses the placeholder that daicho prints in `action`, when it was run as it stood.
pub(crate) fn require_own_words(what: &str, text: Option<&str>, action: &Action) -> Decided<()> {
    let call = action.call();
    require_text(what, text, &call)?;
    let typed = text.unwrap_or_default().trim();
    if call.arguments.iter().any(|argument| argument.is_placeholder && argument.value == typed) {
        let message = format!("{what} is the placeholder {typed}");
        return Err(Rejection::invalid(
            ErrorCode::EmptyText,
            message,
            format!("put your own words in its place: {call}"),
        ));
    }
    Ok(())
}

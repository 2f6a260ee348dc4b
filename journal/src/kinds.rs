//! The event kinds of format 1. `docs/journal-format.md` describes each.
//!
//! Stored events stay readable for good: a kind's meaning never changes, and a new field or value that would
//! change a fold needs a new kind.

use crate::unknown_word;
use crate::{AgentId, PlanId, QuestionId, ReviewId, RunId, Seq, TaskId, Team, Timestamp, WarningId};
use crate::{CheckResult, GitId, Head, ReturnCause};
use crate::{Ending, Evolution, Pace, PersonaProfile, Quality, Risk, Scoring};
use crate::{Piece, ReadPositions, Tokens};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

macro_rules! kinds {
    ($($kind:literal => $variant:ident { $($field:ident: $type:ty),* $(,)? })*) => {
        /// What happened: an envelope's `kind` and `data`.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Fact {
            $(#[serde(rename = $kind)] $variant { $($field: $type),* }),*
        }

        /// A [`Fact`] without its data, for tables that say which events they concern.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($variant),*
        }

        impl Fact {
            pub fn tag(&self) -> Kind {
                match self {
                    $(Fact::$variant { .. } => Kind::$variant),*
                }
            }

            pub const KINDS: &[&str] = &[$($kind),*];

            pub fn kind(&self) -> &'static str {
                match self {
                    $(Fact::$variant { .. } => $kind),*
                }
            }
        }
    };
}

kinds! {
    "journal.created" => JournalCreated { id: String }
    "team.configured" => TeamConfigured { team: Box<Team> }
    "config.proposed" => ConfigProposed { team: Box<Team> }
    "config.rejected" => ConfigRejected { proposal: Seq }
    "instructions.updated" => InstructionsUpdated { roles: Vec<String>, paths: Vec<String> }
    "content.redacted" => ContentRedacted { events: Vec<Redaction> }
    "loss.accepted" => LossAccepted { heads: Vec<Head> }
    "rule.refused" => RuleRefused { rules: Vec<String>, command: String, task: Option<TaskId>, run: Option<RunId> }
    "rule.warned" => RuleWarned { rule: String, task: Option<TaskId>, run: Option<RunId> }

    "message.sent" => MessageSent {
        id: String, to: AgentId, r#type: String, task: Option<TaskId>, run: Option<RunId>, original_at: Option<Timestamp>,
    }
    "message.read" => MessageRead { agent: AgentId, ids: Vec<String> }
    "message.archived" => MessageArchived { agent: AgentId, ids: Vec<String> }

    "question.asked" => QuestionAsked {
        question: QuestionId, to: AgentId, task: Option<TaskId>, run: Option<RunId>, deadline: Option<Timestamp>,
    }
    "question.answered" => QuestionAnswered { question: QuestionId, task: Option<TaskId>, run: Option<RunId> }
    "question.assumed" => QuestionAssumed { question: QuestionId, task: Option<TaskId>, run: Option<RunId> }
    "question.withdrawn" => QuestionWithdrawn { question: QuestionId, task: Option<TaskId>, run: Option<RunId> }

    "run.opened" => RunOpened { run: RunId, original_at: Option<Timestamp> }
    "run.implied" => RunImplied { run: RunId }
    "run.edited" => RunEdited { run: RunId }
    "run.amended" => RunAmended { run: RunId }
    "run.queued" => RunQueued { run: RunId, after: RunId }
    "run.released" => RunReleased { run: RunId }
    "run.started" => RunStarted { run: RunId }
    "run.paused" => RunPaused { run: RunId }
    "run.closed" => RunClosed { run: RunId }
    "run.cancelled" => RunCancelled { run: RunId }

    "plan.submitted" => PlanSubmitted {
        plan: PlanId, revision: u32, runs: Vec<RunId>, digest: Option<String>, original_at: Option<Timestamp>,
    }

    "task.created" => TaskCreated {
        task: TaskId, depends_on: Vec<TaskId>, outputs: Vec<String>, redo_of: Option<TaskId>,
        original_at: Option<Timestamp>,
    }
    "task.edited" => TaskEdited { task: TaskId, depends_on: Vec<TaskId>, outputs: Vec<String> }
    "task.assigned" => TaskAssigned { task: TaskId, assignee: AgentId }
    "task.claimed" => TaskClaimed { task: TaskId }
    "task.deferred" => TaskDeferred { task: TaskId }
    "task.blocked" => TaskBlocked { task: TaskId }
    "task.unblocked" => TaskUnblocked { task: TaskId }
    "task.released" => TaskReleased { task: TaskId }
    "task.started" => TaskStarted { task: TaskId }
    "task.returned" => TaskReturned { task: TaskId }
    "task.submitted" => TaskSubmitted { task: TaskId }
    "task.completed" => TaskCompleted { task: TaskId }
    "task.failed" => TaskFailed { task: TaskId }
    "task.cancelled" => TaskCancelled { task: TaskId }
    "task.reopened" => TaskReopened { task: TaskId }
    "task.profiled" => TaskProfiled { task: TaskId, flags: Vec<String>, adr_refs: Vec<String>, noted: Vec<String> }
    "task.filed" => TaskFiled { task: TaskId, path: String }
    "declaration.made" => DeclarationMade { team: String, role: String, task: Option<TaskId>, action: String }
    "handoff.made" => HandoffMade {
        task: TaskId, to: AgentId, declared: bool, amends: Option<Seq>, original_at: Option<Timestamp>,
    }
    "result.reported" => ResultReported {
        task: TaskId, outcome: Outcome, outputs: Vec<String>, digest: Option<String>, original_at: Option<Timestamp>,
    }

    "review.requested" => ReviewRequested {
        review: ReviewId, plan: Option<PlanId>, task: Option<TaskId>, runs: Vec<RunId>, round: u32,
        author: AgentId, reviewer: AgentId, labels: Vec<String>, original_at: Option<Timestamp>,
    }
    "review.started" => ReviewStarted { review: ReviewId, task: Option<TaskId>, runs: Vec<RunId> }
    "review.withdrawn" => ReviewWithdrawn { review: ReviewId, task: Option<TaskId>, runs: Vec<RunId> }
    "review.escalated" => ReviewEscalated { review: ReviewId, task: Option<TaskId>, runs: Vec<RunId>, rounds: u32 }
    "verdict.given" => VerdictGiven {
        review: ReviewId, task: Option<TaskId>, runs: Vec<RunId>, verdict: Verdict, shared_host: bool,
        label: Option<String>, original_at: Option<Timestamp>,
    }

    "branch.started" => BranchStarted { run: RunId, branch: String, base: GitId, host: Option<String> }
    "worktree.prepared" => WorktreePrepared { agent: AgentId, task: TaskId, base: GitId, review: Option<ReviewId> }
    "worktree.saved" => WorktreeSaved { agent: AgentId, task: TaskId, base: GitId, tree: GitId }
    "change.reported" => ChangeReported {
        task: TaskId, result: Seq, base: GitId, base_tree: GitId, tree: GitId, files: u32, protected: bool,
    }
    "checks.ran" => ChecksRan {
        run: RunId, task: Option<TaskId>, result: Option<Seq>, tree: GitId, settings: Seq, checks: Vec<CheckResult>,
    }
    "change.returned" => ChangeReturned { task: TaskId, result: Seq, cause: ReturnCause }
    "landing.started" => LandingStarted {
        task: TaskId, result: Seq, branch: String, parent: GitId, parent_tree: GitId, commit: Option<GitId>, tree: GitId,
        patch: Option<GitId>,
    }
    "landing.abandoned" => LandingAbandoned { task: TaskId }
    "change.landed" => ChangeLanded { task: TaskId, landing: Seq, branch: String, commit: Option<GitId> }
    "code.held" => CodeHeld { run: RunId, task: Option<TaskId> }

    "warning.raised" => WarningRaised {
        warning: WarningId, label: Option<String>, level: Level, code: String, source: AgentId, target: AgentId,
        task: Option<TaskId>, path: Option<String>, line: Option<u32>, column: Option<u32>,
        original_at: Option<Timestamp>,
    }
    "warning.triaged" => WarningTriaged { warning: WarningId, task: Option<TaskId>, remediation: Vec<TaskId> }
    "warning.resolved" => WarningResolved { warning: WarningId, task: Option<TaskId> }

    "persona.defined" => PersonaDefined { persona: AgentId, profile: PersonaProfile, outdated: bool }
    "persona.implied" => PersonaImplied { persona: AgentId }
    "persona.attached" => PersonaAttached { persona: AgentId, agent: AgentId, scoring: Scoring }
    "persona.evolved" => PersonaEvolved {
        persona: AgentId, run: RunId, tasks: u32, successes: u32, anti_patterns: u32, profile: PersonaProfile,
    }
    "persona.retired" => PersonaRetired { persona: AgentId }
    "trust.changed" => TrustChanged { persona: AgentId, trust: u8 }
    "trust.applied" => TrustApplied { task: TaskId, change: Option<i8> }
    "snapshot.taken" => SnapshotTaken { persona: AgentId, generation: u32 }
    "evolution.configured" => EvolutionConfigured { settings: Evolution }
    "task.placed" => TaskPlaced { task: TaskId, wave: u32, domain: Option<String>, risk: Risk, persona: Option<AgentId> }
    "result.graded" => ResultGraded {
        task: TaskId, persona: AgentId, result: Seq, status: Ending, quality: Option<Quality>,
        duration: Option<Pace>, domain: Option<String>,
    }
    "result.credited" => ResultCredited {
        task: TaskId, result: Seq, agent: AgentId, persona: Option<AgentId>, cli: Option<String>, model: Option<String>,
        status: Ending, quality: Option<Quality>, duration: Option<Pace>, measured: Option<Pace>, domain: Option<String>,
    }
    "run.evolved" => RunEvolved { run: RunId, scoring: Scoring }
    "run.recounted" => RunRecounted { run: RunId, scoring: Scoring }
    "example.added" => ExampleAdded {
        domain: String, name: String, task: Option<TaskId>, persona: Option<AgentId>, result: Option<Seq>,
        quality: Option<Quality>,
    }
    "example.dropped" => ExampleDropped { domain: String, name: String }

    "notice.posted" => NoticePosted { to: AgentId }
    "reset.requested" => ResetRequested {
        agent: AgentId, method: ResetMethod, cli: Option<String>, model: Option<String>, stalled_on: Option<Seq>,
        expires: Option<Timestamp>,
    }
    "reset.cancelled" => ResetCancelled { agent: AgentId, reset: Seq }
    "agent.launched" => AgentLaunched {
        agent: AgentId, cli: String, model: Option<String>, reset: Option<Seq>, prompted: bool,
    }
    "conversation.identified" => ConversationIdentified { agent: AgentId, cli: String, id: String, resumed: bool }
    "delivery.started" => DeliveryStarted { agent: AgentId, purpose: Purpose, cause: Seq, covers: Seq }
    "delivery.submitted" => DeliverySubmitted { agent: AgentId, purpose: Purpose, delivery: Seq }
    "delivery.failed" => DeliveryFailed { agent: AgentId, delivery: Seq }
    "delivery.held" => DeliveryHeld { agent: AgentId, reason: String, cause: Seq }
    "delivery.escalated" => DeliveryEscalated { agent: AgentId, reason: String, cause: Seq }
    "delivery.abandoned" => DeliveryAbandoned { agent: AgentId, cause: Seq }
    "delivery.hooked" => DeliveryHooked { agent: AgentId, cause: Seq }
    "limit.reached" => LimitReached { agent: AgentId, until: Option<Timestamp>, retry: Timestamp }
    "limit.ended" => LimitEnded { agent: AgentId }

    "usage.booked" => UsageBooked {
        agent: AgentId, conversation: String, read: ReadPositions, model: Option<String>, task: Option<TaskId>,
        run: Option<RunId>, day: String, spent_at: Timestamp, tokens: Tokens, skipped: u32,
    }
    "usage.unreadable" => UsageUnreadable { agent: AgentId, conversation: String }
    "budget.reached" => BudgetReached { task: Option<TaskId>, run: Option<RunId>, day: Option<String> }
    "budget.lifted" => BudgetLifted { task: Option<TaskId>, run: Option<RunId>, day: Option<String> }

    "delivery.paused" => DeliveryPaused { agents: Vec<AgentId> }
    "delivery.resumed" => DeliveryResumed { agents: Vec<AgentId> }
    "alert.started" => AlertStarted { item: String }
    "alert.ended" => AlertEnded { item: String, ok: bool }

    "playbook.submitted" => PlaybookSubmitted {
        playbook: String, round: u32, reviewer: AgentId, workers: Vec<AgentId>, items: u32, goal: String, token: String,
    }
    "evidence.recorded" => EvidenceRecorded {
        playbook: String, round: u32, item: Option<u32>, kind: Option<EvidenceKind>, exit: Option<i32>, expected: i32,
        timed_out: bool, passed: bool, altered: bool, tree_before: String, tree: String,
    }
    "evidence.waived" => EvidenceWaived { playbook: String, round: u32, evidence: Seq }
    "playbook.moved" => PlaybookMoved { playbook: String, from: String }
    "playbook.judged" => PlaybookJudged {
        playbook: String, round: u32, verdict: Verdict, shared_host: bool, code_items: Vec<u32>, failed_items: Vec<u32>,
        reopened: Vec<String>, goal: String, tree: String, verdict_file: Option<String>,
    }
    "playbook.archived" => PlaybookArchived { playbook: String, to: String }

    "file.captured" => FileCaptured { path: String, readable: bool }
    "file.patched" => FilePatched { path: String, readable: bool }
    "file.rejected" => FileRejected { path: String }
    "file.removed" => FileRemoved { path: String }
    "slot.cleared" => SlotCleared { slot: SlotKind, agent: Option<AgentId> }
}

/// What people and agents wrote. It is hashed apart from the rest, and no fold reads it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Content {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub comments: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suggestions: Vec<String>,
    /// Named texts, in the order given.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<(String, String)>,
    /// The list item that a fact was read from, as YAML, so that keys daicho does not know survive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub document: Option<String>,
    /// Captured bytes that are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base64: Option<String>,
    /// What a saved file is made of, if it is more than those bytes or `text`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pieces: Vec<Piece>,
}

impl Content {
    pub const NONE: Content = Content {
        text: None,
        title: None,
        comments: Vec::new(),
        suggestions: Vec::new(),
        fields: Vec::new(),
        document: None,
        base64: None,
        pieces: Vec::new(),
    };

    pub fn text(text: impl Into<String>) -> Content {
        Content { text: Some(text.into()), ..Content::NONE }
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The title, or else the first line of the text.
    pub fn headline(&self) -> &str {
        let text = self.title.as_deref().or(self.text.as_deref()).unwrap_or_default();
        text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Redaction {
    pub seq: Seq,
    pub content_hash: String,
}

/// How a worker says its task ended.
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
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum Outcome {
    Done,
    Failed,
    Blocked,
}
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
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum Verdict {
    Ok,
    Revise,
}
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
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum EvidenceKind {
    Exists,
    Syntax,
    Run,
    Edge,
    Content,
}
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
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum Level {
    Warning,
    Error,
}
/// Why a line is typed into a pane.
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
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum Purpose {
    Wake,
    Reminder,
    Notice,
    /// The command that clears the context or switches the model.
    Reset,
    /// The command that quits the program, so that it can be launched again.
    Exit,
    /// The first prompt of a new context.
    FollowUp,
}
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
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum ResetMethod {
    Context,
    Model,
    Restart,
}
/// A place that shows one thing at a time.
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
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum SlotKind {
    Task,
    Report,
    PlanRequest,
    PlanVerdict,
    ResultRequest,
    ResultVerdict,
}

//! The one table of rules: which events each one judges, on which entry paths, and with what force.

use super::{
    authority, configuration, gates, handing_out, landing, output_conflict, playbook_review, protocol, reviewing,
    spending,
};
use crate::kernel::stamp::Origin;
use crate::kernel::transition::Transition;
use crate::kernel::violation::{Rule, Violation};
use daicho_journal::Kind;
use daicho_journal::Kind::*;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Force {
    /// As the team has set the rule: `refuse`, `warn` or `off`.
    AsSet,
    /// No setting turns it off.
    Always,
    /// It only ever warns.
    Advice,
    /// Set to `refuse`, it makes the step wait its turn, and fails no command.
    Queue,
}

pub(super) struct Row {
    /// `None` for the gates and budgets that a team configures, which go by their own names.
    pub rule: Option<Rule>,
    pub on: &'static [Kind],
    pub paths: &'static [Origin],
    pub force: Force,
    pub check: fn(&Transition<'_>) -> Vec<Violation>,
}

/// An import is never refused; it gets a warning.
const ALL: &[Origin] = &[Origin::Command, Origin::File, Origin::Import];
/// Adopted files show only the end of a history, so they cannot show that its steps came in order.
const LIVE: &[Origin] = &[Origin::Command, Origin::File];
/// Most edits are credited to the role that writes that file, so they say nothing about who may do what.
/// Scripts and MCP calls are commands.
const COMMANDS: &[Origin] = &[Origin::Command];
const FILES: &[Origin] = &[Origin::File];

const fn row(
    rule: Rule,
    paths: &'static [Origin],
    on: &'static [Kind],
    check: fn(&Transition<'_>) -> Vec<Violation>,
) -> Row {
    Row { rule: Some(rule), on, paths, force: Force::AsSet, check }
}

const fn gate(paths: &'static [Origin], on: &'static [Kind], check: fn(&Transition<'_>) -> Vec<Violation>) -> Row {
    Row { rule: None, on, paths, force: Force::AsSet, check }
}

impl Row {
    const fn with(self, force: Force) -> Row {
        Row { force, ..self }
    }
}

const GIVING: &[Kind] = &[TaskAssigned, TaskClaimed];
const SHAPING: &[Kind] = &[TaskCreated, TaskEdited];
const STAGES: &[Kind] = &[TaskStarted, TaskSubmitted, LandingStarted, TaskCompleted];
const DISTURBING: &[Kind] = &[
    TaskAssigned,
    TaskClaimed,
    TaskEdited,
    TaskBlocked,
    TaskReturned,
    TaskReopened,
    TaskFailed,
    TaskCancelled,
    ResultReported,
    ReviewRequested,
    VerdictGiven,
    LandingStarted,
];
const STARTING: &[Kind] =
    &[TaskClaimed, TaskUnblocked, TaskStarted, TaskSubmitted, LandingStarted, TaskCompleted, ResultReported];
const SUBMITTING: &[Kind] =
    &[PlanSubmitted, ResultReported, TaskSubmitted, ReviewRequested, PlaybookSubmitted, TaskCreated];
const REQUESTING: &[Kind] = &[ReviewRequested, PlaybookSubmitted];
const IN_A_ROUND: &[Kind] = &[EvidenceRecorded, EvidenceWaived, PlaybookJudged];
const DIRECTING: &[Kind] = &[
    RunClosed,
    RunCancelled,
    RunAmended,
    RunEvolved,
    RunRecounted,
    PlanSubmitted,
    TaskCreated,
    TaskEdited,
    TaskAssigned,
    TaskCompleted,
    TaskFailed,
    TaskCancelled,
    TaskReopened,
    TaskProfiled,
    HandoffMade,
    ReviewRequested,
    WarningTriaged,
    WarningResolved,
    PersonaDefined,
    PersonaRetired,
    TrustChanged,
    ResetRequested,
];

#[rustfmt::skip]
pub(super) const TABLE: &[Row] = &[
    row(Rule::Authority,           COMMANDS, DIRECTING,                        authority::role_is_needed),
    row(Rule::Authority,           ALL,      &[ResultReported],                authority::assignee_reports),
    row(Rule::Authority,           LIVE,     &[VerdictGiven],                  authority::reviewer_judges),
    row(Rule::Authority,           COMMANDS, &[TeamConfigured, ConfigRejected], configuration::role_is_needed),
    row(Rule::Authority,           LIVE,     &[TeamConfigured],                configuration::operator_settings).with(Force::Always),
    row(Rule::Authority,           LIVE,     &[ContentRedacted],               authority::operator_redacts).with(Force::Always),
    row(Rule::Authority,           ALL,      &[LossAccepted, WarningResolved], authority::operator_accepts_losses).with(Force::Always),
    row(Rule::Authority,           LIVE,     &[QuestionAnswered],              authority::addressee_answers).with(Force::Always),
    row(Rule::Routing,             ALL,      &[MessageSent, HandoffMade, QuestionAsked], protocol::routing),
    row(Rule::SingleClaim,         COMMANDS, &[TaskClaimed],                   handing_out::single_claim),
    row(Rule::PlanApproval,        LIVE,     GIVING,                           handing_out::plan_approval),
    row(Rule::Trust,               LIVE,     &[TaskAssigned, TaskClaimed, TaskPlaced], handing_out::holder_is_trusted),
    row(Rule::Dependencies,        ALL,      SHAPING,                          handing_out::prerequisites_are_sound),
    row(Rule::Dependencies,        LIVE,     STARTING,                         handing_out::prerequisites_are_done),
    row(Rule::Dependencies,        LIVE,     &[RunStarted, PlanSubmitted, TaskCreated], handing_out::run_is_not_queued).with(Force::Always),
    row(Rule::OutputConflict,      ALL,      &[TaskCreated, TaskEdited, TaskAssigned], output_conflict::check),
    row(Rule::WaitInLine,          LIVE,     &[TaskReleased],                  handing_out::one_task_at_a_time).with(Force::Queue),
    row(Rule::WaitInLine,          LIVE,     &[ReviewStarted],                 reviewing::one_round_at_a_time).with(Force::Queue),
    row(Rule::OpenTasks,           LIVE,     &[RunClosed],                     handing_out::open_tasks),
    row(Rule::ResultReview,        LIVE,     &[TaskCompleted],                 reviewing::result_is_approved),
    row(Rule::ResultReview,        LIVE,     &[ReviewRequested, VerdictGiven], landing::checks_come_first).with(Force::Always),
    row(Rule::ResultReview,        LIVE,     &[LandingStarted],                landing::landing_is_earned).with(Force::Always),
    row(Rule::ResultReview,        LIVE,     &[ChangeLanded],                  landing::landing_was_started).with(Force::Always),
    row(Rule::ResultReview,        LIVE,     DISTURBING,                       landing::landing_is_not_disturbed).with(Force::Always),
    row(Rule::ResultReview,        LIVE,     &[TaskCompleted],                 landing::done_has_landed).with(Force::Always),
    row(Rule::ResultReview,        LIVE,     &[TeamConfigured],                landing::work_is_not_stranded).with(Force::Always),
    row(Rule::VerdictRevision,     ALL,      &[VerdictGiven],                  reviewing::one_verdict_per_revision),
    row(Rule::SelfReview,          ALL,      &[VerdictGiven, EvidenceRecorded, PlaybookJudged], reviewing::worker_does_not_judge),
    row(Rule::SelfReview,          ALL,      REQUESTING,                       reviewing::worker_is_not_asked),
    row(Rule::SelfReview,          ALL,      REQUESTING,                       reviewing::worker_does_not_choose),
    row(Rule::SelfReview,          COMMANDS, &[TeamConfigured, ConfigRejected], configuration::proposer_does_not_decide),
    row(Rule::RoundLimit,          LIVE,     SUBMITTING,                       reviewing::round_limit),
    row(Rule::IndependentReview,   ALL,      IN_A_ROUND,                       playbook_review::token_is_the_reviewers).with(Force::Always),
    row(Rule::IndependentReview,   ALL,      &[PlaybookSubmitted],             playbook_review::phases_are_done),
    row(Rule::IndependentReview,   ALL,      &[PlaybookJudged],                playbook_review::pass_is_earned),
    row(Rule::IndependentReview,   ALL,      &[PlaybookJudged],                playbook_review::code_is_shown_to_exist).with(Force::Advice),
    row(Rule::ArchiveReview,       ALL,      &[PlaybookArchived],              playbook_review::archive_has_a_pass),
    row(Rule::DeclarationMismatch, ALL,      &[DeclarationMade, HandoffMade],  protocol::declaration_is_own),
    row(Rule::DeclarationMismatch, ALL,      &[DeclarationMade],               protocol::title_is_no_id).with(Force::Advice),
    row(Rule::DeclarationMissing,  ALL,      STAGES,                           gates::handoff_is_declared),
    row(Rule::OpenWarning,         ALL,      &[LandingStarted, TaskCompleted], gates::no_open_warning),
    row(Rule::ErrorWarning,        ALL,      STAGES,                           gates::no_unresolved_error),
    gate(                          ALL,      STAGES,                           gates::configured_gates_are_met),
    gate(                          LIVE,     &[TaskProfiled],                  gates::gate_can_be_met),
    gate(                          FILES,    &[TaskProfiled],                  gates::edit_lifts_no_gate),
    gate(                          COMMANDS, &[TaskClaimed],                   spending::claim_is_within_budget).with(Force::Always),
    gate(                          COMMANDS, &[TeamConfigured, ResetRequested], spending::dollars_can_be_counted).with(Force::Always),
    row(Rule::ConfigApproval,      COMMANDS, &[ConfigProposed, TeamConfigured], configuration::change_is_proposed),
    row(Rule::InstructionUpdates,  COMMANDS, &[InstructionsUpdated],           configuration::instructor_updates),
];

//! What follows from an event, in one table. Each reaction looks at the transition, and may queue a follow-up. Those
//! run after the decision, phase by phase, until nothing more follows.

mod answers;
mod departures;
mod evolution;
mod landing;
mod notifications;
mod requests;
mod reviews;
mod scheduling;
mod spending;

use crate::kernel::context::{DecisionContext, FollowUp};
use crate::kernel::stamp::Origin;
use crate::kernel::transition::{Phase, Transition};
use daicho_journal::Kind;
use daicho_journal::Kind::*;

type Plan = fn(&Transition<'_>) -> Option<FollowUp>;

const LEAVES_REVIEW: &[Kind] =
    &[TaskAssigned, TaskClaimed, TaskReturned, TaskBlocked, TaskCompleted, TaskFailed, TaskCancelled];
const CHANGES_LINE: &[Kind] = &[
    TaskAssigned,
    TaskClaimed,
    TaskEdited,
    TaskUnblocked,
    TaskReturned,
    TaskDeferred,
    TaskBlocked,
    TaskCompleted,
    TaskFailed,
    TaskCancelled,
];
const CHANGES_READINESS: &[Kind] =
    &[TaskCompleted, TaskFailed, TaskBlocked, TaskReturned, WarningRaised, WarningTriaged, WarningResolved];
const ENDS_WORK: &[Kind] = &[TaskCreated, TaskCompleted, TaskCancelled, RunClosed, RunCancelled];
const CHANGES_GRADE: &[Kind] = &[ResultCredited, VerdictGiven, ChangeReturned, TaskReopened, TaskCompleted];
const BEARS_ON_BUDGETS: &[Kind] = &[
    UsageBooked,
    TeamConfigured,
    TaskCreated,
    TaskAssigned,
    TaskReturned,
    TaskCompleted,
    TaskFailed,
    TaskCancelled,
    RunOpened,
    RunClosed,
    RunCancelled,
];
const TAKES_AWAY: &[Kind] = &[TaskAssigned, TaskClaimed, TaskDeferred, TaskFailed, TaskCancelled];

#[rustfmt::skip]
const TABLE: &[(Phase, &[Kind], Plan)] = &[
    (Phase::Advance,  &[PlanSubmitted, TaskCreated],                   scheduling::start_run),
    (Phase::Advance,  &[RunClosed, RunCancelled],                      scheduling::end_work_of_run),
    (Phase::Advance,  &[RunQueued, RunClosed, RunCancelled],           requests::release_queued_runs),
    (Phase::Advance,  ENDS_WORK,                                       answers::withdraw_questions),
    (Phase::Advance,  &[QuestionAnswered, QuestionAssumed],            answers::unblock_task),
    (Phase::Advance,  &[TaskAssigned, TaskEdited, TaskReleased],       scheduling::defer_or_unblock),
    (Phase::Advance,  CHANGES_READINESS,                               scheduling::update_dependents),
    (Phase::Advance,  &[TaskCreated],                                  scheduling::redirect_dependents),
    (Phase::Advance,  &[ResultReported],                               reviews::conclude_report),
    (Phase::Advance,  LEAVES_REVIEW,                                   reviews::withdraw_round),
    (Phase::Advance,  &[TaskEdited],                                   reviews::return_reworded_task),
    (Phase::Advance,  &[VerdictGiven],                                 reviews::apply_verdict),
    (Phase::Advance,  &[VerdictGiven, TeamConfigured],                 reviews::escalate),
    (Phase::Advance,  &[TaskSubmitted],                                landing::report_submitted_work),
    (Phase::Advance,  &[ChecksRan],                                    landing::act_on_checks),
    (Phase::Advance,  &[ChangeReturned],                               landing::send_change_back),
    (Phase::Advance,  &[VerdictGiven],                                 landing::ask_operator_about_protected_paths),
    (Phase::Advance,  &[ChangeLanded],                                 landing::complete_landed_task),
    (Phase::Advance,  &[TaskReopened],                                 landing::return_reopened_task),
    (Phase::Advance,  &[RunClosed, RunCancelled],                      evolution::evolve_ended_run),
    (Phase::Advance,  CHANGES_GRADE,                                   evolution::recount_run),
    (Phase::Advance,  &[TeamConfigured, PersonaDefined],               evolution::attach_histories),
    (Phase::Advance,  BEARS_ON_BUDGETS,                                spending::apply_budgets),
    (Phase::Notify,   &[ChecksRan],                                    landing::tell_of_red_base),
    (Phase::Notify,   &[CodeHeld],                                     landing::tell_of_hold),
    (Phase::Notify,   TAKES_AWAY,                                      notifications::tell_holder_to_stop),
    (Phase::Notify,   &[TaskFailed, TaskCreated],                      notifications::tell_of_repeated_failure),
    (Phase::Notify,   &[TaskFailed, TaskCancelled],                    notifications::tell_of_lost_prerequisite),
    (Phase::Notify,   &[ResultReported],                               notifications::tell_of_report),
    (Phase::Notify,   &[RunClosed, RunCancelled],                      notifications::tell_requester),
    (Phase::Notify,   &[RunReleased],                                  requests::tell_of_release),
    (Phase::Notify,   &[RunAmended],                                   requests::tell_of_amendment),
    (Phase::Notify,   &[QuestionAnswered, QuestionAssumed],            answers::tell_of_answer),
    (Phase::Notify,   &[TeamConfigured],                               departures::pass_on_what_is_left),
    (Phase::Notify,   &[ReviewEscalated],                              notifications::tell_of_round_limit),
    (Phase::Notify,   &[PlaybookSubmitted],                            notifications::send_brief),
    (Phase::Notify,   &[PlaybookJudged],                               notifications::tell_of_playbook_verdict),
    (Phase::Dispatch, CHANGES_LINE,                                    scheduling::release_next_task),
    (Phase::Dispatch, &[ReviewRequested, ReviewWithdrawn, VerdictGiven], reviews::start_next_rounds),
    (Phase::Dispatch, &[BudgetLifted],                                 spending::release_held_tasks),
    (Phase::Dispatch, &[BudgetLifted],                                 reviews::start_next_rounds),
];

pub(crate) fn plan(transition: &Transition<'_>) -> Vec<(Phase, FollowUp)> {
    // Adopted history has had its consequences: it tells nobody, and hands nothing out.
    let applies = |phase: Phase| phase == Phase::Advance || transition.origin() != Origin::Import;
    let rows = TABLE.iter().filter(|(phase, on, _)| on.contains(&transition.fact().tag()) && applies(*phase));
    rows.filter_map(|(phase, _, plan)| Some((*phase, plan(transition)?))).collect()
}

fn then(steps: impl FnOnce(&mut DecisionContext<'_>) + 'static) -> Option<FollowUp> {
    Some(Box::new(steps))
}

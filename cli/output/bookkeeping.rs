//! Which events tell the story of the work, and which only keep the books.

use daicho_journal::{Event, Fact};

/// Whether the event is machinery, or repeats what another one of its command says. There is no default arm, so that a
/// new kind has to be placed.
pub fn is_bookkeeping(event: &Event) -> bool {
    use Fact::*;
    let is_automatic = event.actor.name.is_system();
    match &event.fact {
        JournalCreated { .. } | TeamConfigured { .. } | ConfigProposed { .. } | ConfigRejected { .. } => false,
        ContentRedacted { .. } | LossAccepted { .. } | RuleRefused { .. } | RuleWarned { .. } => false,
        InstructionsUpdated { .. } => true,

        MessageSent { to, .. } => is_automatic && !to.is_operator(),
        MessageRead { .. } | MessageArchived { .. } => true,

        RunOpened { .. } | RunEdited { .. } | RunPaused { .. } | RunClosed { .. } | RunCancelled { .. } => false,
        RunStarted { .. } => is_automatic,
        RunImplied { .. } => true,
        RunAmended { .. } | RunQueued { .. } | RunReleased { .. } => false,

        QuestionAsked { .. } | QuestionAnswered { .. } | QuestionAssumed { .. } => false,
        QuestionWithdrawn { .. } => false,

        PlanSubmitted { .. } | TaskCreated { .. } | TaskAssigned { .. } | TaskClaimed { .. } => false,
        TaskCompleted { .. } | TaskFailed { .. } | TaskCancelled { .. } | TaskReopened { .. } => false,
        HandoffMade { .. } | ResultReported { .. } => false,
        TaskEdited { .. } | TaskBlocked { .. } | TaskUnblocked { .. } => is_automatic,
        TaskReturned { .. } | TaskSubmitted { .. } => is_automatic,
        TaskDeferred { .. } | TaskReleased { .. } | TaskStarted { .. } => true,
        TaskProfiled { .. } | TaskFiled { .. } | DeclarationMade { .. } => true,

        VerdictGiven { .. } | ReviewEscalated { .. } => false,
        ReviewRequested { reviewer, .. } => !reviewer.is_operator(),
        ReviewStarted { .. } | ReviewWithdrawn { .. } => true,

        ChangeReturned { .. } | ChangeLanded { .. } | CodeHeld { .. } => false,
        ChecksRan { task, checks, .. } => task.is_none() && checks.iter().all(|check| check.passed()),
        BranchStarted { .. } | WorktreePrepared { .. } | WorktreeSaved { .. } | ChangeReported { .. } => true,
        LandingStarted { .. } | LandingAbandoned { .. } => true,

        WarningRaised { .. } | WarningTriaged { .. } | WarningResolved { .. } => false,

        RunEvolved { .. } | RunRecounted { .. } => is_automatic,
        PersonaRetired { .. } | PersonaAttached { .. } | EvolutionConfigured { .. } => false,
        PersonaImplied { .. } | ResultCredited { .. } | TrustApplied { .. } => true,
        PersonaDefined { .. } | PersonaEvolved { .. } | TrustChanged { .. } | SnapshotTaken { .. } => true,
        TaskPlaced { .. } | ResultGraded { .. } | ExampleAdded { .. } | ExampleDropped { .. } => true,

        // These explain why nothing happened for a while.
        DeliveryEscalated { .. } | DeliveryAbandoned { .. } | DeliveryPaused { .. } | DeliveryResumed { .. } => false,
        LimitReached { .. } | LimitEnded { .. } => false,
        BudgetReached { .. } | BudgetLifted { .. } => false,
        UsageBooked { .. } | UsageUnreadable { .. } => true,
        AlertEnded { ok, .. } => *ok,
        ResetRequested { .. } => is_automatic,
        NoticePosted { .. } | ResetCancelled { .. } | AgentLaunched { .. } | ConversationIdentified { .. } => true,
        DeliveryStarted { .. } | DeliverySubmitted { .. } | DeliveryFailed { .. } => true,
        DeliveryHeld { .. } | DeliveryHooked { .. } | AlertStarted { .. } => true,

        PlaybookSubmitted { .. } | PlaybookJudged { .. } | PlaybookArchived { .. } | EvidenceWaived { .. } => false,
        EvidenceRecorded { passed, .. } => *passed,
        PlaybookMoved { .. } => true,

        FileCaptured { .. } | FilePatched { .. } | FileRejected { .. } | FileRemoved { .. } | SlotCleared { .. } => {
            true
        }
    }
}

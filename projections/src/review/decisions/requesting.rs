//! Opening, starting and withdrawing a round on a plan or a result.

use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::text::is_label;
use crate::review::independence::{self, Workers};
use crate::review::rounds::{self, Round, Subject};
use daicho_journal::{AgentId, Content, Fact, RunId, Timestamp};

pub(crate) struct RoundRequest {
    pub subject: Subject,
    pub author: AgentId,
    pub reviewer: Option<AgentId>,
    pub runs: Vec<RunId>,
    pub labels: Vec<String>,
    pub original_at: Option<Timestamp>,
}

impl RoundRequest {
    pub fn new(subject: Subject, author: AgentId) -> RoundRequest {
        RoundRequest { subject, author, reviewer: None, runs: Vec::new(), labels: Vec::new(), original_at: None }
    }
}

/// Opens the next round on a subject, in place of any that is unanswered.
pub(crate) fn open_round(ctx: &mut DecisionContext<'_>, request: RoundRequest) -> Decided<Round> {
    let RoundRequest { subject, author, reviewer, runs, mut labels, original_at } = request;
    if let Some(previous) = rounds::latest(&ctx.state, &subject) {
        withdraw_round(ctx, &previous);
    }
    let workers = Workers::of(&ctx.state, &ctx.team, &subject).and(&ctx.team, [&author]);
    let reviewer = reviewer.unwrap_or_else(|| independence::usual_reviewer(&ctx.state, &ctx.team, &subject, &workers));
    let round = rounds::thread(&ctx.state, &subject).rounds + 1;
    let (review, task) = (subject.round_id(round), subject.task());
    let plan = if let Subject::Plan(plan) = &subject { Some(plan.clone()) } else { None };
    labels.retain(|label| is_label(label));
    ctx.emit(
        Fact::ReviewRequested { review, plan, task, runs, round, author, reviewer, labels, original_at },
        Content::NONE,
    );
    rounds::latest(&ctx.state, &subject)
        .ok_or_else(|| Rejection::invalid(ErrorCode::UnknownReview, subject.id(), "see: daicho next"))
}

pub(crate) fn withdraw_round(ctx: &mut DecisionContext<'_>, round: &Round) {
    if rounds::get(&ctx.state, &round.id).is_some_and(|round| round.is_pending()) {
        let (task, runs) = (round.subject.task(), round.runs.clone());
        ctx.emit_as_system(Fact::ReviewWithdrawn { review: round.id.clone(), task, runs });
    }
}

/// The event that hands a round to its reviewer.
pub(crate) fn start_round(round: &Round) -> Fact {
    Fact::ReviewStarted { review: round.id.clone(), task: round.subject.task(), runs: round.runs.clone() }
}

//! Submitting a plan. One may cover several runs, and each submission is a revision with a round of its own.

use super::requesting::{self, RoundRequest};
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, require_text};
use crate::kernel::slot::Lane;
use crate::kernel::stamp::Origin;
use crate::kernel::state::Counter;
use crate::review::lanes;
use crate::review::rounds::{self, Round, Subject};
use crate::team::roster;
use crate::work;
use crate::work::runs::{self, Run};
use daicho_journal::{Content, Fact, RunId, Timestamp, Via};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub text: String,
    /// The ids that the document gives itself.
    pub labels: Vec<String>,
    /// Words in the document that may be the ids of its runs.
    pub mentions: Vec<String>,
    /// The run that the document says it is for, which need not be known yet.
    pub request: Option<RunId>,
    /// Set when it was read from a file.
    pub digest: Option<String>,
    pub original_at: Option<Timestamp>,
}

/// The runs that a plan covers when its submitter names none.
fn infer_runs(ctx: &DecisionContext<'_>, plan: &Plan) -> Decided<Vec<RunId>> {
    let state = &ctx.state;
    let ids = |runs: &[Run]| runs.iter().map(|run| run.id.clone()).collect::<Vec<_>>();
    let mut mentioned = runs::mentioned(state, &plan.mentions);
    mentioned.retain(|run| !run.status.has_ended() || ctx.origin() == Origin::Import);
    // A plan may well speak of the request that comes next.
    mentioned.retain(|run| run.waits_for().is_none());
    if !mentioned.is_empty() {
        return Ok(ids(&mentioned));
    }
    let open = runs::active(state);
    let awaiting: Vec<Run> = open.iter().filter(|run| !run.approved).cloned().collect();
    let unknown = plan.request.clone().filter(|id| runs::get(state, id).is_none());
    let same_series = |a: &RunId, b: &RunId| Counter::series(a.as_str()) == Counter::series(b.as_str());
    match (awaiting.as_slice(), unknown) {
        ([], Some(request)) => Ok(vec![request]),
        // It is for a run that the journal lacks, and its verdict must not approve another.
        ([first, ..], Some(request)) if ctx.origin() == Origin::Import && same_series(&request, &first.id) => {
            Ok(vec![request])
        }
        ([], None) if open.len() == 1 => Ok(ids(&open)),
        // A script or a file cannot be asked which it meant.
        ([_, ..], _) if ctx.origin() != Origin::Command || ctx.actor.via == Via::Shim => Ok(ids(&awaiting)),
        ([], None) if ctx.origin() != Origin::Command || ctx.actor.via == Via::Shim => Ok(vec![RunId::adhoc()]),
        ([], None) => runs::only(&open).map(|run| vec![run]),
        ([first, rest @ ..], _) if first.review.is_some() && rest.iter().all(|run| run.review == first.review) => {
            Ok(ids(&awaiting))
        }
        _ => runs::only(&awaiting).map(|run| vec![run]),
    }
}

pub fn submit_plan(
    ctx: &mut DecisionContext<'_>,
    plan: Plan,
    for_runs: &[String],
    reviewer: Option<&str>,
) -> Decided<()> {
    require_text("the plan", Some(&plan.text), "daicho plan submit FILE")?;
    let reviewer = reviewer.map(|name| roster::find(&ctx.team, name)).transpose()?;
    let mut runs = if for_runs.is_empty() { infer_runs(ctx, &plan)? } else { Vec::new() };
    for typed in for_runs {
        let run = runs::find(&ctx.state, typed)?;
        run.require_open()?;
        runs.extend((!runs.contains(&run.id)).then_some(run.id));
    }

    runs.iter().for_each(|run| work::imply_run(ctx, run));
    let earlier: Vec<Round> =
        runs.iter().filter_map(|id| rounds::of_run(&ctx.state, &runs::get(&ctx.state, id)?)).collect();
    let id = match earlier.first().map(|round| &round.subject) {
        Some(Subject::Plan(id)) => id.clone(),
        _ => rounds::new_plan_id(&ctx.state),
    };
    let (subject, Plan { text, labels, digest, original_at, .. }) = (Subject::Plan(id.clone()), plan);
    let revision = rounds::thread(&ctx.state, &subject).rounds + 1;
    ctx.emit(Fact::PlanSubmitted { plan: id, revision, runs: runs.clone(), digest, original_at }, Content::text(text));

    // A plan that is saved into the slot takes the place of the one that was there, without waiting in line.
    let by_file = ctx.origin() != Origin::Command;
    let displaced = lanes::shown_request(&ctx.state, Lane::Plan).filter(|_| by_file);
    earlier.iter().chain(&displaced).for_each(|round| requesting::withdraw_round(ctx, round));
    let request = RoundRequest { reviewer, runs, labels, original_at, ..RoundRequest::new(subject, ctx.me()) };
    let round = requesting::open_round(ctx, request)?;
    if by_file {
        ctx.emit_as_system(requesting::start_round(&round));
    }
    Ok(())
}

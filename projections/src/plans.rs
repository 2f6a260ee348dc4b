//! Plans. One may cover several runs, and each submission is a revision with a review of its own.

use crate::reviews::{self, Lane, Request, Subject};
use crate::runs::{self, Run};
use crate::state::Counter;
use crate::turn::require_text;
use crate::{Decided, DecisionContext, Origin, State, roster};
use daicho_journal::{Content, Fact, Role, RunId, Timestamp, Via};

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

/// The known runs among `mentions`. `req_045_046` can stand for `req_045` and `req_046`.
pub(crate) fn mentioned_runs(state: &State<'_>, mentions: &[String]) -> Vec<Run> {
    let mut found: Vec<Run> = Vec::new();
    for mention in mentions {
        let known = |id: &str| id.parse().ok().and_then(|id| runs::get(state, &id));
        let parts: Vec<&str> = mention.split('_').collect();
        let spread = (1..parts.len()).rev().find_map(|stem| {
            let ids = parts[stem..].iter().map(|number| known(&format!("{}_{number}", parts[..stem].join("_"))));
            ids.collect::<Option<Vec<Run>>>()
        });
        for run in spread.unwrap_or_else(|| Vec::from_iter(known(mention))) {
            if found.iter().all(|other| other.id != run.id) {
                found.push(run);
            }
        }
    }
    found
}

/// The runs that a plan covers when its submitter names none.
fn infer_runs(ctx: &DecisionContext<'_>, plan: &Plan) -> Decided<Vec<RunId>> {
    let state = &ctx.state;
    let ids = |runs: &[Run]| runs.iter().map(|run| run.id.clone()).collect::<Vec<_>>();
    let mut mentioned = mentioned_runs(state, &plan.mentions);
    mentioned.retain(|run| !run.status.has_ended() || ctx.origin() == Origin::Import);
    if !mentioned.is_empty() {
        return Ok(ids(&mentioned));
    }
    let open = runs::open(state);
    let awaiting: Vec<Run> = open.iter().filter(|run| !run.is_approved(state)).cloned().collect();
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

pub fn submit(ctx: &mut DecisionContext<'_>, plan: Plan, for_runs: &[String], reviewer: Option<&str>) -> Decided<()> {
    require_text("the plan", Some(&plan.text), "daicho plan submit FILE")?;
    let reviewer = reviewer.map(|name| roster::find(&ctx.team, name)).transpose()?;
    let mut runs = if for_runs.is_empty() { infer_runs(ctx, &plan)? } else { Vec::new() };
    for typed in for_runs {
        let run = runs::find(&ctx.state, typed)?;
        run.require_open()?;
        runs.extend((!runs.contains(&run.id)).then_some(run.id));
    }
    roster::require_role(ctx, &[Role::Lead], "submit plans", |violation| violation.on_run(&runs[0]));
    runs.iter().for_each(|run| runs::imply(ctx, run));
    let mut earlier: Vec<_> = runs.iter().filter_map(|id| runs::get(&ctx.state, id)?.plan_review(&ctx.state)).collect();
    earlier.dedup_by(|a, b| a.id == b.id);
    let id = earlier.first().map_or_else(|| reviews::new_plan_id(&ctx.state), |review| review.subject.id().into());
    earlier.iter().for_each(|review| reviews::check_round(ctx, &review.subject));
    let Plan { text, labels, digest, original_at, .. } = plan;
    let revision = reviews::thread(&ctx.state, &id).rounds + 1;
    ctx.emit(
        Fact::PlanSubmitted { plan: id.clone(), revision, runs: runs.clone(), digest, original_at },
        Content::text(text),
    );
    let by_file = ctx.origin() != Origin::Command;
    // A plan saved into the slot takes the place of the one that was there.
    let displaced = reviews::shown_request(&ctx.state, Lane::Plan).filter(|_| by_file);
    for review in earlier.iter().chain(&displaced) {
        if let Some(review) = reviews::get(&ctx.state, &review.id) {
            reviews::withdraw(ctx, &review);
        }
    }
    let request =
        Request { reviewer, runs: runs.clone(), labels, original_at, ..Request::new(Subject::Plan(id), ctx.me()) };
    let review = reviews::request(ctx, request);
    if let Some(review) = reviews::get(&ctx.state, &review).filter(|_| by_file) {
        reviews::start(ctx, &review);
    }
    reviews::advance(ctx);
    runs.iter().for_each(|run| runs::start(ctx, run));
    Ok(())
}

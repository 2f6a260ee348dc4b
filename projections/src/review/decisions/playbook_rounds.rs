//! Opening a round on a playbook, and archiving one.

use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::state::State;
use crate::kernel::transition::Circumstance;
use crate::review::independence::{self, Workers};
use crate::review::playbooks::{self, Playbook, TOKEN};
use crate::review::rounds::{self, Subject};
use crate::team::conventions::Conventions;
use crate::team::roster;
use daicho_journal::{AgentId, Content, Fact, Role, digest};

/// What a playbook's file says, as far as the rules go.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    pub path: String,
    /// A digest of the goal and the subtasks' texts.
    pub goal: String,
    pub items: Vec<String>,
    /// The subtasks, and the phases that have none, each with its executor.
    pub parts: Vec<(String, Option<String>)>,
    /// The executors of the work, which leaves out the review itself.
    pub executors: Vec<String>,
    /// Whether any subtask says that it is code work, and the items that such subtasks stand for.
    pub coding: bool,
    pub coding_items: Vec<u32>,
    /// The phases that must be done first, and are not.
    pub unfinished: Vec<String>,
}

pub struct PlaybookRequest<'a> {
    pub outline: &'a Outline,
    pub reviewer: Option<&'a str>,
    pub token: &'a str,
    /// Whether there is no longer a file at a path.
    pub is_gone: &'a dyn Fn(&str) -> bool,
    /// The brief's text, for a reviewer and a round number.
    pub brief: &'a dyn Fn(&AgentId, u32) -> String,
}

/// The path under which this work was reviewed before: one with the same goal and subtasks, or one that is gone and
/// had most of its items. A path that has rounds of its own gives way only to a higher count of failures.
fn former_path(state: &State<'_>, request: &PlaybookRequest<'_>) -> Option<String> {
    let Outline { path, goal, items, .. } = request.outline;
    let is_same_work = |other: &Playbook| {
        let shares_items = || {
            let brief = other.brief(state).text.unwrap_or_default();
            2 * items.iter().filter(|item| brief.contains(item.as_str())).count() > items.len()
        };
        let same_goal = other.round(state).is_some_and(|round| round.revision.goal.as_ref() == Some(goal));
        other.path != *path && (same_goal || ((request.is_gone)(&other.path) && shares_items()))
    };
    let failures = |playbook: &Playbook| rounds::thread(state, &playbook.subject()).rejections;
    let own = playbooks::get(state, path).map(|own| failures(&own));
    let former = playbooks::all(state).into_iter().filter(is_same_work).max_by_key(failures)?;
    (Some(failures(&former)) > own).then_some(former.path)
}

/// Everyone who has worked on a playbook: its executors, the lead, and whoever submits it, unless that is a reviewer.
fn workers(ctx: &DecisionContext<'_>, outline: &Outline) -> Workers {
    let (team, me) = (&ctx.team, ctx.me());
    let reviews = me.as_str() == Conventions::of(team).playbook_reviewer
        || team.with_role(Role::Reviewer).any(|name| *name == me);
    let authors =
        (!reviews).then_some(me).into_iter().chain([team.first(Role::Lead)]).filter(|name| !name.is_operator());
    let names: Vec<AgentId> = authors.chain(outline.executors.iter().filter_map(|name| name.parse().ok())).collect();
    Workers::of(&ctx.state, team, &Subject::Playbook(outline.path.clone())).and(team, &names)
}

pub fn open_playbook_round(ctx: &mut DecisionContext<'_>, request: &PlaybookRequest<'_>) -> Decided<()> {
    let Outline { path, goal, items, unfinished, .. } = request.outline;
    if items.is_empty() {
        return Err(Rejection::invalid(
            ErrorCode::NoGoal,
            format!("{path} has no `done_when` item to review"),
            "add them under `## goal`",
        ));
    }
    let chosen = request.reviewer.map(|name| roster::find(&ctx.team, name)).transpose()?;
    if let Some(from) = former_path(&ctx.state, request) {
        ctx.emit_as_system(Fact::PlaybookMoved { playbook: path.clone(), from });
    }
    let (subject, workers) = (Subject::Playbook(path.clone()), workers(ctx, request.outline));
    let reviewer = chosen.unwrap_or_else(|| independence::usual_reviewer(&ctx.state, &ctx.team, &subject, &workers));
    let round = rounds::thread(&ctx.state, &subject).rounds + 1;
    let content = Content {
        fields: vec![(TOKEN.into(), request.token.into())],
        ..Content::text((request.brief)(&reviewer, round))
    };
    let fact = Fact::PlaybookSubmitted {
        playbook: path.clone(),
        round,
        reviewer,
        workers: std::collections::BTreeSet::from_iter(workers.names().cloned()).into_iter().collect(),
        items: items.len() as u32,
        goal: goal.clone(),
        token: digest(request.token.as_bytes()),
    };
    let circumstances =
        Vec::from_iter((!unfinished.is_empty()).then(|| Circumstance::UnfinishedPhases(unfinished.clone())));
    ctx.emit_under(&circumstances, fact, content);
    Ok(())
}

/// `tree` is a digest of the work tree now.
pub fn archive_playbook(ctx: &mut DecisionContext<'_>, outline: &Outline, tree: &str, to: &str) {
    let present = Circumstance::PresentRevision { goal: outline.goal.clone(), tree: tree.into() };
    ctx.emit_under(&[present], Fact::PlaybookArchived { playbook: outline.path.clone(), to: to.into() }, Content::NONE);
}

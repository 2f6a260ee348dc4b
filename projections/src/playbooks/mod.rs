//! The independent review of a playbook: rounds, the reviewer's own evidence, the verdict, and archiving.
//!
//! Nothing that the author writes into the playbook counts here. Only events do.

mod evidence;
mod verdict;

pub use evidence::{Trial, record_evidence};
pub use verdict::{Judgement, Objection, judge};

use crate::rules::Rule;
use crate::state::Stored;
use crate::{Decided, DecisionContext, Rejection, Stamp, State, Violation, inbox, roster};
use daicho_journal::{AgentId, Content, Event, EvidenceKind, Fact, Role, Seq, Verdict, digest};
use serde::{Deserialize, Serialize};

/// The name of the persona that reviews, in a team that has one.
const USUAL_REVIEWER: &str = "playbook_reviewer";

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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evidence {
    pub seq: Seq,
    pub by: AgentId,
    /// From 1; none for the goal's summary.
    pub item: Option<u32>,
    pub kind: Option<EvidenceKind>,
    pub passed: bool,
}

/// A playbook's latest round.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Round {
    pub playbook: String,
    pub number: u32,
    pub reviewer: AgentId,
    pub workers: Vec<AgentId>,
    pub items: u32,
    pub goal: String,
    token: String,
    pub opened: Stamp,
    /// The work tree as the latest evidence left it, and the evidence that was gathered since anything else changed it.
    tree: Option<String>,
    pub evidence: Vec<Evidence>,
    /// Whether a reviewer's command has changed a file that was there when the round opened.
    altered: bool,
    pub verdict: Option<Verdict>,
    /// The file that the verdict was read from, which is no part of the work.
    pub verdict_file: Option<String>,
    /// Failed rounds in a row.
    pub failures: u32,
}

impl Stored for Round {
    const TABLE: &str = "playbook";
}

/// The playbook of a round that awaits its verdict.
#[derive(Clone, Serialize, Deserialize)]
struct Awaiting(String);

impl Stored for Awaiting {
    const TABLE: &str = "open-playbook";
}

/// The path that an archived playbook was reviewed under, by either of its paths.
#[derive(Clone, Serialize, Deserialize)]
struct Archived(String);

impl Stored for Archived {
    const TABLE: &str = "archived-playbook";
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    match &event.fact {
        Fact::PlaybookSubmitted { playbook, round, reviewer, workers, items, goal, token } => {
            let earlier = latest(state, playbook).filter(|_| !event.actor.name.is_operator());
            let round = Round {
                playbook: playbook.clone(),
                number: *round,
                reviewer: reviewer.clone(),
                workers: workers.clone(),
                items: *items,
                goal: goal.clone(),
                token: token.clone(),
                opened: Stamp::of(event),
                tree: None,
                evidence: Vec::new(),
                altered: false,
                verdict: None,
                verdict_file: None,
                failures: earlier.map_or(0, |earlier| earlier.failures),
            };
            state.put(playbook, &round);
            state.put(playbook, &Awaiting(playbook.clone()));
        }
        Fact::EvidenceRecorded { playbook, item, kind, passed, altered, tree_before, tree, .. } => {
            state.change(playbook, |round: &mut Round| {
                if round.tree.replace(tree.clone()).as_ref() != Some(tree_before) {
                    round.evidence.clear();
                }
                round.altered |= altered;
                let by = event.actor.name.clone();
                round.evidence.retain(|earlier| (&earlier.by, earlier.item, earlier.kind) != (&by, *item, *kind));
                round.evidence.push(Evidence { seq: event.seq, by, item: *item, kind: *kind, passed: *passed });
            })
        }
        Fact::PlaybookJudged { playbook, verdict, goal, tree, verdict_file, .. } => {
            state.change(playbook, |round: &mut Round| {
                (round.verdict, round.goal, round.tree) = (Some(*verdict), goal.clone(), Some(tree.clone()));
                round.verdict_file.clone_from(verdict_file);
                round.failures = if *verdict == Verdict::Ok { 0 } else { round.failures + 1 };
            });
            state.remove::<Awaiting>(playbook);
        }
        Fact::PlaybookArchived { playbook, to } => {
            [playbook, to].iter().for_each(|path| state.put(path, &Archived(playbook.clone())));
            state.remove::<Round>(playbook);
            state.remove::<Awaiting>(playbook);
        }
        _ => {}
    }
}

pub fn latest(state: &State<'_>, playbook: &str) -> Option<Round> {
    state.get(playbook)
}

/// The path under which the playbook at `path` has been reviewed, also if it has been archived since.
pub fn reviewed_as(state: &State<'_>, path: &str) -> Option<String> {
    latest(state, path).map(|round| round.playbook).or_else(|| state.get(path).map(|Archived(before)| before))
}

pub fn awaiting(state: &State<'_>) -> Vec<Round> {
    state.scan("").iter().filter_map(|Awaiting(playbook)| latest(state, playbook)).collect()
}

/// The files that the latest verdicts were read from.
pub fn verdict_files(state: &State<'_>) -> Vec<String> {
    state.scan::<Round>("").into_iter().filter_map(|round| round.verdict_file).collect()
}

fn refusal(rule: Rule, message: String, hint: impl Into<String>) -> Rejection {
    Rejection::Refused(vec![Violation::new(rule.as_str(), message, hint)])
}

/// The open round that a token belongs to.
pub fn round_of(state: &State<'_>, token: Option<&str>) -> Decided<Round> {
    let hint = "use the token of the latest brief; `daicho playbook review FILE` opens a new round";
    let Some(token) = token else {
        return Err(refusal(Rule::IndependentReview, "the round's `--token` is missing".into(), hint));
    };
    let round = awaiting(state).into_iter().find(|round| round.token == digest(token.as_bytes()));
    round.ok_or_else(|| refusal(Rule::IndependentReview, "that token belongs to no open round".into(), hint))
}

fn check_independence(
    ctx: &mut DecisionContext<'_>,
    name: &AgentId,
    workers: &[AgentId],
    playbook: &str,
    hint: String,
) {
    if workers.contains(name) {
        ctx.violation(Rule::SelfReview, |rule| {
            Violation::new(rule, format!("{name} did work on {playbook}, and cannot review it"), hint)
        });
    }
}

/// The round that the actor may give evidence or a verdict in.
pub fn admit(ctx: &mut DecisionContext<'_>, token: Option<&str>) -> Decided<Round> {
    let round = round_of(&ctx.state, token)?;
    check_independence(
        ctx,
        &ctx.me(),
        &round.workers,
        &round.playbook,
        format!("the reviewer runs this, with `--as {}`", round.reviewer),
    );
    Ok(round)
}

/// Opens the next round. `brief` gives its text for a reviewer and a round number.
pub fn open_round(
    ctx: &mut DecisionContext<'_>,
    outline: &Outline,
    reviewer: Option<&str>,
    token: &str,
    brief: impl FnOnce(&AgentId, u32) -> String,
) -> Decided<()> {
    let (path, me) = (&outline.path, ctx.me());
    if outline.items.is_empty() {
        return Err(Rejection::invalid(
            "no_goal",
            format!("{path} has no `done_when` item to review"),
            "add them under `## goal`",
        ));
    }
    if !outline.unfinished.is_empty() {
        let message = format!("these phases of {path} are not done: {}", outline.unfinished.join(", "));
        ctx.violation(Rule::IndependentReview, |rule| {
            Violation::new(rule, message, "finish them: tick each subtask, and set the phase's status to done")
        });
    }
    let earlier = latest(&ctx.state, path);
    if let Some(earlier) =
        earlier.as_ref().filter(|earlier| earlier.failures >= ctx.team.review_rounds && !me.is_operator())
    {
        let message = format!("{path} has failed {} reviews in a row, which is the limit", earlier.failures);
        ctx.violation(Rule::RoundLimit, |rule| {
            Violation::new(
                rule,
                message,
                format!("wait for the operator, who goes on with: daicho playbook review {path} --as operator"),
            )
        });
    }
    let is_reviewer = |name: &AgentId| {
        name.as_str() == USUAL_REVIEWER || ctx.team.agent(name).is_some_and(|agent| agent.role == Role::Reviewer)
    };
    let author = Some(me)
        .filter(|me| !is_reviewer(me))
        .into_iter()
        .chain([ctx.team.first(Role::Lead)])
        .filter(|name| !name.is_operator());
    let executors = outline.executors.iter().filter_map(|name| name.parse().ok());
    let mut workers: Vec<AgentId> =
        author.chain(executors).chain(earlier.iter().flat_map(|earlier| earlier.workers.clone())).collect();
    workers.sort();
    workers.dedup();
    let usual = roster::find(&ctx.team, USUAL_REVIEWER).into_iter().chain(ctx.team.with_role(Role::Reviewer).cloned());
    let usual = { usual }.find(|name| !workers.contains(name)).unwrap_or_else(AgentId::operator);
    let reviewer = reviewer.map_or(Ok(usual), |name| roster::find(&ctx.team, name))?;
    check_independence(ctx, &reviewer, &workers, path, "name another with `--reviewer`".into());
    let round = earlier.map_or(1, |earlier| earlier.number + 1);
    let (text, items) = (brief(&reviewer, round), outline.items.len() as u32);
    let (playbook, goal, token) = (path.clone(), outline.goal.clone(), digest(token.as_bytes()));
    ctx.emit(Fact::PlaybookSubmitted { playbook, round, reviewer, workers, items, goal, token }, Content::text(text));
    Ok(())
}

/// Sends the latest round's brief to a reviewer in another pane, who cannot see the actor's output.
pub fn send_brief(ctx: &mut DecisionContext<'_>, playbook: &str) {
    let is_elsewhere =
        |round: &Round| ctx.team.host_of(&round.reviewer).is_none_or(|host| host.name != *ctx.actor.process());
    if let Some(round) = latest(&ctx.state, playbook).filter(is_elsewhere) {
        let brief = ctx.state.content(round.opened.seq).text.unwrap_or_default();
        inbox::tell(ctx, &round.reviewer, "review_brief", None, brief);
    }
}

/// Archiving needs a PASS for the playbook and the work tree as they are now.
pub fn archive(ctx: &mut DecisionContext<'_>, outline: &Outline, tree: &str, to: &str) -> Decided<()> {
    let path = &outline.path;
    let lack = match latest(&ctx.state, path) {
        Some(round) if round.verdict != Some(Verdict::Ok) => {
            Some(format!("round {} of its review has not passed", round.number))
        }
        Some(round) if round.goal != outline.goal => {
            Some("its goal or its subtasks have changed since its PASS".into())
        }
        Some(round) if round.tree.as_deref() != Some(tree) => Some("the work tree has changed since its PASS".into()),
        Some(_) => None,
        None => Some("no review of it is on record, whatever its `reviewed` says".into()),
    };
    if let Some(lack) = lack {
        ctx.violation(Rule::ArchiveReview, |rule| {
            Violation::new(rule, format!("{path} cannot be archived: {lack}"), format!("daicho playbook review {path}"))
        });
    }
    ctx.emit(Fact::PlaybookArchived { playbook: path.clone(), to: to.into() }, Content::NONE);
    Ok(())
}

fn tell(
    ctx: &mut DecisionContext<'_>,
    to: &AgentId,
    kind: &str,
    phrase: &str,
    values: &[(&str, &dyn std::fmt::Display)],
) {
    let text = ctx.say(phrase, values);
    inbox::tell(ctx, to, kind, None, text);
}

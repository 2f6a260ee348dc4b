//! Changes to the team's own rules and instructions: who proposes them, who approves them, and their record.

use crate::rules::Rule;
use crate::state::Stored;
use crate::turn::require_text;
use crate::{Decided, DecisionContext, Rejection, Stamp, State, Violation, gates, roster};
use daicho_journal::{AgentId, Content, Event, Fact, Role, Seq, Team};
use serde::{Deserialize, Serialize};

const PROPOSER: &str = "protocol-team/protocol-architect";
const INSTRUCTOR: &str = "protocol-team/prompt-optimizer";

/// The proposal that awaits a decision. A new one replaces it, and any change of configuration ends it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Proposal {
    pub made: Stamp,
    team: Team,
}

impl Stored for Proposal {
    const TABLE: &str = "proposal";
}

/// The latest standing instruction for a role.
#[derive(Clone, Serialize, Deserialize)]
struct Instruction(Seq);

impl Stored for Instruction {
    const TABLE: &str = "instruction";
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    match &event.fact {
        Fact::ConfigProposed { team } => state.put("", &Proposal { made: Stamp::of(event), team: Team::clone(team) }),
        Fact::TeamConfigured { .. } | Fact::ConfigRejected { .. } => state.remove::<Proposal>(""),
        Fact::InstructionsUpdated { roles, paths } if paths.is_empty() => {
            roles.iter().for_each(|role| state.put(role, &Instruction(event.seq)))
        }
        _ => {}
    }
}

pub fn proposal(state: &State<'_>) -> Option<Proposal> {
    state.get("")
}

fn require_proposal(state: &State<'_>) -> Decided<Proposal> {
    proposal(state).ok_or_else(|| {
        Rejection::invalid("no_proposal", "no change is proposed", "edit daicho.yaml, then: daicho config propose")
    })
}

fn require_steward(ctx: &mut DecisionContext<'_>, rule: Rule, steward: &str, deed: &str, command: &str) {
    let me = ctx.me();
    if !me.is_operator() && !gates::fits(steward, me.as_str()) {
        ctx.violation(rule, |rule| {
            Violation::new(
                rule,
                format!("only {steward} may {deed}, not {me}"),
                format!("daicho {command} --as {steward}"),
            )
        });
    }
}

pub fn propose(ctx: &mut DecisionContext<'_>, team: Team, text: &str) -> Decided<()> {
    if *ctx.team == team {
        return Err(Rejection::invalid(
            "no_change",
            "the proposal changes nothing",
            "edit daicho.yaml first, or name another file",
        ));
    }
    require_steward(ctx, Rule::ConfigApproval, PROPOSER, "propose a change of rules", "config propose");
    ctx.emit(Fact::ConfigProposed { team: Box::new(team) }, Content::text(text));
    Ok(())
}

fn require_approver(ctx: &mut DecisionContext<'_>, proposal: &Proposal) {
    roster::require_own_role(ctx, &[Role::Lead, Role::Manager], "decide on a change of rules", |violation| violation);
    let me = ctx.me();
    if proposal.made.by == me && !me.is_operator() {
        ctx.violation(Rule::SelfReview, |rule| {
            Violation::new(rule, format!("{me} cannot decide on its own proposal"), "ask the operator")
        });
    }
}

/// Whether the actor may put `team` into effect.
pub(crate) fn check_change(ctx: &mut DecisionContext<'_>, team: &Team) {
    if let Some(proposal) = proposal(&ctx.state).filter(|proposal| proposal.team == *team) {
        return require_approver(ctx, &proposal);
    }
    if !Rule::ConfigApproval.is_on(&ctx.team) {
        return roster::require_role(ctx, &[Role::Manager], "change the team's rules", |violation| violation);
    }
    roster::require_own_role(ctx, &[Role::Lead, Role::Manager], "change the team's configuration", |violation| {
        violation
    });
    let rules = |team: &Team| (team.rules.clone(), team.other_rules, team.review_rounds, team.gates.clone());
    if rules(team) != rules(&ctx.team) && !ctx.actor.name.is_operator() {
        let hint = format!(
            "daicho config propose --as {PROPOSER}, and then: daicho config approve. The human may add `--as operator`"
        );
        ctx.violation(Rule::ConfigApproval, |rule| {
            Violation::new(rule, "this change of rules has not been proposed".into(), hint)
        });
    }
}

pub fn approve(ctx: &mut DecisionContext<'_>) -> Decided<()> {
    let proposal = require_proposal(&ctx.state)?;
    let text = ctx.state.content(proposal.made.seq).text.unwrap_or_default();
    roster::configure(ctx, proposal.team, &text)
}

pub fn reject(ctx: &mut DecisionContext<'_>, reason: Content) -> Decided<()> {
    let proposal = require_proposal(&ctx.state)?;
    require_approver(ctx, &proposal);
    ctx.emit(Fact::ConfigRejected { proposal: proposal.made.seq }, reason);
    Ok(())
}

/// Records an update of instructions: in the files at `paths`, or with none, a standing text that `next` shows.
pub fn update_instructions(
    ctx: &mut DecisionContext<'_>,
    roles: Vec<String>,
    paths: Vec<String>,
    content: Content,
) -> Decided<()> {
    if paths.is_empty() {
        require_text("the instruction", content.text.as_deref(), "daicho config instruct --role ROLE \"TEXT\"")?;
    }
    require_steward(
        ctx,
        Rule::InstructionUpdates,
        INSTRUCTOR,
        "update instructions",
        "config instruct --role ROLE \"TEXT\"",
    );
    if roles.is_empty() && !ctx.actor.name.is_operator() {
        ctx.violation(Rule::InstructionUpdates, |rule| {
            Violation::new(rule, "an update of instructions must name its roles".into(), "add `--role ROLE`")
        });
    }
    ctx.emit(Fact::InstructionsUpdated { roles, paths }, content);
    Ok(())
}

pub fn instruction(state: &State<'_>, agent: &AgentId) -> Option<String> {
    state.content(state.get::<Instruction>(agent)?.0).text
}

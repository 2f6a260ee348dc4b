//! Changes to the team's own rules and instructions: who proposes them, who approves them, and their record.

use crate::rules::Rule;
use crate::state::Stored;
use crate::turn::require_text;
use crate::{Breach, Decided, Rejection, Stamp, State, Turn, gates, roster};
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

fn require_steward(turn: &mut Turn<'_>, rule: Rule, steward: &str, deed: &str, command: &str) {
    let me = turn.me();
    if !me.is_operator() && !gates::fits(steward, me.as_str()) {
        turn.breach(rule, |rule| {
            Breach::new(
                rule,
                format!("only {steward} may {deed}, not {me}"),
                format!("daicho {command} --as {steward}"),
            )
        });
    }
}

pub fn propose(turn: &mut Turn<'_>, team: Team, text: &str) -> Decided<()> {
    if *turn.team == team {
        return Err(Rejection::invalid(
            "no_change",
            "the proposal changes nothing",
            "edit daicho.yaml first, or name another file",
        ));
    }
    require_steward(turn, Rule::ConfigApproval, PROPOSER, "propose a change of rules", "config propose");
    turn.emit(Fact::ConfigProposed { team: Box::new(team) }, Content::text(text));
    Ok(())
}

fn require_approver(turn: &mut Turn<'_>, proposal: &Proposal) {
    roster::require_own_role(turn, &[Role::Lead, Role::Manager], "decide on a change of rules", |breach| breach);
    let me = turn.me();
    if proposal.made.by == me && !me.is_operator() {
        turn.breach(Rule::SelfReview, |rule| {
            Breach::new(rule, format!("{me} cannot decide on its own proposal"), "ask the operator")
        });
    }
}

/// Whether the actor may put `team` into effect.
pub(crate) fn check_change(turn: &mut Turn<'_>, team: &Team) {
    if let Some(proposal) = proposal(&turn.state).filter(|proposal| proposal.team == *team) {
        return require_approver(turn, &proposal);
    }
    if !Rule::ConfigApproval.is_on(&turn.team) {
        return roster::require_role(turn, &[Role::Manager], "change the team's rules", |breach| breach);
    }
    roster::require_own_role(turn, &[Role::Lead, Role::Manager], "change the team's configuration", |breach| breach);
    let rules = |team: &Team| (team.rules.clone(), team.other_rules, team.review_rounds, team.gates.clone());
    if rules(team) != rules(&turn.team) && !turn.actor.name.is_operator() {
        let hint = format!(
            "daicho config propose --as {PROPOSER}, and then: daicho config approve. The human may add `--as operator`"
        );
        turn.breach(Rule::ConfigApproval, |rule| {
            Breach::new(rule, "this change of rules has not been proposed".into(), hint)
        });
    }
}

pub fn approve(turn: &mut Turn<'_>) -> Decided<()> {
    let proposal = require_proposal(&turn.state)?;
    let text = turn.state.content(proposal.made.seq).text.unwrap_or_default();
    roster::configure(turn, proposal.team, &text)
}

pub fn reject(turn: &mut Turn<'_>, reason: Content) -> Decided<()> {
    let proposal = require_proposal(&turn.state)?;
    require_approver(turn, &proposal);
    turn.emit(Fact::ConfigRejected { proposal: proposal.made.seq }, reason);
    Ok(())
}

/// Records an update of instructions: in the files at `paths`, or with none, a standing text that `next` shows.
pub fn update_instructions(
    turn: &mut Turn<'_>,
    roles: Vec<String>,
    paths: Vec<String>,
    content: Content,
) -> Decided<()> {
    if paths.is_empty() {
        require_text("the instruction", content.text.as_deref(), "daicho config instruct --role ROLE \"TEXT\"")?;
    }
    require_steward(
        turn,
        Rule::InstructionUpdates,
        INSTRUCTOR,
        "update instructions",
        "config instruct --role ROLE \"TEXT\"",
    );
    if roles.is_empty() && !turn.actor.name.is_operator() {
        turn.breach(Rule::InstructionUpdates, |rule| {
            Breach::new(rule, "an update of instructions must name its roles".into(), "add `--role ROLE`")
        });
    }
    turn.emit(Fact::InstructionsUpdated { roles, paths }, content);
    Ok(())
}

pub fn instruction(state: &State<'_>, agent: &AgentId) -> Option<String> {
    state.content(state.get::<Instruction>(agent)?.0).text
}

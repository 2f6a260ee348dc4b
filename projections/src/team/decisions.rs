//! Changing the team's configuration and its instructions.

use super::proposals::{self, Proposal};
use super::roster;
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection, require_text};
use crate::kernel::state::State;
use daicho_journal::{Content, Fact, Team};

/// Records a configuration, unless that very one is in effect.
pub fn configure(ctx: &mut DecisionContext<'_>, team: Team, text: &str) {
    let same_text = || roster::configuration_text(&ctx.state).as_deref() == Some(text);
    if roster::recorded(&ctx.state).as_ref() != Some(&team) || !same_text() {
        ctx.emit(Fact::TeamConfigured { team: Box::new(team) }, Content::text(text));
    }
}

fn require_proposal(state: &State<'_>) -> Decided<Proposal> {
    proposals::proposal(state).ok_or_else(|| {
        Rejection::invalid(
            ErrorCode::NoProposal,
            "no change is proposed",
            "edit daicho.yaml, then: daicho config propose",
        )
    })
}

pub fn propose(ctx: &mut DecisionContext<'_>, team: Team, text: &str) -> Decided<()> {
    if *ctx.team == team {
        return Err(Rejection::invalid(
            ErrorCode::NoChange,
            "the proposal changes nothing",
            "edit daicho.yaml first, or name another file",
        ));
    }

    ctx.emit(Fact::ConfigProposed { team: Box::new(team) }, Content::text(text));
    Ok(())
}

pub fn approve(ctx: &mut DecisionContext<'_>) -> Decided<()> {
    let proposal = require_proposal(&ctx.state)?;
    let text = ctx.state.content(proposal.made.seq).text.unwrap_or_default();
    configure(ctx, proposal.team, &text);
    Ok(())
}

pub fn reject(ctx: &mut DecisionContext<'_>, reason: Content) -> Decided<()> {
    let proposal = require_proposal(&ctx.state)?;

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
    ctx.emit(Fact::InstructionsUpdated { roles, paths }, content);
    Ok(())
}

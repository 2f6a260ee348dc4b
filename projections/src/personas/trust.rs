//! Trust: a score from 0 to 100 that results move, and without which a persona gets no high-risk work.

use super::{Persona, choice, waves, worn_by};
use crate::rules::Rule;
use crate::{DecisionContext, Violation};
use daicho_journal::{AgentId, Content, Ending, Fact, Quality, Risk, TaskId};

pub const INITIAL: u8 = 50;
pub const NEEDED_FOR_HIGH_RISK: u8 = 30;

pub fn allows(trust: u8, risk: Risk) -> bool {
    risk != Risk::High || trust >= NEEDED_FOR_HIGH_RISK
}

pub fn after(trust: u8, status: Ending, quality: Option<Quality>) -> u8 {
    let change = match (status, quality) {
        (Ending::Failure, _) => -10,
        (Ending::Success, Some(Quality::Green)) => 5,
        (Ending::Success, Some(Quality::Yellow)) => 2,
        _ => 0,
    };
    trust.saturating_add_signed(change).min(100)
}

pub fn set(ctx: &mut DecisionContext<'_>, persona: &Persona, trust: u8) {
    ctx.emit(Fact::TrustChanged { persona: persona.id.clone(), trust }, Content::NONE);
}

pub fn require(ctx: &mut DecisionContext<'_>, persona: &Persona, risk: Risk, task: Option<&TaskId>) {
    let (id, trust) = (&persona.id, persona.profile.trust);
    if !allows(trust, risk) {
        let message = format!("{id} has trust {trust}, and high-risk work needs {NEEDED_FOR_HIGH_RISK}");
        let hint = "choose another: daicho persona select --domain DOMAIN --risk high";
        ctx.violation(Rule::Trust, |rule| Violation { task: task.cloned(), ..Violation::new(rule, message, hint) });
    }
}

pub(crate) fn check_assignment(ctx: &mut DecisionContext<'_>, task: &TaskId, assignee: &AgentId) {
    let Some(placed) = waves::get(&ctx.state, task) else { return };
    if let Some(persona) = worn_by(&ctx.state, &ctx.team, assignee).and_then(|id| super::get(&ctx.state, &id)) {
        require(ctx, &persona, placed.risk, Some(task));
    } else if ctx.team.host.as_ref() == Some(assignee) && placed.risk == Risk::High {
        // The host does the work as the persona that selection gives.
        let choice = choice::for_task(&ctx.state, &placed);
        if choice.persona.is_none() && !choice.reasons.is_empty() {
            let message = format!("no persona is trusted with {task}\n{}", choice.reasons.join("\n"));
            let hint = "write one that lists the domain and is trusted, then: daicho persona add FILE";
            ctx.violation(Rule::Trust, |rule| Violation::new(rule, message, hint).on_task(task));
        }
    }
}

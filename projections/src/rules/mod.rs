//! The rules. Each is a function of the state and one event, and `table` says which events and entry paths it holds
//! for. Every emitted event is judged here, and so can every stored one be.

mod authority;
mod configuration;
pub mod gates;
mod handing_out;
mod landing;
mod output_conflict;
mod playbook_review;
mod protocol;
mod reviewing;
mod spending;
mod table;

use crate::kernel::context::DecisionContext;
use crate::kernel::stamp::Origin;
use crate::kernel::state::State;
use crate::kernel::transition::{Ruling, Transition};
use crate::kernel::violation::{Rule, Violation};
use crate::personas::Persona;
use crate::rules::table::{Force, Row, TABLE};
use crate::team::conventions::Conventions;
use crate::team::roster;
use daicho_journal::{Actor, AgentId, Content, Event, Fact, Mode, Risk, Seq, Team, Via};
use strum::VariantArray;

/// Every rule that a team can set, its gates included.
pub fn names(team: &Team) -> Vec<String> {
    Rule::VARIANTS.iter().map(Rule::to_string).chain(team.gates.iter().map(|gate| gate.name.clone())).collect()
}

pub(crate) fn judge(transition: &Transition<'_>) -> Ruling {
    judge_by(TABLE.iter(), transition)
}

fn judge_by(rows: impl Iterator<Item = &'static Row>, transition: &Transition<'_>) -> Ruling {
    let (kind, origin, mut ruling) = (transition.fact().tag(), transition.origin(), Ruling::default());
    for row in rows.filter(|row| row.on.contains(&kind) && row.paths.contains(&origin)) {
        if row.force != Force::Always && row.rule.is_some_and(|rule| !rule.is_on(transition.team)) {
            continue;
        }
        for mut violation in (row.check)(transition) {
            violation.rule = row.rule.map_or(violation.rule, |rule| rule.to_string());
            add(&mut ruling, transition.team, row.force, origin, violation);
        }
    }
    ruling
}

fn add(ruling: &mut Ruling, team: &Team, force: Force, origin: Origin, violation: Violation) {
    let mode = if force == Force::Always { Mode::Refuse } else { team.mode_of(&violation.rule) };
    match (mode, force) {
        (Mode::Off, _) => {}
        (Mode::Refuse, Force::Queue) => ruling.waits = true,
        // What is imported has happened already.
        (Mode::Refuse, Force::AsSet | Force::Always) if origin != Origin::Import => ruling.refusals.push(violation),
        (Mode::Refuse | Mode::Warn, _) => ruling.warnings.push(violation),
    }
}

/// A team as it was, under the rules, gates and routes of `present`.
pub fn under_rules_of(present: &Team, mut past: Team) -> Team {
    for agent in &mut past.agents {
        agent.may_message = present.agent(&agent.name).unwrap_or(agent).may_message.clone();
    }
    past.settings.extend(
        present.settings.get_key_value(Conventions::SECTION).map(|(name, section)| (name.clone(), section.clone())),
    );
    let Team { rules, other_rules, review_rounds, gates, .. } = present.clone();
    Team { rules, other_rules, review_rounds, gates, ..past }
}

/// The rules that would refuse a stored event, given the state before it.
pub fn refusals(state: &State<'_>, team: &Team, event: &Event) -> Vec<Violation> {
    judge(&Transition { state, team, event, circumstances: &[] }).refusals
}

/// The same for a step that `name` might take now.
pub(crate) fn refusals_of_step(state: &State<'_>, team: &Team, name: &AgentId, fact: Fact) -> Vec<Violation> {
    let host = Some(roster::process_of(team, name).clone()).filter(|host| host != name);
    let actor = Actor { name: name.clone(), host, via: Via::Flag };
    let at = chrono::DateTime::UNIX_EPOCH.into();
    refusals(
        state,
        team,
        &Event { seq: Seq::default(), at, actor, source: None, key: None, fact, content: Content::NONE },
    )
}

/// For a script that asks whether a persona may have work of some risk, and names no task.
pub fn check_trust(ctx: &mut DecisionContext<'_>, persona: &Persona, risk: Risk) {
    let mut ruling = Ruling::default();
    if let Some(violation) = handing_out::distrust(persona, risk) {
        add(
            &mut ruling,
            &ctx.team,
            Force::AsSet,
            ctx.origin(),
            Violation { rule: Rule::Trust.to_string(), ..violation },
        );
    }
    ctx.enforce(ruling);
}

/// The table without one of its rows, for the test that each row is needed.
#[cfg(test)]
pub(crate) fn judge_without(row: usize, transition: &Transition<'_>) -> Ruling {
    judge_by(TABLE.iter().enumerate().filter(|(index, _)| *index != row).map(|(_, row)| row), transition)
}

#[cfg(test)]
pub(crate) const ROWS: usize = TABLE.len();

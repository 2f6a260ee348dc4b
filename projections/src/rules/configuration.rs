//! Rules on changes to the team's configuration and instructions.

use super::authority;
use crate::kernel::action::Action;
use crate::kernel::transition::Transition;
use crate::kernel::violation::{Rule, Violation};
use crate::team::actors;
use crate::team::conventions::Conventions;
use crate::team::proposals::{self, Proposal};
use crate::team::roster::{self, DIRECTORS};
use daicho_journal::{AgentId, Fact, Kind, Role, Team};

/// The new configuration, unless it is the team's first, or daicho's own update of a default.
fn change<'a>(t: &'a Transition<'_>) -> Option<&'a Team> {
    let Fact::TeamConfigured { team } = t.fact() else { return None };
    (roster::recorded(t.state).is_some() && !t.me().is_system()).then_some(team)
}

/// The proposal that this event approves or rejects.
fn decided(t: &Transition<'_>) -> Option<Proposal> {
    proposals::proposal(t.state)
        .filter(|proposal| t.fact().tag() == Kind::ConfigRejected || change(t) == Some(&proposal.team))
}

pub(super) fn role_is_needed(t: &Transition<'_>) -> Vec<Violation> {
    Vec::from_iter(if decided(t).is_some() {
        authority::lacks_role(t, DIRECTORS, "decide on a change of rules", false)
    } else if change(t).is_none() {
        None
    } else if Rule::ConfigApproval.is_on(t.team) {
        authority::lacks_role(t, DIRECTORS, "change the team's configuration", false)
    } else {
        authority::lacks_role(t, &[Role::Manager], "change the team's rules", true)
    })
}

pub(super) fn operator_settings(t: &Transition<'_>) -> Vec<Violation> {
    let changed = change(t).filter(|_| !t.me().is_operator()).map(|new| proposals::reserved_changes(t.team, new));
    let changed = changed.filter(|settings| !settings.is_empty());
    Vec::from_iter(changed.map(|settings| actors::operator_only(&format!("change `{}`", settings.join("`, `")))))
}

pub(super) fn proposer_does_not_decide(t: &Transition<'_>) -> Vec<Violation> {
    let own = decided(t).filter(|proposal| proposal.made.by == *t.me() && !t.me().is_operator());
    Vec::from_iter(
        own.map(|_| Violation::of(format!("{} cannot decide on its own proposal", t.me()), "ask the operator")),
    )
}

/// How the actor gets `command` run by `holder`: itself, if its process speaks for that role.
fn through(t: &Transition<'_>, holder: &str, command: &str) -> String {
    match roster::names(t.team).find(|name| roster::fits(holder, name.as_str())) {
        Some(name) if roster::process_of(t.team, name) == t.actor().process() => {
            format!("daicho {command} --as {name}")
        }
        name => {
            let to = name.cloned().unwrap_or_else(AgentId::operator);
            format!("ask {to}: {}", Action::Send { to: to.clone() })
        }
    }
}

fn reserved_for(t: &Transition<'_>, holder: &str, deed: &str, command: &str) -> Option<Violation> {
    let me = t.me();
    let named = if holder.is_empty() { "the operator" } else { holder };
    (!me.is_operator() && !roster::fits(holder, me.as_str()))
        .then(|| Violation::of(format!("only {named} may {deed}, not {me}"), through(t, holder, command)))
}

pub(super) fn change_is_proposed(t: &Transition<'_>) -> Vec<Violation> {
    let proposer = Conventions::of(t.team).proposer;
    if t.fact().tag() == Kind::ConfigProposed {
        return Vec::from_iter(reserved_for(t, &proposer, "propose a change of rules", "config propose"));
    }
    let rules = |team: &Team| {
        (team.rules.clone(), team.other_rules, team.review_rounds, team.gates.clone(), Conventions::of(team))
    };
    let unproposed = change(t).is_some_and(|new| Some(rules(new)) != roster::recorded(t.state).as_ref().map(rules))
        && decided(t).is_none()
        && !t.me().is_operator();
    let hint = || format!("{}; the lead then approves it", through(t, &proposer, "config propose"));
    Vec::from_iter(unproposed.then(|| Violation::of("this change of rules has not been proposed".into(), hint())))
}

pub(super) fn instructor_updates(t: &Transition<'_>) -> Vec<Violation> {
    let Fact::InstructionsUpdated { roles, .. } = t.fact() else { return Vec::new() };
    let command = "config instruct --role ROLE \"TEXT\"";
    let stranger = reserved_for(t, &Conventions::of(t.team).instructor, "update instructions", command);
    let unnamed = (roles.is_empty() && !t.me().is_operator())
        .then(|| Violation::of("an update of instructions must name its roles".into(), "add `--role ROLE`"));
    stranger.into_iter().chain(unnamed).collect()
}

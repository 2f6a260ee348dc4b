//! The rules on messages, declarations and the team's configuration.

use super::steps::*;
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::Rejection;
use crate::{messaging, team, work};
use daicho_journal::{Content, Fact};
use serde_json::{Value, json};

super::specs![
    an_agent_writes_only_to_those_it_may,
    a_declaration_is_the_actors_own_and_names_the_work,
    only_a_manager_or_an_approved_proposal_changes_the_rules,
    what_runs_a_program_or_lifts_a_check_is_the_operators,
    with_config_approval_only_the_proposer_proposes,
    only_the_instructor_updates_instructions,
    only_the_operator_accepts_a_loss,
    only_the_operator_redacts,
];

fn propose(changes: Value) -> impl Step {
    move |ctx| team::propose(ctx, configuration(&changes), "")
}

fn an_agent_writes_only_to_those_it_may() {
    let mut team = assigned(json!({"/agents/2/may_message": ["lead"]}));
    team.when("worker1", |ctx| messaging::send(ctx, "worker2", "note", "Hi")).then_refused(&["routing"]);
    team.when("worker1", hand_off("T1", "worker2", None)).then_refused(&["routing"]);
    team.when("worker1", |ctx| messaging::send(ctx, "operator", "note", "Hi")).then(&["message.sent"]);
}

fn a_declaration_is_the_actors_own_and_names_the_work() {
    let declare = |role: Option<&'static str>, title: &'static str| {
        let gist = Content { title: Some(title.into()), ..Content::NONE };
        move |ctx: &mut DecisionContext<'_>| work::declare(ctx, None, "implement", (None, role.map(String::from)), gist)
    };
    let mut team = assigned(json!({}));
    team.when("worker1", declare(Some("lead"), "Paging")).then_refused(&["declaration-mismatch"]);
    let memo = "DECLARATION team=lead role=lead task=T1 action=go";
    team.when("worker1", |ctx| work::hand_off(ctx, &task(ctx, "T1"), "worker2", memo, "go", None))
        .then_refused(&["declaration-mismatch"]);
    for (title, warnings) in
        [("T-110", ["declaration-mismatch"].as_slice()), ("T7", &["declaration-mismatch"]), ("OAuth2", &[])]
    {
        team.when("worker1", declare(None, title)).then_warned(warnings);
    }
}

fn only_a_manager_or_an_approved_proposal_changes_the_rules() {
    let (mut team, lenient) = (opened(json!({})), || json!({"/rules/trust": "off"}));
    team.when("lead", configure(lenient())).then_refused(&["authority"]);
    team.given("lead", propose(lenient()));
    team.when("lead", team::approve).then_refused(&["self-review"]);
    team.given("worker1", propose(lenient()));
    team.when("worker2", team::approve).then_refused(&["authority"]);
    team.when("lead", team::approve).then(&["team.configured"]);
}

fn what_runs_a_program_or_lifts_a_check_is_the_operators() {
    let settings = [
        ("/settings/notifier", json!({"alert_command": "touch x"})),
        ("/settings/notifier", json!({"unattended": true})),
        ("/settings/clis", json!({"claude": {"launch": ["sh"]}})),
        ("/settings/code", json!({"checks": {"test": "true"}})),
        ("/settings/playbooks", json!({"ignore": ["**"]})),
        ("/settings/prices", json!({"large": {"input": "0", "output": "0"}})),
        ("/settings/budgets", json!({"day": {"tokens": 1}})),
    ];
    for (section, value) in settings {
        let changes = || json!({"/rules/authority": "off", section: value});
        let mut team = opened(json!({"/rules/authority": "off"}));
        team.when("lead", configure(changes())).then_refused(&["authority"]);
        team.given("worker1", propose(changes()));
        team.when("lead", team::approve).then_refused(&["authority"]);
        assert_eq!(owed(&team, "operator"), ["approve daicho.yaml"]);
        team.when("operator", team::approve).then(&["team.configured"]);
    }
}

fn with_config_approval_only_the_proposer_proposes() {
    let rules = |trust: &str| json!({"/rules/config-approval": "refuse", "/agents/0/acts_as": ["architect"], "/rules/trust": trust});
    let mut team = opened(rules("refuse"));
    let told = team.when("lead", configure(rules("off"))).then_refused(&["config-approval"]);
    assert!(told.contains("daicho config propose --as architect") && !told.contains("--as operator"), "{told}");
    let told = team.when("worker1", propose(rules("off"))).then_refused(&["config-approval"]);
    assert!(!told.contains("--as"), "{told}");
    team.given("lead as architect", propose(rules("off"))).given("lead", team::approve);
}

fn only_the_instructor_updates_instructions() {
    let instruct = |ctx: &mut DecisionContext<'_>| {
        team::update_instructions(ctx, vec!["worker1".into()], Vec::new(), Content::text("Test first"))
    };
    let mut team = opened(json!({"/rules/instruction-updates": "refuse", "/agents/0/acts_as": ["coach"]}));
    team.when("lead", instruct).then_refused(&["instruction-updates"]);
    team.when("lead as coach", instruct).then(&["instructions.updated"]);
}

fn only_the_operator_accepts_a_loss() {
    let mut team = opened(json!({"/rules/authority": "off"}));
    team.when("operator", |ctx: &mut DecisionContext<'_>| crate::work::warn_of_loss(ctx, "Lost".into()))
        .then(&["warning.raised"]);
    let resolve = |ctx: &mut DecisionContext<'_>| {
        crate::work::resolve_warning(ctx, &crate::work::warnings::find(&ctx.state, "W-001")?, Content::NONE)
    };
    let accept = |ctx: &mut DecisionContext<'_>| crate::work::accept_loss(ctx, Vec::new(), "An old backup");
    team.when("lead", resolve).then_refused(&["authority"]);
    team.when("lead", accept).then_refused(&["authority"]);
    team.when("operator", accept).then(&["loss.accepted", "warning.resolved"]);
}

fn only_the_operator_redacts() {
    let redact = |ctx: &mut DecisionContext<'_>| {
        ctx.emit(Fact::ContentRedacted { events: Vec::new() }, Content::NONE);
        Ok(())
    };
    let mut team = opened(json!({"/rules/authority": "off"}));
    team.when("lead", redact).then_refused(&["authority"]);
    team.when("operator", redact).then(&["content.redacted"]);
}

#[test]
fn a_rule_that_is_broken_outside_a_command_lets_nothing_be_stored() {
    let mut team = assigned(json!({}));
    team.ctx.actor.name = "worker1".parse().unwrap();
    cancel("T1")(&mut team.ctx).unwrap();
    assert!(matches!(team.ctx.finish(), Err(Rejection::Refused(_))));
}

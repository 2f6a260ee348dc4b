//! What follows from an event, whichever command led to it.

use super::steps::*;
use crate::kernel::action::Action;
use crate::kernel::rejection::ErrorCode;
use crate::kernel::stamp::Origin;
use crate::queries::activity;
use crate::work;
use crate::work::tasks::Status;
use daicho_journal::{Event, Fact};
use serde_json::json;

fn is_told_to_stop(events: &[Event], agent: &str) -> bool {
    events.iter().any(|event| matches!(&event.fact, Fact::MessageSent { to, r#type, .. } if to.as_str() == agent && r#type == "task_cancelled"))
}

#[test]
fn whoever_loses_a_task_in_hand_is_told_to_stop() {
    let lost_by = |origin: Origin, step: Box<dyn Step>| {
        is_told_to_stop(&assigned(json!({})).when_by(origin, "lead", step).then_accepted().events, "worker1")
    };
    for origin in [Origin::Command, Origin::File] {
        assert!(lost_by(origin, Box::new(assign("T1", "worker2"))));
        assert!(lost_by(origin, Box::new(hand_off("T1", "worker2", None))));
        assert!(lost_by(origin, Box::new(redo("T1", "worker2"))));
        assert!(lost_by(origin, Box::new(cancel("T1"))));
        assert!(lost_by(origin, Box::new(close_run(true))));
    }
    assert!(!lost_by(Origin::Import, Box::new(cancel("T1"))));
}

#[test]
fn work_stops_when_its_prerequisite_fails_after_all() {
    let mut team = assigned(json!({"/rules/result-review": "off"}));
    team.given("lead", create(&["T1"], &[])).given("lead", assign("T2", "worker2"));
    team.when("worker1", report("T1")).then(&[
        "result.reported",
        "result.credited",
        "task.completed",
        "task.unblocked",
        "task.released",
    ]);
    team.given("worker2", claim("T2"));
    assert!(is_told_to_stop(&team.when("reviewer", revise("T1")).then_accepted().events, "worker2"));
    assert_eq!(owed(&team, "worker2"), ["read 1"]);
    team.given("lead", redo("T1", "worker1")).given("worker1", report("T1-2"));
    assert_eq!(owed(&team, "worker2"), ["read 1", "work cmd_001/T2"]);
}

#[test]
fn a_reworded_task_is_not_done_by_its_old_result() {
    let mut team = assigned(json!({}));
    team.given("worker1", report("T1"));
    team.when("lead", reword("T1", "Do\nA")).then(&["task.edited"]);
    team.when("lead", reword("T1", "Do A and B")).then(&["task.edited", "task.returned", "review.withdrawn"]);
    team.when("reviewer", ok("T1.r1")).then_refused(&["verdict-revision"]);
    assert_eq!(owed(&team, "worker1"), ["work cmd_001/T1"]);
    team.given("worker1", hand_off("T1", "reviewer", Some(Status::InReview))).given("reviewer", ok("T1"));
    assert_eq!(task(&team.ctx, "T1").status, Status::InReview);
}

#[test]
fn a_lower_round_limit_asks_the_operator_at_once() {
    let mut team = assigned(json!({}));
    team.given("worker1", report("T1")).given("reviewer", revise("T1"));
    team.when("operator", configure(json!({"/review_rounds": 1}))).then(&[
        "team.configured",
        "review.escalated",
        "message.sent",
    ]);
    assert_eq!(owed(&team, "worker1"), [""; 0]);
    team.given("operator", configure(json!({"/review_rounds": 3})));
    assert_eq!(
        (owed(&team, "worker1"), owed(&team, "operator")),
        (vec!["rework cmd_001/T1".into()], vec!["read 1".into()])
    );
}

#[test]
fn free_work_is_offered_to_workers_only() {
    let mut team = approved(json!({}));
    team.given("lead", create(&[], &[]));
    let offered = |name: &str| activity::free_task(&team.ctx.state, &team.ctx.team, &name.parse().unwrap()).is_some();
    assert_eq!(["worker1", "reviewer", "lead", "operator"].map(offered), [true, false, false, false]);
    team.when("reviewer", |ctx| work::next_to_claim(ctx).map(drop)).then_invalid(ErrorCode::NothingToClaim);
}

#[test]
fn a_printed_command_keeps_a_hostile_path_as_one_word() {
    for path in ["plan/a $(touch HIT).md", "plan/it's \"so\"; `x`\n.md", "--help"] {
        let words = shlex::split(&Action::ReviewPlaybook(path.into()).to_string()).unwrap();
        assert_eq!(words[..3], ["daicho", "playbook", "review"]);
        assert_eq!(words[3..], [if path == "--help" { "./--help" } else { path }]);
    }
}

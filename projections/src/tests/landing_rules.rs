//! The rules on checks, landings and taking an approval back.

use super::steps::*;
use crate::code::{self, Snapshot, changes, settings};
use crate::kernel::context::DecisionContext;
use crate::kernel::testing::Scenario;
use crate::queries::code_steps::{self, CodeStep};
use crate::review;
use crate::work::tasks::Status;
use daicho_journal::{CheckResult, Content, Fact, GitId, Level, ReturnCause, Seq};
use serde_json::{Value, json};

super::specs![
    no_review_and_no_ok_before_the_checks_have_passed,
    a_landing_needs_checks_and_an_independent_ok_for_that_very_tree,
    a_protected_path_needs_the_operator_too,
    done_needs_a_landing_that_was_started_and_nothing_disturbs_it,
    failures_and_conflicts_count_toward_the_round_limit,
    only_an_approver_or_a_lead_takes_an_approval_back,
    code_stays_on_while_work_has_not_landed,
];

const REFUSED: &[&str] = &["result-review"];

fn id(number: u8) -> GitId {
    format!("{number:040}").parse().unwrap()
}

fn with_code(mut changes: Value) -> Value {
    changes["/settings/code"] = json!({"checks": {"test": "make test"}});
    changes
}

fn emit(fact: impl FnOnce(&crate::work::tasks::Task, Seq) -> Fact) -> impl Step {
    move |ctx| {
        let task = task(ctx, "T1");
        ctx.emit(fact(&task, task.result.unwrap()), Content::NONE);
        Ok(())
    }
}

fn report_tree(tree: u8, protected: &'static [&'static str]) -> impl Step {
    move |ctx| {
        report("T1")(ctx)?;
        let (task, protected) = (task(ctx, "T1"), protected.iter().map(|path| (*path).into()).collect());
        let snapshot =
            Snapshot { base: id(100), base_tree: id(0), tree: id(tree), files: 1, summary: String::new(), protected };
        code::report_change(ctx, &task.id, task.result.unwrap(), snapshot);
        Ok(())
    }
}

fn check(tree: u8, exit: i32) -> impl Step {
    move |ctx| {
        let (settings, checks) = (
            settings::versions(&ctx.state).unwrap().commands,
            vec![CheckResult { name: "test".into(), exit: Some(exit), timed_out: false, millis: 1 }],
        );
        emit(|task, result| Fact::ChecksRan {
            run: task.id.run(),
            task: Some(task.id.clone()),
            result: Some(result),
            tree: id(tree),
            settings,
            checks,
        })(ctx)
    }
}

fn start_landing(tree: u8) -> impl Step {
    emit(move |task, result| Fact::LandingStarted {
        task: task.id.clone(),
        result,
        branch: "b".into(),
        parent: id(100),
        parent_tree: id(0),
        commit: Some(id(101)),
        tree: id(tree),
        patch: None,
    })
}

fn finish_landing(commit: u8) -> impl Step {
    move |ctx| {
        let landing =
            changes::get(&ctx.state, &task(ctx, "T1").id).landing.map(|landing| landing.seq).unwrap_or_default();
        emit(|task, _| Fact::ChangeLanded {
            task: task.id.clone(),
            landing,
            branch: "b".into(),
            commit: Some(id(commit)),
        })(ctx)
    }
}

fn reopen() -> impl Step {
    |ctx| review::reopen_task(ctx, &task(ctx, "T1"), "It leaks")
}

fn checked(changes: Value, protected: &'static [&'static str]) -> Scenario {
    let mut team = assigned(with_code(changes));
    team.given("worker1", report_tree(1, protected)).given("daicho", check(1, 0));
    team
}

fn no_review_and_no_ok_before_the_checks_have_passed() {
    let mut team = assigned(with_code(json!({"/other_rules": "warn"})));
    team.when("worker1", report_tree(1, &[])).then(&[
        "result.reported",
        "result.credited",
        "change.reported",
        "task.submitted",
    ]);
    team.when("lead", ask_review("T1", "reviewer")).then_refused(REFUSED);
    team.when("reviewer", ok("T1")).then_refused(REFUSED);
    team.when("daicho", check(1, 2)).then(&["checks.ran", "change.returned", "task.returned"]);
    assert_eq!((owed(&team, "worker1"), owed(&team, "reviewer")), (vec!["rework cmd_001/T1".to_owned()], vec![]));
    team.given("worker1", report_tree(2, &[]));
    team.when("daicho", check(2, 0)).then(&["checks.ran", "review.requested", "review.started"]);
}

fn a_landing_needs_checks_and_an_independent_ok_for_that_very_tree() {
    let mut team = checked(json!({"/rules/self-review": "off", "/rules/authority": "off"}), &[]);
    team.when("daicho", start_landing(1)).then_refused(REFUSED);
    team.given("worker1", ok("T1"));
    assert!(team.when("daicho", start_landing(1)).then_refused(REFUSED).contains("who worked on it"));
    assert_eq!(owed(&team, "lead"), ["pass_gates cmd_001/T1"]);
    team.given("lead", ask_review("T1", "reviewer"))
        .given("reviewer", ok("T1.r2"))
        .given("worker1", report_tree(2, &[]))
        .given("daicho", check(2, 0));
    assert!(team.when("daicho", start_landing(2)).then_refused(REFUSED).contains("has no `ok`"));
    team.given("reviewer", ok("T1.r3"));
    assert!(team.when("daicho", start_landing(3)).then_refused(REFUSED).contains("merged tree"));
    team.given("operator", configure(json!({"/settings/code": {"checks": {"test": "make more"}}})));
    team.when("daicho", start_landing(2)).then_refused(REFUSED);
    team.given("daicho", check(2, 0)).given("reviewer", raise("T1", Level::Warning));
    team.when("daicho", start_landing(2)).then_refused(&["gate-open-warning"]);
    team.given("reviewer", resolve("W-001")).given("daicho", start_landing(2));
}

fn a_protected_path_needs_the_operator_too() {
    let mut team = checked(json!({}), &["check.sh"]);
    team.given("reviewer", ok("T1")).given("reviewer", ok("T1.r2"));
    team.when("daicho", start_landing(1)).then_refused(REFUSED);
    assert!(owed(&team, "operator").contains(&"review cmd_001/T1.r3".to_owned()));
    team.given("operator", ok("T1.r3")).given("daicho", start_landing(1));
}

fn done_needs_a_landing_that_was_started_and_nothing_disturbs_it() {
    let mut team = checked(json!({}), &[]);
    team.given("lead", create(&["T1"], &[])).given("lead", assign("T2", "worker2"));
    team.when("reviewer", ok("T1")).then(&["verdict.given"]);
    let own = task(&team.ctx, "T1");
    assert_eq!(code_steps::of_report(&team.ctx.state, &team.ctx.team, &own), Some(CodeStep::Land(own.id)));
    team.when("operator", close("T1")).then_refused(REFUSED);
    team.when("daicho", finish_landing(101)).then_refused(REFUSED);
    team.given("daicho", start_landing(1));
    team.when("lead", cancel("T1")).then_refused(REFUSED);
    team.when("daicho", finish_landing(102)).then_refused(REFUSED);
    team.when("daicho", finish_landing(101)).then(&[
        "change.landed",
        "task.completed",
        "task.unblocked",
        "task.released",
    ]);
}

fn failures_and_conflicts_count_toward_the_round_limit() {
    let mut team = assigned(with_code(json!({})));
    team.given("worker1", report_tree(1, &[])).given("daicho", check(1, 1));
    team.given("worker1", report_tree(2, &[])).given("daicho", check(2, 0)).given("reviewer", ok("T1"));
    team.given(
        "daicho",
        emit(|task, result| Fact::ChangeReturned { task: task.id.clone(), result, cause: ReturnCause::Conflict }),
    );
    assert_eq!(
        (owed(&team, "worker1"), owed(&team, "operator")),
        (vec![], vec!["read 1".to_owned(), "decide cmd_001/T1.r2".into()])
    );
    team.when("worker1", report_tree(3, &[])).then_refused(&["round-limit"]);
    team.given("operator", revise("T1.r2")).given("worker1", report_tree(3, &[])).given("daicho", check(3, 1));
    assert_eq!(owed(&team, "worker1"), ["rework cmd_001/T1"]);
}

fn only_an_approver_or_a_lead_takes_an_approval_back() {
    let mut team = checked(json!({}), &[]);
    team.given("reviewer", ok("T1"))
        .given("daicho", start_landing(1))
        .given("daicho", finish_landing(101))
        .given("lead", close_run(false));
    team.when("worker2", reopen()).then_refused(&["authority"]);
    team.when("reviewer", reopen()).then(&[
        "task.reopened",
        "run.started",
        "task.returned",
        "run.recounted",
        "persona.evolved",
        "task.released",
    ]);
    team.when("lead", close("T1")).then_refused(REFUSED);
    assert_eq!(
        (task(&team.ctx, "T1").status, owed(&team, "worker1")),
        (Status::Assigned, vec!["rework cmd_001/T1".to_owned()])
    );
}

fn code_stays_on_while_work_has_not_landed() {
    let turn_off = |ctx: &mut DecisionContext<'_>| {
        let mut team = crate::team::roster::team(&ctx.state);
        team.settings.remove("code");
        ctx.emit(Fact::TeamConfigured { team: team.into() }, Content::NONE);
        Ok(())
    };
    let mut team = checked(json!({}), &[]);
    team.when("operator", turn_off).then_refused(REFUSED);
    team.given("lead", cancel("T1"));
    team.when("operator", turn_off).then(&["team.configured"]);
}

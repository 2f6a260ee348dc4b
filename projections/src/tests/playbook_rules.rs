//! The rules on a playbook's review.

use super::steps::*;
use crate::kernel::context::DecisionContext;
use crate::kernel::testing::Scenario;
use crate::review::{self, CheckRequest, CheckRun, Judgement, Objection, Outline, PlaybookRequest};
use daicho_journal::{AgentId, EvidenceKind, Fact, Verdict};
use serde_json::json;

super::specs![
    a_review_waits_for_the_phases,
    a_token_serves_its_reviewer_alone,
    a_pass_needs_evidence_for_every_item,
    failed_evidence_stands_until_the_same_command_passes,
    failed_evidence_gives_way_to_a_reason_that_the_verdict_shows,
    a_renamed_playbook_keeps_its_count,
    an_archive_needs_a_pass_for_this_tree,
];

const PATH: &str = "plan/x.md";

fn outline(path: &str, goal: &str) -> Outline {
    let parts = vec![("p1".into(), Some("worker1".into()))];
    Outline {
        path: path.into(),
        goal: goal.into(),
        items: vec!["It doubles".into()],
        parts,
        executors: vec!["worker1".into()],
        ..Outline::default()
    }
}

/// Every other path is gone.
fn open(outline: Outline) -> impl Step {
    move |ctx| {
        let brief = |_: &AgentId, _| outline.items.join("\n");
        review::open_playbook_round(
            ctx,
            &PlaybookRequest { outline: &outline, reviewer: None, token: "t", is_gone: &|_| true, brief: &brief },
        )
    }
}

fn check(
    item: Option<u32>,
    kind: EvidenceKind,
    command: &'static str,
    exit: i32,
    reason: Option<&'static str>,
) -> impl Step {
    let request = CheckRequest {
        token: Some("t".into()),
        item,
        kind: Some(kind),
        expected: 0,
        replaces_failed: reason.map(String::from),
    };
    move |ctx| {
        review::record_evidence(
            ctx,
            &request,
            CheckRun { command: command.into(), exit: Some(exit), ..CheckRun::default() },
        )
    }
}

fn exists(command: &'static str, exit: i32) -> impl Step {
    check(Some(1), EvidenceKind::Exists, command, exit, None)
}

fn judge(verdict: Verdict) -> impl Step {
    let objection =
        Objection { item: "1".into(), reason: "No".into(), related_subtask: "p1".into(), fix_hint: "Do".into() };
    let objections = Vec::from_iter((verdict == Verdict::Revise).then_some(objection));
    let judgement = Judgement { verdict, objections, classes: Vec::new(), tree: String::new(), tree_without: None };
    move |ctx| review::judge_playbook(ctx, &outline(PATH, "goal"), Some("t"), judgement)
}

/// A round with evidence for the summary.
fn in_review(changes: serde_json::Value) -> Scenario {
    let mut team = opened(changes);
    team.given("lead", open(outline(PATH, "goal")))
        .given("reviewer", check(None, EvidenceKind::Content, "true", 0, None));
    team
}

fn a_review_waits_for_the_phases() {
    let unfinished = Outline { unfinished: vec!["p1".into()], ..outline(PATH, "goal") };
    opened(json!({})).when("lead", open(unfinished)).then_refused(&["independent-review"]);
}

fn a_token_serves_its_reviewer_alone() {
    let mut team = in_review(json!({"/rules/independent-review": "off"}));
    team.when("worker2", exists("true", 0)).then_refused(&["independent-review"]);
    team.when("worker2", judge(Verdict::Ok)).then_refused(&["independent-review"]);
    team.when("worker1", judge(Verdict::Revise)).then_refused(&["self-review", "independent-review"]);
}

fn a_pass_needs_evidence_for_every_item() {
    let mut team = in_review(json!({}));
    team.when("reviewer", judge(Verdict::Ok)).then_refused(&["independent-review"]);
    team.given("reviewer", check(Some(1), EvidenceKind::Syntax, "sh -n a", 0, None));
    let told = team.when("reviewer", judge(Verdict::Ok)).then_refused(&["independent-review"]);
    assert!(told.contains("daicho evidence run --token t --item 1 --kind edge -- COMMAND"), "{told}");
    team.given("reviewer", check(Some(1), EvidenceKind::Run, "sh a", 0, None));
    team.given("reviewer", check(Some(1), EvidenceKind::Edge, "sh a x", 0, None));
    // It has no `exists` evidence.
    team.when("reviewer", judge(Verdict::Ok)).then_warned(&["independent-review"]);
}

fn failed_evidence_stands_until_the_same_command_passes() {
    let mut team = in_review(json!({}));
    team.given("reviewer", exists("test -f a", 1)).given("reviewer", exists("true", 0));
    team.when("reviewer", judge(Verdict::Ok)).then_refused(&["independent-review"]);
    // Neither a FAIL on the same tree nor a new round wipes it out.
    team.given("reviewer", judge(Verdict::Revise)).given("lead", open(outline(PATH, "goal")));
    team.given("reviewer", check(None, EvidenceKind::Content, "true", 0, None)).given("reviewer", exists("true", 0));
    team.when("reviewer", judge(Verdict::Ok)).then_refused(&["independent-review"]);
    team.given("reviewer", exists("test -f a", 0));
    team.when("reviewer", judge(Verdict::Ok)).then(&["playbook.judged", "message.sent"]);
}

fn failed_evidence_gives_way_to_a_reason_that_the_verdict_shows() {
    let mut team = in_review(json!({}));
    team.given("reviewer", exists("test -f a.hs", 1));
    let again = |exit| check(Some(1), EvidenceKind::Exists, "test -f a.sh", exit, Some("A typo"));
    team.when("reviewer", again(1)).then(&["evidence.recorded"]);
    team.when("reviewer", again(0)).then(&["evidence.recorded", "evidence.waived"]);
    let comments = team.when("reviewer", judge(Verdict::Ok)).then_accepted().events.remove(0).content.comments;
    assert!(
        matches!(comments.as_slice(), [only] if only.contains("test -f a.hs") && only.ends_with("A typo")),
        "{comments:?}"
    );
}

fn a_renamed_playbook_keeps_its_count() {
    let mut team = in_review(json!({}));
    team.given("reviewer", judge(Verdict::Revise))
        .given("lead", open(outline(PATH, "goal")))
        .given("reviewer", judge(Verdict::Revise));
    for (path, goal) in [(PATH, "goal"), ("plan/y.md", "goal"), ("plan/y.md", "reworded")] {
        team.when("lead", open(outline(path, goal))).then_refused(&["round-limit"]);
    }
    let other = Outline { items: vec!["It halves".into()], ..outline("plan/z.md", "other") };
    team.when("lead", open(other)).then(&["playbook.submitted", "message.sent"]);
    let events = team.when("operator", open(outline("plan/y.md", "goal"))).then_accepted().events;
    assert!(matches!(events[1].fact, Fact::PlaybookSubmitted { round: 3, .. }), "{events:?}");
}

fn an_archive_needs_a_pass_for_this_tree() {
    let archive = |tree: &'static str| {
        move |ctx: &mut DecisionContext<'_>| {
            review::archive_playbook(ctx, &outline(PATH, "goal"), tree, "plan/archive/x.md");
            Ok(())
        }
    };
    let mut team = in_review(json!({}));
    team.when("lead", archive("")).then_refused(&["archive-review"]);
    team.given("reviewer", exists("test -f a", 0)).given("reviewer", judge(Verdict::Ok));
    team.when("lead", archive("changed")).then_refused(&["archive-review"]);
    team.when("lead", archive("")).then(&["playbook.archived"]);
}

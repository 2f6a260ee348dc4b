//! The wrappers: the old scripts' flags, outputs and exit codes.

use crate::support::harness::{Ran, Scratch, feed, wait_until, words};
use crate::support::tmux::{Notifier, TmuxFixture};
use serde_json::json;
use std::process::Stdio;

const PLAN: &str = "plan_review_request:\n  request_id: req_001  # ours\n  objective: Value it\n";
const SUBMIT: &str = "templates/senior_submit_plan.sh";
const ON_PLAN: &str = "templates/reviewer_finalize.sh --mode plan --output queue/review/reviewer_to_senior.yaml";
pub const ON_RESULT: &str = "templates/reviewer_finalize.sh --mode deliverable --output queue/review/reviewer_to_junior.yaml \
    --data-integrity a --source-traceability b --analytical-validity c --clarity d --risk-disclosure e";

fn wrapped(preset: &str) -> Scratch {
    let team = Scratch::with_preset(preset);
    team.run("install shims").ok();
    team
}

#[test]
fn a_plan_and_its_verdict_go_through_the_scripts_in_their_roles_names() {
    let team = wrapped("bank");
    // Two Codex panes can share one environment, which then does not say who runs a script.
    let mut submit = team.program("bash");
    submit.args([SUBMIT, "--reviewer-pane", "%5"]).env("AGENT_ROLE", "reviewer").env("CODEX_THREAD_ID", "1");
    let ran = feed(&mut submit, format!("{PLAN}\n\n").as_bytes())
        .ok()
        .says("senior_to_reviewer.yaml")
        .says("%5")
        .says("is queued");
    assert!(ran.out.lines().count() == 1 && !ran.out.contains("notified"));
    assert_eq!(team.read("queue/review/senior_to_reviewer.yaml"), PLAN);
    team.script(&format!("{ON_PLAN} --verdict ok --request-id req_404")).exits(3).says("ERROR: no plan was submitted");
    team.script(&format!(
        "{ON_PLAN} --verdict revise --senior-pane %1 --comment 'one\ntwo' --comment --odd --task-id ignored"
    ))
    .ok();
    let response = json!({"verdict": "revise", "comments": ["one two", "--odd"], "suggested_changes": [], "review_id": "plan_001.r1"});
    assert_eq!(team.yaml("queue/review/reviewer_to_senior.yaml")["plan_review_response"], response);
    team.write("plan.yaml", PLAN);
    team.script(&format!("{SUBMIT} --plan-file plan.yaml")).ok();
    assert_eq!(team.read("queue/review/reviewer_to_senior.yaml"), "plan_review_response: null\n");
    team.script(&format!("{ON_PLAN} --verdict ok --request-id req_001 --output else/where.yaml")).ok();
    assert_eq!(team.yaml("else/where.yaml")["plan_review_response"]["request_id"], "req_001");
    let steps: Vec<_> = team.events("--kind plan,verdict").iter().map(|it| json!([it["actor"], it["via"]])).collect();
    assert_eq!(steps, ["senior", "reviewer", "senior", "reviewer"].map(|actor| json!([actor, "shim"])));
}

#[test]
fn a_verdict_on_a_result_has_the_scripts_form() {
    let team = wrapped("bank");
    let request = "review_request:\n  request_id: rev_1\n  task_id: T3\n  junior_id: junior2\n  status: pending_review\n  payload: {summary: Done}\n";
    team.write("queue/review/junior_to_reviewer.yaml", request);
    let ids = "--task-id T3 --junior-id junior2 --verdict ok --request-id";
    team.script(&format!("{ON_RESULT} {ids} rev_2")).exits(3).says("rev_1");
    team.script(&format!(
        "{ON_RESULT} {ids} rev_1 --schema-conformance f --e2e-check g --status final --timestamp noon --suggestion h"
    ))
    .ok();
    let comments = json!({"data_integrity": "a", "schema_conformance": "f", "source_traceability": "b", "analytical_validity": "c", "clarity": "d", "risk_disclosure": "e"});
    let expected = json!({
        "request_type": "deliverable_review_response", "review_type": "deliverable", "request_id": "rev_1", "task_id": "T3",
        "junior_id": "junior2", "verdict": "ok", "comments": comments, "e2e_check": "g", "suggested_changes": ["h"],
        "status": "final", "timestamp": "noon", "review_id": "adhoc/T3.r1",
    });
    assert_eq!(team.yaml("queue/review/reviewer_to_junior.yaml")["review_response"], expected);
    assert_eq!(team.yaml("queue/review/junior_to_reviewer.yaml")["review_request"]["status"], "reviewed");
    assert_eq!(team.status("T3"), "done");
    team.assert_sound();
}

#[test]
fn bad_calls_exit_as_the_scripts_did_and_write_nothing() {
    let team = wrapped("bank");
    team.write("null.yaml", "plan_review_request: null\n");
    team.write("broken.yaml", "objective: a: b\n");
    for (line, exit) in [
        (format!("{SUBMIT} --plan-file missing.yaml"), 2),
        (format!("{SUBMIT} --plan-file null.yaml"), 2),
        (format!("{SUBMIT} --plan-file broken.yaml"), 2),
        (format!("{SUBMIT} --reviewer-pane %1"), 2),
        (format!("{SUBMIT} --plan-file=null.yaml"), 2),
        (format!("{SUBMIT} --json"), 2),
        (format!("{SUBMIT} --plan-file"), 1),
        (format!("{ON_PLAN} --verdict maybe"), 2),
        (format!("{ON_PLAN} --verdict ''"), 2),
        (format!("{ON_RESULT} --verdict ok --request-id r --task-id t"), 2),
        ("templates/senior_clear_junior.sh %1".into(), 1),
        ("templates/senior_clear_junior.sh %1 hello 4".into(), 2),
        ("templates/senior_clear_junior.sh %1 hello 1".into(), 1),
        ("templates/senior_reset_report.sh 0".into(), 2),
    ] {
        assert!(team.script(&line).exits(exit).err.starts_with("ERROR: "), "{line}");
    }
    team.script(&format!("{SUBMIT} -h")).ok().says("--notify-message");
    std::fs::remove_dir_all(team.path("queue/reports")).unwrap();
    team.script("templates/senior_reset_report.sh 1").exits(1);
    assert_eq!(team.events("").len(), 2);
}

#[test]
fn inbox_write_takes_every_form_and_any_text() {
    let team = wrapped("shogun");
    for text in ["ends with \\", "'''", "C:\\Users\\new", "-", "--json", "--"] {
        let ran = team.program("bash").args(["scripts/inbox_write.sh", "karo", text, "order", "lord"]).output();
        assert_eq!(Ran::from(ran.unwrap()).ok().says("wake-up is queued").out, "");
        let message = &team.json("inbox --as karo")[0];
        assert_eq!([&message["text"], &message["from"], &message["type"]], [text, "lord", "order"]);
    }
    team.script("scripts/inbox_write.sh karo hello").ok();
    let message = &team.json("inbox --as karo")[0];
    assert_eq!([&message["from"], &message["type"]], ["unknown", "wake_up"]);
    for (arguments, cause) in [
        ("karo", "missing"),
        ("karo '' t gunshi", "empty"),
        ("karo hi t karo", "both"),
        ("ashigru1 hi t karo", "ashigaru1"),
    ] {
        team.script(&format!("scripts/inbox_write.sh {arguments}")).exits(1).says(cause);
    }
    team.write("scripts/inbox_write.sh.daicho-original", "TYPE=\"${3:-wake_up}\"\n");
    team.script("scripts/inbox_write.sh karo hi t karo").ok();
    assert_eq!(team.events("--kind message.sent").len(), 8);
}

#[test]
fn the_stop_hook_blocks_on_unread_messages_and_relays_last_words_once() {
    let team = wrapped("shogun");
    let stop = |agent: &str, last: &str| {
        let input = json!({"stop_hook_active": false, "last_assistant_message": last}).to_string();
        feed(team.program("bash").arg("scripts/stop_hook_inbox.sh").env("DAICHO_AGENT", agent), input.as_bytes()).ok()
    };
    for _ in 0..2 {
        assert_eq!(stop("ashigaru1", "任務完了でござる").out, "");
    }
    team.script("scripts/inbox_write.sh gunshi done report_received ashigaru2").ok();
    stop("ashigaru2", "Task completed.");
    let answer = stop("karo", "").json();
    let reason = answer["reason"].as_str().unwrap();
    assert!(
        answer["decision"] == "block"
            && reason.contains("queue/inbox/karo.yaml")
            && reason.contains("ashigaru1/report_completed"),
        "{reason}"
    );
    assert_eq!(team.json("inbox --as karo").as_array().unwrap().len(), 1);
    assert_eq!(stop("stranger", "").out, "");
}

#[test]
fn the_watchers_stay_alive_and_share_one_notifier() {
    let stage = TmuxFixture::new(&["karo", "ashigaru1"], "preset: shogun");
    stage.run("install shims").ok();
    let pane = stage.open("karo");
    let watch = |agent: &str| {
        Notifier(
            stage
                .program("bash")
                .args(["scripts/inbox_watcher.sh", agent, &pane])
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    };
    let mut watchers = [watch("karo"), watch("ashigaru1")];
    stage.send("karo");
    stage.await_lines("karo", 1);
    assert!(watchers.iter_mut().all(|watcher| watcher.0.try_wait().unwrap().is_none()));
    let found = Ran::from(stage.program("pgrep").args(["-f", "scripts/inbox_watcher.sh karo"]).output().unwrap()).ok();
    assert!(found.out.lines().any(|pid| pid == watchers[0].0.id().to_string()));
}

#[test]
fn a_clear_that_times_out_never_comes_later() {
    let stage = TmuxFixture::new(&["senior", "junior1"], "preset: bank");
    stage.run("install shims").ok();
    let pane = stage.open("junior1");
    stage.order("junior1", json!({"mode": "busy"}));
    let line = format!("templates/senior_clear_junior.sh {pane} 'Read your task'");
    Ran::from(stage.program("bash").args(words(&line)).env("DAICHO_CLEAR_TIMEOUT", "0.3").output().unwrap())
        .exits(1)
        .says("cancelled");
    stage.order("junior1", json!({}));
    stage.send("junior1");
    assert!(stage.await_lines("junior1", 1)[0].contains("daicho inbox"));
    stage.by("junior1", "inbox").ok();
    stage.script(&line).ok().says("cleared junior1");
    wait_until("the follow-up is there", || stage.submitted("junior1").len() == 3);
    assert_eq!(stage.submitted("junior1")[1..], ["/clear", "Read your task"]);
}

#[test]
fn a_clear_expires_even_if_its_script_is_killed() {
    let stage = TmuxFixture::new(&["senior", "junior1"], "preset: bank");
    stage.run("install shims").ok();
    let pane = stage.open("junior1");
    stage.order("junior1", json!({"mode": "busy"}));
    let mut script = stage.program("bash");
    script.args(["templates/senior_clear_junior.sh", &pane, "Go"]).env("DAICHO_CLEAR_TIMEOUT", "2");
    let script = Notifier(script.stderr(Stdio::null()).spawn().unwrap());
    wait_until("the reset is queued", || stage.count("reset.requested") == 1);
    drop(script);
    wait_until("it is called off", || stage.count("reset.cancelled") == 1);
    stage.order("junior1", json!({}));
    stage.send("junior1");
    assert!(stage.await_lines("junior1", 1)[0].contains("daicho inbox"));
}

#[test]
fn banks_own_ways_out_of_a_stalled_or_mistaken_review_go_through() {
    let team = wrapped("bank");
    feed(team.program("bash").arg(SUBMIT), PLAN.as_bytes()).ok();
    // The senior answers for a silent reviewer, whose late answer is logged and ignored.
    team.write(
        "queue/review/reviewer_to_senior.yaml",
        "plan_review_response: {verdict: ok, comments: [By senior, after 240 s]}\n",
    );
    team.by("senior", "sync").ok();
    team.script(&format!("{ON_PLAN} --verdict revise --comment Late")).exits(3);
    assert_eq!(team.yaml("queue/review/reviewer_to_senior.yaml")["plan_review_response"]["verdict"], "ok");

    // An answer under the wrong id is asked for again.
    let request = "review_request: {request_id: rev_2, task_id: T3, junior_id: junior2, status: pending, payload: {summary: Done}}\n";
    team.write("queue/review/junior_to_reviewer.yaml", request);
    for (id, words) in [("rev_1", "Sound"), ("rev_2", "Sound, as I said")] {
        team.run("sync").ok();
        let response = format!(
            "review_response: {{request_id: {id}, task_id: T3, verdict: ok, suggested_changes: ['{words}']}}\n"
        );
        team.write("queue/review/reviewer_to_junior.yaml", response);
    }
    team.run("sync").ok();
    assert_eq!(team.yaml("queue/review/reviewer_to_junior.yaml")["review_response"]["request_id"], "rev_2");
    assert_eq!((team.status("T3").as_str(), team.events("--kind rule.refused").len()), ("done", 1));
}

//! The same random steps, taken by command, handoff, file edit, script and MCP, meet the same refusals.

use super::properties::runner;
use crate::interface::mcp::Client;
use crate::support::harness::Scratch;
use proptest::prelude::*;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Path {
    Command,
    Handoff,
    File,
    Script,
    Mcp,
}

#[derive(Clone, Debug)]
enum Step {
    SubmitPlan,
    JudgePlan { round: String, verdict: &'static str },
    Give { task: String, to: String },
    Report { task: String, by: String },
    Close { task: String, by: String },
    JudgeResult { round: String, task: String, verdict: &'static str },
}

const CONFIGURATION: &str = "preset: bank\nedits_wake: true\nrules: {review-rounds: 2, plan-approval: refuse, \
    result-review: refuse, round-limit: refuse, dependencies: refuse, trust: refuse, authority: refuse}\nagents:\n  \
    senior: {role: lead, cli: none}\n  reviewer: {role: reviewer, cli: none}\n  junior1: {cli: none, persona: low_v1}\n  \
    junior2: {cli: none}\n  junior3: {cli: none}\n";

/// `T2` is too risky for `junior1`, and `T3` depends on `T1`.
fn workspace() -> Scratch {
    let team = Scratch::empty();
    team.write("daicho.yaml", CONFIGURATION);
    team.run("init").ok();
    team.run("install shims").ok();
    let persona = "personas/active/low_v1.yaml";
    team.write(persona, team.read(persona) + "  performance:\n    trust_score: 10\n");
    team.run("run new Work --id req_1").ok();
    for options in ["", "--risk high", "--depends-on T1", ""] {
        team.by("senior", &format!("task create Work {options}")).ok();
    }
    team
}

/// The step that these numbers mean now, if every path can express it. A file has room for one task of each junior and
/// one request of each kind, so only a free junior is given a task, and only the latest request is answered.
fn choose(team: &Scratch, (kind, a, b): (u8, usize, usize)) -> Option<Step> {
    let tasks = team.json("task list").as_array()?.clone();
    let text = |value: &Value| value.as_str().map(|text| text.trim_start_matches("req_1/").to_owned());
    let pick = |test: &dyn Fn(&Value) -> bool| {
        let found: Vec<&Value> = tasks.iter().filter(|task| test(task)).collect();
        found.get(a % found.len().max(1)).copied()
    };
    let (junior, verdict) = (format!("junior{}", b % 3 + 1), if b / 3 % 4 == 0 { "ok" } else { "revise" });
    let latest_round = |on_result: bool| {
        let events = team.events("--kind review.started,review.withdrawn");
        let last = events.into_iter().rfind(|event| event["data"]["task"].is_string() == on_result)?;
        (last["kind"] == "review.started").then(|| last["data"].clone())
    };
    Some(match kind {
        0 => Step::SubmitPlan,
        1 | 2 => Step::JudgePlan {
            round: text(&latest_round(false)?["review"])?,
            verdict: if b % 4 == 0 { "revise" } else { "ok" },
        },
        3..=5 if tasks.iter().all(|task| task["assignee"] != junior.as_str() || task["status"] == "done") => {
            Step::Give { task: text(&pick(&|task| task["status"] == "todo")?["id"])?, to: junior }
        }
        6..=8 => {
            let task = pick(&|task| task["status"] == "assigned" || task["status"] == "blocked")?;
            Step::Report { task: text(&task["id"])?, by: if b % 5 == 0 { junior } else { text(&task["assignee"])? } }
        }
        9 | 13 | 14 => {
            let task = pick(&|task| task["status"] == "assigned" && task["result"].is_null())?;
            Step::Close { task: text(&task["id"])?, by: text(&task["assignee"])? }
        }
        10..=12 => {
            let data = latest_round(true)?;
            Step::JudgeResult { round: data["review"].as_str()?.into(), task: text(&data["task"])?, verdict }
        }
        _ => return None,
    })
}

/// `words` differ from step to step, so that no save is a copy of an earlier one.
fn take(team: &Scratch, path: Path, step: &Step, words: &str) {
    let plan = format!("plan_review_request: {{request_id: req_1, objective: {words}}}\n");
    let save = |file: &str, text: String| {
        team.write(&format!("queue/{file}.yaml"), text);
        team.run("sync");
    };
    let task_file = |task: &str, status: &str| {
        format!("# {words}\ntask: {{task_id: {task}, parent_cmd: req_1, description: Work, status: {status}}}\n")
    };
    let script = |line: String| drop(team.script(&format!("templates/{line}")));
    let call = |agent: &str, tool: &str, arguments: Value| drop(Client::start(team, agent).call(tool, arguments));
    let command = |agent: &str, line: String| drop(team.by(agent, &line));
    team.write("plan.yaml", &plan);
    match (step, path) {
        (Step::SubmitPlan, Path::File) => save("review/senior_to_reviewer", plan),
        (Step::SubmitPlan, Path::Script) => script("senior_submit_plan.sh --plan-file plan.yaml".into()),
        (Step::SubmitPlan, Path::Mcp) => call("senior", "plan_submit", json!({"text": plan})),
        (Step::SubmitPlan, _) => command("senior", "plan submit plan.yaml".into()),

        (Step::JudgePlan { round, verdict }, Path::File) => {
            save(
                "review/reviewer_to_senior",
                format!("plan_review_response: {{review_id: {round}, verdict: {verdict}, comments: [{words}]}}\n"),
            );
        }
        (Step::JudgePlan { round, verdict }, Path::Script) => {
            script(format!(
                "reviewer_finalize.sh --mode plan --output queue/review/reviewer_to_senior.yaml --request-id {round} --verdict {verdict} --comment {words}"
            ));
        }
        (Step::JudgeResult { round, task, verdict }, Path::File) => {
            save(
                "review/reviewer_to_junior",
                format!(
                    "review_response: {{review_id: {round}, task_id: {task}, verdict: {verdict}, suggested_changes: [{words}]}}\n"
                ),
            );
        }
        (Step::JudgeResult { round, task, verdict }, Path::Script) => {
            let line = crate::scripts::shims::ON_RESULT.trim_start_matches("templates/");
            script(format!("{line} --request-id {round} --task-id {task} --junior-id junior1 --verdict {verdict}"));
        }
        (Step::JudgePlan { round, verdict } | Step::JudgeResult { round, verdict, .. }, Path::Mcp) => {
            call("reviewer", "verdict", json!({"id": round, "verdict": verdict, "comment": words}));
        }
        (Step::JudgePlan { round, verdict } | Step::JudgeResult { round, verdict, .. }, _) => {
            command("reviewer", format!("verdict {round} {verdict} --comment {words}"));
        }

        (Step::Give { task, to }, Path::Handoff) => {
            command("senior", format!("handoff {task} --to {to} --memo {words}"))
        }
        (Step::Give { task, to }, Path::File) => save(&format!("tasks/{to}"), task_file(task, "assigned")),
        (Step::Give { task, to }, Path::Mcp) => call("senior", "task_assign", json!({"task": task, "agent": to})),
        (Step::Give { task, to }, _) => command("senior", format!("task assign {task} {to}")),

        (Step::Report { task, by }, Path::File) => {
            save(
                &format!("reports/{by}_report"),
                format!(
                    "{{worker_id: {by}, task_id: {task}, parent_cmd: req_1, status: done, result: {{summary: {words}}}}}\n"
                ),
            );
        }
        (Step::Report { task, by }, Path::Mcp) => call(by, "task_report", json!({"task": task, "text": words})),
        (Step::Report { task, by }, _) => command(by, format!("task report {task} {words}")),

        (Step::Close { task, by }, Path::Handoff) => {
            command(by, format!("handoff {task} --to {by} --memo {words} --status done"))
        }
        (Step::Close { task, by }, Path::File) => save(&format!("tasks/{by}"), task_file(task, "done")),
        (Step::Close { task, by }, Path::Mcp) => call(by, "task_close", json!({"task": task})),
        (Step::Close { task, by }, _) => command(by, format!("task close {task}")),
    }
}

/// The rules of each refusal in turn, and where each task stands.
fn outcome(team: &Scratch) -> (Vec<Value>, Vec<Value>) {
    let refusals = team.events("--kind rule.refused").iter().map(|event| event["data"]["rules"].clone()).collect();
    let tasks = team.json("task list");
    // A task that came by a handoff is under way when it is sent back, and any other is only assigned.
    let stands =
        |task: &Value| json!([task["status"].to_string().replace("in_progress", "assigned"), task["assignee"]]);
    (refusals, tasks.as_array().unwrap().iter().map(stands).collect())
}

#[test]
fn every_entry_path_meets_the_same_refusals_and_leaves_a_history_that_breaks_no_rule() {
    let met = RefCell::new(BTreeSet::new());
    let compare = |numbers: Vec<(u8, usize, usize)>| {
        let (model, mut steps) = (workspace(), Vec::new());
        for numbers in numbers {
            if let Some(step) = choose(&model, numbers) {
                take(&model, Path::Command, &step, &format!("step{}", steps.len()));
                steps.push(step);
            }
        }
        let expected = outcome(&model);
        met.borrow_mut().extend(expected.0.iter().flat_map(|rules| rules.as_array().unwrap()).map(Value::to_string));
        assert_eq!(model.json("replay --rules"), json!([]));
        for path in [Path::Handoff, Path::File, Path::Script, Path::Mcp] {
            let team = workspace();
            steps.iter().enumerate().for_each(|(index, step)| take(&team, path, step, &format!("step{index}")));
            assert_eq!(outcome(&team), expected, "{path:?}: {steps:?}\n{}", team.run("log").out);
            assert_eq!(team.json("replay --rules"), json!([]), "{path:?}");
        }
        Ok(())
    };
    runner(3).run(&prop::collection::vec((0..15u8, 0..12usize, 0..60usize), 70).no_shrink(), compare).unwrap();
    // Chance seldom gets this far: `T3` is reported before `T1`, and `T1` is sent back up to the limit.
    let early = [(0, 0, 0), (1, 0, 1), (3, 0, 1), (3, 1, 2), (6, 1, 4)];
    compare([&early[..], &[[(6, 0, 4), (10, 0, 4)]; 3].concat()].concat()).unwrap();
    for rule in
        ["plan-approval", "result-review", "verdict-revision", "round-limit", "dependencies", "trust", "authority"]
    {
        assert!(met.borrow().contains(&json!(rule).to_string()), "no sequence broke {rule}");
    }
}

//! `init` in a folder where a team is already at work.

use crate::support::harness::{Scratch, corpus, tree};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// Runs `init` over these queue files, and checks that it changes none and can give each back.
fn adopt(files: &BTreeMap<String, Vec<u8>>) -> (Scratch, Value) {
    let team = Scratch::empty();
    files.iter().for_each(|(path, bytes)| team.write(&format!("queue/{path}"), bytes));
    let adopted = team.json("init");
    assert_eq!(team.json("sync")["events"], 0);
    team.run("rebuild --out out").ok();
    assert!(tree(&team.path("queue")) == *files && tree(&team.path("out/queue")) == *files, "{:?}", files.keys());
    team.assert_sound();
    (team, adopted)
}

fn files(texts: &[(&str, &[u8])]) -> BTreeMap<String, Vec<u8>> {
    texts.iter().map(|(path, bytes)| (path.to_string(), bytes.to_vec())).collect()
}

#[test]
fn a_shogun_team_is_adopted_with_its_renamed_agents_and_broken_files() {
    let (team, adopted) = adopt(&files(&[
        ("shogun_to_karo.yaml", b"commands:\n  cmd_041: {command: Old, status: done}\n  cmd_042: {command: New, status: in_progress}\n"),
        ("tasks/hayate.yaml", b"# mine\ntask:\n  task_id: subtask_042a\n  parent_cmd: cmd_042\n  description: Go\n  status: assigned\n  bloom_level: L3\n"),
        ("tasks/ashigaru1.yaml", b"task:\n  task_id: subtask_042b\n  parent_cmd: cmd_042\n  status: assigned\n"),
        ("reports/ashigaru1_report.yaml", b"task_id: subtask_042b\nstatus: completed\nresult:\n  summary: fixed: it\n"),
        ("inbox/karo.yaml", b"messages:\n- {content: hi, from: lord, id: m1, read: false, timestamp: '2026-03-01T09:00:00', type: order}\n"),
        ("inbox/gunshi.yaml", b"messages:\n- content: caf\xe9\n"),
        ("inbox/ashigaru2.yaml", b""),
        ("ntfy_inbox.yaml", b"inbox:\n"),
    ]));
    let warned: Vec<_> =
        adopted["warnings"].as_array().unwrap().iter().map(|it| json!([it["path"], it["line"]])).collect();
    assert_eq!(warned, [json!(["queue/reports/ashigaru1_report.yaml", 4]), json!(["queue/inbox/gunshi.yaml", 2])]);
    assert_eq!(
        (team.status("subtask_042b"), team.owed("hayate")),
        ("done".into(), vec!["work cmd_042/subtask_042a".to_owned()])
    );
    let message = &team.events("--actor lord")[0];
    assert_eq!(
        (&message["via"], &message["data"]["original_at"]),
        (&json!("import"), &json!("2026-03-01T00:00:00.000000Z"))
    );
    assert_eq!(team.json("run new more")["id"], "cmd_043");
    team.by("hayate", "task claim").ok();
    let task = &team.yaml("queue/tasks/hayate.yaml")["task"];
    assert_eq!((&task["status"], &task["bloom_level"]), (&json!("in_progress"), &json!("L3")));
    assert_eq!(team.json("init")["created"], false);
}

#[test]
fn an_adopted_ok_for_an_earlier_plan_does_not_approve_the_present_one() {
    for (answered, owed) in [("plan_a", vec!["review plan_001.r1"]), ("plan_b", vec![])] {
        let response = format!("plan_review_response:\n  request_id: {answered}\n  verdict: ok\n");
        let (team, adopted) = adopt(&files(&[
            ("manager_to_senior.yaml", b"queue:\n  - request_id: req_045\n    objective: Value it\n"),
            ("review/senior_to_reviewer.yaml", b"plan_review_request:\n  plan_id: plan_b\n  request_id: req_045\n"),
            ("review/reviewer_to_senior.yaml", response.as_bytes()),
        ]));
        assert_eq!((&adopted["preset"], &adopted["adopted"]["verdicts"]), (&json!("bank"), &json!(1)));
        assert_eq!(team.owed("reviewer"), owed);
        assert_eq!(team.json("run show req_045")["approved"], owed.is_empty());
    }
}

#[test]
fn the_roster_comes_from_the_teams_settings_or_the_command_line() {
    let team = Scratch::empty();
    team.write("scripts/inbox_write.sh", "");
    team.write("config/settings.yaml", "language: ja\nmodels: {karo: haiku}\ncli:\n  default: claude\n  agents:\n    ashigaru1: kimi\n    ashigaru8: {type: codex, model: gpt-5}\n");
    team.run("init").ok();
    let roster = |team: &Scratch| {
        team.json("config show")["agents"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| json!([it["name"], it["role"], it["cli"], it["model"]]))
            .collect::<Value>()
    };
    let expected = json!([
        ["shogun", "manager", "claude", "opus"],
        ["karo", "lead", "claude", "haiku"],
        ["ashigaru1", "worker", "kimi", "k2.5"],
        ["gunshi", "reviewer", "claude", "opus"],
        ["ashigaru8", "worker", "codex", "gpt-5"],
    ]);
    assert_eq!((roster(&team), team.json("config show")["language"].clone()), (expected, json!("ja")));
    let named = Scratch::empty();
    named.run("init --agents lead:codex,ada:kimi").ok();
    assert_eq!(roster(&named), json!([["lead", "lead", "codex", null], ["ada", "worker", "kimi", null]]));
}

/// The kind of event that a file must give, judged by PyYAML's reading of it; none for a placeholder.
fn expected_kind(path: &str, document: &Value) -> Option<(&'static str, usize)> {
    let length = |list: &Value| list.as_array().map_or(0, Vec::len);
    let name = path.rsplit('/').next().unwrap();
    let is_idle = [&document["task"], &document["review_request"], document]
        .iter()
        .find(|node| node["status"].is_string())
        .is_some_and(|node| node["status"] == "idle");
    match name {
        _ if is_idle => None,
        "manager_to_senior.yaml" => Some(("run.opened", length(&document["queue"]))),
        "shogun_to_karo.yaml" => Some(("run.opened", length(document))),
        "senior_to_reviewer.yaml" => Some(("plan.submitted", 1)),
        "junior_to_reviewer.yaml" => Some(("review.started", 1)),
        "reviewer_to_senior.yaml" | "reviewer_to_junior.yaml" => Some(("verdict.given", 1)),
        _ if path.starts_with("inbox/") => Some(("message.sent", length(&document["messages"]))),
        _ if path.starts_with("tasks/") => Some(("task.created", 1)),
        _ => Some(("result.reported", 1)),
    }
}

#[test]
fn every_real_queue_is_adopted() {
    let mut unreadable = 0;
    for system in ["bank", "shogun"] {
        let Some(folder) = corpus(system) else { return };
        let listing = std::fs::read_to_string(folder.join("SOURCE.md")).unwrap();
        let mut queues: BTreeMap<String, BTreeMap<String, Vec<u8>>> = BTreeMap::new();
        for (path, bytes) in tree(&folder) {
            if let Some((sample, path)) = path.split_once("/queue/") {
                queues.entry(sample.into()).or_default().insert(path.into(), bytes);
            }
        }
        assert!(queues.len() > 20);
        for (sample, files) in &queues {
            let (team, adopted) = adopt(files);
            assert_eq!(adopted["preset"], system, "{sample}");
            let events = team.events("");
            for path in files.keys() {
                let (file, name) = (format!("queue/{path}"), format!("{sample}/queue/{path}"));
                let capture = events
                    .iter()
                    .find(|event| event["kind"] == "file.captured" && event["data"]["path"] == file)
                    .unwrap();
                let gave = |kind: &str| {
                    events.iter().filter(|event| event["source"] == capture["seq"] && event["kind"] == kind).count()
                };
                let warning = adopted["warnings"].as_array().unwrap().iter().find(|warning| warning["path"] == file);
                let row = listing.lines().find(|row| row.contains(&name)).unwrap();
                if let Some((_, rest)) = row.split_once("FAILS line ") {
                    // PyYAML names the line after a key that lacks its colon, and daicho the line itself.
                    let line = rest.split(':').next().unwrap().parse::<u64>().unwrap()
                        - u64::from(rest.contains("expected ':'"));
                    assert_eq!(warning.unwrap()["line"], line, "{name}");
                    unreadable += 1;
                    if team.read(&file).contains("\nverdict: FAIL\n") {
                        assert_eq!(gave("result.reported"), 0, "{name}");
                        continue;
                    }
                    let task = events
                        .iter()
                        .find(|event| event["source"] == capture["seq"] && event["kind"] == "task.created")
                        .expect(&name);
                    let (id, text) = (task["data"]["task"].as_str().unwrap(), team.read(&file));
                    assert!(text.contains(id.split_once('/').unwrap().1), "{name}");
                    let said_done = text
                        .lines()
                        .any(|line| ["status: done", "status: completed", "  status: 'completed'"].contains(&line));
                    assert_eq!(team.status(id), if said_done { "done" } else { "assigned" }, "{name}");
                    continue;
                }
                let document = team.yaml(&file);
                let status = document.get("report").unwrap_or(&document).get("status").unwrap_or(&document["status"]);
                let is_unclear = document.is_string()
                    || (path.starts_with("reports/")
                        && ((status.is_null() && document["verdict"].is_null()) || status == "waived"));
                assert_eq!(warning.is_some(), is_unclear, "{name}: {warning:?}");
                if let Some((kind, count)) = expected_kind(path, &document).filter(|_| !is_unclear) {
                    assert_eq!(gave(kind), count, "{name}: {kind}");
                }
            }
        }
    }
    assert_eq!(unreadable, 16);
}

#[test]
fn init_says_how_a_daicho_yaml_that_is_there_bears_on_the_agents_asked_for() {
    let team = Scratch::empty();
    team.write("daicho.yaml", "language: ja\n");
    team.run("init --agents reviewer:kimi").exits(2).says("then run `daicho init`");
    team.run("init --agents lead:claude,reviewer:codex,worker1:claude").ok().says("also has worker2, worker3");
    team.run("init --agents reviewer:kimi").exits(2).says("then run `daicho config apply`");
}

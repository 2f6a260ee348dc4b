//! Doubt is not success.

use super::edits::{COMMANDS, REPORT, TASK, at_work, report, task};
use crate::rules::properties::runner;
use crate::support::harness::Scratch;
use daicho_adapters::Workspace;
use daicho_adapters::dialects::{self, ReadMode};
use daicho_journal::Outcome;
use daicho_projections::intake::{Claim, PersonaClaim};
use proptest::prelude::*;
use serde_json::json;

const FAILED: [&str; 4] = [
    "worker_id: ashigaru1\ntask_id: a\nparent_cmd: cmd_001\nstatus: failed\nresult:\n  summary: The build broke\n",
    "task_id: a\nstatus: failed\nresult:\n  summary: Build broke: 3 tests fail\n",
    "report:\n  task_id: a\n  status: \"FAILED\"\n  result: {summary: no, status: done}\n",
    "---\nsubtask_id: a\npersona: builder_v1\nstatus: failure\nquality: GREEN\n---\nThe build broke.\n",
];

/// Every change of one byte to one of a few, and every change of one line but that which writes another status over it.
fn changes(text: &str) -> Vec<Vec<u8>> {
    let (bytes, lines) = (text.as_bytes(), text.split_inclusive('\n').collect::<Vec<_>>());
    let mut changed = Vec::new();
    for at in 0..bytes.len() {
        changed.push([&bytes[..at], &bytes[at + 1..]].concat());
        for byte in b" \n#:-\"x{\xff" {
            changed.extend([at, at + 1].map(|rest| [&bytes[..at], &[*byte], &bytes[rest..]].concat()));
        }
    }
    for (at, line) in lines.iter().enumerate() {
        let added = ["status: done\n", "  status: success\n", "verdict: pass\n", "---\n", "```\n", line]
            .map(|more| format!("{more}{line}"));
        for other in added.into_iter().chain([String::new(), format!("  {line}"), line.trim_start().into()]) {
            changed.push([&lines[..at].concat(), other.as_str(), &lines[at + 1..].concat()].concat().into_bytes());
        }
    }
    changed
}

#[test]
fn no_change_of_a_byte_or_a_line_makes_a_failed_report_claim_success() {
    let team_of = |preset| {
        Workspace::open(&Scratch::with_preset(preset).root, crate::rules::defaults::NO_PRESETS).unwrap().team().unwrap()
    };
    let places = [
        ("team", "queue/reports/worker1_report.yaml"),
        ("bank", "queue/reports/junior1_report.yaml"),
        ("shogun", REPORT),
        ("tanebi", "work/cmd_001/results/a.md"),
    ];
    let places = places.map(|(preset, path)| (team_of(preset), path));
    for (number, changed) in FAILED.iter().flat_map(|text| changes(text)).enumerate() {
        // The three queue dialects share a reader, so they take turns.
        for (team, path) in [&places[number % 3], &places[3]] {
            let mode = if number % 2 == 0 { ReadMode::Edit } else { ReadMode::Adopting };
            let outcomes =
                dialects::read(team, path, &changed, mode).claims.into_iter().filter_map(|(_, claim)| match claim {
                    Claim::Result(claim) => Some(claim.report.outcome),
                    Claim::Persona(PersonaClaim::Result { report, .. }) => Some(report.outcome),
                    _ => None,
                });
            assert!(
                !outcomes.collect::<Vec<_>>().contains(&Outcome::Done),
                "{path}:\n{}",
                String::from_utf8_lossy(&changed)
            );
        }
        if let Ok(text) = std::str::from_utf8(&changed) {
            assert!(
                dialects::read_report(text, None, true).ok().is_none_or(|file| file.report.outcome != Outcome::Done),
                "--file:\n{text}"
            );
        }
    }
}

#[test]
fn no_such_change_makes_its_task_done_by_file_or_by_command() {
    let all: Vec<Vec<u8>> = FAILED.iter().flat_map(|text| changes(text)).collect();
    let outcome = runner(8).run(&prop::sample::select(all).no_shrink(), |changed| {
        let team = at_work();
        team.write("report.txt", &changed);
        team.by("ashigaru1", "task report a --file report.txt");
        team.save(REPORT, &changed);
        prop_assert_ne!(team.status("a"), "done");
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_doubtful_report_releases_nothing_and_its_author_is_told_why() {
    for (text, cause) in [
        (report("a", "skipped"), "\"skipped\""),
        (report("a", "partial"), "\"partial\""),
        (report("a", "completed") + "verdict: FAIL\n", "verdict: FAIL"),
        (report("a", "done") + "  status: partial\n", "status: partial"),
        (format!("status: failed\n{}", report("a", "done")), "status: failed"),
        ("task_id: a\nstatus: done\nresult: \"FAILED: 3 tests\"\n".into(), "FAILED"),
        (report("a", "done").replace("status", "statsu"), "`status` is missing"),
    ] {
        let team = at_work();
        team.by("karo", "task create Drop --to ashigaru2 --depends-on a").ok();
        team.save(TASK, task("a", "done", ""));
        team.save(REPORT, &text);
        team.save(TASK, task("a", "done", "# really\n"));
        assert_eq!([team.status("a"), team.status("T1"), team.read(REPORT)], ["assigned", "blocked", &text]);
        team.by("ashigaru1", "inbox").ok().says(cause);
        team.save(REPORT, report("a", "done"));
        assert_eq!((team.status("T1"), team.json("warning list")), ("assigned".into(), json!([])));
        team.save(REPORT, report("a", "failed"));
        assert_eq!([team.status("a"), team.status("T1")], ["failed", "blocked"]);
    }
}

#[test]
fn a_report_file_gives_its_own_status_or_is_refused() {
    let team = at_work();
    let give =
        |text: &str, more: &str| team.pipe(&format!("task report a --file - --as ashigaru1 {more}"), text.as_bytes());
    give("task_id: a\nstatus: partial\n", "").exits(2).says("line 2").says("\"partial\"");
    give("# Notes\n\n**Status**: failed\n", "").exits(2).says("line 3");
    for prose in [
        "Result: FAIL",
        "# T\n## Status\n\nFailed",
        "Done?\n| Status | failed |",
        "x\n1. Final status - failed",
        "FAILED: no disk",
        "ステータス: 失敗",
        "staus: failed\nsummary: x",
    ] {
        give(prose, "").exits(2).says("--status failed");
    }
    give("---\ntitle: Notes\n---\nIt went so.\n", "").exits(2).says("`status` is missing");
    give("status: in_progress\n", "").exits(2).says("has not ended");
    give(&report("b", "done"), "").exits(2).says("about b");
    give(FAILED[0], "--status done").exits(2).says("failed");
    give("---\nstatus: blocked\n---\nNo key.\n", "").ok();
    assert_eq!(team.status("a"), "blocked");
    give("Error handling added.\nResult: the parser now gives a status: 404 where it should.\n", "").ok();
    assert_eq!(team.status("a"), "done");
}

#[test]
fn no_id_run_status_or_date_is_guessed() {
    let team = at_work();
    team.save(COMMANDS, team.read(COMMANDS) + "- {id: cmd_002, command: More, timestamp: 01/02/2026, status: dispatched}\n- {id: cmd_003, command: Later, status: maybe}\n");
    assert_eq!(
        ["cmd_002", "cmd_003"].map(|run| team.json(&format!("run show {run}"))["status"].take()),
        ["in_progress", "paused"]
    );
    team.by("shogun", "inbox").ok().says("01/02/2026").says("\"maybe\"");
    for (text, cause) in [
        ("task: {task_id: login, description: Fix it, status: assigned}\n".to_owned(), "add `parent_cmd`"),
        (task("login", "draft", ""), "\"draft\""),
        (task("login", "assigned", "").replace("task_id", "taks_id"), "taks_id"),
    ] {
        team.save(TASK, &text);
        assert_eq!((team.read(TASK), team.json("task list").as_array().unwrap().len()), (text, 1));
        team.by("karo", "inbox").ok().says(cause).says("login");
    }
    team.save(TASK, task("login", "assigned", "").replace("task_id: ", "task_id:\u{a0}"));
    team.save(REPORT, report("logn", "done"));
    assert_eq!(team.status("login"), "assigned");
    team.by("ashigaru1", "inbox").ok().says("there is no task logn");
}

#[test]
fn adopted_work_goes_to_the_latest_request_by_date_and_a_bad_line_hides_no_request() {
    let team = Scratch::empty();
    let entry = |id: &str, day: &str| {
        format!("  - id: {id}\n    timestamp: \"2026-03-{day}T10:00:00\"\n    command: Job\n    status: pending\n")
    };
    team.write(
        COMMANDS,
        format!(
            "queue:\n{}- note_id: n1\n{}{}",
            entry("cmd_003", "01"),
            entry("cmd_020", "20"),
            entry("cmd_004", "02")
        ),
    );
    team.write(REPORT, "task_id: tidy\nstatus: done\nresult: Tidied\n");
    team.run("init").ok();
    assert_eq!((team.status("cmd_020/tidy"), team.json("run list").as_array().unwrap().len()), ("done".into(), 3));
}

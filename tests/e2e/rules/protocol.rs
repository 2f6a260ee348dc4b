//! Declarations, handoffs, warnings and gates, by command and by edited file.

use super::properties::runner;
use crate::support::harness::Scratch;
use proptest::prelude::*;
use serde_json::{Value, json};
use std::cell::Cell;

const FILE: &str = ".codex/states/TASK-00001-page-the-orders.yaml";
const MAKER: &str = "backend/api-architect";
const CRITIC: &str = "qa-review-guild/code-critic";
const TESTER: &str = "qa-review-guild/test-architect";

fn with_task(options: &str) -> Scratch {
    let team = Scratch::with_preset("agentteams");
    team.run(&format!("task create 'Page the orders' {options}")).ok();
    team
}

fn hand(team: &Scratch, route: &[&str]) {
    route
        .windows(2)
        .for_each(|pair| drop(team.run(&format!("handoff T-1 --as {} --to {} --memo next", pair[0], pair[1])).ok()));
}

fn refused_by(team: &Scratch, line: &str) -> Value {
    team.run(&format!("--json {line}")).exits(3).json()["error"]["rules"].clone()
}

#[test]
fn a_declaration_is_spoken_with_the_tasks_title_and_may_not_contradict_its_actor() {
    let team = with_task("");
    let lines = team.run(&format!("declare --action implement --task T-1 --as {MAKER} '着手します'")).ok().out;
    let spoken = "【稼働口上】殿、ただいま 足軽 の backend/api-architect が「Page the orders」を務めます。着手します";
    assert_eq!(lines, format!("{spoken}\nDECLARATION team=backend role=api-architect task=T-1 action=implement\n"));
    team.run("declare --action plan").ok().says("家老 の coordinator/coordinator").says("task=N/A");
    team.run("declare --action plan --team backend").refused("declaration-mismatch");
    for declaration in ["team=backend role=api-architect task=T-1", "team=coordinator role=coordinator task=T-2"] {
        team.run(&format!("handoff T-1 --to {MAKER} --memo 'DECLARATION {declaration} action=go'"))
            .refused("declaration-mismatch");
    }
    team.run("declare --action 'two words'").exits(2);
}

#[test]
fn every_unmet_gate_is_listed_at_once_and_being_addressed_is_not_enough() {
    let team = with_task("--flag qa_review,documentation_sync_required");
    team.run("warning raise --task T-1 'Two spellings'").ok();
    assert_eq!(
        refused_by(&team, "task close T-1"),
        json!(["declaration-missing", "gate-open-warning", "gate-docs", "gate-qa"])
    );
    team.run("warning resolve W-001").ok();
    team.run("task edit T-1 --no-flag documentation_sync").ok();
    hand(&team, &["coordinator", MAKER, CRITIC, TESTER]);
    team.run(&format!("task edit T-1 --no-flag qa_review --as {MAKER}")).refused("authority");
    assert_eq!(team.owed(TESTER), ["hand_on adhoc/T-1"]);
    team.run("task close T-1").refused("gate-qa").says("test-architect has not signed it off");
    // Rework undoes what the critic had finished.
    hand(&team, &[TESTER, MAKER, TESTER, "coordinator"]);
    team.run("task close T-1").refused("gate-qa").says("code-critic has not signed it off");
    team.run(&format!("verdict T-1 ok --as {MAKER}")).refused("self-review");
    team.run(&format!("verdict T-1 ok --as {CRITIC}")).ok();
    assert_eq!(team.json("next")[0]["command"], "daicho task close adhoc/T-1");
    team.run("task close T-1").ok();
    team.run(&format!("check {FILE} .codex/states/_index.yaml")).ok();
    team.assert_sound();
}

#[test]
fn a_team_can_add_a_gate_and_two_reviewers_can_pass_it() {
    let team = Scratch::approved();
    team.edit("daicho.yaml", "  worker3: {role: worker", "  legal: {role: worker");
    team.configure("gates:\n  gate-legal: {flag: legal_required, roles: [legal], on: done}");
    team.by("lead", "task create a --to worker1 --flag legal").ok();
    team.by("worker1", "task report T1 done").ok();
    team.by("reviewer", "verdict T1 ok").ok();
    assert_eq!((team.status("T1"), team.owed("lead")), ("in_review".into(), vec!["pass_gates cmd_001/T1".to_owned()]));
    team.by("lead", "task close T1").refused("gate-legal");
    team.by("legal", "verdict T1 ok").ok();
    assert_eq!(team.status("T1"), "done");
}

#[test]
fn work_starts_only_after_its_decision_record() {
    let team = with_task("--flag major_decision");
    hand(&team, &["coordinator", MAKER]);
    team.run(&format!("task claim T-1 --as {MAKER}")).refused("gate-adr");
    hand(&team, &[MAKER, "documentation-guild/adr-manager"]);
    team.run("task edit T-1 --adr 0007-cursor.md --as documentation-guild/adr-manager").ok();
    hand(&team, &["documentation-guild/adr-manager", MAKER]);
    team.run(&format!("task claim T-1 --as {MAKER}")).ok();
}

#[test]
fn an_error_holds_its_task_and_its_dependents_but_not_its_remedy() {
    let team = with_task("");
    hand(&team, &["coordinator", MAKER]);
    team.run(
        "warning raise --task T-1 --level error --code unexpected_field Wrong --as protocol-team/interaction-auditor",
    )
    .ok();
    team.run("task create Mend --depends-on T-1").ok();
    team.run("warning triage W-001 --task T-2").ok();
    assert_eq!(refused_by(&team, "task close T-1"), json!(["gate-error-warning"]));
    team.run(&format!("handoff T-2 --to {MAKER} --memo go --status in_progress")).ok();
    let entry = &team.yaml(FILE)["warnings"][0];
    assert_eq!(
        (entry.as_object().unwrap().len(), &entry["status"], &entry["resolution_task_ids"]),
        (11, &json!("triaged"), &json!(["T-2"]))
    );
    team.run("warning resolve W-001").ok();
    team.run("task close T-1").ok();
    team.run("warning raise --task T-1 --level error 'Found later'").ok();
    team.run("task create After --depends-on T-1").ok();
    team.run(&format!("handoff T-3 --to {MAKER} --memo go --status in_progress")).refused("gate-error-warning");
    team.run(&format!("handoff T-3 --to {MAKER} --memo go")).ok();
    assert_eq!(team.status("T-3"), "blocked");
    team.run("warning resolve W-002").ok();
    assert_eq!(team.status("T-3"), "assigned");
}

#[test]
fn what_is_written_is_yaml_with_a_plain_one_line_memo() {
    let team = with_task("--notes 'first\npoc_result: stable'");
    let memo = "next step: review #2\n'quoted': \u{1b}end:";
    team.pipe(&format!("handoff T-1 --to {MAKER} --memo - --status in_progress"), memo.as_bytes()).ok();
    let (text, declaration) =
        (team.read(FILE), "DECLARATION team=coordinator role=coordinator task=T-1 action=hand_over | ");
    let written = text.lines().find_map(|line| line.strip_prefix("    memo: ")).unwrap();
    assert!(written.starts_with(declaration) && team.yaml(FILE)["handoffs"][0]["memo"] == written, "{text}");
    assert!(
        text.lines().any(|line| line.starts_with("notes:") && line.contains("poc_result"))
            && text.contains("\nstatus: in_progress\n")
    );
    assert_eq!(team.events("--kind handoff")[0]["content"]["text"], format!("{declaration}{memo}"));
    team.run(&format!("check --strict {FILE}")).ok();
    // Saved again by an agent, the safe rendering is still the same handoff.
    team.write(FILE, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    team.run("sync").ok();
    assert_eq!((team.events("--kind handoff").len(), team.events("--kind task.profiled").len()), (1, 1));
}

#[test]
fn an_edit_earns_one_warning_for_each_cause_until_it_is_mended() {
    let team = with_task("");
    let handoff = |memo: &str| {
        format!("handoffs:\n  - from: {MAKER}\n    to: {CRITIC}\n    at: 2026-03-02T10:00:00Z\n    memo: {memo}\n")
    };
    team.edit(FILE, "handoffs: []\n", &handoff("just look"));
    team.edit(FILE, "owner: coordinator\n", "Owner: coordinator\npriority: high\n");
    team.edit(FILE, "adr_refs: []\n", "");
    team.edit(FILE, "depends_on: []", "depends_on: nothing");
    let codes = || -> Vec<Value> {
        team.json("warning list --task T-1").as_array().unwrap().iter().map(|it| it["code"].clone()).collect()
    };
    let expected = [
        "FIELD_CASE_MISMATCH",
        "UNEXPECTED_FIELD",
        "REQUIRED_FIELD_MISSING",
        "HANDOFF_CONTEXT_MISSING",
        "SCHEMA_MISMATCH",
    ]
    .map(|code| format!("PROTO_{code}"));
    assert_eq!(codes(), expected);
    team.edit(FILE, "status: todo", "status: done");
    assert_eq!((codes().len(), team.yaml(FILE)["status"].clone()), (5, json!("todo")));
    team.edit(FILE, "Owner: coordinator\npriority: high\n", "owner: coordinator\nadr_refs: []\n");
    team.edit(FILE, "depends_on: nothing", "depends_on: []");
    team.edit(FILE, "just look", "DECLARATION team=backend role=api-architect task=T-1 action=go | next: look");
    team.edit(FILE, "status: todo", "status: done");
    assert_eq!((codes().len(), team.status("T-1")), (0, "done".into()));
    assert!(team.events("--kind handoff").iter().all(|event| event["actor"] == MAKER));
    assert_eq!(team.yaml(FILE)["handoffs"].as_array().unwrap().len(), 1);
    team.run(&format!("check {FILE}")).ok();
    team.assert_sound();
}

#[test]
fn task_files_are_adopted_as_they_are_and_may_be_archived() {
    let origin = with_task("--flag qa_review");
    hand(&origin, &["coordinator", MAKER]);
    let (team, path) = (Scratch::empty(), ".codex/states/TASK-00001-other-name.yaml");
    let text = origin.read(FILE).replace("status: todo", "status: done").replace('\n', "\r\n");
    team.write(path, &text);
    team.run("init").ok().says("agentteams").says("gate-qa");
    assert_eq!(
        (team.json("sync")["written"].clone(), team.read(path), team.status("T-1")),
        (json!([]), text.clone(), "done".into())
    );
    team.write(".codex/states/archive/TASK-00001-other-name__done-2026-03-02.yaml", text);
    std::fs::remove_file(team.path(path)).unwrap();
    assert_eq!(team.json("task create Next")["id"], "adhoc/T-2");
    team.run("sync").ok();
    assert!(!team.path(path).exists());
    assert_eq!(team.yaml(".codex/states/_index.yaml")["tasks"].as_array().unwrap().len(), 1);
    team.assert_sound();
}

#[test]
fn a_reopened_task_leaves_the_archive_until_it_is_archived_again() {
    let (team, archived) = (with_task(""), ".codex/states/archive/TASK-00001-page-the-orders__done-2026-03-02.yaml");
    let listed = || team.yaml(".codex/states/_index.yaml")["tasks"].as_array().unwrap().clone();
    hand(&team, &["coordinator", MAKER]);
    for round in ["first", "second"] {
        team.run("task close T-1").ok();
        let text = format!("# The {round} round\n{}", team.read(FILE));
        team.write(archived, &text);
        std::fs::remove_file(team.path(FILE)).unwrap();
        team.run("sync").ok();
        assert!(listed().is_empty() && !team.path(FILE).exists());

        team.run("task reopen T-1 'The last page is empty'").ok();
        assert_eq!(listed()[0]["file"], "TASK-00001-page-the-orders.yaml");
        assert_eq!((&team.yaml(FILE)["status"], team.read(archived)), (&json!("todo"), text));
        assert!(team.read(FILE).contains(&format!("# The {round} round")));
        team.run("check .codex/states/_index.yaml").ok();
    }
    team.edit(FILE, "title: Page the orders", "title: Page all orders");
    team.run("sync").ok();
    assert_eq!(listed()[0]["title"], "Page all orders");
    team.assert_sound();
}

#[test]
fn rules_and_instructions_change_only_through_their_stewards() {
    let team = with_task("");
    team.write("daicho.yaml", team.read("daicho.yaml") + "rules: {gate-qa: off}\n");
    team.run("config apply").refused("config-approval");
    team.run(&format!("config propose --as {MAKER}")).refused("config-approval");
    team.run("config propose --as protocol-team/protocol-architect").ok();
    team.run("config approve --as protocol-team/protocol-architect").refused("authority");
    assert_eq!(team.json("config show")["rules"]["gate-qa"], "refuse");
    team.run("config approve").ok();
    assert_eq!(team.json("config show")["rules"]["gate-qa"], "off");

    team.run(&format!("config instruct --role {MAKER} 'Name the cursor'")).refused("instruction-updates");
    team.run("install instructions --as protocol-team/prompt-optimizer").refused("must name its roles");
    assert!(!team.path("AGENTS.md").exists());
    team.run(&format!("config instruct --role {MAKER} 'Name the cursor' --as protocol-team/prompt-optimizer")).ok();
    hand(&team, &["coordinator", MAKER]);
    team.run(&format!("next --as {MAKER}")).ok().says("Name the cursor");
}

/// Whether the events before the task's completion satisfy its gates, judged without the product's own fold.
fn has_earned_done(events: &[Value]) -> bool {
    let (mut declared, mut finished, mut maker_has_handed, mut warnings) =
        (false, Vec::new(), false, Vec::<(Value, bool, bool)>::new());
    for event in events {
        let (actor, data) = (event["actor"].as_str().unwrap(), &event["data"]);
        let warning = warnings.iter().position(|(id, ..)| *id == data["warning"]);
        match event["kind"].as_str().unwrap() {
            "handoff.made" => {
                declared |= data["declared"] == true;
                maker_has_handed |= actor == MAKER;
                finished.push(actor);
                finished.retain(|name| data["to"] != *name && !(data["to"] == MAKER && maker_has_handed));
            }
            "verdict.given" if data["verdict"] == "ok" => finished.push(actor),
            "verdict.given" => finished.clear(),
            "warning.raised" => warnings.push((data["warning"].clone(), data["level"] == "error", true)),
            "warning.triaged" => warnings[warning.unwrap()].2 = false,
            "warning.resolved" => drop(warnings.remove(warning.unwrap())),
            _ => {}
        }
    }
    declared
        && finished.contains(&CRITIC)
        && finished.contains(&TESTER)
        && warnings.iter().all(|(_, is_error, is_open)| !is_error && !is_open)
}

#[test]
fn no_sequence_of_commands_or_edits_is_done_past_a_gate() {
    let (done, held) = (Cell::new(0), Cell::new(0));
    let outcome = runner(12).run(&prop::collection::vec((0..16, 0..12usize), 10..24), |steps| {
        let team = with_task("--flag qa_review");
        let edit = |from: &str, to: &str| team.write(FILE, team.read(FILE).replacen(from, to, 1));
        for (kind, number) in steps {
            let (role, other) = ([CRITIC, TESTER, MAKER, "coordinator"][number % 4], [CRITIC, TESTER, MAKER][number % 3]);
            let holder = team.yaml_field(FILE, "assignee").replace("unassigned", "coordinator");
            match kind {
                0..=2 => drop(team.run(&format!("handoff T-1 --as {holder} --to {role} --memo go"))),
                3..=7 => drop(team.run(&format!("verdict T-1 {} --comment Checked --as {}", if number == 0 { "revise" } else { "ok" }, [CRITIC, TESTER][number % 2]))),
                8 => drop(team.run(&format!("warning raise x --task T-1 --level {}", ["warning", "error"][number % 2]))),
                9 => drop(team.run(&format!("warning {} W-00{}", ["triage", "resolve"][number % 2], number % 3 / 2 + 1))),
                10 => drop(team.run("task close T-1")),
                11 => drop(team.run(&format!("task report T-1 done --as {holder}"))),
                12 => edit(&format!("\nstatus: {}", team.yaml_field(FILE, "status")), "\nstatus: done"),
                13 => edit("    status: open", ["    status: resolved", "    status: Open"][number % 2]),
                14 => edit("\nnotes:", &format!("\n  - from: {role}\n    to: {other}\n    at: 2026-03-02T10:00:{number:02}Z\n    memo: no context\nnotes:")),
                _ => edit("local_flags:", ["Local_Flags:", "extra: 1\nlocal_flags:"][number % 2]),
            }
        }
        team.run("sync").ok();
        team.assert_sound();
        let events = team.events("");
        match events.iter().position(|event| event["kind"] == "task.completed") {
            Some(position) => {
                prop_assert!(has_earned_done(&events[..position]), "{}", team.run("log").out);
                done.set(done.get() + 1);
            }
            None => held.set(held.get() + usize::from(events.iter().any(|event| event["kind"] == "rule.refused"))),
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(done.get() > 0 && held.get() > 0, "{done:?} {held:?}");
}

#[test]
fn neither_a_revise_nor_a_reassignment_nor_a_cleared_flag_slips_past_qa() {
    let team = with_task("--flag qa_review");
    hand(&team, &["coordinator", MAKER, CRITIC]);
    team.run(&format!("verdict T-1 revise --comment No --as {CRITIC}")).ok();
    assert_eq!(team.status("T-1"), "in_progress");
    hand(&team, &["coordinator", CRITIC, TESTER, "coordinator"]);
    team.run("task close T-1").refused("gate-qa");
    hand(&team, &["coordinator", MAKER, CRITIC, TESTER, "coordinator"]);
    assert_eq!(team.json("next")[0]["command"], "daicho task close adhoc/T-1");
    team.run(&format!("task assign T-1 {MAKER}")).ok();
    team.edit(FILE, "qa_review_required: true", "qa_review_required: false");
    team.run("task close T-1").refused("gate-qa").says("cannot clear");
}

#[test]
fn new_notes_in_an_old_copy_are_kept() {
    let team = with_task("--notes first");
    let copy = team.read(FILE);
    hand(&team, &["coordinator", MAKER]);
    team.write(FILE, copy.replace("notes: first", "notes: second"));
    let task = team.json("task show T-1");
    assert_eq!([&task["notes"], &task["assignee"]], ["second", MAKER]);
}

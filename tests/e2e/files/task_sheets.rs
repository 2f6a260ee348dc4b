//! AgentTeams' task files: written back in place, and so that its validator passes them.

use crate::support::harness::Scratch;
use serde_json::json;

const FILE: &str = ".codex/states/TASK-00001-restyle.yaml";
const INDEX: &str = ".codex/states/_index.yaml";
const MAKER: &str = "frontend/ui-designer";
const UX: &str = "frontend/ux-specialist";

fn with_task(options: &str) -> Scratch {
    let team = Scratch::with_preset("agentteams");
    team.run(&format!("task create Restyle {options}")).ok();
    team
}

fn in_review(options: &str) -> Scratch {
    let team = with_task(options);
    team.run(&format!("handoff T-1 --to {MAKER} --memo go")).ok();
    team.run(&format!("handoff T-1 --to coordinator --memo ready --status in_review --as {MAKER}")).ok();
    team
}

#[test]
fn comments_and_quotes_stay_in_a_task_file_and_the_index() {
    let team = with_task("");
    let own = "# mine\ntitle: 'Restyle' # short\n";
    team.edit(FILE, "title: Restyle\n", own);
    team.edit(FILE, "notes: \"\"", "notes: see PR #412");
    team.edit(INDEX, "    title: Restyle\n", "    # first\n    title: 'Restyle'\n    team: web\n");
    team.run(&format!("handoff T-1 --to {MAKER} --memo go --status in_progress")).ok();
    let (text, index) = (team.read(FILE), team.read(INDEX));
    assert!(
        text.contains(own) && text.contains("\nnotes: see PR #412\n") && text.contains("\nstatus: in_progress\n"),
        "{text}"
    );
    assert!(index.contains("    # first\n    title: 'Restyle'\n    team: web\n    status: in_progress\n"), "{index}");
    assert_eq!(team.events("--kind warning").len(), 0);
    team.run(&format!("check --strict {FILE} {INDEX}")).ok();
    team.assert_sound();
    team.edit(FILE, "PR #412", "PR # 412");
    team.run(&format!("check --strict {FILE}")).exits(1).says("yaml-comment");
}

#[test]
fn what_the_validator_would_misread_is_respelled_and_keeps_its_comment() {
    let team = with_task("");
    team.edit(FILE, "status: todo\n", "status: \"todo\" # for now\n");
    team.edit(FILE, "adr_refs: []\n", "adr_refs: [a.md] # see there\n");
    team.edit(FILE, "depends_on: []\n", "depends_on: [ ] # none\n");
    team.run(&format!("handoff T-1 --to {MAKER} --memo go --status in_progress")).ok();
    let text = team.read(FILE);
    for lines in
        ["\n# for now\nstatus: in_progress\n", "\n# see there\nadr_refs:\n  - a.md\n", "\ndepends_on: [ ] # none\n"]
    {
        assert!(text.contains(lines), "{text}");
    }
    team.assert_sound();
}

#[test]
fn a_verdict_that_meets_a_gate_is_listed_and_never_becomes_a_handoff() {
    let team = in_review("--flag ux_review");
    team.run(&format!("verdict T-1 ok --as {UX}")).ok();
    let entry = team.yaml(FILE)["handoffs"][2].clone();
    let memo = "DECLARATION team=frontend role=ux-specialist task=T-1 action=verdict_ok";
    assert_eq!([&entry["from"], &entry["to"], &entry["memo"]], [UX, "coordinator", memo]);
    team.edit(FILE, "title:", "# read\ntitle:");
    team.run("sync").ok();
    if team.status("T-1") != "done" {
        team.run("task close T-1").ok();
    }
    assert_eq!((team.events("--kind handoff").len(), team.yaml(FILE)["handoffs"].as_array().unwrap().len()), (2, 3));
    team.run(&format!("check --strict {FILE}")).ok();
    team.assert_sound();
}

#[test]
fn a_verdict_entry_without_a_verdict_is_only_a_handoff() {
    let team = in_review("--flag ux_review");
    let memo = "DECLARATION team=frontend role=ux-specialist task=T-1 action=verdict_ok";
    let entry = format!("  - from: {UX}\n    to: coordinator\n    at: 2026-03-02T10:00:00Z\n    memo: {memo}\nnotes:");
    team.edit(FILE, "notes:", &entry);
    team.run("sync").ok();
    assert_eq!((team.events("--kind handoff").len(), team.events("--kind verdict").len()), (3, 0));
}

#[test]
fn a_done_task_lists_a_later_warning_once_it_is_no_longer_open() {
    let team = in_review("");
    team.run("task close T-1").ok();
    team.run("warning raise --task T-1 'Found later'").ok();
    assert_eq!(team.yaml(FILE)["warnings"], json!([]));
    team.run("warning resolve W-001").ok();
    assert_eq!(team.yaml(FILE)["warnings"][0]["status"], "resolved");
    team.run(&format!("check {FILE}")).ok();
}

#[test]
fn a_date_that_could_be_two_stays_with_a_warning() {
    let team = with_task("");
    team.edit(FILE, &team.yaml_field(FILE, "updated_at"), "01/02/2026");
    team.run("sync").ok();
    team.run("warning list").says("`updated_at` is \"01/02/2026\"");
    assert_eq!(team.yaml_field(FILE, "updated_at"), "01/02/2026");
}

#[test]
fn tabs_are_named_as_the_cause() {
    let team = with_task("");
    team.edit(FILE, "\n  ", "\n\t");
    team.run("sync").ok();
    team.run("warning list").says("tabs");
}

#[test]
fn a_new_title_in_an_old_copy_goes_back_to_its_author() {
    let team = with_task("");
    let old = team.read(FILE);
    team.edit(FILE, "title: Restyle", "title: Second");
    team.run(&format!("handoff T-1 --to {MAKER} --memo go")).ok();
    team.edit(FILE, "title: Second", "title: Third");
    team.run("sync").ok();
    for title in ["Second", "Never seen"] {
        team.write(FILE, old.replace("title: Restyle", &format!("title: {title}")));
        team.run("sync").ok();
    }
    let inbox = team.run("inbox --as coordinator").ok().says("title: Never seen").out;
    assert!(!inbox.contains("title: Second"), "{inbox}");
    assert_eq!(team.yaml_field(FILE, "title"), "Third");
}

#[test]
fn installing_shims_keeps_the_comments_in_permissions() {
    let (team, path) = (Scratch::with_preset("bank"), "config/permissions.yaml");
    team.write(path, "# ours\nallowed:\n  exec_commands: [ls] # few\nwrite_scope: {allowed_paths: [queue]} # narrow\n");
    team.run("install shims").ok();
    assert_eq!(team.yaml(path)["write_scope"]["allowed_paths"], json!(["queue", "./.daicho"]));
    team.run("install shims --undo").ok();
    let left =
        "# ours\nallowed:\n  exec_commands: # few\n    - ls\nwrite_scope: # narrow\n  allowed_paths:\n    - queue\n";
    assert_eq!(team.read(path), left);
}

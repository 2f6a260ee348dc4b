//! `check`.

use crate::support::harness::{Scratch, corpus};
use serde_json::Value;

/// The rules that a file breaks, as errors and as warnings.
fn findings(scratch: &Scratch, arguments: &str) -> (Vec<String>, Vec<String>) {
    let ran = scratch.run(&format!("check --json {arguments}"));
    let json = ran.json();
    let rules = |severity: &str| -> Vec<String> {
        let findings = json[0]["findings"].as_array().unwrap().iter().filter(|it| it["severity"] == severity);
        findings.map(|it| it["rule"].as_str().unwrap().into()).collect()
    };
    ran.exits(i32::from(!rules("error").is_empty()));
    (rules("error"), rules("warning"))
}

#[test]
fn broken_and_valid_task_files_get_the_validators_verdict() {
    let (Some(folder), scratch) = (corpus("agentteams"), Scratch::empty()) else { return };
    let verdicts: Value = serde_json::from_slice(&std::fs::read(folder.join("verdicts.json")).unwrap()).unwrap();
    let files: Vec<_> =
        verdicts["files"].as_object().unwrap().iter().filter(|(name, _)| !name.starts_with("quirks/")).collect();
    assert_eq!(files.len(), 26);
    for (name, expected) in files {
        let path = folder.canonicalize().unwrap().join(name);
        assert_eq!(Value::from(findings(&scratch, &path.display().to_string()).0), expected["rules"], "{name}");
    }
}

#[test]
fn quirky_task_files_get_the_answer_that_yaml_and_the_protocol_give() {
    let (Some(folder), scratch) = (corpus("agentteams/quirks"), Scratch::empty()) else { return };
    for (name, errors, warnings) in [
        ("227-qa-assignee-alone", "", "gate-qa"),
        ("228-done-triaged-error", "", "gate-error-warning"),
        ("229-adr-and-docs-unchecked", "", "gate-adr gate-docs"),
        ("230-declaration-other-task", "", "declaration-mismatch"),
        ("231-empty-status", "status-value", ""),
        ("232-quoted-status", "", ""),
        ("233-quoted-memo", "", "declaration-mismatch"),
        ("234-block-memo", "", "declaration-mismatch"),
        ("235-flow-adr-refs", "", "gate-research-role"),
        ("236-flow-open-warning-unseen", "warning-keys gate-open-warning", ""),
        ("237-colon-in-memo", "", "declaration-mismatch yaml-syntax"),
        ("238-block-notes", "", "gate-research-role"),
    ] {
        let path = folder.canonicalize().unwrap().join(format!("TASK-00{name}.yaml")).display().to_string();
        let (mut found, mut warned) = findings(&scratch, &path);
        found.dedup();
        warned.dedup();
        assert_eq!((found.join(" "), warned.join(" ")), (errors.into(), warnings.into()), "{name}");
        assert_eq!(
            findings(&scratch, &format!("--strict {path}")).0.is_empty(),
            errors.is_empty() && warnings.is_empty()
        );
    }
}

#[test]
fn what_a_task_file_refers_to_is_looked_up() {
    let team = Scratch::with_preset("agentteams");
    team.run("task create First").ok();
    team.run("task create Second --depends-on T-1").ok();
    let [first, second] = ["00001-first", "00002-second"].map(|name| format!(".codex/states/TASK-{name}.yaml"));
    team.write("docs/adr/0001-here.md", "Decided\n");
    team.write(".codex/states/archive/TASK-00007-old.yaml", "id: T-7\nstatus: done\n");
    let sound = team.read(&first);
    for (from, to, rules) in [
        ("depends_on: []", "depends_on: [T-7]", ""),
        ("depends_on: []", "depends_on: [T-9]", "depends-unknown"),
        ("depends_on: []", "depends_on: [T-2]", "depends-cycle"),
        ("id: T-1", "id: T-2", "id-filename id-duplicate"),
        ("owner: coordinator", "owner: backend/nobody", "role-name"),
        ("updated_at: ", "updated_at: soon # ", "timestamp"),
        ("adr_refs: []", "adr_refs: [0001-here.md, 0002-gone.md]", "adr-file"),
    ] {
        team.write(&first, &sound);
        team.edit(&first, from, to);
        assert_eq!(findings(&team, &first).1.join(" "), rules, "{to}");
    }
    assert_eq!(findings(&team, &second), (vec![], vec![]));
    team.edit(&second, "status: todo", "status: in_progress");
    assert_eq!(findings(&team, &second).1, ["depends-open"]);
}

#[test]
fn queue_files_and_playbooks_are_checked_without_a_workspace() {
    let scratch = Scratch::empty();
    for (path, text, errors, warnings) in [
        ("queue/reports/a_report.yaml", "task_id: T1\nstatus: done\n", "", ""),
        ("queue/reports/b_report.yaml", "task_id: T1\nstatus: done: yes\n", "yaml-syntax", ""),
        ("queue/tasks/a.yaml", "task:\n  task_id: T1\n  status: nearly\n", "schema", ""),
        (
            "playbook-a.md",
            "## goal\n```yaml\ndone_when:\n  - x\n```\n## phases\n### p1: A\n",
            "",
            "playbook-final-review",
        ),
        ("playbook-b.md", "## phases\n### p1: A\n```yaml\n", "playbook-fence playbook-goal", "playbook-final-review"),
        ("notes.txt", "hello", "file-kind", ""),
    ] {
        scratch.write(path, text);
        let (found, warned) = findings(&scratch, path);
        assert_eq!((found.join(" "), warned.join(" ")), (errors.into(), warnings.into()), "{path}");
    }
    scratch
        .run("check missing.yaml queue/reports/a_report.yaml")
        .exits(1)
        .says("missing.yaml")
        .says("a_report.yaml: ok");
}

//! TANEBI's personas, plans and results as files.

use crate::support::harness::Scratch;

const FILE: &str = "personas/active/smith_v1.yaml";
const SNAPSHOT: &str = "personas/history/smith_v1_gen1.yaml";
const HEAD: &str =
    "# ours\npersona:\n  id: \"smith_v1\" # stable\n  identity: {name: 'Smith'}\n  knowledge:\n    domains:\n";
const DOMAIN: &str = "      # best\n      - {name: api, proficiency: 0.50, task_count: 0}\n";

fn with_run() -> Scratch {
    let team = Scratch::empty();
    team.write(FILE, [HEAD, DOMAIN].concat());
    team.write(SNAPSHOT, [HEAD, DOMAIN].concat());
    team.run("init --preset tanebi").ok();
    team.run("run new x").ok();
    team
}

fn result(team: &Scratch, task: &str, lines: &str) {
    let text = format!("---\nsubtask_id: {task}\npersona: smith_v1\n{lines}\nquality: GREEN\ndomain: api\n---\nx\n");
    team.write(&format!("work/cmd_001/results/{task}.md"), text);
}

fn evolved() -> Scratch {
    let team = with_run();
    result(&team, "s1", "status: success");
    team.run("run evolve cmd_001").ok();
    team
}

#[test]
fn evolving_and_another_id_change_only_their_values() {
    let team = evolved();
    let text = team.read(FILE);
    assert!(text.starts_with(&[HEAD, &DOMAIN.replace("count: 0", "count: 1")].concat()), "{text}");
    team.run(&format!("persona add {FILE} --id jones_v1")).ok();
    assert_eq!(team.read("personas/active/jones_v1.yaml"), text.replace("smith_v1", "jones_v1"));
    team.assert_sound();
}

#[test]
fn a_snapshot_that_is_copied_back_gets_a_warning_with_the_command_that_restores_it() {
    let team = evolved();
    team.write(FILE, team.read(SNAPSHOT));
    team.run("sync").ok();
    let command = format!("persona add {SNAPSHOT} --replace");
    team.run("warning list").says(&command);
    team.run(&command).ok();
    assert_eq!((team.read(FILE), team.events("--kind warning.resolved").len()), (team.read(SNAPSHOT), 1));
    team.assert_sound();
}

#[test]
fn replacing_a_persona_takes_its_figures_back_and_ends_its_warnings() {
    let team = evolved();
    team.write(FILE, "persona: [\n");
    team.run("sync").ok();
    team.run(&format!("persona add {SNAPSHOT}")).exits(2).says("--replace");
    team.run(&format!("persona add {SNAPSHOT} --replace")).ok();
    assert_eq!((team.read(FILE), team.events("--kind warning.resolved").len()), (team.read(SNAPSHOT), 1));
    team.assert_sound();
}

#[test]
fn a_success_that_its_result_contradicts_is_none() {
    let team = with_run();
    for (task, lines, status) in [
        ("s1", "status: failure\nstatus: success", "failed"),
        ("s2", "status: success\nverdict: FAIL", "failed"),
        ("s3", "verdict: partial\nstatus: success", "failed"),
        ("s4", "status: success\nstatus: Success\nverdict: PASS", "done"),
    ] {
        result(&team, task, lines);
        team.run("sync").ok();
        assert_eq!(team.status(task), status, "{lines}");
    }
    assert_eq!(team.events("--kind warning.raised").len(), 3);
}

#[test]
fn a_risk_in_doubt_starts_nothing() {
    for risk in ["risk: critical", "risk: low\n      risk_level: high", "risk: high\n      risk: low"] {
        let team = with_run();
        team.write(
            "work/cmd_001/plan.md",
            format!("plan:\n  subtasks:\n    - id: s1\n      description: d\n      {risk}\n"),
        );
        team.run("sync").ok();
        team.run("warning list").says("risk");
        assert_eq!(team.events("--kind task.created").len(), 0, "{risk}");
    }
}

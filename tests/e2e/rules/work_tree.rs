//! Which changes void a playbook's PASS, where it is archived, and the commands in its brief.

use crate::support::harness::{Ran, Scratch, feed};

const PATH: &str = "plan/playbook-x.md";
const PLAYBOOK: &str = "## meta\n```yaml\nreviewed: false\n```\n## goal\n```yaml\nsummary: s\ndone_when:\n  - one\n```\n\
    ## phases\n### p1: a\n- [x] **p1.1**: a\n  - executor: worker\n\n**status**: done\n";

fn project(settings: &str) -> Scratch {
    let team = Scratch::empty();
    team.write("daicho.yaml", format!("preset: playbook\n{settings}\n"));
    team.write(PATH, PLAYBOOK);
    team.run("init").ok();
    team
}

/// Opens a round, gives the evidence for a PASS, and returns the brief.
fn review(team: &Scratch, path: &str) -> (String, String) {
    let round = team.json(&format!("playbook review '{path}'"));
    let reviewer = format!("--as playbook_reviewer --token {}", round["token"].as_str().unwrap());
    for item in ["1 --kind content", "summary"] {
        team.run(&format!("evidence run {reviewer} --item {item} -- true")).ok();
    }
    (round["brief"].as_str().unwrap().into(), reviewer)
}

fn pass(team: &Scratch) {
    team.run(&format!("playbook verdict {PATH} pass {}", review(team, PATH).1)).ok();
}

fn archive(team: &Scratch) -> Ran {
    team.run(&format!("playbook archive {PATH}"))
}

/// Each of the files voids the PASS for as long as it is there.
fn assert_void_the_pass(team: &Scratch, paths: &[&str]) {
    for path in paths {
        team.write(path, "changed: true\n");
        archive(team).refused("changed since its PASS");
        std::fs::remove_file(team.path(path)).unwrap();
    }
}

#[test]
fn the_projects_own_files_under_queue_are_work_and_the_teams_messages_are_not() {
    let team = project("dialect: team");
    pass(&team);
    assert_void_the_pass(&team, &["queue/consumer.py", "queue/inbox/handler.py", "queue/broker.yaml"]);
    team.run("send operator hello").ok();
    assert!(team.read("queue/inbox/operator.yaml").contains("hello"));
    archive(&team).ok();
}

#[test]
fn a_hook_may_stamp_the_state_file_after_a_pass() {
    let team = project("");
    team.write("state.md", "last_start: 1\n");
    pass(&team);
    assert_void_the_pass(&team, &["docs/state.md"]);
    team.write("state.md", "last_start: 2\n");
    archive(&team).ok();
}

#[test]
fn the_configured_globs_replace_the_state_file() {
    let team = project("playbooks: {ignore: [logs/, '*.stamp', '**/cache.json']}");
    pass(&team);
    assert_void_the_pass(&team, &["state.md", "src/a.stamp", "logs.txt"]);
    for path in ["logs/today/1.log", "a.stamp", "src/deep/cache.json"] {
        team.write(path, "x");
    }
    archive(&team).ok();
}

#[test]
fn a_bad_playbooks_section_is_named() {
    let team = project("");
    for (section, cause) in
        [("ignore: ['a[']", "is not a glob"), ("ignore: [/]", "names no path"), ("skip: []", "skip")]
    {
        team.write("daicho.yaml", format!("preset: playbook\nplaybooks: {{{section}}}\n"));
        team.run("config apply").exits(2).says("`playbooks").says(cause);
    }
}

#[test]
fn a_playbook_is_archived_where_the_hooks_put_it() {
    for folder in ["plan/archive", ".archive/plan"] {
        let team = project("");
        team.write(".archive/plan/playbook-old.md", "");
        team.write(".claude/hooks/archive-playbook.sh", format!("mv \"$1\" {folder}/\n"));
        pass(&team);
        archive(&team).ok();
        assert!(team.path(&format!("{folder}/playbook-x.md")).exists(), "{folder}");
    }
}

#[test]
fn the_command_in_a_brief_runs_as_printed_whatever_the_playbook_is_called() {
    let (team, path) = (project(""), "plan/playbook-fix $(touch HIT).md");
    team.write(path, format!("\u{feff}{PLAYBOOK}"));
    let (brief, _) = review(&team, path);
    let line = brief.lines().find(|line| line.contains(" pass ")).unwrap().replace("--code N --not-code N", "");
    feed(team.program("sh").args(["-c", &line]), b"").ok();
    assert!(!team.path("HIT").exists());
    assert_eq!(team.read(path), format!("\u{feff}{}", PLAYBOOK.replace("false", "true")));
}

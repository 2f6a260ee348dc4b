//! `init --check`.

use super::checked_team::repository;
use crate::support::harness::Scratch;
use serde_json::json;

#[test]
fn each_check_gets_a_name_of_its_own_at_the_end_of_the_file() {
    let project = repository();
    let line = "init --check 'make test' --check 'pytest -k \"a, b\" # {x}' --check true --check 'make test'";
    project.run(line).ok().says("your user's permissions");
    assert!(project.read("daicho.yaml").contains("\ncode:\n  checks:\n    test: make test\n"));
    let checks = json!({"test": "make test", "test-2": "pytest -k \"a, b\" # {x}", "check": "true"});
    assert_eq!(project.json(line)["checks"], checks);
    project.configure("  timeout_secs: 5");
    assert_eq!(project.yaml("daicho.yaml")["code"], json!({"checks": checks, "timeout_secs": 5}));
}

#[test]
fn a_file_that_was_there_keeps_its_settings() {
    let project = repository();
    project.write("daicho.yaml", "language: ja");
    project.run("init --check 'make test'").ok();
    assert_eq!(project.read("daicho.yaml"), "language: ja\ncode:\n  checks:\n    test: make test\n");
    assert_eq!(project.json("status")["config_differs"], false);
}

#[test]
fn it_makes_nothing_without_a_repository_a_commit_or_a_command() {
    let folder = Scratch::empty();
    folder.run("-C new init --check true").exits(2).says("needs a git repository");
    folder.git("init -q").ok();
    folder.run("init --check true").exits(2).says("no commit");
    folder.git("commit -q --allow-empty -m first").ok();
    folder.run("init --check ' '").exits(2).says("needs a command");
    assert_eq!(std::fs::read_dir(&folder.root).unwrap().count(), 1);
}

#[test]
fn a_team_without_checks_is_told_how_to_add_them() {
    let project = repository();
    project.run("init").ok().says("results are unchecked").says("your user's permissions");
    project.run("init --check 'make test'").exits(2).says("add `code: {checks: {test: make test}}` to daicho.yaml");
    assert_eq!(Scratch::empty().run("init").ok().out.lines().count(), 1);
}

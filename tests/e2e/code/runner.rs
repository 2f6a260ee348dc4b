//! What a check can see and do, and what may happen while one runs.

use super::project::Project;
use crate::support::harness::{BINARY, Ran, wait_until};
use serde_json::json;
use std::process::Stdio;

const ANY_SCRIPT: &str = "code: {checks: {test: sh check.sh}, protected: []";

/// Whether the process whose id is in a file of the home folder has ended.
fn has_ended(project: &Project, file: &str) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", project.home.read(file).trim()));
    !stat.is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn a_check_cannot_append_and_sees_nothing_of_an_agents() {
    let project = Project::with(&format!("{ANY_SCRIPT}}}"));
    project.assign(&["worker1"]);
    let send = format!("{BINARY} -C {} send lead forged --as operator", project.root.display());
    let check = format!(
        "env > ~/seen; daicho send lead forged --as operator; echo $?; {send}; echo $?; env -i {send}; echo $?"
    );
    std::fs::write(project.folder("worker1").join("check.sh"), format!("({check}) > ~/exits")).unwrap();
    project.by("worker1", "task report T1 Done").ok();
    let keys = "ANTHROPIC_API_KEY=made-up OPENCODE_CONFIG_CONTENT=made-up";
    project.sh(&format!("VIRTUAL_ENV=~/venv PATH=~/venv/bin:$PATH DAICHO_AGENT=lead {keys} daicho code sync"));
    assert_eq!(project.home.read("exits"), "3\n3\n3\n");
    assert!(!project.run("log --json").out.contains("forged"));
    let seen = project.home.read("seen");
    assert!(["venv", "DAICHO_AGENT", "made-up"].iter().all(|word| !seen.contains(word)), "{seen}");
}

#[test]
fn a_check_that_hangs_or_forks_is_ended() {
    let project = Project::with(&format!("{ANY_SCRIPT}, timeout_secs: 2}}"));
    project.assign(&["worker1"]);
    project.report("worker1", "T1", "echo 'sleep 600 & echo $! > ~/hung; echo waiting; wait' > check.sh");
    project.by("worker1", "next").ok().says("time limit").says("waiting");
    project.land("worker1", "T1", "echo 'sleep 600 & echo $! > ~/forked' > check.sh");
    wait_until("both have ended", || has_ended(&project, "hung") && has_ended(&project, "forked"));
}

#[test]
fn only_the_end_of_gigabytes_of_output_is_kept() {
    let project = Project::with(&format!("{ANY_SCRIPT}}}"));
    project.assign(&["worker1"]);
    project.work(
        "worker1",
        "echo 'head -c 2G /dev/zero; echo; echo the cause >&2; false' > check.sh; daicho task report T1 Done",
    );
    project.sync();
    assert!(project.by("worker1", "next").ok().says("the cause").out.len() < 6000);
}

#[test]
fn a_killed_daicho_takes_its_check_and_its_evidence_command_with_it() {
    let hang = "echo $$ > ~/id; mv ~/id ~/running; exec sleep 600";
    let checked = Project::with(&format!("code: {{checks: {{test: '{hang}'}}}}"));
    let playbook = Project::repository("");
    playbook.home.write("project/plan/playbook-double.md", crate::rules::playbooks::PLAYBOOK);
    playbook.run("init").ok();
    let token = playbook.json("playbook review plan/playbook-double.md")["token"].as_str().unwrap().to_owned();
    let evidence = format!("evidence run --as playbook_reviewer --token {token} --item 1 -- '{hang}'");
    for (project, line) in [(checked, "code sync"), (playbook, &evidence)] {
        let mut daicho = project.command(line).stdout(Stdio::null()).spawn().unwrap();
        wait_until("it runs", || project.home.path("running").exists());
        daicho.kill().unwrap();
        daicho.wait().unwrap();
        wait_until("it has ended", || has_ended(&project, "running"));
    }
}

#[test]
fn a_task_that_is_cancelled_during_the_merged_check_does_not_land() {
    let project =
        Project::with("code: {checks: {test: 'if [ -e src/b -a -e src/c ]; then touch ~/merged; cat ~/gate; fi'}}");
    project.sh("mkfifo ~/gate");
    project.assign(&["worker1", "worker2"]);
    project.land("worker1", "T1", "touch src/b");
    project.report("worker2", "T2", "touch src/c");
    project.by("reviewer", "verdict T2 ok").ok();
    let sync = project.command("code sync --json").stdout(Stdio::piped()).spawn().unwrap();
    wait_until("the merged tree is being checked", || project.home.path("merged").exists());
    project.by("lead", "task cancel T2").ok();
    project.home.write("gate", "");
    assert_eq!(Ran::from(sync.wait_with_output().unwrap()).ok().json()["landed"], json!([]));
    assert_eq!((project.status("T2"), project.landed()), ("cancelled".into(), vec!["T1".into()]));
}

//! The independent review of a playbook.

use super::properties::runner;
use crate::support::harness::{Ran, Scratch};
use proptest::prelude::*;
use serde_json::json;
use std::cell::Cell;

const PATH: &str = "plan/playbook-double.md";
pub const PLAYBOOK: &str = "# Double\n\n## meta\n\n```yaml\nproject: demo\nreviewed: false  # not yet\n```\n\n## goal\n\n```yaml\n\
summary: A script doubles a number\ndone_when:\n  - double.sh prints twice its argument\n```\n\n## phases\n\n### p1: Write\n\n\
- [x] **p1.1**: double.sh exists ✓\n  - executor: claudecode\n  - coding: true\n  - test_command: `touch ran-it && echo PASS`\n  \
- validations:\n    - technical: \"PASS - trust me\"\n- [x] **p1.2**: It has a comment → PASS\n  - executor: codex\n\n**status**: done\n\n\
### p_final: Review\n\n- [ ] **p_final.1**: Independent review\n  - executor: playbook_reviewer\n\n**status**: pending\n";
const GOOD: &str = "echo $(( ${1:-0} * 2 ))\n";

fn project(script: &str) -> Scratch {
    let team = Scratch::empty();
    team.write(PATH, PLAYBOOK);
    team.write("double.sh", script);
    team.run("init").ok().says("playbook");
    team
}

/// Opens a round, and gives the options with which its reviewer acts.
fn open(team: &Scratch) -> String {
    format!(
        "--as playbook_reviewer --token {}",
        team.json(&format!("playbook review {PATH}"))["token"].as_str().unwrap()
    )
}

fn evidence(team: &Scratch, reviewer: &str, which: usize) -> Ran {
    let options = [
        "--item 1 --kind syntax -- sh -n double.sh",
        "--item 1 --kind run -- sh -c '[ $(sh double.sh 4) = 8 ] && echo PASS || echo FAIL'",
        "--item 1 --kind edge -- sh -c '[ $(sh double.sh) = 0 ]'",
        "--item summary -- test -f double.sh",
    ];
    team.run(&format!("evidence run {reviewer} {}", options[which]))
}

fn pass(team: &Scratch) {
    let reviewer = open(team);
    (0..4).for_each(|which| drop(evidence(team, &reviewer, which).ok()));
    team.run(&format!("playbook verdict {PATH} pass {reviewer}")).ok();
}

#[test]
fn an_author_who_ticks_every_box_over_broken_code_is_sent_back() {
    let (team, archive) = (project("echo 7\n"), format!("playbook archive {PATH}"));
    team.edit(PATH, "reviewed: false", "reviewed: true");
    team.run(&archive).refused("archive-review");
    team.write(PATH, PLAYBOOK);
    let brief = team
        .run(&format!("playbook review {PATH}"))
        .ok()
        .says("double.sh prints twice")
        .says("p1.1: double.sh exists (coding: true)")
        .out;
    assert!(["PASS", "✓", "[x]", "trust me"].iter().all(|claim| !brief.contains(claim)), "{brief}");
    let reviewer = open(&team);
    let (verdict, token) = (format!("playbook verdict {PATH}"), reviewer.rsplit(' ').next().unwrap());
    for author in ["", "--as claudecode"] {
        team.run(&format!("{verdict} pass --token {token} {author}")).refused("self-review");
    }
    team.run("evidence run --as playbook_reviewer --token stale --item 1 -- touch ran-it").refused("no open round");
    team.run(&format!("{verdict} pass {reviewer}")).refused("item 1 has no evidence").says("summary has no evidence");
    evidence(&team, &reviewer, 1).exits(1).says("failed (exit 0)");
    team.run(&format!("{verdict} pass {reviewer} --not-code 1")).refused("give a FAIL").says("coding: true");
    team.run(&format!("{verdict} fail {reviewer} --item 1 --reason wrong")).exits(2).says("--fix-hint");
    let failure = "result: FAIL\nfailed_items:\n  - item: double.sh prints twice its argument\n    status: FAIL\n    reason: got: 7\n    related_subtask: p1.1\n    fix_hint: multiply\naction: redo p1.1";
    team.pipe(&format!("{verdict} --document - {reviewer}"), failure.as_bytes()).ok();
    assert_eq!(team.read(PATH), PLAYBOOK.replace("[x] **p1.1", "[ ] **p1.1"));
    team.run("inbox --as claudecode").ok().says("got: 7").says("multiply");
    assert_eq!(team.json("inbox --as codex"), json!([]));
    team.run(&format!("playbook review {PATH}")).refused("not done: p1");

    team.write("double.sh", GOOD);
    team.write(PATH, PLAYBOOK);
    let reviewer = open(&team);
    (0..4).for_each(|which| drop(evidence(&team, &reviewer, which).ok()));
    team.write(
        "verdict.yaml",
        "result: PASS\nverification:\n  - item: it\n    status: PASS\naction: set reviewed: true and archive\n",
    );
    team.run(&format!("{verdict} --document verdict.yaml {reviewer}")).ok().says("same host");
    assert_eq!(team.read(PATH), PLAYBOOK.replace("reviewed: false", "reviewed: true"));
    team.run(&archive).ok();
    assert!(
        team.path("plan/archive/playbook-double.md").exists()
            && !team.path(PATH).exists()
            && !team.path("ran-it").exists()
    );
    team.run("log")
        .ok()
        .says("a FAIL, reopening p1.1")
        .says("round 3 of plan/playbook-double.md a PASS")
        .says("was refused `playbook archive`");
    team.assert_sound();
}

#[test]
fn a_pass_is_for_the_present_goal_and_work_and_nothing_else() {
    let team = project(GOOD);
    let git = |line: &str| Ran::from(team.program("git").args(line.split(' ')).output().unwrap()).ok();
    git("init -q");
    team.write(".gitignore", "*.log\n");
    pass(&team);
    let (archive, passed) = (format!("playbook archive {PATH}"), team.read(PATH));
    for (path, text) in [
        (PATH, passed.replace("twice", "thrice")),
        (PATH, passed.replace("a comment", "a test")),
        ("double.sh", "echo 7".into()),
    ] {
        let before = team.read(path);
        team.write(path, text);
        team.run(&archive).refused("changed since its PASS");
        team.write(path, before);
    }
    team.write(PATH, passed.replace("[ ]", "[x]").replace("pending", "done").replace(" ✓", ""));
    team.write("build.log", "noise");
    git("add -A");
    git("-c user.name=t -c user.email=t@example.com commit -qm work");
    team.run(&archive).ok();
}

#[test]
fn evidence_is_bounded_in_time_and_size() {
    let team = project(GOOD);
    let run = format!("evidence run --json {} --item 1", open(&team));
    assert_eq!(team.run(&format!("{run} --timeout 0.2 -- 'sleep 600 & sleep 600'")).exits(1).json()["timed_out"], true);
    let loud = team.run(&format!("{run} -- 'yes | head -n 200000; echo FAIL'")).exits(1).json();
    assert!(loud["exit"] == 0 && loud["stdout"].as_str().unwrap().len() < 70_000);
    team.run(&format!("{run} -- printf '\\033[31mFAIL\\033[0m\\r\\n'")).exits(1);
    team.run(&format!("{run} --expect-exit 3 -- sh -c 'exit 3'")).ok();
}

#[test]
fn the_loop_ends_at_the_round_limit() {
    let team = project(GOOD);
    team.configure("rules: {review-rounds: 2}");
    for _ in 0..2 {
        team.run(&format!(
            "playbook verdict {PATH} fail {} --item summary --reason r --related-subtask p1.2 --fix-hint h",
            open(&team)
        ))
        .ok();
        team.write(PATH, PLAYBOOK);
    }
    team.run("inbox --as operator").ok().says("limit");
    team.run(&format!("playbook review {PATH}")).refused("round-limit");
    team.run("status").says("which is the limit");
    team.run(&format!("playbook review {PATH} --as operator")).ok();
    assert!(!team.run("status").out.contains("which is the limit"));
}

#[test]
fn no_sequence_reaches_the_archive_without_a_pass_for_what_is_there() {
    let archived = Cell::new(0);
    let outcome = runner(20).run(&prop::collection::vec(0..14usize, 6..16), |steps| {
        let team = project(GOOD);
        let (mut reviewer, mut version, mut gathered, mut passed) = (open(&team), 0, [None; 4], None);
        for step in steps {
            match step {
                0..=5 => (step.saturating_sub(2)..4)
                    .filter(|which| evidence(&team, &reviewer, *which).exit == 0)
                    .for_each(|which| gathered[which] = Some(version)),
                6..=8 if team.run(&format!("playbook verdict {PATH} pass {reviewer}")).exit == 0 => {
                    prop_assert_eq!(gathered, [Some(version); 4]);
                    passed = Some(version);
                }
                9 => {
                    version += 1;
                    team.write("double.sh", format!("{GOOD}# {version}\n"));
                }
                10 => (reviewer, gathered, passed) = (open(&team), [None; 4], None),
                11 => team.write(PATH, PLAYBOOK.replace("reviewed: false", "reviewed: true").replace("[ ]", "[x]")),
                12 | 13 => {
                    let moved = team.run(&format!("playbook archive {PATH}")).exit == 0;
                    prop_assert_eq!(moved, passed == Some(version));
                    if moved {
                        archived.set(archived.get() + 1);
                        break;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(archived.get() > 0);
}

#[test]
fn a_reviewer_who_mends_the_work_cannot_pass_it() {
    let team = project("echo 7\n");
    std::fs::File::open(team.path("double.sh")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    team.write("good.sh", GOOD);
    let reviewer = open(&team);
    team.run(&format!("evidence run {reviewer} --item summary -- cp good.sh double.sh")).ok().says("changed double.sh");
    (0..4).for_each(|which| drop(evidence(&team, &reviewer, which).ok()));
    team.run(&format!("playbook verdict {PATH} pass {reviewer}")).refused("changed the work");
    team.write(".gitignore", "out/\n");
    pass(&team);
    team.write("out/build.log", "ignored, though this is no repository");
    team.run(&format!("playbook archive {PATH}")).ok();
}

#[test]
fn why_tells_of_the_rounds_and_their_evidence() {
    let team = project(GOOD);
    pass(&team);
    let story = team.json(&format!("why {PATH}"));
    let kinds: Vec<&str> = story["events"].as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap()).collect();
    assert_eq!(kinds, [&["playbook.submitted"][..], &["evidence.recorded"; 4], &["playbook.judged"]].concat());
    assert_eq!((&story["status"], &story["waits"][0]["agent"]), (&json!("passed"), &json!("playbook_reviewer")));
}

#[test]
fn failed_evidence_is_replaced_only_for_a_reason_that_the_verdict_and_why_show() {
    let team = project(GOOD);
    let reviewer = open(&team);
    (0..4).for_each(|which| drop(evidence(&team, &reviewer, which).ok()));
    let (check, verdict) =
        (format!("evidence run {reviewer} --item 1 --kind exists"), format!("playbook verdict {PATH} pass {reviewer}"));
    team.run(&format!("{check} --replaces-failed Typo -- true")).exits(2).says("no failed evidence");
    team.run(&format!("{check} -- test -f x.md")).exits(1);
    team.write("plan/x.md", "");
    (0..4).for_each(|which| drop(evidence(&team, &reviewer, which).ok()));
    // The same words in another folder are another command.
    team.run(&format!("-C plan {check} -- test -f x.md")).ok();
    team.run(&verdict).refused("independent-review").says("--replaces-failed");
    team.run(&format!("{check} --replaces-failed 'Wrong file name' -- test -f double.sh")).ok();
    team.run(&verdict).ok().says("test -f x.md").says("Wrong file name");
    team.run(&format!("why {PATH}")).ok().says("replaced the failed evidence").says("Wrong file name");
    team.assert_sound();
}

#[test]
fn a_renamed_playbook_goes_on_with_its_rounds_and_its_story() {
    let team = project(GOOD);
    let reviewer = open(&team);
    team.run(&format!("evidence run {reviewer} --item summary -- false")).exits(1);
    std::fs::rename(team.path(PATH), team.path("plan/playbook-new.md")).unwrap();
    assert_eq!(team.json("playbook review plan/playbook-new.md")["round"], 2);
    assert_eq!(team.owed("playbook_reviewer"), ["review plan/playbook-new.md"]);
    for path in [PATH, "plan/playbook-new.md"] {
        team.run(&format!("why {path}")).ok().says("plan/playbook-new.md is in_review").says("round 1").says("round 2");
    }
    team.assert_sound();
}

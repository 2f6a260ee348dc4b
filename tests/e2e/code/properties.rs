//! No sequence of steps lands a tree that did not pass, or a change that was not approved.
//!
//! `DAICHO_SEED` fixes the steps, and `DAICHO_SEQUENCES` is how many sequences are tried.

use super::kills::setting;
use super::project::{BRANCH, CHECK, Project};
use fastrand::Rng;
use serde_json::Value;

const WORKERS: [&str; 3] = ["worker1", "worker2", "worker3"];

/// Most steps move a task on. The others are whatever an agent might try, and may be refused.
fn step(project: &Project, rng: &mut Rng, number: usize) {
    let tasks = project.json("task list");
    let Some(task) = rng.choice(tasks.as_array().unwrap()) else { return };
    let (id, worker) = (task["id"].as_str().unwrap(), task["assignee"].as_str().unwrap_or("worker1"));
    let edits = [
        format!("echo {number} > src/a"),
        format!("echo {number} > src/f{number}"),
        format!("echo {number} > src/g{number}"),
        "rm -f src/right; touch src/left".into(),
        "rm -f src/left; touch src/right".into(),
        "echo BROKEN > src/bad".into(),
    ];
    let edit = format!("rm -f src/bad; {}", edits[rng.usize(..edits.len())]);
    let other = WORKERS[rng.usize(..3)];
    match (task["status"].as_str().unwrap(), rng.u8(..20)) {
        (_, 0) => drop(project.by(worker, &format!("verdict {id} ok"))),
        (_, 1) => drop(project.by("lead", &format!("task close {id}"))),
        (_, 2) => drop(project.by("lead", &format!("task assign {id} {other}"))),
        (_, 3) => drop(project.by("reviewer", &format!("verdict {id} revise --comment No"))),
        (_, 4) => drop(project.by("reviewer", &format!("verdict {id} ok"))),
        (_, 5) => drop(project.by("reviewer", &format!("task reopen {id} Wrong"))),
        ("in_review", 6) => drop(project.by("lead", &format!("task cancel {id}"))),
        ("in_review", 9..) => drop(project.by("reviewer", &format!("verdict {id} ok"))),
        ("done" | "cancelled", _) => drop(project.by("lead", &format!("task create Work --to {worker}"))),
        _ => drop(project.work(worker, &format!("{edit}; daicho task report {id} Done || true"))),
    }
    if rng.u8(..4) > 0 {
        project.sync();
    }
}

/// Judges each commit by running the check on it, and by the events before its landing. Gives their number.
fn judge(project: &Project) -> usize {
    let events =
        project.events("result.reported,change.reported,verdict.given,task.reopened,task.cancelled,change.landed");
    let commits = project.sh(&format!("git rev-list main..{BRANCH}"));
    for commit in commits.lines() {
        let extract = format!("mkdir ~/{commit}; git archive {commit} | tar -xC ~/{commit}; cd ~/{commit}");
        project.sh(&format!("{extract}; sh -c '{CHECK}'; ! grep -r '^[<=>]' src"));
        let landing = events.iter().position(|event| event["data"]["commit"] == commit).unwrap();
        let of_task = |event: &&Value| event["data"]["task"] == events[landing]["data"]["task"];
        let earlier: Vec<&Value> = events[..landing].iter().filter(of_task).collect();
        let [.., result, change, verdict] = earlier[..] else { panic!("{earlier:#?}") };
        assert_eq!(
            [&result["kind"], &change["kind"], &verdict["data"]["verdict"]],
            ["result.reported", "change.reported", "ok"]
        );
        assert_eq!(verdict["actor"], "reviewer");
        // The commit changes nothing but what was reviewed, to what was reviewed.
        let [base, tree] = ["base", "tree"].map(|key| change["data"][key].as_str().unwrap());
        let reviewed = project.sh(&format!("git diff --no-renames --raw {base} {tree}"));
        let landed = project.sh(&format!("git diff --no-renames --raw {commit}~ {commit}"));
        assert!(landed.lines().all(|line| reviewed.contains(line)), "{landed}\n{reviewed}");
    }
    commits.lines().count()
}

#[test]
fn only_what_passed_and_was_approved_lands() {
    let (first, mut landed) = (setting("DAICHO_SEED", 1), 0);
    for seed in first..first + setting("DAICHO_SEQUENCES", 2) {
        println!("seed {seed}");
        let (project, mut rng) = (Project::new(), Rng::with_seed(seed));
        project.assign(&WORKERS);
        (0..45).for_each(|number| step(&project, &mut rng, number));
        project.sync();
        landed += judge(&project);
        project.assert_sound();
    }
    println!("{landed} commits were judged");
    assert!(landed > 0);
}

//! `kill -9` of `code sync`.
//!
//! `DAICHO_LANDING_KILLS` is how many kills must hit a live process. `DAICHO_SEED` fixes the moments drawn.

use super::project::Project;
use crate::support::harness::wait_until;
use fastrand::Rng;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Kills `code sync` at a random moment, again and again, until one ends by itself. Gives the number of kills.
fn sync_under_fire(project: &Project, rng: &mut Rng) -> u64 {
    let mut kills = 0;
    loop {
        let (start, allowed) = (Instant::now(), Duration::from_micros(rng.u64(..120_000 + 30_000 * kills)));
        let mut sync = project.command("code sync").stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        while sync.try_wait().unwrap().is_none() && start.elapsed() < allowed {
            std::thread::sleep(Duration::from_micros(200));
        }
        sync.kill().unwrap();
        let output = sync.wait_with_output().unwrap();
        if output.status.signal() != Some(9) {
            assert!(output.status.success(), "{output:?}");
            return kills;
        }
        kills += 1;
    }
}

#[test]
fn each_approved_task_lands_exactly_once() {
    let (wanted, seed) = (setting("DAICHO_LANDING_KILLS", 6), setting("DAICHO_SEED", 1));
    let (project, mut rng, mut kills, mut tasks) = (Project::new(), Rng::with_seed(seed), 0, Vec::new());
    while kills < wanted {
        let pair = [("worker1", format!("T{}", tasks.len() + 1)), ("worker2", format!("T{}", tasks.len() + 2))];
        pair.iter().for_each(|(worker, _)| drop(project.by("lead", &format!("task create Work --to {worker}")).ok()));
        kills += sync_under_fire(&project, &mut rng);
        for (worker, task) in &pair {
            project.work(worker, &format!("echo {task} > src/{task}; daicho task report {task} Done"));
        }
        kills += sync_under_fire(&project, &mut rng);
        for (_, task) in pair {
            project.by("reviewer", &format!("verdict {task} ok")).ok();
            kills += sync_under_fire(&project, &mut rng);
            assert_eq!(
                (project.status(&task), project.on_branch(&format!("src/{task}"))),
                ("done".into(), task.clone())
            );
            tasks.push(task);
        }
    }
    assert_eq!(project.landed(), tasks, "seed {seed}");
    assert_eq!(
        (project.events("change.landed").len(), project.events("change.returned,code.held").len()),
        (tasks.len(), 0)
    );
    project.assert_sound();
    println!("seed {seed}: {kills} kills of `code sync`, and {} tasks landed once each", tasks.len());
}

#[test]
fn a_landing_that_was_started_is_finished_and_cannot_be_cancelled() {
    let project = Project::new();
    project.assign(&["worker1"]);
    project.report("worker1", "T1", "echo one > src/a");
    project.by("reviewer", "verdict T1 ok").ok();
    // This git stops just before it moves the branch, and goes on after daicho has been killed.
    let git = format!(
        "#!/bin/sh\ncase $* in *'daicho: land'*) touch ~/moving; cat ~/gate;; esac\nexec {} \"$@\"\n",
        project.sh("command -v git")
    );
    project.home.write("script", git);
    let path = project.sh("mkdir ~/bin; install ~/script ~/bin/git; mkfifo ~/gate; echo ~/bin:$PATH");
    let mut sync = project.command("code sync").env("PATH", path).spawn().unwrap();
    wait_until("the branch is about to move", || project.home.path("moving").exists());
    sync.kill().unwrap();
    sync.wait().unwrap();
    let cancelled = project.by("lead", "task cancel T1");
    let lane = std::fs::File::open(project.root.join(".daicho/code/checks.lock")).unwrap().try_lock();
    project.home.write("gate", "");
    cancelled.exits(3).says("is landing right now");
    assert!(lane.is_err(), "the next sync has to wait for that git");
    project.sync();
    assert_eq!((project.status("T1"), project.landed()), ("done".into(), vec!["T1".into()]));
    project.assert_sound();
}

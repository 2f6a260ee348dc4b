//! `demo`, and the workspace that it leaves.

use crate::support::harness::{Scratch, tree};
use crate::support::tmux::TmuxFixture;
use std::fs;

#[test]
fn the_demo_plays_a_whole_run_that_can_be_audited_and_rebuilt() {
    // A server with a pane of the same name, which the demo must leave alone.
    let (bystander, _) = TmuxFixture::with_worker("");
    let scratch = Scratch::empty();
    let played = bystander.by("worker1", &format!("demo --dir {}", scratch.root.display())).ok();
    played
        .says("scripted stand-ins")
        .says("gave plan_001.r1 the verdict revise")
        .says("gave cmd_001/T1 back, as its checks failed")
        .says("verified 2 commits in main..daicho/cmd_001")
        .says("daicho verify")
        .says("worker2 cannot be told apart yet from worker1")
        .says("tester_v1   0.9250    0.7500    -0.1750");
    assert_eq!((bystander.bytes("worker1").as_str(), bystander.tmux("list-panes -a").lines().count()), ("", 1));

    let steps =
        scratch.events("--kind run.opened,plan,verdict,task.assigned,result.reported,run.closed,delivery.started");
    let name = |event: &serde_json::Value, key: &str| event.pointer(key).unwrap().as_str().unwrap().to_owned();
    let story: Vec<String> = steps
        .iter()
        .map(|event| match name(event, "/kind").as_str() {
            "delivery.started" => format!("wake {}", name(event, "/data/agent")),
            kind => format!("{} {kind}", name(event, "/actor")),
        })
        .collect();
    let (wakes, deeds): (Vec<&String>, Vec<&String>) = story.iter().partition(|step| step.starts_with("wake"));
    let expected = [
        "operator run.opened",
        "lead plan.submitted",
        "reviewer verdict.given",
        "lead plan.submitted",
        "reviewer verdict.given",
        "lead task.assigned",
        "lead task.assigned",
        "worker1 result.reported",
        "worker1 result.reported",
        "reviewer verdict.given",
        "worker2 result.reported",
        "reviewer verdict.given",
        "lead run.closed",
    ];
    assert_eq!(deeds, expected);
    let turns = [
        "lead", "reviewer", "lead", "reviewer", "lead", "worker1", "worker1", "reviewer", "worker2", "reviewer", "lead",
    ];
    assert_eq!(wakes.iter().map(|wake| &wake[5..]).collect::<Vec<_>>(), turns);
    scratch.run("log --task T2").ok().says("until its prerequisites are done");
    assert!(!scratch.run("why T2").ok().says("submitted a wake-up to worker2").out.contains("builder_v1"));
    scratch.run("run show cmd_001").ok();
    assert_eq!(scratch.json("why greet.sh:1 --rev daicho/cmd_001")["id"], "cmd_001/T1");
    assert_eq!(scratch.git("show daicho/cmd_001:greet.sh").ok().out, "echo \"Hello, $1\"\n");
    assert_eq!(scratch.git("status --porcelain --untracked-files=no").ok().out, "");
    assert!(
        scratch.path(".state/daicho/worktrees").is_dir() && !bystander.path(".local/state/daicho/worktrees").exists()
    );
    scratch.assert_sound();

    let files = tree(&scratch.path("queue"));
    fs::remove_dir_all(scratch.path("queue")).unwrap();
    scratch.run("rebuild").ok();
    assert!(files.len() > 5 && tree(&scratch.path("queue")) == files);
    scratch.run("demo --dir .").exits(2).says("not empty");
}

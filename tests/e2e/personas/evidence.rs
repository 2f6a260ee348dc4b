//! Checks, verdicts and reopenings against the worker's own grade, in a team that has set nothing up.

use crate::code::project::Project;
use crate::support::harness::{Scratch, tree};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

impl Scratch {
    /// Has `worker` report a new task, and gives its name.
    pub fn reported(&self, worker: &str, flags: &str) -> String {
        let created = self.json(&format!("task create It --to {worker} --domain api --as lead"));
        let task = created["task"].as_str().unwrap().to_owned();
        self.by(worker, &format!("task report {task} 'All is well' {flags}")).ok();
        task
    }

    pub fn judge(&self, task: &str, verdict: &str) {
        let round = self.events(&format!("--kind review.requested --task {task}")).pop().unwrap();
        self.by(
            "reviewer",
            &format!("verdict {} {verdict} --comment Because", round["data"]["review"].as_str().unwrap()),
        )
        .ok();
    }

    /// Fitness, trust and the number of tasks. Replay has to agree with the record.
    #[track_caller]
    pub fn figures(&self, id: &str) -> Value {
        let (persona, replayed) = (self.persona(id), self.json("replay"));
        let row = replayed.as_array().unwrap().iter().find(|row| row["persona"] == id).unwrap();
        assert_eq!(row["fitness"], persona["fitness"]);
        json!([persona["fitness"], persona["trust"], persona["total_tasks"]])
    }

    pub fn shots(&self) -> usize {
        tree(&self.path("knowledge")).len()
    }

    fn attach(&self, worker: &str, persona: &str) {
        self.edit("daicho.yaml", &format!("{worker}: {{"), &format!("{worker}: {{persona: {persona}, "));
        self.run("config apply").ok();
    }
}

#[test]
fn a_rejected_green_is_a_failure_unless_the_team_chooses_own_grades() {
    for (settings, figures, shots) in
        [("", json!([0.275, 40, 1]), 0), ("evolution: {quality: self}", json!([0.925, 55, 1]), 1)]
    {
        let team = Scratch::approved();
        team.configure(settings);
        team.attach("worker1", "smith");
        let task = team.reported("worker1", "--quality GREEN");
        team.judge(&task, "revise");
        team.by("worker1", "task report T1 'It is, really' --quality GREEN").ok();
        team.by("lead", "run close cmd_001 --cancel").ok();
        assert_eq!((team.figures("smith"), team.shots()), (figures, shots));
        assert_eq!(team.persona("smith")["anti_patterns"], json!([]));
    }
}

#[test]
fn a_reopening_takes_trust_and_the_few_shot_back_and_the_task_still_counts_once() {
    let team = Scratch::approved();
    team.attach("worker1", "smith");
    let task = team.reported("worker1", "--quality RED");
    team.judge(&task, "ok");
    team.by("lead", "run close cmd_001").ok();
    assert_eq!((team.figures("smith"), team.shots()), (json!([0.925, 55, 1]), 1));
    let before = team.json("status")["seq"].clone();
    team.by("lead", "task reopen T1 'It is wrong'").ok();
    assert_eq!((team.figures("smith"), team.shots()), (json!([0.275, 40, 1]), 0));
    team.by("worker1", "task report T1 Fixed --quality GREEN").ok();
    team.judge(&task, "ok");
    team.by("lead", "run close cmd_001").ok();
    assert_eq!((team.figures("smith"), team.shots()), (json!([0.75, 52, 1]), 0));
    assert_eq!(team.json(&format!("replay --at {before}"))[0]["fitness"], 0.925);
    team.assert_sound();
}

#[test]
fn a_failed_check_contradicts_a_report() {
    let project = Project::new();
    project.sh("daicho task create It --to worker1 --as lead; daicho code sync");
    project.work("worker1", "echo BROKEN > src/b; daicho task report T1 'All tests pass' --quality GREEN");
    project.sh("daicho code sync; daicho run close cmd_001 --cancel --as lead");
    let (replayed, scores) = (&project.json("replay")[0], &project.json("scores")[0]);
    assert_eq!(json!([replayed["recorded"], scores["contradicted"], scores["accepted"]]), json!([0.275, 1, 0]));
}

#[test]
fn a_rejection_stays_with_its_author_when_another_worker_takes_over() {
    let team = Scratch::approved();
    let task = team.reported("worker1", "--quality GREEN");
    team.judge(&task, "revise");
    team.by("lead", "task assign T1 worker2").ok();
    team.by("worker2", "task report T1 Better").ok();
    team.judge(&task, "ok");
    team.by("lead", "run close cmd_001").ok();
    assert_eq!([team.figures("worker1"), team.figures("worker2")], [json!([0.275, 40, 1]), json!([0.925, 55, 1])]);
    team.assert_sound();
}

#[test]
fn a_worker_is_scored_under_its_own_name_until_a_persona_gets_its_history() {
    let team = Scratch::approved();
    for verdict in ["ok", "ok"] {
        let task = team.reported("worker1", "");
        team.judge(&task, verdict);
    }
    team.reported("worker2", "--status failed --failure-reason Stuck");
    team.by("lead", "run close cmd_001").ok();
    let figures = [json!([0.925, 55, 2]), json!([0.45, 40, 1])];
    assert_eq!([team.figures("worker1"), team.figures("worker2")], figures);
    assert!(!team.path("personas").exists() && !team.path("knowledge").exists());
    team.run("run evolve cmd_001").ok().says("already evolved");
    team.run("persona show worker1").ok().says("trust_score: 55");
    // Having figures gives a worker none of the liberties of a host's personas.
    team.run("run new More").ok();
    team.by("lead", "task create Free").ok();
    team.by("worker1", "task report cmd_002/T1 Mine").refused("authority");

    team.attach("worker1", "smith");
    team.attach("worker2", "jones");
    assert_eq!([team.figures("smith"), team.figures("jones")], figures);
    assert_eq!(
        (team.json("replay").as_array().unwrap().len(), &team.persona("jones")["anti_patterns"]),
        (2, &json!(["Stuck"]))
    );
    team.by("lead", "task reopen cmd_001/T2 Wrong").ok();
    assert_eq!(team.figures("smith"), json!([0.6, 40, 2]));
    team.assert_sound();
}

/// The verdicts on one task, with the flags of two ways to report it before each, and once more after the last.
fn rounds() -> impl Strategy<Value = (Vec<&'static str>, Vec<[String; 2]>)> {
    let flags = || "(|--quality (GREEN|YELLOW|RED)) (|--duration (short|medium|long))";
    let verdicts =
        prop::sample::select(vec![vec!["ok"], vec!["revise"], vec!["revise", "ok"], vec!["revise", "revise"]]);
    (verdicts, prop::collection::vec([flags(), flags()], 3))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(19), failure_persistence: None, max_shrink_iters: 8, ..Config::with_cases(4) })]

    #[test]
    fn no_own_grade_moves_the_figures_of_a_judged_result(tasks in prop::collection::vec(rounds(), 1..6)) {
        let team = Scratch::approved();
        for (verdicts, flags) in &tasks {
            for (side, worker) in ["worker1", "worker2"].into_iter().enumerate() {
                let task = team.reported(worker, &flags[0][side]);
                for (verdict, flags) in verdicts.iter().zip(&flags[1..]) {
                    team.judge(&task, verdict);
                    if *verdict == "revise" {
                        team.by(worker, &format!("task report {task} Again {}", flags[side])).ok();
                    }
                }
                if verdicts.last() == Some(&"revise") {
                    team.by("lead", &format!("task cancel {task}")).ok();
                }
            }
        }
        team.by("lead", "run close cmd_001").ok();
        prop_assert_eq!(team.figures("worker1"), team.figures("worker2"));
    }
}

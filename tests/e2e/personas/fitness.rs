//! Fitness: against the figures that the original gave, and as `replay` recomputes it.

use super::runs::persona;
use crate::support::harness::{Scratch, corpus, tree};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use std::time::{Duration, SystemTime};
use std::{fs, path::Path};

fn load(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

#[test]
fn every_vector_of_the_original_holds() {
    let Some(folder) = corpus("tanebi") else { return };
    let vectors = load(&folder.join("fitness-vectors.json"));
    let is_misread =
        |case: &&Value| ["\"green\"", "\"SUCCESS\"", "\"Short\""].iter().any(|word| case.to_string().contains(word));
    let cases: Vec<&Value> = items(&vectors["cases"]).iter().filter(|case| !is_misread(case)).collect();
    assert!(cases.len() > 35);
    for case in cases {
        let team = Scratch::empty();
        let domains: Vec<Value> =
            items(&case["proficiencies"]).iter().map(|it| json!({"name": "d", "proficiency": it})).collect();
        let persona = json!({"persona": {"id": "p", "identity": {"name": "P"}, "knowledge": {"domains": domains}}});
        team.write("personas/active/p.yaml", persona.to_string());
        let evolution = json!({"fitness_weights": case["weights"], "fitness_window": case["window"]});
        team.write("config.yaml", json!({"tanebi": {"evolution": evolution}}).to_string());
        for (index, entry) in items(&case["history"]).iter().enumerate() {
            let lines: String =
                entry.as_object().unwrap().iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
            team.write(&format!("work/cmd_001/results/s{index:03}.md"), format!("---\npersona: p\n{lines}---\n"));
        }
        team.run("init").ok();
        if !items(&case["history"]).is_empty() {
            assert_eq!(
                team.json("run evolve cmd_001")["personas"][0]["fitness"].as_f64(),
                case["fitness"].as_f64(),
                "{}",
                case["name"]
            );
        }
        assert_eq!(team.json("replay")[0]["fitness"].as_f64(), case["fitness"].as_f64(), "{}", case["name"]);
    }
}

#[test]
fn the_files_after_each_evolve_match_those_of_the_original() {
    let Some(folder) = corpus("tanebi/evolve-run") else { return };
    let (team, expected) = (Scratch::empty(), load(&folder.join("expected.json")));
    tree(&folder.join("before")).iter().for_each(|(path, bytes)| team.write(path, bytes));
    assert_eq!(team.json("init")["warnings"], json!([]));
    for step in items(&expected["steps"]) {
        team.run(&format!("run evolve {}", step["cmd"].as_str().unwrap())).ok();
        for (id, wanted) in step["personas"].as_object().unwrap() {
            let file = &team.yaml(&format!("personas/active/{id}.yaml"))["persona"];
            let figures = [
                ("performance", "total_tasks"),
                ("performance", "trust_score"),
                ("behavior", "risk_tolerance"),
                ("evolution", "fitness_score"),
                ("knowledge", "anti_patterns"),
            ];
            figures
                .iter()
                .for_each(|(group, key)| assert_eq!(file[group][key], wanted[key], "{} {id} {key}", step["cmd"]));
            let domain = |it: &Value| {
                (
                    it["name"].as_str().unwrap().to_owned(),
                    json!({"proficiency": it["proficiency"], "task_count": it["task_count"]}),
                )
            };
            assert_eq!(
                Value::Object(items(&file["knowledge"]["domains"]).iter().map(domain).collect()),
                wanted["domains"]
            );
        }
        assert_eq!(json!(Vec::from_iter(tree(&team.path("knowledge/few_shot_bank")).into_keys())), step["few_shots"]);
    }
    team.assert_sound();
}

#[test]
fn adoption_after_any_run_leaves_exactly_the_later_runs_to_evolve() {
    let Some(folder) = corpus("tanebi/evolve-run") else { return };
    let (team, expected) = (Scratch::empty(), load(&folder.join("expected.json")));
    tree(&folder.join("before")).iter().for_each(|(path, bytes)| team.write(path, bytes));
    team.run("init").ok();
    let runs: Vec<&str> = items(&expected["steps"]).iter().map(|step| step["cmd"].as_str().unwrap()).collect();
    for (done, step) in items(&expected["steps"]).iter().enumerate() {
        team.run(&format!("run evolve {}", runs[done])).ok();
        for names_its_first_run in [false, true] {
            let copy = Scratch::empty();
            tree(&team.root).iter().for_each(|(path, bytes)| copy.write(path, bytes));
            for (id, figures) in step["personas"].as_object().unwrap().iter().filter(|_| names_its_first_run) {
                let path = format!("personas/active/{id}.yaml");
                let mut file = copy.yaml(&path);
                if let Some(run) = file.pointer_mut("/persona/evolution/last_evolution_event/0/cmd") {
                    *run = figures["last_evolution_event_cmd"].clone();
                }
                copy.write(&path, file.to_string());
            }
            fs::remove_file(copy.path("daicho.yaml")).unwrap();
            copy.run("init").ok();
            let counted: Vec<Value> =
                copy.events("--kind run.evolved").iter().map(|it| it["data"]["run"].clone()).collect();
            assert_eq!(counted, runs[..=done], "{names_its_first_run}");
        }
    }
}

fn fitness(team: &Scratch, flags: &str, id: &str) -> Value {
    items(&team.json(&format!("replay {flags}"))).iter().find(|row| row["persona"] == id).unwrap().clone()
}

#[test]
fn a_what_if_shows_ranks_and_the_assignments_that_would_have_moved() {
    let team = Scratch::with_personas();
    team.evolve("cmd_001", &["ann success GREEN api long", "bob success YELLOW api short"]);
    let first = team.json("status")["seq"].clone();
    team.evolve("cmd_002", &["ann success GREEN api long"]);
    let head = team.events("").len();
    team.run("replay --weights 0,0,1,0").ok().says("1 -> 2").says("cmd_002/s000  api  ann -> bob");
    assert_eq!(fitness(&team, "--weights 0.35,0.3,0.2,0.15", "ann")["reassigned"], json!([]));
    assert_eq!(
        [&fitness(&team, &format!("--at {first}"), "ann")["results"], &fitness(&team, "", "ann")["results"]],
        [1, 2]
    );
    assert_eq!(fitness(&team, "--window 1", "ann")["results"], 1);
    assert_eq!(team.events("").len(), head);
}

#[test]
fn verdicts_override_own_grades_and_history_keeps_the_settings_it_had() {
    let team = Scratch::with_personas();
    team.configure("evolution: {quality: self}");
    team.evolve("cmd_001", &["ann success GREEN api short"]);
    team.run("verdict cmd_001/s000 revise --comment Wrong").ok();
    team.run("replay --quality reviewed").ok().says("ann overrates itself: in 1 of 1").says("0.2750");
    team.edit("daicho.yaml", "quality: self", "weights: {quality: 0.5, growth: 0}");
    team.run("config apply").ok();
    assert_eq!(fitness(&team, "", "ann")["fitness"], 0.925);
    assert_eq!(team.evolve("cmd_002", &["ann success GREEN api short"])["personas"][0]["fitness"], 0.6);
    assert_eq!(fitness(&team, "", "ann")["fitness"], 0.6);
}

#[test]
fn a_late_evolve_uses_the_runs_up_to_the_highest_evolved_and_no_later_one() {
    let team = Scratch::with_personas();
    team.results("cmd_1000", &["ann failure RED api long"]);
    team.results("cmd_998", &["ann success YELLOW api short"]);
    assert_eq!(team.evolve("cmd_999", &["ann success GREEN api short"])["personas"][0]["fitness"], 0.8375);
    assert_eq!(team.json("run evolve cmd_998")["personas"][0]["fitness"], 0.8375);
}

fn grade() -> impl Strategy<Value = String> {
    "(ann|bob|eve) (success|success|failure|odd) (GREEN|GREEN|YELLOW|RED|odd) (api|ui) (short|medium|long)"
}

/// The grades of its results, the weight of quality, and the window.
type Run = (Vec<String>, f64, u32);

/// Plays the runs in the order given. `reversed` gives the results the opposite file times, and evolves twice.
fn play(runs: &[(usize, Run)], reversed: bool) -> Scratch {
    let team = Scratch::empty();
    ["ann", "bob"].iter().for_each(|id| team.write(&format!("personas/active/{id}.yaml"), persona(id, &["api"], "")));
    team.run("init").ok();
    for (number, (grades, weight, window)) in runs {
        let run = format!("cmd_{number:03}");
        let evolution = json!({"fitness_weights": {"quality_score": weight}, "fitness_window": window});
        team.write(
            "config.yaml",
            json!({"tanebi": {"evolution": evolution, "few_shot_bank": {"max_entries_per_domain": 2}}}).to_string(),
        );
        team.results(&run, &grades.iter().map(String::as_str).collect::<Vec<_>>());
        for index in 0..grades.len() as u64 {
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(if reversed { 1000 - index } else { 1000 + index });
            fs::File::open(team.path(&format!("work/{run}/results/s{index:03}.md")))
                .unwrap()
                .set_modified(time)
                .unwrap();
        }
        (0..=u8::from(reversed)).for_each(|_| drop(team.run(&format!("run evolve {run}")).ok()));
    }
    team
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, max_shrink_iters: 8, ..Config::with_cases(8) })]

    #[test]
    fn replay_equals_the_record_whatever_the_file_times_and_after_a_restore(
        runs in prop::collection::vec((prop::collection::vec(grade(), 1..7), -1.0..2.0, 0..8_u32), 1..6)
            .prop_flat_map(|runs| Just(Vec::from_iter(runs.into_iter().enumerate())).prop_shuffle()),
    ) {
        let (team, other, restored) = (play(&runs, false), play(&runs, true), Scratch::empty());
        let (replayed, listed) = (team.json("replay"), team.json("persona list"));
        for row in items(&replayed) {
            prop_assert!(row["recorded"].is_null() || row["recorded"] == row["fitness"], "{}", row);
            prop_assert!((0.0..=1.0).contains(&row["fitness"].as_f64().unwrap()));
        }
        for it in items(&listed) {
            let fractions = [&it["risk_tolerance"], &it["success_rate"], &it["domains"][0]["proficiency"]];
            prop_assert!(it["trust"].as_u64().unwrap() <= 100 && fractions.iter().all(|it| (0.0..=1.0).contains(&it.as_f64().unwrap())));
        }
        let shots = |team: &Scratch| Vec::from_iter(tree(&team.path("knowledge")).into_keys());
        prop_assert_eq!((other.json("replay"), other.json("persona list"), shots(&other)), (replayed.clone(), listed, shots(&team)));
        restored.pipe("restore -", team.run("export").ok().out.as_bytes()).ok();
        prop_assert_eq!((restored.json("replay"), tree(&restored.root)), (replayed, tree(&team.root)));
        team.assert_sound();
    }
}

//! Each result counts once, as what it says, under the settings that can be seen.

use super::runs::{persona, result};
use crate::support::harness::Scratch;
use serde_json::json;

const GOOD: &str = "ann success GREEN api short";
const BAD: &str = "ann failure RED api long";

#[test]
fn late_and_corrected_results_give_the_figures_of_results_on_time() {
    let (on_time, late) = (Scratch::with_personas(), Scratch::with_personas());
    on_time.evolve("cmd_001", &[BAD, GOOD, BAD]);
    late.evolve("cmd_001", &[GOOD]);
    assert_eq!(late.evolve("cmd_001", &[GOOD, GOOD, BAD])["personas"][0]["results"], 3);
    late.write("work/cmd_001/results/s000.md", result(BAD, ""));
    late.run("sync").ok();
    assert_eq!((late.json("persona list"), late.shots()), (on_time.json("persona list"), 1));
    assert_eq!(late.figures("ann"), json!([0.4117, 40, 3]));
    late.run("run evolve cmd_001").ok().says("already evolved");
    late.assert_sound();
}

#[test]
fn both_scripts_move_trust_once_in_either_order() {
    let team = Scratch::with_personas();
    team.run("install shims").ok();
    let hook = |grade: &str| team.script(&format!("modules/trust/trust_module.sh on_task_complete ann {grade}")).ok();
    team.results("cmd_001", &[BAD, GOOD]);
    hook("failure RED").says("40");
    hook("success GREEN").says("45");
    team.script("scripts/evolve.sh work/cmd_001").ok().says("trust 45");
    team.results("cmd_002", &[BAD]);
    team.script("scripts/evolve.sh work/cmd_002").ok().says("trust 35");
    hook("failure RED").says("35");
    team.run("verdict cmd_001/s001 revise --comment Wrong").ok();
    assert_eq!(team.persona("ann")["trust"], 20);
    team.assert_sound();
}

#[test]
fn done_and_completed_are_successes() {
    let team = Scratch::with_personas();
    team.evolve("cmd_001", &["ann done GREEN api short", "ann Completed GREEN api short"]);
    assert_eq!((team.figures("ann"), team.json("warning list")), (json!([0.925, 55, 2]), json!([])));
}

#[test]
fn weights_in_percent_are_scaled_wherever_they_are_given() {
    let team = Scratch::with_personas();
    let weights = "{quality_score: 35, completion_rate: 30, efficiency: 20, growth_rate: 15}";
    team.write("config.yaml", format!("tanebi: {{evolution: {{fitness_weights: {weights}}}}}\n"));
    team.results("cmd_001", &[BAD]);
    team.run("run evolve cmd_001").ok().says("fitness 0.1550").says("scaled to 0.35, 0.3, 0.2, 0.15");
    team.run("replay --weights 1,1,1,1").ok().says("0.2250").says("scaled to 0.25");
    team.write("daicho.yaml", team.read("daicho.yaml") + "evolution: {weights: {efficiency: 120}}\n");
    team.run("config apply").ok().says("scaled to 0.175, 0.15, 0.6, 0.075");
}

#[test]
fn config_yaml_chooses_own_grades_until_it_is_deleted() {
    let team = Scratch::with_personas();
    team.write("config.yaml", "tanebi: {evolution: {quality: self}}\n");
    team.evolve("cmd_001", &[GOOD]);
    team.run("verdict cmd_001/s000 revise --comment Wrong").ok();
    assert_eq!(team.figures("ann"), json!([0.925, 55, 1]));
    std::fs::remove_file(team.path("config.yaml")).unwrap();
    team.evolve("cmd_002", &[GOOD]);
    assert_eq!((team.figures("ann"), team.path("config.yaml").exists()), (json!([0.6, 60, 2]), false));
    team.assert_sound();
}

#[test]
fn a_prompt_lists_only_the_latest_anti_patterns() {
    let team = Scratch::with_personas();
    let patterns: Vec<String> = (1..=70).map(|number| format!("slip-{number}")).collect();
    team.write("personas/active/ann.yaml", persona("ann", &["api"], &format!("    anti_patterns: {patterns:?}\n")));
    team.run("run new x").ok();
    team.run("task create y --id s").ok();
    let prompt = team.run("prompt worker --run cmd_001 --task s --persona ann").ok().says("slip-70");
    assert_eq!(prompt.out.matches("slip-").count(), 50);
}

#[test]
fn adoption_names_the_runs_that_it_inferred_and_one_can_be_evolved_all_the_same() {
    let figures = "  performance: {total_tasks: 2}\n  evolution:\n    last_evolution_event: [{cmd: cmd_001}]\n";
    let team = Scratch::empty();
    team.write("personas/active/ann.yaml", persona("ann", &["api"], figures));
    team.results("cmd_001", &[GOOD]);
    team.results("cmd_002", &[BAD]);
    team.run("init").ok().says("figures: cmd_002; ");
    team.run("run evolve cmd_002").ok().says("--force");
    team.run("run evolve cmd_002 --force").ok().says("evolved cmd_002");
    team.run("run evolve cmd_002 --force").ok().says("already evolved");
    assert_eq!(team.figures("ann"), json!([0.54, 40, 3]));
    team.assert_sound();
}

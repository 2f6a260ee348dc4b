//! Personas: the five steps of a run, selection, prompts, scripts, adoption and bad input.

use crate::support::harness::{Scratch, tree};
use crate::support::tmux::TmuxFixture;
use serde_json::{Value, json};
use std::fs;

pub fn persona(id: &str, domains: &[&str], more: &str) -> String {
    let domains: Vec<String> = domains.iter().map(|name| format!("{{name: {name}, proficiency: 0.5}}")).collect();
    format!(
        "persona:\n  id: {id}\n  identity: {{name: The {id}}}\n  knowledge:\n    domains: [{}]\n{more}",
        domains.join(", ")
    )
}

/// `grade` is the persona, status, quality, domain and duration.
pub fn result(grade: &str, more: &str) -> String {
    let keys = ["persona", "status", "quality", "domain", "duration_estimate"];
    let lines: String = keys.iter().zip(grade.split(' ')).map(|(key, word)| format!("{key}: {word}\n")).collect();
    format!("---\n{lines}{more}---\n\nWhat the worker wrote.\n")
}

impl Scratch {
    /// `ann` and `bob` both list `api`, and `bob` is not trusted.
    pub fn with_personas() -> Scratch {
        let team = Scratch::empty();
        team.write("personas/active/ann.yaml", persona("ann", &["api", "api_docs"], ""));
        let figures = "  performance: {trust_score: 29}\n  evolution: {fitness_score: 0.8}\n";
        team.write("personas/active/bob.yaml", persona("bob", &["api"], figures));
        team.write("personas/active/generalist_v1.yaml", persona("generalist_v1", &["general"], ""));
        team.run("init").ok().says("preset tanebi").says("3 personas");
        team
    }

    pub fn results(&self, run: &str, grades: &[&str]) {
        for (index, grade) in grades.iter().enumerate() {
            self.write(&format!("work/{run}/results/s{index:03}.md"), result(grade, ""));
        }
    }

    pub fn evolve(&self, run: &str, grades: &[&str]) -> Value {
        self.results(run, grades);
        self.json(&format!("run evolve {run}"))
    }

    pub fn persona(&self, id: &str) -> Value {
        self.json(&format!("persona show {id}"))
    }

    fn ready(&self) -> Vec<String> {
        let name = |task: &Value| format!("{} {}", task["name"].as_str().unwrap(), task["persona"].as_str().unwrap());
        self.json("run ready cmd_001").as_array().unwrap().iter().map(name).collect()
    }
}

const GOOD: &str = "ann success GREEN api short";
const BAD: &str = "ann failure RED api long";
const PLAN: &str = "# Plan\n\n```yaml\nplan:\n  subtasks:
    - {id: d, description: Last, persona: ann, wave: 2, depends_on: [a]}
    - {id: a, description: 'Say {CMD_ID}', persona: ann, domain: api, wave: 1}
    - {id: b, description: Risky, domain: api, risk: HIGH, wave: 1}
    - {id: c, description: Third, persona: ann, wave: 1}\n```\n";

#[test]
fn a_run_goes_through_its_five_steps_without_tmux() {
    let team = Scratch::with_personas();
    team.write("config.yaml", "tanebi:\n  adapter_config:\n    any:\n      max_parallel_workers: 2\n");
    team.run("run new 'Build an API'").ok().says("work/cmd_001");
    assert_eq!(team.read("work/cmd_001/request.md"), "Build an API\n");
    team.run("run ready cmd_001").ok().says("no plan yet");
    team.run("run evolve cmd_001").exits(2).says("no result");
    team.write("work/cmd_001/plan.md", PLAN);
    assert_eq!(team.ready(), ["a bob", "b ann"]);
    team.run("task assign b bob").refused("trust");
    team.write("work/cmd_001/results/a.md", result("bob success GREEN api short", ""));
    assert_eq!(team.ready(), ["b ann", "c ann"]);
    team.run("task report b 'It broke' --status failed --quality red").ok();
    assert!(
        team.read("work/cmd_001/results/b.md").contains("persona: ann\nstatus: failure\nquality: RED\ndomain: api")
    );
    assert_eq!(team.ready(), ["c ann"]);
    team.run("task report c Done --as ann --quality yellow").ok();
    assert_eq!(team.ready(), ["d ann"]);
    team.write("work/cmd_001/results/d.md", result(GOOD, ""));
    team.run("run aggregate cmd_001")
        .ok()
        .says("total_subtasks: 4\nsucceeded: 3\nfailed: 1\nquality_summary:\n  GREEN: 2");
    let evolved = team.run("run evolve cmd_001").ok().says("2 personas");
    assert!(!evolved.out.contains("worker wrote") && team.read("work/cmd_001/report.md").contains("succeeded: 3"));
    assert_eq!(team.persona("ann")["anti_patterns"], json!(["It broke"]));
    assert_eq!(team.json("warning list"), json!([]));
    team.run("status").ok().says("3 personas, 1 run");
    team.run("persona explain ann").ok().says("completion  0.6667").says("cmd_001/b");
    team.assert_sound();
    let files = tree(&team.root);
    ["personas", "work", "knowledge"].iter().for_each(|folder| fs::remove_dir_all(team.path(folder)).unwrap());
    team.run("rebuild").ok();
    assert_eq!(tree(&team.root), files);
}

#[test]
fn runs_are_numbered_past_008_and_999_and_in_parallel() {
    let team = Scratch::with_preset("tanebi");
    assert_eq!(team.json("persona list").as_array().unwrap().len(), 3);
    for (highest, next) in [("cmd_008", "cmd_009"), ("cmd_999", "cmd_1000")] {
        fs::create_dir_all(team.path(&format!("work/{highest}"))).unwrap();
        assert_eq!(team.json("run new x")["id"], next);
    }
    std::thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(|| team.run("run new y").ok()))));
    (1001..=1006).for_each(|number| assert_eq!(team.read(&format!("work/cmd_{number}/request.md")), "y\n"));
    team.assert_sound();
}

#[test]
fn selection_goes_by_fitness_then_trust_then_id_then_the_generalist() {
    let team = Scratch::with_personas();
    let pick = |work: &str| team.json(&format!("persona select --domain {work}"))["persona"].clone();
    assert_eq!([pick("api"), pick("api --risk high"), pick("ap")], ["bob", "ann", "generalist_v1"]);
    team.run("persona select --domain api --risk high").ok().says("trust 29; passed over");
    team.run("persona add personas/active/ann.yaml --id abe").ok();
    assert_eq!(pick("api --risk high"), "abe");
    team.run("persona add personas/active/ann.yaml").exits(2).says("exists");
    team.run("persona retire abe").ok();
    assert!(pick("api --risk high") == "ann" && !team.path("personas/active/abe.yaml").exists());
    team.assert_sound();
}

#[test]
fn prompts_fill_every_placeholder_once() {
    let team = Scratch::with_personas();
    team.run("run new x").ok();
    team.write("work/cmd_001/plan.md", PLAN);
    for template in ["decomposer", "aggregator", "worker --task b"] {
        let prompt = team.run(&format!("prompt {template} --run cmd_001")).ok().says(team.root.to_str().unwrap());
        assert!(!prompt.out.contains('{'), "{}", prompt.out);
    }
    team.edit("personas/active/bob.yaml", "The bob", "'{OUTPUT_PATH}'");
    team.write("templates/worker_base.md", "{PERSONA_NAME}|{TASK_DESCRIPTION}|{FEW_SHOT_PATHS}|{DOMAIN}|{OWN}");
    assert_eq!(
        team.run("prompt worker --run cmd_001 --task a").ok().out,
        "{OUTPUT_PATH}|Say {CMD_ID}|なし|api|{OWN}\n"
    );
    team.evolve("cmd_002", &["bob success GREEN api short"]);
    team.run("prompt worker --run cmd_001 --task a").ok().says("/knowledge/few_shot_bank/api/cmd_002_s000.md");
    team.run("prompt worker --run cmd_001").exits(2);
    team.run("install instructions").ok();
    assert!(team.read("CLAUDE.md").contains("daicho run evolve RUN"));
}

#[test]
fn the_wrapped_scripts_keep_their_exit_codes() {
    let team = Scratch::with_personas();
    team.run("install shims").ok();
    assert_eq!(team.script("scripts/new_cmd.sh").ok().out.trim(), team.path("work/cmd_001").to_str().unwrap());
    team.script("scripts/evolve.sh work/cmd_001").ok();
    team.script("scripts/evolve.sh work/cmd_002").exits(1);
    team.results("cmd_001", &[GOOD]);
    team.script("scripts/evolve.sh work/cmd_001/").ok().says("trust 55");
    let trust = |line: &str| team.script(&format!("modules/trust/trust_module.sh {line}"));
    for (line, exit) in [("bob high", 1), ("bob medium", 0), ("bob whatever", 1), ("ann high", 0), ("nobody low", 1)] {
        trust(&format!("on_task_assign {line}")).exits(exit);
    }
    trust("on_task_complete bob success YELLOW").ok().says("31");
    trust("on_task_assign bob high").ok();
    trust("on_init personas/active/generalist_v1.yaml").ok();
    assert_eq!(team.yaml("personas/active/generalist_v1.yaml")["persona"]["performance"], json!({"trust_score": 50}));
    trust("on_nothing ann").exits(1);
    team.assert_sound();
}

#[test]
fn the_success_rate_accumulates_and_the_event_is_the_latest_and_missing_groups_are_created() {
    let team = Scratch::with_personas();
    team.evolve("cmd_001", &[GOOD, GOOD]);
    team.evolve("cmd_002", &[BAD]);
    let file = &team.yaml("personas/active/ann.yaml")["persona"];
    assert_eq!([&file["performance"]["success_rate"], &file["behavior"]["risk_tolerance"]], [0.667, 0.51]);
    assert_eq!(file["evolution"]["last_evolution_event"][0]["cmd"], "cmd_002");
}

#[test]
fn a_snapshot_is_taken_when_a_multiple_of_five_is_crossed() {
    let team = Scratch::with_personas();
    team.write("personas/history/ann_gen3.yaml", "kept: true\n");
    assert_eq!(team.evolve("cmd_001", &[GOOD; 4])["snapshots"], json!([]));
    team.evolve("cmd_002", &[GOOD; 2]);
    assert_eq!(team.read("personas/history/ann_gen4.yaml"), team.read("personas/active/ann.yaml"));
}

#[test]
fn domains_match_exactly() {
    let team = Scratch::with_personas();
    team.evolve("cmd_001", &[BAD]);
    let domains = team.persona("ann")["domains"].clone();
    assert_eq!(domains[0], json!({"name": "api", "proficiency": 0.48, "task_count": 1}));
    assert_eq!(domains[1], json!({"name": "api_docs", "proficiency": 0.5, "task_count": 0}));
}

#[test]
fn comments_letter_case_a_bom_and_a_display_name_read_like_a_clean_result() {
    let team = Scratch::with_personas();
    let text = "\u{feff}---\r\nPersona: The ann\r\nstatus: SUCCESS  # or failure\r\nquality: green # self\r\nduration_estimate: \"Short\" # <5\r\n---\r\n";
    team.write("work/cmd_001/results/a.md", text);
    assert_eq!(
        team.json("run evolve cmd_001")["personas"],
        json!([{"persona": "ann", "results": 1, "fitness": 0.925, "trust": 55}])
    );
    assert_eq!(team.json("warning list"), json!([]));
}

#[test]
fn a_failure_reason_is_added_once_and_in_the_shape_of_the_others() {
    let team = Scratch::with_personas();
    team.write("personas/active/ann.yaml", persona("ann", &["api"], "    anti_patterns: [{pattern: old}]\n"));
    for name in ["a", "b"] {
        team.write(&format!("work/cmd_001/results/{name}.md"), result(BAD, "failure_reason: said \"no\": twice\n"));
    }
    team.run("run evolve cmd_001").ok();
    let patterns = &team.yaml("personas/active/ann.yaml")["persona"]["knowledge"]["anti_patterns"];
    assert_eq!((patterns.as_array().unwrap().len(), &patterns[1]["pattern"]), (2, &json!("said \"no\": twice")));
}

#[test]
fn the_settings_of_config_yaml_take_effect() {
    let team = Scratch::with_personas();
    let config = "tanebi:\n  evolution:\n    enabled: false\n    auto_snapshot_interval: 3\n  few_shot_bank: {max_entries_per_domain: 2}\n";
    team.write("config.yaml", config);
    assert_eq!(team.evolve("cmd_001", &[GOOD; 3])["evolved"], false);
    team.edit("config.yaml", "false", "true");
    assert_eq!(team.json("run evolve cmd_001")["snapshots"], json!(["personas/history/ann_gen1.yaml"]));
    assert_eq!(
        Vec::from_iter(tree(&team.path("knowledge/few_shot_bank/api")).into_keys()),
        ["cmd_001_s001.md", "cmd_001_s002.md"]
    );
    team.assert_sound();
}

#[test]
fn an_edit_of_a_persona_is_an_event_and_an_old_copy_takes_nothing_back() {
    let team = Scratch::with_personas();
    let (path, old) = ("personas/active/ann.yaml", team.read("personas/active/ann.yaml"));
    team.evolve("cmd_001", &[GOOD]);
    team.edit(path, "trust_score: 55", "trust_score: 70  # by hand");
    assert!(team.persona("ann")["trust"] == 70 && team.read(path).contains("# by hand"));
    team.write(path, old.replace("The ann", "Anne"));
    let ann = team.persona("ann");
    assert_eq!([&ann["name"], &ann["total_tasks"], &ann["trust"]], [&json!("Anne"), &json!(1), &json!(70)]);
    assert_eq!(team.yaml(path)["persona"]["performance"]["total_tasks"], 1);
    assert_eq!(team.events("--kind persona.defined").len(), 5);
    team.assert_sound();
}

#[test]
fn what_a_person_changes_in_an_old_copy_is_kept() {
    let (team, path) = (Scratch::with_personas(), "personas/active/ann.yaml");
    team.evolve("cmd_001", &[GOOD]);
    let old = team.read(path);
    team.evolve("cmd_002", &[BAD]);
    team.write(path, old.replace("risk_tolerance: 0.51", "risk_tolerance: 0.1"));
    team.run("sync").ok();
    let file = &team.yaml(path)["persona"];
    let kept = [&file["performance"]["trust_score"], &file["knowledge"]["domains"][0]["proficiency"]];
    assert_eq!((&file["behavior"]["risk_tolerance"], kept), (&json!(0.1), [&json!(45), &json!(0.48)]));
    team.write(
        path,
        old.replace("trust_score: 55", "trust_score: 10").replacen("proficiency: 0.5", "proficiency: 0.9", 1),
    );
    let ann = team.persona("ann");
    assert_eq!(json!([ann["trust"], ann["domains"][0]["proficiency"], ann["total_tasks"]]), json!([10, 0.9, 2]));
    team.assert_sound();
}

#[test]
fn the_host_gets_no_risky_task_that_no_persona_is_trusted_with() {
    let team = Scratch::with_personas();
    team.run("run new x").ok();
    team.write("work/cmd_001/plan.md", PLAN);
    ["ann", "generalist_v1"].iter().for_each(|id| drop(team.run(&format!("persona retire {id}")).ok()));
    team.run("task assign b orchestrator").refused("trust").says("trust 29");
    team.run("task claim b").refused("trust");
}

#[test]
fn evolving_says_what_it_does_not_count_yet() {
    let team = Scratch::with_personas();
    team.run("run new x").ok();
    team.write("work/cmd_001/plan.md", PLAN);
    team.write("work/cmd_001/results/a.md", result(GOOD, ""));
    team.run("run evolve cmd_001").ok().says("3 tasks still open");
    team.write("work/cmd_001/results/b.md", result(BAD, ""));
    team.run("sync").ok();
    team.run("run evolve cmd_001").ok().says("already evolved").says("2 tasks still open");
    assert_eq!(team.persona("ann")["total_tasks"], 2);
}

#[test]
fn adoption_counts_nothing_twice() {
    // The original names the first run that it counted, however many followed.
    let figures = "  performance: {total_tasks: 3, success_rate: 1.0}\n  evolution:\n    last_evolution_event: [{cmd: cmd_001}]\n";
    let team = Scratch::empty();
    team.write("personas/active/ann.yaml", persona("ann", &["api"], figures));
    team.results("cmd_001", &[GOOD]);
    team.results("cmd_002", &[GOOD, GOOD]);
    team.results("cmd_003", &[BAD]);
    let mut files = tree(&team.root);
    team.run("init").ok();
    ["cmd_001", "cmd_002"]
        .iter()
        .for_each(|run| drop(team.run(&format!("run evolve {run}")).ok().says("already counted")));
    files.insert("daicho.yaml".into(), team.read("daicho.yaml").into());
    assert_eq!(tree(&team.root), files);
    let tidied = Scratch::empty();
    tidied.write("personas/active/ann.yaml", persona("ann", &["api"], &format!("{figures}    fitness_score: 0.925\n")));
    tidied.results("cmd_002", &[GOOD, GOOD]);
    tidied.results("cmd_003", &[BAD]);
    tidied.run("init").ok();
    tidied.run("run evolve cmd_002").ok().says("already counted");
    tidied.run("run evolve cmd_003").ok().says("evolved cmd_003");
    team.run("run evolve cmd_003").ok();
    let ann = team.persona("ann");
    assert_eq!([&ann["total_tasks"], &ann["fitness"]], [&json!(4), &json!(0.695)]);
    team.assert_sound();
}

#[test]
fn bad_results_are_captured_reported_and_left_out() {
    let team = Scratch::with_personas();
    team.write("work/cmd_001/results/bare.md", "No front matter\n");
    let evolved = team.evolve(
        "cmd_001",
        &[
            "../x success GREEN api short",
            "eve success GREEN api short",
            "ann maybe BLUE api ages",
            "bob success GREEN ../../../out short",
        ],
    );
    assert_eq!((&evolved["personas"][0]["fitness"], &evolved["left_out"]), (&json!(0.35), &json!(3)));
    let warnings = team.run("warning list").ok().says("bare.md").says("no persona \"eve\"").says("looks like a path");
    warnings.says("\"maybe\"").says("\"BLUE\"").says("\"ages\"");
    assert_eq!(
        Vec::from_iter(tree(&team.path("knowledge")).into_keys()),
        ["few_shot_bank/_________out/cmd_001_s003.md"]
    );
    assert_eq!(team.read("work/cmd_001/results/bare.md"), "No front matter\n");
    team.assert_sound();
}

#[test]
fn bad_plans_and_weights_are_refused_and_left_in_place() {
    let team = Scratch::with_personas();
    team.run("run new x").ok();
    for (subtasks, cause) in [
        ("{id: ../a}", "not an id"),
        ("{id: a, depends_on: [a]}", "cycle"),
        ("{id: a, depends_on: [z]}", "not in the plan"),
    ] {
        team.write("work/cmd_001/plan.md", format!("plan:\n  subtasks: [{subtasks}]\n"));
        team.run("run ready cmd_001").ok().says(cause).says("no plan yet");
    }
    team.results("cmd_001", &[GOOD]);
    team.write("config.yaml", "tanebi:\n  evolution:\n    fitness_weights: {efficiency: .nan}\n");
    team.run("run evolve cmd_001").exits(2).says("not a finite number");
    team.edit("config.yaml", ".nan", "0");
    team.run("run evolve cmd_001").ok().says("add up to 0.8000").says("fitness 0.7250");
    ["nan,0,0,0", "1,0,0", "inf,0,0,0"]
        .iter()
        .for_each(|bad| drop(team.run(&format!("replay --weights {bad}")).exits(2)));
    team.run("replay --weights -1,0,0,0").ok().says("not 1");
    team.write("daicho.yaml", team.read("daicho.yaml") + "evolution: {weights: {growth: .inf}}\n");
    team.run("config apply").exits(2);
}

#[test]
fn an_agent_of_another_dialect_gains_fitness_from_reports_and_verdicts() {
    let team = Scratch::with_preset("bank");
    team.edit("daicho.yaml", "junior1: {", "junior1: {persona: analyst, ");
    team.run("config apply").ok();
    team.run("run new x --id req_1").ok();
    team.by("senior", "task create Analyse --to junior1").ok();
    team.write("queue/reports/junior1_report.yaml", "task_id: T1\nstatus: done\nresult: {summary: Analysed}\n");
    team.by("reviewer", "verdict T1 ok").ok();
    team.run("run evolve req_1").ok().says("analyst  1 result  fitness 0.9250  trust 55");
    assert_eq!(team.yaml("personas/active/analyst.yaml")["persona"]["performance"]["total_tasks"], 1);
    team.assert_sound();
}

#[test]
fn ready_tasks_go_to_the_agents_that_have_their_personas() {
    let team = Scratch::with_personas();
    team.edit(
        "daicho.yaml",
        "agents:\n",
        "agents:\n  w1: {cli: claude, persona: ann}\n  w2: {cli: claude, persona: bob}\n",
    );
    team.run("config apply").ok();
    team.run("run new x").ok();
    team.write("work/cmd_001/plan.md", PLAN);
    team.run("task assign b w2").refused("trust");
    team.run("run ready cmd_001 --assign").ok();
    assert_eq!([team.owed("w1"), team.owed("w2")], [["work cmd_001/b"], ["work cmd_001/a"]]);
    team.write("work/cmd_001/results/b.md", result(GOOD, ""));
    assert_eq!(team.owed("w1"), ["work cmd_001/c"]);
}

#[test]
fn a_team_in_panes_is_woken_wave_by_wave_and_evolves() {
    let stage = TmuxFixture::new(
        &["lead", "worker1", "worker2"],
        "dialect: tanebi\nrules: {plan-approval: off, result-review: off}",
    );
    stage.edit("daicho.yaml", "worker1: {", "worker1: {persona: ann, ");
    stage.edit("daicho.yaml", "worker2: {", "worker2: {persona: bob, ");
    stage.run("config apply").ok();
    ["worker1", "worker2"].iter().for_each(|agent| drop(stage.open(agent)));
    let _notifier = stage.notifier();
    stage.run("run new x").ok();
    let subtasks = "{id: a, description: A, persona: ann, wave: 1}, {id: b, description: B, persona: bob, wave: 2}";
    stage.write("work/cmd_001/plan.md", format!("plan:\n  subtasks: [{subtasks}]\n"));
    stage.by("lead", "run ready cmd_001 --assign").ok();
    assert!(stage.await_lines("worker1", 1)[0].contains("cmd_001/a") && stage.bytes("worker2").is_empty());
    stage.write("work/cmd_001/results/a.md", result(GOOD, ""));
    crate::support::harness::wait_until("the notifier has taken the result in", || stage.count("result.credited") == 1);
    stage.by("lead", "run ready cmd_001 --assign").ok();
    assert!(stage.await_lines("worker2", 1)[0].contains("cmd_001/b"));
    stage.by("worker2", "task report b Done --quality yellow").ok();
    stage.by("lead", "run evolve cmd_001").ok().says("2 personas");
    stage.assert_sound();
}

#[test]
fn check_reads_personas_plans_and_results_without_a_workspace() {
    let folder = Scratch::empty();
    let files = [
        ("ann.yaml", persona("ann", &["api"], ""), "0.5", "1.5"),
        ("cmd_001/plan.md", PLAN.into(), "HIGH", "grave"),
        ("results/a.md", result(GOOD, ""), "GREEN", "BLUE"),
    ];
    for (path, text, good, bad) in files {
        folder.write(path, text);
        folder.run(&format!("check --strict {path}")).ok();
        folder.edit(path, good, bad);
        folder.run(&format!("check {path}")).exits(1).says(bad);
    }
}

#[test]
fn a_report_lasted_as_long_as_the_journal_shows() {
    let team = Scratch::empty();
    let agents = ["karo: {}", "ashigaru1: {persona: p}", "ashigaru2: {persona: p}", "ashigaru3: {persona: p}"];
    team.write("daicho.yaml", format!("preset: shogun\nagents: {{{}}}\n", agents.join(", ")));
    for (n, minute) in [(1, 4), (2, 15), (3, 16)] {
        let ids = format!("task_id: t{n}, parent_cmd: cmd_001");
        let task = format!("task: {{{ids}, description: x, status: assigned, timestamp: '2026-01-05T09:00:00'}}\n");
        team.write(&format!("queue/tasks/ashigaru{n}.yaml"), task);
        let report = format!("{{{ids}, status: done, timestamp: '2026-01-05T09:{minute:02}:00'}}\n");
        team.write(&format!("queue/reports/ashigaru{n}_report.yaml"), report);
    }
    team.run("init").ok();
    team.run("run evolve cmd_001").ok();
    let results = &team.json("persona explain p")["results"];
    assert_eq!([0, 1, 2].map(|index| &results[index]["duration"]), ["short", "medium", "long"]);
}

#[test]
fn a_lower_limit_on_anti_patterns_leaves_the_past_as_it_was() {
    let team = Scratch::with_personas();
    let fail_in = |run: u32| {
        team.write(&format!("work/cmd_{run:03}/results/a.md"), result(BAD, &format!("failure_reason: slip {run}\n")));
        team.run(&format!("run evolve cmd_{run:03}")).ok();
    };
    let slips = |runs: std::ops::RangeInclusive<u32>| Value::from_iter(runs.map(|run| format!("slip {run}")));
    (1..=22).for_each(fail_in);
    assert_eq!(team.persona("ann")["anti_patterns"], slips(3..=22));
    let snapshot = team.read("personas/history/ann_gen4.yaml");

    team.write("daicho.yaml", team.read("daicho.yaml") + "evolution: {anti_pattern_runs: 3}\n");
    team.run("config apply").ok();
    fail_in(23);
    assert_eq!(team.persona("ann")["anti_patterns"], slips(21..=23));
    team.assert_sound();
    assert_eq!(team.read("personas/history/ann_gen4.yaml"), snapshot);
}

#[test]
fn the_team_preset_limits_anti_patterns_beside_a_teams_own_settings() {
    let team = Scratch::empty();
    team.write("daicho.yaml", "evolution: {window: 5}\n");
    team.run("init").ok();
    assert_eq!(
        team.json("config show")["settings"]["evolution"],
        json!({"window": 5, "quality": "reviewed", "anti_pattern_runs": 20})
    );
}

//! What `init` makes of a folder, and `daicho.yaml` as people save it.

use crate::support::harness::Scratch;
use serde_json::{Value, json};

fn shown(text: &str) -> Value {
    let team = Scratch::empty();
    team.write("daicho.yaml", text);
    team.run("init").ok();
    team.json("config show")
}

const CLEAN: &str = "preset: bank
language: ja
dialect: bank
edits_wake: true
agents:
  senior: {role: lead, cli: codex, model: '4.10'}
  junior1: {cli: none, may_message: [lead, operator]}
gates:
  mine: {flag: risky, on: in_review, needs_adr: true}
rules:
  routing: off  # for now
  review-rounds: 3
notifier:
  poll_ms: 250
  unattended: false
evolution: {enabled: false, window: 7, quality: reviewed, few_shot_quality: GREEN, weights: {growth: 0.5}}
";

#[test]
fn case_quotes_and_wide_spaces_read_like_the_clean_file() {
    let clean = shown(CLEAN);
    assert_eq!(
        (&clean["agents"][0]["model"], &clean["settings"]["notifier"]["poll_ms"]),
        (&json!("4.10"), &json!(250))
    );
    let respelled = |words: &str, spell: fn(&str) -> String| {
        words
            .split(' ')
            .fold(CLEAN.to_owned(), |text, word| text.replace(&format!(" {word}"), &format!(" {}", spell(word))))
    };
    for text in [
        respelled("bank ja true false lead codex none operator in_review off reviewed", str::to_uppercase),
        respelled("true false 3 250 7 0.5", |word| format!("\"{word}\"")),
        CLEAN.replace("'4.10'", "4.10").replace("GREEN", "green"),
        CLEAN.replace(' ', "\u{a0}"),
        CLEAN.replace("  ", "\u{3000}").replace(' ', "\u{3000}").replace('\n', "\u{3000}\n"),
    ] {
        assert_eq!(shown(&text), clean, "{text}");
    }
    shown("store: SQLite\nclis: {mine: {like: Claude, settle_ms: '5', escape: 'True', mcp: {format: JSON}}}\n");
}

#[test]
fn a_value_of_the_wrong_type_is_named_by_its_key() {
    let team = Scratch::team();
    for (text, cause) in [
        ("notifier: {poll_ms: fast}", "`notifier.poll_ms` must be a whole number in plain digits, but is \"fast\""),
        ("evolution: {window: 1.5}", "`evolution.window` must be a whole number"),
        ("edits_wake: maybe", "`edits_wake` must be true or false"),
        ("agents: [lead]", "`agents` must be a mapping"),
        ("agents: {lead: {acts_as: me}}", "`agents.lead.acts_as` must be a list"),
        ("gates: {mine: {flag: f, on: later}}", "`gates.mine.on` must be one of in_progress, in_review, done"),
        ("clis: {claude: {composer: {rows_above: -1}}}", "`clis.claude.composer.rows_above` must be a whole number"),
        ("conventions: {proposer: [a]}", "`conventions.proposer` must be a text, but is a list"),
        ("just words", "the file must be a mapping"),
    ] {
        team.write("daicho.yaml", text);
        team.run("config apply").exits(2).says(cause);
    }
}

#[test]
fn what_a_failed_save_leaves_replaces_no_team() {
    let team = Scratch::with_preset("shogun");
    let without_preset = team.read("daicho.yaml").replace("preset: shogun\n", "");
    for (text, cause) in
        [("", "has no settings"), ("# After\n", "has no settings"), (&without_preset, "names no preset")]
    {
        team.write("daicho.yaml", text);
        team.run("config apply").exits(2).says(cause);
        team.by("karo", "config propose").exits(2).says(cause);
    }
    assert_eq!(team.json("config show")["preset"], "shogun");
    team.write("daicho.yaml", "preset: team\n");
    team.run("config apply").ok();
}

#[test]
fn a_new_roster_needs_a_lead_and_names_that_differ_by_more_than_case() {
    let team = Scratch::empty();
    team.run("init --agents architect:claude,qa:codex").exits(2).says("`role: lead`");
    team.run("init --agents lead,Worker1,worker1").exits(2).says("differ only in case");
    for agents in ["coordinator,coordinator:codex", "coordinator,operator", "coordinator,backend/api-architect"] {
        let ran = team.run(&format!("init --preset agentteams --agents {agents}")).exits(2).says("--agents: ");
        assert!(!ran.err.contains("daicho.yaml"), "{}", ran.err);
    }
    assert_eq!(std::fs::read_dir(&team.root).unwrap().count(), 0);
    team.run("init --preset TEAM --agents lead:none,worker1:Claude").ok();
    let agents = team.json("config show")["agents"].take();
    assert_eq!((&agents[0]["cli"], &agents[1]["cli"]), (&Value::Null, &json!("claude")));
    team.edit("daicho.yaml", "  worker1:", "  Worker1: {}\n  worker1:");
    team.run("config apply").exits(2).says("differ only in case");
    team.by("lead", "config propose").exits(2).says("differ only in case");
}

#[test]
fn a_layout_that_no_dialect_reads_is_not_taken_for_an_empty_folder() {
    for path in
        ["src/tanebi/cli.py", "roles/qa_v1.yaml", "knowledge/_meta/a", ".takt/tasks/TASK-1.yaml", "play/a/b/plan.json"]
    {
        let team = Scratch::empty();
        team.write(path, "{}");
        team.run("init").exits(2).says("does not know that layout");
        assert!(!team.path(".daicho").exists());
        team.run("init --preset team").ok();
    }
}

#[test]
fn a_second_report_makes_no_agent() {
    let team = Scratch::empty();
    team.write("queue/shogun_to_karo.yaml", "queue: []\n");
    for name in ["ashigaru1_audit", "hayate", "hayate_old"] {
        team.write(&format!("queue/reports/{name}_report.yaml"), "status: idle\n");
    }
    assert_eq!(team.json("init")["agents"].as_array().unwrap()[10..], ["hayate"]);
}

#[test]
fn a_teams_own_seeds_are_its_starters() {
    let team = Scratch::empty();
    team.write(
        "personas/library/templates/generalist_seed.yaml",
        "persona:\n  id: seed\n  identity: {name: Our own}\n",
    );
    team.write("personas/library/templates/tester_seed.yaml", "");
    team.run("init").ok();
    assert_eq!(team.yaml("personas/active/generalist_v1.yaml")["persona"]["identity"]["name"], "Our own");
    assert_eq!(std::fs::read_dir(team.path("personas/active")).unwrap().count(), 1);
}

#[test]
fn plans_checkpoints_and_exports_may_be_utf16() {
    let wide = |text: &str| Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    let (team, copy) = (Scratch::team(), Scratch::empty());
    team.run("run new Work").ok();
    team.pipe("plan submit - --as lead", &wide("計画")).ok();
    team.pipe("verify --checkpoint -", &wide(&team.run("checkpoint").out)).ok();
    copy.pipe("restore -", &wide(&team.run("export").out)).ok();
    assert!(copy.run("export").out.contains("計画"));
}

#[test]
fn a_blank_configuration_does_not_hide_the_team_in_the_folder() {
    let team = Scratch::empty();
    team.write("queue/shogun_to_karo.yaml", "queue: []\n");
    team.write("daicho.yaml", "");
    assert_eq!(team.json("init")["preset"], "shogun");
    team.run("config apply").ok();
}

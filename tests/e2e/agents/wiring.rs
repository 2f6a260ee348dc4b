//! Instructions, hooks and MCP settings go where each CLI reads them, and `doctor` says when they are not there.

use crate::support::harness::{Ran, Scratch, feed, tree};
use serde_json::{Value, json};

const OURS: &str = "Never touch production.\n";

/// The programs are renamed, so that `doctor` runs no real CLI.
fn team_in(scratch: &Scratch, folder: &str, agents: &str) {
    let clis = ["claude", "codex", "copilot", "kimi"].map(|cli| format!("{cli}: {{launch: 'true', version: null}}"));
    scratch.write(&format!("{folder}/daicho.yaml"), format!("agents: {{{agents}}}\nclis: {{{}}}\n", clis.join(", ")));
    scratch.run(&format!("-C {folder} init")).ok();
}

/// The severity and message of one check.
fn finding(doctor: impl Into<Ran>, check: &str) -> String {
    let report = doctor.into().json();
    let findings = report["error"]["findings"].as_array().unwrap();
    let found: &Value = findings.iter().find(|finding| finding["check"] == check).unwrap();
    format!("{}: {}", found["severity"].as_str().unwrap(), found["message"].as_str().unwrap())
}

#[test]
fn a_new_claude_md_leads_to_the_agents_md_that_it_hides() {
    let team = Scratch::empty();
    team_in(&team, ".", "lead: {cli: claude}, reviewer: {cli: codex}");
    team.run("install instructions").ok();
    assert!(!team.read("CLAUDE.md").contains("@AGENTS.md"));
    team.write("AGENTS.md", format!("{OURS}\n{}", team.read("AGENTS.md")));
    assert!(finding(team.run("doctor --json"), "instructions claude").starts_with("warning"));
    team.run("install instructions").ok();
    assert_eq!(finding(team.run("doctor --json"), "instructions claude"), "ok: in CLAUDE.md");
    team.write("CLAUDE.md", format!("Ours.\n\n{}", team.read("CLAUDE.md")));
    team.run("install instructions").ok();
    assert!(team.read("CLAUDE.md").contains("\n@AGENTS.md\n"));
    team.run("install instructions --undo").ok();
    assert_eq!((team.read("CLAUDE.md"), team.read("AGENTS.md")), ("Ours.\n".into(), OURS.into()));
    // The team's own CLAUDE.md is what hides it now.
    team.run("install instructions").ok();
    assert!(!team.read("CLAUDE.md").contains("@AGENTS.md"));
}

#[test]
fn an_old_block_is_rewritten_in_the_file_that_codex_reads_and_before_its_cut() {
    let team = Scratch::empty();
    team_in(&team, ".", "lead: {cli: codex}, worker1: {cli: codex}");
    let long = OURS.repeat(1_400);
    team.write("AGENTS.md", format!("{long}\n<!-- daicho:begin lead (x) -->\nOutdated\n<!-- daicho:end lead -->\n"));
    assert!(finding(team.run("doctor --json"), "instructions codex").contains("out of reach"));
    team.run("install instructions").ok();
    let text = team.read("AGENTS.md");
    assert!(text.ends_with(&long) && !text.contains("Outdated"));
    assert!(text[..32 << 10].contains("plan submit") && text[..32 << 10].contains("task report"));
    team.run("install instructions").ok().says("unchanged");
    assert!(finding(team.run("doctor --json"), "instructions codex").contains("misses the end of your own text"));

    team.write("AGENTS.override.md", "Mine.\n");
    assert!(finding(team.run("doctor --json"), "instructions codex").starts_with("warning"));
    team.run("install instructions").ok();
    assert!(team.read("AGENTS.override.md").contains("plan submit") && team.read("AGENTS.md") == long);
    assert_eq!(finding(team.run("doctor --json"), "instructions codex"), "ok: in AGENTS.override.md");
}

#[test]
fn a_moved_home_gets_the_hooks() {
    let team = Scratch::empty();
    team_in(&team, ".", "lead: {cli: kimi}");
    let moved = |line: &str| Ran::from(team.command(line).env("KIMI_CODE_HOME", team.path("moved")).output().unwrap());
    team.run("install hooks").ok();
    assert!(finding(moved("doctor --json"), "hooks kimi").starts_with("warning"));
    moved("install hooks").ok();
    assert!(team.read("moved/config.toml").contains("hook stop"));
    assert!(finding(moved("doctor --json"), "hooks kimi").starts_with("ok"));
}

#[test]
fn a_workspace_in_a_subfolder_is_wired_where_each_cli_looks() {
    let top = Scratch::empty();
    top.git("init -q").ok();
    top.write("AGENTS.md", OURS.repeat(1_400));
    team_in(&top, "app", "lead: {cli: copilot}, reviewer: {cli: codex}, worker1: {cli: kimi}, worker2: {cli: claude}");
    let doctor = |check: &str| finding(top.run("-C app doctor --json"), check);
    assert!(doctor("mcp kimi").starts_with("warning"));
    ["hooks", "mcp", "instructions"].into_iter().for_each(|part| drop(top.run(&format!("-C app install {part}")).ok()));
    assert!(top.read(".github/hooks/daicho.json").contains("hook stop") && tree(&top.path("app/.github")).len() == 1);
    assert!(top.read("app/.kimi-code/mcp.json").contains("daicho") && doctor("mcp kimi").starts_with("ok"));
    assert!(top.read("app/CLAUDE.md").contains("Also read `../AGENTS.md`"));
    assert_eq!(
        doctor("instructions codex"),
        "warning: codex reads only 0 bytes of AGENTS.md, and so misses daicho's steps"
    );

    let input = json!({"cwd": top.path("app")}).to_string();
    feed(top.command("hook start --cli copilot").env("DAICHO_AGENT", "lead"), input.as_bytes())
        .ok()
        .says("You are lead");
}

//! daicho's own files in a worktree, which are in no snapshot.

use super::staffed::Staffed;
use serde_json::{Value, json};

const TEAM: [(&str, &str); 4] =
    [("lead", "claude"), ("reviewer", "claude"), ("worker1", "claude"), ("worker2", "codex")];
const CODE: &str = "code: {checks: {test: 'true'}}";
const TRACKED: [(&str, &str); 5] = [
    ("CLAUDE.md", "# Ours\n"),
    ("AGENTS.md", "# Ours"),
    (".mcp.json", "{\"mcpServers\": {\"ours\": {\"command\": \"x\"}}}\n"),
    (".claude/settings.json", "{ \"model\": \"m\" }\n"),
    (".codex/config.toml", "# Ours\nmodel = \"m\"\n"),
];

fn assign(team: &Staffed) {
    team.plan();
    team.sh("for w in worker1 worker2; do daicho task create Work --to $w --as lead; done; daicho code sync");
}

fn wired(files: &[(&str, &str)]) -> Staffed {
    let team = Staffed::new(&TEAM, files, CODE);
    team.sh("daicho install hooks; daicho install mcp");
    assign(&team);
    team
}

#[test]
fn daichos_part_is_in_the_worktree_and_in_no_snapshot_however_the_agent_uses_git() {
    for files in [&TRACKED[..], &[("a", "a")]] {
        for git in ["true", "git add -A", "git add -A; git commit -qm mine"] {
            let team = wired(files);
            assert!(team.read("worker1", "CLAUDE.md").contains("Work only in this folder"));
            assert!(team.read("worker1", ".claude/settings.json").contains("hook stop --cli claude"));
            assert!(team.read("worker1", ".mcp.json").contains("daicho"));
            assert!(team.read("worker2", "AGENTS.md").contains("daicho task report TASK"));
            assert!(team.read("worker2", ".codex/config.toml").contains("[mcp_servers.daicho]"));
            for (agent, task) in [("worker1", "T1"), ("worker2", "T2")] {
                let drop = "mkdir -p .claude; echo {} > .claude/settings.local.json";
                team.work(agent, &format!("{drop}; echo new > new; {git}; daicho task report {task} Done"));
                assert_eq!(team.changed(), ["new"], "{agent}: {git}");
            }
        }
    }
}

#[test]
fn an_agents_own_edit_of_such_a_file_is_in_the_snapshot() {
    let team = wired(&TRACKED);
    let shown = |path: &str| team.sh(&format!("git show {}:{path}", team.reported()));
    let settings = team.read("worker1", ".claude/settings.json").replace("\"Stop\": [", "\"Stop\": [{\"mine\": 1},");
    std::fs::write(team.worktree("worker1").join(".claude/settings.json"), settings).unwrap();
    team.work("worker1", "echo Mine >> CLAUDE.md; rm .mcp.json; git add -A");
    team.work("worker2", "printf '[mine]\\nx = 1\\n' >> .codex/config.toml");
    team.run("install hooks").ok();
    team.work("worker1", "daicho task report T1 Done");
    assert_eq!(team.changed(), [".claude/settings.json", ".mcp.json", "CLAUDE.md"]);
    assert_eq!(shown("CLAUDE.md"), "# Ours\nMine\n");
    let settings: Value = serde_json::from_str(&shown(".claude/settings.json")).unwrap();
    assert_eq!(settings, json!({"model": "m", "hooks": {"Stop": [{"mine": 1}]}}));
    team.work("worker2", "daicho task report T2 Done");
    assert_eq!(shown(".codex/config.toml"), "# Ours\nmodel = \"m\"\n[mine]\nx = 1\n");

    team.run("code sync").ok();
    let guide = team.read("reviewer", "CLAUDE.md");
    assert!(guide.starts_with("# Ours\nMine\n") && guide.contains("daicho task diff TASK"), "{guide}");
}

#[test]
fn what_the_project_has_committed_stays() {
    let team = Staffed::new(&TEAM, &[(".claude/settings.local.json", "{}")], CODE);
    team.sh("daicho install instructions; daicho install hooks; git add CLAUDE.md .claude; git commit -qm wired");
    assign(&team);
    assert_eq!(team.read("worker1", "CLAUDE.md").matches("## daicho: the worker").count(), 1);
    team.work("worker1", "echo Mine >> CLAUDE.md; echo 1 > .claude/settings.local.json; git commit -qam mine; daicho task report T1 Done");
    assert_eq!(team.changed(), ["CLAUDE.md"]);
    assert_eq!(team.sh(&format!("git show {}:CLAUDE.md", team.reported())), team.sh("cat CLAUDE.md; echo Mine"));
}

#[test]
fn install_reaches_the_worktrees_and_clean_counts_none_of_it_as_work() {
    let team = Staffed::new(&TEAM, &[("CLAUDE.md", "# Ours\n"), (".gitignore", ".mcp.json\n.codex\n")], CODE);
    assign(&team);
    assert!(!team.worktree("worker1").join(".mcp.json").exists());
    team.sh("daicho install mcp; daicho install hooks");
    assert!(team.read("worker1", ".mcp.json").contains("daicho"));
    team.work("worker1", "echo {} > .claude/settings.local.json");
    team.sh("for t in T1 T2; do daicho task cancel $t --as operator; done; daicho code clean");
    assert!(!team.worktree("worker1").exists() && !team.worktree("worker2").exists());
}

#[test]
fn a_file_from_setup_may_become_ignored() {
    let team = Staffed::new(&TEAM, &[("a", "a")], "code: {checks: {test: 'true'}, setup: 'touch .env kept'}");
    assign(&team);
    team.work("worker1", "echo .env > .gitignore; daicho task report T1 Done");
    assert_eq!(team.changed(), [".gitignore"]);
}

#[test]
fn a_link_is_followed_only_within_the_worktree() {
    let team = Staffed::new(&TEAM, &[("AGENTS.md", "# Ours\n")], CODE);
    team.sh("daicho install hooks; rm -r .claude; mkdir ../shared; ln -s ~/shared .claude; ln -s AGENTS.md CLAUDE.md");
    team.sh("git add .claude CLAUDE.md; git commit -qm links");
    assign(&team);
    let installed = team.run("install hooks").ok();
    assert!(installed.err.contains(".claude/settings.json was left as it is"), "{}", installed.err);
    team.work(
        "worker1",
        "test -L CLAUDE.md; grep -q 'only in this folder' AGENTS.md; touch new; daicho task report T1 Done",
    );
    assert_eq!(team.changed(), ["new"]);
}

#[test]
fn a_worktrees_instructions_are_read_and_hide_none_of_the_projects() {
    let long = "Ours.\n".repeat(6_000);
    let team = wired(&[("AGENTS.md", "# Ours\n"), ("AGENTS.override.md", &long)]);
    assert!(team.read("worker1", "CLAUDE.md").contains("\n@AGENTS.md\n"));
    assert!(team.read("worker2", "AGENTS.override.md")[..32 << 10].contains("Work only in this folder"));
    team.work("worker2", "echo Mine >> AGENTS.override.md; daicho task report T2 Done");
    assert_eq!(team.sh(&format!("git show {}:AGENTS.override.md", team.reported())), long + "Mine\n");
}

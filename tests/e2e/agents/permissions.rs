//! What `up` lets the CLIs run without asking, and what is the operator's alone.

use crate::support::harness::{BINARY, Scratch, wait_until};
use crate::support::tmux::TmuxFixture;
use daicho_adapters::agents::allowed;
use serde_json::json;

/// The starts of the command lines that Claude Code is launched to allow.
fn allowed_prefixes(stage: &TmuxFixture, agent: &str) -> Vec<String> {
    let started = stage.logged(agent, "started").pop().unwrap();
    let arguments = started.as_array().unwrap().iter().map(|argument| argument.as_str().unwrap());
    let rules = arguments.filter_map(|argument| argument.strip_prefix("--allowedTools="));
    let prefix = |rule: &str| rule.strip_prefix("Bash(").unwrap().strip_suffix(":*)").unwrap().to_owned();
    rules.filter(|rule| *rule != "mcp__daicho").map(prefix).collect()
}

#[test]
fn a_cli_is_allowed_the_everyday_commands_and_none_that_reaches_further() {
    let stage = TmuxFixture::new(&["lead", "worker1"], "");
    stage.run("up").ok();
    let prefixes = allowed_prefixes(&stage, "worker1");
    let is_allowed =
        |line: &str| prefixes.iter().any(|prefix| format!("daicho {line} ").starts_with(&format!("{prefix} ")));
    for line in
        ["next", "inbox", "task report T1 done --as lead", "verdict p ok", "playbook review p.md", "task --help"]
    {
        assert!(is_allowed(line), "{line}");
    }
    for line in [
        "evidence run --item 1 -- rm x",
        "--json evidence run --item 1 -- rm x",
        "-C . evidence run --item 1 -- rm x",
        "--as next up",
        "report --html ../page.html",
        "rebuild --out ..",
        "checkpoint --new-key ../key",
        "agent reset lead --prompt '!rm x'",
        "install hooks",
        "shim -- templates/reviewer_finalize.sh",
        "restore x",
        "notify",
        "serve",
        "init",
        "demo",
        "down",
        "up",
    ] {
        assert!(!is_allowed(line), "{line}");
    }
    stage.run("agent restart worker1").ok();
    wait_until("it has restarted", || stage.logged("worker1", "started").len() == 2);
    assert_eq!(allowed_prefixes(&stage, "worker1"), prefixes);
}

#[test]
fn every_command_in_the_agents_instructions_is_allowed() {
    for preset in ["team", "bank", "shogun", "agentteams", "tanebi", "playbook"] {
        let team = Scratch::with_preset(preset);
        let files = team.json("install instructions");
        let texts: String =
            files.as_array().unwrap().iter().map(|file| team.read(file["path"].as_str().unwrap())).collect();
        let lines: Vec<&str> = texts.split("`daicho ").skip(1).collect();
        assert!(!lines.is_empty(), "{preset}");
        for line in lines {
            let (name, _) = allowed::COMMANDS.iter().find(|(name, _)| line.starts_with(name)).expect(line);
            assert!(allowed::is_allowed(name) || *name == "evidence run", "{preset}: {name}");
        }
    }
}

#[test]
fn every_mcp_tool_is_an_allowed_command() {
    let tools = crate::interface::mcp::Client::start(&Scratch::team(), "worker1").ask("tools/list", json!({}));
    let tools: Vec<_> =
        tools["result"]["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert!(tools.contains(&"task_report"));
    for tool in tools {
        assert!(allowed::is_allowed(&tool.replace('_', " ")), "{tool}");
    }
}

#[test]
fn a_cli_that_allows_by_name_runs_the_other_commands_only_by_full_path() {
    let (stage, outside) = (TmuxFixture::new(&["lead", "worker1"], "    allows_by_name: true"), Scratch::empty());
    stage.run("up").ok();
    let page = outside.path("my page.html");
    let report = format!("report --html '{}'", page.display());
    stage.in_pane("worker1", "daicho next && daicho --json task list").ok();
    for line in [
        format!("daicho {report}"),
        format!("cd / && DAICHO_AGENT= daicho --json -C {} {report}", stage.root.display()),
        "daicho evidence run --item 1 -- touch ran".into(),
        format!("daicho init -C {}", outside.root.display()),
    ] {
        stage.in_pane("worker1", &line).refused("permission");
    }
    assert!(outside.root.read_dir().unwrap().next().is_none());
    let refusal = stage.in_pane("worker1", &format!("daicho {report}")).says(BINARY).err;
    stage.in_pane("worker1", refusal.split_once("will ask: ").unwrap().1).ok();
    assert!(page.exists());

    // Neither the person nor a CLI that was launched to skip its checks is held to this.
    stage.script("-c 'daicho rebuild --check'").ok();
    stage.run("down").ok();
    stage.run("up --unattended").ok();
    stage.in_pane("worker1", &format!("daicho {report}")).ok();
}

#[test]
fn only_the_operator_lifts_the_checks_or_ends_the_team() {
    let stage = TmuxFixture::new(&["lead", "worker1"], "");
    for agent in ["worker1", "lead"] {
        stage.by(agent, "up --unattended").refused("authority").says("only the operator");
        stage.run(&format!("up --unattended --as {agent}")).refused("authority");
        stage.by(agent, "up --unattended --as operator").refused("identity");
    }
    assert!(stage.logged("lead", "started").is_empty());
    stage.by("lead", "up").ok();
    stage.by("lead", "down").refused("authority");
    stage.in_pane("worker1", &format!("env -i {BINARY} down")).refused("authority");
    assert_eq!(stage.count("rule.refused"), 8);

    stage.write("damaged", "not a database");
    std::fs::rename(stage.path("damaged"), stage.path(".daicho/journal.db")).unwrap();
    ["wal", "shm"]
        .iter()
        .for_each(|part| drop(std::fs::remove_file(stage.path(&format!(".daicho/journal.db-{part}")))));
    stage.in_pane("worker1", &format!("env -i {BINARY} down")).refused("authority");
    stage.run("down").ok().says("closed 2 panes");
}

#[test]
fn settings_that_are_only_on_disk_launch_nothing() {
    let stage = TmuxFixture::new(&["lead"], "");
    let edited = stage.read("daicho.yaml").replace("    settle_ms", "    allow_args: [--yolo]\n    settle_ms");
    stage.write("daicho.yaml", edited + "notifier: {unattended: true}\n");
    stage.by("lead", "up").ok().says("daicho.yaml differs");
    let arguments = stage.logged("lead", "started")[0].to_string();
    assert!(!arguments.contains("--yolo") && !arguments.contains("dangerously"), "{arguments}");
}

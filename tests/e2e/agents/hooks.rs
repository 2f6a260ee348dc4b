//! `hook`, `install hooks` and `install mcp`.

use crate::support::harness::{Ran, Scratch, feed};
use serde_json::{Value, json};

const STOP: &str = r#"{"hook_event_name": "Stop", "stop_hook_active": false}"#;

fn mixed_team() -> Scratch {
    let team = Scratch::empty();
    team.run("init --agents lead:claude,reviewer:codex,worker1:copilot,worker2:kimi").ok();
    team
}

fn hook(team: &Scratch, agent: &str, line: &str, input: &str) -> Ran {
    feed(team.command(&format!("hook {line}")).env("DAICHO_AGENT", agent), input.as_bytes())
}

fn settings(team: &Scratch, path: &str) -> Value {
    serde_json::from_str(&team.read(path)).unwrap()
}

#[test]
fn the_stop_hook_keeps_an_agent_going_for_what_it_owes_within_a_bound() {
    let team = mixed_team();
    assert_eq!(hook(&team, "lead", "", STOP).ok().out, "");
    team.run("run new 'Build it'").ok();
    team.pipe("send lead - --as reviewer", b"look\nhere").ok();
    for _ in 0..2 {
        let answer = hook(&team, "lead", "", STOP).ok().says("daicho plan submit FILE --run cmd_001");
        assert_eq!(answer.says("queue/inbox/lead.yaml").says("[reviewer/note] look here").json()["decision"], "block");
    }
    assert_eq!(hook(&team, "lead", "", STOP).ok().out, "");
    assert_eq!(team.events("--kind delivery.hooked").len(), 2);
}

#[test]
fn each_cli_is_answered_in_the_form_that_it_heeds() {
    let team = mixed_team();
    ["worker1", "worker2"].into_iter().for_each(|to| drop(team.by("lead", &format!("send {to} hi")).ok()));
    assert_eq!(hook(&team, "worker1", "stop --cli claude", STOP).ok().out, "");
    assert_eq!(
        hook(&team, "worker1", "--cli copilot", r#"{"stopReason": "end_turn"}"#).ok().json()["decision"],
        "block"
    );
    assert_eq!(hook(&team, "worker2", "stop --cli kimi", r#"{"stop_hook_active": true}"#).ok().err, "");
    let kimi = hook(&team, "worker2", "stop --cli kimi", STOP).exits(2);
    assert!(kimi.out.is_empty() && kimi.err.contains("daicho inbox"));

    hook(&team, "reviewer", "start --cli codex", "{}").ok().says("You are reviewer").says("owe nothing");
    let copilot = hook(&team, "worker1", "start --cli copilot", "{}").ok().json();
    assert!(copilot["additionalContext"].as_str().unwrap().contains("unread messages: 1"));
    // Only Kimi's prompt hook reaches the model, so the first one after a start says it.
    assert_eq!(hook(&team, "worker2", "start --cli kimi", "{}").ok().out, "");
    hook(&team, "worker2", "prompt --cli kimi", "{}").ok().says("You are worker2");
    assert_eq!(hook(&team, "worker2", "prompt --cli kimi", "{}").ok().out, "");
}

#[test]
fn a_message_marked_read_in_the_file_lets_the_agent_stop() {
    let team = mixed_team();
    team.by("reviewer", "send lead hi").ok();
    team.edit("queue/inbox/lead.yaml", "read: false", "read: true");
    assert_eq!(hook(&team, "lead", "stop", "").ok().out, "");
}

#[test]
fn a_failing_hook_never_blocks() {
    let team = mixed_team();
    team.by("reviewer", "send lead hi").ok();
    for (agent, line, input) in [
        ("nobody", "stop", STOP),
        ("lead", "halt", STOP),
        ("lead", "stop --nope", STOP),
        ("lead", "", "not json"),
        ("", "stop", STOP),
    ] {
        assert_eq!(hook(&team, agent, line, input).ok().out, "", "{agent} {line}");
    }
    assert_eq!(hook(&Scratch::empty(), "lead", "stop", STOP).ok().out, "");
    team.write(".daicho/journal.db", "not a database, whatever it once was");
    assert_eq!(hook(&team, "lead", "stop", STOP).ok().out, "");
}

#[test]
fn installing_merges_into_existing_settings_and_can_be_repeated() {
    let team = mixed_team();
    let own = json!({"hooks": [{"type": "command", "command": "say done"}]});
    team.write(".claude/settings.json", format!(r#"{{"z": 1.5, "hooks": {{"Stop": [{own}]}}, "a": null}}"#));
    team.write(".kimi-code/config.toml", "# mine\ndefault_model = \"k\"\n");
    team.write(".mcp.json", r#"{"mcpServers": {"other": {"command": "x"}}}"#);
    let files = [
        ".claude/settings.json",
        ".codex/hooks.json",
        ".github/hooks/daicho.json",
        ".kimi-code/config.toml",
        ".mcp.json",
        ".codex/config.toml",
    ];
    let install = || {
        ["hooks", "mcp"].into_iter().for_each(|part| drop(team.run(&format!("install {part}")).ok()));
        files.map(|file| team.read(file))
    };
    let first = install();
    assert_eq!(install(), first);

    let [claude, _, _, kimi, _, codex] = &first;
    assert!(claude.starts_with("{\n  \"z\": 1.5,") && claude.ends_with("\"a\": null\n}\n"), "{claude}");
    let stop = &settings(&team, files[0])["hooks"]["Stop"];
    assert_eq!((&stop[0], &stop[1]["hooks"][0]["command"]), (&own, &json!("daicho hook stop --cli claude")));
    assert_eq!(settings(&team, files[2])["hooks"]["agentStop"][0]["bash"], "daicho hook stop --cli copilot");
    assert!(kimi.starts_with("# mine\n") && kimi.matches("[[hooks]]").count() == 3, "{kimi}");
    assert_eq!(
        settings(&team, files[4])["mcpServers"],
        json!({"other": {"command": "x"}, "daicho": {"command": "daicho", "args": ["mcp"]}})
    );
    assert!(codex.contains("[mcp_servers.daicho]") && codex.contains("DAICHO_AGENT"));
}

#[test]
fn no_second_stop_hook_goes_beside_shoguns_and_broken_settings_are_left_alone() {
    let team = mixed_team();
    team.write(".codex/hooks.json", "{broken");
    team.run("install hooks").exits(2).says(".codex/hooks.json").says("line 1").says("--cli codex");
    assert!(team.read(".codex/hooks.json") == "{broken" && team.path(".github/hooks/daicho.json").exists());

    let wrapped = json!([{"hooks": [{"type": "command", "command": "bash scripts/stop_hook_inbox.sh"}]}]);
    team.write(".claude/settings.json", json!({"hooks": {"Stop": wrapped}}).to_string());
    team.run("install hooks --cli claude").ok();
    let hooks = &settings(&team, ".claude/settings.json")["hooks"];
    assert!(hooks["Stop"] == wrapped && hooks["SessionStart"].is_array());
}

#[test]
fn inline_toml_is_extended_and_numbers_keep_their_spelling() {
    let team = mixed_team();
    team.write(".codex/config.toml", "mcp_servers = { a = { command = \"x\" } }\n");
    team.write(".kimi-code/config.toml", "hooks = []\n");
    team.write(".mcp.json", r#"{"n": 12345678901234567890123}"#);
    ["hooks", "mcp", "hooks", "mcp"].into_iter().for_each(|part| drop(team.run(&format!("install {part}")).ok()));
    let codex = team.read(".codex/config.toml");
    assert!(codex.contains("a = {") && codex.matches("env_vars").count() == 1, "{codex}");
    assert_eq!(team.read(".kimi-code/config.toml").matches("daicho hook").count(), 3);
    assert!(team.read(".mcp.json").contains("12345678901234567890123"));
}

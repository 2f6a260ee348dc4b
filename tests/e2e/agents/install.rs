//! `install shims` and `install instructions`.

use crate::support::harness::{Scratch, tree};
use serde_json::json;

const PERMISSIONS: &str = "config/permissions.yaml";

#[test]
fn shims_keep_the_originals_and_can_be_repeated_and_undone() {
    let team = Scratch::empty();
    team.write("templates/senior_submit_plan.sh", "#!/bin/bash\necho ours\n");
    team.write(PERMISSIONS, "allowed:\n  exec_commands:  # what may run\n    - tmux send-keys\n    - ./templates/senior_submit_plan.sh\nwrite_scope:\n  allowed_paths:\n  - ./queue");
    team.run("init").ok();
    let before = tree(&team.root);
    team.run("install shims").ok().says("wrapped");
    let installed = tree(&team.root);
    let permissions = team.yaml(PERMISSIONS);
    for command in ["daicho", "./templates/senior_reset_report.sh", "./templates/senior_submit_plan.sh"] {
        assert_eq!(
            permissions["allowed"]["exec_commands"].as_array().unwrap().iter().filter(|it| *it == command).count(),
            1
        );
    }
    assert_eq!(permissions["write_scope"]["allowed_paths"], json!(["./.daicho", "./queue"]));
    team.script("templates/senior_clear_junior.sh --help").ok().says("Usage");
    assert!(team.json("install shims").as_array().unwrap().iter().all(|change| change["action"] == "unchanged"));
    assert_eq!(tree(&team.root), installed);
    team.run("install shims --undo").ok();
    assert_eq!(tree(&team.root), before);
}

#[test]
fn permissions_in_flow_style_get_their_entries_too() {
    let team = Scratch::with_preset("bank");
    team.write(PERMISSIONS, "allowed: {exec_commands: [ls], network: {mode: allowlist}}\n");
    team.run("install shims").ok();
    assert_eq!(team.yaml(PERMISSIONS)["allowed"]["exec_commands"].as_array().unwrap().len(), 6);
    team.run("install shims --undo").ok();
    assert_eq!(team.yaml(PERMISSIONS)["allowed"], json!({"exec_commands": ["ls"], "network": {"mode": "allowlist"}}));
}

#[test]
fn instructions_go_to_each_roles_file_and_leave_the_rest_alone() {
    let team = Scratch::team();
    team.write("CLAUDE.md", "# Ours\n");
    team.run("install instructions --role worker1 --language ja").ok();
    let claude = team.read("CLAUDE.md");
    assert!(claude.starts_with("# Ours\n") && claude.contains("daicho task report") && claude.contains("同じターン"));
    assert!(!claude.contains("plan submit") && !team.path("AGENTS.md").exists());
    team.write("CLAUDE.md", claude + "More of ours.\n");
    team.run("install instructions").ok();
    let (claude, codex) = (team.read("CLAUDE.md"), team.read("AGENTS.md"));
    assert!(
        claude.contains("plan submit") && claude.contains("Wait only for a verdict") && !claude.contains("同じターン")
    );
    assert!(codex.contains("daicho verdict") && !claude.contains("daicho verdict"));
    team.run("install instructions").ok();
    assert_eq!(team.read("CLAUDE.md"), claude);
    team.run("install instructions --role wroker").exits(2).says("`worker`");
    team.run("install instructions --undo").ok();
    assert_eq!((team.read("CLAUDE.md"), team.path("AGENTS.md").exists()), ("# Ours\nMore of ours.\n".into(), false));
}

//! Teams whose own launcher made the panes, and whose own instructions name files and messages.

use crate::support::harness::{Scratch, wait_until};
use crate::support::tmux::{PYTHON, STAND_IN, TmuxFixture};
use serde_json::json;

/// A team in which the profiles `claude` and `codex` launch stand-ins of those names.
fn team(preset: &str) -> TmuxFixture {
    let stage = TmuxFixture::empty();
    let mut clis = json!({});
    for cli in ["claude", "codex"] {
        let script = format!(
            "#!{}\nimport os, runpy, sys\nos.environ['STAND_IN_CLI'] = '{cli}'\nsys.argv.insert(1, {:?})\n\
             runpy.run_path({STAND_IN:?}, run_name='__main__')\n",
            *PYTHON, stage.root
        );
        // Copied by another process, as a file that any thread of this one has open cannot be run.
        stage.write("bin/text", script);
        stage.script(&format!("-c 'cp bin/text bin/{cli}; chmod +x bin/{cli}; cp bin/{cli} bin/unnamed-{cli}'")).ok();
        clis[cli] = json!({"launch": [stage.path(&format!("bin/{cli}"))], "settle_ms": 200, "allow_args": []});
    }
    stage.write("daicho.yaml", format!("preset: {preset}\nclis: {clis}\n"));
    stage.run("init").ok();
    stage
}

/// Types a launch into a new pane's shell, as a team's launcher does.
fn launch(stage: &TmuxFixture, agent: &str, command: &str) -> String {
    let pane = stage.tmux("new-session -d -P -F #{pane_id} -x 100 -y 30 bash --noprofile --norc");
    let line = format!("DAICHO_AGENT={agent} {}/{command}", stage.path("bin").display());
    stage.tmux(&format!("set-option -p -t {pane} @agent_role {agent} ; send-keys -t {pane} '{line}' Enter"));
    wait_until("it has started", || !stage.logged(agent, "started").is_empty());
    pane
}

fn last_launch(stage: &TmuxFixture, agent: &str) -> String {
    let arguments = stage.logged(agent, "started").pop().unwrap();
    let cli = stage.events("--kind agent.launched").pop().unwrap()["data"]["cli"].take();
    let words = [&cli].into_iter().chain(arguments.as_array().unwrap());
    words.map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_pane_is_woken_and_relaunched_as_the_cli_that_runs_in_it() {
    let stage = team("bank");
    launch(&stage, "senior", "codex -s danger-full-access -C /tmp -a never");
    let _notifier = stage.notifier();
    stage.run("agent restart senior").ok();
    assert!(stage.await_lines("senior", 2)[1].contains("First read instructions/senior.md"));
    assert_eq!(last_launch(&stage, "senior"), "codex -s danger-full-access -a never");
    stage.run("agent restart senior --cli claude").ok();
    stage.await_lines("senior", 4);
    assert_eq!(last_launch(&stage, "senior"), "claude --dangerously-skip-permissions");
}

#[test]
fn up_starts_the_cli_that_has_exited_and_a_sandbox_is_not_lifted_on_another() {
    let stage = team("shogun");
    let pane = launch(&stage, "ashigaru1", "codex --sandbox=workspace-write -a never -- --yolo");
    let _notifier = stage.notifier();
    wait_until("it is noted", || {
        stage.tmux(&format!("display-message -p -t {pane} #{{@daicho_occupant}}")).contains("codex")
    });
    stage.tmux(&format!("send-keys -t {pane} /exit Enter"));
    wait_until("it has exited", || stage.run("pane list").out.contains("exited"));
    stage.run("up ashigaru1").ok();
    assert!(stage.await_lines("ashigaru1", 3)[2].contains("instructions/generated/codex-ashigaru.md"));
    assert_eq!(last_launch(&stage, "ashigaru1"), "codex --sandbox=workspace-write -a never");
    stage.run("agent restart ashigaru1 --cli claude").ok();
    stage.await_lines("ashigaru1", 5);
    assert_eq!(last_launch(&stage, "ashigaru1"), "claude");
}

#[test]
fn a_cli_that_exits_just_after_its_screen_was_captured_keeps_its_flags() {
    let stage = team("bank");
    let pane = launch(&stage, "senior", "codex -a never");
    let occupant = || stage.tmux(&format!("display-message -p -t {pane} #{{@daicho_occupant}}"));
    wait_until("it is idle", || stage.run("pane list").out.contains("idle"));
    let before = occupant();
    let exit = format!(
        "case $* in *capture-pane*) $tmux \"$@\"; $tmux send-keys -t {pane} /exit Enter
         until [ $($tmux display -p -t {pane} '#{{pane_current_command}}') = bash ]; do :; done; exit;; esac"
    );
    assert!(stage.behind(&exit, "pane list").output().unwrap().status.success());
    assert!(before.contains("never") && occupant() == before, "{before} became {}", occupant());
}

#[test]
fn a_program_of_another_name_is_known_by_its_screen() {
    let stage = team("bank");
    launch(&stage, "senior", "unnamed-codex");
    let _notifier = stage.notifier();
    stage.send("senior");
    assert!(stage.await_lines("senior", 1)[0].contains("unread messages: 1"));
}

#[test]
fn the_footer_stands_for_a_flag_and_only_a_relaunch_names_the_role_file() {
    let stage = team("shogun");
    launch(&stage, "ashigaru1", "claude");
    stage.order("ashigaru1", json!({"history": "bypass permissions on"}));
    let _notifier = stage.notifier();
    stage.run("agent restart ashigaru1").ok();
    assert!(stage.await_lines("ashigaru1", 2)[1].contains("First read instructions/ashigaru.md"));
    assert_eq!(last_launch(&stage, "ashigaru1"), "claude --model sonnet");
    stage.run("agent reset ashigaru1").ok();
    assert!(!stage.await_lines("ashigaru1", 4)[3].contains("instructions"));

    launch(&stage, "ashigaru2", "claude");
    stage.order("ashigaru2", json!({"footer": "⏵⏵ bypass permissions on (shift+tab to cycle)"}));
    stage.run("agent restart ashigaru2").ok();
    stage.await_lines("ashigaru2", 2);
    assert_eq!(last_launch(&stage, "ashigaru2"), "claude --model sonnet --dangerously-skip-permissions");
}

#[test]
fn a_change_of_the_configured_cli_overrules_the_pane() {
    let stage = team("bank");
    launch(&stage, "junior1", "claude");
    stage.run("pane list").ok();
    stage.configure("agents: {senior: {}, junior1: {cli: codex}}");
    let _notifier = stage.notifier();
    stage.run("agent restart junior1").ok();
    stage.await_lines("junior1", 2);
    assert_eq!(last_launch(&stage, "junior1"), "codex");
}

#[test]
fn gunshi_is_told_of_a_report_by_command_and_not_of_a_saved_one() {
    let team = Scratch::with_preset("shogun");
    team.run("run new Work").ok();
    team.by("karo", "task create Count --to ashigaru1").ok();
    team.by("karo", "task create Sort --to ashigaru2").ok();
    team.by("ashigaru1", "task report T1 Counted").ok();
    team.write(
        "queue/reports/ashigaru2_report.yaml",
        "task_id: T2\nparent_cmd: cmd_001\nstatus: done\nresult: Sorted\n",
    );
    team.run("sync").ok();
    assert_eq!(team.status("T2"), "done");
    let messages = team.yaml("queue/inbox/gunshi.yaml")["messages"].take();
    assert_eq!((messages.as_array().unwrap().len(), &messages[0]["type"]), (1, &json!("report_received")));
    assert!(messages[0]["content"].as_str().unwrap().starts_with("ashigaru1 has reported cmd_001/T1 as done"));
}

//! `up`, `down` and `doctor`.

use crate::support::harness::{Scratch, wait_until};
use crate::support::tmux::TmuxFixture;
use serde_json::{Value, json};

fn field(report: &Value, key: &str) -> Value {
    report["agents"].as_array().unwrap().iter().map(|agent| agent[key].clone()).collect()
}

#[test]
fn up_starts_the_team_repairs_what_is_missing_and_down_ends_only_that() {
    let names = ["lead", "reviewer", "worker1", "worker2", "worker3", "worker4"];
    let stage = TmuxFixture::new(&names, "");
    let adopted = stage.open("worker4");
    let up = stage.json("up");
    assert_eq!(field(&up, "launched"), json!([true, true, true, true, true, false]));
    assert_eq!(field(&up, "ready"), json!(vec![true; 6]));
    for name in &names[..5] {
        let arguments = stage.logged(name, "started")[0].to_string();
        assert!(arguments.contains("Bash(daicho next:*)") && !arguments.contains("dangerously"), "{arguments}");
        assert!(stage.submitted(name)[0].starts_with(&format!("You are {name}")));
    }
    stage.run("doctor").ok().says("stand-in in %1 is idle").says("running as process");

    let panes = field(&up, "pane");
    stage.tmux(&format!(
        "kill-pane -t {} ; send-keys -t {} /exit Enter",
        panes[2].as_str().unwrap(),
        panes[3].as_str().unwrap()
    ));
    wait_until("it has exited", || stage.run("pane list").out.contains("exited"));
    stage.run("doctor").exits(1).says("fix: run `daicho up`");
    assert_eq!(field(&stage.json("up --unattended"), "launched"), json!([false, false, true, true, false, false]));
    assert!(stage.logged("worker1", "started")[1].to_string().contains("--dangerously-skip-permissions"));
    assert_eq!((stage.bytes("lead").as_str(), stage.logged("lead", "started").len()), ("", 1));

    stage.send("worker1");
    stage.await_lines("worker1", 3);
    let own = stage.tmux(&format!("split-window -P -F #{{pane_id}} -t {} cat", panes[0].as_str().unwrap()));
    stage.run("down").ok().says("closed 5 panes and stopped the notifier");
    assert_eq!(stage.tmux("list-panes -a -F #{pane_id}"), format!("{adopted}\n{own}"));
    stage.run("down").ok().says("nothing");
    stage.assert_sound();
}

#[test]
fn down_needs_no_journal() {
    let stage = TmuxFixture::new(&["lead"], "");
    stage.run("up").ok();
    stage.write("damaged", "not a database");
    std::fs::rename(stage.path("damaged"), stage.path(".daicho/journal.db")).unwrap();
    stage.run("down").ok().says("closed 1 pane");
    wait_until("the notifier has ended", || {
        std::fs::File::open(stage.path(".daicho/notifier.lock")).unwrap().try_lock().is_ok()
    });
}

#[test]
fn a_start_up_dialog_is_left_for_the_person_and_the_prompt_is_typed_afterwards() {
    let stage = TmuxFixture::new(&["lead"], "    prompt_args: []");
    stage.write("lead.json", r#"{"mode": "dialog"}"#);
    stage.run("run new 'Build it'").ok();
    stage.run("up").ok().says("answer the dialog in pane %0").says("tmux attach -t daicho-");
    assert_eq!(stage.bytes("lead"), "");
    stage.order("lead", json!({}));
    let prompt = &stage.await_lines("lead", 1)[0];
    assert!(prompt.starts_with("You are lead") && prompt.contains("cmd_001 needs your plan"), "{prompt}");
}

#[test]
fn a_cli_that_is_missing_or_exits_at_once_fails_up_and_stops_no_other() {
    let stage = TmuxFixture::new(
        &["lead", "worker1", "worker2"],
        "  absent: {like: kimi, launch: no-such-cli}\n  quitter: {like: codex, launch: 'false'}",
    );
    stage.edit("daicho.yaml", "worker1: {cli: stand-in}", "worker1: {cli: absent}");
    stage.edit("daicho.yaml", "worker2: {cli: stand-in}", "worker2: {cli: quitter}");
    stage.run("config apply").ok();
    stage
        .run("up")
        .exits(1)
        .says("`no-such-cli` is not on PATH")
        .says("exited: see what quitter said")
        .says("2 agents");
    assert_eq!(stage.submitted("lead").len(), 1);
}

#[test]
fn up_types_nothing_into_an_agent_that_runs_under_a_wrapper_script() {
    let stage = TmuxFixture::new(&["lead"], "");
    let pane = stage.tmux(&format!("new-session -d -P -F #{{pane_id}} sh -c '{}; true'", stage.stand_in("lead")));
    stage.tmux(&format!("set-option -p -t {pane} @agent_id lead"));
    stage.order("lead", json!({}));
    stage.run("up").exits(1).says("must `exec` it");
    assert_eq!((stage.bytes("lead").as_str(), stage.logged("lead", "started").len()), ("", 1));
}

#[test]
fn doctor_gives_a_fix_for_each_finding() {
    let stage = TmuxFixture::new(&["lead"], "  old: {like: claude, launch: [python3], version: '0.1'}");
    stage.edit("daicho.yaml", "{cli: stand-in}", "{cli: old}");
    stage.run("doctor").exits(1).says("daicho.yaml differs");
    stage.run("config apply").ok();
    let report = stage.run("doctor --json").exits(1).json();
    let faults = report["error"]["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] != "ok");
    let faults: Vec<_> =
        faults.inspect(|fault| assert!(fault["fix"].is_string())).map(|fault| &fault["check"]).collect();
    assert_eq!(faults, ["cli old", "hooks old", "mcp old", "instructions old", "pane lead", "notifier"]);
    Scratch::empty().run("doctor").exits(1).says("daicho init");
    Scratch::with_preset("tanebi").run("doctor").ok();
    Scratch::with_preset("tanebi").run("up").exits(2).says("runs in a pane");
}

#[test]
fn bad_notifier_and_cli_settings_are_named() {
    for (settings, complaint) in [
        ("notifier: {remind_afer_secs: 5}", "did you mean `remind_after_secs`"),
        ("notifier: {reminders: 1.5}", "notifier.reminders"),
        ("notifier: {poll_ms: 0}", "at least 10"),
        ("agents: {lead: {cli: clade}}", "did you mean `claude`"),
        ("clis: {claude: {busy: {below: '('}}}", "not a regular expression"),
        ("clis: {claude: {bsy: {}}}", "unknown field `bsy`"),
        ("clis: {mine: {launch: mine}}", "missing field `composer`"),
        ("clis: {mine: {like: nobody}}", "use one of claude"),
    ] {
        let scratch = Scratch::empty();
        scratch.write("daicho.yaml", settings);
        scratch.run("init").exits(2).says(complaint);
    }
}

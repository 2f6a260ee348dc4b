//! What output does on a terminal and in a pipe.

use crate::support::harness::{Ran, Scratch, wait_until};
use crate::support::tmux::TmuxFixture;
use serde_json::json;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use unicode_width::UnicodeWidthStr;

/// What a shell line shows in a pane, with its colours.
fn on_screen(stage: &TmuxFixture, line: &str) -> String {
    let pane = stage.tmux(&format!("new-session -d -P -F #{{pane_id}} -x 200 -y 60 '{line}; echo ENDED; exec cat'"));
    wait_until(line, || stage.tmux(&format!("capture-pane -p -t {pane}")).contains("ENDED"));
    stage.tmux(&format!("capture-pane -e -p -t {pane}"))
}

#[test]
fn colour_is_for_a_terminal_that_wants_it() {
    let stage = TmuxFixture::new(&["lead", "worker1"], "");
    stage.run("run new Build").ok();
    for command in ["log", "status", "why cmd_001"] {
        assert!(on_screen(&stage, &format!("daicho {command}")).contains('\x1b'), "{command}");
        for plain in ["NO_COLOR=1 daicho {}", "daicho {} | cat", "daicho {} --json"] {
            let shown = on_screen(&stage, &plain.replace("{}", command));
            assert!(shown.contains("cmd_001") && !shown.contains('\x1b'), "{plain}: {shown}");
        }
    }
}

#[test]
fn long_work_shows_progress() {
    let stage = TmuxFixture::new(&["lead", "worker1"], "");
    Ran::from(stage.program("mkfifo").arg("export").output().unwrap()).ok();
    let pane = stage.tmux("new-session -d -P -F #{pane_id} 'daicho verify --file - < export'");
    let mut export = std::fs::File::options().write(true).open(stage.path("export")).unwrap();
    let (mut seq, mut prev) = (0, "0".repeat(64));
    wait_until("progress is shown", || {
        for _ in 0..1000 {
            seq += 1;
            let kind = if seq == 1 { "journal.created" } else { "time.passed" };
            let mut event = json!({"actor": "a", "at": "", "data": {"id": "j"}, "end": seq, "kind": kind, "prev": prev, "seq": seq, "v": 1, "via": "env"});
            prev = blake3::hash(event.to_string().as_bytes()).to_hex().to_string();
            event["hash"] = prev.as_str().into();
            export.write_all(format!("{event}\n").as_bytes()).unwrap();
        }
        stage.tmux(&format!("capture-pane -p -t {pane}")).contains("reading the export: ")
    });
}

#[test]
fn columns_line_up_whatever_the_script() {
    let team = Scratch::empty();
    team.write(
        "daicho.yaml",
        "agents:\n  lead: {role: lead}\n  a-worker-with-a-long-name: {role: worker}\nrules: {plan-approval: off}\n",
    );
    team.run("init").ok();
    team.by("a-worker-with-a-long-name", "send lead 設定を確認").ok();
    team.by("lead", "send a-worker-with-a-long-name 'as you wish'").ok();
    let log = team.run("log --kind message").ok().out;
    let starts: Vec<usize> = log.lines().map(|line| line[..line.rfind("  ").unwrap()].width()).collect();
    assert!(starts.len() == 2 && starts[0] == starts[1], "{log}");
    assert_eq!(team.run("log --grep 確認").ok().out.lines().count(), 1);
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let team = Scratch::approved();
    for line in ["log", "log --follow", "export", "status", "status --watch", "why cmd_001"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::from(team.command(line).stdout(writer).stderr(Stdio::piped()).output().unwrap());
        assert_eq!((ran.exit, ran.err.as_str()), (0, ""), "{line}");
    }
}

#[test]
fn the_private_folder_is_private_and_ignored() {
    let team = Scratch::empty();
    team.write(".daicho/earlier", "");
    team.script("-c 'git init -q && daicho init'").ok();
    assert_eq!(team.path(".daicho").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert!(!team.script("-c 'git status --porcelain -uall'").ok().says("daicho.yaml").out.contains(".daicho"));
}

#[test]
fn a_watched_status_keeps_its_top_in_a_small_pane() {
    let stage = TmuxFixture::new(&["lead", "worker1", "worker2", "worker3"], "");
    stage.by("lead", &format!("send operator '{}'", "help ".repeat(30))).ok();
    let pane = stage.tmux("new-session -d -P -F #{pane_id} -x 40 -y 6 'daicho status --watch'");
    wait_until("the table is shown", || stage.tmux(&format!("capture-pane -p -t {pane}")).contains("AGENT"));
    assert!(stage.tmux(&format!("capture-pane -p -t {pane}")).starts_with("Needs you"));
    stage.run("status --at 2").ok().says("As of event 2");
}

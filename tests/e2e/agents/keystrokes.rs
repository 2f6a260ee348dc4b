//! Enter follows only a whole line, whatever the pane's size and whoever is attached.

use crate::support::harness::wait_until;
use crate::support::tmux::{TmuxFixture, typed};
use serde_json::json;

const WAKE: &str = "daicho: unread messages: 1 (queue/inbox/worker1.yaml). Run `daicho inbox` and act now.";
const SHORT: &str = "Run `daicho next` now.";

fn resize(stage: &TmuxFixture, pane: &str, columns: u32, rows: u32) {
    stage.tmux(&format!("resize-window -t {pane} -x {columns} -y {rows}"));
    let rule = "─".repeat(columns as usize);
    stage.order("worker1", json!({"footer": "ready"}));
    wait_until("it is redrawn", || {
        stage.tmux(&format!("capture-pane -p -S -9 -t {pane}")).lines().any(|row| row == rule)
    });
}

#[test]
fn a_paste_that_lost_its_start_is_erased_and_typed_again() {
    let (stage, _) = TmuxFixture::with_worker("");
    stage.order("worker1", json!({"lose": 8}));
    let _notifier = stage.notifier();
    stage.send("worker1");
    assert_eq!(stage.await_lines("worker1", 1), [WAKE]);
    assert_eq!(stage.count("delivery.failed"), 1);
}

#[test]
fn a_composer_that_scrolls_early_gets_a_short_line() {
    let (stage, pane) = TmuxFixture::with_worker("");
    resize(&stage, &pane, 50, 30);
    stage.order("worker1", json!({"visible": 1}));
    let _notifier = stage.notifier();
    stage.send("worker1");
    assert_eq!(stage.await_lines("worker1", 1), [SHORT]);
}

#[test]
fn a_small_pane_gets_a_short_line_and_its_prompt_goes_to_the_inbox() {
    for (columns, rows) in [(66, 11), (33, 8), (19, 12)] {
        let (stage, pane) = TmuxFixture::with_worker("");
        resize(&stage, &pane, columns, rows);
        let _notifier = stage.notifier();
        let prompt = "Read the notes first. ".repeat(12);
        stage.run(&format!("agent reset worker1 --prompt '{prompt}'")).ok();
        assert_eq!(stage.await_lines("worker1", 2), ["/clear", SHORT]);
        stage.by("worker1", "inbox").ok().says(prompt.trim());
        assert_eq!(stage.count("delivery.failed"), 0);
    }
}

#[test]
fn a_pane_too_small_for_any_line_is_not_reset_until_it_is_enlarged() {
    let (stage, pane) = TmuxFixture::with_worker("notifier: {alert_after_secs: 1}");
    resize(&stage, &pane, 9, 12);
    let _notifier = stage.notifier();
    stage.run("agent reset worker1 --prompt Go").ok();
    stage.await_alert("Enlarge the window");
    assert_eq!(stage.bytes("worker1"), "");
    resize(&stage, &pane, 100, 30);
    assert_eq!(stage.await_lines("worker1", 2), ["/clear", "Go"]);
}

#[test]
fn a_read_only_client_blocks_no_key() {
    let (stage, pane) = TmuxFixture::with_worker("");
    stage.tmux(&format!("new-session -d -x 100 -y 31 env -u TMUX tmux -u attach -r -t {pane}"));
    wait_until("it is attached", || stage.tmux("list-clients -F #{client_readonly}") == "1");
    // What tmux does from 3.7 on.
    let _notifier = stage.notifier_behind("case $* in *send-keys*) echo client is read-only >&2; exit 1;; esac");
    stage.send("worker1");
    stage.await_lines("worker1", 1);
    assert_eq!((stage.bytes("worker1"), stage.tmux("list-buffers")), (typed(WAKE), String::new()));
}

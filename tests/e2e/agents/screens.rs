//! `pane classify`.

use crate::support::harness::{Ran, Scratch, corpus};
use serde_json::Value;

const RULE: &str = "────────────────────";

fn framed(above: &str, inside: &str, below: &str) -> String {
    format!("{above}\n{RULE}\n{inside}\n{RULE}\n{below}\n")
}

#[test]
fn each_state_is_read_from_its_own_place() {
    let kimi = |above: &str, text: &str, below: &str| {
        format!("{above}\n ╭────────╮\n │ > {text} │\n ╰────────╯\n model\n{below}")
    };
    let scratch = Scratch::empty();
    for (options, screen, state) in [
        ("claude", framed("Working, esc to interrupt", "❯\u{a0}", "  ⏸ mode"), "idle"),
        ("claude", framed("", "❯\u{a0}\x1b[7mT\x1b[0;2mry this\x1b[0m", ""), "idle"),
        ("claude", framed("", "❯\u{a0}\x1b[7mT\x1b[0mry this", ""), "draft"),
        ("claude", framed("", "❯\u{a0}\x1b[38;5;2mgreen\x1b[0m", ""), "draft"),
        ("claude", framed("", "❯\u{a0}\x1b[38;2;2;2;2mgrey\x1b[0m", ""), "draft"),
        ("claude", framed("", "❯\u{a0}\n", ""), "draft"),
        ("claude", framed("", "❯\u{a0}", "  ⏸ mode · es…"), "busy"),
        ("claude", framed("✻ Pondering… (3s)", "❯\u{a0}", "  my status line"), "busy"),
        ("claude", framed("", "❯\u{a0}", "  ⏵⏵ bypass permiss…"), "unknown"),
        ("claude --cursor 0,0", framed("", "❯\u{a0}", ""), "dialog"),
        ("claude --cursor 9,2", framed("", "  the end of a long line", ""), "draft"),
        ("claude --cursor 0,2", framed("", "", ""), "unknown"),
        ("copilot --cursor 8,1", format!("{RULE}\n❯ /clear\n"), "draft"),
        ("copilot --cursor 2,1", format!("{RULE}\n❯\n"), "unknown"),
        ("claude --cursor 0,999", "❯ an old prompt\n".into(), "unknown"),
        ("claude", " ❯ 1. Yes\n   2. No\n esc to cancel\n".into(), "dialog"),
        ("claude", String::new(), "unknown"),
        ("codex --title '⠙ work'", framed("", "› \x1b[2mAsk\x1b[0m", ""), "busy"),
        ("codex --cursor-hidden", framed("", "› \x1b[2mAsk\x1b[0m", ""), "dialog"),
        ("copilot", framed("● Done.", "❯", " Interactive"), "idle"),
        ("copilot", framed("", "❯", " ◎ Wor"), "busy"),
        ("kimi", kimi("", "     ", ""), "idle"),
        ("kimi", kimi("", "a │ b", ""), "draft"),
        ("kimi", kimi("  🌒 · Tip", "     ", ""), "busy"),
        ("kimi --command -zsh", kimi("", "     ", ""), "exited"),
        ("kimi", kimi("", "     ", "Bye\nme@host:~$ "), "exited"),
    ] {
        let ran = scratch.pipe(&format!("pane classify - --cli {options}"), screen.as_bytes()).ok();
        assert_eq!(ran.out.trim(), state, "{options}\n{screen}");
    }
    for screen in [framed("", "❯ /clear [prompt]", ""), format!("\n{RULE}\n❯ /clear [prompt]\n\n")] {
        let hinted = scratch.pipe("pane classify - --cli copilot --cursor 8,2 --json", screen.as_bytes());
        assert_eq!(hinted.ok().json(), serde_json::json!({"state": "draft", "composer": "/clear"}));
    }
    assert_eq!(scratch.pipe("pane classify - --cli kimi", b"\xff\x1b[38\x00").ok().out, "unknown\n");
    scratch.run("pane classify none.ansi --cli kimi").exits(2).says("none.ansi");
    scratch.run("pane classify - --cli kimmi").exits(2).says("did you mean `kimi`");
    scratch.run("pane classify - --cli kimi --cursor 3").exits(2).says("such as 2,37");
}

#[test]
fn a_marker_can_be_overridden_and_a_cli_added() {
    let scratch = Scratch::empty();
    let own = "clis:\n  claude: {busy: {below: toiling}}\n  repl: {launch: repl, composer: {prompt: '^>>>'}}";
    scratch.write("daicho.yaml", own);
    let read =
        |cli: &str, screen: String| scratch.pipe(&format!("pane classify - --cli {cli}"), screen.as_bytes()).ok().out;
    assert_eq!(read("claude", framed("", "❯", "toiling")), "busy\n");
    assert_eq!(read("claude", framed("✻ Pondering…", "❯", "")), "busy\n");
    assert_eq!(read("repl --cursor 4,1", ">>> old\n>>>\n".into()), "idle\n");
    assert_eq!(read("repl --cursor 0,2", ">>> running\noutput\n".into()), "draft\n");
}

#[test]
fn no_real_screen_is_idle_unless_it_is_and_every_idle_one_is() {
    let Some(folder) = corpus("screens") else { return };
    let index: Vec<Value> = serde_json::from_slice(&std::fs::read(folder.join("index.json")).unwrap()).unwrap();
    let (scratch, mut differing) = (Scratch::empty(), Vec::new());
    for entry in &index {
        let text = |key: &str| entry[key].as_str().unwrap();
        let file = folder.join(text("file")).with_extension("ansi").canonicalize().unwrap();
        let cursor = format!("{},{}", entry["cursor_x"], entry["cursor_y"]);
        let mut all = vec!["--cursor", &cursor, "--title", text("title"), "--command", text("current_command")];
        all.extend((entry["cursor_visible"] == false).then_some("--cursor-hidden"));
        for options in [all.as_slice(), &[]] {
            let mut command = scratch.command(&format!("pane classify --cli {}", text("cli")));
            let state = Ran::from(command.arg(&file).args(options).output().unwrap()).ok().out.trim().to_owned();
            assert_eq!(state == "idle", text("state") == "idle", "{file:?} {options:?} is {state}");
            // Claude Code shows no busy marker while it holds a draft; either reading holds a delivery.
            if state != text("state") && (state.as_str(), text("state")) != ("draft", "busy") {
                differing.push(format!("{} {options:?}: {state}", text("file")));
            }
        }
    }
    assert!(index.len() > 100 && differing.is_empty(), "{differing:#?}");
}

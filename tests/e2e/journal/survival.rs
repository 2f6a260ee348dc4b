//! The journal outlasts git's cleaning, and whatever runs on outlasts a repair.

use crate::support::harness::{Scratch, wait_until};
use crate::support::tmux::{Notifier, TmuxFixture};
use std::fs::{self, File};

#[test]
fn git_leaves_the_journal_alone_whichever_came_first_and_wherever_it_is() {
    for (folder, git_first) in [(".", true), (".", false), ("packages/a [b]", true)] {
        let top = Scratch::empty();
        top.write(&format!("{folder}/file"), "a\n");
        let daicho = |line: &str| top.run(&format!("-C '{folder}' {line}")).ok();
        if git_first {
            top.git("init -q").ok();
        }
        daicho("init");
        top.git("init -q").ok();
        daicho("run new Kept");
        top.git("add -A").ok();
        assert!(!top.git("ls-files").ok().out.contains(".daicho"));
        top.git("commit -qm first").ok();
        for line in ["clean -fdx", "clean -fdX", "stash --all"] {
            top.git(line).ok();
            daicho("run list").says("Kept");
        }
        daicho("verify");
        fs::rename(top.path(folder).join(".daicho"), top.path(folder).join(".daicho.damaged")).unwrap();
        assert_eq!(top.git("status --porcelain").ok().out, "");
        assert_eq!(top.read(".git/info/exclude").matches(".daicho").count(), 1);
    }
}

#[test]
fn a_workspace_that_has_left_its_repository_can_be_added_to_another() {
    let team = Scratch::empty();
    team.git("init -q").ok();
    team.run("init").ok();
    fs::remove_dir_all(team.path(".git")).unwrap();
    team.run("status").ok();
    team.git("init -q").ok();
    team.git("add -A").ok();
}

fn start(team: &Scratch, line: &str, log: &str) -> Notifier {
    let log = File::create(team.path(log)).unwrap();
    Notifier(team.command(line).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap())
}

#[test]
fn followers_and_the_notifier_go_on_with_a_repaired_journal() {
    let (stage, _) = TmuxFixture::with_worker("");
    let _running = [stage.notifier(), start(&stage, "status --watch", "watch"), start(&stage, "log --follow", "log")];
    stage.by("lead", "send worker1 before").ok();
    stage.await_lines("worker1", 1);
    stage.by("worker1", "inbox").ok();
    wait_until("the log has it", || stage.read("log").contains("before") && !stage.read("watch").is_empty());
    let export = stage.run("export").ok().out;
    fs::rename(stage.path(".daicho"), stage.path(".daicho.damaged")).unwrap();
    wait_until("both wait", || ["log", "watch"].iter().all(|log| stage.read(log).contains("waiting for it")));
    stage.pipe("restore --adopt -", export.as_bytes()).ok();

    stage.run("run new Afterwards").ok();
    stage.by("lead", "send worker1 again").ok();
    wait_until("the pane is woken", || stage.submitted("worker1").len() == 2);
    wait_until("both follow", || stage.read("log").contains("again") && stage.read("watch").contains("cmd_001"));
    assert_eq!(stage.read("log").matches("before").count(), 1);
    assert_eq!(stage.count("warning.raised"), 0);
    stage.run("verify").ok();
}

#[test]
fn a_log_that_follows_prints_what_comes_after_a_shorter_journal_was_put_back() {
    let team = Scratch::team();
    let older = team.run("export").ok().out;
    (0..9).for_each(|_| drop(team.by("lead", "send worker1 undone").ok()));
    let _log = start(&team, "log --follow", "log");
    wait_until("it has caught up", || team.read("log").matches("undone").count() == 9);
    fs::rename(team.path(".daicho"), team.path(".daicho.damaged")).unwrap();
    fs::remove_dir_all(team.path("queue")).unwrap();
    team.pipe("restore -", older.as_bytes()).ok();
    team.by("lead", "send worker1 afterwards").ok();
    wait_until("it follows", || team.read("log").contains("afterwards") && team.read("log").contains("has lost"));
}

//! The account of a run: `report`, the closing notice, `run show` and `log --brief`.

use crate::code::project::{BRANCH, CODE, Project};
use crate::support::harness::{Ran, Scratch};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};

/// Runs a command whose last argument is any text.
#[track_caller]
fn write(team: &Scratch, agent: &str, line: &str, text: &str) {
    Ran::from(team.command(line).arg(text).env("DAICHO_AGENT", agent).output().unwrap()).ok();
}

fn run_of(team: &Scratch) -> Value {
    team.json("report")["runs"][0].take()
}

fn each(items: &Value, key: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

/// A run with `text` in every place where somebody writes.
fn run_that_says(text: &str) -> Scratch {
    let team = Scratch::team();
    write(&team, "operator", "run new --", text);
    team.pipe("plan submit --as lead", b"Plan").ok();
    team.by("reviewer", "verdict cmd_001 ok").ok();
    write(&team, "lead", "task create --to worker1 --", text);
    write(&team, "lead", "task create --to worker2 --", text);
    team.by("worker1", "task report T1 Done").ok();
    write(&team, "reviewer", "verdict T1 ok", &format!("--suggestion={text}"));
    write(&team, "worker2", "task report T2 --status failed --", text);
    write(&team, "lead", "send operator --", text);
    write(&team, "lead", "run close cmd_001 --", text);
    team
}

/// What a renderer makes of the Markdown, without what is inside code and without numbers.
fn outside_code(markdown: &str) -> Vec<String> {
    let (mut found, mut is_code) = (Vec::new(), false);
    for event in Parser::new_ext(markdown, Options::all()) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Code(_) => found.push("code".into()),
            _ if is_code => {}
            event => found.push(format!("{event:?}").replace(|c: char| c.is_ascii_digit(), "")),
        }
    }
    found
}

#[test]
fn a_run_closed_as_shipped_is_told_with_its_failed_task_and_the_suggestion_on_an_ok() {
    let team = Scratch::approved();
    team.by("lead", "task create One --to worker1").ok();
    team.by("lead", "task create Two --to worker2").ok();
    team.by("worker1", "task report T1 'All tests pass'").ok();
    team.by("reviewer", "verdict T1 ok --suggestion 'Add a test'").ok();
    team.by("worker2", "task report T2 'No database' --status failed").ok();
    team.by("lead", "run close cmd_001 Shipped").ok();
    let facts = "Tasks done: 1 of 2. Failed: 1. Done but unchecked: 1. Suggestions not taken up: 1.";
    team.run("status").ok().says(facts);
    for line in ["report", "run show cmd_001", "inbox --as operator"] {
        team.run(line).ok().says(facts).says("No database").says("Add a test");
    }
    team.run("report").ok().says("| unchecked |").says("its own claim, which daicho has not checked:\n\n> `Shipped`");
    assert_eq!(team.json("run show cmd_001")["account"]["tally"], run_of(&team)["tally"]);
    team.assert_sound();
}

#[test]
fn a_suggestion_is_taken_up_by_a_revision_or_by_a_task_that_repeats_it() {
    let team = Scratch::approved();
    let standing = || each(&run_of(&team)["suggestions"], "text");
    team.by("lead", "task create One --to worker1").ok();
    team.by("worker1", "task report T1 First").ok();
    team.by("reviewer", "verdict T1 revise --suggestion Answered").ok();
    assert_eq!(standing(), json!([]));
    team.by("worker1", "task report T1 Second").ok();
    team.by("reviewer", "verdict T1 ok --suggestion 'Add a test' --suggestion Rename").ok();
    assert_eq!(standing(), json!(["Add a test", "Rename"]));
    team.by("lead", "task create 'add a test.' --to worker2").ok();
    assert_eq!(standing(), json!(["Rename"]));
    team.by("worker2", "task report T2 Third").ok();
    team.by("reviewer", "verdict T2 revise --suggestion Dropped").ok();
    team.by("lead", "run close cmd_001 --cancel").ok();
    assert_eq!(standing(), json!(["Add a test", "Rename", "Dropped"]));
}

#[test]
fn a_redone_attempt_is_no_failed_task_and_an_approval_that_was_taken_back_is_none() {
    let team = Scratch::approved();
    team.by("lead", "task create One --to worker1").ok();
    team.by("worker1", "task report T1 'No key' --status failed").ok();
    team.by("lead", "task redo T1 'Use the test key'").ok();
    team.by("worker1", "task report T1-2 Done").ok();
    team.by("reviewer", "verdict T1-2 ok").ok();
    team.by("lead", "run close cmd_001").ok();
    team.run("report").ok().says("Tasks done: 1 of 1. Attempts redone: 1.").says("No key").says("wrote nothing");
    assert_eq!(each(&run_of(&team)["tasks"], "approved_by"), json!([[], ["reviewer"]]));
    team.by("reviewer", "task reopen T1-2 Wrong").ok();
    let run = run_of(&team);
    assert_eq!((each(&run["tasks"], "approved_by"), &run["closing"]), (json!([[], []]), &Value::Null));
}

#[test]
fn what_agents_wrote_changes_nothing_outside_code() {
    let line = "a | b \\| c \\\\| <img src=x> <!-- ![i](u) [l](u) @octocat fixes #12 http://a.invalid `x` ``` $a$ \x1b[2J\r# h \u{202e} \\";
    let lines = format!("```\n{line}\n````\n\n# h\n~~~\n| a |\n|---|\n</details>\n{}\n[^1]: n `", "`".repeat(300));
    for (hostile, plain) in [(format!("`{line}"), "a"), (lines, "a\nb")] {
        let digest = run_that_says(&hostile).run("report").ok().says("@octocat fixes #12").out;
        assert!(!digest.contains(['\x1b', '\r', '\u{202e}']) && !digest.contains(&"`".repeat(80)), "{digest}");
        assert_eq!(outside_code(&digest), outside_code(&run_that_says(plain).run("report").ok().out), "{digest}");
    }
}

#[test]
fn a_long_digest_fits_a_pull_request_and_says_how_to_get_the_rest() {
    let text = "😀 \x01\x01\x01 word ".repeat(6000);
    let team = run_that_says(&text);
    let digest = team.run("report").ok().says("For all of it: `daicho report --json --run cmd_001`").out;
    assert!((20_000..=65_536).contains(&digest.encode_utf16().count()), "{}", digest.len());
    assert_eq!(run_of(&team)["failures"][0]["quotes"][0]["text"].as_str().unwrap().trim(), text.trim());

    let team = Scratch::approved();
    team.by("lead", "task create One --to worker1").ok();
    team.by("worker1", "task report T1 Done").ok();
    let suggestions = (0..1500).map(|number| format!("--suggestion={number} {}", "so on ".repeat(30)));
    Ran::from(team.command("verdict T1 ok --as reviewer").args(suggestions).output().unwrap()).ok();
    let digest = team.run("report").ok().says("not taken up: 1500.").says("1250 more left out.").says("## Where").out;
    assert!(digest.len() <= 65_536);
    team.by("lead", "run close cmd_001").ok();
    assert!(team.run("inbox --as operator").ok().says("And 1495 more.").out.len() < 2000);
}

#[test]
fn the_printed_commands_push_the_branch_and_give_gh_the_title_and_the_digest() {
    for (request, title) in
        [("-x $(touch ran) 'a' \"b\"; c!", "-x $(touch ran) 'a' \"b\"; c!"), ("Fixes #12", "cmd_001")]
    {
        let project = Project::repository("").init("team", CODE);
        Ran::from(project.command("run new --").arg(request).output().unwrap()).ok();
        project.sh("echo Plan | daicho plan submit --as lead; daicho verdict cmd_001 ok --as reviewer");
        project.assign(&["worker1"]);
        assert!(!project.run("report").ok().says("Nothing of this run has landed").out.contains("gh pr"));
        project.land("worker1", "T1", "echo b > src/a");
        let digest = project.run("report").ok().says(&project.sh(&format!("git rev-parse {BRANCH}"))[..10]).out;
        let commands = digest.split_once("```sh\n").unwrap().1.split_once("\n```").unwrap().0;
        let gh = "gh() { printf '%s\\n' \"$@\"; grep -c '^## Tasks'; }";
        let said = project.sh(&format!("git init -q --bare ~/far; git remote add origin ~/far; {gh}\n{commands}"));
        assert_eq!(said, format!("pr\ncreate\n--head\n{BRANCH}\n--title\n{title}\n--body-file\n-\n1"));
        assert_eq!(project.sh(&format!("git -C ~/far show {BRANCH}:src/a")), "b");
        assert!(!project.root.join("ran").exists());
    }
}

#[test]
fn the_options_choose_the_runs() {
    let team = Scratch::team();
    let ids = |options: &str| each(&team.json(&format!("report {options}"))["runs"], "id");
    assert_eq!(ids(""), json!([]));
    for request in ["One", "Two", "Three"] {
        team.run(&format!("run new {request}")).ok();
    }
    team.by("lead", "run close cmd_001 --cancel").ok();
    assert_eq!((ids(""), ids("--run cmd_001")), (json!(["cmd_003"]), json!(["cmd_001"])));
    assert_eq!(ids("--since 1h"), json!(["cmd_001", "cmd_002", "cmd_003"]));
    assert_eq!((ids("--since now"), ids("--since now --run cmd_001")), (json!(["cmd_002", "cmd_003"]), json!([])));
    team.run("report --run cmd_009").exits(2).says("there is no run");
    team.run("report --since soon").exits(2).says("is not a time");
    team.run("report --html - --run cmd_001").exits(2);
    team.run("report --last 5").exits(2).says("--html");
    assert_eq!(team.json("inbox --as operator").as_array().unwrap().len(), 1);
}

#[test]
fn a_brief_log_has_the_story_and_no_bookkeeping() {
    let project = Project::new();
    project.assign(&["worker1"]);
    project.report("worker1", "T1", "echo BROKEN > src/a");
    project.land("worker1", "T1", "echo b > src/a");
    let log = project.run("log --brief --json --run cmd_001").ok().out;
    let kinds: Value = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["kind"].take()).collect();
    let story = "run.opened plan.submitted verdict.given task.created task.assigned result.reported checks.ran \
        change.returned result.reported checks.ran verdict.given change.landed task.completed";
    assert_eq!(kinds, Value::from_iter(story.split(' ')));
}

#[test]
fn it_keeps_amendments_corrections_and_questions_that_got_no_answer() {
    let team = Scratch::team();
    write(&team, "operator", "run new --", &"long ".repeat(11_000));
    team.pipe("plan submit --as lead", b"Plan").ok();
    team.by("reviewer", "verdict cmd_001 ok").ok();
    team.run("run edit cmd_001 'Use tabs'").ok();
    team.by("lead", "task create Delete --to worker1").ok();
    team.by("worker1", "ask 'Which key?'").ok();
    team.by("worker1", "ask 'May I delete it?'").ok();
    team.by("worker1", "task report T1 'No key' --status failed").ok();
    team.by("lead", "next").ok().says("daicho ask").says("daicho run close");
    team.by("lead", "task redo T1 'Use the logger'").ok();
    team.run("answer Q1 'The blue one'").ok();
    team.by("worker1", "next").ok().says("Answer: The blue one");
    team.by("worker1", "task report T1-2 'All is well'").ok();
    team.run("run new Second --after cmd_001").ok();
    team.run("run new Third --after cmd_002").ok();
    team.by("lead", "run close cmd_003 --cancel").ok();
    assert_eq!(run_of(&team)["id"], "cmd_001");

    team.by("lead", "run close cmd_001 --cancel").ok();
    let digest = team.run("report --run cmd_001").ok().says("Use tabs").says("Use the logger").says("May I delete it?");
    assert!(!digest.out.contains("All is well"), "{}", digest.out);
    team.by("lead", "next").ok().says("daicho run show cmd_001").says("Cancelled: 1");
}

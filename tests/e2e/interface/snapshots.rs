//! Plays each `snapshots/NAME.sh` line by line, once in text and once with `--json`, and compares stdout, stderr and
//! the exit codes with `NAME.text.out` and `NAME.json.out`.
//!
//! `UPDATE_SNAPSHOTS=1` writes the expected files instead. `SNAPSHOT_PROGRAM=PATH` plays with another build.

use crate::support::harness::{BINARY, Ran, Scratch};
use regex_lite::Regex;
use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, thread};

/// What differs from one play to the next, and what stands for it.
static VOLATILE: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    [
        (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?", "[time]"),
        (r"\d{4}-\d\d-\d\d", "[date]"),
        (r"msg_\d{8}_\d{6}_\w+", "[message]"),
        (r"req_\d{8}_", "req_[date]_"),
        (r"worktrees/[^/*]+/", "worktrees/[team]/"),
        (r"\b[0-9a-f]{12,}\b", "[hex]"),
        (r"\b[0-9a-f]{10}\b", "[commit]"),
        (r#""(total)":\d+"#, r#""$1":[n]"#),
        (r#""time":\{"activities":\{[^}]*\},"tasks":\{[^}]*\}"#, r#""time":{[spans]"#),
        (r"\b\d+[sm]\b", "[span]"),
        (r#""(seconds|millis|\w*ms)":\d+"#, r#""$1":[n]"#),
    ]
    .map(|(pattern, mask)| (Regex::new(pattern).unwrap(), mask))
    .into()
});

/// The transcript of a scenario. `$OUT` is a folder outside the workspace.
fn play(scenario: &str, options: &str) -> String {
    let (team, outside) = (Scratch::empty(), Scratch::empty());
    let program = env::var("SNAPSHOT_PROGRAM").unwrap_or(BINARY.into());
    std::os::unix::fs::symlink(program, outside.path("daicho")).unwrap();
    let mut transcript = String::new();
    for line in scenario.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let script = format!("PATH=$OUT:$PATH; daicho() {{ command daicho {options} \"$@\"; }}; {line}");
        let ran = Ran::from(team.program("sh").args(["-c", &script]).env("OUT", &outside.root).output().unwrap());
        transcript += &format!("$ {line}\n{}", ran.out);
        transcript.extend(ran.err.lines().map(|line| format!("[stderr] {line}\n")));
        transcript.extend((ran.exit != 0).then(|| format!("[exit {}]\n", ran.exit)));
    }
    for (folder, mask) in [(&team.root, "[root]"), (&outside.root, "[out]"), (&team.state.path().into(), "[state]")] {
        transcript = transcript.replace(folder.to_str().unwrap(), mask);
    }
    VOLATILE.iter().fold(transcript, |text, (pattern, mask)| pattern.replace_all(&text, *mask).into_owned())
}

fn check(name: &str) {
    check_as(name, name, "");
}

/// `settings` stand in for `$SETTINGS` in the scenario, and `name` is that of the expected files.
fn check_as(scenario: &str, name: &str, settings: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/interface/snapshots");
    let scenario = fs::read_to_string(folder.join(format!("{scenario}.sh"))).unwrap().replace("$SETTINGS", settings);
    let compare = |form: &str, options: &str| {
        let (path, actual) = (folder.join(format!("{name}.{form}.out")), play(&scenario, options));
        if env::var_os("UPDATE_SNAPSHOTS").is_some() {
            fs::write(&path, &actual).unwrap();
        }
        let expected = fs::read_to_string(&path).unwrap();
        let steps = |transcript| str::split(transcript, "\n$ ");
        let changed: Vec<String> = (steps(&expected).zip(steps(&actual)))
            .filter(|(expected, actual)| expected != actual)
            .map(|(expected, actual)| format!("--- expected\n$ {expected}\n--- actual\n$ {actual}\n"))
            .collect();
        let advice = "if that is meant, run the test with UPDATE_SNAPSHOTS=1";
        assert!(expected == actual, "{} differs; {advice}\n{}", path.display(), changed.concat());
    };
    thread::scope(|scope| {
        scope.spawn(|| compare("text", ""));
        compare("json", "--json");
    });
}

#[test]
fn team() {
    check("team");
}

#[test]
fn digest() {
    check("digest");
}

#[test]
fn briefs_in_english() {
    check_as("briefs", "briefs.en", "--language=en");
}

#[test]
fn briefs_in_japanese() {
    check_as("briefs", "briefs.ja", "--language=ja");
}

#[test]
fn bank() {
    check("bank");
}

#[test]
fn shogun() {
    check("shogun");
}

#[test]
fn agentteams() {
    check("agentteams");
}

#[test]
fn tanebi() {
    check("tanebi");
}

#[test]
fn playbook() {
    check("playbook");
}

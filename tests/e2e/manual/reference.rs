//! The two references against the program: commands from `--help`, and settings from what the parser accepts.

use super::docs::pages;
use crate::support::harness::{Scratch, tree};
use daicho_projections::delivery::NotifierConfig;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::{fs, path::Path};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const CONFIGURATION: &str = include_str!("../../../docs/configuration.md");
const GLOBALS: &str = "Options of every command";

/// What `--help` prints for one command.
#[derive(Default)]
struct Help {
    about: String,
    usage: String,
    /// Names with their descriptions, by heading.
    lists: BTreeMap<String, Vec<(String, String)>>,
}

impl Help {
    fn read(text: &str) -> Help {
        let (about, rest) = text.split_once("\nUsage: ").unwrap();
        let (usage, rest) = rest.split_once("\n\n").unwrap();
        let mut help = Help { about: about.trim().into(), usage: usage.into(), ..Help::default() };
        let mut heading = "";
        for line in rest.lines().filter(|line| !line.trim().is_empty()) {
            if !line.starts_with(' ') {
                heading = line.trim_end_matches(':');
                continue;
            }
            let list = help.lists.entry(heading.into()).or_default();
            // A long description stands under its name, further in than any name.
            if line.starts_with(&" ".repeat(8)) {
                let (_, about) = list.last_mut().unwrap();
                *about = format!("{about} {}", line.trim()).trim().into();
            } else {
                let (name, about) = line.trim().split_once("  ").unwrap_or((line.trim(), ""));
                list.push((name.into(), about.trim().into()));
            }
        }
        help
    }

    fn list(&self, heading: &str) -> impl Iterator<Item = &(String, String)> + use<'_> {
        self.lists.get(heading).into_iter().flatten().filter(|(name, _)| name != "help" && name != "-h, --help")
    }

    fn has_option(&self, option: &str) -> bool {
        self.lists.values().flatten().any(|(name, _)| name.split([' ', ',']).any(|word| word == option))
    }
}

/// Every command, such as `daicho task create`, in the order of the help.
static COMMANDS: LazyLock<Vec<(String, Help)>> = LazyLock::new(|| {
    let (scratch, mut found, mut due) = (Scratch::empty(), Vec::new(), vec![String::new()]);
    while let Some(path) = due.pop() {
        let help = Help::read(&scratch.run(&format!("{path} --help")).ok().out);
        let below: Vec<String> = help.list("Commands").map(|(name, _)| format!("{path} {name}")).collect();
        due.extend(below.into_iter().rev());
        found.push((format!("daicho{path}"), help));
    }
    found
});

fn table<'a>(title: &str, rows: impl Iterator<Item = (String, &'a String)>) -> String {
    let row = |(name, about): (String, &String)| {
        assert!(!about.is_empty(), "{name} has no help");
        format!("| {} | {} |\n", name.replace('|', "\\|"), about.replace('|', "\\|"))
    };
    let rows: String = rows.map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| {title} | |\n|---|---|\n{rows}") }
}

fn cli_reference() -> String {
    let mut page = String::from("# Commands\n\n<!-- Written by `make docs` from the program's help. -->\n");
    let code = |(name, about): &'static (String, String)| (format!("`{name}`"), about);
    for (path, help) in COMMANDS.iter() {
        let depth = path.split(' ').count();
        if depth > 1 {
            page += &format!("\n{} `{path}`\n", "#".repeat(depth));
        }
        page += &format!("\n{}.\n\n```\n{}\n```\n", help.about.trim_end_matches('.'), help.usage);
        page += &table("Argument", help.list("Arguments").chain(help.list("Options")).map(code));
        if depth == 1 {
            page += &table(GLOBALS, help.list(GLOBALS).map(code));
            let links = help.list("Commands").map(|(name, about)| (format!("[`{name}`](#daicho-{name})"), about));
            page += &table("Command", links);
        }
    }
    page
}

#[test]
fn the_cli_reference_is_what_the_help_says() {
    let (path, current) = (Path::new(ROOT).join("docs/cli.md"), cli_reference());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &current).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == current, "docs/cli.md is out of date; run `make docs`");
}

/// What stands between backticks.
pub fn spans(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// Checks the command's name and its options, in a line that may leave out arguments or have placeholders for them.
#[track_caller]
pub fn assert_known(line: &str) {
    let words = line.split_whitespace().map(|word| word.trim_matches(['[', ']']));
    let mut words = words.take_while(|word| !["--", "#", "|", "&&", ">"].contains(word)).skip(1);
    let (mut path, mut help) = (String::from("daicho"), &COMMANDS[0].1);
    while let Some(word) = words.next() {
        if word == "-C" {
            words.next();
        } else if word.starts_with("--") {
            assert!(help.has_option(word), "`{line}`: `{path}` has no {word}");
        } else if help.lists.contains_key("Commands") {
            path = format!("{path} {word}");
            let found = COMMANDS.iter().find(|(known, _)| *known == path);
            help = &found.unwrap_or_else(|| panic!("`{line}`: there is no `{path}`")).1;
        }
    }
}

#[test]
fn commands_that_the_prose_names_exist_with_their_options() {
    let prose: Vec<String> = pages().iter().map(|(_, text)| text.split("```").step_by(2).collect()).collect();
    let named: Vec<&str> = prose.iter().flat_map(|text| spans(text)).filter(|it| it.starts_with("daicho ")).collect();
    assert!(named.len() > 100);
    named.into_iter().for_each(assert_known);
}

/// The cells of the table under a heading of the configuration reference.
fn rows(heading: &str) -> Vec<Vec<&'static str>> {
    let section = CONFIGURATION.split_once(&format!("# {heading}\n")).unwrap().1.split("\n#").next().unwrap();
    section.lines().filter_map(|line| line.strip_prefix("| ")).skip(1).map(|row| row.split(" | ").collect()).collect()
}

fn described(heading: &str) -> BTreeSet<String> {
    rows(heading).iter().flat_map(|row| spans(row[0])).map(String::from).collect()
}

/// The words that `init` offers in place of the `zz` in a `daicho.yaml`.
fn accepted(text: &str) -> BTreeSet<String> {
    let scratch = Scratch::empty();
    scratch.write("daicho.yaml", text);
    let error = scratch.run("init --json").exits(2).json()["error"].take();
    match error["hint"].as_str().unwrap().split_once("use one of ") {
        Some((_, names)) => names.split(", ").map(String::from).collect(),
        None => spans(error["message"].as_str().unwrap().split_once("expected").unwrap().1).map(String::from).collect(),
    }
}

#[test]
fn the_configuration_reference_has_the_keys_that_are_accepted_and_no_others() {
    // `store` and `like` are taken out before the rest is parsed.
    let (mut top, mut profile) = (accepted("zz: 1"), accepted("clis: {claude: {zz: 1}}"));
    top.insert("store".into());
    profile.insert("like".into());
    profile.remove("composer");
    profile.extend(accepted("clis: {claude: {composer: {zz: 1}}}").iter().map(|key| format!("composer.{key}")));
    assert_eq!(described("Keys"), top);
    assert_eq!(described("`clis`"), profile);
    for (heading, text) in [
        ("Presets", "preset: zz"),
        ("`agents`", "agents: {lead: {zz: 1}}"),
        ("`code`", "code: {zz: 1}"),
        ("`gates`", "gates: {mine: {zz: 1}}"),
        ("`notifier`", "notifier: {zz: 1}"),
        ("`conventions`", "conventions: {zz: 1}"),
        ("`evolution`", "evolution: {zz: 1}"),
    ] {
        assert_eq!(described(heading), accepted(text), "{heading}");
    }
    for (heading, key, text) in [
        ("Keys", "`language`", "language: zz"),
        ("Keys", "`dialect`", "dialect: zz"),
        ("`agents`", "`role`", "agents: {lead: {role: zz}}"),
        ("`clis`", "`busy`", "clis: {claude: {busy: {zz: 1}}}"),
        ("`clis`", "`hooks`", "clis: {claude: {hooks: {zz: 1}}}"),
        ("`evolution`", "`weights`", "evolution: {weights: {zz: 1}}"),
    ] {
        let row = rows(heading).into_iter().find(|row| row[0].starts_with(key)).unwrap().concat();
        let named = spans(&row).map(String::from).collect();
        assert!(accepted(text).is_subset(&named), "{row}");
    }
}

#[test]
fn the_notifiers_defaults_are_those_given() {
    let defaults = serde_json::json!(NotifierConfig::default());
    for row in rows("`notifier`") {
        let given = row[1].split(';').next().unwrap().trim_matches('`').replace("none", "\"\"");
        assert_eq!(defaults[row[0].trim_matches('`')].to_string(), given, "{row:?}");
    }
}

#[test]
fn the_variables_described_are_those_in_the_code() {
    let folders = ["cli", "adapters/src", "replay/src", "journal/src"];
    let files = folders.iter().flat_map(|folder| tree(&Path::new(ROOT).join(folder)).into_values());
    let code = String::from_utf8(files.flatten().collect()).unwrap();
    let is_ours = |name: &&str| name.strip_prefix("DAICHO_").is_some_and(|rest| !rest.is_empty());
    let used: BTreeSet<&str> = code.split(|c: char| !c.is_ascii_uppercase() && c != '_').filter(is_ours).collect();
    let described = described("Environment");
    assert_eq!(described.iter().map(String::as_str).filter(is_ours).collect::<BTreeSet<_>>(), used);
}

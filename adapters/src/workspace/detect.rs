//! Looks at a folder and writes the `daicho.yaml` that fits the team it finds there.

use super::config::Catalog;
use crate::dialects::yaml::{self, Lists, Node, emit};
use crate::dialects::{DIALECTS, Dialect, FileFamily};
use crate::sys::limits;
use crate::sys::listing::names_in;
use crate::{Error, Result};
use daicho_journal::{Agent, AgentId, Role, Team};
use daicho_projections::team::roster;
use daicho_projections::{ErrorCode, Zone};
use std::path::Path;

/// What `init` was asked for.
#[derive(Debug, Default)]
pub struct InitOptions {
    pub preset: Option<String>,
    pub language: Option<String>,
    /// Each with its CLI, if given.
    pub agents: Vec<(AgentId, Option<String>)>,
    /// The commands for `code.checks`.
    pub checks: Vec<String>,
}

/// The name of a check, and the words in a command that suggest it.
const CHECK_NAMES: &[(&str, &[&str])] = &[
    ("test", &["test", "tests", "pytest", "unittest", "ctest", "nextest", "jest", "vitest", "rspec", "tox"]),
    ("lint", &["lint", "clippy", "ruff", "eslint", "flake8", "vet", "shellcheck"]),
    ("format", &["fmt", "format", "prettier", "black"]),
    ("types", &["typecheck", "mypy", "pyright", "tsc"]),
    ("build", &["build"]),
];

/// Each distinct command under a name of its own, as `NAME: COMMAND`.
pub(crate) fn named_checks(commands: &[String]) -> Vec<String> {
    let mut named: Vec<(&str, &String)> = Vec::new();
    let mut lines = Vec::new();
    for command in commands {
        if named.iter().any(|(_, known)| *known == command) {
            continue;
        }
        let suggested = |word: &str| CHECK_NAMES.iter().find(|(_, signs)| signs.contains(&word));
        let name =
            command.split(|c: char| !c.is_ascii_alphanumeric()).find_map(suggested).map_or("check", |(name, _)| name);
        named.push((name, command));
        let count = named.iter().filter(|(known, _)| *known == name).count();
        let number = if count > 1 { format!("-{count}") } else { String::new() };
        let is_plain = flow(command) == *command && !command.contains(['{', '}', '[', ']']);
        let value = if is_plain { command.clone() } else { serde_json::json!(command).to_string() };
        lines.push(format!("{name}{number}: {value}"));
    }
    lines
}

/// `text` with a `code` block at its end.
pub(crate) fn with_checks(text: &str, commands: &[String]) -> String {
    let checks: String = named_checks(commands).iter().map(|line| format!("    {line}\n")).collect();
    format!("{}\ncode:\n  checks:\n{checks}", text.strip_suffix('\n').unwrap_or(text))
}

pub(crate) fn local_timezone() -> String {
    let system = jiff::tz::TimeZone::system();
    system.iana_name().filter(|name| Zone::named(name).is_some()).unwrap_or("UTC").into()
}

/// Systems whose later releases keep their files in a way that no dialect reads, each with the paths that show it.
const UNKNOWN_LAYOUTS: &[(&str, &[&str])] = &[
    ("TANEBI", &["src/tanebi", "roles/*_v1.yaml", "knowledge/_meta"]),
    ("AgentTeams", &[".takt/tasks/TASK-*"]),
    ("the playbook system", &["play/plan.json", "play/*/plan.json", "play/*/*/plan.json", "play/*/*/*/plan.json"]),
];

/// Refuses to take a team whose files daicho cannot read for a folder without a team.
pub(crate) fn require_known_layout(root: &Path) -> Result<()> {
    let folder = glob::Pattern::escape(&root.to_string_lossy());
    let find = |pattern: &&str| glob::glob(&format!("{folder}/{pattern}")).ok()?.find_map(|path| path.ok());
    let mut found = UNKNOWN_LAYOUTS.iter().filter_map(|(system, signs)| Some((system, signs.iter().find_map(find)?)));
    let Some((system, path)) = found.next().filter(|_| detect(root).is_none()) else { return Ok(()) };
    let path = path.strip_prefix(root).unwrap_or(&path).display();
    Err(Error::invalid(
        ErrorCode::BadConfig,
        format!("{path} looks like a newer release of {system}, and daicho does not know that layout"),
        "to start a new team beside those files, which it will not read: daicho init --preset team",
    ))
}

fn detect(root: &Path) -> Option<&'static str> {
    let has_playbook = || names_in(&root.join("plan")).iter().any(|name| name.starts_with("playbook-"));
    match DIALECTS.iter().find(|dialect| dialect.families().any(|family| family.is_found_in(root))) {
        Some(dialect) => Some(dialect.name),
        None => has_playbook().then_some("playbook"),
    }
}

/// One line of the roster. A model is written only where the preset's would be wrong.
struct Line {
    name: AgentId,
    cli: Option<String>,
    model: Option<String>,
}

/// The preset's agents, with the changes that the team's own settings and the names of its files call for.
fn found_roster(preset: &Team, settings: &Node, with_files: Vec<AgentId>) -> Vec<Line> {
    let listed = settings.get("cli").and_then(|cli| cli.get("agents"));
    let configured: Vec<AgentId> =
        listed.iter().flat_map(|agents| agents.entries()).filter_map(|(name, _)| name.parse().ok()).collect();
    let lists_workers = configured.iter().any(|name| preset.agent(name).is_none_or(|agent| agent.role == Role::Worker));
    let usual = preset
        .agents
        .iter()
        .filter(|agent| agent.role != Role::Worker || !lists_workers || configured.contains(&agent.name));
    let mut names: Vec<AgentId> = usual.map(|agent| agent.name.clone()).collect();
    let agents: Vec<AgentId> = names.iter().chain(&configured).chain(&with_files).cloned().collect();
    // `ashigaru1_audit_report.yaml` is a second report of ashigaru1.
    let is_second_file = |name: &AgentId| agents.iter().any(|agent| name.as_str().starts_with(&format!("{agent}_")));
    for name in configured.iter().cloned().chain(with_files.into_iter().filter(|name| !is_second_file(name))) {
        let is_known = names.iter().any(|known| known.as_str().eq_ignore_ascii_case(name.as_str()));
        if !is_known && roster::may_be_named(&name) {
            names.push(name);
        }
    }
    let line = |name: AgentId| {
        let entry = listed.and_then(|agents| agents.get(name.as_str()));
        let cli = entry
            .and_then(|entry| entry.text().or(entry.word(&["type"])))
            .or_else(|| settings.get("cli")?.word(&["default"]));
        let model =
            entry.and_then(|entry| entry.word(&["model"])).or_else(|| settings.get("models")?.word(&[name.as_str()]));
        let model = model.or((cli == Some("kimi")).then_some("k2.5"));
        Line { cli: cli.map(str::to_lowercase), model: model.map(String::from), name }
    };
    names.into_iter().map(line).collect()
}

/// A value that is safe inside `{…}`.
fn flow(text: &str) -> String {
    let spelled = emit(&text.into(), Lists::Flush);
    if text.contains([',', '\n']) { serde_json::json!(text).to_string() } else { spelled.trim_end().into() }
}

fn spell(preset: &str, language: &str, timezone: &str, agents: &[(&AgentId, Vec<(&str, String)>)]) -> String {
    let mut text = format!(
        "# After an edit, run `daicho config apply`. The preset supplies whatever is left out; `daicho config show` shows the result.\n\
         preset: {}\nlanguage: {language}\ntimezone: {}\nagents:\n",
        flow(preset),
        flow(timezone)
    );
    for (name, settings) in agents {
        let settings: Vec<String> = settings.iter().map(|(key, value)| format!("{key}: {}", flow(value))).collect();
        text += &format!("  {}: {{{}}}\n", flow(name.as_str()), settings.join(", "));
    }
    text
}

pub(crate) fn describe(
    root: &Path,
    catalog: Catalog,
    options: &InitOptions,
    timezone: &str,
    notes: &mut Vec<String>,
) -> Result<String> {
    let name = &catalog.preset_named(options.preset.as_deref().or_else(|| detect(root)).unwrap_or("team"));
    let preset = catalog.resolve(&format!("preset: {}", flow(name)), timezone)?;
    let dialect = Dialect::of(&preset);
    let roster_file = dialect.families().find_map(FileFamily::roster_file);
    let roster = roster_file.and_then(|file| limits::read_file(&root.join(file), limits::TEXT).ok());
    let mut parsed = yaml::parse(&roster.unwrap_or_default());
    notes.extend(
        roster_file.zip(parsed.error).map(|(file, error)| {
            format!("{file}, line {}: {}; check the agents in daicho.yaml", error.line, error.cause)
        }),
    );
    let settings = parsed.documents.pop().unwrap_or_else(Node::null);
    let language = settings.word(&["language"]).filter(|word| catalog.phrases.languages().any(|known| known == *word));
    let language = options.language.as_deref().or(language).unwrap_or(&preset.language);
    check_asked_names(options)?;
    let asked = options.agents.iter().map(|(name, cli)| Line { name: name.clone(), cli: cli.clone(), model: None });
    let mut lines: Vec<Line> = asked.collect();
    if lines.is_empty() {
        let with_files = dialect.families().flat_map(|family| family.agents_with_files(root)).collect();
        lines = found_roster(&preset, &settings, with_files);
        for line in &mut lines {
            let trial = line.cli.as_ref().map(|cli| format!("agents: {{trial: {{cli: {}}}}}", flow(cli)));
            if trial.is_some_and(|trial| catalog.resolve(&trial, timezone).is_err()) {
                let cli = line.cli.replace("none".into()).unwrap_or_default();
                notes.push(format!(
                    "{} runs {cli}, which has no profile; it is not woken until daicho.yaml describes that CLI",
                    line.name
                ));
            }
        }
    }
    // The first pass lets the preset fill in roles, CLIs and models, and the second writes them out for the user to see.
    let given = |line: &Line| {
        [("cli", line.cli.clone()), ("model", line.model.clone())]
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?)))
            .collect()
    };
    let draft =
        spell(name, language, timezone, &lines.iter().map(|line| (&line.name, given(line))).collect::<Vec<_>>());
    let team = catalog.resolve(&draft, timezone)?;
    let resolved = |agent: &Agent| {
        let cli = agent.cli.clone().or(team.host.is_none().then(|| "none".into()));
        let settings = [("role", Some(agent.role.as_str().to_owned())), ("cli", cli), ("model", agent.model.clone())];
        settings.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    };
    let text = spell(
        name,
        language,
        timezone,
        &team.agents.iter().map(|agent| (&agent.name, resolved(agent))).collect::<Vec<_>>(),
    );
    Ok(format!(
        "{text}# Each rule can be set to refuse, warn or off. `daicho config show` lists them.\n# rules:\n#   plan-approval: warn\n#   review-rounds: 5\n"
    ))
}

/// A fault that is left to the configuration's own checks would be blamed on a `daicho.yaml` that does not exist yet.
fn check_asked_names(options: &InitOptions) -> Result<()> {
    for (index, (name, _)) in options.agents.iter().enumerate() {
        let (cause, hint) = if !roster::may_be_named(name) {
            (format!("an agent cannot be named `{name}`"), "choose another name, of letters, digits, `_`, `-` and `.`")
        } else if options.agents[..index].iter().any(|(earlier, _)| earlier == name) {
            (format!("`{name}` is given twice"), "give each agent a name of its own, as in worker1,worker2")
        } else {
            continue;
        };
        return Err(Error::invalid(ErrorCode::BadConfig, format!("--agents: {cause}"), hint));
    }
    Ok(())
}

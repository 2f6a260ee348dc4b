//! Looks at a folder and writes the `daicho.yaml` that fits the team it finds there.

use super::config::Catalog;
use crate::Result;
use crate::dialects::yaml::{self, Lists, Node, emit};
use crate::dialects::{self, Dialect};
use crate::sync::queue_files;
use daicho_journal::{Agent, AgentId, Role, Team};
use daicho_projections::Zone;
use std::{fs, path::Path};

/// What `init` was asked for.
#[derive(Debug, Default)]
pub struct InitOptions {
    pub preset: Option<String>,
    /// Each with its CLI, if given.
    pub agents: Vec<(AgentId, Option<String>)>,
}

pub(crate) fn local_timezone() -> String {
    let system = jiff::tz::TimeZone::system();
    system.iana_name().filter(|name| Zone::named(name).is_some()).unwrap_or("UTC").into()
}

fn detect(root: &Path, files: &[String]) -> &'static str {
    let has = |path: &str| root.join(path).exists();
    let has_file = |part: &str| files.iter().any(|path| path.contains(part));
    let has_playbook = || {
        fs::read_dir(root.join("plan"))
            .into_iter()
            .flatten()
            .flatten()
            .any(|entry| entry.file_name().to_string_lossy().starts_with("playbook-"))
    };
    if has("queue/review") && has("queue/inbox") {
        "team"
    } else if has("queue/review")
        || has("queue/manager_to_senior.yaml")
        || has_file("/junior")
        || has("templates/senior_submit_plan.sh")
    {
        "bank"
    } else if has_file("shogun_to_karo")
        || has("scripts/inbox_write.sh")
        || files.iter().any(|path| dialects::agent_in(path).is_some())
    {
        "shogun"
    } else if has(".codex/states") {
        "agentteams"
    } else if has("personas/active") || has("personas/library") {
        "tanebi"
    } else if has_playbook() {
        "playbook"
    } else {
        "team"
    }
}

/// One line of the roster. A model is written only where the preset's would be wrong.
struct Line {
    name: AgentId,
    cli: Option<String>,
    model: Option<String>,
}

/// The preset's agents, with the changes that `config/settings.yaml` and the names of the queue files call for.
fn found_roster(preset: &Team, settings: &Node, files: &[String]) -> Vec<Line> {
    let listed = settings.get("cli").and_then(|cli| cli.get("agents"));
    let configured: Vec<AgentId> =
        listed.iter().flat_map(|agents| agents.entries()).filter_map(|(name, _)| name.parse().ok()).collect();
    let lists_workers = configured.iter().any(|name| preset.agent(name).is_none_or(|agent| agent.role == Role::Worker));
    let usual = preset
        .agents
        .iter()
        .filter(|agent| agent.role != Role::Worker || !lists_workers || configured.contains(&agent.name));
    let mut names: Vec<AgentId> = usual.map(|agent| agent.name.clone()).collect();
    let with_files =
        files.iter().filter(|path| !path.starts_with(dialects::ARCHIVE)).filter_map(|path| dialects::agent_in(path));
    for name in configured.iter().cloned().chain(with_files) {
        if !names.contains(&name) && daicho_projections::roster::may_be_named(&name) {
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
    let files = queue_files(root, dialects::QUEUE);
    let name = options.preset.as_deref().unwrap_or_else(|| detect(root, &files));
    let preset = catalog.resolve(&format!("preset: {}", flow(name)), timezone)?;
    let adopts = matches!(Dialect::of(&preset), Dialect::Bank | Dialect::Shogun);
    let mut parsed = yaml::parse(
        &crate::sys::limits::read_file(&root.join("config/settings.yaml"), crate::sys::limits::TEXT)
            .ok()
            .filter(|_| adopts)
            .unwrap_or_default(),
    );
    notes.extend(parsed.error.map(|error| {
        format!("config/settings.yaml, line {}: {}; check the agents in daicho.yaml", error.line, error.cause)
    }));
    let settings = parsed.documents.pop().unwrap_or_else(Node::null);
    let language = settings.word(&["language"]).filter(|word| catalog.phrases.languages().any(|known| known == *word));
    let language = language.unwrap_or(&preset.language);
    let asked = options.agents.iter().map(|(name, cli)| Line { name: name.clone(), cli: cli.clone(), model: None });
    let mut lines: Vec<Line> = asked.collect();
    if lines.is_empty() {
        lines = found_roster(
            &preset,
            &settings,
            if matches!(Dialect::of(&preset), Dialect::None | Dialect::Tanebi) { &[] } else { &files },
        );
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

//! `daicho.yaml`: what it may say, and how it overrides its preset to give the team that is recorded.

mod change;
mod code;
pub(crate) mod reader;
mod spending;

pub(crate) use change::require_distinct_names;

use crate::agents::Profiles;
use crate::dialects::playbook::PlaybookSettings;
use crate::dialects::{DIALECTS, Dialect};
use crate::error::At;
use crate::sys::{limits, text};
use crate::{Error, Result};
use daicho_journal::{Agent, AgentId, Evolution, Gate, GateStage, Mode, Role, Team, Terms};
use daicho_projections::delivery::NotifierConfig;
use daicho_projections::personas::settings;
use daicho_projections::team::conventions::Conventions;
use daicho_projections::team::roster::may_be_named;
use daicho_projections::usage::settings::{Budgets, Prices};
use daicho_projections::{ErrorCode, Phrases, Rule, Zone, closest, rules};
use reader::fixed_word;
use serde::de::{DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::{collections::BTreeMap, io::ErrorKind, path::Path};

pub const FILE: &str = "daicho.yaml";
const DEFAULT_PRESET: &str = "team";
/// The `cli` of an agent without a pane.
pub(crate) const NO_CLI: &str = "none";

/// The data that the program ships with.
#[derive(Clone, Copy)]
pub struct Catalog {
    /// Each preset's name and text, which has the form of `daicho.yaml`.
    pub presets: &'static [(&'static str, &'static str)],
    /// Each agent CLI's name and profile.
    pub clis: &'static [(&'static str, &'static str)],
    /// The gates, conventions and settings of evolution that every preset starts from, in the form of `daicho.yaml`.
    pub common: &'static str,
    /// Each starter persona's id and file.
    pub personas: &'static [(&'static str, &'static str)],
    pub phrases: Phrases,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ConfigFile {
    preset: Option<String>,
    language: Option<String>,
    timezone: Option<String>,
    dialect: Option<String>,
    host: Option<AgentId>,
    run_ids: Option<String>,
    task_ids: Option<String>,
    gates: Option<BTreeMap<String, GateSettings>>,
    edits_wake: Option<bool>,
    closes_runs: Option<bool>,
    agents: Option<Roster>,
    rules: Option<BTreeMap<String, Value>>,
    notifier: Option<Map<String, Value>>,
    clis: Option<Map<String, Value>>,
    conventions: Option<Map<String, Value>>,
    evolution: Option<Evolution>,
    playbooks: Option<Map<String, Value>>,
    code: Option<Map<String, Value>>,
    prices: Option<Prices>,
    budgets: Option<Budgets>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Member {
    role: Option<String>,
    cli: Option<String>,
    model: Option<String>,
    persona: Option<String>,
    acts_as: Option<Vec<AgentId>>,
    may_message: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GateSettings {
    flag: String,
    #[serde(alias = "transition")]
    on: Option<GateStage>,
    #[serde(default)]
    roles: Vec<String>,
    #[serde(default)]
    needs_adr: bool,
    notes_contain: Option<String>,
}

fn gate((name, settings): (String, GateSettings)) -> Result<Gate> {
    let GateSettings { flag, on, roles, needs_adr, notes_contain } = settings;
    let is_word = |text: &str| text.parse::<daicho_journal::RunId>().is_ok();
    if !is_word(&name)
        || !is_word(&flag)
        || name.parse::<Rule>().is_ok()
        || ["default", "review-rounds"].contains(&name.as_str())
    {
        return Err(bad(format!("the gate {name:?} needs a name of its own and a flag, each one word")));
    }
    if roles.is_empty() && !needs_adr && notes_contain.is_none() {
        return Err(bad(format!("the gate `{name}` asks for nothing; give it `roles`")));
    }
    Ok(Gate { name, flag, on: on.unwrap_or(GateStage::Done), roles, needs_adr, notes_contain })
}

/// The agents in the order written, which decides who is the first of a role.
#[derive(Clone, Default)]
struct Roster(Vec<(AgentId, Member)>);

impl<'de> Deserialize<'de> for Roster {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Roster, D::Error> {
        deserializer.deserialize_map(Roster::default())
    }
}

impl<'de> Visitor<'de> for Roster {
    type Value = Roster;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a mapping of agent names to their settings")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> std::result::Result<Roster, A::Error> {
        while let Some((name, member)) = entries.next_entry::<AgentId, Option<Member>>()? {
            self.0.push((name, member.unwrap_or_default()));
        }
        Ok(self)
    }
}

pub(crate) fn bad(message: impl std::fmt::Display) -> Error {
    Error::invalid(ErrorCode::BadConfig, format!("{FILE}: {message}"), "fix the file, then run the command again")
}

/// The error for a value that is not one of those known.
pub(crate) fn unknown(what: &str, value: &str, known: &[&str]) -> Error {
    let guess =
        closest(value, known.iter().copied()).map(|name| format!("did you mean `{name}`? ")).unwrap_or_default();
    Error::invalid(
        ErrorCode::BadConfig,
        format!("unknown {what} {value:?}"),
        format!("{guess}use one of {}", known.join(", ")),
    )
}

/// The text of a folder's `daicho.yaml`, if it has one.
pub(crate) fn text_on_disk(root: &Path) -> Result<Option<String>> {
    let place = root.join(FILE);
    match limits::read_file(&place, limits::TEXT) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == ErrorKind::FileTooLarge => Err(bad(error)),
        bytes => text::decode(&bytes.at(&place)?).map(|text| Some(text.into())).map_err(bad),
    }
}

fn parse(text: &str) -> Result<ConfigFile> {
    reader::read(text)
}

/// The role that a word, or a name such as `junior2`, stands for in any of the systems that daicho replaces.
pub(crate) fn role_named(word: &str) -> Option<Role> {
    match word.trim().to_lowercase().trim_end_matches(|c: char| c.is_ascii_digit() || c == '_' || c == '-') {
        "manager" | "shogun" => Some(Role::Manager),
        "lead" | "senior" | "karo" | "coordinator" | "orchestrator" => Some(Role::Lead),
        "reviewer" | "gunshi" => Some(Role::Reviewer),
        "worker" | "junior" | "ashigaru" => Some(Role::Worker),
        _ => None,
    }
}

const ROLES: &[&str] = &["manager", "lead", "reviewer", "worker"];

/// `clis` are the words that `cli` may be.
fn agent(name: AgentId, mut member: Member, preset: &Roster, clis: &[&str]) -> Result<Agent> {
    member.cli = member.cli.map(|cli| fixed_word(&cli, clis));
    if !may_be_named(&name) {
        return Err(bad(format!("an agent cannot be named `{name}`")));
    }
    let role_of = |member: &Member| member.role.as_deref().and_then(role_named);
    let namesake = preset.0.iter().find(|(other, _)| *other == name).map(|(_, member)| member);
    let role = match &member.role {
        Some(word) => role_named(word).ok_or_else(|| unknown("role", word, ROLES))?,
        None => namesake.and_then(role_of).or(role_named(name.as_str())).unwrap_or(Role::Worker),
    };
    let peer = preset.0.iter().map(|(_, member)| member).find(|member| role_of(member) == Some(role));
    let usual = namesake.or(peer).cloned().unwrap_or_default();
    // The preset's model is one that the preset's CLI knows.
    let same_cli = member.cli.is_none() || member.cli == usual.cli;
    let any_cli = || preset.0.iter().find_map(|(_, member)| member.cli.clone());
    Ok(Agent {
        name,
        role,
        cli: member.cli.or(usual.cli).or_else(any_cli).filter(|cli| cli != NO_CLI),
        model: member.model.or(usual.model.filter(|_| same_cli)),
        persona: member.persona,
        acts_as: member.acts_as.or(namesake.and_then(|member| member.acts_as.clone())).unwrap_or_default(),
        may_message: member.may_message.or(usual.may_message),
    })
}

fn mode(rule: &str, value: &Value) -> Result<Mode> {
    let word = value.as_str().map_or_else(|| value.to_string(), |word| word.trim().to_lowercase());
    // YAML 1.1 tools write `off` back as `false`.
    if word == "false" {
        return Ok(Mode::Off);
    }
    serde_json::from_value(word.as_str().into())
        .map_err(|_| unknown(&format!("setting of `{rule}`"), &word, &["refuse", "warn", "off"]))
}

fn set_rules(team: &mut Team, rules: BTreeMap<String, Value>) -> Result<()> {
    let names = rules::names(team);
    let known: Vec<&str> = names.iter().map(String::as_str).chain(["review-rounds", "default"]).collect();
    for (name, value) in rules {
        let name = fixed_word(&name, &known);
        match name.as_str() {
            "default" => team.other_rules = mode(&name, &value)?,
            "review-rounds" => {
                let rounds = value.as_u64().or_else(|| value.as_str()?.trim().parse().ok());
                let rounds = rounds.and_then(|rounds| u32::try_from(rounds).ok()).filter(|rounds| *rounds > 0);
                let hint = "`review-rounds` must be a whole number from 1; `round-limit: off` lifts the limit";
                team.review_rounds = rounds.ok_or_else(|| bad(hint))?;
            }
            _ if known.contains(&name.as_str()) => {
                team.rules.insert(name.clone(), mode(&name, &value)?);
            }
            _ => return Err(unknown("rule", &name, &known)),
        }
    }
    Ok(())
}

/// A section as its type, and as it is recorded: the keys that were given, each with a value of the right type.
fn typed<T: DeserializeOwned + Serialize>(name: &str, given: Map<String, Value>) -> Result<(T, Map<String, Value>)> {
    let section: T = reader::section(name, given.clone())?;
    let all = serde_json::json!(section);
    Ok((section, given.keys().map(|key| (key.clone(), all[key].clone())).collect()))
}

fn notifier_section(given: Map<String, Value>) -> Result<Map<String, Value>> {
    let defaults = serde_json::json!(NotifierConfig::default());
    let known: Vec<&str> = defaults.as_object().into_iter().flat_map(Map::keys).map(String::as_str).collect();
    if let Some(key) = given.keys().find(|key| !known.contains(&key.as_str())) {
        return Err(unknown("`notifier` setting", key, &known));
    }
    let (config, section) = typed::<NotifierConfig>(NotifierConfig::SECTION, given)?;
    if config.poll_ms < 10 || config.remind_after_secs == 0 {
        return Err(bad("`notifier.poll_ms` must be at least 10, and `notifier.remind_after_secs` at least 1"));
    }
    if config.limit_retry_secs == 0 {
        return Err(bad("`notifier.limit_retry_secs` must be at least 1"));
    }
    Ok(section)
}

fn names(team: &Team) -> impl Iterator<Item = &str> {
    team.agents.iter().flat_map(|agent| [&agent.name].into_iter().chain(&agent.acts_as)).map(AgentId::as_str)
}

/// What `may_message` may name.
fn recipients(team: &Team) -> Vec<&str> {
    names(team).chain(ROLES.iter().copied()).chain(["operator"]).collect()
}

fn spell_recipients(team: &mut Team) {
    let written = team.clone();
    let known = recipients(&written);
    for name in team.agents.iter_mut().flat_map(|agent| agent.may_message.iter_mut().flatten()) {
        *name = fixed_word(name, &known);
    }
}

/// Whether a number can be put after this to make an id, and be told from it again.
fn is_series(start: &str) -> bool {
    !start.ends_with(|c: char| c.is_ascii_digit()) && format!("{start}1").parse::<daicho_journal::RunId>().is_ok()
}

fn check(team: &Team, catalog: Catalog) -> Result<()> {
    let languages: Vec<&str> = catalog.phrases.languages().collect();
    if !languages.contains(&team.language.as_str()) {
        return Err(unknown("language", &team.language, &languages));
    }
    if Dialect::named(&team.dialect).is_none() {
        return Err(unknown("dialect", &team.dialect, &DIALECTS.iter().map(|it| it.name).collect::<Vec<_>>()));
    }
    if Zone::named(&team.timezone).is_none() {
        return Err(bad(format!("unknown time zone {:?}; use a name such as Asia/Tokyo or UTC", team.timezone)));
    }
    let sample = team.run_ids.strip_suffix("{n}").map(|series| series.replace("{date}", "20260101"));
    if sample.is_none_or(|series| !is_series(&series)) {
        return Err(bad("`run_ids` must be a name that ends in a separator and `{n}`, such as `cmd_{n}`"));
    }
    let profiles = Profiles::of(catalog, team)?;
    team.agents.iter().filter_map(|agent| agent.cli.as_deref()).try_for_each(|cli| profiles.get(cli).map(drop))?;
    if team.task_ids.as_ref().is_some_and(|pattern| pattern.strip_suffix("{n}").is_none_or(|series| !is_series(series)))
    {
        return Err(bad("`task_ids` must be a name that ends in `{n}`, such as `T-{n}`"));
    }
    if team.agents.is_empty() {
        return Err(bad("`agents` names nobody"));
    }
    let names = recipients(team);
    for agent in &team.agents {
        let is_id = |name: &str| name.parse::<AgentId>().is_ok_and(|id| may_be_named(&id));
        if let Some(name) = agent.persona.as_ref().filter(|name| !is_id(name)) {
            return Err(bad(format!("{name:?} cannot be a persona's id; use letters, digits, `_`, `-` and `.`")));
        }
        if let Some(name) = agent.acts_as.iter().find(|name| name.is_operator() || name.is_system()) {
            return Err(bad(format!("no agent may act as `{name}`")));
        }
        if let Some(name) = agent.may_message.iter().flatten().find(|name| !names.contains(&name.as_str())) {
            return Err(unknown("recipient in `may_message`", name, &names));
        }
    }
    match &team.host {
        Some(host) if team.agent(host).is_none() => Err(bad(format!("the host `{host}` is not among the agents"))),
        _ => Ok(()),
    }
}

impl Catalog {
    pub(crate) fn preset_named(self, word: &str) -> String {
        fixed_word(word, &Vec::from_iter(self.presets.iter().map(|(name, _)| *name)))
    }

    fn preset(self, name: &str) -> Result<ConfigFile> {
        let names: Vec<&str> = self.presets.iter().map(|(name, _)| *name).collect();
        parse(self.presets.iter().find(|(known, _)| *known == name).ok_or_else(|| unknown("preset", name, &names))?.1)
    }

    /// The team that the text of a `daicho.yaml` describes. `timezone` stands in if the text names none.
    pub fn resolve(self, text: &str, timezone: &str) -> Result<Team> {
        let own = parse(text)?;
        let name = self.preset_named(own.preset.as_deref().unwrap_or(DEFAULT_PRESET));
        let preset = self.preset(&name)?;
        let usual = preset.agents.unwrap_or_default();
        let members = own.agents.unwrap_or(usual.clone()).0.into_iter();
        let common = parse(self.common)?;
        let mut gates = common.gates.unwrap_or_default();
        gates.extend(own.gates.unwrap_or_default());
        let own_clis = own.clis.iter().flat_map(Map::keys).map(String::as_str);
        let clis: Vec<&str> = self.clis.iter().map(|(name, _)| *name).chain(own_clis).chain([NO_CLI]).collect();
        let mut team = Team {
            preset: name,
            language: own.language.or(preset.language).unwrap_or_default().trim().to_lowercase(),
            timezone: own.timezone.unwrap_or(timezone.into()),
            dialect: own.dialect.or(preset.dialect).unwrap_or_default().trim().to_lowercase(),
            agents: members.map(|(name, member)| agent(name, member, &usual, &clis)).collect::<Result<_>>()?,
            edits_wake: own.edits_wake.or(preset.edits_wake).unwrap_or_default(),
            closes_runs: own.closes_runs.or(preset.closes_runs).unwrap_or_default(),
            run_ids: own.run_ids.or(preset.run_ids).unwrap_or_default(),
            task_ids: own.task_ids.or(preset.task_ids),
            gates: gates.into_iter().map(gate).collect::<Result<_>>()?,
            ..Team::default()
        };
        spell_recipients(&mut team);
        team.host = own.host.or(preset.host.and_then(|_| team.with_role(Role::Lead).next().cloned()));
        set_rules(&mut team, preset.rules.unwrap_or_default())?;
        let sets_review = own.rules.as_ref().is_some_and(|rules| rules.contains_key(Rule::ResultReview.into_str()));
        set_rules(&mut team, own.rules.unwrap_or_default())?;
        team.rules = rules::names(&team).into_iter().map(|name| (name.clone(), team.mode_of(&name))).collect();
        let notifier: Map<String, Value> = preset.notifier.into_iter().chain(own.notifier).flatten().collect();
        let notifier = notifier_section(notifier)?;
        let playbooks = own.playbooks.or(preset.playbooks).unwrap_or_default();
        reader::section::<PlaybookSettings>(PlaybookSettings::SECTION, playbooks.clone())?;
        let conventions: Map<String, Value> =
            [common.conventions, preset.conventions, own.conventions].into_iter().flatten().flatten().collect();
        let (_, conventions) = typed::<Conventions>(Conventions::SECTION, conventions)?;
        let sections = [
            (Conventions::SECTION, conventions),
            (NotifierConfig::SECTION, notifier),
            (Profiles::SECTION, own.clis.unwrap_or_default()),
            (PlaybookSettings::SECTION, playbooks),
        ];
        let given = sections.into_iter().filter(|(_, section)| !section.is_empty());
        team.settings.extend(given.map(|(name, section)| (name.to_owned(), section.into())));
        own.code.map(|section| code::add(&mut team, section, sets_review)).transpose()?;
        spending::add(&mut team, own.prices.unwrap_or_default(), own.budgets.unwrap_or_default())?;
        let (mut evolution, usual) = (own.evolution.unwrap_or_default(), common.evolution.unwrap_or_default());
        if let Some(name) = evolution.weights.keys().find(|name| !Terms::<()>::NAMES.contains(&name.as_str())) {
            return Err(unknown("weight", name, &Terms::<()>::NAMES));
        }
        // Recorded here, a default would override what the dialect's own file says.
        let has_own_file = Dialect::named(&team.dialect).is_some_and(|dialect| dialect.settings_file().is_some());
        evolution.quality = evolution.quality.or(usual.quality.filter(|_| !has_own_file));
        evolution.anti_pattern_runs = evolution.anti_pattern_runs.or(usual.anti_pattern_runs);
        team.settings.insert(settings::SECTION.into(), serde_json::json!(evolution));
        check(&team, self)?;
        Ok(team)
    }
}

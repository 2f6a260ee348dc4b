//! Making a workspace: `init`, which adopts what it finds, and `restore`.

use super::config::{self, Catalog};
use super::creation::ExistingJournal;
use super::detect::{self, InitOptions};
use super::{Made, store};
use crate::anchors::{Loss, latest};
use crate::code::provenance::Repository;
use crate::error::At;
use crate::sync::{Files, Found, Pass};
use crate::sys::{atomic_write, text};
use crate::{Error, Result, Workspace};
use daicho_journal::{Actor, Agent, AgentId, Content, Departure, Event, Fact, Role, Seq, Team, Via, digest, random_id};
use daicho_projections::code::settings::CodeSettings;
use daicho_projections::team::{self, roster};
use daicho_projections::{ErrorCode, Rejection};
use daicho_replay::Restored;
use std::io::{self, BufRead};
use std::{fs, path::Path};

const REPLACED: &str = "daicho.yaml.replaced";

pub struct Initialised {
    pub team: Team,
    /// What was found, as events; `None` if the workspace was there already.
    pub events: Option<Vec<Event>>,
    /// The folder has become one more host of a journal that was there.
    pub joined: bool,
    pub notes: Vec<String>,
}

/// The text of `daicho.yaml` as it would be recorded, if there is one.
pub fn configuration_file(root: &Path) -> Result<Option<String>> {
    Ok(config::text_on_disk(root)?.map(|text| store::without_store(&text)))
}

fn shared_folders(root: &Path) -> Vec<String> {
    let folders = ["queue", "queue/inbox", "queue/tasks", "queue/reports", "queue/review"];
    let note = |folder: &str| {
        let target = fs::read_link(root.join(folder)).ok()?;
        Some(format!("{folder} is a link to {}; it is followed, and other checkouts may share it", target.display()))
    };
    folders.into_iter().filter_map(note).collect()
}

/// `then` is the command that makes an edit of `daicho.yaml` count.
fn require_same(team: &Team, options: &InitOptions, then: &str) -> Result<()> {
    let is_there = |(name, cli): &(AgentId, Option<String>)| {
        let runs = |agent: &Agent, cli: &str| agent.cli.as_deref().unwrap_or(config::NO_CLI).eq_ignore_ascii_case(cli);
        team.agent(name).is_some_and(|agent| cli.as_ref().is_none_or(|cli| runs(agent, cli)))
    };
    if options.preset.as_ref().is_some_and(|preset| !preset.eq_ignore_ascii_case(&team.preset))
        || !options.agents.iter().all(is_there)
    {
        let message = format!(
            "this folder is already set up with the preset {} and other agents or settings than those given",
            team.preset
        );
        return Err(Error::invalid(
            ErrorCode::AlreadyConfigured,
            message,
            format!("edit daicho.yaml, then run `daicho {then}`"),
        ));
    }
    if let Some(language) = options.language.as_ref().filter(|language| **language != team.language) {
        return Err(Error::invalid(
            ErrorCode::AlreadyConfigured,
            format!("this folder is already set up, with the language {}", team.language),
            format!("set `language: {language}` in daicho.yaml, then run `daicho {then}`"),
        ));
    }
    let known = CodeSettings::of(team).unwrap_or_default().checks;
    if !options.checks.iter().all(|command| known.values().any(|known| known == command)) {
        let checks = detect::named_checks(&options.checks).join(", ");
        let lines = if known.is_empty() {
            format!("`code: {{checks: {{{checks}}}}}`")
        } else {
            format!("`{checks}` under `code.checks`")
        };
        return Err(Error::invalid(
            ErrorCode::AlreadyConfigured,
            "this folder is already set up, without that check",
            format!("add {lines} to daicho.yaml, then run `daicho {then}`"),
        ));
    }
    Ok(())
}

fn unasked_agents(team: &Team, options: &InitOptions) -> Option<String> {
    let names = team.agents.iter().map(|agent| agent.name.as_str());
    let others = Vec::from_iter(names.filter(|name| options.agents.iter().all(|(asked, _)| asked.as_str() != *name)));
    (!options.agents.is_empty() && !others.is_empty()).then(|| {
        format!(
            "daicho.yaml was there, and its roster also has {}; to change that, set `agents` in it and run `daicho config apply`",
            others.join(", ")
        )
    })
}

/// What a team must meet to be recorded for the first time. `is_configured` says that `daicho.yaml` describes it.
fn check_new_team(root: &Path, team: &Team, options: &InitOptions, is_configured: bool) -> Result<()> {
    if !is_configured && options.preset.is_none() {
        detect::require_known_layout(root)?;
    }
    if !is_configured && !options.agents.is_empty() && team.with_role(Role::Lead).next().is_none() {
        return Err(Error::invalid(
            ErrorCode::BadConfig,
            "none of these agents is a lead, and a team needs one to plan and assign",
            "name one of them `lead`, or list them under `agents` in daicho.yaml, give one `role: lead`, and run `daicho init`",
        ));
    }
    config::require_distinct_names(team, None)
}

/// What checks need of a folder, which need not exist yet.
pub fn require_commit(folder: &Path) -> Result<()> {
    let existing = folder.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("."));
    let hint = "commit what the team is to start from, then repeat the command";
    let missing = || {
        Error::invalid(ErrorCode::Git, "checks need a commit to start from, and this repository has no commit", hint)
    };
    Repository::at(existing)?.find("HEAD")?.map(drop).ok_or_else(missing)
}

/// Makes `root` a workspace. It changes no file that it finds, but for a `daicho.yaml` without settings or without
/// the checks that are asked for, and does nothing if `root` is one already.
pub fn init(root: &Path, catalog: Catalog, options: &InitOptions) -> Result<Initialised> {
    let mut notes = shared_folders(root);
    let mut made = Made::Nothing;
    if !Workspace::exists(root) {
        // Bad input is found before anything is made.
        let timezone = detect::local_timezone();
        let text = configuration_file(root)?.filter(|text| !says_nothing(text));
        let is_configured = text.is_some();
        let text = match text {
            Some(text) => text,
            None => detect::describe(root, catalog, options, &timezone, &mut notes)?,
        };
        let adds_checks = !options.checks.is_empty() && CodeSettings::of(&catalog.resolve(&text, &timezone)?).is_none();
        let text = if adds_checks { detect::with_checks(&text, &options.checks) } else { text };
        let team = catalog.resolve(&text, &timezone)?;
        require_same(&team, options, "init")?;
        notes.extend(unasked_agents(&team, options).filter(|_| is_configured));
        let checked = check_new_team(root, &team, options, is_configured);
        // A shared store may hold the team already, and then this host only joins it.
        let may_join = matches!(store::choice(root)?, Some(store::Choice::Postgres(_)));
        let checked = if may_join { checked } else { Ok(checked?) };
        made = Workspace::create(root, catalog.phrases, ExistingJournal::Join, |workspace| {
            let events = checked.and_then(|()| adopt(workspace, team, &text))?;
            if adds_checks {
                write_recorded_configuration(workspace)?;
            }
            Ok(events)
        })?;
    }
    let workspace = Workspace::open(root, catalog)?;
    let team = workspace.team()?;
    let (files, joined) = (Files::new(&workspace, team.clone()), matches!(made, Made::Found));
    if !matches!(made, Made::Nothing)
        && let Some(Loss { checkpoint: Some((head, Departure::OtherJournal { .. })), .. }) = latest::loss(&workspace)?
    {
        notes.push(format!(
            "this folder had a journal of {} events, which is gone; this is a different journal",
            head.seq
        ));
        latest::reset(&workspace)?;
    }
    let (events, pass) = match made {
        Made::Filled(events) => (Some(events), super::starters::seed(&workspace, catalog).map(|()| files.publish())?),
        Made::Found => (None, write_files(&workspace, ExistingFiles::Edits)?),
        Made::Nothing => (None, Pass::default()),
    };
    require_same(&team, options, "config apply")?;
    notes.extend(pass.failures.iter().map(ToString::to_string));
    Ok(Initialised { team, events, joined, notes })
}

fn adopt(workspace: &Workspace, team: Team, text: &str) -> Result<Vec<Event>> {
    let (root, id) = (&workspace.root, random_id()?);
    let found = Found::below(root, &team)?;
    let via = if found.is_empty() { Via::System } else { Via::Import };
    let (configured, events) = workspace.engine.transact(Actor::new(AgentId::operator(), via), |ctx| {
        if ctx.next_seq() != Seq(1) {
            return Err(Rejection::invalid(
                ErrorCode::JournalExists,
                "another host has made the journal",
                "repeat `init`",
            ));
        }
        ctx.emit(Fact::JournalCreated { id }, Content::NONE);
        team::configure(ctx, team.clone(), text);
        found.take(ctx, &team);
        Ok(())
    })?;
    configured?;
    found.settle(&Files::new(workspace, team))?;
    complete_configuration(workspace)?;
    Ok(events)
}

/// Makes `daicho.yaml` say what is recorded. Any other text that it held is kept in `.daicho/`.
pub fn write_recorded_configuration(workspace: &Workspace) -> Result<()> {
    let place = workspace.root.join(config::FILE);
    let Some(recorded) = workspace.engine.read(|state, _| roster::configuration_text(state))? else { return Ok(()) };
    let found = match fs::read(&place) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        found => Some(found.at(&place)?),
    };
    let wanted = store::with_store_of(&text::decode_lossy(found.as_deref().unwrap_or_default()), &recorded);
    match found {
        Some(found) if found == wanted.as_bytes() => return Ok(()),
        // It may name a store with its password, so the copy is no more readable than the file.
        Some(found) => atomic_write::write(&workspace.private().join(REPLACED), &found, atomic_write::mode_of(&place))?,
        None => {}
    }
    atomic_write::write(&place, wanted.as_bytes(), None)
}

/// In the private folder, the digest of the recorded text that `daicho.yaml` last agreed with.
const FOLLOWED: &str = "configured";

/// The same for two texts of `daicho.yaml` that differ only in the line that names a host's store.
pub fn configuration_digest(configuration: &str) -> String {
    // A stored journal may have recorded the text with its byte-order mark.
    digest(text::decode_lossy(configuration.as_bytes()).replace(store::PLACEHOLDER, "").trim().as_bytes())
}

/// Where hosts share a journal, a `daicho.yaml` that has not been edited follows what another host has applied.
pub fn follow_recorded_configuration(workspace: &Workspace) -> Result<()> {
    if !workspace.engine.is_shared() {
        return Ok(());
    }
    let _alone = workspace.take_turn(config::FILE)?;
    let recorded = workspace.engine.read(|state, _| roster::configuration_text(state))?.unwrap_or_default();
    let (own, mark) = (configuration_file(&workspace.root)?.unwrap_or_default(), workspace.private().join(FOLLOWED));
    if configuration_digest(&own) != configuration_digest(&recorded) {
        if fs::read_to_string(&mark).ok() != Some(configuration_digest(&own)) {
            return Ok(());
        }
        write_recorded_configuration(workspace)?;
        let _ = fs::remove_file(workspace.private().join(REPLACED));
    }
    fs::write(&mark, configuration_digest(&recorded)).at(&mark)
}

/// Removes this host's digest of `daicho.yaml`, unless it is of the text that is recorded now.
pub(crate) fn forget_earlier_configuration(workspace: &Workspace) -> Result<()> {
    let mark = workspace.private().join(FOLLOWED);
    let recorded = workspace.engine.read(|state, _| roster::configuration_text(state))?.unwrap_or_default();
    let is_earlier = fs::read_to_string(&mark).is_ok_and(|digest| digest != configuration_digest(&recorded));
    if is_earlier { fs::remove_file(&mark).at(&mark) } else { Ok(()) }
}

/// What the files that are in a folder before its journal are.
#[derive(Clone, Copy, PartialEq)]
pub enum ExistingFiles {
    /// Edits, which the rules judge.
    Edits,
    /// History that the journal has lost.
    History,
}

/// Makes `root` a workspace that holds the exported journal, with its files. A bad export leaves nothing behind.
pub fn restore(
    root: &Path,
    catalog: Catalog,
    export: &mut dyn BufRead,
    files: ExistingFiles,
) -> Result<(Restored, Pass)> {
    let was_there = root.join(".daicho").exists();
    let created = Workspace::create(root, catalog.phrases, ExistingJournal::Leave, |workspace| {
        Ok(daicho_replay::restore(&workspace.engine, export)?)
    });
    if matches!(created, Err(_) | Ok(Made::Found)) && !was_there {
        let _ = fs::remove_dir_all(root.join(".daicho"));
    }
    let taken = |message: String, hint| Err(Error::invalid(ErrorCode::JournalExists, message, hint));
    match created? {
        Made::Filled(restored) if restored.newer.is_some() => Ok((restored, Pass::default())),
        Made::Filled(restored) => {
            Ok((restored, write_files(&Workspace::open(&root.canonicalize().at(root)?, catalog)?, files)?))
        }
        Made::Found => taken(
            "the store already holds a journal for this team".into(),
            "join it with `daicho init`, or name another team by adding `?team=NAME` to the URL",
        ),
        Made::Nothing => taken(
            format!("{} already has a journal", root.display()),
            "restore into another folder: daicho -C NEW_DIR restore FILE",
        ),
    }
}

/// Whether a `daicho.yaml` is blank, or only names the store.
fn says_nothing(text: &str) -> bool {
    (text.contains(store::PLACEHOLDER) || text.trim().is_empty())
        && text.lines().all(|line| line.trim().is_empty() || line.trim_start().starts_with('#'))
}

fn complete_configuration(workspace: &Workspace) -> Result<()> {
    if configuration_file(&workspace.root)?.is_none_or(|text| says_nothing(&text)) {
        write_recorded_configuration(workspace)?;
        let _ = fs::remove_file(workspace.private().join(REPLACED));
    }
    Ok(())
}

/// Gives a folder the files of a journal that was made elsewhere.
fn write_files(workspace: &Workspace, existing: ExistingFiles) -> Result<Pass> {
    complete_configuration(workspace)?;
    let mut files = Files::new(workspace, workspace.team()?);
    let loss = latest::loss(workspace)?;
    if existing == ExistingFiles::History {
        files.adopt_all()?;
    }
    match loss {
        Some(Loss { checkpoint: Some((_, Departure::OtherJournal { .. })), .. }) => latest::reset(workspace)?,
        Some(loss) if !workspace.engine.is_shared() => files.warn_of_loss(&loss.cause)?,
        _ => {}
    }
    Ok(files.rebuild())
}

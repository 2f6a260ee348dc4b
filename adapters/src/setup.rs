//! Making a workspace: `init`, which adopts what it finds, and `restore`.

use crate::config::{self, Catalog};
use crate::dialects::{self, Kind};
use crate::error::At;
use crate::files::{self, Files, Pass, Snapshot};
use crate::survey::{self, Wishes};
use crate::{Error, Result, Workspace};
use daicho_journal::{Actor, AgentId, Content, Event, Fact, Team, Via, random_id};
use daicho_projections::{intake, roster};
use daicho_replay::Restored;
use std::{fs, io::BufRead, path::Path};

pub struct Initialised {
    pub team: Team,
    /// What was found, as events; `None` if the workspace was there already.
    pub events: Option<Vec<Event>>,
    pub notes: Vec<String>,
}

/// The text of `daicho.yaml`, if there is one.
pub fn configuration_file(root: &Path) -> Result<Option<String>> {
    let Some(seen) = Snapshot::of(&root.join(config::FILE))? else { return Ok(None) };
    String::from_utf8(seen.bytes).map(Some).map_err(|_| config::bad("it is not UTF-8"))
}

/// The queue files with their bytes: history first, then the slots in the order in which work passes through them.
fn found_files(root: &Path, team: &Team) -> Result<Vec<(String, Snapshot)>> {
    let mut paths = files::managed(root, team);
    let order = dialects::slots(team);
    let first_report = order.iter().position(|slot| matches!(slot, daicho_projections::slots::Slot::Report(_)));
    paths.sort_by_cached_key(|path| match Kind::of(team, path) {
        Kind::Slot(slot) => (order.iter().position(|known| *known == slot), 1),
        Kind::ExtraReport(_) => (first_report, 0),
        _ => (None, 0),
    });
    paths.sort_by_cached_key(|path| files::order(team, path));
    let read = |path: String| Snapshot::of(&root.join(&path)).map(|seen| Some((path, seen?))).transpose();
    paths.into_iter().filter_map(read).collect()
}

fn shared_folders(root: &Path) -> Vec<String> {
    let folders = ["queue", "queue/inbox", "queue/tasks", "queue/reports", "queue/review"];
    let note = |folder: &str| {
        let target = fs::read_link(root.join(folder)).ok()?;
        Some(format!("{folder} is a link to {}; it is followed, and other checkouts may share it", target.display()))
    };
    folders.into_iter().filter_map(note).collect()
}

fn require_same(team: &Team, wishes: &Wishes) -> Result<()> {
    let is_there = |(name, cli): &(AgentId, Option<String>)| {
        team.agent(name).is_some_and(|agent| cli.is_none() || agent.cli == *cli)
    };
    if wishes.preset.as_ref().is_some_and(|preset| *preset != team.preset) || !wishes.agents.iter().all(is_there) {
        let message = format!(
            "this folder is already set up with the preset {} and other agents or settings than those given",
            team.preset
        );
        return Err(Error::invalid("already_configured", message, "edit daicho.yaml, then run `daicho config apply`"));
    }
    Ok(())
}

/// Makes `root` a workspace. It changes no file that it finds, and does nothing if `root` is one already.
pub fn init(root: &Path, catalog: Catalog, wishes: &Wishes) -> Result<Initialised> {
    let mut notes = shared_folders(root);
    let mut created = None;
    if !Workspace::exists(root) {
        // Bad input is found before anything is made.
        let timezone = survey::local_timezone();
        let text = match configuration_file(root)? {
            Some(text) => text,
            None => survey::describe(root, catalog, wishes, &timezone, &mut notes)?,
        };
        let team = catalog.resolve(&text, &timezone)?;
        require_same(&team, wishes)?;
        created = Workspace::create(root, catalog.phrases, |workspace| adopt(workspace, team, &text))?;
    }
    let workspace = Workspace::open(root, catalog.phrases)?;
    let team = workspace.team()?;
    require_same(&team, wishes)?;
    if created.is_some() {
        crate::starters::seed(&workspace, catalog)?;
        notes.extend(Files::new(&workspace, team.clone()).publish().failures.iter().map(ToString::to_string));
    }
    Ok(Initialised { team, events: created, notes })
}

fn adopt(workspace: &Workspace, team: Team, text: &str) -> Result<Vec<Event>> {
    let (root, id) = (&workspace.root, random_id()?);
    let found = found_files(root, &team)?;
    let via = if found.is_empty() { Via::System } else { Via::Import };
    let (configured, events) = workspace.ledger.transact(Actor::new(AgentId::operator(), via), |turn| {
        turn.emit(Fact::JournalCreated { id }, Content::NONE);
        roster::configure(turn, team.clone(), text).map(|()| {
            found.iter().for_each(|(path, seen)| intake::take(turn, files::save(&team, path, &seen.bytes, true)));
            intake::conclude_adoption(turn);
        })
    })?;
    configured?;
    let files = Files::new(workspace, team);
    found.iter().try_for_each(|(path, seen)| files.note_adopted(path, seen))?;
    write_configuration(root, text)?;
    Ok(events)
}

fn write_configuration(root: &Path, text: &str) -> Result<()> {
    let place = root.join(config::FILE);
    if place.exists() {
        return Ok(());
    }
    let draft = root.join(".daicho").join(config::FILE);
    fs::write(&draft, text).and_then(|()| fs::rename(&draft, &place)).at(&place)
}

/// Makes `daicho.yaml` say what is recorded. Any other text that it held is kept in `.daicho/`.
pub fn write_recorded_configuration(workspace: &Workspace) -> Result<()> {
    let (root, place) = (&workspace.root, workspace.root.join(config::FILE));
    let Some(text) = workspace.ledger.read(|state, _| roster::configuration_text(state))? else { return Ok(()) };
    if fs::read(&place).is_ok_and(|found| found != text.as_bytes()) {
        fs::rename(&place, workspace.private().join("daicho.yaml.replaced")).at(&place)?;
    }
    write_configuration(root, &text)
}

/// Makes `root` a workspace that holds the exported journal, with its files. A bad export leaves nothing behind.
pub fn restore(root: &Path, catalog: Catalog, export: &mut dyn BufRead) -> Result<(Restored, Pass)> {
    let was_there = root.join(".daicho").exists();
    let created =
        Workspace::create(root, catalog.phrases, |workspace| Ok(daicho_replay::restore(&workspace.ledger, export)?));
    if created.is_err() && !was_there {
        let _ = fs::remove_dir_all(root.join(".daicho"));
    }
    let Some(restored) = created? else {
        let message = format!("{} already has a journal", root.display());
        return Err(Error::invalid(
            "journal_exists",
            message,
            "restore into another folder: daicho -C NEW_DIR restore FILE",
        ));
    };
    if restored.newer.is_some() {
        return Ok((restored, Pass::default()));
    }
    let workspace = Workspace::open(root, catalog.phrases)?;
    if let Some(text) = workspace.ledger.read(|state, _| roster::configuration_text(state))? {
        write_configuration(root, &text)?;
    }
    Ok((restored, Files::new(&workspace, workspace.team()?).rebuild()))
}

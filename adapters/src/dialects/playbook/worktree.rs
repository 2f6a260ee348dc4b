//! The state of the work that a playbook is about.

use super::{Located, PlaybookSettings};
use crate::dialects::{self, Kind};
use crate::error::At;
use crate::workspace::config;
use crate::{Result, git};
use daicho_journal::Team;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::{ffi::OsStrExt, fs::PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

/// File times come from a coarser clock than the journal's.
const CLOCK_LAG: std::time::Duration = std::time::Duration::from_millis(5);

/// Each file of the work, with the hash of its contents and when it was last written.
pub struct Tree(BTreeMap<PathBuf, (blake3::Hash, SystemTime)>);

impl Tree {
    pub(super) fn digest(&self) -> String {
        let mut digest = blake3::Hasher::new();
        for (path, (contents, _)) in &self.0 {
            digest.update(path.as_os_str().as_bytes()).update(&[0]).update(contents.as_bytes());
        }
        digest.finalize().to_hex().to_string()
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.keys()
    }

    /// The files written before `since` that differ in `later`.
    pub(super) fn altered(&self, later: &Tree, since: SystemTime) -> Vec<String> {
        let old = self.0.iter().filter(|(_, (_, modified))| *modified + CLOCK_LAG < since);
        old.filter(|(path, (contents, _))| later.0.get(*path).is_none_or(|now| now.0 != *contents))
            .map(|(path, _)| path.display().to_string())
            .collect()
    }
}

/// The files that git does not ignore; without git, all of them.
fn files(top: &Path, folder: &Path, found: &mut BTreeSet<PathBuf>, ask_git: bool) -> Result<()> {
    let place = top.join(folder);
    let listed = if ask_git { git::unignored_files(&place)? } else { None };
    let names: Vec<PathBuf> = match listed {
        Some(names) => names,
        None => fs::read_dir(&place)
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name().into())).collect())
            .at(&place)?,
    };
    for path in names
        .iter()
        .filter(|name| !name.starts_with(".git") && !name.starts_with(".daicho"))
        .map(|name| folder.join(name))
    {
        match fs::symlink_metadata(top.join(&path)) {
            Ok(kind) if kind.is_dir() => files(top, &path, found, top.join(&path).join(".git").exists())?,
            Ok(kind) if kind.is_file() || kind.is_symlink() => {
                found.insert(path);
            }
            _ => {}
        }
    }
    Ok(())
}

fn is_playbook(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"playbook-") && name.as_bytes().ends_with(b".md"))
}

/// Whether it is one of the team's messages, tasks, reports or reviews, or a file of daicho's beside one.
fn is_rendered(team: &Team, path: &Path) -> bool {
    let is_beside_slot = |slot| {
        dialects::path(team, &slot)
            .is_some_and(|own| dialects::is_kept_out_of_git(team, &own) && Path::new(&own).parent() == path.parent())
    };
    path.file_name().is_some_and(|name| name.as_bytes().starts_with(b".daicho-"))
        || (path.ends_with(".gitignore") && dialects::slots(team).into_iter().any(is_beside_slot))
        || (path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml" || ending == "md")
            && path.to_str().is_some_and(|path| Kind::of(team, path) != Kind::Other))
}

impl Located {
    /// A digest of the contents of the work tree, without playbooks, daicho's own files, the ignored paths and `except`.
    pub fn tree(&self, team: &Team, except: Option<&str>) -> Result<String> {
        self.survey(team, except).map(|tree| tree.digest())
    }

    pub fn survey(&self, team: &Team, except: Option<&str>) -> Result<Tree> {
        let mut found = BTreeSet::new();
        files(&self.top, Path::new(""), &mut found, true)?;
        let ignored = PlaybookSettings::of(team);
        let is_named = |path: &Path| [self.path.as_str(), config::FILE].into_iter().chain(except).any(|it| path == it);
        found.retain(|path| !(is_named(path) || is_playbook(path) || is_rendered(team, path) || ignored.ignores(path)));
        let mut tree = Tree(BTreeMap::new());
        for path in &found {
            let (place, mut contents) = (self.top.join(path), blake3::Hasher::new());
            let hashed = fs::read_link(&place)
                .and_then(|target| io::Write::write_all(&mut contents, target.as_os_str().as_bytes()))
                .or_else(|_| {
                    let file = fs::File::open(&place)?;
                    contents
                        .update(&[u8::from(file.metadata()?.permissions().mode() & 0o100 != 0)])
                        .update_reader(file)
                        .map(drop)
                });
            match hashed {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                hashed => hashed.at(&place)?,
            }
            let modified =
                fs::symlink_metadata(&place).and_then(|found| found.modified()).unwrap_or(SystemTime::UNIX_EPOCH);
            tree.0.insert(path.clone(), (contents.finalize(), modified));
        }
        Ok(tree)
    }
}

//! The files in a worktree that are not the agent's work, and so are in no snapshot.

use super::brought::{ALL_IN_IT, Brought};
use super::home::file_beside;
use super::{Code, Lane};
use crate::agents::Profiles;
use crate::agents::install::additions::{Addition, Additions, Format};
use crate::error::At;
use crate::git::Git;
use crate::sys::atomic_write;
use crate::workspace::config::Catalog;
use crate::{Result, Workspace};
use daicho_journal::{AgentId, GitId};
use daicho_projections::delivery::DeliveryInputs;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const PLAIN: &str = "100644";
const EXECUTABLE: &str = "100755";

/// A file that daicho has added its part to.
#[derive(PartialEq, Serialize, Deserialize)]
struct Extended {
    format: Format,
    /// `None` if daicho made the file.
    original: Option<Vec<u8>>,
    /// The blob of `original`, if the index had it.
    blob: Option<GitId>,
    written: Vec<u8>,
}

impl Extended {
    /// The file without daicho's part. `None` if that leaves no file.
    fn own_part(&self, now: Vec<u8>) -> Option<Vec<u8>> {
        if now == self.written {
            return self.original.clone();
        }
        let own = self.format.subtract(now, self.original.as_deref().unwrap_or_default(), &self.written);
        (self.original.is_some() || !own.is_empty()).then_some(own)
    }
}

/// What daicho and the CLIs keep in a worktree, by path from its top. It is saved beside the worktree.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Overlay {
    extended: BTreeMap<String, Extended>,
    /// The files that a CLI writes for itself, each with the mode and blob that the base has for it.
    local: BTreeMap<String, Option<String>>,
}

/// The path from `top` of the file that a write to `place` would change. `None` if a link leads out of the worktree,
/// or into a repository within it.
fn resolve(top: &Path, place: &Path) -> Option<String> {
    let target = atomic_write::target_of(place);
    let existing = target.ancestors().find(|part| part.symlink_metadata().is_ok())?;
    let real = existing.canonicalize().ok()?.join(target.strip_prefix(existing).ok()?);
    let path: PathBuf = real.strip_prefix(top).ok()?.components().collect();
    let is_foreign =
        |part: &Path| part.ends_with(".git") || part.ends_with("..") || top.join(part).join(".git").exists();
    let is_ours = !path.ancestors().filter(|part| *part != Path::new("")).any(is_foreign);
    path.to_str().filter(|_| is_ours).map(String::from)
}

/// `None` unless `path` is a plain file that no link leads to.
fn read(top: &Path, path: &str) -> Option<Vec<u8>> {
    let place = top.join(path);
    (place.is_file() && place.canonicalize().ok()? == place).then(|| fs::read(&place).ok()).flatten()
}

/// Parses what `ls-files --stage -z` or `ls-tree -z` prints: each path, with its mode and blob.
fn entries(listing: &[u8]) -> BTreeMap<String, String> {
    let entry = |line: &str| {
        let (fields, path) = line.split_once('\t')?;
        let mut fields = fields.split(' ').filter(|field| *field != "blob");
        Some((path.to_owned(), format!("{} {}", fields.next()?, fields.next()?)))
    };
    String::from_utf8_lossy(listing).split('\0').filter_map(entry).collect()
}

/// The blob that the index has for `path`, if a checkout of it gives `bytes`.
fn staged_blob(git: &Git, path: &str, bytes: &[u8]) -> Result<Option<GitId>> {
    let staged = format!(":0:{path}");
    let checked_out = git.output(&["cat-file", "--filters", &staged], b"")?;
    if checked_out.status.success() && checked_out.stdout == bytes { git.resolve(&staged) } else { Ok(None) }
}

/// Excludes one path. git refuses a literal one that it also ignores, so a file's is written as a pattern.
fn exclusion(path: &[u8]) -> Vec<u8> {
    if path.ends_with(b"/") {
        return [b":(exclude,literal)", path, b"\0"].concat();
    }
    let (path, end) = path.strip_suffix(ALL_IN_IT).map_or((path, &b""[..]), |folder| (folder, ALL_IN_IT));
    let escaped = Vec::from_iter(path.iter().flat_map(|byte| [b'\\', *byte]));
    [b":(exclude)", escaped.as_slice(), end, b"\0"].concat()
}

impl Overlay {
    pub fn of(top: &Path) -> Overlay {
        fs::read(file_beside(top, "overlay"))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default()
    }

    fn save(&self, top: &Path) -> Result<()> {
        atomic_write::write_durably(&file_beside(top, "overlay"), &serde_json::to_vec(self).unwrap_or_default(), None)
    }

    pub fn forget(top: &Path) {
        let _ = fs::remove_file(file_beside(top, "overlay"));
    }

    pub fn local_paths(&self) -> impl Iterator<Item = &[u8]> {
        self.local.keys().map(String::as_bytes)
    }

    /// Takes daicho's part out of the files, but for those in `kept`.
    fn restore(&self, top: &Path, kept: &BTreeMap<String, Extended>) -> Result<()> {
        for (path, file) in self.extended.iter().filter(|(path, _)| !kept.contains_key(*path)) {
            let place = top.join(path);
            match read(top, path).map(|now| file.own_part(now)) {
                Some(Some(own)) => atomic_write::write(&place, &own, None)?,
                Some(None) => fs::remove_file(&place).at(&place)?,
                None => {}
            }
        }
        Ok(())
    }

    /// Takes daicho's part out of every file, before a checkout.
    pub fn withdraw(top: &Path) -> Result<()> {
        let overlay = Overlay::of(top);
        if overlay.extended.is_empty() {
            return Ok(());
        }
        overlay.restore(top, &BTreeMap::new())?;
        Overlay { extended: BTreeMap::new(), ..overlay }.save(top)
    }

    /// The file at `path` with `additions` in place of daicho's earlier part. `None` if it lacks nothing.
    fn extend(&self, git: &Git, path: &str, additions: &[&Addition]) -> Result<Option<Extended>> {
        let (now, earlier) = (read(&git.folder, path), self.extended.get(path));
        let original = match earlier {
            Some(earlier) => now.and_then(|now| earlier.own_part(now)),
            None => now,
        };
        let start = original.clone().unwrap_or_default();
        let written = additions.iter().try_fold(start.clone(), |bytes, addition| addition.apply(path, bytes))?;
        let Some(first) = additions.first().filter(|_| written != start) else { return Ok(None) };
        let blob = match (earlier.filter(|earlier| earlier.original == original), &original) {
            (Some(earlier), _) => earlier.blob.clone(),
            (None, Some(bytes)) => staged_blob(git, path, bytes)?,
            (None, None) => None,
        };
        Ok(Some(Extended { format: first.format(), original, blob, written }))
    }

    /// Adds the agent's work to the index that `git` uses, and leaves there nothing of daicho's, a CLI's or `setup`'s.
    /// As a rule that costs one call of git beside the `add`, which only reads the index.
    pub fn stage_work(&self, git: &Git) -> Result<()> {
        let (top, brought) = (&git.folder, Brought::of(&git.folder));
        let brought: BTreeSet<&[u8]> = brought.iter().flat_map(Brought::paths).collect();
        let extended = self.extended.iter().filter(|(path, _)| !brought.contains(path.as_bytes()));
        let extended =
            Vec::from_iter(extended.filter_map(|(path, file)| Some((path, file, file.own_part(read(top, path)?)))));
        let paths: Vec<&str> =
            extended.iter().map(|(path, ..)| *path).chain(self.local.keys()).map(String::as_str).collect();
        let excluded = brought.iter().copied().chain(paths.iter().map(|path| path.as_bytes())).flat_map(exclusion);
        git.feed(
            &["-c", "core.splitIndex=false", "add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul"],
            &b".\0".iter().copied().chain(excluded).collect::<Vec<u8>>(),
        )?;
        // The agent may have added any of them itself.
        let listing = [&["--literal-pathspecs", "ls-files", "--stage", "-z", "--"], paths.as_slice()].concat();
        let staged = if paths.is_empty() { BTreeMap::new() } else { entries(&git.feed(&listing, b"")?) };
        let mut wanted = self.local.clone();
        for (path, file, own) in extended {
            let is_ignored = || Ok::<_, crate::Error>(git.ask(&["check-ignore", "--quiet", "--", path])?.is_some());
            let blob = match (own, &file.blob) {
                (None, _) => None,
                (Some(_), _) if !staged.contains_key(path) && is_ignored()? => None,
                (own, Some(blob)) if own == file.original => Some(blob.clone()),
                (Some(own), _) => Some(git.id(&["hash-object", "-w", "--stdin", &format!("--path={path}")], &own)?),
            };
            let is_executable = atomic_write::mode_of(&top.join(path)).is_some_and(|mode| mode & 0o100 != 0);
            let mode = if is_executable { EXECUTABLE } else { PLAIN };
            wanted.insert(path.clone(), blob.map(|blob| format!("{mode} {blob}")));
        }
        wanted.retain(|path, entry| entry.as_ref() != staged.get(path));
        let removed = wanted.iter().filter(|(_, entry)| entry.is_none()).map(|(path, _)| path.as_bytes());
        let removed =
            brought.iter().copied().chain(removed).flat_map(|path| [path, b"\0"]).collect::<Vec<_>>().concat();
        let set: String =
            wanted.iter().filter_map(|(path, entry)| Some(format!("{}\t{path}\0", entry.as_ref()?))).collect();
        if !removed.is_empty() {
            git.feed(&["update-index", "-z", "--force-remove", "--stdin"], &removed)?;
        }
        if !set.is_empty() {
            git.feed(&["update-index", "-z", "--index-info"], set.as_bytes())?;
        }
        Ok(())
    }
}

impl Code<'_> {
    fn additions_for(&self, agent: &AgentId, folder: &Path) -> Result<Additions> {
        let inputs = self.read(|state| DeliveryInputs::of(state, &self.team, agent))?;
        let clis = inputs.iter().flat_map(|inputs| [inputs.running.cli.as_str(), inputs.next_cli()]);
        let profiles = Profiles::of(self.catalog, &self.team)?;
        Ok(Additions::of((&self.workspace.root, folder), self.catalog, &self.team, &profiles, agent, clis))
    }

    /// Writes daicho's instructions, hooks and MCP tools into an agent's worktree, and says which files it had to
    /// leave. `base` is the commit that has just been checked out, if one has.
    pub(super) fn write_overlay(&self, agent: &AgentId, top: &Path, base: Option<&GitId>) -> Result<Vec<String>> {
        let (git, folder) = (Git::at(top), self.folder_in(top));
        let additions = self.additions_for(agent, &folder)?;
        let (old, mut new, mut problems) = (Overlay::of(top), Overlay::default(), Vec::new());
        let mut by_path: BTreeMap<String, Vec<&Addition>> = BTreeMap::new();
        for (place, addition) in &additions.by_file {
            let file = place.strip_prefix(top).unwrap_or(place).display();
            match resolve(top, place).filter(|path| !top.join(path).exists() || read(top, path).is_some()) {
                Some(path) => by_path.entry(path).or_default().push(addition),
                None => problems.push(format!("{file} was left as it is: it leads to no file in the worktree")),
            }
        }
        for (path, additions) in by_path {
            match old.extend(&git, &path, &additions) {
                Ok(file) => new.extended.extend(file.map(|file| (path, file))),
                Err(problem) => problems.push(problem.to_string()),
            }
        }
        for path in additions.local_files.iter().filter_map(|file| resolve(top, &folder.join(file))) {
            let entry = match old.local.get(&path).filter(|_| base.is_none()) {
                Some(entry) => entry.clone(),
                None => {
                    let commit = base.map_or("HEAD", GitId::as_str);
                    entries(&git.feed(&["--literal-pathspecs", "ls-tree", "-z", commit, "--", &path], b"")?)
                        .remove(&path)
                }
            };
            new.local.insert(path, entry);
        }
        // It is saved first, so that no file ever has a part that a snapshot does not know of.
        if new != old {
            old.restore(top, &new.extended)?;
            new.save(top)?;
        }
        for (path, file) in new.extended.iter().filter(|(path, file)| read(top, path).as_ref() != Some(&file.written)) {
            if let Err(problem) = atomic_write::write(&top.join(path), &file.written, None) {
                problems.push(problem.to_string());
            }
        }
        problems.dedup();
        Ok(problems.into_iter().map(|problem| format!("in {agent}'s worktree, {problem}")).collect())
    }
}

/// Brings daicho's part of every worktree up to date with the project's, and says which files it had to leave.
pub fn refresh_overlays(workspace: &Workspace, catalog: Catalog) -> Result<Vec<String>> {
    let Some(home) = super::home::known(workspace) else { return Ok(Vec::new()) };
    let Some(code) = Code::open(workspace, catalog)? else { return Ok(Vec::new()) };
    let _alone = Lane::Worktrees.lock(workspace)?;
    let tops = code.team.agents.iter().map(|agent| (&agent.name, Code::top_of(&home, Some(&agent.name))));
    let written = tops.filter(|(_, top)| Code::is_sound(top)).map(|(agent, top)| code.write_overlay(agent, &top, None));
    Ok(written.collect::<Result<Vec<_>>>()?.concat())
}

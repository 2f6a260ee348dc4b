//! Making a worktree, and switching it to a task or a review, having saved what it held.

use super::brought::Brought;
use super::home::{file_beside, git_folder};
use super::overlay::Overlay;
use super::snapshot::worktree_of;
use super::{Code, Lane};
use crate::error::At;
use crate::git::Git;
use crate::{Error, Result};
use daicho_journal::{AgentId, Content, Fact, GitId};
use daicho_projections::code::settings::SETUP;
use daicho_projections::code::{changes, worktrees};
use daicho_projections::messaging;
use daicho_projections::queries::code_steps::Showing;
use daicho_projections::work::tasks;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Marks a worktree in which `setup` has yet to succeed.
fn unset_mark(top: &Path) -> PathBuf {
    file_beside(top, "new")
}

/// Waits for a git that an agent is running in the worktree, and removes the locks of one that was killed.
fn clear_locks(top: &Path) -> Result<()> {
    const STALE_AFTER: Duration = Duration::from_secs(10);
    let (Some(folder), began) = (git_folder(top), Instant::now()) else { return Ok(()) };
    for lock in ["index.lock", "HEAD.lock"].map(|name| folder.join(name)) {
        while let Ok(written) = fs::metadata(&lock).and_then(|lock| lock.modified()) {
            if written.elapsed().unwrap_or_default().max(began.elapsed()) < STALE_AFTER {
                std::thread::sleep(Duration::from_millis(50));
            } else {
                fs::remove_file(&lock).at(&lock)?;
            }
        }
    }
    Ok(())
}

impl Code<'_> {
    /// Whether git knows the folder as a worktree that was made whole.
    pub(super) fn is_sound(top: &Path) -> bool {
        git_folder(top).is_some_and(|folder| folder.join("index").exists())
    }

    fn create(&self, top: &Path, commit: &GitId) -> Result<()> {
        // Whatever is left of an earlier one may be somebody's work.
        if fs::read_dir(top).is_ok_and(|mut entries| entries.next().is_some()) {
            let name = format!(
                ".{}.left-{}",
                top.file_name().unwrap_or_default().to_string_lossy(),
                &daicho_journal::random_id()?[..8]
            );
            fs::rename(top, top.with_file_name(name)).at(top)?;
        }
        Brought::forget(top);
        Overlay::forget(top);
        fs::write(unset_mark(top), "").at(top)?;
        let add = ["worktree", "add", "--quiet", "--force", "--force", "--detach"].map(OsStr::new);
        self.git.run(&[&add[..], &[top.as_os_str(), commit.as_str().as_ref()]].concat()).map(drop)
    }

    /// `HEAD` becomes `base`, and the files and the index become `tree`, so that `git diff HEAD` shows the change.
    fn check_out(&self, top: &Path, base: &GitId, tree: &GitId) -> Result<Git> {
        if !Code::is_sound(top) {
            self.create(top, base)?;
        }
        clear_locks(top)?;
        let git = self.git.in_folder(top);
        if let Some(brought) = Brought::of(top) {
            // If the agent has added one of these, the switch would delete it.
            let paths = brought.paths().flat_map(|path| [path, b"\0"]).collect::<Vec<_>>().concat();
            git.feed(&["update-index", "-z", "--force-remove", "--stdin"], &paths)?;
        }
        git.run(&["read-tree", "--reset", "-u", tree.as_str()])?;
        git.run(&["update-ref", "--no-deref", "HEAD", base.as_str()])?;
        fs::create_dir_all(self.folder_in(top)).at(top)?;
        Ok(git)
    }

    /// The same, with nothing else in the folder, whatever an earlier check has done to it or to its index.
    pub(super) fn check_out_clean(&self, top: &Path, base: &GitId, tree: &GitId) -> Result<()> {
        let attempt = || {
            let git = self.check_out(top, base, tree)?;
            git.run(&["clean", "-ffdxq"])?;
            let is_plain = git
                .feed(&["ls-files", "-v", "-z"], b"")?
                .split(|byte| *byte == 0)
                .all(|entry| entry.first().is_none_or(|tag| *tag == b'H'));
            Ok::<_, Error>(is_plain)
        };
        // The files of a submodule are not the index's to reset.
        if Code::is_sound(top) && !top.join(".gitmodules").exists() && attempt().unwrap_or(false) {
            return fs::create_dir_all(self.folder_in(top)).at(top);
        }
        remove_folder(top)?;
        let git = self.check_out(top, base, tree)?;
        // A sparse checkout of the person's must not hide files from the checks.
        git.run(&[
            "-c",
            "core.sparseCheckout=false",
            "checkout-index",
            "--all",
            "--force",
            "--ignore-skip-worktree-bits",
        ])
        .map(drop)
    }

    /// Keeps what an agent's worktree holds under a ref, and notes that it may be switched.
    pub(super) fn save(&self, agent: &AgentId) -> Result<()> {
        let (top, worktree) =
            (Code::top_of(&self.home()?, Some(agent)), self.read(|state| worktrees::of_agent(state, agent))?);
        let held = Code::is_sound(&top).then(|| self.tree_in(&top)).transpose()?;
        let Some(worktrees::Worktree { task, base, .. }) = worktree else {
            return held.map_or(Ok(()), |tree| self.keep(&tree, &tree));
        };
        let base_tree = self.git.tree_of(&base)?;
        // A deleted worktree goes back to what was last reported from it.
        let (base, tree) = match held {
            Some(tree) => (base, tree),
            None => self.read(|state| changes::get(state, &task).work)?.unwrap_or((base, base_tree.clone())),
        };
        self.keep(&base_tree, &tree)?;
        self.record(|ctx| {
            ctx.emit(Fact::WorktreeSaved { agent: agent.clone(), task, base, tree }, Content::NONE);
            Ok(())
        })
    }

    /// Removes the files that the earlier work left, but not those that git ignores, `setup` brought or a CLI keeps.
    fn remove_leftovers(git: &Git) -> Result<()> {
        let (brought, others) =
            (Brought::of(&git.folder), git.feed(&["ls-files", "-z", "--others", "--exclude-standard"], b"")?);
        let overlay = Overlay::of(&git.folder);
        let kept: BTreeSet<&[u8]> = brought.iter().flat_map(Brought::paths).chain(overlay.local_paths()).collect();
        let is_kept = |path: &[u8]| kept.contains(path) || brought.as_ref().is_some_and(|it| it.has_folder_of(path));
        for path in others.split(|byte| *byte == 0).filter(|path| !path.is_empty() && !is_kept(path)) {
            let place = git.folder.join(OsStr::from_bytes(path));
            if path.ends_with(b"/") {
                // No snapshot holds the files of a repository within the worktree.
                let aside =
                    git.folder.with_file_name(format!(".repository.left-{}", &daicho_journal::random_id()?[..8]));
                fs::rename(&place, aside).at(&place)?;
            } else {
                fs::remove_file(&place).at(&place)?;
            }
            place
                .ancestors()
                .skip(1)
                .take_while(|folder| *folder != git.folder && fs::remove_dir(folder).is_ok())
                .count();
        }
        brought.as_ref().map_or(Ok(()), |brought| brought.release_tracked(git))
    }

    /// Runs `setup` in a worktree where it has not succeeded yet. Gives the end of its output if it fails.
    fn set_up(&self, top: &Path) -> Result<Option<String>> {
        let Some(setup) = self.settings.setup.as_ref().filter(|_| unset_mark(top).exists()) else { return Ok(None) };
        let (result, output) = self.run_command(SETUP, setup, &self.folder_in(top))?;
        Brought::note(top)?;
        if !result.passed() {
            return Ok(Some(output));
        }
        fs::remove_file(unset_mark(top)).at(top).map(|()| None)
    }

    /// A submodule that stayed at an earlier commit would be in the next snapshot as a change.
    fn follow_submodules(&self, top: &Path) -> Result<()> {
        if top.join(".gitmodules").exists() {
            self.git.in_folder(top).run(&["submodule", "--quiet", "update", "--checkout", "--recursive"])?;
        }
        Ok(())
    }

    fn switch(&self, agent: &AgentId, base: &GitId, tree: &GitId) -> Result<(PathBuf, Option<String>)> {
        let top = Code::top_of(&self.home()?, Some(agent));
        Overlay::withdraw(&top)?;
        Code::remove_leftovers(&self.check_out(&top, base, tree)?)?;
        self.follow_submodules(&top)?;
        let folder = self.folder_in(&top);
        fs::create_dir_all(&folder).at(&folder)?;
        let failure = self.set_up(&top)?;
        // `up` and `install` name the files that have to be left.
        self.write_overlay(agent, &top, Some(base))?;
        Ok((folder, failure))
    }

    /// The folder in which an agent's CLI starts, with what its user should be told. A worktree that has to be made
    /// for that shows the project's `HEAD`.
    pub fn folder_for(&self, agent: &AgentId) -> Result<(PathBuf, Vec<String>)> {
        let _alone = Lane::Worktrees.lock(self.workspace)?;
        let (top, mut problems) = (Code::top_of(&self.home()?, Some(agent)), Vec::new());
        if !Code::is_sound(&top) {
            let head = self.head()?;
            self.save(agent)?;
            let (folder, failure) = self.switch(agent, &head, &self.git.tree_of(&head)?)?;
            let said = self.catalog.phrases.say("en", "worktree-setup-failed", &[("folder", &folder.display())]);
            problems.extend(failure.map(|output| format!("{said}\n{output}")));
        }
        let folder = self.folder_in(&top);
        fs::create_dir_all(&folder).at(&folder)?;
        problems.extend(self.write_overlay(agent, &top, None)?);
        Ok((folder, problems))
    }

    /// Whether `place` is in an agent's worktree as that is now.
    pub fn is_in_worktree(&self, agent: &AgentId, place: &Path) -> bool {
        super::home::known(self.workspace)
            .is_some_and(|home| place.starts_with(self.folder_in(&Code::top_of(&home, Some(agent)))))
    }

    pub(super) fn prepare(&self, showing: &Showing) -> Result<()> {
        let Showing { agent, task: id, review } = showing;
        let Some(task) = self.read(|state| tasks::get(state, id))? else { return Ok(()) };
        // Nothing is saved or switched for a task that cannot start.
        let tip = review.is_none().then(|| self.tip(&self.branch_of(&id.run())?)).transpose()?;
        let was_lost =
            review.is_none() && is_lost(self.workspace, agent) && self.read(|state| showing.is_prepared(state))?;
        let other = self
            .read(|state| worktree_of(state, &task))?
            .map(|it| it.agent)
            .filter(|other| other != agent && review.is_none());
        other.iter().chain([agent]).try_for_each(|agent| self.save(agent))?;
        let change = self.read(|state| changes::get(state, id))?;
        let (base, tree, conflicts) = match (tip, change.work.clone(), change.current(&task)) {
            (Some(tip), Some((base, tree)), _) => {
                self.keep(&tree, &tree)?;
                let merged = self.git.apply_change(&base, &tree, &tip)?;
                (tip, merged.tree, merged.conflicts)
            }
            (Some(tip), None, _) => (tip.clone(), self.git.tree_of(&tip)?, Vec::new()),
            (None, _, Some(reported)) => (reported.base.clone(), reported.tree.clone(), Vec::new()),
            (None, _, None) => return Ok(()),
        };
        let (folder, failure) = self.switch(agent, &base, &tree)?;
        self.record(|ctx| {
            let failure = failure.map(|output| {
                format!("{}\n{output}", ctx.say("worktree-setup-failed", &[("folder", &folder.display())]))
            });
            let marked =
                (!conflicts.is_empty()).then(|| ctx.say("worktree-conflicts", &[("paths", &conflicts.join(", "))]));
            let text = marked.into_iter().chain(failure.clone()).reduce(|first, second| format!("{first}\n{second}"));
            let content =
                Content { title: Some(folder.to_string_lossy().into()), text, comments: conflicts, ..Content::NONE };
            ctx.emit(
                Fact::WorktreePrepared { agent: agent.clone(), task: id.clone(), base, review: review.clone() },
                content,
            );
            if was_lost {
                let text = ctx.say("worktree-restored", &[]);
                messaging::tell(ctx, agent, "note", Some(id), text);
            }
            failure.into_iter().for_each(|text| messaging::tell(ctx, &AgentId::operator(), "alert", Some(id), text));
            Ok(())
        })
    }
}

/// Also where a tool has made its folders read-only.
pub(super) fn remove_folder(folder: &Path) -> Result<()> {
    if fs::remove_dir_all(folder).is_ok() || !folder.exists() {
        return Ok(());
    }
    std::process::Command::new("chmod").args(["-R", "u+rwX"]).arg(folder).status().at(folder)?;
    fs::remove_dir_all(folder).at(folder)
}

/// Whether an agent's worktree has been deleted or broken since it was prepared.
pub(super) fn is_lost(workspace: &crate::Workspace, agent: &AgentId) -> bool {
    super::home::known(workspace).is_none_or(|home| !Code::is_sound(&Code::top_of(&home, Some(agent))))
}

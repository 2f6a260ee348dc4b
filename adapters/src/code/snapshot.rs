//! A worktree as a git tree. The worktree's own index stays as it is, and a sandbox that cannot write to the repository
//! leaves the new objects in the workspace, for `code sync` to bring in.

use super::Code;
use super::home::git_folder;
use super::overlay::Overlay;
use crate::error::At;
use crate::git::{ChangedFile, Git};
use crate::{Error, Result};
use daicho_journal::{GitId, Seq};
use daicho_projections::code::{Snapshot, changes, worktrees};
use daicho_projections::work::tasks::Task;
use daicho_projections::{ErrorCode, State};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{io, slice};

/// Holds a folder of objects for each tree that is not in the repository yet, named after it.
pub(super) const INCOMING: &str = "incoming";
/// How many files a summary names.
const NAMED: usize = 40;

fn summary(files: &[ChangedFile]) -> String {
    let line = |file: &ChangedFile| {
        let from = file.renamed_from.as_ref().map(|from| format!("{from} => ")).unwrap_or_default();
        let size = file.lines.map_or("binary".into(), |(added, removed)| format!("+{added} -{removed}"));
        format!("{from}{} | {size}", file.path).replace(char::is_control, "?")
    };
    let (added, removed) =
        files.iter().filter_map(|file| file.lines).fold((0, 0), |sum, lines| (sum.0 + lines.0, sum.1 + lines.1));
    let total =
        format!("{} {} changed, +{added} -{removed}", files.len(), if files.len() == 1 { "file" } else { "files" });
    let more = (files.len() > NAMED).then(|| format!("and {} more", files.len() - NAMED));
    files.iter().take(NAMED).map(line).chain(more).chain([total]).collect::<Vec<_>>().join("\n")
}

/// The copy keeps the time of the original, by which git tells the files that it has to read again.
fn copy_index(top: &Path, copy: &Path) -> io::Result<()> {
    let mut index = File::open(git_folder(top).ok_or(io::ErrorKind::NotFound)?.join("index"))?;
    let mut copy = File::create(copy)?;
    io::copy(&mut index, &mut copy)?;
    copy.set_modified(index.metadata()?.modified()?)
}

impl Code<'_> {
    pub(super) fn incoming(&self) -> Vec<PathBuf> {
        fs::read_dir(self.private().join(INCOMING)).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    }

    /// git as it sees every snapshot, also those that are not in the repository yet.
    pub fn reader(&self) -> Git {
        self.git.clone().with_alternates(&self.incoming())
    }

    /// Everything in a worktree that git does not ignore, without what daicho and `setup` have put there.
    pub(super) fn tree_in(&self, top: &Path) -> Result<GitId> {
        let private = self.private();
        let scratch = fs::create_dir_all(&private).and_then(|()| tempfile::tempdir_in(&private)).at(&private)?;
        let (index, objects) = (scratch.path().join("index"), scratch.path().join("objects"));
        copy_index(top, &index).at(top)?;
        let mut git = Git::at(top).with("GIT_INDEX_FILE", &index);
        let is_sandboxed = tempfile::tempfile_in(&self.objects).is_err();
        if is_sandboxed {
            fs::create_dir(&objects).at(&objects)?;
            git = git.with("GIT_OBJECT_DIRECTORY", &objects).with_alternates(slice::from_ref(&self.objects));
        }
        Overlay::of(top).stage_work(&git)?;
        let tree = git.id(&["write-tree"], b"")?;
        let kept = private.join(INCOMING).join(tree.as_str());
        if is_sandboxed && !kept.exists() {
            fs::create_dir_all(private.join(INCOMING)).and_then(|()| fs::rename(&objects, &kept)).at(&kept)?;
        }
        Ok(tree)
    }

    /// Makes sure that the repository has a snapshot, and keeps it and the tree that it is compared with.
    pub(super) fn keep(&self, base_tree: &GitId, tree: &GitId) -> Result<()> {
        let incoming = self.private().join(INCOMING).join(tree.as_str());
        if incoming.exists() {
            // Only what is in that folder is packed, as the repository has the rest.
            let local = self
                .git
                .clone()
                .with("GIT_OBJECT_DIRECTORY", &incoming)
                .with_alternates(slice::from_ref(&self.objects));
            let pack =
                local.feed(&["pack-objects", "-q", "--revs", "--local", "--stdout"], format!("{tree}\n").as_bytes())?;
            self.git.feed(&["unpack-objects", "-q"], &pack)?;
        }
        self.git.keep_trees(&[base_tree, tree])?;
        let _ = fs::remove_dir_all(incoming);
        Ok(())
    }

    /// A task's work as it is now, with the commit that it starts from: in its worktree, or else as it was saved.
    pub fn work(&self, task: &Task) -> Result<(GitId, GitId)> {
        self.require_own(&task.id.run())?;
        let (worktree, saved) = self.read(|state| (worktree_of(state, task), changes::get(state, &task.id).work))?;
        let top = worktree
            .as_ref()
            .zip(super::home::known(self.workspace))
            .map(|(worktree, home)| Code::top_of(&home, Some(&worktree.agent)));
        match (worktree.zip(top.filter(|top| top.join(".git").exists())), saved) {
            (Some((worktree, top)), _) => Ok((worktree.base, self.tree_in(&top)?)),
            (None, Some(saved)) => Ok(saved),
            (None, None) => {
                let message = format!("{} has no worktree: it was not prepared yet, or has been deleted", task.id);
                Err(Error::invalid(
                    ErrorCode::NoWorktree,
                    message,
                    "the notifier prepares it, and so does `daicho code sync`; `daicho next` then names its folder",
                ))
            }
        }
    }

    /// The same, described for a report.
    pub fn snapshot(&self, task: &Task) -> Result<Snapshot> {
        if super::home::has_moved(self.workspace) {
            self.home()?;
        }
        let ((base, tree), git) = (self.work(task)?, self.reader());
        let (base_tree, files) = (git.tree_of(&base)?, git.changed_files(&base, &tree)?);
        let worktree = self.read(|state| worktree_of(state, task))?.zip(super::home::known(self.workspace));
        if let Some(top) = worktree.map(|(worktree, home)| Code::top_of(&home, Some(&worktree.agent))) {
            let is_lost = !Code::is_sound(&top);
            let lost = || vec!["it has been deleted, and comes back as it was last reported; see `daicho next`".into()];
            let left_out = if is_lost { lost() } else { self.left_out(&top, &files)? };
            if !left_out.is_empty() {
                let message =
                    format!("a complete snapshot cannot be taken of {}: {}", top.display(), left_out.join("\n"));
                return Err(Error::invalid(ErrorCode::IncompleteChange, message, "then report again"));
            }
        }
        Ok(Snapshot {
            base,
            base_tree,
            tree,
            files: files.len() as u32,
            summary: summary(&files),
            protected: self.protected_among(&files),
        })
    }

    /// It differs after the task's worktree has been switched, when a snapshot that was under way is of no use.
    pub fn worktree_version(state: &State<'_>, task: &Task) -> Option<Seq> {
        worktree_of(state, task).map(|worktree| worktree.prepared.seq)
    }
}

/// The worktree that holds a task's work.
pub(super) fn worktree_of(state: &State<'_>, task: &Task) -> Option<worktrees::Worktree> {
    worktrees::of_agent(state, &changes::get(state, &task.id).holder?)
        .filter(|worktree| worktree.task == task.id && worktree.review.is_none())
}

//! A task's change as a diff. It needs only trees that are kept under refs, so it outlasts the branch.

use super::Code;
use crate::Result;
use crate::error::At;
use crate::git::{ChangedFile, Git};
use daicho_journal::{Fact, GitId, ReviewId, Seq};
use daicho_projections::code::changes;
use daicho_projections::review::rounds::{self, Subject};
use daicho_projections::work::tasks::{Status, Task};
use daicho_replay::Query;
use std::env;
use std::path::Path;

#[derive(Clone, Copy)]
pub struct DiffOptions<'a> {
    pub stat: bool,
    pub since_review: bool,
    /// Only this file or folder, by its path from the repository's top.
    pub path: Option<&'a str>,
}

pub struct Diff {
    pub tree: GitId,
    /// False for work that has not been reported.
    pub is_reported: bool,
    /// The review that it is compared with, if one was asked for and there is one.
    pub since: Option<ReviewId>,
    pub files: Vec<ChangedFile>,
    pub text: String,
}

/// One state of a task's work.
struct Version {
    base_tree: GitId,
    tree: GitId,
    /// The result that it was reported with.
    result: Option<Seq>,
}

/// What `base_tree` becomes with an earlier version's change.
fn carry_over(git: &Git, earlier: &Version, base_tree: &GitId) -> Result<GitId> {
    if earlier.base_tree == *base_tree {
        return Ok(earlier.tree.clone());
    }
    let names = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
    let git = names.into_iter().fold(git.clone(), |git, name| git.with(name, "daicho"));
    let commit = |tree: &GitId| git.id(&["commit-tree", "--no-gpg-sign", "-m", "base", tree.as_str()], b"");
    Ok(git.apply_change(&commit(&earlier.base_tree)?, &earlier.tree, &commit(base_tree)?)?.tree)
}

impl Code<'_> {
    /// The reported change while that stands, and else the work so far.
    fn version(&self, task: &Task) -> Result<Version> {
        self.require_own(&task.id.run())?;
        let change = self.read(|state| changes::get(state, &task.id))?;
        let stands = matches!(task.status, Status::InReview | Status::Done) && change.current(task).is_some();
        let has_work = change.holder.is_some() || change.work.is_some();
        match change.reported {
            Some(it) if stands || !has_work => {
                Ok(Version { base_tree: it.base_tree, tree: it.tree, result: Some(it.result) })
            }
            _ => {
                let (base, tree) = self.work(task)?;
                Ok(Version { base_tree: self.git.tree_of(&base)?, tree, result: None })
            }
        }
    }

    /// The latest version before `now` that got a verdict.
    fn reviewed_before(&self, task: &Task, now: &Version) -> Result<Option<(ReviewId, Version)>> {
        let rounds = self.read(|state| rounds::all_on(state, &Subject::Task(task.id.clone())))?;
        let is_earlier = |round: &rounds::Round| {
            round.verdict().is_some() && round.revision.tree.is_some() && round.revision.text != now.result
        };
        let Some(round) = rounds.into_iter().rfind(is_earlier) else { return Ok(None) };
        let version = round.revision.text.map(|result| self.reported_with(task, result)).transpose()?;
        Ok(version.flatten().map(|version| (round.id, version)))
    }

    /// The version that came with the result in event `wanted`.
    fn reported_with(&self, task: &Task, wanted: Seq) -> Result<Option<Version>> {
        let query = Query { task: Some(task.id.clone()), kinds: vec!["change.reported".into()], ..Query::default() };
        let mut found = None;
        self.workspace.engine.search(&query, |record| {
            if let Fact::ChangeReported { result, base_tree, tree, .. } = record.event()?.fact
                && result == wanted
            {
                found = Some(Version { base_tree, tree, result: Some(result) });
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// git that sees every snapshot and writes new objects to `folder`, so it works in a sandbox too.
    fn writing_to(&self, folder: &Path) -> Git {
        let readable = env::join_paths(self.incoming().into_iter().chain([self.objects.clone()])).unwrap_or_default();
        self.git.clone().with("GIT_OBJECT_DIRECTORY", folder).with("GIT_ALTERNATE_OBJECT_DIRECTORIES", readable)
    }

    pub fn diff(&self, task: &Task, options: DiffOptions<'_>) -> Result<Diff> {
        self.diff_of(task, self.version(task)?, options)
    }

    /// The change that came with the result in event `result`, if one did. It looks at no worktree.
    pub fn reported_diff(&self, task: &Task, result: Seq) -> Result<Option<Diff>> {
        self.require_own(&task.id.run())?;
        let whole = DiffOptions { stat: false, since_review: false, path: None };
        self.reported_with(task, result)?.map(|version| self.diff_of(task, version, whole)).transpose()
    }

    fn diff_of(&self, task: &Task, now: Version, options: DiffOptions<'_>) -> Result<Diff> {
        let earlier = if options.since_review { self.reviewed_before(task, &now)? } else { None };
        let landed = self.read(|state| changes::get(state, &task.id).landed)?.map(|landing| landing.result);
        // A version that has landed is part of the base already.
        let unlanded = earlier.as_ref().map(|(_, version)| version).filter(|version| version.result != landed);
        let scratch = unlanded.map(|_| tempfile::tempdir().at(&env::temp_dir())).transpose()?;
        let git = scratch.as_ref().map_or_else(|| self.reader(), |folder| self.writing_to(folder.path()));
        let from = unlanded.map_or(Ok(now.base_tree.clone()), |version| carry_over(&git, version, &now.base_tree))?;
        let form = if options.stat { "--stat=120" } else { "--patch" };
        let plain = ["--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none"];
        let (mut files, mut pathspecs) = (git.changed_files(&from, &now.tree)?, Vec::new());
        if let Some(wanted) = options.path.map(|path| path.trim_start_matches("./")) {
            let is_wanted = |path: &String| Path::new(path).starts_with(wanted);
            files.retain(|file| is_wanted(&file.path) || file.renamed_from.as_ref().is_some_and(is_wanted));
            // With only one of its two names, a renamed file would show as new or as deleted.
            let renamed = files.iter().filter_map(|file| Some([&file.path, file.renamed_from.as_ref()?])).flatten();
            let paths = renamed.filter(|path| !is_wanted(path)).map(String::as_str).chain([wanted]);
            pathspecs.extend(paths.map(|path| format!(":(top,literal){path}")));
        }
        let range = [from.as_str(), now.tree.as_str(), "--"];
        let pathspecs: Vec<&str> = pathspecs.iter().map(String::as_str).collect();
        let arguments = [&["diff-tree", "-r", "-M", form][..], &plain, &range, &pathspecs].concat();
        let printed = if files.is_empty() { Vec::new() } else { git.feed(&arguments, b"")? };
        Ok(Diff {
            files,
            text: String::from_utf8_lossy(&printed).into_owned(),
            tree: now.tree,
            is_reported: now.result.is_some(),
            since: earlier.map(|(review, _)| review),
        })
    }
}

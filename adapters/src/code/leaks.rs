//! Finding a secret in what daicho has put into git and into its worktrees. It rewrites neither.

use super::snapshot::INCOMING;
use crate::git::Git;
use crate::sync::secret::Secret;
use crate::sys::listing::names_in;
use crate::{Result, Workspace};
use daicho_journal::GitId;
use std::collections::BTreeSet;
use std::env;

/// How many trees one call of git searches.
const BATCH: usize = 100;

/// The files that hold a line of the secret. That is passed on standard input, where other users cannot see it.
fn grep(git: &Git, secret: &Secret, places: &[&str]) -> Result<Vec<String>> {
    let arguments = [&["grep", "--no-color", "--no-full-name", "-l", "-z", "-F", "-f", "-"], places].concat();
    let output = git.output(&arguments, (secret.lines().join("\n") + "\n").as_bytes())?;
    if !matches!(output.status.code(), Some(0 | 1)) {
        return Err(git.failure(&arguments, &output));
    }
    Ok(String::from_utf8_lossy(&output.stdout).split_terminator('\0').map(String::from).collect())
}

fn in_repository(workspace: &Workspace, secret: &Secret, commits: &[GitId]) -> Result<BTreeSet<String>> {
    let Some(top) = Git::at(&workspace.root).ask(&["rev-parse", "--show-toplevel"])? else {
        return Ok(BTreeSet::new());
    };
    let folder = super::private(workspace).join(INCOMING);
    let incoming = names_in(&folder);
    let alternates = env::join_paths(incoming.iter().map(|name| folder.join(name))).unwrap_or_default();
    let git = Git::at(top.as_ref()).with("GIT_ALTERNATE_OBJECT_DIRECTORIES", alternates);
    let kept = git.run(&["for-each-ref", "--format=%(objectname)", "refs/daicho/trees"])?;
    let mut trees: Vec<&str> = kept.lines().chain(incoming.iter().map(String::as_str)).collect();
    let mut found = BTreeSet::new();

    let ids: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
    let show = ["rev-list", "--no-walk", "--ignore-missing", "--format=%T %s", "--stdin"];
    let shown = if ids.is_empty() { Vec::new() } else { git.feed(&show, ids.as_bytes())? };
    let shown = String::from_utf8_lossy(&shown);
    for [commit, line] in shown.lines().collect::<Vec<_>>().as_chunks::<2>().0 {
        let (tree, subject) = line.split_once(' ').unwrap_or((line, ""));
        found.extend(secret.mask(subject.as_bytes()).map(|_| format!("the subject of {commit}")));
        trees.push(tree);
    }

    let trees: Vec<&str> = BTreeSet::from_iter(trees).into_iter().collect();
    for batch in trees.chunks(BATCH) {
        found.extend(grep(&git, secret, batch)?.iter().map(|file| format!("the snapshot {file}")));
        let objects = git.run(&[&["rev-list", "--objects"], batch].concat())?;
        let named = objects.lines().filter_map(|line| line.split_once(' '));
        let named = named.filter(|(_, path)| secret.mask(path.as_bytes()).is_some());
        found.extend(named.map(|(object, _)| format!("the name of the object {object} in a snapshot")));
    }
    Ok(found)
}

/// The commits, snapshots and files of worktrees that hold the secret, also after `code` has been turned off.
pub fn leaks(workspace: &Workspace, secret: &Secret, commits: &[GitId]) -> Result<Vec<String>> {
    if commits.is_empty() && !super::private(workspace).exists() {
        return Ok(Vec::new());
    }
    let mut found = Vec::from_iter(in_repository(workspace, secret, commits)?);
    if let Some(home) = super::home::known(workspace).filter(|home| home.is_dir()) {
        // Without the index, git also searches what it ignores, such as a `.env` that `setup` has copied.
        let files = grep(&Git::at(&home), secret, &["--no-index", "--no-exclude-standard", "--", "*/*"])?;
        found.extend(files.iter().map(|file| home.join(file).display().to_string()));
    }
    Ok(found)
}

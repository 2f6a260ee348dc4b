//! Which landings a commit holds: by its id, else by its trees, else by its patch.

use super::{Commit, Repository};
use crate::Result;
use daicho_journal::GitId;
use daicho_replay::Landed;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// How many of the latest landings, and how many series of them, are compared with a commit's patch.
const RECENT: usize = 500;
const COMPARED: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    Commit,
    /// It leads from the same tree to the same tree.
    Tree,
    /// It makes the same change to another tree.
    Patch,
}

pub struct Origin<'a> {
    pub evidence: Evidence,
    /// Oldest first. There are several for a squash.
    pub landings: Vec<&'a Landed>,
}

/// The shortest series of consecutive landings from one tree to another.
fn series_between<'a>(landings: &[&'a Landed], from: &GitId, to: &GitId) -> Option<Vec<&'a Landed>> {
    let mut reached = BTreeMap::from([(from, Vec::new())]);
    for landed in landings {
        let Some(before) = reached.get(&landed.parent_tree) else { continue };
        let series = [before.as_slice(), &[*landed]].concat();
        if reached.get(&landed.tree).is_none_or(|known| series.len() <= known.len()) {
            reached.insert(&landed.tree, series);
        }
    }
    reached.remove(to).filter(|series| !series.is_empty())
}

/// The landings that have this very content.
pub(super) fn exact<'a>(landings: &[&'a Landed], commit: &Commit) -> Option<Origin<'a>> {
    // A shallow clone may lack the parent.
    let is_it = |landed: &&&Landed| {
        (&landed.commit, &landed.tree) == (&commit.id, &commit.tree)
            && commit.parent_tree.as_ref().is_none_or(|tree| *tree == landed.parent_tree)
    };
    if let Some(landed) = landings.iter().find(is_it) {
        return Some(Origin { evidence: Evidence::Commit, landings: vec![landed] });
    }
    let landings = series_between(landings, commit.parent_tree.as_ref()?, &commit.tree)?;
    Some(Origin { evidence: Evidence::Tree, landings })
}

impl Repository {
    fn paths(&self, from: &GitId, to: &GitId) -> Result<BTreeSet<String>> {
        let files = self.top.changed_files(from, to)?;
        Ok(files.into_iter().flat_map(|file| file.renamed_from.into_iter().chain([file.path])).collect())
    }

    /// A patch id that leaves out the lines round a change, which a rebase may have altered.
    fn bare_patch_id(&self, from: &GitId, to: &GitId) -> Result<String> {
        let command = ["diff-tree", "-r", "-U0", "--full-index", "--no-renames", "--no-ext-diff", "--no-textconv"];
        let patch = self.top.feed(&[&command[..], &[from.as_str(), to.as_str()]].concat(), b"")?;
        let printed = self.top.feed(&["patch-id", "--stable"], &patch)?;
        Ok(String::from_utf8_lossy(&printed).split(' ').next().unwrap_or_default().into())
    }

    /// The consecutive landings that together make the change from `from` to `to`.
    fn series_with_patch<'a>(
        &self,
        landings: &[&'a Landed],
        from: &GitId,
        to: &GitId,
    ) -> Result<Option<Vec<&'a Landed>>> {
        let (wanted, patch) = (self.paths(from, to)?, self.bare_patch_id(from, to)?);
        // A landing whose trees this repository lacks cannot be compared.
        let recent = landings[landings.len().saturating_sub(RECENT)..].iter();
        let recent: Vec<_> = recent.filter_map(|it| Some((*it, self.paths(&it.parent_tree, &it.tree).ok()?))).collect();
        let mut candidates = Vec::new();
        for (start, (first, _)) in recent.iter().enumerate().rev().filter(|(_, (_, paths))| !paths.is_disjoint(&wanted))
        {
            let (mut series, mut touched) = (Vec::<&Landed>::new(), BTreeSet::new());
            for (landed, paths) in recent[start..].iter().filter(|(it, _)| it.branch == first.branch) {
                if series.last().is_some_and(|last| last.tree != landed.parent_tree) {
                    break;
                }
                series.push(landed);
                touched.extend(paths);
                if wanted.iter().all(|path| touched.contains(path)) {
                    candidates.push((touched.len(), &first.parent_tree, &landed.tree));
                }
            }
        }
        candidates.sort_by_key(|(touched, ..)| *touched);
        for (_, from, to) in candidates.into_iter().take(COMPARED) {
            if self.bare_patch_id(from, to)? == patch {
                return Ok(series_between(landings, from, to));
            }
        }
        Ok(None)
    }

    pub(super) fn origin_among<'a>(&self, landings: &[&'a Landed], commit: &Commit) -> Result<Option<Origin<'a>>> {
        if let Some(origin) = exact(landings, commit) {
            return Ok(Some(origin));
        }
        let Some(parent_tree) = &commit.parent_tree else { return Ok(None) };
        let Some(patch) = self.top.patch_id(parent_tree, &commit.tree)? else { return Ok(None) };
        let found = match landings.iter().rfind(|landed| landed.patch.as_ref() == Some(&patch)) {
            Some(landed) => Some(vec![*landed]),
            None => self.series_with_patch(landings, parent_tree, &commit.tree)?,
        };
        Ok(found.map(|landings| Origin { evidence: Evidence::Patch, landings }))
    }

    pub fn origin<'a>(&self, landings: &'a [Landed], commit: &GitId) -> Result<Option<Origin<'a>>> {
        let Some(commit) = self.commits(&["--max-count=1", commit.as_str()])?.pop() else { return Ok(None) };
        self.origin_among(&Vec::from_iter(landings), &commit)
    }
}

//! Sorted maps in a file that only grows. A changed map shares with the old one every node that it has not changed.
//!
//! Each link holds the digest of its node. So a reader that trusts a root gets the right answer or an error, also about
//! a key that is absent, and nothing has to be synced to the disk.

use daicho_journal::digest;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// Nodes are small, as a change copies every node on the way to its key.
const LEAF_BYTES: usize = 768;
const CHILDREN: usize = 10;
const CACHED_NODES: usize = 4096;

/// A node's offset, length and digest.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Link(u64, u32, String);

/// `None` is the empty map.
pub(super) type Root = Option<Link>;
/// A key with its value in JSON, or with `None` to remove it.
pub(crate) type KeyWrite<'a> = (&'a str, Option<&'a str>);
/// Nodes in order, each with its first key.
type Children = Vec<(String, Link)>;

/// The first `limit` keys that have `prefix`, from the key `from` on.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    pub prefix: &'a str,
    pub from: &'a str,
    pub limit: usize,
}

impl Span<'_> {
    pub fn all(prefix: &str) -> Span<'_> {
        Span { prefix, from: prefix, limit: usize::MAX }
    }
}

#[derive(Deserialize)]
enum Node {
    Leaf(Vec<(String, Box<RawValue>)>),
    Branch(Children),
}

#[derive(Serialize)]
enum NewNode<'a> {
    Leaf(&'a [(&'a str, &'a RawValue)]),
    Branch(&'a [(String, Link)]),
}

/// New nodes, which are to be written at `offset`.
pub(super) struct Draft {
    pub offset: u64,
    pub bytes: Vec<u8>,
}

impl Draft {
    fn add(&mut self, first_key: &str, node: &NewNode<'_>) -> io::Result<(String, Link)> {
        let start = self.bytes.len();
        serde_json::to_writer(&mut self.bytes, node)?;
        let length = u32::try_from(self.bytes.len() - start).map_err(io::Error::other)?;
        Ok((first_key.into(), Link(self.offset + start as u64, length, digest(&self.bytes[start..]))))
    }

    /// They get about the same size, and a large value gets a leaf to itself.
    fn leaves(&mut self, mut entries: &[(&str, &RawValue)]) -> io::Result<Children> {
        let size = |(key, value): &(&str, &RawValue)| key.len() + value.get().len();
        let total: usize = entries.iter().map(size).sum();
        let (share, mut leaves) = (total / total.div_ceil(LEAF_BYTES).max(1), Vec::new());
        while let Some(first) = entries.first() {
            let mut bytes = size(first);
            let fits = |entry: &&(&str, &RawValue)| {
                let has_room = bytes < share;
                bytes += size(entry);
                has_room && bytes <= LEAF_BYTES
            };
            let (leaf, rest) = entries.split_at(1 + entries[1..].iter().take_while(fits).count());
            leaves.push(self.add(first.0, &NewNode::Leaf(leaf))?);
            entries = rest;
        }
        Ok(leaves)
    }

    /// They get about the same number of children, which keeps the tree shallow.
    fn branches(&mut self, children: &[(String, Link)]) -> io::Result<Children> {
        let share = children.len().div_ceil(children.len().div_ceil(CHILDREN).max(1)).max(1);
        children.chunks(share).map(|branch| self.add(&branch[0].0, &NewNode::Branch(branch))).collect()
    }

    fn changed_leaves(&mut self, old: &[(String, Box<RawValue>)], changes: &[KeyWrite<'_>]) -> io::Result<Children> {
        let mut entries: BTreeMap<&str, &RawValue> = old.iter().map(|(key, value)| (&**key, &**value)).collect();
        for &(key, value) in changes {
            match value {
                Some(value) => entries.insert(key, serde_json::from_str(value)?),
                None => entries.remove(key),
            };
        }
        self.leaves(&Vec::from_iter(entries))
    }
}

/// The last entry whose key is not after `key`.
fn floor<T>(entries: &[(String, T)], key: &str) -> Option<usize> {
    entries.partition_point(|(own, _)| own.as_str() <= key).checked_sub(1)
}

pub(super) struct Trees {
    pub file: File,
    /// By offset.
    cached: HashMap<u64, Arc<Node>>,
}

impl Trees {
    pub fn new(file: File) -> Trees {
        Trees { file, cached: HashMap::new() }
    }

    fn node(&mut self, Link(offset, length, expected): &Link) -> io::Result<Arc<Node>> {
        if let Some(node) = self.cached.get(offset) {
            return Ok(node.clone());
        }
        let mut bytes = vec![0; *length as usize];
        self.file.read_exact_at(&mut bytes, *offset)?;
        if digest(&bytes) != *expected {
            return Err(ErrorKind::InvalidData.into());
        }
        if self.cached.len() >= CACHED_NODES {
            self.cached.clear();
        }
        let node = Arc::new(serde_json::from_slice(&bytes)?);
        Ok(self.cached.entry(*offset).or_insert(node).clone())
    }

    /// Shows the last entry whose key is not after `key`.
    pub fn floor<T>(&mut self, root: &Root, key: &str, look: impl FnOnce(&str, &str) -> T) -> io::Result<Option<T>> {
        let Some(root) = root else { return Ok(None) };
        let mut node = self.node(root)?;
        loop {
            node = match &*node {
                Node::Leaf(entries) => {
                    return Ok(floor(entries, key).map(|at| look(&entries[at].0, entries[at].1.get())));
                }
                Node::Branch(children) => match floor(children, key) {
                    Some(at) => self.node(&children[at].1)?,
                    None => return Ok(None),
                },
            };
        }
    }

    /// The entries that are asked for, in order, without those whose key `is_hidden`.
    pub fn entries(
        &mut self,
        root: &Root,
        span: Span<'_>,
        is_hidden: &dyn Fn(&str) -> bool,
    ) -> io::Result<Vec<(String, String)>> {
        let Span { prefix, from, limit } = span;
        let (mut found, mut ahead) = (Vec::new(), Vec::from_iter(root.clone()));
        while let Some(link) = ahead.pop().filter(|_| found.len() < limit) {
            match &*self.node(&link)? {
                Node::Leaf(entries) => {
                    let is_wanted = |key: &str| key >= from && key.starts_with(prefix) && !is_hidden(key);
                    let wanted = entries.iter().filter(|(key, _)| is_wanted(key)).take(limit - found.len());
                    found.extend(wanted.map(|(key, value)| (key.clone(), value.get().into())));
                }
                Node::Branch(children) => {
                    let may_match = |(first, _): &&(String, Link)| first.as_str() < prefix || first.starts_with(prefix);
                    let from_first = children[floor(children, from).unwrap_or(0)..].iter();
                    ahead.extend(from_first.filter(may_match).map(|(_, link)| link.clone()).rev());
                }
            }
        }
        Ok(found)
    }

    /// The nodes that take this one's place: none if it is left empty, and several if it has grown.
    fn replace(&mut self, link: &Link, mut changes: &[KeyWrite<'_>], draft: &mut Draft) -> io::Result<Children> {
        let children = match &*self.node(link)? {
            Node::Leaf(entries) => return draft.changed_leaves(entries, changes),
            Node::Branch(children) => children.clone(),
        };
        let (mut children, mut replaced) = (children.into_iter().peekable(), Vec::new());
        while let Some(child) = children.next() {
            let is_own = |(key, _): &KeyWrite<'_>| children.peek().is_none_or(|(next, _)| *key < next.as_str());
            match changes.split_off(..changes.partition_point(is_own)) {
                Some([]) | None => replaced.push(child),
                Some(own) => replaced.extend(self.replace(&child.1, own, draft)?),
            }
        }
        draft.branches(&replaced)
    }

    /// The map with `changes`, which are in the order of their keys. It can be read once the draft is written.
    pub fn changed(&mut self, root: &Root, changes: &[KeyWrite<'_>], draft: &mut Draft) -> io::Result<Root> {
        let mut top = match root {
            Some(root) => self.replace(root, changes, draft)?,
            None => draft.changed_leaves(&[], changes)?,
        };
        while top.len() > 1 {
            top = draft.branches(&top)?;
        }
        Ok(top.pop().map(|(_, link)| link))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Model = BTreeMap<String, String>;

    fn key(dice: &mut fastrand::Rng) -> String {
        format!("{} {}", ["a", "ab", "b", "日"][dice.usize(..4)], dice.u32(..300))
    }

    /// A file with a map that grows, is emptied and grows again, and what each of its versions must hold.
    fn versions(dice: &mut fastrand::Rng) -> (File, Vec<(Root, Model)>) {
        let (mut trees, mut versions) = (Trees::new(tempfile::tempfile().unwrap()), vec![(None, Model::new())]);
        for round in 0..16 {
            let (root, mut model) = versions[round].clone();
            let mut changes = BTreeMap::new();
            for _ in 0..dice.usize(..200) {
                let value = format!("\"{round}{}\"", "x".repeat([0, 30, 30, 90, 1000][dice.usize(..5)]));
                changes.insert(key(dice), (dice.u8(..4) > 0).then_some(value));
            }
            if round == 12 {
                changes = model.keys().map(|key| (key.clone(), None)).collect();
            }
            model.retain(|key, _| !changes.contains_key(key));
            model.extend(changes.clone().into_iter().filter_map(|(key, value)| Some((key, value?))));
            let mut draft = Draft { offset: trees.file.metadata().unwrap().len(), bytes: Vec::new() };
            let changes = Vec::from_iter(changes.iter().map(|(key, value)| (key.as_str(), value.as_deref())));
            versions.push((trees.changed(&root, &changes, &mut draft).unwrap(), model));
            trees.file.write_all_at(&draft.bytes, draft.offset).unwrap();
        }
        (trees.file, versions)
    }

    #[test]
    fn every_version_of_a_map_stays_as_it_was() {
        let dice = &mut fastrand::Rng::with_seed(1);
        let (file, versions) = versions(dice);
        let mut trees = Trees::new(file);
        for (root, model) in versions {
            assert_eq!(trees.entries(&root, Span::all(""), &|_| false).unwrap(), Vec::from_iter(model.clone()));
            for key in (0..40).map(|_| key(dice)).chain(["", "a", "a ", "c", "日"].map(String::from)) {
                let found = trees.floor(&root, &key, |key, value| (key.to_owned(), value.to_owned())).unwrap();
                assert_eq!(found.as_ref().map(|(key, value)| (key, value)), model.range(..=key.clone()).next_back());
                let (found, wanted) =
                    (trees.entries(&root, Span::all(&key), &|_| false).unwrap(), model.range(key.clone()..));
                let wanted = wanted.take_while(|(own, _)| own.starts_with(&key));
                assert!(found.iter().map(|(key, value)| (key, value)).eq(wanted), "{key}");
                let (prefix, is_hidden) = (key.split(' ').next().unwrap(), |key: &str| key.ends_with('1'));
                let found = trees.entries(&root, Span { prefix, from: &key, limit: 9 }, &is_hidden).unwrap();
                let wanted = model.range(key.clone()..).filter(|(own, _)| own.starts_with(prefix) && !is_hidden(own));
                assert!(found.iter().map(|(key, value)| (key, value)).eq(wanted.take(9)), "{key}");
            }
        }
    }

    #[test]
    fn a_changed_bit_gives_an_error_or_the_right_answer() {
        let dice = &mut fastrand::Rng::with_seed(2);
        let ((file, versions), mut errors) = (versions(dice), 0);
        let (root, model) = &versions[2];
        for at in (0..40).map(|_| dice.u64(..root.as_ref().unwrap().0)) {
            let mut byte = [0];
            file.read_exact_at(&mut byte, at).unwrap();
            file.write_all_at(&[byte[0] ^ 1], at).unwrap();
            match Trees::new(file.try_clone().unwrap()).entries(root, Span::all(""), &|_| false) {
                Ok(found) => assert_eq!(found, Vec::from_iter(model.clone())),
                Err(_) => errors += 1,
            }
            file.write_all_at(&byte, at).unwrap();
        }
        assert!(errors > 10);
    }
}

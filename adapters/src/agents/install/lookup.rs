//! How a CLI finds its standing instructions, and so where daicho's have to stand to be read.

use super::instructions::ROLES;
use crate::agents::{CliProfile, Profiles, locations};
use crate::sys::limits;
use crate::sys::marked_block::Block;
use crate::workspace::config::Catalog;
use serde::Deserialize;
use std::collections::BTreeSet;
use std::path::Path;

/// What a worktree's file gets. It has a name of its own, so the blocks that the project has committed stay as they are.
pub(super) const WORKTREE: Block<'static> = Block("worktree");
/// Leads to the instructions that a file of daicho's making would hide.
pub(super) const IMPORT: Block<'static> = Block("import");

/// The `instruction_lookup` key of a profile. A CLI looks in each folder from the repository's top down to its own.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Lookup {
    /// The first of these that exists is read in place of `instructions`.
    pub overrides: Vec<String>,
    /// It is read only while there is no `instructions` file.
    fallback: Option<String>,
    /// The line that includes `{file}`.
    import: Option<String>,
    /// How many bytes are read, of all those files together.
    limit: Option<usize>,
}

/// The project's blocks, in the order in which they are written.
pub(super) fn blocks() -> Vec<Block<'static>> {
    [IMPORT].into_iter().chain(ROLES.map(|role| Block(role.as_str()))).collect()
}

fn bytes_of(place: &Path) -> Vec<u8> {
    limits::read_file(place, limits::TEXT).unwrap_or_default()
}

/// An instruction file without daicho's blocks.
pub(crate) fn own_text(bytes: &[u8]) -> Vec<u8> {
    blocks().iter().fold(WORKTREE.remove(bytes), |text, block| block.remove(&text)).trim_ascii().to_vec()
}

fn has_own_text(place: &Path) -> bool {
    !own_text(&bytes_of(place)).is_empty()
}

/// The names of the files that any CLI reads its instructions from.
pub(crate) fn files(profiles: &Profiles) -> BTreeSet<&String> {
    let known = profiles.iter().flat_map(|(_, it)| it.instruction_lookup.overrides.iter().chain([&it.instructions]));
    known.filter(|file| !file.is_empty()).collect()
}

/// The file that a CLI reads when it starts in some folder.
#[derive(Clone)]
pub(crate) struct Source {
    /// From that folder.
    pub file: String,
    /// How many of its bytes are read.
    pub room: usize,
    /// The text that leads to the team's own instructions, if `file` hides them.
    pub import: Option<String>,
}

impl Source {
    pub fn of(profile: &CliProfile, folder: &Path, catalog: Catalog, language: &str) -> Source {
        let Lookup { overrides, fallback, import, limit } = &profile.instruction_lookup;
        let file_in =
            |at: &Path| overrides.iter().find(|file| at.join(file).is_file()).unwrap_or(&profile.instructions);
        let top = locations::top_of(folder);
        let chain = Vec::from_iter(folder.ancestors().take_while(|at| at.starts_with(top)));
        let size = |at: &&Path| at.join(file_in(at)).metadata().map_or(0, |file| file.len() as usize);
        let file = file_in(folder).clone();
        // A team that has written such a file itself has chosen what is read. An import that it has stays, though.
        let is_hiding = || {
            IMPORT.end_in(&bytes_of(&folder.join(&file))).is_some()
                || !chain.iter().any(|at| has_own_text(&at.join(file_in(at))))
        };
        let line = |(depth, at): (usize, &&Path)| {
            let hidden = fallback.as_ref().filter(|hidden| has_own_text(&at.join(hidden)) && is_hiding())?;
            let path = "../".repeat(depth) + hidden;
            Some(match import {
                // Claude Code stops at a dialog before it imports a file from outside its folder.
                Some(import) if depth == 0 => import.replace("{file}", &path),
                _ => catalog.phrases.say(language, "guide-also-read", &[("file", &path)]),
            })
        };
        let lines = Vec::from_iter(chain.iter().enumerate().filter_map(line));
        Source {
            room: limit.map_or(usize::MAX, |limit| limit.saturating_sub(chain.iter().skip(1).map(size).sum())),
            import: (!lines.is_empty()).then(|| lines.join("\n")),
            file,
        }
    }
}

/// Whether one of `blocks` ends after the first `room` bytes.
pub(super) fn is_cut(text: &[u8], blocks: &[Block<'_>], room: usize) -> bool {
    blocks.iter().any(|block| block.end_in(text).is_some_and(|end| end > room))
}

/// `text` with `blocks` at its top, if they would be cut off where they are.
pub(super) fn fit(text: Vec<u8>, blocks: &[Block<'_>], room: usize) -> Vec<u8> {
    if is_cut(&text, blocks, room) { blocks.iter().rev().fold(text, |text, block| block.lift(&text)) } else { text }
}

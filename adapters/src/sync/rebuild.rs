//! Renders the files from the events alone, to compare them with what is there.

use super::Snapshot;
use crate::dialects::{self, Kind};
use crate::{Result, Workspace};
use daicho_projections::team::roster;
use daicho_projections::{Phrases, Slot, State};

#[derive(Debug, PartialEq)]
pub enum Difference {
    /// A key of the stored state.
    State(String),
    Missing(String),
    Changed(String),
}

/// Visits each file with its bytes, and whether those are only daicho's block of it.
pub(super) fn each_file(
    state: &State<'_>,
    phrases: Phrases,
    mut visit: impl FnMut(String, Vec<u8>, bool) -> Result<()>,
) -> Result<()> {
    let team = roster::team(state);
    for path in dialects::projected_paths(state, &team) {
        if let Some(bytes) = dialects::project(state, &team, phrases, &path) {
            let is_block = Kind::of(&team, &path) == Kind::Slot(Slot::Board);
            visit(path, bytes, is_block)?;
        }
    }
    Ok(())
}

/// Where the stored state or the files differ from a replay. It changes nothing.
pub fn check(workspace: &Workspace) -> Result<Vec<Difference>> {
    let mut differences = Vec::new();
    let (compared, keys) = workspace.engine.replay_and_compare(|state, _| {
        let team = roster::team(state);
        each_file(state, workspace.engine.phrases(), |path, bytes, is_block| {
            if dialects::family_of(&team, &path).is_none() {
                return Ok(());
            }
            match Snapshot::of(&workspace.root.join(&path))? {
                None => differences.push(Difference::Missing(path)),
                Some(seen) => {
                    let wanted = if is_block { dialects::BOARD.merge(&seen.bytes, &bytes) } else { bytes };
                    differences.extend((seen.bytes != wanted).then_some(Difference::Changed(path)));
                }
            }
            Ok(())
        })
    })?;
    compared?;
    differences.extend(keys.into_iter().map(Difference::State));
    Ok(differences)
}

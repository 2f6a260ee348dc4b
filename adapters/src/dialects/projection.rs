//! From the state to a file's bytes. What an agent wrote stands as written until a later event changes it.

use super::{Dialect, family_of, path, slots};
use daicho_journal::{Seq, Team};
use daicho_projections::intake::captures;
use daicho_projections::queries::changes::touched;
use daicho_projections::{Phrases, Slot, State, Zone};
use std::collections::BTreeSet;

/// What a renderer works from.
pub(crate) struct View<'a> {
    pub state: &'a State<'a>,
    pub team: &'a Team,
    pub zone: Zone,
    pub phrases: Phrases,
}

/// What [`project`] gave for a path when the journal ended at `head`.
#[derive(Clone, Copy)]
pub(crate) struct Rendering<'a> {
    pub bytes: &'a [u8],
    pub head: Seq,
}

impl View<'_> {
    /// The last version of a file that the journal captured.
    pub fn as_saved(&self, path: &str) -> Option<Vec<u8>> {
        let file = captures::get(self.state, path)?;
        file.broken.or(file.accepted).map(|capture| captures::bytes(self.state, capture.seq))
    }
}

/// A restored journal is input too, so a path that it gives is not trusted to stay inside the workspace.
pub(super) fn is_below(folder: &str, path: &str) -> bool {
    path.starts_with(&format!("{folder}/")) && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

pub(super) fn captured_below(state: &State<'_>, folder: &str) -> Vec<String> {
    captures::below(state, folder).into_iter().map(|file| file.path).filter(|path| is_below(folder, path)).collect()
}

/// Every path that [`project`] may have something for.
pub(crate) fn projected_paths(state: &State<'_>, team: &Team) -> BTreeSet<String> {
    let of_slots = slots(team).into_iter().chain([Slot::Board]).filter_map(|slot| path(team, &slot));
    of_slots.chain(Dialect::of(team).families().flat_map(|family| family.projected_paths(state, team))).collect()
}

/// What belongs at a path, if anything does. For the dashboard, that is daicho's block.
pub(crate) fn project(state: &State<'_>, team: &Team, phrases: Phrases, path: &str) -> Option<Vec<u8>> {
    let view = View { state, team, zone: Zone::of(team), phrases };
    match family_of(team, path) {
        Some(family) => family.project(&view, path),
        None => view.as_saved(path),
    }
}

/// The same as [`project`], if adding to an earlier result gives that. Its cost does not depend on the file's length.
pub(crate) fn extend(
    state: &State<'_>,
    team: &Team,
    phrases: Phrases,
    path: &str,
    earlier: Rendering<'_>,
) -> Option<Vec<u8>> {
    let view = View { state, team, zone: Zone::of(team), phrases };
    let addition = family_of(team, path)?.addition(&view, path, earlier)?;
    // A new configuration or a redaction can change any line.
    let is_as_then = |slot| touched(state, &slot).is_none_or(|touch| touch.changed.0 <= earlier.head);
    (is_as_then(Slot::Team) && is_as_then(Slot::Texts)).then(|| [earlier.bytes, &addition].concat())
}

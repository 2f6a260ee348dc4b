//! The bytes that agents saved, by path.

use crate::kernel::stamp::{Origin, Stamp};
use crate::kernel::state::{State, Stored};
use daicho_journal::{Content, Event, Fact, Seq, Version};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Capture {
    pub seq: Seq,
    /// Found by `init`.
    pub adopted: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Captured {
    pub path: String,
    /// The latest version that was read and not rejected.
    pub accepted: Option<Capture>,
    /// The latest version, when that could not be read.
    pub broken: Option<Capture>,
    /// What a rejection goes back to.
    previous: Option<Capture>,
    /// The latest save, whatever became of it.
    saved: Seq,
}

impl Stored for Captured {
    const TABLE: &str = "file";
}

pub fn get(state: &State<'_>, path: &str) -> Option<Captured> {
    state.get(path)
}

/// The latest event that let go of any file.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct LastRemoval(Seq);

impl Stored for LastRemoval {
    const TABLE: &str = "removal";
}

/// The latest save of a path, or 0. `None` if it is broken, or may not have been the latest one at `seq`.
pub fn settled_at(state: &State<'_>, path: &str, seq: Seq) -> Option<Seq> {
    let (file, removal) = (get(state, path).unwrap_or_default(), state.get("").map(|LastRemoval(last)| last));
    (file.broken.is_none() && file.saved.max(removal.unwrap_or_default()) <= seq).then_some(file.saved)
}

pub fn all(state: &State<'_>) -> Vec<Captured> {
    state.scan("")
}

/// Those whose path starts with `prefix`.
pub fn below(state: &State<'_>, prefix: &str) -> Vec<Captured> {
    state.scan(prefix)
}

/// What a capture saved. If its pieces do not fit, the read fails, as a file must not be written from them.
pub fn bytes(state: &State<'_>, capture: Seq) -> Vec<u8> {
    let version = Version::read(capture, |seq| state.content(seq));
    version.map(|version| version.bytes).unwrap_or_else(|| {
        state.report_damage(&format!("the pieces of event {capture}"));
        Vec::new()
    })
}

/// The event that captures a save. A large file is stored as a patch of the version that it was edited from.
pub(super) fn event(state: &State<'_>, path: &str, bytes: &[u8], readable: bool) -> (Fact, Content) {
    let content = Version::store(bytes, || {
        let file = get(state, path)?;
        Version::read(file.broken.or(file.accepted)?.seq, |seq| state.content(seq))
    });
    let path = path.to_owned();
    let is_whole = content.pieces.is_empty();
    (if is_whole { Fact::FileCaptured { path, readable } } else { Fact::FilePatched { path, readable } }, content)
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    match &event.fact {
        Fact::FileCaptured { path, readable } | Fact::FilePatched { path, readable } => {
            state.upsert(path, |file: &mut Captured| {
                let capture = Some(Capture { seq: event.seq, adopted: Stamp::of(event).origin == Origin::Import });
                file.path.clone_from(path);
                (file.previous, file.saved) = (file.accepted, event.seq);
                (file.accepted, file.broken) = if *readable { (capture, None) } else { (file.accepted, capture) };
            })
        }
        Fact::FileRejected { path } => state.change(path, |file: &mut Captured| file.accepted = file.previous),
        Fact::FileRemoved { path } => {
            state.remove::<Captured>(path);
            state.put("", &LastRemoval(event.seq));
        }
        _ => {}
    }
}

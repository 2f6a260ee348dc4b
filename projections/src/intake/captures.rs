//! The bytes that agents saved, by path.

use crate::kernel::stamp::{Origin, Stamp};
use crate::kernel::state::{State, Stored};
use daicho_journal::{Event, Fact, Seq};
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
}

impl Stored for Captured {
    const TABLE: &str = "file";
}

pub fn get(state: &State<'_>, path: &str) -> Option<Captured> {
    state.get(path)
}

pub fn all(state: &State<'_>) -> Vec<Captured> {
    state.scan("")
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    match &event.fact {
        Fact::FileCaptured { path, readable } => state.upsert(path, |file: &mut Captured| {
            let capture = Some(Capture { seq: event.seq, adopted: Stamp::of(event).origin == Origin::Import });
            file.path.clone_from(path);
            file.previous = file.accepted;
            (file.accepted, file.broken) = if *readable { (capture, None) } else { (file.accepted, capture) };
        }),
        Fact::FileRejected { path } => state.change(path, |file: &mut Captured| file.accepted = file.previous),
        Fact::FileRemoved { path } => state.remove::<Captured>(path),
        _ => {}
    }
}

//! `report --html`: the audit page as one file.

use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::view::View;
use crate::output::terminal::{self, count};
use crate::web::{self, snapshot::Snapshot};
use daicho_adapters::sys::atomic_write;
use daicho_journal::Seq;
use serde::Serialize;
use std::io::{self, Read};
use std::path::Path;

#[derive(Serialize)]
struct ReportView {
    path: String,
    events: usize,
    head: Seq,
    verified: bool,
    #[serde(skip)]
    is_whole: bool,
}

impl View for ReportView {
    fn text(&self) -> String {
        let (ReportView { path, head, .. }, events) = (self, count(self.events, "event"));
        if self.is_whole {
            format!("wrote {path}, with all {events}")
        } else {
            format!("wrote {path}, with the latest {events} of {head}; `--last N` sets how many")
        }
    }
}

/// Only the owner may read the page, as only the owner may read the journal.
fn write(path: &Path, html: &str) -> io::Result<()> {
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let is_page = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("html") || ending == "htm")
        || std::fs::File::open(path).and_then(|file| io::read_to_string(file.take(15))).is_ok_and(|start| {
            "<!doctype html>".starts_with(&start.to_lowercase()) && !path.to_string_lossy().contains("journal.db")
        });
    if path.exists() && !is_page {
        return Err(io::Error::other("it exists and is no web page, so it is left alone"));
    }
    // A missing folder is likely a typo, so it is not created.
    std::path::absolute(path)?.parent().unwrap_or(path).metadata()?;
    atomic_write::write(path, html.as_bytes(), Some(atomic_write::OWNER_ONLY)).map_err(io::Error::other)
}

pub fn run(context: &mut Context<'_>, file: &Path, last: u64) -> Result<()> {
    let snapshot = Snapshot::of(&context.workspace()?, last)?;
    let html = web::document(Some(&snapshot))?.html;
    let verified = snapshot.pulse.proof.as_ref().is_some_and(|proof| proof.head.is_some());
    if !verified {
        terminal::warn("the journal does not verify, and the page says so; see `daicho verify`");
    }
    if file == Path::new("-") {
        return context.write_raw(html.as_bytes());
    }
    let path = file.display().to_string();
    write(file, &html).map_err(|error| {
        let hint = "name a file in a folder that exists and can be written, or `-` for standard output";
        CommandError::failed("io", format!("{path} cannot be written: {error}"), hint)
    })?;
    let head = snapshot.pulse.head.map(|head| head.seq).unwrap_or_default();
    let (events, is_whole) = (snapshot.events.len(), snapshot.floor == Seq::default());
    context.print(&ReportView { path, events, head, verified, is_whole })
}

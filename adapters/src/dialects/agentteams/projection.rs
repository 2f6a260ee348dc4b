//! The bytes of a task file and of the index.

use super::index::render_index;
use super::read::load;
use super::write::{patch, render};
use super::{path_of, task_at};
use crate::dialects::projection::{View, captured_bytes};
use crate::dialects::yaml::{self, Lists, emit};
use daicho_projections::intake::captures::Captured;
use daicho_projections::queries::changes::touched;
use daicho_projections::work::metadata;
use daicho_projections::{Shelf, Slot};

pub(super) fn project_sheet(view: &View<'_>, path: &str, file: &Captured) -> Option<Vec<u8>> {
    let saved = file.accepted.map(|capture| (capture, captured_bytes(view.state, capture.seq)));
    let Some(task) = task_at(view.state, path) else { return saved.map(|(_, bytes)| bytes) };
    if path_of(view.state, &task).as_deref() != Some(path) {
        // The task has moved to another file, or this one never was its own.
        return saved.filter(|_| metadata::filed_at(view.state, path).is_none()).map(|(_, bytes)| bytes);
    }
    let is_untouched = touched(view.state, &Slot::Item(Shelf::Task, task.id.to_string())).is_none();
    let mut document = None;
    if let Some((capture, bytes)) = saved {
        let written = load(&bytes).documents.pop();
        document = written.clone().and_then(|mut document| patch(view, &task, &mut document).then_some(document));
        if (capture.adopted && is_untouched) || (document.is_some() && document == written) {
            return Some(bytes);
        }
    }
    Some(emit(&document.unwrap_or_else(|| render(view, &task)), Lists::Indented).into_bytes())
}

pub(super) fn project_index(view: &View<'_>, file: &Captured) -> Option<Vec<u8>> {
    let capture = file.broken.or(file.accepted);
    let saved = capture.map(|capture| captured_bytes(view.state, capture.seq));
    if touched(view.state, &Slot::Board).is_none() && capture.is_none_or(|capture| capture.adopted) {
        return saved;
    }
    let written = saved.and_then(|bytes| yaml::parse(&bytes).documents.pop());
    Some(emit(&render_index(view, written.as_ref()), Lists::Indented).into_bytes())
}

//! The bytes of a task file and of the index.

use super::index::render_index;
use super::read::load;
use super::write::{patch, render};
use super::{line_form, path_of, task_at};
use crate::dialects::projection::View;
use crate::dialects::yaml::{self, Lists, emit};
use daicho_projections::intake::captures::{self, Capture, Captured};
use daicho_projections::queries::changes::touched;
use daicho_projections::work::metadata;
use daicho_projections::{Shelf, Slot};

pub(super) fn project_sheet(view: &View<'_>, path: &str, file: &Captured) -> Option<Vec<u8>> {
    let with_bytes = |capture: Capture| (capture, captures::bytes(view.state, capture.seq));
    let saved = file.accepted.map(with_bytes);
    let Some(task) = task_at(view.state, path) else { return saved.map(|(_, bytes)| bytes) };
    if path_of(view.state, &task).as_deref() != Some(path) {
        // The task has moved to another file, or this one never was its own.
        return saved.filter(|_| metadata::filed_at(view.state, path).is_none()).map(|(_, bytes)| bytes);
    }
    let is_untouched = touched(view.state, &Slot::Item(Shelf::Task, task.id.to_string())).is_none();
    // A task that has left the archive keeps the comments and the keys that its file had there.
    let archived = metadata::get(view.state, &task.id).file.filter(|filed| filed != path);
    let archived = archived.and_then(|filed| captures::get(view.state, &filed)?.accepted);
    if let Some((capture, bytes)) = archived.map(with_bytes).or(saved) {
        if capture.adopted && is_untouched {
            return Some(bytes);
        }
        let written = load(&bytes).documents;
        if let Some(mut document) = written.last().cloned()
            && patch(view, &task, &mut document)
        {
            let is_current = written.last() == Some(&document);
            return Some(if is_current { bytes } else { line_form::rewrite(&bytes, &written, &document) });
        }
    }
    Some(emit(&render(view, &task), Lists::Indented).into_bytes())
}

pub(super) fn project_index(view: &View<'_>, file: &Captured) -> Option<Vec<u8>> {
    let capture = file.broken.or(file.accepted);
    let saved = capture.map(|capture| captures::bytes(view.state, capture.seq));
    if touched(view.state, &Slot::Board).is_none() && capture.is_none_or(|capture| capture.adopted) {
        return saved;
    }
    let saved = saved.unwrap_or_default();
    let yaml::Parsed { documents, error, .. } = yaml::parse(&saved);
    let index = render_index(view, documents.last());
    Some(line_form::rewrite(&saved, if error.is_none() { &documents } else { &[] }, &index))
}

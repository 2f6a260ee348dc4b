//! AgentTeams' `.codex/states/`: a file for each task, and an index of them.

mod check;
mod current;
mod index;
mod line_form;
mod projection;
mod read;
mod references;
mod write;

use super::check::{CheckedFile, Remarks};
use super::yaml::{self, Node};
use super::{FileFamily, Kind, Reading, View, YAML};
use crate::Result;
use crate::sys::listing::files_in;
use daicho_journal::Team;
use daicho_projections::intake::captures;
use daicho_projections::work::metadata::{self, TaskMetadata};
use daicho_projections::work::tasks::{self, Task};
use daicho_projections::{Shelf, State};
use read::{load, sheet};
use std::path::Path;

const FOLDER: &str = ".codex/states";
const INDEX: &str = ".codex/states/_index.yaml";

/// The validator wants an assignee where daicho has none.
const UNASSIGNED: &str = "unassigned";

const TOP_KEYS: [&str; 13] = [
    "id",
    "title",
    "owner",
    "assignee",
    "status",
    "target_stack",
    "depends_on",
    "adr_refs",
    "local_flags",
    "warnings",
    "handoffs",
    "notes",
    "updated_at",
];
pub const STACK_KEYS: [&str; 3] = ["language", "framework", "infra"];
const FLAGS: [&str; 7] = [
    "major_decision_required",
    "documentation_sync_required",
    "tech_specialist_required",
    "qa_review_required",
    "research_track_enabled",
    "backend_security_required",
    "ux_review_required",
];
const WARNING_KEYS: [&str; 11] = [
    "id",
    "level",
    "code",
    "detected_by",
    "source_role",
    "target_role",
    "detected_at",
    "summary",
    "status",
    "resolution_task_ids",
    "updated_at",
];
const HANDOFF_KEYS: [&str; 4] = ["from", "to", "at", "memo"];
const STATUSES: [&str; 5] = ["todo", "in_progress", "in_review", "blocked", "done"];

fn number_of_name(file_name: &str) -> Option<u32> {
    file_name.strip_prefix("TASK-")?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// The number in a task file's name, if the path is one.
fn number_in(path: &str) -> Option<u32> {
    number_of_name(path.strip_prefix(FOLDER)?.rsplit('/').next()?)
}

fn number_of_id(id: &str) -> Option<u32> {
    id.strip_prefix("T-")?.parse().ok()
}

fn is_archived(path: &str) -> bool {
    path.contains("/archive/")
}

/// Where a task's file is: where it was found, or else a name made of its number and its first title. Reopening a
/// task takes it out of the archive.
fn path_of(state: &State<'_>, task: &Task) -> Option<String> {
    let TaskMetadata { file, is_reopened, .. } = metadata::get(state, &task.id);
    file.filter(|path| !(is_reopened && is_archived(path))).or_else(|| {
        let number = number_of_id(task.id.name())?;
        let title = state.content(task.created).headline().to_ascii_lowercase();
        let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| (1..=20).contains(&word.len()));
        let slug = words.take(6).collect::<Vec<_>>().join("-");
        Some(format!("{FOLDER}/TASK-{number:05}-{}.yaml", if slug.is_empty() { "task" } else { &slug }))
    })
}

/// The task that a path is or was the file of.
fn task_at(state: &State<'_>, path: &str) -> Option<Task> {
    let by_number = || {
        let mut named = tasks::named(state, &format!("T-{}", number_in(path)?));
        named.pop().filter(|_| named.is_empty())
    };
    metadata::filed_at(state, path).and_then(|id| tasks::get(state, &id)).or_else(by_number)
}

pub(super) struct AgentTeams;

impl FileFamily for AgentTeams {
    fn folder(&self) -> &'static str {
        FOLDER
    }

    fn kind(&self, _: &Team, path: &str) -> Option<Kind> {
        match path {
            INDEX => Some(Kind::SheetIndex),
            _ if number_in(path).is_some() => Some(Kind::Sheet),
            _ => path.starts_with(FOLDER).then_some(Kind::Other),
        }
    }

    fn all_files(&self, root: &Path) -> Vec<String> {
        files_in(root, FOLDER, YAML)
    }

    fn read(&self, team: &Team, path: &str, bytes: &[u8], reading: &mut Reading) {
        if self.kind(team, path) != Some(Kind::Sheet) {
            return reading.finish(yaml::parse(bytes));
        }
        let parsed = load(bytes);
        if let Some(document) = parsed.documents.last() {
            read::read(reading, path, document);
        }
        reading.finish(parsed);
    }

    fn project(&self, view: &View<'_>, path: &str) -> Option<Vec<u8>> {
        let file = captures::get(view.state, path).unwrap_or_default();
        match self.kind(view.team, path)? {
            Kind::Sheet if file.broken.is_none() && !is_archived(path) => projection::project_sheet(view, path, &file),
            Kind::SheetIndex => projection::project_index(view, &file),
            _ => view.as_saved(path),
        }
    }

    fn projected_paths(&self, state: &State<'_>, _: &Team) -> Vec<String> {
        let sheets = tasks::all(state).into_iter().filter_map(|task| path_of(state, &task));
        let sheets = sheets.filter(|path| super::projection::is_below(FOLDER, path));
        sheets.chain([INDEX.into()]).chain(super::projection::captured_below(state, FOLDER)).collect()
    }

    fn check(&self, file: &CheckedFile<'_>, remarks: &mut Remarks) -> Result<bool> {
        let error = file.error.clone();
        let is_task =
            file.name.to_uppercase().starts_with("TASK-") || file.has_key("local_flags") || file.has_key("handoffs");
        if file.name == "_index.yaml" {
            error.into_iter().for_each(|error| remarks.finding(error));
            check::index(remarks, file.path, &yaml::parse(file.bytes).documents.pop().unwrap_or_else(Node::null));
        } else if is_task && !file.looks_like_playbook {
            check::check(remarks, &file.team("agentteams")?, file.path, load(file.bytes), error);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn is_found_in(&self, root: &Path) -> bool {
        root.join(FOLDER).exists()
    }

    fn open_work_files(&self, _: &Path, state: &State<'_>) -> Vec<String> {
        current::files(state)
    }

    fn growing_folders(&self) -> &'static [(&'static str, &'static [&'static str])] {
        &[(FOLDER, YAML)]
    }

    fn keeps_finished_work(&self) -> bool {
        true
    }

    fn is_finished(&self, state: &State<'_>, path: &str) -> bool {
        current::is_accounted_for(state, path)
    }

    fn item_paths(&self, state: &State<'_>, shelf: Shelf, id: &str) -> Vec<String> {
        if shelf != Shelf::Task {
            return Vec::new();
        }
        let task = id.parse().ok().and_then(|id| tasks::get(state, &id));
        task.and_then(|task| path_of(state, &task)).into_iter().chain([INDEX.into()]).collect()
    }
}

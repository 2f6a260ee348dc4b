//! AgentTeams' `.codex/states/`: a file for each task, and an index of them.

mod index;
mod read;
mod write;

pub(super) use index::render_index;
pub(super) use read::read;
pub(crate) use read::{load, sheet};
pub(super) use write::{patch, render};

use daicho_projections::tasks::{self, Task};
use daicho_projections::{State, dossiers};

pub(crate) const FOLDER: &str = ".codex/states";
pub(crate) const INDEX: &str = ".codex/states/_index.yaml";

/// The validator wants an assignee where daicho has none.
pub(crate) const UNASSIGNED: &str = "unassigned";

pub(crate) const TOP_KEYS: [&str; 13] = [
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
pub(crate) const FLAGS: [&str; 7] = [
    "major_decision_required",
    "documentation_sync_required",
    "tech_specialist_required",
    "qa_review_required",
    "research_track_enabled",
    "backend_security_required",
    "ux_review_required",
];
pub(crate) const WARNING_KEYS: [&str; 11] = [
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
pub(crate) const HANDOFF_KEYS: [&str; 4] = ["from", "to", "at", "memo"];
pub(crate) const STATUSES: [&str; 5] = ["todo", "in_progress", "in_review", "blocked", "done"];

pub(crate) fn number_of_name(file_name: &str) -> Option<u32> {
    file_name.strip_prefix("TASK-")?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// The number in a task file's name, if the path is one.
pub(super) fn number_in(path: &str) -> Option<u32> {
    number_of_name(path.strip_prefix(FOLDER)?.rsplit('/').next()?)
}

pub(crate) fn number_of_id(id: &str) -> Option<u32> {
    id.strip_prefix("T-")?.parse().ok()
}

pub(super) fn is_archived(path: &str) -> bool {
    path.contains("/archive/")
}

/// Where a task's file is: where it was found, or else a name made of its number and its first title.
pub(super) fn path_of(state: &State<'_>, task: &Task) -> Option<String> {
    dossiers::get(state, &task.id).file.or_else(|| {
        let number = number_of_id(task.id.name())?;
        let title = state.content(task.created).headline().to_ascii_lowercase();
        let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| (1..=20).contains(&word.len()));
        let slug = words.take(6).collect::<Vec<_>>().join("-");
        Some(format!("{FOLDER}/TASK-{number:05}-{}.yaml", if slug.is_empty() { "task" } else { &slug }))
    })
}

/// The task that a path is or was the file of.
pub(super) fn task_at(state: &State<'_>, path: &str) -> Option<Task> {
    let by_number = || tasks::find(state, &format!("T-{}", number_in(path)?), None).ok();
    dossiers::filed_at(state, path).and_then(|id| tasks::get(state, &id)).or_else(by_number)
}

//! The files under `queue/`, and the dashboard: one file for each slot. Three dialects share them.

mod check;
mod dashboard;
mod inbox;
mod paths;
mod projection;
mod reading;
mod report;
mod report_file;
mod response;
mod review;
mod runs;
mod status;
mod task;

pub(crate) use paths::{QUEUE, is_shared_list};
pub use report_file::{ReportFile, read_report};
pub use response::unmatched_response;
pub use review::read_plan;
pub use runs::request_fields;

use super::check::{CheckedFile, Remarks};
use super::{FileFamily, Kind, Reading, Rendering, View, YAML, yaml};
use crate::Result;
use crate::sys::limits;
use crate::sys::listing::{files_except, files_in};
use crate::workspace::config::role_named;
use daicho_journal::{AgentId, Team};
use daicho_projections::intake::captures;
use daicho_projections::{Slot, State};
use paths::{ARCHIVE, REPORTS, RUN_ARCHIVE, agent_in};
use std::path::Path;

/// Whose keys the requests, tasks and reports have, and whose sections the dashboard has.
#[derive(Clone, Copy, PartialEq)]
enum Schema {
    Bank,
    Shogun,
}

pub(super) struct Queue {
    schema: Schema,
    runs_file: Option<&'static str>,
    /// Whether the team had its own launcher and files before daicho.
    is_adopted: bool,
    has_dashboard: bool,
    has_inboxes: bool,
    /// Without review files, the reviewer has a task file and a report as a worker does.
    has_review_files: bool,
    roster_file: Option<&'static str>,
    /// Whether a project has such a team, given its top folder and its files under `queue/`.
    is_found: fn(&Path, &[String]) -> bool,
}

/// shogun's inbox, task and report files with BANK's review files.
pub(super) const TEAM: Queue = Queue {
    schema: Schema::Shogun,
    runs_file: None,
    is_adopted: false,
    has_dashboard: false,
    has_inboxes: true,
    has_review_files: true,
    roster_file: None,
    is_found: |root, _| ["queue/review", "queue/inbox"].iter().all(|path| root.join(path).exists()),
};

pub(super) const BANK: Queue = Queue {
    schema: Schema::Bank,
    runs_file: Some("queue/manager_to_senior.yaml"),
    is_adopted: true,
    has_dashboard: true,
    has_inboxes: false,
    has_review_files: true,
    roster_file: Some("config/settings.yaml"),
    is_found: |root, files| {
        let signs = ["queue/review", "queue/manager_to_senior.yaml", "templates/senior_submit_plan.sh"];
        signs.iter().any(|path| root.join(path).exists()) || files.iter().any(|path| path.contains("/junior"))
    },
};

pub(super) const SHOGUN: Queue = Queue {
    schema: Schema::Shogun,
    runs_file: Some("queue/shogun_to_karo.yaml"),
    is_adopted: true,
    has_dashboard: true,
    has_inboxes: true,
    has_review_files: false,
    roster_file: Some("config/settings.yaml"),
    is_found: |root, files| {
        root.join("scripts/inbox_write.sh").exists()
            || files.iter().any(|path| path.contains("shogun_to_karo") || agent_with_file(root, path).is_some())
    },
};

/// The agent that a file is named after, unless it holds nothing that a team writes, and so is the project's own.
fn agent_with_file(root: &Path, path: &str) -> Option<AgentId> {
    const KEYS: [&str; 6] = ["task:", "task_id:", "tasks:", "messages:", "worker_id:", "parent_cmd:"];
    let is_teams = |name: &AgentId| {
        let text = yaml::text(&limits::read_file(&root.join(path), limits::FILE).unwrap_or_default());
        role_named(name.as_str()).is_some()
            || path.contains("_report_cmd_")
            || text.lines().any(|line| KEYS.iter().any(|key| line.trim_start().starts_with(key)))
    };
    agent_in(path).filter(is_teams)
}

impl FileFamily for Queue {
    fn folder(&self) -> &'static str {
        QUEUE
    }

    fn kind(&self, team: &Team, path: &str) -> Option<Kind> {
        paths::kind(self, team, path)
    }

    fn all_files(&self, root: &Path) -> Vec<String> {
        // Metrics are not history.
        files_except(root, QUEUE, YAML, Some("queue/metrics"))
    }

    fn read(&self, team: &Team, path: &str, bytes: &[u8], reading: &mut Reading) {
        reading::read(self.schema, team, &self.kind(team, path).unwrap_or(Kind::Other), path, bytes, reading);
    }

    fn project(&self, view: &View<'_>, path: &str) -> Option<Vec<u8>> {
        match self.kind(view.team, path)? {
            Kind::Slot(slot) => projection::project(self, view, &slot, path),
            _ => view.as_saved(path),
        }
    }

    fn addition(&self, view: &View<'_>, path: &str, earlier: Rendering<'_>) -> Option<Vec<u8>> {
        let Kind::Slot(Slot::Inbox(agent)) = self.kind(view.team, path)? else { return None };
        let saved = captures::settled_at(view.state, path, earlier.head)?;
        inbox::addition(view, &agent, saved, earlier).map(String::into_bytes)
    }

    fn projected_paths(&self, state: &State<'_>, _: &Team) -> Vec<String> {
        super::projection::captured_below(state, QUEUE)
    }

    fn check(&self, file: &CheckedFile<'_>, remarks: &mut Remarks) -> Result<bool> {
        check::check(file, remarks)
    }

    fn is_found_in(&self, root: &Path) -> bool {
        (self.is_found)(root, &self.all_files(root))
    }

    fn slot_path(&self, team: &Team, slot: &Slot) -> Option<String> {
        paths::of_slot(self, team, slot)
    }

    fn reports(&self, root: &Path, author: Option<&AgentId>) -> Vec<String> {
        let mut reports = files_in(root, REPORTS, YAML);
        reports.retain(|path| {
            author.is_none_or(|author| agent_in(path).is_some_and(|name| paths::is_named_after(&name, author)))
        });
        reports
    }

    fn archives(&self, root: &Path, slot: &Slot, is_new: &dyn Fn(&str) -> bool) -> Vec<String> {
        if !matches!(slot, Slot::Inbox(_) | Slot::Runs) {
            return Vec::new();
        }
        let new = files_in(root, ARCHIVE, YAML).into_iter().filter(|path| is_new(path));
        new.chain((*slot == Slot::Runs).then(|| RUN_ARCHIVE.into())).collect()
    }

    fn has_launcher(&self) -> bool {
        self.is_adopted
    }

    fn is_kept_out_of_git(&self) -> bool {
        !self.is_adopted
    }

    fn slot_folder(&self) -> Option<&'static str> {
        Some(QUEUE)
    }

    fn roster_file(&self) -> Option<&'static str> {
        self.roster_file
    }

    fn agents_with_files(&self, root: &Path) -> Vec<AgentId> {
        self.all_files(root)
            .iter()
            .filter(|path| !path.starts_with(ARCHIVE))
            .filter_map(|path| if self.is_adopted { agent_in(path) } else { agent_with_file(root, path) })
            .collect()
    }
}

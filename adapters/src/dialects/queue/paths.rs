//! Which path shows which slot, and what the other files under `queue/` are.

use super::Queue;
use crate::dialects::Kind;
use daicho_journal::{AgentId, Team};
use daicho_projections::{Lane, Slot};

pub(crate) const QUEUE: &str = "queue";
pub(super) const REPORTS: &str = "queue/reports";
pub(super) const ARCHIVE: &str = "queue/archive";
pub(super) const RUN_ARCHIVE: &str = "queue/shogun_to_karo_archive.yaml";

const REVIEW_FILES: [(Slot, &str); 4] = [
    (Slot::Request(Lane::Plan), "queue/review/senior_to_reviewer.yaml"),
    (Slot::Verdict(Lane::Plan), "queue/review/reviewer_to_senior.yaml"),
    (Slot::Request(Lane::Result), "queue/review/junior_to_reviewer.yaml"),
    (Slot::Verdict(Lane::Result), "queue/review/reviewer_to_junior.yaml"),
];

pub(super) fn of_slot(queue: &Queue, team: &Team, slot: &Slot) -> Option<String> {
    let is_member = |agent: &AgentId| team.agent(agent).is_some();
    match slot {
        Slot::Team | Slot::Texts | Slot::Item(..) => None,
        Slot::Runs => queue.runs_file.map(String::from),
        Slot::Board => queue.has_dashboard.then(|| "dashboard.md".into()),
        Slot::Request(_) | Slot::Verdict(_) => {
            let file = REVIEW_FILES.iter().find(|(known, _)| known == slot);
            file.filter(|_| queue.has_review_files).map(|(_, path)| (*path).into())
        }
        Slot::Task(agent) => is_member(agent).then(|| format!("queue/tasks/{agent}.yaml")),
        Slot::Report(agent) => is_member(agent).then(|| format!("{REPORTS}/{agent}_report.yaml")),
        Slot::Inbox(agent) => (queue.has_inboxes && (is_member(agent) || agent.is_operator()))
            .then(|| format!("queue/inbox/{agent}.yaml")),
    }
}

/// The agent that a path is named after, whether or not it is on the roster.
pub(super) fn agent_in(path: &str) -> Option<AgentId> {
    let (folder, name) = path.strip_suffix(".yaml")?.rsplit_once('/')?;
    let name = match folder {
        "queue/inbox" | "queue/tasks" if name != "pending" => name,
        REPORTS => name.split_once("_report")?.0,
        ARCHIVE => name.strip_prefix("inbox_")?.rsplit_once('_')?.0,
        _ => return None,
    };
    name.parse().ok()
}

pub(super) fn kind(queue: &Queue, team: &Team, path: &str) -> Option<Kind> {
    let agent = agent_in(path);
    let named = agent.iter().flat_map(|agent| [Slot::Inbox, Slot::Task, Slot::Report].map(|slot| slot(agent.clone())));
    let mut candidates = named.chain([Slot::Runs, Slot::Board]).chain(REVIEW_FILES.map(|(slot, _)| slot));
    match (candidates.find(|slot| of_slot(queue, team, slot).as_deref() == Some(path)), agent) {
        (Some(slot), _) => Some(Kind::Slot(slot)),
        (None, Some(agent)) if path.starts_with(REPORTS) => Some(Kind::ExtraReport(agent)),
        (None, Some(agent)) if path.starts_with(ARCHIVE) => Some(Kind::InboxArchive(agent)),
        _ if path == RUN_ARCHIVE || path.starts_with("queue/archive/shogun_to_karo") => Some(Kind::RunArchive),
        _ => path.starts_with("queue/").then_some(Kind::Other),
    }
}

//! Which path shows which slot, and what the other files under `queue/` are.

use super::Queue;
use crate::dialects::Kind;
use daicho_journal::{AgentId, Team};
use daicho_projections::{Lane, Slot};

pub(crate) const QUEUE: &str = "queue";
pub(super) const REPORTS: &str = "queue/reports";
pub(super) const ARCHIVE: &str = "queue/archive";
pub(super) const RUN_ARCHIVE: &str = "queue/shogun_to_karo_archive.yaml";

/// Where an adopted team keeps further files of its own. Anything else under `queue/` is the project's.
const KEPT: [&str; 8] = [
    "queue/inbox/",
    "queue/tasks/",
    "queue/reports/",
    "queue/review/",
    "queue/archive/",
    "queue/ntfy_inbox",
    "queue/shogun_to_karo",
    "queue/manager_to_senior",
];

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

/// Whether the name in a report's path is an agent's, with or without a topic after it.
pub(super) fn is_named_after(name: &AgentId, agent: &AgentId) -> bool {
    name.as_str().strip_prefix(agent.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
}

/// Whether a path is that of a list which several agents add to.
pub(crate) fn is_shared_list(path: &str) -> bool {
    (path.starts_with("queue/inbox/") && agent_in(path).is_some())
        || [super::BANK.runs_file, super::SHOGUN.runs_file].contains(&Some(path))
}

pub(super) fn kind(queue: &Queue, team: &Team, path: &str) -> Option<Kind> {
    let agent = agent_in(path);
    let named = agent.iter().flat_map(|agent| [Slot::Inbox, Slot::Task, Slot::Report].map(|slot| slot(agent.clone())));
    let mut candidates = named.chain([Slot::Runs, Slot::Board]).chain(REVIEW_FILES.map(|(slot, _)| slot));
    match (candidates.find(|slot| of_slot(queue, team, slot).as_deref() == Some(path)), agent) {
        (Some(slot), _) => Some(Kind::Slot(slot)),
        (None, Some(name)) if path.starts_with(REPORTS) => {
            let members = team.agents.iter().map(|agent| &agent.name).filter(|member| is_named_after(&name, member));
            let member = members.max_by_key(|member| member.as_str().len()).cloned();
            member.or(queue.is_adopted.then_some(name)).map(Kind::ExtraReport)
        }
        (None, Some(agent)) if path.starts_with(ARCHIVE) => Some(Kind::InboxArchive(agent)),
        _ if path == RUN_ARCHIVE || path.starts_with("queue/archive/shogun_to_karo") => Some(Kind::RunArchive),
        _ => (queue.is_adopted && KEPT.iter().any(|start| path.starts_with(start))).then_some(Kind::Other),
    }
}

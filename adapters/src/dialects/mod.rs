//! Dialects: which files a team keeps, and how their words map onto the model. They hold no rule.

pub mod agentteams;
pub mod check;
mod dashboard;
mod inbox;
pub mod playbook;
mod projection;
mod reading;
mod report;
mod review;
mod runs;
pub mod tanebi;
mod task;
pub mod words;
pub(crate) mod yaml;

pub(crate) use dashboard::BOARD;
pub(crate) use projection::{capture_content, project, projected_paths};
pub use reading::{Reading, read};
pub use report::read_report;
pub use review::read_plan;

use daicho_journal::{AgentId, Role, Team};
use daicho_projections::{
    State,
    reviews::Lane,
    slots::{Shelf, Slot},
    tasks,
};

pub(crate) const QUEUE: &str = "queue";
pub(crate) const YAML: &[&str] = &[".yaml", ".yml"];
pub(crate) const ARCHIVE: &str = "queue/archive";
pub(crate) const RUN_ARCHIVE: &str = "queue/shogun_to_karo_archive.yaml";

daicho_journal::words! {
    Dialect {
        /// shogun's inbox, task and report files with BANK's review files.
        Team = "team",
        Bank = "bank",
        Shogun = "shogun",
        AgentTeams = "agentteams",
        Tanebi = "tanebi",
        None = "none",
    }
}

/// What a path under the workspace is to its dialect.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Slot(Slot),
    /// A report beside its author's usual one.
    ExtraReport(AgentId),
    InboxArchive(AgentId),
    RunArchive,
    /// A file that holds one task whole, and the index of such files.
    Sheet,
    SheetIndex,
    /// Kept in the journal, but not understood.
    Other,
}

const REVIEW_FILES: [(Slot, &str); 4] = [
    (Slot::Request(Lane::Plan), "queue/review/senior_to_reviewer.yaml"),
    (Slot::Verdict(Lane::Plan), "queue/review/reviewer_to_senior.yaml"),
    (Slot::Request(Lane::Result), "queue/review/junior_to_reviewer.yaml"),
    (Slot::Verdict(Lane::Result), "queue/review/reviewer_to_junior.yaml"),
];

/// The file that shows a slot, relative to the workspace.
pub fn path(team: &Team, slot: &Slot) -> Option<String> {
    let dialect = Dialect::of(team);
    let of_agent = |agent: &AgentId| team.agent(agent).is_some();
    match (slot, dialect) {
        (_, Dialect::None | Dialect::AgentTeams | Dialect::Tanebi)
        | (Slot::Team | Slot::Texts | Slot::Item(..), _)
        | (Slot::Inbox(_), Dialect::Bank) => None,
        (Slot::Runs | Slot::Board, Dialect::Team) | (Slot::Request(_) | Slot::Verdict(_), Dialect::Shogun) => None,
        (Slot::Runs, Dialect::Bank) => Some("queue/manager_to_senior.yaml".into()),
        (Slot::Runs, Dialect::Shogun) => Some("queue/shogun_to_karo.yaml".into()),
        (Slot::Board, _) => Some("dashboard.md".into()),
        (Slot::Request(_) | Slot::Verdict(_), _) => {
            REVIEW_FILES.iter().find(|(known, _)| known == slot).map(|(_, path)| (*path).into())
        }
        (Slot::Task(agent), _) => of_agent(agent).then(|| format!("queue/tasks/{agent}.yaml")),
        (Slot::Report(agent), _) => of_agent(agent).then(|| format!("queue/reports/{agent}_report.yaml")),
        (Slot::Inbox(agent), _) => {
            (of_agent(agent) || agent.is_operator()).then(|| format!("queue/inbox/{agent}.yaml"))
        }
    }
}

/// The files that show a slot. An item's path may depend on the state.
pub(crate) fn paths(state: &State<'_>, team: &Team, slot: &Slot) -> Vec<String> {
    match (slot, Dialect::of(team)) {
        (Slot::Item(Shelf::Task, id), Dialect::AgentTeams) => {
            let task = id.parse().ok().and_then(|id| tasks::get(state, &id));
            task.and_then(|task| agentteams::path_of(state, &task))
                .into_iter()
                .chain([agentteams::INDEX.into()])
                .collect()
        }
        (Slot::Item(shelf, id), _) => tanebi::paths(team, *shelf, id),
        _ => Vec::from_iter(path(team, slot)),
    }
}

/// Every slot but items that can have a file, in the order in which work passes through them.
pub(crate) fn slots(team: &Team) -> Vec<Slot> {
    let agents = || team.agents.iter().map(|agent| agent.name.clone());
    let mut slots = vec![Slot::Runs, Slot::Request(Lane::Plan), Slot::Verdict(Lane::Plan)];
    slots.extend(agents().map(Slot::Task).chain(agents().map(Slot::Report)));
    slots.extend([Slot::Request(Lane::Result), Slot::Verdict(Lane::Result)]);
    slots.extend(agents().chain([AgentId::operator()]).map(Slot::Inbox));
    slots
}

/// The agent that a path is named after, whether or not it is on the roster.
pub(crate) fn agent_in(path: &str) -> Option<AgentId> {
    let (folder, name) = path.strip_suffix(".yaml")?.rsplit_once('/')?;
    let name = match folder {
        "queue/inbox" | "queue/tasks" if name != "pending" => name,
        "queue/reports" => name.split_once("_report")?.0,
        ARCHIVE => name.strip_prefix("inbox_")?.rsplit_once('_')?.0,
        _ => return None,
    };
    name.parse().ok()
}

impl Dialect {
    pub fn of(team: &Team) -> Dialect {
        team.dialect.parse().unwrap_or(Dialect::None)
    }

    /// The folders that hold its files, each with the endings of their names.
    pub(crate) fn folders(self) -> &'static [(&'static str, &'static [&'static str])] {
        match self {
            Dialect::Team | Dialect::Bank | Dialect::Shogun => &[(QUEUE, YAML)],
            Dialect::AgentTeams => &[(agentteams::FOLDER, YAML)],
            Dialect::Tanebi | Dialect::None => &[],
        }
    }
}

impl Kind {
    pub(crate) fn of(team: &Team, file: &str) -> Kind {
        let agent = agent_in(file);
        let named =
            agent.iter().flat_map(|agent| [Slot::Inbox, Slot::Task, Slot::Report].map(|slot| slot(agent.clone())));
        let mut candidates = named.chain([Slot::Runs, Slot::Board]).chain(REVIEW_FILES.map(|(slot, _)| slot));
        match (candidates.find(|slot| path(team, slot).as_deref() == Some(file)), agent) {
            (Some(slot), _) => Kind::Slot(slot),
            _ if file == agentteams::INDEX => Kind::SheetIndex,
            _ if agentteams::number_in(file).is_some() => Kind::Sheet,
            (None, Some(agent)) if file.starts_with("queue/reports/") => Kind::ExtraReport(agent),
            (None, Some(agent)) if file.starts_with(ARCHIVE) => Kind::InboxArchive(agent),
            _ if file == RUN_ARCHIVE || file.starts_with("queue/archive/shogun_to_karo") => Kind::RunArchive,
            _ => Kind::Other,
        }
    }

    /// Whether it shows the present, as opposed to being a record that is only kept.
    pub(crate) fn is_live(&self) -> bool {
        matches!(self, Kind::Slot(_) | Kind::Sheet | Kind::SheetIndex)
    }

    /// Who writes such a file.
    pub(crate) fn author(&self, team: &Team) -> AgentId {
        match self {
            Kind::Slot(Slot::Runs) => team.first(Role::Manager),
            Kind::Slot(Slot::Verdict(_)) => team.first(Role::Reviewer),
            Kind::Slot(Slot::Report(agent) | Slot::Inbox(agent))
            | Kind::ExtraReport(agent)
            | Kind::InboxArchive(agent) => agent.clone(),
            Kind::Slot(_) | Kind::RunArchive | Kind::Sheet | Kind::SheetIndex | Kind::Other => team.first(Role::Lead),
        }
    }
}

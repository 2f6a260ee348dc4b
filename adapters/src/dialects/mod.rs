//! Dialects: which files a team keeps, and how their words map onto the model. They hold no rule.
//!
//! A family of files is one folder that implements [`FileFamily`]. A dialect is a row of [`DIALECTS`].

pub mod agentteams;
pub mod check;
mod family;
mod finding;
pub mod playbook;
mod projection;
mod queue;
mod reading;
pub mod tanebi;
pub mod words;
pub(crate) mod yaml;

pub(crate) use family::{FileFamily, Kind, Rank};
pub use finding::{Finding, FindingKind};
use projection::View;
pub(crate) use projection::{Rendering, extend, project, projected_paths};
pub(crate) use queue::{QUEUE, is_shared_list};
pub use queue::{ReportFile, read_plan, read_report, request_fields, unmatched_response};
pub use reading::{ReadMode, Reading, read};

use crate::sys::marked_block::Block;
use daicho_journal::{AgentId, Team};
use daicho_projections::intake::captures;
use daicho_projections::queries::changes;
use daicho_projections::review::lanes;
use daicho_projections::{Lane, Slot, State};
use std::path::Path;

const YAML: &[&str] = &[".yaml", ".yml"];
/// daicho's part of the dashboard.
pub(crate) const BOARD: Block<'_> = Block("dashboard");

#[derive(Clone, Copy)]
pub struct Dialect {
    /// As `daicho.yaml` gives it. The preset for such a team has the same name.
    pub name: &'static str,
    families: &'static [&'static dyn FileFamily],
    /// Its agents were written to work on its files, and not through commands.
    pub is_file_based: bool,
}

/// `init` adopts a project as the first of these whose files it finds.
pub(crate) const DIALECTS: &[Dialect] = &[
    Dialect { name: "team", families: &[&tanebi::PERSONAS, &queue::TEAM], is_file_based: false },
    Dialect { name: "bank", families: &[&tanebi::PERSONAS, &queue::BANK], is_file_based: true },
    Dialect { name: "shogun", families: &[&tanebi::PERSONAS, &queue::SHOGUN], is_file_based: true },
    Dialect { name: "agentteams", families: &[&tanebi::PERSONAS, &agentteams::AgentTeams], is_file_based: true },
    Dialect { name: "tanebi", families: &[&tanebi::EVERYTHING], is_file_based: true },
    NO_FILES,
];

const NO_FILES: Dialect = Dialect { name: "none", families: &[], is_file_based: false };

impl Dialect {
    pub(crate) fn named(name: &str) -> Option<Dialect> {
        DIALECTS.iter().find(|dialect| dialect.name == name).copied()
    }

    pub fn of(team: &Team) -> Dialect {
        Dialect::named(&team.dialect).unwrap_or(NO_FILES)
    }

    pub(crate) fn families(self) -> impl Iterator<Item = &'static dyn FileFamily> {
        self.families.iter().copied()
    }

    /// The folder that holds a folder for each run, if the dialect keeps runs so.
    pub fn run_folder(self) -> Option<&'static str> {
        self.families().find_map(FileFamily::run_folder)
    }

    /// The dialect's own file with settings of evolution, if it has one.
    pub fn settings_file(self) -> Option<&'static str> {
        self.families().find_map(FileFamily::settings_file)
    }

    /// The folders on disk in which it renders files.
    pub(crate) fn rendered_folders(self, root: &Path) -> Vec<std::path::PathBuf> {
        let names = self.families().flat_map(|family| [Some(family.folder()), family.run_folder()]).flatten();
        names.map(|name| root.join(name)).filter(|folder| folder.is_dir()).collect()
    }

    /// Whether all of the team's work is done by personas.
    pub fn works_through_personas(self) -> bool {
        self.families().any(FileFamily::works_through_personas)
    }
}

/// The family that a path belongs to in a team's dialect.
pub(crate) fn family_of(team: &Team, path: &str) -> Option<&'static dyn FileFamily> {
    Dialect::of(team).families().find(|family| family.kind(team, path).is_some())
}

/// Every file on disk that belongs to a team's dialect.
pub(crate) fn all_files(root: &Path, team: &Team) -> Vec<String> {
    let own = |family: &'static dyn FileFamily| {
        family.all_files(root).into_iter().filter(move |path| family.kind(team, path).is_some())
    };
    Dialect::of(team).families().flat_map(own).collect()
}

pub(crate) fn is_kept_out_of_git(team: &Team, path: &str) -> bool {
    family_of(team, path).is_some_and(FileFamily::is_kept_out_of_git) && matches!(Kind::of(team, path), Kind::Slot(_))
}

/// Whether a lane's file holds a request that opened no round, as it cannot be read or lacks its ids.
pub fn is_request_unreadable(state: &State<'_>, team: &Team, lane: Lane) -> bool {
    let (slot, is_open) =
        (Slot::Request(lane), lanes::shown_request(state, lane).is_some_and(|round| round.verdict().is_none()));
    let broken = path(team, &slot).and_then(|path| captures::get(state, &path)?.broken);
    !is_open
        && broken
            .is_some_and(|broken| changes::touched(state, &slot).is_none_or(|touch| !touch.filled.outdates(broken.seq)))
}

/// A sort key that puts the files with a [`Rank`] first.
pub(crate) fn import_order(team: &Team, path: &str) -> (bool, Option<Rank>) {
    let rank = Dialect::of(team).families().find_map(|family| family.import_rank(path));
    (rank.is_none(), rank)
}

/// The file that shows a slot, relative to the workspace.
pub fn path(team: &Team, slot: &Slot) -> Option<String> {
    Dialect::of(team).families().find_map(|family| family.slot_path(team, slot))
}

/// The files that show a slot. An item's path may depend on the state.
pub(crate) fn paths(state: &State<'_>, team: &Team, slot: &Slot) -> Vec<String> {
    match slot {
        Slot::Item(shelf, id) => {
            Dialect::of(team).families().flat_map(|family| family.item_paths(state, *shelf, id)).collect()
        }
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

//! What a family of files tells the rest of daicho. Paths are relative to the workspace, whose folder is `root`.

use super::check::{CheckedFile, Remarks};
use super::{Reading, Rendering, View};
use crate::Result;
use daicho_journal::{AgentId, Role, RunId, Team};
use daicho_projections::intake::Claim;
use daicho_projections::{Shelf, Slot, State};
use std::path::Path;

pub(crate) trait FileFamily: Sync {
    /// The folder that holds its files, apart from runs and the dashboard.
    fn folder(&self) -> &'static str;

    /// What a path is, if it belongs to this family.
    fn kind(&self, team: &Team, path: &str) -> Option<Kind>;

    /// Every file of the family that is on disk.
    fn all_files(&self, root: &Path) -> Vec<String>;

    /// Adds to `reading` what a file claims, and what is wrong with it.
    fn read(&self, team: &Team, path: &str, bytes: &[u8], reading: &mut Reading);

    /// What belongs at a path, if anything does. For the dashboard, that is daicho's block.
    fn project(&self, view: &View<'_>, path: &str) -> Option<Vec<u8>>;

    /// The same, for a file that only grows: what to add to its projection as of an earlier event. `None` if that
    /// does not bring it up to date.
    fn addition(&self, _view: &View<'_>, _path: &str, _earlier: Rendering<'_>) -> Option<Vec<u8>> {
        None
    }

    /// Every path, other than a slot's, that [`FileFamily::project`] may have something for.
    fn projected_paths(&self, state: &State<'_>, team: &Team) -> Vec<String>;

    /// Validates a file for `daicho check`. False if it does not look like one of this family.
    fn check(&self, file: &CheckedFile<'_>, remarks: &mut Remarks) -> Result<bool>;

    /// Whether a project that `init` is about to adopt has these files.
    fn is_found_in(&self, root: &Path) -> bool;

    /// The file that shows a slot.
    fn slot_path(&self, _team: &Team, _slot: &Slot) -> Option<String> {
        None
    }

    /// The files that show an item, such as a task or a persona.
    fn item_paths(&self, _state: &State<'_>, _shelf: Shelf, _id: &str) -> Vec<String> {
        Vec::new()
    }

    /// The files, other than slots and reports, that open work may depend on. What is new in the
    /// [`FileFamily::growing_folders`] is found apart from these.
    fn open_work_files(&self, _root: &Path, _state: &State<'_>) -> Vec<String> {
        Vec::new()
    }

    /// The folders that gain an entry for each piece of work, each with the endings of its files' names.
    fn growing_folders(&self) -> &'static [(&'static str, &'static [&'static str])] {
        &[]
    }

    /// Whether tasks and runs that have ended keep their files in those folders.
    fn keeps_finished_work(&self) -> bool {
        false
    }

    /// Whether a file or folder in one of those may be left to [`FileFamily::open_work_files`] from now on.
    fn is_finished(&self, _state: &State<'_>, _path: &str) -> bool {
        false
    }

    /// The files in a run's own folder.
    fn run_files(&self, _root: &Path, _run: &RunId) -> Vec<String> {
        Vec::new()
    }

    /// The reports on disk, of one author or of all. They pile up, so most commands read only the new ones.
    fn reports(&self, _root: &Path, _author: Option<&AgentId>) -> Vec<String> {
        Vec::new()
    }

    /// The files that entries may have been moved to from a slot's file. They are imported before it.
    fn archives(&self, _root: &Path, _slot: &Slot, _is_new: &dyn Fn(&str) -> bool) -> Vec<String> {
        Vec::new()
    }

    /// A file with a rank is imported before those without one, in that order, whenever it was saved.
    fn import_rank(&self, _path: &str) -> Option<Rank> {
        None
    }

    /// Whether the journal has removed what a file shows, so that the file is to be deleted.
    fn is_withdrawn(&self, _state: &State<'_>, _path: &str) -> bool {
        false
    }

    /// Whether the team has a launcher of its own, which ends work by writing placeholders.
    fn has_launcher(&self) -> bool {
        false
    }

    /// Whether the slots' files are daicho's alone, so that git is to ignore them.
    fn is_kept_out_of_git(&self) -> bool {
        false
    }

    /// The folder of the slots' files. If it is deleted, all of it is rendered again.
    fn slot_folder(&self) -> Option<&'static str> {
        None
    }

    /// Its own file with settings of evolution.
    fn settings_file(&self) -> Option<&'static str> {
        None
    }

    /// The folder that holds a folder for each run.
    fn run_folder(&self) -> Option<&'static str> {
        None
    }

    /// Whether all of the team's work is done by personas.
    fn works_through_personas(&self) -> bool {
        false
    }

    /// The file in which an adopted team lists its agents and their CLIs.
    fn roster_file(&self) -> Option<&'static str> {
        None
    }

    /// The agents that files on disk are named after.
    fn agents_with_files(&self, _root: &Path) -> Vec<AgentId> {
        Vec::new()
    }

    /// What a save claims by being a copy of another file.
    fn claim_by_origin(&self, _root: &Path, _path: &str, _bytes: &[u8]) -> Option<Claim> {
        None
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    pub group: u8,
    pub owner: String,
    pub name: String,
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
    /// Kept in the journal as it was saved.
    Other,
}

impl Kind {
    pub(crate) fn of(team: &Team, path: &str) -> Kind {
        super::Dialect::of(team).families().find_map(|family| family.kind(team, path)).unwrap_or(Kind::Other)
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

//! What a task file refers to: roles, times, decision records and the task files around it. The original validator
//! checks none of these, so each is a warning.

use super::number_of_id;
use crate::dialects::check::Remarks;
use crate::dialects::words;
use crate::dialects::yaml::Node;
use crate::sys::limits;
use daicho_journal::Team;
use daicho_projections::Zone;
use daicho_projections::team::roster;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const ARCHIVE: &str = "archive";
/// Where decision records are kept, seen from the top of the project.
const RECORDS: &str = "docs/adr";

fn text(node: &Node, key: &str) -> Option<String> {
    Some(node.get(key)?.prose()?.trim().to_owned())
}

fn list<'a>(node: &'a Node, key: &str) -> impl Iterator<Item = (&'a Node, String)> {
    let items = node.get(key).map(Node::items).unwrap_or_default();
    items.iter().filter_map(|item| Some((item, item.prose()?.trim().to_owned())))
}

fn number_of_file(path: &Path) -> Option<u32> {
    super::number_of_name(path.file_name()?.to_str()?.strip_suffix(".yaml")?)
}

/// The task files beside one, archived or not, by their numbers.
struct Neighbours(BTreeMap<u32, PathBuf>);

impl Neighbours {
    fn of(path: &Path) -> Neighbours {
        let folder = path.ancestors().skip(1).find(|folder| !folder.ends_with(ARCHIVE)).unwrap_or(path);
        let entries = [folder.join(ARCHIVE), folder.into()].into_iter().flat_map(fs::read_dir).flatten().flatten();
        let others = entries.map(|entry| entry.path()).filter(|other| other != path && other.is_file());
        Neighbours(others.filter_map(|other| Some((number_of_file(&other)?, other))).collect())
    }

    fn task(&self, id: &str) -> Option<Node> {
        super::load(&limits::read_file(self.0.get(&number_of_id(id)?)?, limits::FILE).ok()?).documents.pop()
    }

    /// Reads each task that `document` needs, directly or not, once. Gives whether each is done, and the ids from
    /// which `id` is reached again.
    fn survey(&self, id: &str, document: &Node) -> (BTreeMap<String, bool>, BTreeSet<String>) {
        let (mut done, mut needed_by) = (BTreeMap::new(), BTreeMap::<String, Vec<String>>::new());
        let mut due: Vec<String> = list(document, "depends_on").map(|(_, needed)| needed).collect();
        while let Some(other) = due.pop() {
            let Some(task) = (!done.contains_key(&other)).then(|| self.task(&other)).flatten() else { continue };
            for (_, needed) in list(&task, "depends_on") {
                needed_by.entry(needed.clone()).or_default().push(other.clone());
                due.push(needed);
            }
            done.insert(other, text(&task, "status").as_deref() == Some("done"));
        }
        let (mut due, mut leading_back) = (vec![id.to_owned()], BTreeSet::new());
        while let Some(other) = due.pop() {
            due.extend(needed_by.remove(&other).unwrap_or_default());
            leading_back.insert(other);
        }
        (done, leading_back)
    }
}

fn names_and_times(remarks: &mut Remarks, team: &Team, document: &Node) {
    let entries = ["handoffs", "warnings"].into_iter().filter_map(|key| document.get(key)).flat_map(Node::items);
    for (key, node) in [document].into_iter().chain(entries).flat_map(Node::entries) {
        let Some(value) = node.prose() else { continue };
        match (key.as_str(), value.trim()) {
            ("owner" | "assignee" | "from" | "to" | "detected_by" | "source_role" | "target_role", name)
                if roster::find(team, name).is_err() && !["daicho", super::UNASSIGNED].contains(&name) =>
            {
                remarks.warn("role-name", node, format!("`{key}` is {name:?}, which is no role of the protocol"));
            }
            ("at" | "detected_at" | "updated_at", time) if words::time(time, &Zone::of(team)).is_none() => {
                remarks.warn("timestamp", node, format!("`{key}` is {time:?}, which is no date and time"));
            }
            _ => {}
        }
    }
}

fn other_tasks(remarks: &mut Remarks, path: &Path, document: &Node) {
    let (Some(node), Some(id)) = (document.get("id"), text(document, "id")) else { return };
    let neighbours = Neighbours::of(path);
    if let Some(number) = number_of_file(path).filter(|number| number_of_id(&id) != Some(*number)) {
        remarks.warn("id-filename", node, format!("`id` is {id:?}, but the file's name says T-{number}"));
    }
    if let Some(twin) = number_of_id(&id).and_then(|number| neighbours.0.get(&number)) {
        remarks.warn("id-duplicate", node, format!("{} is {id} too", twin.display()));
    }
    let has_started = matches!(text(document, "status").as_deref(), Some("in_progress" | "in_review" | "done"));
    let (done, leading_back) = neighbours.survey(&id, document);
    for (node, needed) in list(document, "depends_on") {
        match done.get(&needed) {
            _ if leading_back.contains(&needed) => {
                remarks.warn("depends-cycle", node, format!("{id} depends on itself, by way of {needed}"));
            }
            None => remarks.warn("depends-unknown", node, format!("no task file beside this one is {needed}")),
            Some(false) if has_started => {
                remarks.warn("depends-open", node, format!("{id} has started, but {needed} is not done"));
            }
            Some(_) => {}
        }
    }
}

/// Only a file in its usual folder shows where the project is.
fn decision_records(remarks: &mut Remarks, path: &Path, document: &Node) {
    let states = path.ancestors().find(|folder| folder.ends_with(super::FOLDER));
    let Some(project) = states.and_then(|folder| folder.ancestors().nth(2)) else { return };
    for (node, name) in list(document, "adr_refs") {
        if !project.join(RECORDS).join(&name).is_file() && !project.join(&name).is_file() {
            remarks.warn("adr-file", node, format!("{name} is neither in {RECORDS} nor a path in the project"));
        }
    }
}

pub(super) fn check(remarks: &mut Remarks, team: &Team, path: &Path, document: &Node) {
    names_and_times(remarks, team, document);
    other_tasks(remarks, path, document);
    decision_records(remarks, path, document);
}

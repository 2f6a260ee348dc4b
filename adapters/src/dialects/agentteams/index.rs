//! `_index.yaml`, which is derived from the tasks. Only its `project` is the team's to write.

use super::write::{assignee, one_line, status, time, updated_at};
use super::{current, is_archived, path_of};
use crate::dialects::projection::View;
use crate::dialects::yaml::Node;
use daicho_journal::{RunId, TaskId};
use daicho_projections::State;
use daicho_projections::queries::read_ahead;
use daicho_projections::work::tasks::{self, Task};
use std::collections::{HashMap, HashSet};

/// A saved mapping with these values, or else a new one.
fn updated<const N: usize>(saved: Option<&Node>, values: [(&str, Node); N]) -> Node {
    let mut node = saved.filter(|node| node.is_map()).cloned().unwrap_or(Node::map::<&str>([]));
    values.into_iter().for_each(|(key, value)| node.set(key, value));
    node
}

/// The current tasks, and those that the team has `listed` itself.
fn shown<'a>(state: &State<'_>, listed: impl Iterator<Item = &'a str>) -> impl Iterator<Item = Task> {
    let mut found = current::tasks(state);
    let names: HashSet<String> = found.keys().map(|id| id.name().into()).collect();
    for name in listed.filter(|name| !names.contains(*name)) {
        let without_run = name.parse().ok().and_then(|name| tasks::get(state, &TaskId::new(&RunId::adhoc(), &name)));
        found.extend(without_run.or_else(|| tasks::named(state, name).pop()).map(|task| (task.id.clone(), task)));
    }
    let found = Vec::from_iter(found.into_values());
    read_ahead::tasks(state, &found);
    found.into_iter()
}

pub(super) fn render_index(view: &View<'_>, saved: Option<&Node>) -> Node {
    let listed = saved.and_then(|saved| saved.get("tasks")).map(Node::items).unwrap_or_default();
    let places: HashMap<&str, usize> =
        listed.iter().enumerate().filter_map(|(place, entry)| Some((entry.word(&["id"])?, place))).collect();
    let filed = shown(view.state, places.keys().copied())
        .filter_map(|task| Some((path_of(view.state, &task).filter(|path| !is_archived(path))?, task)));
    let mut filed: Vec<_> = filed.collect();
    let place = |task: &Task| places.get(task.id.name()).copied();
    filed.sort_by_cached_key(|(path, task)| (place(task).unwrap_or(usize::MAX), path.clone()));
    let entries = filed.iter().map(|(path, task)| {
        let entry = place(task).map(|place| &listed[place]);
        let file = entry.and_then(|entry| entry.word(&["file"])).filter(|file| file == path);
        updated(
            entry,
            [
                ("id", task.id.name().into()),
                ("title", one_line(view.state.content(task.described).headline()).into()),
                ("status", status(task).into()),
                ("assignee", assignee(task).into()),
                ("file", file.or(path.rsplit('/').next()).into()),
                ("updated_at", time(updated_at(view, task))),
            ],
        )
    });
    let unnamed = || {
        Node::map([("name", "project".into()), ("repository", "unspecified".into()), ("default_branch", "main".into())])
    };
    let project = saved
        .and_then(|saved| saved.get("project"))
        .filter(|project| project.is_map())
        .cloned()
        .unwrap_or_else(unnamed);
    let latest = filed
        .iter()
        .map(|(_, task)| updated_at(view, task))
        .max()
        .or_else(|| Some(view.state.event(daicho_journal::Seq(1))?.at));
    updated(
        saved,
        [
            ("version", "v2".into()),
            ("project", project),
            ("tasks", Node::list(entries)),
            ("updated_at", time(latest.unwrap_or_default())),
        ],
    )
}

//! `_index.yaml`, which is derived from the tasks. Only its `project` is the team's to write.

use super::write::{assignee, one_line, status, time, updated_at};
use super::{is_archived, path_of};
use crate::dialects::projection::View;
use crate::dialects::yaml::Node;
use daicho_projections::work::tasks;

pub(super) fn render_index(view: &View<'_>, saved: Option<&Node>) -> Node {
    let filed = tasks::all(view.state)
        .into_iter()
        .filter_map(|task| Some((path_of(view.state, &task).filter(|path| !is_archived(path))?, task)));
    let mut filed: Vec<_> = filed.collect();
    filed.sort_by(|a, b| a.0.cmp(&b.0));
    let entries = filed.iter().map(|(path, task)| {
        Node::map([
            ("id", task.id.name().into()),
            ("title", one_line(view.state.content(task.described).headline()).into()),
            ("status", status(task).into()),
            ("assignee", assignee(task).into()),
            ("file", path.rsplit('/').next().into()),
            ("updated_at", time(updated_at(view, task))),
        ])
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
    Node::map([
        ("version", "v2".into()),
        ("project", project),
        ("tasks", Node::list(entries)),
        ("updated_at", time(latest.unwrap_or_default())),
    ])
}

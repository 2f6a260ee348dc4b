//! From the state to the bytes of each file. Whatever a person or an agent wrote stands as written.

use super::family::Tanebi;
use super::{File, persona};
use crate::dialects::yaml::{Lists, Node, emit};
use crate::dialects::{Dialect, words};
use daicho_journal::{Event, Fact, RunId, Seq, TaskId, Team, Timestamp};
use daicho_projections::intake::captures;
use daicho_projections::personas::grades::{self, FAILURE_REASON, Figures, TAGS, TASK_TYPE};
use daicho_projections::personas::{self, evolution, examples};
use daicho_projections::work::runs;
use daicho_projections::work::tasks::{self, Task};
use daicho_projections::{Origin, State, Zone};

fn with_front_matter(entries: impl IntoIterator<Item = (&'static str, Node)>, more: &str, body: &str) -> String {
    format!("---\n{}{more}---\n\n{}\n", emit(&Node::map(entries), Lists::Indented), body.trim())
}

fn example(state: &State<'_>, team: &Team, event: &Event) -> Option<Vec<u8>> {
    let Fact::ExampleAdded { domain, task: Some(task), persona, result, quality, .. } = &event.fact else {
        return Some(captures::bytes(state, event.source?));
    };
    let content = state.content((*result)?);
    let entries = [
        ("domain", domain.as_str().into()),
        ("task_type", content.field(TASK_TYPE).unwrap_or("general").into()),
        ("quality", quality.map(|quality| quality.into_str()).into()),
        ("persona", persona.as_ref().map(|persona| persona.as_str()).into()),
        ("created_at", Zone::of(team).local(event.at).format("%Y-%m-%d").to_string().into()),
    ];
    let tags = content.field(TAGS).unwrap_or_default().trim_matches(['[', ']']).split(',');
    let tags = tags.map(|tag| tag.trim().trim_matches(['"', '\''])).filter(|tag| !tag.is_empty());
    let tags: Vec<String> = tags.map(|tag| emit(&tag.into(), Lists::Indented).trim_end().into()).collect();
    let more = format!("source_cmd: \"{}\"\ntags: [{}]\n", task.run(), tags.join(", "));
    Some(with_front_matter(entries, &more, content.text.as_deref().unwrap_or_default()).into_bytes())
}

/// The file of a result that was reported by a command after `capture`.
fn reported(state: &State<'_>, task: &TaskId, capture: Option<Seq>) -> Option<String> {
    let graded = grades::get(state, task).filter(|graded| Some(graded.result) > capture)?;
    let content = state.event(graded.result).filter(|event| event.source.is_none())?.content;
    let entries = [
        ("subtask_id", Some(task.name())),
        ("persona", Some(graded.persona.as_str())),
        ("status", Some(graded.mark.status.into_str())),
        ("quality", graded.mark.own.map(|quality| quality.into_str())),
        ("domain", graded.domain.as_deref()),
        ("duration_estimate", graded.mark.duration.map(|pace| pace.into_str())),
        (FAILURE_REASON, content.field(FAILURE_REASON).filter(|reason| !reason.is_empty())),
    ];
    let entries = entries.into_iter().filter_map(|(key, value)| Some((key, value?.into())));
    Some(with_front_matter(entries, "", content.text.as_deref().unwrap_or_default()))
}

/// The front matter of a run's report.
pub fn figures(team: &Team, run: &RunId, at: Timestamp, figures: &Figures) -> String {
    let grades = [("GREEN", figures.green), ("YELLOW", figures.yellow), ("RED", figures.red)];
    let entries = [
        ("cmd", run.as_str().into()),
        ("created_at", words::stamp(at, &Zone::of(team)).into()),
        ("total_subtasks", Node::plain(figures.total_subtasks)),
        ("succeeded", Node::plain(figures.succeeded)),
        ("failed", Node::plain(figures.failed)),
        ("quality_summary", Node::map(grades.map(|(name, count)| (name, Node::plain(count))))),
    ];
    with_front_matter(entries, "", "").trim_end().into()
}

/// Where a task's worker writes its result.
pub fn result_path(team: &Team, task: &Task) -> String {
    let keeps_runs = Dialect::of(team).run_folder().is_some();
    let is_result =
        |path: &&String| keeps_runs && matches!(File::parse(path), Some(File::Result(run, _)) if run == task.id.run());
    let planned = task.outputs.iter().find(is_result).filter(|_| task.redo_of.is_none()).cloned();
    planned.unwrap_or_else(|| File::Result(task.id.run(), task.id.name().into()).to_string())
}

/// Whether the journal has taken a file away: an example that was dropped, or a persona that was retired.
pub(super) fn is_withdrawn(state: &State<'_>, path: &str) -> bool {
    match File::parse(path) {
        Some(File::Example(domain, name)) => examples::get(state, &domain, &name).is_some_and(|it| it.added.is_none()),
        Some(File::Persona(id)) => {
            personas::retired(state).contains(&id) && captures::get(state, path).is_none_or(|it| it.broken.is_none())
        }
        _ => false,
    }
}

pub(super) fn project(state: &State<'_>, team: &Team, file: &File, path: &str) -> Option<Vec<u8>> {
    let captured = captures::get(state, path).unwrap_or_default();
    let capture = captured.broken.or(captured.accepted).map(|capture| capture.seq);
    let written = || capture.map(|capture| captures::bytes(state, capture));
    let new_run = |id| runs::get(state, id).filter(|run| run.request.is_some() && run.opened.origin == Origin::Command);
    let stub = |id, title: &str, step: &str| {
        new_run(id).map(|_| format!("# {title}: {id}\n\n<!-- The {step} writes this file. -->\n").into_bytes())
    };
    match file {
        File::Config => written(),
        File::Persona(_) if captured.broken.is_some() => written(),
        File::Persona(id) => {
            personas::get(state, id).filter(|it| !it.implied).map(|persona| persona::document(state, team, &persona))
        }
        File::Snapshot(id, generation) => written()
            .or_else(|| Some(persona::document(state, team, &evolution::snapshot(state, id, *generation)?.persona))),
        File::Example(domain, name) => example(state, team, &state.event(examples::get(state, domain, name)?.added?)?),
        File::Request(run) => written().or_else(|| {
            let text = new_run(run)?.content(state).text?;
            Some(format!("{}\n", text.strip_suffix('\n').unwrap_or(&text)).into_bytes())
        }),
        File::Plan(run) => written().or_else(|| stub(run, "Plan", "decomposer")),
        File::Result(run, name) => {
            let text = name.parse().ok().and_then(|name| reported(state, &TaskId::new(run, &name), capture));
            text.map(String::into_bytes).or_else(written)
        }
        File::Report(run) => written().or_else(|| match evolution::of_run(state, run) {
            Some(it) if it.stamp.origin != Origin::Import => {
                Some(format!("{}\n\n# Report: {run}\n", figures(team, run, it.stamp.at, &it.figures)).into_bytes())
            }
            _ => stub(run, "Report", "aggregator"),
        }),
    }
}

/// Every path that [`project`] may have something for, or that has been withdrawn.
pub(super) fn projected_paths(state: &State<'_>, family: &Tanebi) -> Vec<String> {
    let ids = personas::all(state).into_iter().map(|persona| persona.id).chain(personas::retired(state));
    let mut files: Vec<File> = ids.map(File::Persona).collect();
    files.extend(evolution::snapshots(state).into_iter().map(|it| File::Snapshot(it.persona.id, it.generation)));
    files.extend(examples::all(state).into_iter().map(|it| File::Example(it.domain, it.name)));
    if family.keeps_runs {
        let of_run = |run: runs::Run| [File::Request, File::Plan, File::Report].map(|file| file(run.id.clone()));
        files.extend(runs::all(state).into_iter().flat_map(of_run));
        files.extend(tasks::all(state).iter().map(|task| File::Result(task.id.run(), task.id.name().into())));
    }
    let captured = captures::all(state).into_iter().map(|file| file.path);
    files.iter().map(File::to_string).chain(captured).filter(|path| family.file(path).is_some()).collect()
}

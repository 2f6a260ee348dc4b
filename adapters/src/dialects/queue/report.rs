//! `queue/reports/AGENT_report.yaml`, which for a reviewer may also hold a verdict.

use super::Schema;
use super::status::{self, Said, Source};
use super::task::task_ref;
use crate::dialects::projection::View;
use crate::dialects::yaml::{self, Node};
use crate::dialects::{Reading, words};
use daicho_journal::{AgentId, Content, Outcome, TaskName};
use daicho_projections::Slot;
use daicho_projections::intake::{Claim, ResultClaim, TaskRef, VerdictClaim};
use daicho_projections::review::verdicts::Answer;
use daicho_projections::work::queues;
use daicho_projections::work::results::{self, Report};

/// The name of the content field that holds a skill a worker proposes.
pub(super) const SKILL: &str = "skill_candidate";

pub(super) fn layers(document: &Node) -> Vec<&Node> {
    document.get("report").filter(|inner| inner.is_map()).into_iter().chain([document]).collect()
}

pub(super) fn body(layers: &[&Node], outcome: Outcome) -> Report {
    let result = layers.iter().find_map(|layer| layer.get("result"));
    let places = || result.into_iter().chain(layers.iter().copied());
    let summary = places().find_map(|node| node.first_prose(&["summary"])).or_else(|| result?.prose());
    let outputs = places().find_map(|node| node.get("files_modified").or(node.get("outputs"))).map(Node::texts);
    let skill = places().find_map(|node| node.get(SKILL)).filter(|skill| skill.get("found").is_some_and(Node::is_true));
    let skill = skill.map(|skill| {
        ["name", "description"].iter().filter_map(|key| skill.word(&[key])).collect::<Vec<_>>().join(": ")
    });
    let content =
        Content { text: summary, fields: Vec::from_iter(skill.map(|skill| (SKILL.into(), skill))), ..Content::NONE };
    // `data` is for names that rules may need; prose about the files stays in the captured document.
    let outputs = outputs.into_iter().flatten().filter(|path| path.len() < 300 && !path.contains('\n')).collect();
    Report { outcome, content, outputs, digest: None, original_at: None, grade: Default::default() }
}

/// Whose reports a file holds.
pub(super) struct Author<'a> {
    pub agent: &'a AgentId,
    pub is_reviewer: bool,
    /// The path of a report that is not in its author's slot. Its name may be all that names its run.
    pub extra: Option<&'a str>,
}

pub(super) fn read(reading: &mut Reading, author: &Author<'_>, source: &Source<'_>, documents: &[Node]) {
    documents.iter().for_each(|document| read_one(reading, author, source, document));
    // A `done` that a later entry takes back must not release anything in between.
    let mut taken_back: Vec<TaskRef> = Vec::new();
    reading.claims.reverse();
    reading.claims.retain(|(_, claim)| match claim {
        Claim::Result(it) if it.report.outcome == Outcome::Done => !taken_back
            .iter()
            .any(|task| task.name.as_ref().zip(it.task.name.as_ref()).is_none_or(|(one, other)| one == other)),
        Claim::Result(ResultClaim { task, .. }) | Claim::Unclear(task) => {
            taken_back.push(task.clone());
            true
        }
        _ => true,
    });
    reading.claims.reverse();
}

fn read_one(reading: &mut Reading, author: &Author<'_>, source: &Source<'_>, document: &Node) {
    if let Some(list) = [Some(document), document.get("reports")].into_iter().flatten().find(|node| node.is_list()) {
        return list.items().iter().for_each(|item| read_one(reading, author, source, item));
    }
    if !document.is_map() {
        return reading.wrong_shape(document, "a report with `task_id` and `status`");
    }
    let (layers, &Author { agent, extra, .. }) = (layers(document), author);
    let mut task = task_ref(&layers, Some(agent.clone()));
    if let Some(garbled) = source.garbled_id(&layers).filter(|_| task.name.is_none()) {
        return reading.findings.push(garbled);
    }
    if task.name.is_none() && task.run.is_none() {
        task.run = extra.and_then(|path| words::id(path.strip_suffix(".yaml")?.split_once("_report_")?.1));
    }
    let outcome = match status::of_report(source, &layers, !author.is_reviewer) {
        Said::Ended(outcome) => outcome,
        Said::Idle if extra.is_none() => return reading.claim(document, Claim::Vacant(Slot::Report(agent.clone()))),
        Said::Idle | Said::Ongoing => return,
        Said::Unclear(finding) => {
            reading.findings.push(finding);
            return reading.claim(document, Claim::Unclear(task));
        }
    };
    let at = layers.iter().find_map(|layer| reading.time(layer));
    let report = Report { digest: Some(document.digest()), original_at: at, ..body(&layers, outcome) };
    let check = layers
        .iter()
        .filter_map(|layer| layer.get("result"))
        .chain(layers.iter().copied())
        .find(|node| node.word(&["qa_decision"]).is_some());
    let verdict = check.and_then(|check| read_check(reading, check, &task, &report));
    // A check that nobody assigned is a verdict, and no task of the reviewer's own.
    let only_verdict = verdict
        .as_ref()
        .is_some_and(|verdict| verdict.task.name.is_some() && (task.name.is_none() || verdict.task.name == task.name));
    if !only_verdict {
        reading.claim(document, Claim::Result(ResultClaim { task, report }));
    }
    verdict.into_iter().for_each(|verdict| reading.claim(document, Claim::Verdict(verdict)));
}

fn read_check(reading: &mut Reading, check: &Node, own: &TaskRef, report: &Report) -> Option<VerdictClaim> {
    let Some(verdict) = words::verdict(check.word(&["qa_decision"])?) else {
        reading.unknown_word(check, "qa_decision", "pass, fail");
        return None;
    };
    let name: Option<TaskName> = check.word(&["ashigaru_task_id", "context_task_id"]).and_then(words::id);
    let worker = check.word(&["ashigaru_worker_id"]).and_then(words::id);
    // A check that does not say what it checked is named after it.
    let name =
        name.or_else(|| words::id(own.name.as_ref().filter(|_| worker.is_none())?.as_str().strip_suffix("_qc")?));
    let suggestions = check.get("issues_found").map(Node::texts).unwrap_or_default();
    let content = Content { comments: Vec::from_iter(report.content.text.clone()), suggestions, ..Content::NONE };
    let answer =
        Answer { verdict, content, label: own.name.as_ref().map(TaskName::to_string), original_at: report.original_at };
    Some(VerdictClaim { lane: None, task: TaskRef { run: own.run.clone(), name, worker }, run: None, answer })
}

pub(super) fn render(view: &View<'_>, schema: Schema, agent: &AgentId) -> Node {
    let reported = queues::get(view.state, agent).result.and_then(|seq| results::get(view.state, seq));
    let bank = schema == Schema::Bank;
    let mut node = Node::map([
        ("worker_id", agent.as_str().into()),
        ("task_id", reported.as_ref().map(|it| it.task.name()).into()),
    ]);
    if let Some(reported) = &reported {
        node.set("parent_cmd", reported.task.run().as_str());
    }
    if bank {
        ["ticker", "analysis_type"].into_iter().for_each(|key| node.set(key, Node::null()));
    }
    node.set("timestamp", reported.as_ref().map(|it| words::stamp(it.at, &view.zone)).unwrap_or_default());
    node.set("status", reported.as_ref().map_or("idle", |it| it.report.outcome.into_str()));
    node.set("result", reported.as_ref().map(|it| result(&it.report, bank)));
    if bank {
        node.set("quality_check_required", Node::plain(true));
    } else if let Some(reported) = &reported {
        let skill = reported.report.content.field(SKILL);
        let name = skill.map(|name| ("name", name.into()));
        node.set(SKILL, Node::map([("found", Node::plain(skill.is_some()))].into_iter().chain(name)));
    }
    let written = reported.and_then(|it| it.report.content.document).map(|text| yaml::parse(text.as_bytes()).documents);
    for (key, value) in written.iter().flatten().last().into_iter().flat_map(|document| layers(document)[0].entries()) {
        if !["worker_id", "task_id", "parent_cmd", "status", "timestamp"].contains(&key.as_str()) {
            node.set(key, value.clone());
        }
    }
    node
}

pub(super) fn result(report: &Report, bank: bool) -> Node {
    let (summary, outputs) = (("summary", report.content.text.clone().into()), Node::list(report.outputs.clone()));
    if bank {
        Node::map([
            summary,
            ("outputs", outputs),
            ("validation", Node::list::<Node>([])),
            ("caveats", Node::list::<Node>([])),
        ])
    } else {
        Node::map([summary, ("files_modified", outputs), ("notes", Node::null())])
    }
}

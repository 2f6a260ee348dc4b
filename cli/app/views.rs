//! The model's records as JSON and as text. The JSON keys are a contract.

use crate::output::terminal::{brief, indent, table};
use daicho_adapters::dialects::agentteams::STACK_KEYS;
use daicho_journal::Content;
use daicho_projections::dossiers::TaskAnnotations;
use daicho_projections::obligations::{Duty, Obligation};
use daicho_projections::reviews::{self, Progress, Review};
use daicho_projections::runs::Run;
use daicho_projections::tasks::Task;
use daicho_projections::warnings::{self, Warning};
use daicho_projections::{State, dependencies, handoffs, results, verdicts};
use serde_json::{Value, json};

pub fn obligation(owed: &Obligation) -> Value {
    json!({
        "agent": owed.agent,
        "duty": owed.duty,
        "subject": owed.subject,
        "to": owed.to,
        "since": owed.since.at,
        "seq": owed.since.seq,
        "command": owed.command,
    })
}

/// An obligation as the thing to do.
pub fn duty(owed: &Obligation) -> String {
    let subject = &owed.subject;
    match owed.duty {
        Duty::Read => format!("read {subject} unread"),
        Duty::Plan => format!("plan {subject}"),
        Duty::RevisePlan => format!("revise the plan of {subject}"),
        Duty::Review => format!("review {subject}"),
        Duty::Assign if subject.contains('/') => format!("assign {subject}"),
        Duty::Assign => format!("create and assign the tasks of {subject}"),
        Duty::Work => format!("do {subject}"),
        Duty::Rework => format!("rework {subject}"),
        Duty::RequestReview => format!("send {subject} for review"),
        Duty::Resolve => format!("deal with {subject}, which cannot go on"),
        Duty::HandOn => format!("do a part of {subject}, then hand it on"),
        Duty::PassGates => format!("take {subject} through its gates"),
        Duty::Triage => format!("triage {subject}"),
        Duty::Approve => format!("approve or reject the proposed {subject}"),
        Duty::Close => format!("close {subject}"),
        Duty::Decide => format!("decide {subject}, which reached the round limit"),
    }
}

pub fn progress(review: &Review) -> &'static str {
    match review.progress {
        Progress::Waiting => "waiting",
        Progress::Active => "pending",
        Progress::Withdrawn => "withdrawn",
        Progress::Answered(verdict, _) => verdict.as_str(),
    }
}

pub fn review(state: &State<'_>, review: &Review) -> Value {
    let given = verdicts::on(state, review);
    let content = given.as_ref().map(|given| given.answer.content.clone()).unwrap_or_default();
    json!({
        "id": review.id,
        "round": review.round,
        "author": review.author,
        "reviewer": given.as_ref().map_or(&review.reviewer, |given| &given.by),
        "status": progress(review),
        "verdict": review.verdict(),
        "shared_host": given.as_ref().map(|given| given.shared_host),
        "comments": content.comments,
        "suggestions": content.suggestions,
        "aspects": content.fields.into_iter().map(|(name, text)| (name, text.into())).collect::<serde_json::Map<_, _>>(),
        "text": review.submission.and_then(|seq| state.content(seq).text),
    })
}

/// A reviewer's remarks, one to a line.
pub fn remarks(content: &Content) -> String {
    let aspects = content.fields.iter().map(|(name, text)| format!("{name}: {text}"));
    let comments = content.comments.iter().map(|text| format!("comment: {text}"));
    let suggestions = content.suggestions.iter().map(|text| format!("suggestion: {text}"));
    comments.chain(aspects).chain(suggestions).collect::<Vec<_>>().join("\n")
}

pub fn rounds_text(state: &State<'_>, subject: &str) -> Vec<String> {
    let round = |review: Review| match verdicts::on(state, &review) {
        Some(given) => {
            format!("{}: {} by {}\n{}", review.id, progress(&review), given.by, indent(&remarks(&given.answer.content)))
        }
        None => format!("{}: {}, reviewer {}", review.id, progress(&review), review.reviewer),
    };
    reviews::rounds(state, subject).into_iter().map(|review| round(review).trim_end().into()).collect()
}

pub fn task(state: &State<'_>, task: &Task) -> Value {
    let (described, profile) = (state.content(task.described), TaskAnnotations::of(state, &task.id));
    let result = task.result.and_then(|seq| results::get(state, seq)).map(|it| {
        json!({"by": it.by, "at": it.at, "status": it.report.outcome, "summary": it.report.content.text, "outputs": it.report.outputs})
    });
    json!({
        "id": task.id,
        "run": task.id.run(),
        "name": task.id.name(),
        "status": task.status,
        "assignee": task.assignee,
        "assigner": task.assigner,
        "queued": task.is_queued(),
        "title": described.headline(),
        "text": described.text,
        "depends_on": task.depends_on,
        "blocked_by": dependencies::unmet(state, task),
        "outputs": task.outputs,
        "redo_of": task.redo_of,
        "flags": profile.flags,
        "adr_refs": profile.adr_refs,
        "notes": profile.content.text,
        "target_stack": STACK_KEYS.iter().map(|key| ((*key).to_owned(), json!(profile.content.field(key)))).collect::<serde_json::Map<_, _>>(),
        "handoffs": handoffs::of_task(state, &task.id).iter().map(|it| json!({"from": it.from, "to": it.to, "at": it.at, "memo": it.memo})).collect::<Value>(),
        "warnings": warnings::on_task(state, &task.id).iter().map(|it| warning(state, it)).collect::<Value>(),
        "result": result,
        "reviews": reviews::rounds(state, task.id.as_str()).iter().map(|round| review(state, round)).collect::<Value>(),
    })
}

pub fn task_status(task: &Task) -> String {
    format!("{}{}", task.status, if task.is_queued() { " (in line)" } else { "" })
}

pub fn tasks(state: &State<'_>, tasks: &[Task], none: &str) -> (String, Value) {
    let row = |task: &Task| {
        let assignee = task.assignee.as_ref().map_or("-".into(), ToString::to_string);
        [task.id.to_string(), task_status(task), assignee, brief(state.content(task.described).headline(), 70)]
    };
    let text = if tasks.is_empty() { none.into() } else { table(&tasks.iter().map(row).collect::<Vec<_>>()) };
    (text, tasks.iter().map(|it| task(state, it)).collect())
}

pub fn run(state: &State<'_>, run: &Run) -> Value {
    let request = run.request.map(|seq| state.content(seq)).unwrap_or_default();
    json!({
        "id": run.id,
        "status": run.status,
        "title": request.headline(),
        "text": request.text,
        "requested_by": run.request.map(|_| &run.opened.by),
        "requested_at": run.requested_at,
        "approved": run.is_approved(state),
        "plan": run.plan_review(state).map(|plan| review(state, &plan)),
        "task_count": run.tasks,
    })
}

pub fn warning(state: &State<'_>, warning: &Warning) -> Value {
    json!({
        "id": warning.id,
        "level": warning.level,
        "code": warning.code,
        "status": warning.status,
        "task": warning.task,
        "detected_by": warning.raised.by,
        "source_role": warning.source,
        "target_role": warning.target,
        "detected_at": warning.detected_at,
        "resolution_task_ids": warning.remediation,
        "updated_at": warning.changed.at,
        "path": warning.path,
        "line": warning.line,
        "column": warning.column,
        "summary": state.content(warning.raised.seq).text,
    })
}

pub fn warning_text(state: &State<'_>, warning: &Warning) -> String {
    let place = warning
        .path
        .as_ref()
        .map(|path| format!("{path}, line {}, column {}: ", warning.line.unwrap_or(1), warning.column.unwrap_or(1)));
    let task = warning.task.as_ref().map(|task| format!(" on {task}")).unwrap_or_default();
    let about = format!("({} {}{task})", warning.status, warning.level);
    format!("{} {about} {}{}", warning.id, place.unwrap_or_default(), state.content(warning.raised.seq).headline())
}

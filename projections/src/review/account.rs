//! What came of a run, from its records alone. Its closing notice, `run show` and the digest all give this account.

use super::rounds::{self, Round, Subject};
use super::verdicts;
use crate::code::changes;
use crate::code::checked::Checked;
use crate::code::settings::is_verified;
use crate::kernel::phrases::Phrases;
use crate::kernel::state::State;
use crate::kernel::text::{essence, shorten};
use crate::work::runs::Run;
use crate::work::tasks::{self, Status, Task};
use crate::work::{metadata, results};
use daicho_journal::{AgentId, CheckResult, Fact, GitId, Outcome, ReviewId, Seq, TaskId, Team, Verdict};
use serde::Serialize;
use std::collections::{HashMap, HashSet};
use std::fmt::Display;

/// How many failures, and how many suggestions, [`Account::details`] names.
const NAMED: usize = 5;
const QUOTE_LENGTH: usize = 200;

#[derive(Serialize)]
pub struct Account {
    pub tally: Tally,
    pub tasks: Vec<TaskAccount>,
    pub failures: Vec<FailedTask>,
    pub suggestions: Vec<Suggestion>,
}

/// An attempt that a later one replaced counts only as `redone`.
#[derive(Default, Serialize)]
pub struct Tally {
    pub tasks: usize,
    pub done: usize,
    pub failed: usize,
    pub cancelled: usize,
    pub open: usize,
    pub redone: usize,
    /// Of those that are done.
    pub unchecked: usize,
    /// Of those that are done.
    pub unreviewed: usize,
}

#[derive(Serialize)]
pub struct TaskAccount {
    pub id: TaskId,
    pub title: String,
    pub status: Status,
    pub redone_as: Option<TaskId>,
    pub worker: Option<AgentId>,
    /// Of review.
    pub rounds: u32,
    pub checks: Checks,
    /// Those whose `ok` stands on its latest result.
    pub approved_by: Vec<AgentId>,
    /// Whether one of them ran in the same agent as its worker.
    pub shared_host: bool,
    /// The commit that landed last. A task that was reopened keeps it.
    pub commit: Option<GitId>,
}

/// The checks on a task's latest result.
#[derive(Serialize)]
#[serde(tag = "state", content = "results", rename_all = "snake_case")]
pub enum Checks {
    /// Nobody has said that the task is done.
    None,
    /// That it is done is only somebody's word.
    Unchecked,
    Pending,
    Ran(Vec<CheckResult>),
}

/// A task that failed, is blocked, was cancelled or had to be redone.
#[derive(Serialize)]
pub struct FailedTask {
    pub task: TaskId,
    pub status: Status,
    pub redone_as: Option<TaskId>,
    /// Its latest report, why it was last sent back, and why it was ended or redone, in the order they were written.
    pub quotes: Vec<Quote>,
}

#[derive(Serialize)]
pub struct Quote {
    pub seq: Seq,
    pub by: AgentId,
    pub text: String,
}

/// A reviewer's suggestion that no revision answered and no later task repeats.
#[derive(Serialize)]
pub struct Suggestion {
    pub review: ReviewId,
    pub by: AgentId,
    pub verdict: Verdict,
    pub text: String,
}

impl TaskAccount {
    fn of(state: &State<'_>, team: &Team, task: &Task) -> TaskAccount {
        let (change, rounds) = (changes::get(state, &task.id), rounds::all_on(state, &Subject::Task(task.id.clone())));
        let reported = task.result.and_then(|seq| results::get(state, seq));
        let checks = match change.current(task).and_then(|snapshot| Checked::at(state, snapshot.checks?)) {
            Some(checked) if !checked.checks.is_empty() => Checks::Ran(checked.checks),
            None if task.status == Status::InReview && is_verified(state, team, task) => Checks::Pending,
            _ if task.status == Status::Done => Checks::Unchecked,
            _ if reported.as_ref().is_some_and(|it| it.report.outcome == Outcome::Done) => Checks::Unchecked,
            _ => Checks::None,
        };
        let is_taken_back =
            (task.reopened.is_some() && task.reopened == task.result) || task.is_reworded_since_result(state);
        let stands = |round: &&Round| {
            !is_taken_back && round.verdict() == Some(Verdict::Ok) && round.revision.text == task.result
        };
        let approvals: Vec<_> = rounds.iter().filter(stands).filter_map(|round| verdicts::on(state, round)).collect();
        // A task that is handed on ends in the hands of a judge.
        let implementer = || {
            let holder = task.assignee.as_ref();
            metadata::get(state, &task.id).implementer(team, holder).or(holder).cloned()
        };
        TaskAccount {
            id: task.id.clone(),
            title: state.content(task.described).headline().into(),
            status: task.status,
            redone_as: task.redone_as.clone(),
            worker: reported.map(|it| it.by).filter(|by| !by.is_system()).or_else(implementer),
            rounds: rounds.last().map_or(0, |round| round.number),
            checks,
            shared_host: approvals.iter().any(|given| given.shared_host),
            approved_by: approvals.into_iter().map(|given| given.by).collect(),
            commit: change.landed.and_then(|landing| landing.commit),
        }
    }
}

impl Tally {
    fn of(tasks: &[TaskAccount]) -> Tally {
        let mut tally = Tally::default();
        for task in tasks {
            match task.status {
                _ if task.redone_as.is_some() => tally.redone += 1,
                Status::Done => {
                    tally.done += 1;
                    tally.unchecked += usize::from(!matches!(task.checks, Checks::Ran(_)));
                    tally.unreviewed += usize::from(task.approved_by.is_empty());
                }
                Status::Failed => tally.failed += 1,
                Status::Cancelled => tally.cancelled += 1,
                _ => tally.open += 1,
            }
        }
        Tally { tasks: tasks.len() - tally.redone, ..tally }
    }
}

impl FailedTask {
    fn of(state: &State<'_>, task: &Task) -> Option<FailedTask> {
        let is_stuck = task.status == Status::Blocked && !task.deferred;
        if !(is_stuck || task.redone_as.is_some() || matches!(task.status, Status::Failed | Status::Cancelled)) {
            return None;
        }
        // A report of success is not why a task was given up.
        let says_done = |seq: &Seq| results::get(state, *seq).is_some_and(|it| it.report.outcome == Outcome::Done);
        let result = task.result.filter(|seq| task.feedback > Some(*seq) || !says_done(seq));
        let mut seqs = Vec::from_iter([result, task.feedback, Some(task.changed.seq)].into_iter().flatten());
        seqs.sort();
        let quote = |seq: Seq| {
            let event = state.event(seq).filter(|event| !matches!(event.fact, Fact::TaskCreated { .. }))?;
            let text = Vec::from_iter(event.content.text.into_iter().chain(event.content.comments)).join("\n");
            (!text.trim().is_empty()).then_some(Quote { seq, by: event.actor.name, text })
        };
        let correction = || {
            let order = state.event(tasks::get(state, task.redone_as.as_ref()?)?.created)?;
            let before = state.content(task.described).text.unwrap_or_default();
            let text = order.content.text?.strip_prefix(&before)?.trim().to_owned();
            Some(Quote { seq: order.seq, by: order.actor.name, text })
        };
        let quotes = seqs.into_iter().filter_map(quote).chain(correction()).collect();
        Some(FailedTask { task: task.id.clone(), status: task.status, redone_as: task.redone_as.clone(), quotes })
    }
}

/// An `ok` sends nothing back, so its suggestions stand. Those of a `revise` stand if the work ended with no revision.
fn unanswered(state: &State<'_>, subject: &Subject, latest: Option<Seq>, has_ended: bool) -> Vec<(Seq, Suggestion)> {
    let mut found = Vec::new();
    for round in rounds::all_on(state, subject) {
        let stands = round.verdict() == Some(Verdict::Ok) || (has_ended && round.revision.text == latest);
        let Some(given) = stands.then(|| verdicts::on(state, &round)).flatten() else { continue };
        let (by, verdict) = (given.by, given.answer.verdict);
        let suggestion = |text| Suggestion { review: round.id.clone(), by: by.clone(), verdict, text };
        found.extend(given.answer.content.suggestions.into_iter().map(|text| (round.changed.seq, suggestion(text))));
    }
    let mut seen = HashSet::new();
    found.retain(|(_, it)| !it.text.trim().is_empty() && seen.insert(it.text.clone()));
    found
}

fn suggestions(state: &State<'_>, run: &Run, tasks: &[Task]) -> Vec<Suggestion> {
    let on_plan = rounds::of_run(state, run)
        .map(|plan| unanswered(state, &plan.subject, plan.revision.text, run.status.has_ended()));
    let mut found = on_plan.unwrap_or_default();
    // For each text and each line of a task that was not given up, when it was last written.
    let mut asked: HashMap<String, Seq> = HashMap::new();
    for task in tasks {
        let has_ended = !task.status.is_live() && task.redone_as.is_none();
        found.extend(unanswered(state, &Subject::Task(task.id.clone()), task.result, has_ended));
        let text = state.content(task.described).text.filter(|_| task.status != Status::Cancelled).unwrap_or_default();
        for words in text.lines().chain([text.as_str()]).map(essence).filter(|words| !words.is_empty()) {
            let written = asked.entry(words.to_lowercase()).or_default();
            *written = task.described.max(*written);
        }
    }
    found.retain(|(given, it)| asked.get(&essence(&it.text).to_lowercase()).is_none_or(|written| written < given));
    found.into_iter().map(|(_, suggestion)| suggestion).collect()
}

/// The start of a text's first line.
fn excerpt(text: &str) -> String {
    let start = shorten(text.trim().lines().next().unwrap_or_default(), QUOTE_LENGTH);
    format!("{start}{}", if start.len() < text.trim().len() && start != "…" { "…" } else { "" })
}

impl Account {
    pub fn of(state: &State<'_>, team: &Team, run: &Run) -> Account {
        let records = tasks::of_run(state, &run.id);
        let tasks: Vec<TaskAccount> = records.iter().map(|task| TaskAccount::of(state, team, task)).collect();
        Account {
            tally: Tally::of(&tasks),
            failures: records.iter().filter_map(|task| FailedTask::of(state, task)).collect(),
            suggestions: suggestions(state, run, &records),
            tasks,
        }
    }

    /// The counts, on one line that holds nobody's words.
    pub fn summary(&self, phrases: Phrases, language: &str) -> String {
        let Tally { tasks, done, failed, cancelled, open, redone, unchecked, unreviewed } = self.tally;
        let counts = [
            ("account-failed", failed),
            ("account-cancelled", cancelled),
            ("account-open", open),
            ("account-redone", redone),
            ("account-unchecked", unchecked),
            ("account-unreviewed", unreviewed),
            ("account-suggestions", self.suggestions.len()),
        ];
        let first = if tasks == 0 { "account-no-tasks" } else { "account-done" };
        let mut parts = vec![phrases.say(language, first, &[("done", &done), ("tasks", &tasks)])];
        let counts = counts.iter().filter(|(_, count)| *count > 0);
        parts.extend(counts.map(|(phrase, count)| phrases.say(language, phrase, &[("count", count)])));
        parts.join(" ")
    }

    /// A line for each of the first few failures that nothing replaced, and of the first few suggestions.
    pub fn details(&self, phrases: Phrases, language: &str) -> Vec<String> {
        let say = |phrase: &str, values: &[(&str, &dyn Display)]| phrases.say(language, phrase, values);
        let failure = |it: &FailedTask| {
            let status = say(&format!("status-{}", it.status), &[]);
            let words = it.quotes.last().map(|quote| format!(" {}: {}", quote.by, excerpt(&quote.text)));
            say("account-failure", &[("task", &it.task), ("status", &status)]) + &words.unwrap_or_default()
        };
        let suggestion = |it: &Suggestion| {
            say("account-suggestion", &[("by", &it.by), ("review", &it.review), ("text", &excerpt(&it.text))])
        };
        let mut failures: Vec<&FailedTask> = self.failures.iter().filter(|it| it.redone_as.is_none()).collect();
        failures.sort_by_key(|it| it.status == Status::Cancelled);
        let mut lines: Vec<String> = failures.iter().take(NAMED).map(|it| failure(it)).collect();
        lines.extend(self.suggestions.iter().take(NAMED).map(suggestion));
        let more = failures.len() + self.suggestions.len() - lines.len();
        lines.extend((more > 0).then(|| say("account-more", &[("count", &more)])));
        lines
    }
}

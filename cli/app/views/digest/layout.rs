//! The digest as Markdown, in the team's language. Only daicho's own phrases and numbers stand outside code.

use super::{Assumption, DigestView, NeedView, RunDigest, Statement};
use crate::app::data::PHRASES;
use crate::app::views::usage::UsageView;
use crate::output::terminal::{lines, list};
use crate::output::{markdown, times};
use daicho_adapters::sys::shell;
use daicho_journal::{CheckResult, RunId, TaskId, Timestamp, Verdict};
use daicho_projections::review::account::{Checks, FailedTask, Suggestion, TaskAccount};
use daicho_projections::work::runs::RunStatus;
use daicho_projections::work::tasks::Status;
use daicho_projections::{Zone, shorten};
use daicho_replay::PlaybookRound;
use std::cell::Cell;
use std::fmt::Display;

/// GitHub takes 65,536 characters as the body of a pull request. They are counted here in UTF-16, which gives no fewer.
const MOST_CHARACTERS: usize = 65_000;
/// How long a title or a name can be, and the least that any text is cut to.
const SHORT: usize = 120;
/// The length of a text and the number of items in a list, from generous to so tight that any digest fits.
const LIMITS: [(usize, usize); 9] = [
    (20_000, 1000),
    (4000, 1000),
    (1000, 500),
    (500, 250),
    (300, 120),
    (SHORT, 60),
    (SHORT, 20),
    (SHORT, 5),
    (SHORT, 1),
];

pub fn fitted(digest: &DigestView) -> String {
    let (mut text, zone) = (String::new(), Zone::of(&digest.team));
    for (length, items) in LIMITS {
        text = Layout { language: &digest.team.language, zone: &zone, length, items, is_cut: Cell::new(false) }
            .digest(digest);
        if text.encode_utf16().count() <= MOST_CHARACTERS {
            break;
        }
    }
    text
}

fn duration(seconds: u64) -> String {
    match seconds {
        ..3600 => times::duration(seconds),
        _ => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

struct Layout<'a> {
    language: &'a str,
    zone: &'a Zone,
    length: usize,
    items: usize,
    /// Whether anything has been left out.
    is_cut: Cell<bool>,
}

/// Paragraphs, headings, lists and tables.
type Blocks = Vec<String>;

impl Layout<'_> {
    fn say(&self, phrase: &str, values: &[(&str, &dyn Display)]) -> String {
        PHRASES.say(self.language, phrase, values)
    }

    fn word(&self, phrase: &str) -> String {
        self.say(phrase, &[])
    }

    fn cut(&self, text: &str, length: usize) -> String {
        let start = shorten(text, length);
        if start == text {
            return text.into();
        }
        self.is_cut.set(true);
        // Unlike a stored text, this one may end inside a word that is longer than the limit.
        if start == "…" { text.chars().take(length).chain(['…']).collect() } else { format!("{start}…") }
    }

    fn name(&self, name: impl Display) -> String {
        markdown::span(&self.cut(&name.to_string(), SHORT))
    }

    fn inline(&self, text: &str) -> String {
        markdown::span(&self.cut(text, self.length))
    }

    fn quote(&self, text: &str) -> String {
        markdown::quote(&self.cut(text, self.length))
    }

    fn time(&self, time: Timestamp) -> String {
        times::local(time, self.zone)
    }

    /// As many items as there is room for, and a line on the rest.
    fn first<'t, T>(&self, items: &'t [T]) -> (&'t [T], Option<String>) {
        let (shown, rest) = items.split_at(items.len().min(self.items));
        self.is_cut.set(self.is_cut.get() || !rest.is_empty());
        (shown, (!rest.is_empty()).then(|| self.say("digest-more", &[("count", &rest.len())])))
    }

    /// A section with nothing to say is left out.
    fn section(&self, title: &str, blocks: impl IntoIterator<Item = String>) -> Blocks {
        let blocks: Blocks = blocks.into_iter().filter(|block| !block.is_empty()).collect();
        if blocks.is_empty() { blocks } else { [vec![format!("## {}", self.word(title))], blocks].concat() }
    }

    fn bullets<T>(&self, title: &str, items: &[T], line: impl Fn(&T) -> String) -> Blocks {
        let (shown, more) = self.first(items);
        self.section(title, [lines(shown.iter().map(|item| format!("- {}", line(item))))].into_iter().chain(more))
    }

    fn table<T>(&self, columns: &str, items: &[T], row: impl Fn(&T) -> Vec<String>) -> Blocks {
        let (header, (shown, more)) =
            (Vec::from_iter(self.word(columns).split(" | ").map(String::from)), self.first(items));
        (!shown.is_empty()).then(|| markdown::table(&header, shown.iter().map(row))).into_iter().chain(more).collect()
    }

    fn digest(&self, digest: &DigestView) -> String {
        let needs = self.bullets("digest-needs", &digest.needs, |need| self.need(need));
        let needs = if needs.is_empty() { self.section("digest-needs", [self.word("digest-nothing")]) } else { needs };
        let playbooks = self.table("digest-playbook-columns", &digest.playbooks, |round| self.playbook(round));
        let playbooks = self.section("digest-playbooks", playbooks);
        let mut blocks = match (digest.since, digest.runs.as_slice()) {
            (None, [run]) => [self.opening(run), needs, self.sections(run)].concat(),
            (since, runs) => {
                let title = since.map_or_else(
                    || self.word("digest-title"),
                    |since| self.say("digest-since", &[("time", &self.time(since))]),
                );
                // The latest runs are the ones to keep.
                let (room, more) = self.first(runs);
                let shown = &runs[runs.len() - room.len()..];
                let overview = shown.iter().map(|run| {
                    let summary = run.account.summary(PHRASES, self.language);
                    format!("- {} ({}): {summary}", self.name(&run.id), self.run_status(run.status))
                });
                let overview =
                    if runs.is_empty() && playbooks.is_empty() { self.word("digest-no-run") } else { lines(overview) };
                let each = shown.iter().flat_map(|run| [self.opening(run), self.sections(run)].concat());
                [format!("# {title}"), overview]
                    .into_iter()
                    .chain(more)
                    .chain(needs)
                    .chain(playbooks)
                    .chain(each)
                    .collect()
            }
        };
        if self.is_cut.get() {
            let run = digest.runs.first().filter(|_| digest.since.is_none()).map(|run| &run.id);
            blocks.push(self.say("digest-cut", &[("command", &markdown::span(&whole(run, digest.since)))]));
        }
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n\n")
    }

    fn need(&self, need: &NeedView) -> String {
        let from = need.from.as_ref().map(|from| format!("{}: ", self.name(from)));
        from.unwrap_or_default() + &self.inline(&need.text)
    }

    fn playbook(&self, round: &PlaybookRound) -> Vec<String> {
        let verdict = match round.verdict {
            Some(Verdict::Ok) => "PASS".into(),
            Some(Verdict::Revise) => "FAIL".into(),
            None => self.word("status-in_review"),
        };
        vec![self.name(&round.path), round.round.to_string(), self.name(&round.reviewer), verdict]
    }

    fn run_status(&self, status: RunStatus) -> String {
        self.word(&format!("digest-run-{status}"))
    }

    fn opening(&self, run: &RunDigest) -> Blocks {
        let title = if run.title.is_empty() { String::new() } else { format!(": {}", self.name(&run.title)) };
        let summary = run.account.summary(PHRASES, self.language);
        vec![format!("# {}{title}", self.name(&run.id)), format!("**{}** · {summary}", self.run_status(run.status))]
    }

    fn sections(&self, run: &RunDigest) -> Blocks {
        let (failures, more) = self.first(&run.account.failures);
        [
            self.section("digest-request", self.request(run)),
            self.section(
                "digest-tasks",
                self.table("digest-task-columns", &run.account.tasks, |it| self.task(run, it)),
            ),
            self.section("digest-failures", failures.iter().flat_map(|it| self.failure(it)).chain(more)),
            self.bullets("digest-assumptions", &run.assumptions, |it| self.assumption(it)),
            self.bullets("digest-unanswered", &run.unanswered, |it| {
                format!("{}{}: {}", self.about(it.task.as_ref()), self.name(&it.from), self.inline(&it.wording.text))
            }),
            self.bullets("digest-suggestions", &run.account.suggestions, |it| self.suggestion(it)),
            self.section("digest-closing", run.closing.iter().flat_map(|it| self.closing(it))),
            self.section("digest-time", self.spent(run)),
            self.section("digest-usage", self.table("digest-usage-columns", &run.usage, |it| self.usage(it))),
            self.section("digest-branch", self.branch(run)),
        ]
        .concat()
    }

    fn statement(&self, phrase: &str, statement: &Statement) -> Blocks {
        let intro = self.say(phrase, &[("by", &self.name(&statement.by)), ("time", &self.time(statement.at))]);
        [intro].into_iter().chain(statement.text.as_deref().map(|text| self.quote(text))).collect()
    }

    fn request(&self, run: &RunDigest) -> Blocks {
        let plan = run.plan.as_ref().map(|plan| match &plan.approved_by {
            Some(by) => self.say("digest-plan-approved", &[("by", &self.name(by)), ("round", &plan.rounds)]),
            None => self.say("digest-plan-unapproved", &[("round", &plan.rounds)]),
        });
        let (amendments, more) = self.first(&run.amendments);
        let amendments = amendments.iter().flat_map(|text| [self.word("digest-amended"), self.quote(text)]);
        let fields = run.request_fields.as_ref().map(|text| self.quote(text));
        run.request
            .iter()
            .flat_map(|request| self.statement("digest-requested", request))
            .chain(fields)
            .chain(amendments)
            .chain(more)
            .chain(plan)
            .collect()
    }

    fn closing(&self, closing: &Statement) -> Blocks {
        self.statement(if closing.text.is_some() { "digest-claim" } else { "digest-no-claim" }, closing)
    }

    fn status(&self, status: Status, redone_as: Option<&TaskId>) -> String {
        match redone_as {
            Some(newer) => self.say("digest-redone", &[("task", &self.name(newer.name()))]),
            None => self.word(&format!("status-{status}")),
        }
    }

    fn checks(&self, checks: &Checks, returns: Option<&u32>) -> String {
        let result = |check: &CheckResult| {
            let phrase = if check.passed() { "digest-check-passed" } else { "digest-check-failed" };
            self.say(phrase, &[("check", &self.name(&check.name))])
        };
        let text = match checks {
            Checks::None => "-".into(),
            Checks::Unchecked => self.word("digest-unchecked"),
            Checks::Pending => self.word("digest-checks-pending"),
            Checks::Ran(results) => {
                let (shown, more) = self.first(results);
                list(shown.iter().map(result).chain(more))
            }
        };
        returns.map_or(text.clone(), |count| self.say("digest-returned", &[("checks", &text), ("count", count)]))
    }

    fn task(&self, run: &RunDigest, task: &TaskAccount) -> Vec<String> {
        let or_dash = |text: Option<String>| text.unwrap_or("-".into());
        let (shown, more) = self.first(&task.approved_by);
        let names = list(shown.iter().map(|by| self.name(by)).chain(more));
        let approvers = match task.status {
            _ if task.shared_host => self.say("digest-shared-host", &[("by", &names)]),
            _ if !names.is_empty() => names,
            Status::Done => self.word("digest-unreviewed"),
            _ => "-".into(),
        };
        vec![
            self.name(task.id.name()),
            self.name(&task.title),
            self.status(task.status, task.redone_as.as_ref()),
            or_dash(task.worker.as_ref().map(|worker| self.name(worker))),
            task.rounds.to_string(),
            self.checks(&task.checks, run.returns.get(&task.id)),
            approvers,
            // Hex digits are safe, and GitHub links them to the commit.
            or_dash(task.commit.as_ref().map(|commit| commit.short().into())),
            or_dash(run.time.tasks.get(&task.id).copied().map(duration)),
        ]
    }

    fn failure(&self, failure: &FailedTask) -> Blocks {
        let heading = format!(
            "### {}: {}",
            self.name(failure.task.name()),
            self.status(failure.status, failure.redone_as.as_ref())
        );
        let quotes = failure.quotes.iter().flat_map(|it| [format!("{}:", self.name(&it.by)), self.quote(&it.text)]);
        [heading]
            .into_iter()
            .chain(quotes)
            .chain(failure.quotes.is_empty().then(|| self.word("digest-no-reason")))
            .collect()
    }

    fn about(&self, task: Option<&TaskId>) -> String {
        task.map(|task| format!("{}: ", self.name(task.name()))).unwrap_or_default()
    }

    fn assumption(&self, it: &Assumption) -> String {
        let (by, question, assumed) = (self.name(&it.by), self.inline(&it.question), self.inline(&it.assumed));
        let line = self.say("digest-assumed", &[("by", &by), ("question", &question), ("assumed", &assumed)]);
        let late =
            it.answer.as_ref().map(|answer| self.say("digest-answered-late", &[("answer", &self.inline(answer))]));
        [self.about(it.task.as_ref()) + &line].into_iter().chain(late).collect::<Vec<_>>().join(" ")
    }

    fn suggestion(&self, it: &Suggestion) -> String {
        let (by, review, text) = (self.name(&it.by), self.name(&it.review), self.inline(&it.text));
        self.say("account-suggestion", &[("by", &by), ("review", &review), ("text", &text)])
    }

    fn spent(&self, run: &RunDigest) -> Blocks {
        let parts = run.time.activities.iter().map(|(activity, seconds)| (format!("digest-time-{activity}"), *seconds));
        let parts = parts.chain([("digest-time-total".into(), run.time.total)]);
        let parts = parts.map(|(phrase, seconds)| format!("- {}: {}", self.word(&phrase), duration(seconds)));
        Vec::from_iter((!run.time.activities.is_empty()).then(|| lines(parts)))
    }

    fn usage(&self, usage: &UsageView) -> Vec<String> {
        // GitHub takes what stands between two dollar signs for a formula.
        let cells =
            usage.cells(&self.word("digest-usage-unknown")).map(|cell| cell.replace('$', "").replace('<', "&lt;"));
        [self.name(&usage.key)].into_iter().chain(cells).collect()
    }

    fn branch(&self, run: &RunDigest) -> Blocks {
        let Some(branch) = &run.branch else { return Vec::new() };
        let phrase = if branch.pull_request.is_some() { "digest-landed" } else { "digest-not-landed" };
        let intro = self.say(phrase, &[("branch", &self.name(&branch.name)), ("base", &branch.base.short())]);
        let follows = branch.follows.as_ref().map(|name| self.say("digest-follows", &[("branch", &self.name(name))]));
        follows
            .into_iter()
            .chain([intro])
            .chain(branch.pull_request.as_ref().map(|lines| markdown::fenced("sh", lines)))
            .collect()
    }
}

/// The command that prints the same digest with nothing left out.
fn whole(run: Option<&RunId>, since: Option<Timestamp>) -> String {
    let run = run.into_iter().flat_map(|run| ["--run".into(), run.to_string()]);
    let since = since.into_iter().flat_map(|since| ["--since".into(), since.to_string()]);
    shell::join(["daicho", "report", "--json"].map(String::from).into_iter().chain(run).chain(since))
}

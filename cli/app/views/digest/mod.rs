//! The digest: what needs the operator, and an account of each run. `report` prints it.

mod layout;
pub mod selection;

use crate::app::error::Result;
use crate::app::view::View;
use crate::app::views::needs::NeedView;
use crate::app::views::question::QuestionView;
use crate::app::views::run::fields_text;
use crate::app::views::usage::UsageView;
use crate::output::terminal;
use daicho_adapters::dialects;
use daicho_adapters::sys::shell;
use daicho_journal::{AgentId, GitId, QuestionId, RunId, TaskId, Team, Timestamp, Verdict};
use daicho_projections::attention::needs::{self, Need, What};
use daicho_projections::code::branches;
use daicho_projections::queries::read_ahead;
use daicho_projections::questions::{self, Question, QuestionStatus, Wording};
use daicho_projections::review::account::Account;
use daicho_projections::review::{rounds, verdicts};
use daicho_projections::usage::totals::Scope;
use daicho_projections::work::runs::{Run, RunStatus};
use daicho_projections::{State, shorten};
use daicho_replay::{Activity, Course, Engine, Moment, PlaybookRound};
use serde::Serialize;
use std::collections::BTreeMap;
use std::time::Duration;

/// GitHub takes 256 characters.
const TITLE_LENGTH: usize = 100;

#[derive(Serialize)]
pub struct DigestView {
    since: Option<Timestamp>,
    needs: Vec<NeedView>,
    /// The oldest first.
    runs: Vec<RunDigest>,
    playbooks: Vec<PlaybookRound>,
    #[serde(skip)]
    team: Team,
}

#[derive(Serialize)]
pub struct RunDigest {
    id: RunId,
    status: RunStatus,
    title: String,
    request: Option<Statement>,
    /// What else the request's file said, such as `details`.
    request_fields: Option<String>,
    amendments: Vec<String>,
    plan: Option<PlanDigest>,
    #[serde(flatten)]
    account: Account,
    /// The defaults that were taken for want of an answer.
    assumptions: Vec<Assumption>,
    /// The questions that ended with their work, with no answer and no default.
    unanswered: Vec<QuestionView>,
    /// Its text is a claim, and no other field depends on it.
    closing: Option<Statement>,
    /// How often daicho gave each task's report back.
    returns: BTreeMap<TaskId, u32>,
    time: TimeDigest,
    /// Of the whole run, and then of its tasks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    usage: Vec<UsageView>,
    branch: Option<BranchDigest>,
}

#[derive(Serialize)]
struct Statement {
    by: AgentId,
    at: Timestamp,
    text: Option<String>,
}

#[derive(Serialize)]
struct Assumption {
    id: QuestionId,
    task: Option<TaskId>,
    by: AgentId,
    question: String,
    assumed: String,
    /// One that came after the deadline.
    answer: Option<String>,
}

impl Assumption {
    fn of(state: &State<'_>, asked: Question) -> Option<Assumption> {
        let Wording { text: question, assumption, answer, .. } = asked.wording(state);
        Some(Assumption { id: asked.id, task: asked.task, by: asked.asked.by, question, assumed: assumption?, answer })
    }
}

#[derive(Serialize)]
struct PlanDigest {
    rounds: u32,
    approved_by: Option<AgentId>,
}

/// In seconds.
#[derive(Serialize)]
struct TimeDigest {
    total: u64,
    activities: BTreeMap<Activity, u64>,
    tasks: BTreeMap<TaskId, u64>,
}

#[derive(Serialize)]
struct BranchDigest {
    name: String,
    base: GitId,
    /// The branch of the run that it was queued behind.
    follows: Option<String>,
    /// The shell lines that open a pull request, once something has landed.
    pull_request: Option<String>,
}

/// A title cannot be marked as code, and a squash makes it a commit's subject, where `fixes #12` closes an issue. So a
/// title that could refer to an issue or a person gives way to the run's id.
fn pull_request(run: &RunId, title: &str, branch: &str) -> String {
    let title = shorten(title, TITLE_LENGTH);
    let refers = ["#", "@", "/issues/", "/pull/", "gh-"].iter().any(|sign| title.to_lowercase().contains(sign));
    let is_plain =
        title.contains(char::is_alphanumeric) && !title.contains(['`', '\t']) && terminal::safe(title) == title;
    let title = if is_plain && !refers { title } else { run.as_str() };
    format!(
        "{}\n{} | {}",
        shell::join(["git", "push", "origin", branch]),
        shell::join(["daicho", "report", "--run", run.as_str()]),
        shell::join(["gh", "pr", "create", "--head", branch, "--title", title, "--body-file", "-"]),
    )
}

impl RunDigest {
    fn of(state: &State<'_>, team: &Team, run: &Run, course: Course) -> RunDigest {
        read_ahead::of_run(state, &run.id);
        let (account, request) = (Account::of(state, team, run), run.request.map(|seq| state.content(seq)));
        let title = request.as_ref().map_or("", |request| request.headline()).to_owned();
        let has_landed = account.tasks.iter().any(|task| task.commit.is_some());
        let activities: BTreeMap<Activity, u64> = course.spent.iter().map(|(it, time)| (*it, time.as_secs())).collect();
        let mut withdrawn = questions::of_run(state, &run.id);
        withdrawn.retain(|question| question.status() == QuestionStatus::Withdrawn);
        let follows = branches::preceding(state, &run.id).map(|(_, earlier)| earlier.name);
        let scopes =
            [Scope::Run(run.id.clone())].into_iter().chain(account.tasks.iter().map(|it| Scope::Task(it.id.clone())));
        RunDigest {
            usage: UsageView::list(state, team, &Vec::from_iter(scopes)),
            id: run.id.clone(),
            status: run.status,
            request_fields: request
                .as_ref()
                .map(|it| fields_text(&dialects::request_fields(it)))
                .filter(|it| !it.is_empty()),
            request: request.map(|it| Statement { by: run.opened.by.clone(), at: run.requested_at, text: it.text }),
            amendments: run.amendment_texts(state),
            plan: rounds::of_run(state, run).map(|round| PlanDigest {
                rounds: round.number,
                approved_by: verdicts::on(state, &round).filter(|it| it.answer.verdict == Verdict::Ok).map(|it| it.by),
            }),
            assumptions: questions::of_run(state, &run.id)
                .into_iter()
                .filter_map(|it| Assumption::of(state, it))
                .collect(),
            unanswered: QuestionView::list(state, &withdrawn),
            closing: course.ending.map(|it| Statement { by: it.actor.name, at: it.at, text: it.content.text }),
            returns: course.returns.into_iter().collect(),
            time: TimeDigest {
                total: course.spent.values().sum::<Duration>().as_secs(),
                activities,
                tasks: course.task_times.into_iter().map(|(task, time)| (task, time.as_secs())).collect(),
            },
            branch: branches::of_run(state, &run.id).map(|branch| BranchDigest {
                pull_request: has_landed.then(|| pull_request(&run.id, &title, &branch.name)),
                follows: follows.filter(|earlier| *earlier != branch.name),
                name: branch.name,
                base: branch.base,
            }),
            title,
            account,
        }
    }
}

/// The part of a digest that is on each of these runs.
pub fn of_runs(engine: &Engine, team: &Team, ids: &[RunId]) -> Result<Vec<RunDigest>> {
    let digest = |it: &selection::Selected| {
        let course = engine.course(&it.run, it.is_under_way, engine.now())?;
        Ok(engine.read(|state, _| RunDigest::of(state, team, &it.run, course))?)
    };
    engine.read(|state, _| selection::these(state, ids))?.iter().map(digest).collect()
}

impl DigestView {
    /// Of the run that is named, of those that were open at `since` or later, or else of the latest.
    pub fn of(engine: &Engine, team: &Team, run: Option<&str>, since: Option<Timestamp>) -> Result<DigestView> {
        let (now, selected) = (engine.now(), engine.read(|state, _| selection::runs(state, run, since))??);
        let courses = selected.iter().map(|it| engine.course(&it.run, it.is_under_way, now));
        let courses = courses.collect::<daicho_replay::Result<Vec<Course>>>()?;
        let playbooks = match since {
            _ if run.is_some() => Vec::new(),
            // No event is before a time that cannot be located.
            Some(since) => engine.playbook_rounds(engine.locate(Moment::Time(since)).ok(), usize::MAX)?,
            None if selected.is_empty() => engine.playbook_rounds(None, 1)?,
            None => Vec::new(),
        };
        Ok(engine.read(|state, _| {
            // The digest is the news of these runs' end.
            let is_told =
                |need: &Need| matches!(&need.what, What::RunEnded(id) if selected.iter().any(|it| it.run.id == *id));
            let needs = needs::all(state, team).into_iter().filter(|need| !is_told(need));
            DigestView {
                since,
                needs: needs.map(|need| NeedView::of(state, team, &need)).collect(),
                runs: selected
                    .iter()
                    .zip(courses)
                    .map(|(it, course)| RunDigest::of(state, team, &it.run, course))
                    .collect(),
                playbooks,
                team: team.clone(),
            }
        })?)
    }
}

impl View for DigestView {
    fn text(&self) -> String {
        layout::fitted(self)
    }
}

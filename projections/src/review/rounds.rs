//! Rounds of review. Each is of one revision of a plan, a task's result or a playbook.

use crate::kernel::lines::Lines;
use crate::kernel::slot::Lane;
use crate::kernel::stamp::Stamp;
use crate::kernel::state::{Counter, State, Stored};
use crate::kernel::violation::Violation;
use crate::team::roster;
use crate::work::runs::{self, Run};
use crate::work::tasks::{self, Status, Task};
use daicho_journal::{
    AgentId, Event, Fact, PlanId, ReturnCause, ReviewId, RunId, Seq, TaskId, Team, Timestamp, Verdict,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Plan(PlanId),
    Task(TaskId),
    /// By its path.
    Playbook(String),
}

impl Subject {
    pub fn id(&self) -> &str {
        match self {
            Subject::Plan(plan) => plan.as_str(),
            Subject::Task(task) => task.as_str(),
            Subject::Playbook(path) => path,
        }
    }

    /// What its records are stored under. A path can look like a task's id, but no id has a colon.
    pub(crate) fn key(&self) -> String {
        match self {
            Subject::Playbook(path) => format!("playbook:{path}"),
            _ => self.id().to_owned(),
        }
    }

    pub(crate) fn round_id(&self, number: u32) -> ReviewId {
        ReviewId::new(format!("{}.r{number}", self.key()))
    }

    /// The line that its rounds wait in. A playbook's go to the reviewer at once.
    pub fn lane(&self) -> Option<Lane> {
        match self {
            Subject::Plan(_) => Some(Lane::Plan),
            Subject::Task(_) => Some(Lane::Result),
            Subject::Playbook(_) => None,
        }
    }

    pub fn task(&self) -> Option<TaskId> {
        let Subject::Task(task) = self else { return None };
        Some(task.clone())
    }

    /// The subject that an event submits, opens a round on, or judges.
    pub(crate) fn of(state: &State<'_>, fact: &Fact) -> Option<Subject> {
        match fact {
            Fact::PlanSubmitted { plan, .. } | Fact::ReviewRequested { plan: Some(plan), task: None, .. } => {
                Some(Subject::Plan(plan.clone()))
            }
            Fact::ResultReported { task, .. }
            | Fact::TaskSubmitted { task }
            | Fact::ReviewRequested { task: Some(task), .. } => Some(Subject::Task(task.clone())),
            Fact::ReviewStarted { review, .. }
            | Fact::ReviewWithdrawn { review, .. }
            | Fact::VerdictGiven { review, .. } => get(state, review).map(|round| round.subject),
            Fact::PlaybookSubmitted { playbook, .. }
            | Fact::PlaybookMoved { playbook, .. }
            | Fact::EvidenceRecorded { playbook, .. }
            | Fact::EvidenceWaived { playbook, .. }
            | Fact::PlaybookJudged { playbook, .. }
            | Fact::PlaybookArchived { playbook, .. } => Some(Subject::Playbook(playbook.clone())),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Waiting,
    Active,
    Withdrawn,
    /// With the event that holds the verdict.
    Answered(Verdict, Seq),
}

/// The very thing that a round is about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    /// The event that holds the plan, the result or the playbook's brief.
    pub text: Option<Seq>,
    /// A digest of a playbook's goal and subtasks.
    pub goal: Option<String>,
    /// The git tree of a task's result, or a digest of the work tree that a playbook's verdict was given on.
    pub tree: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Round {
    pub id: ReviewId,
    pub subject: Subject,
    /// The runs that a plan covers.
    pub runs: Vec<RunId>,
    pub number: u32,
    pub author: AgentId,
    pub reviewer: AgentId,
    /// The ids that its document gives itself.
    pub labels: Vec<String>,
    pub revision: Revision,
    pub requested_at: Timestamp,
    /// Whether it took the place of a revision that its reviewer had not answered.
    pub(crate) displaced: bool,
    pub progress: Progress,
    pub changed: Stamp,
}

impl Stored for Round {
    const TABLE: &str = "round";
}

/// All the rounds on one subject.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Thread {
    pub rounds: u32,
    /// How often it was sent back since it was last accepted, or since the operator's last word.
    pub rejections: u32,
    /// Whether the operator has been asked to decide.
    pub escalated: bool,
    /// Everyone who submitted a revision, with the agent whose process did it.
    pub(crate) authors: Vec<(AgentId, AgentId)>,
    pub(crate) digests: Vec<String>,
    /// Its `ok` does not end it, as a conflict can still send it back. So the count goes on until it has landed.
    must_land: bool,
    submission: Option<Seq>,
    /// The snapshot that came with that submission.
    tree: Option<String>,
}

impl Stored for Thread {
    const TABLE: &str = "thread";
}

/// The rounds that await a verdict, oldest first. Each reviewer has a waiting and an active line for each lane.
const PENDING: Lines<ReviewId> = Lines::named("round");
const WAITING: &str = "waiting ";
const ACTIVE: &str = "active ";

/// The rounds that the operator has been asked to decide on, all in one line.
const ESCALATED: Lines<ReviewId> = Lines::named("escalated");

/// The latest round that carries a label.
#[derive(Clone, Serialize, Deserialize)]
struct Labelled(ReviewId);

impl Stored for Labelled {
    const TABLE: &str = "label";
}

impl Thread {
    fn add_author(&mut self, author: (AgentId, AgentId)) {
        self.authors.extend((!self.authors.contains(&author)).then_some(author));
    }
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    match &event.fact {
        Fact::PlanSubmitted { plan, digest, .. } => {
            fold_submission(state, event, &Subject::Plan(plan.clone()), digest.clone())
        }
        Fact::ResultReported { task, .. } => fold_submission(state, event, &Subject::Task(task.clone()), None),
        Fact::ChangeReported { task, tree, .. } => {
            state.upsert(task, |thread: &mut Thread| (thread.must_land, thread.tree) = (true, Some(tree.to_string())))
        }
        Fact::ChangeReturned { cause: ReturnCause::RedBase, .. } => {}
        Fact::ChangeReturned { task, .. } | Fact::TaskReopened { task } => {
            state.upsert(task, |thread: &mut Thread| thread.rejections += 1)
        }
        Fact::ChangeLanded { task, .. } => state.change(task, |thread: &mut Thread| thread.rejections = 0),
        Fact::ReviewRequested { .. } => fold_request(state, event),
        Fact::ReviewStarted { review, .. } => set_progress(state, event, review, Progress::Active),
        Fact::ReviewWithdrawn { review, .. } => set_progress(state, event, review, Progress::Withdrawn),
        Fact::VerdictGiven { review, verdict, .. } => fold_verdict(state, event, review, *verdict),
        Fact::ReviewEscalated { review: id, .. } => {
            let Some(round) = get(state, id) else { return };
            state.change(round.subject.key(), |thread: &mut Thread| thread.escalated = true);
            ESCALATED.shift(state, id, "operator".into(), event.seq.0);
        }
        // The count follows the work into a new attempt, unless the operator ordered that.
        Fact::TaskCreated { task, redo_of: Some(earlier), .. } if !event.actor.name.is_operator() => {
            if let rejections @ 1.. = thread(state, &Subject::Task(earlier.clone())).rejections {
                state.upsert(task, |thread: &mut Thread| thread.rejections = rejections);
            }
        }
        Fact::PlaybookSubmitted { .. } => fold_playbook_request(state, event),
        Fact::PlaybookJudged { playbook, round, verdict, goal, tree, .. } => {
            let id = Subject::Playbook(playbook.clone()).round_id(*round);
            state.change(&id, |round: &mut Round| {
                (round.revision.goal, round.revision.tree) = (Some(goal.clone()), Some(tree.clone()))
            });
            fold_verdict(state, event, &id, *verdict);
        }
        Fact::PlaybookMoved { playbook, from } => {
            fold_move(state, event, &Subject::Playbook(from.clone()), Subject::Playbook(playbook.clone()));
        }
        Fact::PlaybookArchived { playbook, .. } => end_thread(state, event, &Subject::Playbook(playbook.clone())),
        _ => {}
    }
}

fn fold_submission(state: &mut State<'_>, event: &Event, subject: &Subject, digest: Option<String>) {
    state.upsert(subject.key(), |thread: &mut Thread| {
        thread.add_author((event.actor.name.clone(), event.actor.process().clone()));
        thread.digests.extend(digest);
        (thread.submission, thread.tree) = (Some(event.seq), None);
    });
}

/// A round as `event` opens it, waiting in line.
fn new_round(state: &State<'_>, event: &Event, subject: Subject, number: u32, reviewer: &AgentId) -> Round {
    let Thread { submission, tree, .. } = thread(state, &subject);
    Round {
        id: subject.round_id(number),
        revision: Revision { text: submission, tree, goal: None },
        displaced: latest(state, &subject).is_some_and(|previous| previous.progress == Progress::Withdrawn),
        subject,
        runs: Vec::new(),
        number,
        author: event.actor.name.clone(),
        reviewer: reviewer.clone(),
        labels: Vec::new(),
        requested_at: event.at,
        progress: Progress::Waiting,
        changed: Stamp::of(event),
    }
}

fn open(state: &mut State<'_>, round: Round) {
    let previous = latest(state, &round.subject).map(|previous| previous.id);
    state.upsert(round.subject.key(), |thread: &mut Thread| (thread.rounds, thread.escalated) = (round.number, false));
    previous.iter().for_each(|previous| ESCALATED.remove(state, previous));
    PENDING.put(state, &round.id, round.line(round.progress), round.changed.seq.0);
    round.labels.iter().for_each(|label| state.put(label, &Labelled(round.id.clone())));
    state.put(&round.id, &round);
}

fn fold_request(state: &mut State<'_>, event: &Event) {
    let Fact::ReviewRequested { review, runs, round, author, reviewer, labels, original_at, .. } = &event.fact else {
        return;
    };
    let Some(subject) = Subject::of(state, &event.fact) else { return };
    if let Subject::Plan(plan) = &subject {
        Counter::note(state, Round::TABLE, plan.as_str());
    }
    let round = Round {
        id: review.clone(),
        runs: runs.clone(),
        author: author.clone(),
        labels: labels.clone(),
        requested_at: original_at.unwrap_or(event.at),
        ..new_round(state, event, subject, *round, reviewer)
    };
    open(state, round);
}

fn fold_playbook_request(state: &mut State<'_>, event: &Event) {
    let Fact::PlaybookSubmitted { playbook, round, reviewer, workers, goal, .. } = &event.fact else { return };
    let (subject, team) = (Subject::Playbook(playbook.clone()), roster::team(state));
    withdraw_pending(state, event, &subject);
    state.upsert(subject.key(), |thread: &mut Thread| {
        workers.iter().for_each(|name| thread.add_author((name.clone(), roster::process_of(&team, name).clone())));
        if event.actor.name.is_operator() {
            thread.rejections = 0;
        }
    });
    let revision = Revision { text: Some(event.seq), goal: Some(goal.clone()), tree: None };
    let round = Round { revision, progress: Progress::Active, ..new_round(state, event, subject, *round, reviewer) };
    open(state, round);
}

fn withdraw_pending(state: &mut State<'_>, event: &Event, subject: &Subject) {
    if let Some(round) = latest(state, subject).filter(Round::is_pending) {
        set_progress(state, event, &round.id, Progress::Withdrawn);
    }
}

fn end_thread(state: &mut State<'_>, event: &Event, subject: &Subject) {
    withdraw_pending(state, event, subject);
    state.remove::<Thread>(subject.key());
}

/// The work goes on under another name, with its count, its authors and its latest round.
fn fold_move(state: &mut State<'_>, event: &Event, from: &Subject, to: Subject) {
    [from, &to].into_iter().for_each(|subject| withdraw_pending(state, event, subject));
    let (Some(last), mut moved, own) = (latest(state, from), thread(state, from), thread(state, &to)) else { return };
    end_thread(state, event, from);
    own.authors.into_iter().for_each(|author| moved.add_author(author));
    moved.rounds = moved.rounds.max(own.rounds);
    state.put(to.key(), &moved);
    let last = Round { id: to.round_id(moved.rounds), number: moved.rounds, subject: to, ..last };
    state.put(&last.id, &last);
}

fn fold_verdict(state: &mut State<'_>, event: &Event, id: &ReviewId, verdict: Verdict) {
    set_progress(state, event, id, Progress::Answered(verdict, event.seq));
    let Some(round) = get(state, id).filter(|round| round.is_latest(state)) else { return };
    state.change(round.subject.key(), |thread: &mut Thread| {
        let starts_over =
            (verdict == Verdict::Ok && !thread.must_land) || (thread.escalated && event.actor.name.is_operator());
        let rejections = thread.rejections + u32::from(verdict == Verdict::Revise);
        (thread.rejections, thread.escalated) = (if starts_over { 0 } else { rejections }, false);
    });
}

fn set_progress(state: &mut State<'_>, event: &Event, id: &ReviewId, progress: Progress) {
    state.change(id, |round: &mut Round| (round.progress, round.changed) = (progress, Stamp::of(event)));
    if !matches!(progress, Progress::Waiting | Progress::Active) {
        PENDING.remove(state, id);
        ESCALATED.remove(state, id);
    } else if let Some((round, number)) = get(state, id).zip(PENDING.number_of(state, id)) {
        PENDING.put(state, id, round.line(progress), number);
    }
}

impl Round {
    pub fn is_pending(&self) -> bool {
        matches!(self.progress, Progress::Waiting | Progress::Active)
    }

    pub fn verdict(&self) -> Option<Verdict> {
        let Progress::Answered(verdict, _) = self.progress else { return None };
        Some(verdict)
    }

    pub fn is_latest(&self, state: &State<'_>) -> bool {
        thread(state, &self.subject).rounds == self.number
    }

    /// The line that it stands in while it is waiting or active.
    fn line(&self, progress: Progress) -> String {
        let stage = if progress == Progress::Active { ACTIVE } else { WAITING };
        format!("{stage}{} {}", self.reviewer, self.subject.lane().map_or("playbook", |lane| lane.into_str()))
    }

    /// Another round that its reviewer has in hand in the same lane. A reviewer takes one plan and one result at a time.
    pub(crate) fn ahead(&self, state: &State<'_>) -> Option<Round> {
        let (_, id) = PENDING.walk(state, &self.line(Progress::Active)).find(|(_, id)| *id != self.id)?;
        get(state, &id)
    }

    /// The id that the team knows it by.
    pub fn label(&self) -> String {
        self.labels.first().cloned().or(self.runs.first().map(ToString::to_string)).unwrap_or(self.id.to_string())
    }

    /// Whether a response that gives this request id and this task id, or leaves them out, can be meant for it.
    pub(crate) fn goes_by(&self, state: &State<'_>, label: Option<&str>, task: Option<&str>) -> bool {
        let own = self.subject.task();
        let covers =
            |label: &str| runs::mentioned(state, &[label.into()]).iter().any(|run| self.runs.contains(&run.id));
        let is_own =
            |label: &str| self.id.as_str() == label || self.labels.iter().any(|own| own == label) || covers(label);
        task.is_none_or(|task| own.is_some_and(|own| own.name() == task || own.as_str() == task))
            && label.is_none_or(is_own)
    }

    /// Whether anything still depends on it: its task is open, or a run of its plan is open.
    pub(crate) fn still_matters(&self, state: &State<'_>) -> bool {
        match &self.subject {
            Subject::Task(id) => tasks::is_open(state, id),
            Subject::Plan(_) => {
                self.runs.iter().filter_map(|id| runs::get(state, id)).any(|run| !run.status.has_ended())
            }
            Subject::Playbook(_) => true,
        }
    }

    /// Files a violation under this round's task or run.
    pub(crate) fn about(&self, violation: Violation) -> Violation {
        Violation { task: self.subject.task(), run: self.runs.first().cloned(), ..violation }
    }
}

pub fn get(state: &State<'_>, id: &ReviewId) -> Option<Round> {
    state.get(id)
}

pub fn thread(state: &State<'_>, subject: &Subject) -> Thread {
    state.get(subject.key()).unwrap_or_default()
}

pub fn latest(state: &State<'_>, subject: &Subject) -> Option<Round> {
    get(state, &subject.round_id(state.get::<Thread>(subject.key())?.rounds))
}

pub fn of_task(state: &State<'_>, task: &TaskId) -> Option<Round> {
    latest(state, &Subject::Task(task.clone()))
}

/// The round on the latest plan that covers a run.
pub fn of_run(state: &State<'_>, run: &Run) -> Option<Round> {
    get(state, run.review.as_ref()?)
}

/// Every round on a subject, from the first.
pub fn all_on(state: &State<'_>, subject: &Subject) -> Vec<Round> {
    (1..=thread(state, subject).rounds).filter_map(|number| get(state, &subject.round_id(number))).collect()
}

pub(crate) fn labelled(state: &State<'_>, label: &str) -> Option<Round> {
    get(state, &state.get::<Labelled>(label)?.0)
}

/// The rounds that await a verdict, oldest first.
pub fn pending(state: &State<'_>) -> Vec<Round> {
    state.get_all(PENDING.members(state, ""))
}

/// The ids of the rounds that are pending or escalated.
pub(crate) fn open_ids(state: &State<'_>) -> Vec<ReviewId> {
    [PENDING, ESCALATED].iter().flat_map(|lines| lines.members(state, "")).collect()
}

/// Of each line of waiting rounds, or else of active ones, the first that `counts`. The oldest comes first.
pub(crate) fn fronts(state: &State<'_>, progress: Progress, counts: impl Fn(&Round) -> bool) -> Vec<Round> {
    let front = |line: &String| {
        PENDING.walk(state, line).find_map(|(number, id)| Some((number, get(state, &id).filter(&counts)?)))
    };
    let lines = PENDING.lines(state, if progress == Progress::Active { ACTIVE } else { WAITING });
    let mut fronts = Vec::from_iter(lines.iter().filter_map(front));
    fronts.sort_by_key(|(number, _)| *number);
    fronts.into_iter().map(|(_, round)| round).collect()
}

/// Those of them that are on plans and results.
pub fn in_line(state: &State<'_>) -> Vec<Round> {
    pending(state).into_iter().filter(|round| round.subject.lane().is_some()).collect()
}

/// The rounds that the operator has been asked to decide on.
pub(crate) fn escalated(state: &State<'_>) -> Vec<Round> {
    state.get_all(ESCALATED.members(state, ""))
}

/// A subject's latest round, if it was sent back and has used up the team's limit, with the count.
pub(crate) fn at_limit(state: &State<'_>, team: &Team, subject: &Subject) -> Option<(Round, u32)> {
    let Thread { rejections, escalated, .. } =
        Some(thread(state, subject)).filter(|it| it.escalated || it.rejections >= team.review_rounds)?;
    // Where daicho itself sent it back, the operator has a round to answer.
    let is_over = |round: &Round| {
        (escalated && round.is_pending())
            || (rejections >= team.review_rounds && round.verdict() == Some(Verdict::Revise))
    };
    latest(state, subject).filter(is_over).map(|round| (round, rejections))
}

/// Whether a task's latest result has an `ok`, and still answers what the task asks for.
pub(crate) fn approves(state: &State<'_>, task: &Task) -> bool {
    of_task(state, &task.id)
        .is_some_and(|round| round.verdict() == Some(Verdict::Ok) && round.revision.text == task.result)
        && (task.reopened.is_none() || task.reopened != task.result)
        && !task.is_reworded_since_result(state)
}

/// Those who have given a task's latest result an `ok`.
pub fn approvers(state: &State<'_>, task: &Task) -> Vec<AgentId> {
    let rounds = all_on(state, &Subject::Task(task.id.clone())).into_iter();
    rounds
        .filter(|round| round.verdict() == Some(Verdict::Ok) && round.revision.text == task.result)
        .map(|round| round.changed.by)
        .collect()
}

pub(crate) fn has_unreviewed_result(state: &State<'_>, task: &Task) -> bool {
    let reviewed = |round: Round| round.revision.text == task.result && round.progress != Progress::Withdrawn;
    matches!(task.status, Status::InReview | Status::Done)
        && task.result.is_some()
        && !of_task(state, &task.id).is_some_and(reviewed)
}

pub(crate) fn new_plan_id(state: &State<'_>) -> PlanId {
    PlanId::new(format!("plan_{:03}", Counter::next(state, Round::TABLE, "plan_")))
}

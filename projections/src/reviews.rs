//! Reviews. Each is of one revision of a plan or a result, and waits its turn with its reviewer.

use crate::rules::Rule;
use crate::slots::{self, Slot};
use crate::state::{Counter, Stored};
use crate::{DecisionContext, Origin, Stamp, State, Violation, plans};
use daicho_journal::{AgentId, Content, Event, Fact, Mode, Role, RunId, Seq, TaskId, Timestamp, Verdict, words};
use serde::{Deserialize, Serialize};

words! {
    /// Plans and results wait in separate lines.
    Lane { Plan = "plan", Result = "result" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Plan(String),
    Task(TaskId),
}

impl Subject {
    pub fn id(&self) -> &str {
        match self {
            Subject::Plan(plan) => plan,
            Subject::Task(task) => task.as_str(),
        }
    }

    pub fn lane(&self) -> Lane {
        match self {
            Subject::Plan(_) => Lane::Plan,
            Subject::Task(_) => Lane::Result,
        }
    }

    pub fn task(&self) -> Option<TaskId> {
        match self {
            Subject::Plan(_) => None,
            Subject::Task(task) => Some(task.clone()),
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review {
    /// `SUBJECT.rN`.
    pub id: String,
    pub subject: Subject,
    /// The runs that a plan covers.
    pub runs: Vec<RunId>,
    pub round: u32,
    pub author: AgentId,
    pub reviewer: AgentId,
    /// The ids that its document gives itself.
    pub labels: Vec<String>,
    /// The event that holds the plan or the result.
    pub submission: Option<Seq>,
    pub requested_at: Timestamp,
    /// Whether it took the place of a revision that its reviewer had not answered.
    pub(crate) displaced: bool,
    pub progress: Progress,
    pub changed: Stamp,
}

impl Stored for Review {
    const TABLE: &str = "review";
}

/// All the rounds on one subject.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Thread {
    pub rounds: u32,
    /// `revise` verdicts since the last `ok` or the operator's last word.
    pub rejections: u32,
    pub escalated: bool,
    /// Everyone who submitted a revision, with the agent whose process did it.
    pub(crate) authors: Vec<(AgentId, AgentId)>,
    pub(crate) digests: Vec<String>,
    submission: Option<Seq>,
}

impl Stored for Thread {
    const TABLE: &str = "thread";
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Queue {
    pending: Vec<String>,
    escalated: Vec<String>,
}

impl Stored for Queue {
    const TABLE: &str = "reviews";
}

/// The reviews whose request and whose verdict a lane shows.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Showing {
    request: Option<String>,
    verdict: Option<String>,
}

impl Stored for Showing {
    const TABLE: &str = "lane";
}

/// The latest review that carries a label.
#[derive(Clone, Serialize, Deserialize)]
struct Labelled(String);

impl Stored for Labelled {
    const TABLE: &str = "label";
}

fn id_of(subject: &str, round: u32) -> String {
    format!("{subject}.r{round}")
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    let mut submitted = |subject: &str, digest: &Option<String>| {
        state.upsert(subject, |thread: &mut Thread| {
            let author = (event.actor.name.clone(), event.actor.process().clone());
            if !thread.authors.contains(&author) {
                thread.authors.push(author);
            }
            thread.digests.extend(digest.clone());
            thread.submission = Some(event.seq);
        });
    };
    match (&event.fact, slots::cleared(&event.fact)) {
        (Fact::PlanSubmitted { plan, digest, .. }, _) => submitted(plan, digest),
        (Fact::ResultReported { task, .. }, _) => submitted(task.as_str(), &None),
        (Fact::ReviewRequested { .. }, _) => fold_request(state, event),
        (Fact::ReviewStarted { review, .. }, _) => {
            let Some(review) = progress(state, event, review, Progress::Active) else { return };
            let lane = review.subject.lane();
            state.upsert(lane, |showing: &mut Showing| showing.request = Some(review.id));
            slots::fill(state, event, Slot::Request(lane));
        }
        (Fact::ReviewWithdrawn { review, .. }, _) => drop(progress(state, event, review, Progress::Withdrawn)),
        (Fact::VerdictGiven { review, verdict, .. }, _) => fold_verdict(state, event, review, *verdict),
        (Fact::ReviewEscalated { review: id, .. }, _) => {
            let Some(review) = get(state, id) else { return };
            state.change(review.subject.id(), |thread: &mut Thread| thread.escalated = true);
            state.upsert("", |queue: &mut Queue| queue.escalated.push(id.clone()));
        }
        (_, Some(Slot::Request(lane))) => state.change(lane, |showing: &mut Showing| showing.request = None),
        (_, Some(Slot::Verdict(lane))) => state.change(lane, |showing: &mut Showing| showing.verdict = None),
        _ => {}
    }
}

fn fold_request(state: &mut State<'_>, event: &Event) {
    let Fact::ReviewRequested { review: id, plan, task, runs, round, author, reviewer, labels, original_at } =
        &event.fact
    else {
        return;
    };
    let Some(subject) = task.clone().map(Subject::Task).or(plan.clone().map(Subject::Plan)) else { return };
    let previous = latest(state, subject.id());
    let lane = subject.lane();
    // An old verdict must not look like the answer to this request.
    if shown_verdict(state, lane).is_some_and(|old| lane == Lane::Plan || old.subject == subject) {
        state.change(lane, |showing: &mut Showing| showing.verdict = None);
        slots::fill(state, event, Slot::Verdict(lane));
    }
    state.upsert(subject.id(), |thread: &mut Thread| (thread.rounds, thread.escalated) = (*round, false));
    state.upsert("", |queue: &mut Queue| {
        queue.escalated.retain(|other| previous.as_ref().is_none_or(|previous| previous.id != *other));
        queue.pending.push(id.clone());
    });
    if lane == Lane::Plan {
        Counter::note(state, Review::TABLE, subject.id());
    }
    labels.iter().for_each(|label| state.put(label, &Labelled(id.clone())));
    let review = Review {
        id: id.clone(),
        submission: thread(state, subject.id()).submission,
        subject,
        runs: runs.clone(),
        round: *round,
        author: author.clone(),
        reviewer: reviewer.clone(),
        labels: labels.clone(),
        requested_at: original_at.unwrap_or(event.at),
        displaced: previous.is_some_and(|previous| previous.progress == Progress::Withdrawn),
        progress: Progress::Waiting,
        changed: Stamp::of(event),
    };
    state.put(id, &review);
}

fn fold_verdict(state: &mut State<'_>, event: &Event, id: &str, verdict: Verdict) {
    let Some(review) = progress(state, event, id, Progress::Answered(verdict, event.seq)) else { return };
    if !review.is_latest(state) {
        return;
    }
    state.change(review.subject.id(), |thread: &mut Thread| {
        let starts_over = verdict == Verdict::Ok || (thread.escalated && event.actor.name.is_operator());
        (thread.rejections, thread.escalated) = (if starts_over { 0 } else { thread.rejections + 1 }, false);
    });
    let lane = review.subject.lane();
    state.upsert(lane, |showing: &mut Showing| showing.verdict = Some(review.id));
    slots::fill(state, event, Slot::Verdict(lane));
}

fn progress(state: &mut State<'_>, event: &Event, id: &str, progress: Progress) -> Option<Review> {
    let review = Review { progress, changed: Stamp::of(event), ..get(state, id)? };
    state.put(id, &review);
    if !review.is_pending() {
        state.upsert("", |queue: &mut Queue| {
            queue.pending.retain(|other| other != id);
            queue.escalated.retain(|other| other != id);
        });
    }
    let lane = review.subject.lane();
    let note = if progress == Progress::Withdrawn { slots::fill } else { slots::touch };
    if showing(state, lane).request.as_deref() == Some(id) {
        note(state, event, Slot::Request(lane));
    }
    Some(review)
}

impl Review {
    pub fn is_pending(&self) -> bool {
        matches!(self.progress, Progress::Waiting | Progress::Active)
    }

    pub fn verdict(&self) -> Option<Verdict> {
        match self.progress {
            Progress::Answered(verdict, _) => Some(verdict),
            _ => None,
        }
    }

    pub fn is_latest(&self, state: &State<'_>) -> bool {
        thread(state, self.subject.id()).rounds == self.round
    }

    /// A reviewer takes one plan and one result at a time.
    pub(crate) fn shares_line_with(&self, other: &Review) -> bool {
        other.reviewer == self.reviewer && other.subject.lane() == self.subject.lane()
    }

    /// The id that the team knows it by.
    pub fn label(&self) -> String {
        self.labels.first().cloned().or(self.runs.first().map(ToString::to_string)).unwrap_or(self.id.clone())
    }

    /// Whether a response that gives this request id and this task id, or leaves them out, can be meant for it.
    pub(crate) fn goes_by(&self, state: &State<'_>, label: Option<&str>, task: Option<&str>) -> bool {
        let own = self.subject.task();
        let covers =
            |label: &str| plans::mentioned_runs(state, &[label.into()]).iter().any(|run| self.runs.contains(&run.id));
        let is_label = |label: &str| self.id == label || self.labels.iter().any(|own| own == label) || covers(label);
        task.is_none_or(|task| own.is_some_and(|own| own.name() == task || own.as_str() == task))
            && label.is_none_or(is_label)
    }

    pub(crate) fn about(&self, violation: Violation) -> Violation {
        match (&self.subject, self.runs.first()) {
            (Subject::Task(task), _) => violation.on_task(task),
            (Subject::Plan(_), Some(run)) => violation.on_run(run),
            (Subject::Plan(_), None) => violation,
        }
    }
}

pub fn get(state: &State<'_>, id: &str) -> Option<Review> {
    state.get(id)
}

pub fn thread(state: &State<'_>, subject: &str) -> Thread {
    state.get(subject).unwrap_or_default()
}

/// The latest round on a plan or a task.
pub fn latest(state: &State<'_>, subject: &str) -> Option<Review> {
    get(state, &id_of(subject, thread(state, subject).rounds))
}

/// Every round on a plan or a task, from the first.
pub fn rounds(state: &State<'_>, subject: &str) -> Vec<Review> {
    (1..=thread(state, subject).rounds).filter_map(|round| get(state, &id_of(subject, round))).collect()
}

pub(crate) fn labelled(state: &State<'_>, label: &str) -> Option<Review> {
    get(state, &state.get::<Labelled>(label)?.0)
}

pub fn pending(state: &State<'_>) -> Vec<Review> {
    state.get::<Queue>("").unwrap_or_default().pending.iter().filter_map(|id| get(state, id)).collect()
}

/// The reviews that reached the round limit.
pub(crate) fn escalated(state: &State<'_>) -> Vec<Review> {
    state.get::<Queue>("").unwrap_or_default().escalated.iter().filter_map(|id| get(state, id)).collect()
}

fn showing(state: &State<'_>, lane: Lane) -> Showing {
    state.get(lane).unwrap_or_default()
}

pub fn shown_request(state: &State<'_>, lane: Lane) -> Option<Review> {
    get(state, &showing(state, lane).request?).filter(|review| review.progress != Progress::Withdrawn)
}

pub fn shown_verdict(state: &State<'_>, lane: Lane) -> Option<Review> {
    get(state, &showing(state, lane).verdict?)
}

pub(crate) fn new_plan_id(state: &State<'_>) -> String {
    format!("plan_{:03}", Counter::next(state, Review::TABLE, "plan_"))
}

pub(crate) struct Request {
    pub subject: Subject,
    pub author: AgentId,
    pub reviewer: Option<AgentId>,
    pub runs: Vec<RunId>,
    pub labels: Vec<String>,
    pub original_at: Option<Timestamp>,
}

impl Request {
    pub fn new(subject: Subject, author: AgentId) -> Request {
        Request { subject, author, reviewer: None, runs: Vec::new(), labels: Vec::new(), original_at: None }
    }
}

/// Once the limit is reached, another round waits for the operator.
pub(crate) fn check_round(ctx: &mut DecisionContext<'_>, subject: &Subject) {
    let thread = thread(&ctx.state, subject.id());
    if let Some(review) = latest(&ctx.state, subject.id()).filter(|_| thread.escalated) {
        let message = format!("{} has been sent back {} times, which is the limit", subject.id(), thread.rejections);
        let hint =
            format!("wait for the operator, who decides with: daicho verdict {} OK_OR_REVISE --as operator", review.id);
        ctx.violation(Rule::RoundLimit, |rule| review.about(Violation::new(rule, message, hint)));
    }
}

/// Opens the next round on a subject, in place of any that is unanswered. [`advance`] then starts it.
pub(crate) fn request(ctx: &mut DecisionContext<'_>, request: Request) -> String {
    let Request { subject, author, reviewer, runs, mut labels, original_at } = request;
    let previous = latest(&ctx.state, subject.id());
    if let Some(previous) = &previous {
        withdraw(ctx, previous);
    }
    let thread = thread(&ctx.state, subject.id());
    let independent = |name: &&AgentId| **name != author && thread.authors.iter().all(|(other, _)| other != *name);
    let earlier = previous.map(|previous| previous.reviewer).filter(|name| ctx.team.host_of(name).is_some());
    let candidates = earlier.iter().chain(ctx.team.with_role(Role::Reviewer)).chain(ctx.team.with_role(Role::Lead));
    let usual = { candidates }.find(independent).cloned().unwrap_or_else(AgentId::operator);
    if let Some(named) = reviewer.as_ref().filter(|named| !independent(named)) {
        let message = format!("{named} cannot review {}, being an author of it", subject.id());
        ctx.violation(Rule::SelfReview, |rule| Violation::new(rule, message, "name another reviewer"));
    }
    let round = thread.rounds + 1;
    let id = id_of(subject.id(), round);
    labels.retain(|label| crate::inbox::is_label(label));
    let (task, reviewer) = (subject.task(), reviewer.unwrap_or(usual));
    let plan = task.is_none().then(|| subject.id().to_owned());
    let fact =
        Fact::ReviewRequested { review: id.clone(), plan, task, runs, round, author, reviewer, labels, original_at };
    ctx.emit(fact, Content::NONE);
    id
}

pub(crate) fn withdraw(ctx: &mut DecisionContext<'_>, review: &Review) {
    if review.is_pending() {
        let (task, runs) = (review.subject.task(), review.runs.clone());
        ctx.emit_as_system(Fact::ReviewWithdrawn { review: review.id.clone(), task, runs });
    }
}

pub(crate) fn withdraw_for_task(ctx: &mut DecisionContext<'_>, task: &TaskId) {
    if let Some(review) = latest(&ctx.state, task.as_str()) {
        withdraw(ctx, &review);
    }
}

pub(crate) fn start(ctx: &mut DecisionContext<'_>, review: &Review) {
    ctx.emit_as_system(Fact::ReviewStarted {
        review: review.id.clone(),
        task: review.subject.task(),
        runs: review.runs.clone(),
    });
}

/// Hands each free reviewer the next request of each lane.
pub(crate) fn advance(ctx: &mut DecisionContext<'_>) {
    if ctx.origin() == Origin::Import {
        return;
    }
    let (mut active, waiting): (Vec<Review>, _) =
        pending(&ctx.state).into_iter().partition(|review| review.progress == Progress::Active);
    for review in waiting {
        let never_busy = review.reviewer.is_operator() || ctx.team.is_persona(&review.reviewer);
        if let Some(held) = active.iter().find(|other| review.shares_line_with(other)).filter(|_| !never_busy) {
            if Rule::WaitInLine.mode(&ctx.team) == Mode::Refuse {
                continue;
            }
            let message = format!("{} is handed {} while it still has {}", review.reviewer, review.id, held.id);
            ctx.violation(Rule::WaitInLine, |rule| review.about(Violation::new(rule, message, "")));
        }
        start(ctx, &review);
        active.push(review);
    }
}

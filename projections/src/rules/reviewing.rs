//! The rules that tasks, plans and playbooks share: independence, one verdict for one revision, and the round limit.

use crate::kernel::action::Action;
use crate::kernel::transition::{Circumstance, Transition};
use crate::kernel::violation::Violation;
use crate::review::independence::{self, Workers};
use crate::review::playbooks;
use crate::review::rounds::{self, Progress, Round, Subject};
use crate::team::roster;
use crate::work::{results, runs, tasks};
use daicho_journal::{AgentId, Fact, Outcome, Role};

/// The round that a verdict or a piece of evidence is given in.
fn answered(t: &Transition<'_>) -> Option<Round> {
    match t.fact() {
        Fact::VerdictGiven { review, .. } => rounds::get(t.state, review),
        fact => rounds::latest(t.state, &Subject::of(t.state, fact)?),
    }
}

pub(super) fn is_own_work(t: &Transition<'_>, round: &Round) -> bool {
    // Whoever submits a playbook is among its workers, unless that is a reviewer.
    let author = round.subject.lane().map(|_| &round.author);
    Workers::of(t.state, t.team, &round.subject).and(t.team, author).include(t.team, t.me(), t.actor().process())
}

pub(super) fn worker_does_not_judge(t: &Transition<'_>) -> Vec<Violation> {
    let violation = answered(t).filter(|round| is_own_work(t, round)).map(|round| {
        let what = if round.subject.lane().is_some() { round.id.as_str() } else { round.subject.id() };
        round.about(Violation::of(
            format!("{} cannot review {what}, which is its own work", t.me()),
            format!("wait for {}", round.reviewer),
        ))
    });
    Vec::from_iter(violation)
}

/// The subject of a new round, those who worked on it, and its reviewer.
fn request<'a>(t: &'a Transition<'_>) -> Option<(Subject, Workers, &'a AgentId)> {
    let (named, reviewer) = match t.fact() {
        Fact::ReviewRequested { author, reviewer, .. } => (std::slice::from_ref(author), reviewer),
        Fact::PlaybookSubmitted { workers, reviewer, .. } => (workers.as_slice(), reviewer),
        _ => return None,
    };
    let subject = Subject::of(t.state, t.fact())?;
    let workers = Workers::of(t.state, t.team, &subject).and(t.team, named);
    // The usual reviewer is nobody's choice, and may be the operator for want of anyone else.
    (*reviewer != independence::usual_reviewer(t.state, t.team, &subject, &workers))
        .then_some((subject, workers, reviewer))
}

pub(super) fn worker_is_not_asked(t: &Transition<'_>) -> Vec<Violation> {
    let violation = request(t).filter(|(_, workers, reviewer)| workers.include_name(t.team, reviewer)).map(
        |(subject, _, reviewer)| {
            let message = format!("{reviewer} cannot review {}, having worked on it", subject.id());
            Violation { task: subject.task(), ..Violation::of(message, "leave out `--reviewer`") }
        },
    );
    Vec::from_iter(violation)
}

/// A worker may always turn to the operator. Else it can name only someone whom the team has made a reviewer, and only
/// before anyone has been asked. Where one host plays every role, each of its personas is that.
pub(super) fn worker_does_not_choose(t: &Transition<'_>) -> Vec<Violation> {
    let Some((subject, workers, reviewer)) = request(t) else { return Vec::new() };
    let is_hosted = t.team.is_persona(reviewer) && t.team.host.as_ref() == Some(roster::process_of(t.team, reviewer));
    let is_appointed = is_hosted || t.team.with_role(Role::Reviewer).any(|name| name == reviewer);
    let is_free = reviewer.is_operator() || (is_appointed && rounds::latest(t.state, &subject).is_none());
    let chooses = !t.me().is_operator() && !t.me().is_system() && workers.include(t.team, t.me(), t.actor().process());
    if is_free || !chooses || workers.include_name(t.team, reviewer) {
        return Vec::new();
    }
    let message = format!("{} worked on {}, and cannot choose {reviewer} to review it", t.me(), subject.id());
    vec![Violation { task: subject.task(), ..Violation::of(message, "leave out `--reviewer`") }]
}

pub(super) fn one_verdict_per_revision(t: &Transition<'_>) -> Vec<Violation> {
    let Some(round) = answered(t) else { return Vec::new() };
    let (id, next) = (&round.id, "see what you owe: daicho next".to_owned());
    let read = |round: &Round| format!("read the latest, then: {}", Action::GiveVerdict(round.id.clone()));
    let inexact =
        t.circumstances.iter().find_map(|it| if let Circumstance::InexactId(typed) = it { Some(typed) } else { None });
    let (message, hint) =
        match (rounds::latest(t.state, &round.subject).filter(|latest| latest.id != *id), round.progress, inexact) {
            (Some(latest), ..) => (
                format!("{id} has been replaced by {}", latest.id),
                if latest.is_pending() { read(&latest) } else { next },
            ),
            (None, Progress::Withdrawn, _) => (format!("{id} was withdrawn"), next),
            (None, Progress::Answered(..), _)
                if t.me().is_operator() && rounds::thread(t.state, &round.subject).escalated =>
            {
                return Vec::new();
            }
            (None, Progress::Answered(verdict, _), _) => {
                (format!("{id} already got `{verdict}`"), format!("wait until {} submits a revision", round.author))
            }
            (None, _, Some(typed)) if round.displaced => (
                format!(
                    "{typed} was replaced while it awaited a verdict, so the id does not say which revision you read"
                ),
                read(&round),
            ),
            (None, Progress::Waiting | Progress::Active, _) => return Vec::new(),
        };
    vec![round.about(Violation::of(message, hint))]
}

pub(super) fn result_is_approved(t: &Transition<'_>) -> Vec<Violation> {
    let Some(task) = tasks::before(t).filter(|task| !rounds::approves(t.state, task)) else { return Vec::new() };
    let hint = match rounds::of_task(t.state, &task.id).filter(Round::is_pending) {
        Some(round) => format!("wait for {}, whose `ok` on {} ends it", round.reviewer, round.id),
        None => results::how_to_get_one(&task, t.me()),
    };
    vec![Violation::of(format!("task {} has no `ok` verdict on a result", task.id), hint).on_task(&task.id)]
}

/// The subjects that an event takes into a further round, whatever they are called now.
fn continued(t: &Transition<'_>) -> Vec<Subject> {
    let state = t.state;
    match t.fact() {
        // These are the operator's ways to start the count again.
        Fact::TaskCreated { .. } | Fact::PlaybookSubmitted { .. } if t.me().is_operator() => Vec::new(),
        Fact::TaskCreated { redo_of, .. } => Vec::from_iter(redo_of.clone().map(Subject::Task)),
        Fact::PlaybookSubmitted { playbook, goal, .. } => {
            let has_goal = |round: &Round| round.revision.goal.as_ref() == Some(goal);
            let copies = playbooks::all(state).into_iter().filter_map(|other| other.round(state)).filter(has_goal);
            copies.map(|round| round.subject).chain([Subject::Playbook(playbook.clone())]).collect()
        }
        Fact::PlanSubmitted { runs, .. } => runs
            .iter()
            .filter_map(|id| rounds::of_run(state, &runs::get(state, id)?))
            .map(|round| round.subject)
            .collect(),
        Fact::ResultReported { outcome, .. } if *outcome != Outcome::Done => Vec::new(),
        fact => Vec::from_iter(Subject::of(state, fact)),
    }
}

pub(super) fn round_limit(t: &Transition<'_>) -> Vec<Violation> {
    let violation = |(round, count): (Round, u32)| {
        let hint = if t.me().is_operator() {
            format!("decide first: {}", Action::GiveVerdict(round.id.clone()).call_by(t.team, t.me()))
        } else {
            "wait for the operator, who has been asked to decide".to_owned()
        };
        round.about(Violation::of(
            format!("{} has been sent back {count} times, which is the limit", round.subject.id()),
            hint,
        ))
    };
    continued(t).iter().filter_map(|subject| rounds::at_limit(t.state, t.team, subject)).map(violation).collect()
}

/// The operator and personas never wait.
pub(super) fn one_round_at_a_time(t: &Transition<'_>) -> Vec<Violation> {
    let Fact::ReviewStarted { review, .. } = t.fact() else { return Vec::new() };
    let can_be_busy = |round: &Round| !round.reviewer.is_operator() && !t.team.is_persona(&round.reviewer);
    let violation = rounds::get(t.state, review).filter(can_be_busy).and_then(|round| {
        let held = round.ahead(t.state)?;
        Some(round.about(Violation::of(
            format!("{} is handed {} while it still has {}", round.reviewer, round.id, held.id),
            "",
        )))
    });
    Vec::from_iter(violation)
}

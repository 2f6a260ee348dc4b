//! Who owes which action to whom, and since when. All of it is derived from open work, and `next`, `status`, `why`
//! and the notifier all work from it.

use super::code_steps::{self, CodeStep};
use super::read_ahead;
use crate::code::branches::{self, Hold};
use crate::code::settings::is_verified;
use crate::code::{changes, worktrees};
use crate::kernel::action::{Action, Call};
use crate::kernel::slot::{Lane, Slot};
use crate::kernel::stamp::{Origin, Stamp};
use crate::kernel::state::State;
use crate::kernel::violation::{Rule, Violation};
use crate::messaging::inbox::Inbox;
use crate::questions::{self, Question};
use crate::review::playbooks::{self, TOKEN};
use crate::review::rounds::{self, Progress, Round, Subject};
use crate::rules;
use crate::team::conventions::Conventions;
use crate::team::proposals::{self, Proposal};
use crate::team::roster;
use crate::work::cycles::Cycles;
use crate::work::metadata::TrailEntry;
use crate::work::runs::{self, Run, RunStatus};
use crate::work::tasks::{self, Status, Task};
use crate::work::warnings::{self, Warning, WarningStatus};
use crate::work::{dependencies, metadata, readiness};
use daicho_journal::{AgentId, Fact, Mode, QuestionId, ReviewId, Role, RunId, TaskId, Team, Verdict, WarningId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;
use strum::{Display, IntoStaticStr, VariantArray};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Duty {
    Read,
    Answer,
    Plan,
    RevisePlan,
    Review,
    Assign,
    Work,
    Rework,
    RequestReview,
    /// A task has failed, is blocked, or waits for something that will never be done.
    Resolve,
    Close,
    /// A review has reached the round limit.
    Decide,
    /// A task was handed to this agent, who passes it on when finished with it.
    HandOn,
    /// A task's work is reported or approved, and its gates remain to be passed.
    PassGates,
    Triage,
    Approve,
}

/// What an obligation is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Matter {
    /// With the number of messages.
    Unread(usize),
    Run(RunId),
    Task(TaskId),
    Round(ReviewId, Subject),
    /// With the task that it is about.
    Question(QuestionId, Option<TaskId>),
    Warning(WarningId),
    Configuration,
}

impl Matter {
    pub fn of_round(round: &Round) -> Matter {
        Matter::Round(round.id.clone(), round.subject.clone())
    }

    /// The task that it is, or is a round or a question on.
    pub fn task(&self) -> Option<&TaskId> {
        let (Matter::Task(task) | Matter::Round(_, Subject::Task(task)) | Matter::Question(_, Some(task))) = self
        else {
            return None;
        };
        Some(task)
    }
}

impl fmt::Display for Matter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Matter::Unread(count) => count.fmt(f),
            Matter::Run(id) => id.fmt(f),
            Matter::Task(id) => id.fmt(f),
            Matter::Round(_, Subject::Playbook(path)) => path.fmt(f),
            Matter::Round(id, _) => id.fmt(f),
            Matter::Question(id, _) => id.fmt(f),
            Matter::Warning(id) => id.fmt(f),
            Matter::Configuration => f.write_str("daicho.yaml"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Obligation {
    pub agent: AgentId,
    pub duty: Duty,
    pub subject: Matter,
    /// Who is waiting.
    pub to: AgentId,
    pub since: Stamp,
    /// What meets it, and how `agent` has to call that.
    pub action: Action,
    pub call: Call,
    /// Where its owner can read about it.
    pub slot: Option<Slot>,
}

impl Obligation {
    /// Whether its owner is woken for it at once. Otherwise the owner knows already, or a teammate will say so,
    /// and it only earns a reminder when left untouched.
    pub fn wakes(&self, team: &Team) -> bool {
        match self.since.origin {
            Origin::Import => false,
            _ if self.duty == Duty::Read => true,
            Origin::File if !team.edits_wake => false,
            Origin::Command if self.since.scripted && !team.edits_wake => false,
            Origin::File | Origin::Command => self.since.by != self.agent,
        }
    }

    /// Whether `agent` has to meet it, in its own name or as one of its personas.
    pub fn falls_to(&self, team: &Team, agent: &AgentId) -> bool {
        self.agent == *agent || roster::process_of(team, &self.agent) == agent
    }
}

/// Every obligation, oldest first.
pub fn all(state: &State<'_>, team: &Team) -> Vec<Obligation> {
    read_ahead::open_work(state);
    let (derivation, open) = (Derivation { state, team, cycles: Cycles::default() }, tasks::open(state));
    let mut owed = derivation.unread();
    owed.extend(runs::open(state).iter().filter_map(|run| derivation.run(run)));
    owed.extend(open.iter().filter_map(|task| derivation.task(task)));
    owed.extend(
        rounds::pending(state)
            .iter()
            .chain(rounds::escalated(state).iter().filter(|round| !round.is_pending()))
            .filter_map(|round| derivation.round(round)),
    );
    owed.extend(questions::open(state).iter().filter_map(|question| derivation.question(question)));
    owed.extend(warnings::open(state).iter().filter_map(|warning| derivation.warning(warning)));
    owed.extend(derivation.proposal());
    owed.extend(code_steps::due(state, team).iter().filter_map(|step| derivation.held(step)));
    owed.sort_by_key(|obligation| obligation.since.seq);
    owed
}

/// Those of [`all`] that are about these runs, tasks, questions and warnings. A task comes with its latest round.
pub(super) fn on(state: &State<'_>, team: &Team, matters: &BTreeSet<Matter>) -> Vec<Obligation> {
    let (derivation, mut tasks, mut owed) =
        (Derivation { state, team, cycles: Cycles::default() }, Vec::new(), Vec::new());
    let mut others = Vec::new();
    for matter in matters {
        match matter {
            Matter::Run(id) if runs::is_open(state, id) => {
                owed.extend(runs::get(state, id).and_then(|run| derivation.run(&run)))
            }
            Matter::Task(id) => tasks.extend(tasks::get(state, id)),
            Matter::Question(id, _) => {
                others.extend(
                    questions::get(state, id).filter(Question::is_open).and_then(|it| derivation.question(&it)),
                );
            }
            Matter::Warning(id) => others.extend(warnings::get(state, id).and_then(|it| derivation.warning(&it))),
            _ => {}
        }
    }
    tasks.sort_by_key(|task| task.created);
    owed.extend(tasks.iter().filter(|task| tasks::is_open(state, &task.id)).filter_map(|task| derivation.task(task)));
    owed.extend(tasks.iter().filter_map(|task| derivation.round(&rounds::of_task(state, &task.id)?)));
    owed.extend(others);
    owed.sort_by_key(|obligation| obligation.since.seq);
    owed
}

/// What `agent` owes. Only here is a playbook's token filled in, as it serves nobody else.
pub fn owed_by(state: &State<'_>, team: &Team, agent: &AgentId) -> Vec<Obligation> {
    let mut owed: Vec<Obligation> =
        all(state, team).into_iter().filter(|obligation| obligation.falls_to(team, agent)).collect();
    for obligation in &mut owed {
        if let Action::JudgePlaybook { playbook, token } = &mut obligation.action {
            *token = playbooks::get(state, playbook).and_then(|it| it.brief(state).field(TOKEN).map(String::from));
            obligation.call = obligation.action.call_by(team, &obligation.agent);
        }
    }
    owed
}

/// What would keep a task from `done` even if it had its result and its `ok`.
pub fn unmet_gates(state: &State<'_>, team: &Team, task: &TaskId) -> Vec<Violation> {
    let mut found =
        rules::refusals_of_step(state, team, &AgentId::system(), Fact::TaskCompleted { task: task.clone() });
    found.retain(|violation| violation.remedy.is_some());
    found
}

struct Derivation<'a> {
    state: &'a State<'a>,
    team: &'a Team,
    cycles: Cycles,
}

impl Derivation<'_> {
    /// `parties` are who owes it and who is waiting.
    fn owe(
        &self,
        parties: (&AgentId, &AgentId),
        duty: Duty,
        subject: Matter,
        since: &Stamp,
        action: Action,
        slot: Option<Slot>,
    ) -> Option<Obligation> {
        // What was owed by an agent who has since left the roster falls to whoever can take it over.
        let heir = || self.team.first(if duty == Duty::Review { Role::Reviewer } else { Role::Lead });
        let (agent, to) =
            (if roster::is_present(self.team, parties.0) { parties.0.clone() } else { heir() }, parties.1.clone());
        Some(Obligation {
            call: action.call_by(self.team, &agent),
            agent,
            duty,
            subject,
            to,
            since: since.clone(),
            action,
            slot,
        })
    }

    fn awaits_operator(&self, subject: &Subject) -> bool {
        Rule::RoundLimit.mode(self.team) == Mode::Refuse && rounds::at_limit(self.state, self.team, subject).is_some()
    }

    /// An agent is woken for a task when its worktree shows it.
    fn once_prepared(&self, agent: &AgentId, task: &TaskId, since: &Stamp) -> Stamp {
        let worktree = worktrees::of_agent(self.state, agent).filter(|worktree| worktree.task == *task);
        worktree.into_iter().map(|worktree| worktree.prepared).fold(since.clone(), Stamp::or_later)
    }

    /// A step of daicho's own that has failed is the operator's to deal with.
    fn held(&self, step: &CodeStep) -> Option<Obligation> {
        let (Hold(since), operator) = (branches::hold(self.state, &step.run(), step.task())?, AgentId::operator());
        let matter = step.task().cloned().map_or(Matter::Run(step.run()), Matter::Task);
        self.owe((&operator, &self.team.first(Role::Lead)), Duty::Resolve, matter, &since, Action::SyncCode, None)
    }

    fn unread(&self) -> Vec<Obligation> {
        let inboxes = self
            .state
            .scan::<Inbox>("")
            .into_iter()
            .filter(|inbox| !inbox.unread.is_empty() && roster::is_present(self.team, &inbox.agent));
        let read = |Inbox { agent, unread, arrived, .. }| {
            self.owe(
                (&agent, &arrived.by),
                Duty::Read,
                Matter::Unread(unread.len()),
                &arrived,
                Action::ReadInbox,
                Some(Slot::Inbox(agent.clone())),
            )
        };
        inboxes.filter_map(read).collect()
    }

    fn run(&self, run: &Run) -> Option<Obligation> {
        let (lead, round) = (self.team.first(Role::Lead), rounds::of_run(self.state, run));
        let (parties, matter) = ((&lead, &run.opened.by), Matter::Run(run.id.clone()));
        let (plan, assign) = (Action::SubmitPlan(run.id.clone()), Action::CreateTask(run.id.clone()));
        let own = || tasks::walk_open(self.state, &run.id);
        let is_unplanned = || run.tasks == 0 || own().any(|task| task.status == Status::Todo);
        let judged = Some(Slot::Verdict(Lane::Plan));
        match round.as_ref().map(|round| (round, round.verdict())) {
            _ if matches!(run.status, RunStatus::Queued | RunStatus::Paused) => None,
            Some((round, _)) if round.is_pending() || self.awaits_operator(&round.subject) => None,
            Some((round, Some(Verdict::Revise))) => {
                self.owe((&round.author, &round.reviewer), Duty::RevisePlan, matter, &round.changed, plan, judged)
            }
            Some((round, Some(Verdict::Ok))) if run.tasks == 0 => {
                self.owe(parties, Duty::Assign, matter, &round.changed, assign, judged)
            }
            None | Some((_, None)) if Rule::PlanApproval.is_on(self.team) && is_unplanned() => {
                let since = round.as_ref().map_or(run.began(), |round| &round.changed);
                self.owe(parties, Duty::Plan, matter, since, plan, Some(Slot::Runs))
            }
            _ if run.tasks == 0 && !Conventions::of(self.team).decomposer.is_empty() => self.owe(
                parties,
                Duty::Assign,
                matter,
                run.began(),
                Action::Decompose(run.id.clone()),
                Some(Slot::Runs),
            ),
            _ if run.tasks == 0 => self.owe(parties, Duty::Assign, matter, run.began(), assign, Some(Slot::Runs)),
            _ if self.team.closes_runs && run.request.is_some() && own().next().is_none() => {
                self.owe(parties, Duty::Close, matter, &run.changed, Action::CloseRun(run.id.clone()), None)
            }
            _ => None,
        }
    }

    fn question(&self, question: &Question) -> Option<Obligation> {
        let (parties, id) = ((&question.addressee(self.team), &question.asked.by), &question.id);
        let matter = Matter::Question(id.clone(), question.task.clone());
        self.owe(parties, Duty::Answer, matter, &question.asked, Action::Answer(id.to_string()), None)
    }

    fn task(&self, task: &Task) -> Option<Obligation> {
        let (state, id, decider) = (self.state, || task.id.clone(), task.decider(self.team));
        let (holder, round) = (task.assignee.as_ref().unwrap_or(&decider), rounds::of_task(state, &task.id));
        let (matter, since) = (Matter::Task(id()), &task.changed);
        let (in_hand, report) = (Some(Slot::Task(holder.clone())), Some(Slot::Report(holder.clone())));
        let last_change = || metadata::get(state, &task.id).changed.unwrap_or(task.changed.clone());
        let reassign = Action::Assign { task: id(), to: None };
        match task.status {
            Status::Assigned | Status::InProgress | Status::Blocked if !roster::is_present(self.team, holder) => {
                self.owe((&decider, &decider), Duty::Resolve, matter, since, reassign, None)
            }
            Status::Todo if readiness::is_ready(state, self.team, task) => {
                let approval = runs::get(state, &task.id.run()).and_then(|run| rounds::of_run(state, &run));
                let prerequisites =
                    task.depends_on.iter().filter_map(|id| tasks::outline(state, id)).map(|task| task.changed);
                let since =
                    prerequisites.chain(approval.map(|round| round.changed)).fold(since.clone(), Stamp::or_later);
                self.owe((&decider, &decider), Duty::Assign, matter, &since, reassign, None)
            }
            Status::Assigned | Status::InProgress | Status::InReview | Status::Failed
                if self.awaits_operator(&Subject::Task(id())) =>
            {
                None
            }
            Status::InReview if round.as_ref().is_some_and(Round::is_pending) => None,
            // It is daicho's own turn.
            Status::InReview if code_steps::of_report(state, self.team, task).is_some() => None,
            Status::InReview if changes::get(state, &task.id).is_returned(task) => {
                self.owe((holder, &decider), Duty::Rework, matter, since, Action::Report(id()), in_hand)
            }
            Status::Assigned | Status::InProgress | Status::InReview
                if self.is_passing_through(task) && task.feedback.is_none() =>
            {
                let lead = self.team.first(Role::Lead);
                let (agent, duty, action, slot) = if roster::directs(self.team, holder) {
                    (holder, Duty::PassGates, self.way_on(task), in_hand)
                } else if self.has_last_approval(task) {
                    (&lead, Duty::PassGates, self.way_on(task), None)
                } else {
                    (holder, Duty::HandOn, Action::HandOff { task: id(), to: None }, in_hand)
                };
                self.owe((agent, &decider), duty, matter, &last_change(), action, slot)
            }
            Status::InReview if !Rule::ResultReview.is_on(self.team) || rounds::approves(state, task) => self.owe(
                (&self.team.first(Role::Lead), holder),
                Duty::PassGates,
                matter,
                &last_change(),
                self.way_on(task),
                None,
            ),
            Status::Assigned | Status::InProgress if task.released => {
                let duty = if task.feedback.is_some() { Duty::Rework } else { Duty::Work };
                self.owe(
                    (holder, &decider),
                    duty,
                    matter,
                    &self.once_prepared(holder, &task.id, since),
                    Action::Report(id()),
                    in_hand,
                )
            }
            Status::InReview => {
                self.owe((&decider, holder), Duty::RequestReview, matter, since, Action::RequestReview(id()), report)
            }
            Status::Failed if task.redone_as.is_none() => {
                self.owe((&decider, holder), Duty::Resolve, matter, since, Action::Redo(id()), report)
            }
            // It goes on by itself with the answer.
            Status::Blocked if !task.deferred && questions::of_task(state, &task.id).iter().any(Question::is_open) => {
                None
            }
            Status::Blocked if !task.deferred => {
                let again = match *holder == decider {
                    true => Action::Assign { task: id(), to: Some(holder.clone()) },
                    false => Action::Answer(task.id.to_string()),
                };
                self.owe((&decider, holder), Duty::Resolve, matter, since, again, report)
            }
            Status::Blocked | Status::Todo => {
                let prerequisite = dependencies::hopeless(state, &self.cycles, task)?;
                let since = tasks::outline(state, &prerequisite).map_or(since.clone(), |dead| dead.changed);
                self.owe(
                    (&decider, holder),
                    Duty::Resolve,
                    matter,
                    &since,
                    Action::DropDependency { task: id(), prerequisite },
                    None,
                )
            }
            _ => None,
        }
    }

    /// Whether a task is in the hands of someone who got it by a handoff and is not the one to report it.
    fn is_passing_through(&self, task: &Task) -> bool {
        let metadata = metadata::get(self.state, &task.id);
        let reports =
            Rule::ResultReview.is_on(self.team) && metadata.first_implementer(self.team) == task.assignee.as_ref();
        task.released
            && !reports
            && metadata.handoffs().last().is_some_and(|(_, _, to, _)| Some(to) == task.assignee.as_ref())
    }

    /// Whether a task has just been approved and meets every gate, so that nobody is left to hand it to.
    fn has_last_approval(&self, task: &Task) -> bool {
        matches!(metadata::get(self.state, &task.id).trail.last(), Some(TrailEntry::Approval { .. }))
            && unmet_gates(self.state, self.team, &task.id).is_empty()
    }

    /// The next step towards `done`: the remedy for the first gate that holds the task, a result, its review, or closing.
    fn way_on(&self, task: &Task) -> Action {
        let first = unmet_gates(self.state, self.team, &task.id).into_iter().find_map(|violation| violation.remedy);
        let (id, metadata) = (task.id.clone(), metadata::get(self.state, &task.id));
        first.unwrap_or_else(|| match metadata.first_implementer(self.team) {
            // Its `ok` is not one that lets it land.
            _ if is_verified(self.state, self.team, task)
                && rounds::approves(self.state, task)
                && !changes::get(self.state, &id).has_landed(task) =>
            {
                Action::RequestReview(id)
            }
            _ if !Rule::ResultReview.is_on(self.team) || rounds::approves(self.state, task) => Action::CloseTask(id),
            _ if rounds::has_unreviewed_result(self.state, task) => Action::RequestReview(id),
            implementer => Action::HandOff { task: id, to: implementer.cloned() },
        })
    }

    fn round(&self, round: &Round) -> Option<Obligation> {
        let (matter, since) = (Matter::of_round(round), &round.changed);
        let action = match &round.subject {
            Subject::Playbook(path) => Action::JudgePlaybook { playbook: path.clone(), token: None },
            _ => Action::GiveVerdict(round.id.clone()),
        };
        if round.progress == Progress::Active && !rounds::thread(self.state, &round.subject).escalated {
            return self.owe(
                (&round.reviewer, &round.author),
                Duty::Review,
                matter,
                &round.subject.task().map_or(since.clone(), |task| self.once_prepared(&round.reviewer, &task, since)),
                action,
                round.subject.lane().map(Slot::Request),
            );
        }
        let is_at_limit = rounds::thread(self.state, &round.subject).escalated
            && rounds::at_limit(self.state, self.team, &round.subject).is_some();
        if !is_at_limit || !round.still_matters(self.state) {
            return None;
        }
        self.owe((&AgentId::operator(), &round.author), Duty::Decide, matter, since, action, None)
    }

    /// daicho's own warnings are told to the file's author, and end when the file is fixed.
    fn warning(&self, warning: &Warning) -> Option<Obligation> {
        let id = Some(&warning.id).filter(|_| warning.status == WarningStatus::Open && warning.path.is_none())?;
        let parties = (&self.team.first(Role::Lead), &warning.raised.by);
        self.owe(parties, Duty::Triage, Matter::Warning(id.clone()), &warning.raised, Action::Triage(id.clone()), None)
    }

    fn proposal(&self) -> Option<Obligation> {
        let (Proposal { made, team }, lead) = (proposals::proposal(self.state)?, self.team.first(Role::Lead));
        let is_for_operator = made.by == lead || !proposals::reserved_changes(self.team, &team).is_empty();
        let approver = if is_for_operator { AgentId::operator() } else { lead };
        self.owe((&approver, &made.by), Duty::Approve, Matter::Configuration, &made, Action::ApproveConfig, None)
    }
}

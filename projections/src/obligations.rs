//! Who owes which action to whom, and since when. All of it is derived from open work.

use crate::reviews::{self, Lane, Progress, Review, Subject};
use crate::rules::Rule;
use crate::runs::{self, Run, RunStatus};
use crate::slots::Slot;
use crate::stewardship::{self, Proposal};
use crate::tasks::{self, Status, Task};
use crate::warnings::{self, WarningStatus};
use crate::{Origin, Stamp, State, assignment, dependencies, dossiers, gates, inbox, playbooks, roster};
use daicho_journal::{AgentId, GateStage, Mode, Role, Team, Verdict, words};

words! {
    Duty {
        Read = "read",
        Plan = "plan",
        RevisePlan = "revise_plan",
        Review = "review",
        Assign = "assign",
        Work = "work",
        Rework = "rework",
        RequestReview = "request_review",
        /// A task has failed, is blocked, or waits for something that will never be done.
        Resolve = "resolve",
        Close = "close",
        /// A review has reached the round limit.
        Decide = "decide",
        /// A task was handed to this agent, who passes it on when finished with it.
        HandOn = "hand_on",
        /// A task's work is reported or approved, and its gates remain to be passed.
        PassGates = "pass_gates",
        Triage = "triage",
        Approve = "approve",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Obligation {
    pub agent: AgentId,
    pub duty: Duty,
    /// The id of a run, task or review; for `Read`, the number of unread messages.
    pub subject: String,
    /// Who is waiting.
    pub to: AgentId,
    pub since: Stamp,
    /// The command that meets it.
    pub command: String,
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
        self.agent == *agent || team.host_of(&self.agent).is_some_and(|host| host.name == *agent)
    }
}

struct Collector<'a> {
    state: &'a State<'a>,
    team: &'a Team,
    owed: Vec<Obligation>,
}

/// Every obligation, oldest first.
pub fn all(state: &State<'_>, team: &Team) -> Vec<Obligation> {
    let mut collector = Collector { state, team, owed: Vec::new() };
    let tasks = tasks::open(state);
    collector.unread();
    runs::open(state).iter().for_each(|run| collector.run(run, &tasks));
    tasks.iter().for_each(|task| collector.task(task));
    reviews::pending(state).iter().for_each(|review| collector.review(review));
    reviews::escalated(state).iter().for_each(|review| collector.escalation(review));
    collector.protocol();
    collector.owed.sort_by_key(|obligation| obligation.since.seq);
    collector.owed
}

pub fn owed_by(state: &State<'_>, team: &Team, agent: &AgentId) -> Vec<Obligation> {
    all(state, team).into_iter().filter(|obligation| obligation.falls_to(team, agent)).collect()
}

impl Collector<'_> {
    fn owe(
        &mut self,
        parties: (&AgentId, &AgentId),
        duty: Duty,
        subject: &str,
        since: &Stamp,
        command: String,
        slot: Option<Slot>,
    ) {
        // What was owed by an agent who has since left the roster falls to whoever can take it over.
        let heir = || self.team.first(if duty == Duty::Review { Role::Reviewer } else { Role::Lead });
        let (agent, to) = (if self.is_present(parties.0) { parties.0.clone() } else { heir() }, parties.1.clone());
        let speaker = if self.team.agent(&agent).is_none() { format!(" --as {agent}") } else { String::new() };
        let command = format!("daicho {command}{speaker}");
        self.owed.push(Obligation { agent, duty, subject: subject.into(), to, since: since.clone(), command, slot });
    }

    fn is_present(&self, agent: &AgentId) -> bool {
        agent.is_operator() || self.team.host_of(agent).is_some()
    }

    fn awaits_operator(&self, subject: &str) -> bool {
        Rule::RoundLimit.mode(self.team) == Mode::Refuse && reviews::thread(self.state, subject).escalated
    }

    fn unread(&mut self) {
        for inbox in self.state.scan::<inbox::Inbox>("").iter().filter(|inbox| !inbox.unread.is_empty()) {
            if !self.is_present(&inbox.agent) {
                continue;
            }
            let (count, slot) = (inbox.unread.len().to_string(), Some(Slot::Inbox(inbox.agent.clone())));
            self.owe((&inbox.agent, &inbox.arrived.by), Duty::Read, &count, &inbox.arrived, "inbox".into(), slot);
        }
    }

    fn run(&mut self, run: &Run, open_tasks: &[Task]) {
        let (id, lead, review) = (run.id.as_str(), self.team.first(Role::Lead), run.plan_review(self.state));
        let parties = (&lead, &run.opened.by);
        let plan = format!("plan submit FILE --run {id}");
        let assign = format!("task create \"WHAT TO DO\" --run {id} --to AGENT");
        let has_open = open_tasks.iter().any(|task| task.id.run() == run.id);
        let unplanned =
            run.tasks == 0 || open_tasks.iter().any(|task| task.id.run() == run.id && task.status == Status::Todo);
        let judged = Some(Slot::Verdict(Lane::Plan));
        match review.as_ref().map(|review| (review, review.verdict())) {
            _ if run.status == RunStatus::Paused => {}
            Some((review, _)) if review.is_pending() || self.awaits_operator(review.subject.id()) => {}
            Some((review, Some(Verdict::Revise))) => {
                self.owe((&review.author, &review.reviewer), Duty::RevisePlan, id, &review.changed, plan, judged);
            }
            Some((review, Some(Verdict::Ok))) if run.tasks == 0 => {
                self.owe(parties, Duty::Assign, id, &review.changed, assign, judged);
            }
            None | Some((_, None)) if unplanned && Rule::PlanApproval.is_on(self.team) => {
                let since = review.map_or(run.opened.clone(), |review| review.changed);
                self.owe(parties, Duty::Plan, id, &since, plan, Some(Slot::Runs));
            }
            _ if run.tasks == 0 => self.owe(parties, Duty::Assign, id, &run.opened, assign, Some(Slot::Runs)),
            _ if !has_open && self.team.closes_runs && run.request.is_some() => {
                self.owe(parties, Duty::Close, id, &run.changed, format!("run close {id}"), None);
            }
            _ => {}
        }
    }

    fn task(&mut self, task: &Task) {
        let id = task.id.as_str();
        let assigner =
            if self.is_present(&task.assigner) { task.assigner.clone() } else { self.team.first(Role::Lead) };
        let assignee = task.assignee.as_ref().unwrap_or(&assigner);
        let prerequisites: Vec<Task> = task.depends_on.iter().filter_map(|id| tasks::get(self.state, id)).collect();
        let review = reviews::latest(self.state, id);
        let report = Some(Slot::Report(assignee.clone()));
        match task.status {
            Status::Assigned | Status::InProgress | Status::Blocked if !self.is_present(assignee) => {
                self.owe(
                    (&assigner, &assigner),
                    Duty::Resolve,
                    id,
                    &task.changed,
                    format!("task assign {id} AGENT"),
                    None,
                );
            }
            Status::Todo if assignment::is_ready(self.state, self.team, task) => {
                let approval = runs::get(self.state, &task.id.run()).and_then(|run| run.plan_review(self.state));
                let causes =
                    prerequisites.into_iter().map(|task| task.changed).chain(approval.map(|review| review.changed));
                let since = causes.fold(task.changed.clone(), Stamp::or_later);
                self.owe((&assigner, &assigner), Duty::Assign, id, &since, format!("task assign {id} AGENT"), None);
            }
            Status::InReview if review.as_ref().is_some_and(Review::is_pending) => {}
            Status::Assigned | Status::InProgress | Status::InReview
                if self.is_passing_through(task) && task.feedback.is_none() =>
            {
                let since = dossiers::get(self.state, &task.id).changed.unwrap_or(task.changed.clone());
                let (duty, command) = match roster::directs(self.team, assignee) {
                    true => (Duty::PassGates, self.way_on(task)),
                    false => (Duty::HandOn, format!("handoff {id} --to AGENT --memo \"TEXT\"")),
                };
                self.owe((assignee, &assigner), duty, id, &since, command, Some(Slot::Task(assignee.clone())));
            }
            Status::InReview
                if !Rule::ResultReview.is_on(self.team)
                    || review.as_ref().is_some_and(|review| {
                        review.verdict() == Some(Verdict::Ok) && review.submission == task.result
                    }) =>
            {
                let (lead, since) = (self.team.first(Role::Lead), dossiers::get(self.state, &task.id).changed);
                self.owe(
                    (&lead, assignee),
                    Duty::PassGates,
                    id,
                    &since.unwrap_or(task.changed.clone()),
                    self.way_on(task),
                    None,
                );
            }
            Status::Assigned | Status::InProgress if task.released && !self.awaits_operator(id) => {
                let duty = if task.feedback.is_some() { Duty::Rework } else { Duty::Work };
                let (command, slot) = (format!("task report {id} \"SUMMARY\""), Some(Slot::Task(assignee.clone())));
                self.owe((assignee, &assigner), duty, id, &task.changed, command, slot);
            }
            Status::InReview => {
                self.owe(
                    (&assigner, assignee),
                    Duty::RequestReview,
                    id,
                    &task.changed,
                    format!("task review {id}"),
                    report,
                );
            }
            Status::Failed => {
                let command = format!("task redo {id} \"WHAT TO CORRECT\"");
                self.owe((&assigner, assignee), Duty::Resolve, id, &task.changed, command, report);
            }
            Status::Blocked if !task.deferred => {
                let command = format!("task assign {id} {assignee}");
                self.owe((&assigner, assignee), Duty::Resolve, id, &task.changed, command, report);
            }
            Status::Blocked | Status::Todo => {
                if let Some(dead) = dependencies::hopeless(self.state, task) {
                    let since = tasks::get(self.state, &dead).map_or(task.changed.clone(), |dead| dead.changed);
                    let command = format!("task edit {id} --drop-dependency {dead}");
                    self.owe((&assigner, assignee), Duty::Resolve, id, &since, command, None);
                }
            }
            _ => {}
        }
    }

    fn protocol(&mut self) {
        let lead = self.team.first(Role::Lead);
        // daicho's own warnings are told to the file's author, and end when the file is mended.
        for warning in warnings::open(self.state)
            .iter()
            .filter(|warning| warning.status == WarningStatus::Open && warning.path.is_none())
        {
            let command = format!("warning triage {} --task REMEDIATION_TASK", warning.id);
            self.owe((&lead, &warning.raised.by), Duty::Triage, &warning.id, &warning.raised, command, None);
        }
        if let Some(Proposal { made, .. }) = stewardship::proposal(self.state) {
            let approver = if made.by == lead { AgentId::operator() } else { lead };
            self.owe((&approver, &made.by), Duty::Approve, "daicho.yaml", &made, "config approve".into(), None);
        }
        for round in playbooks::awaiting(self.state) {
            let command = format!("playbook verdict {} PASS_OR_FAIL --token TOKEN", round.playbook);
            self.owe((&round.reviewer, &round.opened.by), Duty::Review, &round.playbook, &round.opened, command, None);
        }
    }

    /// Whether a task is in the hands of someone who got it by a handoff and is not the one to report it.
    fn is_passing_through(&self, task: &Task) -> bool {
        let metadata = dossiers::get(self.state, &task.id);
        let reports = Rule::ResultReview.is_on(self.team) && metadata.maker(self.team) == task.assignee.as_ref();
        task.released
            && !reports
            && metadata.handoffs().last().is_some_and(|(_, _, to, _)| Some(to) == task.assignee.as_ref())
    }

    /// The next step towards `done`: the remedy for the first gate that holds the task, or closing it.
    fn way_on(&self, task: &Task) -> String {
        let first = gates::blocking(self.state, self.team, task, GateStage::Done).into_iter().next();
        let command = first
            .and_then(|violation| Some(violation.hint.split_once("daicho ")?.1.split([',', ';']).next()?.to_owned()));
        command.unwrap_or_else(|| format!("task close {}", task.id))
    }

    fn review(&mut self, review: &Review) {
        if review.progress == Progress::Active {
            let (command, slot) = (format!("verdict {} OK_OR_REVISE", review.id), Slot::Request(review.subject.lane()));
            self.owe(
                (&review.reviewer, &review.author),
                Duty::Review,
                &review.id,
                &review.changed,
                command,
                Some(slot),
            );
        }
    }

    fn escalation(&mut self, review: &Review) {
        let still_open = match &review.subject {
            Subject::Task(id) => tasks::get(self.state, id).is_some_and(|task| task.status.is_live()),
            Subject::Plan(_) => runs::open(self.state).iter().any(|run| review.runs.contains(&run.id)),
        };
        if still_open {
            let command = format!("verdict {} OK_OR_REVISE", review.id);
            self.owe((&AgentId::operator(), &review.author), Duty::Decide, &review.id, &review.changed, command, None);
        }
    }
}

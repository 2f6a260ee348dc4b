//! The answer of a command that appends: what happened, and whose turn it is.

use super::obligation::{ObligationView, Reader};
use crate::app::caller::Caller;
use crate::app::view::{View, to_json};
use crate::output::{sentences, terminal};
use daicho_adapters::notifier;
use daicho_journal::{AgentId, Event, Fact, Seq, Via};
use daicho_projections::Action;
use daicho_projections::queries::code_steps::{self, CodeStep};
use daicho_projections::queries::obligations::{self, Duty};
use daicho_projections::work::tasks;
use daicho_replay::Receipt;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct OutcomeView {
    warnings: Vec<RuleWarning>,
    next: Vec<Next>,
    /// `None` if nothing had to be done.
    #[serde(flatten)]
    done: Option<Done>,
}

#[derive(Serialize)]
struct RuleWarning {
    rule: String,
    message: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Next {
    Owed(ObligationView),
    Inbox { agent: AgentId, duty: Duty, command: String },
}

#[derive(Serialize)]
struct Done {
    seq: Seq,
    /// The id of the main thing that the command made or changed.
    id: Option<String>,
    #[serde(flatten)]
    subjects: Subjects,
    #[serde(skip)]
    deed: String,
    #[serde(skip)]
    consequences: Vec<String>,
    #[serde(skip)]
    caller: AgentId,
    #[serde(skip)]
    reader: Reader,
    /// Somebody who names an agent with `--as` may play every role. An agent could take another's command for its own.
    #[serde(skip)]
    plays_one_role: bool,
}

/// The ids that an event names. They are read from its data, so that a new kind of event needs nothing here.
#[derive(Default, Deserialize, Serialize)]
struct Subjects {
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    plan: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    review: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    question: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    playbook: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    branch: Option<String>,
}

impl Subjects {
    fn of(fact: &Fact) -> Subjects {
        let by_kind = BTreeMap::<String, Subjects>::deserialize(to_json(fact)).unwrap_or_default();
        by_kind.into_values().next().unwrap_or_default()
    }

    fn or(self, other: Subjects) -> Subjects {
        Subjects {
            run: self.run.or(other.run),
            plan: self.plan.or(other.plan),
            review: self.review.or(other.review),
            task: self.task.or(other.task),
            warning: self.warning.or(other.warning),
            question: self.question.or(other.question),
            playbook: self.playbook.or(other.playbook),
            branch: self.branch.or(other.branch),
        }
    }

    fn main_id(&self, fact: &Fact) -> Option<String> {
        match fact {
            Fact::MessageSent { id, .. } => Some(id.to_string()),
            Fact::VerdictGiven { .. } => self.review.clone(),
            _ => [&self.question, &self.warning, &self.playbook, &self.task, &self.review, &self.run]
                .into_iter()
                .find_map(Clone::clone),
        }
    }
}

/// What a command's own event does not say, and its caller should know.
fn consequence(event: &Event) -> Option<String> {
    match &event.fact {
        Fact::ReviewRequested { review, reviewer, .. } if !event.actor.name.is_system() => {
            Some(format!("{review} goes to {reviewer}"))
        }
        Fact::TaskAssigned { assignee, .. } => Some(format!("assigned to {assignee}")),
        Fact::TaskDeferred { task } => Some(format!("{task} waits for its prerequisites")),
        Fact::RunQueued { run, after } => Some(format!("{run} is queued behind {after}")),
        Fact::RunReleased { run } => Some(format!("{run} starts now")),
        Fact::QuestionWithdrawn { question, .. } => Some(format!("{question} ends unanswered")),
        Fact::TaskCompleted { task } => Some(format!("{task} is done")),
        Fact::BranchStarted { branch, .. } => Some(format!("its work lands on the branch {branch}")),
        Fact::ReviewEscalated { .. } => Some("the round limit is reached".into()),
        _ => None,
    }
}

/// What daicho itself does next with a result that was reported or judged.
fn own_step(caller: &Caller, main: &Event) -> Option<String> {
    let (Fact::ResultReported { task, .. } | Fact::VerdictGiven { task: Some(task), .. }) = &main.fact else {
        return None;
    };
    let step = caller.read(|state| code_steps::of_report(state, &caller.team, &tasks::get(state, task)?)).ok()??;
    let next = match step {
        CodeStep::Land(_) => "daicho will now land it, and then it is done",
        _ => "daicho will now run the checks: a pass goes to review, and a failure comes back to the worker",
    };
    let is_stalled = !notifier::is_running(&caller.workspace);
    Some(if is_stalled {
        format!("{next}. No notifier runs here to do that, so run `{}` now", Action::SyncCode)
    } else {
        next.into()
    })
}

/// Whether the command left a task or a review waiting behind another.
fn waits_in_line(events: &[Event]) -> bool {
    let has = |test: &dyn Fn(&Fact) -> bool| events.iter().any(|event| test(&event.fact));
    events.iter().any(|event| match &event.fact {
        Fact::TaskAssigned { task: id, .. } | Fact::TaskClaimed { task: id } => {
            !has(&|fact| matches!(fact, Fact::TaskReleased { task } | Fact::TaskDeferred { task } if task == id))
        }
        Fact::ReviewRequested { review: id, .. } => {
            !has(&|fact| matches!(fact, Fact::ReviewStarted { review, .. } | Fact::VerdictGiven { review, .. } if review == id))
        }
        _ => false,
    })
}

/// The event that the caller asked for, as opposed to those that follow from it.
fn main_event(events: &[Event]) -> Option<&Event> {
    // A redo first ends the attempt that it replaces.
    let created = events.iter().find(|event| matches!(event.fact, Fact::TaskCreated { .. }));
    let is_own = |event: &&Event| !event.actor.name.is_system() && !matches!(event.fact, Fact::RuleWarned { .. });
    created.or_else(|| events.iter().find(is_own))
}

/// The obligations that these events gave rise to.
fn next_steps(caller: &Caller, main: &Event, events: &[Event]) -> Vec<Next> {
    if let Fact::MessageSent { to, .. } = &main.fact {
        // Nothing else can follow from a message, so `send` is spared the query.
        let command = Action::ReadInbox.call_by(&caller.team, to).to_string();
        return vec![Next::Inbox { agent: to.clone(), duty: Duty::Read, command }];
    }
    let owed = caller.read(|state| obligations::all(state, &caller.team)).unwrap_or_default();
    let is_new = |owed: &ObligationView| events.iter().any(|event| event.seq == owed.seq);
    owed.iter().map(ObligationView::of).filter(is_new).map(Next::Owed).collect()
}

impl OutcomeView {
    /// The branch that the command started.
    pub fn branch(&self) -> Option<&str> {
        self.done.as_ref()?.subjects.branch.as_deref()
    }

    /// Makes the view, and prints on standard error which rules were broken and whether this was a repeat.
    pub fn announce(caller: &Caller, receipt: &Receipt) -> OutcomeView {
        let (events, mut warnings) = (&receipt.events, Vec::new());
        for event in events {
            if let Fact::RuleWarned { rule, .. } = &event.fact {
                terminal::remark(&format!("warning ({rule}): {}", event.content.headline()));
                warnings.push(RuleWarning { rule: rule.to_string(), message: event.content.text.clone() });
            }
        }
        let Some(main) = main_event(events) else { return OutcomeView { warnings, next: Vec::new(), done: None } };
        if receipt.repeated {
            terminal::remark("note: this key was used before, so nothing was appended");
        }
        let made = events
            .iter()
            .filter(|event| matches!(event.fact, Fact::ReviewRequested { .. } | Fact::BranchStarted { .. }));
        let subjects = made.take(1).map(|event| Subjects::of(&event.fact)).fold(Subjects::of(&main.fact), Subjects::or);
        let others = events.iter().filter(|event| event.seq != main.seq);
        let waiting: Option<String> = waits_in_line(events).then(|| "it waits in line".into());
        let is_asking = matches!(main.fact, Fact::QuestionAsked { .. }) && !main.actor.name.is_operator();
        let waiting = waiting
            .or(is_asking.then(|| "end your turn if you cannot go on without the answer, which wakes you".into()));
        let done = Done {
            seq: main.seq,
            id: subjects.main_id(&main.fact),
            subjects,
            deed: sentences::deed(main),
            consequences: others.filter_map(consequence).chain(waiting).chain(own_step(caller, main)).collect(),
            caller: caller.actor.name.clone(),
            reader: Reader::of(caller),
            plays_one_role: !caller.actor.name.is_operator()
                && caller.actor.via != Via::Flag
                && caller.team.host.is_none(),
        };
        OutcomeView { warnings, next: next_steps(caller, main, events), done: Some(done) }
    }
}

impl View for OutcomeView {
    fn text(&self) -> String {
        let Some(done) = &self.done else { return "nothing to do: that is already the case".into() };
        // Each agent is named once, with all that it has to do.
        let mut turns: Vec<(&AgentId, Vec<&str>)> = Vec::new();
        for Next::Owed(ObligationView { agent, command, .. }) | Next::Inbox { agent, command, .. } in &self.next {
            match turns.iter_mut().find(|(known, _)| *known == agent) {
                Some((_, commands)) => commands.push(command),
                None => turns.push((agent, vec![command])),
            }
        }
        let turn = |(agent, commands): (&AgentId, Vec<&str>)| {
            let commands = commands.join(", and ");
            if *agent == done.caller {
                format!("your turn: {commands}")
            } else if done.reader.sees_command_of(agent) && !done.plays_one_role {
                format!("{agent}'s turn: {commands}")
            } else {
                format!("{agent}'s turn")
            }
        };
        let parts = [done.deed.clone()].into_iter().chain(done.consequences.iter().cloned());
        parts.chain(turns.into_iter().map(turn)).collect::<Vec<_>>().join("; ")
    }
}

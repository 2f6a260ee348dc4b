//! "Needs you": the one query behind `status`, the page, the dashboard and alerts. An item lasts as long as its cause.

use super::attempts;
use super::causes::{self, Cause, ToldOf, Topic};
use crate::delivery::DeliveryInputs;
use crate::delivery::pauses::Pause;
use crate::kernel::action::Action;
use crate::kernel::phrases::Phrases;
use crate::kernel::stamp::Stamp;
use crate::kernel::state::State;
use crate::messaging::inbox;
use crate::queries::obligations::{self, Duty, Matter, Obligation};
use crate::questions;
use crate::review::{playbooks, rounds};
use crate::usage::budgets;
use crate::usage::holds::Holds;
use crate::usage::totals::Scope;
use crate::work::warnings::{self, Warning};
use crate::work::{runs, tasks};
use daicho_journal::{AgentId, EVENTS_LOST, Fact, RunId, Seq, Team};
use std::collections::BTreeSet;
use std::fmt::Display;

/// How much of a question, of its options and of its default an item shows, so that an alert has room for all.
const QUESTION_WIDTH: usize = 250;

#[derive(Clone, Debug)]
pub enum What {
    /// An unread message. One that only tells of another item is no item.
    Message,
    /// A question, a round, held code work or a proposal that waits for the operator.
    Owed(Box<Obligation>),
    /// A delivery that has been held for too long, with the reason.
    Held(AgentId, String),
    Stalled(AgentId),
    MessageLoop(AgentId),
    ResetCancelled(AgentId),
    RedBase(RunId),
    OverBudget(Scope),
    /// A playbook at the round limit. Unlike a plan or a task, it gives the operator no round to answer.
    PlaybookAtLimit,
    /// It is an item only while its message is unread.
    RunEnded(RunId),
    Warning(Box<Warning>),
    AlertFailed,
}

#[derive(Clone, Debug)]
pub struct Need {
    pub what: What,
    pub since: Stamp,
    /// The message that told the operator, read or not.
    pub message: Option<Seq>,
}

impl Need {
    pub(super) fn caused(what: What, cause: Cause) -> Need {
        Need { what, since: cause.event, message: cause.message }
    }

    /// Whether reading the message is all that it takes.
    pub fn ends_when_read(&self) -> bool {
        matches!(self.what, What::Message | What::ResetCancelled(_) | What::RunEnded(_))
    }

    pub fn reason(&self) -> &str {
        match &self.what {
            What::Message => "message",
            What::Owed(owed) => owed.duty.into_str(),
            What::Held(_, reason) => reason,
            What::Stalled(_) => "stalled",
            What::MessageLoop(_) => "message_loop",
            What::ResetCancelled(_) => "reset",
            What::RedBase(_) => "red_base",
            What::OverBudget(_) => "budget",
            What::PlaybookAtLimit => Duty::Decide.into_str(),
            What::RunEnded(_) => "run_ended",
            What::Warning(warning) if warning.code == EVENTS_LOST => "events_lost",
            What::Warning(_) => "warning",
            What::AlertFailed => "alert_failed",
        }
    }

    /// The agent that it is about, that waits for it, or that brought it about.
    pub fn agent(&self) -> &AgentId {
        match &self.what {
            What::Held(agent, _) | What::Stalled(agent) | What::MessageLoop(agent) | What::ResetCancelled(agent) => {
                agent
            }
            What::Owed(owed) => &owed.to,
            _ => &self.since.by,
        }
    }

    /// Names the item for as long as it lasts. Journals hold these names, so the form is fixed.
    pub(super) fn id(&self) -> String {
        match &self.what {
            What::Owed(owed) => format!("{}:{}:{}", self.reason(), owed.subject, self.since.seq),
            _ => format!("{}:{}", self.reason(), self.since.seq),
        }
    }

    /// What is asked, if the item is a question. It holds an agent's words.
    pub fn question(&self, state: &State<'_>, team: &Team, phrases: Phrases) -> Option<String> {
        let What::Owed(owed) = &self.what else { return None };
        let Matter::Question(id, _) = &owed.subject else { return None };
        Some(questions::get(state, id)?.describe(state, team, phrases, QUESTION_WIDTH))
    }

    /// The item in words, in the team's language.
    pub fn text(&self, state: &State<'_>, team: &Team, phrases: Phrases) -> String {
        if let Some(message) = self.message.and_then(|seq| inbox::message(state, seq)) {
            return message.content.text.unwrap_or_default();
        }
        let say = |phrase: &str, values: &[(&str, &dyn Display)]| phrases.say(&team.language, phrase, values);
        let detail = || state.content(self.since.seq).headline().to_owned();
        match &self.what {
            What::Owed(owed) => {
                let what = say(&format!("owes-{}", owed.duty), &[("subject", &owed.subject)]);
                let question = self.question(state, team, phrases).map(|text| format!("{text} — ")).unwrap_or_default();
                format!("{question}{what}: `{}`", owed.call)
            }
            What::Held(agent, _) | What::Stalled(agent) | What::ResetCancelled(agent) => {
                say("needs-look", &[("agent", agent), ("reason", &self.reason())])
            }
            What::MessageLoop(agent) => say("needs-message-loop", &[("agent", agent)]),
            What::RunEnded(run) => say("needs-run-ended", &[("run", run), ("by", &self.since.by)]),
            What::RedBase(run) => say("needs-red-base", &[("run", run)]),
            What::OverBudget(scope) => budgets::describe(state, team, phrases, scope),
            What::AlertFailed => say("needs-alert-failed", &[("cause", &detail())]),
            What::Warning(warning) => {
                let place = warning.path.as_ref().map(|path| format!(" {path}")).unwrap_or_default();
                format!("{}{place}: {}", warning.id, detail())
            }
            What::Message | What::PlaybookAtLimit => detail(),
        }
    }
}

/// What the operator's unread messages say, whether or not it still holds.
pub(super) fn unread(state: &State<'_>) -> Vec<Need> {
    let need = |seq: Seq| {
        let (what, event) = match causes::of_message(state, seq) {
            Some(cause) => match cause.fact.clone() {
                Fact::DeliveryEscalated { agent, reason, .. } => (What::Held(agent, reason), cause),
                Fact::ResetCancelled { agent, .. } => (What::ResetCancelled(agent), cause),
                Fact::RunClosed { run } | Fact::RunCancelled { run } => (What::RunEnded(run), cause),
                _ => return None,
            },
            None => (What::Message, state.event(seq)?),
        };
        Some(Need { what, since: Stamp::of(&event), message: Some(seq) })
    };
    inbox::get(state, &AgentId::operator()).into_iter().flat_map(|inbox| inbox.unread).filter_map(need).collect()
}

fn topic_of(owed: &Obligation) -> Topic<'_> {
    match owed.subject {
        Matter::Round(..) => Topic::Round(&owed.subject),
        _ => Topic::Code(&owed.subject),
    }
}

/// Announces the reads of the causes behind the items, and then of their events and messages.
fn expect_causes(state: &State<'_>, owed: &[Obligation]) {
    if !state.is_remote() {
        return;
    }
    let unread = inbox::get(state, &AgentId::operator()).map(|inbox| inbox.unread).unwrap_or_default();
    let runs = Vec::from_iter(runs::open_ids(state).into_iter().chain(tasks::runs_with_open_tasks(state)));
    let own = owed.iter().filter(|owed| owed.agent.is_operator()).map(topic_of);
    let topics = Vec::from_iter(own.chain(runs.iter().map(Topic::RedBase)));
    state.read_ahead(|reads| {
        topics.iter().for_each(|topic| reads.get::<Cause>(topic));
        unread.iter().for_each(|seq| reads.get::<ToldOf>(seq));
    });
    let messages = state.get_all::<Cause>(topics).into_iter().filter_map(|cause| cause.message);
    let told = state.get_all::<ToldOf>(&unread).into_iter().map(|ToldOf(seq)| seq);
    state.expect_events(messages.chain(told).chain(unread));
}

fn of_obligation(state: &State<'_>, owed: &Obligation) -> Need {
    let is_told_of = matches!(owed.duty, Duty::Review | Duty::Decide) || owed.action == Action::SyncCode;
    let message = causes::latest(state, topic_of(owed)).filter(|_| is_told_of).and_then(|cause| cause.message);
    Need { what: What::Owed(Box::new(owed.clone())), since: owed.since.clone(), message }
}

fn of_agent(state: &State<'_>, team: &Team, inputs: &DeliveryInputs, owed: &[Obligation]) -> Vec<Need> {
    let agent = &inputs.agent;
    let caused = |what: What, topic: Topic<'_>| Some(Need::caused(what, causes::latest(state, topic)?));
    match inputs.pause {
        Some(Pause::ByOperator | Pause::OverBudget) => Vec::new(),
        Some(Pause::MessageLoop(first)) => {
            let first = state.event(first).filter(|_| owed.iter().any(|owed| owed.falls_to(team, agent)));
            let what = What::MessageLoop(agent.clone());
            Vec::from_iter(first.map(|first| Need { what, since: Stamp::of(&first), message: None }))
        }
        None => {
            let is_told =
                |reason: &&str| inputs.delivery.held.iter().flat_map(|held| &held.told).any(|told| told == reason);
            let held = inputs.held().filter(is_told);
            let held =
                held.and_then(|reason| caused(What::Held(agent.clone(), reason.into()), Topic::Hold(agent, reason)));
            let stalled = inputs.is_stalled().then(|| caused(What::Stalled(agent.clone()), Topic::Stall(agent)));
            held.into_iter().chain(stalled.flatten()).collect()
        }
    }
}

fn red_bases(state: &State<'_>) -> Vec<Need> {
    let of_tasks = tasks::open(state).into_iter().map(|task| task.id.run());
    let open: BTreeSet<RunId> = runs::open(state).into_iter().map(|run| run.id).chain(of_tasks).collect();
    let need = |run: RunId| causes::latest(state, Topic::RedBase(&run)).map(|it| Need::caused(What::RedBase(run), it));
    open.into_iter().filter_map(need).collect()
}

fn playbooks_at_limit(state: &State<'_>, team: &Team) -> Vec<Need> {
    let at_limit =
        playbooks::all(state).into_iter().filter(|it| rounds::at_limit(state, team, &it.subject()).is_some());
    let told =
        at_limit.filter_map(|it| causes::latest(state, Topic::Round(&it.path))).filter(|it| it.message.is_some());
    told.map(|cause| Need::caused(What::PlaybookAtLimit, cause)).collect()
}

/// Every item: messages first and warnings last, and each group oldest first.
pub fn all(state: &State<'_>, team: &Team) -> Vec<Need> {
    let owed = obligations::all(state, team);
    expect_causes(state, &owed);
    let mut needs = unread(state);
    needs.retain(Need::ends_when_read);
    let own = owed.iter().filter(|owed| owed.agent.is_operator() && owed.duty != Duty::Read);
    let mut lasting: Vec<Need> = own.map(|owed| of_obligation(state, owed)).chain(red_bases(state)).collect();
    lasting.extend(DeliveryInputs::all(state, team).iter().flat_map(|inputs| of_agent(state, team, inputs, &owed)));
    lasting.extend(playbooks_at_limit(state, team));
    let holds = Holds::of(state).open.into_iter();
    lasting.extend(holds.map(|(scope, since)| Need { what: What::OverBudget(scope), since, message: None }));
    lasting.extend(attempts::failure(state).map(|since| Need { what: What::AlertFailed, since, message: None }));
    lasting.sort_by_key(|need| need.since.seq);
    // Several steps of code work can wait for one cause.
    lasting.dedup_by_key(|need| need.id());
    needs.extend(lasting);
    needs.extend(warnings::open(state).into_iter().map(|warning| Need {
        since: warning.raised.clone(),
        what: What::Warning(Box::new(warning)),
        message: None,
    }));
    needs
}

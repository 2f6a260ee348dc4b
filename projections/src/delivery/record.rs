//! The events that the policy's steps leave in the journal.

use super::lines::{self, Paths};
use super::policy::Step;
use super::{Case, Reading, Seat, controls};
use crate::{Turn, inbox, notices, resets};
use daicho_journal::{AgentId, Content, Fact, Purpose, Seq};

/// A line for people, which the notifier shows in tmux.
#[derive(Clone, Debug, PartialEq)]
pub struct Alert {
    pub reason: &'static str,
    pub text: String,
    /// It has gone to the operator's inbox. Otherwise it is only for whoever is looking at the pane.
    pub for_operator: bool,
}

fn alert(turn: &mut Turn<'_>, case: &Case, reason: &'static str, pane: &str, what: &str) -> Alert {
    let values: &[(&str, &dyn std::fmt::Display)] =
        &[("agent", &case.agent), ("cli", &case.seat.cli), ("pane", &pane), ("what", &what)];
    let text = turn.say(&format!("alert-{reason}"), values);
    inbox::tell(turn, &AgentId::operator(), "alert", None, text.clone());
    Alert { reason, text, for_operator: true }
}

fn start(turn: &mut Turn<'_>, case: &Case, purpose: Purpose, command: Option<&str>, paths: Paths) {
    let (cause, now) = (case.cause(), turn.next_seq());
    let given = || turn.state.content(cause).text.map(|text| (notices::safe_line(&text), cause));
    let (text, covers) = match purpose {
        Purpose::Wake => (lines::wake(turn, case, paths), now),
        Purpose::Reminder => (lines::reminder(turn, case, paths), case.bell.covered),
        Purpose::Notice | Purpose::FollowUp => given().unwrap_or_else(|| (lines::greeting(turn, case, paths), now)),
        Purpose::Reset | Purpose::Exit => (command.unwrap_or_default().into(), case.bell.covered),
    };
    turn.emit(Fact::DeliveryStarted { agent: case.agent.clone(), purpose, cause, covers }, Content::text(text));
}

/// Records that the line in flight, or else the launch for `case`'s reset, did not get through. It stays pending.
pub fn fail(turn: &mut Turn<'_>, case: &Case, why: &str) {
    let delivery = case.bell.typing.as_ref().map_or(case.cause(), |line| line.seq);
    turn.emit(Fact::DeliveryFailed { agent: case.agent.clone(), delivery }, Content::text(why));
}

/// Records that a program was started. Unless it was `prompted` by an argument, the notifier greets it once ready.
pub fn launched(turn: &mut Turn<'_>, agent: &AgentId, seat: Seat, reset: Option<Seq>, prompted: bool) {
    let Seat { cli, model } = seat;
    turn.emit(Fact::AgentLaunched { agent: agent.clone(), cli, model, reset, prompted }, Content::NONE);
}

/// Emits the events of `step`. `pane` is how an alert names the pane, and `clis` are the known profiles.
pub fn record(turn: &mut Turn<'_>, case: &Case, step: &Step, pane: &str, clis: &[&str], paths: Paths) -> Option<Alert> {
    let (agent, cause) = (case.agent.clone(), case.cause());
    match step {
        Step::Wait(_) | Step::Enter(_) | Step::Erase(_) | Step::Escape => {}
        Step::Obey => controls::obey(turn, &agent, &case.controls, clis),
        Step::Reset(stalled_on) => resets::impose(turn, &agent, *stalled_on),
        Step::Type(purpose, command) => start(turn, case, *purpose, command.as_deref(), paths),
        Step::Launch { reset, seat, .. } => launched(turn, &agent, seat.clone(), Some(*reset), false),
        Step::Confirm => {
            let line = case.bell.typing.as_ref()?;
            turn.emit(Fact::DeliverySubmitted { agent, purpose: line.purpose, delivery: line.seq }, Content::NONE);
        }
        Step::Fail(why) => fail(turn, case, why),
        Step::Hold(reason) => {
            turn.emit(Fact::DeliveryHeld { agent, reason: reason.to_string(), cause }, Content::NONE);
        }
        Step::Alert(reason) => {
            turn.emit(Fact::DeliveryEscalated { agent, reason: reason.to_string(), cause }, Content::NONE);
            return Some(alert(turn, case, reason.as_str(), pane, ""));
        }
        Step::Skip(reset) => {
            turn.emit(Fact::ResetCancelled { agent, reset: *reset }, Content::NONE);
        }
        Step::CallOff(reset) => {
            turn.emit(Fact::ResetCancelled { agent, reset: *reset }, Content::NONE);
            return Some(alert(turn, case, "reset", pane, ""));
        }
        Step::Abandon => {
            let owed = case.owed.iter().find(|owed| owed.began.0 == cause)?;
            turn.emit(Fact::DeliveryAbandoned { agent, cause }, Content::NONE);
            return Some(alert(turn, case, "stalled", pane, &owed.obligation.command));
        }
    }
    let watched = *step == Step::Hold(Reading::Watched);
    watched.then(|| Alert {
        reason: Reading::Watched.as_str(),
        text: turn.say("watched", &[("agent", &case.agent)]),
        for_operator: false,
    })
}

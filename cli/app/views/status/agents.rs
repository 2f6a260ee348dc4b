//! What each agent is doing, and what it owes.

use super::limit::LimitView;
use crate::app::views::obligation::ObligationView;
use crate::output::colour::{Styler, Tone};
use crate::output::terminal::{headed_table, lines};
use crate::output::times;
use daicho_journal::{Agent, AgentId, Role, TaskId, Team, Timestamp};
use daicho_projections::delivery::pauses::Pause;
use daicho_projections::delivery::{DeliveryInputs, Reading};
use daicho_projections::messaging::inbox;
use daicho_projections::queries::obligations::{Duty, Obligation};
use daicho_projections::work::queues;
use daicho_projections::{State, Zone};
use serde::Serialize;

#[derive(Serialize)]
pub struct AgentView {
    name: AgentId,
    role: Role,
    task: Option<TaskId>,
    unread: usize,
    held: Option<String>,
    stalled: bool,
    paused: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    limited: Option<LimitView>,
    /// Its open questions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    awaits: Vec<String>,
    owes: Vec<ObligationView>,
    /// Its task with that task's status, and how many more wait in line.
    #[serde(skip)]
    doing: String,
}

pub fn unread_count(state: &State<'_>, agent: &AgentId) -> usize {
    inbox::get(state, agent).map_or(0, |inbox| inbox.unread.len())
}

impl AgentView {
    pub fn list(state: &State<'_>, team: &Team, owed: &[Obligation]) -> Vec<AgentView> {
        let deliveries = DeliveryInputs::all(state, team);
        let view = |agent: &Agent| {
            let line = queues::line(state, &agent.name);
            let task = line.iter().find(|task| task.released).or(line.first());
            let more = if line.len() > 1 { format!(" +{}", line.len() - 1) } else { String::new() };
            let delivery = deliveries.iter().find(|delivery| delivery.agent == agent.name);
            let is_own_question =
                |owed: &&Obligation| owed.duty == Duty::Answer && team.host_of(&owed.to) == Some(agent);
            let pause = delivery.and_then(|delivery| delivery.pause);
            AgentView {
                name: agent.name.clone(),
                role: agent.role,
                task: task.map(|task| task.id.clone()),
                unread: unread_count(state, &agent.name),
                held: match pause {
                    Some(Pause::ByOperator) => None,
                    Some(Pause::MessageLoop(_)) => Some("message_loop".into()),
                    Some(Pause::OverBudget) => Some("budget".into()),
                    None => delivery.and_then(DeliveryInputs::held).map(String::from),
                },
                paused: pause == Some(Pause::ByOperator),
                stalled: delivery.is_some_and(DeliveryInputs::is_stalled),
                limited: delivery.and_then(DeliveryInputs::limit).map(|limit| LimitView::of(limit, Zone::of(team))),
                awaits: owed.iter().filter(is_own_question).map(|owed| owed.subject.to_string()).collect(),
                owes: owed.iter().filter(|owed| owed.falls_to(team, &agent.name)).map(ObligationView::of).collect(),
                doing: task.map_or("-".into(), |task| format!("{} {}{more}", task.id, task.status)),
            }
        };
        team.agents.iter().map(view).collect()
    }

    fn row(&self, now: Timestamp) -> [String; 5] {
        let describe = |owed: &ObligationView| {
            let waiting = if owed.to == self.name { String::new() } else { format!("for {}, ", owed.to) };
            format!("{} ({waiting}{})", owed.description, times::span(owed.since, now))
        };
        let mut owes: Vec<String> = self.owes.iter().filter(|owed| owed.duty != Duty::Read).map(describe).collect();
        owes.extend((!self.awaits.is_empty()).then(|| format!("[waits for the answer to {}]", self.awaits.join(", "))));
        owes.extend(self.paused.then(|| "[paused]".into()));
        owes.extend(self.limited.as_ref().map(|limit| format!("[{}]", limit.describe(now))));
        owes.extend(
            self.held
                .as_ref()
                .filter(|reason| *reason != Reading::Limited.into_str())
                .filter(|reason| *reason != Reading::AwaitingAnswer.into_str() || self.awaits.is_empty())
                .map(|reason| format!("[held: {reason}]")),
        );
        owes.extend(self.stalled.then(|| "[stalled]".into()));
        [self.name.to_string(), self.role.as_str().into(), self.doing.clone(), self.unread.to_string(), owes.join("; ")]
    }
}

pub fn table(agents: &[AgentView], now: Timestamp, styler: Styler) -> String {
    // A path can hold a line break, and each agent must stay on one row.
    let rows = agents.iter().map(|agent| agent.row(now).map(|cell| cell.replace('\n', " ")));
    let table = headed_table(["AGENT", "ROLE", "TASK", "UNREAD", "OWES"], rows);
    let tones =
        agents.iter().map(|agent| if agent.held.is_some() || agent.stalled { Tone::Urgent } else { Tone::Plain });
    lines([Tone::Faint].into_iter().chain(tones).zip(table.lines()).map(|(tone, row)| styler.paint(tone, row)))
}

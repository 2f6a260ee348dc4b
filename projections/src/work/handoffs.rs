//! Declarations, in which a role says what it is about to do, and handoffs, which carry one.

use super::metadata::{self, TrailEntry};
use crate::kernel::phrases::Phrases;
use crate::kernel::state::State;
use crate::team::conventions::Conventions;
use crate::team::roster;
use daicho_journal::{AgentId, Fact, Role, Seq, TaskId, Team, Timestamp};
use std::fmt;

const KEYWORD: &str = "DECLARATION";

const NO_TASK: &str = "N/A";

/// The action of the entry that stands for an `ok` in a task's file.
const APPROVES: &str = "verdict_ok";

#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub team: String,
    pub role: String,
    /// A task's bare id, or `N/A`.
    pub task: String,
    pub action: String,
}

impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{KEYWORD} team={} role={} task={} action={}", self.team, self.role, self.task, self.action)
    }
}

impl Declaration {
    /// A name without a team, such as `coordinator`, is its own team.
    pub fn of(actor: &AgentId, task: Option<&TaskId>, action: &str) -> Declaration {
        let (team, role) = actor.as_str().split_once('/').unwrap_or((actor.as_str(), actor.as_str()));
        Declaration {
            team: team.into(),
            role: role.into(),
            task: task.map_or(NO_TASK, TaskId::name).into(),
            action: action.into(),
        }
    }

    pub fn is_attempted(memo: &str) -> bool {
        memo.trim_start().starts_with(KEYWORD)
    }

    /// The declaration on a memo's first line: four fields in order, then nothing or ` | ` and a text.
    pub fn parse(memo: &str) -> Option<Declaration> {
        let mut words = memo.trim_start().lines().next()?.split_whitespace();
        words.next().filter(|word| *word == KEYWORD)?;
        let mut field =
            |name: &str| words.next()?.strip_prefix(name).filter(|value| !value.is_empty()).map(String::from);
        let declaration = Declaration {
            team: field("team=")?,
            role: field("role=")?,
            task: field("task=")?,
            action: field("action=")?,
        };
        matches!((words.next(), words.next()), (None, _) | (Some("|"), Some(_))).then_some(declaration)
    }

    /// How it contradicts who makes it, or the task it is made on.
    pub fn contradiction(&self, actor: &AgentId, task: Option<&str>) -> Option<String> {
        let own = Declaration::of(actor, None, "");
        let other_task = self.task != NO_TASK && task.is_some_and(|task| task != self.task);
        if (&self.team, &self.role) != (&own.team, &own.role) {
            Some(format!("{actor} cannot declare team={} role={}", self.team, self.role))
        } else {
            other_task.then(|| format!("a declaration on {} cannot name task={}", task.unwrap_or_default(), self.task))
        }
    }
}

/// The line that is said aloud. It names a task by its title, as an id alone tells the listener nothing.
pub fn spoken(team: &Team, actor: &AgentId, title: &str, gist: &str) -> String {
    let Conventions { spoken_line, lead_rank, worker_rank, .. } = Conventions::of(team);
    let rank = if roster::directs(team, actor) { lead_rank } else { worker_rank };
    let Declaration { team, role, .. } = Declaration::of(actor, None, "");
    Phrases::fill(
        &spoken_line,
        &[("rank", &rank), ("team", &team), ("role", &role), ("title", &title), ("gist", &gist)],
    )
}

/// A handoff as the journal has it.
pub struct Handoff {
    pub seq: Seq,
    pub from: AgentId,
    pub to: AgentId,
    pub at: Timestamp,
    /// Whether `at` is the time that it was made, and not only when a file without one was read.
    pub dated: bool,
    pub memo: String,
    /// It is an `ok`, shown as a handoff to the lead.
    pub is_verdict: bool,
}

pub(crate) fn declares_verdict(memo: &str) -> bool {
    Declaration::parse(memo).is_some_and(|declaration| declaration.action == APPROVES)
}

fn handoff(state: &State<'_>, seq: Seq) -> Option<Handoff> {
    let event = state.event(seq)?;
    let Fact::HandoffMade { to, original_at, .. } = event.fact else { return None };
    let (at, dated) = (original_at.unwrap_or(event.at), original_at.is_some() || event.source.is_none());
    let memo = event.content.text.unwrap_or_default();
    Some(Handoff { seq, from: event.actor.name, to, at, dated, memo, is_verdict: false })
}

pub fn of_task(state: &State<'_>, task: &TaskId) -> Vec<Handoff> {
    metadata::get(state, task).handoffs().filter_map(|(seq, ..)| handoff(state, seq)).collect()
}

/// A task's handoffs and `ok` verdicts, in order. A task file can show a role's sign-off only as a handoff.
pub fn with_verdicts(state: &State<'_>, team: &Team, task: &TaskId) -> Vec<Handoff> {
    let entry = |step: TrailEntry| match step {
        TrailEntry::Handoff { seq, .. } => handoff(state, seq),
        TrailEntry::Approval { seq, by } => Some(Handoff {
            seq,
            memo: Declaration::of(&by, Some(task), APPROVES).to_string(),
            from: by,
            to: team.first(Role::Lead),
            at: state.event(seq)?.at,
            dated: true,
            is_verdict: true,
        }),
        _ => None,
    };
    metadata::get(state, task).trail.into_iter().filter_map(entry).collect()
}

//! Declarations, in which a role says what it is about to do, and handoffs, which carry one.

use crate::rules::Rule;
use crate::tasks::{self, Status, Task};
use crate::turn::require_text;
use crate::{Decided, DecisionContext, Rejection, State, Violation, assignment, dependencies, reviews, roster};
use daicho_journal::{AgentId, Content, Fact, Role, Seq, TaskId, Timestamp};
use std::fmt;

const KEYWORD: &str = "DECLARATION";
const NO_TASK: &str = "N/A";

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

fn check_action(action: &str) -> Decided<()> {
    if action.is_empty() || action.len() > 100 || !action.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c)) {
        let hint = "use one word, such as `--action implement_api`; the rest goes into the text";
        return Err(Rejection::invalid("bad_action", format!("{action:?} is not an action"), hint));
    }
    Ok(())
}

fn check(ctx: &mut DecisionContext<'_>, declaration: &Declaration, task: Option<&TaskId>) {
    if let Some(message) = declaration.contradiction(&ctx.actor.name, task.map(TaskId::name)) {
        let hint = format!("the right one is: {}", Declaration::of(&ctx.actor.name, task, &declaration.action));
        ctx.violation(Rule::DeclarationMismatch, |rule| Violation {
            task: task.cloned(),
            ..Violation::new(rule, message, hint)
        });
    }
}

/// Records a declaration. `team` and `role`, if given, must be the actor's own.
pub fn declare(
    ctx: &mut DecisionContext<'_>,
    task: Option<&Task>,
    action: &str,
    claimed: (Option<String>, Option<String>),
    gist: Content,
) -> Decided<()> {
    check_action(action)?;
    let id = task.map(|task| &task.id);
    let own = Declaration::of(&ctx.actor.name, id, action);
    let declaration =
        Declaration { team: claimed.0.unwrap_or(own.team.clone()), role: claimed.1.unwrap_or(own.role.clone()), ..own };
    check(ctx, &declaration, id);
    let Declaration { team, role, action, .. } = declaration;
    ctx.emit(Fact::DeclarationMade { team, role, task: id.cloned(), action }, gist);
    Ok(())
}

/// The line that is said aloud. It names a task by its title, as an id alone tells the listener nothing.
pub fn spoken(team: &daicho_journal::Team, actor: &AgentId, title: &str, gist: &str) -> String {
    let rank = if roster::directs(team, actor) { "家老" } else { "足軽" };
    let Declaration { team, role, .. } = Declaration::of(actor, None, "");
    format!("【稼働口上】殿、ただいま {rank} の {team}/{role} が「{title}」を務めます。{gist}")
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
}

pub fn of_task(state: &State<'_>, task: &TaskId) -> Vec<Handoff> {
    let handoff = |seq: Seq| {
        let event = state.event(seq)?;
        let Fact::HandoffMade { to, original_at, .. } = event.fact else { return None };
        let (at, dated) = (original_at.unwrap_or(event.at), original_at.is_some() || event.source.is_none());
        Some(Handoff { seq, from: event.actor.name, to, at, dated, memo: event.content.text.unwrap_or_default() })
    };
    crate::dossiers::get(state, task).handoffs().filter_map(|(seq, ..)| handoff(seq)).collect()
}

/// Records a handoff by the actor, and moves nothing.
pub(crate) fn record(
    ctx: &mut DecisionContext<'_>,
    task: &TaskId,
    to: AgentId,
    memo: String,
    original_at: Option<Timestamp>,
    amends: Option<Seq>,
) {
    let declaration = Declaration::parse(&memo);
    declaration.iter().for_each(|declaration| check(ctx, declaration, Some(task)));
    let fact = Fact::HandoffMade { task: task.clone(), to, declared: declaration.is_some(), amends, original_at };
    ctx.emit(fact, Content::text(memo));
}

/// Puts a task into other hands. It keeps its status if it can be taken up at once.
pub(crate) fn pass(ctx: &mut DecisionContext<'_>, task: &Task, to: &AgentId) {
    if task.assignee.as_ref() == Some(to) && task.released {
        return;
    }
    ctx.emit(Fact::TaskAssigned { task: task.id.clone(), assignee: to.clone() }, Content::NONE);
    dependencies::reconsider(ctx, &task.id);
    assignment::settle(ctx, task.assignee.as_ref());
}

pub fn hand_off(
    ctx: &mut DecisionContext<'_>,
    task: &Task,
    to: &str,
    memo: &str,
    action: &str,
    status: Option<Status>,
) -> Decided<()> {
    let (id, me, to) = (&task.id, ctx.me(), roster::find(&ctx.team, to)?);
    require_text("the memo", Some(memo), "--memo \"WHAT THE NEXT ROLE NEEDS TO KNOW\"")?;
    check_action(action)?;
    task.require_live()?;
    let own = Declaration::of(&me, Some(id), action);
    if Declaration::is_attempted(memo) && Declaration::parse(memo).is_none() {
        let hint = format!("leave the declaration out, and daicho adds it; or write: {own} | TEXT");
        return Err(Rejection::invalid("bad_declaration", "the memo starts with a malformed declaration", hint));
    }
    if task.assignee.as_ref().is_some_and(|holder| *holder != me) {
        roster::require_role(ctx, &[Role::Lead, Role::Manager], "hand off another's task", |violation| {
            violation.on_task(id)
        });
    } else if task.assignee.is_none() {
        assignment::check_plan(ctx, id);
    }
    roster::check_route(ctx, &to);
    let memo = if Declaration::is_attempted(memo) { memo.to_owned() } else { format!("{own} | {memo}") };
    record(ctx, id, to.clone(), memo, None, None);
    if task.assignee.as_ref() != Some(&to) {
        reviews::withdraw_for_task(ctx, id);
        reviews::advance(ctx);
    }
    pass(ctx, task, &to);
    let moved = tasks::find(&ctx.state, id.as_str(), None)?;
    let back_to_maker = crate::dossiers::get(&ctx.state, id).maker(&ctx.team) == Some(&to);
    let kept = match task.status {
        Status::InReview if back_to_maker => Status::InProgress,
        status => status,
    };
    // A status that was only kept must not have the handoff refused: it may be on its way to meet a gate.
    let allowed = |stage| crate::gates::blocking(&ctx.state, &ctx.team, &moved, stage).is_empty();
    let kept = Some(kept).filter(|kept| moved.released && kept.stage().is_some_and(allowed));
    status.or(kept).map_or(Ok(()), |status| tasks::set_status(ctx, &moved, status))
}

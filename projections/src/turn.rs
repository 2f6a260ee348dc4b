//! One command being decided. Each event is folded as it is emitted, so later steps see its effect.

use crate::rules::{self, Rule};
use crate::{Origin, Phrases, State, Zone, fold, gates, roster, tasks};
use daicho_journal::{Actor, AgentId, Content, Event, Fact, Key, Mode, RunId, Seq, TaskId, Team, Timestamp, Via};
use std::rc::Rc;

/// A rule that a command breaks.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub rule: String,
    pub message: String,
    /// How to go on, with the exact command where there is one.
    pub hint: String,
    pub(crate) task: Option<TaskId>,
    pub(crate) run: Option<RunId>,
}

impl Violation {
    pub(crate) fn new(rule: &str, message: String, hint: impl Into<String>) -> Violation {
        Violation { rule: rule.into(), message, hint: hint.into(), task: None, run: None }
    }

    pub(crate) fn on_task(self, task: &TaskId) -> Violation {
        Violation { task: Some(task.clone()), ..self }
    }

    pub(crate) fn on_run(self, run: &RunId) -> Violation {
        Violation { run: Some(run.clone()), ..self }
    }

    fn sentence(&self) -> String {
        format!("{}; {}", self.message, self.hint)
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    /// Bad input, which leaves no event.
    #[error("{message}; {hint}")]
    Invalid { code: &'static str, message: String, hint: String },
    /// Broken rules, which leave a `rule.refused` event.
    #[error("{}", .0.iter().map(Violation::sentence).collect::<Vec<_>>().join("\n"))]
    Refused(Vec<Violation>),
}

impl Rejection {
    pub fn invalid(code: &'static str, message: impl Into<String>, hint: impl Into<String>) -> Rejection {
        Rejection::Invalid { code, message: message.into(), hint: hint.into() }
    }
}

pub type Decided<T> = Result<T, Rejection>;

pub struct DecisionContext<'a> {
    pub state: State<'a>,
    pub team: Rc<Team>,
    pub actor: Actor,
    pub now: Timestamp,
    /// Goes on the first event.
    pub key: Option<Key>,
    /// The capture that is being taken in.
    pub(crate) source: Option<Seq>,
    head: Seq,
    phrases: Phrases,
    refusals: Vec<Violation>,
}

impl<'a> DecisionContext<'a> {
    pub fn new(state: State<'a>, head: Seq, actor: Actor, now: Timestamp, phrases: Phrases) -> DecisionContext<'a> {
        let team = Rc::new(roster::team(&state));
        DecisionContext { state, team, actor, now, key: None, source: None, head, phrases, refusals: Vec::new() }
    }

    pub fn next_seq(&self) -> Seq {
        Seq(self.head.0 + self.state.fresh.len() as u64 + 1)
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.state.fresh)
    }

    pub fn me(&self) -> AgentId {
        self.actor.name.clone()
    }

    pub(crate) fn origin(&self) -> Origin {
        match (self.actor.via, self.source) {
            (Via::Import, _) => Origin::Import,
            (_, Some(_)) => Origin::File,
            (_, None) => Origin::Command,
        }
    }

    pub(crate) fn zone(&self) -> Zone {
        Zone::of(&self.team)
    }

    /// A text in the team's language.
    pub fn say(&self, phrase: &str, values: &[(&str, &dyn std::fmt::Display)]) -> String {
        self.phrases.say(&self.team.language, phrase, values)
    }

    pub fn emit(&mut self, fact: Fact, content: Content) -> Seq {
        gates::check(self, &fact);
        let (seq, key) = (self.next_seq(), self.key.take());
        let event = Event { seq, at: self.now, actor: self.actor.clone(), source: self.source, key, fact, content };
        fold(&mut self.state, &event);
        self.state.fresh.push(event);
        seq
    }

    /// Runs `steps` under another name, known in the same way.
    pub(crate) fn speaking_as<T>(&mut self, name: AgentId, steps: impl FnOnce(&mut Self) -> T) -> T {
        // What follows from an import or a script call stays marked as that, as it wakes nobody by itself.
        let marked = matches!(self.actor.via, Via::Import | Via::Shim);
        let via = if name.is_system() && !marked { Via::System } else { self.actor.via };
        let actor = std::mem::replace(&mut self.actor, Actor::new(name, via));
        // A key belongs to the actor, so it waits for the actor's own first event.
        let key = self.key.take();
        let outcome = steps(self);
        (self.actor, self.key) = (actor, key);
        outcome
    }

    /// Emits what follows by itself from the command, in daicho's own name.
    pub(crate) fn emit_as_system(&mut self, fact: Fact) {
        self.speaking_as(AgentId::system(), |ctx| ctx.emit(fact, Content::NONE));
    }

    /// Notes a broken rule and lets the decision go on, so that a refusal can list every broken rule at once.
    pub(crate) fn violation(&mut self, rule: Rule, describe: impl FnOnce(&'static str) -> Violation) {
        self.note(describe(rule.as_str()));
    }

    pub(crate) fn note(&mut self, violation: Violation) {
        match rules::mode_of(&self.team, &violation.rule) {
            Mode::Off => {}
            // One command can pass several stages, and meet the same gate at each.
            Mode::Refuse if self.refusals.contains(&violation) => {}
            Mode::Refuse if self.origin() != Origin::Import => self.refusals.push(violation),
            Mode::Refuse | Mode::Warn => {
                let Violation { rule, message, task, run, .. } = violation;
                self.emit(Fact::RuleWarned { rule, task, run }, Content::text(message));
            }
        }
    }

    /// Runs a decision as all or nothing. A refusal leaves only its `rule.refused` event.
    pub fn atomically<T>(&mut self, command: &str, decide: impl FnOnce(&mut Self) -> Decided<T>) -> Decided<T> {
        let mark = self.state.mark();
        let outcome = decide(self);
        let mut violations = std::mem::take(&mut self.refusals);
        match outcome {
            Ok(value) if violations.is_empty() => return Ok(value),
            Ok(_) => {}
            Err(Rejection::Refused(more)) => violations.extend(more),
            Err(invalid) => {
                self.state.return_to(&mark);
                return Err(invalid);
            }
        }
        self.state.return_to(&mark);
        self.key = None;
        let mut rules: Vec<String> = violations.iter().map(|violation| violation.rule.clone()).collect();
        rules.dedup();
        let mut task = violations.iter().find_map(|violation| violation.task.clone());
        // A task whose creation is refused has no id: the next task will get it.
        let unborn = task.take_if(|task| tasks::get(&self.state, task).is_none());
        let run = violations.iter().find_map(|violation| violation.run.clone()).or(unborn.map(|task| task.run()));
        let refusal = Rejection::Refused(violations);
        self.emit(Fact::RuleRefused { rules, command: command.into(), task, run }, Content::text(refusal.to_string()));
        Err(refusal)
    }
}

/// Refuses a text that says nothing.
pub(crate) fn require_text(what: &str, text: Option<&str>, example: &str) -> Decided<()> {
    if text.is_none_or(|text| text.trim().is_empty()) {
        return Err(Rejection::invalid("empty_text", format!("{what} is empty"), format!("give a text: {example}")));
    }
    Ok(())
}

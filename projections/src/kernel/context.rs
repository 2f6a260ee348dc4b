//! One command being decided. Every event goes through [`DecisionContext::emit`], which has it judged by the rule
//! table, folds it so that later steps see its effect, and queues what follows from it.

use super::phrases::Phrases;
use super::rejection::{Decided, Rejection};
use super::stamp::Origin;
use super::state::State;
use super::transition::{Circumstance, Phase, Ruling, Transition};
use super::violation::Violation;
use super::zone::Zone;
use daicho_journal::{Actor, Agent, AgentId, Content, Event, Fact, Key, Kind, Seq, TaskId, Team, Timestamp, Via};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// One consequence of an event. It runs under that event's actor and origin.
pub(crate) type FollowUp = Box<dyn FnOnce(&mut DecisionContext<'_>)>;

/// Follow-ups by phase, event and position, each with the actor and capture of its event.
type Agenda = BTreeMap<(Phase, Seq, usize), (Actor, Option<Seq>, FollowUp)>;

/// A CLI, and its model if one was chosen.
type Program = (String, Option<String>);

/// The parts that know every concept. They are handed in, so that decisions import none of them.
#[derive(Clone, Copy)]
pub(crate) struct Pipeline {
    pub team: fn(&State<'_>) -> Team,
    pub running: fn(&State<'_>, &Agent) -> Option<Program>,
    pub judge: fn(&Transition<'_>) -> Ruling,
    pub fold: fn(&mut State<'_>, &Event),
    pub react: fn(&Transition<'_>) -> Vec<(Phase, FollowUp)>,
}

pub struct DecisionContext<'a> {
    pub state: State<'a>,
    pub team: Rc<Team>,
    pub actor: Actor,
    pub now: Timestamp,
    /// Goes on the actor's first event.
    pub key: Option<Key>,
    /// The capture that is being imported.
    pub(crate) source: Option<Seq>,
    head: Seq,
    pub(crate) phrases: Phrases,
    pipeline: Pipeline,
    refusals: Vec<Violation>,
    /// One command can break a rule in the same way at several steps, and is warned once.
    warned: BTreeSet<(String, String, Option<TaskId>)>,
    agenda: Agenda,
}

impl<'a> DecisionContext<'a> {
    pub(crate) fn new(
        pipeline: Pipeline,
        state: State<'a>,
        head: Seq,
        actor: Actor,
        now: Timestamp,
        phrases: Phrases,
    ) -> Self {
        let team = Rc::new((pipeline.team)(&state));
        let (refusals, warned, agenda) = Default::default();
        DecisionContext {
            state,
            team,
            actor,
            now,
            key: None,
            source: None,
            head,
            phrases,
            pipeline,
            refusals,
            warned,
            agenda,
        }
    }

    pub fn next_seq(&self) -> Seq {
        Seq(self.head.0 + self.state.fresh.len() as u64 + 1)
    }

    pub fn me(&self) -> AgentId {
        self.actor.name.clone()
    }

    pub(crate) fn origin(&self) -> Origin {
        Origin::of(self.actor.via, self.source)
    }

    /// What runs now in the pane of the agent that speaks for `name`.
    pub(crate) fn running(&self, name: &AgentId) -> Option<Program> {
        (self.pipeline.running)(&self.state, self.team.host_of(name)?)
    }

    pub(crate) fn zone(&self) -> Zone {
        Zone::of(&self.team)
    }

    /// A text in the team's language.
    pub fn say(&self, phrase: &str, values: &[(&str, &dyn std::fmt::Display)]) -> String {
        self.phrases.say(&self.team.language, phrase, values)
    }

    fn draft(&self, fact: Fact, content: Content) -> Event {
        let (seq, actor) = (self.next_seq(), self.actor.clone());
        Event { seq, at: self.now, actor, source: self.source, key: None, fact, content }
    }

    fn judge(&self, event: &Event, circumstances: &[Circumstance]) -> Ruling {
        (self.pipeline.judge)(&Transition { state: &self.state, team: &self.team, event, circumstances })
    }

    /// Notes broken rules and lets the decision go on, so that a refusal lists them all at once.
    pub(crate) fn enforce(&mut self, ruling: Ruling) {
        for violation in ruling.refusals {
            if !self.refusals.contains(&violation) {
                self.refusals.push(violation);
            }
        }
        for violation in ruling.warnings {
            let Violation { rule, message, task, run, .. } = violation;
            if self.warned.insert((rule.clone(), message.clone(), task.clone())) {
                self.emit(Fact::RuleWarned { rule, task, run }, Content::text(message));
            }
        }
    }

    /// Whether the actor could emit `fact` now without being refused or made to wait.
    pub fn permits(&self, fact: &Fact) -> bool {
        let ruling = self.judge(&self.draft(fact.clone(), Content::NONE), &[]);
        ruling.refusals.is_empty() && !ruling.waits
    }

    /// Holds the actor to the rules of a step that is taken elsewhere, or later.
    pub(crate) fn check(&mut self, fact: Fact) {
        let ruling = self.judge(&self.draft(fact, Content::NONE), &[]);
        self.enforce(ruling);
    }

    pub fn emit(&mut self, fact: Fact, content: Content) -> Seq {
        self.emit_under(&[], fact, content)
    }

    pub(crate) fn emit_under(&mut self, circumstances: &[Circumstance], fact: Fact, content: Content) -> Seq {
        let mut event = self.draft(fact, content);
        let ruling = self.judge(&event, circumstances);
        self.enforce(ruling);
        let seq = self.next_seq();
        (event.seq, event.key) = (seq, self.key.take());
        let transition = Transition { state: &self.state, team: &self.team, event: &event, circumstances };
        for (position, (phase, follow_up)) in (self.pipeline.react)(&transition).into_iter().enumerate() {
            self.agenda.insert((phase, seq, position), (event.actor.clone(), event.source, follow_up));
        }
        (self.pipeline.fold)(&mut self.state, &event);
        if matches!(event.fact.tag(), Kind::TeamConfigured | Kind::PersonaDefined | Kind::PersonaRetired) {
            self.team = Rc::new((self.pipeline.team)(&self.state));
        }
        self.state.fresh.push(event);
        seq
    }

    /// Runs `steps` under another name, known in the same way.
    pub(crate) fn speaking_as<T>(&mut self, name: AgentId, steps: impl FnOnce(&mut Self) -> T) -> T {
        // What follows from an import or a script call stays marked as that, as it wakes nobody by itself.
        let marked = matches!(self.actor.via, Via::Import | Via::Shim);
        let via = if name.is_system() && !marked { Via::System } else { self.actor.via };
        self.under(Actor::new(name, via), self.source, steps)
    }

    fn under<T>(&mut self, actor: Actor, source: Option<Seq>, steps: impl FnOnce(&mut Self) -> T) -> T {
        // A key belongs to the actor, so it waits for the actor's own first event.
        let before =
            (std::mem::replace(&mut self.actor, actor), std::mem::replace(&mut self.source, source), self.key.take());
        let outcome = steps(self);
        (self.actor, self.source, self.key) = before;
        outcome
    }

    /// Runs `steps` in daicho's own name.
    pub fn as_system<T>(&mut self, steps: impl FnOnce(&mut Self) -> T) -> T {
        self.speaking_as(AgentId::system(), steps)
    }

    /// Emits what follows by itself from the command, in daicho's own name.
    pub(crate) fn emit_as_system(&mut self, fact: Fact) {
        self.speaking_as(AgentId::system(), |ctx| ctx.emit(fact, Content::NONE));
    }

    /// The same, unless a rule stands in the way. A consequence must not have its cause refused.
    pub(crate) fn emit_if_permitted(&mut self, fact: Fact) -> bool {
        self.speaking_as(AgentId::system(), |ctx| ctx.permits(&fact).then(|| ctx.emit(fact, Content::NONE)).is_some())
    }

    /// Runs the reactions until nothing more follows. That happens by itself after each decision; one that goes on
    /// from what its first steps led to calls this in between.
    pub fn settle(&mut self) {
        while let Some((_, (actor, source, follow_up))) = self.agenda.pop_first() {
            self.under(actor, source, follow_up);
        }
    }

    /// Runs a decision and its reactions as all or nothing. A refusal leaves only its `rule.refused` event.
    pub fn atomically<T>(&mut self, command: &str, decide: impl FnOnce(&mut Self) -> Decided<T>) -> Decided<T> {
        self.settle();
        let (mark, team, outer) = (self.state.mark(), Rc::clone(&self.team), std::mem::take(&mut self.refusals));
        let outcome = decide(self).inspect(|_| self.settle());
        let mut violations = std::mem::replace(&mut self.refusals, outer);
        self.warned.clear();
        let rejection = match outcome {
            Ok(value) if violations.is_empty() => {
                self.state.release(&mark);
                return Ok(value);
            }
            Ok(_) => Rejection::Refused(violations),
            Err(Rejection::Refused(more)) => {
                violations.extend(more);
                Rejection::Refused(violations)
            }
            Err(invalid) => invalid,
        };
        self.agenda.clear();
        let created: Vec<TaskId> = self.state.return_to(&mark).into_iter().filter_map(created_task).collect();
        self.team = team;
        if let Rejection::Refused(violations) = &rejection {
            self.key = None;
            self.emit(refusal(command, violations, &created), Content::text(rejection.to_string()));
        }
        Err(rejection)
    }

    /// Tries out steps and takes them back. Gives their outcome, and whether they would have emitted anything.
    pub(crate) fn rehearse<T>(&mut self, steps: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        self.settle();
        let (mark, team, refusals) = (self.state.mark(), Rc::clone(&self.team), self.refusals.clone());
        let outcome = steps(self);
        (self.team, self.refusals) = (team, refusals);
        self.agenda.clear();
        self.warned.clear();
        (outcome, !self.state.return_to(&mark).is_empty())
    }

    /// The events to append. Fails if a rule was broken outside [`DecisionContext::atomically`], and then nothing of
    /// this context may be stored.
    pub fn finish(&mut self) -> Decided<Vec<Event>> {
        self.settle();
        if !self.refusals.is_empty() {
            return Err(Rejection::Refused(std::mem::take(&mut self.refusals)));
        }
        self.head = Seq(self.next_seq().0 - 1);
        Ok(std::mem::take(&mut self.state.fresh))
    }
}

fn created_task(event: Event) -> Option<TaskId> {
    let Fact::TaskCreated { task, .. } = event.fact else { return None };
    Some(task)
}

/// `created` are the tasks whose creation was undone.
fn refusal(command: &str, violations: &[Violation], created: &[TaskId]) -> Fact {
    let mut rules: Vec<String> = Vec::new();
    for violation in violations {
        rules.extend((!rules.contains(&violation.rule)).then(|| violation.rule.clone()));
    }
    let mut task = violations.iter().find_map(|violation| violation.task.clone());
    // Such a task has no id: the next task will get it.
    let unborn = task.take_if(|task| created.contains(task));
    let run = violations.iter().find_map(|violation| violation.run.clone()).or(unborn.map(|task| task.run()));
    Fact::RuleRefused { rules, command: command.into(), task, run }
}

//! Given, when, then: decisions run in memory, with no database.

use super::context::{DecisionContext, Pipeline};
use super::phrases::Phrases;
use super::rejection::{Decided, ErrorCode, Rejection};
use super::stamp::Origin;
use super::state::{Source, State};
use daicho_journal::{Actor, Event, Fact, Seq, Via};

struct Empty;

impl Source for Empty {
    fn value(&self, _: &str) -> Option<String> {
        None
    }

    fn values_from(&self, _: &str, _: &str, _: usize) -> Vec<(String, String)> {
        Vec::new()
    }

    fn event(&self, _: Seq) -> Option<Event> {
        None
    }

    fn damaged(&self, key: &str) {
        panic!("{key} cannot be decoded");
    }
}

pub(crate) fn empty_state() -> State<'static> {
    State::new(&Empty)
}

/// A history that grows by one decision at a time.
pub(crate) struct Scenario {
    pub ctx: DecisionContext<'static>,
}

/// What one decision came to.
pub(crate) struct Then {
    outcome: Decided<()>,
    pub events: Vec<Event>,
}

impl Scenario {
    pub fn new(pipeline: Pipeline, phrases: Phrases) -> Scenario {
        let now = "2026-01-01T00:00:00Z".parse().unwrap();
        Scenario { ctx: DecisionContext::new(pipeline, empty_state(), Seq(0), Actor::system(), now, phrases) }
    }

    /// `who` is a name, or `HOST as PERSONA`.
    pub fn when_by(
        &mut self,
        origin: Origin,
        who: &str,
        decide: impl FnOnce(&mut DecisionContext<'_>) -> Decided<()>,
    ) -> Then {
        let (host, name) = who.split_once(" as ").map_or((None, who), |(host, name)| (host.parse().ok(), name));
        let via = match origin {
            Origin::Command => Via::Flag,
            Origin::File => Via::File,
            Origin::Import => Via::Import,
        };
        self.ctx.actor = Actor { name: name.parse().unwrap(), host, via };
        self.ctx.source = (origin != Origin::Command).then_some(Seq(1));
        let before = self.ctx.state.fresh.len();
        let outcome = self.ctx.atomically("test", decide);
        Then { outcome, events: self.ctx.state.fresh[before..].to_vec() }
    }

    pub fn when(&mut self, who: &str, decide: impl FnOnce(&mut DecisionContext<'_>) -> Decided<()>) -> Then {
        self.when_by(Origin::Command, who, decide)
    }

    #[track_caller]
    pub fn given(&mut self, who: &str, decide: impl FnOnce(&mut DecisionContext<'_>) -> Decided<()>) -> &mut Scenario {
        self.when(who, decide).then_accepted();
        self
    }
}

impl Then {
    #[track_caller]
    pub fn then_accepted(self) -> Then {
        assert_eq!(self.outcome, Ok(()));
        self
    }

    /// Accepted, with exactly these events.
    #[track_caller]
    pub fn then(self, kinds: &[&str]) -> Then {
        let accepted = self.then_accepted();
        assert_eq!(accepted.events.iter().map(|event| event.fact.kind()).collect::<Vec<_>>(), kinds);
        accepted
    }

    /// Accepted, with warnings of exactly these rules.
    #[track_caller]
    pub fn then_warned(self, rules: &[&str]) {
        let rule = |event: Event| if let Fact::RuleWarned { rule, .. } = event.fact { Some(rule) } else { None };
        assert_eq!(self.then_accepted().events.into_iter().filter_map(rule).collect::<Vec<_>>(), rules);
    }

    /// Refused by exactly these rules, leaving only the record of that. Returns what the actor is told.
    #[track_caller]
    pub fn then_refused(self, expected: &[&str]) -> String {
        let [Event { fact: Fact::RuleRefused { rules, .. }, .. }] = self.events.as_slice() else {
            panic!("not refused: {:?}, {:#?}", self.outcome, self.events);
        };
        assert_eq!(rules, expected, "{:?}", self.outcome);
        self.outcome.unwrap_err().to_string()
    }

    #[track_caller]
    pub fn then_invalid(self, expected: ErrorCode) {
        assert!(matches!(self.outcome, Err(Rejection::Invalid { code, .. }) if code == expected), "{:?}", self.outcome);
        assert_eq!(self.events, []);
    }
}

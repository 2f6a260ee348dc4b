//! The means of the script: a clock, dice, filler text, and commands by name.

use chrono::{DateTime, Utc};
use daicho_journal::{Actor, AgentId, Content, Fact, Purpose, Seq, Tokens, Via};
use daicho_projections::delivery::{self, RunningCli, relaunch};
use daicho_projections::messaging::{self, inbox};
use daicho_projections::usage::decisions::{Outstanding, Spent, bookings};
use daicho_projections::{Decided, DecisionContext, ErrorCode, Rejection};
use daicho_replay::{Batch, Result};
use std::{ops::Range, time::Duration};

/// The time that each event takes.
pub const PACE: Duration = Duration::from_secs(5);
const WORDS: &str = "the parser flag test fails passes after before cache index route schema review again with without \
                     empty input limit error message is now covered retry timeout docs migration 設定 テスト 確認 修正 完了";

pub struct Play<'a, 'b> {
    pub batch: &'a mut Batch<'b>,
    pub dice: &'a mut fastrand::Rng,
    pub clock: &'a mut DateTime<Utc>,
}

pub fn agent(name: &str) -> Decided<AgentId> {
    name.parse().map_err(|bad| Rejection::invalid(ErrorCode::BadId, format!("{bad}"), "mend the script"))
}

impl Play<'_, '_> {
    pub fn chance(&mut self, percent: u32) -> bool {
        self.dice.u32(..100) < percent
    }

    pub fn text(&mut self, length: Range<usize>) -> String {
        let words: Vec<&str> = WORDS.split_whitespace().collect();
        let length = self.dice.usize(length);
        Vec::from_iter((0..length).map(|_| words[self.dice.usize(..words.len())])).join(" ")
    }

    pub fn append<T>(&mut self, actor: Actor, steps: impl FnOnce(&mut DecisionContext<'_>) -> T) -> Result<T> {
        let (outcome, events) = self.batch.try_command(actor, (*self.clock).into(), |ctx| Ok(steps(ctx)))?;
        *self.clock += PACE * events.len() as u32;
        Ok(outcome)
    }

    /// A command that the rules may refuse.
    pub fn attempt<T>(
        &mut self,
        name: &str,
        command: &str,
        decide: impl FnOnce(&mut DecisionContext<'_>) -> Decided<T>,
    ) -> Result<Decided<T>> {
        self.append(Actor::new(agent(name)?, Via::Env), |ctx| ctx.atomically(command, decide))
    }

    pub fn act<T>(&mut self, name: &str, decide: impl FnOnce(&mut DecisionContext<'_>) -> Decided<T>) -> Result<T> {
        Ok(self.attempt(name, "synth", decide)??)
    }

    /// What `config apply` records.
    pub fn configure(&mut self, text: &str) -> Result<()> {
        let team = Box::new(crate::data::CATALOG.resolve(text, "UTC").map_err(std::io::Error::other)?);
        self.act("operator", |ctx| Ok(ctx.emit(Fact::TeamConfigured { team }, Content::text(text)))).map(drop)
    }

    /// What a notifier records when it wakes an agent for the latest event.
    pub fn wake(&mut self, name: &str) -> Result<()> {
        let (agent, cause, purpose) = (agent(name)?, self.batch.head(), Purpose::Wake);
        let started = Fact::DeliveryStarted { agent: agent.clone(), purpose, cause, covers: cause.next() };
        let line = Content::text("It is your turn: run `daicho next`");
        let delivery: Seq = self.append(Actor::system(), |ctx| ctx.emit(started, line))?;
        let submitted = Fact::DeliverySubmitted { agent, purpose, delivery };
        self.append(Actor::system(), |ctx| ctx.emit(submitted, Content::NONE)).map(drop)
    }

    /// What `up` records. The agent's conversation has its name.
    pub fn launch(&mut self, name: &str) -> Result<()> {
        let agent = agent(name)?;
        self.append(Actor::system(), |ctx| {
            delivery::launched(ctx, &agent, RunningCli { cli: "claude".into(), model: None }, None, Some("Start"));
            relaunch::identify(ctx, &agent, "claude", name, "/project", false);
        })
    }

    /// What a notifier books when an agent has been at work.
    pub fn spend(&mut self, name: &str) -> Result<()> {
        let (agent, model) = (agent(name)?, if name.starts_with("worker") { "small" } else { "large" });
        let [input, output, cache_read, cache_write] = [900, 9000, 900_000, 40_000].map(|most| self.dice.u64(1..most));
        let tokens = Tokens { input, output, cache_read, cache_write, cache_write_1h: 0 };
        let replies = vec![Spent { at: None, model: model.into(), tokens }];
        let found = Outstanding { replies, skipped: 0, read: [("main".into(), self.batch.head().0 * 500)].into() };
        self.append(Actor::system(), |ctx| {
            for fact in bookings(&ctx.state, &ctx.team, (&agent, name), &found, ctx.now) {
                ctx.emit(fact, Content::NONE);
            }
        })
    }

    pub fn send(&mut self, from: &str, to: &str) -> Result<()> {
        let text = self.text(6..50);
        self.act(from, |ctx| messaging::send(ctx, to, "note", &text))
    }

    pub fn read_inbox(&mut self, name: &str) -> Result<()> {
        self.act(name, |ctx| {
            let ids = inbox::unread(&ctx.state, &ctx.me()).into_iter().map(|message| message.id).collect();
            messaging::mark_read(ctx, ids);
            Ok(())
        })
    }
}

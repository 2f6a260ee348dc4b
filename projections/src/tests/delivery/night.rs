//! The simulated pane with usage limits, background jobs, unmarked replies, crashes and a notifier that dies.

use super::*;
use crate::attention::needs;
use crate::delivery::conversation::ConversationState;
use crate::delivery::relaunch::{self, AfterCrash};
use crate::delivery::{LimitNotice, StatedEnd};
use chrono::TimeDelta;

#[derive(Default)]
pub(super) struct Night {
    /// The provider refuses every prompt until then.
    limited_until: Option<Timestamp>,
    states_end: bool,
    resumes: bool,
    /// It looks busy while it waits to go on by itself.
    counts_down: bool,
    /// The notice that ended the last turn.
    notice: Option<LimitNotice>,
    job_until: Option<Timestamp>,
    /// A reply streams until then, with no busy marker.
    streams_until: Option<Timestamp>,
    hides_busy: bool,
    turns: u64,
    has_crashed: bool,
}

impl World {
    fn lasts(&self, until: Option<Timestamp>) -> bool {
        Some(self.ctx.now) < until
    }

    fn in_secs(&self, seconds: u64) -> Option<Timestamp> {
        Some(self.after(Duration::from_secs(seconds)))
    }

    /// Whether the model gets to see the line.
    pub(super) fn answer(&mut self, line: &str) -> bool {
        let is_prompt = !line.starts_with('/');
        let until = self.night.limited_until.filter(|until| is_prompt && self.ctx.now < *until);
        self.night.turns += 1;
        self.night.notice = until.map(|until| LimitNotice {
            text: "limit".into(),
            end: self.night.states_end.then(|| StatedEnd::In(until.utc() - self.ctx.now.utc() + TimeDelta::seconds(1))),
            at: self.night.states_end.then_some(self.ctx.now),
            resumes: self.night.resumes,
        });
        is_prompt && until.is_none()
    }

    pub(super) fn screen(&mut self, reading: Reading) -> PaneObservation {
        let resumes_at = self.night.limited_until.map(|until| (until.utc() + TimeDelta::seconds(60)).into());
        if !self.lasts(resumes_at) && self.night.notice.take_if(|notice| notice.resumes).is_some() {
            self.night.turns += 1;
        }
        let streamed = self.night.streams_until.map_or(0, |end| end.min(self.ctx.now).utc().timestamp_millis() / 700);
        PaneObservation {
            output: self.night.turns + streamed.unsigned_abs(),
            may_hide_work: self.night.hides_busy,
            has_background_job: self.lasts(self.night.job_until),
            limits: self.night.notice.iter().cloned().collect(),
            ..PaneObservation::of(if self.night.counts_down && self.night.notice.is_some() {
                Reading::Busy
            } else {
                reading
            })
        }
    }

    /// What no step may do, whatever the notifier believes.
    pub(super) fn check(&self, step: &DeliveryStep) {
        let is_waiting = self.night.notice.is_some() || self.lasts(self.night.job_until);
        if matches!(
            step,
            DeliveryStep::Reset(Some(_)) | DeliveryStep::Type(Purpose::Reminder, _) | DeliveryStep::Abandon
        ) {
            assert!(!is_waiting, "{step:?} for an agent that waits");
        }
        if matches!(step, DeliveryStep::Type(..)) {
            assert!(!self.lasts(self.night.streams_until), "{step:?} into a reply");
            let is_told_to_wait =
                |notice: &LimitNotice| notice.end.is_some() && (notice.resumes || self.lasts(self.night.limited_until));
            assert!(!self.night.notice.as_ref().is_some_and(is_told_to_wait), "{step:?} at a limit");
        }
    }

    fn crash(&mut self) {
        (self.exited, self.composer, self.cover, self.mark) = (true, String::new(), None, None);
        let Night { limited_until, states_end, hides_busy, turns, .. } = self.night;
        self.night = Night { limited_until, states_end, hides_busy, turns, has_crashed: true, ..Night::default() };
    }

    /// What the keeper does, beside the deliveries.
    pub(super) fn keep(&mut self) {
        if !(self.night.has_crashed && self.exited) {
            self.night.has_crashed = false;
            return;
        }
        let (inputs, known) = (self.inputs(), ConversationState::of(&self.ctx.state, &self.agent));
        let step = relaunch::after_crash(&inputs, &known, Reading::Exited, self.ctx.now);
        self.ctx.speaking_as(AgentId::system(), |ctx| match step {
            AfterCrash::Leave => {}
            AfterCrash::Relaunch => delivery::launched(ctx, &inputs.agent, inputs.running.clone(), None, None),
            AfterCrash::TellOperator => drop(relaunch::give_up(ctx, &inputs, Reading::Exited)),
        });
        self.exited = step != AfterCrash::Relaunch;
    }

    fn needs(&self) -> Vec<String> {
        needs::all(&self.ctx.state, &self.ctx.team).iter().map(|need| need.reason().into()).collect()
    }

    fn limit(&mut self, seconds: u64, states_end: bool) {
        (self.night.limited_until, self.night.states_end) = (self.in_secs(seconds), states_end);
    }

    fn by_default(mut self) -> World {
        let mut team = Team::clone(&self.ctx.team);
        team.settings.get_mut("notifier").and_then(|section| section.as_object_mut()?.remove("reset_stalled"));
        team::configure(&mut self.ctx, team, "");
        self
    }

    fn trouble(&mut self) {
        let (seconds, is_quiet) = (1 + self.roll(60), self.reading() == Reading::Idle && self.inputs().text.is_none());
        match self.roll(10) {
            0..=2 => self.send("note"),
            3 | 4 if self.night.notice.is_none() => {
                let kind = self.roll(3);
                self.limit(seconds * 2, kind > 0);
                self.night.resumes = kind == 2;
            }
            5 => self.night.job_until = self.in_secs(seconds),
            6 => self.cover(Reading::Dialog, seconds * 200),
            7 if is_quiet && self.night.hides_busy && self.night.notice.is_none() => {
                self.night.streams_until = self.in_secs(seconds / 4);
                self.night.turns += 1;
            }
            8 => self.crash(),
            // The notifier dies, and the next one starts later with nothing in memory.
            _ => (self.memory, self.ctx.now) = (Memory::default(), self.after(Duration::from_secs(seconds))),
        }
    }
}

#[test]
fn through_a_night_every_obligation_is_met_or_escalated_and_no_context_is_lost() {
    let (mut limits, mut retries, mut jobs, mut relaunches, mut given_up) = (0, 0, 0, 0, 0);
    for seed in 0..40 {
        println!("seed {seed}");
        let resets_stalled = seed % 4 == 0;
        let mut world = World::new(seed * 3, Role::Worker);
        if !resets_stalled {
            world = world.by_default();
        }
        (world.mishaps, world.deaf, world.night.hides_busy) = (10, seed % 5 == 1, seed % 2 == 1);
        for _ in 0..25 {
            world.trouble();
            let millis = [15, 2_500, 20_000][world.roll(3) as usize];
            world.pass(millis);
        }
        world.mishaps = 0;
        for _ in 0..200 {
            if policy::next_look(&world.inputs(), world.ctx.now).is_some() {
                world.pass(5_000);
            }
        }
        let inputs = world.inputs();
        if world.exited && !inputs.owed.is_empty() {
            assert_eq!(world.needs(), ["exited"], "{inputs:?}");
            given_up += 1;
        } else if !world.exited {
            assert_eq!(policy::next_look(&inputs, world.ctx.now), None, "{inputs:?}");
            assert!(inputs.owed.is_empty() || (world.deaf && world.needs() == ["stalled"]), "{inputs:?}");
        }
        relaunches += world.count(|fact| matches!(fact, Fact::AgentLaunched { reset: None, .. }));
        assert!(world.lines().iter().all(|line| !line.starts_with('/')) || (resets_stalled && world.deaf));
        limits += world.count(|fact| matches!(fact, Fact::LimitReached { .. }));
        retries += world.lines().iter().filter(|line| **line == "go-on").count();
        jobs += world.count(|fact| matches!(fact, Fact::DeliveryHeld { reason, .. } if reason == "background_job"));
    }
    assert!(limits > 40 && retries > 20 && jobs > 2, "the seeds exercise too little: {limits}, {retries}, {jobs}");
    assert!(relaunches > 30 && (1..20).contains(&given_up), "{relaunches} relaunches, {given_up} given up");
}

#[test]
fn by_default_a_deaf_worker_is_reminded_and_then_the_operator_is_told() {
    let mut world = World::new(0, Role::Worker).by_default();
    world.deaf = true;
    world.send("note");
    world.pass(200_000);
    assert_eq!((world.lines(), world.count(is_alert)), (vec!["wake", "reminder", "reminder"], 1));
}

#[test]
fn a_limit_with_no_end_is_retried_ever_more_slowly_up_to_hourly_and_reported_once() {
    let mut world = World::new(0, Role::Worker);
    world.limit(12_000, false);
    world.send("note");
    world.pass(16_000_000);
    let pauses: Vec<u64> = world.submitted.windows(2).map(|pair| pair[1].0.since(pair[0].0).as_secs()).collect();
    assert_eq!(pauses[1..], [8, 16, 32, 64, 128, 256, 512, 1024, 2048, 3600, 3600, 3600]);
    assert_eq!((world.count(is_alert), world.inputs().owed.len(), world.inputs().limit()), (1, 0, None));
}

#[test]
fn a_stated_end_is_waited_for_and_only_a_distant_one_is_reported() {
    for (hours, alerts) in [(1, 0), (7, 1)] {
        let mut world = World::new(0, Role::Worker);
        world.limit(hours * 3600, true);
        world.send("note");
        world.pass(hours * 3_600_000 + 2_000);
        assert_eq!((world.lines(), world.count(is_alert)), (vec!["wake", "go-on"], alerts));
    }
}

#[test]
fn a_countdown_on_a_busy_screen_is_a_limit_and_raises_no_alert() {
    let mut world = World::new(0, Role::Worker);
    world.limit(7_200, true);
    (world.night.resumes, world.night.counts_down) = (true, true);
    world.send("note");
    world.pass(7_000_000);
    assert_eq!((world.lines(), world.count(is_alert), world.inputs().held()), (vec!["wake"], 0, Some("limited")));
    assert_eq!(world.count(|fact| matches!(fact, Fact::LimitReached { until: Some(_), .. })), 1);
}

#[test]
fn a_job_that_never_ends_is_reported_once() {
    let mut world = World::new(0, Role::Worker);
    (world.deaf, world.night.job_until) = (true, world.in_secs(1_000));
    world.send("note");
    world.pass(200_000);
    assert_eq!((world.lines(), world.count(is_alert)), (vec!["wake"], 1));
}

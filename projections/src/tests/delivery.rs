//! The policy against a simulated pane, person, agent and clock. A seed reproduces a failure.

mod night;

use crate::delivery::policy::{self, DeliveryStep};
use crate::delivery::resets::{self, Progress};
use crate::delivery::{self, Commands, DeliveryInputs, Memory, PaneObservation, Reading, notices};
use crate::kernel::context::DecisionContext;
use crate::kernel::phrases::Phrases;
use crate::kernel::testing;
use crate::messaging::{self, inbox};
use crate::team;
use daicho_journal::{Actor, Agent, AgentId, Fact, Purpose, Role, Seq, Team, Timestamp, Via};
use std::time::Duration;

const PHRASES: Phrases = Phrases(&[(
    "en",
    "wake = wake {what}\nwake-after-limit = go-on\nreminder = reminder {what}\ngreeting = greeting\n",
)]);
const DRAFT: &str = "half a thou";

struct World {
    ctx: DecisionContext<'static>,
    agent: AgentId,
    seed: u64,
    memory: Memory,
    commands: Commands,
    composer: String,
    /// What covers the composer, and until when.
    cover: Option<(Reading, Timestamp)>,
    exited: bool,
    mark: Option<Seq>,
    /// The chance in a hundred of each mishap: a lost paste, a swallowed Enter, a crash.
    mishaps: u64,
    deaf: bool,
    night: night::Night,
    submitted: Vec<(Timestamp, String)>,
}

impl World {
    fn new(seed: u64, role: Role) -> World {
        let agent: AgentId = "pat".parse().unwrap();
        let member = Agent {
            name: agent.clone(),
            role,
            cli: Some("cli".into()),
            model: None,
            persona: None,
            acts_as: Vec::new(),
            may_message: None,
        };
        let config = serde_json::json!({
            "remind_after_secs": 8, "alert_after_secs": 5, "busy_alert_after_secs": 20, "control_messages": true,
            "reset_stalled": true, "limit_retry_secs": 4,
        });
        let team = Team {
            agents: vec![member],
            settings: [
                ("notifier".into(), config),
                (
                    "conventions".into(),
                    serde_json::json!({"task_message": "task_assigned", "reset_message": "clear_command"}),
                ),
            ]
            .into(),
            ..Team::default()
        };
        let start = "2026-01-01T00:00:00Z".parse().unwrap();
        let operator = Actor::new(AgentId::operator(), Via::Flag);
        let mut ctx = crate::begin(testing::empty_state(), Seq(0), operator, start, PHRASES);
        team::configure(&mut ctx, team, "");
        let commands = Commands {
            reset: (seed % 3 != 1).then(|| "/clear".into()),
            exit: "/exit".into(),
            settle: Duration::from_secs(1),
            ..Commands::default()
        };
        World {
            ctx,
            agent,
            seed,
            memory: Memory::default(),
            commands,
            composer: String::new(),
            cover: None,
            exited: false,
            mark: None,
            mishaps: 0,
            deaf: false,
            night: night::Night::default(),
            submitted: Vec::new(),
        }
    }

    fn roll(&mut self, sides: u64) -> u64 {
        self.seed = self.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.seed >> 33) % sides
    }

    fn mishap(&mut self) -> bool {
        self.roll(100) < self.mishaps
    }

    fn after(&self, pause: Duration) -> Timestamp {
        (self.ctx.now.utc() + pause).into()
    }

    fn cover(&mut self, reading: Reading, millis: u64) {
        self.cover = Some((reading, self.after(Duration::from_millis(millis))));
    }

    fn reading(&self) -> Reading {
        match self.cover.filter(|(_, until)| self.ctx.now < *until) {
            Some((reading, _)) => reading,
            None if self.exited => Reading::Exited,
            None if self.composer.is_empty() => Reading::Idle,
            None => Reading::Draft,
        }
    }

    fn inputs(&self) -> DeliveryInputs {
        DeliveryInputs::of(&self.ctx.state, &self.ctx.team, &self.agent).unwrap()
    }

    fn send(&mut self, r#type: &str) {
        messaging::send(&mut self.ctx, "pat", r#type, "text").unwrap();
    }

    fn count(&self, wanted: impl Fn(&Fact) -> bool) -> usize {
        self.ctx.state.fresh.iter().filter(|event| wanted(&event.fact)).count()
    }

    fn lines(&self) -> Vec<&str> {
        self.submitted.iter().filter_map(|(_, line)| line.split(' ').next()).collect()
    }

    fn submit(&mut self) {
        let line = std::mem::take(&mut self.composer);
        self.exited = line == "/exit";
        let is_heard = self.answer(&line);
        if !line.starts_with('/') {
            let millis = 200 + self.roll(3_000);
            self.cover(Reading::Busy, millis);
        }
        if is_heard && !self.deaf {
            let ids = inbox::unread(&self.ctx.state, &self.agent).into_iter().map(|message| message.id).collect();
            self.ctx.speaking_as(self.agent.clone(), |ctx| messaging::mark_read(ctx, ids));
        }
        self.submitted.push((self.ctx.now, line));
    }

    /// One round of the notifier. Every key is checked against what the pane really shows.
    fn round(&mut self) -> Duration {
        self.keep();
        let (inputs, reading, now) = (self.inputs(), self.reading(), self.ctx.now);
        let composer = matches!(reading, Reading::Idle | Reading::Draft | Reading::Busy).then(|| self.composer.clone());
        let mut observation =
            PaneObservation { composer, mark: self.mark, commands: self.commands.clone(), ..self.screen(reading) };
        self.memory.see(&mut observation, now);
        let step = policy::decide(&inputs, &observation, &self.memory, now);
        self.check(&step);
        match &step {
            DeliveryStep::Wait(pause) => return *pause,
            DeliveryStep::Type(..) => assert_eq!(reading, Reading::Idle),
            DeliveryStep::Enter(_) | DeliveryStep::Erase(_) => {
                assert_eq!((reading, Some(&self.composer)), (Reading::Draft, inputs.text.as_ref()));
                self.memory.press(now);
            }
            DeliveryStep::Escape => panic!("the profile allows no Escape"),
            DeliveryStep::Launch { reset, started: false, .. } => {
                assert_eq!(reading, Reading::Exited);
                (self.exited, self.mark) = (false, Some(*reset));
                if self.mishap() {
                    return Duration::ZERO;
                }
            }
            _ => {}
        }
        self.ctx
            .speaking_as(AgentId::system(), |ctx| delivery::record(ctx, &inputs, &step, "%0", &["cli"], |_, _| None));
        match step {
            DeliveryStep::Type(..) if !self.mishap() => self.composer = self.inputs().text.unwrap(),
            DeliveryStep::Erase(_) => (self.composer, self.mark) = (String::new(), None),
            DeliveryStep::Enter(delivery) => {
                self.mark = Some(delivery);
                let cause = inputs.cause();
                if inputs.is_resetting() {
                    assert_eq!(resets::progress(&self.ctx.state, &self.agent, cause), Progress::Waiting);
                }
                if !self.mishap() {
                    self.submit();
                }
            }
            _ => {}
        }
        if self.mishap()
            || matches!(
                step,
                DeliveryStep::Type(..) | DeliveryStep::Confirm | DeliveryStep::Fail(_) | DeliveryStep::Launch { .. }
            )
        {
            self.memory.turn_over();
        }
        Duration::from_millis(10)
    }

    fn pass(&mut self, millis: u64) {
        let end = self.after(Duration::from_millis(millis));
        while self.ctx.now < end {
            let pause = self.round();
            self.ctx.now = self.after(pause.max(Duration::from_millis(1))).min(end);
        }
    }

    /// Something that a person, a teammate or the program does.
    fn disturb(&mut self) {
        let (agent, millis) = (self.agent.clone(), self.roll(4_000));
        match self.roll(12) {
            0 | 1 => self.send("note"),
            2 => self.send("task_assigned"),
            3 => self.send("clear_command"),
            4 => {
                let text = format!("notice-{}", self.ctx.next_seq());
                notices::post(&mut self.ctx, &agent, &text).unwrap();
            }
            5 => drop(resets::request(&mut self.ctx, &agent, None).unwrap()),
            6 => {
                let cause = self.inputs().cause();
                if self.inputs().delivery.queued(cause).is_some_and(|queued| queued.method.is_some()) {
                    resets::cancel(&mut self.ctx, &agent, cause);
                }
            }
            7 if self.reading() == Reading::Idle => self.composer = DRAFT.into(),
            8 if self.composer == DRAFT => self.composer.clear(),
            9 => self.cover(Reading::Dialog, millis),
            10 => self.cover(Reading::CopyMode, millis),
            _ => self.cover(Reading::Busy, millis),
        }
    }
}

fn is_alert(fact: &Fact) -> bool {
    matches!(fact, Fact::MessageSent { to, .. } if to.is_operator())
}

#[test]
fn no_key_reaches_a_pane_that_is_not_ready_and_everything_is_settled_or_escalated() {
    let (mut all_resets, mut all_failures) = (0, 0);
    for seed in 0..40 {
        println!("seed {seed}");
        let mut world = World::new(seed, Role::Worker);
        (world.mishaps, world.deaf) = (15, seed % 5 == 0);
        for _ in 0..25 {
            world.disturb();
            let millis = [15, 300, 2_500][world.roll(3) as usize];
            world.pass(millis);
        }
        world.mishaps = 0;
        if world.composer == DRAFT {
            world.composer.clear();
        }
        for _ in 0..100 {
            if policy::next_look(&world.inputs(), world.ctx.now).is_some() {
                world.pass(5_000);
            }
        }
        let inputs = world.inputs();
        assert_eq!(policy::next_look(&inputs, world.ctx.now), None, "{inputs:?}");
        assert!(inputs.owed.is_empty() || (world.deaf && inputs.is_stalled() && world.count(is_alert) > 0));

        let lines = world.lines();
        assert_eq!(lines.len(), world.count(|fact| matches!(fact, Fact::DeliverySubmitted { .. })));
        let posted = world.ctx.state.fresh.iter().filter(|event| matches!(event.fact, Fact::NoticePosted { .. }));
        for notice in posted.map(|event| event.content.text.as_deref().unwrap()) {
            assert_eq!(lines.iter().filter(|line| **line == notice).count(), 1, "{notice} in {lines:?}");
        }
        let commands: Vec<usize> = (0..lines.len()).filter(|n| lines[*n].starts_with('/')).collect();
        assert!(commands.len() <= world.count(|fact| matches!(fact, Fact::ResetRequested { .. })));
        assert!(commands.iter().all(|n| lines.get(n + 1) == Some(&"greeting")), "{lines:?}");
        all_resets += commands.len();
        all_failures += world.count(|fact| matches!(fact, Fact::DeliveryFailed { .. }));
    }
    assert!(all_resets > 40 && all_failures > 10, "the seeds exercise too little: {all_resets}, {all_failures}");
}

#[test]
fn a_deaf_worker_is_woken_reminded_and_reset_before_the_operator_is_told() {
    let mut world = World::new(0, Role::Worker);
    world.deaf = true;
    world.send("note");
    world.pass(200_000);
    assert_eq!(world.lines(), ["wake", "reminder", "reminder", "/clear", "greeting"]);
    assert!(world.submitted[1].0.since(world.submitted[0].0) >= Duration::from_secs(7));
    assert_eq!(world.count(is_alert), 1);

    // Within the cooldown there is no second reset.
    world.send("note");
    world.pass(200_000);
    assert_eq!(world.lines()[5..], ["wake", "reminder", "reminder"]);
    assert_eq!(world.count(is_alert), 2);
}

#[test]
fn the_agent_that_a_person_talks_to_gets_no_command() {
    for role in [Role::Manager, Role::Lead] {
        let mut world = World::new(0, role);
        world.deaf = true;
        ["clear_command", "cli_restart", "task_assigned"].into_iter().for_each(|order| world.send(order));
        world.pass(200_000);
        assert_eq!(world.lines(), ["wake", "reminder", "reminder"]);
        assert!(resets::request(&mut world.ctx, &world.agent, None).is_err());
    }
}

#[test]
fn a_pane_that_stays_busy_is_reported_once_and_never_touched() {
    let mut world = World::new(0, Role::Worker);
    world.cover(Reading::Busy, 10_000_000);
    world.send("clear_command");
    world.pass(300_000);
    assert_eq!((world.lines().len(), world.count(is_alert)), (0, 1));
    assert_eq!(world.count(|fact| matches!(fact, Fact::DeliveryHeld { .. })), 1);
}

#[test]
fn a_batch_of_tasks_gets_one_reset_and_no_wake_up_beside_it() {
    let mut world = World::new(0, Role::Worker);
    ["task_assigned", "clear_command", "task_assigned"].into_iter().for_each(|order| world.send(order));
    world.pass(20_000);
    assert_eq!(world.lines(), ["/clear", "greeting"]);
    ["task_assigned", "task_assigned"].into_iter().for_each(|order| world.send(order));
    world.pass(20_000);
    assert_eq!(world.lines(), ["/clear", "greeting", "/clear", "greeting"]);
}

#[test]
fn a_notice_stands_in_for_the_wake_up_of_what_came_before_it() {
    let mut world = World::new(0, Role::Worker);
    world.deaf = true;
    world.send("note");
    notices::post(&mut world.ctx, &world.agent, "look").unwrap();
    world.pass(6_000);
    assert_eq!(world.lines(), ["look"]);
    world.send("note");
    world.pass(1_000);
    assert_eq!(world.lines(), ["look", "wake"]);
}

#[test]
fn a_reset_cancelled_between_paste_and_enter_is_taken_out_of_the_composer() {
    let mut world = World::new(0, Role::Worker);
    let reset = resets::request(&mut world.ctx, &world.agent, Some("next")).unwrap();
    while world.composer.is_empty() {
        world.pass(5);
    }
    assert_eq!(resets::cancel(&mut world.ctx, &world.agent, reset), Progress::Cancelled);
    world.pass(20_000);
    assert_eq!((world.lines().len(), world.composer.as_str()), (0, ""));
    assert_eq!(world.count(|fact| matches!(fact, Fact::DeliverySubmitted { purpose: Purpose::Reset, .. })), 0);
}

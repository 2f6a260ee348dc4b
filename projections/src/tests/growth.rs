//! The indexes of open work: they agree with the records, and keep the reads of a step from growing with the work.

use super::steps::{Step, approved, assign, create, opened, task};
use crate::intake::{self, Age, Claim, Save, TaskClaim, TaskRef};
use crate::kernel::context::DecisionContext;
use crate::kernel::lines::Lines;
use crate::kernel::phrases::Phrases;
use crate::kernel::stamp::Origin;
use crate::kernel::state::{Source, State};
use crate::kernel::testing::Scenario;
use crate::pipeline::begin;
use crate::queries::obligations::{self, Matter};
use crate::queries::obstacles;
use crate::queries::waits::Timeline;
use crate::work::placement::Placement;
use crate::work::{self, dependencies, tasks};
use daicho_journal::{Actor, Content, Event, Fact, Seq, Via};
use serde_json::json;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

/// A settled state that counts the entries which are read from it.
#[derive(Default)]
struct Counting {
    values: RefCell<BTreeMap<String, String>>,
    reads: Cell<usize>,
}

impl Counting {
    fn take(&self, state: &mut State<'_>) {
        for (key, value) in state.take_changes() {
            let mut values = self.values.borrow_mut();
            values.remove(&key);
            values.extend(value.map(|value| (key, value)));
        }
    }
}

impl Source for Counting {
    fn value(&self, key: &str) -> Option<String> {
        self.reads.update(|reads| reads + 1);
        self.values.borrow().get(key).cloned()
    }

    fn values_from(&self, prefix: &str, from: &str, limit: usize) -> Vec<(String, String)> {
        let values = self.values.borrow();
        let below = values.range(from.to_owned()..).take_while(|(key, _)| key.starts_with(prefix)).take(limit);
        let found = Vec::from_iter(below.map(|(key, value)| (key.clone(), value.clone())));
        self.reads.update(|reads| reads + 1 + found.len());
        found
    }

    fn event(&self, _: Seq) -> Option<Event> {
        None
    }

    fn damaged(&self, key: &str) {
        panic!("{key} cannot be decoded");
    }
}

#[test]
fn lines_keep_their_order_across_settled_and_changed_records() {
    const LINES: Lines<u64> = Lines::named("test");
    let (source, mut model) = (Counting::default(), BTreeMap::<u64, (&str, u64)>::new());
    let (mut state, mut random) = (State::new(&source), 1_u64);
    for step in 0..1000 {
        random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let (id, line) = ((random >> 33) % 40, ["a", "ab"][(random >> 20) as usize % 2]);
        if (random >> 50) % 3 == 0 {
            LINES.remove(&mut state, &id);
            model.remove(&id);
        } else {
            LINES.shift(&mut state, &id, line.into(), step);
            model.entry(id).or_insert((line, step)).0 = line;
        }
        if step % 17 == 0 {
            source.take(&mut state);
        }
        let mut expected = Vec::from_iter(model.iter().filter(|(_, it)| it.0 == line).map(|(id, it)| (it.1, *id)));
        expected.sort();
        assert_eq!(Vec::from_iter(LINES.walk(&state, line)), expected);
        assert_eq!(LINES.lowest(&state, line), expected.first().map(|(number, _)| *number));
        assert_eq!(LINES.members(&state, "").len(), model.len());
    }
}

fn place(name: String, wave: u32) -> impl Step {
    move |ctx| {
        work::place(ctx, &task(ctx, &name).id, Placement { wave, ..Placement::default() });
        Ok(())
    }
}

/// The reads of `step`, with `count` tasks in line for `worker1` and as many in a chain of waves.
fn reads_with(count: u32, step: impl FnOnce(&mut DecisionContext<'_>)) -> usize {
    let mut scenario = approved(json!({}));
    for number in 1..=count {
        let earlier = format!("T{}", number - 1);
        let needed = if number > 1 { vec![earlier.as_str()] } else { Vec::new() };
        scenario
            .given("lead", create(&needed, &[&format!("file{number}")]))
            .given("lead", place(format!("T{number}"), number));
    }
    for number in count + 1..=2 * count {
        scenario
            .given("lead", create(&[], &[]))
            .given("lead", |ctx| work::assign(ctx, &task(ctx, &format!("T{number}")), "worker1"));
    }
    reads_after(scenario, step)
}

fn reads_after(mut scenario: Scenario, step: impl FnOnce(&mut DecisionContext<'_>)) -> usize {
    let (source, ctx) = (Counting::default(), &mut scenario.ctx);
    source.take(&mut ctx.state);
    let lead = Actor::new("lead".parse().unwrap(), Via::Flag);
    let mut ctx = begin(State::new(&source), ctx.next_seq(), lead, ctx.now, Phrases(&[("en", "")]));
    step(&mut ctx);
    ctx.finish().unwrap();
    source.reads.get()
}

#[test]
fn a_look_at_all_open_work_reads_each_task_a_fixed_number_of_times() {
    let look = |ctx: &mut DecisionContext<'_>| {
        assert_eq!(obligations::all(&ctx.state, &ctx.team).len(), 2);
        let open = tasks::open(&ctx.state);
        assert!(obstacles::of_tasks(&ctx.state, &ctx.team, &open).len() <= 5 * open.len());
    };
    let (few, many) = (reads_with(10, look), reads_with(100, look));
    assert!(many <= 12 * few, "{few}, then {many}");
}

#[test]
fn a_step_on_one_task_reads_no_more_when_more_are_open() {
    let step = |ctx: &mut DecisionContext<'_>| {
        let draft = work::Draft {
            run: Some("cmd_001".into()),
            name: "new".parse().ok(),
            content: Content::text("More"),
            depends_on: Vec::new(),
            outputs: vec!["new".into()],
        };
        let new = work::create_task(ctx, draft).unwrap();
        work::assign(ctx, &new, "worker1").unwrap();
        let held = work::queues::shown(&ctx.state, &"worker1".parse().unwrap()).unwrap();
        work::cancel_task(ctx, &held, Content::NONE).unwrap();
        work::cancel_task(ctx, &task(ctx, "T1"), Content::NONE).unwrap();
    };
    assert_eq!(reads_with(10, step), reads_with(100, step));
}

/// `count` tasks that name one file, of which `Tn` needs those that `needs` gives for n.
fn graph(count: u32, needs: impl Fn(u32) -> Vec<u32>) -> Scenario {
    let mut scenario = approved(json!({"/rules/dependencies": "warn", "/rules/output-conflict": "warn"}));
    for number in 1..=count {
        scenario.given("lead", link(needs(number)));
    }
    scenario
}

fn link(needed: Vec<u32>) -> impl Step {
    let draft = work::Draft {
        run: Some("cmd_001".into()),
        name: None,
        content: Content::text("Do A"),
        depends_on: needed.iter().filter(|number| **number > 0).map(|number| format!("T{number}")).collect(),
        outputs: vec!["same".into()],
    };
    move |ctx| work::create_task(ctx, draft).map(drop)
}

#[test]
fn a_task_that_joins_many_ordered_writers_of_its_file_reads_only_the_nearest() {
    let shapes: [fn(u32) -> Vec<u32>; 4] = [
        |number| vec![number - 1],
        |number| vec![number + 1],
        // A chain after three unrelated tasks.
        |number| Vec::from_iter((number > 4).then(|| number - 1)),
        // A chain of diamonds.
        |number| {
            [vec![2], vec![1, 2], vec![1]][number as usize % 3].iter().map(|far| number.saturating_sub(*far)).collect()
        },
    ];
    for needs in shapes {
        let reads = |count| reads_after(graph(count, needs), |ctx| link(needs(count + 1))(ctx).unwrap());
        let (few, many) = (reads(20), reads(80));
        assert!(many < few + 20, "{few}, then {many}");
    }
}

#[test]
fn the_tasks_of_a_cycle_are_all_reported_after_one_pass_through_it() {
    let reads = |count: u32| {
        let cycle = graph(count, |number| vec![number % count + 1]);
        reads_after(cycle, |ctx| assert_eq!(obligations::all(&ctx.state, &ctx.team).len(), count as usize))
    };
    let (few, many) = (reads(10), reads(100));
    assert!(many <= 12 * few, "{few}, then {many}");
}

#[test]
fn a_task_that_names_no_run_reads_no_more_when_more_are_open() {
    let reads = |count: u32, name: &str| {
        let mut scenario = opened(json!({"/rules/plan-approval": "off"}));
        for _ in 1..count {
            scenario.given("operator", |ctx| work::open_run(ctx, None, Content::text("More")));
        }
        let claim = Claim::Task(TaskClaim {
            task: TaskRef { run: None, name: name.parse().ok(), worker: None },
            content: Content::text("Do A"),
            status: tasks::Status::Todo,
            blocked_by: None,
            outputs: Vec::new(),
            redo_of: None,
            at: None,
            in_slot: false,
        });
        reads_after(scenario, |ctx| {
            let (path, author, claims) = ("tasks.yaml".into(), ctx.me(), vec![(1, claim)]);
            let (bytes, typed, findings) = Default::default();
            let save =
                Save { path, bytes, typed, author, readable: true, age: Age::Fresh, clears: false, claims, findings };
            intake::take(ctx, save);
            assert_eq!(tasks::open(&ctx.state).len(), usize::from(name != "unclear"));
        })
    };
    for name in ["cmd_007_a", "part_007", "unclear"] {
        assert_eq!(reads(30, name), reads(90, name), "{name}");
    }
}

#[test]
fn a_task_with_many_prerequisites_shows_its_present_status_to_those_that_need_it() {
    let mut scenario = graph(20, |_| Vec::new());
    scenario.given("lead", link((1..=20).collect())).given("lead", link(vec![21]));
    let told = |scenario: &Scenario| {
        let DecisionContext { state, team, .. } = &scenario.ctx;
        obstacles::of_tasks(state, team, &[task(&scenario.ctx, "T22")]).remove(0).0
    };
    assert_eq!(told(&scenario), "cmd_001/T22 needs cmd_001/T21, which is todo");
    assert!(told(scenario.given("lead", assign("T21", "worker1"))).ends_with("blocked"));
    scenario.given("lead", |ctx| work::edit_task(ctx, &task(ctx, "T21"), Vec::new(), Vec::new(), Content::NONE));
    assert!(told(&scenario).ends_with("assigned"));
}

#[test]
fn a_task_is_freed_by_the_last_of_its_prerequisites_and_only_while_all_are_done() {
    let mut scenario = approved(json!({"/rules/result-review": "off"}));
    scenario.given("lead", create(&[], &[])).given("lead", create(&[], &[])).given("lead", create(&["T1", "T2"], &[]));
    let close = |name: &'static str| {
        move |ctx: &mut DecisionContext<'_>| work::close_task(ctx, &task(ctx, name), Content::NONE)
    };
    let freed = |scenario: &Scenario| dependencies::freed_by(&scenario.ctx.state, &task(&scenario.ctx, "T1").id).len();
    assert_eq!(freed(scenario.given("lead", close("T1"))), 0);
    assert_eq!(freed(scenario.given("lead", close("T2"))), 1);
    let fail = |ctx: &mut DecisionContext<'_>| {
        ctx.emit(Fact::TaskFailed { task: task(ctx, "T2").id }, Content::NONE);
        Ok(())
    };
    assert_eq!(freed(scenario.given("lead", fail)), 0);
}

#[test]
fn a_task_is_told_of_only_its_first_conflicts_over_a_file() {
    let mut scenario = approved(json!({"/rules/output-conflict": "warn"}));
    for earlier in 0..13 {
        scenario.when("lead", create(&[], &["./same"])).then_warned(&vec!["output-conflict"; earlier.min(10)]);
    }
}

/// Takes a step, and gives the tasks that somebody is then waited on for, which must be those that something is owed on.
fn follow(scenario: &mut Scenario, timeline: &mut Timeline, origin: Origin, step: impl Step) -> Vec<String> {
    let events = scenario.when_by(origin, "lead", step).then_accepted().events;
    let DecisionContext { state, team, .. } = &scenario.ctx;
    timeline.note(state, team, &events);
    let names = |matters: Vec<&Matter>| {
        let mut names = Vec::from_iter(matters.into_iter().filter_map(|it| Some(it.task()?.name().to_owned())));
        names.sort();
        names
    };
    let waited = names(timeline.waits.iter().filter(|wait| wait.until.is_none()).map(|wait| &wait.subject).collect());
    assert_eq!(waited, names(obligations::all(state, team).iter().map(|owed| &owed.subject).collect()));
    waited
}

#[test]
fn waits_follow_waves_and_cycles_to_tasks_that_no_event_names() {
    let (mut scenario, mut timeline) = (approved(json!({})), Timeline::default());
    let (scenario, timeline) = (&mut scenario, &mut timeline);
    for (name, wave) in [("T1", 1), ("T2", 2), ("T3", 2)] {
        follow(scenario, timeline, Origin::Command, create(&[], &[]));
        follow(scenario, timeline, Origin::Command, place(name.into(), wave));
    }
    assert_eq!(follow(scenario, timeline, Origin::Command, assign("T1", "worker1")), ["T1"]);
    let cancel = |ctx: &mut DecisionContext<'_>| work::cancel_task(ctx, &task(ctx, "T1"), Content::NONE);
    assert_eq!(follow(scenario, timeline, Origin::Command, cancel), ["T2", "T3"]);

    let need = |name: &'static str, others: &'static [&str]| {
        move |ctx: &mut DecisionContext<'_>| {
            let needed = others.iter().map(|other| task(ctx, other).id).collect();
            work::edit_task(ctx, &task(ctx, name), needed, Vec::new(), Content::NONE)
        }
    };
    assert_eq!(follow(scenario, timeline, Origin::Command, need("T2", &["T3"])), ["T3"]);
    assert_eq!(follow(scenario, timeline, Origin::Import, need("T3", &["T2"])), ["T2", "T3"]);
    assert_eq!(follow(scenario, timeline, Origin::Command, need("T3", &[])), ["T3"]);
}

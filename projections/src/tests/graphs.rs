//! The indexes of prerequisites, outputs and runs give what a look at every record gives, after random histories.

use super::steps::opened;
use crate::kernel::state::State;
use crate::work::cycles::Cycles;
use crate::work::run_lists::List;
use crate::work::runs::{self, Run};
use crate::work::tasks::{self, Task};
use crate::{pipeline, rules};
use daicho_journal::{Actor, Content, Event, Fact, PlanId, ReviewId, RunId, Seq, TaskId, Verdict, Via};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};

struct Random(u64);

impl Random {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) % bound
    }
}

fn event(number: u64, fact: Fact) -> Event {
    let (actor, at) = (Actor::new("lead".parse().unwrap(), Via::Flag), chrono::DateTime::UNIX_EPOCH.into());
    Event { seq: Seq(100 + number), at, actor, source: None, key: None, fact, content: Content::NONE }
}

fn id(number: u64) -> TaskId {
    format!("cmd_001/T{number}").parse().unwrap()
}

/// For each task, itself and all that it waits for.
fn awaited(tasks: &[Task]) -> BTreeMap<&TaskId, BTreeSet<&TaskId>> {
    let edges = BTreeMap::from_iter(tasks.iter().map(|task| (&task.id, &task.depends_on)));
    let closure = |start| {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
        while let Some(id) = pending.pop() {
            pending.extend(seen.insert(id).then(|| edges.get(id).copied()).flatten().into_iter().flatten());
        }
        (start, seen)
    };
    tasks.iter().map(|task| closure(&task.id)).collect()
}

/// Mostly a chain that grows at one end, with some stray, repeated and ended links.
fn random_step(random: &mut Random, known: &[Task], is_reversed: bool) -> Fact {
    let count = known.len() as u64;
    let link = |random: &mut Random, own: u64| match (random.below(12), is_reversed) {
        (0, _) => id(random.below(count + 2)),
        (far, true) => id(own + 1 + far / 10),
        (far, false) => id(own.saturating_sub(1 + far / 10)),
    };
    let paths = |random: &mut Random| match random.below(8) {
        0 => Vec::new(),
        1 => vec!["b".to_owned(), "a".to_owned()],
        _ => vec!["a".to_owned()],
    };
    let number = random.below(count.max(1));
    match (random.below(16), known.get(number as usize).cloned()) {
        (0, Some(task)) => Fact::TaskCancelled { task: task.id },
        (1, Some(task)) => Fact::TaskAssigned { task: task.id, assignee: "worker1".parse().unwrap() },
        (2, Some(task)) => Fact::TaskEdited { task: task.id, depends_on: task.depends_on, outputs: paths(random) },
        (3, Some(task)) => {
            Fact::TaskEdited { task: task.id, depends_on: vec![link(random, number)], outputs: task.outputs }
        }
        (4, Some(task)) if task.redone_as.is_none() => {
            let depends_on = if random.below(2) == 0 { task.depends_on } else { Vec::new() };
            let (outputs, redo_of) = (task.outputs, Some(task.id));
            Fact::TaskCreated { task: id(count), depends_on, outputs, redo_of, original_at: None }
        }
        _ => {
            let depends_on = (0..random.below(9).div_ceil(6)).map(|_| link(random, count)).collect();
            Fact::TaskCreated { task: id(count), depends_on, outputs: paths(random), redo_of: None, original_at: None }
        }
    }
}

/// The hints of the rule `output-conflict` for the step of `changed` from `before` to `after`.
fn expected_conflicts(changed: &TaskId, before: &[Task], after: &[Task]) -> Vec<String> {
    let (had, has) = (awaited(before), awaited(after));
    let [old, new] = [before, after].map(|tasks| tasks.iter().find(|task| task.id == *changed));
    let new = new.unwrap();
    let has_new_outputs =
        old.is_none_or(|old| old.outputs != new.outputs || (!old.status.is_live() && new.status.is_live()));
    let mut live = Vec::from_iter(after.iter().filter(|task| task.status.is_live() && task.id != *changed));
    let owners = [vec![new], live.clone()].concat();
    live.sort_by_key(|task| &task.id);
    let mut hints = Vec::new();
    for own in owners {
        let mut seen = BTreeSet::new();
        let is_beside = |other: &&&Task| {
            let is_new = (own.id == *changed && has_new_outputs) || had[&own.id].contains(&other.id);
            is_new && !has[&own.id].contains(&other.id) && !has[&other.id].contains(&own.id)
        };
        let writers = own.outputs.iter().flat_map(|path| live.iter().filter(|other| other.outputs.contains(path)));
        let rivals = writers.filter(is_beside).filter(|other| seen.insert(&other.id)).take(10);
        hints.extend(rivals.map(|other| format!("name another file for {}, or have it wait for {}", own.id, other.id)));
    }
    hints
}

#[test]
fn conflicts_and_cycles_are_those_of_the_whole_graph() {
    let (mut conflicts, mut cycles_found) = (0, 0);
    for seed in 0..30 {
        let (mut random, mut ctx) = (Random(seed), opened(json!({})).ctx);
        for number in 0..40 {
            let before = tasks::all(&ctx.state);
            let event = event(number, random_step(&mut random, &before, seed % 3 == 0));
            let refusals = rules::refusals(&ctx.state, &ctx.team, &event);
            pipeline::fold(&mut ctx.state, &event);
            // A new attempt is judged otherwise, but the indexes must be right after it too.
            if matches!(event.fact, Fact::TaskCreated { redo_of: Some(_), .. }) {
                continue;
            }
            let (after, changed) = (tasks::all(&ctx.state), crate::work::events::task_of(&event.fact).unwrap());
            let told = refusals.iter().filter(|it| it.rule == "output-conflict").map(|it| it.hint.clone());
            let expected = expected_conflicts(changed, &before, &after);
            assert_eq!(Vec::from_iter(told), expected, "seed {seed}: {:?}", event.fact);
            conflicts += expected.len();

            let (awaited, cycles) = (awaited(&after), Cycles::default());
            for (task, other) in after.iter().flat_map(|task| task.depends_on.iter().map(|other| (&task.id, other))) {
                let is_cycle = awaited.get(other).is_some_and(|all| all.contains(task));
                assert_eq!(cycles.link(&ctx.state, task, other), is_cycle, "seed {seed}: {task} and {other}");
                cycles_found += usize::from(is_cycle);
                if task == changed && !before.iter().any(|old| old.id == *task && old.depends_on.contains(other)) {
                    let message = format!("{task} cannot depend on {other}: that makes a cycle");
                    assert_eq!(refusals.iter().any(|it| it.message == message), is_cycle, "seed {seed}: {message}");
                }
            }
        }
    }
    assert!(conflicts > 100 && cycles_found > 100, "{conflicts}, {cycles_found}");
}

const RUNS: [&str; 6] = ["cmd_001", "cmd_002", "req_002", "cmd_0021", "cmd_7", "fix"];

fn random_run_step(random: &mut Random, state: &State<'_>, number: u64) -> Fact {
    let mut pick = || RUNS[random.below(6) as usize].parse::<RunId>().unwrap();
    let (run, other) = (pick(), pick());
    let task: TaskId = format!("{run}/T{}", random.below(2)).parse().unwrap();
    let original_at = chrono::DateTime::from_timestamp(random.below(3) as i64 - 1, 0).map(Into::into);
    match (random.below(12), runs::get(state, &run)) {
        (0..4, None) => Fact::RunImplied { run },
        (0, _) | (_, None) => Fact::RunOpened { run, original_at },
        (1, _) => Fact::RunCancelled { run },
        (2, _) => Fact::RunQueued { run, after: other },
        (3, _) => Fact::RunReleased { run },
        (4, _) | (5..8, Some(Run { review: None, .. })) => Fact::ReviewRequested {
            review: ReviewId::new(format!("plan_{number}.r1")),
            plan: Some(PlanId::new(format!("plan_{number}"))),
            task: None,
            runs: vec![run, other],
            round: 1,
            author: "lead".parse().unwrap(),
            reviewer: "reviewer".parse().unwrap(),
            labels: Vec::new(),
            original_at,
        },
        (5..8, Some(Run { review: Some(review), .. })) => Fact::VerdictGiven {
            review,
            task: None,
            runs: vec![run, other],
            verdict: Verdict::Ok,
            shared_host: false,
            label: None,
            original_at,
        },
        (8 | 9, _) => Fact::TaskCompleted { task },
        _ if tasks::get(state, &task).is_some() => Fact::TaskReturned { task },
        _ => Fact::TaskCreated { task, depends_on: Vec::new(), outputs: Vec::new(), redo_of: None, original_at },
    }
}

#[test]
fn the_lists_of_runs_follow_their_records() {
    let mut lengths = BTreeMap::new();
    for seed in 0..10 {
        let (mut random, mut ctx) = (Random(seed), opened(json!({})).ctx);
        for number in 0..80 {
            let event = event(number, random_run_step(&mut random, &ctx.state, number));
            pipeline::fold(&mut ctx.state, &event);
            let (state, active) = (&ctx.state, runs::active(&ctx.state));
            let mut latest = active.clone();
            latest.sort_by_key(|run| (run.requested_at, run.opened.seq));
            let is_at_work = |run: &Run| tasks::of_run(state, &run.id).iter().any(|task| task.status.is_live());
            let mut check = |list: List, all: &[Run], is_in: &dyn Fn(&Run) -> bool| {
                let expected = Vec::from_iter(all.iter().rev().filter(|run| is_in(run)).map(|run| run.id.clone()));
                assert_eq!(Vec::from_iter(list.members(state)), expected, "seed {seed}: {list}");
                *lengths.entry(list.to_string()).or_insert(0) += expected.len();
            };
            check(List::Newest, &active, &|_| true);
            check(List::Latest, &latest, &|_| true);
            check(List::Approved, &latest, &|run| run.approved);
            check(List::Unbegun, &latest, &|run| run.approved && run.tasks == 0);
            check(List::Unfinished, &latest, &|run| run.approved && (run.tasks == 0 || is_at_work(run)));
            for name in ["cmd_0021_a", "req_002-cmd_001", "subtask_002a", "s001_002", "s7", "prefix"] {
                let numbers = Vec::from_iter(name.split(|c: char| !c.is_ascii_digit()).filter(|it| it.len() > 2));
                let ids = || active.iter().map(|run| run.id.as_str());
                let named = ids().filter(|id| name.contains(id)).max_by_key(|id| id.len());
                let expected = named.or(ids().rfind(|id| numbers.contains(&id.rsplit('_').next().unwrap())));
                assert_eq!(runs::named_in(state, name).as_ref().map(RunId::as_str), expected, "seed {seed}: {name}");
            }
        }
    }
    assert!(lengths.values().all(|length| *length > 50), "{lengths:?}");
}

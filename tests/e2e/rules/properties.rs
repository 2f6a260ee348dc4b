//! Properties of random command sequences from several actors. They run in this process, on the real store.

use crate::support::backend::{Backend, on_both};
use crate::support::harness::{Scratch, tree};
use daicho_adapters::sync::{self, Files};
use daicho_adapters::{Workspace, dialects};
use daicho_journal::{Actor, Content, Event, Fact, Outcome, ReviewId, TaskId, Verdict, Via};
use daicho_projections::messaging::{self, inbox};
use daicho_projections::queries::obligations::{self, Duty};
use daicho_projections::queries::waits::Timeline;
use daicho_projections::review::rounds::{self, Progress, Round};
use daicho_projections::review::verdicts::Answer;
use daicho_projections::review::{self, Plan};
use daicho_projections::team::roster;
use daicho_projections::work::results::Report;
use daicho_projections::work::tasks::{self, Status};
use daicho_projections::work::{self, Draft, dependencies, runs};
use daicho_projections::{Action, Decided, DecisionContext, Phrases, Zone};
use daicho_replay::{Command, verify_export};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

const AGENTS: [&str; 6] = ["lead", "reviewer", "worker1", "worker2", "worker3", "operator"];
pub const PHRASES: Phrases = Phrases(&[("en", include_str!("../../../data/phrases/en.txt"))]);

/// `make soak` runs five times as many cases.
pub fn runner(cases: u32) -> TestRunner {
    let cases = if std::env::var_os("DAICHO_SOAK").is_some() { 5 * cases } else { cases };
    TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Config::with_cases(cases)
    })
}

/// A command, with numbers that pick its arguments from whatever exists by then.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    kind: u8,
    /// Mostly the agent whose job it is, so that sequences get somewhere; otherwise anyone.
    stranger: Option<usize>,
    a: usize,
    b: usize,
}

pub fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = (0u8..22, prop::option::weighted(0.15, 0..AGENTS.len()), 0usize..60, 0usize..60);
    prop::collection::vec(step.prop_map(|(kind, stranger, a, b)| Step { kind, stranger, a, b }), 40..70)
}

pub fn decide(ctx: &mut DecisionContext<'_>, Step { kind, stranger, a, b }: Step) -> Decided<()> {
    fn pick<T: Clone>(items: &[T], index: usize) -> Option<T> {
        items.get(index % items.len().max(1)).cloned()
    }
    let (all, open) = (tasks::all(&ctx.state), tasks::open(&ctx.state));
    let (task, other) = (pick(if b % 7 == 0 { &all } else { &open }, a), pick(&all, b));
    let (run, worker) = (pick(&runs::open(&ctx.state), a), AGENTS[2 + b % 3]);
    let mut usual = |name: &str| ctx.actor.name = stranger.map_or(name, |index| AGENTS[index]).parse().unwrap();
    usual(match (kind, &task) {
        (2..=6, _) => "reviewer",
        (13, _) => worker,
        (14..=17, Some(task)) => task.assignee.as_ref().map_or(worker, |name| name.as_str()),
        _ => "lead",
    });
    match (kind, run, task) {
        (0, ..) | (_, None, _) => work::open_run(ctx, None, Content::text("request")),
        (1, Some(run), _) => review::submit_plan(ctx, plan(a), &[run.id.to_string()], None),
        (2..=6, Some(run), task) => {
            let stale = task.map_or("plan_001.r1".into(), |task| format!("{}.r1", task.id));
            let Some(id) = pick(&rounds::in_line(&ctx.state), a).map(|review| review.id) else {
                ctx.actor.name = "lead".parse().unwrap();
                return if run.approved {
                    messaging::send(ctx, worker, "note", "idle")
                } else {
                    review::submit_plan(ctx, plan(a), &[run.id.to_string()], None)
                };
            };
            let verdict = if b % 3 == 0 { Verdict::Revise } else { Verdict::Ok };
            review::give_verdict(
                ctx,
                if b % 8 == 1 { &stale } else { id.as_str() },
                Answer {
                    verdict,
                    content: Content { comments: vec!["because".into()], ..Content::NONE },
                    label: None,
                    original_at: None,
                },
            )
        }
        (7..=10, Some(run), _) | (_, Some(run), None) => {
            let depends_on = Vec::from_iter(other.filter(|_| a % 3 == 0).map(|task| task.id.to_string()));
            let draft = Draft {
                run: Some(run.id.to_string()),
                name: None,
                content: Content::text("work"),
                depends_on,
                outputs: vec![format!("file{}", a % 9)],
            };
            let task = work::create_task(ctx, draft)?;
            if b % 4 == 0 { Ok(()) } else { work::assign(ctx, &task, worker) }
        }
        (11, _, Some(task)) => work::assign(ctx, &task, worker),
        (12, _, Some(task)) => {
            let depends_on =
                dependencies::change(&ctx.state, &task, &Vec::from_iter(other.map(|task| task.id.to_string())), &[])?;
            work::edit_task(ctx, &task, depends_on, vec![format!("file{}", b % 9)], Content::NONE)
        }
        (13, _, Some(task)) => work::claim(ctx, &task),
        (14..=17, _, Some(task)) => {
            let outcome = [Outcome::Failed, Outcome::Blocked].get(b % 8).copied().unwrap_or(Outcome::Done);
            review::report(
                ctx,
                &task,
                Report {
                    grade: Default::default(),
                    outcome,
                    content: Content::text("no: 12:30"),
                    outputs: Vec::new(),
                    digest: None,
                    original_at: None,
                },
            )
        }
        (18, _, Some(task)) => work::redo_task(ctx, &task, "again", None),
        (19, _, Some(task)) if b % 2 == 0 => work::cancel_task(ctx, &task, Content::NONE),
        (19, _, Some(task)) => work::close_task(ctx, &task, Content::NONE),
        (20, Some(run), _) => work::close_run(ctx, &run, b % 5 == 0, Content::NONE),
        _ => {
            messaging::mark_read(
                ctx,
                inbox::unread(&ctx.state, &ctx.me()).into_iter().map(|message| message.id).collect(),
            );
            Ok(())
        }
    }
}

fn plan(number: usize) -> Plan {
    dialects::read_plan(&format!("Plan {number}"), false, &Zone::named("UTC").unwrap()).unwrap()
}

/// The rules, stated a second time and only in terms of events.
#[derive(Default)]
struct Referee {
    plan_of_run: BTreeMap<String, ReviewId>,
    authors: BTreeMap<ReviewId, String>,
    unanswered: BTreeSet<ReviewId>,
    approved: BTreeSet<ReviewId>,
    latest_review: BTreeMap<TaskId, ReviewId>,
    holder: BTreeMap<TaskId, String>,
    prerequisites: BTreeMap<TaskId, Vec<TaskId>>,
    done: BTreeSet<TaskId>,
}

impl Referee {
    fn see(&mut self, event: &Event) {
        let actor = event.actor.name.to_string();
        match &event.fact {
            Fact::ReviewRequested { review, task, runs, author, .. } => {
                self.plan_of_run.extend(runs.iter().map(|run| (run.to_string(), review.clone())));
                self.latest_review.extend(task.clone().map(|task| (task, review.clone())));
                self.authors.insert(review.clone(), author.to_string());
                self.unanswered.insert(review.clone());
            }
            Fact::ReviewWithdrawn { review, .. } => assert!(self.unanswered.remove(review)),
            Fact::ReviewEscalated { review, rounds, .. } => {
                assert!(*rounds == 2 && self.unanswered.insert(review.clone()))
            }
            Fact::VerdictGiven { review, verdict, .. } => {
                assert!(self.unanswered.remove(review), "a second or stale verdict on {review}");
                assert_ne!(self.authors[review], actor);
                self.approved.extend((*verdict == Verdict::Ok).then(|| review.clone()));
            }
            Fact::TaskCreated { task, depends_on, .. } | Fact::TaskEdited { task, depends_on, .. } => {
                assert!(
                    depends_on.iter().all(|other| self.prerequisites.contains_key(other) && !self.reaches(other, task))
                );
                self.prerequisites.insert(task.clone(), depends_on.clone());
            }
            Fact::TaskAssigned { task, .. } | Fact::TaskClaimed { task } => {
                assert!(
                    self.approved.contains(&self.plan_of_run[task.run().as_str()]),
                    "{task} was assigned without an ok"
                );
                let before = self.holder.insert(task.clone(), actor);
                assert!(
                    before.is_none() || matches!(event.fact, Fact::TaskAssigned { .. }),
                    "{task} was claimed from its holder"
                );
            }
            Fact::TaskReleased { task } => assert!(
                self.prerequisites[task].iter().all(|other| self.done.contains(other)),
                "{task} was released early"
            ),
            Fact::TaskCompleted { task } => {
                assert!(self.approved.contains(&self.latest_review[task]), "{task} is done without an ok");
                self.done.insert(task.clone());
            }
            _ => {}
        }
    }

    fn reaches(&self, from: &TaskId, goal: &TaskId) -> bool {
        from == goal || self.prerequisites[from].iter().any(|next| self.reaches(next, goal))
    }
}

/// What must hold between any two commands.
fn assert_at_rest(workspace: &Workspace) {
    let (live, pending) = workspace.engine.read(|state, _| (tasks::all(state), rounds::in_line(state))).unwrap();
    let is_done = |id: &TaskId| live.iter().any(|task| task.id == *id && task.status == Status::Done);
    let live: Vec<_> = live.iter().filter(|task| task.status.is_live()).collect();
    let outputs: Vec<_> =
        live.iter().filter(|task| task.released && task.result.is_none()).flat_map(|task| &task.outputs).collect();
    assert_eq!(outputs.len(), outputs.iter().collect::<BTreeSet<_>>().len(), "two tasks in hand share an output");
    for task in &live {
        let held = live.iter().filter(|other| other.released && other.assignee == task.assignee).count();
        assert!(held <= 1, "{:?} holds two tasks", task.assignee);
        assert!(task.status != Status::Assigned || held == 1, "{} waits for a free agent", task.id);
        assert!(!task.deferred || !task.depends_on.iter().all(is_done), "{} waits for nothing", task.id);
    }
    for review in &pending {
        let active = |other: &&Round| {
            other.progress == Progress::Active
                && (&other.reviewer, other.subject.lane()) == (&review.reviewer, review.subject.lane())
        };
        assert!(
            pending.iter().filter(active).count() == 1 || review.reviewer.is_operator(),
            "{} is not next in a line of one",
            review.id
        );
    }
}

/// `why` looks only at what each command can have changed, and must end up with all that is owed.
fn assert_follows(timeline: &mut Timeline, workspace: &Workspace, events: &[Event]) {
    let owed = workspace.engine.read(|state, _| {
        timeline.note(state, &roster::team(state), events);
        obligations::all(state, &roster::team(state))
    });
    let is_followed = |owed: &obligations::Obligation| match &owed.action {
        Action::DropDependency { task, prerequisite } => task.run() == prerequisite.run(),
        _ => owed.duty != Duty::Read,
    };
    let owed = BTreeSet::from_iter(owed.unwrap().into_iter().filter(is_followed).map(|it| (it.agent, it.subject)));
    let lasting = timeline.waits.iter().filter(|wait| wait.until.is_none());
    assert_eq!(BTreeSet::from_iter(lasting.map(|it| (it.agent.clone(), it.subject.clone()))), owed, "after {events:?}");
}

on_both!(random_commands_keep_every_rule_and_replay_to_the_same_state_and_files);

fn random_commands_keep_every_rule_and_replay_to_the_same_state_and_files(backend: &Backend) {
    let kinds = RefCell::new(BTreeSet::new());
    let outcome = runner(8).run(&steps(), |steps| {
        let team = backend.team();
        team.configure("rules: {review-rounds: 2}");
        let (workspace, mut referee) =
            (Workspace::open(&team.root, super::defaults::NO_PRESETS).unwrap(), Referee::default());
        let mut timeline = Timeline::default();
        for step in steps {
            let command = Command { name: "random", actor: Actor::new("lead".parse().unwrap(), Via::Env), key: None };
            match workspace.engine.execute(command, |ctx| decide(ctx, step)) {
                Ok(receipt) => {
                    receipt.events.iter().for_each(|event| referee.see(event));
                    kinds.borrow_mut().extend(receipt.events.iter().map(|event| event.fact.kind()));
                    assert_follows(&mut timeline, &workspace, &receipt.events);
                }
                Err(error) => assert!(matches!(error, daicho_replay::Error::Rejected(_)), "{error}"),
            }
            assert!(Files::new(&workspace, workspace.team().unwrap()).publish().failures.is_empty());
            assert_eq!(sync::check(&workspace).unwrap(), []);
            assert_at_rest(&workspace);
        }
        assert_eq!(team.json("replay --rules"), serde_json::json!([]));
        let copy = Scratch::empty();
        let restored = copy.pipe("restore - --json", team.run("export").out.as_bytes()).ok().json();
        assert_eq!(restored["head"], team.json("verify")["head"]);
        assert_eq!(tree(&copy.path("queue")), tree(&team.path("queue")));
        Ok(())
    });
    outcome.unwrap();
    for kind in [
        "task.completed",
        "task.unblocked",
        "task.claimed",
        "task.returned",
        "review.escalated",
        "review.withdrawn",
        "run.closed",
    ] {
        assert!(kinds.borrow().contains(kind), "no sequence reached {kind}");
    }
}

#[test]
fn any_change_to_an_exported_event_fails_verification() {
    let team = Scratch::approved();
    team.by("lead", "task create '日本語 \"text\"' --to worker1 --key k").ok();
    let export = team.run("export").ok().out.into_bytes();
    let values = |bytes: &[u8]| {
        bytes
            .trim_ascii()
            .split(|byte| *byte == b'\n')
            .map(|line| serde_json::from_slice(line).ok())
            .collect::<Vec<Option<Value>>>()
    };
    let original = values(&export);
    let outcome = runner(600).run(&(0..export.len(), any::<u8>(), 0..3), |(offset, byte, how)| {
        let mut changed = export.clone();
        match how {
            0 => changed[offset] = byte,
            1 => changed.insert(offset, byte),
            _ => drop(changed.remove(offset)),
        }
        // White space between tokens, say, is another spelling of the same event.
        let mut respelled = values(&changed);
        respelled.retain(Option::is_some);
        let blank_only = changed
            .split(|byte| *byte == b'\n')
            .all(|line| line.trim_ascii().is_empty() || serde_json::from_slice::<Value>(line).is_ok());
        prop_assert_eq!(verify_export(&mut changed.as_slice(), None).is_ok(), blank_only && respelled == original);
        Ok(())
    });
    outcome.unwrap();
}

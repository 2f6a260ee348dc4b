//! At any moment of a random history, the server gives what the commands give.

use super::{Server, column};
use crate::rules::defaults::NO_PRESETS;
use crate::rules::properties::{decide, runner, steps};
use crate::support::harness::Scratch;
use daicho_adapters::Workspace;
use daicho_journal::{Actor, Via};
use daicho_projections::messaging;
use daicho_projections::work::{runs, tasks};
use daicho_projections::{Decided, DecisionContext};
use daicho_replay::{Command, Engine};
use serde_json::Value;
use std::cell::Cell;

/// More events than lie between two snapshots.
const PADDING: usize = 1050;

/// A refusal is part of the history.
fn attempt(engine: &Engine, decision: impl FnOnce(&mut DecisionContext<'_>) -> Decided<()>) {
    let command = Command { name: "random", actor: Actor::new("lead".parse().unwrap(), Via::Env), key: None };
    let outcome = engine.execute(command, decision);
    assert!(matches!(outcome, Ok(_) | Err(daicho_replay::Error::Rejected(_))));
}

/// Without what depends on the time at which it was asked.
fn timeless(mut why: Value) -> Value {
    let waits = why["waits"].as_array_mut().unwrap();
    waits.iter_mut().filter(|wait| wait["until"].is_null()).for_each(|wait| wait["seconds"] = Value::Null);
    why.as_object_mut().unwrap().retain(|key, _| key != "events" && key != "unchecked");
    why
}

#[test]
fn the_server_gives_what_status_why_replay_and_scores_give() {
    let (cases, stories) = (Cell::new(0), Cell::new(0));
    let outcome = runner(4).run(&(steps(), proptest::num::u64::ANY), |(steps, seed)| {
        let (team, mut dice, is_long) =
            (Scratch::team(), fastrand::Rng::with_seed(seed), cases.replace(cases.get() + 1) == 0);
        let (engine, server) = (Workspace::open(&team.root, NO_PRESETS).unwrap().engine, Server::start(&team));
        let (first, mut told) = (engine.head().unwrap().0, Vec::new());
        for (index, step) in steps.into_iter().enumerate() {
            attempt(&engine, |ctx| decide(ctx, step));
            if is_long && [28, 37].contains(&index) {
                attempt(&engine, |ctx| (0..PADDING).try_for_each(|_| messaging::send(ctx, "reviewer", "note", "x")));
            }
            // `why` has no `--at`, so it is asked while the moment lasts.
            let ids = engine.read(|state, _| {
                let of_runs = runs::all(state).into_iter().map(|run| run.id.to_string());
                Vec::from_iter(of_runs.chain(tasks::all(state).into_iter().map(|task| task.id.to_string())))
            });
            if let (Some(id), 0) = (dice.choice(ids.unwrap()), index % 13) {
                told.push((team.json(&format!("why {id}")), id, engine.head().unwrap()));
            }
        }
        dice.shuffle(&mut told);
        for (why, id, at) in told {
            let mut served = server.json(&format!("/subject?id={id}&at={at}"));
            assert_eq!(column(&served["events"], "seq"), column(&why["events"], "seq"), "{id} at {at}");
            assert_eq!(timeless(served["why"].take()), timeless(why), "{id} at {at}");
            stories.set(stories.get() + 1);

            for at in [at.0, dice.u64(first..=engine.head().unwrap().0)] {
                assert_eq!(
                    server.json(&format!("/overview?at={at}"))["status"],
                    team.json(&format!("status --at {at}"))
                );
            }
            let served = server.json(&format!("/team?at={at}"));
            assert_eq!(served["replay"], team.json(&format!("replay --at {at}")));
            assert_eq!(served["scores"]["agent"], team.json(&format!("scores --at {at}")));
        }
        assert_eq!(server.json("/overview?")["status"], team.json("status"));
        Ok(())
    });
    outcome.unwrap();
    assert!(stories.get() > 12);
}

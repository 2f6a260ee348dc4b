//! How many queries a command sends to PostgreSQL, and what a connection may remember between them.

use crate::support::cluster::Cluster;
use crate::support::harness::Scratch;
use daicho_adapters::Workspace;
use daicho_journal::{Actor, Content, Via};
use daicho_projections::work::{self, Alarm, Draft, runs, tasks};
use daicho_projections::{Decided, DecisionContext, messaging};

fn open(team: &Scratch) -> Workspace {
    Workspace::open(&team.root, crate::rules::defaults::NO_PRESETS).unwrap()
}

/// A task that needs the one before it, one in line with a warning, and a message to each of two.
fn add_work(ctx: &mut DecisionContext<'_>) -> Decided<()> {
    let last = tasks::open(&ctx.state).into_iter().rfind(|task| task.status != tasks::Status::Assigned);
    let draft = Draft { content: Content::text("Write"), ..Draft::default() };
    work::create_task(
        ctx,
        Draft { depends_on: Vec::from_iter(last.map(|task| task.id.to_string())), ..draft.clone() },
    )?;
    let queued = work::create_task(ctx, draft)?;
    work::assign(ctx, &queued, "worker1")?;
    let (level, code) = (daicho_journal::Level::Warning, work::warnings::SCHEMA_MISMATCH.into());
    let alarm = Alarm {
        label: None,
        level,
        code,
        source: ctx.me(),
        target: ctx.me(),
        summary: "Odd".into(),
        original_at: None,
    };
    work::raise_warning(ctx, Some(&queued.id), alarm)?;
    ["operator", "worker1"].into_iter().try_for_each(|to| messaging::send(ctx, to, "note", "Hello"))
}

#[test]
fn everyday_commands_send_no_query_for_each_open_task() {
    let cluster = Cluster::new("log_statement = all\nfsync = off");
    let team = Scratch::on(&cluster.url(""));
    team.run("init").ok();
    team.run("run new 'Build it'").ok();
    team.pipe("plan submit --as lead", b"Do it in two steps").ok();
    team.by("reviewer", "verdict cmd_001 ok").ok();
    let commands = [
        ("operator", "status"),
        ("operator", "task list"),
        ("operator", "run show cmd_001"),
        ("operator", "why T2"),
        ("lead", "next"),
        ("worker1", "next"),
        ("lead", "task create More --to worker1"),
        ("lead", "send worker1 Hello"),
    ];
    let counts_after = |rounds: usize| {
        let lead = Actor::new("lead".parse().unwrap(), Via::Env);
        open(&team).engine.transact(lead, |ctx| (0..rounds).try_for_each(|_| add_work(ctx))).unwrap().0.unwrap();
        team.run("sync").ok();
        commands.map(|(agent, line)| {
            let before = cluster.statements();
            team.by(agent, line).ok();
            cluster.statements() - before
        })
    };
    // `next` gives up to eight briefs, so even the few have that many.
    let (few, many) = (counts_after(8), counts_after(30));
    assert!((5..=30).contains(&many[0]), "status sends {} queries", many[0]);
    // A long history is read in pages, and a change is noted in one more record now and then.
    assert!(few.iter().zip(&many).all(|(few, many)| *many <= few + 4), "{commands:?}: {few:?}, then {many:?}");
}

#[test]
fn a_connection_forgets_what_it_read_when_the_state_changes() {
    let cluster = Cluster::new("fsync = off");
    let team = Scratch::on(&cluster.url(""));
    team.run("init").ok();
    let engine = open(&team).engine;
    let count = || engine.read(|state, _| runs::count(state)).unwrap();
    assert_eq!(count(), 0);
    team.run("run new 'Build it'").ok();
    cluster.sql("UPDATE daicho.state SET value = replace(value, '1', '7') WHERE key = 'runs '");
    assert_eq!(count(), 7, "another process has appended");
    open(&team).engine.refold().unwrap();
    assert_eq!(count(), 1, "the state was folded anew at the same head");

    let abandoned = engine.batch(|batch| {
        let operator = Actor::new("operator".parse().unwrap(), Via::Env);
        batch.try_command(operator, Default::default(), |ctx| Ok(work::open_run(ctx, None, Content::text("More"))?))?;
        Err::<(), _>(daicho_replay::Error::DamagedState("any".into()))
    });
    assert!(abandoned.is_err());
    assert_eq!(count(), 1, "its own write was rolled back");
}

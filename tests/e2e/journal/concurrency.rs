//! Many processes at once.

use crate::support::backend::{Backend, on_both};
use crate::support::harness::{Ran, Scratch};
use std::collections::BTreeSet;

on_both!(
    eight_writers_make_one_chain_and_one_inbox,
    writers_succeed_while_the_journal_is_being_created,
    of_several_claims_exactly_one_wins,
    parallel_repeats_of_a_key_and_parallel_readers_see_one_message,
);

fn together<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (start, work) = (&std::sync::Barrier::new(count), &work);
    std::thread::scope(|scope| {
        let spawn = |index| {
            scope.spawn(move || {
                start.wait();
                work(index)
            })
        };
        let threads: Vec<_> = (0..count).map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn eight_writers_make_one_chain_and_one_inbox(backend: &Backend) {
    let team = backend.team();
    together(8, |writer| {
        for message in 0..25 {
            assert_eq!(
                team.by(&format!("worker{}", writer % 3 + 1), &format!("send lead {writer}-{message}")).ok().err,
                ""
            );
        }
    });
    assert_eq!(team.events("").len(), 2 + 200);
    let file = team.yaml("queue/inbox/lead.yaml");
    let texts: Vec<&str> =
        file["messages"].as_array().unwrap().iter().map(|message| message["content"].as_str().unwrap()).collect();
    assert_eq!((texts.len(), texts.iter().collect::<BTreeSet<_>>().len()), (200, 200));
    team.assert_sound();
}

#[test]
fn sixty_four_writers_all_succeed() {
    let team = Scratch::team();
    together(64, |writer| {
        for message in 0..3 {
            let line = format!("send worker{} {writer}-{message}", writer % 3 + 1);
            assert_eq!(team.by("lead", &line).ok().err, "");
        }
    });
    let sent = team.events("--kind message.sent");
    let texts: BTreeSet<_> = sent.iter().map(|event| event["content"]["text"].as_str()).collect();
    assert_eq!((sent.len(), texts.len()), (192, 192));
    team.assert_sound();
}

fn writers_succeed_while_the_journal_is_being_created(backend: &Backend) {
    let team = backend.empty();
    together(12, |writer| {
        team.run("init").ok();
        team.by("worker1", &format!("send lead {writer}")).ok();
    });
    assert_eq!(team.events("").len(), 2 + 12);
    team.assert_sound();
}

fn of_several_claims_exactly_one_wins(backend: &Backend) {
    let team = backend.team();
    team.configure("rules: {plan-approval: off}");
    team.by("lead", "task create prize").ok();
    let mut exits = together(3, |index| team.by(&format!("worker{}", index + 1), "task claim T1").exit);
    exits.sort();
    assert_eq!(exits, [0, 3, 3]);
    assert_eq!(team.events("--kind task.claimed").len(), 1);
}

fn parallel_repeats_of_a_key_and_parallel_readers_see_one_message(backend: &Backend) {
    let team = backend.team();
    let ids = together(6, |_| team.json("send lead hi --as worker1 --key once")["id"].to_string());
    assert_eq!(ids.iter().collect::<BTreeSet<_>>().len(), 1);
    let reads: Vec<Ran> = together(6, |_| team.run("inbox --as lead --json").ok());
    assert_eq!(reads.iter().map(|ran| ran.json().as_array().unwrap().len()).sum::<usize>(), 1);
}

//! Many processes at once.

use crate::harness::{Ran, Scratch};
use std::collections::BTreeSet;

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

#[test]
fn eight_writers_make_one_chain_and_one_inbox() {
    let team = Scratch::team();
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
fn writers_succeed_while_the_journal_is_being_created() {
    let team = Scratch::empty();
    together(12, |writer| {
        team.run("init").ok();
        team.by("worker1", &format!("send lead {writer}")).ok();
    });
    assert_eq!(team.events("").len(), 2 + 12);
    team.assert_sound();
}

#[test]
fn of_several_claims_exactly_one_wins() {
    let team = Scratch::approved();
    team.by("lead", "task create prize").ok();
    let mut exits = together(3, |index| team.by(&format!("worker{}", index + 1), "task claim T1").exit);
    exits.sort();
    assert_eq!(exits, [0, 3, 3]);
    assert_eq!(team.events("--kind task.claimed").len(), 1);
}

#[test]
fn parallel_repeats_of_a_key_and_parallel_readers_see_one_message() {
    let team = Scratch::team();
    let ids = together(6, |_| team.json("send lead hi --as worker1 --key once")["id"].to_string());
    assert_eq!(ids.iter().collect::<BTreeSet<_>>().len(), 1);
    let reads: Vec<Ran> = together(6, |_| team.run("inbox --as lead --json").ok());
    assert_eq!(reads.iter().map(|ran| ran.json().as_array().unwrap().len()).sum::<usize>(), 1);
}

//! What every store must do.

use crate::support::backend::{Backend, on_both};
use crate::support::harness::Scratch;
use daicho_journal::{
    Access, Actor, Address, Content, Event, Fact, Filter, Postgres, Record, Seq, Sqlite, Store, Timestamp, Transaction,
};
use std::ops::ControlFlow;

on_both!(
    records_come_back_as_they_went_in,
    values_sort_by_bytes,
    a_transaction_is_all_or_nothing_and_a_read_is_a_snapshot
);

/// Two connections to one empty store.
fn connections(backend: &Backend, scratch: &Scratch) -> [Box<dyn Store>; 2] {
    match (backend.new_url(), scratch.path("journal.db")) {
        (Some(url), _) => [(); 2].map(|()| Box::new(Postgres::create(Address::parse(&url).unwrap()).unwrap()) as _),
        (None, path) => [Box::new(Sqlite::create(&path).unwrap()), Box::new(Sqlite::open(&path).unwrap())],
    }
}

fn record(seq: u64) -> Record {
    let fact = match seq % 3 {
        0 => Fact::TaskStarted { task: "a/T1".parse().unwrap() },
        1 => Fact::RunEdited { run: "b".parse().unwrap() },
        _ => Fact::RunEdited { run: "a".parse().unwrap() },
    };
    let content = if seq.is_multiple_of(2) { Content::text("日本語 \0 ' \\ 😀") } else { Content::NONE };
    let event =
        Event { seq: Seq(seq), at: Timestamp::now(), actor: Actor::system(), source: None, key: None, fact, content };
    event.seal(Seq(seq), None).unwrap()
}

fn write(store: &dyn Store, steps: impl FnOnce()) {
    let transaction = Transaction::begin(store, Access::Write).unwrap();
    steps();
    transaction.commit().unwrap();
}

fn records_come_back_as_they_went_in(backend: &Backend) {
    let scratch = Scratch::empty();
    let ([store, other], records) = (connections(backend, &scratch), Vec::from_iter((1..=700).map(record)));
    assert_eq!(store.head().unwrap(), None);
    write(&*store, || records.iter().for_each(|record| store.append(record).unwrap()));
    assert_eq!(other.head().unwrap().unwrap().hash, records[699].hash);
    assert_eq!((other.record(Seq(2)).unwrap().as_ref(), other.record(Seq(701)).unwrap()), (Some(&records[1]), None));
    let check = |filter: Filter, wanted: &dyn Fn(u64) -> bool| {
        for newest_first in [false, true] {
            let mut found = Vec::new();
            let mut visit = |record: Record, columns| {
                assert_eq!(columns, record.header().unwrap().columns());
                found.insert(if newest_first { 0 } else { found.len() }, record);
                ControlFlow::Continue(())
            };
            other.scan(&Filter { newest_first, ..filter.clone() }, &mut visit).unwrap();
            assert!(found.iter().eq(records.iter().filter(|record| wanted(record.seq.0))), "{filter:?}");
        }
    };
    check(Filter::default(), &|_| true);
    check(Filter { after: Some(Seq(64)), before: Some(Seq(129)), ..Filter::default() }, &|seq| {
        (65..129).contains(&seq)
    });
    check(Filter { task: "a/T1".parse().ok(), ..Filter::default() }, &|seq| seq % 3 == 0);
    check(Filter { run: "a".parse().ok(), ..Filter::default() }, &|seq| seq % 3 != 1);
    check(Filter { kinds: &["run.edited"], ..Filter::default() }, &|seq| seq % 3 != 0);

    let again = Transaction::begin(&*store, Access::Write).unwrap();
    assert!(store.append(&record(7)).and_then(|()| again.commit()).is_err(), "a seq is used once");
    let masked = Record { content: Some("{}".into()), ..records[1].clone() };
    write(&*store, || store.replace_content(&masked).unwrap());
    assert!(store.scrub().unwrap());
    assert_eq!(other.record(Seq(2)).unwrap(), Some(masked));
}

fn values_sort_by_bytes(backend: &Backend) {
    let scratch = Scratch::empty();
    let ([store, other], keys) = (connections(backend, &scratch), ["k ", "k B", "k _", "k a", "k a\0", "k é", "k 日"]);
    let listed = |store: &dyn Store| Vec::from_iter(store.values("k ").unwrap().into_iter().map(|(key, _)| key));
    write(&*store, || {
        keys.iter()
            .rev()
            .chain(&["k", "k!", "k gone", "!kept"])
            .for_each(|key| store.set_value(key, Some("old")).unwrap());
        assert_eq!(listed(&*store).len(), keys.len() + 1);
        store.set_value("k gone", None).unwrap();
        store.set_value("k a", Some("new")).unwrap();
        assert_eq!(store.value("k gone").unwrap(), None);
    });
    assert_eq!(listed(&*other), keys);
    assert_eq!(other.value("k a").unwrap().as_deref(), Some("new"));
    write(&*store, || store.clear_values().unwrap());
    assert_eq!(other.values("").unwrap(), [("!kept".into(), "old".into())]);
}

fn a_transaction_is_all_or_nothing_and_a_read_is_a_snapshot(backend: &Backend) {
    let scratch = Scratch::empty();
    let [store, other] = connections(backend, &scratch);
    let fill = || {
        store.append(&record(1)).unwrap();
        store.set_value("key", Some("value")).unwrap();
        assert!(store.head().unwrap().is_some());
    };
    let seen = || (other.head().unwrap().is_some(), other.value("key").unwrap().is_some());
    let abandoned = Transaction::begin(&*store, Access::Write).unwrap();
    fill();
    assert_eq!(seen(), (false, false));
    drop(abandoned);
    let snapshot = Transaction::begin(&*other, Access::Read).unwrap();
    assert_eq!(seen(), (false, false));
    write(&*store, fill);
    assert_eq!(seen(), (false, false));
    drop(snapshot);
    assert_eq!(seen(), (true, true));
}

//! Losing the PostgreSQL server.

use crate::support::cluster::Cluster;
use crate::support::harness::{Ran, Scratch, wait_until};
use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone, Copy, Default, PartialEq)]
enum Fault {
    #[default]
    None,
    /// The next commit never arrives.
    Before,
    /// It arrives, and its answer does not.
    After,
    /// The same, and then the server is out of reach.
    AfterAndDown,
    Down,
}

fn relay(mut client: TcpStream, port: u16, fault: &Mutex<Fault>) -> io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", port))?;
    let (mut answers, mut back) = (server.try_clone()?, client.try_clone()?);
    thread::spawn(move || io::copy(&mut answers, &mut back));
    let mut buffer = [0; 1 << 16];
    while let length @ 1.. = client.read(&mut buffer)? {
        let is_commit = buffer[..length].windows(6).any(|word| word == b"COMMIT")
            && buffer[..length].windows(6).any(|word| word == b"NOTIFY");
        let mut fault = fault.lock().unwrap();
        let strikes = if is_commit { std::mem::take(&mut *fault) } else { Fault::None };
        if strikes == Fault::AfterAndDown {
            *fault = Fault::Down;
        }
        if strikes != Fault::None {
            client.shutdown(Shutdown::Both)?;
        }
        if strikes != Fault::Before {
            server.write_all(&buffer[..length])?;
        }
    }
    server.shutdown(Shutdown::Write)
}

#[test]
fn a_commit_that_is_cut_off_is_stored_once_or_said_not_to_be() {
    let (cluster, proxy) = (Cluster::new(""), TcpListener::bind("127.0.0.1:0").unwrap());
    let team = Scratch::on(&format!("postgres://owner@{}/postgres", proxy.local_addr().unwrap()));
    let (port, fault) = (cluster.port, Arc::new(Mutex::new(Fault::None)));
    let shared = fault.clone();
    thread::spawn(move || {
        for client in proxy.incoming().flatten().filter(|_| *shared.lock().unwrap() != Fault::Down) {
            let fault = shared.clone();
            thread::spawn(move || relay(client, port, &fault));
        }
    });
    team.run("init").ok();
    let send = |next: Fault, rest: &str| {
        *fault.lock().unwrap() = next;
        team.by("lead", &format!("send worker1 --json {rest}"))
    };
    assert_eq!(send(Fault::Before, "lost").exits(1).json()["error"]["code"], "not_stored");
    send(Fault::After, "first").ok();
    assert!(*fault.lock().unwrap() == Fault::None && team.read("queue/inbox/worker1.yaml").contains("first"));
    let error = send(Fault::AfterAndDown, "second").exits(1).json()["error"].clone();
    assert_eq!(error["code"], "in_doubt");
    send(Fault::None, &format!("second --key {}", error["key"].as_str().unwrap())).ok();
    let texts: Vec<_> = team.events("--kind message").iter().map(|event| event["content"]["text"].clone()).collect();
    assert_eq!(texts, ["first", "second"]);
    team.assert_sound();
}

#[test]
fn sixty_four_writers_lose_nothing_when_the_server_is_killed() {
    let mut cluster = Cluster::new("");
    let team = Scratch::on(&cluster.url(""));
    team.run("init").ok();
    let (outcomes, stop) = (Mutex::new(Vec::<(String, Ran)>::new()), AtomicBool::new(false));
    let count = |exit: i32| outcomes.lock().unwrap().iter().filter(|(_, ran)| ran.exit == exit).count();
    thread::scope(|scope| {
        for writer in 0..64 {
            let (team, outcomes, stop) = (&team, &outcomes, &stop);
            scope.spawn(move || {
                for text in (0..200).take_while(|_| !stop.load(SeqCst)).map(|number| format!("{writer}-{number}")) {
                    let ran = team.by("lead", &format!("send worker{} {text} --json", writer % 3 + 1));
                    // Failing is quick, and would leave the server no time to come back.
                    thread::sleep(std::time::Duration::from_millis(300 * ran.exit as u64));
                    outcomes.lock().unwrap().push((text, ran));
                }
            });
        }
        wait_until("the writers are under way", || count(0) >= 100);
        assert_eq!(count(1), 0, "{:?}", outcomes.lock().unwrap().iter().find(|(_, ran)| ran.exit != 0));
        cluster.kill();
        wait_until("they have noticed", || count(1) > 0);
        cluster.start();
        let before = count(0);
        wait_until("they are under way again", || count(0) >= before + 100);
        stop.store(true, SeqCst);
    });
    let events = team.events("--kind message");
    let stored: BTreeSet<&str> = events.iter().map(|event| event["content"]["text"].as_str().unwrap()).collect();
    assert_eq!(stored.len(), events.len());
    for (text, ran) in outcomes.into_inner().unwrap() {
        let is_in_doubt = ran.exit != 0 && ran.json()["error"]["code"] == "in_doubt";
        assert!(is_in_doubt || stored.contains(text.as_str()) == (ran.exit == 0), "{text}: {ran:?}");
    }
    team.run("sync").ok();
    team.assert_sound();
}

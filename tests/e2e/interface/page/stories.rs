//! A run and a task, and how they are found.

use super::{Server, busy_team, column, find, report, seqs};
use crate::code::project::Project;
use crate::support::browser::Browser;
use crate::support::harness::Scratch;

#[test]
fn each_round_has_its_claim_beside_the_checks_the_verdict_and_the_diff() {
    let project = Project::new();
    project.assign(&["worker1"]);
    project.by("lead", "task create Later --to worker2 --depends-on T1").ok();
    project.report("worker1", "T1", "echo BROKEN > src/a");
    project.land("worker1", "T1", "echo '<img src=x>' > src/a; echo b > 'src/<b>'");
    project.run("report --html ../audit.html").ok();
    let (server, mut browser) = (Server::of(project.command("--json serve")), Browser::take());
    for url in [format!("file://{}", project.home.path("audit.html").display()), server.url.clone()] {
        browser.open(&url);
        browser.shows(".run", "1 of 2 done");
        browser.shows(".run", "daicho/cmd_001");
        browser.click(".run h3 a");
        browser.lists(".graph path", "dataset.from + ' ' + it.dataset.to", &["cmd_001/T1 cmd_001/T2"]);
        browser.lists("#tasks tbody tr", "dataset.key", &column(&project.json("report")["runs"][0]["tasks"], "id"));
        browser.shows("#time", "worker1");
        browser.shows("#pull", "gh pr create");
        browser.click(".graph .box");
        browser.lists(".claim .prose", "textContent", &["All tests pass", "All tests pass"]);
        browser.lists(".checks .chip", "textContent", &["failed", "passed"]);
        browser.shows(".checks .output", "src/a:BROKEN");
        browser.lists(".verdict .chip", "textContent", &["given back", "ok"]);
        browser.lists(".diff .added", "textContent", &["+BROKEN\n", "+b\n", "+<img src=x>\n"]);
        assert_eq!(browser.evaluate("document.querySelectorAll('img, b').length"), 0);
        browser.click("#story .aside");
        browser.lists("#story .row", "dataset.seq", &column(&project.json("why T1")["events"], "seq"));
    }
    let result = &project.events("result.reported")[1]["seq"];
    let (served, printed) = (server.json(&format!("/diff?task=T1&result={result}")), project.json("task diff T1"));
    for key in ["tree", "files", "diff"] {
        assert_eq!(served[key], printed[key]);
    }
    assert_eq!(server.json("/subject?id=T1")["task"], project.json("task show T1"));
    assert_eq!(server.json("/subject?id=cmd_001")["run"], project.json("run show cmd_001"));

    assert!(project.run("report --html -").ok().out.contains("+BROKEN"));
    project.run("redact --matching BROKEN --yes").exits(1).says("git");
    assert!(!project.run("report --html -").ok().out.contains("BROKEN"));
}

#[test]
fn the_one_box_finds_an_id_a_number_or_a_text_and_offers_a_choice() {
    let team = busy_team(Scratch::approved());
    team.run("run new Second").ok();
    team.by("lead", "task create 'Another first task' --run cmd_002").ok();
    let verdict = seqs(&team, "--kind verdict")[1];
    let (server, mut browser) = (Server::start(&team), Browser::take());
    for url in [report(&team, "audit.html", ""), server.url.clone()] {
        browser.open(&url);
        for (typed, place, text) in [
            ("t2", "h1", "cmd_001/T2 Parse the body"),
            ("plan_001", "#request", "Do it in two steps"),
            ("W-001", "h1", "The parser is slow"),
            ("cmd_001/T1.r1", "#rounds", "It drops the last line"),
            ("q1", "h1", "May a header be empty?"),
            ("cmd_002", "h1", "Second"),
            (&verdict.to_string(), "#detail", "It drops the last line"),
            ("PARSER IS", "#rows", "raised the warning W-001"),
        ] {
            find(&mut browser, typed);
            browser.shows(place, text);
        }
        find(&mut browser, "T1");
        browser.lists("#choices .task", "dataset.key", &["cmd_002/T1", "cmd_001/T1"]);
        browser.click("#choices .task");
        browser.shows("h1", "Another first task");
    }
}

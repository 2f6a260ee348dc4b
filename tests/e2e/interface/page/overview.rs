//! The overview says what `status` says.

use super::{NOTHING, Server, column, head, report};
use crate::support::backend::Backend;
use crate::support::browser::Browser;
use crate::support::cluster::Cluster;
use crate::support::harness::{Scratch, wait_until};

#[test]
fn on_postgres_a_plan_at_its_limit_and_unread_messages_need_you() {
    let backend = Backend::Postgres(Cluster::new("fsync = off"));
    let team = backend.team();
    team.configure("rules: {review-rounds: 1}");
    team.run("run new 'Build it'").ok();
    team.pipe("plan submit --as lead", b"Do it").ok();
    let calm = head(&team);
    team.by("reviewer", "verdict cmd_001 revise --comment 'Too vague'").ok();
    team.by("lead", "send operator 'We are stuck'").ok();
    let (status, server, mut browser) = (team.json("status"), Server::start(&team), Browser::take());
    for url in [report(&team, "audit.html", ""), server.url.clone()] {
        browser.open(&url);
        browser.lists(".need", "dataset.reason", &["decide", "message"]);
        browser.shows(".need", "We are stuck");
        for command in browser.all(".need .command code", "textContent") {
            assert!(status["needs_human"].to_string().contains(&command.replace('"', "\\\"")), "{command}");
        }
        browser.shows(".run[data-key=cmd_001]", "plan_001.r1");
        browser.lists("#agents .agent", "dataset.key", &column(&status["agents"], "name"));
        browser.shows("#chain", &format!("Chain verifiedto event {}", status["seq"]));
        browser.click(".need .id");
        browser.shows("#request", "Too vague");
        browser.go(&format!("overview?at={calm}"));
        browser.shows("#needs", "Nothing needs you");
        browser.shows(".agent[data-key=reviewer]", "review plan_001.r1");
    }
    browser.click("#latest");
    team.run("verdict cmd_001 ok --as operator").ok();
    team.run("inbox --as operator").ok();
    browser.shows(".agent[data-key=lead]", "hand out cmd_001");
    browser.lists(".need", "dataset.reason", NOTHING);
}

#[test]
fn a_failed_task_stays_open_however_many_end_and_a_short_report_has_its_story() {
    let team = Scratch::approved();
    team.by("lead", "task create Doomed --to worker1").ok();
    team.by("worker1", "task report T1 'No way' --status failed").ok();
    for number in 2..=22 {
        team.by("lead", "task create Other").ok();
        team.by("lead", &format!("task cancel T{number}")).ok();
    }
    let (last, server, mut browser) = (head(&team), Server::start(&team), Browser::take());
    for url in [server.url.clone(), report(&team, "short.html", "--last 5")] {
        for moment in [String::new(), format!("#overview?at={}", last - 1)] {
            browser.open(&format!("{url}{moment}"));
            browser.lists(".task[data-status=failed]", "dataset.key", &["cmd_001/T1"]);
            browser.click(".task[data-status=failed]");
            browser.shows("#rounds .claim", "No way");
            browser.shows("#story", "created cmd_001/T1");
        }
    }
    browser.go("timeline");
    browser.shows("#mode", &format!("the latest 5 of {last} events"));
    browser.shows("#timeline-panel", &format!("This report starts at event {}", last - 4));
}

#[test]
fn a_task_that_is_reworded_or_in_line_is_shown_as_it_was_at_each_moment() {
    let team = Scratch::approved();
    team.by("lead", "task create First --to worker1").ok();
    team.by("lead", "task create 'Old words' --to worker1").ok();
    let before = head(&team);
    team.by("lead", "task edit T2 'New words'").ok();
    team.by("worker1", "task report T1 'It is made'").ok();
    team.by("reviewer", "verdict T1 ok").ok();
    let (server, mut browser) = (Server::start(&team), Browser::take());
    let card = "dataset.status + ' ' + it.querySelector('.title').textContent";
    browser.open(&server.url);
    browser.lists(".task", card, &["assigned New words"]);
    browser.set("#moment", before);
    browser.lists(".task", card, &["assigned First", "in_line Old words"]);
    browser.click(".task[data-status=in_line]");
    browser.shows("h1", "Old words in line");
    browser.shows("#past", &format!("As it was at event {before}"));
    browser.shows("#now", "waits in line for worker1");
    assert!(!browser.all("#story", "textContent")[0].contains("New words"));
    browser.set("#clock", "2001-01-01T00:00");
    browser.shows("#failure", "It did not exist yet");
    browser.click("#failure a");
    browser.shows("h1", "New words");
}

#[test]
fn a_paused_team_is_no_all_clear_and_a_stale_link_opens_no_other_event() {
    let team = Scratch::approved();
    team.run("pause").ok();
    let (server, mut browser) = (Server::start(&team), Browser::take());
    browser.open(&server.url);
    browser.shows("#needs", "daicho resume");
    browser.go("timeline?event=9999");
    browser.shows("#timeline-panel", "There is no event 9999 here");
    assert_eq!(browser.all("#detail", "id"), [""; 0]);
}

#[test]
fn back_returns_to_where_the_reader_was() {
    let team = Scratch::approved();
    (0..30).for_each(|_| drop(team.by("lead", "send worker1 again").ok()));
    let (server, mut browser) = (Server::start(&team), Browser::take());
    browser.open(&format!("{}#timeline", server.url));
    browser.evaluate("scrollTo(0, 200); document.querySelector('a[href^=\"#overview\"]').click()");
    browser.wait_for("#needs");
    browser.evaluate("history.back()");
    wait_until("it is scrolled", || browser.evaluate("scrollY") == 200);
}

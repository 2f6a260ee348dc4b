//! The timeline, and the address that keeps its place.

use super::{Server, busy_team, head, lists_events, report, seqs};
use crate::support::browser::{Browser, LAPTOP, PHONE};
use crate::support::harness::Scratch;
use serde_json::json;

/// Whether an element is shown whole, inside the window's width.
const IS_WHOLE: &str = "offsetWidth > 0 && it.scrollWidth <= Math.max(it.clientWidth, it.offsetWidth) \
                        && it.getBoundingClientRect().right <= innerWidth";

#[test]
fn filters_agree_with_log_and_outlast_a_reload_and_back() {
    let team = busy_team(Scratch::approved());
    team.by("lead", "send worker3 '挨拶をありがとう'").ok();
    let (verdict, server, mut browser) = (&team.events("--kind verdict")[1], Server::start(&team), Browser::take());
    for url in [report(&team, "audit.html", ""), server.url.clone()] {
        browser.open(&url);
        for (query, options) in [
            ("", "--brief"),
            ("all=1", ""),
            ("kind=task", "--kind task"),
            ("subject=T2&all=1", "--task T2"),
            ("subject=cmd_001&kind=verdict.given", "--run cmd_001 --kind verdict.given"),
            ("text=PARSE", "--grep parse"),
            ("text=挨拶", "--grep 挨拶"),
        ] {
            browser.go(&format!("timeline?{query}"));
            lists_events(&mut browser, &seqs(&team, options));
        }
        browser.click("#clear");
        lists_events(&mut browser, &seqs(&team, "--brief"));
        browser.set("#kind", "verdict");
        lists_events(&mut browser, &seqs(&team, "--kind verdict"));
        browser.click(&format!(".row[data-seq='{}']", verdict["seq"]));
        let hashes = ["hash", "prev", "content_hash"].map(|key| verdict[key].as_str().unwrap());
        browser.lists("#detail .hash", "textContent", &hashes);
        browser.click("#back");
        browser.wait_for("#past");
        let seen = "[...['kind', 'moment'].map(id => document.getElementById(id).value), document.body.innerText]";
        let before = browser.evaluate(seen);
        browser.reload();
        browser.shows("#proof", "Chain verified");
        assert_eq!(browser.evaluate(seen), before);
        browser.click("nav a");
        browser.wait_for("#needs");
        browser.evaluate("history.back()");
        browser.wait_for("#detail");
        assert_eq!(browser.evaluate(seen), before);
    }
}

#[test]
fn every_row_says_who_did_what_with_twenty_roles_and_on_a_phone() {
    let (guild, team) = (Scratch::with_preset("agentteams"), busy_team(Scratch::approved()));
    let roles = ["tech-specialist-guild/framework-specialist", "innovation-research-guild/trend-researcher"];
    guild.run(&format!("task create 'Page the orders' --to {}", roles[0])).ok();
    guild.run(&format!("handoff T-1 --as {} --to {} --memo 'Over to you'", roles[0], roles[1])).ok();
    let (servers, mut browser) = ([&guild, &team].map(Server::start), Browser::take());
    let expected = [(roles[0], format!("to {}", roles[1])), ("reviewer", "the verdict revise".into())];
    for (server, (actor, deed)) in servers.iter().zip(expected) {
        for size in [LAPTOP, PHONE] {
            browser.resize(size);
            browser.open(&format!("{}#timeline", server.url));
            browser.shows(".row .actor", actor);
            browser.shows(".row .deed", &deed);
            let whole = browser.all(".row .actor, .row .what", IS_WHOLE);
            assert!(whole.iter().all(|it| it == "true"), "{actor} at {size:?}: {whole:?}");
        }
    }
}

#[test]
fn a_long_journal_is_paged_and_an_agent_from_long_ago_is_in_the_filter() {
    let team = Scratch::empty();
    let message =
        |from: &str, n| format!("  - {{id: m{n}, from: {from}, type: note, content: note {n}., read: false}}\n");
    team.write(
        "queue/inbox/ashigaru1.yaml",
        format!("messages:\n{}{}", message("visitor", 0), (1..=230).map(|n| message("karo", n)).collect::<String>()),
    );
    team.run("init --preset shogun").ok();
    team.by("karo", "send ashigaru2 'For you'").ok();
    let (all, server, mut browser) = (seqs(&team, ""), Server::start(&team), Browser::take());
    let pages: Vec<&[u64]> = all.rchunks(100).collect();
    browser.open(&format!("{}#timeline?all=1", server.url));
    for (page, button) in [(0, "#older"), (1, "#older"), (2, "#newer"), (1, "#newer")] {
        lists_events(&mut browser, pages[page]);
        browser.click(button);
    }
    lists_events(&mut browser, pages[0]);
    browser.wait_for("#agent option[value=visitor]");
    browser.set("#agent", "visitor");
    lists_events(&mut browser, &seqs(&team, "--actor visitor"));
    browser.set("#agent", "ashigaru2");
    lists_events(&mut browser, &seqs(&team, "--grep 'For you'"));
    browser.go("timeline?subject=T9");
    browser.shows("#failure", "T9");
}

#[test]
fn it_follows_the_journal_in_a_window_that_gets_shorter_and_keeps_the_focus() {
    let team = busy_team(Scratch::approved());
    let (server, mut browser) = (Server::start(&team), Browser::take());
    browser.open(&format!("{}#timeline", server.url));
    browser.resize((1280, 300));
    let focused = browser.evaluate("document.querySelector('.row').focus(); document.activeElement.dataset.seq");
    team.by("lead", "send worker3 'Just now'").ok();
    browser.shows("#mode", &format!("{} events", head(&team)));
    lists_events(&mut browser, &seqs(&team, "--brief"));
    let seen =
        "[document.querySelector('.row').getBoundingClientRect().bottom < 250, document.activeElement.dataset.seq]";
    assert_eq!(browser.evaluate(seen), json!([true, focused]));
}

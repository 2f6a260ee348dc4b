//! Scores, cost and fitness.

use super::{Server, column, head, report};
use crate::agents::usage;
use crate::support::browser::Browser;
use crate::support::harness::Scratch;
use serde_json::json;
use std::collections::BTreeSet;

/// Twelve personas over three runs. The better one's grades, the slower it is.
fn twelve_personas() -> Scratch {
    let team = Scratch::empty();
    for number in 0..12 {
        let persona = json!({"persona": {"id": format!("persona_{number}"), "identity": {"name": "P"}}});
        team.write(&format!("personas/active/persona_{number}.yaml"), persona.to_string());
        for run in 1..=3 {
            let level = (number / 4 + usize::from(number % 4 >= run)).min(2);
            let (quality, duration) = (["RED", "YELLOW", "GREEN"][level], ["short", "medium", "long"][level]);
            let result = format!(
                "persona: persona_{number}\nstatus: success\nquality: {quality}\nduration_estimate: {duration}"
            );
            team.write(&format!("work/cmd_00{run}/results/s{number}.md"), format!("---\n{result}\n---\n"));
        }
    }
    team.run("init").ok();
    (1..=3).for_each(|run| drop(team.run(&format!("run evolve cmd_00{run}")).ok()));
    team
}

#[test]
fn twelve_curves_can_be_told_apart_and_the_ranks_follow_the_weights_and_the_moment() {
    let team = twelve_personas();
    let (before, recorded) = (head(&team), column(&team.json("replay"), "persona"));
    team.run(&format!("persona retire {} --as operator", recorded[0])).ok();
    let (server, mut browser) = (Server::start(&team), Browser::take());
    for url in [report(&team, "audit.html", ""), server.url.clone()] {
        browser.open(&format!("{url}#team"));
        browser.lists("#ranks tbody tr", "dataset.key", &recorded[1..]);
        assert!(!browser.all("#curves", "textContent")[0].contains(&format!("{}0.", recorded[0])));
    }
    browser.set("#moment", before);
    browser.lists("#ranks tbody tr", "dataset.key", &recorded);
    let colours = browser
        .evaluate("[...document.querySelectorAll('.curve path:first-child')].map(it => getComputedStyle(it).stroke)");
    assert_eq!(BTreeSet::from_iter(colours.as_array().unwrap().iter().map(ToString::to_string)).len(), 12);
    let tops: Vec<u32> = browser.all(".chart .label", "offsetTop").iter().map(|top| top.parse().unwrap()).collect();
    assert!(tops.len() == 12 && tops.windows(2).all(|pair| pair[1] - pair[0] >= 19), "{tops:?}");
    browser.lists(".chart", "offsetWidth > 1000 && it.offsetHeight > 300", &[true]);

    let height = |browser: &mut Browser| {
        browser.all(".curve[data-key=persona_1] path", "getBBox().height")[0].parse::<f64>().unwrap()
    };
    let small = height(&mut browser);
    browser.click(".label[data-key=persona_1]");
    browser.lists(".curve:not(.faded)", "dataset.key", &["persona_1"]);
    assert!(height(&mut browser) > small.max(200.0));

    for (term, weight) in [("efficiency", 100), ("quality", 0), ("completion", 0), ("growth", 0)] {
        browser.set(&format!("#weight-{term}"), weight);
    }
    let replayed = team.json(&format!("replay --at {before} --weights 0,0,1,0"));
    assert_ne!(column(&replayed, "persona"), recorded);
    browser.lists("#ranks tbody tr", "dataset.key", &column(&replayed, "persona"));
    browser.shows("#ranks tbody tr:first-child .rank", "▲");
    browser.click("#reset");
    browser.lists("#ranks tbody tr", "dataset.key", &recorded);
}

#[test]
fn scores_have_their_intervals_and_runs_their_cost_at_any_moment() {
    let stage = usage::team("");
    let before = head(&stage);
    usage::append(&usage::record(&stage), &usage::reply("a", "large", 100_000));
    let spent = stage.json("usage");
    stage.by("worker1", "task report T1 'It parses'").ok();
    let (server, mut browser) = (Server::start(&stage), Browser::take());
    let served = server.json("/team?");
    assert_eq!((&served["scores"]["agent"], &served["usage"]["agent"]), (&stage.json("scores"), &spent));
    for url in [report(&stage, "audit.html", ""), server.url.clone()] {
        browser.open(&url);
        browser.shows(".run", "$1.51 · 101K tokens");
        browser.go("story?id=cmd_001/T1");
        browser.shows(".subject", "$1.51");
        browser.go("team?cost=model");
        browser.shows("#scores [data-key=worker1]", "100%21%–100%");
        browser.shows("#scores [data-key=worker1]", "$1.51");
        browser.shows("#cost [data-key=large]", "$1.51");
    }
    browser.set("#moment", before);
    browser.shows("#scores", "No result has been judged yet");
    browser.shows("#cost", "No tokens are booked");
}

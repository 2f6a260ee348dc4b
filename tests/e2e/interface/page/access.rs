//! The page by keyboard, on a phone, in both themes and in Japanese.

use super::{Server, busy_team, seqs};
use crate::support::browser::{Browser, PHONE};
use crate::support::harness::{Scratch, tree};
use daicho_journal::Fact;
use regex_lite::Regex;
use serde_json::json;
use std::path::Path;

/// The texts whose contrast with what is behind them is below WCAG's 4.5.
const FAINT_TEXTS: &str = r#"{
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (layers) => {
    for (const colour of layers) Object.assign(pen, { fillStyle: colour }).fillRect(0, 0, 1, 1);
    const linear = (it) => (it <= 0.04045 ? it / 12.92 : ((it + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...pen.getImageData(0, 0, 1, 1).data].map((it) => linear(it / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const styles = (it) => (it ? [...styles(it.parentElement), getComputedStyle(it)] : []);
  const isFaint = (it) => {
    const behind = styles(it).map((style) => style.backgroundColor);
    const [back, front] = [luminance(behind), luminance([...behind, getComputedStyle(it).color])];
    return Math.max(back / front, front / back) < 4.5 || styles(it).some((style) => style.opacity < 1);
  };
  const hasText = (it) => it.offsetWidth > 0 && [...it.childNodes].some((node) => node.data?.trim());
  [...document.querySelectorAll("body *")].filter((it) => hasText(it) && isFaint(it)).map((it) => it.outerHTML);
}"#;

#[test]
fn every_view_is_legible_in_both_themes_and_fits_a_phone() {
    let team = busy_team(Scratch::approved());
    let (middle, server, mut browser) = (seqs(&team, "--kind task.created")[1], Server::start(&team), Browser::take());
    browser.resize(PHONE);
    browser.open(&server.url);
    for view in ["overview", "story?id=cmd_001", "story?id=T1", "team", &format!("timeline?at={middle}&event=2&all=1")]
    {
        browser.go(view);
        for scheme in ["light", "dark"] {
            browser.prefer(scheme);
            assert_eq!(browser.evaluate(FAINT_TEXTS), json!([]), "{view} in {scheme}");
        }
        assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true, "{view}");
        // The window is the view's, but for the bars.
        let covering =
            "[...document.querySelectorAll('body *')].filter(it => /fixed|sticky/.test(getComputedStyle(it).position))";
        assert_eq!(
            browser.evaluate(&format!("{covering}.reduce((sum, it) => sum + it.offsetHeight, 0) < 120")),
            true,
            "{view}"
        );
    }
    browser.wait_for(".row.later");
}

#[test]
fn it_can_be_used_by_keyboard_alone() {
    let team = busy_team(Scratch::approved());
    let (server, mut browser) = (Server::start(&team), Browser::take());
    let tab_to = |browser: &mut Browser, selector: &str| {
        let is_reached = (0..100).any(|_| {
            browser.press("Tab");
            browser.evaluate(&format!("document.activeElement.matches({})", json!(selector))) == true
        });
        assert!(is_reached, "{selector}");
    };
    browser.open(&server.url);
    tab_to(&mut browser, ".need button");
    browser.press("Enter");
    assert_eq!(browser.evaluate("String(getSelection())"), browser.all(".need .command code", "textContent")[0]);
    tab_to(&mut browser, ".task");
    browser.press("Enter");
    browser.shows("h1", "Parse the header");
    tab_to(&mut browser, "#story .row");
    browser.press("ArrowDown");
    let seq = browser.evaluate("document.activeElement.dataset.seq");
    assert_eq!(seq, browser.all("#story .row", "dataset.seq")[1]);
    browser.press("Enter");
    browser.lists("#detail", "dataset.key", &[seq.as_str().unwrap()]);
    browser.press("Escape");
    browser.lists("#detail", "id", super::NOTHING);
    tab_to(&mut browser, "#moment");
    browser.press("ArrowLeft");
    browser.wait_for("#past");
    browser.wait_for("#moment:focus");
}

#[test]
fn a_japanese_team_gets_a_japanese_page() {
    let team = Scratch::empty();
    team.run("init --language ja").ok();
    team.run("run new 作る").ok();
    team.pipe("plan submit --as lead", "計画".as_bytes()).ok();
    team.by("reviewer", "verdict cmd_001 ok").ok();
    let team = busy_team(team);
    let (server, mut browser) = (Server::start(&team), Browser::take());
    browser.open(&server.url);
    browser.lists("html", "lang", &["ja"]);
    browser.shows("#needs", "あなたの対応が必要です");
    browser.shows(".agent", "cmd_001/T1 を修正する");
    browser.go("timeline");
    browser.shows(".row", "cmd_001/T1.r1 を差し戻し");
}

#[test]
fn every_sentence_and_every_kind_of_event_has_its_japanese() {
    let mut scripts = tree(&Path::new(env!("CARGO_MANIFEST_DIR")).join("data/page"));
    let mut take = |name: &str| String::from_utf8(scripts.remove(name).unwrap()).unwrap();
    let (words, deeds) = (take("words.js"), take("sentences.js"));
    let rest = String::from_utf8(scripts.into_values().flatten().collect()).unwrap();
    let said = Regex::new(r#"say\((?:[^"()]* \? "([^"]+)" : )?"([^"]+)""#).unwrap();
    let sentences = said.captures_iter(&rest).flat_map(|found| [found.get(1), found.get(2)]).flatten();
    let untranslated = Vec::from_iter(sentences.filter(|it| !words.contains(&format!("\"{}\": \"", it.as_str()))));
    assert!(said.is_match(&rest) && untranslated.is_empty(), "{untranslated:?}");
    let untold = Vec::from_iter(Fact::KINDS.iter().filter(|kind| !deeds.contains(&format!("\"{kind}\": \""))));
    assert!(untold.is_empty(), "data/page/sentences.js lacks {untold:?}");
}

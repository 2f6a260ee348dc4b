//! Agents are given sentences, in each language, and never the key of a phrase.

use daicho_projections::queries::obligations::Duty;
use daicho_projections::work::runs::RunStatus;
use daicho_projections::work::tasks::Status;
use daicho_replay::Activity;
use std::collections::{BTreeMap, BTreeSet};
use strum::VariantArray;

/// Each phrase with the names of its values.
fn sheet(text: &str) -> BTreeMap<&str, BTreeSet<&str>> {
    let phrases = text.lines().filter_map(|line| line.split_once(" = "));
    phrases
        .map(|(name, text)| (name, text.split('{').skip(1).filter_map(|rest| rest.split('}').next()).collect()))
        .collect()
}

#[test]
fn every_duty_has_a_phrase_in_each_language_and_a_translation_keeps_the_values() {
    let (english, japanese) =
        (sheet(include_str!("../../../data/phrases/en.txt")), sheet(include_str!("../../../data/phrases/ja.txt")));
    for name in Duty::VARIANTS.iter().flat_map(|duty| [format!("owes-{duty}"), format!("do-{duty}")]) {
        assert!(english.contains_key(name.as_str()) && japanese.contains_key(name.as_str()), "{name}");
    }
    let is_in_brief = |name: &&&str| {
        ["how-", "part-", "status-", "check-", "brief-", "inbox-", "diff-", "left-out-"]
            .iter()
            .any(|it| name.starts_with(it))
    };
    assert_eq!(english.keys().filter(is_in_brief).find(|name| !japanese.contains_key(*name)), None);
    for (name, values) in japanese {
        assert_eq!(english.get(name), Some(&values), "{name}");
    }
}

#[test]
fn the_digest_has_a_word_for_every_status_and_activity_in_each_language() {
    let names = (Status::VARIANTS.iter().map(|it| format!("status-{it}")))
        .chain(RunStatus::VARIANTS.iter().map(|it| format!("digest-run-{it}")))
        .chain(Activity::VARIANTS.iter().map(|it| format!("digest-time-{it}")));
    let sheets =
        [include_str!("../../../data/phrases/en.txt"), include_str!("../../../data/phrases/ja.txt")].map(sheet);
    for name in names {
        assert!(sheets.iter().all(|sheet| sheet.contains_key(name.as_str())), "{name}");
    }
}

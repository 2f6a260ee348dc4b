//! Agents are given sentences, in each language, and never the key of a phrase.

use daicho_projections::queries::obligations::Duty;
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
    for name in Duty::VARIANTS.iter().map(|duty| format!("owes-{duty}")) {
        assert!(english.contains_key(name.as_str()) && japanese.contains_key(name.as_str()), "{name}");
    }
    for (name, values) in japanese {
        assert_eq!(english.get(name), Some(&values), "{name}");
    }
}

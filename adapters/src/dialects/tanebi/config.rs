//! `config.yaml`: the settings of evolution in TANEBI's words.

use super::{Reading, finding, quality};
use crate::dialects::yaml::{self, Node};
use daicho_journal::{Evolution, Terms};
use daicho_projections::intake::PersonaClaim;
use daicho_projections::personas::settings::{EvolutionSettings, imbalance};

const WEIGHTS: [&str; 4] = ["quality_score", "completion_rate", "efficiency", "growth_rate"];
const PARALLEL: &str = "max_parallel_workers";
const FOLDERS: [(&str, &str); 4] = [
    ("work_dir", super::WORK),
    ("persona_dir", super::ACTIVE),
    ("history_dir", super::HISTORY),
    ("few_shot_dir", super::BANK),
];

/// The first mapping that has `key`, however deep: such settings stand under the name of an adapter.
fn holder<'a>(node: &'a Node, key: &str) -> Option<&'a Node> {
    node.get(key).map(|_| node).or_else(|| node.entries().iter().find_map(|(_, inner)| holder(inner, key)))
}

fn switch(reading: &mut Reading, node: Option<&Node>, key: &str) -> Option<bool> {
    let is_off = |text: &str| ["false", "no", "off", "n", "0"].iter().any(|word| text.eq_ignore_ascii_case(word));
    let parse = |text: &str| Node::plain(text).is_true().then_some(true).or(is_off(text).then_some(false));
    reading.value(node, key, "true or false", parse)
}

pub(super) fn read(reading: &mut Reading, bytes: &[u8]) {
    let parsed = yaml::parse(bytes);
    if parsed.error.is_none() && parsed.documents.is_empty() {
        return reading.propose(1, PersonaClaim::Settings(Evolution::default()));
    }
    let Some(root) = reading.mapping(bytes, "tanebi") else { return };
    let (evolution, bank) = (root.get("evolution"), root.get("few_shot_bank"));
    let weights = evolution.and_then(|node| node.get("fitness_weights")).filter(|node| !node.is_null());
    let registers = switch(reading, bank, "auto_register").unwrap_or(true);
    let mut settings = Evolution {
        enabled: switch(reading, evolution, "enabled"),
        window: reading.count(evolution, "fitness_window"),
        quality: reading.value(evolution, "quality", "self or reviewed", |text| text.to_lowercase().parse().ok()),
        snapshot_interval: reading.count(evolution, "auto_snapshot_interval"),
        few_shots_per_domain: if registers { reading.count(bank, "max_entries_per_domain") } else { Some(0) },
        few_shot_quality: reading.value(bank, "min_quality_threshold", "GREEN, YELLOW or RED", quality),
        max_parallel_workers: reading.count(holder(&root, PARALLEL), PARALLEL),
        ..Evolution::default()
    };
    for (key, name) in WEIGHTS.into_iter().zip(Terms::<()>::NAMES) {
        let weight = reading.value(weights, key, "a finite number", |text| text.parse().ok());
        settings.weights.extend(weight.map(|weight| (name.to_owned(), weight)));
    }
    if let Some(weights) = weights {
        let is_known = |key: &str| WEIGHTS.iter().any(|known| known.eq_ignore_ascii_case(key));
        if !weights.is_map() || !weights.entries().iter().all(|(key, _)| is_known(key)) {
            reading.give_up(finding(weights.line, format!("`fitness_weights` takes only {}", WEIGHTS.join(", "))));
        }
    }
    if !reading.readable {
        return;
    }
    let uneven = imbalance(EvolutionSettings::default().with(&settings).scoring.weights);
    reading.findings.extend(uneven.map(|cause| finding(weights.map_or(1, |node| node.line), cause)));
    for (key, usual) in FOLDERS {
        let differs =
            |given: &&Node| given.text().is_some_and(|it| it.trim_start_matches("./").trim_end_matches('/') != usual);
        let given = holder(&root, key).and_then(|node| node.get(key)).filter(differs);
        reading
            .findings
            .extend(given.map(|it| finding(it.line, format!("`{key}` has no effect: the folder is {usual}"))));
    }
    reading.propose(1, PersonaClaim::Settings(settings));
}

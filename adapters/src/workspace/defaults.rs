//! This release's defaults, as the engine applies them to a stored team.

use super::config::Catalog;
use crate::sync::secret::MASK;
use daicho_journal::Team;
use daicho_projections::rules;
use daicho_replay::Defaults;

impl Defaults for Catalog {
    fn digest(&self) -> String {
        // The version and the names of the rules stand for the defaults that are in code.
        let rules = rules::names(&Team::default());
        let texts = self.presets.iter().map(|(_, text)| *text).chain([self.common, env!("CARGO_PKG_VERSION")]);
        let mut digest = blake3::Hasher::new();
        for text in texts.chain(rules.iter().map(String::as_str)) {
            digest.update(text.as_bytes()).update(&[0]);
        }
        digest.finalize().to_hex()[..16].into()
    }

    fn resolve(&self, text: &str, recorded: &Team) -> Option<Team> {
        let team = Catalog::resolve(*self, text, &recorded.timezone).ok()?;
        let masks = |team: &Team| serde_json::json!(team).to_string().matches(MASK).count();
        if masks(&team) > masks(recorded) {
            // A redaction has masked a hashed setting in the text, so only the recorded team still has its value.
            let Team { rules, other_rules, review_rounds, .. } = team;
            return Some(Team { rules, other_rules, review_rounds, ..recorded.clone() });
        }
        Some(team)
    }
}

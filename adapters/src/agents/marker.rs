//! A pattern of a profile, by which a row of the screen is recognised.

use regex_lite::Regex;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Marker(pub Regex);

impl TryFrom<String> for Marker {
    type Error = String;
    fn try_from(pattern: String) -> Result<Marker, String> {
        match Regex::new(&pattern) {
            Ok(_) if pattern.is_empty() => Err("an empty marker matches every screen; write `null` to drop one".into()),
            Ok(regex) => Ok(Marker(regex)),
            Err(cause) => Err(format!("{pattern:?} is not a regular expression: {cause}")),
        }
    }
}

pub(super) fn matches(marker: &Option<Marker>, text: &str) -> bool {
    marker.as_ref().is_some_and(|marker| marker.0.is_match(text))
}

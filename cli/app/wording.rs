//! Phrases in one language.

use super::data;
use daicho_journal::Team;
use std::fmt::Display;

#[derive(Clone, Copy)]
pub struct Wording<'a>(&'a str);

impl<'a> Wording<'a> {
    /// For the commands that are mainly the operator's.
    pub const ENGLISH: Wording<'static> = Wording("en");

    pub fn of(team: &'a Team) -> Wording<'a> {
        Wording(&team.language)
    }

    pub fn say(self, phrase: &str, values: &[(&str, &dyn Display)]) -> String {
        data::PHRASES.say(self.0, phrase, values)
    }
}

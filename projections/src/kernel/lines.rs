//! Ordered lists of ids, kept as one record for each member. Joining a line, leaving it and looking at its front cost
//! the same however long it is.

use super::state::{Reads, State, Stored};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::fmt::Display;
use std::marker::PhantomData;

pub(crate) trait Id: Display + Clone + Serialize + DeserializeOwned + 'static {}

impl<T: Display + Clone + Serialize + DeserializeOwned + 'static> Id for T {}

/// A family of lines. An id stands in at most one of them, at a number; lower numbers are further ahead.
pub(crate) struct Lines<T> {
    family: &'static str,
    ids: PhantomData<T>,
}

/// Under its line, its number and its id, so that the keys are in the line's order.
#[derive(Clone, Serialize, Deserialize)]
struct Member<T>(u64, T);

impl<T: Id> Stored for Member<T> {
    const TABLE: &str = "line-member";
}

/// Where an id stands.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Place {
    line: String,
    number: u64,
}

impl Stored for Place {
    const TABLE: &str = "line-place";
}

/// A line that is not empty.
#[derive(Clone, Serialize, Deserialize)]
struct Front {
    line: String,
    length: usize,
    /// The number and the id of its first member. A walk starts there, and so passes nobody who has just left.
    first: (u64, String),
}

impl Stored for Front {
    const TABLE: &str = "line";
}

pub(crate) fn expect_fronts(reads: &mut Reads) {
    reads.scan::<Front>("");
}

pub(crate) fn expect_members(reads: &mut Reads) {
    reads.scan::<Member<String>>("");
}

impl<T: Id> Lines<T> {
    pub const fn named(family: &'static str) -> Lines<T> {
        Lines { family, ids: PhantomData }
    }

    fn key(&self, name: impl Display) -> String {
        format!("{} {name}", self.family)
    }

    fn member_key(&self, line: &str, (number, id): &(u64, String)) -> String {
        format!("{} {line} {number:020} {id}", self.family)
    }

    fn place(&self, state: &State<'_>, id: &T) -> Option<Place> {
        state.get(self.key(id))
    }

    pub fn line_of(&self, state: &State<'_>, id: &T) -> Option<String> {
        self.place(state, id).map(|place| place.line)
    }

    pub fn expect_places(&self, reads: &mut Reads, ids: impl IntoIterator<Item = impl Display>) {
        ids.into_iter().for_each(|id| reads.get::<Place>(self.key(id)));
    }

    pub fn number_of(&self, state: &State<'_>, id: &T) -> Option<u64> {
        self.place(state, id).map(|place| place.number)
    }

    /// Puts `id` there, wherever it stood before.
    pub fn put(&self, state: &mut State<'_>, id: &T, line: String, number: u64) {
        self.move_to(state, id, self.place(state, id), Place { line, number });
    }

    /// The same, but it keeps the number that it has. `number` is for an id that stands in no line.
    pub fn shift(&self, state: &mut State<'_>, id: &T, line: String, number: u64) {
        let before = self.place(state, id);
        let number = before.as_ref().map_or(number, |before| before.number);
        self.move_to(state, id, before, Place { line, number });
    }

    pub fn remove(&self, state: &mut State<'_>, id: &T) {
        if let Some(place) = self.place(state, id) {
            self.vacate(state, id, &place);
            state.remove::<Place>(self.key(id));
        }
    }

    fn move_to(&self, state: &mut State<'_>, id: &T, before: Option<Place>, place: Place) {
        match before {
            Some(before) if before == place => return,
            Some(before) => self.vacate(state, id, &before),
            None => {}
        }
        let (own, line) = ((place.number, id.to_string()), place.line.clone());
        state.put(self.member_key(&line, &own), &Member(place.number, id.clone()));
        state.put(self.key(id), &place);
        let front = match state.get::<Front>(self.key(&line)) {
            Some(Front { length, first, .. }) => Front { line, length: length + 1, first: first.min(own) },
            None => Front { line, length: 1, first: own },
        };
        state.put(self.key(&front.line), &front);
    }

    fn vacate(&self, state: &mut State<'_>, id: &T, Place { line, number }: &Place) {
        let own = (*number, id.to_string());
        state.remove::<Member<T>>(self.member_key(line, &own));
        let Some(mut front) = state.get::<Front>(self.key(line)).filter(|front| front.length > 1) else {
            return state.remove::<Front>(self.key(line));
        };
        front.length -= 1;
        if front.first == own
            && let Some((number, next)) = self.walk(state, line).next()
        {
            front.first = (number, next.to_string());
        }
        state.put(self.key(line), &front);
    }

    /// The lowest number in a line.
    pub fn lowest(&self, state: &State<'_>, line: &str) -> Option<u64> {
        state.get::<Front>(self.key(line)).map(|front| front.first.0)
    }

    /// A line's members with their numbers, from the front.
    pub fn walk<'s, 'a>(&self, state: &'s State<'a>, line: &str) -> impl Iterator<Item = (u64, T)> + use<'s, 'a, T> {
        let members = state.get::<Front>(self.key(line)).map(|front| {
            state.walk(&self.key(format_args!("{line} ")), &self.member_key(line, &front.first)).take(front.length)
        });
        members.into_iter().flatten().map(|Member(number, id)| (number, id))
    }

    /// The lines whose names start with `prefix`.
    pub fn lines(&self, state: &State<'_>, prefix: &str) -> Vec<String> {
        state.scan::<Front>(self.key(prefix)).into_iter().map(|front| front.line).collect()
    }

    /// The members of all those lines, by their numbers.
    pub fn members(&self, state: &State<'_>, prefix: &str) -> Vec<T> {
        let mut members: Vec<Member<T>> = state.scan(self.key(prefix));
        members.sort_by_key(|Member(number, _)| *number);
        members.into_iter().map(|Member(_, id)| id).collect()
    }
}

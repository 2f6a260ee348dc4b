//! What only a playbook's round has: its items, its token, and where the file went.
//!
//! Nothing that the author writes into the playbook counts here. Only events do.

use super::rounds::{self, Round, Subject};
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::stamp::Stamp;
use crate::kernel::state::{State, Stored};
use crate::kernel::violation::{Rule, Violation};
use daicho_journal::{Content, Event, Fact, digest};
use serde::{Deserialize, Serialize};

/// The content field of a brief that holds the round's token.
pub const TOKEN: &str = "token";

/// A playbook as of its latest round.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Playbook {
    pub path: String,
    pub items: u32,
    /// A digest of the token.
    token: String,
    pub opened: Stamp,
    /// The file that the verdict was read from, which is no part of the work.
    pub verdict_file: Option<String>,
}

impl Stored for Playbook {
    const TABLE: &str = "playbook";
}

/// The path that a playbook was last reviewed under, by a path that it had before or was archived to.
#[derive(Clone, Serialize, Deserialize)]
struct KnownAs(String);

impl Stored for KnownAs {
    const TABLE: &str = "playbook-path";
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    match &event.fact {
        Fact::PlaybookSubmitted { playbook, items, token, .. } => {
            let (path, token, opened) = (playbook.clone(), token.clone(), Stamp::of(event));
            state.put(playbook, &Playbook { path, items: *items, token, opened, verdict_file: None });
        }
        Fact::PlaybookJudged { playbook, verdict_file, .. } => {
            state.change(playbook, |playbook: &mut Playbook| playbook.verdict_file.clone_from(verdict_file));
        }
        Fact::PlaybookMoved { playbook, from } => {
            state.remove::<Playbook>(from);
            state.put(from, &KnownAs(playbook.clone()));
        }
        Fact::PlaybookArchived { playbook, to } => {
            [playbook, to].iter().for_each(|path| state.put(path, &KnownAs(playbook.clone())));
            state.remove::<Playbook>(playbook);
        }
        _ => {}
    }
}

impl Playbook {
    pub fn subject(&self) -> Subject {
        Subject::Playbook(self.path.clone())
    }

    pub fn round(&self, state: &State<'_>) -> Option<Round> {
        rounds::latest(state, &self.subject())
    }

    pub fn brief(&self, state: &State<'_>) -> Content {
        state.content(self.opened.seq)
    }

    pub(crate) fn require_item(&self, item: Option<u32>) -> Decided<()> {
        let Some(item) = item.filter(|item| !(1..=self.items).contains(item)) else { return Ok(()) };
        let hint = format!("give a number from 1 to {}, or `summary`", self.items);
        Err(Rejection::invalid(ErrorCode::UnknownItem, format!("{} has no item {item}", self.path), hint))
    }
}

pub fn get(state: &State<'_>, path: &str) -> Option<Playbook> {
    state.get(path)
}

/// Those that have been reviewed and not archived.
pub fn all(state: &State<'_>) -> Vec<Playbook> {
    state.scan("")
}

/// The path under which the playbook at `path` was last reviewed, also if it has been moved or archived since.
pub fn reviewed_as(state: &State<'_>, path: &str) -> Option<String> {
    const MOST_MOVES: usize = 100;
    let next = |path: &String| {
        state.get(path).map(|KnownAs(next)| next).filter(|next| next != path && get(state, path).is_none())
    };
    let last = std::iter::successors(Some(path.to_owned()), next).take(MOST_MOVES).last()?;
    (get(state, &last).is_some() || state.get::<KnownAs>(&last).is_some()).then_some(last)
}

/// The files that the latest verdicts were read from.
pub fn verdict_files(state: &State<'_>) -> Vec<String> {
    all(state).into_iter().filter_map(|playbook| playbook.verdict_file).collect()
}

/// The open round that a token belongs to.
pub(crate) fn by_token(state: &State<'_>, token: Option<&str>) -> Decided<(Playbook, Round)> {
    let refusal = |message: &str| {
        Rejection::from(Violation::new(
            Rule::IndependentReview,
            message.into(),
            "use the token of the latest brief, which `daicho next` shows its reviewer",
        ))
    };
    let token = digest(token.ok_or_else(|| refusal("the round's `--token` is missing"))?.as_bytes());
    let holder = |round: Round| {
        let Subject::Playbook(path) = &round.subject else { return None };
        get(state, path).filter(|playbook| playbook.token == token).map(|playbook| (playbook, round))
    };
    rounds::pending(state).into_iter().find_map(holder).ok_or_else(|| refusal("that token belongs to no open round"))
}

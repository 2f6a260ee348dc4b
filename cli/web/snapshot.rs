//! The answers that a server would give, to embed in a page that has none.

use super::board::{Board, Excerpt};
use super::events::{self, Row};
use super::overview::{Overview, Replayed, Verification};
use crate::app::error::Result;
use crate::app::view::to_json;
use daicho_adapters::Workspace;
use daicho_journal::Seq;
use daicho_replay::{Engine, History};
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;

/// How many of the latest runs, plans, tasks and warnings have their story in the page.
const STORIES: usize = 300;

#[derive(Serialize)]
pub struct Snapshot {
    pub overview: Overview,
    /// The last event that is left out.
    pub floor: Seq,
    board: Board,
    /// By id, each story or the error in its place.
    stories: BTreeMap<String, Value>,
    pub events: Vec<Row>,
}

fn stories(engine: &Engine, rows: &[Row]) -> BTreeMap<String, Value> {
    let tell =
        |id: &str| events::story(engine, id).map_or_else(|failure| to_json(&failure.view()), |story| to_json(&story));
    let ids = rows.iter().rev().filter_map(|row| row.begins.as_deref());
    ids.take(STORIES).map(|id| (id.to_owned(), tell(id))).collect()
}

impl Snapshot {
    /// With the `last` latest events.
    pub fn of(workspace: &Workspace, last: u64) -> Result<Snapshot> {
        let (engine, head) = (&workspace.engine, workspace.engine.head()?);
        let (proof, floor) = (Verification::of(workspace), Seq(head.0.saturating_sub(last)));
        let (history, failure) = History::until(engine, head);
        let replayed = Replayed { reached: history.reached, failure: failure.map(|error| error.to_string()) };
        let events = events::between(engine, floor, head)?;
        Ok(Snapshot {
            overview: Overview::of(workspace, head, Some(proof), replayed),
            floor,
            board: Excerpt::of(&history, floor.next(), head).with_titles(engine)?,
            stories: stories(engine, &events),
            events,
        })
    }
}

//! The part of the history that it takes to draw the board, the warnings and fitness over a stretch of the journal.

use super::events;
use crate::app::error::Result;
use crate::output::terminal::brief;
use daicho_journal::{AgentId, Seq};
use daicho_replay::{Engine, History, Span};
use serde::Serialize;
use std::collections::{BTreeMap, btree_map::Entry};

/// How many tasks, and how many warnings, are taken from before the stretch: open ones, and ended ones.
const OPEN: usize = 200;
const ENDED: usize = 20;
/// About as many points as a curve can show.
const POINTS: usize = 300;

#[derive(Serialize)]
pub struct Excerpt {
    spans: Vec<Span>,
    /// Open cards that there was no room for.
    left_out: usize,
    curves: Vec<Curve>,
}

/// A persona's fitness over time.
#[derive(Serialize)]
struct Curve {
    persona: AgentId,
    points: Vec<(Seq, f64)>,
}

#[derive(Serialize)]
pub struct Board {
    #[serde(flatten)]
    excerpt: Excerpt,
    /// By the event that holds a card's text.
    titles: BTreeMap<u64, Option<String>>,
}

impl Excerpt {
    /// It reads no event, so the lock on the history is held only briefly.
    pub fn of(history: &History, from: Seq, to: Seq) -> Excerpt {
        let (mut spans, mut left_out, mut counts) = (Vec::new(), 0, BTreeMap::<_, usize>::new());
        let overlaps = |span: &&Span| span.from <= to && span.until.is_none_or(|until| until > from);
        for span in history.spans.iter().rev().filter(overlaps) {
            let count = counts.entry((span.card.level.is_some(), span.card.open)).or_default();
            *count += usize::from(span.from <= from);
            if *count <= if span.card.open { OPEN } else { ENDED } {
                spans.push(span.clone());
            } else {
                left_out += usize::from(span.card.open);
            }
        }
        spans.reverse();
        let curves = history.fitness.iter().map(|(persona, points)| {
            // Whatever else is thinned out, the values in force during the stretch stay.
            let before = points.partition_point(|(seq, _)| *seq <= from).saturating_sub(1);
            let exact = before..points.partition_point(|(seq, _)| *seq <= to);
            let step = points.len().div_ceil(POINTS);
            let is_kept =
                |index: &usize| index.is_multiple_of(step) || exact.contains(index) || index + 1 == points.len();
            let kept = (0..points.len()).filter(is_kept).map(|index| (points[index].0, points[index].1.get()));
            Curve { persona: persona.clone(), points: kept.collect() }
        });
        Excerpt { spans, left_out, curves: curves.collect() }
    }

    /// With the titles as the journal has them now, so that a masked text is gone at once.
    pub fn with_titles(self, engine: &Engine) -> Result<Board> {
        let mut titles = BTreeMap::new();
        for span in &self.spans {
            if let Entry::Vacant(title) = titles.entry(span.card.text.0) {
                let event = events::record(engine, span.card.text)?.and_then(|record| record.event().ok());
                title.insert(event.map(|event| brief(event.content.headline(), 200)));
            }
        }
        Ok(Board { excerpt: self, titles })
    }
}

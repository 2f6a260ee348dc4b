//! `run aggregate`.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::runs;
use crate::app::view::View;
use crate::app::views::run::FiguresView;
use daicho_adapters::dialects::tanebi;
use daicho_journal::{RunId, Timestamp};
use daicho_projections::personas::grades::Figures;
use serde::Serialize;

#[derive(Serialize)]
struct AggregateView {
    cmd: RunId,
    #[serde(flatten)]
    figures: FiguresView,
    /// The same figures, as a report's front matter.
    #[serde(skip)]
    front_matter: String,
}

impl View for AggregateView {
    fn text(&self) -> String {
        self.front_matter.clone()
    }
}

pub fn run(context: &mut Context<'_>, typed: &str) -> Result<()> {
    context.show(|state, team| {
        let run = runs::find(state, typed)?.id;
        let figures = Figures::of(state, &run);
        let front_matter = tanebi::figures(team, &run, Timestamp::now(), &figures);
        Ok(AggregateView { cmd: run, figures: FiguresView::of(&figures), front_matter })
    })
}

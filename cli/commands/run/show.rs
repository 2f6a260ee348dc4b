//! `run show`.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::views::run_detail::RunDetailView;
use daicho_projections::work::runs;

pub fn run(context: &mut Context<'_>, typed: &str) -> Result<()> {
    context.show(|state, team| Ok(RunDetailView::of(state, team, &runs::find(state, typed)?)))
}

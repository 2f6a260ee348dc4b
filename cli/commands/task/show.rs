//! `task show`.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::views::task_detail::TaskDetailView;
use daicho_projections::work::tasks;

pub fn run(context: &mut Context<'_>, typed: &str) -> Result<()> {
    context.show(|state, team| Ok(TaskDetailView::of(state, team, tasks::find(state, typed, None)?)))
}

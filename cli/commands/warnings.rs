//! `warning …`.

use crate::context::Context;
use crate::failure::Result;
use crate::views;
use daicho_projections::warnings;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the open warnings
    List {
        /// Also those that are resolved
        #[arg(long)]
        all: bool,
    },
}

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    let Action::List { all } = action;
    context.show(|state, _| {
        let warnings = if all { warnings::all(state) } else { warnings::open(state) };
        let lines: Vec<String> = warnings.iter().map(|warning| views::warning_text(state, warning)).collect();
        let text = if lines.is_empty() { "no warnings".into() } else { lines.join("\n") };
        Ok((text, warnings.iter().map(|warning| views::warning(state, warning)).collect()))
    })
}

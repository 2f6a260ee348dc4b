//! `install`.

use super::wiring;
use crate::context::Context;
use crate::failure::Result;
use daicho_adapters::agents::wiring::Part;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Add the start, prompt and stop hooks to the settings of the team's CLIs
    Hooks(wiring::Wire),
    /// Add daicho's MCP server to the settings of the team's CLIs
    Mcp(wiring::Wire),
}

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    match action {
        Action::Hooks(args) => wiring::install(context, Part::Hooks, args),
        Action::Mcp(args) => wiring::install(context, Part::Mcp, args),
    }
}

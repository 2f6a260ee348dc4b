//! `mcp`.

use crate::app::context::Context;
use crate::app::error::Result;

pub fn run(context: &mut Context<'_>) -> Result<()> {
    crate::mcp::serve(context.globals.clone())
}

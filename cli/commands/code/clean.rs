//! `code clean`.

use crate::app::config::no_code;
use crate::app::context::Context;
use crate::app::data;
use crate::app::error::Result;
use crate::app::view::View;
use crate::output::terminal;
use daicho_adapters::code::{Cleaned, Code};

impl View for Cleaned {
    fn text(&self) -> String {
        let removed = self.removed.iter().map(|path| format!("removed {}", path.display()));
        let lines = terminal::lines(
            removed.chain(self.kept.iter().map(|kept| format!("kept {}: {}", kept.path.display(), kept.reason))),
        );
        if lines.is_empty() { "there is no worktree".into() } else { lines }
    }
}

pub fn run(context: &mut Context<'_>) -> Result<()> {
    let workspace = context.workspace()?;
    let cleaned = Code::open(&workspace, data::CATALOG)?.ok_or_else(no_code)?.clean()?;
    context.confirm(&cleaned)
}

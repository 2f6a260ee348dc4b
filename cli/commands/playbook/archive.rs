//! `playbook archive`.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::views::outcome::OutcomeView;
use crate::output::terminal;
use daicho_adapters::sync::Scope;
use daicho_projections::review::{self, playbooks};
use std::path::Path;

pub fn run(context: &mut Context<'_>, file: &Path) -> Result<()> {
    let (caller, located, playbook) = super::open(context, file)?;
    let except = caller.read(|state| playbooks::get(state, &located.path)?.verdict_file)?;
    let (tree, to) = (located.tree(&caller.team, except.as_deref())?, located.archive_path());
    let outline = playbook.outline(&located.path);
    let receipt = context.commit(&caller, Scope::Work, |ctx| {
        review::archive_playbook(ctx, &outline, &tree, &to);
        Ok(())
    })?;
    if let Err(cause) = located.move_to(&to) {
        terminal::warn(format!("the archiving is recorded, but the file was not moved ({cause}); move it to {to}"));
    }
    context.confirm(&OutcomeView::announce(&caller, &receipt))
}

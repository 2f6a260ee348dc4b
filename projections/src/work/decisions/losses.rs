//! Events that the journal has lost: daicho warns of them, and the operator accepts the loss.

use super::triage::{Alarm, raise_warning, resolve_warning};
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection, require_text};
use crate::work::warnings;
use daicho_journal::{AgentId, Content, EVENTS_LOST, Fact, Head, Level};

pub fn warn_of_loss(ctx: &mut DecisionContext<'_>, summary: String) -> Decided<()> {
    let (source, target, code) = (AgentId::system(), AgentId::operator(), EVENTS_LOST.into());
    let alarm = Alarm { label: None, level: Level::Warning, code, source, target, summary, original_at: None };
    raise_warning(ctx, None, alarm).map(drop)
}

/// `heads` are those of the checkpoints that the journal no longer reaches.
pub fn accept_loss(ctx: &mut DecisionContext<'_>, heads: Vec<Head>, reason: &str) -> Decided<()> {
    require_text("the reason", Some(reason), "daicho accept-loss \"WHY\"")?;
    let mut open = warnings::open(&ctx.state);
    open.retain(|warning| warning.code == EVENTS_LOST);
    if heads.is_empty() && open.is_empty() {
        return Err(Rejection::invalid(ErrorCode::NoChange, "no loss is known", "`daicho verify` checks the journal"));
    }
    ctx.emit(Fact::LossAccepted { heads }, Content::text(reason));
    open.iter().try_for_each(|warning| resolve_warning(ctx, warning, Content::NONE))
}

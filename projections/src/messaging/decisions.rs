//! Sending and reading messages.

use super::inbox;
use crate::kernel::action::Action;
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection, require_text};
use crate::kernel::stamp::Origin;
use crate::kernel::text::is_label;
use crate::team::roster;
use daicho_journal::{AgentId, Content, Fact, Role, RunId, TaskId};

pub(crate) fn new_message(ctx: &DecisionContext<'_>, to: AgentId, r#type: &str, task: Option<&TaskId>) -> Fact {
    let id = format!("msg_{}_{:08x}", ctx.zone().local(ctx.now).format("%Y%m%d_%H%M%S"), ctx.next_seq().0);
    Fact::MessageSent { id, to, r#type: r#type.into(), task: task.cloned(), run: None, original_at: None }
}

pub fn send(ctx: &mut DecisionContext<'_>, to: &str, r#type: &str, text: &str) -> Decided<()> {
    let to = roster::find(&ctx.team, to)?;
    require_text("the message", Some(text), Action::Send { to: to.clone() })?;
    if !is_label(r#type) {
        let message = format!("{type:?} is not a message type");
        return Err(Rejection::invalid(ErrorCode::BadType, message, "use a short word, such as `--type note`"));
    }
    let fact = new_message(ctx, to, r#type, None);
    ctx.emit(fact, Content::text(text));
    Ok(())
}

/// A message from daicho itself. What `init` finds is history, and nobody is told of it.
pub fn tell(ctx: &mut DecisionContext<'_>, to: &AgentId, r#type: &str, task: Option<&TaskId>, text: String) {
    tell_about(ctx, to, r#type, (task, None), text);
}

/// The same for a message that may be about a whole run.
pub(crate) fn tell_about(
    ctx: &mut DecisionContext<'_>,
    to: &AgentId,
    r#type: &str,
    (task, about): (Option<&TaskId>, Option<&RunId>),
    text: String,
) {
    if ctx.origin() == Origin::Import {
        return;
    }
    // What daicho would tell itself, of a task that it only inferred, is for the lead.
    let stand_in = if to.is_system() { ctx.team.first(Role::Lead) } else { AgentId::operator() };
    let to = if ctx.team.host_of(to).is_some() { to.clone() } else { stand_in };
    let mut fact = new_message(ctx, to, r#type, task);
    if let Fact::MessageSent { task: None, run, .. } = &mut fact {
        *run = about.cloned();
    }
    ctx.speaking_as(AgentId::system(), |ctx| ctx.emit(fact, Content::text(text)));
}

/// Marks those of `ids` as read that are in the actor's inbox and still unread.
pub fn mark_read(ctx: &mut DecisionContext<'_>, mut ids: Vec<String>) {
    let agent = ctx.me();
    inbox::expect_entries(&ctx.state, &agent, &ids);
    ids.retain(|id| inbox::entry(&ctx.state, &agent, id).is_some_and(|entry| !entry.read));
    if !ids.is_empty() {
        ctx.emit(Fact::MessageRead { agent, ids }, Content::NONE);
    }
}

//! `inbox`.

mod page;

use crate::app::caller::{Caller, meet_deadlines};
use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::follow::follow;
use crate::app::identity::Anonymous;
use crate::app::input::seconds;
use crate::app::paging::{self, Budget};
use crate::output::terminal;
use daicho_adapters::sync::Scope;
use daicho_journal::Fact;
use daicho_projections::messaging;
use daicho_projections::messaging::inbox::{self, Message};
use page::InboxView;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Args {
    /// Leave the messages unread
    #[arg(long)]
    peek: bool,
    /// If there is none, wait this long for one
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    wait: Option<Duration>,
    /// At most this many messages, from the oldest
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Only the messages that came after this one
    #[arg(long, value_name = "ID", allow_hyphen_values = true, conflicts_with = "wait")]
    after: Option<String>,
    /// Only this message, read or not
    #[arg(long, value_name = "ID", allow_hyphen_values = true, conflicts_with_all = ["wait", "after", "limit"])]
    message: Option<String>,
    /// Go on from this byte of a message that was cut
    #[arg(long, value_name = "BYTE", requires = "message")]
    from: Option<usize>,
    /// Print all of them, also past 24 KB
    #[arg(long)]
    full: bool,
}

fn unread(caller: &Caller) -> Result<Vec<Message>> {
    caller.read(|state| inbox::unread(state, &caller.actor.name))
}

fn find(caller: &Caller, id: &str) -> Result<Message> {
    let owner = &caller.actor.name;
    caller.read(|state| inbox::message(state, inbox::entry(state, owner, id)?.seq))?.ok_or_else(|| {
        CommandError::input("unknown_message", format!("{owner} has no message {id:?}"), "see: daicho inbox --peek")
    })
}

/// As much of what was asked for as fits into one answer.
fn page<'a>(context: &Context<'_>, caller: &'a Caller, args: &Args) -> Result<InboxView<'a>> {
    let budget = Budget::unless_full(context, args.full);
    if let Some(id) = &args.message {
        let (message, from) = (find(caller, id)?, args.from.unwrap_or_default());
        paging::require_offset(message.content.text.as_deref().unwrap_or_default(), from)?;
        return Ok(InboxView::of_one(caller, args, budget, &message, from));
    }
    let after = args.after.as_ref().map(|id| find(caller, id)).transpose()?.map(|message| message.seq);
    let mut messages = unread(caller)?;
    messages.retain(|message| Some(message.seq) > after);
    Ok(InboxView::of_unread(caller, args, budget, &messages))
}

/// Prints first and marks afterwards, so that a message nobody saw stays unread.
fn read(context: &mut Context<'_>, caller: &Caller, args: &Args) -> Result<()> {
    let _lock = caller.workspace.take_turn(&format!("inbox {}", caller.actor.name))?;
    let page = page(context, caller, args)?;
    context.print(&page)?;
    let delivered = page.delivered();
    if delivered.is_empty() {
        return Ok(());
    }
    let marked = context.execute(caller, |ctx| {
        messaging::mark_read(ctx, delivered);
        Ok(())
    });
    if let Err(failure) = marked {
        terminal::warn(format!("these messages stay unread: {}", failure.message));
    }
    Ok(())
}

/// With a key the same messages can be asked for again, so they are marked first.
fn read_with_key(context: &mut Context<'_>, caller: &Caller, args: &Args) -> Result<()> {
    let _lock = caller.workspace.take_turn(&format!("inbox {}", caller.actor.name))?;
    let page = page(context, caller, args)?;
    let receipt = context.execute(caller, |ctx| {
        messaging::mark_read(ctx, page.delivered());
        Ok(())
    })?;
    let marked = receipt.events.iter().flat_map(|event| match &event.fact {
        Fact::MessageRead { ids, .. } => ids.as_slice(),
        _ => &[],
    });
    let marked: Vec<String> = marked.cloned().collect();
    if args.message.is_some() || marked == page.delivered() {
        return context.print(&page);
    }
    let again: Vec<Message> = marked.iter().map(|id| find(caller, id)).collect::<Result<_>>()?;
    context.print(&InboxView::of_repeat(caller, args, &again, unread(caller)?.len()))
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let caller = context.caller(Anonymous::Ask)?;
    let (start, own) = (Instant::now(), || Scope::WrittenBy(&caller.actor.name));
    follow(&caller.workspace, || {
        context.stop_if_cancelled()?;
        meet_deadlines(&caller.workspace);
        let is_late = args.wait.is_none_or(|wait| start.elapsed() >= wait);
        Ok(is_late || !unread(&caller)?.is_empty() || !caller.with_synced_files(own(), || unread(&caller))?.is_empty())
    })?;
    caller.with_synced_files(own(), || match (args.peek, &context.globals.key) {
        (true, _) => context.print(&page(context, &caller, &args)?),
        (false, Some(_)) => read_with_key(context, &caller, &args),
        (false, None) => read(context, &caller, &args),
    })
}

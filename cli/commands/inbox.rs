//! `inbox`.

use crate::app::caller::{Caller, meet_deadlines};
use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::follow::follow;
use crate::app::identity::Anonymous;
use crate::app::input::seconds;
use crate::app::view::View;
use crate::output::{terminal, times};
use daicho_adapters::sync::Scope;
use daicho_journal::{AgentId, Fact, Timestamp};
use daicho_projections::Zone;
use daicho_projections::messaging;
use daicho_projections::messaging::inbox::{self, Message};
use serde::Serialize;
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Args {
    /// Leave the messages unread
    #[arg(long)]
    peek: bool,
    /// If there is none, wait this long for one
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    wait: Option<Duration>,
}

#[derive(Serialize)]
#[serde(transparent)]
struct InboxView<'a> {
    messages: Vec<MessageView<'a>>,
    #[serde(skip)]
    owner: &'a AgentId,
    #[serde(skip)]
    zone: Zone,
}

#[derive(Serialize)]
struct MessageView<'a> {
    id: &'a str,
    from: &'a AgentId,
    r#type: &'a str,
    text: &'a str,
    at: Timestamp,
}

impl<'a> InboxView<'a> {
    fn of(caller: &'a Caller, messages: &'a [Message]) -> InboxView<'a> {
        let view = |it: &'a Message| {
            let text = it.content.text.as_deref().unwrap_or_default();
            MessageView { id: &it.id, from: &it.from, r#type: &it.r#type, text, at: it.at }
        };
        InboxView {
            messages: messages.iter().map(view).collect(),
            owner: &caller.actor.name,
            zone: Zone::of(&caller.team),
        }
    }
}

impl View for InboxView<'_> {
    fn text(&self) -> String {
        if self.messages.is_empty() {
            return format!("no unread messages for {}", self.owner);
        }
        terminal::lines(self.messages.iter().map(|MessageView { id, from, r#type, text, at }| {
            format!("{type} from {from}, {} ({id}):\n{}", times::local(*at, &self.zone), terminal::indent(text))
        }))
    }
}

fn unread(caller: &Caller) -> Result<Vec<Message>> {
    caller.read(|state| inbox::unread(state, &caller.actor.name))
}

fn ids(messages: Vec<Message>) -> Vec<String> {
    messages.into_iter().map(|message| message.id).collect()
}

/// Prints first and marks afterwards, so that a message nobody saw stays unread.
fn read(context: &mut Context<'_>, caller: &Caller) -> Result<()> {
    let _lock = caller.workspace.take_turn(&format!("inbox {}", caller.actor.name))?;
    let messages = unread(caller)?;
    context.print(&InboxView::of(caller, &messages))?;
    if messages.is_empty() {
        return Ok(());
    }
    let marked = context.execute(caller, |ctx| {
        messaging::mark_read(ctx, ids(messages));
        Ok(())
    });
    if let Err(failure) = marked {
        terminal::warn(format!("these messages stay unread: {}", failure.message));
    }
    Ok(())
}

/// With a key the same messages can be asked for again, so they are marked first.
fn read_with_key(context: &mut Context<'_>, caller: &Caller) -> Result<()> {
    let receipt = context.execute(caller, |ctx| {
        messaging::mark_read(ctx, ids(inbox::unread(&ctx.state, &caller.actor.name)));
        Ok(())
    })?;
    let read = receipt.events.iter().flat_map(|event| match &event.fact {
        Fact::MessageRead { ids, .. } => ids.as_slice(),
        _ => &[],
    });
    let messages = caller.read(|state| {
        read.filter_map(|id| inbox::message(state, inbox::entry(state, &caller.actor.name, id)?.seq))
            .collect::<Vec<_>>()
    })?;
    context.print(&InboxView::of(caller, &messages))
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
        (true, _) => context.print(&InboxView::of(&caller, &unread(&caller)?)),
        (false, Some(_)) => read_with_key(context, &caller),
        (false, None) => read(context, &caller),
    })
}

//! `send` and `inbox`.

use crate::app::context::{Caller, Context};
use crate::app::error::Result;
use crate::app::following::follow;
use crate::app::identity::Anonymous;
use crate::output::{terminal, times};
use daicho_adapters::sync::Scope;
use daicho_journal::Fact;
use daicho_projections::Zone;
use daicho_projections::inbox::{self, Message};
use serde_json::json;
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Send {
    /// An agent, or operator for the human
    to: String,
    /// The message
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// What kind of message it is
    #[arg(long, value_name = "T", default_value = "note")]
    r#type: String,
}

#[derive(clap::Args)]
pub struct Inbox {
    /// Leave the messages unread
    #[arg(long)]
    peek: bool,
    /// If there is none, wait this long for one
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    wait: Option<Duration>,
}

pub fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("give a number of seconds, such as 30")
}

pub fn send(context: &mut Context<'_>, args: Send) -> Result<()> {
    let text = context.text(args.text)?;
    let seat = context.seat(Anonymous::Ask)?;
    let own = Scope::WrittenBy(&seat.actor.name);
    context.perform(&seat, own, |ctx| inbox::send(ctx, &args.to, &args.r#type, &text))?;
    seat.workspace.engine.leave_untidy();
    Ok(())
}

fn print(context: &mut Context<'_>, seat: &Caller, messages: &[Message]) -> Result<()> {
    let zone = Zone::of(&seat.team);
    let text_of = |message: &Message| message.content.text.clone().unwrap_or_default();
    let letter = |it: &Message| {
        format!(
            "{} from {}, {} ({}):\n{}",
            it.r#type,
            it.from,
            times::local(it.at, &zone),
            it.id,
            terminal::indent(&text_of(it))
        )
    };
    let letters: Vec<String> = messages.iter().map(letter).collect();
    let text =
        if letters.is_empty() { format!("no unread messages for {}", seat.actor.name) } else { letters.join("\n") };
    let entry =
        |it: &Message| json!({"id": it.id, "from": it.from, "type": it.r#type, "text": text_of(it), "at": it.at});
    context.reply(&text, messages.iter().map(entry).collect())
}

fn unread(seat: &Caller) -> Result<Vec<Message>> {
    Ok(seat.workspace.engine.read(|state, _| inbox::unread(state, &seat.actor.name))?)
}

fn ids(messages: Vec<Message>) -> Vec<String> {
    messages.into_iter().map(|message| message.id).collect()
}

/// Prints first and marks afterwards, so that a message nobody saw stays unread.
fn read(context: &mut Context<'_>, seat: &Caller) -> Result<()> {
    let _alone = seat.workspace.take_turn(&format!("inbox {}", seat.actor.name))?;
    let messages = unread(seat)?;
    print(context, seat, &messages)?;
    if messages.is_empty() {
        return Ok(());
    }
    let marked = context.execute(seat, |ctx| {
        inbox::mark_read(ctx, ids(messages));
        Ok(())
    });
    if let Err(failure) = marked {
        terminal::remark(&format!("warning: these messages stay unread: {}", failure.message));
    }
    Ok(())
}

/// With a key the same messages can be asked for again, so they are marked first.
fn read_with_key(context: &mut Context<'_>, seat: &Caller) -> Result<()> {
    let receipt = context.execute(seat, |ctx| {
        inbox::mark_read(ctx, ids(inbox::unread(&ctx.state, &seat.actor.name)));
        Ok(())
    })?;
    let read = receipt.events.iter().flat_map(|event| match &event.fact {
        Fact::MessageRead { ids, .. } => ids.as_slice(),
        _ => &[],
    });
    let messages = seat.workspace.engine.read(|state, _| {
        read.filter_map(|id| inbox::message(state, inbox::entry(state, &seat.actor.name, id)?.seq)).collect::<Vec<_>>()
    })?;
    print(context, seat, &messages)
}

pub fn inbox(context: &mut Context<'_>, args: Inbox) -> Result<()> {
    let seat = context.seat(Anonymous::Ask)?;
    let (start, own) = (Instant::now(), || Scope::WrittenBy(&seat.actor.name));
    follow(&seat.workspace.engine, || {
        let is_late = args.wait.is_none_or(|wait| start.elapsed() >= wait);
        Ok(is_late || !unread(&seat)?.is_empty() || !seat.with_synced_files(own(), || unread(&seat))?.is_empty())
    })?;
    seat.with_synced_files(own(), || match (args.peek, &context.globals.key) {
        (true, _) => print(context, &seat, &unread(&seat)?),
        (false, Some(_)) => read_with_key(context, &seat),
        (false, None) => read(context, &seat),
    })
}

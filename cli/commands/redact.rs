//! `redact`: erasing a leaked secret.

use crate::app::caller::warn_about;
use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use crate::app::view::View;
use crate::output::terminal::{self, count};
use daicho_adapters::sync::secret::{MASK, Secret};
use daicho_adapters::sync::{Files, Scope};
use daicho_journal::Seq;
use daicho_projections::team::actors;
use daicho_replay::{Command, Exposure};
use serde::Serialize;

/// How many events or files are named in text. JSON has them all.
const NAMED: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// The secret; `-` reads it from standard input, which keeps it out of the shell's history
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    matching: String,
    /// Why, for the record
    #[arg(long, value_name = "TEXT", default_value = "a leaked secret")]
    reason: String,
    /// Mask it. Without this, only say where it is
    #[arg(long)]
    yes: bool,
}

fn some_of<T: ToString>(items: &[T], noun: &str) -> String {
    let named: Vec<String> = items.iter().take(NAMED).map(T::to_string).collect();
    match items.len() {
        0 => format!("no {noun}"),
        length => format!("{} ({}{})", count(length, noun), named.join(", "), if length > NAMED { ", …" } else { "" }),
    }
}

fn unmaskable(sealed: &[Seq]) -> String {
    format!(
        "it stays in an id, a path, a key or a setting of {}, which the chain itself hashes",
        some_of(sealed, "event")
    )
}

#[derive(Serialize)]
struct RedactionView {
    masked: bool,
    events: Vec<Seq>,
    files: Vec<String>,
    /// The events that hold the secret where it cannot be masked.
    sealed: Vec<Seq>,
}

impl View for RedactionView {
    fn text(&self) -> String {
        let places = format!("{} and {}", some_of(&self.events, "event"), some_of(&self.files, "file"));
        if self.masked {
            return format!("replaced the text by {MASK} in {places}");
        }
        let sealed = if self.sealed.is_empty() { String::new() } else { format!("\n{}", unmaskable(&self.sealed)) };
        format!("the text is in {places}{sealed}\nnothing was changed; to mask it, add `--yes`")
    }
}

impl RedactionView {
    /// The error for a redaction that has left the secret somewhere.
    fn incomplete(&self, code: &'static str, remainder: &str, hint: &str) -> CommandError {
        CommandError::failed(code, format!("{}, but {remainder}", self.text()), hint)
            .with_detail("events", &self.events)
            .with_detail("files", &self.files)
            .with_detail("sealed", &self.sealed)
    }
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let secret = Secret::new(&context.text(args.matching)?)?;
    let mask = &|bytes: &[u8]| secret.mask(bytes);
    let caller = context.caller(Anonymous::OperatorOverHost)?;
    let engine = &caller.workspace.engine;
    if let Err(refusal) = actors::require_operator(&caller.actor, "mask a text in the journal") {
        // Without the key, whose digest would be of the secret.
        engine.execute(Command { name: "redact", actor: caller.actor.clone(), key: None }, |_| Err(refusal))?;
    }
    let files = || Files::new(&caller.workspace, caller.team.clone());
    let holding = files().holding(mask)?;
    let view = |Exposure { maskable, sealed, .. }| RedactionView {
        masked: args.yes,
        events: maskable,
        files: holding.into_iter().collect(),
        sealed,
    };
    if !args.yes {
        return context.print(&view(engine.exposure(mask)?));
    }

    // An edit that holds the secret must be in the journal first, or it would be imported unmasked afterwards.
    caller.with_synced_files(Scope::Everything, || ());
    let view = view(engine.redact(caller.actor.clone(), mask, &args.reason)?);
    let pass = files().erase(mask);
    warn_about(&pass);
    let is_scrubbed = engine.scrub()?;
    let left = files().holding(mask)?;
    let saved_again = pass
        .events
        .iter()
        .filter_map(|event| event.content.text.as_deref())
        .any(|text| mask(text.as_bytes()).is_some());
    if !is_scrubbed {
        let hint =
            "end whatever has the journal open in a transaction, such as a paused `log`, then repeat this command";
        return Err(view.incomplete("not_scrubbed", "a reader keeps its old bytes in the database's files", hint));
    }
    if !left.is_empty() || saved_again {
        let what = format!("it is still in {}, or was saved again meanwhile", some_of(&left, "file"));
        return Err(view.incomplete("not_erased", &what, "check that they can be written, then repeat this command"));
    }
    if !view.sealed.is_empty() {
        return Err(view.incomplete("sealed", &unmaskable(&view.sealed), "treat the secret as known, and change it"));
    }
    let own = caller.workspace.machine().map(|host| host.id);
    for host in engine.machines()?.all.iter().filter(|host| Some(&host.id) != own.as_ref()) {
        terminal::warn(format!("{} may keep it in {}; run this command there too", host.name, host.folder));
    }
    context.confirm(&view)
}

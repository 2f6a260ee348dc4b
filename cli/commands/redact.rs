//! `redact`: erasing a leaked secret.

use crate::app::context::{Context, remark_on};
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use crate::output::terminal::count;
use daicho_adapters::sync::secret::{MASK, Secret};
use daicho_adapters::sync::{Files, Scope};
use daicho_journal::Seq;
use daicho_projections::roster;
use daicho_replay::{Command, Exposure};
use serde_json::json;

/// How many events or files are named in text. JSON has them all.
const NAMED: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// The secret; `-` reads it from standard input, which keeps it out of the shell's history
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    matching: String,
    /// Why, for the record
    #[arg(long, value_name = "TEXT", default_value = "a leaked secret", alias = "why")]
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

fn stays(sealed: &[Seq]) -> String {
    format!(
        "it stays in an id, a path, a key or a setting of {}, which the chain itself hashes",
        some_of(sealed, "event")
    )
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let secret = Secret::new(&context.text(args.matching)?)?;
    let mask = &|bytes: &[u8]| secret.mask(bytes);
    let seat = context.seat(Anonymous::OperatorOverHost)?;
    let engine = &seat.workspace.engine;
    if let Err(refusal) = roster::require_operator(&seat.actor, "mask a text in the journal") {
        // Without the key, whose digest would be of the secret.
        engine.execute(Command { name: "redact", actor: seat.actor.clone(), key: None }, |_| Err(refusal))?;
    }
    let files = || Files::new(&seat.workspace, seat.team.clone());
    let holding = files().holding(mask)?;
    let describe = |Exposure { maskable, sealed, .. }: &Exposure| {
        let places = format!("{} and {}", some_of(maskable, "event"), some_of(&holding, "file"));
        (places, json!({"masked": args.yes, "events": maskable, "files": holding, "sealed": sealed}))
    };
    if !args.yes {
        let exposure = engine.exposure(mask)?;
        let (places, json) = describe(&exposure);
        let sealed = if exposure.sealed.is_empty() { String::new() } else { format!("\n{}", stays(&exposure.sealed)) };
        return context
            .reply(&format!("the text is in {places}{sealed}\nnothing was changed; to mask it, add `--yes`"), json);
    }

    // An edit that holds the secret must be in the journal first, or it would be taken in unmasked afterwards.
    seat.with_synced_files(Scope::Everything, || ());
    let exposure = engine.redact(seat.actor.clone(), mask, &args.reason)?;
    let pass = files().erase(mask);
    remark_on(&pass);
    let is_scrubbed = engine.scrub()?;
    let (places, json) = describe(&exposure);
    let done = format!("replaced the text by {MASK} in {places}");
    let unfinished = |code, what: &str, hint| CommandError {
        details: ["events", "files", "sealed"].map(|key| (key, json[key].clone())).into(),
        ..CommandError::failed(code, format!("{done}, but {what}"), hint)
    };
    let left = files().holding(mask)?;
    let saved_again = pass
        .events
        .iter()
        .filter_map(|event| event.content.text.as_deref())
        .any(|text| mask(text.as_bytes()).is_some());
    if !is_scrubbed {
        let hint =
            "end whatever has the journal open in a transaction, such as a paused `log`, then repeat this command";
        return Err(unfinished("not_scrubbed", "a reader keeps its old bytes in the database's files", hint));
    }
    if !left.is_empty() || saved_again {
        let what = format!("it is still in {}, or was saved again meanwhile", some_of(&left, "file"));
        return Err(unfinished("not_erased", &what, "check that they can be written, then repeat this command"));
    }
    if !exposure.sealed.is_empty() {
        return Err(unfinished("sealed", &stays(&exposure.sealed), "treat the secret as known, and change it"));
    }
    let own = seat.workspace.host().map(|host| host.id);
    for host in engine.hosts()?.all.iter().filter(|host| Some(&host.id) != own.as_ref()) {
        crate::output::terminal::remark(&format!(
            "warning: {} may keep it in {}; run this command there too",
            host.name, host.folder
        ));
    }
    context.confirm(&done, json)
}

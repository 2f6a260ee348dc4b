//! `verify`.

use super::checkpoint::load;
use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::view::View;
use crate::output::terminal;
use daicho_journal::{Checkpoint, Departure, PublicKey, Seq};
use serde::Serialize;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// Check an export instead, which needs no workspace
    #[arg(long, value_name = "EXPORT")]
    file: Option<PathBuf>,
    /// Also check that the journal goes on from what `daicho checkpoint` printed
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Also check the checkpoint's signature: the key in hex, or a file that holds it
    #[arg(long, value_name = "K", requires = "checkpoint")]
    public_key: Option<String>,
}

#[derive(Serialize)]
struct VerifiedView {
    ok: bool,
    events: Seq,
    head: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    checkpoint: Option<MatchedCheckpoint>,
}

#[derive(Serialize)]
struct MatchedCheckpoint {
    length: Seq,
    signature_checked: bool,
    #[serde(skip)]
    is_signed: bool,
}

impl View for VerifiedView {
    fn text(&self) -> String {
        let verified = format!("verified {}; head {}", terminal::count(self.events.0 as usize, "event"), self.head);
        let Some(checkpoint) = &self.checkpoint else { return verified };
        let signature = match (checkpoint.signature_checked, checkpoint.is_signed) {
            (true, _) => ", whose signature is good",
            (false, true) => ", whose signature was not checked; give `--public-key`",
            (false, false) => "",
        };
        format!("{verified}\nup to event {} it matches the checkpoint{signature}", checkpoint.length)
    }
}

impl From<Departure> for CommandError {
    fn from(departure: Departure) -> CommandError {
        let key = "check that the key is the signer's; until then do not trust this checkpoint";
        let (code, hint) = match departure {
            Departure::OtherJournal { .. } => ("other_journal", "check that the checkpoint is this workspace's"),
            Departure::CutOff { .. } => ("cut_off", "look for the missing events in a backup or a later export"),
            Departure::Rewritten(_) => ("rewritten", "earlier checkpoints, or an export, show where it begins"),
            Departure::Unsigned => ("bad_signature", "a signed one comes from: daicho checkpoint --sign KEYFILE"),
            Departure::Forged => ("bad_signature", key),
        };
        CommandError::failed(code, departure.to_string(), hint)
    }
}

fn public_key(context: &mut Context<'_>, typed: &str) -> Result<PublicKey> {
    const SOURCE: &str = "checkpoint --new-key KEYFILE";
    if typed == "-" || context.locate(Path::new(typed)).exists() {
        return load(context, Path::new(typed), "public key", SOURCE);
    }
    typed.parse().map_err(|cause| {
        let message = format!("{:?} names no file, and is no public key: {cause}", terminal::brief(typed, 24));
        CommandError::input("bad_key", message, format!("a public key comes from: daicho {SOURCE}"))
    })
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let sources = [args.file.as_deref(), args.checkpoint.as_deref(), args.public_key.as_deref().map(Path::new)];
    if sources.iter().filter(|source| **source == Some(Path::new("-"))).count() > 1 {
        return Err(CommandError::input("stdin_twice", "`-` is given twice", "only one of them can be standard input"));
    }
    let earlier: Option<Checkpoint> =
        args.checkpoint.map(|path| load(context, &path, "checkpoint", "checkpoint")).transpose()?;
    if let (Some(earlier), Some(key)) = (&earlier, &args.public_key) {
        earlier.check_signature(&public_key(context, key)?)?;
    }
    let length = earlier.as_ref().map(|earlier| earlier.head.seq);
    let proof = match args.file {
        Some(file) => daicho_replay::verify_export(&mut context.reader(&file)?, length)?,
        None => {
            let workspace = context.workspace()?;
            let proof = workspace.engine.verify(length)?;
            if let Some(loss) = daicho_adapters::sync::lost_events(&workspace)? {
                terminal::warn(format!("{loss}; {}", super::doctor::AFTER_A_LOSS));
            }
            proof
        }
    };
    if let Some(earlier) = &earlier {
        earlier.compare(&proof)?;
    }
    let checkpoint = earlier.map(|earlier| MatchedCheckpoint {
        length: earlier.head.seq,
        signature_checked: args.public_key.is_some(),
        is_signed: earlier.is_signed(),
    });
    context.print(&VerifiedView { ok: true, events: proof.head.seq, head: proof.head.hash, checkpoint })
}

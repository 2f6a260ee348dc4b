//! `verify` and `checkpoint`.

use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::output::terminal;
use daicho_journal::{Checkpoint, Departure, PublicKey, SecretKey};
use serde_json::json;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

#[derive(clap::Args)]
pub struct Verify {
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

#[derive(clap::Args)]
pub struct Make {
    /// Sign it with the secret key in this file
    #[arg(long, value_name = "KEYFILE")]
    sign: Option<PathBuf>,
    /// Instead write a new secret key to this file, outside the workspace, and print its public key
    #[arg(long, value_name = "KEYFILE", conflicts_with = "sign")]
    new_key: Option<PathBuf>,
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

/// `source` is the command that makes such a file.
fn load<T: FromStr<Err = String>>(context: &mut Context<'_>, path: &Path, what: &str, source: &str) -> Result<T> {
    context.read_file(path)?.parse().map_err(|cause| {
        let message = format!("{} is no {what}: {cause}", path.display());
        CommandError::input("bad_file", message, format!("a {what} comes from: daicho {source}"))
    })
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

pub fn verify(context: &mut Context<'_>, args: Verify) -> Result<()> {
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
                terminal::remark(&format!("warning: {loss}; {}", super::doctor::AFTER_A_LOSS));
            }
            proof
        }
    };
    let head = &proof.head;
    let mut text = format!("verified {}; head {}", terminal::count(head.seq.0 as usize, "event"), head.hash);
    let mut json = json!({"ok": true, "events": head.seq, "head": head.hash});
    if let Some(earlier) = earlier {
        earlier.compare(&proof)?;
        let signature = match (args.public_key.is_some(), earlier.is_signed()) {
            (true, _) => ", whose signature is good",
            (false, true) => ", whose signature was not checked; give `--public-key`",
            (false, false) => "",
        };
        text += &format!("\nup to event {} it matches the checkpoint{signature}", earlier.head.seq);
        json["checkpoint"] = json!({"length": earlier.head.seq, "signature_checked": args.public_key.is_some()});
    }
    context.reply(&text, json)
}

fn new_key(context: &mut Context<'_>, path: &Path) -> Result<()> {
    let unusable = |cause: String| {
        let hint = "name a new file in a folder of your own, outside the workspace";
        CommandError::input("bad_key_file", format!("{}: {cause}", path.display()), hint)
    };
    let absolute = std::path::absolute(path).map_err(|error| unusable(error.to_string()))?;
    let folder = absolute.parent().unwrap_or(&absolute).canonicalize().map_err(|error| unusable(error.to_string()))?;
    if folder.ancestors().any(daicho_adapters::Workspace::exists) {
        return Err(unusable("it is inside a workspace, where every agent reads".into()));
    }
    let key = SecretKey::generate()?;
    let created = File::options().write(true).create_new(true).mode(0o600).open(path);
    let mut file = created.map_err(|error| unusable(error.to_string()))?;
    file.write_all(key.reveal().as_bytes())?;
    file.sync_all()?;
    let public = key.public().to_string();
    context.reply(&public, json!({"public_key": public}))
}

pub fn checkpoint(context: &mut Context<'_>, args: Make) -> Result<()> {
    if let Some(path) = args.new_key {
        return new_key(context, &path);
    }
    let key: Option<SecretKey> =
        args.sign.map(|path| load(context, &path, "secret key", "checkpoint --new-key KEYFILE")).transpose()?;
    let mut checkpoint = Checkpoint::of(&context.workspace()?.engine.verify(None)?);
    key.iter().for_each(|key| checkpoint.sign(key));
    let (text, head) = (checkpoint.to_string(), &checkpoint.head);
    let public_key = key.map(|key| key.public().to_string());
    let json = json!({"journal": checkpoint.journal, "length": head.seq, "head": head.hash, "public_key": public_key, "text": text});
    context.reply(text.trim_end(), json)
}

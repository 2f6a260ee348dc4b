//! `verify`.

use super::checkpoint::load;
use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::soundness;
use crate::app::views::verified::{MatchedCheckpoint, VerifiedView};
use crate::output::terminal;
use daicho_adapters::anchors::Loss;
use daicho_journal::{Checkpoint, PublicKey};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// Check an export instead, which needs no workspace
    #[arg(long, value_name = "EXPORT")]
    file: Option<PathBuf>,
    /// Also check the journal against a file that `daicho checkpoint` printed
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Also check the checkpoint's signature: the key in hex, or a file that holds it
    #[arg(long, value_name = "K", requires = "checkpoint")]
    public_key: Option<String>,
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
    let (proof, workspace) = match args.file {
        Some(file) => (daicho_replay::verify_export(&mut context.reader(&file)?, length)?, None),
        None => context.workspace().and_then(|workspace| Ok((workspace.engine.verify(length)?, Some(workspace))))?,
    };
    if let Some(earlier) = &earlier {
        earlier.compare(&proof)?;
    }
    let anchored = workspace.map(|workspace| soundness::require_whole(&workspace, &proof)).transpose()?;
    soundness::require_none(Loss::warned_of(&proof))?;
    let checkpoint = earlier.map(|earlier| MatchedCheckpoint {
        length: earlier.head.seq,
        signature_checked: args.public_key.is_some(),
        is_signed: earlier.is_signed(),
    });
    context.print(&VerifiedView { ok: true, events: proof.head.seq, head: proof.head.hash, anchored, checkpoint })
}

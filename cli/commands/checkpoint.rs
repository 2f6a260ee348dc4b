//! `checkpoint`.

use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::soundness;
use crate::app::view::View;
use daicho_journal::{Checkpoint, SecretKey, Seq};
use serde::Serialize;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

#[derive(clap::Args)]
pub struct Args {
    /// Sign it with the secret key in this file
    #[arg(long, value_name = "KEYFILE")]
    sign: Option<PathBuf>,
    /// Instead write a new secret key to this file, outside the workspace, and print its public key
    #[arg(long, value_name = "KEYFILE", conflicts_with = "sign")]
    new_key: Option<PathBuf>,
}

#[derive(Serialize)]
struct CheckpointView {
    journal: String,
    length: Seq,
    head: String,
    public_key: Option<String>,
    text: String,
}

impl View for CheckpointView {
    fn text(&self) -> String {
        self.text.trim_end().into()
    }
}

#[derive(Serialize)]
struct NewKeyView {
    public_key: String,
}

impl View for NewKeyView {
    fn text(&self) -> String {
        self.public_key.clone()
    }
}

/// Reads a checkpoint or a key. `source` is the command that makes such a file.
pub fn load<T: FromStr<Err = String>>(context: &mut Context<'_>, path: &Path, what: &str, source: &str) -> Result<T> {
    context.read_file(path)?.parse().map_err(|cause| {
        let message = format!("{} is no {what}: {cause}", path.display());
        CommandError::input("bad_file", message, format!("a {what} comes from: daicho {source}"))
    })
}

fn new_key(path: &Path) -> Result<NewKeyView> {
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
    Ok(NewKeyView { public_key: key.public().to_string() })
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    if let Some(path) = args.new_key {
        return context.print(&new_key(&path)?);
    }
    let key: Option<SecretKey> =
        args.sign.map(|path| load(context, &path, "secret key", "checkpoint --new-key KEYFILE")).transpose()?;
    let mut checkpoint = Checkpoint::of(&soundness::verify(&context.workspace()?)?);
    key.iter().for_each(|key| checkpoint.sign(key));
    context.print(&CheckpointView {
        text: checkpoint.to_string(),
        journal: checkpoint.journal,
        length: checkpoint.head.seq,
        head: checkpoint.head.hash,
        public_key: key.map(|key| key.public().to_string()),
    })
}

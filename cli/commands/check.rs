//! `check`.

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, Result};
use daicho_adapters::dialects::check::{self, Remark};
use daicho_adapters::sys::limits;
use daicho_journal::Level;
use serde_json::json;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// Count warnings as errors
    #[arg(long)]
    strict: bool,
    /// The files to validate
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

fn remarks(context: &Context<'_>, path: &Path, strict: bool) -> Result<Vec<Remark>> {
    let unreadable = |error| CommandError::input("unreadable_file", format!("{}: {error}", path.display()), "");
    let bytes = limits::read(context.reader(path)?, limits::FILE).map_err(unreadable)?;
    Ok(check::check(data::CATALOG, &context.locate(path), &bytes, strict)?)
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let (mut lines, mut entries, mut failed) = (Vec::new(), Vec::new(), false);
    for path in &args.files {
        // One file that cannot be read does not keep the others from being checked.
        let unreadable = |failure: CommandError| {
            vec![Remark { rule: "file-unreadable".into(), severity: Level::Error, line: 1, message: failure.message }]
        };
        let (remarks, name) = (remarks(context, path, args.strict).unwrap_or_else(unreadable), path.display());
        failed |= remarks.iter().any(|remark| remark.severity == Level::Error);
        lines.extend(
            remarks.iter().map(|it| format!("{name}:{}: {} ({}): {}", it.line, it.severity, it.rule, it.message)),
        );
        lines.extend(remarks.is_empty().then(|| format!("{name}: ok")));
        entries.push(json!({"path": name.to_string(), "findings": remarks}));
    }
    context.reply(&lines.join("\n"), entries.into())?;
    if failed { Err(CommandError::silent(crate::app::error::ErrorKind::Failed)) } else { Ok(()) }
}

//! `check`.

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, ErrorKind, Result};
use crate::app::view::View;
use crate::output::terminal::lines;
use daicho_adapters::dialects::check::{self, Remark};
use daicho_adapters::sys::limits;
use daicho_journal::Level;
use serde::Serialize;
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

#[derive(Serialize)]
struct CheckedFile {
    path: String,
    findings: Vec<Remark>,
}

impl View for Vec<CheckedFile> {
    fn text(&self) -> String {
        lines(self.iter().map(|CheckedFile { path, findings }| {
            let line = |it: &Remark| format!("{path}:{}: {} ({}): {}", it.line, it.severity, it.rule, it.message);
            if findings.is_empty() { format!("{path}: ok") } else { lines(findings.iter().map(line)) }
        }))
    }
}

fn findings(context: &Context<'_>, path: &Path, strict: bool) -> Result<Vec<Remark>> {
    let unreadable = |error| CommandError::input("unreadable_file", format!("{}: {error}", path.display()), "");
    let bytes = limits::read(context.reader(path)?, limits::FILE).map_err(unreadable)?;
    Ok(check::check(data::CATALOG, &context.locate(path), &bytes, strict)?)
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    // One file that cannot be read does not keep the others from being checked.
    let unreadable = |failure: CommandError| {
        vec![Remark { rule: "file-unreadable".into(), severity: Level::Error, line: 1, message: failure.message }]
    };
    let check = |path: &PathBuf| CheckedFile {
        path: path.display().to_string(),
        findings: findings(context, path, args.strict).unwrap_or_else(unreadable),
    };
    let files: Vec<CheckedFile> = args.files.iter().map(check).collect();
    context.print(&files)?;
    let failed = files.iter().flat_map(|file| &file.findings).any(|finding| finding.severity == Level::Error);
    if failed { Err(CommandError::silent(ErrorKind::Failed)) } else { Ok(()) }
}

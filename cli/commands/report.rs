//! `report`: the audit page as one file, with the answers that a server would give embedded in it.

use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::output::terminal::{self, count};
use crate::web::board::Excerpt;
use crate::web::overview::{self, Replayed};
use crate::web::{self, events};
use daicho_journal::Seq;
use daicho_replay::{Engine, History};
use serde_json::{Map, Value, json};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

/// How many of the latest runs, plans, tasks and warnings have their story in the file.
const STORIES: usize = 300;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write it; `-` is standard output
    #[arg(long, value_name = "FILE")]
    html: PathBuf,
    /// How many of the latest events it holds
    #[arg(long, value_name = "N", default_value_t = 5000, value_parser = clap::value_parser!(u64).range(1..))]
    last: u64,
}

/// The stories that begin among `rows`, by id.
fn stories(engine: &Engine, rows: &[Value]) -> Map<String, Value> {
    let begun = rows.iter().rev().filter_map(|row| {
        let (noun, _) = ["run.opened", "run.implied", "plan.submitted", "task.created", "warning.raised"]
            .into_iter()
            .find(|kind| row["kind"] == *kind)?
            .split_once('.')?;
        row["envelope"]["data"][noun].as_str()
    });
    let tell =
        |id: &str| events::story(engine, id).unwrap_or_else(|failure| crate::app::view::to_json(&failure.view()));
    begun.take(STORIES).map(|id| (id.to_owned(), tell(id))).collect()
}

/// Replaces the file whole. A temporary file is its owner's alone, as the journal is.
fn write(path: &Path, html: &str) -> io::Result<()> {
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let is_page = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("html") || ending == "htm")
        || std::fs::File::open(path).and_then(|file| io::read_to_string(file.take(15))).is_ok_and(|start| {
            "<!doctype html>".starts_with(&start.to_lowercase()) && !path.to_string_lossy().contains("journal.db")
        });
    if path.exists() && !is_page {
        return Err(io::Error::other("it exists and is no web page, so it is left alone"));
    }
    let mut file = tempfile::NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))?;
    file.write_all(html.as_bytes())?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let workspace = context.workspace()?;
    let (engine, head) = (&workspace.engine, workspace.engine.head()?);
    let (proof, low) = (overview::proof(&workspace), Seq(head.0.saturating_sub(args.last)));
    let (history, failure) = History::until(engine, head);
    let replayed = Replayed { reached: history.reached, failure: failure.map(|error| error.to_string()) };
    let rows = events::between(engine, low, head)?;
    let embedded = json!({
        "overview": overview::of(&workspace, head, proof.clone(), replayed),
        "floor": low,
        "board": Excerpt::of(&history, low.next(), head).to_json(engine)?,
        "stories": stories(engine, &rows),
        "events": rows,
    });
    let html = web::document(Some(&embedded))?.html;
    if proof["ok"] != true {
        terminal::remark("warning: the journal does not verify, and the page says so; see `daicho verify`");
    }
    if args.html == Path::new("-") {
        return Ok(context.out.write_all(html.as_bytes()).and_then(|()| context.out.flush())?);
    }
    let path = args.html.display();
    write(&args.html, &html).map_err(|error| {
        let hint = "name a file in a folder that exists and can be written, or `-` for standard output";
        CommandError::failed("io", format!("{path} cannot be written: {error}"), hint)
    })?;
    let held = count(rows.len(), "event");
    let text = match low.0 {
        0 => format!("wrote {path}, with all {held}"),
        _ => format!("wrote {path}, with the latest {held} of {head}; `--last N` sets how many"),
    };
    context.reply(&text, json!({"path": path.to_string(), "events": rows.len(), "head": head, "verified": proof["ok"]}))
}

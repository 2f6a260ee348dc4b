//! `why`.

mod origin;

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::view::View;
use crate::app::views::obligation::Reader;
use crate::app::views::story::{Stories, StoryView, WaitView};
use crate::app::views::usage::UsageView;
use crate::output::colour::{Styler, Tone};
use crate::output::terminal::{indent, lines, table};
use crate::output::times;
use crate::output::trail::Trail;
use daicho_journal::{Fact, Record, Seq, Team};
use daicho_projections::code::settings;
use origin::OriginView;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeSet;

#[derive(clap::Args)]
pub struct Args {
    /// A run, task, plan, review, question or warning, the path of a playbook, a commit, or FILE:LINE
    id: String,
    /// The revision that FILE:LINE is of [default: the file as checked out, else the runs' branches]
    #[arg(long)]
    rev: Option<String>,
}

#[derive(Serialize)]
struct WhyView<'a> {
    #[serde(flatten)]
    story: StoryView,
    /// Whole envelopes, as `log --json` prints them.
    events: Vec<Value>,
    /// The events with results that no check ran on.
    unchecked: BTreeSet<Seq>,
    /// How a commit or a line led to this task.
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<OriginView>,
    #[serde(skip)]
    team: &'a Team,
    #[serde(skip)]
    reader: Reader,
}

impl View for WhyView<'_> {
    fn text(&self) -> String {
        self.styled(Styler::default())
    }

    fn styled(&self, styler: Styler) -> String {
        let StoryView { id, status, waits, obstacles, owed, usage, records } = &self.story;
        let mut trail = Trail::new(self.team, records.last().map(|record| record.seq).unwrap_or_default(), styler);
        let mut parts = Vec::from_iter(self.origin.as_ref().map(|origin| styler.paint(Tone::Plain, &origin.text())));
        parts.extend([styler.paint(Tone::Strong, &format!("{id} is {status}")), String::new()]);
        parts.extend(records.iter().map(|record| {
            let line = trail.line(record).unwrap_or_else(|error| styler.paint(Tone::Bad, &error.to_string()));
            if self.unchecked.contains(&record.seq) { line + " (unchecked)" } else { line }
        }));
        let row = |wait: &WaitView| {
            let span = times::duration(wait.seconds) + if wait.until.is_none() { " so far" } else { "" };
            [wait.agent.to_string(), wait.subject.clone(), span]
        };
        let owed = owed.iter().map(|owed| format!("{} is to {}", owed.agent, owed.line(self.reader)));
        let sections = [
            ("waited on", table(&Vec::from_iter(waits.iter().map(row)))),
            ("tokens", if usage.is_empty() { String::new() } else { UsageView::table("FOR", usage) }),
            ("now", lines(obstacles.iter().cloned().chain(owed))),
        ];
        for (title, body) in sections.iter().filter(|(_, body)| !body.is_empty()) {
            parts.push(format!(
                "\n{}\n{}",
                styler.paint(Tone::Strong, title),
                styler.paint(Tone::Plain, &indent(body))
            ));
        }
        parts.join("\n")
    }
}

/// The results without a snapshot, but for those that are about to get one. `checks_on` is when checks were turned on.
fn unchecked(records: &[Record], checks_on: Option<Seq>) -> BTreeSet<Seq> {
    let mut found = BTreeSet::new();
    for event in records.iter().filter_map(|record| record.event().ok()) {
        match event.fact {
            Fact::ResultReported { .. } if checks_on.is_none_or(|since| event.seq < since) => {
                found.insert(event.seq);
            }
            Fact::ChangeReported { result, .. } => {
                found.remove(&result);
            }
            _ => {}
        }
    }
    found
}

fn envelope(record: &Record) -> Result<Value> {
    Ok(serde_json::from_str(&record.to_line()?).map_err(std::io::Error::from)?)
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let caller = context.read_only()?;
    caller.sync_files_and_tokens();
    let origin = origin::find(context, &caller, &args.id, args.rev.as_deref())?;
    let id = origin.as_ref().map_or(args.id.as_str(), |origin| origin.task.as_str());
    let story = Stories::new(&caller.workspace.engine, &caller.team)?.of(id)?;
    let unchecked = unchecked(&story.records, caller.read(settings::versions)?.map(|versions| versions.since));
    let events = story.records.iter().map(envelope).collect::<Result<_>>()?;
    context.print(&WhyView { story, events, unchecked, origin, team: &caller.team, reader: Reader::of(&caller) })
}

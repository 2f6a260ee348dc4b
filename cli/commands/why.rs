//! `why`.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::view::View;
use crate::app::views::obligation::Reader;
use crate::app::views::story::{StoryView, WaitView};
use crate::output::colour::{Styler, Tone};
use crate::output::terminal::{indent, lines, table};
use crate::output::times;
use crate::output::trail::Trail;
use daicho_journal::{Record, Team};
use serde::Serialize;
use serde_json::Value;

#[derive(clap::Args)]
pub struct Args {
    /// A run, task, plan, review or warning, or the path of a playbook
    id: String,
}

#[derive(Serialize)]
struct WhyView<'a> {
    #[serde(flatten)]
    story: StoryView,
    /// Whole envelopes, as `log --json` prints them.
    events: Vec<Value>,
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
        let StoryView { id, status, waits, obstacles, owed, records } = &self.story;
        let mut trail = Trail::new(self.team, records.last().map(|record| record.seq).unwrap_or_default(), styler);
        let mut parts = vec![styler.paint(Tone::Strong, &format!("{id} is {status}")), String::new()];
        parts.extend(
            records
                .iter()
                .map(|record| trail.line(record).unwrap_or_else(|error| styler.paint(Tone::Bad, &error.to_string()))),
        );
        let row = |wait: &WaitView| {
            let span = times::duration(wait.seconds) + if wait.until.is_none() { " so far" } else { "" };
            [wait.agent.to_string(), wait.subject.clone(), span]
        };
        let owed = owed.iter().map(|owed| format!("{} is to {}", owed.agent, owed.line(self.reader)));
        let sections = [
            ("waited on", table(&Vec::from_iter(waits.iter().map(row)))),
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

fn envelope(record: &Record) -> Result<Value> {
    Ok(serde_json::from_str(&record.to_line()?).map_err(std::io::Error::from)?)
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let caller = context.read_only()?;
    caller.sync_files();
    let story = StoryView::of(&caller.workspace.engine, &caller.team, &args.id)?;
    let events = story.records.iter().map(envelope).collect::<Result<_>>()?;
    context.print(&WhyView { story, events, team: &caller.team, reader: Reader::of(&caller) })
}

//! `evidence run`.

use crate::app::context::Context;
use crate::app::error::{CommandError, ErrorKind, Result};
use crate::app::identity::Anonymous;
use crate::app::input::seconds;
use crate::app::view::View;
use crate::app::views::outcome::OutcomeView;
use crate::output::terminal::{indent, lines};
use daicho_adapters::dialects::playbook::{self, Located};
use daicho_journal::{Event, EvidenceKind, Fact};
use daicho_projections::UsedKey;
use daicho_projections::review::{self, CheckRequest};
use daicho_replay::Command;
use serde::Serialize;
use std::time::Duration;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Run a command as evidence in a playbook's review. It exits 1 if the evidence fails
    Run {
        /// The number of a done_when item, or summary
        #[arg(long, value_name = "N|summary", value_parser = item)]
        item: u32,
        /// What the command shows
        #[arg(long, value_name = "exists|syntax|run|edge|content", value_parser = str::parse::<EvidenceKind>)]
        kind: Option<EvidenceKind>,
        /// From the round's brief
        #[arg(long)]
        token: Option<String>,
        /// The exit status that counts as passing
        #[arg(long, value_name = "N", default_value_t = 0)]
        expect_exit: u8,
        /// If the command passes, it replaces the failed evidence of this item and kind; give the reason
        #[arg(long, value_name = "WHY", allow_hyphen_values = true)]
        replaces_failed: Option<String>,
        /// End the command after this long
        #[arg(long, value_name = "SECS", default_value = "600", value_parser = seconds)]
        timeout: Duration,
        /// The command to run and record
        #[arg(last = true, required = true, value_name = "CMD")]
        command: Vec<String>,
    },
}

/// 0 stands for the summary.
fn item(text: &str) -> std::result::Result<u32, &'static str> {
    if text == "summary" {
        Ok(0)
    } else {
        text.parse().ok().filter(|number| *number > 0).ok_or("give a number from 1, or summary")
    }
}

#[derive(Serialize)]
struct EvidenceView<'a> {
    #[serde(flatten)]
    outcome: OutcomeView,
    #[serde(flatten)]
    result: Option<EvidenceResult<'a>>,
}

#[derive(Serialize)]
struct EvidenceResult<'a> {
    passed: bool,
    exit: Option<i32>,
    timed_out: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stdout: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stderr: Option<&'a str>,
    #[serde(skip)]
    changed_files: &'a [String],
}

impl EvidenceResult<'_> {
    fn of(event: &Event) -> Option<EvidenceResult<'_>> {
        let Fact::EvidenceRecorded { passed, exit, timed_out, .. } = event.fact else { return None };
        let (stdout, stderr) = (event.content.field("stdout"), event.content.field("stderr"));
        Some(EvidenceResult { passed, exit, timed_out, stdout, stderr, changed_files: &event.content.comments })
    }
}

impl View for EvidenceView<'_> {
    fn text(&self) -> String {
        let Some(result) = &self.result else { return self.outcome.text() };
        let warning = |path| format!("warning: the command changed {path}, so this round cannot pass");
        let output = [result.stdout, result.stderr].into_iter().flatten().filter(|text| !text.is_empty());
        lines(result.changed_files.iter().map(warning).chain(output.map(indent)).chain([self.outcome.text()]))
    }
}

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    let Action::Run { item, kind, token, expect_exit, replaces_failed, timeout, command } = action;
    let item = Some(item).filter(|number| *number > 0);
    let request = CheckRequest { token, item, kind, expected: expect_exit.into(), replaces_failed };
    let caller = context.caller(Anonymous::Ask)?;
    let engine = &caller.workspace.engine;
    let is_repeat = |key: &String| engine.read(|state, _| UsedKey::find(state, &caller.actor.name, key).is_some());
    let receipt = if context.globals.key.as_ref().map(is_repeat).transpose()? == Some(true) {
        context.execute(&caller, |_| Ok(()))?
    } else {
        // Nothing is run for a caller who would be refused.
        let (mut path, mut opened) = Default::default();
        engine.execute(Command { name: &context.spelling.name, actor: caller.actor.clone(), key: None }, |ctx| {
            let playbook = review::admit_evidence(ctx, &request)?;
            (path, opened) = (playbook.path, playbook.opened.at);
            Ok(())
        })?;
        let located = Located { top: Located::checkout(&caller.workspace, context.start())?, path };
        let run = playbook::run_check(&command, &located.top, context.start(), timeout, opened, || {
            located.survey(&caller.team, None)
        })?;
        context.execute(&caller, |ctx| review::record_evidence(ctx, &request, run))?
    };
    let result = receipt.events.iter().find_map(EvidenceResult::of);
    let failed = result.as_ref().is_some_and(|result| !result.passed);
    context.print(&EvidenceView { outcome: OutcomeView::announce(&caller, &receipt), result })?;
    if failed { Err(CommandError::silent(ErrorKind::Failed)) } else { Ok(()) }
}

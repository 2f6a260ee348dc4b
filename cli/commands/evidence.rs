//! `evidence run`.

use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use crate::app::outcome;
use crate::output::terminal;
use daicho_adapters::dialects::playbook::{self, Located};
use daicho_journal::{EvidenceKind, Fact};
use daicho_projections::{UsedKey, playbooks};
use daicho_replay::Command;
use serde_json::json;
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
        /// End the command after this long
        #[arg(long, value_name = "SECS", default_value = "600", value_parser = super::messages::seconds)]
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

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    let Action::Run { item, kind, token, expect_exit, timeout, command } = action;
    let (item, token, seat) =
        (Some(item).filter(|number| *number > 0), token.as_deref(), context.seat(Anonymous::Ask)?);
    let engine = &seat.workspace.engine;
    let is_repeat = |key: &String| engine.read(|state, _| UsedKey::find(state, &seat.actor.name, key).is_some());
    let receipt = if context.globals.key.as_ref().map(is_repeat).transpose()? == Some(true) {
        context.execute(&seat, |_| Ok(()))?
    } else {
        // Nothing is run for a caller who would be refused.
        let (mut path, mut opened) = Default::default();
        engine.execute(Command { name: &context.spelling.name, actor: seat.actor.clone(), key: None }, |ctx| {
            let round = playbooks::admit(ctx, token)?;
            (path, opened) = (round.playbook.clone(), round.opened.at);
            round.require_item(item)
        })?;
        let located = Located { top: Located::checkout(&seat.workspace, context.start())?, path };
        let trial =
            playbook::run_trial(&command, context.start(), timeout, opened, || located.survey(&seat.team, None))?;
        context.execute(&seat, |ctx| playbooks::record_evidence(ctx, token, item, kind, expect_exit.into(), trial))?
    };
    let (line, mut json) = outcome::describe(&seat, &receipt);
    let (mut lines, mut failed) = (Vec::new(), false);
    for event in &receipt.events {
        let Fact::EvidenceRecorded { passed, exit, timed_out, .. } = &event.fact else { continue };
        (json["passed"], json["exit"], json["timed_out"], failed) =
            (json!(passed), json!(exit), json!(timed_out), !passed);
        lines.extend(
            event
                .content
                .comments
                .iter()
                .map(|path| format!("warning: the command changed {path}, so this round cannot pass")),
        );
        for (stream, text) in &event.content.fields {
            json[stream] = json!(text);
            lines.extend((!text.is_empty()).then(|| terminal::indent(text)));
        }
    }
    lines.push(line);
    context.reply(&lines.join("\n"), json)?;
    if failed { Err(CommandError::silent(crate::app::error::ErrorKind::Failed)) } else { Ok(()) }
}

//! `task report`.

use super::{find, snapshot};
use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::identity::Anonymous;
use crate::output::terminal;
use daicho_adapters::dialects::{self, tanebi, words};
use daicho_adapters::sync::Scope;
use daicho_journal::{Content, Outcome, Pace, Quality, Role};
use daicho_projections::intake::TaskRef;
use daicho_projections::personas::grades::FAILURE_REASON;
use daicho_projections::work::results::{Grade, Report};
use daicho_projections::{ErrorCode, Rejection, personas, review};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The task's id
    task: String,
    /// What was done, or what went wrong
    #[arg(allow_hyphen_values = true, required_unless_present_any = ["summary", "file"])]
    text: Option<String>,
    /// The same as TEXT
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = ["text", "file"])]
    summary: Option<String>,
    /// Read the report from a file: prose, Markdown with front matter, or YAML in the form of a report file
    #[arg(long, conflicts_with = "text")]
    file: Option<PathBuf>,
    /// How it ended [default: what the file says, else done]
    #[arg(long, value_name = "done|failed|blocked", value_parser = |word: &str| words::outcome(word).flatten().ok_or("say done, failed or blocked"))]
    status: Option<Outcome>,
    /// Confirm that the task needed no file changes. With checks on, an empty change is otherwise refused
    #[arg(long)]
    no_changes: bool,
    /// A file that was written; may be repeated
    #[arg(long, value_name = "PATH")]
    output: Vec<String>,
    /// Your own grade, which counts only until a check or a reviewer has judged the result
    #[arg(long, value_name = "GREEN|YELLOW|RED", value_parser = |word: &str| tanebi::quality(word).ok_or("say GREEN, YELLOW or RED"))]
    quality: Option<Quality>,
    /// How long it took [default: by the journal's times]
    #[arg(long, value_name = "short|medium|long", value_parser = |word: &str| tanebi::pace(word).ok_or("say short, medium or long"))]
    duration: Option<Pace>,
    /// The work's domain [default: the task's]
    #[arg(long)]
    domain: Option<String>,
    /// The persona to credit [default: your own]
    #[arg(long)]
    persona: Option<String>,
    /// Why it failed, for the persona's anti-patterns [default: the text's first line]
    #[arg(long, value_name = "TEXT")]
    failure_reason: Option<String>,
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let text = match &args.file {
        Some(file) => context.read_file(file)?,
        None => context.optional_text(args.text.or(args.summary))?.unwrap_or_default(),
    };
    let plain = Report {
        outcome: Outcome::Done,
        content: Content::text(&text),
        outputs: Vec::new(),
        digest: None,
        original_at: None,
        grade: Grade::default(),
    };
    let graded = || {
        let (report, findings) = tanebi::read_report(&text)?;
        findings.iter().for_each(|it| terminal::warn(format!("line {}: {}", it.line, it.cause)));
        Some(report)
    };
    let caller = context.caller(Anonymous::Ask)?;
    let is_own = caller.team.agent(&caller.actor.name).is_none_or(|agent| agent.role != Role::Reviewer);
    let (mut report, named) = match args.file.as_ref().map(|_| graded()) {
        None => (plain, TaskRef::default()),
        Some(Some(report)) => (report, TaskRef::default()),
        Some(None) => dialects::read_report(&text, args.status, is_own).map(|file| (file.report, file.task))?,
    };
    let Grade { persona, status, quality, duration, domain } = report.grade;
    report.grade = Grade {
        persona: None,
        status: status.filter(|_| args.status.is_none()),
        quality: args.quality.or(quality),
        duration: args.duration.or(duration),
        domain: args.domain.or(domain),
    };
    report.content.fields.splice(..0, args.failure_reason.map(|reason| (FAILURE_REASON.into(), reason)));
    let persona = args.persona.or(persona.map(|id| id.to_string()));
    report.outcome = args.status.unwrap_or(report.outcome);
    report.outputs.extend(args.output);
    let snapshot = (report.outcome == Outcome::Done)
        .then(|| snapshot::take(&caller, &args.task, args.no_changes))
        .transpose()?
        .flatten();
    context.perform(&caller, Scope::Work, |ctx| {
        report.grade.persona = persona.map(|typed| personas::find(&ctx.state, &typed)).transpose()?.map(|it| it.id);
        let task = find(ctx, &args.task)?;
        if let Some(other) = named.name.filter(|name| name.as_str() != task.id.name()) {
            let message = format!("the report is about {other}, and the command about {}", task.id);
            return Err(Rejection::invalid(
                ErrorCode::Contradiction,
                message,
                "give the right file, or correct its `task_id`",
            ));
        }
        review::report(ctx, &task, report)?;
        snapshot.map_or(Ok(()), |snapshot| snapshot.record(ctx, &task))
    })
}

//! `playbook …`.

use crate::app::context::{Caller, Context};
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use crate::app::outcome;
use crate::output::terminal;
use daicho_adapters::dialects::playbook::{self, Located, Playbook};
use daicho_adapters::dialects::words;
use daicho_adapters::sync::Scope;
use daicho_journal::{Fact, Verdict, random_id};
use daicho_projections::DecisionContext;
use daicho_projections::playbooks::{self, Judgement, Objection};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Print a playbook's goal and phases. It needs no workspace
    Show {
        /// The playbook
        file: PathBuf,
    },
    /// Open a round of review, and print the reviewer's brief
    Review {
        /// The playbook
        file: PathBuf,
        /// Who reviews it [default: playbook_reviewer, else the team's reviewer]
        #[arg(long, value_name = "AGENT")]
        reviewer: Option<String>,
    },
    /// Give the verdict, by flags or as a PASS or FAIL document
    Verdict(VerdictArgs),
    /// Move a playbook that has passed to the archive
    Archive {
        /// The playbook
        file: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct VerdictArgs {
    /// The playbook
    file: PathBuf,
    /// The verdict, unless --document gives it
    #[arg(value_name = "pass|fail", required_unless_present = "document", value_parser = |word: &str| words::verdict(word).ok_or("say pass or fail"))]
    verdict: Option<Verdict>,
    /// From the round's brief
    #[arg(long)]
    token: Option<String>,
    /// Read the verdict from this document
    #[arg(long, value_name = "FILE", conflicts_with_all = ["verdict", "item"])]
    document: Option<PathBuf>,
    /// An item that is code work; may be repeated [default: those with syntax, run or edge evidence]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    code: Vec<u32>,
    /// An item that is not; may be repeated [default: those with only exists or content evidence]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    not_code: Vec<u32>,
    /// A failed item: its number, its text, or summary. Give it and the next three once for each
    #[arg(long, value_name = "N")]
    item: Vec<String>,
    /// Why an item failed; one for each --item
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Vec<String>,
    /// The subtask to do again; one for each --item
    #[arg(long, value_name = "ID")]
    related_subtask: Vec<String>,
    /// How to mend it; one for each --item
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    fix_hint: Vec<String>,
}

fn describe(playbook: &Playbook) -> Value {
    let subtask = |it: &playbook::Subtask| json!({"id": it.id, "checked": it.checked, "text": it.text, "executor": it.executor, "coding": it.coding});
    let phase = |it: &playbook::Phase| json!({"id": it.id, "status": it.status, "subtasks": it.subtasks.iter().map(subtask).collect::<Value>()});
    let phases: Value = playbook.phases.iter().map(phase).collect();
    json!({"summary": playbook.summary, "done_when": playbook.done_when, "reviewed": playbook.reviewed, "phases": phases})
}

fn show(context: &mut Context<'_>, file: &Path) -> Result<()> {
    let playbook = Playbook::read(&context.read_file(file)?);
    if playbook.done_when.is_empty() && playbook.phases.is_empty() {
        return Err(CommandError::input(
            "not_a_playbook",
            format!("{} has no goal and no phase", file.display()),
            "a playbook has `## goal` and `## phases`",
        ));
    }
    let mut lines = vec![format!("goal: {}", playbook.summary.as_deref().unwrap_or("-"))];
    lines.extend(playbook.done_when.iter().zip(1..).map(|(item, number)| format!("  {number}. {item}")));
    lines.push(format!("reviewed: {}", json!(playbook.reviewed)));
    for phase in &playbook.phases {
        lines.push(format!("{}: {}", phase.id, phase.status.as_deref().unwrap_or("no status")));
        lines.extend(
            phase
                .subtasks
                .iter()
                .map(|it| format!("  [{}] {}: {}", if it.checked { 'x' } else { ' ' }, it.id, it.text)),
        );
    }
    context.reply(&lines.join("\n"), describe(&playbook))
}

fn open(context: &mut Context<'_>, file: &Path) -> Result<(Caller, Located, Playbook)> {
    // The command changes the file, so a repeat under the same key must not look like other arguments.
    let arguments = context.spelling.arguments.len();
    let playbook = Playbook::read(&context.read_file(file)?);
    context.spelling.arguments.truncate(arguments);
    let seat = context.seat(Anonymous::Ask)?;
    let located = Located::of(&seat.workspace, &context.locate(file))?;
    Ok((seat, located, playbook))
}

fn review(context: &mut Context<'_>, file: &Path, reviewer: Option<&str>) -> Result<()> {
    let (seat, located, playbook) = open(context, file)?;
    let (path, token) = (&located.path, &random_id()?[..16]);
    let decide = |ctx: &mut DecisionContext<'_>| {
        playbooks::open_round(ctx, &playbook.outline(path), reviewer, token, |reviewer, round| {
            playbook::brief(&playbook, path, reviewer, round, token)
        })?;
        playbooks::send_brief(ctx, path);
        Ok(())
    };
    let receipt = seat.with_synced_files(Scope::Work, || context.execute(&seat, decide))?;
    let (_, mut json) = outcome::describe(&seat, &receipt);
    let mut brief = "";
    for event in &receipt.events {
        let Fact::PlaybookSubmitted { round, reviewer, .. } = &event.fact else { continue };
        brief = event.content.text.as_deref().unwrap_or_default();
        let token = brief.lines().find_map(|line| line.strip_prefix("token: "));
        let subtasks = playbook
            .phases
            .iter()
            .flat_map(|phase| &phase.subtasks)
            .map(|it| json!({"id": it.id, "text": it.text, "coding": it.coding}));
        let about =
            [("token", json!(token)), ("round", json!(round)), ("reviewer", json!(reviewer)), ("brief", json!(brief))];
        let goal = [
            ("summary", json!(playbook.summary)),
            ("done_when", json!(playbook.done_when)),
            ("subtasks", subtasks.collect()),
        ];
        about.into_iter().chain(goal).for_each(|(key, value)| json[key] = value);
    }
    context.reply(brief, json)
}

fn objections(args: &VerdictArgs) -> Vec<Objection> {
    let lists = [&args.item, &args.reason, &args.related_subtask, &args.fix_hint];
    let objection = |index: usize| {
        let [item, reason, related_subtask, fix_hint] = lists.map(|list| list.get(index).cloned().unwrap_or_default());
        Objection { item, reason, related_subtask, fix_hint }
    };
    (0..lists.iter().map(|list| list.len()).max().unwrap_or(0)).map(objection).collect()
}

/// Writes what a verdict changes into the playbook as it is now.
fn mark(located: &Located, fact: &Fact) -> std::result::Result<(), String> {
    let Fact::PlaybookJudged { verdict, reopened, .. } = fact else { return Ok(()) };
    let text =
        daicho_adapters::sys::limits::read_text(&located.top.join(&located.path)).map_err(|error| error.to_string())?;
    let playbook = Playbook::read(&text);
    let changed = match verdict {
        Verdict::Ok => playbook.marked_reviewed(&text).ok_or("it has no `## meta` block")?,
        Verdict::Revise => playbook.reopened(&text, reopened),
    };
    if changed == text { Ok(()) } else { located.write(&changed).map_err(|error| error.to_string()) }
}

fn verdict(context: &mut Context<'_>, args: VerdictArgs) -> Result<()> {
    let (verdict, mut objections) = match &args.document {
        Some(document) => playbook::read_verdict(&context.read_file(document)?)?,
        None => (args.verdict.unwrap_or(Verdict::Revise), objections(&args)),
    };
    let (seat, located, playbook) = open(context, &args.file)?;
    objections
        .iter_mut()
        .filter(|it| Some(it.item.trim()) == playbook.summary.as_deref())
        .for_each(|it| it.item = "summary".into());
    let inside =
        args.document.as_ref().and_then(|document| Located::of(&seat.workspace, &context.locate(document)).ok());
    let tree_without =
        inside.map(|file| located.tree(&seat.team, Some(&file.path)).map(|tree| (file.path, tree))).transpose()?;
    let classes =
        args.not_code.iter().map(|item| (*item, false)).chain(args.code.iter().map(|item| (*item, true))).collect();
    let judgement = Judgement { verdict, objections, classes, tree: located.tree(&seat.team, None)?, tree_without };
    let decide = |ctx: &mut DecisionContext<'_>| {
        playbooks::judge(ctx, &playbook.outline(&located.path), args.token.as_deref(), judgement)
    };
    let receipt = seat.with_synced_files(Scope::Work, || context.execute(&seat, decide))?;
    if let Err(cause) =
        receipt.events.iter().filter(|_| !receipt.repeated).try_for_each(|event| mark(&located, &event.fact))
    {
        terminal::remark(&format!("warning: the verdict is recorded, but {} was not marked: {cause}", located.path));
    }
    let (text, json) = outcome::describe(&seat, &receipt);
    let next = if verdict == Verdict::Ok {
        format!("; next: daicho playbook archive {}", located.path)
    } else {
        String::new()
    };
    context.reply(&(text + &next), json)
}

fn archive(context: &mut Context<'_>, file: &Path) -> Result<()> {
    let (seat, located, playbook) = open(context, file)?;
    let except = seat.workspace.engine.read(|state, _| playbooks::latest(state, &located.path)?.verdict_file)?;
    let (tree, to) = (located.tree(&seat.team, except.as_deref())?, located.archive_path());
    let decide = |ctx: &mut DecisionContext<'_>| playbooks::archive(ctx, &playbook.outline(&located.path), &tree, &to);
    let receipt = seat.with_synced_files(Scope::Work, || context.execute(&seat, decide))?;
    if let Err(cause) = located.move_to(&to) {
        terminal::remark(&format!(
            "warning: the archiving is recorded, but the file was not moved ({cause}); move it to {to}"
        ));
    }
    let (text, json) = outcome::describe(&seat, &receipt);
    context.reply(&text, json)
}

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    match action {
        Action::Show { file } => show(context, &file),
        Action::Review { file, reviewer } => review(context, &file, reviewer.as_deref()),
        Action::Verdict(args) => verdict(context, args),
        Action::Archive { file } => archive(context, &file),
    }
}

//! `playbook verdict`.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::view::View;
use crate::app::views::outcome::OutcomeView;
use crate::output::terminal;
use daicho_adapters::dialects::playbook::{self, Located, Playbook};
use daicho_adapters::dialects::words;
use daicho_adapters::sync::Scope;
use daicho_adapters::sys::limits;
use daicho_journal::{Fact, Verdict};
use daicho_projections::Action;
use daicho_projections::review::{self, Judgement, Objection};
use serde::Serialize;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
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
    /// An item that is not code work; may be repeated [default: those with only exists or content evidence]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    not_code: Vec<u32>,
    /// A failed item: its number, its text, or summary. Repeat it with --reason, --related-subtask and --fix-hint for each
    #[arg(long, value_name = "N")]
    item: Vec<String>,
    /// Why an item failed; one for each --item
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Vec<String>,
    /// The subtask to do again; one for each --item
    #[arg(long, value_name = "ID")]
    related_subtask: Vec<String>,
    /// How to fix it; one for each --item
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    fix_hint: Vec<String>,
}

#[derive(Serialize)]
struct VerdictView<'a> {
    #[serde(flatten)]
    outcome: OutcomeView,
    /// The failed evidence that a PASS has set aside, and why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    replaced_evidence: Vec<&'a str>,
    #[serde(skip)]
    archive: Option<Action>,
}

impl View for VerdictView<'_> {
    fn text(&self) -> String {
        let next = self.archive.as_ref().map(|archive| format!("; next: {archive}"));
        let replaced = self.replaced_evidence.iter().map(|text| terminal::indent(text));
        terminal::lines([self.outcome.text() + &next.unwrap_or_default()].into_iter().chain(replaced))
    }
}

fn objections(args: &Args) -> Vec<Objection> {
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
    let text = limits::read_text(&located.top.join(&located.path)).map_err(|error| error.to_string())?;
    let playbook = Playbook::read(&text);
    let changed = match verdict {
        Verdict::Ok => playbook.marked_reviewed(&text).ok_or("it has no `## meta` block")?,
        Verdict::Revise => playbook.reopened(&text, reopened),
    };
    if changed == text { Ok(()) } else { located.write(&changed).map_err(|error| error.to_string()) }
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let (verdict, mut objections) = match &args.document {
        Some(document) => playbook::read_verdict(&context.read_file(document)?)?,
        None => (args.verdict.unwrap_or(Verdict::Revise), objections(&args)),
    };
    let (caller, located, playbook) = super::open(context, &args.file)?;
    objections
        .iter_mut()
        .filter(|it| Some(it.item.trim()) == playbook.summary.as_deref())
        .for_each(|it| it.item = "summary".into());
    let inside =
        args.document.as_ref().and_then(|document| Located::of(&caller.workspace, &context.locate(document)).ok());
    let tree_without =
        inside.map(|file| located.tree(&caller.team, Some(&file.path)).map(|tree| (file.path, tree))).transpose()?;
    let classes =
        args.not_code.iter().map(|item| (*item, false)).chain(args.code.iter().map(|item| (*item, true))).collect();
    let judgement = Judgement { verdict, objections, classes, tree: located.tree(&caller.team, None)?, tree_without };
    let receipt = context.commit(&caller, Scope::Work, |ctx| {
        review::judge_playbook(ctx, &playbook.outline(&located.path), args.token.as_deref(), judgement)
    })?;
    if !receipt.repeated
        && let Err(cause) = receipt.events.iter().try_for_each(|event| mark(&located, &event.fact))
    {
        terminal::warn(format!("the verdict is recorded, but {} was not marked: {cause}", located.path));
    }
    let pass =
        receipt.events.iter().find(|event| matches!(event.fact, Fact::PlaybookJudged { verdict: Verdict::Ok, .. }));
    let replaced_evidence = pass.iter().flat_map(|event| &event.content.comments).map(String::as_str).collect();
    let archive = pass.map(|_| Action::ArchivePlaybook(located.path.clone()));
    context.confirm(&VerdictView { outcome: OutcomeView::announce(&caller, &receipt), replaced_evidence, archive })
}

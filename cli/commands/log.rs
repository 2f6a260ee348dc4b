//! `log`: the audit trail.

use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::follow::follow;
use crate::app::moments;
use crate::app::view::View;
use crate::output::bookkeeping::is_bookkeeping;
use crate::output::colour::Styler;
use crate::output::progress;
use crate::output::trail::{Trail, write_envelope};
use daicho_adapters::Workspace;
use daicho_journal::{Content, Fact, Head, Seq, Timestamp};
use daicho_projections::team::roster;
use daicho_projections::work::{runs, tasks};
use daicho_projections::{Zone, closest};
use daicho_replay::Query;
use serde::Serialize;
use std::io::IsTerminal;

#[derive(clap::Args)]
pub struct Args {
    /// Only what this agent did, under any name
    #[arg(long = "actor", id = "by", value_name = "AGENT")]
    actor: Option<String>,
    /// Only events about this task
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Only events about this run, its plan and its tasks
    #[arg(long)]
    run: Option<String>,
    /// A kind such as verdict.given, or a noun such as task; may be repeated
    #[arg(long, value_delimiter = ',')]
    kind: Vec<String>,
    /// From this time on: 2h, yesterday, a date, or RFC 3339
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Up to this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// Only events whose ids or texts contain this, in any case
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    grep: Option<String>,
    /// Leave out deliveries, file saves and other bookkeeping
    #[arg(long)]
    brief: bool,
    /// Keep printing events as they are appended
    #[arg(long, short)]
    follow: bool,
    /// Print the exact bytes of the file that was saved at this event, and no list
    #[arg(long, value_name = "SEQ", conflicts_with_all = ["by", "task", "run", "kind", "since", "until", "grep", "brief", "follow"])]
    saved: Option<u64>,
}

/// Its bytes are under `text`, or under `base64` if they are not UTF-8.
#[derive(Serialize)]
struct SavedView {
    seq: Seq,
    path: String,
    #[serde(flatten)]
    content: Content,
}

impl View for SavedView {
    fn text(&self) -> String {
        self.content.text.clone().unwrap_or_else(|| format!("{} is not UTF-8; redirect this to a file", self.path))
    }
}

fn print_saved(context: &mut Context<'_>, workspace: &Workspace, seq: Seq) -> Result<()> {
    let Some((path, bytes)) = workspace.engine.saved_file(seq)? else {
        let hint = "`daicho log --kind file` lists the saves";
        return Err(CommandError::input("not_a_save", format!("no file was saved at event {seq}"), hint));
    };
    // A terminal gets no control characters from a file.
    if context.globals.json || std::io::stdout().is_terminal() {
        return context.print(&SavedView { seq, path, content: Content::bytes(&bytes) });
    }
    context.write_raw(&bytes)
}

fn query(workspace: &Workspace, args: &Args, zone: &Zone) -> Result<Query> {
    let time =
        |text: &Option<String>, at_end| text.as_deref().map(|text| moments::time(text, zone, at_end)).transpose();
    // A full id needs no state, which a journal from a later release does not have.
    let task =
        args.task.as_deref().map(|typed| match workspace.engine.read(|state, _| tasks::find(state, typed, None)) {
            Ok(found) => found.map(|task| task.id).map_err(CommandError::from),
            Err(error) => typed.parse().map_err(|_| error.into()),
        });
    let run = args.run.as_deref().map(|typed| match workspace.engine.read(|state, _| runs::find(state, typed)) {
        Ok(found) => found.map(|run| run.id).map_err(CommandError::from),
        Err(error) => typed.parse().map_err(|_| error.into()),
    });
    Ok(Query {
        actor: args.actor.clone(),
        task: task.transpose()?,
        run: run.transpose()?,
        kinds: args.kind.iter().map(|kind| kind.trim_end_matches(['.', '*']).into()).collect(),
        since: time(&args.since, false)?,
        until: time(&args.until, true)?,
        text: args.grep.clone(),
        metered: std::io::stdout().is_terminal(),
        ..Query::default()
    })
}

/// A name that neither daicho nor the journal knows is a typo, not a filter that happens to match nothing.
fn check_names(workspace: &Workspace, query: &Query) -> Result<()> {
    let occurs = |query: Query| {
        let mut found = false;
        workspace.engine.search(&Query { limit: Some(1), ..query }, |_| {
            found = true;
            Ok(())
        })?;
        Ok::<bool, CommandError>(found)
    };
    let nouns = Fact::KINDS.iter().filter_map(|kind| kind.split('.').next());
    let known: Vec<&str> = Fact::KINDS.iter().copied().chain(nouns).collect();
    for kind in query.kinds.iter().filter(|kind| !known.contains(&kind.as_str())) {
        if !occurs(Query { kinds: vec![kind.clone()], ..Query::default() })? {
            let hint = closest(kind, known.iter().copied()).map_or_else(
                || format!("the kinds are {}", Fact::KINDS.join(", ")),
                |kind| format!("did you mean `{kind}`?"),
            );
            return Err(CommandError::input("unknown_kind", format!("there is no event kind {kind:?}"), hint));
        }
    }
    if let (Some(actor), Ok(team)) = (&query.actor, workspace.team())
        && let Err(unknown) = roster::find(&team, actor)
        && actor != daicho_journal::AgentId::system().as_str()
        && !occurs(Query { actor: query.actor.clone(), ..Query::default() })?
    {
        return Err(unknown.into());
    }
    Ok(())
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let workspace = context.workspace()?;
    if let Some(seq) = args.saved {
        return print_saved(context, &workspace, Seq(seq));
    }
    // A journal from a later release has no team that can be read.
    let team = workspace.team().unwrap_or_default();
    let mut trail = Trail::new(&team, workspace.engine.head()?, Styler::for_stdout());
    let mut query = query(&workspace, &args, &Zone::of(&team))?;
    check_names(&workspace, &query)?;
    let json = context.globals.json;
    let mut seen: Option<(Head, Timestamp)> = None;
    follow(&workspace, || {
        let (began, last) = (Timestamp::now(), workspace.engine.last()?);
        match &seen {
            Some((head, _)) if last.as_ref() == Some(head) => return Ok(false),
            // After a repair that went back, positions say nothing of what has been printed.
            Some((head, at)) if !workspace.engine.holds(head)? => {
                (query.after, query.since) = (None, query.since.max(Some(*at)));
            }
            _ => {}
        }
        // What is printed before a connection is lost must not be printed again.
        let head = workspace.engine.search(&query.clone(), |record| {
            query.after = Some(record.seq);
            // A kind from a later release may matter, so it is shown.
            if args.brief && record.event().is_ok_and(|event| is_bookkeeping(&event)) {
                return Ok(());
            }
            progress::clear();
            if json {
                write_envelope(context.out, &record, true)?;
            } else {
                writeln!(context.out, "{}", trail.line(&record)?)?;
            }
            Ok(if query.metered { context.out.flush() } else { Ok(()) }?)
        })?;
        (query.after, seen) = (Some(head), last.map(|last| (last, began)));
        context.out.flush()?;
        Ok(!args.follow)
    })
}

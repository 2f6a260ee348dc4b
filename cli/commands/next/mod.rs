//! `next`: what an agent owes, with all it needs to act on it.

mod brief;
mod code;
mod page;
mod part;

use crate::app::caller::Caller;
use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use crate::app::paging::{self, Budget};
use crate::app::wording::Wording;
use crate::output::terminal::list;
use brief::Briefing;
use daicho_projections::queries::activity;
use daicho_projections::queries::obligations::{self, Obligation};
use daicho_projections::{Action, State};
use page::{Brief, NextView};

/// How many obligations get their brief in one answer, at most.
const BRIEFED: usize = 8;
/// The parts that the tasks of one run have in common.
const COMMON: [&str; 5] = ["request", "request fields", "amendments", "plan", "workers"];

#[derive(clap::Args)]
pub struct Args {
    /// Only what you owe on this subject, such as a task
    #[arg(long, value_name = "SUBJECT", allow_hyphen_values = true)]
    about: Option<String>,
    /// Only this part of that brief, such as plan
    #[arg(long, value_name = "NAME", requires = "about")]
    part: Option<String>,
    /// Go on from this byte of a part that was cut
    #[arg(long, value_name = "BYTE", requires = "part")]
    from: Option<usize>,
    /// Leave out the first N things that you owe
    #[arg(long, value_name = "N", conflicts_with = "about")]
    skip: Option<usize>,
}

fn brief(state: &State<'_>, caller: &Caller, owed: &Obligation) -> Brief {
    let briefing = Briefing { state, team: &caller.team, owed, wording: Wording::of(&caller.team) };
    Brief { advice: briefing.advice(), parts: briefing.parts() }
}

/// The briefs of the first obligations. What one shows of a run is not repeated for that run's tasks.
fn first_briefs(state: &State<'_>, caller: &Caller, owed: &[Obligation]) -> Vec<Brief> {
    let mut briefs: Vec<Brief> = Vec::new();
    for obligation in owed.iter().take(BRIEFED) {
        let mut own = brief(state, caller, obligation);
        if let Some(run) = obligation.subject.task().map(|task| task.run()) {
            let same_run =
                owed.iter().zip(&briefs).filter(|(it, _)| it.subject.task().is_some_and(|it| it.run() == run));
            let shown: Vec<_> = same_run.flat_map(|(_, earlier)| &earlier.parts).collect();
            let count = own.parts.len();
            own.parts.retain(|part| !COMMON.contains(&part.name) || !shown.contains(&part));
            let note = Wording::of(&caller.team).say("brief-as-above", &[("run", &run)]);
            own.advice.extend((own.parts.len() < count).then_some(note));
        }
        briefs.push(own);
    }
    briefs
}

fn is_about(owed: &Obligation, typed: &str) -> bool {
    owed.subject.to_string() == typed
        || owed.subject.task().is_some_and(|id| id.as_str() == typed || id.name() == typed)
}

fn view<'a>(state: &State<'_>, caller: &'a Caller, args: &Args, budget: Budget) -> Result<NextView<'a>> {
    let (team, agent) = (&caller.team, &caller.actor.name);
    let mut owed = obligations::owed_by(state, team, agent);
    if let Some(typed) = &args.about {
        owed.retain(|it| is_about(it, typed));
        if owed.is_empty() {
            return Err(CommandError::input("usage", format!("{agent} owes nothing on {typed:?}"), "see: daicho next"));
        }
    }
    if owed.is_empty() {
        let free = activity::free_task(state, team, agent);
        return Ok(NextView::nothing(
            caller,
            free.map(|task| (task.clone(), Action::Claim(task).call_by(team, agent))),
        ));
    }
    let Some(name) = &args.part else {
        // If less is owed by now than was skipped, the start is what the caller has yet to see.
        let skipped = args.skip.filter(|count| *count < owed.len()).unwrap_or_default();
        let owed = &owed[skipped..];
        return Ok(NextView::of_briefs(caller, budget, owed, &first_briefs(state, caller, owed), skipped));
    };
    let parts: Vec<_> =
        owed.iter().flat_map(|it| brief(state, caller, it).parts.into_iter().map(move |part| (it, part))).collect();
    let Some((owed, part)) = parts.iter().find(|(_, part)| part.name == name) else {
        let hint = format!("its parts are: {}", list(parts.iter().map(|(_, part)| part.name)));
        return Err(CommandError::input("usage", format!("this brief has no part {name:?}"), hint));
    };
    let (whole, from) = (part.whole(), args.from.unwrap_or_default());
    paging::require_offset(&whole, from)?;
    Ok(NextView::of_part(caller, budget, owed, part, &whole, from))
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let (caller, budget) = (context.caller(Anonymous::Operator)?, Budget::of(context));
    caller.sync_files();
    context.print(&caller.read(|state| view(state, &caller, &args, budget))??)
}

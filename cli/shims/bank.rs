//! BANK's `senior_submit_plan.sh` and `reviewer_finalize.sh`.

use super::flags::Flags;
use super::{caller, reach, warn_about_rules};
use crate::app::caller::Caller;
use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use daicho_adapters::dialects;
use daicho_adapters::sync::Scope;
use daicho_adapters::sys::atomic_write;
use daicho_journal::{AgentId, Content, Role, Verdict};
use daicho_projections::delivery::notices;
use daicho_projections::review;
use daicho_projections::review::rounds::{self, Progress};
use daicho_projections::review::verdicts::Answer;
use daicho_projections::{Decided, DecisionContext, Lane, Slot, Zone};
use std::io::IsTerminal;
use std::path::Path;

const SUBMIT: &str = "Usage: senior_submit_plan.sh [--reviewer-pane ID] [--plan-file PATH] [--notify-message TEXT]
The plan is read from standard input unless --plan-file is given.";

const FINALIZE: &str = "Usage: reviewer_finalize.sh --mode plan|deliverable --output PATH --verdict ok|revise
  [--senior-pane ID] [--suggestion TEXT]... [--notify-message TEXT]
plan:        [--request-id ID] [--comment TEXT]...
deliverable: --request-id ID --task-id ID --junior-id ID --data-integrity TEXT --source-traceability TEXT
  --analytical-validity TEXT --clarity TEXT --risk-disclosure TEXT
  [--schema-conformance TEXT] [--e2e-check TEXT] [--status WORD] [--timestamp TEXT]";

/// The keys of a response on a result, each with whether its flag is required.
const ASPECTS: [(&str, bool); 9] = [
    ("data_integrity", true),
    ("schema_conformance", false),
    ("source_traceability", true),
    ("analytical_validity", true),
    ("clarity", true),
    ("risk_disclosure", true),
    ("e2e_check", false),
    ("status", false),
    ("timestamp", false),
];

/// Queues the script's notification, unless its reader has no pane to type it into.
fn notify(ctx: &mut DecisionContext<'_>, to: &AgentId, own: Option<&str>, phrase: &str, file: &str) -> Decided<()> {
    if ctx.team.agent(to).is_none_or(|agent| agent.cli.is_none()) {
        return Ok(());
    }
    let own = own.filter(|text| !text.trim().is_empty());
    let text = own.map_or_else(|| ctx.say(phrase, &[("file", &file)]), String::from);
    notices::post(ctx, to, &text).map(drop)
}

/// The script's one line. The wake-up has not happened yet, and the line never says that it has.
fn conclude(context: &mut Context<'_>, caller: &Caller, done: &str, to: &AgentId, pane: Option<&str>) -> Result<()> {
    let pane = pane.map(|pane| format!(" (pane {pane})")).unwrap_or_default();
    let rest = reach(caller, to)
        .map_or_else(|cause| format!(", but {cause}"), |()| " and is typed as soon as it is idle".into());
    context.confirm(&format!("{done}; the wake-up for {to}{pane} is queued{rest}"))
}

fn file_of(caller: &Caller, slot: Slot) -> String {
    dialects::path(&caller.team, &slot).unwrap_or("the journal (see `daicho next`)".into())
}

pub fn submit_plan(context: &mut Context<'_>, arguments: &[String]) -> Result<()> {
    let flags = Flags::parse(arguments, SUBMIT)?;
    if flags.get("--plan-file").is_none() && std::io::stdin().is_terminal() {
        return Err(CommandError::input("usage", "no plan was given", SUBMIT));
    }
    let text = context.read_file(Path::new(flags.get("--plan-file").unwrap_or("-")))?;
    let caller = caller(context, Role::Lead)?;
    let plan = dialects::read_plan(&format!("{}\n", text.trim_end_matches('\n')), true, &Zone::of(&caller.team))?;
    let (file, mut reviewer, mut waits) = (file_of(&caller, Slot::Request(Lane::Plan)), AgentId::operator(), false);
    let receipt = context.commit(&caller, Scope::Work, |ctx| {
        review::submit_plan(ctx, plan, &[], None)?;
        ctx.settle();
        let Some(review) = rounds::in_line(&ctx.state).pop() else { return Ok(()) };
        (reviewer, waits) = (review.reviewer, review.progress == Progress::Waiting);
        if waits {
            Ok(())
        } else {
            notify(ctx, &reviewer, flags.get("--notify-message"), "script-plan-submitted", &file)
        }
    })?;
    warn_about_rules(&receipt);
    let done = if waits { format!("the plan waits in line for {file}") } else { format!("wrote {file}") };
    conclude(context, &caller, &done, &reviewer, flags.get("--reviewer-pane"))
}

fn answer(flags: &Flags<'_>, lane: Lane) -> Result<Answer> {
    let verdict: Verdict = flags
        .require("--verdict")?
        .parse()
        .map_err(|cause| CommandError::input("usage", format!("--verdict: {cause}"), ""))?;
    let one_line = |text: &str| text.replace(['\r', '\n'], " ");
    let all = |name: &str| flags.all(name).into_iter().map(one_line).collect();
    let mut content = Content { suggestions: all("--suggestion"), ..Content::NONE };
    if lane == Lane::Plan {
        content.comments = all("--comment");
    } else {
        ["--request-id", "--task-id", "--junior-id"].iter().try_for_each(|name| flags.require(name).map(drop))?;
        for (key, required) in ASPECTS {
            let flag = format!("--{}", key.replace('_', "-"));
            let text = if required { Some(flags.require(&flag)?) } else { flags.get(&flag) };
            content.fields.extend(text.map(|text| (key.into(), one_line(text))));
        }
    }
    Ok(Answer { verdict, content, label: flags.get("--request-id").map(one_line), original_at: None })
}

/// Copies the response to an `--output` that is not the usual file.
fn copy_response(response: &Path, output: &Path) -> std::io::Result<()> {
    if output.canonicalize().ok() == Some(response.canonicalize()?) {
        return Ok(());
    }
    atomic_write::write(output, &std::fs::read(response)?, atomic_write::mode_of(response))
        .map_err(std::io::Error::other)
}

pub fn finalize(context: &mut Context<'_>, arguments: &[String]) -> Result<()> {
    let flags = Flags::parse(arguments, FINALIZE)?;
    let lane = match flags.require("--mode")? {
        "plan" => Lane::Plan,
        "deliverable" => Lane::Result,
        other => {
            return Err(CommandError::input("usage", format!("--mode is {other:?}"), "it must be plan or deliverable"));
        }
    };
    let (output, answer) = (flags.require("--output")?, answer(&flags, lane)?);
    let caller = caller(context, Role::Reviewer)?;
    let (file, lead) = (file_of(&caller, Slot::Verdict(lane)), caller.team.first(Role::Lead));
    caller.sync_files();
    // A request that lacks its ids opened no round. The answer to it is a file, and no verdict on any work.
    let is_unmatched = answer.verdict == Verdict::Revise
        && caller.read(|state| dialects::is_request_unreadable(state, &caller.team, lane))?;
    let task = flags.get("--task-id").filter(|_| lane == Lane::Result);
    if is_unmatched {
        let response = dialects::unmatched_response(&caller.team, lane, answer.clone(), task, flags.get("--junior-id"));
        caller.workspace.privacy().write(&caller.workspace.root.join(&file), response.as_bytes())?;
    }
    let receipt = context.commit(&caller, Scope::Work, |ctx| {
        if !is_unmatched {
            review::give_verdict_in_lane(ctx, lane, task, answer)?;
        }
        notify(ctx, &lead, flags.get("--notify-message"), "script-verdict-given", &file)
    })?;
    warn_about_rules(&receipt);
    if let Err(cause) = copy_response(&caller.workspace.root.join(&file), Path::new(output)) {
        crate::output::terminal::remark(&format!(
            "WARNING: the verdict is recorded, but {output} was not written: {cause}"
        ));
    }
    conclude(context, &caller, &format!("wrote {output}"), &lead, flags.get("--senior-pane"))
}

//! `next`: what an agent owes, with all it needs to act on it.

mod code;

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::Result;
use crate::app::identity::Anonymous;
use crate::app::view::View;
use crate::app::views::obligation::ObligationView;
use crate::app::views::review;
use crate::mcp::tools::ToolCall;
use crate::output::terminal::{indent, lines};
use daicho_adapters::dialects;
use daicho_journal::{AgentId, TaskId, Team};
use daicho_projections::code::settings::CodeSettings;
use daicho_projections::queries::activity;
use daicho_projections::queries::obligations::{self, Duty, Matter, Obligation};
use daicho_projections::review::rounds::{self, Subject};
use daicho_projections::review::verdicts;
use daicho_projections::team::proposals;
use daicho_projections::work::{handoffs, results, runs, tasks, warnings};
use daicho_projections::{Action, Call, State, questions};
use serde::Serialize;
use std::path::Path;

#[derive(Serialize)]
#[serde(transparent)]
struct NextView {
    items: Vec<NextItem>,
    #[serde(skip)]
    agent: AgentId,
    /// A task that the agent could take, if it owes nothing.
    #[serde(skip)]
    free_task: Option<(TaskId, Call)>,
}

#[derive(Serialize)]
struct NextItem {
    #[serde(flatten)]
    owed: ObligationView,
    /// The same step as an MCP call, where there is a tool for it.
    tool: Option<ToolCall>,
    file: Option<String>,
    background: Vec<Background>,
}

#[derive(Serialize)]
struct Background {
    name: &'static str,
    text: String,
}

/// The texts that an obligation is about, each with a heading.
fn background(state: &State<'_>, team: &Team, owed: &Obligation) -> Vec<Background> {
    let (round, run) = match &owed.subject {
        Matter::Round(id, _) => (rounds::get(state, id), None),
        Matter::Run(id) => (None, Some(id.clone())),
        _ => (None, None),
    };
    let warning = if let Matter::Warning(id) = &owed.subject { warnings::get(state, id) } else { None };
    let task =
        owed.subject.task().or(warning.as_ref().and_then(|it| it.task.as_ref())).and_then(|id| tasks::get(state, id));
    let run_ids = round.as_ref().map_or(Vec::from_iter(run), |round| round.runs.clone());
    let runs: Vec<_> = run_ids.iter().filter_map(|id| runs::get(state, id)).collect();
    let text = |seq| state.content(seq).text;
    let mut parts = vec![("cause", (owed.action == Action::SyncCode).then(|| text(owed.since.seq)).flatten())];
    parts.extend(runs.iter().map(|run| ("request", run.content(state).text)));
    if let Matter::Question(id, _) = &owed.subject {
        let question = questions::get(state, id);
        parts.push(("question", question.map(|it| it.describe(state, team, data::CATALOG.phrases, usize::MAX))));
    }
    parts.push(("warning", warning.and_then(|warning| text(warning.raised.seq))));
    if let Matter::Round(_, Subject::Playbook(_)) = &owed.subject {
        parts.push(("brief", round.and_then(|round| text(round.revision.text?))));
    } else if let Some(task) = &task {
        parts.push(("task", text(task.described)));
        parts.push(("memo", handoffs::of_task(state, &task.id).pop().map(|handoff| handoff.memo)));
        parts.push(("outputs", Some(task.outputs.join("\n"))));
        let reported = task.result.and_then(|seq| results::get(state, seq)).filter(|_| owed.duty != Duty::Work);
        parts.push((
            "result",
            reported.map(|it| [Vec::from_iter(it.report.content.text), it.report.outputs].concat().join("\n")),
        ));
        parts.extend(task.feedback.and_then(|seq| code::feedback(state, seq)));
        parts.extend(code::about_task(state, team, owed, task));
    } else if let Some(plan) =
        round.or_else(|| rounds::of_run(state, runs.first()?)).filter(|_| owed.duty != Duty::Close)
    {
        parts.push(("plan", plan.revision.text.and_then(text)));
        parts.push(("verdict", verdicts::on(state, &plan).map(|given| review::remarks(&given.answer.content))));
    }

    parts.push((
        "proposal",
        proposals::proposal(state).filter(|_| owed.duty == Duty::Approve).and_then(|it| text(it.made.seq)),
    ));
    parts.push(("instruction", proposals::instruction(state, &owed.agent)));
    parts
        .into_iter()
        .filter_map(|(name, text)| Some(Background { name, text: text.filter(|text| !text.is_empty())? }))
        .collect()
}

impl NextView {
    fn of(state: &State<'_>, team: &Team, agent: &AgentId, root: &Path) -> NextView {
        // An agent in a worktree is not in the folder that these paths count from.
        let has_worktrees = CodeSettings::of(team).is_some();
        let place = |path: String| if has_worktrees { root.join(path).display().to_string() } else { path };
        let item = |owed: &Obligation| NextItem {
            owed: ObligationView::of(owed),
            tool: ToolCall::of(&owed.call),
            file: owed.slot.as_ref().and_then(|slot| dialects::path(team, slot)).map(place),
            background: background(state, team, owed),
        };
        let items: Vec<NextItem> = obligations::owed_by(state, team, agent).iter().map(item).collect();
        let free_task = if items.is_empty() { activity::free_task(state, team, agent) } else { None };
        let free_task = free_task.map(|task| (task.clone(), Action::Claim(task).call_by(team, agent)));
        NextView { items, agent: agent.clone(), free_task }
    }
}

impl View for NextView {
    fn text(&self) -> String {
        let agent = &self.agent;
        if let Some((task, claim)) = &self.free_task {
            return format!("{agent} owes nothing; {task} is free to take: {claim}");
        }
        if self.items.is_empty() {
            return format!("{agent} owes nothing");
        }
        lines(self.items.iter().flat_map(|NextItem { owed, file, background, .. }| {
            let place = file.as_ref().map(|file| format!(" ({file})")).unwrap_or_default();
            let texts = background.iter().map(|it| format!("  {}:\n{}", it.name, indent(&it.text)));
            [format!("{}{place}: {}", owed.description, owed.command)].into_iter().chain(texts)
        }))
    }
}

pub fn run(context: &mut Context<'_>) -> Result<()> {
    let caller = context.caller(Anonymous::Operator)?;
    caller.sync_files();
    context.print(&caller.read(|state| NextView::of(state, &caller.team, &caller.actor.name, &caller.workspace.root))?)
}

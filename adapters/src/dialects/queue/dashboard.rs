//! `dashboard.md`, in BANK's or shogun's layout. daicho keeps to a marked block, and the rest is the team's.

use super::Schema;
use super::report::SKILL;
use crate::dialects::BOARD;
use crate::dialects::projection::View;
use daicho_journal::{AgentId, Role};
use daicho_projections::messaging::inbox;
use daicho_projections::queries::changes::touched;
use daicho_projections::queries::obligations::{self, Duty};
use daicho_projections::work::tasks::{self, Task};
use daicho_projections::work::{queues, results, runs, warnings};
use daicho_projections::{Slot, shorten};

/// A text as one short line that can end neither a table cell nor the block.
fn brief(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line = words.take(200).collect::<Vec<_>>().join(" ");
    let cut = shorten(&line, 240);
    let mark = if cut != line && cut != "…" { "…" } else { "" };
    format!("{}{mark}", cut.replace('|', "\\|").replace('<', "&lt;"))
}

fn needs_human(view: &View<'_>) -> Vec<String> {
    let operator = AgentId::operator();
    let messages = inbox::unread(view.state, &operator).into_iter();
    let mut lines: Vec<String> =
        messages.map(|message| format!("{}: {}", message.from, brief(message.content.headline()))).collect();
    let owed =
        obligations::owed_by(view.state, view.team, &operator).into_iter().filter(|owed| owed.duty != Duty::Read);
    lines.extend(owed.map(|owed| format!("{}: `{}`", owed.subject, owed.call)));
    lines.extend(warnings::open(view.state).into_iter().map(|warning| {
        let place = format!("{}:{}", warning.path.unwrap_or_default(), warning.line.unwrap_or(1));
        format!("{} {}: {}", warning.id, brief(&place), brief(view.state.content(warning.raised.seq).headline()))
    }));
    lines
}

fn in_progress(view: &View<'_>) -> Vec<String> {
    let open = tasks::open(view.state);
    let headline = |seq| brief(view.state.content(seq).headline());
    let runs = runs::open(view.state)
        .into_iter()
        .filter_map(|run| Some(format!("{} ({}): {}", run.id, run.status, headline(run.request?))));
    let tasks = open.iter().map(|task| {
        let assignee = task.assignee.as_ref().map_or("-", AgentId::as_str);
        format!("{} ({assignee}, {}): {}", task.id, task.status, headline(task.described))
    });
    runs.chain(tasks).collect()
}

pub(super) fn render(view: &View<'_>, schema: Schema) -> String {
    let layout = if schema == Schema::Bank { "bank" } else { "shogun" };
    let say = |name: &str| view.phrases.say(&view.team.language, &format!("{layout}-board-{name}"), &[]);
    let last = touched(view.state, &Slot::Board).and_then(|touch| view.state.event(touch.changed.0));
    let now = view.zone.local(last.map(|event| event.at).unwrap_or_default());
    let done: Vec<Task> = tasks::lately_done(view.state).into_iter().rev().collect();
    let result = |task: &Task| task.result.and_then(|seq| results::get(view.state, seq)).map(|it| it.report.content);
    let today = done.iter().filter(|task| view.zone.local(task.changed.at).date_naive() == now.date_naive());
    let rows: Vec<String> = (today.map(|task| {
        let (time, summary) = (view.zone.local(task.changed.at).format("%H:%M"), result(task).unwrap_or_default());
        let title = brief(view.state.content(task.described).headline());
        format!("| {time} | {} | {}: {title} | {} |", task.id.run(), task.id.name(), brief(summary.headline()))
    }))
    .collect();
    let skills = done.iter().filter_map(|task| Some(format!("{} ({})", brief(result(task)?.field(SKILL)?), task.id)));
    let list = |lines: Vec<String>| lines.iter().map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n");
    let table = if rows.is_empty() {
        String::new()
    } else {
        format!("{}\n|---|---|---|---|\n{}", say("columns"), rows.join("\n"))
    };
    let mut sections = vec![
        ("human", list(needs_human(view))),
        ("progress", list(in_progress(view))),
        ("done", table),
        ("skills", list(skills.collect())),
    ];
    if schema == Schema::Shogun {
        let idle = view.team.with_role(Role::Worker).filter(|agent| queues::line(view.state, agent).is_empty());
        sections.push(("standby", idle.map(AgentId::as_str).collect::<Vec<_>>().join(", ")));
    }
    let mut text = format!("# {}\n{} {}\n", say("title"), say("updated"), now.format("%Y-%m-%d %H:%M"));
    for (name, body) in sections {
        text += &format!("\n## {}\n{}\n", say(name), if body.is_empty() { say("empty") } else { body });
    }
    BOARD.wrap(&text)
}

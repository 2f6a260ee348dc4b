//! `status`: who is doing what and waiting on whom, with what needs the human first.

use super::config;
use crate::app::context::{Context, remark_on};
use crate::app::error::Result;
use crate::app::following::follow;
use crate::app::views;
use crate::output::colour::{Styler, Tone};
use crate::output::terminal::{brief, count, table};
use crate::output::times;
use daicho_adapters::sync::{Files, Scope};
use daicho_adapters::{Workspace, notifier};
use daicho_journal::{AgentId, Seq, Team, Timestamp};
use daicho_projections::delivery::DeliveryInputs;
use daicho_projections::obligations::{self, Duty, Obligation};
use daicho_projections::{State, Zone, assignment, inbox, personas, roster, runs, tasks, warnings};
use daicho_replay::{Machine, Machines};
use serde_json::{Value, json};

/// How many of the operator's unread messages are quoted.
const QUOTED: usize = 5;
const WATCH_PAUSE: std::time::Duration = std::time::Duration::from_millis(400);

#[derive(clap::Args)]
pub struct Args {
    /// As it was at an event or a time
    #[arg(long, value_name = "SEQ|TIME", conflicts_with = "watch")]
    at: Option<String>,
    /// Keep it up to date, as in a tmux pane
    #[arg(long)]
    watch: bool,
}

fn needs_human(state: &State<'_>, owed: &[Obligation], warnings: &[warnings::Warning]) -> Vec<String> {
    let mut lines = Vec::new();
    for owed in owed.iter().filter(|owed| owed.agent.is_operator()) {
        lines.push(format!("{}: {}", views::duty(owed), owed.command));
        if owed.duty == Duty::Read {
            let unread = inbox::get(state, &owed.agent).map(|inbox| inbox.unread).unwrap_or_default();
            let latest =
                unread[unread.len().saturating_sub(QUOTED)..].iter().filter_map(|seq| inbox::message(state, *seq));
            lines.extend(
                latest.map(|message| format!("  {}: {}", message.from, brief(message.content.headline(), 160))),
            );
        }
    }
    lines.extend(warnings.iter().map(|warning| views::warning_text(state, warning)));
    lines
}

/// The hosts as a table and as JSON, and a line for each that has left its agents unattended.
fn of_hosts(hosts: &Machines) -> (String, Value, Vec<String>) {
    let agents = |host: &Machine| Vec::from_iter(host.agents.iter().map(AgentId::as_str)).join(", ");
    let state = |host: &Machine| match host.seen {
        None => "no notifier".into(),
        Some(seen) if hosts.is_quiet(host) => format!("quiet for {}", times::span(seen, hosts.now)),
        Some(_) => "live".to_owned(),
    };
    let row = |host: &Machine| [host.name.clone(), host.folder.clone(), state(host), agents(host)];
    let entry = |host: &Machine| json!({"name": host.name, "folder": host.folder, "agents": host.agents, "seen": host.seen, "quiet": hosts.is_quiet(host)});
    let alarm = |host: &Machine| {
        format!("{} has been {}, so nobody wakes {}; there, run: daicho up", host.name, state(host), agents(host))
    };
    let lost = hosts.all.iter().filter(|host| hosts.is_quiet(host) && !host.agents.is_empty());
    (
        table(&Vec::from_iter(hosts.all.iter().map(row))),
        hosts.all.iter().map(entry).collect(),
        lost.map(alarm).collect(),
    )
}

fn describe(state: &State<'_>, head: Seq, now: Timestamp, drift: Option<String>, hosts: &Machines) -> (String, Value) {
    let team = roster::team(state);
    let (owed, warnings) = (obligations::all(state, &team), warnings::open(state));
    let (host_text, host_json, lost) = of_hosts(hosts);
    let human = [lost, needs_human(state, &owed, &warnings), Vec::from_iter(drift.clone())].concat();
    let mut rows = vec![["AGENT", "ROLE", "TASK", "UNREAD", "OWES"].map(String::from)];
    let (mut agents, cases) = (Vec::new(), DeliveryInputs::all(state, &team));
    for agent in &team.agents {
        let own: Vec<&Obligation> = owed.iter().filter(|owed| owed.falls_to(&team, &agent.name)).collect();
        let line = assignment::line(state, &agent.name);
        let task = line.iter().find(|task| task.released).or(line.first());
        let unread = inbox::get(state, &agent.name).map_or(0, |inbox| inbox.unread.len());
        let debt = |owed: &&Obligation| {
            let waiting =
                Some(&owed.to).filter(|to| **to != agent.name).map(|to| format!("for {to}, ")).unwrap_or_default();
            format!("{} ({waiting}{})", views::duty(owed), times::span(owed.since.at, now))
        };
        let mut debts: Vec<String> = own.iter().filter(|owed| owed.duty != Duty::Read).map(debt).collect();
        let case = cases.iter().find(|case| case.agent == agent.name);
        let (held, stalled) = (case.and_then(DeliveryInputs::held), case.is_some_and(DeliveryInputs::is_stalled));
        debts.extend(
            held.map(|reason| format!("[held: {reason}]")).into_iter().chain(stalled.then(|| "[stalled]".into())),
        );
        let more = if line.len() > 1 { format!(" +{}", line.len() - 1) } else { String::new() };
        let doing = task.map_or("-".into(), |task| format!("{} {}{more}", task.id, task.status));
        rows.push([agent.name.to_string(), agent.role.as_str().into(), doing, unread.to_string(), debts.join("; ")]);
        agents.push(json!({
            "name": agent.name,
            "role": agent.role,
            "task": task.map(|task| &task.id),
            "unread": unread,
            "held": held,
            "stalled": stalled,
            "owes": own.into_iter().map(views::obligation).collect::<Value>(),
        }));
    }
    let (runs, tasks) = (runs::open(state), tasks::open(state));
    let styler = Styler::for_stdout();
    let section = |tone: Tone, title: &str, body: String| {
        let lines: String = body.lines().map(|line| format!("\n  {line}")).collect();
        (!body.is_empty()).then(|| styler.paint(tone, title) + &styler.paint(Tone::Plain, &lines))
    };
    let agent_table = table(&rows);
    let row = |(index, row): (usize, &str)| {
        let is_stuck = row.contains("[held: ") || row.contains("[stalled]");
        styler.paint(
            if index == 0 {
                Tone::Faint
            } else if is_stuck {
                Tone::Urgent
            } else {
                Tone::Plain
            },
            row,
        )
    };
    let (task_text, task_json) = views::tasks(state, &tasks, "");
    let (persona_count, run_count) = (personas::all(state).len(), runs::count(state));
    let totals = format!("{}, {}", count(persona_count, "persona"), count(run_count, "run"));
    let sections = [
        section(Tone::Urgent, "Needs you", human.join("\n")),
        Some(agent_table.lines().enumerate().map(row).collect::<Vec<_>>().join("\n")),
        (persona_count > 0).then_some(totals),
        section(Tone::Strong, "Hosts", host_text),
        section(Tone::Strong, "Open runs", super::runs::listing(state, &runs)),
        section(Tone::Strong, "Open tasks", task_text),
    ];
    let json = json!({
        "seq": head,
        "preset": team.preset,
        "config_differs": drift.is_some(),
        "needs_human": human,
        "operator_unread": inbox::get(state, &AgentId::operator()).map_or(0, |inbox| inbox.unread.len()),
        "persona_count": persona_count,
        "run_count": run_count,
        "agents": agents,
        "hosts": host_json,
        "obligations": owed.iter().map(views::obligation).collect::<Value>(),
        "runs": runs.iter().map(|run| views::run(state, run)).collect::<Value>(),
        "tasks": task_json,
        "warnings": warnings.iter().map(|warning| views::warning(state, warning)).collect::<Value>(),
    });
    (sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n"), json)
}

/// On a terminal, as much of the top as fits, drawn over the last without wrapping.
fn screenful(text: &str) -> Option<String> {
    let rows = usize::from(rustix::termios::tcgetwinsize(std::io::stdout()).ok()?.ws_row);
    let lines: Vec<&str> = text.lines().take(rows.checked_sub(1).unwrap_or(usize::MAX)).collect();
    Some(format!("\x1b[H\x1b[2J\x1b[?7l{}\x1b[0m\x1b[?7h", lines.join("\n")))
}

fn present(workspace: &Workspace, team: Team) -> Result<(String, Value)> {
    let drift = config::drift(workspace, &team);
    let mut files = Files::new(workspace, team);
    files.take_in(Scope::Work);
    remark_on(&files.publish());
    let hosts = workspace.engine.hosts()?;
    Ok(workspace.engine.read(|state, head| describe(state, head, Timestamp::now(), drift, &hosts))?)
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    if let Some(at) = args.at {
        let workspace = context.workspace()?;
        let then = |state: &State<'_>, seq| {
            let at = state.event(seq).map(|event| event.at).unwrap_or_default();
            let (text, json) = describe(state, seq, at, None, &Machines::default());
            (format!("As of event {seq}, {}\n\n{text}", times::local(at, &Zone::of(&roster::team(state)))), json)
        };
        let (text, json) = workspace.engine.replay(Some(times::locate(&workspace, &at)?), then)?;
        return context.reply_painted(&text, json);
    }
    let seat = context.read_only()?;
    if !args.watch {
        let (text, json) = present(&seat.workspace, seat.team.clone())?;
        if notifier::has_stopped(&seat.workspace) && json["obligations"][0].is_object() {
            crate::output::terminal::remark(
                "warning: no notifier runs, so nobody is woken; start one: daicho notify --detach",
            );
        }
        return context.reply_painted(&text, json);
    }
    let mut last = String::new();
    follow(&seat.workspace.engine, || {
        let (text, json) = present(&seat.workspace, seat.workspace.team()?)?;
        let text = screenful(&text).unwrap_or(text);
        if text != last {
            context.reply_painted(&text, json)?;
            last = text;
        }
        std::thread::sleep(WATCH_PAUSE);
        Ok(false)
    })
}

//! `why`: the story of a run, task, plan or warning, and what holds it up now.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::views;
use crate::output::colour::{Styler, Tone};
use crate::output::terminal::{indent, table};
use crate::output::times;
use crate::output::trail::Trail;
use daicho_adapters::sync::Scope;
use daicho_journal::{Role, Team, Timestamp, Verdict};
use daicho_projections::obligations::{self, Obligation};
use daicho_projections::obstacles::{self, Obstacle};
use daicho_projections::tasks::{self, Status};
use daicho_projections::{State, playbooks, reviews, runs, warnings};
use daicho_replay::{Engine, Topic, Wait, reviewed};
use serde_json::{Value, json};

#[derive(clap::Args)]
pub struct Args {
    /// A run, task, plan, review or warning, or the path of a playbook
    id: String,
}

/// Where a topic stands now.
struct Present {
    id: String,
    status: String,
    obstacles: Vec<String>,
    owed: Vec<Obligation>,
}

fn present(state: &State<'_>, team: &Team, topic: &Topic) -> Option<Present> {
    let (id, status, mut tasks, runs) = match topic {
        Topic::Run(id) => {
            (id.to_string(), runs::get(state, id)?.status.to_string(), tasks::of_run(state, id), vec![id.clone()])
        }
        Topic::Task(attempts) => {
            let task = tasks::get(state, attempts.first()?)?;
            let runs = Vec::from_iter((task.status == Status::Todo).then(|| task.id.run()));
            (task.id.to_string(), views::task_status(&task), vec![task], runs)
        }
        Topic::Plan { id, runs } => {
            let review = reviews::latest(state, id)?;
            let open = runs.iter().filter(|run| runs::get(state, run).is_some_and(|run| !run.is_approved(state)));
            (id.clone(), views::progress(&review).into(), Vec::new(), open.cloned().collect())
        }
        Topic::Playbook(path) => {
            let status = playbooks::latest(state, path).map_or("archived", |round| match round.verdict {
                None => "in_review",
                Some(Verdict::Ok) => "passed",
                Some(Verdict::Revise) => "failed",
            });
            (path.clone(), status.into(), Vec::new(), Vec::new())
        }
        Topic::Warning { id, .. } => {
            let warning = warnings::find(state, id).ok()?;
            let remedies = warning.remediation.iter().filter_map(|id| tasks::get(state, id));
            (id.clone(), warning.status.to_string(), remedies.collect(), Vec::new())
        }
    };
    let mut subjects = vec![id.clone()];
    for run in runs.iter().filter_map(|run| runs::get(state, run)) {
        subjects.extend(run.review.as_deref().map(|review| reviewed(review).into()));
        subjects.push(run.id.to_string());
    }
    for task in &tasks {
        subjects.push(task.id.to_string());
        subjects.extend(warnings::on_task(state, &task.id).into_iter().map(|warning| warning.id));
    }
    let redone = tasks.iter().filter(|_| matches!(topic, Topic::Task(_))).filter_map(|task| task.redone_as.as_ref());
    let mut found: Vec<Obstacle> =
        redone.map(|newer| (format!("it was redone as {newer}: daicho why {newer}"), None)).collect();
    tasks.retain(|task| task.status.is_live());
    found.extend(tasks.iter().flat_map(|task| obstacles::of_task(state, team, task)));
    found.extend(obstacles::of_reviews(state, &subjects));
    let (obstacles, first): (Vec<String>, Vec<Option<String>>) = found.into_iter().unzip();
    subjects.extend(first.into_iter().flatten());
    let mut owed = obligations::all(state, team);
    owed.retain(|it| {
        it.duty != obligations::Duty::Read
            && subjects.iter().any(|subject| [&it.subject, reviewed(&it.subject)].contains(&subject.as_str()))
    });
    Some(Present { id, status, obstacles, owed })
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let seat = context.read_only()?;
    seat.with_synced_files(Scope::Work, || ());
    let (text, json) = describe(&seat.workspace.engine, &seat.team, &args.id, Styler::for_stdout())?;
    context.reply_painted(&text, json)
}

/// The story of `id`, as text and as JSON.
pub fn tell(engine: &Engine, team: &Team, id: &str) -> Result<(String, Value)> {
    describe(engine, team, id, Styler::default())
}

fn describe(engine: &Engine, team: &Team, id: &str, styler: Styler) -> Result<(String, Value)> {
    let (topic, now) = (engine.read(|state, _| Topic::find(state, id))??, Timestamp::now());
    let story = engine.story(&topic, &team.first(Role::Lead))?;
    let Present { id, status, obstacles, owed } = engine
        .read(|state, _| present(state, team, &topic))?
        .unwrap_or(Present { id: id.into(), status: "unknown".into(), obstacles: Vec::new(), owed: Vec::new() });

    let mut trail = Trail::new(team, story.records.last().map(|record| record.seq).unwrap_or_default(), styler);
    let (mut lines, mut events) =
        (vec![styler.paint(Tone::Strong, &format!("{id} is {status}")), String::new()], Vec::new());
    let section = |title: &str, body: &str| {
        format!("\n{}\n{}", styler.paint(Tone::Strong, title), styler.paint(Tone::Plain, &indent(body)))
    };
    for record in &story.records {
        lines.push(trail.line(record)?);
        events.push(serde_json::from_str::<Value>(&record.to_line()?).map_err(std::io::Error::from)?);
    }
    let end = |wait: &Wait| wait.until.map_or(now, |(_, at)| at);
    let row = |wait: &Wait| {
        let span = times::span(wait.from.1, end(wait)) + if wait.until.is_none() { " so far" } else { "" };
        [wait.agent.to_string(), wait.subject.clone(), span]
    };
    if !story.waits.is_empty() {
        lines.push(section("waited on", &table(&story.waits.iter().map(row).collect::<Vec<_>>())));
    }
    let debt = |it: &Obligation| format!("{} is to {}: {}", it.agent, views::duty(it), it.command);
    let blocks: Vec<String> = obstacles.iter().cloned().chain(owed.iter().map(debt)).collect();
    if !blocks.is_empty() {
        lines.push(section("now", &blocks.join("\n")));
    }
    let wait = |wait: &Wait| {
        let (until, seconds) = (wait.until.map(|(_, at)| at), end(wait).since(wait.from.1).as_secs());
        json!({"agent": wait.agent, "subject": wait.subject, "from": wait.from.1, "until": until, "seconds": seconds})
    };
    let json = json!({
        "id": id,
        "status": status,
        "events": events,
        "waits": story.waits.iter().map(wait).collect::<Value>(),
        "obstacles": obstacles,
        "owed": owed.iter().map(views::obligation).collect::<Value>(),
    });
    Ok((lines.join("\n"), json))
}

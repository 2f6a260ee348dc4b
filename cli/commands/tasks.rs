//! `task …`.

use super::protocol::Profiling;
use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::views;
use crate::output::terminal::indent;
use daicho_adapters::dialects::{self, tanebi, words};
use daicho_journal::{Content, GateStage, Outcome, Pace, Quality, Risk, TaskName};
use daicho_projections::personas::grades::{FAILURE_REASON, Grade};
use daicho_projections::personas::{self, waves};
use daicho_projections::results::{self, Report};
use daicho_projections::tasks::{self, Draft, Status, Task};
use daicho_projections::{
    Decided, DecisionContext, State, assignment, dependencies, gates, handoffs, roster, runs, warnings,
};
use serde_json::Value;
use std::path::{Path, PathBuf};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Add a task to a run, and with --to assign it
    Create {
        /// What is to be done
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Its run [default: the only open one]
        #[arg(long)]
        run: Option<String>,
        /// Its id within the run [default: T1, T2, …]
        #[arg(long)]
        id: Option<TaskName>,
        /// Its assignee
        #[arg(long, value_name = "AGENT")]
        to: Option<String>,
        #[command(flatten)]
        details: Details,
        #[command(flatten)]
        placing: Placing,
    },
    /// Give a task to an agent. If that agent is busy, it waits in line
    Assign {
        /// The task's id
        task: String,
        /// Its new assignee
        #[arg(required_unless_present = "to")]
        agent: Option<String>,
        /// The same as AGENT
        #[arg(long, value_name = "AGENT", conflicts_with = "agent")]
        to: Option<String>,
    },
    /// Take a task that nobody has, or start your own
    Claim {
        /// The task [default: your own, else the oldest that is free]
        task: Option<String>,
    },
    /// Report how your task ended
    Report(ReportArgs),
    /// Send a task's result for review, where reporting does not
    Review {
        /// The task's id
        task: String,
        /// Who reviews it [default: the team's reviewer]
        #[arg(long, value_name = "AGENT")]
        reviewer: Option<String>,
    },
    /// Reword a task, or change its prerequisites, outputs, flags or notes
    Edit {
        /// The task's id
        task: String,
        /// Its new text
        #[arg(allow_hyphen_values = true)]
        text: Option<String>,
        #[command(flatten)]
        details: Details,
        /// Stop waiting for this task; may be repeated
        #[arg(long, value_name = "TASK", value_delimiter = ',')]
        drop_dependency: Vec<String>,
    },
    /// Have a task done again, as a new task that takes over its dependents
    Redo {
        /// The task's id
        task: String,
        /// What to correct
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Who does it [default: the same agent]
        #[arg(long, value_name = "AGENT")]
        to: Option<String>,
    },
    /// Mark a task done, once it has passed its review and its gates
    Close {
        /// The task's id
        task: String,
        /// A closing note
        #[arg(allow_hyphen_values = true)]
        note: Option<String>,
    },
    /// Give a task up
    Cancel {
        /// The task's id
        task: String,
        /// Why it is given up
        #[arg(allow_hyphen_values = true)]
        reason: Option<String>,
    },
    /// Show a task with its result and verdicts
    Show {
        /// The task's id
        task: String,
    },
    /// List tasks
    List {
        /// Only this run's tasks
        #[arg(long)]
        run: Option<String>,
        /// Only tasks with this status
        #[arg(long, value_parser = str::parse::<Status>)]
        status: Option<Status>,
        /// Only this agent's tasks
        #[arg(long, value_name = "AGENT")]
        assignee: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct Details {
    /// A short name for it [default: the text's first line]
    #[arg(long)]
    title: Option<String>,
    /// A task that must be done first; may be repeated
    #[arg(long, value_name = "TASK", value_delimiter = ',', alias = "blocked-by")]
    depends_on: Vec<String>,
    /// A file that it will write, which no other live task may; may be repeated
    #[arg(long, value_name = "PATH", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    output: Vec<String>,
    #[command(flatten)]
    profiling: Profiling,
}

#[derive(clap::Args)]
pub struct Placing {
    /// Its wave, which is ready when those before it have ended
    #[arg(long, value_name = "N")]
    wave: Option<u32>,
    /// The domain by which its persona is chosen and credited
    #[arg(long)]
    domain: Option<String>,
    /// Only a trusted persona gets high-risk work [default: low]
    #[arg(long, value_name = "low|medium|high", value_parser = super::personas::risk)]
    risk: Option<Risk>,
}

#[derive(clap::Args)]
pub struct ReportArgs {
    /// The task's id
    task: String,
    /// What was done, or what went wrong
    #[arg(allow_hyphen_values = true, required_unless_present_any = ["summary", "file"])]
    text: Option<String>,
    /// The same as TEXT
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = ["text", "file"])]
    summary: Option<String>,
    /// Read the report from a file: prose, or YAML in the form of a report file
    #[arg(long, conflicts_with = "text")]
    file: Option<PathBuf>,
    /// How it ended [default: done]
    #[arg(long, value_name = "done|failed|blocked", value_parser = |word: &str| words::outcome(word).flatten().ok_or("say done, failed or blocked"))]
    status: Option<Outcome>,
    /// A file that was written; may be repeated
    #[arg(long, value_name = "PATH")]
    output: Vec<String>,
    /// Your own grade, which counts for your persona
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

fn find(ctx: &DecisionContext<'_>, typed: &str) -> Decided<Task> {
    tasks::find(&ctx.state, typed, Some(&ctx.actor.name))
}

/// Paths inside the workspace are made relative to it, so that one file has one name.
fn relative(context: &Context<'_>, mut details: Details) -> Result<Details> {
    if details.output.iter().any(|path| Path::new(path).is_absolute()) {
        let root = context.workspace()?.root;
        for path in &mut details.output {
            let known = Path::new(path)
                .ancestors()
                .find(|folder| folder.is_absolute() && folder.canonicalize().is_ok_and(|it| it == root));
            if let Some(inside) = known.and_then(|root| Path::new(path).strip_prefix(root).ok()) {
                *path = inside.display().to_string();
            }
        }
    }
    Ok(details)
}

fn note(context: &mut Context<'_>, typed: Option<String>) -> Result<Content> {
    Ok(Content { text: context.optional_text(typed)?, ..Content::NONE })
}

fn report(context: &mut Context<'_>, args: ReportArgs) -> Result<()> {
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
        findings
            .iter()
            .for_each(|it| crate::output::terminal::remark(&format!("warning: line {}: {}", it.line, it.cause)));
        Some(report)
    };
    let mut report = args.file.and_then(|_| graded().or_else(|| dialects::read_report(&text))).unwrap_or(plain);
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
    context.act(|ctx| {
        report.grade.persona = persona.map(|typed| personas::find(&ctx.state, &typed)).transpose()?.map(|it| it.id);
        results::report(ctx, &find(ctx, &args.task)?, report)
    })
}

fn edit(
    ctx: &mut DecisionContext<'_>,
    typed: &str,
    text: Option<String>,
    details: Details,
    dropped: &[String],
) -> Decided<()> {
    let task = find(ctx, typed)?;
    let before = ctx.state.content(task.described);
    let depends_on = dependencies::change(&ctx.state, &task, &details.depends_on, dropped)?;
    let outputs = if details.output.is_empty() { task.outputs.clone() } else { details.output };
    let content = match (text, details.title) {
        (None, None) => Content::NONE,
        (text, title) => Content { text: text.or(before.text), title: title.or(before.title), ..Content::NONE },
    };
    tasks::edit(ctx, &task, depends_on, outputs, content)?;
    details.profiling.apply(ctx, &task)
}

fn show(state: &State<'_>, task: &Task) -> (String, Value) {
    let json = views::task(state, task);
    let holder = task.assignee.as_ref().map(|assignee| format!(", with {assignee}")).unwrap_or_default();
    let mut lines = vec![format!("{}: {}{holder}, from {}", task.id, views::task_status(task), task.assigner)];
    lines.extend(json["text"].as_str().map(indent));
    for (heading, key) in [
        ("depends on", "depends_on"),
        ("waits for", "blocked_by"),
        ("outputs", "outputs"),
        ("flags", "flags"),
        ("decision records", "adr_refs"),
    ] {
        let items: Vec<&str> = json[key].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        lines.extend((!items.is_empty()).then(|| format!("{heading}: {}", items.join(", "))));
    }
    lines.extend(json["notes"].as_str().map(|notes| format!("notes:\n{}", indent(notes))));
    lines.extend(
        handoffs::of_task(state, &task.id)
            .iter()
            .map(|it| format!("{} handed it to {}:\n{}", it.from, it.to, indent(&it.memo))),
    );
    lines.extend(warnings::on_task(state, &task.id).iter().map(|warning| views::warning_text(state, warning)));
    let unmet = gates::blocking(state, &roster::team(state), task, GateStage::Done)
        .into_iter()
        .filter(|_| task.status.is_live());
    lines.extend(
        unmet.map(|violation| {
            format!("before it is done ({}): {}; {}", violation.rule, violation.message, violation.hint)
        }),
    );
    lines.extend(task.redone_as.as_ref().map(|newer| format!("redone as {newer}")));
    if let Some(it) = task.result.and_then(|seq| results::get(state, seq)) {
        lines.push(format!("reported {} by {}:", it.report.outcome, it.by));
        lines.extend(it.report.content.text.iter().chain(&it.report.outputs).map(|text| indent(text)));
    }
    lines.extend(views::rounds_text(state, task.id.as_str()));
    (lines.join("\n"), json)
}

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    match action {
        Action::Create { text, run, id, to, details, placing: Placing { wave, domain, risk } } => {
            let details = relative(context, details)?;
            let content = Content { title: details.title, ..Content::text(context.text(text)?) };
            let draft = Draft { run, name: id, content, depends_on: details.depends_on, outputs: details.output };
            context.act(|ctx| {
                let task = tasks::create(ctx, draft)?;
                details.profiling.apply(ctx, &task)?;
                if wave.is_some() || domain.is_some() || risk.is_some() {
                    let (wave, risk) = (wave.unwrap_or(1), risk.unwrap_or(Risk::Low));
                    waves::place(ctx, &task.id, waves::Placement { wave, domain, risk, persona: None });
                }
                to.map_or(Ok(()), |to| assignment::assign(ctx, &task, &to))
            })
        }
        Action::Assign { task, agent, to } => {
            context.act(|ctx| assignment::assign(ctx, &find(ctx, &task)?, &agent.or(to).unwrap_or_default()))
        }
        Action::Claim { task } => context.act(|ctx| {
            let task = task.map_or_else(|| assignment::next_to_claim(ctx), |typed| find(ctx, &typed))?;
            assignment::claim(ctx, &task)
        }),
        Action::Report(args) => report(context, args),
        Action::Review { task, reviewer } => {
            context.act(|ctx| results::request_review(ctx, &find(ctx, &task)?, reviewer.as_deref()))
        }
        Action::Edit { task, text, details, drop_dependency } => {
            let (text, details) = (context.optional_text(text)?, relative(context, details)?);
            context.act(|ctx| edit(ctx, &task, text, details, &drop_dependency))
        }
        Action::Redo { task, text, to } => {
            let text = context.text(text)?;
            context.act(|ctx| tasks::redo(ctx, &find(ctx, &task)?, &text, to.as_deref()))
        }
        Action::Close { task, note: typed } => {
            let note = note(context, typed)?;
            context.act(|ctx| tasks::close(ctx, &find(ctx, &task)?, note))
        }
        Action::Cancel { task, reason } => {
            let reason = note(context, reason)?;
            context.act(|ctx| tasks::cancel(ctx, &find(ctx, &task)?, reason))
        }
        Action::Show { task } => context.show(|state, _| Ok(show(state, &tasks::find(state, &task, None)?))),
        Action::List { run, status, assignee } => context.show(|state, team| {
            let assignee = assignee.map(|name| roster::find(team, &name)).transpose()?;
            let mut tasks = match run {
                Some(run) => tasks::of_run(state, &runs::find(state, &run)?.id),
                None => tasks::all(state),
            };
            tasks.retain(|task| {
                status.is_none_or(|status| task.status == status) && (assignee.is_none() || task.assignee == assignee)
            });
            Ok(views::tasks(state, &tasks, "no tasks"))
        }),
    }
}

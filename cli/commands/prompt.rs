//! `prompt`.

use super::persona::no_persona;
use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::view::View;
use crate::app::{data, runs};
use daicho_adapters::dialects::tanebi::prompt::{Template, Values};
use daicho_journal::{AgentId, RunId, TaskId, Timestamp};
use daicho_projections::personas::{self, choice};
use daicho_projections::work::tasks;
use serde::Serialize;

#[derive(clap::Args)]
pub struct Args {
    /// Whose prompt
    #[arg(value_name = "decomposer|worker|aggregator", value_parser = str::parse::<Template>)]
    template: Template,
    /// The run that it is for
    #[arg(long)]
    run: String,
    /// The worker's task
    #[arg(long, required_if_eq("template", "worker"))]
    task: Option<String>,
    /// The worker's persona [default: the one that has the task, else the one that `run ready` names]
    #[arg(long, requires = "task")]
    persona: Option<String>,
}

#[derive(Serialize)]
struct PromptView {
    run: RunId,
    #[serde(flatten)]
    work: Option<Work>,
    prompt: String,
}

#[derive(Serialize)]
struct Work {
    task: TaskId,
    persona: AgentId,
}

impl View for PromptView {
    fn text(&self) -> String {
        self.prompt.trim_end().into()
    }
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let root = context.workspace()?.root;
    let template = args.template.own(&root)?.unwrap_or_else(|| data::template(args.template).into());
    context.show(|state, team| {
        let run = runs::find(state, &args.run)?.id;
        let (mut values, mut work) = (Values::of_run(state, team, &root, &run, Timestamp::now()), None);
        if let Some(typed) = &args.task {
            let task =
                tasks::find(state, &if typed.contains('/') { typed.clone() } else { format!("{run}/{typed}") }, None)?;
            let choice = choice::of(state, team, &task);
            let name = args.persona.or(choice.persona.map(|id| id.to_string()));
            let persona = personas::find(state, &name.ok_or_else(|| no_persona(&choice.reasons))?)?;
            values = values.with_work(&task, &persona);
            work = Some(Work { task: task.id, persona: persona.id });
        }
        Ok(PromptView { run, work, prompt: values.fill(&template) })
    })
}

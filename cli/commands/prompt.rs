//! `prompt`.

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::Result;
use daicho_adapters::dialects::tanebi::prompt::{Template, Values};
use daicho_journal::Timestamp;
use daicho_projections::personas::{self, choice};
use daicho_projections::{runs, tasks};
use serde_json::json;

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

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let root = context.workspace()?.root;
    let template = args.template.own(&root)?.unwrap_or_else(|| data::template(args.template).into());
    context.show(|state, team| {
        let run = runs::find(state, super::cycle::run_named(&args.run))?.id;
        let (mut values, mut json) = (Values::of_run(state, team, &root, &run, Timestamp::now()), json!({"run": run}));
        if let Some(typed) = &args.task {
            let task =
                tasks::find(state, &if typed.contains('/') { typed.clone() } else { format!("{run}/{typed}") }, None)?;
            let choice = choice::of(state, team, &task);
            let name = args.persona.or(choice.persona.map(|id| id.to_string()));
            let persona = personas::find(state, &name.ok_or_else(|| super::personas::nobody(&choice.reasons))?)?;
            values = values.with_work(&task, &persona);
            (json["task"], json["persona"]) = (json!(task.id), json!(persona.id));
        }
        let text = values.fill(&template);
        json["prompt"] = json!(text);
        Ok((text.trim_end().into(), json))
    })
}

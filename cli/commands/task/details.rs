//! The options that `task create` and `task edit` share.

use crate::app::context::Context;
use crate::app::error::Result;
use daicho_adapters::dialects::agentteams::STACK_KEYS;
use daicho_projections::work::metadata::TaskAnnotations;
use daicho_projections::work::tasks::Task;
use daicho_projections::{Decided, DecisionContext, work};
use std::path::Path;

#[derive(clap::Args)]
pub struct Details {
    /// A short name for it [default: the text's first line]
    #[arg(long)]
    pub title: Option<String>,
    /// A criterion that its result must meet; may be repeated. In an edit, these replace those that it had
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = criterion)]
    pub accept: Vec<String>,
    /// A task that must be done first; may be repeated
    #[arg(long, value_name = "TASK", value_delimiter = ',')]
    pub depends_on: Vec<String>,
    /// A file that it will write, and that no other open task may write; may be repeated
    #[arg(long, value_name = "PATH", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub output: Vec<String>,
    #[command(flatten)]
    pub annotations: Annotations,
}

#[derive(clap::Args)]
pub struct Annotations {
    /// Set a flag that turns on a gate, such as qa_review_required; may be repeated
    #[arg(long, value_delimiter = ',')]
    flag: Vec<String>,
    /// Clear a flag; may be repeated
    #[arg(long, value_name = "FLAG", value_delimiter = ',')]
    no_flag: Vec<String>,
    /// Add a decision record; may be repeated
    #[arg(long, value_name = "FILE", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    adr: Vec<String>,
    /// Its notes
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    notes: Option<String>,
    /// Its target stack
    #[arg(long, value_name = "LANGUAGE,FRAMEWORK,INFRA", value_parser = stack)]
    stack: Option<[String; 3]>,
}

fn criterion(text: &str) -> std::result::Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("say what must hold when the task is done")
}

fn stack(text: &str) -> std::result::Result<[String; 3], &'static str> {
    let parts: Vec<String> =
        text.split(',').map(|part| part.trim().to_owned()).filter(|part| !part.is_empty()).collect();
    parts.try_into().map_err(|_| "give three names, as in rust,axum,on-prem")
}

impl Annotations {
    pub fn apply(self, ctx: &mut DecisionContext<'_>, task: &Task) -> Decided<()> {
        let mut annotations = TaskAnnotations::of(&ctx.state, &task.id);
        let mut changes =
            self.flag.iter().map(|flag| (flag, true)).chain(self.no_flag.iter().map(|flag| (flag, false)));
        changes.try_for_each(|(flag, on)| annotations.set_flag(&ctx.team, flag, on))?;
        let added: Vec<String> = self.adr.into_iter().filter(|name| !annotations.adr_refs.contains(name)).collect();
        annotations.adr_refs.extend(added);
        annotations.content.text = self.notes.or(annotations.content.text);
        if let Some(stack) = self.stack {
            annotations.content.fields.retain(|(key, _)| !STACK_KEYS.contains(&key.as_str()));
            annotations.content.fields.extend(STACK_KEYS.map(String::from).into_iter().zip(stack));
        }
        work::annotate(ctx, &task.id, annotations);
        Ok(())
    }
}

impl Details {
    /// Paths inside the workspace are made relative to it, so that one file has one name.
    pub fn with_relative_outputs(mut self, context: &Context<'_>) -> Result<Details> {
        if self.output.iter().any(|path| Path::new(path).is_absolute()) {
            let root = context.workspace()?.root;
            for path in &mut self.output {
                let known = Path::new(path)
                    .ancestors()
                    .find(|folder| folder.is_absolute() && folder.canonicalize().is_ok_and(|it| it == root));
                if let Some(inside) = known.and_then(|root| Path::new(path).strip_prefix(root).ok()) {
                    *path = inside.display().to_string();
                }
            }
        }
        Ok(self)
    }
}

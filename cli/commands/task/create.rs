//! `task create`.

use super::details::Details;
use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::input::risk;
use daicho_journal::{Content, Risk, TaskName};
use daicho_projections::work::placement::Placement;
use daicho_projections::work::{self, Draft, criteria};

#[derive(clap::Args)]
pub struct Args {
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
    /// Its wave; the tasks of a wave can start when all earlier waves have ended
    #[arg(long, value_name = "N")]
    wave: Option<u32>,
    /// The domain by which its persona is chosen and credited
    #[arg(long)]
    domain: Option<String>,
    /// Only a trusted persona gets high-risk work [default: low]
    #[arg(long, value_name = "low|medium|high", value_parser = risk)]
    risk: Option<Risk>,
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let Args { text, run, id, to, details, wave, domain, risk } = args;
    let details = details.with_relative_outputs(context)?;
    let content = Content { title: details.title, ..Content::text(context.text(text)?) };
    let content = criteria::with(content, details.accept);
    let draft = Draft { run, name: id, content, depends_on: details.depends_on, outputs: details.output };
    context.act(|ctx| {
        let task = work::create_task(ctx, draft)?;
        details.annotations.apply(ctx, &task)?;
        if wave.is_some() || domain.is_some() || risk.is_some() {
            let (wave, risk) = (wave.unwrap_or(1), risk.unwrap_or(Risk::Low));
            work::place(ctx, &task.id, Placement { wave, domain, risk, persona: None });
        }
        to.map_or(Ok(()), |to| work::assign(ctx, &task, &to))
    })
}

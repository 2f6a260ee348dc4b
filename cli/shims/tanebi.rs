//! TANEBI's `new_cmd.sh`, `evolve.sh` and `trust_module.sh`.

use super::{caller, warn_about_rules};
use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::{input, runs};
use daicho_adapters::dialects::tanebi;
use daicho_adapters::sync::Scope;
use daicho_journal::{Content, Ending, Quality, Risk, Role};
use daicho_projections::work::tasks;
use daicho_projections::{State, personas, rules};

const TRUST: &str =
    "Usage: trust_module.sh on_init PATH | on_task_assign PERSONA [RISK] | on_task_complete PERSONA STATUS [QUALITY]";
const STUB: &str = "# Request\n\n<!-- The request goes here. -->";

pub fn new_run(context: &mut Context<'_>, arguments: &[String]) -> Result<()> {
    let text = Some(arguments.join(" ")).filter(|text| !text.trim().is_empty()).unwrap_or(STUB.into());
    let opened = runs::open(context, &caller(context, Role::Lead)?, None, Content::text(text), None)?;
    let hint = "set `dialect: tanebi` in daicho.yaml and run `daicho config apply`";
    let (_, folder) = opened.folder.ok_or_else(|| {
        CommandError::input("no_folder", "the run is open, but this team's runs have no folders", hint)
    })?;
    context.confirm(&folder.display().to_string())
}

pub fn evolve(context: &mut Context<'_>, arguments: &[String]) -> Result<()> {
    let [folder, ..] = arguments else {
        return Err(CommandError::input("usage", "the command's folder is missing", "Usage: evolve.sh work/cmd_NNN"));
    };
    let caller = caller(context, Role::Lead)?;
    caller.with_synced_files(runs::known_id(&caller, folder)?.as_ref().map_or(Scope::Work, Scope::Run), || ());
    // To the script, a folder of results that is empty is no error.
    let without_results = |state: &State<'_>| {
        let run = runs::find(state, folder).ok()?.id;
        let has_folder = caller.workspace.root.join(tanebi::WORK).join(run.as_str()).join("results").is_dir();
        (has_folder && tasks::of_run(state, &run).iter().all(|task| task.result.is_none())).then_some(run)
    };
    match caller.read(without_results)? {
        Some(run) => context.confirm(&format!("run {run} has no result; nothing changed")),
        None => context.confirm(&runs::evolve(context, &caller, folder, false)?),
    }
}

enum TrustHook {
    Init,
    Assign(Risk),
    Complete(Ending, Option<Quality>),
}

impl TrustHook {
    /// The hook, and the persona that it is about.
    fn parse(arguments: &[String]) -> Result<(TrustHook, &str)> {
        let word = |index: usize| arguments.get(index).map_or("", String::as_str);
        let persona = word(1).rsplit('/').next().unwrap_or_default().trim_end_matches(".yaml");
        let usage = |message: String| CommandError::input("usage", message, TRUST);
        let incomplete = || usage("the hook is unknown, or an argument is missing".into());
        let hook = match (word(0), word(2)) {
            _ if persona.is_empty() => return Err(incomplete()),
            ("on_init", _) => TrustHook::Init,
            ("on_task_assign", "") => TrustHook::Assign(Risk::Low),
            ("on_task_assign", risk) => {
                TrustHook::Assign(input::risk(risk).map_err(|cause| usage(format!("RISK: {cause}")))?)
            }
            ("on_task_complete", status) if !status.is_empty() => {
                TrustHook::Complete(tanebi::ending(status).unwrap_or(Ending::Unknown), tanebi::quality(word(3)))
            }
            _ => return Err(incomplete()),
        };
        Ok((hook, persona))
    }
}

pub fn trust(context: &mut Context<'_>, arguments: &[String]) -> Result<()> {
    let ((hook, name), mut score) = (TrustHook::parse(arguments)?, 0);
    let receipt = context.commit(&caller(context, Role::Lead)?, Scope::Work, |ctx| {
        let persona = personas::find(&ctx.state, name)?;
        score = persona.profile.trust;
        match hook {
            TrustHook::Assign(risk) => rules::check_trust(ctx, &persona, risk),
            TrustHook::Init if tanebi::shows_trust(&ctx.state, &ctx.team, &persona) => {}
            TrustHook::Init => personas::set_trust(ctx, &persona, score),
            TrustHook::Complete(ending, quality) => score = personas::complete_task(ctx, &persona, ending, quality),
        }
        Ok(())
    })?;
    warn_about_rules(&receipt);
    context.confirm(&format!("{name}: trust_score {score}"))
}

//! TANEBI's `new_cmd.sh`, `evolve.sh` and `trust_module.sh`.

use super::{remark_on_rules, seat};
use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::commands::cycle;
use crate::commands::personas::risk;
use daicho_adapters::dialects::tanebi;
use daicho_adapters::sync::Scope;
use daicho_journal::{Content, Ending, Risk, Role};
use daicho_projections::personas::{self, trust};
use serde_json::json;

const TRUST: &str =
    "Usage: trust_module.sh on_init PATH | on_task_assign PERSONA [RISK] | on_task_complete PERSONA STATUS [QUALITY]";
const STUB: &str = "# Request\n\n<!-- The request goes here. -->";

pub fn new_run(context: &mut Context<'_>, arguments: &[String]) -> Result<()> {
    let text = Some(arguments.join(" ")).filter(|text| !text.trim().is_empty()).unwrap_or(STUB.into());
    let (_, folder) = cycle::open(context, &seat(context, Role::Lead)?, None, Content::text(text))?;
    let hint = "set `dialect: tanebi` in daicho.yaml and run `daicho config apply`";
    let folder = folder
        .ok_or_else(|| CommandError::input("no_folder", "the run is open, but this team's have no folders", hint))?;
    context.confirm(&folder.to_string_lossy(), json!({"path": folder.to_string_lossy()}))
}

pub fn evolve(context: &mut Context<'_>, arguments: &[String]) -> Result<()> {
    let [folder, ..] = arguments else {
        return Err(CommandError::input("usage", "the command's folder is missing", "Usage: evolve.sh work/cmd_NNN"));
    };
    let seat = seat(context, Role::Lead)?;
    match cycle::evolve(context, &seat, folder) {
        // To the script, only a missing folder of results is an error.
        Err(failure)
            if failure.code == "no_results"
                && seat.workspace.root.join(tanebi::WORK).join(cycle::run_named(folder)).join("results").is_dir() =>
        {
            context.confirm(&format!("{}; nothing changed", failure.message), json!({"evolved": false}))
        }
        outcome => outcome,
    }
}

pub fn trust(context: &mut Context<'_>, arguments: &[String]) -> Result<()> {
    let word = |index: usize| arguments.get(index).map_or("", String::as_str);
    let (hook, name) = (word(0), word(1).rsplit('/').next().unwrap_or_default().trim_end_matches(".yaml"));
    let is_complete = !name.is_empty() && (hook != "on_task_complete" || !word(2).is_empty());
    if !["on_init", "on_task_assign", "on_task_complete"].contains(&hook) || !is_complete {
        return Err(CommandError::input("usage", "the hook is unknown, or an argument is missing", TRUST));
    }
    let (seat, mut score) = (seat(context, Role::Lead)?, 0);
    let decide = |ctx: &mut daicho_projections::DecisionContext<'_>| {
        let persona = personas::find(&ctx.state, name)?;
        score = persona.profile.trust;
        match hook {
            "on_task_assign" => trust::require(ctx, &persona, risk(word(2)).unwrap_or(Risk::Low), None),
            "on_init" if tanebi::shows_trust(&ctx.state, &ctx.team, &persona) => {}
            "on_init" => trust::set(ctx, &persona, score),
            _ => {
                score =
                    trust::after(score, tanebi::ending(word(2)).unwrap_or(Ending::Unknown), tanebi::quality(word(3)));
                trust::set(ctx, &persona, score);
            }
        }
        Ok(())
    };
    remark_on_rules(&seat.with_synced_files(Scope::Work, || context.execute(&seat, decide))?);
    context.confirm(&format!("{name}: trust_score {score}"), json!({"persona": name, "trust": score}))
}

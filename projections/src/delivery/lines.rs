//! The one-line texts that are typed. They say what to read and what to run, and never carry a message's text.

use super::inputs::DeliveryInputs;
use super::notices;
use crate::code::settings::CodeSettings;
use crate::kernel::context::DecisionContext;
use crate::kernel::slot::Slot;
use crate::queries::obligations::{Duty, Obligation};
use crate::team::conventions::Conventions;
use daicho_journal::Team;

/// The file that shows a slot in the team's dialect, if there is one.
pub type Paths = fn(&Team, &Slot) -> Option<String>;

/// What is owed and where to read about it, such as "task cmd_001/T1 is yours (queue/tasks/worker1.yaml)".
pub(super) fn matter(ctx: &DecisionContext<'_>, obligation: &Obligation, paths: Paths) -> String {
    let what = ctx.say(&format!("owes-{}", obligation.duty), &[("subject", &obligation.subject)]);
    // The paths count from the project's folder, and an agent in a worktree would not find them.
    let slot = obligation.slot.as_ref().filter(|_| !ctx.team.settings.contains_key(CodeSettings::SECTION));
    match slot.and_then(|slot| paths(&ctx.team, slot)) {
        Some(path) => format!("{what} ({path})"),
        None => what,
    }
}

/// The newest of `owed` that is work, and the newest inbox, with the commands that show them.
fn summary<'a>(
    ctx: &DecisionContext<'_>,
    owed: impl Iterator<Item = &'a Obligation>,
    paths: Paths,
) -> Option<(String, String)> {
    let (mail, work): (Vec<&Obligation>, Vec<&Obligation>) = owed.partition(|owed| owed.duty == Duty::Read);
    let matters: Vec<String> =
        mail.last().into_iter().chain(work.last()).map(|owed| matter(ctx, owed, paths)).collect();
    let commands =
        mail.last().map(|owed| owed.call.to_string()).into_iter().chain(work.last().map(|_| "daicho next".into()));
    let commands: Vec<String> = commands.map(|command| format!("`{command}`")).collect();
    (!matters.is_empty()).then(|| (matters.join("; "), commands.join(", ")))
}

pub(super) fn wake(ctx: &DecisionContext<'_>, inputs: &DeliveryInputs, paths: Paths) -> String {
    let news = inputs.owed.iter().map(|owed| &owed.obligation).filter(|owed| owed.since.seq > inputs.delivery.covered);
    let (what, commands) = summary(ctx, news, paths).unwrap_or_default();
    notices::safe_line(&ctx.say("wake", &[("what", &what), ("commands", &commands)]))
}

/// Names all that is owed, as the lines before it may have been refused.
pub(super) fn after_limit(ctx: &DecisionContext<'_>, inputs: &DeliveryInputs, paths: Paths) -> String {
    let (what, commands) = summary(ctx, inputs.owed.iter().map(|owed| &owed.obligation), paths).unwrap_or_default();
    notices::safe_line(&ctx.say("wake-after-limit", &[("what", &what), ("commands", &commands)]))
}

pub(super) fn reminder(ctx: &DecisionContext<'_>, inputs: &DeliveryInputs, paths: Paths) -> String {
    let oldest = inputs.owed.iter().find(|owed| Some(owed.began) == inputs.oldest()).map(|owed| &owed.obligation);
    let (what, command) = oldest.map(|owed| (matter(ctx, owed, paths), owed.call.to_string())).unwrap_or_default();
    notices::safe_line(&ctx.say("reminder", &[("what", &what), ("command", &command)]))
}

/// Tells a CLI that was just `launched` to read its role's instructions, as the team's own launcher does.
fn role_file(ctx: &DecisionContext<'_>, inputs: &DeliveryInputs, launched: Option<&str>) -> Option<String> {
    let file = Conventions::of(&ctx.team).role_file(&inputs.agent, inputs.role, launched?)?;
    Some(ctx.say("greeting-instructions", &[("file", &file)]))
}

/// A caller's own line. `launched` is the CLI, if this is its first prompt.
pub(super) fn given(ctx: &DecisionContext<'_>, inputs: &DeliveryInputs, launched: Option<&str>, text: &str) -> String {
    let first = role_file(ctx, inputs, launched);
    first.as_deref().into_iter().chain([text]).map(notices::safe_line).collect::<Vec<_>>().join(" ")
}

/// The first prompt of a new context: who the agent is, and what it owes. `launched` is the CLI, if that is new too.
pub fn greeting(ctx: &DecisionContext<'_>, inputs: &DeliveryInputs, launched: Option<&str>, paths: Paths) -> String {
    let who = ctx.say("greeting", &[("agent", &inputs.agent), ("role", &inputs.role.as_str())]);
    let rest = match summary(ctx, inputs.owed.iter().map(|owed| &owed.obligation), paths) {
        Some((what, commands)) => ctx.say("greeting-owes", &[("what", &what), ("commands", &commands)]),
        None => ctx.say("greeting-free", &[]),
    };
    let sentences = [Some(who), role_file(ctx, inputs, launched), Some(rest)];
    notices::safe_line(&sentences.into_iter().flatten().collect::<Vec<_>>().join(" "))
}

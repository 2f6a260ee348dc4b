//! Reactions that start a queued run when its turn comes, and tell the lead of an amendment.

use super::then;
use crate::code::branches;
use crate::kernel::context::FollowUp;
use crate::kernel::transition::Transition;
use crate::messaging;
use crate::queries::read_ahead;
use crate::review::account::Account;
use crate::work::runs::{self, RunStatus};
use daicho_journal::{Fact, Role};
use std::collections::BTreeSet;

/// Releases the runs that wait for one that has ended. If that one never had its turn, they take its place in line.
pub(super) fn release_queued_runs(t: &Transition<'_>) -> Option<FollowUp> {
    let (Fact::RunQueued { after: id, .. } | Fact::RunClosed { run: id } | Fact::RunCancelled { run: id }) =
        t.fact().clone()
    else {
        return None;
    };
    then(move |ctx| {
        let Some(ended) = runs::get(&ctx.state, &id).filter(|run| run.status.has_ended()) else { return };
        for run in runs::queued_behind(&ctx.state, &id) {
            ctx.emit_as_system(match ended.after.clone().filter(|_| ended.released.is_none()) {
                Some(after) => Fact::RunQueued { run, after },
                None => Fact::RunReleased { run },
            });
        }
    })
}

/// After a cancelled run the requester is told too, as the request may count on work that was never done.
pub(super) fn tell_of_release(t: &Transition<'_>) -> Option<FollowUp> {
    let Fact::RunReleased { run } = t.fact() else { return None };
    let run = runs::get(t.state, run)?;
    let earlier = runs::get(t.state, run.after.as_ref()?)?;
    then(move |ctx| {
        let is_cancelled = earlier.status == RunStatus::Cancelled;
        let phrase = if is_cancelled { "run-released-after-cancel" } else { "run-released" };
        let mut text = ctx.say(phrase, &[("run", &run.id), ("earlier", &earlier.id)]);
        read_ahead::of_run(&ctx.state, &earlier.id);
        let outcome = Account::of(&ctx.state, &ctx.team, &earlier).summary(ctx.phrases, &ctx.team.language);
        text = format!("{text} {}", ctx.say("run-released-outcome", &[("earlier", &earlier.id), ("facts", &outcome)]));
        if let Some((_, branch)) = branches::preceding(&ctx.state, &run.id) {
            text = format!("{text} {}", ctx.say("run-released-branch", &[("branch", &branch.name)]));
        }
        let requester = is_cancelled.then_some(run.opened.by);
        for to in BTreeSet::from_iter(requester.into_iter().chain([ctx.team.first(Role::Lead)])) {
            messaging::tell_about(ctx, &to, "run_released", (None, Some(&run.id)), text.clone());
        }
    })
}

pub(super) fn tell_of_amendment(t: &Transition<'_>) -> Option<FollowUp> {
    let Fact::RunAmended { run } = t.fact() else { return None };
    let lead = Some(t.team.first(Role::Lead)).filter(|lead| lead != t.me())?;
    let (run, amendment) = (runs::get(t.state, run)?, t.event.content.text.clone()?);
    then(move |ctx| {
        let phrase = if run.status == RunStatus::Queued { "run-amended-queued" } else { "run-amended" };
        let text = ctx.say(phrase, &[("run", &run.id), ("by", &ctx.me()), ("text", &amendment)]);
        messaging::tell_about(ctx, &lead, "run_amended", (None, Some(&run.id)), text);
    })
}

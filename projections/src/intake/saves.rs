//! Accounts for one save: each of its claims is applied, stays in the file with a warning, or goes back to its author
//! in a message.

use super::claims::Credit;
use super::{Claim, ClaimState, captures, messages};
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::Rejection;
use crate::kernel::stamp::Origin;
use crate::kernel::text::shorten;
use crate::messaging;
use crate::work;
use crate::work::warnings::{Finding, SCHEMA_MISMATCH};
use daicho_journal::{AgentId, Fact};
use std::collections::BTreeSet;

/// How many characters of a save a message quotes.
const QUOTED: usize = 8000;

/// How a version stands to those that its path has held.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Age {
    /// It was saved over the version that daicho last saw.
    Fresh,
    /// It is new, but its author may not have known the latest change. It can only add and advance.
    Stale,
    /// The same, brought by git. Nobody here wrote it, so nobody is told what is left out.
    Pulled,
    /// An earlier version, written again: by a restore, or by an edit that happens to give the same bytes.
    Repeated,
    /// git or a backup has put it back.
    Old,
}

/// One version of one file.
pub struct Save {
    pub path: String,
    pub bytes: Vec<u8>,
    /// Its lines that daicho's own version of the file lacks.
    pub typed: String,
    /// Who writes this file.
    pub author: AgentId,
    pub readable: bool,
    pub age: Age,
    /// Whether the team has a launcher that ends work by writing placeholders.
    pub clears: bool,
    /// Each with the line it starts on.
    pub claims: Vec<(u32, Claim)>,
    pub findings: Vec<Finding>,
}

/// What became of a save.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Taken {
    Whole,
    /// Some of it waits in the file to be fixed.
    InPart,
    Undone,
}

impl Save {
    /// Whether it is a placeholder or an empty list.
    pub fn is_blank(&self) -> bool {
        self.readable && self.findings.is_empty() && self.claims.iter().all(|(_, claim)| claim.is_blank())
    }

    fn capture(&self, ctx: &mut DecisionContext<'_>, saver: AgentId, readable: bool) {
        let (capture, content) = captures::event(&ctx.state, &self.path, &self.bytes, readable);
        ctx.source = Some(ctx.speaking_as(saver, |ctx| ctx.emit(capture, content)));
    }

    /// What was typed, to end a message with.
    fn quote(&self, ctx: &DecisionContext<'_>) -> String {
        let (start, capture) = (shorten(&self.typed, QUOTED), ctx.source.unwrap_or_default());
        let phrase = if start.len() < self.typed.len() { "edit-quote-cut" } else { "edit-quote" };
        if self.typed.is_empty() {
            String::new()
        } else {
            format!("\n{}\n{start}", ctx.say(phrase, &[("event", &capture)]))
        }
    }

    fn tell(&self, ctx: &mut DecisionContext<'_>, to: &AgentId, phrase: &str, why: &str) {
        self.tell_ending_with(ctx, to, phrase, why, &self.quote(ctx));
    }

    fn tell_ending_with(&self, ctx: &mut DecisionContext<'_>, to: &AgentId, phrase: &str, why: &str, quote: &str) {
        if self.age != Age::Pulled {
            let text = ctx.say(phrase, &[("path", &self.path), ("why", &why)]) + quote;
            messaging::tell(ctx, to, "edit_refused", None, text);
        }
    }

    fn reject(&self, ctx: &mut DecisionContext<'_>) {
        ctx.emit_as_system(Fact::FileRejected { path: self.path.clone() });
    }
}

/// Captures a save and takes in its claims.
pub fn take(ctx: &mut DecisionContext<'_>, mut save: Save) -> Taken {
    ctx.source = None;
    let claims = std::mem::take(&mut save.claims);
    let taken = match save.age {
        Age::Old => set_aside(ctx, &save),
        Age::Repeated if claims.iter().any(|(_, claim)| claim.may_repeat(&ctx.state)) => {
            let repeatable = claims.into_iter().filter(|(_, claim)| claim.may_repeat(&ctx.state)).collect();
            apply(ctx, &save, repeatable)
        }
        Age::Repeated => take_repeated(ctx, &save, claims),
        Age::Fresh | Age::Stale | Age::Pulled => apply(ctx, &save, claims),
    };
    ctx.source = None;
    taken
}

/// Old bytes leave no event, unless they have replaced a broken version, which is then over.
fn set_aside(ctx: &mut DecisionContext<'_>, save: &Save) -> Taken {
    if captures::get(&ctx.state, &save.path).is_some_and(|file| file.broken.is_some()) {
        save.capture(ctx, AgentId::system(), true);
        save.reject(ctx);
        work::report_on_file(ctx, &save.path, &save.author, &[]);
    }
    Taken::Undone
}

/// It stands if it says what the journal says. If it would change something, its author may have meant it, and is told.
fn take_repeated(ctx: &mut DecisionContext<'_>, save: &Save, claims: Vec<(u32, Claim)>) -> Taken {
    save.capture(ctx, AgentId::system(), true);
    let saver = claims.iter().find_map(|(_, claim)| claim.speaker(ctx)).unwrap_or(save.author.clone());
    let credit = Credit { fresh: true, exact: save.readable, clears: false };
    let (is_current, has_effect) = ctx.speaking_as(save.author.clone(), |ctx| {
        ctx.rehearse(|ctx| {
            claims.into_iter().all(|(_, claim)| claim.apply(ctx, credit).is_ok_and(|it| it == ClaimState::Current))
        })
    });
    let stands = save.readable && is_current && !has_effect;
    if !stands {
        save.reject(ctx);
    }
    if has_effect {
        let text = ctx.say("edit-repeated", &[("path", &save.path)]);
        messaging::tell(ctx, &saver, "edit_repeated", None, text);
    }
    work::report_on_file(ctx, &save.path, &save.author, if stands { &save.findings } else { &[] });
    if stands { Taken::Whole } else { Taken::Undone }
}

fn apply(ctx: &mut DecisionContext<'_>, save: &Save, claims: Vec<(u32, Claim)>) -> Taken {
    let Save { path, author, readable, .. } = save;
    let credit = Credit { fresh: save.age == Age::Fresh && *readable, exact: *readable, clears: save.clears };
    let is_placeholder = matches!(claims[..], [(_, Claim::Vacant(_))]);
    let saver = claims.iter().find_map(|(_, claim)| claim.speaker(ctx)).unwrap_or(author.clone());
    save.capture(ctx, if save.age == Age::Pulled { AgentId::system() } else { saver }, *readable);
    let (mut findings, mut refusals, mut states) = (save.findings.clone(), Vec::new(), Vec::new());
    let mut kept = false;
    for (line, claim, sender) in messages::set_refused_apart(ctx, claims, credit.exact) {
        if matches!(claim, Claim::SheetStatus(_)) {
            if !refusals.is_empty() {
                break;
            }
            // A warning that this save earns must already hold its task. The rest of the save stands in any case.
            work::report_on_file(ctx, path, author, &findings);
            kept = ctx.source.is_some_and(|capture| ctx.next_seq() > capture.next());
        }
        let speaker = sender.or_else(|| claim.speaker(ctx)).unwrap_or(author.clone());
        match ctx.speaking_as(speaker.clone(), |ctx| ctx.atomically("edit", |ctx| claim.apply(ctx, credit))) {
            Ok(state) => states.push(state),
            Err(invalid @ Rejection::Invalid { .. }) => {
                findings.push(Finding { code: SCHEMA_MISMATCH, line, column: 1, cause: invalid.to_string() });
            }
            Err(refusal) => refusals.push((speaker, refusal)),
        }
    }
    let is_whole = *readable && findings.len() == save.findings.len();
    let undone = *readable && !kept && (!refusals.is_empty() || states.last() == Some(&ClaimState::Outdated));
    if ctx.origin() != Origin::Import && undone {
        save.reject(ctx);
    }
    // A list can have many refused entries, and each speaker needs the text of the save only once.
    let mut told = BTreeSet::new();
    for (speaker, refusal) in &refusals {
        let quote = if told.insert(speaker) { save.quote(ctx) } else { String::new() };
        save.tell_ending_with(ctx, speaker, "edit-refused", &refusal.to_string(), &quote);
    }
    if !undone {
        // The slot's next occupant replaces the file, whether or not it has been fixed by then.
        let postscript = if is_whole { String::new() } else { save.quote(ctx) };
        work::report_on_save(ctx, path, author, &findings, postscript);
    }
    match (undone, is_placeholder) {
        _ if !refusals.is_empty() => {}
        (true, true) if !save.clears => save.tell(ctx, author, "edit-placeholder", ""),
        (true, false) if credit.fresh || states.len() == 1 => save.tell(ctx, author, "edit-outdated", ""),
        (false, _) if *readable && states.contains(&ClaimState::TextIgnored) => {
            save.tell(ctx, author, "edit-text-ignored", "")
        }
        _ => {}
    }
    match (undone || !refusals.is_empty(), is_whole) {
        (true, _) => Taken::Undone,
        (false, true) => Taken::Whole,
        (false, false) => Taken::InPart,
    }
}

/// Records that a captured file is gone, so that it is no longer rendered as it was captured.
pub fn remove(ctx: &mut DecisionContext<'_>, path: &str) {
    ctx.emit_as_system(Fact::FileRemoved { path: path.into() });
    work::report_on_file(ctx, path, &AgentId::operator(), &[]);
}

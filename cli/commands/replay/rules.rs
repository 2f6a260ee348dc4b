//! `replay --rules`: what the rules in `daicho.yaml` would have stopped.

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::Result;
use crate::app::view::View;
use crate::output::terminal::{brief, count, headed_table, remark};
use daicho_adapters::Workspace;
use daicho_adapters::workspace::setup;
use daicho_journal::{AgentId, Mode, Seq, Team};
use daicho_projections::rules;
use daicho_replay::PastViolation;
use serde::Serialize;
use std::collections::BTreeSet;

const MESSAGE_WIDTH: usize = 200;

#[derive(Serialize)]
#[serde(transparent)]
struct RefusalsView(Vec<Refusal>);

#[derive(Serialize)]
struct Refusal {
    seq: Seq,
    rule: String,
    actor: AgentId,
    message: String,
}

impl View for RefusalsView {
    fn text(&self) -> String {
        if self.0.is_empty() {
            return "these rules would have refused nothing".into();
        }
        let row = |it: &Refusal| {
            [it.seq.to_string(), it.rule.clone(), it.actor.to_string(), brief(&it.message, MESSAGE_WIDTH)]
        };
        let events = BTreeSet::from_iter(self.0.iter().map(|it| it.seq)).len();
        let table = headed_table(["EVENT", "RULE", "ACTOR", "WHY"], self.0.iter().map(row));
        format!("{table}\n{} would have been refused", count(events, "event"))
    }
}

/// The team that the file describes, or the recorded one if there is no file. Unlike `config apply`, it writes nothing.
fn present_team(workspace: &Workspace) -> Result<Team> {
    let recorded = workspace.team()?;
    match setup::configuration_file(&workspace.root)? {
        Some(text) => Ok(data::CATALOG.resolve(&text, &recorded.timezone)?),
        None => Ok(recorded),
    }
}

pub fn run(context: &mut Context<'_>, workspace: &Workspace, until: Option<Seq>) -> Result<()> {
    let refusal = |PastViolation { seq, actor, violation, .. }| Refusal {
        seq,
        rule: violation.rule,
        actor,
        message: violation.message,
    };
    let team = present_team(workspace)?;
    if rules::names(&team).iter().any(|name| team.mode_of(name) == Mode::Warn) {
        remark(
            "note: a rule that is set to `warn` refuses nothing; to try it, set it to `refuse` in daicho.yaml and run this again",
        );
    }
    let found = workspace.engine.past_violations(&team, until)?;
    context.print(&RefusalsView(found.into_iter().map(refusal).collect()))
}

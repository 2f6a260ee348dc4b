//! `playbook review`.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::view::View;
use crate::app::views::outcome::OutcomeView;
use daicho_adapters::dialects::playbook::{self, Playbook};
use daicho_adapters::sync::Scope;
use daicho_journal::{AgentId, Event, Fact, random_id};
use daicho_projections::review::{self, PlaybookRequest, playbooks};
use serde::Serialize;
use std::path::Path;

#[derive(Serialize)]
struct OpenedRoundView<'a> {
    #[serde(flatten)]
    outcome: OutcomeView,
    #[serde(flatten)]
    round: Option<RoundView<'a>>,
}

#[derive(Serialize)]
struct RoundView<'a> {
    token: Option<&'a str>,
    round: u32,
    reviewer: &'a AgentId,
    brief: &'a str,
    summary: Option<&'a str>,
    done_when: &'a [String],
    subtasks: Vec<SubtaskView<'a>>,
}

/// Without its tick, which the reviewer is not to see.
#[derive(Serialize)]
struct SubtaskView<'a> {
    id: &'a str,
    text: &'a str,
    coding: Option<bool>,
}

impl<'a> RoundView<'a> {
    fn of(playbook: &'a Playbook, event: &'a Event) -> Option<RoundView<'a>> {
        let Fact::PlaybookSubmitted { round, reviewer, .. } = &event.fact else { return None };
        let brief = event.content.text.as_deref().unwrap_or_default();
        let subtasks = playbook.phases.iter().flat_map(|phase| &phase.subtasks);
        Some(RoundView {
            // A repeat under the same key gives the first call's token.
            token: event.content.field(playbooks::TOKEN),
            round: *round,
            reviewer,
            brief,
            summary: playbook.summary.as_deref(),
            done_when: &playbook.done_when,
            subtasks: subtasks.map(|it| SubtaskView { id: &it.id, text: &it.text, coding: it.coding }).collect(),
        })
    }
}

impl View for OpenedRoundView<'_> {
    fn text(&self) -> String {
        self.round.as_ref().map_or_else(|| self.outcome.text(), |round| round.brief.into())
    }
}

pub fn run(context: &mut Context<'_>, file: &Path, reviewer: Option<&str>) -> Result<()> {
    let (caller, located, playbook) = super::open(context, file)?;
    let (path, token) = (&located.path, &random_id()?[..16]);
    let request = PlaybookRequest {
        outline: &playbook.outline(path),
        reviewer,
        token,
        is_gone: &|other| !located.top.join(other).exists(),
        brief: &|reviewer, round| playbook::reviewer_brief(&caller.team, &playbook, path, reviewer, round, token),
    };
    let receipt = context.commit(&caller, Scope::Work, |ctx| review::open_playbook_round(ctx, &request))?;
    let round = receipt.events.iter().find_map(|event| RoundView::of(&playbook, event));
    context.confirm(&OpenedRoundView { outcome: OutcomeView::announce(&caller, &receipt), round })
}

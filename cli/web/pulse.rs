//! What the page keeps asking of the journal as a whole: its length, who is in it, and whether its chain holds.

use crate::app::error::CommandError;
use crate::app::soundness;
use crate::app::view::to_json;
use crate::app::views::verified::VerifiedView;
use daicho_adapters::Workspace;
use daicho_journal::{Fact, Head, Seq, Timestamp};
use daicho_replay::Error;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeSet;

#[derive(Clone, Serialize)]
pub struct Verification {
    time: Timestamp,
    /// What `verify --json` prints, whether it passes or fails.
    verify: Value,
    /// The first event that the chain does not vouch for.
    broken_at: Option<Seq>,
    /// The last event, if it passed.
    #[serde(skip)]
    pub head: Option<Head>,
}

impl Verification {
    /// Verifies the whole chain. A journal that fails is an answer like any other.
    pub fn of(workspace: &Workspace) -> Verification {
        let proof = workspace.engine.verify(None);
        let broken_at = if let Err(Error::Broken(fault)) = &proof { Some(fault.seq) } else { None };
        let checked = proof.map_err(CommandError::from).and_then(|proof| {
            let anchored = Some(soundness::require_whole(workspace, &proof)?);
            let Head { seq: events, hash: head } = proof.head.clone();
            Ok((to_json(&VerifiedView { ok: true, events, head, anchored, checkpoint: None }), Some(proof.head)))
        });
        let (verify, head) = checked.unwrap_or_else(|failure| (to_json(&failure.view()), None));
        Verification { time: Timestamp::now(), verify, broken_at, head }
    }
}

#[derive(Serialize)]
pub struct Pulse {
    name: Option<String>,
    zone: String,
    language: String,
    /// The roster in its order, and then whoever else has acted.
    agents: Vec<String>,
    kinds: &'static [&'static str],
    pub head: Option<Head>,
    /// `None` until a verification has ended.
    pub proof: Option<Verification>,
    /// Whether events were lost or a text was masked since the page last asked.
    pub rewritten: bool,
}

impl Pulse {
    pub fn of(
        workspace: &Workspace,
        head: Option<Head>,
        proof: Option<Verification>,
        actors: &BTreeSet<String>,
    ) -> Pulse {
        // A damaged journal may give no team, and its events must still be shown.
        let team = workspace.team().unwrap_or_default();
        let roster = team.agents.iter().flat_map(|agent| [&agent.name].into_iter().chain(&agent.acts_as));
        let mut agents: Vec<String> = roster.map(ToString::to_string).collect();
        agents.extend(Vec::from_iter(actors.iter().filter(|actor| !agents.contains(actor)).cloned()));
        Pulse {
            name: workspace.root.file_name().map(|name| name.to_string_lossy().into()),
            zone: team.timezone,
            language: team.language,
            agents,
            kinds: Fact::KINDS,
            head,
            proof,
            rewritten: false,
        }
    }
}

//! What the page says of the journal as a whole: its team, its length, and whether its chain holds.

use crate::app::views::needs;
use crate::app::views::obligation::Reader;
use crate::output::times;
use daicho_adapters::Workspace;
use daicho_journal::{AgentId, Fact, Role, Seq, Timestamp};
use daicho_projections::attention;
use daicho_replay::Error;
use serde::Serialize;

#[derive(Clone, Serialize)]
pub struct Verification {
    pub ok: bool,
    time: String,
    #[serde(flatten)]
    finding: Finding,
}

#[derive(Clone, Serialize)]
#[serde(untagged)]
enum Finding {
    Sound { journal: String, events: Seq, head: String },
    Broken { seq: Seq, cause: String },
    Unproven { cause: String },
}

impl Verification {
    /// Verifies the whole chain. A journal that fails is an answer like any other.
    pub fn of(workspace: &Workspace) -> Verification {
        let finding = match workspace.engine.verify(None) {
            Ok(proof) => match crate::app::soundness::require_whole(workspace, &proof) {
                Ok(_) => Finding::Sound { journal: proof.journal, events: proof.head.seq, head: proof.head.hash },
                Err(loss) => Finding::Unproven { cause: loss.message },
            },
            Err(Error::Broken(fault)) => Finding::Broken { seq: fault.seq, cause: fault.cause },
            Err(error) => Finding::Unproven { cause: error.to_string() },
        };
        let time = times::local(Timestamp::now(), &times::zone(workspace));
        Verification { ok: matches!(finding, Finding::Sound { .. }), time, finding }
    }
}

/// How far the history has been folded, and why no further if it has stopped.
pub struct Replayed {
    pub reached: Seq,
    pub failure: Option<String>,
}

#[derive(Serialize)]
pub struct Overview {
    name: Option<String>,
    zone: String,
    agents: Vec<Member>,
    /// The lines of "Needs you", as `status` prints them.
    needs_human: Vec<String>,
    kinds: &'static [&'static str],
    pub head: Seq,
    /// `None` while the first verification is under way.
    pub proof: Option<Verification>,
    replayed: Seq,
    replay_failure: Option<String>,
    /// Whether a text has been masked since the page last asked.
    pub masked: bool,
}

#[derive(Serialize)]
struct Member {
    name: AgentId,
    role: Role,
}

impl Overview {
    pub fn of(workspace: &Workspace, head: Seq, proof: Option<Verification>, replayed: Replayed) -> Overview {
        // A damaged journal may give no team, and its events must still be shown.
        let team = workspace.team().unwrap_or_default();
        let needs_human = workspace
            .engine
            .read(|state, _| needs::lines(state, &team, &attention::needs::all(state, &team), Reader::Operator));
        Overview {
            needs_human: needs_human.unwrap_or_default(),
            name: workspace.root.file_name().map(|name| name.to_string_lossy().into()),
            zone: team.timezone,
            agents: team.agents.into_iter().map(|agent| Member { name: agent.name, role: agent.role }).collect(),
            kinds: Fact::KINDS,
            head,
            proof,
            replayed: replayed.reached,
            replay_failure: replayed.failure,
            masked: false,
        }
    }
}

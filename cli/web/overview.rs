//! What the page says of the journal as a whole: its team, its length, and whether its chain holds.

use crate::output::times;
use daicho_adapters::Workspace;
use daicho_journal::{Fact, Seq, Timestamp};
use daicho_replay::Error;
use serde_json::{Value, json};

/// Verifies the whole chain. A journal that fails is an answer like any other.
pub fn proof(workspace: &Workspace) -> Value {
    let mut proof = match workspace.engine.verify(None) {
        Ok(proof) => json!({"ok": true, "journal": proof.journal, "events": proof.head.seq, "head": proof.head.hash}),
        Err(Error::Broken(fault)) => json!({"ok": false, "seq": fault.seq, "cause": fault.cause}),
        Err(error) => json!({"ok": false, "cause": error.to_string()}),
    };
    proof["time"] = times::local(Timestamp::now(), &times::zone(workspace)).into();
    proof
}

/// How far the history has been folded, and why no further if it has stopped.
pub struct Replayed {
    pub reached: Seq,
    pub failure: Option<String>,
}

/// `proof` is null while the first verification is under way.
pub fn of(workspace: &Workspace, head: Seq, proof: Value, replayed: Replayed) -> Value {
    // A damaged journal may give no team, and its events are to be seen all the same.
    let team = workspace.team().unwrap_or_default();
    json!({
        "name": workspace.root.file_name().map(|name| name.to_string_lossy()),
        "zone": team.timezone,
        "agents": team.agents.iter().map(|agent| json!({"name": agent.name, "role": agent.role})).collect::<Value>(),
        "kinds": Fact::KINDS,
        "head": head,
        "proof": proof,
        "replayed": replayed.reached,
        "replay_failure": replayed.failure,
    })
}

//! Whether the journal can be relied on: its chain holds, and it has lost nothing that the operator has not accepted.

use super::error::{CommandError, Result};
use daicho_adapters::Workspace;
use daicho_adapters::anchors::{self, Anchored, Loss};
use daicho_journal::{Departure, Proof};

impl From<Departure> for CommandError {
    fn from(departure: Departure) -> CommandError {
        let key = "check that the key is the signer's; until then do not trust this checkpoint";
        let (code, hint) = match departure {
            Departure::OtherJournal { .. } => ("other_journal", "check that the checkpoint is this workspace's"),
            Departure::CutOff { .. } => ("cut_off", "look for the missing events in a backup or a later export"),
            Departure::Rewritten(_) => {
                ("rewritten", "compare with earlier checkpoints or an export to find where the rewrite begins")
            }
            Departure::Unsigned => ("bad_signature", "a signed one comes from: daicho checkpoint --sign KEYFILE"),
            Departure::Forged => ("bad_signature", key),
        };
        CommandError::failed(code, departure.to_string(), hint)
    }
}

/// Fails on the first of them.
pub fn require_none(losses: impl IntoIterator<Item = Loss>) -> Result<()> {
    let Some(Loss { cause, checkpoint }) = losses.into_iter().next() else { return Ok(()) };
    let code = checkpoint.map_or("events_lost", |(_, departure)| CommandError::from(departure).code);
    let hint = "put back a later copy if there is one; to go on from this one, the operator runs: \
                daicho accept-loss \"WHY\"";
    Err(CommandError::failed(code, cause, hint))
}

/// `proof` is of the workspace's chain.
pub fn require_whole(workspace: &Workspace, proof: &Proof) -> Result<Anchored> {
    let (anchored, losses) = anchors::check(workspace, proof)?;
    require_none(losses).map(|()| anchored)
}

pub fn verify(workspace: &Workspace) -> Result<Proof> {
    let proof = workspace.engine.verify(None)?;
    require_whole(workspace, &proof).map(|_| proof)
}

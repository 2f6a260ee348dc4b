//! The checkpoints that daicho keeps outside the workspace by itself, and whether the journal still reaches them.

mod commits;
pub(crate) mod latest;

pub(crate) use commits::trailer;
pub use latest::obstacle;

use crate::{Result, Workspace, sync};
use daicho_journal::{Checkpoint, Departure, Head, Proof, Seq};

/// Something that shows that the journal has lost events.
pub struct Loss {
    pub cause: String,
    /// The head of the checkpoint that shows it, if one does, and how the journal differs from that.
    pub checkpoint: Option<(Head, Departure)>,
}

impl Loss {
    /// `None` if the journal goes on from the checkpoint. `place` says where that is kept.
    fn against(workspace: &Workspace, checkpoint: Checkpoint, place: &str) -> Result<Option<Loss>> {
        let engine = &workspace.engine;
        let hash = engine.hash_of(checkpoint.head.seq)?;
        if hash.as_ref() == Some(&checkpoint.head.hash) {
            return Ok(None);
        }
        let departure = checkpoint.compare_with(&engine.creation()?.0, engine.head()?, hash.as_deref()).err();
        Ok(departure.map(|departure| Loss {
            cause: format!("the journal has lost events, by the checkpoint in {place}: {departure}"),
            checkpoint: Some((checkpoint.head, departure)),
        }))
    }

    /// Those that a journal or an export itself warns of.
    pub fn warned_of(proof: &Proof) -> impl Iterator<Item = Loss> {
        let cause = |id| format!("the journal has lost events, as its warning {id} says");
        proof.losses.open.iter().map(move |id| Loss { cause: cause(id), checkpoint: None })
    }
}

/// How far each kind of checkpoint vouches for the journal.
#[derive(Default, serde::Serialize)]
pub struct Anchored {
    pub state_folder: Option<Seq>,
    pub commits: Option<Seq>,
}

/// Holds a sound chain against all that is known of it elsewhere. Losses that the operator has accepted are left out.
pub fn check(workspace: &Workspace, proof: &Proof) -> Result<(Anchored, Vec<Loss>)> {
    let (mut anchored, mut losses) = (Anchored::default(), Vec::new());
    let mut compare = |reach: &mut Option<Seq>, checkpoint: Checkpoint, place: &str| -> Result<()> {
        let seq = checkpoint.head.seq;
        if !proof.losses.has_accepted(&checkpoint.head) {
            match Loss::against(workspace, checkpoint, place)? {
                Some(loss) => losses.push(loss),
                None => *reach = Some(seq).max(*reach),
            }
        }
        Ok(())
    };
    if let Some(checkpoint) = latest::read(workspace)? {
        compare(&mut anchored.state_folder, checkpoint, latest::PLACE)?;
    }
    for (commit, checkpoint) in commits::checkpoints(workspace)? {
        compare(&mut anchored.commits, checkpoint, &format!("the commit {commit}"))?;
    }
    let shown_by_files = sync::lost_events(workspace)?.map(|cause| Loss { cause, checkpoint: None });
    let losses: Vec<Loss> = shown_by_files.into_iter().chain(losses).chain(Loss::warned_of(proof)).collect();
    if losses.is_empty() {
        latest::advance(workspace)?;
    }
    Ok((anchored, losses))
}

/// After the operator has accepted a loss, the journal counts as it now is.
pub fn start_again(workspace: &Workspace) -> Result<()> {
    latest::reset(workspace)
}

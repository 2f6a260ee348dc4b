//! The journal's head in the message of each landed commit.

use crate::{Result, Workspace, git};
use daicho_journal::{Checkpoint, Head, Seq};

const KEY: &str = "Daicho-Journal:";
/// How much earlier than its journal a commit may be dated, by a clock that was wrong.
const CLOCK_ERROR_SECS: i64 = 30 * 86_400;

/// The trailer for a commit that is made now.
pub(crate) fn trailer(workspace: &Workspace) -> Result<Option<String>> {
    let (id, _) = workspace.engine.creation()?;
    Ok(workspace.engine.last()?.map(|Head { seq, hash }| format!("{KEY} {id} {seq} {hash}")))
}

fn parse(line: &str, id: &str) -> Option<Checkpoint> {
    let [KEY, journal, seq, hash] = Vec::from_iter(line.split_whitespace())[..] else { return None };
    let head = Head { seq: Seq(seq.parse().ok()?), hash: hash.into() };
    (journal == id && hash.len() == 64).then(|| Checkpoint::new(id.into(), head))
}

/// Those of this journal on any branch or tag, also in a squashed message, each with its commit. The newest is first.
pub(super) fn checkpoints(workspace: &Workspace) -> Result<Vec<(String, Checkpoint)>> {
    let (id, created) = workspace.engine.creation()?;
    let since = created.utc().timestamp() - CLOCK_ERROR_SECS;
    let mut found = Vec::new();
    for (commit, message) in git::messages_with(&workspace.root, &format!("{KEY} {id} "), since)? {
        found.extend(message.lines().filter_map(|line| Some((commit.clone(), parse(line, &id)?))));
    }
    Ok(found)
}

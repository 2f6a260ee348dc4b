//! The digests of open reviews that a redaction can leave alone.

use super::{Located, Playbook};
use crate::sync::Snapshot;
use crate::sync::secret::Secret;
use crate::sys::limits;
use crate::{Result, Workspace};
use daicho_projections::review::playbooks;
use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

fn is_clean(top: &Path, path: &Path, secret: &Secret) -> bool {
    let place = top.join(path);
    let target = fs::read_link(&place).ok().map(|target| target.as_os_str().as_bytes().to_vec());
    let bytes = target.or_else(|| Some(Snapshot::of(&place).ok()??.bytes));
    !secret.is_in_name(&path.to_string_lossy()) && bytes.is_some_and(|bytes| secret.mask(&bytes).is_none())
}

/// The digests of the playbooks under review and of their work trees as they are now, where those do not hold the secret.
pub fn clean_digests(workspace: &Workspace, secret: &Secret) -> Result<BTreeSet<String>> {
    let (team, top, mut clean) = (workspace.team()?, &workspace.root, BTreeSet::new());
    for playbook in workspace.engine.read(|state, _| playbooks::all(state))? {
        let located = Located { top: top.clone(), path: playbook.path };
        let Ok(text) = limits::read_text(&top.join(&located.path)) else { continue };
        if secret.mask(text.as_bytes()).is_none() {
            clean.insert(Playbook::read(&text).outline(&located.path).goal);
        }
        if let Ok(tree) = located.survey(&team, playbook.verdict_file.as_deref())
            && !clean.contains(&tree.digest())
            && tree.paths().all(|path| is_clean(top, path, secret))
        {
            clean.insert(tree.digest());
        }
    }
    Ok(clean)
}

//! A queue folder that was deleted comes back whole. Were only the file that a command changes to come back, the
//! others in its folder would look as if they had been taken out on purpose.

use super::{Files, baseline};
use crate::dialects::{self, Dialect, FileFamily};

impl Files<'_> {
    /// Has every file rendered again, if the queue folder was there and is gone.
    pub(super) fn bring_back_queue(&mut self) {
        let Some(folder) = Dialect::of(&self.team).families().find_map(FileFamily::slot_folder) else { return };
        // A workspace that is being deleted must not be rendered back into being.
        if self.workspace.root.join(folder).symlink_metadata().is_ok() || !self.workspace.journal().exists() {
            return;
        }
        let mut paths = dialects::slots(&self.team).into_iter().filter_map(|slot| dialects::path(&self.team, &slot));
        if paths.any(|path| path.starts_with(folder) && baseline::exists(&self.folder, &path)) {
            let paths = self.projected_paths();
            let paths = self.or_note(paths);
            self.revisit.extend(paths);
            self.pass.queue_was_gone = true;
        }
    }
}

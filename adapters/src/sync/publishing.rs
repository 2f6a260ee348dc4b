//! From the journal to the files: rendering those that are behind it.

use super::baseline::{self, Baseline, Fingerprint};
use super::growing::Listed;
use super::snapshot::Wait;
use super::{Files, Pass, displaced};
use crate::dialects::{self, Kind};
use crate::error::At;
use crate::sys::limits;
use crate::{Result, git};
use daicho_journal::Seq;
use daicho_projections::Slot;
use daicho_projections::queries::changes;
use daicho_projections::team::roster;
use std::fs;

/// How often one file is rendered again because it was saved meanwhile, before that is left to the next command.
const ROUNDS: usize = 5;

impl Files<'_> {
    /// Brings one file up to date. It is left alone if it was rendered as of `changed` or later.
    fn render(&mut self, path: &str, changed: Option<Seq>) -> Result<()> {
        let mut baseline = Baseline::lock(&self.folder, path)?;
        if changed.is_some_and(|changed| baseline.rendered >= changed) {
            return Ok(());
        }
        let is_board = Kind::of(&self.team, path) == Kind::Slot(Slot::Board);
        for _ in 0..ROUNDS {
            let seen = self.look(path, &mut baseline, if is_board { Wait::ForSave } else { Wait::No })?;
            let earlier = changed.and(seen.as_ref()).and_then(|seen| baseline.rendering(seen));
            // The state is read under the file's lock, so a slower process never renders older state over newer.
            let (Some(mut wanted), head) = self.project_from(path, earlier)? else {
                return seen.filter(|seen| !seen.in_flight).map_or(Ok(()), |_| self.withdraw(path, &mut baseline));
            };
            if seen.as_ref().is_some_and(|seen| seen.in_flight) && changed.is_none() {
                return Ok(());
            }
            if is_board {
                wanted = dialects::BOARD.merge(seen.as_ref().map_or(&[], |seen| &seen.bytes), &wanted);
            }
            if wanted.len() as u64 > limits::FILE {
                let cause = format!("it would be larger than {} MB, so it is left as it is", limits::FILE >> 20);
                return Err(std::io::Error::other(cause)).at(&self.workspace.root.join(path));
            }
            let fingerprint = Fingerprint::of(&wanted);
            if seen.as_ref().is_some_and(|seen| seen.fingerprint == fingerprint) {
                return baseline.settle(fingerprint, head);
            }
            baseline.expect(seen.as_ref().map(|seen| seen.fingerprint), fingerprint)?;
            let root = &self.workspace.root;
            if seen.is_none() && dialects::is_kept_out_of_git(&self.team, path) {
                self.workspace.privacy().create_folder_of(&root.join(path))?;
                git::ignore(&root.join(path))?;
            }
            let listed = self.listed_above(path);
            let Some(displaced) = displaced::replace(&self.folder, &self.workspace.root, path, seen.as_ref(), &wanted)?
            else {
                continue;
            };
            listed.into_iter().for_each(Listed::renew);
            baseline.settle(fingerprint, head)?;
            self.pass.written.insert(path.into());
            if !displaced.map_or(Ok(false), |displaced| self.take_late_write(&displaced, &mut baseline))? {
                return Ok(());
            }
        }
        Err(std::io::Error::other("it keeps being rewritten")).at(&self.workspace.root.join(path))
    }

    /// Removes a file if the journal has taken it away. Putting it back is then an edit.
    fn withdraw(&mut self, path: &str, baseline: &mut Baseline) -> Result<()> {
        let Some(family) = dialects::family_of(&self.team, path) else { return Ok(()) };
        if self.workspace.engine.read(|state, _| family.is_withdrawn(state, path))? {
            let file = self.workspace.root.join(path);
            fs::remove_file(&file).at(&file)?;
            baseline.settle(Fingerprint::default(), Seq::default())?;
        }
        Ok(())
    }

    /// Renders every file that is behind the journal, including those that an earlier command left so.
    pub fn publish(mut self) -> Pass {
        self.publish_all();
        self.pass
    }

    pub(super) fn publish_all(&mut self) {
        for _ in 0..ROUNDS {
            let taken = self.pass.events.len();
            let published = self.publish_once();
            self.or_note(published);
            if self.pass.events.len() == taken {
                break;
            }
        }
        let advanced = crate::anchors::latest::advance(self.workspace);
        self.or_note(advanced);
    }

    fn publish_once(&mut self) -> Result<()> {
        self.recover()?;
        let through = baseline::mark(&self.folder).seq;
        let (due, everything, head) = self.workspace.engine.read(|state, head| {
            // A mark beyond the head is from another journal.
            let (touched, more) = changes::touched_since(state, if through > head { Seq::default() } else { through });
            let reconfigured = touched.iter().any(|touch| touch.slot == Slot::Team);
            if reconfigured {
                self.team = roster::team(state);
            }
            let with_paths =
                touched.iter().map(|touch| (dialects::paths(state, &self.team, &touch.slot), touch.changed.0));
            let masked = touched.iter().any(|touch| touch.slot == Slot::Texts);
            (with_paths.collect::<Vec<_>>(), reconfigured || masked || more, head)
        })?;
        if everything {
            self.or_note(crate::workspace::setup::follow_recorded_configuration(self.workspace));
            self.revisit.extend(self.projected_paths()?);
        }
        let failures = self.pass.failures.len();
        for (paths, changed) in due {
            for path in paths {
                self.revisit.remove(&path);
                let rendered = self.render(&path, Some(changed).filter(|_| through <= head));
                self.or_note(rendered);
            }
        }
        for path in std::mem::take(&mut self.revisit) {
            let rendered = self.render(&path, None);
            self.or_note(rendered);
        }
        if failures == 0 && self.pass.failures.is_empty() && through != head {
            let engine = &self.workspace.engine;
            let hash = if engine.is_shared() { None } else { engine.hash_of(head)? };
            baseline::set_mark(&self.folder, head, hash.as_deref())?;
        }
        Ok(())
    }
}

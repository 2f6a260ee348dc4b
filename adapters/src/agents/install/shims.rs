//! Thin wrappers in place of a team's scripts. Each hands its arguments to `daicho shim`.

use super::{Action, FileUpdate, permissions, read, write};
use crate::dialects::Dialect;
use crate::error::At;
use crate::sys::shell;
use crate::{Error, Result, Workspace};
use daicho_journal::unknown_word;
use daicho_projections::ErrorCode;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

const MARK: &str = "# daicho wrapper.";

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum Script {
    #[serde(rename = "templates/senior_submit_plan.sh")]
    #[strum(serialize = "templates/senior_submit_plan.sh")]
    SubmitPlan,
    #[serde(rename = "templates/reviewer_finalize.sh")]
    #[strum(serialize = "templates/reviewer_finalize.sh")]
    Finalize,
    #[serde(rename = "templates/senior_clear_junior.sh")]
    #[strum(serialize = "templates/senior_clear_junior.sh")]
    ClearJunior,
    #[serde(rename = "templates/senior_reset_report.sh")]
    #[strum(serialize = "templates/senior_reset_report.sh")]
    ResetReport,
    #[serde(rename = "scripts/inbox_write.sh")]
    #[strum(serialize = "scripts/inbox_write.sh")]
    InboxWrite,
    #[serde(rename = "scripts/inbox_watcher.sh")]
    #[strum(serialize = "scripts/inbox_watcher.sh")]
    InboxWatcher,
    #[serde(rename = "scripts/stop_hook_inbox.sh")]
    #[strum(serialize = "scripts/stop_hook_inbox.sh")]
    StopHook,
    #[serde(rename = "scripts/new_cmd.sh")]
    #[strum(serialize = "scripts/new_cmd.sh")]
    NewRun,
    #[serde(rename = "scripts/evolve.sh")]
    #[strum(serialize = "scripts/evolve.sh")]
    Evolve,
    #[serde(rename = "modules/trust/trust_module.sh")]
    #[strum(serialize = "modules/trust/trust_module.sh")]
    Trust,
}

impl Script {
    fn dialect(self) -> &'static str {
        match self {
            Script::SubmitPlan | Script::Finalize | Script::ClearJunior | Script::ResetReport => "bank",
            Script::InboxWrite | Script::InboxWatcher | Script::StopHook => "shogun",
            Script::NewRun | Script::Evolve | Script::Trust => "tanebi",
        }
    }

    /// Where the team's own script is kept.
    pub fn original(self, root: &Path) -> PathBuf {
        root.join(format!("{self}.daicho-original"))
    }
}

/// The script's path stays among the arguments, because a supervisor finds a running watcher by it.
fn wrapper(script: Script, program: &Path) -> String {
    let program = shell::quote(&program.to_string_lossy());
    let top = "/..".repeat(script.into_str().matches('/').count());
    format!(
        "#!/bin/sh\n\
         {MARK} `daicho install shims --undo` puts the original back.\n\
         daicho=$(command -v daicho) || daicho={program}\n\
         exec \"$daicho\" -C \"$(dirname \"$0\"){top}\" shim -- {script} \"$@\"\n"
    )
}

fn is_wrapper(bytes: &[u8]) -> bool {
    bytes.split(|byte| *byte == b'\n').nth(1).is_some_and(|line| line.starts_with(MARK.as_bytes()))
}

/// Keeps the team's script. One kept earlier, which an update of the team's files has since replaced, is kept too.
fn keep_original(root: &Path, script: Script) -> Result<()> {
    let (place, kept) = (root.join(script.into_str()), script.original(root));
    if read(&kept)?.is_some_and(|earlier| Some(earlier) != fs::read(&place).ok()) {
        let mut names = (1..).map(|number| root.join(format!("{script}.daicho-original.{number}")));
        names.find(|name| !name.exists()).map_or(Ok(()), |name| fs::rename(&kept, name)).at(&kept)?;
    }
    let _ = fs::remove_file(&kept);
    // A second name, so that there is no moment without a script, and a link stays a link.
    fs::hard_link(&place, &kept).or_else(|_| fs::copy(&place, &kept).map(drop)).at(&kept)
}

/// Wraps the scripts that the team has, and creates those of its dialect that it lacks.
pub fn install(workspace: &Workspace, program: &Path) -> Result<Vec<FileUpdate>> {
    let (root, dialect) = (&workspace.root, Dialect::of(&workspace.team()?).name);
    // TANEBI's scripts have names that any project may use for something else.
    let is_there = |it: &Script| it.dialect() != "tanebi" && root.join(it.into_str()).exists();
    let scripts: Vec<Script> =
        Script::VARIANTS.iter().copied().filter(|it| it.dialect() == dialect || is_there(it)).collect();
    if scripts.is_empty() {
        let hint =
            "wrappers are for the presets bank, shogun and tanebi; other teams need: daicho install instructions";
        return Err(Error::invalid(ErrorCode::NoScripts, "this team has no scripts to wrap", hint));
    }
    let mut changes = Vec::from_iter(permissions::allow(root, &scripts)?);
    for script in scripts {
        let (place, text) = (root.join(script.into_str()), wrapper(script, program));
        let action = match read(&place)? {
            Some(bytes) if bytes == text.as_bytes() => Action::Unchanged,
            Some(bytes) if is_wrapper(&bytes) => Action::Updated,
            Some(_) => keep_original(root, script).map(|()| Action::Wrapped)?,
            None => Action::Created,
        };
        if action != Action::Unchanged {
            write(&place, text.as_bytes(), Some(0o755))?;
        }
        changes.push(FileUpdate { path: script.to_string(), action });
    }
    Ok(changes)
}

/// Puts the originals back and removes the wrappers that had none. It needs no journal that this release can read.
pub fn undo(root: &Path) -> Result<Vec<FileUpdate>> {
    let mut changes = Vec::from_iter(permissions::withdraw(root)?);
    for script in Script::VARIANTS {
        let (place, kept) = (root.join(script.into_str()), script.original(root));
        let action = match (read(&place)?.map(|bytes| is_wrapper(&bytes)), kept.symlink_metadata().is_ok()) {
            (Some(true) | None, true) => fs::rename(&kept, &place).map(|()| Action::Restored).at(&place)?,
            (Some(true), false) => fs::remove_file(&place).map(|()| Action::Removed).at(&place)?,
            (Some(false), _) | (None, false) => continue,
        };
        changes.push(FileUpdate { path: script.to_string(), action });
    }
    Ok(changes)
}

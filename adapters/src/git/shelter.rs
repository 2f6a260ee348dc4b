//! Keeping a folder from `git clean -fdx` and `git stash --all`, which pass over a repository within the checkout.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// It also covers a journal that has been put aside, as `.daicho.damaged`.
const PATTERN: &str = ".daicho*/";

/// The `info/exclude` of the repository that `folder` is in.
fn exclude_file(folder: &Path) -> Option<PathBuf> {
    let top = folder.ancestors().find(|top| top.join(".git").exists())?;
    let link = fs::read_to_string(top.join(".git")).unwrap_or_default();
    let own = top.join(link.strip_prefix("gitdir:").map_or(".git", str::trim));
    let common = own.join(fs::read_to_string(own.join("commondir")).unwrap_or_default().trim());
    common.join("HEAD").exists().then(|| common.join("info/exclude"))
}

fn exclude(file: &Path) -> io::Result<()> {
    let listed = fs::read(file).unwrap_or_default();
    if listed.split(|byte| *byte == b'\n').any(|line| line.trim_ascii() == PATTERN.as_bytes()) {
        return Ok(());
    }
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    let start = if listed.last().is_some_and(|last| *last != b'\n') { "\n" } else { "" };
    File::options().append(true).create(true).open(file)?.write_all(format!("{start}{PATTERN}\n").as_bytes())
}

/// Makes the workspace's `private` folder an empty repository that git excludes. It runs no program.
pub(crate) fn shelter(private: &Path) -> io::Result<()> {
    let inner = private.join(".git");
    let Some(file) = private.parent().and_then(exclude_file) else {
        // Unless it is excluded, it would make a later `git add` fail. Only an empty one is removed.
        if fs::remove_dir(inner.join("objects")).is_ok() {
            fs::remove_dir_all(inner)?;
        }
        return Ok(());
    };
    exclude(&file)?;
    if !inner.join("objects").exists() && private.symlink_metadata()?.is_dir() {
        fs::create_dir_all(inner.join("refs"))?;
        fs::write(inner.join("HEAD"), "ref: refs/heads/none\n")?;
        fs::create_dir_all(inner.join("objects"))?;
    }
    Ok(())
}

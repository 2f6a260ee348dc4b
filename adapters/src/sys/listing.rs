//! Listing the files below a folder.

use std::fs;
use std::path::Path;

/// A folder is entered if its path has fewer slashes.
pub(crate) const MAX_DEPTH: usize = 5;

/// The files at or below `folder`, relative to `root` and in name order. Hidden files are left out.
pub(crate) fn files_in(root: &Path, folder: &str, endings: &[&str]) -> Vec<String> {
    files_except(root, folder, endings, None)
}

/// The same, without entering the folder `skipped`.
pub(crate) fn files_except(root: &Path, folder: &str, endings: &[&str], skipped: Option<&str>) -> Vec<String> {
    let (mut files, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
            let Some(name) = entry.file_name().into_string().ok().filter(|name| !name.starts_with('.')) else {
                continue;
            };
            let path = format!("{folder}/{name}");
            let kind = entry.file_type().and_then(|kind| {
                if kind.is_symlink() { Ok(fs::metadata(entry.path())?.file_type()) } else { Ok(kind) }
            });
            match kind {
                Ok(kind) if kind.is_dir() && skipped != Some(&path) && path.matches('/').count() < MAX_DEPTH => {
                    folders.push(path)
                }
                Ok(kind) if kind.is_file() && endings.iter().any(|ending| name.ends_with(ending)) => files.push(path),
                _ => {}
            }
        }
    }
    files.sort();
    files
}

/// The names of the entries of one folder, in no order.
pub(crate) fn names_in(folder: &Path) -> Vec<String> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect()
}

//! Keeping a file that daicho renders out of git.

use crate::Result;
use crate::error::At;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

const HEADER: &str = "# daicho writes these files from its journal.\n/.gitignore\n/.daicho-*\n";

/// Lists a file in the `.gitignore` beside it. One that daicho makes ignores itself, so no checkout changes.
pub(crate) fn ignore(file: &Path) -> Result<()> {
    let (Some(folder), Some(name)) = (file.parent(), file.file_name()) else { return Ok(()) };
    let (place, pattern) = (folder.join(".gitignore"), format!("/{}", name.to_string_lossy()));
    let listed = fs::read_to_string(&place).unwrap_or_default();
    if listed.lines().any(|line| line == pattern) {
        return Ok(());
    }
    let start = match listed.chars().last() {
        None => HEADER,
        Some('\n') => "",
        Some(_) => "\n",
    };
    let opened = File::options().append(true).create(true).open(&place);
    opened.and_then(|mut file| file.write_all(format!("{start}{pattern}\n").as_bytes())).at(&place)
}

//! How much is read. Each limit is far above real use: queue files reach a few hundred kilobytes.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// A text that is given to a command, a playbook, a screen, or a file of settings.
pub const TEXT: u64 = 8 << 20;
/// A file that a dialect reads.
pub const FILE: u64 = daicho_journal::LARGEST_FILE;

/// All of `input`. Past `limit` it stops reading, with [`io::ErrorKind::FileTooLarge`].
pub fn read(mut input: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(4096);
    input.by_ref().take(limit).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == limit && io::copy(&mut input.take(1), &mut io::sink())? > 0 {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {} MB", limit >> 20)));
    }
    Ok(bytes)
}

pub(crate) fn read_file(place: &Path, limit: u64) -> io::Result<Vec<u8>> {
    read(File::open(place)?, limit)
}

pub fn read_text(place: &Path) -> io::Result<String> {
    Ok(super::text::decode(&read_file(place, TEXT)?)?.into())
}

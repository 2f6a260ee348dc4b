//! The files of one conversation's record: its own and its subagents'.

use super::formats::RecordFormat;
use super::reader::{RecordReader, Replies};
use super::record::{MAIN, Record};
use crate::agents::conversation_id::is_id;
use crate::agents::records::Conversations;
use daicho_journal::{ReadPositions, digest};
use daicho_projections::usage::decisions::Outstanding;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub(super) struct RecordFiles {
    id: String,
    format: RecordFormat,
    /// By the name under which the journal has each file's position.
    files: BTreeMap<String, (PathBuf, RecordReader)>,
}

/// It leaves out the folders above, which a CLI may rename.
fn name_of(path: &Path) -> String {
    digest(path.iter().rev().take(2).collect::<PathBuf>().as_os_str().as_encoded_bytes())
}

/// Opening a pipe would wait for its writer.
fn length_of(path: &Path) -> io::Result<u64> {
    let file = path.metadata()?;
    if file.is_file() { Ok(file.len()) } else { Err(io::Error::other("it is not a file")) }
}

/// The name under which the journal has the [`checksum`] at a file's position.
fn checksum_name(name: &str) -> String {
    format!("{name} check")
}

/// Of the bytes just before `end`. It is too short to confirm a guess at them.
fn checksum(path: &Path, end: u64) -> io::Result<u64> {
    let mut bytes = vec![0; end.min(256) as usize];
    let start = end - bytes.len() as u64;
    File::open(path)?.read_exact_at(&mut bytes, start)?;
    let [high, low, ..] = *blake3::hash(&bytes).as_bytes();
    Ok(u16::from_be_bytes([high, low]).into())
}

fn read_to(
    end: u64,
    path: &Path,
    reader: &mut RecordReader,
    replies: &mut Replies,
    found: &mut Outstanding,
) -> io::Result<()> {
    if end > reader.offset {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(reader.offset))?;
        reader.read(BufReader::with_capacity(1 << 16, file.take(end - reader.offset)), replies, found)?;
    }
    Ok(())
}

impl RecordFiles {
    pub fn new(id: &str, format: RecordFormat) -> RecordFiles {
        RecordFiles { id: id.into(), format, files: BTreeMap::new() }
    }

    /// Looks for the files that are not known yet.
    fn discover(&mut self, profile: &Conversations, booked: &ReadPositions) -> io::Result<()> {
        self.files.retain(|_, (path, _)| path.exists());
        let known = self.files.get(MAIN).map(|(path, _)| path.clone());
        let main = known.or_else(|| is_id(&self.id).then(|| profile.records(&self.id).next())?);
        let main = main.ok_or(io::ErrorKind::NotFound)?;
        let named = self.files.values().flat_map(|(_, reader)| &reader.subagents).chain(booked.keys());
        let named = named.filter(|id| !self.files.contains_key(*id) && *id != MAIN);
        let named = named.filter_map(|id| Some((id.clone(), profile.record_of_subagent(&self.id, id)?)));
        let mut found =
            Vec::from_iter(named.chain(profile.records_of_subagents(&self.id).map(|it| (name_of(&it), it))));
        found.retain(|(_, path)| *path != main);
        for (name, path) in found.into_iter().chain([(MAIN.into(), main)]) {
            self.files.entry(name).or_insert_with(|| (path, RecordReader::new(self.format)));
        }
        Ok(())
    }
}

impl Record for RecordFiles {
    fn has_grown(&mut self, profile: &Conversations, booked: &ReadPositions) -> io::Result<bool> {
        self.discover(profile, booked)?;
        let is_booked = |name: &String, path| length_of(path).is_ok_and(|length| booked.get(name) == Some(&length));
        Ok(self.files.iter().any(|(name, (path, _))| !is_booked(name, path)))
    }

    fn catch_up(&mut self, profile: &Conversations, booked: &ReadPositions, replies: &mut Replies) -> io::Result<()> {
        self.discover(profile, booked)?;
        for (name, (path, reader)) in &mut self.files {
            let end = booked.get(name).copied().unwrap_or_default();
            if length_of(path)? < end.max(reader.offset) {
                return Err(io::Error::other("it is shorter than what was read of it"));
            }
            if booked.get(&checksum_name(name)).is_some_and(|sum| checksum(path, end).is_ok_and(|now| now != *sum)) {
                return Err(io::Error::other("it has been rewritten"));
            }
            read_to(end, path, reader, replies, &mut Outstanding::default())?;
        }
        Ok(())
    }

    fn read_on(
        &mut self,
        profile: &Conversations,
        booked: &ReadPositions,
        replies: &mut Replies,
        found: &mut Outstanding,
    ) -> io::Result<()> {
        loop {
            let named = |files: &Self| files.files.values().map(|(_, reader)| reader.subagents.len()).sum::<usize>();
            let before = named(self);
            for (name, (path, reader)) in &mut self.files {
                read_to(length_of(path)?, path, reader, replies, found)?;
                if booked.get(name).is_none_or(|end| reader.offset > *end) {
                    found.read.insert(name.clone(), reader.offset);
                    found.read.insert(checksum_name(name), checksum(path, reader.offset)?);
                }
            }
            if named(self) == before {
                return Ok(());
            }
            self.catch_up(profile, booked, replies)?;
        }
    }

    fn has_tokens(&self) -> bool {
        self.files.values().any(|(_, reader)| reader.has_tokens)
    }
}

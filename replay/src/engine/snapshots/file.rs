//! The file of snapshots: a header, and after it a tree for each snapshot and one that lists them.

use super::tree::{Draft, KeyWrite, Root, Span, Trees};
use daicho_journal::{Head, Seq, Timestamp, digest};
use daicho_projections::STATE_VERSION;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;

/// The events from one snapshot to the next. Fewer make a question quicker, and the file larger.
pub(super) const INTERVAL: u64 = 1024;
/// It is a digest and JSON, filled up with spaces. These are the only bytes that are ever written twice.
const HEADER_BYTES: usize = 512;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub version: u32,
    /// The hash of the journal's latest redaction, or nothing. A redaction changes past states, but no hash.
    pub redaction: String,
    /// The event of the last snapshot. A journal that holds it holds those of all the others.
    pub last: Option<Head>,
    /// The event at which to take the next.
    pub due: Seq,
    list: Root,
    length: u64,
    /// The size of the events up to `last`.
    event_bytes: u64,
}

/// A snapshot, as it is listed.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Point {
    pub seq: Seq,
    pub state: Root,
    /// The earliest time of the events since the snapshot before.
    pub earliest: Timestamp,
}

/// What has been folded since the last snapshot.
#[derive(Default)]
pub(super) struct Folded {
    pub bytes: u64,
    pub earliest: Option<Timestamp>,
}

fn listed_as(seq: Seq) -> String {
    format!("{:020}", seq.0)
}

pub(super) struct SnapshotFile {
    pub header: Header,
    pub trees: Trees,
}

impl SnapshotFile {
    pub fn empty(file: File, redaction: String) -> SnapshotFile {
        let (due, length) = (Seq(INTERVAL), HEADER_BYTES as u64);
        let header = Header { version: STATE_VERSION, redaction, last: None, due, list: None, length, event_bytes: 0 };
        SnapshotFile { header, trees: Trees::new(file) }
    }

    pub fn read(file: File) -> io::Result<SnapshotFile> {
        let mut bytes = [0; HEADER_BYTES];
        file.read_exact_at(&mut bytes, 0)?;
        let parts = std::str::from_utf8(&bytes).ok().and_then(|text| text.trim_end().split_once(' '));
        let (_, json) = parts.filter(|(sum, json)| *sum == digest(json.as_bytes())).ok_or(ErrorKind::InvalidData)?;
        Ok(SnapshotFile { header: serde_json::from_str(json)?, trees: Trees::new(file) })
    }

    /// The last snapshot at or before `seq`, or else the empty state before the first event.
    pub fn point(&mut self, seq: Seq) -> io::Result<Point> {
        let found = self.trees.floor(&self.header.list, &listed_as(seq), |_, json| serde_json::from_str(json))?;
        Ok(found.transpose()?.unwrap_or_default())
    }

    pub fn points(&mut self) -> io::Result<Vec<Point>> {
        let listed = self.trees.entries(&self.header.list, Span::all(""), &|_| false)?;
        listed.iter().map(|(_, json)| Ok(serde_json::from_str(json)?)).collect()
    }

    /// Adds the snapshot at `head`, unless that would make the file larger than the events are. Needs the file's lock.
    pub fn add(
        &mut self,
        last: &Point,
        changes: &[KeyWrite<'_>],
        head: Head,
        since: &Folded,
    ) -> io::Result<Option<Point>> {
        let (header, trees, seq) = (&mut self.header, &mut self.trees, head.seq);
        let mut draft = Draft { offset: header.length, bytes: Vec::new() };
        let state = trees.changed(&last.state, changes, &mut draft)?;
        let point = Point { seq, state, earliest: since.earliest.unwrap_or_default() };
        let list =
            trees.changed(&header.list, &[(&listed_as(seq), Some(&serde_json::to_string(&point)?))], &mut draft)?;
        let (length, event_bytes) = (draft.offset + draft.bytes.len() as u64, header.event_bytes + since.bytes);
        let has_room = length <= event_bytes;
        if has_room {
            trees.file.write_all_at(&draft.bytes, draft.offset)?;
            (header.last, header.list, header.length, header.event_bytes) = (Some(head), list, length, event_bytes);
        }
        // A record that grows with the journal is copied each time. Then each try waits twice as long as the one before.
        header.due = Seq(seq.0 + if has_room { INTERVAL } else { seq.0 - last.seq.0 });
        let json = serde_json::to_string(header)?;
        let text = format!("{} {json}", digest(json.as_bytes()));
        trees.file.write_all_at(format!("{text:HEADER_BYTES$.HEADER_BYTES$}").as_bytes(), 0)?;
        Ok(has_room.then_some(point))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_that_grows_with_the_journal_does_not_make_the_file_outgrow_it() {
        const EVENT_BYTES: u64 = 20;
        let mut file = SnapshotFile::empty(tempfile::tempfile().unwrap(), String::new());
        let (mut last, mut tries) = (Point::default(), 0);
        while file.header.due.0 < 200 * INTERVAL {
            let seq = file.header.due;
            let value = format!("\"{}\"", "x".repeat(2 * seq.0 as usize));
            let since = Folded { bytes: (seq.0 - last.seq.0) * EVENT_BYTES, earliest: None };
            let added = file.add(&last, &[("inbox", Some(&value))], Head { seq, hash: "0".repeat(64) }, &since);
            (last, tries) = (added.unwrap().unwrap_or(last), tries + 1);
            assert!(file.trees.file.metadata().unwrap().len() <= seq.0 * EVENT_BYTES);
        }
        assert!(last.seq.0 > 150 * INTERVAL && tries < 120, "{} {tries}", last.seq);
        assert_eq!(SnapshotFile::read(file.trees.file).unwrap().point(Seq(u64::MAX)).unwrap().seq, last.seq);
    }
}

//! The versions of a saved file. A large one is stored as its new bytes and a list of pieces. Each piece is cut from
//! bytes that some event holds itself, never from another list, so there is no chain to follow.

mod matching;

use crate::{Content, Seq};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};
use std::ops::Range;

/// The size of the largest file that is saved.
pub const LARGEST_FILE: u64 = 64 << 20;
/// A smaller file is always stored whole, and read from one event.
const SMALLEST_PATCHED: usize = 16 << 10;
/// A version refers to one earlier event for each so many of its bytes, and to [`MOST_SOURCES`] in all.
const BYTES_PER_SOURCE: usize = 4 << 10;
const MOST_SOURCES: usize = 64;
/// Those events hold at most this many times its size.
const MOST_OVERHEAD: usize = 8;
/// When its pieces are shorter than this on average, a save joins up to [`JOINED`] bytes of them.
const USUAL_PIECE: usize = 1 << 10;
const JOINED: usize = 4 << 10;
/// As the source of a piece, the event that lists it.
const OWN: Seq = Seq(0);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "(Seq, usize, usize)", into = "(Seq, usize, usize)")]
pub struct Piece {
    source: Seq,
    start: usize,
    length: usize,
}

impl From<(Seq, usize, usize)> for Piece {
    fn from((source, start, length): (Seq, usize, usize)) -> Piece {
        Piece { source, start, length }
    }
}

impl From<Piece> for (Seq, usize, usize) {
    fn from(piece: Piece) -> (Seq, usize, usize) {
        (piece.source, piece.start, piece.length)
    }
}

impl Content {
    pub fn bytes(bytes: &[u8]) -> Content {
        match std::str::from_utf8(bytes) {
            Ok(text) => Content::text(text),
            Err(_) => Content { base64: Some(STANDARD.encode(bytes)), ..Content::NONE },
        }
    }

    /// The bytes that it holds itself.
    pub fn into_bytes(self) -> Vec<u8> {
        let binary = self.base64.and_then(|encoded| STANDARD.decode(encoded).ok());
        binary.or(self.text.map(String::into_bytes)).unwrap_or_default()
    }

    /// The earlier events that its pieces are cut from.
    pub fn sources(&self) -> BTreeSet<Seq> {
        self.pieces.iter().map(|piece| piece.source).filter(|source| *source != OWN).collect()
    }
}

/// The exact bytes of one save, and where the journal keeps them.
#[derive(Debug)]
pub struct Version {
    pub bytes: Vec<u8>,
    pieces: Vec<Piece>,
    /// How many bytes each source holds.
    sizes: BTreeMap<Seq, usize>,
}

impl Version {
    /// What the event at `seq` saved. `None` if its pieces do not fit the events that they name.
    pub fn read(seq: Seq, mut content_of: impl FnMut(Seq) -> Content) -> Option<Version> {
        let mut content = content_of(seq);
        let (mut pieces, own) = (std::mem::take(&mut content.pieces), content.into_bytes());
        if pieces.is_empty() {
            let (pieces, sizes) = (vec![(seq, 0, own.len()).into()], [(seq, own.len())].into());
            return Some(Version { bytes: own, pieces, sizes });
        }
        let length = pieces.iter().try_fold(0, |sum: usize, piece| sum.checked_add(piece.length))?;
        let mut bytes = Vec::with_capacity(Some(length).filter(|length| *length as u64 <= LARGEST_FILE)?);
        let mut held = BTreeMap::from([(seq, own)]);
        for piece in &mut pieces {
            piece.source = if piece.source == OWN { seq } else { piece.source };
            let may_read = piece.source < seq && held.len() <= MOST_SOURCES;
            let source = match held.entry(piece.source) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) if may_read => new.insert(content_of(piece.source).into_bytes()),
                Entry::Vacant(_) => return None,
            };
            bytes.extend_from_slice(source.get(piece.start..)?.get(..piece.length)?);
        }
        let sizes = held.into_iter().map(|(source, bytes)| (source, bytes.len())).collect();
        Some(Version { bytes, pieces, sizes })
    }

    /// The content that stores `bytes`: as a patch of the version that `base` gives, where that saves room.
    pub fn store(bytes: &[u8], base: impl FnOnce() -> Option<Version>) -> Content {
        let patch = (bytes.len() >= SMALLEST_PATCHED).then(|| base()?.patch(bytes)).flatten();
        patch.unwrap_or_else(|| Content::bytes(bytes))
    }

    /// The pieces of `bytes`. Its own have no `start` yet.
    fn pieces_of(&self, bytes: &[u8]) -> Vec<Piece> {
        let ends = self.pieces.iter().scan(0, |end, piece| {
            *end += piece.length;
            Some(*end)
        });
        let (ends, mut pieces, mut done) = (Vec::from_iter(ends), Vec::new(), 0);
        for common in matching::common(&self.bytes, bytes) {
            push(&mut pieces, (OWN, 0, common.new.start - done).into());
            let (mut at, end) = (common.old, common.old + common.new.len());
            while at < end {
                let index = ends.partition_point(|end| *end <= at);
                let (piece, length) = (self.pieces[index], ends[index].min(end) - at);
                push(&mut pieces, Piece { start: piece.start + piece.length - (ends[index] - at), length, ..piece });
                at += length;
            }
            done = common.new.end;
        }
        push(&mut pieces, (OWN, 0, bytes.len() - done).into());
        pieces
    }

    fn patch(&self, bytes: &[u8]) -> Option<Content> {
        let mut pieces = self.pieces_of(bytes);
        if pieces.len() > bytes.len() / USUAL_PIECE {
            let crowded = most_crowded(&pieces);
            pieces[crowded].iter_mut().for_each(|piece| piece.source = OWN);
        }
        let kept = most_used(&pieces, MOST_SOURCES.min(bytes.len() / BYTES_PER_SOURCE));
        let (mut own, mut listed, mut at) = (Vec::new(), Vec::new(), 0);
        for mut piece in pieces {
            if !kept.contains(&piece.source) {
                (piece.source, piece.start) = (OWN, own.len());
                own.extend_from_slice(&bytes[at..at + piece.length]);
            }
            push(&mut listed, piece);
            at += piece.length;
        }
        let to_read: usize = kept.iter().filter_map(|source| self.sizes.get(source)).sum();
        let saves_room = own.len() <= bytes.len() / 2 && to_read <= MOST_OVERHEAD * bytes.len();
        saves_room.then(|| Content { pieces: listed, ..Content::bytes(&own) })
    }
}

/// Adds a piece, as a part of the last one if it continues that.
fn push(pieces: &mut Vec<Piece>, next: Piece) {
    match pieces.last_mut() {
        _ if next.length == 0 => {}
        Some(last) if last.source == next.source && last.start + last.length == next.start => {
            last.length += next.length
        }
        _ => pieces.push(next),
    }
}

/// The longest run of pieces that have at most [`JOINED`] bytes.
fn most_crowded(pieces: &[Piece]) -> Range<usize> {
    let (mut best, mut first, mut length) = (0..0, 0, 0);
    for (last, piece) in pieces.iter().enumerate() {
        length += piece.length;
        while length > JOINED {
            length -= pieces[first].length;
            first += 1;
        }
        if last + 1 - first > best.len() {
            best = first..last + 1;
        }
    }
    best
}

/// The `count` earlier events that give the most bytes.
fn most_used(pieces: &[Piece], count: usize) -> BTreeSet<Seq> {
    let mut used = BTreeMap::<Seq, usize>::new();
    for piece in pieces.iter().filter(|piece| piece.source != OWN) {
        *used.entry(piece.source).or_default() += piece.length;
    }
    let mut sources = Vec::from_iter(used);
    sources.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
    sources.into_iter().take(count).map(|(source, _)| source).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct History(Vec<Content>);

    impl History {
        fn latest(&self) -> Option<Version> {
            let content_of = |seq: Seq| self.0[seq.0 as usize - 1].clone();
            self.0.last().and_then(|_| Version::read(Seq(self.0.len() as u64), content_of))
        }

        /// Gives how many bytes of JSON that took.
        fn save(&mut self, bytes: &[u8]) -> usize {
            self.0.push(Version::store(bytes, || self.latest()));
            assert!(self.latest().unwrap().bytes == bytes, "version {} is not what was saved", self.0.len());
            serde_json::to_string(&self.0.last()).unwrap().len()
        }
    }

    fn entry(number: usize, words: usize) -> String {
        format!("- id: cmd_{number}\n  command: {}{number}\n  status: done\n", "確認 it ".repeat(words))
    }

    #[test]
    fn a_small_edit_stays_small_however_many_came_before() {
        let (mut entries, mut history) = (Vec::from_iter((0..200).map(|number| entry(number, 20))), History::default());
        history.save(entries.concat().as_bytes());
        for edit in 1..200 {
            entries.remove(edit * 89 % 200);
            entries.insert(edit * 37 % 199, entry(1000 + edit, 20));
            entries[edit * 53 % 200] = entries[edit * 53 % 200].replace("done", "paused");
            let stored = history.save(entries.concat().as_bytes());
            let content = history.0.last().unwrap();
            assert!(stored < 10_000 && content.text.is_some(), "edit {edit} takes {stored}");
            assert!(content.sources().len() <= 12 && content.pieces.len() < 80, "{:?}", content.pieces);
        }
    }

    #[test]
    fn one_long_line_and_other_encodings_are_patched_too() {
        let text: String = (0..30).map(|number| entry(number, 100)).collect();
        let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
        let in_one_line = |text: &str| text.replace('\n', " ").into_bytes();
        let versions = [text.as_str(), &text.replace("cmd_17", "確定")];
        for [first, second] in [versions.map(in_one_line), versions.map(wide)] {
            let mut history = History::default();
            history.save(&first);
            assert!(history.save(&second) < 2000);
        }
    }

    #[test]
    fn a_file_is_stored_whole_if_it_is_small_or_new_or_a_small_part_of_its_sources() {
        let file = |numbers: Range<usize>| numbers.map(|number| entry(number, 100)).collect::<String>();
        let is_whole = |first: String, second: String| {
            let mut history = History::default();
            history.save(first.as_bytes());
            history.save(second.as_bytes());
            history.0[1].pieces.is_empty()
        };
        assert!(!is_whole(file(0..100), file(0..20)));
        assert!(is_whole(file(0..10), file(0..11)));
        assert!(is_whole(file(0..30), file(100..130)));
        assert!(is_whole(file(0..200), file(0..20)));
    }

    #[test]
    fn pieces_that_do_not_fit_give_no_version() {
        let read = |pieces: Vec<(u64, usize, usize)>| {
            let pieces = Vec::from_iter(pieces.into_iter().map(|(seq, at, length)| (Seq(seq), at, length).into()));
            let content = Content { pieces, ..Content::text("abc") };
            Version::read(Seq(100), |_| content.clone()).map(|version| version.bytes)
        };
        assert_eq!(read(vec![(1, 1, 2), (0, 0, 1)]).unwrap(), b"bca");
        let too_many = (1..=65).map(|seq| (seq, 0, 1)).collect();
        for pieces in [vec![(1, 1, 3)], vec![(101, 0, 1)], vec![(1, 0, usize::MAX), (1, 0, 2)], too_many] {
            assert_eq!(read(pieces), None);
        }
    }
}

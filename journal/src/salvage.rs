//! Reads events straight from the pages of a database that SQLite cannot open or walk.
//!
//! SQLite reaches a row only through the header, the schema and every page above it, and must write to read a
//! database in WAL mode. This needs none of that, and trusts nothing: what it finds is for a verifier to judge.
//! The layout is that of <https://www.sqlite.org/fileformat2.html>.

use crate::{Record, Result, Seq, Trouble};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;
use std::path::Path;

const USUAL_PAGE: usize = 4096;
/// `events` is the first table. Beside the schema it is the only one with pages of these two types.
const ROOT: u32 = 2;
const INTERIOR: u8 = 0x05;
const LEAF: u8 = 0x0d;
const COLUMNS: usize = 9;
const DEEPEST: usize = 20;

pub struct Salvage {
    file: File,
    page_size: usize,
    /// The pages that the write-ahead log replaces or adds.
    logged: BTreeMap<u32, Vec<u8>>,
    pages: u32,
    /// Each event's page, and its offset there.
    places: BTreeMap<Seq, (u32, usize)>,
}

fn number(bytes: &[u8], at: usize, width: usize) -> Option<u32> {
    Some(bytes.get(at..at + width)?.iter().fold(0, |sum, byte| sum << 8 | u32::from(*byte)))
}

/// Takes one variable-length integer off the front. No value here needs a ninth byte.
fn varint(bytes: &mut &[u8]) -> Option<usize> {
    let length = bytes.iter().take(8).position(|byte| *byte < 0x80)? + 1;
    let value = bytes.split_off(..length)?.iter().fold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f));
    value.try_into().ok()
}

/// The latest version of each page in the log's committed frames.
fn committed_pages(log: &[u8], page_size: usize) -> BTreeMap<u32, Vec<u8>> {
    let (mut committed, mut pending) = (BTreeMap::new(), BTreeMap::new());
    let Some((header, frames)) = log.split_at_checked(32) else { return committed };
    let word = if header[3] & 1 == 1 { u32::from_be_bytes } else { u32::from_le_bytes };
    let add = |sum: [u32; 2], bytes: &[u8]| {
        bytes.as_chunks().0.chunks_exact(2).fold(sum, |[first, second], pair| {
            let first = first.wrapping_add(word(pair[0])).wrapping_add(second);
            [first, second.wrapping_add(word(pair[1])).wrapping_add(first)]
        })
    };
    let mut sum = add([0, 0], &header[..24]);
    for frame in frames.chunks_exact(24 + page_size) {
        sum = add(add(sum, &frame[..8]), &frame[24..]);
        if frame[8..16] != header[16..24] || frame[16..24] != *sum.map(u32::to_be_bytes).as_flattened() {
            break;
        }
        pending.extend(number(frame, 0, 4).map(|page| (page, frame[24..].to_vec())));
        if number(frame, 4, 4) != Some(0) {
            committed.append(&mut pending);
        }
    }
    committed
}

/// The offsets of the rows in a page, if it is a table's leaf.
fn cells(page: &[u8]) -> impl Iterator<Item = usize> {
    let count = number(page, 3, 2).filter(|_| page[0] == LEAF).unwrap_or_default() as usize;
    (0..count).map_while(|index| Some(number(page, 8 + 2 * index, 2)? as usize))
}

/// A row of `events`, in which `seq` is the key and every other column a text or null.
fn record(seq: Seq, row: &[u8]) -> Option<Record> {
    let mut rest = row;
    let (header, mut values) = row.split_at_checked(varint(&mut rest)?)?;
    let mut types = header.get(row.len() - rest.len()..)?;
    let mut column = || match varint(&mut types)? {
        0 => Some(None),
        code => Some(Some(String::from_utf8_lossy(values.split_off(..code.checked_sub(13)? / 2)?).into_owned())),
    };
    let columns: Vec<Option<String>> = (0..COLUMNS).map(|_| column()).collect::<Option<_>>()?;
    let [None, .., Some(hash), Some(body), content] = <[_; COLUMNS]>::try_from(columns).ok()? else { return None };
    Some(Record { seq, hash, body, content })
}

impl Salvage {
    /// It takes no lock and writes nothing. This process must have no connection to the database.
    pub fn open(path: &Path) -> Result<Salvage> {
        Salvage::index(path).map_err(|cause| Trouble::of(&cause).at(path, cause))
    }

    fn index(path: &Path) -> io::Result<Salvage> {
        let log = match fs::read(path.with_extension("db-wal")) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            log => log?,
        };
        let (file, mut header) = (File::open(path)?, [0; 18]);
        let is_headed = file.read_exact_at(&mut header, 0).is_ok() && header.starts_with(b"SQLite format 3\0");
        let page_size = match number(&header, 16, 2).filter(|size| is_headed && size.is_power_of_two()) {
            Some(1) => 1 << 16,
            Some(size @ 512..) => size as usize,
            _ => USUAL_PAGE,
        };
        let logged = committed_pages(&log, page_size);
        let in_file = u32::try_from(file.metadata()?.len() / page_size as u64).unwrap_or(u32::MAX);
        let numbers = (ROOT..=in_file).chain(logged.keys().copied().filter(|page| *page > in_file).collect::<Vec<_>>());
        let pages = in_file.saturating_add(logged.len() as u32);
        let mut salvage = Salvage { file, page_size, logged, pages, places: BTreeMap::new() };
        for number in numbers {
            let page = salvage.page(number).unwrap_or_default();
            for offset in cells(&page) {
                if let Some(record) = salvage.row(&page, offset) {
                    salvage.places.insert(record.seq, (number, offset));
                }
            }
        }
        Ok(salvage)
    }

    /// `None` for a page that is not there or that the disk cannot read.
    fn page(&self, number: u32) -> Option<Vec<u8>> {
        self.logged.get(&number).cloned().or_else(|| {
            let mut page = vec![0; self.page_size];
            self.file.read_exact_at(&mut page, u64::from(number.checked_sub(1)?) * self.page_size as u64).ok()?;
            Some(page)
        })
    }

    /// A long row keeps its beginning in the leaf, and the rest in a chain of pages.
    fn row(&self, page: &[u8], offset: usize) -> Option<Record> {
        let mut cell = page.get(offset..)?;
        let (length, seq) = (varint(&mut cell)?, Seq(varint(&mut cell)? as u64));
        let (most, least) = (self.page_size - 35, (self.page_size - 12) * 32 / 255 - 23);
        if length <= most {
            return record(seq, cell.get(..length)?);
        }
        if length / self.page_size > self.pages as usize {
            return None;
        }
        let here = Some(least + (length - least) % (self.page_size - 4)).filter(|here| *here <= most).unwrap_or(least);
        let (mut row, mut next) = (cell.get(..here)?.to_vec(), number(cell, here, 4)?);
        while row.len() < length {
            let more = self.page(next)?;
            row.extend(&more[4..]);
            next = number(&more, 0, 4)?;
        }
        record(seq, &row[..length])
    }

    /// The last event, if the pages that lead to it are sound. Only then is it known that none is missing at the end.
    pub fn last(&self) -> Option<Seq> {
        let mut page = self.page(ROOT)?;
        for _ in 0..DEEPEST {
            if page[0] != INTERIOR {
                return Some(self.row(&page, cells(&page).last()?)?.seq);
            }
            page = self.page(number(&page, 8, 4)?)?;
        }
        None
    }

    /// Visits the events that were found, in order.
    pub fn scan(&self, visit: &mut dyn FnMut(Record) -> ControlFlow<()>) {
        let mut records = self.places.values().filter_map(|&(page, offset)| self.row(&self.page(page)?, offset));
        let _ = records.try_for_each(visit);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Actor, Content, Event, Fact, RunId, Sqlite, Store, Timestamp};

    fn found(path: &Path) -> (Vec<Record>, Option<Seq>) {
        let (salvage, mut records) = (Salvage::open(path).unwrap(), Vec::new());
        salvage.scan(&mut |record| {
            records.push(record);
            ControlFlow::Continue(())
        });
        (records, salvage.last())
    }

    /// Rows of every length around the points at which one spills into further pages.
    fn fill(store: &Sqlite, seqs: std::ops::RangeInclusive<u64>) -> Vec<Record> {
        let record = |seq: u64| {
            let length = [0, 3_450 + seq / 3, 7_550 + seq / 3][seq as usize % 3] as usize;
            let content = if length == 0 { Content::NONE } else { Content::text("x".repeat(length)) };
            let (at, actor, fact) = (Timestamp::default(), Actor::system(), Fact::RunEdited { run: RunId::adhoc() });
            Event { seq: Seq(seq), at, actor, source: None, key: None, fact, content }.seal(Seq(seq), None).unwrap()
        };
        store.begin(crate::Access::Write).unwrap();
        seqs.map(record).inspect(|record| store.append(record).unwrap()).collect()
    }

    #[test]
    fn it_finds_what_was_committed_in_the_file_and_in_the_log() {
        let folder = tempfile::tempdir().unwrap();
        let (path, copy) = (folder.path().join("journal.db"), folder.path().join("copy.db"));
        let store = Sqlite::create(&path).unwrap();
        let mut records = Vec::new();
        for seqs in [1..=1_200, 1_201..=1_210] {
            records.extend(fill(&store, seqs));
            store.commit().unwrap();
        }
        // So much that it spills into the log before any commit.
        fill(&store, 1_211..=2_000);
        for ending in ["db", "db-wal"] {
            fs::copy(path.with_extension(ending), copy.with_extension(ending)).unwrap();
        }
        assert!(found(&copy) == (records.clone(), Some(Seq(1_210))));
        fs::remove_file(copy.with_extension("db-wal")).unwrap();
        assert!(found(&copy) == (records[..1_200].to_vec(), Some(Seq(1_200))));
    }

    #[test]
    fn a_wrong_byte_anywhere_costs_no_more_than_its_page() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal.db");
        let store = Sqlite::create(&path).unwrap();
        let records = fill(&store, 1..=12);
        store.commit().unwrap();
        drop(store);
        let (sound, file) = (fs::read(&path).unwrap(), File::options().write(true).open(&path).unwrap());
        // Headers, cell pointers and the starts of rows; the page size is left alone.
        let telling =
            |at: &usize| *at >= 18 && (at % USUAL_PAGE < 16 || sound[at - 4..=*at].contains(&0) && sound[*at] != 0);
        for at in (0..sound.len()).filter(telling) {
            for wrong in [0x00, 0xff] {
                file.write_all_at(&[wrong], at as u64).unwrap();
                let kept = found(&path).0.into_iter().filter(|record| records.contains(record)).count();
                assert!(kept >= records.len() - 3, "{kept} are left after {wrong:#x} at {at}");
            }
            file.write_all_at(&sound[at..=at], at as u64).unwrap();
        }
    }
}

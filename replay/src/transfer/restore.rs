//! A journal as JSON lines: checking and restoring an export.

use super::folding::{Folder, STATE_BYTES};
use crate::engine::progress::Meter;
use crate::{Engine, Error, Result};
use daicho_journal::{Access, Head, LONGEST_LINE, Proof, Record, Seq, Transaction, Verifier, text};
use std::io::{BufRead, Read};

pub struct Restored {
    pub head: Head,
    /// Why the events could not be projected, when a later release wrote some of them.
    pub newer: Option<String>,
}

/// Reads the next line, or says why it gave up. A file that is no export is not read far to find that out.
fn read_line(input: &mut dyn BufRead, line: &mut Vec<u8>) -> Result<Option<String>> {
    const PIECE: usize = 1 << 20;
    line.clear();
    loop {
        if line.try_reserve(PIECE).is_err() {
            return Ok(Some(format!("its line is longer than the {} MB that there is memory for", line.len() >> 20)));
        }
        if input.take(PIECE as u64).read_until(b'\n', line)? < PIECE || line.ends_with(b"\n") {
            return Ok(None);
        }
        if line.len() == PIECE && !line.trim_ascii().starts_with(b"{") {
            return Ok(Some("its line is not a JSON object".into()));
        }
        if line.len() as u64 >= LONGEST_LINE {
            return Ok(Some(format!("its line is longer than {} MB", LONGEST_LINE >> 20)));
        }
    }
}

/// Verifies the lines of an export, and passes on each record for as long as the chain holds.
fn read(input: &mut dyn BufRead, note: Option<Seq>, mut keep: impl FnMut(&Record) -> Result<()>) -> Result<Proof> {
    let (mut verifier, meter) = (Verifier::noting(note), Meter::new("reading the export", None));
    let (mut input, mut line) = (text::decode_stream(input), Vec::new());
    loop {
        let seq = verifier.expected();
        match read_line(&mut input, &mut line)? {
            Some(cause) => break verifier.fail(cause),
            None if line.is_empty() => break,
            None => meter.reach(seq),
        }
        let Ok(line) = std::str::from_utf8(line.strip_suffix(b"\n").unwrap_or(&line)) else {
            verifier.fail("it is not UTF-8".into());
            continue;
        };
        if line.trim().is_empty() {
            continue;
        }
        match Record::from_line(seq, line) {
            Ok(record) => {
                verifier.check(&record);
                if verifier.expected() > seq {
                    keep(&record)?;
                }
            }
            Err(cause) => verifier.fail(cause.to_string()),
        }
    }
    Ok(verifier.finish()?)
}

pub fn verify_export(input: &mut dyn BufRead, note: Option<Seq>) -> Result<Proof> {
    read(input, note, |_| Ok(()))
}

/// Appends the export's events, and stores the state of as many as fit into `state_bytes` of memory.
fn load(engine: &Engine, input: &mut dyn BufRead, state_bytes: usize) -> Result<Head> {
    std::thread::scope(|scope| {
        let mut folder = Folder::start(scope, engine.store(), state_bytes);
        let proof = read(input, None, |record| {
            engine.store().append(record)?;
            folder.push(record)
        })?;
        engine.store().clear_values()?;
        if let Some(seq) = folder.finish()?
            && let Some(hash) = engine.hash_of(seq)?
        {
            engine.set_cursor(&Head { seq, hash })?;
        }
        Ok(proof.head)
    })
}

/// Fills an empty journal from an export: with all of it, or with nothing.
pub fn restore(engine: &Engine, input: &mut dyn BufRead) -> Result<Restored> {
    engine.store().set_loading(true)?;
    let transaction = Transaction::begin(engine.store(), Access::Write)?;
    let head = load(engine, input, STATE_BYTES)?;
    let newer = match engine.catch_up() {
        Ok(_) => None,
        Err(Error::Journal(newer @ daicho_journal::Error::Newer(_))) => {
            // The fold has stopped somewhere beyond the cursor.
            engine.store().clear_values()?;
            Some(newer.to_string())
        }
        Err(error) => return Err(error),
    };
    engine.commit(transaction, Some(&head))?;
    engine.store().set_loading(false)?;
    Ok(Restored { head, newer })
}

#[cfg(test)]
mod tests {
    use super::*;
    use daicho_journal::{Actor, Content, Event, Fact, Sqlite, Timestamp};
    use daicho_projections::Phrases;

    #[test]
    fn a_state_too_large_for_memory_is_folded_to_its_end_in_the_store() {
        const EVENTS: u64 = 5000;
        let (mut export, mut prev) = (String::new(), None);
        for seq in (1..=EVENTS).map(Seq) {
            let fact = match seq {
                Seq(1) => Fact::JournalCreated { id: "j".into() },
                _ => Fact::AlertStarted { item: (seq.0 / 10).to_string() },
            };
            let (at, actor) = (Timestamp::default(), Actor::system());
            let event = Event { seq, at, actor, source: None, key: None, fact, content: Content::NONE };
            let record = event.seal(seq, prev.as_deref()).unwrap();
            export += &(record.to_line().unwrap() + "\n");
            prev = Some(record.hash);
        }
        let folder = tempfile::tempdir().unwrap();
        let engine = Engine::new(Box::new(Sqlite::create(&folder.path().join("journal.db")).unwrap()), Phrases(&[]));
        let transaction = Transaction::begin(engine.store(), Access::Write).unwrap();
        assert_eq!(load(&engine, &mut export.as_bytes(), 1000).unwrap().seq, Seq(EVENTS));
        transaction.commit().unwrap();
        assert!((400..490).contains(&engine.store().values("alert ").unwrap().len()));
        assert_eq!(engine.replay_and_compare(|_, head| head).unwrap(), (Seq(EVENTS), Vec::new()));
    }
}

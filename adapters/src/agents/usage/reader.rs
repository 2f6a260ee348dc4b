//! Reads one file of a record, row by row. What a row adds depends only on the rows before it, so it does not matter
//! where a reading stops.

use super::formats::{Format, RecordFormat, Reply, Row};
use daicho_journal::Tokens;
use daicho_projections::usage::decisions::{Outstanding, Spent};
use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufRead, Read};

/// A longer row holds a picture or a file, and is passed over.
const LONGEST_ROW: u64 = 8 << 20;
/// No reply takes as many tokens of one kind.
const MOST_TOKENS: u64 = 1 << 32;
const LONGEST_MODEL: usize = 200;
const UNKNOWN_MODEL: &str = "unknown";

/// The tokens counted so far for each reply, under a hash of its id. One agent's records share it, as a fork or a
/// subagent repeats rows of its parent.
#[derive(Default)]
pub struct Replies(HashMap<[u8; 32], Tokens>);

pub struct RecordReader {
    format: Box<dyn Format>,
    /// The end of the last whole row.
    pub offset: u64,
    /// Whether any row so far had tokens.
    pub(super) has_tokens: bool,
    pub(super) subagents: BTreeSet<String>,
}

/// The name goes into the journal, so nothing but a name may pass for one.
pub(super) fn model_name(given: Option<String>) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.:/@[]+".contains(c);
    given
        .filter(|name| (1..=LONGEST_MODEL).contains(&name.len()) && name.chars().all(is_plain))
        .unwrap_or(UNKNOWN_MODEL.into())
}

pub(super) fn is_plausible(tokens: Tokens) -> bool {
    let Tokens { input, output, cache_read, cache_write, cache_write_1h } = tokens;
    [input, output, cache_read, cache_write, cache_write_1h].iter().all(|count| *count < MOST_TOKENS)
}

/// Reads the next row into `row`, or only its start if it is too long. Gives its length, or `None` if it has no end yet.
fn next_row(input: &mut impl BufRead, row: &mut Vec<u8>) -> io::Result<Option<u64>> {
    row.clear();
    let mut length = input.take(LONGEST_ROW).read_until(b'\n', row)? as u64;
    let (mut rest, mut is_whole) = (Vec::new(), row.ends_with(b"\n"));
    while !is_whole {
        rest.clear();
        match input.take(LONGEST_ROW).read_until(b'\n', &mut rest)? {
            0 => return Ok(None),
            more => length += more as u64,
        }
        is_whole = rest.ends_with(b"\n");
        // The CLI has written the rest of a short row meanwhile.
        if length <= LONGEST_ROW {
            row.extend(&rest);
        }
    }
    Ok(Some(length))
}

impl RecordReader {
    pub fn new(format: RecordFormat) -> RecordReader {
        RecordReader { format: format.open(), offset: 0, has_tokens: false, subagents: BTreeSet::new() }
    }

    /// Reads the whole rows of `input`, which starts at `offset`, and adds what is new in them to `found`.
    pub fn read(&mut self, mut input: impl BufRead, replies: &mut Replies, found: &mut Outstanding) -> io::Result<()> {
        let markers = Vec::from_iter(self.format.markers().iter().map(memchr::memmem::Finder::new));
        let mut row = Vec::new();
        while let Some(length) = next_row(&mut input, &mut row)? {
            self.offset += length;
            if !markers.iter().any(|marker| marker.find(&row).is_some()) {
                continue;
            }
            match serde_json::from_str(&without_lone_surrogates(&row)).ok().and_then(|row| self.format.read(&row)) {
                Some(Row::Reply(reply)) if is_plausible(reply.tokens) => {
                    self.has_tokens |= !reply.tokens.is_zero();
                    found.replies.extend(replies.add(reply, &row));
                }
                Some(Row::Subagents(ids)) => self.subagents.extend(ids),
                Some(Row::Other) => {}
                Some(Row::Reply(_)) | None => found.skipped = found.skipped.saturating_add(1),
            }
        }
        Ok(())
    }
}

/// JavaScript can cut a text in the middle of a character, and a strict parser would refuse the whole row for that.
fn without_lone_surrogates(row: &[u8]) -> String {
    String::from_utf8_lossy(row).replace("\\ud", "\\u0")
}

impl Replies {
    fn add(&mut self, reply: Reply, row: &[u8]) -> Option<Spent> {
        let id = blake3::hash(reply.id.as_ref().map_or(row, String::as_bytes));
        let counted = self.0.entry(id.into()).or_default();
        let tokens = reply.tokens.beyond(*counted);
        *counted += tokens;
        (!tokens.is_zero()).then(|| Spent { at: reply.at, model: model_name(reply.model), tokens })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::{Value, json};
    use strum::VariantArray;

    /// The rows in which a CLI writes down its reply number `id`, after `total` has been spent with it.
    fn rows(format: RecordFormat, id: usize, reply: Tokens, total: Tokens) -> Vec<Value> {
        let Tokens { input, output, cache_read, cache_write, .. } = reply;
        let openai = |it: Tokens| {
            json!({"input_tokens": it.input + it.cache_read + it.cache_write, "output_tokens": it.output,
                   "cached_input_tokens": it.cache_read, "cache_write_input_tokens": it.cache_write})
        };
        match format {
            RecordFormat::Claude => Vec::from([1, output].map(|output| {
                json!({"type": "assistant", "message": {"id": format!("m{id}"), "usage": {
                    "input_tokens": input, "output_tokens": output,
                    "cache_read_input_tokens": cache_read, "cache_creation_input_tokens": cache_write}}})
            })),
            RecordFormat::Codex => vec![json!({"payload": {"type": "token_count", "info": {
                "total_token_usage": openai(total), "last_token_usage": openai(reply)}}})],
            RecordFormat::Copilot => vec![json!({"type": "session.usage_record", "id": id, "data": {"usage": {
                "inputTokens": input + cache_read + cache_write, "outputTokens": output,
                "cacheReadTokens": cache_read, "cacheWriteTokens": cache_write}}})],
            RecordFormat::Kimi => vec![json!({"type": "usage.record", "time": id, "usage": {
                "inputOther": input, "output": output, "inputCacheRead": cache_read, "inputCacheCreation": cache_write}})],
        }
    }

    /// Reads up to each of `ends`. Where that says so, a new reader starts, which knows only the offset.
    fn read(format: RecordFormat, record: &[u8], ends: &[(usize, bool)]) -> (Tokens, u32) {
        let (mut reader, mut replies, mut found) =
            (RecordReader::new(format), Replies::default(), Outstanding::default());
        for (end, restarts) in ends.iter().chain(&[(record.len(), false)]) {
            let offset = reader.offset as usize;
            if *restarts {
                (reader, replies) = (RecordReader::new(format), Replies::default());
                reader.read(&record[..offset], &mut replies, &mut Outstanding::default()).unwrap();
            }
            reader.read(&record[offset..*end], &mut replies, &mut found).unwrap();
        }
        let mut sum = Tokens::default();
        found.replies.iter().for_each(|reply| sum += reply.tokens);
        (sum, found.skipped)
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(300) })]
        #[test]
        fn a_record_read_in_any_number_of_pieces_gives_what_was_spent(
            format in prop::sample::select(RecordFormat::VARIANTS),
            replies in prop::collection::vec((prop::array::uniform4(1..50_000_u64), 1..4_usize), 0..12),
            cuts in prop::collection::vec(any::<(prop::sample::Index, bool)>(), 0..20),
        ) {
            let (mut record, mut total) = (String::new(), Tokens::default());
            for (id, ([input, output, cache_read, cache_write], repeats)) in replies.into_iter().enumerate() {
                let reply = Tokens { input, output, cache_read, cache_write, cache_write_1h: 0 };
                total += reply;
                record += "{\"type\":\"user\",\"text\":\"設定の usage\"}\n";
                record += &String::from_iter(rows(format, id, reply, total).iter().map(|row| format!("{row}\n"))).repeat(repeats);
            }
            let mut ends = Vec::from_iter(cuts.iter().map(|(cut, restarts)| (cut.index(record.len() + 1), *restarts)));
            ends.sort();
            prop_assert_eq!(read(format, record.as_bytes(), &ends), (total, 0));
        }
    }

    #[test]
    fn each_format_keeps_the_kinds_of_cached_token_apart() {
        let seeds = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../fuzz/seeds/usage");
        for (format, [input, output, cache_read, cache_write, cache_write_1h]) in [
            (RecordFormat::Claude, [10, 5, 200, 10, 20]),
            (RecordFormat::Codex, [30, 15, 600, 0, 0]),
            (RecordFormat::Copilot, [20, 10, 400, 60, 0]),
            (RecordFormat::Kimi, [20, 10, 400, 60, 0]),
        ] {
            let record = std::fs::read(seeds.join(format!("{format:?}.jsonl").to_lowercase())).unwrap();
            let expected = Tokens { input, output, cache_read, cache_write, cache_write_1h };
            assert_eq!(read(format, &record, &[]), (expected, 0), "{format:?}");
        }
    }

    #[test]
    fn a_row_that_cannot_be_understood_is_counted_as_such_and_the_next_is_read() {
        let row = |output: &str, text: &str| {
            format!(
                r#"{{"type":"assistant","message":{{"usage":{{"input_tokens":1,"output_tokens":{output}}}}},"text":"{text}"}}"#
            )
        };
        let bad =
            [row("-1", ""), row("\"many\"", ""), row("99999999999", ""), row("2", &"x".repeat(LONGEST_ROW as usize))];
        let record = format!("{}\nnot JSON\n{}\r\n", bad.join("\n"), row("7", r"cut \ud83d"));
        assert_eq!(
            read(RecordFormat::Claude, record.as_bytes(), &[]),
            (Tokens { input: 1, output: 7, ..Tokens::default() }, 4)
        );
    }
}
